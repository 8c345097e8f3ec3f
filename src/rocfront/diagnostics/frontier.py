"""The ROC curve that a parametric model of the classes predicts, to be shown beside the measured one."""

from dataclasses import dataclass

import numpy as np

from rocfront.core.fitting.fit_rule import FittedRule
from rocfront.core.learning.learners.learner import ModelRates
from rocfront.core.learning.recipe import Recipe, Single
from rocfront.core.scores.linear import Linear
from rocfront.core.textbook.frontier import Frontier
from rocfront.core.textbook.learners.pareto import Pareto
from rocfront.diagnostics.assessment import FPR_GRID, trace
from rocfront.model.assessment import Trace


@dataclass(frozen=True, eq=False)
class ModelFrontier:
    """The trade-off between the two errors that the classes' means and covariances predict."""

    frontier: Frontier
    of_the_columns: bool
    """Whether its rules are linear in the encoded columns, and not in some basis."""


def model_frontier(rule: FittedRule, recipe: Recipe) -> ModelFrontier | None:
    """The Pareto method's own frontier, or else the Gaussian one if the rule is linear."""
    if isinstance(recipe, Single) and isinstance(recipe.learner, Pareto):
        features = recipe.basis.features(rule.task.rows)[1]
        return ModelFrontier(recipe.learner.frontier(features), features is rule.task.rows)
    if type(rule.score.scorer) is Linear and Pareto().suits(rule.score.scorer.n_features):
        return ModelFrontier(Pareto().frontier(rule.task.rows), of_the_columns=True)
    return None


def model_rates(rule: FittedRule, model: ModelFrontier | None) -> ModelRates | None:
    """The rule's rates as predicted by its learner's model of the classes, or else by the frontier's."""
    if rule.decision.by_segment:
        return None

    threshold, line = rule.decision.cut.upper, rule.score.scorer
    if threshold == rule.score.suggested and rule.score.model_rates is not None:
        return rule.score.model_rates
    if model is None or not (model.of_the_columns and isinstance(line, Linear)):
        return None
    rates = model.frontier.evaluate(line.coef, line.intercept - threshold)
    return ModelRates(model.frontier.assumption, rates.fpr, rates.tpr)


def model_curve(model: ModelFrontier) -> tuple[str, Trace]:
    """The name of the frontier's assumption about the classes, and its predicted ROC curve."""
    curve = model.frontier.curve(400)
    grid = FPR_GRID[1:-1]
    return model.frontier.assumption, trace(grid, np.interp(grid, curve.fpr[::-1], curve.tpr[::-1]))
