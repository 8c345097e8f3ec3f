"""Whether neighbouring rows are alike, as a sensor's readings are; and not merely sorted by a column.

Sorting gives a smooth trend, which second differences remove. For independent rows about such a trend, the second
differences of the sums of ``b`` rows have ``b`` times the variance of those of single rows. Dependence gives more.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Array, Bools, Floats, Ints, midranks
from rocfront.core.ground.quantiles import quantile_bins
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.reservoir import LEADING_ROWS

_LEAST_RATIOS = {4: 3.5, 16: 3.0, 32: 3.0, 64: 3.0}
"""By block. A neighbour correlation of about 0.4 gives these, and makes errors in a tail only a little alike."""
_LEAST_BLOCKS = 12
_CLEAR_Z = 3.5
# A few jumps, as from one site to the next, are trimmed off. The lower nine tenths of a chi-square have this mean.
_KEPT, _MEAN_OF_KEPT = 0.9, 0.623
_MOST_ROWS = 5000
_MOST_COLUMNS = 200
_SHORTEST_RUN = 3
_LONG_RUN = 20
_MOST_LEVELS = 100


def with_order(examples: Examples, given: Scorer | None = None, runs: Ints | None = None) -> Examples:
    """The examples with their ``order``, in time or else in the table, if neighbours in it are alike.

    What is tested is the ``given`` score, or else a rough one, on one row of each group.
    ``runs`` numbers the runs of any column that the rows
    are sorted by, and that is no feature.
    """
    if examples.weights is not None:
        return examples

    sequence = np.arange(len(examples)) if examples.times is None else np.argsort(examples.times, kind="stable")
    runs = np.zeros(len(examples), int) if runs is None else runs
    tested = sequence[np.isin(sequence, examples.independent(None))]
    if dependence_ratio(examples[tested], given, runs[tested]) is None:
        return examples
    return replace(examples, order=np.argsort(sequence))


def dependence_ratio(examples: Examples, given: Scorer | None, runs: Ints) -> float | None:
    """The greatest ratio of variances that chance does not explain, in any class; None if there is none."""
    stretches = _stretches(examples)
    rows = np.unique(np.concatenate(stretches))
    some = examples[rows]
    X = some.source.raw(some.places)
    X = np.nan_to_num(X[:, :: X.shape[1] // _MOST_COLUMNS + 1].astype(float), nan=np.finfo(float).max)
    if given is not None:
        terms = given(some.encoded(some))[:, None]
    else:
        terms = _weights_of_evidence(X, some.codes) if some.codes.any() else _squared_normal_scores(X)

    ratios = []
    for stretch in stretches:
        places = np.searchsorted(rows, stretch)
        is_key, depths = _sort_keys(np.column_stack([X[places], runs[stretch]]))
        scores = terms[places][:, ~is_key[:-1]].sum(axis=1) if given is None else terms[places, 0]
        if not _are_monotone(np.diff(scores)[~depths[-1], None]).all():
            long_runs = [breaks for breaks in depths if _LONG_RUN * breaks.sum() <= len(scores)]
            ratios += _clear_ratios(midranks(scores), long_runs[-1])
    return max(ratios, default=None)


def _stretches(examples: Examples) -> list[Ints]:
    """Of each class: its first rows, which are true neighbours, and rows spread over all of it."""
    stretches: list[Ints] = []
    for code in np.unique(examples.codes):
        rows = np.flatnonzero(examples.codes == code)
        stretches.append(rows[:: (len(rows) - 1) // _MOST_ROWS + 1])
        if len(rows) > _MOST_ROWS:
            stretches.append(rows[:LEADING_ROWS])
    return stretches


def _weights_of_evidence(X: Floats, codes: Array) -> Floats:
    """Each cell's log-likelihood ratio, by its column's quantile. Their sum is the naive Bayes score."""
    count = int(np.clip(math.sqrt(np.bincount(codes, minlength=2)[:2].min()) / 2, 2, 12))
    terms = np.empty(X.shape)
    for j, column in enumerate(X.T):
        bins = quantile_bins(column, count)
        negatives, positives = np.bincount(bins + count * codes.astype(int), minlength=3 * count).reshape(3, -1)[:2]
        usual = (negatives + positives + 1) / (negatives + positives + 1).sum()
        prior = 2 * count * usual
        terms[:, j] = np.log((positives + prior) / (negatives + prior))[bins]
    return terms


def _squared_normal_scores(X: Floats) -> Floats:
    """Each cell's part in a rough distance, for rows that are all of one class."""
    ranks = np.array([midranks(column) for column in X.T]).T.reshape(X.shape)
    return special.ndtri((ranks + 0.5) / (len(X) + 2)) ** 2


def _sort_keys(X: Floats) -> tuple[Bools, list[Bools]]:
    """The columns by which the rows are sorted, one within another; and at each depth, after which rows a run ends."""
    steps = (X[1:] > X[:-1]).astype(np.int8) - (X[1:] < X[:-1])
    is_key, depths = np.zeros(X.shape[1], bool), [np.zeros(len(steps), bool)]
    while True:
        breaks = depths[-1]
        changes = np.count_nonzero(steps[~breaks], axis=0)
        has_runs = _SHORTEST_RUN * (changes + breaks.sum()) <= len(X)
        found = _are_monotone(steps[~breaks])
        run = np.append(0, np.cumsum(breaks))
        for j in np.flatnonzero(has_runs & ~found):  # Levels have no order, but each comes once in a run.
            comes_once = len(np.unique(run + 1j * X[:, j])) == changes[j] + run[-1] + 1
            found[j] = comes_once and len(np.unique(X[:, j])) <= _MOST_LEVELS

        found &= ~is_key
        is_key |= found
        finer = breaks | steps[:, found & has_runs].any(axis=1)
        if np.array_equal(finer, breaks) or _SHORTEST_RUN * finer.sum() > len(X):
            return is_key, depths
        depths.append(finer)


def _are_monotone(steps: Array) -> Bools:
    """Which columns go one way, but for one step to where their gaps were put."""
    return np.minimum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0)) <= 1


def _clear_ratios(series: Floats, breaks: Bools) -> list[float]:
    single = _squared_differences(series, breaks, 1)
    ratios = []
    for block, least_ratio in _LEAST_RATIOS.items():
        squares = np.sort(_squared_differences(series, breaks, block))
        if len(squares) < _LEAST_BLOCKS * block or not single.any():
            break
        variance = squares[: int(_KEPT * len(squares))].mean() / _MEAN_OF_KEPT
        ratio = float(variance / (block * single.mean()))
        error = math.sqrt(2.5 * block / len(squares))
        if ratio > max(least_ratio, math.exp(_CLEAR_Z * error)):
            ratios.append(ratio)
    return ratios


def _squared_differences(series: Floats, breaks: Bools, block: int) -> Floats:
    """The squared second differences of the sums of three neighbouring blocks, wherever no break lies among them."""
    totals, run = np.append(0.0, np.cumsum(series)), np.append(0, np.cumsum(breaks))
    starts = np.arange(max(len(series) - 3 * block + 1, 0))
    starts = starts[run[starts] == run[starts + 3 * block - 1]]
    first, second, third = (totals[starts + (k + 1) * block] - totals[starts + k * block] for k in range(3))
    return (first - 2 * second + third) ** 2
