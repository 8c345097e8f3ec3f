"""Tables that are typed already: data frames, arrays, and whatever else Arrow holds."""

import hashlib
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.threads import thread_map
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.tables import limits
from rocfront.tables.digests import Digests
from rocfront.tables.lists import (
    NUMBER_LIST,
    as_json,
    as_number_lists,
    holds_many_numbers,
    is_number_list,
    json_text,
    mean_numbers,
)
from rocfront.tables.names import distinct_names, unnamed
from rocfront.tables.numbers import AS_SECONDS
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.nesting import is_missing, leaves_of, record_columns
from rocfront.tables.sources.source import Chunk, Source, Span, Wanted
from rocfront.tables.sparse_rows import as_csr, as_sparse_rows, is_sparse_matrix, is_sparse_rows
from rocfront.tables.zones import fixed_offset

CELLS_PER_CHUNK = 500_000
FIRST_ROWS = 1000
_ROWS_FOR_THREADS = 50_000
# Any decimal of six digits survives single precision, and most of seven do. The shorter is preferred.
_DIGITS_OF_FLOAT32 = (7, 6)
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
_IN_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


class TypedSource(Source):
    """A source whose columns arrive as Arrow arrays of any type."""

    has_nulls = True

    def _set_names(self, names: Sequence[str], types: Sequence[Any]) -> None:
        limits.check(len(names), limits.MOST_COLUMNS, f"{self.name} has {{}} columns", "Leave some out.")
        self.name_columns(names)
        self.types = types
        columns = list(zip(self.names, types, strict=True))
        self.categorical = frozenset(name for name, kind in columns if pa.types.is_dictionary(kind))
        self.unused = {name: "dates" for name, kind in columns if "pandas.period" in str(kind)}

    def _first_cells(self, places: Sequence[int]) -> list[Any]:
        """About ``FIRST_ROWS`` cells of each of some columns, as they are stored."""
        raise NotImplementedError

    @cached_property
    def numbers_per_row(self) -> int:
        """One for each plain column, and the mean length of the first cells for each column of lists."""
        places = [place for place, kind in enumerate(self.types) if holds_many_numbers(kind)]
        return len(self.names) - len(places) + mean_numbers(self._first_cells(places))

    @cached_property
    def ordered(self) -> Mapping[str, Sequence[str]]:
        """The levels of each ordered dictionary, as pandas, polars and R write their ordered categories."""
        places = [place for place, kind in enumerate(self.types) if pa.types.is_dictionary(kind) and kind.ordered]
        orders = {}
        for place, cells in zip(places, self._first_cells(places), strict=True):
            coded = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
            orders[self.names[place]] = self._spelt(place, coded.dictionary)
        return orders

    def _spelt(self, place: int, levels: Any) -> list[str]:
        """A column's declared levels, spelt as its cells are after reading, without any that means a missing value."""
        want = Wanted(place, self.names[place], as_text=True, keeps_na=True)
        cells = self._typed_chunk([want], [levels], str).columns[want.name]
        return list(dict.fromkeys(cells.drop_null().to_pylist()))

    def _typed_chunk(self, wanted: Sequence[Wanted], columns: Sequence[Any], locate: Callable[[int], str]) -> Chunk:
        pairs = zip(wanted, columns, strict=True)
        plain = [_floats_or_text(column, want, raw_durations=self.options.raw_durations) for want, column in pairs]
        chunk = self._finish(wanted, plain, len(plain[0]), locate)
        durations = [want for want, column in zip(wanted, columns, strict=True) if pa.types.is_duration(column.type)]
        chunk.signs |= {want.name: {AS_SECONDS} for want in durations if not self.options.raw_durations}
        return chunk

    @property
    def _rows_per_chunk(self) -> int:
        return max(CELLS_PER_CHUNK // max(self.numbers_per_row, 1), 256)


@contextmanager
def naming_damage(name: str) -> Iterator[None]:
    """Report Arrow's errors as damage to a file, but for a lack of memory and what the operating system reports."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        if re.search("bad_alloc|alloc of size", str(error)):  # Parquet's reader passes these on as its own.
            raise MemoryError(str(error)) from None
        raise InputError(f"{name} is cut off or damaged: {str(error).strip()}") from None


def unused_by_pandas(schema: Any) -> dict[str, str]:
    """The index and period columns that pandas's metadata marks in a file, each with why it is not a feature."""
    index = (schema.pandas_metadata or {}).get("index_columns", ())
    unused = {}
    for name, stored in zip(distinct_names(schema.names), schema, strict=True):
        if b"pandas.period" in (stored.metadata or {}).values():
            unused[name] = "dates"
        if stored.name in index:
            unused[name] = "the data frame's index"
    return unused


def _floats_or_text(column: Any, want: Wanted, *, raw_durations: bool = True) -> Any:
    """Convert an Arrow column of any type to one that a ``Chunk`` holds: floats, text, number lists or sparse rows."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        return _floats_or_text(column.dictionary, replace(want, as_text=True)).take(column.indices)
    closed = getattr(column.type, "closed", "right")
    if isinstance(column, pa.ExtensionArray) and ("pandas" in str(column.type) or is_number_list(column.type)):
        column = column.storage

    kind = column.type
    if is_number_list(kind) and not want.verbatim:
        return as_number_lists(column)
    if is_sparse_rows(kind) and not want.verbatim:
        return column

    as_text = want.as_text or want.verbatim
    if pa.types.is_duration(kind) and not raw_durations and not want.verbatim:
        seconds = pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), _IN_A_SECOND[kind.unit])
        return _floats_or_text(seconds, want)
    if pa.types.is_float32(kind) and not as_text:
        return _as_decimals(column)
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
    if pa.types.is_nested(kind):
        return as_json(column)
    if getattr(kind, "tz", None):
        return _with_offsets(column, want.name)
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Raw bytes hold nothing to use.
        return pa.nulls(len(column), pa.string())


def _as_decimals(column: Any) -> Any:
    """Single-precision numbers as the short decimals that they stand for: 0.7, and not 0.699999988."""
    stored = column.to_numpy(zero_copy_only=False)
    widened = values = stored.astype(np.float64)
    with np.errstate(all="ignore"):
        magnitudes = np.floor(np.log10(np.abs(widened)))
        for digits in _DIGITS_OF_FLOAT32:
            scales = _POWERS_OF_TEN.take((digits - 1 - magnitudes).astype(np.intp), mode="clip")
            rounded = np.rint(widened * scales) / scales
            values = np.where(rounded.astype(np.float32) == stored, rounded, values)
    return pa.array(values, from_pandas=True)


def _with_offsets(times: Any, name: str) -> Any:
    """Write the times of a zone as its clocks show them, each with its offset from UTC."""
    zone, unit = times.type.tz, times.type.unit
    offset = fixed_offset(zone)
    if offset:  # Older releases of Arrow take these for the names of places.
        local = pc.add(times.cast(pa.timestamp(unit)), pa.scalar(60 * offset, pa.duration("s")))
        return pc.binary_join_element_wise(local.cast(pa.string()), zone, "")
    try:
        return times.cast(pa.string())
    except pa.ArrowInvalid as error:
        raise InputError(
            f"The column {name!r} is in the time zone {zone!r}, which cannot be found here. Convert it to UTC. {error}"
        ) from None


def _bands(column: Any, closed: str) -> Any:
    """Write pandas's intervals as text such as "(0, 5]", as pandas does in a CSV file."""
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    bands = [band and f"{opening}{band['left']}, {band['right']}{closing}" for band in column.to_pylist()]
    return pa.array(bands, pa.string())


def _seconds(column: Any) -> Any:
    """Convert a database's time intervals to seconds, counting a month as 30 days."""
    seconds = [
        None if span is None else (30 * span.months + span.days) * SECONDS_A_DAY + span.nanoseconds / 1e9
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
    def of_arrow(cls, table: Any, name: str, options: ReadOptions) -> "MemorySource":
        """Wrap an Arrow table, with a column for each field of its structs."""
        return cls._flat(table.schema, table.columns, name, options)

    @classmethod
    def _of_values(cls, names: Iterable[str], values: Iterable[Any], name: str, options: ReadOptions) -> "MemorySource":
        columns = list(map(arrow_column, values))
        fields = [pa.field(heading, column.type) for heading, column in zip(names, columns, strict=True)]
        return cls._flat(fields, columns, name, options)

    @classmethod
    def _flat(cls, fields: Iterable[Any], columns: Sequence[Any], name: str, options: ReadOptions) -> "MemorySource":
        leaves = leaves_of(fields)
        return cls([leaf.name for leaf in leaves], [leaf.cells(columns[leaf.place]) for leaf in leaves], name, options)

    @classmethod
    def of(cls, data: Any, options: ReadOptions) -> "MemorySource":
        """Wrap a pandas, polars or Arrow table, a mapping of columns, a list of dicts, or any matrix."""
        options.refuse("a table in memory", "delimiter", "encoding", "header", "sheet", "quotes")
        if is_sparse_matrix(data):
            return cls(["matrix"], [as_sparse_rows(data)], "The sparse matrix", options)
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(data, pandas.DataFrame):
            names = list(map(unnamed if _is_numbered(data) else str, data.columns))
            return cls._of_values(names, (column for _, column in data.items()), "The data frame", options)
        if isinstance(data, list) and data and isinstance(data[0], Mapping):
            data = record_columns(data, "The table")
        if isinstance(data, Mapping):
            return cls._of_values(map(str, data), data.values(), "The table", options)
        polars = sys.modules.get("polars")
        if polars and isinstance(data, polars.LazyFrame):
            data = data.collect()
        if hasattr(data, "to_arrow") or hasattr(data, "__arrow_c_stream__"):
            try:
                table = pa.table(data.to_arrow() if hasattr(data, "to_arrow") else data)
            except (pa.ArrowException, ValueError, TypeError, OSError) as error:
                raise InputError(f"This {type(data).__name__} is no table of rows and columns: {error}") from None
            return cls.of_arrow(table, "The data frame", options)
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
        """The file's SHA-256 or, without a file, a hash of the cells that ignores the columns' names and order."""
        if self.path:
            return super().digest(files)
        mapper = thread_map if len(self.columns[0]) > _ROWS_FOR_THREADS else map
        return hashlib.sha256(b"".join(sorted(mapper(_column_digest, self.columns)))).hexdigest()

    def _first_cells(self, places: Sequence[int]) -> list[Any]:
        """The first cells of some columns; but all of a sparse matrix, whose rows vary and are cheap to count."""
        columns = [self.columns[place] for place in places]
        return [column if is_sparse_rows(column.type) else column.slice(0, FIRST_ROWS) for column in columns]

    def _cells(self, want: Wanted, start: int) -> Any:
        return self.columns[want.place].slice(start, self._rows_per_chunk)

    def _slice(self, wanted: Sequence[Wanted], start: int) -> Chunk:
        columns = [self._cells(want, start) for want in wanted]
        return self._typed_chunk(
            wanted, columns, lambda row: f"row {self.places[start + row] if self.places else start + row + 1}"
        )


def _column_digest(column: Any) -> bytes:
    cells = _floats_or_text(column, Wanted(0, ""))
    if holds_many_numbers(cells.type):
        return _lists_digest(cells)
    cells = cells.fill_null(math.nan if pa.types.is_floating(cells.type) else "")
    return hashlib.sha256(pa.record_batch([cells], [""]).serialize()).digest()


def _lists_digest(cells: Any) -> bytes:
    digest = hashlib.sha256(pc.list_value_length(cells).fill_null(-1).to_numpy().tobytes())
    if is_sparse_rows(cells.type):
        rows = as_csr(cells)
        digest.update(np.concatenate([rows.indices, [rows.shape[1]]], dtype=np.int64).tobytes())
        digest.update(rows.data.tobytes())
    else:
        digest.update(pc.list_flatten(cells).fill_null(math.nan).to_numpy().tobytes())
    return digest.digest()


def column_name(data: Any, label: object) -> str:
    """The name under which a column is read. A matrix numbers its columns from 0, as pandas does by default."""
    if not isinstance(label, str | Integral):
        raise InputError(f"Expected the name of a column; got {type(label).__name__}. Add the values to the table.")
    return unnamed(int(label)) if isinstance(label, Integral) and _is_numbered(data) else str(label)


def _is_numbered(data: Any) -> bool:
    if not hasattr(data, "columns"):
        return hasattr(data, "shape")
    are_integers = all(isinstance(name, Integral) for name in data.columns)
    return are_integers and set(data.columns) == set(range(len(data.columns)))


def arrow_column(values: Any) -> Any:
    """An Arrow array of ``values``; of their text if they are of mixed types."""
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise InputError(f"A column is a list of values; got {values!r}. For one row, pass a list of one dict.")
    if isinstance(values, np.ndarray) and values.ndim == 2:
        values = list(values)
    try:
        if np.ma.isMaskedArray(values):
            return pa.array(values.data, mask=np.ma.getmaskarray(values), from_pandas=True)
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return _mixed_column([value.tolist() if isinstance(value, np.ndarray) else value for value in values])


def _mixed_column(values: list[Any]) -> Any:
    """Convert values for which Arrow finds no one type: to a struct, to lists of numbers, or else to text."""
    present = [value for value in values if not is_missing(value)]
    if all(isinstance(value, dict) for value in present) and any(present):
        fields = record_columns(({} if is_missing(value) else value for value in values), "The table")
        return pa.StructArray.from_arrays(list(map(arrow_column, fields.values())), list(fields))
    if all(map(_is_list_of_numbers, present)):
        lists = [None if is_missing(value) else np.array(value, float) for value in values]
        return pa.array(lists, NUMBER_LIST)
    return pa.array([None if is_missing(value) else cell_text(value) for value in values], pa.string())


def _is_list_of_numbers(value: object) -> bool:
    return isinstance(value, list | tuple) and all(item is None or isinstance(item, Real) for item in value)


def cell_text(value: object) -> str:
    """A typed cell as text that no rule for decimal marks can misread."""
    if isinstance(value, list | dict):
        return json_text(value)
    if not isinstance(value, float):
        return str(value)
    text = repr(float(value)).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." and "e" not in text else text
