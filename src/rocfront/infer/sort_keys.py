"""The columns by which rows are sorted: by one or by several, over the whole table or in stretches.

A measurement in a series goes up and down, and soon returns to values that it has had. A sort key does neither.
"""

from dataclasses import dataclass

import numpy as np

from rocfront.core.ground.arrays import Array, Bools, Floats, Ints
from rocfront.core.ground.keys import content_keys

# Shorter runs than this, on average, make neighbours too little alike to be taken for a series.
_SHORTEST_RUN = 1.5
# A quantised sensor steps up as often as down. Machines that take turns step back every few rows.
_STEPS_FOR_EACH_RETURN = 4
_SHORTEST_STRETCH = 20
# A state that switches at random looks like a few stretches, but seldom like many of much the same length.
_FEW_STRETCHES, _MOST_EVEN_STRETCHES, _EVEN_LENGTHS = 3, 50, 1.5
_LEAST_TIES, _MOST_TIMES_CHANCE = 50, 5
_MOST_DEPTHS = 30


@dataclass(frozen=True, eq=False)
class SortKeys:
    """How some rows are sorted."""

    is_key: Bools
    """Which columns owe their course to the sorting, and so say nothing about a series."""
    depths: list[Ints]
    """Each row's run, numbered from 0. The first depth is one run of all the rows, and each divides the one before."""

    @classmethod
    def of(cls, X: Floats) -> "SortKeys":
        """Find the keys among the columns of ``X``, from the coarsest to the finest."""
        steps = (X[1:] > X[:-1]).astype(np.int8) - (X[1:] < X[:-1])
        is_key = np.zeros(X.shape[1], bool)
        breaks = np.zeros(len(steps), bool)
        depths = [_runs(breaks)]
        while len(depths) < _MOST_DEPTHS:
            divisions = []
            inner_steps = steps * ~breaks[:, None]
            for j in np.flatnonzero(inner_steps.any(axis=0)):
                changes = inner_steps[:, j] != 0
                returns = _returns_of_sorted(inner_steps[:, j])
                if returns is not None:
                    is_key[j] = True
                elif _leaves_runs(breaks | changes):
                    returns = _returns_of_levels(X[:, j], breaks, changes)
                    # Whole numbers that never recur are codes. Others may be readings, each held for a few rows.
                    is_key[j] |= returns is not None and bool((X[:, j] == np.floor(X[:, j])).all())
                if returns is not None:
                    divisions.append(returns if returns.any() else changes)

            if not divisions and len(depths) == 1 and (inputs := _inputs_of_hidden_key(X, steps != 0)).size:
                is_key[inputs] = True
                divisions.append(steps[:, inputs].any(axis=1))

            finer = breaks | min(divisions, key=np.count_nonzero, default=breaks)
            if not divisions or not _leaves_runs(finer):
                break
            breaks = finer
            depths.append(_runs(breaks))
        return cls(is_key, depths)


def _runs(breaks: Bools) -> Ints:
    """Number the runs of rows, given after which rows a run ends."""
    return np.append(0, np.cumsum(breaks))


def _leaves_runs(breaks: Bools) -> bool:
    return bool(_SHORTEST_RUN * np.count_nonzero(breaks) <= len(breaks))


def _returns_of_sorted(steps: Array) -> Bools | None:
    """Where a column that rises, or falls, in stretches starts again; None if it does not go one way."""
    backward, forward = sorted((steps > 0, steps < 0), key=np.count_nonzero)
    count = np.count_nonzero(backward)
    if count <= 1:  # One step may lead to where the missing values were put.
        return backward
    are_few = _STEPS_FOR_EACH_RETURN * count <= np.count_nonzero(forward)
    return backward if are_few and _SHORTEST_STRETCH * count <= len(steps) else None


def _returns_of_levels(column: Floats, breaks: Bools, changes: Bools) -> Bools | None:
    """Where levels that come in runs, in any order, start to come again; None if they recur too soon for sorting.

    A stretch holds each level once. Several stretches must each hold about half of the levels or more.
    """
    starts = np.append(0, np.flatnonzero(breaks | changes) + 1)
    levels = len(np.unique(column[starts]))
    most_stretches = min(max(levels, _MOST_EVEN_STRETCHES), 2 * len(starts) // levels)

    returns, stretches = np.zeros(len(breaks), bool), 1
    seen: set[float] = set()
    for start, value in zip(starts.tolist(), column[starts].tolist(), strict=True):
        if start and breaks[start - 1]:
            seen = set()
        elif value in seen:
            returns[start - 1], seen = True, set()
            stretches += 1
            if stretches > most_stretches:
                return None
        seen.add(value)

    lengths = np.bincount(_runs(breaks | returns))
    are_even = lengths.max() <= _EVEN_LENGTHS * lengths.min()
    return returns if are_even or stretches <= max(levels, _FEW_STRETCHES) else None


def _inputs_of_hidden_key(X: Floats, changes: Bools) -> Ints:
    """The columns of a key that the table lacks, such as a model's score; or none.

    Sorting by it brings together all the rows that agree in those columns by chance. In a series, they would lie apart.
    """
    inputs = np.flatnonzero([column.any() and _leaves_runs(column) for column in changes.T])
    for _ in range(min(len(inputs) - 1, _MOST_DEPTHS)):
        changed = changes[:, inputs].sum(axis=1)
        ties = np.count_nonzero(changed == 0)
        if ties >= _LEAST_TIES and len(np.unique(content_keys(X[:, inputs]))) == len(X) - ties:
            agreement = np.prod([_pairs(np.unique(X[:, j], return_counts=True)[1]) / len(X) ** 2 for j in inputs])
            if _pairs(np.bincount(_runs(changed > 0))) <= _MOST_TIMES_CHANCE * agreement * len(X) ** 2:
                return inputs
        changes_alone = changes[changed == 1][:, inputs].sum(axis=0)
        inputs = np.delete(inputs, changes_alone.argmax())
    return inputs[:0]


def _pairs(sizes: Ints) -> float:
    """The number of ordered pairs of rows within sets of these sizes."""
    return float(sizes @ (sizes - 1))
