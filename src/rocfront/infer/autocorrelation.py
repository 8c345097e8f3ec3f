"""Whether rows are a series, as a sensor's readings are; and not merely sorted by a column.

Sorting gives a smooth trend, which second differences remove. For independent rows about such a trend, the second
differences of the sums of ``b`` rows have ``b`` times the variance of those of single rows. Dependence gives more.
Sorting by levels gives steps too. So a series must also show within the runs of the sort keys, or from run to run.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Array, Floats, Ints, midranks
from rocfront.core.ground.quantiles import quantile_bins
from rocfront.core.measuring.cases import UNLABELLED
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.reservoir import LEADING_ROWS
from rocfront.infer.periods import less_cycles, wanders
from rocfront.infer.sort_keys import SortKeys

_LEAST_RATIOS = {4: 3.5, 16: 3.0, 32: 3.0, 64: 3.0}
"""By block. A neighbour correlation of about 0.4 gives these, and makes errors in a tail only a little alike."""
_LAGS, _LEAST_LAG_RATIO = (2, 4), 1.35
"""At lag 2, an autoregression with correlation r gives 1 + r. So this is about the same correlation."""
_LEAST_BLOCKS = 12
_CLEAR_Z = 3.5
# A few jumps, as from one site to the next, are trimmed off. The lower nine tenths of a chi-square have this mean.
_KEPT, _MEAN_OF_KEPT = 0.9, 0.623
_MOST_ROWS = 5000
_MOST_COLUMNS = 200
# A key's trend has a piece for this many rows, so that it cannot follow a series over the longest blocks.
_ROWS_A_PIECE, _MOST_PIECES = 200, 8


def with_order(examples: Examples, given: Scorer | None = None) -> Examples:
    """The examples with their ``order``, if their neighbours are alike or their scores wander over time.

    What is tested is the ``given`` score, or else a rough one.
    """
    return in_order(examples, given, is_series=are_neighbours_alike(examples, given))


def in_order(
    examples: Examples, given: Scorer | None, *, is_series: bool, dates: Sequence[Floats] = (), prevalence: bool = False
) -> Examples:
    """The examples in the order of the first time or date over which they wander; or else as a series, if they are.

    ``dates`` holds any columns of dates besides those that the examples' source has. If a limit rests on the
    ``prevalence``, labels that wander count too.
    """
    if _are_counts(examples):
        return examples

    is_series_in_time = is_series and examples.times is not None
    clocks = [] if is_series_in_time else _clocks(examples, dates)
    times = _wandering_times(examples, clocks, _ranks_by_class(examples, given)) if clocks else None
    if times is None and clocks:
        labelled = np.flatnonzero(examples.in_sample & (examples.codes != UNLABELLED))
        of_labels = _wandering_times(examples, clocks, [(labelled, examples.codes[labelled].astype(float))])
        examples, times = replace(examples, labels_wander=of_labels is not None), of_labels if prevalence else None
    if times is None and not is_series:
        return examples

    sequence = _sequence(examples)
    if times is not None:
        # Among rows of one date, the table's order matters only if it is that of a series.
        ties = np.arange(len(examples)) if is_series else examples.keys
        sequence = np.lexsort((ties, times))
    return replace(examples, order=np.argsort(sequence))


def are_neighbours_alike(
    examples: Examples, given: Scorer | None, unread: Sequence[Floats] = (), dates: Sequence[Floats] = ()
) -> bool:
    """Whether any class is a series, in time or else in the table, by more than sorting explains.

    One row of each group is tested. The ``unread`` columns and the ``dates`` are no features, but may be sort keys.
    """
    if _are_counts(examples):
        return False

    sequence = _sequence(examples)
    tested = sequence[np.isin(sequence, examples.independent(None))]
    stretches = _stretches(examples[tested])
    rows = np.unique(np.concatenate(stretches))
    some = examples[tested[rows]]
    X = _cells(some)
    terms = _terms(some, X, given)

    clocks = [times[tested[rows]] for times in _clocks(examples, dates)]
    candidates = _finite(np.column_stack([X, *clocks, *(column[tested[rows]] for column in unread)]))
    for stretch in stretches:
        places = np.searchsorted(rows, stretch)
        if not _blocks_vary(midranks(terms[places].sum(axis=1)), np.zeros(len(places), int)):
            continue
        keys = SortKeys.of(candidates[places])
        scored = terms[places] if given is not None else terms[places][:, ~keys.is_key[: X.shape[1]]]
        ranks = midranks(scored.sum(axis=1))
        residuals = _less_trends(ranks, candidates[places][:, keys.is_key])
        for times in clocks:
            residuals = less_cycles(residuals, times[places])
        if _is_series(ranks, residuals, keys.depths):
            return True
    return False


def _are_counts(examples: Examples) -> bool:
    """Whether each line stands for several rows, whose order is lost."""
    return examples.weights is not None and examples.groups is None


def _clocks(examples: Examples, dates: Sequence[Floats]) -> list[Floats]:
    """Every column of times: the one that was named, the source's dates, and the other ``dates``."""
    named = [] if examples.times is None else [examples.times]
    return [*named, *examples.source.dates(examples.places), *dates]


def _sequence(examples: Examples) -> Ints:
    return np.arange(len(examples)) if examples.times is None else np.argsort(examples.times, kind="stable")


def _ranks_by_class(examples: Examples, given: Scorer | None) -> list[tuple[Ints, Floats]]:
    """For each class, the indices of its sampled rows and the ranks of their scores."""
    rows = np.flatnonzero(examples.in_sample)
    some = examples[rows]
    scores = _terms(some, _cells(some), given).sum(axis=1)
    classes = [some.codes == code for code in np.unique(some.codes)]
    return [(rows[members], midranks(scores[members])) for members in classes]


def _wandering_times(examples: Examples, clocks: list[Floats], tested: list[tuple[Ints, Floats]]) -> Floats | None:
    """The first of the ``clocks`` over which any of the ``tested`` values wander. Each comes with its rows."""
    for times in clocks:
        if any(wanders(values, times[rows], examples.units[rows]) for rows, values in tested):
            return times
    return None


def _cells(examples: Examples) -> Floats:
    X = examples.source.raw(examples.places)
    return _finite(X[:, :: X.shape[1] // _MOST_COLUMNS + 1])


def _finite(X: Array) -> Floats:
    return np.nan_to_num(X.astype(float), nan=np.finfo(float).max)


def _terms(examples: Examples, X: Floats, given: Scorer | None) -> Floats:
    """The terms whose sum is each row's score: the ``given`` score alone, or a rough one for each column of ``X``."""
    if given is not None:
        return given(examples.encoded(examples))[:, None]
    return _weights_of_evidence(X, examples.codes) if examples.codes.any() else _squared_normal_scores(X)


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


def _is_series(ranks: Floats, residuals: Floats, depths: list[Ints]) -> bool:
    """Whether rows are alike within the finest runs of the sort keys, or whole runs are like the next.

    The ``residuals`` are the scores' ``ranks``, less what the keys and the calendar explain.
    """
    are_sorted = _goes_one_way(ranks, depths[-1])
    if not are_sorted and _blocks_vary(residuals, depths[-1]):
        return True
    if not are_sorted and len(depths) > 1 and _next_is_nearest(residuals, depths[-1]):
        return True

    for coarse, fine in pairwise(depths):
        _, first, sizes = np.unique(fine, return_index=True, return_counts=True)
        mean_ranks, mean_residuals = (np.bincount(fine, values) / sizes for values in (ranks, residuals))
        if not _goes_one_way(mean_ranks, coarse[first]) and _blocks_vary(mean_residuals, coarse[first]):
            return True
    return False


def _goes_one_way(series: Floats, run: Ints) -> bool:
    """Whether the series only rises within runs, or only falls, but for one step."""
    steps = np.diff(series)[np.diff(run) == 0]
    return bool(min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) <= 1)


def _less_trends(values: Floats, keys: Floats) -> Floats:
    """The residuals of a regression on a linear spline of each key's ranks."""
    pieces = int(np.clip(len(values) // _ROWS_A_PIECE, 1, _MOST_PIECES))
    knots = np.arange(pieces) / pieces
    hinges = [np.maximum(midranks(key)[:, None] / len(key) - knots, 0) for key in keys.T]
    design = np.column_stack([np.ones(len(values)), *hinges])
    return values - design @ np.linalg.lstsq(design, values, rcond=None)[0]


def _next_is_nearest(series: Floats, run: Ints) -> bool:
    """Whether a row is clearly nearer to the next in its run than to a later one. Runs of three rows can show it."""
    for lag in _LAGS:
        starts = np.flatnonzero(run[:-lag] == run[lag:])
        first, last = series[starts], series[starts + lag]
        near = (np.square(first - series[starts + 1]).sum() + np.square(last - series[starts + lag - 1]).sum()) / 2
        far = np.square(first - last).sum()
        error = math.sqrt(2.5 / max(len(starts), 1))
        if far > near * max(_LEAST_LAG_RATIO, math.exp(_CLEAR_Z * error)):
            return True
    return False


def _blocks_vary(series: Floats, run: Ints) -> bool:
    """Whether, within runs, blocks of some length vary clearly more than those of independent rows would."""
    single = _squared_differences(series, run, 1)
    for block, least_ratio in _LEAST_RATIOS.items():
        squares = np.sort(_squared_differences(series, run, block))
        if len(squares) < _LEAST_BLOCKS * block or not single.any():
            break
        variance = squares[: int(_KEPT * len(squares))].mean() / _MEAN_OF_KEPT
        ratio = float(variance / (block * single.mean()))
        error = math.sqrt(2.5 * block / len(squares))
        if ratio > max(least_ratio, math.exp(_CLEAR_Z * error)):
            return True
    return False


def _squared_differences(series: Floats, run: Ints, block: int) -> Floats:
    """The squared second differences of the sums of three neighbouring blocks, wherever they lie in one run."""
    totals = np.append(0.0, np.cumsum(series))
    starts = np.arange(max(len(series) - 3 * block + 1, 0))
    starts = starts[run[starts] == run[starts + 3 * block - 1]]
    first, second, third = (totals[starts + (k + 1) * block] - totals[starts + k * block] for k in range(3))
    return (first - 2 * second + third) ** 2
