"""Choosing among recipes by cross-validation on the user's own objective.

Picking the best of several noisy scores mostly picks noise. So the simplest basis within noise of the best
is kept, and its leading candidates are averaged, each weighted by how near it came.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import msgspec
import numpy as np

from rocfront.core.arrays import Array, Floats, Ints
from rocfront.core.errors import UnattainableError
from rocfront.core.learners.learner import Fit, Learner
from rocfront.core.objectives import Objective
from rocfront.core.progress import tracked
from rocfront.core.recipes import BASES, Recipe
from rocfront.core.roc import Roc
from rocfront.core.sample import Rows, Sample
from rocfront.core.scorers import Scorer, total
from rocfront.core.threads import one_blas_thread, thread_map
from rocfront.core.validation import Data, Validation, robust_spread

# A candidate's weight falls by a factor e for each this many standard errors that it trails the best.
_TEMPERATURE = 0.5
_LEAST_WEIGHT = 0.15
# With fewer rows, threads would spend longer waiting for the interpreter than computing.
_ROWS_FOR_THREADS = 1000


class Candidate(msgspec.Struct, frozen=True):
    """A recipe's cross-validated ``loss`` near the objective, and its ``weight`` in the final rule."""

    name: str
    basis: str
    loss: float | None
    weight: float


class Selection(msgspec.Struct, frozen=True):
    """The candidates, why the weights are as they are, and the best candidate's tpr at each of some fpr.

    Each point of that curve picks its own winner, so it is a little optimistic.
    """

    candidates: list[Candidate]
    reason: str
    rows: int
    fpr: list[float] = []
    tpr: list[float] = []
    best: list[str] = []

    @property
    def basis(self) -> str:
        """The least simple basis in the rule."""
        return max((candidate.basis for candidate in self.candidates if candidate.weight), key=BASES.index)

    @property
    def winner(self) -> Candidate:
        return max(self.candidates, key=lambda candidate: candidate.weight)


_CAPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9]


def most_rows(recipes: Sequence[Recipe]) -> int:
    """How many rows cross-validation uses at most, so that its time does not grow with the table."""
    return {"linear": 40_000, "spline": 20_000, "kernel": 6_000}[max((r.basis.name for r in recipes), key=BASES.index)]


@dataclass(frozen=True, eq=False)
class Trial:
    """The outcome of cross-validating some recipes."""

    recipes: Sequence[Recipe]
    weights: Floats
    validation: Validation
    selection: Selection | None

    def refit(self, rows: Rows, sample: Sample, objective: Objective) -> Fit:
        """The chosen recipes, averaged. Each is fitted to ``rows``, but a kernel to the bounded ``sample``."""
        if self.selection is None:
            return self.recipes[0].fit(rows, objective)
        chosen = [(recipe, weight) for recipe, weight in zip(self.recipes, self.weights, strict=True) if weight]

        def part(recipe: Recipe, weight: float) -> Scorer:
            scorer = recipe.fit(sample if recipe.basis.name == "kernel" else rows, objective).scorer
            return scorer.scaled(weight / robust_spread(scorer(sample.X)))

        parts = [part(*pair) for pair in tracked(chosen, "Fitting", len(chosen))]
        return Fit(total(parts), placed=False)


@one_blas_thread
def cross_validate(recipes: Sequence[Recipe], data: Data, objective: Objective) -> Trial:
    """Score every row by every recipe out of fold, and weigh the recipes if there are several."""

    def fold_scores(train: Ints) -> Floats:
        X = data.prepare(train)
        rows = Sample(X[train], data.codes[train], None if data.weights is None else data.weights[train])
        scores = np.empty((len(recipes), len(data)))
        for basis, members in groupby(enumerate(recipes), key=lambda item: item[1].basis):
            feature_map = basis.learn(rows)
            features = feature_map(X)
            mapped = rows.with_columns(features[train])
            for i, recipe in members:
                scores[i] = _scores(recipe.learner, mapped, features, objective)
        return scores / np.array([[robust_spread(row[train])] for row in scores])

    heavy = len(data) >= _ROWS_FOR_THREADS or any(recipe.basis.name != "linear" for recipe in recipes)
    by_fold: list[Floats] = data.each_fold(fold_scores, thread_map if heavy else map)
    if len(recipes) == 1:
        return Trial(recipes, np.ones(1), Validation.of(data, (s[0] for s in by_fold), objective), None)

    each = [Validation.of(data, (scores[i] for scores in by_fold), objective) for i in range(len(recipes))]
    fold = data.folds()
    # Each fold is scored with weights chosen on the other folds, so the choice flatters no row.
    blends = (_weigh(recipes, [v.roc(fold != k) for v in each], objective)[0] @ s for k, s in enumerate(by_fold))
    rocs = [validation.roc() for validation in each]
    weights, losses, noise = _weigh(recipes, rocs, objective)
    table = [
        Candidate(recipe.describe(), recipe.basis.name, float(loss), float(weight))
        for recipe, loss, weight in zip(recipes, losses, weights, strict=True)
    ]
    caps = [cap for cap in _CAPS if cap * rocs[0].fp[-1] >= 1]
    reached = np.array([roc.tpr_at(caps) for roc in rocs])
    names = [table[i].name for i in reached.argmax(axis=0)]
    selection = Selection(table, _reason(table, losses, noise), len(data), caps, reached.max(axis=0).tolist(), names)
    return Trial(recipes, weights, Validation.of(data, blends, objective), selection)


def _scores(learner: Learner, rows: Sample, X: Array, objective: Objective) -> Floats:
    try:
        return learner.fit(rows, objective).scorer(X)
    except UnattainableError:  # A worst-case cap that all the rows allow may be just beyond a fold's.
        return np.full(len(X), 1.0 if objective.weights(0.5)[0] else -1.0)


def _weigh(recipes: Sequence[Recipe], rocs: list[Roc], objective: Objective) -> tuple[Floats, Floats, float]:
    """Each recipe's weight and loss, and the standard error of the least loss."""
    band = objective.band()
    curves = [(roc.fpr, roc.fnr, roc.prevalence) for roc in rocs]
    losses = np.array([np.mean([near.loss(*curve).min() for near in band]) for curve in curves])
    leader = rocs[int(np.argmin(losses))]
    cut, variance = leader.best(objective), 0.0
    for weight, errors, n in zip(
        objective.weights(leader.prevalence), (leader.fpr, leader.fnr), (leader.fp[-1], leader.tp[-1]), strict=True
    ):
        rate = (errors[cut] * n + 0.5) / (n + 1)
        variance += weight**2 * rate * (1 - rate) / n
    noise = math.sqrt(variance)

    levels = np.array([BASES.index(recipe.basis.name) for recipe in recipes])
    level = levels[losses <= losses.min() + _TEMPERATURE * noise].min()
    # A linear or spline rule stays within its form, which can be read. A kernel rule has nothing to lose.
    allowed = (levels == level) | (BASES[level] == "kernel")
    weights = allowed * np.exp(np.minimum(losses[allowed].min() - losses, 0) / (_TEMPERATURE * noise))
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum(), losses, noise


def _reason(table: list[Candidate], losses: Floats, noise: float) -> str:
    best, winner = table[int(np.argmin(losses))], max(table, key=lambda candidate: candidate.weight)
    others = sum(candidate.weight > 0 for candidate in table) - 1
    reason = f'"{best.name}" had the least cross-validated loss, {best.loss:.3g} with a standard error of {noise:.2g}.'
    if winner.loss != best.loss:
        reason += f' "{winner.name}" is simpler and within half a standard error, so it leads.'
    if others:
        return f"{reason} The rule averages it with {others} more that came too close to tell apart."
    return f"{reason} No other came close."
