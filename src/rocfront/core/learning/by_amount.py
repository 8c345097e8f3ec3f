"""Ranking rows for the money that a flag can be expected to stop.

Flagging a row with the probability ``p`` and the amount ``a`` gains ``p a``. It uses up ``1 - p`` of a false positive,
or one row of a budget. So the best order is by ``a p / (1 - p)`` under a cap or with costs, and by ``a p`` under
a budget.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs
from scipy import special

from rocfront.core.deciding.limit import Limit
from rocfront.core.deciding.loss import AnyPoint, BestRate, Cost
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.platt import platt
from rocfront.core.learning.recipe import CrossFitted, Recipe, Task
from rocfront.core.learning.validation import Validation
from rocfront.core.measuring.cases import POSITIVE, Cases, ScoredCases
from rocfront.core.measuring.rate import SHARE_FLAGGED, TPR
from rocfront.core.scores.times_amount import TimesAmount

# Under a floor on precision no one order is best. These powers of the amount are tried.
_POWERS = (0.0, 0.25, 0.5, 0.75, 1.0)
# A heuristic: certifying a precision leaves about this share of its tolerance to be used.
_USABLE = 0.75


@dataclass(frozen=True)
class ByAmount(Recipe):
    """Another recipe's score, calibrated out of fold, times each row's amount."""

    of_risk: Recipe

    @property
    def gains_from_rows(self) -> bool:  # type: ignore[override]
        """Whether the recipe for the risk gains from more rows."""
        return self.of_risk.gains_from_rows

    @property
    def most_rows(self) -> int:
        """The limit that the recipe for the risk sets on the rows for cross-validation."""
        return self.of_risk.most_rows

    def train(self, task: Task) -> CrossFitted:
        """Fit the risk as if there were no amounts, and then bring them in."""
        objective, amount = task.objective, task.layout.amount
        assert amount is not None
        fitted = self.of_risk.train(replace(task, objective=by_rows(objective, task.train)))
        final = fitted.score.form(task.features)
        validation = Validation.of(task, fitted.fold_scores, final)
        rows = validation.rows if validation.folds else task.cv_rows.scored(final)

        offset, slope = platt(rows.scores, rows)
        if objective.stated_prevalence is not None:
            prevalence = rows.totals[POSITIVE] / rows.totals.sum()
            offset += special.logit(objective.stated_prevalence) - special.logit(prevalence)
        scaled = fitted.score.form.scaled(float(slope))
        log_odds = structs.replace(scaled, intercept=scaled.intercept + float(offset))
        risks = replace(rows, scores=slope * rows.scores + offset)

        log_amounts = task.features[:, amount]
        power = 1.0
        if objective.limits_predictive_value and task.folds:
            power = _best_power(objective.limits[0], risks, task.out_of_fold([log_amounts] * len(task.folds)))
        is_a_budget = any(limit.rate == SHARE_FLAGGED for limit in objective.limits)
        form = TimesAmount(0.0, log_odds, amount, power, by_probability=is_a_budget)
        break_even = math.log(objective.loss.fp / objective.loss.fn) if isinstance(objective.loss, Cost) else None
        return replace(
            fitted,
            score=FittedScore(form, break_even, fitted.score.findings),
            fold_scores=[form.combined(slope * scores + offset, log_amounts) for scores in validation.carried],
            risks=risks if validation.folds else None,
        )


def by_rows(objective: Objective, cases: Cases) -> Objective:
    """The objective that ``objective`` would be if every positive had the mean amount."""
    if not objective.loss.counts_money:
        return objective
    if isinstance(objective.loss, AnyPoint):
        return Objective(AnyPoint())
    if not isinstance(objective.loss, Cost):
        return Objective(BestRate(TPR), objective.limits)
    mean_amount = float(cases.by_amount().totals[POSITIVE] / cases.totals[POSITIVE])
    return Objective(replace(objective.loss, fn=objective.loss.fn * mean_amount, per_amount=False))


def _best_power(limit: Limit, risks: ScoredCases, log_amounts: Floats) -> float:
    """The power of the amount that catches the most money out of fold, within a limit on precision or NPV."""
    usable = limit.tolerating(_USABLE * limit.tolerance)
    money = risks.by_amount().frequencies * (risks.codes == POSITIVE)

    def caught(power: float) -> float:
        scores = risks.scores + power * log_amounts
        roc = risks.scored(scores).roc()
        lowest = roc.thresholds[usable.holds(roc.fpr, roc.fnr, roc.prevalence)].min(initial=np.inf)
        return float(money[scores > lowest].sum())

    return max(_POWERS, key=caught)
