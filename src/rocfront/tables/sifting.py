"""Lines among a table's rows that are no rows: blank ones, comments, its header again, and a footer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from rocfront.core.ground.findings import Finding
from rocfront.tables.header import Row

_ROW_COUNT = r"\(?[\d,]+ (rows?|records?)( affected| selected| returned)?\.?\)?"
_TOTALS = r"(grand )?(totals?|sum|summe|gesamt|totale)\b"
_STATISTIC = re.compile(r"(?i)(average|avg|mean|median|count|min(imum)?|max(imum)?|sd|std ?dev|sub-?total):?")
_WORD = re.compile(r"\s*[^\W\d]")
_ROWS_TO_KNOW_LEVELS = 20
FOOTER_LINES = 12
"""How many of a table's last lines its totals, and the statistics and notes around them, may take."""
ENDS_A_TABLE = re.compile(rf"(?i)\s*({_ROW_COUNT}|{_TOTALS})")


@dataclass(eq=False)
class Sifted:
    """The rows of data that ``sift`` kept, and a record of the lines that it skipped."""

    kept: list[Row] = field(default_factory=list)
    blank: list[Row] = field(default_factory=list)
    """The blank lines that looked like rows."""
    findings: list[Finding] = field(default_factory=list)
    had_totals: bool = False

    def drop_totals(self, count: int = 1) -> None:
        """Drop the last rows as totals, with the blank rows around them."""
        del self.kept[-count:]
        end = self.kept[-1].line if self.kept else 0
        self.blank = [row for row in self.blank if row.line < end]
        self.findings.append(Finding("totals-row", severity="note"))
        self.had_totals = True

    def keep_blank(self, width: int) -> None:
        """Put the blank rows back among the others, as rows of empty cells."""
        empty = [Row(row.line, [""] * width) for row in self.blank]
        self.kept = sorted(self.kept + empty, key=lambda row: row.line)
        self.blank = []


def sift(rows: Iterable[Row], header: list[str], width: int) -> Sifted:
    """Drop blank lines, comments, repeated headers, footers and a last row of totals."""
    sifted = Sifted()
    kept = sifted.kept
    for row in rows:
        extent = row.extent
        if width == 1 and len(row.cells) == 1:  # In a table of one column, "" is a row with a gap.
            kept.append(row)
        elif not extent:
            if len(row.cells) > 1 or width == 1:
                sifted.blank.append(row)
        elif extent == len(header) and _is_header(row, header):
            if kept and kept[-1].extent == 1 and width > 2:
                kept.pop()
            sifted.findings.append(Finding("repeated-header", {"count": 1}, "note"))
        elif _is_comment(row, width):
            sifted.findings.append(Finding("comments", {"count": 1}, "note"))
        elif extent == 1 and re.fullmatch(_ROW_COUNT, row.cells[0].strip(), re.IGNORECASE):
            sifted.findings.append(Finding("footer", severity="note"))
        else:
            kept.append(row)

    summary_rows = _summary_rows(kept, width)
    if summary_rows:
        sifted.drop_totals(summary_rows)
    return sifted


def _summary_rows(rows: list[Row], width: int) -> int:
    """How many of the last rows are totals, with any statistics beside them and notes beneath. 0 without totals."""
    start, has_totals = len(rows), False
    for place in range(len(rows) - 1, max(len(rows) - FOOTER_LINES - 1, 0), -1):
        row, above = rows[place], rows[:place]
        is_a_note = row.extent == 1 and width > 2
        if _is_totals(row, above, width):
            start, has_totals = place, True
        elif _is_statistic(row, above):
            start = place
        elif has_totals or not is_a_note:
            break
    return len(rows) - start if has_totals else 0


def _is_statistic(row: Row, above: list[Row]) -> bool:
    """A row such as "Average". It has no other word, and its name is no level of the rows above."""
    name = row.cells[0].strip()
    if not _STATISTIC.fullmatch(name) or any(other.cells[0].strip() == name for other in above):
        return False
    return not any(map(_WORD.match, row.cells[1:]))


def _is_totals(last: Row, above: list[Row], width: int) -> bool:
    """In a short table, a complete row that begins with "total" may as well hold a level."""
    name = last.cells[0].strip()
    if not re.fullmatch(f"{_TOTALS}:?", name, re.IGNORECASE) or any(row.cells[0].strip() == name for row in above):
        return False
    has_blanks = sum(bool(cell.strip()) for cell in last.cells) < width
    return has_blanks or len(above) >= _ROWS_TO_KNOW_LEVELS


def _is_comment(row: Row, width: int) -> bool:
    """An id such as #1042, or Excel's #N/A, may begin a row too."""
    if not row.cells[0].startswith("#"):
        return False
    begins_as_prose = row.cells[0][1:2] in (" ", "#")
    return len(row.cells) == 1 or (begins_as_prose and (row.extent == 1 or len(row.cells) != width))


def _is_header(row: Row, header: list[str]) -> bool:
    """Where files were joined, it may still have its byte order mark."""
    if row.cells[len(header) - 1].strip() != header[-1]:
        return False
    first, *others = row.filled
    return [first.strip('\ufeff"'), *others] == header
