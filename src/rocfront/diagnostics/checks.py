"""The checks of a fit to a table. To add one, write a function of ``FitFacts`` and list it in ``CHECKS``."""

from collections.abc import Callable

import numpy as np

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding, with_feature_names
from rocfront.core.learning.stacking.stack import Stack
from rocfront.core.textbook.kernel_basis import KernelBasis
from rocfront.diagnostics.baselines import check_directions, check_few_columns, check_method
from rocfront.diagnostics.facts import FitFacts
from rocfront.diagnostics.leaks import check_leaks
from rocfront.diagnostics.odds_ratios import check_odds_ratios
from rocfront.diagnostics.rule import check_rule
from rocfront.infer.outliers import check_marker, end_of_numbering

# The skewness above which a logarithm is suggested. This is a heuristic.
_SKEWED = 3.0


def _check_learner(facts: FitFacts) -> list[Finding]:
    names = facts.encoding.features if facts.is_linear else None
    return [with_feature_names(finding, names) for finding in facts.rule.score.findings]


def _check_columns(facts: FitFacts) -> list[Finding]:
    frame = facts.frame
    return [finding for column in facts.encoding.columns for finding in check_marker(column, frame[column.name])]


def _check_record_numbers(facts: FitFacts) -> list[Finding]:
    """Note the columns whose greater values will be left undecided, since they may only number the records."""
    request, frame = facts.table.request, facts.frame
    if request.normal_only or facts.rule.objective.counts_alarms:  # Such rules score every number.
        return []
    ends = {each.name: end_of_numbering(each, frame[each.name], request.as_features) for each in facts.encoding.columns}
    names = [name for name, end in ends.items() if end is not None]
    return [Finding("maybe-record-numbers", {"columns": names}, "note")] if names else []


def _check_landmarks(facts: FitFacts) -> list[Finding]:
    return [Finding("holds-rows", severity="note")] if facts.basis == KernelBasis.name else []


def _check_amounts_used(facts: FitFacts) -> list[Finding]:
    """Note if amounts were given but play no part in ranking the rows."""
    request = facts.table.request
    if request.amount in (None, request.score):
        return []
    if request.score is not None:
        return [Finding("marker-ignores-amounts", {"column": request.score}, "note")]
    return [] if facts.rule.objective.loss.counts_money else [Finding("amounts-only-measured", severity="note")]


def _check_skew(facts: FitFacts) -> list[Finding]:
    """Suggest ``--log`` for a linear rule's columns that are strongly skewed, and whose logarithms are not."""
    if not facts.is_linear or isinstance(facts.recipe, Stack):
        return []

    skewed = []
    for column in facts.encoding.columns:
        cells = column.quantities(facts.frame[column.name])
        if cells is None:  # The column does not enter the rule as a plain number.
            continue
        values = cells[:: len(cells) // 5000 + 1]
        values = values[~np.isnan(values)]
        positive = values[values > 0]
        if (values < 0).any() or len(positive) <= 20:
            continue
        if _skewness(values) > _SKEWED and abs(_skewness(np.log(positive))) < _SKEWED / 2:
            skewed.append(column.name)
    return [Finding("skewed", {"columns": skewed}, "hint")] if skewed else []


def _skewness(values: Floats) -> float:
    centred = (values - values.mean()) / (np.ptp(values) or 1.0)
    return float(np.mean(centred**3) / max(np.mean(centred**2), 1e-100) ** 1.5)


CHECKS: list[Callable[[FitFacts], list[Finding]]] = [
    lambda facts: check_leaks(facts.table),
    lambda facts: check_rule(facts.rule),
    lambda facts: facts.encoding.notes(),
    _check_amounts_used,
    _check_columns,
    _check_record_numbers,
    _check_landmarks,
    _check_learner,
    check_method,
    check_few_columns,
    check_directions,
    _check_skew,
    check_odds_ratios,
]
"""The checks, in the order in which their findings are shown."""


def check_fit(facts: FitFacts) -> list[Finding]:
    """The findings of all the ``CHECKS``, in order."""
    return [finding for check in CHECKS for finding in check(facts)]
