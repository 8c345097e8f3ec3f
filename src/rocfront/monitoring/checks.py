"""The checks that ``evaluate`` runs. To add one, write a function of ``Measurements`` and list it in ``CHECKS``."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rocfront.core.ground.findings import Finding, of_severity
from rocfront.dataset.observed import fitted_files, reused_share
from rocfront.dataset.scoring import segment_columns
from rocfront.diagnostics.money import check_concentration
from rocfront.diagnostics.rule import check_dependence
from rocfront.monitoring.decay import check_auc, check_rates
from rocfront.monitoring.measurements import Measurements
from rocfront.monitoring.reviews import Needs

COLUMN_CHANGED = "column-changed"
"""The code of the note on a column that has drifted to no clear harm."""


class Outcome(NamedTuple):
    """A check's verdict, the findings that explain it, and the code of the hint to give if it is "broken"."""

    verdict: Literal["skipped", "kept", "broken"]
    findings: list[Finding]
    remedy: str | None = None


@dataclass(frozen=True)
class Check:
    """A function from measurements to findings, with what it needs of the labels and the remedy for a failure."""

    find: Callable[[Measurements], list[Finding]]
    needs: Needs = Needs.NOTHING
    remedy: str | None = None

    def __call__(self, measured: Measurements) -> Outcome:
        """Run the check if the labels allow it. Any finding of the severity "failure" breaks it."""
        if self.needs not in measured.labelling.provides:
            return Outcome("skipped", [])
        findings = self.find(measured)
        if of_severity(findings, "failure"):
            return Outcome("broken", findings, self.remedy)
        return Outcome("kept", findings)


def _broken_limits(measured: Measurements) -> list[Finding]:
    return [measured.limits.failure(test) for test in measured.limit_tests if test.broken]


def _decay(measured: Measurements) -> list[Finding]:
    return check_rates(measured.observed, measured.model) or check_auc(measured.assessment, measured.model)


def _drifted_columns(measured: Measurements) -> list[Finding]:
    """Fail for each column that matters and has drifted. If the rates were checked they decide, and it is a note."""
    findings = []
    for column in measured.drift:
        if column.problem is None or not column.matters:
            continue
        facts = {"column": column.name, "problem": column.problem}
        if measured.rates_checked and not _leaves_rows_unscored(measured, column.name, column.problem):
            findings.append(Finding(COLUMN_CHANGED, facts, "note"))
        else:
            findings.append(Finding("column-failed", facts, "failure"))
    return findings


def _leaves_rows_unscored(measured: Measurements, name: str, problem: Finding) -> bool:
    """Whether a column's drift leaves rows without a score. The rule has then failed, whatever its rates are."""
    needs_value = any(column.needs_value for column in measured.model.encoding.columns if column.name == name)
    has_unfamiliar = name in measured.observed.tally.unfamiliar
    if problem.code == "outside-range":
        return has_unfamiliar
    return problem.code in ("more-gaps", "new-levels") and (needs_value or has_unfamiliar)


def _unmet_requirements(measured: Measurements) -> list[Finding]:
    return [failure for required in measured.requirements for failure in required.check_met(measured.values())]


def _unmeasured_requirements(measured: Measurements) -> list[Finding]:
    return [failure for required in measured.requirements for failure in required.check_measured(measured.values())]


def _training_rows(measured: Measurements) -> list[Finding]:
    """Warn if the model or its comparator was fitted on these rows, which makes its rates optimistic."""
    findings, other = [], measured.comparator
    if other is not None and other.model is not None and fitted_files(other.model, measured.reading):
        findings.append(Finding("comparator-fitted-here", {"name": other.name}))

    if files := fitted_files(measured.model, measured.reading):
        findings.append(Finding("training-file", {"file": files[0]}))
    elif reused := reused_share(measured.model, measured.observed, measured.reading):
        findings.append(Finding("training-rows", {"share": reused}))
    return findings


def _unchecked(measured: Measurements) -> list[Finding]:
    """Warn if the model has no baseline for drift, or if the table lacks the column of its segments."""
    model, table = measured.model, measured.table
    findings = [Finding("drift-unchecked")] if model.reference is None else []
    if model.per is not None and not segment_columns(model, table):
        findings.append(Finding("segments-unchecked", {"column": model.per.name, "table": table.name}))
    return findings


def _dependent_rows(measured: Measurements) -> list[Finding]:
    return check_dependence(measured.observed.examples) if measured.observed.has_scores else []


def _rows_not_compared(measured: Measurements) -> list[Finding]:
    against = measured.against
    if against is None or not against.left_out:
        return []
    return [Finding("not-compared", {"name": against.name, "count": against.left_out}, "note")]


def _concentrated_amounts(measured: Measurements) -> list[Finding]:
    observed = measured.observed
    return check_concentration(observed.examples[observed.labelled()]) if observed.has_both_classes else []


CHECKS = [
    Check(_broken_limits, remedy="certify-again"),
    Check(_decay, Needs.RANDOM_LABELS, remedy="fit-again"),
    Check(_drifted_columns, Needs.ALL_ROWS, remedy="mend-columns"),
    Check(_unmet_requirements, remedy="move-threshold"),
    Check(_unmeasured_requirements, remedy="give-what-it-takes"),
    Check(_training_rows),
    Check(_unchecked),
    Check(_dependent_rows),
    Check(_rows_not_compared),
    Check(lambda measured: list(measured.labelling.warnings)),
    Check(_concentrated_amounts, Needs.RANDOM_LABELS),
]
"""The checks, in the order in which their findings are shown."""
