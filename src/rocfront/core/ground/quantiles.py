"""Quantile knots and bins of a column, and ranges that disclose no single row's value."""

import math

import numpy as np

from rocfront.core.ground.arrays import CONSTANT, Array, Floats, Ints, midranks

MIN_ROWS_TO_DISCLOSE = 5
"""The fewest rows that must share a level or an extreme value for it to be disclosed, as it could identify someone."""


def disclosable_range(values: Floats, rows: Array) -> tuple[float, float]:
    """The range of sorted ``values``, with an end rounded outwards if too few rows share it to disclose it safely.

    ``rows`` has the number of rows at each value.
    """
    low, high = float(values[0]), float(values[-1])
    scale = (high - low) or abs(high)
    if not 0 < scale < math.inf:
        return low, high

    digits = -math.floor(math.log10(scale / 5))
    step = 10.0**-digits
    if rows[0] < MIN_ROWS_TO_DISCLOSE:
        rounded = min(round((math.ceil(low / step - 1e-9) - 1) * step, digits), low)
        low = max(rounded, 0.0) if low >= 0 else rounded  # A column that is never negative must not seem to be.
    if rows[-1] < MIN_ROWS_TO_DISCLOSE:
        high = max(round((math.floor(high / step + 1e-9) + 1) * step, digits), high)
    return low, high


def capped_cumulative_weight(mass: Array, pieces: int) -> Floats:
    """The cumulative weight of the values, with each value's weight capped near the share of one of ``pieces``.

    The cap is a heuristic, by which a column that is mostly zeros is still cut among its other values.
    """
    most = (mass.sum() - mass.max()) / pieces
    if mass.max() > most:
        most = max(most, np.median(mass))
    return np.cumsum(np.minimum(mass, most))


def distinct_values(column: Array, weights: Floats | None) -> tuple[Floats, Floats]:
    """The sorted distinct numbers in a column, and the total weight of each. Rows of zero weight are left out."""
    if weights is None or (weights == 1).all():
        values, mass = np.unique(column, return_counts=True)
    else:
        values, inverse = np.unique(column[weights > 0], return_inverse=True)
        mass = np.bincount(inverse, weights[weights > 0])
    return values.astype(np.float64), mass.astype(np.float64)


def quantile_knots(column: Array, weights: Floats, pieces: int) -> Floats:
    """Up to ``pieces + 1`` knots, at evenly spaced quantiles of the column.

    The ends stop short of the extremes, where a few rows would steer a line. Where the rows are too few for that, an
    end is moved a little inwards, so that it is no one row's value.
    """
    values, mass = distinct_values(column, weights)
    if values[-1] - values[0] <= CONSTANT * abs(values[0]):
        return values[:1]  # A constant, to rounding.
    if len(values) == 2 and np.array_equal(values, [0, 1]):
        return values

    knots = values.copy() if len(values) <= pieces + 1 else _evenly_spaced(values, mass, pieces)
    for end, inner in ((0, 1), (-1, -2)):
        if knots[end] == values[end] and mass[end] < MIN_ROWS_TO_DISCLOSE:
            knots[end] += (values[inner] - values[end]) / np.pi
    return np.unique(knots)


def _evenly_spaced(values: Floats, mass: Array, pieces: int) -> Floats:
    running = capped_cumulative_weight(mass, pieces)
    # Irrational levels keep rounding in the sums from deciding between two neighbouring values.
    levels = np.pi / 300 + np.arange(pieces + 1) * (1 - np.pi / 150) / pieces + np.e * 1e-9
    knots = np.unique(values[np.searchsorted(running, levels * running[-1])])
    return knots if len(knots) > 1 else values[[0, -1]]


def quantile_bins(values: Floats, count: int) -> Ints:
    """The index of each value's bin, among up to ``count`` bins of about equal size. Ties stay together."""
    return np.minimum((midranks(values) * count / len(values)).astype(np.intp), count - 1)
