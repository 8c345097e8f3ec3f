"""Compare a rule with simple baselines on the same rows, to show what the user's choices have cost."""

from dataclasses import replace
from typing import cast

import numpy as np

from rocfront.core.deciding.named import MinCost
from rocfront.core.fitting.fit_rule import fit_rule
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.learning.bases.basis import LinearBasis
from rocfront.core.learning.bases.spline import SplineBasis
from rocfront.core.learning.learners.learner import Learner
from rocfront.core.learning.learners.logistic import Logistic
from rocfront.core.learning.learners.penalised import RIDGES, Ridged
from rocfront.core.learning.recipe import Recipe, Single, Task
from rocfront.core.learning.validation import Performance
from rocfront.core.measuring.paired import auc_difference
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Separable
from rocfront.core.splitting.examples import FeatureSource, InMemory
from rocfront.core.splitting.splitters import Fold
from rocfront.core.textbook.learners.discriminant import Fisher
from rocfront.diagnostics.assessment import FPR_GRID, trace
from rocfront.diagnostics.facts import FitFacts
from rocfront.model.assessment import Trace

# The slight ridge keeps the fit finite where the classes are separated.
_TEXTBOOK: dict[str, Learner] = {"Fisher": Fisher(), "Logistic": Ridged((0.1,))}
_MOST_FEATURES = 300
# Heuristic losses of AUC that are worth a warning: against logistic regression, and from monotone constraints.
_CLEARLY_BEHIND = 0.07
_CLEAR_COST = 0.005


def baseline_curves(task: Task) -> dict[str, Trace]:
    """Out-of-fold ROC curves of Fisher's discriminant and logistic regression, whose log-odds can be pooled."""
    if not task.folds or len(task.layout.signs) > _MOST_FEATURES:
        return {}

    def scores(fold: Fold) -> Floats:
        rows, X = task.fold_rows(fold)
        return np.array([learner.fit(rows, MinCost()).scorer(X) for learner in _TEXTBOOK.values()])

    curves = {}
    for name, out_of_fold in zip(_TEXTBOOK, task.out_of_fold(task.each_fold(scores)), strict=True):
        curves[name] = trace(FPR_GRID, task.validation.scored(out_of_fold).roc().height_at(FPR_GRID))
    return curves


def check_method(facts: FitFacts) -> list[Finding]:
    """Warn if a method that the user named has a much lower AUC than plain logistic regression."""
    recipe = facts.recipe
    if not isinstance(recipe, Single) or recipe == Single(LinearBasis(), Logistic()):
        return []
    if facts.encoding.width > _MOST_FEATURES:
        return []
    return _behind("method-behind", facts, Logistic(1.0, tolerance=1e-2), InMemory(facts.table.features))


def check_few_columns(facts: FitFacts) -> list[Finding]:
    """Warn if a rule on a few columns has a much lower AUC than logistic regression on them all."""
    if facts.table.features.search is None:
        return []
    all_columns = facts.table.with_features(search=None).features
    return _behind("few-columns-behind", facts, Ridged(RIDGES), InMemory(all_columns))


def _behind(code: str, facts: FitFacts, baseline: Learner, source: FeatureSource) -> list[Finding]:
    own = facts.rule.performance
    if own is None or facts.rule.objective.loss.counts_money or own.auc.value > 1 - _CLEARLY_BEHIND:
        return []

    plain = _cross_validated(Single(LinearBasis(), baseline), facts, source, 2000)
    if plain is None or plain.auc.value - own.auc.value < _CLEARLY_BEHIND:
        return []
    return [Finding(code, {"auc": own.auc.value, "baseline": plain.auc.value})]


def check_directions(facts: FitFacts) -> list[Finding]:
    """Warn if the data contradict a ``--monotone`` direction: if AUC is clearly higher without the constraints."""
    task = facts.rule.task
    signs = task.layout.signs
    if not signs.any():
        return []

    plain = Single(SplineBasis(), Ridged((3.0,), standardize=False))
    if isinstance(facts.rule.score.form.risk, Linear):
        plain = Single(LinearBasis(), Ridged((1.0,)))
    constrained, free = (
        _cross_validated(plain, facts, InMemory(facts.table.features, keeps), 4000) for keeps in (True, False)
    )
    if constrained is None or free is None:
        return []

    cost = auc_difference(free.rows, constrained.rows.scores)
    if cost.value < _CLEAR_COST or cost.low <= 0:
        return []

    # The columns to blame are those whose free terms go the other way the furthest.
    X, names = task.cv_sample.X, facts.encoding.features
    unconstrained = plain.fit(task.cv_sample, task.objective, replace(task.layout, signs=0 * signs))
    terms = cast(Separable, unconstrained.form).terms(X)
    falls = {}
    for feature in np.flatnonzero(signs).tolist():
        rising = terms[np.argsort(signs[feature] * X[:, feature]), feature]
        falls[names[feature]] = float(np.mean(np.maximum.accumulate(rising) - rising))

    columns = [name for name, fall in falls.items() if fall >= max(falls.values()) / 3]
    return [Finding("against-direction", {"columns": columns, "cost": cost.value, "auc": free.auc.value})]


def _cross_validated(recipe: Recipe, facts: FitFacts, source: FeatureSource, most: int) -> Performance | None:
    """Another recipe's cross-validated performance, on at most ``most`` of the rule's own training rows."""
    examples = replace(facts.rule.task.train.thinned(most), source=source)
    performance = fit_rule(examples, recipe, MinCost(prevalence=0.5), None, facts.splitter).performance
    return performance if performance and performance.source == "cross-validated" else None
