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
from rocfront.core.ground.keys import lowest
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import CrossFitted, Recipe, Task
from rocfront.core.scores.distance import Distance, imputed
from rocfront.core.splitting.feature_layout import FeatureLayout

_MOST_ROWS = 20_000
_MOST_MODES = 24
_ROWS_A_MODE = 20
# A mode is the mean of at least so many rows, and so gives none of them away.
_LEAST_IN_A_MODE = 5
_ROUNDS = 10
_TAIL = 0.002
_SHRINKAGE, _SHRINKAGE_TO_IMPUTE = 0.2, 0.02
_IMPUTING_ROUNDS = 3
# Past these principal axes, the covariance is taken to be round.
_MOST_AXES = 40
# A normal variable's standard deviation, over its mean distance from the median.
_SD_A_DEVIATION = math.sqrt(math.pi / 2)


@dataclass(frozen=True)
class Novelty(Recipe):
    """The distance from the negatives, which are all the rows that there are."""

    def train(self, task: Task) -> CrossFitted:
        """Fit a distance to the training rows, and afresh in each fold."""
        rows = task.sample[lowest(task.train.keys, _MOST_ROWS)]
        score = FittedScore(distance_from(rows.X, task.layout))
        return CrossFitted(score, task.fold_scores(lambda train, layout: distance_from(train.X, layout)), sample=rows)


def distance_from(X: Floats, layout: FeatureLayout) -> Distance:
    """The score whose normal rows are ``X``. Each half of them shows the spread of the distances from the other."""
    # A number's indicators all say that it has no value.
    columns = zip(layout.columns, layout.numbers, strict=True)
    gaps = [list(range(each.start, each.stop)) for each, numbers in columns if numbers == 1 < each.stop - each.start]
    distances, halves = _two_distances(X, gaps), np.array_split(X, 2)
    unseen = [
        [each(other) for each in _two_distances(own, gaps)] for own, other in zip(halves, halves[::-1], strict=True)
    ]
    median, high = np.quantile(np.concatenate(unseen, axis=1), [0.5, 0.9], axis=1)
    # Most rows may be the same, and a distance is about 1 for each column.
    of_middle, of_modes = 1 / np.maximum(high - median, 1.0)
    from_middle, from_modes = distances
    return structs.replace(
        from_modes,
        weights=of_middle * from_middle.weights,
        levels=of_modes * from_modes.levels,
        axes=math.sqrt(of_modes) * from_modes.axes,
        penalties=of_modes * from_modes.penalties,
    )


def _two_distances(X: Floats, gaps: list[list[int]]) -> tuple[Distance, Distance]:
    usual = _winsorised(X)
    centre = np.median(usual, axis=0)
    spread = _SD_A_DEVIATION * np.abs(usual - centre).mean(axis=0)
    counts = spread > CONSTANT * np.abs(centre)
    counts[[indicator for _, *indicators in gaps for indicator in indicators]] = False
    spread = np.where(counts, spread, 1.0)
    tamed = np.arcsinh((usual - centre) / spread)
    mean = tamed.mean(axis=0)
    scales = np.divide(1, _deviations(tamed), out=np.zeros(len(mean)), where=counts)
    Z, dimensions = (tamed - mean) * scales, max(int(counts.sum()), 1)

    features = [feature for feature, *_ in gaps]
    imputers = np.zeros((len(mean), len(gaps)))
    for _ in range(_IMPUTING_ROUNDS if gaps else 0):
        imputers = _regressions(imputed(Z, X, gaps, imputers), features, dimensions)
    modes, shares, residuals = _modes(imputed(Z, X, gaps, imputers))
    level, axes = _precision(residuals, dimensions, _SHRINKAGE)

    # A form's z is not yet divided by its deviation.
    deviations, nothing = np.divide(1, scales, out=np.zeros(len(mean)), where=counts), np.zeros(len(mean))
    imputers = scales[:, None] * imputers * deviations[features]
    axes, modes, penalties = scales[:, None] * axes, modes * deviations, -2 * np.log(shares)
    from_modes = Distance(0.0, centre, spread, mean, nothing, level * scales**2, axes, modes, penalties, gaps, imputers)
    from_middle = structs.replace(from_modes, weights=scales**2, levels=nothing, axes=0 * axes, penalties=0 * penalties)
    return from_middle, from_modes


def _deviations(X: Floats) -> Floats:
    """Each column's standard deviation. That of a flag with the share ``p`` is wider, so that its squared distance
    grows like ``-2 ln p``, as a normal variable's does. Like ``1 / p``, it would drown every other column."""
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
    """One wild value must not make every other look near. A column that varies only in its extremes keeps them."""
    low, high = np.quantile(X, _TAIL, axis=0, method="higher"), np.quantile(X, 1 - _TAIL, axis=0, method="lower")
    return np.where(low < high, np.clip(X, low, high), X)


def _modes(Z: Floats) -> tuple[Floats, Floats, Floats]:
    """By Lloyd's k-means: the modes, their shares of the rows, and each row less its mode."""
    count = int(np.clip(len(Z) // _ROWS_A_MODE, 1, _MOST_MODES))
    modes = _seeds(Z, count)
    for _ in range(_ROUNDS):
        nearest = np.argmin(np.square(modes).sum(axis=1) - 2 * Z @ modes.T, axis=1)
        sizes = np.bincount(nearest)
        kept = np.flatnonzero(sizes >= min(_LEAST_IN_A_MODE, sizes.max()))
        modes = (nearest == kept[:, None]) @ Z / sizes[kept, None]
    nearest = np.argmin(np.square(modes).sum(axis=1) - 2 * Z @ modes.T, axis=1)
    return modes, sizes[kept] / len(Z), Z - modes[nearest]


def _seeds(Z: Floats, count: int) -> Floats:
    """As in k-means++: a row's chance is its squared distance from those drawn before, which finds rare states."""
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
