"""What to do about an evaluation's failures and doubts, starting from the likeliest cause."""

from rocfront.core.ground.findings import Finding, of_severity
from rocfront.core.measuring.cases import POSITIVE, UNLABELLED
from rocfront.core.measuring.intervals import share_among
from rocfront.core.measuring.rate import SHARE_FLAGGED
from rocfront.monitoring.measurements import Measurements
from rocfront.monitoring.requirements import OF_THE_RANKING

REMEDIES = {
    "label-the-rest": ("limit-bounded", "rate-bounded", "alarms-bounded", "not-met-at-worst"),
    "mend-columns": ("column-failed", "psi"),
    "check-sensors": ("stuck-on", "long-in-alarm", "frozen"),
    "fit-again": ("rate-fell", "rate-fell-at-best", "auc-collapsed"),
    "fit-a-better-score": OF_THE_RANKING,
    "certify-again": ("limit-broken", "limit-broken-at-best", "too-many-alarms"),
    "move-threshold": ("rate-not-met", "number-not-met"),
    "give-what-it-takes": ("not-measured",),
}
"""Each hint, with the findings or the required measures that it answers. Causes come before their symptoms."""

_NO_FAULT_OF_THE_RULE = ("not-measured", "not-met-at-worst")
_MOST_SUSPECTS = 3


def advice_on(findings: list[Finding], suspects: list[Measurements]) -> list[Finding]:
    """The hints that answer some findings. ``suspects`` are the rows in which the rule failed, if it did."""
    found = [each.facts["finding"] if each.code == "in-period" else each for each in findings]
    subjects = {_subject(each) for each in found if each.severity in ("failure", "doubt")}
    hints = [code for code, answered in REMEDIES.items() if subjects.intersection(answered)]
    if "fit-again" in hints:  # No threshold can give a worse score both of its old rates.
        hints = [code for code in hints if code not in ("certify-again", "move-threshold")]

    has_failed = any(each.code not in _NO_FAULT_OF_THE_RULE for each in of_severity(found, "failure"))
    causes = (
        [cause for rows in suspects for cause in _swapped_labels(rows) or _moved_columns(rows) or _new_prevalence(rows)]
        if has_failed
        else []
    )
    if causes and causes[0].code == "columns-moved":
        hints = [code for code in hints if code != "mend-columns"]
    return causes[:1] + [Finding(code, severity="hint") for code in hints]


def _subject(finding: Finding) -> str:
    measure = finding.facts.get("measure")
    return measure if finding.code == "number-not-met" and measure in (*OF_THE_RANKING, "psi") else finding.code


def _swapped_labels(measured: Measurements) -> list[Finding]:
    """Drift is judged at the labels' prevalence, so swapped labels make every column seem to move."""
    is_reversed = measured.auc is not None and measured.auc.high < 0.5
    return [Finding("labels-swapped", severity="hint")] if is_reversed else []


def _moved_columns(measured: Measurements) -> list[Finding]:
    moved = [column for column in measured.drift if column.has_moved and column.matters]
    moved.sort(key=lambda column: -column.weight * max(column.shift, column.unseen, column.missing))
    names = [column.name for column in moved[:_MOST_SUSPECTS]]
    return [Finding("columns-moved", {"columns": names}, "hint")] if names else []


def _new_prevalence(measured: Measurements) -> list[Finding]:
    """A budget or a predictive value holds only at the table's prevalence, so a new one breaks a sound rule."""
    by_class, known = measured.portion.counts[:UNLABELLED].sum(axis=1), measured.model.prevalence
    if not (measured.objective.rests_on_prevalence and measured.has_random_labels):
        return []
    rows = by_class.sum() / measured.portion.design_effect(SHARE_FLAGGED)
    found = share_among(float(by_class[POSITIVE] / by_class.sum()), rows)
    if found.low <= known <= found.high:
        return []
    return [Finding("prevalence-moved", {"value": found.value, "stated": known}, "hint")]
