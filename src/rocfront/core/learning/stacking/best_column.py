"""The best single feature, as a member of a stack. In a small study it often beats a model with noisy weights."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Array, Floats, Ints, robust_spread
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import CrossFitted, Scoring, Task
from rocfront.core.learning.selection import ONE_COLUMN
from rocfront.core.learning.stacking.member import Member, Validated
from rocfront.core.measuring.roc import Roc
from rocfront.core.scores.linear import Linear
from rocfront.core.splitting.feature_layout import FeatureLayout
from rocfront.core.splitting.rows import Rows, Sample

# A study is small up to this many rows of the rarer class. These four constants are heuristics.
_MOST_ROWS = 60
_LEADERS = 10
_MOST_COST_OF_TIES = 0.1
# The best feature must lead by this many standard errors. On a dozen positives, the wrong feature often leads by less.
_CLEAR_LEAD = 2.0


@dataclass(frozen=True)
class BestColumn(Member):
    """The one feature whose AUC is furthest from 1/2. Each fold makes its own choice."""

    basis = ONE_COLUMN
    most_features = 10**9
    is_flexible = False
    joins = False
    gain_to_replace = 1.0

    def describe(self) -> str:
        """Its name in the table of candidates."""
        return "the best single column"

    def suits(self, task: Task) -> bool:
        """Whether the study is small, and one feature stands out from the rest.

        A feature that leads by luck leads in every fold too, so cross-validation would not find it out.
        """
        if task.train.fewest_units() > _MOST_ROWS or len(task.layout.columns) < 2:
            return False

        one_row_per_cluster = np.unique(task.cv_rows.units[: task.cv_size], return_index=True)[1]
        *_, second, best = np.sort(np.abs(_rank_sum_z(task.cv_sample[one_row_per_cluster])))
        return bool(best - second > _CLEAR_LEAD)

    def validate(self, task: Task) -> Validated:
        """A fold's scores are the normal scores of its feature's ranks, so that skew costs it nothing."""

        def fit(train: Sample, layout: FeatureLayout) -> Scoring:
            line = _best_line(train, layout.signs, task.objective)
            sorted_scores = np.sort(line(train.X))
            return lambda X: _normal_scores(line(X), sorted_scores)

        fold_scores = task.fold_scores(fit)

        def refit(rows: Rows) -> CrossFitted:
            return CrossFitted(FittedScore(_best_line(rows.sample, task.layout.signs, task.objective)), fold_scores)

        return Validated(task.out_of_fold(fold_scores), refit)


def _normal_scores(values: Floats, sorted_scores: Floats) -> Floats:
    """The normal quantile of each value's midrank among ``sorted_scores`` (van der Waerden's scores)."""
    doubled_ranks = np.searchsorted(sorted_scores, values) + np.searchsorted(sorted_scores, values, "right")
    return special.ndtri((doubled_ranks + 1) / (2 * len(sorted_scores) + 2))


def _rank_sums(rows: Sample) -> tuple[Floats, Floats]:
    """Each feature's centred rank sum (Wilcoxon 1945), which is proportional to AUC - 1/2, and its standard error."""
    weights, total = rows.frequencies, float(rows.counts.sum())
    ranks = np.array([_centred_ranks(column, weights) for column in rows.X.T])
    labels = rows.codes - rows.prevalence
    sums = np.array([(weights * labels) @ feature for feature in ranks])
    variances = (np.square(ranks) @ weights) * (weights @ np.square(labels)) / max(total - 1, 1)
    return sums, np.sqrt(variances)


def _centred_ranks(values: Array, weights: Floats) -> Floats:
    """Each value's midrank less the mean rank, where a row takes up as many ranks as its weight."""
    level = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(level, weights)
    return (np.cumsum(mass) - mass / 2 - mass.sum() / 2)[level]


def _rank_sum_z(rows: Sample) -> Floats:
    """Each feature's rank sum as a z-score, adjusted for ties. It is 0 for a constant feature."""
    sums, errors = _rank_sums(rows)
    return np.divide(sums, errors, out=np.zeros(len(sums)), where=errors > 0)


def _best_line(rows: Sample, signs: Ints, objective: Objective) -> Linear:
    """The best feature, standardised and oriented so that positives score high. ``signs`` may forbid a direction."""
    excess, _ = _rank_sums(rows)
    directions = np.where(signs, signs, np.where(excess < 0, -1, 1))
    leaders = np.argsort(-directions * excess, kind="stable")[:_LEADERS].tolist()
    usable = (j for j in leaders if _cost_of_ties(directions[j] * rows.X[:, j], rows, objective) < _MOST_COST_OF_TIES)
    best = next(usable, leaders[0])

    values, coef = rows.X[:, best].astype(np.float64), np.zeros(len(signs))
    coef[best] = directions[best] / robust_spread(values)
    return Linear(-float(coef[best] * np.median(values)), coef)


def _cost_of_ties(values: Floats, rows: Sample, objective: Objective) -> float:
    """How much loss a cut inside a block of ties would save. A marker of five grades may have no cut under a cap."""
    roc = Roc.of(values.astype(np.float64), rows.codes, rows.weights)
    steps, between = np.arange(len(roc.fp)), np.linspace(0, len(roc.fp) - 1, 20 * len(roc.fp))
    at_cuts = objective.loss_at(roc.fpr, roc.fnr, roc.prevalence)
    anywhere = objective.loss_at(np.interp(between, steps, roc.fpr), np.interp(between, steps, roc.fnr), roc.prevalence)
    return float(at_cuts.min() - anywhere.min()) if np.isfinite(at_cuts.min()) else math.inf
