"""The checks of a finished rule, whether a command, a function or an estimator fitted it."""

from collections.abc import Callable
from dataclasses import replace

from rocfront.core.deciding.objective import Objective
from rocfront.core.fitting.fit_rule import FittedRule
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.learning.validation import Performance
from rocfront.core.measuring.cases import CLEARED, FLAGGED, NEGATIVE, POSITIVE
from rocfront.core.measuring.rate import TPR
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.splitters import N_FOLDS
from rocfront.diagnostics.money import check_concentration

# A rule that flags this share of the negatives flags nearly everybody. It is a convention.
_NEARLY_ALL = 0.8


OF_THE_DECISION = (
    *("reversed", "idle", "idle-under-limit", "flags-most", "too-few-independent", "score-at-chance"),
    *("threshold-at-chance", "if-levels-are-new", "segments-dropped"),
)
"""The codes of the findings that are true of one threshold, and may not be of another."""


def check_usefulness(rule: FittedRule) -> list[Finding]:
    """Whether the rule, as it will be saved, is of any use."""
    if rule.performance is None:
        return []
    return usefulness(rule.performance, rule.objective, rule.decision.counts(rule.scores.all_rows))


def usefulness(performance: Performance, objective: Objective, counts: Floats) -> list[Finding]:
    """Whether a rule with these ``counts`` runs backwards, gives nearly all rows one answer, or is at chance."""
    auc = performance.auc
    area = {"auc": auc.value, "low": auc.low, "high": auc.high, "source": performance.source}
    # A rule for money passes over small amounts on purpose, so it is judged by the money.
    for_money = performance.amount_caught if objective.loss.counts_money else None
    caught = for_money or performance.tpr
    if auc.high < 0.5 and performance.source != "cross-validated" and for_money is None:
        return [Finding("reversed", area)]

    idle = "idle-under-limit" if objective.limits else "idle"
    if not counts[POSITIVE, FLAGGED]:
        return [Finding(idle, {"verb": "flags", "label": "positive"})]
    if not counts[NEGATIVE, CLEARED]:
        return [Finding(idle, {"verb": "clears", "label": "negative"})]

    # Flagging rows at random keeps a floor on tpr with an fpr as high as the floor. A rule should clearly do better.
    floors = [limit.bound for limit in objective.limits if limit.rate == TPR]
    if floors and performance.fpr.value >= 0.5 and performance.fpr.high >= min(floors[0], _NEARLY_ALL):
        return [Finding("flags-most", {"floor": floors[0], "fpr": performance.fpr.value})]

    if auc.low <= 0.5 and caught.low <= performance.fpr.high:
        # If independent rows would have shown the score to be of use, it is their dependence that leaves the doubt.
        if_independent = replace(performance, rows=replace(performance.rows, weights=None, groups=None, order=None)).auc
        return [Finding("too-few-independent" if if_independent.low > 0.5 else "score-at-chance", area)]
    if caught.value <= performance.fpr.value:
        return [Finding("threshold-at-chance", {"tpr": performance.tpr.value, "fpr": performance.fpr.value})]
    return []


def check_folds(rule: FittedRule) -> list[Finding]:
    """Whether the rows were too few to cross-validate."""
    scores = rule.scores
    if scores.for_calibration is not None:
        return []
    if scores.examples.times is not None:
        return [Finding("too-few-in-time")]
    return [Finding("too-few-to-validate", {"least": N_FOLDS, "units": scores.examples.unit_name})]


def check_dependence(examples: Examples) -> list[Finding]:
    """Note that duplicates were grouped, or that the rows are autocorrelated."""
    notes = [Finding("copies", {"share": examples.copied_share}, "note")] if examples.copied_share else []
    if examples.share_traits:
        notes.append(Finding("same-traits", severity="note"))
    return notes if examples.order is None else [*notes, Finding("neighbours-alike", severity="note")]


RULE_CHECKS: list[Callable[[FittedRule], list[Finding]]] = [
    lambda rule: check_dependence(rule.scores.examples),
    check_usefulness,
    check_folds,
    lambda rule: check_concentration(rule.performance.rows) if rule.performance else [],
]


@one_blas_thread
def check_rule(rule: FittedRule) -> list[Finding]:
    """The findings of all the ``RULE_CHECKS``, in order."""
    return [finding for check in RULE_CHECKS for finding in check(rule)]
