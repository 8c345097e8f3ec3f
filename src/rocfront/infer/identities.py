"""Signs that a column says whose rows they are. One person's rows are not independent, and so are a group."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from rocfront.core.ground.arrays import Array, Floats, Ints, midranks
from rocfront.core.ground.keys import row_keys
from rocfront.infer.identifiers import FEW_VALUES
from rocfront.infer.names import surely_names_clusters

_LEAST_REPEATED = 0.01
_MANY_VALUES = 40
_MOST_OF_ONE = 0.1
# As a share of the disagreement that chance gives. Small groups are unlikely to be levels, so they may have more.
_MOST_DISAGREEMENT, _MOST_IN_SMALL_GROUPS = 0.2, 0.6
_SMALL_GROUP = 10
_PAIRS_TO_TELL = 200
_SOME_Z, _CLEAR_Z = 2.5, 5
_ROWS_A_VALUE = 5


def are_repeated_clusters(name: str, values: Ints, sampled_share: float = 1.0) -> bool:
    """Whether a column that ``may_name_clusters`` does, and names some on several rows. ``values`` has -1 for a gap."""
    present = values[values >= 0]
    distinct = len(np.unique(present))
    # A "customer" with a few values is a kind of customer.
    least_distinct = 2 if surely_names_clusters(name) else 2 * FEW_VALUES
    return distinct > least_distinct and len(present) - distinct >= max(
        _LEAST_REPEATED * sampled_share * len(values), 2
    )


def may_be_alike(name: str, values: Ints, columns: Iterable[Floats]) -> bool:
    """Whether to take one person's rows for dependent, which halves their worth or worse.

    An id says so by its name. Any other column is let off if many pairs show its rows no more alike than strangers'.
    """
    rows = np.flatnonzero(values >= 0)
    rows = rows[np.lexsort((row_keys(rows, 0), values[rows]))]
    is_pair = values[rows[1:]] == values[rows[:-1]]
    first, second = rows[:-1][is_pair], rows[1:][is_pair]
    if surely_names_clusters(name) or len(first) < _PAIRS_TO_TELL:
        return True

    for column in columns:
        ranks = midranks(column) - len(column) / 2
        if ranks[first] @ ranks[second] > _SOME_Z * math.sqrt(len(first)) * np.mean(ranks**2):
            return True
    return False


def keep_their_labels(values: Ints, labels: Array) -> bool:
    """Whether a column has many values, within which the label hardly varies. ``values`` has -1 for a gap."""
    rows = np.flatnonzero(values >= 0)
    rows = rows[np.argsort(values[rows], kind="stable")]
    _, first, counts = np.unique(values[rows], return_index=True, return_counts=True)
    if np.count_nonzero(counts > 1) < _MANY_VALUES or counts.max() > _MOST_OF_ONE * len(rows):
        return False

    # Each value's first row is compared with a few more, spread over its rows so that a sorted table does not agree.
    comparisons = np.minimum(counts, _ROWS_A_VALUE) - 1
    value = np.repeat(np.arange(len(counts)), comparisons)
    step = np.arange(len(value)) - np.repeat(np.cumsum(comparisons) - comparisons, comparisons) + 1
    own, other = (
        labels[rows[first[value]]],
        labels[rows[first[value] + step * (counts[value] - 1) // comparisons[value]]],
    )

    shares = np.bincount(np.append(own, other)) / (2 * len(own))
    by_chance = len(own) * (1 - shares @ shares)
    most = _MOST_IN_SMALL_GROUPS if counts.mean() <= _SMALL_GROUP else _MOST_DISAGREEMENT
    disagreeing = np.count_nonzero(own != other)
    return bool(disagreeing <= min(most * by_chance, by_chance - _CLEAR_Z * math.sqrt(by_chance)) and by_chance)


def cluster_column(people: Mapping[str, Ints]) -> str:
    """Of several columns of repeated people, the one with the most; or one that holds those whole, as households do."""
    chosen, *coarser = sorted(people, key=lambda name: -len(np.unique(people[name])))
    for name in coarser:
        pairs = np.unique(people[chosen] + 1j * people[name])
        if len(pairs) == len(np.unique(people[chosen])) and len(np.unique(people[name])) >= _MANY_VALUES:
            chosen = name
    return chosen
