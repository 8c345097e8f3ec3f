"""The additive basis: for each column, a broken line through a few of its quantiles."""

from dataclasses import dataclass

import numpy as np

from rocfront.core.arrays import Array, Floats
from rocfront.core.bases.basis import Basis, FeatureMap
from rocfront.core.sample import Sample
from rocfront.core.scorers import Additive, Scorer


def quantile_knots(column: Array, weights: Floats, pieces: int) -> Floats:
    """Up to ``pieces + 1`` values of the column, at evenly spaced quantiles.

    No one value counts for more than a piece's share, so a column that is mostly zeros still has knots
    among its other values. The ends stop short of the extremes, where a few rows would steer the line.
    """
    values, inverse = np.unique(column[weights > 0], return_inverse=True)
    if len(values) <= pieces + 1:
        return values.astype(np.float64)
    mass = np.bincount(inverse, weights[weights > 0])
    mass = np.minimum(mass, max((mass.sum() - mass.max()) / pieces, np.median(mass)))
    # Irrational levels keep rounding in the sums from deciding between two neighbouring values.
    levels = np.linspace(np.pi / 300, 1 - np.pi / 300, pieces + 1) + np.e * 1e-9
    knots = np.unique(values[np.searchsorted(np.cumsum(mass), levels * mass.sum())])
    return (knots if len(knots) > 1 else values[[0, -1]]).astype(np.float64)


@dataclass(frozen=True)
class SplineBasis(Basis):
    """One ramp, from 0 to 1, between each two neighbouring knots.

    A ridge on the ramps penalises the rise of each piece, which depends on no units. ``trend`` makes a rise
    shared by all of a column's pieces cheaper than a bend.
    """

    name = "spline"
    pieces: int = 6
    trend: float = 1.0

    def learn(self, sample: Sample) -> FeatureMap:
        weights = sample.frequencies
        return _Ramps([quantile_knots(column, weights, self.pieces) for column in sample.X.T], self.trend)


class _Ramps(FeatureMap):
    def __init__(self, knots: list[Floats], trend: float) -> None:
        self.knots = knots
        # The value of each feature at each knot of its column. A constant column has one feature, always 0.
        self._heights = [np.tri(len(k), n := max(len(k) - 1, 1), -1) @ (np.eye(n) + trend / n) for k in knots]
        self._starts = np.cumsum([0] + [heights.shape[1] for heights in self._heights])
        self.width = int(self._starts[-1])

    def __call__(self, X: Array) -> Floats:
        features = np.zeros((self.width, len(X)))
        for column, knots, heights, start in zip(X.T, self.knots, self._heights, self._starts, strict=False):
            ramps = np.clip((column - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1)
            features[start : start + heights.shape[1]] = np.diff(heights, axis=0).T @ ramps
        return np.ascontiguousarray(features.T)

    def _expansion(self, intercept: float, coef: Floats) -> Scorer:
        parts = np.split(coef, self._starts[1:-1])
        return Additive(intercept, self.knots, [h @ part for h, part in zip(self._heights, parts, strict=True)])
