"""Weka's ARFF, dense or sparse."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import pyarrow as pa

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.numbers import NumberStyle
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.source import Chunk, Source, Span, Wanted
from rocfront.tables.sources.text import TextFile, as_utf8, last_line_end

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"""\s*((?:\d+\s+)??(?:{_QUOTED})|[^,'"%][^,%]*|)\s*(,|%.*|$)""")
# Sparse rows are far smaller than what they unfold to.
_CELLS_PER_CHUNK = 1_000_000


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if cell[:1] in ("'", '"') else cell


def _split(line: str) -> list[str] | None:
    """The cells of a line, still quoted; None if a quote is left open."""
    cells, place = [], 0
    while match := _CELL.match(line, place):
        cells.append(match[1])
        if match[2] != ",":
            return cells
        place = match.end()
    return None


class ArffSource(Source):
    def __init__(self, text: TextFile, options: ReadOptions) -> None:
        options.refuse(f"{text.name}, which is ARFF", "sheet", "delimiter", "header", "decimal")
        self.name, self.path, self.options, self._text = text.name, text.path, options, text.without_head()
        self.details = ["gzip-packed ARFF" if text.packed else "ARFF", text.described]
        names, nominal = [], []
        self._zeros: list[str] = []  # What a sparse row leaves out.
        for number, line in self._lines():
            if line.lower().startswith("@data"):
                self._first_line = number
                break
            if line.lower().startswith("@relation"):
                continue
            if not (match := _ATTRIBUTE.match(line)) or match[2].lower().startswith("relational"):
                raise InputError(f"{self.name}, line {number} is not a numeric, nominal, string or date @attribute.")
            levels = _split(match[2][1:].rpartition("}")[0]) if match[2].startswith("{") else None
            names.append(_unquoted(match[1]))
            nominal.append(bool(levels))
            self._zeros.append(_unquoted(levels[0]) if levels else "0")
            limits.check(len(names), limits.MOST_COLUMNS, f"{self.name} has over {{}} columns", "")
        else:
            raise InputError(f"{self.name} has no @data line.")
        self.name_columns(names)
        self.categorical = frozenset(name for name, flag in zip(self.names, nominal, strict=True) if flag)
        self.styles = [NumberStyle(".")] * len(names)

    def _lines(self) -> Iterator[tuple[int, str]]:
        """The numbered lines that are neither blank nor comments."""
        number = 0
        for _, data in self._text.pieces(0, last_line_end):
            for line in io.StringIO(as_utf8(data)[0].decode().removeprefix("\ufeff"), newline=None):
                number += 1
                if (line := line.strip()) and not line.startswith("%"):
                    yield number, line

    def chunks(self, wanted: Sequence[Wanted], span: Span = None) -> Iterator[Callable[[], Chunk]]:
        rows = ((number, line) for number, line in self._lines() if number > self._first_line)
        while lines := list(islice(rows, max(_CELLS_PER_CHUNK // max(len(self.names), 1), 1))):
            yield partial(self._parse, wanted, lines)

    def _parse(self, wanted: Sequence[Wanted], lines: list[tuple[int, str]]) -> Chunk:
        rows = [self._row(*line) for line in lines]
        columns = [pa.array([row[want.place] for row in rows], pa.string()) for want in wanted]
        return self._finish(wanted, columns, len(rows), lambda row: f"line {lines[row][0]}")

    def _row(self, number: int, line: str) -> list[str]:
        sparse, width = line.startswith("{"), len(self.names)
        if (cells := _split(line[1:].rpartition("}")[0] if sparse else line)) is None:
            raise InputError(f"{self.name}, line {number}: a quote opens and is not closed at the end of the cell.")
        if not sparse:
            if len(cells) != width:
                raise InputError(
                    f"{self.name}, line {number} has {len(cells)} cells where the table has {width} columns."
                )
            return list(map(_unquoted, cells))
        row = list(self._zeros)
        for index, _, value in (cell.strip().replace("\t", " ").partition(" ") for cell in cells if cell.strip()):
            if not index.isdecimal() or int(index) >= width:
                raise InputError(
                    f"{self.name}, line {number}: {index!r} is not the index of one of the {width} columns."
                )
            row[int(index)] = _unquoted(value)
        return row
