"""The equation and the odds ratios of an unpenalised logistic regression, with Wald intervals."""

import math

import numpy as np
from msgspec import structs
from scipy import special

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.learning.learners.logistic import Logistic, standard_errors
from rocfront.core.learning.recipe import Single, Task
from rocfront.core.measuring.intervals import Estimate, normal_interval
from rocfront.core.scores.linear import Linear
from rocfront.core.splitting.examples import clusters_of
from rocfront.diagnostics.facts import FitFacts
from rocfront.model.fit_record import INTERCEPT

# Autocorrelated rows are cut into this many blocks, which serve as clusters.
_BLOCKS = 40
# The exponential of anything much larger overflows.
_MOST_LOG = 700


def _is_plain_logistic(facts: FitFacts) -> bool:
    return isinstance(facts.recipe, Single) and type(facts.recipe.learner) is Logistic and facts.is_linear


def _obstacle(facts: FitFacts) -> str | None:
    """The name of what would make the Wald intervals invalid, if anything would."""
    rule = facts.rule
    obstacles = {
        "monotone": rule.task.layout.signs.any(),
        "search": facts.table.features.search is not None,
        "amount": rule.scores.fitted.risks is not None,
        "separation": any(finding.code.startswith("separated") for finding in rule.score.findings),
    }
    return next((name for name, holds in obstacles.items() if holds), None)


def check_odds_ratios(facts: FitFacts) -> list[Finding]:
    """Note why a logistic regression has no odds ratios."""
    obstacle = _obstacle(facts) if _is_plain_logistic(facts) else None
    return [Finding("no-odds-ratios", {"obstacle": obstacle}, "note")] if obstacle else []


def has_equation(facts: FitFacts) -> bool:
    """Whether the score is the log-odds of a plain logistic regression, whose equation a paper could print."""
    return _is_plain_logistic(facts) and not _obstacle(facts)


def coefficients(facts: FitFacts, prevalence: float) -> dict[str, Estimate]:
    """The equation of a plain logistic regression: the intercept at this prevalence, and each feature's coefficient."""
    if not has_equation(facts):
        return {}

    task = facts.rule.task
    fitted = Logistic().remembered(task.rows)
    errors = standard_errors(fitted, task.rows) * _design_effects(fitted.log_odds, task)
    intercept = fitted.log_odds.intercept + special.logit(prevalence) - special.logit(task.rows.prevalence)
    terms = zip([INTERCEPT, *facts.encoding.features], [intercept, *fitted.log_odds.coef], errors, strict=True)
    return {name: normal_interval(value, error if np.isfinite(error) else 0.0) for name, value, error in terms}


def odds_ratios(equation: dict[str, Estimate]) -> dict[str, Estimate]:
    """The odds ratio for one unit of each feature, unless it has no interval or would overflow."""
    ends = {
        name: structs.astuple(each) for name, each in equation.items() if name != INTERCEPT and each.low < each.high
    }
    return {name: Estimate(*map(math.exp, own)) for name, own in ends.items() if max(map(abs, own)) < _MOST_LOG}


def _design_effects(log_odds: Linear, task: Task) -> Floats | float:
    """Each cluster-robust (sandwich) standard error over the usual one, as in Liang and Zeger (1986)."""
    rows, sample = task.train, task.sample
    if rows.are_independent:
        return 1.0

    spreads = np.maximum(sample.X.std(axis=0), 1e-300)
    design = np.column_stack([np.ones(len(sample)), (sample.X - sample.X.mean(axis=0)) / spreads])
    # The sample may have more than its share of positives.
    risks = special.expit(log_odds(sample.X) + special.logit(sample.prevalence) - special.logit(task.rows.prevalence))
    covariance = np.linalg.pinv((design.T * sample.frequencies * risks * (1 - risks)) @ design, hermitian=True)

    clusters = clusters_of(rows, _BLOCKS)
    count = clusters.max() + 1
    gradients = np.zeros((count, design.shape[1]))
    np.add.at(gradients, clusters, design * (sample.frequencies * (sample.codes - risks))[:, None])

    # The first coefficient is that of centred features, and the intercept is that of the features as they stand.
    contrasts = np.eye(design.shape[1])
    contrasts[1:, 0] = -sample.X.mean(axis=0) / spreads
    robust = np.square(gradients @ covariance @ contrasts).sum(axis=0) * count / max(count - 1, 1)
    return np.sqrt(robust / np.maximum(np.diag(contrasts.T @ covariance @ contrasts), 1e-300))
