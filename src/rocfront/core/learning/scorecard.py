"""Fitting a scorecard: a step at each of a column's quantiles, a lasso that removes most steps, and whole points."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rocfront.core.ground.arrays import CONSTANT, Floats, Ints
from rocfront.core.ground.quantiles import evened_mass
from rocfront.core.ground.wording import roundest
from rocfront.core.learning.feature_layout import FeatureLayout
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.learners.penalised import LogisticProblem, Penalty
from rocfront.core.learning.recipe import CrossFitted, Recipe, Task
from rocfront.core.learning.rows import Sample
from rocfront.core.learning.screening import evidence, strongest
from rocfront.core.learning.splitters import Fold
from rocfront.core.scores.points import Points

_BANDS = 20
# The work grows as the cube of the columns, and nobody would read a longer card.
_MOST_COLUMNS = 60
_LEAST_BAND = 0.005
_PENALTY = Penalty(ridge=2.0, lasso=3.5)
_POINTS_TO_DOUBLE_THE_ODDS = 20
# A level's rate is pulled this many rows towards the table's before the levels are put in order.
_PRIOR_ROWS = 30


@dataclass(frozen=True, eq=False)
class _Ladder:
    """Rows put in order of one thing, with a step between each rung and the next."""

    features: slice
    rung: Ints
    """Each row's."""
    rungs: int
    edges: Floats | None = None
    """For a number: the top of each rung but the last."""
    order: Ints | None = None
    """For indicators: the rung of a row with none of them set, and then that of each."""
    sign: int = 0


class Scorecard(Recipe):
    """The recipe for a points scorecard: lasso logistic regression on banded columns, rounded to whole points."""

    @property
    def most_rows(self) -> int:
        """Cross-validation uses at most 20,000 rows."""
        return 20_000

    def train(self, task: Task) -> CrossFitted:
        """Fit a scorecard to the rows in memory, and another in each fold."""

        def scores(fold: Fold) -> Floats:
            rows, X = task.fold_rows(fold)
            return fit_card(rows, task.fold_layout(fold))(X)

        return CrossFitted(FittedScore(fit_card(task.sample, task.layout)), task.each_fold(scores), sample=task.sample)


def fit_card(rows: Sample, layout: FeatureLayout) -> Points:
    """Fit a scorecard to ``rows``, on the columns that tell most by themselves if there are many."""
    usable = [place for place, features in enumerate(layout.columns) if features.stop > features.start]
    if len(usable) <= _MOST_COLUMNS:
        return _fit_to_all(rows, layout)

    by_feature = evidence(rows)
    by_column = np.array([by_feature[layout.columns[place]].max() for place in usable])
    kept = [usable[place] for place in strongest(by_column, _MOST_COLUMNS)]
    features = layout.features_of(kept)
    card = _fit_to_all(rows.with_columns(rows.X[:, features]), layout.narrowed(kept))
    return card.widened(features, len(layout.signs))


def _fit_to_all(rows: Sample, layout: FeatureLayout) -> Points:
    """The card is scaled so that 20 points double the odds."""
    ladders = []
    for features, numbers in zip(layout.columns, layout.numbers, strict=True):
        indicators = slice(features.start + numbers, features.stop)
        for number in range(features.start, indicators.start):
            ladders.append(_bands(rows, number, int(layout.signs[number])))
        if indicators.start < indicators.stop:
            ladders.append(_levels(rows, indicators))

    steps = np.hstack([ladder.rung[:, None] > np.arange(ladder.rungs - 1) for ladder in ladders])
    counts = [ladder.rungs - 1 for ladder in ladders]
    signs = np.repeat([ladder.sign for ladder in ladders], counts)
    # With few rows, the full lasso would remove every step.
    lasso = min(float(_PENALTY.lasso), math.sqrt(rows.counts.min()) / 4)
    theta = LogisticProblem(steps, rows.codes, rows.weights).solve(
        replace(_PENALTY, lasso=lasso, signs=signs), tolerance=0.3
    )

    edges, points = [], []
    for ladder, rises in zip(ladders, np.split(theta[1:], np.cumsum(counts)[:-1]), strict=True):
        heights = np.append(0.0, np.cumsum(rises)) * _POINTS_TO_DOUBLE_THE_ODDS / math.log(2)
        for own_edges, own_points in _features(ladder, np.round(heights - heights.min()).astype(int)):
            edges.append(own_edges)
            points.append(own_points)
    return Points(0.0, edges, points)


def _bands(rows: Sample, feature: int, sign: int) -> _Ladder:
    cells = rows.X[:, feature].astype(np.float64)
    values, place = np.unique(cells, return_inverse=True)
    # Each class counts equally, so that a rare one has bands where it lies.
    mass = np.bincount(place, rows.frequencies / rows.counts[rows.codes])
    if values[-1] - values[0] <= CONSTANT * abs(values[0]):
        values, mass = values[:1], mass[:1]

    evened = evened_mass(mass, _BANDS)
    tops = np.unique(np.searchsorted(evened, evened[-1] * np.arange(1, _BANDS) / _BANDS))
    if len(values) <= _BANDS:
        tops = np.arange(len(values))
    tops = tops[tops < len(values) - 1]

    edges = np.unique([_edge(values, top) for top in tops])
    return _Ladder(slice(feature, feature + 1), np.searchsorted(edges, cells), len(edges) + 1, edges=edges, sign=sign)


def _edge(values: Floats, top: int) -> float:
    """A round number near the top of a band. Between whole numbers it is the lower; otherwise it is no value's own,
    so that single precision moves no row across it."""
    low, high = float(values[top]), float(values[top + 1])
    if low.is_integer() and high - low == 1:
        return low
    reach = int(_LEAST_BAND * len(values))
    nearby = values[min(top + 1 + reach, len(values) - 1)] - values[max(top - reach, 0)]
    edge = roundest((low + high) / 2, 0.4 * nearby)
    if edge.is_integer() or edge not in values:
        return edge
    above = values[min(int(np.searchsorted(values, edge)) + 1, len(values) - 1)]
    return roundest((edge + above) / 2, (above - edge) / 4)


def _levels(rows: Sample, features: slice) -> _Ladder:
    """Levels in order of their share of positives, so that a missing step merges two neighbours."""
    count = features.stop - features.start + 1
    level = (rows.X[:, features] @ np.arange(1, count)).astype(int)
    positives = np.bincount(level, rows.frequencies * rows.codes, count) + _PRIOR_ROWS * rows.prevalence
    shares = positives / (np.bincount(level, rows.frequencies, count) + _PRIOR_ROWS)
    order = np.argsort(np.argsort(shares, kind="stable"))
    return _Ladder(features, order[level], count, order=order)


def _features(ladder: _Ladder, heights: Ints) -> list[tuple[list[float], list[int]]]:
    """The edges and points of each of a ladder's features."""
    if ladder.edges is not None:
        changes = np.flatnonzero(np.diff(heights))
        return [(ladder.edges[changes].tolist(), heights[np.append(0, changes + 1)].tolist())]

    none_set, *each = heights[ladder.order].tolist()
    features = [([0.5], [0, height - none_set]) for height in each]
    features[0] = [0.5], [none_set, each[0]]  # The first also carries the points of a row with none set.
    return features
