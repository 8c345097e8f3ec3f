"""Novelty detection: a score learnt from normal rows alone, which is a row's distance from them.

It is a heuristic sum of two squared distances, each in units of its own spread. One is from the centre, column by
column, and finds a value that is out of range. The other is the Mahalanobis (1936) distance from the nearest k-means
centre, or mode. It finds broken correlations, and states between the usual ones.
"""

import math
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from rocfront.core.ground.arrays import CONSTANT, Floats
from rocfront.core.ground.keys import lowest
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import CrossFitted, Recipe, Task
from rocfront.core.scores.distance import Distance, imputed
from rocfront.core.splitting.feature_layout import FeatureLayout

_MOST_ROWS = 20_000
_MOST_MODES = 24
_ROWS_PER_MODE = 20
# A mode is the mean of at least so many rows, and so gives none of them away.
_LEAST_IN_A_MODE = 5
_ROUNDS = 10
_TAIL = 0.002
_SHRINKAGE, _SHRINKAGE_TO_IMPUTE = 0.2, 0.02
_IMPUTING_ROUNDS = 3
# Past these principal axes, the covariance is taken to be round.
_MOST_AXES = 40
# A normal variable's standard deviation, over its mean distance from the median.
_SD_PER_DEVIATION = math.sqrt(math.pi / 2)


@dataclass(frozen=True)
class Novelty(Recipe):
    """The recipe for a table with only negatives: the score is a row's distance from them."""

    def train(self, task: Task) -> CrossFitted:
        """Fit a distance to the training rows, and afresh in each fold."""
        rows = task.sample[lowest(task.train.keys, _MOST_ROWS)]
        score = FittedScore(distance_from(rows.X, task.layout))
        return CrossFitted(score, task.fold_scores(lambda train, layout: distance_from(train.X, layout)), sample=rows)


def distance_from(X: Floats, layout: FeatureLayout) -> Distance:
    """Fit the distance from the normal rows ``X``. Its two parts are scaled by two-fold cross-validation."""
    # Every indicator of a numeric column marks a missing or special value.
    columns = zip(layout.columns, layout.numbers, strict=True)
    missing = [list(range(each.start, each.stop)) for each, numbers in columns if numbers == 1 < each.stop - each.start]
    from_middle, from_modes = _two_distances(X, missing)
    halves = np.array_split(X, 2)
    out_of_fold = [
        [each(other) for each in _two_distances(own, missing)] for own, other in zip(halves, halves[::-1], strict=True)
    ]
    median, high = np.quantile(np.concatenate(out_of_fold, axis=1), [0.5, 0.9], axis=1)
    # Most rows may be the same, and a distance is about 1 for each column.
    of_middle, of_modes = 1 / np.maximum(high - median, 1.0)
    return structs.replace(
        from_modes,
        weights=of_middle * from_middle.weights,
        levels=of_modes * from_modes.levels,
        axes=math.sqrt(of_modes) * from_modes.axes,
        penalties=of_modes * from_modes.penalties,
    )


def _two_distances(X: Floats, missing: list[list[int]]) -> tuple[Distance, Distance]:
    """The distances from the centre and from the nearest mode. ``missing`` lists each number with its indicators."""
    usual = _winsorised(X)
    centre = np.median(usual, axis=0)
    spread = _SD_PER_DEVIATION * np.abs(usual - centre).mean(axis=0)
    varies = spread > CONSTANT * np.abs(centre)
    varies[[indicator for _, *indicators in missing for indicator in indicators]] = False
    spread = np.where(varies, spread, 1.0)
    compressed = np.arcsinh((usual - centre) / spread)
    mean = compressed.mean(axis=0)
    scales = np.divide(1, _deviations(compressed), out=np.zeros(len(mean)), where=varies)
    Z, dimensions = (compressed - mean) * scales, max(int(varies.sum()), 1)

    features = [feature for feature, *_ in missing]
    imputers = np.zeros((len(mean), len(missing)))
    for _ in range(_IMPUTING_ROUNDS if missing else 0):
        imputers = _regressions(imputed(Z, X, missing, imputers), features, dimensions)
    modes, shares, residuals = _modes(imputed(Z, X, missing, imputers))
    level, axes = _precision(residuals, dimensions, _SHRINKAGE)

    # A form's z is not yet divided by its deviation.
    deviations, nothing = np.divide(1, scales, out=np.zeros(len(mean)), where=varies), np.zeros(len(mean))
    imputers = scales[:, None] * imputers * deviations[features]
    axes, modes, penalties = scales[:, None] * axes, modes * deviations, -2 * np.log(shares)
    from_modes = Distance(
        0.0, centre, spread, mean, nothing, level * scales**2, axes, modes, penalties, missing, imputers
    )
    from_middle = structs.replace(from_modes, weights=scales**2, levels=nothing, axes=0 * axes, penalties=0 * penalties)
    return from_middle, from_modes


def _deviations(X: Floats) -> Floats:
    """Each column's standard deviation, widened for indicators so that a rare one does not dominate.

    The squared distance of an indicator with frequency ``p`` then grows like ``-2 ln p``, and not like ``1 / p``.
    """
    is_low, is_high = X.min(axis=0) == X, X.max(axis=0) == X
    rarer = np.minimum(is_low.mean(axis=0), is_high.mean(axis=0)).clip(max=0.5)
    of_flags = np.ptp(X, axis=0) / np.sqrt(4 - 2 * np.log(2 * rarer))
    return np.where((is_low | is_high).all(axis=0), of_flags, X.std(axis=0))


def _regressions(Z: Floats, features: list[int], dimensions: int) -> Floats:
    """A column for each of ``features``: its coefficients on the others, from the inverse of the covariance."""
    level, axes = _precision(Z, dimensions, _SHRINKAGE_TO_IMPUTE)
    coef, own = axes @ axes[features].T, (features, np.arange(len(features)))
    coef /= level - coef[own]
    coef[own] = 0
    return coef


def _winsorised(X: Floats) -> Floats:
    """Clip each column's tails, so that an outlier cannot inflate its spread, unless that would make it constant."""
    low, high = np.quantile(X, _TAIL, axis=0, method="higher"), np.quantile(X, 1 - _TAIL, axis=0, method="lower")
    return np.where(low < high, np.clip(X, low, high), X)


def _modes(Z: Floats) -> tuple[Floats, Floats, Floats]:
    """Cluster by k-means (Lloyd 1982), and return the centres, their shares of the rows, and the residuals."""
    count = int(np.clip(len(Z) // _ROWS_PER_MODE, 1, _MOST_MODES))
    modes = _seeds(Z, count)
    for _ in range(_ROUNDS):
        nearest = np.argmin(np.square(modes).sum(axis=1) - 2 * Z @ modes.T, axis=1)
        sizes = np.bincount(nearest)
        kept = np.flatnonzero(sizes >= min(_LEAST_IN_A_MODE, sizes.max()))
        modes = (nearest == kept[:, None]) @ Z / sizes[kept, None]
    nearest = np.argmin(np.square(modes).sum(axis=1) - 2 * Z @ modes.T, axis=1)
    return modes, sizes[kept] / len(Z), Z - modes[nearest]


def _seeds(Z: Floats, count: int) -> Floats:
    """Draw the starting centres by k-means++ (Arthur and Vassilvitskii 2007), which tends to find rare states."""
    generator, squares = np.random.default_rng(0), np.full(len(Z), np.inf)
    chosen: list[Floats] = []
    chances = np.ones(len(Z))
    while len(chosen) < count and chances.any():
        chosen.append(Z[generator.choice(len(Z), p=chances / chances.sum())])
        chances = squares = np.minimum(squares, np.square(Z - chosen[-1]).sum(axis=1))
    return np.array(chosen)


def _precision(residuals: Floats, dimensions: int, shrinkage: float) -> tuple[float, Floats]:
    """``level`` and ``axes``, where the inverse of the shrunk covariance is ``level I - axes axes'``."""
    _, singular, directions = np.linalg.svd(residuals, full_matrices=False)
    variances = singular**2 / len(residuals)
    # Rows of a few levels can all stand on their modes.
    ridge = shrinkage * max(variances.sum() / dimensions, 0.01)
    rest = variances[_MOST_AXES:].sum() / max(dimensions - _MOST_AXES, 1)
    level = 1 / (ridge + (1 - shrinkage) * rest)
    along = 1 / (ridge + (1 - shrinkage) * variances[:_MOST_AXES])
    return float(level), directions[:_MOST_AXES].T * np.sqrt(np.maximum(level - along, 0))
