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
from rocfront.tables.sources.text import TextFile, last_line_end

_QUOTED = r"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"""\s*((?:\d+\s+)??(?:{_QUOTED})|[^,'"%][^,%]*|)\s*(,|%.*|$)""")
# The lookahead prevents exponential backtracking. An atomic group would too, but is unreliable on Python 3.11.2.
_BRACED = re.compile(rf"""\{{(?=((?:[^}}'"]+|{_QUOTED}|[^}}])*))\1\}}""")
_SPACED_CELL = re.compile(rf"%.*|{_QUOTED}|[^\s,%]+")
_WEIGHT = re.compile(r"[,\s]\s*\{\s*[\d.eE+-]+\s*\}\s*(%.*)?$")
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
    """An ARFF file, whose attributes give the columns' names and say which are nominal or dates."""

    def __init__(self, text: TextFile, options: ReadOptions) -> None:
        options.refuse(f"{text.name}, which is ARFF", "sheet", "delimiter", "header", "decimal", "quotes")
        self.name, self.path, self.options, self._text = text.name, text.path, options, text.without_head()
        self.details = text.described_as("ARFF", whole=True)
        names, nominal, dates = [], [], []
        self._zeros: list[str] = []  # What a sparse row leaves out.
        for number, line in self._lines():
            if line.lower().startswith("@data"):
                self._first_line = number
                break
            if line.lower().startswith("@relation"):
                continue
            match = _ATTRIBUTE.match(line)
            if not match or match[2].lower().startswith("relational"):
                raise InputError(f"{self.name}, line {number} is not a numeric, nominal, string or date @attribute.")
            braced = _BRACED.match(match[2])
            levels = _split(braced[1].replace("\t", ",")) if braced else None
            dates.append(match[2].lower().startswith("date"))
            names.append(_unquoted(match[1]))
            nominal.append(bool(levels))
            self._zeros.append(_unquoted(levels[0]) if levels else "0")
            limits.check(len(names), limits.MOST_COLUMNS, f"{self.name} has over {{}} columns", "")
        else:
            raise InputError(f"{self.name} has no @data line.")
        self.name_columns(names)
        self.categorical = frozenset(name for name, flag in zip(self.names, nominal, strict=True) if flag)
        self.unused = {name: "dates" for name, is_date in zip(self.names, dates, strict=True) if is_date}
        self.styles = [NumberStyle(".")] * len(names)

    def _lines(self) -> Iterator[tuple[int, str]]:
        """The numbered lines that are neither blank nor comments."""
        number = 0
        for _, data in self._text.pieces(0, last_line_end):
            for line in io.StringIO(self._text.as_text(data)[0].decode().removeprefix("\ufeff"), newline=None):
                number += 1
                line = line.strip()
                if line and not line.startswith("%"):
                    yield number, line

    def chunks(self, wanted: Sequence[Wanted], span: Span = None) -> Iterator[Callable[[], Chunk]]:
        """Runs of the lines after ``@data``. The file is never split among workers, so ``span`` is ignored."""
        rows = ((number, line) for number, line in self._lines() if number > self._first_line)
        while lines := list(islice(rows, max(_CELLS_PER_CHUNK // max(len(self.names), 1), 1))):
            yield partial(self._parse, wanted, lines)

    def _parse(self, wanted: Sequence[Wanted], lines: list[tuple[int, str]]) -> Chunk:
        rows = [self._row(*line) for line in lines]
        columns = [pa.array([row[want.place] for row in rows], pa.string()) for want in wanted]
        return self._finish(wanted, columns, len(rows), lambda row: f"line {lines[row][0]}")

    def _row(self, number: int, line: str) -> list[str]:
        sparse, width = _BRACED.match(line), len(self.names)
        if _WEIGHT.search(line):
            raise InputError(
                f"{self.name}, line {number} has a weight in braces. Make the weights an attribute, and pass --weight."
            )
        cells = _split(sparse[1] if sparse else line)
        if not sparse and len(cells or ()) != width:  # Tabs and spaces may part cells too.
            spaced = [cell for cell in _SPACED_CELL.findall(line) if not cell.startswith("%")]
            cells = spaced if len(spaced) == width else cells
        if cells is None:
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
