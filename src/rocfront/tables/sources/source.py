"""What every source offers: column names, and chunks of rows that can be parsed side by side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.errors import InputError
from rocfront.tables.digests import Digests
from rocfront.tables.names import distinct_names
from rocfront.tables.numbers import (
    CellError,
    NumberStyle,
    Readings,
    flags,
    missing_codes,
    missing_words,
    trimmed,
    typed,
)
from rocfront.tables.options import ReadOptions

Span: TypeAlias = tuple[int, int] | None
"""A run of a source that a worker can read by itself; None for all of it."""


@dataclass(frozen=True)
class Wanted:
    """A column to read, by its place. With ``as_text`` its cells keep their spelling even if they are numbers."""

    place: int
    name: str
    as_text: bool = False
    verbatim: bool = False
    """Text that is only passed through: no spelling in it is taken for a gap."""


@dataclass(eq=False)
class Chunk:
    """Columns of float64 or of text, with null for missing."""

    columns: dict[str, Any]
    rows: int
    respelt: set[str] = field(default_factory=set)
    """Columns in which some text was read as a number, and lost its spelling."""
    blank_rows: int = 0
    fallback_encoding: bool = False


class Source:
    name: str
    names: list[str]
    headings: dict[str, str]
    """The names that lost stray spaces, as they were written."""
    details: list[str]
    """How it is read, in words: format, encoding, delimiter, header."""
    options: ReadOptions
    path: Path | None = None
    chosen: str | None = None
    """Which table was taken, if the file holds several and nobody said."""
    categorical: frozenset[str] = frozenset()
    """Columns that the source itself declares to be categories."""
    styles: Sequence[NumberStyle] = ()
    types: Sequence[Any] = ()
    """The Arrow type of each column, if the source has types."""

    def name_columns(self, header: Sequence[str]) -> None:
        self.names = distinct_names(header)
        pairs = zip(self.names, header, strict=True)
        self.headings = {name: written for name, written in pairs if name == " ".join(written.split()) != written}

    def chunks(self, wanted: Sequence[Wanted], span: Span = None) -> Iterator[Callable[[], Chunk]]:
        """Cheap to iterate; the work is done when an item is called, on any thread."""
        raise NotImplementedError

    def spans(self) -> list[Span]:
        return [None]

    def portable(self, span: Span) -> tuple[Any, Span]:
        """What to send to a worker that is to read ``span``: a source, or a Dask recipe for one; and its span."""
        return self, span

    def expected_chunks(self) -> int | None:
        return None

    def digest(self, files: Digests) -> str | None:
        """A SHA-256 by which the same rows are known again."""
        return files.of(self.path) if self.path else None

    def learn_styles(self, columns: Sequence[Sequence[str]], delimiter: str | None = None) -> None:
        """Settle each column's decimal mark from its first cells, and the file's from all of them."""
        if self.options.decimal:
            self.styles = [NumberStyle(self.options.decimal)] * len(columns)
            return
        marks: list[str | None] = []
        readings = Readings.of(trimmed(pa.array([cell for cells in columns for cell in cells], pa.string())))
        for part in readings.split(len(columns)):
            marks.append(part.mark() if 2 * part.numeric.sum() > len(part.bare) - part.bare.null_count else None)
        found = set(marks) - {None}
        self.styles = [NumberStyle(mark, next(iter(found)) if len(found) == 1 else None, delimiter) for mark in marks]
        if "," in found:
            self.details.append("decimal commas")

    def _finish(
        self, wanted: Sequence[Wanted], columns: Sequence[Any], rows: int, locate: Callable[[int], str]
    ) -> Chunk:
        """Type raw columns of floats or text. ``locate`` says where a row is, for a message."""
        chunk = Chunk({}, rows)
        for want, column in zip(wanted, columns, strict=True):
            try:
                chunk.columns[want.name] = self._column(want, column, chunk)
            except CellError as error:
                raise InputError(f"{self.name}, {locate(error.row)}, column {want.name!r}: {error}.") from None
        return chunk

    def _column(self, want: Wanted, column: Any, chunk: Chunk) -> Any:
        if want.verbatim:
            return column.cast(pa.string())
        if want.as_text:
            coded = column.cast(pa.string()).dictionary_encode()  # Levels repeat, so each is trimmed once.
            return trimmed(coded.dictionary, self.options.na).take(coded.indices)
        respelt = True
        if not pa.types.is_floating(column.type):
            style = self.styles[want.place] if self.styles else NumberStyle(self.options.decimal)
            column, respelt = typed(trimmed(column, self.options.na), style)
        if respelt:
            chunk.respelt.add(want.name)
        return _finite(column, self.options.na) if pa.types.is_floating(column.type) else column


def _finite(column: Any, na: Sequence[str]) -> Any:
    """NaN, and numbers named by ``--na``, become null. Infinity is refused."""
    codes = missing_codes(na) + [float(word) for word in ("inf", "-inf") if word in missing_words(na)] if na else []
    finite = np.count_nonzero(np.isfinite(column.to_numpy(zero_copy_only=False)))
    if not codes and finite + column.null_count == len(column):
        return column
    column = pc.if_else(pc.or_(pc.is_nan(column), pc.is_in(column, pa.array(codes, pa.float64()))), None, column)
    if (infinite := flags(pc.is_inf(column))).any():
        raise CellError(
            int(infinite.argmax()),
            "the value is infinity. Correct it, or pass --na inf --na -inf to read it as missing",
        )
    return column
