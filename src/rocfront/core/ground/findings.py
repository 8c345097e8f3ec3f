"""What a check finds, as data. Only ``report/findings.py`` turns it into words."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

from msgspec import Struct, structs

Severity: TypeAlias = Literal["note", "hint", "warning", "doubt", "failure"]
"""A note says what was done, and needs no action. A hint suggests an option.

A failure makes the verdict of ``evaluate`` "broken", and a doubt makes it "unclear".
"""


class Finding(Struct, frozen=True, forbid_unknown_fields=True):
    """One result of a check. ``code`` says what was found, and ``facts`` are the plain values that its message needs.

    A model keeps its findings, so codes and the names of their facts are part of the model file's format.
    """

    code: str
    facts: dict[str, Any] = {}
    severity: Severity = "warning"


def merged_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Merge findings into one for each code and column. Counts add up; other facts come from the first finding."""
    merged: dict[tuple[str, str | None], Finding] = {}
    for finding in findings:
        key = finding.code, finding.facts.get("column")
        if key not in merged:
            merged[key] = finding
        elif "count" in finding.facts:
            count = merged[key].facts["count"] + finding.facts["count"]
            merged[key] = structs.replace(finding, facts=merged[key].facts | {"count": count})

    return list(merged.values())


def with_feature_names(finding: Finding, names: Sequence[str] | None) -> Finding:
    """The finding with its feature indices replaced by ``names``, if both are present."""
    if "features" not in finding.facts or names is None:
        return finding

    named = [str(names[place]) for place in finding.facts["features"]]
    return structs.replace(finding, facts=finding.facts | {"features": named})


def of_severity(findings: Iterable[Finding], severity: Severity) -> list[Finding]:
    """Select the findings that have this severity."""
    return [finding for finding in findings if finding.severity == severity]
