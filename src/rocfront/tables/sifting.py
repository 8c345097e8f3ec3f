"""Heuristics that find the lines of a table that are not data: blank ones, comments, repeated headers and totals."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.tables.header import Row, padded_cells
from rocfront.tables.numbers import MISSING_NUMBERS, Readings, as_floats, trimmed

_ROW_COUNT = r"\(?[\d,]+ (rows?|records?)( affected| selected| returned)?\.?\)?"
_TOTALS = r"(grand )?(totals?|sum|summe|gesamt|totale)\b"
_STATISTIC = re.compile(r"(?i)(average|avg|mean|median|count|min(imum)?|max(imum)?|sd|std ?dev|sub-?total):?")
_WORD = re.compile(r"\s*[^\W\d]")
_ROWS_TO_KNOW_LEVELS = 20
FOOTER_LINES = 12
"""How many of a table's last lines its totals, and the statistics and notes around them, may take."""
ENDS_A_TABLE = re.compile(rf"(?i)\s*({_ROW_COUNT}|{_TOTALS})")
LAST_ROWS = 200
"""How many of a table's last rows ``summed_places`` needs."""
_MOST_SUMMED_COLUMNS = 200
_LEAST_ROWS = 3
_LEAST_ROWS_FOR_ONE_SUM = 10
# The cells and their sum may each have been rounded for show.
_TOLERANCE = 1e-3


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
        if width == 1 and len(row.cells) == 1:  # In a table of one column, "" is a row with a missing value.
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
    """Whether a row is a summary such as "Average": it has no other word, and its name is in no row above."""
    name = row.cells[0].strip()
    if not _STATISTIC.fullmatch(name) or any(other.cells[0].strip() == name for other in above):
        return False
    return not any(map(_WORD.match, row.cells[1:]))


def _is_totals(last: Row, above: list[Row], width: int) -> bool:
    """Whether a row is labelled as totals. In a short table, "total" in a complete row is taken for a level."""
    name = last.cells[0].strip()
    if not re.fullmatch(f"{_TOTALS}:?", name, re.IGNORECASE) or any(row.cells[0].strip() == name for row in above):
        return False
    has_blanks = sum(bool(cell.strip()) for cell in last.cells) < width
    return has_blanks or len(above) >= _ROWS_TO_KNOW_LEVELS


def _is_comment(row: Row, width: int) -> bool:
    """Whether a row is a comment. An id such as #1042, or Excel's #N/A, may begin a row of data too."""
    if not row.cells[0].startswith("#"):
        return False
    begins_as_prose = row.cells[0][1:2] in (" ", "#")
    return len(row.cells) == 1 or (begins_as_prose and (row.extent == 1 or len(row.cells) != width))


def _is_header(row: Row, header: list[str]) -> bool:
    """Whether a row repeats the header. Where files were concatenated, it may begin with a byte order mark."""
    if row.cells[len(header) - 1].strip() != header[-1]:
        return False
    first, *others = row.filled
    return [first.strip('\ufeff"'), *others] == header


def summed_places(rows: Sequence[Row], mark: str) -> list[int]:
    """The indices of the columns to add up, if the last of ``rows`` may hold unlabelled totals; or else none.

    Adding up takes a pass over the table. This quick check spares it for nearly every table that ends in an ordinary
    row.
    """
    width = min(len(rows[-1].cells), _MOST_SUMMED_COLUMNS) if rows else 0
    if not width:
        return []

    cells = trimmed(pa.array(padded_cells(rows, width), pa.string()))
    readings = Readings.of(cells)
    plain = pc.if_else(readings.valid[mark], readings.plain(mark), None)
    numbers = as_floats(plain)[0].reshape(-1, width)
    if _ends_in_a_level(rows, np.flatnonzero(np.isnan(numbers[-1])).tolist()):
        return []

    last, above = np.nan_to_num(numbers[-1]), np.nan_to_num(numbers[:-1])
    is_largest = np.abs(last) > np.abs(above).max(axis=0, initial=0)
    covers_the_rest = (above < 0).any(axis=0) | (last >= (1 - _TOLERANCE) * above.sum(axis=0))
    places = np.flatnonzero(last).tolist()
    return places if 3 * np.count_nonzero(is_largest & covers_the_rest) >= len(places) else []


def _ends_in_a_level(rows: Sequence[Row], places: list[int]) -> bool:
    """Whether the last row has a word that stands above it too, as a row of data has its label."""
    for place in places:
        word = rows[-1].cells[place].strip()
        is_a_word = word.lower() not in MISSING_NUMBERS and not trimmed(pa.array([word])).null_count
        if is_a_word and any(row.cells[place : place + 1] == [rows[-1].cells[place]] for row in rows[:-1]):
            return True
    return False


def ends_in_sums(chunks: Iterable[Mapping[str, Any]]) -> bool:
    """Whether half or more of the numbers in the last row are their columns' sums. The rest may be means."""
    sums, largest, count = np.zeros(1), np.zeros(1), 0
    last: Floats | None = None
    for columns in chunks:
        rows = np.column_stack([as_floats(column)[0] for column in columns.values()])
        rows = np.nan_to_num(rows[~np.isnan(rows).all(axis=1)])
        if not len(rows):
            continue

        above = rows[:-1] if last is None else np.vstack([last, rows[:-1]])
        sums = sums + above.sum(axis=0)
        largest = np.maximum(largest, np.abs(above).max(axis=0, initial=0))
        count += len(above)
        last = rows[-1]

    if last is None or count < _LEAST_ROWS:
        return False
    is_a_sum = np.isclose(last, sums, rtol=_TOLERANCE, atol=0)
    # A sum that is no larger than the cells above may be a cell like them, which agrees by chance.
    telling = np.count_nonzero(is_a_sum & (np.abs(last) > largest))
    needed = 1 if count >= _LEAST_ROWS_FOR_ONE_SUM else 2
    return bool(telling >= needed and 2 * is_a_sum.sum() >= len(last))
