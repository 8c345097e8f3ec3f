"""One sheet of an Excel workbook, read whole."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding, merged_findings
from rocfront.tables import limits
from rocfront.tables.header import Row, find_start
from rocfront.tables.names import name_key, nearest
from rocfront.tables.numbers import missing_values_are_empty
from rocfront.tables.options import ReadOptions
from rocfront.tables.sifting import LAST_ROWS, ends_in_sums, sift, summed_places
from rocfront.tables.sources.memory import MemorySource, cell_text
from rocfront.tables.sources.source import Wanted

_FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})(\d{1,7})"[^<>/]*>')
_ERROR_CELL = re.compile(rb'<c r="[A-Z]+(\d+)"[^>]* t="e"')
_WAY_OUT = "Save the table as CSV or Parquet."


class SheetSource(MemorySource):
    """A sheet's rows, of which the blank ones are left out unless they are asked for."""

    has_nulls = False
    blank_rows: Sequence[int] = ()
    """The numbers of the blank rows between the header and the last row."""

    @cached_property
    def missing_is_empty(self) -> bool:
        """Whether the sheet has empty cells, and no NA in a column of numbers."""
        return bool(missing_values_are_empty(self.columns))

    def keep_blank_rows(self) -> None:
        """Put each blank row back in its place, as a row of missing values."""
        stored = {number: row for row, number in enumerate(self.places or ())}
        self.places = sorted({*stored, *self.blank_rows})
        rows = pa.array([stored.get(number) for number in self.places], pa.int64())
        self.columns = [column.take(rows) for column in self.columns]

    def drop_sums(self, last_rows: Sequence[Row]) -> bool:
        """Drop the last row if it holds the columns' sums, and say whether it did."""
        wanted = [Wanted(place, self.names[place]) for place in summed_places(last_rows, self.decimal_mark)]
        if not wanted or not ends_in_sums(chunk().columns for chunk in self.chunks(wanted)):
            return False

        self.columns = [column[:-1] for column in self.columns]
        self.places = self.places and self.places[:-1]
        return True


def read_workbook(path: Path, name: str, options: ReadOptions) -> MemorySource:
    """Read one sheet into memory: the one that is named, or else the largest visible one."""
    options.refuse(f"{name}, which is a workbook", "delimiter", "encoding", "quotes")
    try:
        sheet, is_a_choice, cells = _sheet(path, name, options.sheet)
        error_rows = _rows_with_errors(path, sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name} is not a workbook or a zip that can be read ({error}).") from None

    # The library reads an error, such as #N/A, as an empty cell. A row of them is still a row.
    filled = {n: row for n, row in enumerate(cells, 1) if n in error_rows or any(str(cell).strip() for cell in row)}
    is_used = (any(cell != "" for cell in column) for column in zip(*filled.values(), strict=True))
    left = next((place for place, used in enumerate(is_used) if used), 0)
    filled = {n: row[left:] for n, row in filled.items()}
    written = [Row(n, [cell_text(cell) for cell in row]) for n, row in islice(filled.items(), 300)]
    start = find_start(written, f"{name}, sheet {sheet!r}", options)
    if not start.body:
        raise InputError(f"{name}, sheet {sheet!r} has a header and no rows beneath it.")

    header = start.header.filled if start.header else []
    body = [
        Row(n, [cell if isinstance(cell, str) else "0" for cell in row])
        for n, row in filled.items()
        if n >= start.first_line
    ]
    sifted = sift(body, header, len(start.names))
    numbers = sorted({row.line for row in sifted.kept} | {row.line for row in body if row.line in error_rows})
    columns = list(zip(*(filled[n] for n in numbers), strict=True))
    findings = merged_findings(sifted.findings)
    findings += _drop_margin(columns, max(len(header), 1) if header else len(start.names))

    names = (start.names + [""] * len(columns))[: len(columns)]
    source = SheetSource(names, list(map(_column, columns)), name, options)
    source.path, source.places = path, numbers
    source.chosen = f"sheet {sheet!r} (the largest)" if is_a_choice else None
    source.details = ["Excel", source.chosen or f"sheet {sheet!r}", *start.describe("row")]
    source.learn_styles([[cell if isinstance(cell, str) else "" for cell in column[:300]] for column in columns])

    last_rows = [Row(n, list(map(cell_text, filled[n][: len(names)]))) for n in numbers[-LAST_ROWS:]]
    if not sifted.had_totals and source.drop_sums(last_rows):
        numbers = numbers[:-1]
        findings.append(Finding("totals-row", severity="note"))
    source.findings = start.findings("row") + findings

    beneath_the_header = max((n + 1 for n in filled if n < start.first_line), default=1)
    first = beneath_the_header if start.header else start.first_line
    source.blank_rows = [n for n in range(first, max(numbers, default=0)) if n not in filled]
    return source


def _sheet(path: Path, name: str, wanted: str | None) -> tuple[str, bool, list[list[Any]]]:
    """Read the named sheet, or else the largest visible one: its name, whether there was a choice, and its cells."""
    if zipfile.is_zipfile(path):
        _check_size(path, name)
    with path.open("rb") as stream:
        workbook = CalamineWorkbook.from_filelike(stream)
    shown = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheets = [_named(workbook.sheet_names, wanted, name)] if wanted else shown or workbook.sheet_names
    read = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    tables = ((sheet, read(sheet).to_python(skip_empty_area=False)) for sheet in sheets)
    sheet, cells = max(tables, key=lambda table: sum(cell != "" for row in table[1] for cell in row))
    return sheet, len(sheets) > 1, cells


def _rows_with_errors(path: Path, sheet: str) -> set[int]:
    """The numbers of the rows that hold an error such as #N/A, in a sheet of an xlsx file."""
    if not zipfile.is_zipfile(path):
        return set()
    with zipfile.ZipFile(path) as archive:
        try:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
            link = next(value for key, value in entry.items() if key.endswith("}id"))
            target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
            content = archive.read("xl/" + target.removeprefix("/xl/"))
        except (KeyError, StopIteration, ElementTree.ParseError):  # Another kind of workbook.
            return set()
    return set(map(int, _ERROR_CELL.findall(content))) if b't="e"' in content else set()


def _drop_margin(columns: list[tuple[Any, ...]], named: int) -> list[Finding]:
    """Remove the columns past the ``named`` ones that hold nothing, or just a few notes."""
    notes = 0
    while len(columns) > named:
        filled = sum(bool(str(cell).strip()) for cell in columns[-1])
        if 5 * filled > len(columns[-1]):
            break
        notes += filled
        columns.pop()
    return [Finding("margin-notes", {"count": notes}, "note")] if notes else []


def _named(sheets: list[str], wanted: str, name: str) -> str:
    for sheet in sheets:
        if name_key(sheet) == name_key(wanted):
            return sheet
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise InputError(f"{name} has no sheet {wanted!r}. {nearest(wanted, sheets, 'sheets')}")


def _column(cells: Sequence[object]) -> Any:
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else cell for cell in cells], pa.float64())
    return pa.array(map(cell_text, cells), pa.string())


def _check_size(path: Path, name: str) -> None:
    """Refuse a workbook that is too large. A sheet is read as one rectangle, so one far cell can exhaust the memory."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check(size, limits.MOST_UNPACKED_BYTES, f"{name} unpacks to {{}} bytes", _WAY_OUT)
        for member in archive.namelist():
            if "worksheets/" in member and member.endswith(".xml"):
                rows, letters = 0, {b"A"}
                with archive.open(member) as stream:
                    while block := stream.read(2**22):
                        cells = _FILLED_CELL.findall(block)
                        if cells:
                            rows = max(rows, *(int(row) for _, row in cells))
                            letters.update(column for column, _ in cells)
                width = max(sum((c - 64) * 26**i for i, c in enumerate(reversed(column))) for column in letters)
                limits.check(rows * width, limits.MOST_SHEET_CELLS, f"A sheet of {name} spans {{}} cells", _WAY_OUT)
