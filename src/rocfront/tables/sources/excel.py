"""One sheet of an Excel workbook, read whole."""

import re
import zipfile
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.layout import Row, find_layout
from rocfront.tables.names import name_key, nearest
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import MemorySource, cell_text

_FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})(\d{1,7})"[^<>/]*>')
_WAY_OUT = "Save the table as CSV or Parquet."


def read_workbook(path: Path, name: str, options: ReadOptions, expected: Collection[str]) -> MemorySource:
    options.refuse(f"{name}, which is a workbook", "delimiter", "encoding")
    try:
        if zipfile.is_zipfile(path):
            _check_size(path, name)
        with path.open("rb") as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        sheets = [_named(workbook.sheet_names, options.sheet, name)] if options.sheet else workbook.sheet_names
        tables = ((sheet, workbook.get_sheet_by_name(sheet).to_python(skip_empty_area=False)) for sheet in sheets)
        sheet, cells = max(tables, key=lambda table: sum(cell != "" for row in table[1] for cell in row))
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{name} is not a workbook that can be read ({error}). If it is a zip archive, unpack it."
        ) from None

    filled = [(number, row) for number, row in enumerate(cells, 1) if any(str(cell).strip() for cell in row)]
    left = next((j for j in range(len(filled[0][1])) if any(row[j] != "" for _, row in filled)), 0) if filled else 0
    layout = find_layout(
        [Row(n, list(map(cell_text, row[left:]))) for n, row in filled[:300]],
        f"{name}, sheet {sheet!r}",
        options,
        expected,
    )
    if not layout.body:
        raise InputError(f"{name}, sheet {sheet!r} has a header and no rows beneath it.")
    numbers, rows = zip(*((n, row[left:]) for n, row in filled if n >= layout.body[0].line), strict=True)
    columns = list(zip(*rows, strict=True))
    while len(columns) > len(layout.names) and not any(str(cell).strip() for cell in columns[-1]):
        columns.pop()
    names = layout.names + [""] * (len(columns) - len(layout.names))
    source = MemorySource(names, list(map(_column, columns)), name, options)
    source.path, source.places = path, numbers
    source.chosen = f"sheet {sheet!r} (the largest)" if len(sheets) > 1 else None
    source.details = ["Excel", source.chosen or f"sheet {sheet!r}", *layout.describe("row")]
    source.learn_styles([[cell if isinstance(cell, str) else "" for cell in column[:300]] for column in columns])
    return source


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
    """A sheet is unpacked into one rectangle, so a single far cell can ask for all the memory there is."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check(size, limits.MOST_WORKBOOK_BYTES, f"{name} unpacks to {{}} bytes", _WAY_OUT)
        for member in archive.namelist():
            if "worksheets/" in member and member.endswith(".xml"):
                rows, letters = 0, {b"A"}
                with archive.open(member) as stream:
                    while block := stream.read(2**22):
                        if cells := _FILLED_CELL.findall(block):
                            rows = max(rows, *(int(row) for _, row in cells))
                            letters.update(column for column, _ in cells)
                width = max(sum((c - 64) * 26**i for i, c in enumerate(reversed(column))) for column in letters)
                limits.check(rows * width, limits.MOST_SHEET_CELLS, f"A sheet of {name} spans {{}} cells", _WAY_OUT)
