"""How a table was read, as plain data. Field names are part of the model file's format."""

from collections.abc import Iterable

from msgspec import Struct, structs

from rocfront.core.ground.findings import Finding
from rocfront.core.ground.pickling import stored

IGNORED, TARGET = "ignored", "target"
UNCHOSEN = ("not among --columns", "not the --score")
"""Why a column is ignored when the user chose others."""


class FileRecord(Struct, frozen=True):
    """One source of a table: its name, how it was read, and the SHA-256 of its contents."""

    name: str
    details: list[str]
    sha256: str | None = None


@stored("column-record")
class ColumnRecord(Struct, frozen=True):
    """How one column was read: its kind, the reason for that, and how many cells were missing."""

    name: str
    kind: str
    """A kind of column, or "target" or "ignored"."""
    missing: int
    why: str
    unit: str | None = None
    """The one that was written after the column's numbers, if there was just one."""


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

    def warned(self, findings: Iterable[Finding]) -> "Reading":
        """The same, with more warnings."""
        return structs.replace(self, warnings=[*self.warnings, *findings])

    def missing_share(self, name: str) -> float:
        """The share of rows in which a column has no value."""
        return sum(column.missing for column in self.columns if column.name == name) / self.rows
