"""Rows that are copies of one another, beyond chance. They are one piece of evidence, and so one group.

Tables of a few discrete answers repeat their rows by nature, so it is the pattern of repeats that tells. A row that is
likely enough to be drawn twice has near neighbours that are likely too, whereas a copied row stands alone.
"""

import math
from dataclasses import replace

import numpy as np

from rocfront.core.ground.arrays import Array, Bools, Ints
from rocfront.core.ground.keys import LAST_KEY, Keys, content_keys, single_precision_bits
from rocfront.core.splitting.examples import Examples, InMemory

_LEAST_COPIED_SHARE = 0.15
# It takes many repeated patterns, or a few that hold many rows between them.
_LEAST_PATTERNS, _FEW_PATTERNS, _MANY_REPEATS = 20, 5, 100
# Chance makes every count a multiple of one number about once in 2 ** this.
_BITS_OF_EVIDENCE = 10
# Another answer to one question changes two dummy columns, and perhaps a total.
_NEAR_COLUMNS = 3
# How many times commoner than each estimate a copied row is. The second was chosen on simulated questionnaires.
_TIMES_SHUFFLED, _TIMES_NEIGHBOURS = 5, 20
_MOST_SHARE_OF_ONE = 0.05
_MOST_PROBES = 60
# The commonest answers, such as full marks, may stand alone. They must not outvote the rest.
_MOST_VOTES = 5


def with_copies_grouped(examples: Examples) -> Examples:
    """The examples with each row's copies in its group; or just as they are, if no class has copies."""
    if examples.weights is not None and examples.groups is None:  # Counts say how often each row occurred.
        return examples

    X = examples.source.raw(examples.places)
    if not X.size:
        return examples
    contents, originals = content_keys(X), np.arange(len(examples))
    # Rows that share a group are together already.
    _, distinct = np.unique((contents + examples.codes.astype(np.uint64)) ^ examples.units, return_index=True)
    for code in np.unique(examples.codes):
        rows = distinct[examples.codes[distinct] == code]
        originals[rows] = _originals(X, contents, rows)

    copied_share = float(np.mean(originals != np.arange(len(examples))))
    if not copied_share:
        return examples
    # Copies are known only among these rows, so no others may be fitted.
    groups, source = _joined(examples.units, originals), InMemory(examples.source)
    return replace(examples, groups=groups, source=source, copied_share=copied_share)


def _originals(X: Array, contents: Keys, rows: Ints) -> Ints:
    """For each of one class's ``rows``, the row that it is a copy of, which may be itself."""
    _, first, pattern, counts = np.unique(contents[rows], return_index=True, return_inverse=True, return_counts=True)
    sizes = _copies_of_each(counts, X, rows[first])
    if sizes is None:
        return rows

    # A pattern that is common by nature has several originals.
    by_pattern = np.argsort(pattern, kind="stable")
    place = np.arange(len(rows))
    occurrence: Ints = place - (np.cumsum(counts) - counts)[pattern[by_pattern]]
    originals = np.empty_like(rows)
    originals[by_pattern] = rows[by_pattern[place - occurrence % sizes[pattern[by_pattern]]]]
    return originals


def _copies_of_each(counts: Ints, X: Array, examples: Ints) -> Ints | None:
    """How many of each pattern's rows come from one original; None if chance explains the ``counts``."""
    usual = int(np.median(counts))
    # One very common row, such as all zeros, is nature's.
    is_rare = counts <= max(_MOST_SHARE_OF_ONE * counts.sum(), 10 * usual)
    repeats = counts[is_rare] - 1
    least_patterns = _FEW_PATTERNS if repeats.sum() >= _MANY_REPEATS else _LEAST_PATTERNS
    is_copied = repeats.sum() >= _LEAST_COPIED_SHARE * counts.sum() and np.count_nonzero(repeats) >= least_patterns
    if is_copied and _repeats_stand_alone(X[examples], counts, is_rare):
        return np.where(is_rare, counts, usual)

    divisor = int(np.gcd.reduce(counts))
    if (len(counts) - 1) * math.log2(divisor) >= _BITS_OF_EVIDENCE:
        return np.full(len(counts), divisor)
    peak = _peak(counts) if is_copied else None
    return None if peak is None else np.full(len(counts), peak)


def _repeats_stand_alone(patterns: Array, counts: Ints, is_rare: Bools) -> bool:
    """Whether most repeats of the rare patterns are far commoner than the rest of the table would make them."""
    cells = single_precision_bits(patterns)
    repeats = np.repeat(np.flatnonzero(is_rare), np.minimum(counts[is_rare] - 1, _MOST_VOTES))
    probes = repeats[:: len(repeats) // _MOST_PROBES + 1]
    alone = sum(_stands_alone(cells, counts, probe) for probe in probes)
    return bool(2 * alone > len(probes))


def _stands_alone(cells: Array, counts: Ints, pattern: int) -> bool:
    """Whether a pattern is far commoner than two estimates of how often it would occur by nature.

    One is its count in a table whose columns are each shuffled. The other allows for columns that depend on one
    another: each nearest neighbour counts at the odds of the least likely change that would make it this pattern.
    """
    agrees = cells == cells[pattern]
    rows, sharing = counts.sum(), np.einsum("i,ij->j", counts, agrees)
    if_shuffled = float(rows * np.prod(sharing / rows))

    distances = np.count_nonzero(~agrees, axis=1)
    nearest = distances[distances > 0].min(initial=_NEAR_COLUMNS)
    neighbours = np.flatnonzero(distances == nearest)
    odds = (sharing - counts[pattern]) / np.maximum(rows - sharing, 1)
    least_odds = np.where(agrees[neighbours], np.inf, odds).min(axis=1)
    if nearest == 1 and counts[neighbours[least_odds > 0]].sum() >= counts[pattern]:
        return False  # As many rows differ in just one column, in which its own value is a known one.
    # The neighbours that differ in just one column give an estimate for each column, and those are averaged.
    estimates = np.count_nonzero((~agrees[neighbours]).any(axis=0)) if nearest == 1 else 1
    by_neighbours = float(counts[neighbours] @ least_odds) / max(estimates, 1)
    return bool(counts[pattern] > max(_TIMES_SHUFFLED * if_shuffled, _TIMES_NEIGHBOURS * by_neighbours))


def _peak(counts: Ints) -> int | None:
    """With ``f[k]`` rows seen ``k`` times, independent draws have ``k f[k]² <= (k + 1) f[k - 1] f[k + 1]``."""
    f = np.bincount(counts, minlength=counts.max() + 2).astype(float)
    least = np.maximum(f - 3 * np.sqrt(f), 0)
    most = f + 3 * np.sqrt(f) + 5
    k = np.arange(2, len(f) - 1)
    peaks = k[k * least[k] ** 2 > (k + 1) * most[k - 1] * most[k + 1]]
    return int(peaks[f[peaks].argmax()]) if peaks.size else None


def _joined(units: Keys, originals: Ints) -> Keys:
    """For each row, the lowest of the units that copies link its own to."""
    from scipy import sparse  # Most tables have no copies.
    from scipy.sparse.csgraph import connected_components

    distinct, unit = np.unique(units, return_inverse=True)
    links = sparse.coo_array((np.ones(len(unit)), (unit, unit[originals])), shape=(len(distinct), len(distinct)))
    count, component = connected_components(links, directed=False)
    lowest = np.full(count, LAST_KEY, np.uint64)
    np.minimum.at(lowest, component, distinct)
    return lowest[component[unit]]
