"""Tables that are typed already: data frames, arrays, and whatever else Arrow holds."""

import hashlib
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.threads import thread_map
from rocfront.tables import limits
from rocfront.tables.digests import Digests
from rocfront.tables.names import unnamed
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.source import Chunk, Source, Span, Wanted

CELLS_PER_CHUNK = 500_000
_ROWS_FOR_THREADS = 50_000
_IN_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


class TypedSource(Source):
    """A source whose columns arrive as Arrow arrays of any type."""

    has_nulls = True

    def _set_names(self, names: Sequence[str], types: Sequence[Any]) -> None:
        limits.check(len(names), limits.MOST_COLUMNS, f"{self.name} has {{}} columns", "Leave some out.")
        self.name_columns(names)
        self.types = types
        self.categorical = frozenset(
            n for n, kind in zip(self.names, types, strict=True) if pa.types.is_dictionary(kind)
        )
        periods = [n for n, kind in zip(self.names, types, strict=True) if "pandas.period" in str(kind)]
        self.unused = dict.fromkeys(periods, "dates")

    def _typed_chunk(self, wanted: Sequence[Wanted], columns: Sequence[Any], locate: Callable[[int], str]) -> Chunk:
        pairs = zip(wanted, columns, strict=True)
        plain = [_floats_or_text(column, want, raw_durations=self.options.raw_durations) for want, column in pairs]
        return self._finish(wanted, plain, len(plain[0]), locate)

    @property
    def _rows_per_chunk(self) -> int:
        return max(CELLS_PER_CHUNK // max(len(self.names), 1), 256)


def _floats_or_text(column: Any, want: Wanted, *, raw_durations: bool = True) -> Any:
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        return _floats_or_text(column.dictionary, replace(want, as_text=True)).take(column.indices)
    closed = getattr(column.type, "closed", "right")
    if isinstance(column, pa.ExtensionArray) and "pandas" in str(column.type):
        column = column.storage

    kind = column.type
    as_text = want.as_text or want.verbatim
    if pa.types.is_duration(kind) and not raw_durations and not want.verbatim:
        seconds = pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), _IN_A_SECOND[kind.unit])
        return _floats_or_text(seconds, want)
    if pa.types.is_decimal(kind):  # Arrow's own cast does not round to the nearest float.
        column = column.cast(pa.string())
    if (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)) and not as_text:
        return column.cast(pa.float64(), safe=False)
    if pa.types.is_float64(kind):  # Arrow would write a long id with an exponent.
        is_whole = pc.and_(pc.equal(column, pc.floor(column)), pc.less(pc.abs(column), 2.0**53))
        digits = pc.if_else(is_whole, column, None).cast(pa.int64()).cast(pa.string())
        return pc.coalesce(digits, column.cast(pa.string()))
    if pa.types.is_struct(kind) and [part.name for part in kind] == ["left", "right"]:
        return _bands(column, closed)
    if pa.types.is_interval(kind):
        return _floats_or_text(_seconds(column), want)
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Lists, structures and raw bytes hold nothing to use.
        return pa.nulls(len(column), pa.string())


def _bands(column: Any, closed: str) -> Any:
    """pandas's intervals, as it writes them in a CSV file."""
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    bands = [band and f"{opening}{band['left']}, {band['right']}{closing}" for band in column.to_pylist()]
    return pa.array(bands, pa.string())


def _seconds(column: Any) -> Any:
    """A database's intervals, in which a month has 30 days."""
    seconds = [
        None if span is None else (30 * span.months + span.days) * 86_400 + span.nanoseconds / 1e9
        for span in column.to_pylist()
    ]
    return pa.array(seconds, pa.float64())


class MemorySource(TypedSource):
    """A table that is held in memory as Arrow columns."""

    def __init__(self, names: Sequence[str], columns: Sequence[Any], name: str, options: ReadOptions) -> None:
        self.name, self.options, self.columns = name, options, columns
        self.details = ["in memory"]
        self.places: Sequence[int] | None = None
        """Each row's number where it came from, if that is not its place here."""
        self._set_names(names, [column.type for column in columns])
        if len({len(column) for column in columns}) != 1:
            raise InputError(f"{name} needs at least one column, and columns of one length.")

    @classmethod
    def of(cls, data: Any, options: ReadOptions) -> "MemorySource":
        """From a pandas, polars or Arrow table, a mapping of columns, a list of dicts, or a matrix."""
        options.refuse("a table in memory", "delimiter", "encoding", "header", "sheet", "quotes")
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(data, pandas.DataFrame):
            names = list(map(unnamed if _is_numbered(data) else str, data.columns))
            return cls(names, [arrow_column(column) for _, column in data.items()], "The data frame", options)
        if isinstance(data, list) and data and isinstance(data[0], Mapping):
            data = {name: [row.get(name) for row in data] for name in dict.fromkeys(n for row in data for n in row)}
        if isinstance(data, Mapping):
            return cls(list(map(str, data)), list(map(arrow_column, data.values())), "The table", options)
        if hasattr(data, "to_arrow") or hasattr(data, "__arrow_c_stream__"):
            try:
                table = pa.table(data.to_arrow() if hasattr(data, "to_arrow") else data)
            except (pa.ArrowException, ValueError, TypeError, OSError) as error:
                raise InputError(f"This {type(data).__name__} is no table of rows and columns: {error}") from None
            return cls(table.column_names, table.columns, "The data frame", options)
        convert = np.asanyarray if np.ma.isMaskedArray(data) else np.asarray
        matrix = convert(data, dtype=None if hasattr(data, "shape") else object)
        if matrix.ndim != 2:
            found = f"{type(data).__name__} of shape {matrix.shape}"
            raise InputError(f"Expected a path, a data frame, or rows and columns; got {found}.")
        return cls([""] * matrix.shape[1], list(map(arrow_column, matrix.T)), "The array", options)

    def chunks(self, wanted: Sequence[Wanted], span: Span = None) -> Iterator[Callable[[], Chunk]]:
        """Consecutive slices of the columns. The table is never split among workers, so ``span`` is ignored."""
        return (partial(self._slice, wanted, start) for start in range(0, len(self.columns[0]), self._rows_per_chunk))

    def expected_chunks(self) -> int:
        """About how many slices the rows make."""
        return len(self.columns[0]) // self._rows_per_chunk + 1

    def digest(self, files: Digests) -> str | None:
        """In memory, that of the columns' cells, whatever their names and order."""
        if self.path:
            return super().digest(files)
        mapper = thread_map if len(self.columns[0]) > _ROWS_FOR_THREADS else map
        return hashlib.sha256(b"".join(sorted(mapper(_column_digest, self.columns)))).hexdigest()

    def _slice(self, wanted: Sequence[Wanted], start: int) -> Chunk:
        columns = [self.columns[want.place].slice(start, self._rows_per_chunk) for want in wanted]
        return self._typed_chunk(
            wanted, columns, lambda row: f"row {self.places[start + row] if self.places else start + row + 1}"
        )


def _column_digest(column: Any) -> bytes:
    cells = _floats_or_text(column, Wanted(0, ""))
    cells = cells.fill_null(math.nan if pa.types.is_floating(cells.type) else "")
    return hashlib.sha256(pa.record_batch([cells], [""]).serialize()).digest()


def column_name(data: Any, label: object) -> str:
    """The name under which a column is read. A matrix numbers its columns from 0, as pandas does by default."""
    if not isinstance(label, str | Integral):
        raise InputError(f"Expected the name of a column; got {type(label).__name__}. Add the values to the table.")
    return unnamed(int(label)) if isinstance(label, Integral) and _is_numbered(data) else str(label)


def _is_numbered(data: Any) -> bool:
    if not hasattr(data, "columns"):
        return hasattr(data, "shape")
    return all(isinstance(name, Integral) for name in data.columns) and set(data.columns) == set(
        range(len(data.columns))
    )


def arrow_column(values: Any) -> Any:
    """An Arrow array of ``values``; of their text if they are of mixed types."""
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise InputError(f"A column is a list of values; got {values!r}. For one row, pass a list of one dict.")
    try:
        if np.ma.isMaskedArray(values):
            return pa.array(values.data, mask=np.ma.getmaskarray(values), from_pandas=True)
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if value is None else cell_text(value) for value in values], pa.string())


def cell_text(value: object) -> str:
    """A typed cell as text that no rule for decimal marks can misread."""
    if not isinstance(value, float):
        return str(value)
    text = repr(float(value)).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text
