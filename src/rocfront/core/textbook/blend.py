"""Model averaging over the candidates of one basis, by cross-validation on the user's own objective.

Picking the best of several noisy scores mostly picks noise. So the leading candidates are averaged, with heuristic
weights that fall exponentially with their loss.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rocfront.core.deciding.named import Minimax
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats, robust_spread
from rocfront.core.ground.errors import UnattainableError
from rocfront.core.ground.progress import tracked
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import CrossFitted, Recipe, Single, Task, scores_in_fold
from rocfront.core.learning.selection import Candidate, Selection, mean_least_loss
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, ScoredCases
from rocfront.core.measuring.roc import Roc
from rocfront.core.scores.sum import total
from rocfront.core.splitting.splitters import Fold
from rocfront.core.textbook.learners.pareto import Pareto

# A candidate's weight falls by a factor e for each this many standard errors that it trails the best.
_TEMPERATURE = 0.5
_LEAST_WEIGHT = 0.15
# A candidate that trails the best AUC by this much must have a clearly lower loss. The stack allows the same lag.
_MOST_LAG = 0.05


@dataclass(frozen=True, eq=False)
class Weighing:
    """The candidates' weights and cross-validated losses, and as ``noise`` the standard error of the least loss."""

    weights: Floats
    losses: Floats
    noise: float


@dataclass(frozen=True)
class Blend(Recipe):
    """An average of the best of ``members``, each on the scale of its own scores."""

    members: Sequence[Single]

    selects = True

    @property
    def most_rows(self) -> int:
        """The smallest of the members' limits on rows."""
        return min(member.most_rows for member in self.members)

    @property
    def features_per_column(self) -> int:
        """The most features that any member makes of a column."""
        return max(member.features_per_column for member in self.members)

    def train(self, task: Task) -> CrossFitted:
        """Cross-validate the members that suit the task, then refit the best and take their weighted average."""
        task = task.with_effective_weights()
        members = [member.tuned(task) for member in self.members if member.suits(task)]
        if not members:
            self.members[0].fit(task.cv_sample, task.objective, task.layout)  # Its refusal says why none suits.
        blend = Blend(members)
        return blend._cross_validated(task) if task.folds else blend._without_folds(task)

    def _cross_validated(self, task: Task) -> CrossFitted:
        slow = any(member.basis.is_slow for member in self.members)
        by_fold = task.each_fold(partial(self._standard_scores, task), slow=slow)
        rows = [task.validation.scored(scores) for scores in task.out_of_fold(by_fold)]

        # Each fold is scored with weights chosen on the other folds, so that no row's score is optimistic.
        chosen = self._weigh(rows, task.objective)
        fold_scores = []
        for k, scores in enumerate(by_fold):
            others = [member[task.fold_of_validation != k] for member in rows]
            weighing = self._weigh(others, task.objective) if others[0].totals.all() else chosen
            fold_scores.append(weighing.weights @ scores)

        candidates = [
            Candidate(member.describe(), member.basis.name, float(loss), float(weight))
            for member, loss, weight in zip(self.members, chosen.losses, chosen.weights, strict=True)
        ]
        selection = Selection.of(candidates, _reason(candidates, chosen), task.cv_size, [each.roc() for each in rows])
        return CrossFitted(self._refit(task, chosen.weights), fold_scores, selection)

    def _without_folds(self, task: Task) -> CrossFitted:
        """Fit the Pareto rule, which needs only moments, when there are too few rows to compare candidates."""
        basis = self.members[0].basis
        by_moments = Single(basis, basis.adapted(Pareto()))
        only = by_moments if by_moments.suits(task) else self.members[0]
        reason = f"A class has too few {task.cv_rows.unit_name} to compare candidates, so none was tried."
        selection = Selection([Candidate(only.describe(), basis.name, None, 1.0)], reason, task.cv_size)
        return CrossFitted(only.fit(task.rows, task.objective, task.layout), [], selection)

    def _standard_scores(self, task: Task, fold: Fold) -> Floats:
        """Each member's scores on a scale set by its training rows, so that folds and members can be pooled."""
        scores = scores_in_fold(self.members, task, fold)
        codes = task.cv_rows.codes[fold.train]
        only_class = task.objective.only_class
        classes = [NEGATIVE, POSITIVE] if only_class is None else [only_class]
        for row in scores:
            training = row[fold.train]
            row -= np.mean([np.median(training[codes == code]) for code in classes])
            row /= _spread(training)
        return scores

    def _weigh(self, rows: list[ScoredCases], objective: Objective) -> Weighing:
        curves = [member.roc() for member in rows]
        losses = np.array([mean_least_loss(curve, objective) for curve in curves])
        noise = _standard_error(curves[int(np.argmin(losses))], objective)

        # The loss cannot tell a good score from a useless one where all must flag nobody, or a whole block of ties.
        areas = np.array([curve.auc for curve in curves])
        is_sound = (areas >= areas.max() - _MOST_LAG) | (losses < losses[np.argmax(areas)] - noise)
        contending = np.where(is_sound, losses, np.inf)
        best = int(np.argmin(contending))
        weights = np.exp((losses[best] - contending) / (_TEMPERATURE * noise))
        weights[weights < _LEAST_WEIGHT] = 0
        weights /= weights.sum()

        # An average can be far worse than its members, as when one of them is all but constant.
        averaged = replace(rows[0], scores=weights @ np.array([member.scores for member in rows]))
        if mean_least_loss(averaged.roc(), objective) > weights @ losses + noise:
            weights = np.eye(len(weights))[best]
        return Weighing(weights, losses, noise)

    def _refit(self, task: Task, weights: Floats) -> FittedScore:
        chosen = [(member, weight) for member, weight in zip(self.members, weights, strict=True) if weight]
        parts = []
        for member, weight in tracked(chosen, "Fitting", len(chosen)):
            rows = task.rows if member.basis.takes_every_row else task.sample
            try:
                form = member.fit(rows, task.objective, task.layout).form
            except UnattainableError:  # The rows will say whether the limit can be had, not one member's model.
                form = member.fit(rows, Minimax(), task.layout).form
            parts.append(form.scaled(weight / _spread(form(task.features[: task.cv_size]))))
        return FittedScore(total(parts))


def _spread(scores: Floats) -> float:
    """A robust standard deviation, with a floor for scores that are constant in most rows."""
    return max(robust_spread(scores), min(float(scores.std()), float(np.abs(scores - np.median(scores)).mean())) / 10)


def _standard_error(curve: Roc, objective: Objective) -> float:
    """The standard error of the loss at the curve's best cut, from the binomial error of each class's rate."""
    cut = int(np.argmin(objective.loss_at(curve.fpr, curve.fnr, curve.prevalence)))
    rows = np.array([curve.fp[-1], curve.tp[-1]])
    errors = np.array([curve.fp[cut], curve.tp[-1] - curve.tp[cut]])
    rates = (errors + 0.5) / (rows + 1)
    return math.sqrt(np.square(objective.weights(curve.prevalence)) @ (rates * (1 - rates) / rows))


def _reason(candidates: list[Candidate], weighing: Weighing) -> str:
    best = candidates[int(np.argmax(weighing.weights))]
    others = np.count_nonzero(weighing.weights) - 1

    reason = f'"{best.name}" had the least cross-validated loss, {best.loss:.3g}'
    reason += f" with a standard error of {weighing.noise:.2g}"
    is_least = best.loss == weighing.losses.min()
    reason += "." if is_least else ", of the candidates whose AUC was near the best."
    if others:
        return f"{reason} The rule averages it with {others} more that came too close to tell apart."
    return f"{reason} The rule is that one alone."
