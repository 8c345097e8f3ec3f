"""The checks that ``evaluate`` runs. To add one, write a function that returns findings, and list it at the end.

A check of the rule is given the ``Measurements`` of some rows, and so judges each period as well as the whole table.
A check of the table is given its ``Survey``.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median

from msgspec import structs

from rocfront.core.ground.findings import Finding, of_severity
from rocfront.core.measuring.cases import UNLABELLED
from rocfront.dataset.observed import fitted_files, reused_share
from rocfront.dataset.scoring import segment_columns
from rocfront.diagnostics.money import check_concentration
from rocfront.diagnostics.rule import check_dependence
from rocfront.monitoring.decay import check_auc
from rocfront.monitoring.judgement import Judgement
from rocfront.monitoring.measurements import Measurements
from rocfront.monitoring.reviews import Needs
from rocfront.monitoring.sensors import check_silent
from rocfront.monitoring.survey import Survey

COLUMN_CHANGED = "column-changed"
"""The code of the note on a column that has drifted, where the rates give the verdict instead."""


@dataclass(frozen=True)
class Check:
    """A function from measurements to findings, with what it needs of the labels."""

    find: Callable[[Measurements], list[Finding]]
    needs: Needs = Needs.NOTHING


def check_rule(measured: Measurements) -> list[Finding]:
    """The findings of those of the ``RULE_CHECKS`` that the labels allow."""
    allowed = (check for check in RULE_CHECKS if check.needs in measured.labelling.provides)
    return [finding for check in allowed for finding in check.find(measured)]


def check_period(measured: Measurements) -> list[Finding]:
    """The failures and the doubts of one period. It is held to the requirements only if it has enough rows."""
    findings = check_rule(measured) + _unmet_in_part(measured, "")
    return [finding for finding in findings if finding.severity in ("failure", "doubt")]


def check_table(survey: Survey) -> list[Finding]:
    """The findings on a whole table: those of the rule, and then those of the ``TABLE_CHECKS``."""
    return check_rule(survey.whole) + [finding for check in TABLE_CHECKS for finding in check(survey)]


def _findings(judgements: Iterable[Judgement]) -> list[Finding]:
    return [judgement.finding for judgement in judgements if judgement.finding is not None]


def _collapsed_ranking(measured: Measurements) -> list[Finding]:
    has_fallen = any(judgement.verdict == "broken" for judgement in measured.of_stated_rates)
    return [] if has_fallen else check_auc(measured.auc, measured.model)


def _drifted_columns(measured: Measurements) -> list[Finding]:
    """Fail for each column that matters and has drifted. If the rates show no harm, or fail, it is a note."""
    findings = []
    is_settled = measured.rates_checked and not any(each.may_hide_harm for each in measured.judgements)
    for column in measured.drift:
        if column.problem is None or not column.matters:
            continue
        facts = {"column": column.name, "problem": column.problem}
        if is_settled and not _leaves_rows_unscored(measured, column.name, column.problem):
            findings.append(Finding(COLUMN_CHANGED, facts, "note"))
        else:
            findings.append(Finding("column-failed", facts, "failure"))
    return findings


def _leaves_rows_unscored(measured: Measurements, name: str, problem: Finding) -> bool:
    """Whether a column's drift leaves rows without a score. The rule has then failed, whatever its rates are."""
    needs_value = any(column.needs_value for column in measured.model.encoding.columns if column.name == name)
    has_unfamiliar = name in measured.unfamiliar
    if problem.code == "outside-range":
        return has_unfamiliar
    return problem.code in ("more-gaps", "new-levels") and (needs_value or has_unfamiliar)


def _unmet_in_part(part: Measurements, place: str) -> list[Finding]:
    return [failure for each in part.requirements for failure in each.check_part(part.figure(each.measure), place)]


def _unmet_requirements(survey: Survey) -> list[Finding]:
    whole = survey.whole
    failures = [failure for each in whole.requirements for failure in each.check(whole.figure(each.measure))]
    for column, levels in survey.subgroups.items():
        for level, part in levels.items():
            failures += _unmet_in_part(part, f" in {column} {level!r}")
    return failures


def latest_periods(survey: Survey) -> list[str]:
    """The latest period; and, if that has few labels yet, the earlier ones back to the latest that has its share."""
    labelled = {name: float(each.portion.counts[:UNLABELLED].sum()) for name, each in survey.periods.items()}
    if not any(labelled.values()):
        labelled = {name: each.portion.totals.rows for name, each in survey.periods.items()}
    latest = []
    for name in reversed(labelled):
        latest.append(name)
        if 2 * labelled[name] >= median(filter(None, labelled.values())):
            break
    return latest


def _latest_period(survey: Survey) -> list[Finding]:
    """A rule that has just broken hardly moves the rates of half a year. So the latest period counts by itself."""
    findings = []
    for name in latest_periods(survey) if len(survey.periods) > 1 else ():
        period = survey.periods[name]
        suspicious = _findings(each.as_one_of(1) for each in period.judgements)
        for finding in of_severity(check_period(period), "failure") or of_severity(suspicious, "doubt"):
            findings.append(structs.replace(finding, code="in-period", facts={"period": name, "finding": finding}))
    return findings


def _training_rows(survey: Survey) -> list[Finding]:
    """Warn if the model or its comparator was fitted on these rows, which makes its rates optimistic."""
    findings, model, other = [], survey.whole.model, survey.watch.other
    if other is not None and other.model is not None and fitted_files(other.model, survey.reading):
        findings.append(Finding("comparator-fitted-here", {"name": other.name}))

    if files := fitted_files(model, survey.reading):
        findings.append(Finding("training-file", {"file": files[0]}))
    elif reused := reused_share(model, survey.observed, survey.reading):
        findings.append(Finding("training-rows", {"share": reused}))
    return findings


def _unchecked(survey: Survey) -> list[Finding]:
    """Warn if the model has no baseline for drift, or if the table lacks the column of its segments."""
    model, table = survey.whole.model, survey.table
    findings = [Finding("drift-unchecked")] if model.reference is None else []
    if model.per is not None and not segment_columns(model, table):
        findings.append(Finding("segments-unchecked", {"column": model.per.name, "table": table.name}))
    return findings


def _dependent_rows(survey: Survey) -> list[Finding]:
    return check_dependence(survey.observed.examples) if survey.observed.has_scores else []


def _rows_left_out(survey: Survey) -> list[Finding]:
    findings = [Finding("no-period", {"count": round(survey.undated)}, "note")] if survey.undated else []
    if survey.against is not None and survey.against.left_out:
        findings.append(
            Finding("not-compared", {"name": survey.against.name, "count": survey.against.left_out}, "note")
        )
    return findings


def _concentrated_amounts(survey: Survey) -> list[Finding]:
    observed = survey.observed
    return check_concentration(observed.examples[observed.labelled()]) if survey.assessment else []


RULE_CHECKS = [
    Check(lambda measured: _findings(measured.judgements)),
    Check(_collapsed_ranking, Needs.RANDOM_LABELS),
    Check(_drifted_columns, Needs.ALL_ROWS),
]
TABLE_CHECKS: list[Callable[[Survey], list[Finding]]] = [
    _unmet_requirements,
    _latest_period,
    _training_rows,
    _unchecked,
    _dependent_rows,
    _rows_left_out,
    lambda survey: check_silent(survey.whole.by_machine),
    lambda survey: list(survey.whole.labelling.warnings),
    _concentrated_amounts,
]
"""The checks, in the order in which their findings are shown."""
