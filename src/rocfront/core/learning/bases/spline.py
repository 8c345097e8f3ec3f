"""The additive basis: a linear spline in each column, with knots at a few of its quantiles."""

from dataclasses import dataclass

import numpy as np

from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.quantiles import quantile_knots
from rocfront.core.learning.bases.basis import Basis, FeatureMap
from rocfront.core.learning.learners.learner import Ridges
from rocfront.core.scores.additive import Additive
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.rows import Sample


@dataclass(frozen=True)
class SplineBasis(Basis):
    """One ramp, from 0 to 1, between each two neighbouring knots.

    A ridge on the ramps penalises the rise of each piece, which depends on no units.
    """

    name = "spline"
    ridges = Ridges(moments=0.001, likelihood=3.0)
    most_rows = 20_000
    features_per_column = 6
    pieces: int = 6

    def learn(self, sample: Sample) -> "Ramps":
        """Ramps between up to ``pieces + 1`` knots for each column, at its weighted quantiles."""
        weights = sample.frequencies
        return Ramps([quantile_knots(column, weights, self.pieces) for column in sample.X.T])


class Ramps(FeatureMap):
    """The features ``clip((x - a) / (b - a), 0, 1)``, for each two neighbouring knots ``a`` and ``b`` of a column."""

    def __init__(self, knots: list[Floats]) -> None:
        self.knots = knots
        # A constant column gets one ramp, which never leaves 0.
        ends = [k if len(k) > 1 else np.append(k, np.inf) for k in knots]
        self._counts = [len(k) - 1 for k in ends]
        self._starts = np.concatenate([k[:-1] for k in ends])
        self._lengths = np.concatenate([np.diff(k) for k in ends])
        self.width = len(self._starts)

    def __call__(self, X: Array) -> Floats:
        """Each ramp's value, from 0 to 1, for each row."""
        ramps = np.repeat(X, self._counts, axis=1).astype(np.float64, copy=False)
        ramps -= self._starts
        ramps /= self._lengths
        return np.clip(ramps, 0, 1, out=ramps)

    def signs(self, of_columns: Ints) -> Ints:
        """Every ramp takes its column's sign, since ramps never fall."""
        return np.repeat(of_columns, self._counts)

    def _expansion(self, intercept: float, coef: Floats) -> Scorer:
        rises = np.split(coef, np.cumsum(self._counts[:-1]))
        values = [np.append(0.0, np.cumsum(rise))[: len(k)] for rise, k in zip(rises, self.knots, strict=True)]
        return Additive(intercept, self.knots, values)
