"""Statistics that tell whether a column's values identify people, households or sites, whatever it is called.

Rows that share an identifier are alike in the other columns, and rows with adjacent identifiers are not. Rows that
share a measurement are no more alike than those with the next value. Neither statistic uses the order of the rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Bools, Floats, Ints, midranks
from rocfront.core.ground.keys import content_keys, row_keys

SMALL_CLUSTER = 10
"""Up to this many rows a value teach little about its risk, so little is lost by taking it for a person."""

# At most 10,000 rows are compared, which estimates a correlation to about 0.03 at worst.
_MOST_VALUES, _MOST_ROWS_PER_VALUE = 1000, 10
# A rare value can give a large z on the evidence of one or two clusters. This t statistic takes about five.
_LEAST_T = 3.0
_CHANCE_OF_SUCH_SIZES = 1e-5
_TINY = 1e-12


def typical_size(sizes: Ints | Floats) -> float:
    """The mean, over rows, of the number of rows that have the row's value. ``sizes`` counts each value's rows."""
    return float(sizes @ sizes / sizes.sum())


def are_sizes_planned(sizes: Ints) -> bool:
    """Whether the values have too nearly the same number of rows for those rows to be independent draws.

    Independent rows give multinomial counts, whose index of dispersion is at least a chi-square (Fisher, 1925). Far
    less means that so many rows were taken from each, as in a study with repeated measures.
    """
    degrees = len(sizes) - 1
    dispersion = float(len(sizes) * sizes.var() / sizes.mean())
    return bool(degrees > 0 and special.chdtr(degrees, dispersion) < _CHANCE_OF_SUCH_SIZES)


def rows_to_compare(values: Ints) -> Ints:
    """Choose a bounded sample of the rows whose value repeats, spread over the values. A missing value is -1."""
    sizes = np.bincount(values + 1)[1:]
    repeated = np.flatnonzero(sizes > 1)
    chosen = repeated[:: len(repeated) // _MOST_VALUES + 1]
    rows = np.flatnonzero(np.isin(values, chosen))
    rows = rows[np.lexsort((row_keys(rows, 0), values[rows]))]
    place_in_value = np.arange(len(rows)) - np.searchsorted(values[rows], values[rows])
    return rows[place_in_value < _MOST_ROWS_PER_VALUE]


@dataclass(frozen=True)
class Likeness:
    """How much more alike the rows of one value are than those of adjacent values, in each of some other columns."""

    correlation: Floats
    """The intraclass correlation of the ranks, less the part that a smooth trend over the values explains."""
    z: Floats
    """That correlation in standard errors under independence; or 0 if it rests on only a few values."""
    is_constant: Bools
    """Whether the column never varies within a value."""
    pairs: int
    """How many rows were compared, less one for each value."""

    @classmethod
    def of(cls, values: Ints, others: Floats) -> Self:
        """Compare rows, given the place of each one's value in the order of the values, and its ``others`` cells.

        This is a one-way analysis of variance in which the variance between values comes from successive differences
        of their means. Copies of a row count once, since they would make any column look like an identifier.
        """
        ranks = np.column_stack([midranks(column) for column in others.T])
        rows = np.unique(content_keys(np.column_stack([values, ranks])), return_index=True)[1]
        rows = rows[np.bincount(values[rows])[values[rows]] > 1]
        rows = rows[np.argsort(values[rows], kind="stable")]
        _, starts, sizes = np.unique(values[rows], return_index=True, return_counts=True)
        if len(sizes) <= 2:
            nothing = np.zeros(others.shape[1])
            return cls(nothing, nothing, nothing > 0, 0)

        ranks, counts = ranks[rows], sizes[:, None]
        means = np.add.reduceat(ranks, starts) / counts
        deviations = ranks - np.repeat(means, sizes, axis=0)
        within = np.add.reduceat(deviations**2, starts) / (counts - 1)
        noise = within / counts
        between = (np.diff(means, axis=0) ** 2 - noise[1:] - noise[:-1]) / 2
        excess = between.mean(axis=0)
        total = means.var(axis=0) + (within - noise).mean(axis=0)
        correlation = excess / (total + _TINY)

        # Under independence, each step's variance has a part from the product of two means, and one from their squares.
        null_variance = np.mean(1 / sizes) ** 2 + 2 * np.mean(1 / (sizes * (sizes - 1)))
        z = correlation / np.sqrt(null_variance / len(between))
        is_widespread = excess > _LEAST_T * between.std(axis=0) / np.sqrt(len(between))
        return cls(correlation, np.where(is_widespread, z, 0.0), within.max(axis=0) < _TINY, len(rows) - len(sizes))
