"""Parquet, a batch at a time."""

import hashlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from rocfront.tables.digests import Digests
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import FIRST_ROWS, TypedSource, naming_damage, unused_by_pandas
from rocfront.tables.sources.nesting import leaves_of
from rocfront.tables.sources.source import Chunk, Span, Wanted

Partitions = dict[str, str | None]
"""The value that each partition column has throughout one file."""


class ParquetSource(TypedSource):
    """One Parquet file, with a constant column for each partition folder that it lies in.

    If it is part of a table with the Arrow schema ``whole``, the columns of that which it lacks are missing throughout.
    """

    def __init__(
        self, path: Path, name: str, options: ReadOptions, partitions: Partitions | None = None, whole: Any = ()
    ) -> None:
        options.refuse(f"{name}, which is Parquet", "delimiter", "encoding", "header", "sheet", "quotes")
        self.name, self.path, self.options, self.details = name, path.absolute(), options, ["Parquet"]
        with self._open() as file:
            schema = file.schema_arrow
            sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        self._stored, self._first_rows = schema.names, [0, *accumulate(sizes)]

        self._leaves = leaves_of(schema)
        names, types = [leaf.name for leaf in self._leaves], [leaf.type for leaf in self._leaves]
        added = {column: value for column, value in (partitions or {}).items() if column not in names}
        lacking = [leaf for leaf in leaves_of(whole) if leaf.name not in (*names, *added)]
        self._constants = [*[None] * len(lacking), *added.values()]
        names, types = names + [leaf.name for leaf in lacking], types + [leaf.type for leaf in lacking]
        self._set_names([*names, *added], [*types, *[pa.string()] * len(added)])
        self.partitions = self.names[len(names) :]
        self.unused = {**self.unused, **unused_by_pandas(schema)}

    def digest(self, files: Digests) -> str | None:
        """A SHA-256 of the file and its partition values, since two partitions may store the same cells."""
        stored = super().digest(files)
        return hashlib.sha256(f"{stored}{self._constants}".encode()).hexdigest() if self._constants else stored

    @contextmanager
    def _open(self) -> Iterator[Any]:
        # Without these two settings, memory grows with the size of a row group.
        with naming_damage(self.name), parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 20) as file:
            yield file

    def spans(self) -> list[Span]:
        """One span for each row group."""
        return [(group, group + 1) for group in range(len(self._first_rows) - 1)]

    def expected_chunks(self) -> int:
        """An estimate from the number of rows in the file's metadata."""
        return self._first_rows[-1] // self._rows_per_chunk + 1

    def chunks(self, wanted: Sequence[Wanted], span: Span = None) -> Iterator[Callable[[], Chunk]]:
        """Batches of the span's row groups. Only the wanted columns are read, where their names allow that."""
        groups = range(*(span or (0, len(self._first_rows) - 1)))
        start = self._first_rows[groups.start]
        for columns in self._batches([want.place for want in wanted], groups, self._rows_per_chunk):
            yield partial(self._typed_chunk, wanted, columns, partial(_row, start))
            start += len(columns[0])

    def _first_cells(self, places: Sequence[int]) -> list[Any]:
        if not places:
            return []
        with closing(self._batches(places, range(len(self._first_rows) - 1), FIRST_ROWS)) as batches:
            return next(batches, None) or [pa.nulls(0, self.types[place]) for place in places]

    def _batches(self, places: Sequence[int], groups: range, rows: int) -> Generator[list[Any], None, None]:
        """The columns at some places, a batch at a time."""
        # Parquet selects columns by name, which picks out one only if no two share it.
        by_name = len(set(self._stored)) == len(self._stored) and not any("." in name for name in self._stored)
        stored = [self._leaves[place].place for place in places if place < len(self._leaves)]
        names = list(dict.fromkeys(self._stored[place] for place in stored or [0])) if by_name else None
        # Arrow cannot join the dictionaries of two row groups within a nested column.
        has_nested_levels = any(leaf.path and pa.types.is_dictionary(leaf.type) for leaf in self._leaves)
        runs = [[group] for group in groups] if has_nested_levels else [list(groups)]
        with self._open() as file:
            for run in filter(None, runs):
                for batch in file.iter_batches(rows, run, names, use_threads=False):
                    yield [self._cells(batch, place, by_name=by_name) for place in places]

    def _cells(self, batch: Any, place: int, *, by_name: bool) -> Any:
        if place >= len(self._leaves):
            return pa.repeat(pa.scalar(self._constants[place - len(self._leaves)], self.types[place]), batch.num_rows)
        leaf = self._leaves[place]
        return leaf.cells(batch.column(self._stored[leaf.place] if by_name else leaf.place))


def _row(start: int, row: int) -> str:
    return f"row {start + row + 1}"
