"""Heuristics that find where a table begins in the first rows of a file or sheet: its titles, header and width."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pyarrow as pa

from rocfront.core.ground.arrays import Bools
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import plural
from rocfront.tables import limits
from rocfront.tables.names import name_key
from rocfront.tables.numbers import MISSING_NUMBERS, Readings, flags, trimmed
from rocfront.tables.options import FIRST_ROW, ReadOptions

_MOST_TITLES = 50
_MARKED_AS_UNITS = re.compile(r"[(\[].*[)\]]|(units?|einheit(en)?|unités?):?")
_NO_UNITS = re.compile("[-\N{EN DASH}\N{EM DASH}]+")
_SCALED_UNIT = re.compile(r"1[,.' ]?000 ?[^\d\s.,]+")


@dataclass(frozen=True)
class Row:
    """One row's cells as text, and the number of the line on which it begins."""

    line: int
    cells: list[str]

    @property
    def extent(self) -> int:
        """The number of cells up to the last one that is not empty."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1].strip()), 0)

    @property
    def filled(self) -> list[str]:
        """The cells, trimmed, without the empty ones at the end."""
        return [cell.strip() for cell in self.cells[: self.extent]]


def padded_cells(rows: Sequence[Row], width: int) -> list[str]:
    """The cells of some rows in one flat list, with each row padded or cut to ``width``."""
    return [cell for row in rows for cell in (row.cells + [""] * width)[:width]]


@dataclass(frozen=True)
class TableStart:
    """How a table begins: its column names, its header, any titles above that, and its first rows."""

    names: list[str]
    """The column names as written, and blank where there is none."""
    header: Row | None
    body: list[Row]
    """The first rows of data, if there are any."""
    titles: int
    first_line: int
    """Where the data begins, blank rows included."""
    other_headers: list[Row]
    """Lines beside the header that look like more of it."""

    def findings(self, unit: str) -> list[Finding]:
        """A note if the header seems to take several lines. ``unit`` is "line", or "row" for a sheet."""
        if self.header is None or not self.other_headers:
            return []
        facts = {"unit": unit, "lines": len(self.other_headers) + 1, "line": self.header.line}
        return [Finding("long-header", facts, "note")]

    def describe(self, unit: str) -> list[str]:
        """Phrases that say where the header is and how many titles were skipped. ``unit`` is "line" or "row"."""
        where = f"header on {unit} {self.header.line}" if self.header else "no header"
        if not self.titles:
            return [where]
        return [where, f"{plural(self.titles, f'title {unit}')} skipped"]


def find_start(rows: Sequence[Row], source: str, options: ReadOptions) -> TableStart:
    """Find the header and the first rows of data among a file's first rows."""
    every, rows = rows, [row for row in rows if row.extent]
    if not rows:
        raise InputError(f"{source} is empty.")
    width = max(row.extent for row in rows)
    limits.check(width, limits.MOST_COLUMNS, f"{source} has {{}} columns", "Is the delimiter right?")

    grid = _Grid(rows, options.na)
    start, headed = _start(rows, grid, source, options)
    header, body = (rows[start], rows[start + 1 :]) if headed else (None, rows[start:])
    above = header
    if header and body and all(re.fullmatch("[-=+]+", cell.strip()) for cell in body[0].cells):
        above, body = body[0], body[1:]  # A database's client underlines its header.
    other_headers = []
    if header is not None:
        next_lines = range(start + 1, min(start + 3, len(grid.rows) - 2)) if above is header else range(0)
        beneath = list(takewhile(grid.is_more_header, next_lines))
        previous_lines = range(max(start - 2, 0), min(start, len(grid.rows))) if options.header is None else range(0)
        over = [i for i in previous_lines if grid.is_full(i) and not rows[i].cells[0].startswith("#")]
        other_headers = [rows[i] for i in over + beneath]
        if beneath:
            above, body = rows[beneath[-1]], rows[beneath[-1] + 1 :]
    first_line = next((row.line for row in every if row.line > above.line), sys.maxsize) if above else body[0].line
    return TableStart(_names(header, body), header, body, start, first_line, other_headers)


def _names(header: Row | None, body: list[Row]) -> list[str]:
    """The column names as written, with a blank for each column of ``body`` that the header does not name."""
    length = commonest([len(row.cells) for row in body] or [0])
    width = max((row.extent for row in body if len(row.cells) == length), default=0)
    if header is None:
        return [""] * width
    # NumPy writes its header as a comment.
    if header.cells[0] == "#" and header.extent == length + 1:
        return header.cells[1 : header.extent]
    # R leaves its row names without a heading.
    if len(header.cells) == width - 1 > 0 and len({row.cells[0] for row in body}) == len(body) > 1:
        return ["", *header.cells[: header.extent]]
    return header.cells[: max(header.extent, width if len(header.cells) >= width else 0)]


def commonest(lengths: list[int]) -> int:
    """The most frequent of some row lengths. A tie goes to the greatest."""
    return max(Counter(lengths).items(), key=lambda item: (item[1], item[0]))[0]


def _start(rows: list[Row], grid: "_Grid", source: str, options: ReadOptions) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header."""
    if options.header and options.header != FIRST_ROW:
        index = next((i for i, row in enumerate(rows) if row.line == options.header), None)
        if index is None:
            raise InputError(
                f"--header {options.header} names a line of {source} that is blank or past its first rows."
            )
        return index, True

    wanted = {name_key(name) for name in options.expected}
    if options.header != 0 and wanted:
        matched = [len(wanted & set(map(name_key, row.cells))) for row in rows[:_MOST_TITLES]]
        hits = [count * grid.is_full(i) for i, count in enumerate(matched)]
        best = int(np.argmax(hits))
        if 2 * hits[best] >= len(wanted) and not grid.is_surely_data(best):
            return best, True
    first_data = next((i for i in range(min(len(rows), _MOST_TITLES)) if grid.is_data(i)), 0)
    above = [i for i in range(first_data) if grid.is_full(i)]
    start = max(above, key=grid.likeness_to_header, default=first_data)
    if options.header is not None:
        return (above[0] if above else first_data, False) if options.header == 0 else (start, True)
    headed = grid.is_header(start)
    if headed is None:
        raise InputError(
            f"{source}, line {rows[start].line} may be a header or a row of data. "
            f"Pass --header {rows[start].line} or --header no."
        )
    return start, headed


class _Grid:
    """A file's first rows, with each cell classed as a number, a word or a missing value.

    ``numeric`` marks the columns that mostly hold numbers, ``misplaced`` counts each row's words in those columns, and
    ``used`` is the number of columns that hold anything.
    """

    def __init__(self, rows: list[Row], na: Sequence[str]) -> None:
        self.rows = rows = rows[: max(_MOST_TITLES + 10, min(300, 300_000 // len(rows[-1].cells)))]
        self.length = commonest([len(row.cells) for row in rows[len(rows) // 4 :]])
        self.width = width = max(row.extent for row in rows if len(row.cells) == self.length)
        flat = padded_cells(rows, width)
        cells = trimmed(pa.array(flat, pa.string()), na)
        self.cells = np.array([cell.strip().lower() for cell in flat], object).reshape(-1, width)
        self.numbers: Bools = Readings.of(cells).numeric.reshape(-1, width)
        self.words: Bools = flags(cells.is_valid()).reshape(-1, width) & ~self.numbers
        self.sure_words = sure_words = self.words & ~np.isin(self.cells, MISSING_NUMBERS)
        late = slice(len(rows) // 2, None)
        self.numeric: Bools = self.numbers[late].sum(axis=0) > sure_words[late].sum(axis=0)
        self.misplaced = (sure_words & self.numeric).sum(axis=1)
        self.used = int(np.count_nonzero((self.cells[late] != "").any(axis=0)))

    def is_full(self, i: int) -> bool:
        """Whether a row has enough cells to be a header. A title has one or two."""
        filled = sum(bool(cell.strip()) for cell in self.rows[i].cells)
        unnamed_index = self.used == 2 and not self.rows[i].cells[0].strip()
        return bool(filled >= max(0.6 * self.used, min(2, self.used)) or unnamed_index)

    def likeness_to_header(self, i: int) -> tuple[int, bool, int]:
        """A sort key for header candidates: most distinct words, then not a comment, then earliest (above units)."""
        return len(set(self.cells[i][self.words[i]])), not self.cells[i, 0].startswith("# "), -i

    def is_surely_data(self, i: int) -> bool:
        """Whether row ``i`` has words, none of them in a numeric column, and its levels recur in the rows below."""
        return not self.misplaced[i] and self._share_of_new_words(i) == 0 and bool(self.words[i].any())

    def is_data(self, i: int) -> bool:
        """Whether row ``i`` looks like data: it is wide enough, and has numbers but no words in the numeric columns."""
        if not self.numeric.any():
            return self.is_full(i)
        fits = len(self.rows[i].cells) == self.length or self.is_full(i)
        return bool(fits and not self.misplaced[i] and (self.numbers[i] & self.numeric).any())

    def is_more_header(self, i: int) -> bool:
        """Whether row ``i`` continues the header: it has only dashes, or no number and words over numeric columns."""
        if self.used > 1 and _NO_UNITS.fullmatch("".join(self.cells[i])):
            return True
        has_numbers = any(not _SCALED_UNIT.fullmatch(cell) for cell in self.cells[i][self.numbers[i]])
        if has_numbers or not self.misplaced[i]:
            return False
        return bool(self.misplaced[i] >= max(self.numeric.sum() / 2, 2)) or self._is_units(i)

    def _is_units(self, i: int) -> bool:
        """Whether row ``i`` lists units. A row of data with a stray word would still have its levels, or its id."""
        new_share = self._share_of_new_words(i, self.sure_words[i])  # A dash says that there is no unit.
        if new_share is not None:
            return new_share == 1
        if self.misplaced[i] > 1 or any(map(_MARKED_AS_UNITS.fullmatch, self.cells[i])):
            return True
        return self.used > 1 and not (self.sure_words[i] & ~self.numeric).any()

    def _share_of_new_words(self, i: int, among: Bools | bool = True) -> float | None:
        """The share of row ``i``'s words in categorical columns that never recur below; None if it has none there."""
        is_new = []
        for j in np.flatnonzero(self.words[i] & ~self.numeric & among):
            below = list(self.cells[i + 1 :, j][self.words[i + 1 :, j]])
            if len(set(below)) < 0.7 * len(below):
                is_new.append(self.cells[i, j] not in below)
        return float(np.mean(is_new)) if is_new else None

    def is_header(self, i: int) -> bool | None:
        """Whether row ``i`` is a header and not data; None if it could be either."""
        new_share, numbers = self._share_of_new_words(i), self.numbers[i] & self.numeric
        if not numbers.any():
            if self.misplaced[i] or new_share is None:
                return True
            return None if new_share == 0.5 else new_share > 0.5
        if self.misplaced[i] > numbers.sum() and new_share != 0:
            return True
        if new_share is not None and new_share < 1:
            return False
        # Names may be numbers: pandas's 0, 1, 2, or years, or wavelengths. They rise in even steps.
        values = [cell for cell in self.cells[i][numbers] if cell.replace(".", "", 1).isdecimal()]
        steps = np.diff(np.array(values, float))
        counted = len(values) == numbers.sum() > 1 and steps[0] > 0 and np.allclose(steps, steps[0])
        if not self.misplaced[i] and not new_share:
            return bool(counted and len(values) > 3 and values[0] in "01" and steps[0] == 1)
        return True if counted else None
