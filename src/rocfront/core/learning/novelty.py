"""A score from normal rows alone: a row's distance from them.

Two squared distances are added, each in units of its own spread. One is from the middle of the rows, column by column,
and finds a value that is out of range. The other is Mahalanobis's, from the nearest of some modes. It finds columns
that have stopped moving together, and a state between the usual ones.
"""

import math
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from rocfront.core.ground.arrays import CONSTANT, Floats
from rocfront.core.ground.keys import lowest, row_keys
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import CrossFitted, Recipe, Task
from rocfront.core.learning.splitters import Fold
from rocfront.core.scores.distance import Distance

_MOST_ROWS = 20_000
_MOST_MODES = 24
_ROWS_A_MODE = 20
# A mode is the mean of at least so many rows, and so gives none of them away.
_LEAST_IN_A_MODE = 5
_ROUNDS = 10
_TAIL = 0.002
_SHRINKAGE = 0.2
# Past these principal axes, the covariance is taken to be round.
_MOST_AXES = 40
# A normal variable's standard deviation, over its mean distance from the median.
_SD_A_DEVIATION = math.sqrt(math.pi / 2)


@dataclass(frozen=True)
class Novelty(Recipe):
    """The distance from the negatives, which are all the rows that there are."""

    def train(self, task: Task) -> CrossFitted:
        """Fit a distance to the rows, and afresh in each fold."""

        def scores(fold: Fold) -> Floats:
            rows, X = task.fold_rows(fold)
            return distance_from(rows.X)(X)

        rows = task.sample[lowest(task.fitting.keys, _MOST_ROWS)]
        return CrossFitted(FittedScore(distance_from(rows.X)), task.each_fold(scores), sample=rows)


def distance_from(X: Floats) -> Distance:
    """The score whose normal rows are ``X``. Each half of them shows the spread of the distances from the other."""
    distances, halves = _two_distances(X), np.array_split(X, 2)
    unseen = [[each(other) for each in _two_distances(own)] for own, other in zip(halves, halves[::-1], strict=True)]
    median, high = np.quantile(np.concatenate(unseen, axis=1), [0.5, 0.9], axis=1)
    # Most rows may be the same, and a distance is about 1 for each column.
    of_middle, of_modes = 1 / np.maximum(high - median, 1.0)
    from_middle, from_modes = distances
    return structs.replace(
        from_modes,
        weights=of_middle * from_middle.weights + of_modes * from_modes.weights,
        axes=math.sqrt(of_modes) * from_modes.axes,
        slopes=of_modes * from_modes.slopes,
        offsets=of_modes * from_modes.offsets,
    )


def _two_distances(X: Floats) -> tuple[Distance, Distance]:
    X = _winsorised(X)
    centre = np.median(X, axis=0)
    spread = _SD_A_DEVIATION * np.abs(X - centre).mean(axis=0)
    varies = spread > CONSTANT * np.abs(centre)
    spread = np.where(varies, spread, 1.0)
    tamed = np.arcsinh((X - centre) / spread)
    mean = tamed.mean(axis=0)
    scales = np.divide(1, tamed.std(axis=0), out=np.zeros(len(mean)), where=varies)
    Z = (tamed - mean) * scales

    flat = np.zeros((len(mean), 1))
    from_middle = Distance(0.0, centre, spread, mean, scales**2, flat, flat, np.zeros(1))
    modes, shares, residuals = _modes(Z)
    level, axes = _precision(residuals, max(int(varies.sum()), 1))
    pulls = level * modes.T - axes @ (modes @ axes).T
    offsets = np.sum(modes.T * pulls, axis=0) - 2 * np.log(shares)
    in_z = scales[:, None]
    return from_middle, Distance(0.0, centre, spread, mean, level * scales**2, in_z * axes, -2 * in_z * pulls, offsets)


def _winsorised(X: Floats) -> Floats:
    """One wild value must not make every other look near. A column that varies only in its extremes keeps them."""
    low, high = np.quantile(X, _TAIL, axis=0, method="higher"), np.quantile(X, 1 - _TAIL, axis=0, method="lower")
    return np.where(low < high, np.clip(X, low, high), X)


def _modes(Z: Floats) -> tuple[Floats, Floats, Floats]:
    """By Lloyd's k-means: the modes, their shares of the rows, and each row less its mode."""
    count = int(np.clip(len(Z) // _ROWS_A_MODE, 1, _MOST_MODES))
    modes = Z[lowest(row_keys(np.arange(len(Z)), 0), count)]
    for _ in range(_ROUNDS):
        nearest = np.argmin(np.square(modes).sum(axis=1) - 2 * Z @ modes.T, axis=1)
        sizes = np.bincount(nearest)
        kept = np.flatnonzero(sizes >= min(_LEAST_IN_A_MODE, sizes.max()))
        modes = (nearest == kept[:, None]) @ Z / sizes[kept, None]
    nearest = np.argmin(np.square(modes).sum(axis=1) - 2 * Z @ modes.T, axis=1)
    return modes, sizes[kept] / len(Z), Z - modes[nearest]


def _precision(residuals: Floats, dimensions: int) -> tuple[float, Floats]:
    """``level`` and ``axes``, where the inverse of the shrunk covariance is ``level I - axes axes'``."""
    _, singular, directions = np.linalg.svd(residuals, full_matrices=False)
    variances = singular**2 / len(residuals)
    # Rows of a few levels can all stand on their modes.
    ridge = _SHRINKAGE * max(variances.sum() / dimensions, 0.01)
    rest = variances[_MOST_AXES:].sum() / max(dimensions - _MOST_AXES, 1)
    level = 1 / (ridge + (1 - _SHRINKAGE) * rest)
    along = 1 / (ridge + (1 - _SHRINKAGE) * variances[:_MOST_AXES])
    return float(level), directions[:_MOST_AXES].T * np.sqrt(np.maximum(level - along, 0))
