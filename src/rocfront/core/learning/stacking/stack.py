"""Stacking (Wolpert 1992; Breiman 1996): calibrate each member out of fold, and add them with non-negative weights.

The weights are fitted by log-loss, since tpr at one limit is too noisy. A simpler rule is kept if the more complex ones
gain no more than the noise of the difference, a heuristic like the one-standard-error rule.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.threads import thread_map
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.learners.logistic import log_losses
from rocfront.core.learning.learners.penalised import LogisticProblem, Penalty
from rocfront.core.learning.platt import platt
from rocfront.core.learning.recipe import CrossFitted, Recipe, Task
from rocfront.core.learning.selection import Candidate, Selection
from rocfront.core.learning.stacking.member import Member, Validated
from rocfront.core.learning.stacking.screening import validated
from rocfront.core.measuring.cases import Cases
from rocfront.core.measuring.roc import Roc
from rocfront.core.scores.scorer import Form
from rocfront.core.scores.sum import total
from rocfront.core.splitting.examples import Examples, clusters_of
from rocfront.core.splitting.rows import Sample

# Each weight is pulled towards an equal share by this ridge.
_PULL = 3.0
# To replace a simpler rule, a gain must also be this share of its loss: a significant gain can still be negligible.
_LEAST_GAIN = 0.0025
# The weight that a required member gets where the fit would give its basis none.
_LEAST_WEIGHT = 0.05
# A member with less than this share of the weights is dropped.
_LEAST_SHARE = 0.04
# The slow members are skipped if, on this many validation rows, quick tries gain less than this share of a line's loss.
_ROWS_TO_TRUST_A_LINE, _SIGN_OF_A_GAIN = 1000, 0.001
_RUNS = 20
# On few rows no gain is significant, so a member that cannot be combined must also be within this AUC of the best.
_MOST_LAG = 0.05
_LOSS = "The loss is the log-loss of each member's out-of-fold scores."


@dataclass(frozen=True, eq=False)
class _Mix:
    """Log-odds are ``intercept + weights @ (slopes * scores + offsets)``, with a line of scores for each member."""

    slopes: Floats
    offsets: Floats
    weights: Floats
    intercept: float

    @classmethod
    def of(cls, scores: Floats, rows: Cases, required: Sequence[int] = ()) -> "_Mix":
        """The mix of least log-loss on ``rows``, in which at least one of the members ``required`` has weight."""
        offsets, slopes = np.array([platt(line, rows) for line in scores]).T
        log_odds = slopes[:, None] * scores + offsets[:, None]
        problem = LogisticProblem(log_odds.T, rows.codes, rows.weights)
        equal = 1 / len(scores)
        start = np.append(0.0, np.full(len(scores), equal))
        theta = problem.solve(Penalty(_PULL, signs=1, prior=equal), start, tolerance=1e-4)
        if not theta[1:].any():
            theta = start

        weights = theta[1:]
        if required and not weights[required].any():
            weights[required] = _LEAST_WEIGHT
        return cls(slopes, offsets, weights, float(theta[0]))

    def __call__(self, scores: Floats) -> Floats:
        return self.intercept + self.weights @ (self.slopes[:, None] * scores + self.offsets[:, None])

    def form(self, forms: Sequence[Form]) -> Form:
        """The members' ``forms`` as one score, without those that have no weight."""
        factors = self.weights * self.slopes
        parts = [form.scaled(float(factor)) for form, factor in zip(forms, factors, strict=True) if factor]
        summed = total(parts)
        intercept = summed.intercept + self.intercept + float(self.weights @ self.offsets)
        return structs.replace(summed, intercept=intercept)


@dataclass(frozen=True)
class Stack(Recipe):
    """A stacked ensemble: the members' calibrated scores, added with non-negative weights fitted out of fold."""

    members: Sequence[Member]
    """The base models, from the simplest to the most complex."""
    fallback: Recipe
    """The recipe to use when there are too few rows to cross-validate."""
    findings: tuple[Finding, ...] = ()
    required: str | None = None
    """A basis that the rule must have, whatever it gains or costs. With none, a simpler member may stand alone."""

    selects = True
    gains_from_rows = True
    spares_folds = True
    most_rows = 20_000

    def train(self, task: Task) -> CrossFitted:
        """Cross-validate the members, choose among them, and refit those kept. With no folds, use the fallback."""
        if not task.folds:
            return self.fallback.train(task)

        task = task.with_effective_weights()
        members, validations = self._validated(task)
        out_of_fold = np.array([each.out_of_fold for each in validations])
        curves = [task.validation.scored(scores).roc() for scores in out_of_fold]
        kept, reason = self._choose(members, out_of_fold, curves, task.validation)
        kept = self._worth_refitting(kept, members, out_of_fold, task.validation)

        # Only a linear or spline rule that stands alone can be fitted by passes over a large table.
        is_fitted_by_passes = len(kept) == 1 and not members[kept[0]].is_flexible
        rows = task.rows if is_fitted_by_passes else task.large_sample

        def refitted(place: int) -> CrossFitted:
            return validations[place].refit(rows if is_fitted_by_passes or members[place].is_flexible else task.sample)

        fitted = list(thread_map(refitted, kept))
        required = [line for line, place in enumerate(kept) if members[place].basis == self.required]
        mix = _Mix.of(out_of_fold[kept], task.validation, required)
        form = replace(mix, intercept=mix.intercept - task.prior_shift).form([each.score.form for each in fitted])

        # Each fold is scored with weights fitted on the other folds, so that no row's score is optimistic.
        fold_scores = []
        for k in range(len(task.folds)):
            others = task.fold_of_validation != k
            own_mix = mix
            if task.validation[others].totals.all():
                own_mix = _Mix.of(out_of_fold[kept][:, others], task.validation[others], required)
            fold_scores.append(own_mix(np.array([each.fold_scores[k] for each in fitted])))

        shares = np.zeros(len(members))
        shares[kept] = mix.weights / mix.weights.sum()
        candidates = [_candidate(*each, task.validation) for each in zip(members, out_of_fold, shares, strict=True)]
        selection = structs.replace(
            Selection.of(candidates, reason, task.cv_size, curves), loss=_LOSS, folds=len(task.folds)
        )
        # The record counts the rows that were fitted, and not what their sampling weights are worth.
        sample = None
        if not is_fitted_by_passes:
            sample = rows if task.scales is None else Sample(rows.sample.X, rows.sample.codes)
        return CrossFitted(FittedScore(form, findings=self.findings), fold_scores, selection, sample=sample)

    def _validated(self, task: Task) -> tuple[list[Member], list[Validated]]:
        """The members that are worth fitting, and their validations. Where a line is plainly enough, fewer are."""
        members = [member for member in self.members if member.suits(task)]
        quick = [member for member in members if not member.is_slow]
        slow = [member for member in members if member.is_slow]
        found = dict(zip(map(id, quick), validated(quick, task), strict=True))
        combinable = [found[id(member)] for member in quick if member.joins]
        if self.required is None and _a_line_is_enough(combinable, slow, task):
            return quick, list(found.values())

        found |= zip(map(id, slow), validated(slow, task), strict=True)
        return members, [found[id(member)] for member in members]

    def _worth_refitting(self, kept: list[int], members: list[Member], scores: Floats, rows: Examples) -> list[int]:
        """Those of the ``kept`` members whose share of the mix repays the time to refit and to apply them."""
        if len(kept) == 1:
            return kept
        required = [line for line, place in enumerate(kept) if members[place].basis == self.required]
        weights = _Mix.of(scores[kept], rows, required).weights
        is_worth_it = weights >= _LEAST_SHARE * weights.sum()
        if required:
            is_worth_it[max(required, key=weights.__getitem__)] = True
        return [place for place, stays in zip(kept, is_worth_it, strict=True) if stays]

    def _choose(
        self, members: list[Member], scores: Floats, curves: list[Roc], rows: Examples
    ) -> tuple[list[int], str]:
        """The indices of the members to keep, and why. A linear or spline rule is kept alone, to be readable."""
        combinable = [place for place, member in enumerate(members) if member.joins]
        weighed = "The members were weighed by the log-loss of their sum."
        if len(members) == 1:
            return combinable, f"The rule is the {members[0].basis} member."
        if self.required is not None:
            return combinable, weighed

        least_auc = max(curve.auc for curve in curves) - _MOST_LAG
        simple = {
            member.basis: member.gain_to_replace
            for member, curve in zip(members, curves, strict=True)
            if member.gain_to_replace is not None and (member.joins or curve.auc >= least_auc)
        }
        choices = [[place for place, member in enumerate(members) if member.basis == basis] for basis in simple]
        losses = [_mixed_losses(scores[kept], rows) for kept in [*choices, combinable]]

        for step, basis in enumerate(simple):
            least = _LEAST_GAIN * np.average(losses[step], weights=rows.weights)
            gains = [losses[step] - fuller for fuller in losses[step + 1 :]]
            gains = [gain for gain in gains if np.average(gain, weights=rows.weights) > least]
            if not any(is_clear_gain(gain, rows, simple[basis]) for gain in gains):
                return choices[step], f"No fuller rule clearly beat the {basis} member, so that is the rule."
        return combinable, f"The stack clearly beat each simpler rule. {weighed}"


def _a_line_is_enough(quick: list[Validated], slow: list[Member], task: Task) -> bool:
    """Whether the linear member, which is the first, gains nothing from the other quick ones or a try of the slow."""
    rows = task.validation
    if not quick or quick[0].fold_scores is None or len(rows) < _ROWS_TO_TRUST_A_LINE:
        return False
    if not all(member.is_affordable(task) for member in slow if member.is_flexible):
        return False

    def loss(lines: list[Floats]) -> float:
        return float(np.average(_mixed_losses(np.array(lines), rows), weights=rows.weights))

    lines = [each.out_of_fold for each in quick]
    to_beat = (1 - _SIGN_OF_A_GAIN) * loss(lines[:1])
    if loss(lines) < to_beat:
        return False
    tries = [member.improved(task, quick[0].fold_scores) for member in slow]
    lines += [scores for scores in tries if scores is not None]
    return len(lines) > 1 and loss(lines) >= to_beat


def is_clear_gain(gains: Floats, rows: Examples, errors: float) -> bool:
    """Whether the mean of the rows' ``gains`` is more than ``errors`` standard errors above 0.

    The standard error is cluster-robust (Liang and Zeger 1986). A run of autocorrelated rows counts as a cluster.
    """
    shares = rows.frequencies / rows.frequencies.sum()
    mean = float(shares @ gains)
    if rows.are_independent:  # Any weights are counts, and each row that they count is an observation.
        variance = float(shares @ np.square(gains - mean)) / max(rows.frequencies.sum() - 1, 1)
        return mean > errors * math.sqrt(variance)

    sums = np.bincount(clusters_of(rows, _RUNS), shares * (gains - mean))
    variance = float(sums @ sums) * len(sums) / max(len(sums) - 1, 1)
    return mean > errors * math.sqrt(variance)


def _mixed_losses(scores: Floats, rows: Cases) -> Floats:
    """Each row's log-loss under the best mix of the lines of ``scores``."""
    log_odds = _Mix.of(scores, rows)(scores)
    return log_losses(log_odds, rows.codes)


def _candidate(member: Member, scores: Floats, share: float, rows: Cases) -> Candidate:
    loss = np.average(_mixed_losses(scores[None], rows), weights=rows.weights)
    return Candidate(member.describe(), member.basis, float(loss), float(share))
