"""What a rule is shown beside: a model's frontier, and other methods on the same rows."""

from dataclasses import dataclass, replace

import numpy as np

from rocfront.analysis.assessment import FPR_GRID, trace
from rocfront.core.decisions.caps import Cap
from rocfront.core.decisions.objective import MinCost
from rocfront.core.ground.arrays import Floats
from rocfront.core.learning.bases.basis import LinearBasis
from rocfront.core.learning.cohort import Columns, InMemory
from rocfront.core.learning.fit_rule import FittedRule, fit_rule
from rocfront.core.learning.learners.discriminant import Fisher
from rocfront.core.learning.learners.learner import Learner, ModelRates
from rocfront.core.learning.learners.logistic import Logistic
from rocfront.core.learning.learners.pareto import Pareto
from rocfront.core.learning.learners.penalised import RIDGES, Ridged
from rocfront.core.learning.recipe import Recipe, Single, Task
from rocfront.core.learning.splitters import Fold, Splitter
from rocfront.core.learning.validation import Judgement
from rocfront.core.scores.linear import Linear
from rocfront.core.theory.frontier import Frontier
from rocfront.model.fit_summary import Trace

# The slight ridge keeps the fit finite where the classes are separated.
_TEXTBOOK: dict[str, Learner] = {"Fisher": Fisher(), "Logistic": Ridged((0.1,))}
_ROWS_FOR_A_CHECK = 2000
_MOST_FEATURES_FOR_A_CHECK = 300
_CLEARLY_BEHIND = 0.07


@dataclass(frozen=True, eq=False)
class ModelFrontier:
    frontier: Frontier
    of_the_columns: bool
    """Whether its rules are linear in the encoded columns, and not in some basis."""


def model_frontier(rule: FittedRule, recipe: Recipe) -> ModelFrontier | None:
    """The Pareto method's own frontier, or else the Gaussian one if the rule is linear."""
    rows = rule.task.rows
    if isinstance(recipe, Single) and isinstance(recipe.learner, Pareto):
        features = recipe.basis.features(rows)[1]
        return ModelFrontier(recipe.learner.frontier(features), features is rows)
    if isinstance(rule.fit.scorer, Linear) and Pareto().suits(rule.fit.scorer.n_features):
        return ModelFrontier(Pareto().frontier(rows), of_the_columns=True)
    return None


def model_rates(rule: FittedRule, model: ModelFrontier | None) -> ModelRates | None:
    threshold, line = rule.decision.threshold, rule.fit.scorer
    if threshold == rule.fit.suggested and rule.fit.model_rates is not None:
        return rule.fit.model_rates
    if model is None or threshold is None or not (model.of_the_columns and isinstance(line, Linear)):
        return None
    rates = model.frontier.evaluate(line.coef, line.intercept - threshold)
    return ModelRates(model.frontier.assumption, rates.fpr, rates.tpr)


def model_curve(model: ModelFrontier) -> tuple[str, Trace]:
    curve = model.frontier.curve(400)
    grid = FPR_GRID[1:-1]
    return model.frontier.assumption, trace(grid, np.interp(grid, curve.fpr[::-1], curve.tpr[::-1]))


def out_of_fold(
    recipe: Recipe,
    rule: FittedRule,
    splitter: Splitter,
    most: int,
    *,
    columns: Columns | None = None,
    keeps_signs: bool = True,
) -> Judgement | None:
    """Another recipe on at most ``most`` of the rule's own fitting rows, and by default on its columns."""
    fitting = rule.task.fitting
    cohort = replace(fitting.thinned(most), columns=InMemory(columns or fitting.columns, keeps_signs))
    aim = rule.task.aim if recipe.selects and isinstance(rule.task.aim, Cap) else MinCost(prevalence=0.5)
    judgement = fit_rule(cohort, recipe, aim, None, splitter).judgement
    return judgement if judgement and judgement.source == "cross-validated" else None


def rival_curves(task: Task) -> dict[str, Trace]:
    """The two textbook rules, on the rule's own folds. Their scores are log-odds, so the folds can be pooled."""
    if not task.folds or len(task.layout.signs) > _MOST_FEATURES_FOR_A_CHECK:
        return {}

    def scores(fold: Fold) -> Floats:
        rows, X = task.fold_rows(fold)
        return np.array([learner.fit(rows, MinCost()).scorer(X) for learner in _TEXTBOOK.values()])

    curves = {}
    for name, unseen in zip(_TEXTBOOK, task.out_of_fold(task.each_fold(scores)), strict=True):
        curves[name] = trace(FPR_GRID, task.tested.scored(unseen).roc().tpr_at(FPR_GRID))
    return curves


def behind_logistic(rule: FittedRule, recipe: Recipe, splitter: Splitter) -> list[str]:
    """Warn if a method that was named does much worse than the plainest one."""
    if not isinstance(recipe, Single) or recipe == Single(LinearBasis(), Logistic()):
        return []
    if rule.task.sample.X.shape[1] > _MOST_FEATURES_FOR_A_CHECK:
        return []
    areas = _clearly_behind(rule, Logistic(1.0, tolerance=1e-2), splitter)
    if areas is None:
        return []
    own, plain = areas
    return [
        f"This method does not suit these rows: its AUC is {own:.2f}, where plain logistic "
        f"regression has {plain:.2f}. Leave --method out, to let cross-validation choose."
    ]


def behind_all_columns(rule: FittedRule, all_columns: Columns, splitter: Splitter) -> list[str]:
    """Warn if a rule on a few columns does much worse than the plainest one on them all."""
    areas = _clearly_behind(rule, Ridged(RIDGES), splitter, all_columns)
    if areas is None:
        return []
    own, plain = areas
    return [
        f"So few columns cost much: the rule's AUC is {own:.2f}, where logistic regression on "
        f"every column has {plain:.2f}. Raise --max-columns, if you can."
    ]


def _clearly_behind(
    rule: FittedRule, rival: Learner, splitter: Splitter, columns: Columns | None = None
) -> tuple[float, float] | None:
    """The rule's AUC and a linear rival's, if the rival's is clearly the greater."""
    if rule.judgement is None or rule.judgement.auc.value > 1 - _CLEARLY_BEHIND:
        return None
    own = rule.judgement.auc.value
    plain = out_of_fold(Single(LinearBasis(), rival), rule, splitter, _ROWS_FOR_A_CHECK, columns=columns)
    if plain is None or plain.auc.value - own < _CLEARLY_BEHIND:
        return None
    return own, plain.auc.value
