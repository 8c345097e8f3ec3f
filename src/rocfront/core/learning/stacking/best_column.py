"""The best single feature, as a member of a stack. In a small study it often beats a model with noisy weights."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from rocfront.core.deciding.loss import WorseError
from rocfront.core.deciding.named import MaxFPR, MinTPR
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Array, Floats, Ints, robust_spread
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import CrossFitted, Task
from rocfront.core.learning.selection import ONE_COLUMN
from rocfront.core.learning.stacking.member import Member, Validated
from rocfront.core.measuring.roc import Roc
from rocfront.core.scores.linear import Linear
from rocfront.core.splitting.examples import Scoring
from rocfront.core.splitting.feature_layout import FeatureLayout
from rocfront.core.splitting.rows import Rows, Sample

# A study is small up to this many rows of the rarer class. These constants are heuristics.
_MOST_ROWS = 60
_MOST_COST_OF_TIES = 0.1
# A test on so few rows allows far fewer errors than the limit does: among 30, 1 in place of 6 at a limit of 20%.
_USED_OF_A_LIMIT = (1.0, 0.5, 0.25, 0.125)
# A grey zone is fitted as minimax is, but is cut near both ends of the curve.
_BOTH_ENDS = (MaxFPR(0.2), MinTPR(0.8))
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
        """Whether the study is small, and one feature stands out from the rest and can be cut where the rule needs.

        A feature that leads by luck leads in every fold too, so cross-validation would not find it out.
        """
        if task.train.fewest_units() > _MOST_ROWS or len(task.layout.columns) < 2:
            return False

        one_row_per_cluster = np.unique(task.cv_rows.units[: task.cv_size], return_index=True)[1]
        *_, second, best = np.sort(np.abs(_rank_sum_z(task.cv_sample[one_row_per_cluster])))
        if best - second <= _CLEAR_LEAD:
            return False

        rows = task.cv_sample
        curve = _cautious_curve(_best_line(rows, task.layout.signs)(rows.X), rows)
        return all(_cost_of_ties(curve, each) < _MOST_COST_OF_TIES for each in _likely_cuts(task.objective))

    def validate(self, task: Task) -> Validated:
        """A fold's scores are the normal scores of its feature's ranks, so that skew costs it nothing."""

        def fit(train: Sample, layout: FeatureLayout) -> Scoring:
            line = _best_line(train, layout.signs)
            sorted_scores = np.sort(line(train.X))
            return lambda X: _normal_scores(line(X), sorted_scores)

        fold_scores = task.fold_scores(fit)

        def refit(rows: Rows) -> CrossFitted:
            return CrossFitted(FittedScore(_best_line(rows.sample, task.layout.signs)), fold_scores)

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


def _best_line(rows: Sample, signs: Ints) -> Linear:
    """The best feature, standardised and oriented so that positives score high. ``signs`` may forbid a direction."""
    excess, _ = _rank_sums(rows)
    directions = np.where(signs, signs, np.where(excess < 0, -1, 1))
    best = int(np.argmax(directions * excess))

    values, coef = rows.X[:, best].astype(np.float64), np.zeros(len(signs))
    coef[best] = directions[best] / robust_spread(values)
    return Linear(-float(coef[best] * np.median(values)), coef)


def _cautious_curve(scores: Floats, rows: Sample) -> Roc:
    """The ROC curve with one more row of each class in the largest block of ties, where few rows may show none."""
    values, counts = np.unique(scores, return_counts=True)
    if counts.max() == 1:
        return Roc.of(scores, rows.codes, rows.weights)
    commonest = values[np.argmax(counts)]
    return Roc.of(
        np.append(scores, [commonest] * 2), np.append(rows.codes, [0, 1]), np.append(rows.frequencies, [1, 1])
    )


def _likely_cuts(objective: Objective) -> list[Objective]:
    """Objectives whose best cuts span the places where the threshold may be put, once a limit has been tested."""
    if isinstance(objective.loss, WorseError):
        return [objective, *(each for end in _BOTH_ENDS for each in _likely_cuts(end))]
    if not objective.limits:
        return [objective]
    (limit,) = objective.limits
    return [Objective(objective.loss, (limit.tolerating(used * limit.tolerance),)) for used in _USED_OF_A_LIMIT]


def _cost_of_ties(roc: Roc, objective: Objective) -> float:
    """How much loss a cut inside a block of ties would save.

    A marker of five grades may have no cut under a cap. One that is mostly zero may keep a floor only by flagging all.
    """
    steps, between = np.arange(len(roc.fp)), np.linspace(0, len(roc.fp) - 1, 20 * len(roc.fp))
    at_cuts = objective.loss_at(roc.fpr, roc.fnr, roc.prevalence)
    anywhere = objective.loss_at(np.interp(between, steps, roc.fpr), np.interp(between, steps, roc.fnr), roc.prevalence)
    return float(at_cuts.min() - anywhere.min()) if np.isfinite(at_cuts.min()) else math.inf
