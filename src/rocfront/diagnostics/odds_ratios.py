"""The odds ratios of a plain logistic regression, with Wald's intervals."""

import math

import numpy as np
from msgspec import structs
from scipy import special

from rocfront.core.deciding.intervals import Estimate, Z, normal_interval
from rocfront.core.ground.arrays import Floats
from rocfront.core.learning.learners.logistic import Logistic, standard_errors
from rocfront.core.learning.neighbours import runs_of
from rocfront.core.learning.recipe import Single, Task
from rocfront.core.scores.linear import Linear
from rocfront.diagnostics.facts import FitFacts

_RUNS = 40
# Beyond this logarithm a ratio is no float.
_MOST_LOG = 700


def odds_ratios(facts: FitFacts) -> dict[str, Estimate]:
    """For one unit of each feature. A penalty or a search would make the intervals false, and so gives none."""
    recipe, task = facts.recipe, facts.rule.task
    if not (isinstance(recipe, Single) and type(recipe.learner) is Logistic and facts.is_linear):
        return {}
    if task.layout.signs.any() or facts.table.features.search is not None or facts.rule.scores.risks is not None:
        return {}

    fitted = recipe.learner.remembered(task.rows)
    if fitted.separated:
        return {}

    errors = (standard_errors(fitted, task.rows) * _design_effects(fitted.log_odds, task))[1:]
    ratios = {}
    for name, coef, error in zip(facts.encoding.features, fitted.log_odds.coef, errors, strict=True):
        if abs(coef) + Z * error < _MOST_LOG:
            ratios[name] = Estimate(*map(math.exp, structs.astuple(normal_interval(coef, error))))
    return ratios


def _design_effects(log_odds: Linear, task: Task) -> Floats | float:
    """Where rows are not independent: each cluster-robust standard error, as a multiple of the usual one."""
    rows, sample = task.fitting, task.sample
    if rows.are_independent:
        return 1.0

    spreads = np.maximum(sample.X.std(axis=0), 1e-300)
    design = np.column_stack([np.ones(len(sample)), (sample.X - sample.X.mean(axis=0)) / spreads])
    # The sample may have more than its share of positives.
    risks = special.expit(log_odds(sample.X) + special.logit(sample.prevalence) - special.logit(task.rows.prevalence))
    covariance = np.linalg.pinv((design.T * sample.frequencies * risks * (1 - risks)) @ design, hermitian=True)

    clusters = np.unique(rows.units if rows.order is None else runs_of(rows, _RUNS), return_inverse=True)[1]
    count = clusters.max() + 1
    gradients = np.zeros((count, design.shape[1]))
    np.add.at(gradients, clusters, design * (sample.frequencies * (sample.codes - risks))[:, None])
    robust = np.square(gradients @ covariance).sum(axis=0) * count / max(count - 1, 1)
    return np.sqrt(robust / np.maximum(np.diag(covariance), 1e-300))
