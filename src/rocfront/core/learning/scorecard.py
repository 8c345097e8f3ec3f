"""Fitting a scorecard: a step at each quantile of a column, a relaxed lasso (Meinshausen 2007), and whole points."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Bools, Floats, Ints
from rocfront.core.learning.banding import Ladder, ladders_of
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.learners.penalised import LogisticProblem, Penalty
from rocfront.core.learning.recipe import CrossFitted, Recipe, Task
from rocfront.core.learning.stacking.screening import evidence, strongest
from rocfront.core.measuring.cases import UNLABELLED
from rocfront.core.scores.points import Points, PointsScale
from rocfront.core.splitting.feature_layout import FeatureLayout
from rocfront.core.splitting.rows import Sample
from rocfront.core.splitting.splitters import Fold

# The work grows as the cube of the columns, and nobody would read a longer card.
_MOST_COLUMNS = 60
_PENALTY = Penalty(ridge=2.0, lasso=3.5)
# The steps that survive are fitted again, with this share of the lasso.
_RELAXED = 0.5
_ROWS_PER_UNIT_OF_LASSO = 100
# A band's share of the sample must clear the minimum by this many standard errors, so that the table's does too.
_MARGIN = 2.5


@dataclass(frozen=True, eq=False)
class _Steps:
    """A card before it is scaled and rounded: the log-odds are ``intercept`` plus the rises that a row is above."""

    ladders: list[Ladder]
    intercept: float
    rises: list[Floats]
    features: Ints
    """The indices of the features that were kept, to which the ladders' own indices refer."""
    width: int

    def card(self, points_per_unit: float) -> tuple[Points, float]:
        """The card in whole points, from 0 in each ladder, and the total at which the log-odds are 0."""
        edges: list[list[float]] = [[] for _ in self.features]
        points = [[0] for _ in self.features]
        even = -self.intercept * points_per_unit
        for ladder, rises in zip(self.ladders, self.rises, strict=True):
            heights = np.append(0.0, np.cumsum(rises)) * points_per_unit
            whole = np.round(heights - heights.min()).astype(int)
            even += float(np.mean((whole - heights)[ladder.rung]))
            for feature, bands in zip(ladder.features, _bands(ladder, whole), strict=True):
                edges[feature], points[feature] = bands
        return Points(0.0, edges, points).widened(self.features, self.width), even


@dataclass(frozen=True)
class Scorecard(Recipe):
    """The recipe for a points scorecard: lasso logistic regression on banded columns, rounded to whole points."""

    min_band: float = 0.05
    scale: PointsScale | None = None
    """The scale of the points. By default they rise with the risk, and 20 points double the odds."""
    prevalence: float | None = None
    """The prevalence at which the scale's odds hold. By default it is the table's."""

    most_rows = 20_000

    def train(self, task: Task) -> CrossFitted:
        """Fit a card in each fold and one to the rows in memory, which is calibrated on the out-of-fold scores."""
        as_weighted, task = task.sample, task.with_effective_weights()
        least = self._least_share(task)
        points_per_unit = (self.scale or PointsScale()).pdo / math.log(2)

        def scores(fold: Fold) -> tuple[Floats, float]:
            rows, X = task.fold_rows(fold)
            card, even = _fit_steps(rows, task.fold_layout(fold), task.train.prevalence, least).card(points_per_unit)
            return card(X), even + points_per_unit * special.logit(rows.prevalence)

        # Each fold's total, as a log-likelihood ratio.
        fold_scores = [(totals - neutral) / points_per_unit for totals, neutral in task.each_fold(scores)]
        offset, slope = _recalibration(task, fold_scores)

        steps = _fit_steps(task.sample, task.layout, task.train.prevalence, least)
        card, even = steps.card(slope * points_per_unit)
        if self.scale is not None:
            in_use = special.logit(self.prevalence or task.train.prevalence)
            even += points_per_unit * (slope * special.logit(task.sample.prevalence) - offset - in_use)
            card = card.on_scale(self.scale, even, _first_features(card, task.layout))
        return CrossFitted(FittedScore(card), fold_scores, sample=as_weighted)

    def _least_share(self, task: Task) -> float:
        """The least share of the sample for a band: ``min_band``, plus a margin for sampling error."""
        in_table = np.array(task.train.table_totals[:UNLABELLED])
        unsampled = np.maximum(1 - task.train.totals / in_table, 0) / task.sample.counts
        variance = self.min_band * float(np.square(in_table / in_table.sum()) @ unsampled)
        return self.min_band + _MARGIN * math.sqrt(variance)


def _recalibration(task: Task, fold_scores: list[Floats]) -> tuple[float, float]:
    """The true log-likelihood ratio as ``offset + slope * score``, by a logistic regression on out-of-fold scores."""
    if not fold_scores or not task.validation.totals.all():
        return 0.0, 1.0

    rows = task.validation
    prior = special.logit(rows.totals[1] / rows.totals.sum())
    problem = LogisticProblem(task.out_of_fold(fold_scores)[:, None], rows.codes, rows.weights, prior)
    # Where the rows say little, the slope stays near 1.
    offset, slope = problem.solve(Penalty(2.0, prior=1.0), np.array([0.0, 1.0]), tolerance=1e-4)
    return float(offset), max(float(slope), 0.1)


def _first_features(card: Points, layout: FeatureLayout) -> list[int]:
    """The first feature that gives points in each column that has one."""
    used = ([j for j in range(column.start, column.stop) if any(card.points[j])] for column in layout.columns)
    return [features[0] for features in used if features]


def _fit_steps(rows: Sample, layout: FeatureLayout, prevalence: float, least: float) -> _Steps:
    width, kept = len(layout.signs), _strongest_columns(rows, layout)
    features = layout.features_of(kept)
    if len(features) < width:
        rows, layout = rows.with_columns(rows.X[:, features]), layout.narrowed(kept)
    shares = rows.frequencies * (np.array([1 - prevalence, prevalence]) / rows.counts)[rows.codes]
    ladders = ladders_of(rows, layout, shares, least)

    # With few rows, the full lasso would leave so few totals that no cut-off lay near a limit.
    lasso = min(float(_PENALTY.lasso), rows.counts.min() / _ROWS_PER_UNIT_OF_LASSO)
    open_steps = [ladder.open_steps for ladder in ladders]
    ladders = _directed(rows, ladders, *_solved(rows, ladders, open_steps, lasso))
    _, rises = _solved(rows, ladders, open_steps, lasso)
    spaced = [ladder.spaced(own) | ladder.is_given for ladder, own in zip(ladders, rises, strict=True)]
    return _Steps(ladders, *_solved(rows, ladders, spaced, _RELAXED * lasso), features, width)


def _directed(rows: Sample, ladders: list[Ladder], intercept: float, rises: list[Floats]) -> list[Ladder]:
    """Give each ladder a direction, judged from an unconstrained fit."""
    pairs = list(zip(ladders, rises, strict=True))
    risks = special.expit(intercept + sum(np.append(0.0, np.cumsum(own))[ladder.rung] for ladder, own in pairs))
    residuals, curvatures = rows.frequencies * (rows.codes - risks), rows.frequencies * risks * (1 - risks)
    return [ladder.directed(own, residuals, curvatures) for ladder, own in pairs]


def _strongest_columns(rows: Sample, layout: FeatureLayout) -> list[int]:
    """The columns to fit. If there are too many, keep the strongest by screening and any whose bands are given."""
    usable = [place for place, features in enumerate(layout.columns) if features.stop > features.start]
    if len(usable) <= _MOST_COLUMNS:
        return usable

    by_feature = evidence(rows)
    by_feature[list(layout.edges)] = np.inf
    by_column = np.array([by_feature[layout.columns[place]].max() for place in usable])
    return [usable[place] for place in strongest(by_column, _MOST_COLUMNS)]


def _solved(rows: Sample, ladders: list[Ladder], allowed: list[Bools], lasso: float) -> tuple[float, list[Floats]]:
    """Fit the lasso, and return the intercept and each ladder's rises, which are 0 outside its ``allowed`` steps."""
    steps = np.hstack([ladder.steps[:, own] for ladder, own in zip(ladders, allowed, strict=True)])
    is_allowed, counts = np.concatenate(allowed), list(map(len, allowed))
    signs = np.concatenate([ladder.signs for ladder in ladders])[is_allowed]

    theta = LogisticProblem(steps, rows.codes, rows.weights).solve(
        replace(_PENALTY, lasso=lasso, signs=signs), tolerance=0.3
    )
    rises = np.zeros(len(is_allowed))
    rises[is_allowed] = theta[1:]
    return float(theta[0]), np.split(rises, np.cumsum(counts)[:-1])


def _bands(ladder: Ladder, heights: Ints) -> list[tuple[list[float], list[int]]]:
    """The edges and points of each of a ladder's features."""
    if ladder.edges is not None:
        changes = np.flatnonzero((np.diff(heights) != 0) | ladder.is_given)
        return [(ladder.edges[changes].tolist(), heights[np.append(0, changes + 1)].tolist())]

    none_set, *each = heights[ladder.order].tolist()
    features = [([0.5], [0, height - none_set]) for height in each]
    features[0] = [0.5], [none_set, each[0]]  # The first also carries the points of a row with none set.
    return features
