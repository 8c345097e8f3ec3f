"""How a table was read, as plain data. Field names are part of the model file's format."""

from collections.abc import Sequence
from pathlib import PurePath

from msgspec import Struct, structs

from rocfront.core.ground.findings import Finding, of_severity
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.quantiles import MIN_ROWS_TO_DISCLOSE

IGNORED, TARGET = "ignored", "target"
UNCHOSEN = ("not among --columns", "not the --score")
"""Why a column is ignored when the user chose others."""


class FileRecord(Struct, frozen=True):
    """One source of a table: its name, how it was read, and the SHA-256 of its contents."""

    name: str
    details: list[str]
    sha256: str | None = None
    where: list[str] = []
    """The conditions that chose its rows."""
    labels: list[str] = []
    """The conditions that chose its rows by their labels."""

    def shares_rows_with(self, other: "FileRecord") -> bool:
        """Whether both are the same file, and the rows that were chosen for one are all among the other's."""
        is_nested = set(self.where) <= set(other.where) or set(other.where) <= set(self.where)
        return self.sha256 is not None and self.sha256 == other.sha256 and is_nested


@stored("column-record")
class ColumnRecord(Struct, frozen=True):
    """How one column was read: its kind, the reason for that, and how many cells were missing."""

    name: str
    kind: str
    """A kind of column, or "target" or "ignored"."""
    missing: int
    why: str
    unit: str | None = None
    """The unit, currency or percent sign that was written with the column's numbers."""


class Reading(Struct, frozen=True, kw_only=True):
    """How a table was read. ``rows`` counts all of them, and ``dropped`` those without a label."""

    files: list[FileRecord]
    rows: int
    dropped: int
    target: str | None
    classes: dict[str, int]
    columns: list[ColumnRecord]
    defaults: list[str]
    warnings: list[Finding]
    notes: list[Finding] = []

    def with_findings(self, findings: Sequence[Finding]) -> "Reading":
        """A copy with these findings added to its notes and warnings."""
        notes, warnings = of_severity(findings, "note"), of_severity(findings, "warning")
        return structs.replace(self, notes=[*self.notes, *notes], warnings=[*self.warnings, *warnings])

    def discreet(self, min_level_rows: int = MIN_ROWS_TO_DISCLOSE, named: Sequence[str] = ()) -> "Reading":
        """A copy that is safe to share: without folders, example cells, or rare labels other than those ``named``."""
        classes = {label: rows for label, rows in self.classes.items() if rows >= min_level_rows or label in named}
        if len(classes) < len(self.classes):
            classes["(rare labels)"] = sum(self.classes.values()) - sum(classes.values())
        return structs.replace(
            self,
            files=[structs.replace(file, name=PurePath(file.name).name) for file in self.files],
            classes=classes,
            warnings=list(map(_discreet, self.warnings)),
            notes=list(map(_discreet, self.notes)),
        )

    @property
    def conditions(self) -> str:
        """The conditions that chose the rows, as a clause such as " where site = north". It may be empty."""
        chosen = [*self.files[0].where, *self.files[0].labels] if self.files else []
        return f" where {' and '.join(chosen)}" if chosen else ""

    def missing_share(self, name: str) -> float:
        """The share of rows in which a column has no value."""
        return sum(column.missing for column in self.columns if column.name == name) / self.rows


def _discreet(finding: Finding) -> Finding:
    facts = {name: fact for name, fact in finding.facts.items() if name not in ("example", "examples")}
    paths = {name: PurePath(facts[name]).name for name in ("file", "table") if name in facts}
    return structs.replace(finding, facts=facts | paths)
