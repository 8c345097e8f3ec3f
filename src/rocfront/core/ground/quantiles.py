"""Cutting a column into pieces with about as many rows each."""

import numpy as np

from rocfront.core.ground.arrays import CONSTANT, Array, Floats, Ints, midranks


def evened_mass(mass: Array, pieces: int) -> Floats:
    """The running total of each value's mass, where no value counts for more than one piece's share.

    So a column that is mostly zeros is still cut among its other values.
    """
    most = max((mass.sum() - mass.max()) / pieces, np.median(mass))
    return np.cumsum(np.minimum(mass, most))


def quantile_knots(column: Array, weights: Floats, pieces: int) -> Floats:
    """Up to ``pieces + 1`` values of the column, at evenly spaced quantiles.

    The ends stop short of the extremes, where a few rows would steer a line.
    """
    values, inverse = np.unique(column[weights > 0], return_inverse=True)
    values = values.astype(np.float64)
    if values[-1] - values[0] <= CONSTANT * abs(values[0]):
        return values[:1]  # A constant, to rounding.
    if len(values) <= pieces + 1:
        return values

    running = evened_mass(np.bincount(inverse, weights[weights > 0]), pieces)
    # Irrational levels keep rounding in the sums from deciding between two neighbouring values.
    levels = np.linspace(np.pi / 300, 1 - np.pi / 300, pieces + 1) + np.e * 1e-9
    knots = np.unique(values[np.searchsorted(running, levels * running[-1])])
    return knots if len(knots) > 1 else values[[0, -1]]


def quantile_bins(values: Floats, count: int) -> Ints:
    """The index of each value's bin, among up to ``count`` bins of about equal size. Ties stay together."""
    return np.minimum((midranks(values) * count / len(values)).astype(np.intp), count - 1)
