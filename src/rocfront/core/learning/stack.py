"""A stack: unlike members on the same folds, each put on the scale of log-odds, and added with weights from 0 up.

The weights are fitted by log-loss, since tpr at one cap is too noisy to weigh by. A simpler rule is kept wherever the
fuller one gains no more than the noise of their difference.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from rocfront.core.ground.arrays import Array, Bools, Floats, robust_spread
from rocfront.core.ground.findings import Finding
from rocfront.core.learning.bases.basis import LinearBasis
from rocfront.core.learning.bases.spline import SplineBasis
from rocfront.core.learning.blend import Blend
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.learners.logistic import cross_entropy
from rocfront.core.learning.learners.penalised import RIDGES, LogisticProblem, Penalty, Ridged
from rocfront.core.learning.member import Member
from rocfront.core.learning.recipe import CrossFitted, Recipe, Single, Task
from rocfront.core.learning.selection import Candidate, Selection
from rocfront.core.scores.sum import total

# Each weight is pulled towards an equal share by this ridge.
_PULL = 3.0
# A rule that can be read is kept while the stack gains less than this many standard errors on it.
_READABLE_WITHIN = 0.5
# In spreads from the median.
_WILD = 8.0
_LOSS = "The loss is the log-loss of each member's out-of-fold scores."


@dataclass(frozen=True, eq=False)
class _Mix:
    """Log-odds are ``intercept + weights @ (slopes * scores + offsets)``."""

    slopes: Floats
    offsets: Floats
    weights: Floats
    intercept: float

    @classmethod
    def of(cls, scores: Floats, codes: Array, allowed: Bools) -> "_Mix":
        """``scores`` has a line for each member."""
        offsets, slopes = np.array([_platt(line, codes) for line in scores]).T
        useful = allowed & (slopes > 0)
        weights = np.zeros(len(scores))
        if not useful.any():  # Nothing foretells the labels. The simplest member still ranks the rows.
            weights[np.argmax(allowed)] = 1
            return cls(np.where(allowed, 1e-3 / np.maximum(scores.std(axis=1), 1e-300), 0), offsets, weights, 0.0)

        log_odds = (slopes[:, None] * scores + offsets[:, None])[useful]
        equal = 1 / np.count_nonzero(useful)
        start = np.append(0.0, np.full(len(log_odds), equal))
        theta = LogisticProblem(log_odds.T, codes).solve(Penalty(_PULL, signs=1, prior=equal), start, tolerance=1e-4)
        weights[useful] = theta[1:] if theta[1:].any() else equal
        return cls(slopes, offsets, weights, float(theta[0]))

    def __call__(self, scores: Floats) -> Floats:
        return self.intercept + self.weights @ (self.slopes[:, None] * scores + self.offsets[:, None])


def _platt(scores: Floats, codes: Array) -> tuple[float, float]:
    """The offset and the slope that turn a member's scores into log-odds."""
    centre, spread = float(np.median(scores)), robust_spread(scores)
    # A wild score must not flatten the slope for all the others.
    standard = np.clip((scores - centre) / spread, -_WILD, _WILD)
    offset, slope = LogisticProblem(standard[:, None], codes).solve(Penalty(0.1, signs=1), tolerance=1e-4)
    return offset - slope * centre / spread, slope / spread


@dataclass(frozen=True)
class Stack(Recipe):
    """A stacked ensemble: the members' calibrated scores, added with non-negative weights fitted out of fold."""

    members: Sequence[Member]
    """From the simplest."""
    findings: tuple[Finding, ...] = ()

    selects = True
    sample_growth = 4

    @property
    def most_rows(self) -> int:
        """Cross-validation uses at most 20,000 rows."""
        return 20_000

    @property
    def features_per_column(self) -> int:
        """As many as the default spline basis makes."""
        return SplineBasis.features_per_column

    def train(self, task: Task) -> CrossFitted:
        """Train the members that suit the task and weight them. With no folds, fall back on one linear rule."""
        if not task.folds:
            return Blend([Single(LinearBasis(), Ridged(RIDGES))]).train(task)
        members = [member for member in self.members if member.suits(task)]
        fitted = [member.train(task) for member in members]
        by_fold = [np.array([each.fold_scores[k] for each in fitted]) for k in range(len(task.folds))]
        unseen, codes = task.out_of_fold(by_fold), task.tested.codes

        allowed, reason = _simplest_good_enough(members, unseen, codes)
        mix = _Mix.of(unseen, codes, allowed)

        # Each fold is scored with weights fitted on the other folds, so the weights flatter no row.
        fold_scores = []
        for k, scores in enumerate(by_fold):
            others = task.fold_of_tested != k
            has_both = 0 < codes[others].sum() < others.sum()
            fold_scores.append((_Mix.of(unseen[:, others], codes[others], allowed) if has_both else mix)(scores))

        factors = mix.weights * mix.slopes
        parts = [each.score.form.scaled(float(factor)) for each, factor in zip(fitted, factors, strict=True) if factor]
        form = total(parts or [fitted[0].score.form])
        form = structs.replace(form, intercept=form.intercept + mix.intercept + float(mix.weights @ mix.offsets))
        return CrossFitted(
            FittedScore(form, findings=self.findings), fold_scores, _selection(members, mix, reason, unseen, task)
        )


def _log_losses(log_odds: Floats, codes: Array) -> Floats:
    return cross_entropy((2.0 * codes - 1) * log_odds)[0]


def _simplest_good_enough(members: list[Member], scores: Floats, codes: Array) -> tuple[Bools, str]:
    """The members to use, and why. A linear or a spline rule stands alone, so that it can be read."""
    bases = np.array([member.basis for member in members])
    everyone = np.ones(len(members), bool)
    fullest = _log_losses(_Mix.of(scores, codes, everyone)(scores), codes)
    simpler = [
        (
            bases == "linear",
            _READABLE_WITHIN,
            "The whole stack did not clearly beat the linear member, so that is the rule.",
        ),
        (
            bases == "spline",
            _READABLE_WITHIN,
            "The whole stack did not clearly beat the spline member, so that is the rule.",
        ),
        (bases != "kernel", 1.0, "The kernels gained no more than noise, so they were left out."),
    ]
    for allowed, errors, reason in simpler:
        if allowed.all():
            continue
        excess = _log_losses(_Mix.of(scores, codes, allowed)(scores), codes) - fullest
        if excess.mean() <= errors * excess.std() / math.sqrt(len(excess)):
            return allowed, reason
    return everyone, "The members were weighed by the log-loss of their sum."


def _selection(members: list[Member], mix: _Mix, reason: str, unseen: Floats, task: Task) -> Selection:
    log_odds = mix.slopes[:, None] * unseen + mix.offsets[:, None]
    losses = _log_losses(log_odds, task.tested.codes).mean(axis=1)
    shares = mix.weights / mix.weights.sum()
    candidates = [
        Candidate(member.describe(), member.basis, float(loss), float(share))
        for member, loss, share in zip(members, losses, shares, strict=True)
    ]
    curves = [task.tested.scored(scores).roc() for scores in unseen]
    return structs.replace(Selection.of(candidates, reason, task.tried, curves), loss=_LOSS)
