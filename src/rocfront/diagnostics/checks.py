"""The checks that every fit to a table goes through."""

from collections.abc import Callable

from rocfront.core.ground.findings import Finding, with_feature_names
from rocfront.core.textbook.kernel_basis import KernelBasis
from rocfront.diagnostics.baselines import check_directions, check_few_columns, check_method
from rocfront.diagnostics.facts import FitFacts
from rocfront.diagnostics.leaks import check_leaks
from rocfront.diagnostics.money import check_ranking
from rocfront.diagnostics.odds_ratios import check_odds_ratios
from rocfront.diagnostics.rule import check_rule
from rocfront.diagnostics.skew import check_skew
from rocfront.infer.outliers import check_marker


def _check_learner(facts: FitFacts) -> list[Finding]:
    names = facts.encoding.features if facts.is_linear else None
    return [with_feature_names(finding, names) for finding in facts.rule.score.findings]


def _check_columns(facts: FitFacts) -> list[Finding]:
    frame = facts.frame
    return [finding for column in facts.encoding.columns for finding in check_marker(column, frame[column.name])]


def _check_landmarks(facts: FitFacts) -> list[Finding]:
    return [Finding("holds-rows", severity="note")] if facts.basis == KernelBasis.name else []


CHECKS: list[Callable[[FitFacts], list[Finding]]] = [
    lambda facts: check_leaks(facts.table),
    lambda facts: check_rule(facts.rule),
    lambda facts: facts.encoding.notes(),
    check_ranking,
    _check_columns,
    _check_landmarks,
    _check_learner,
    check_method,
    check_few_columns,
    check_directions,
    check_skew,
    check_odds_ratios,
]
"""The checks, in the order in which their findings are shown."""


def check_fit(facts: FitFacts) -> list[Finding]:
    """The findings of all the ``CHECKS``, in order."""
    return [finding for check in CHECKS for finding in check(facts)]
