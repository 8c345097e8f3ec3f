"""Parquet, a batch at a time."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet

from rocfront.core.ground.errors import InputError
from rocfront.tables.digests import Digests
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import TypedSource
from rocfront.tables.sources.source import Chunk, Span, Wanted

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class ParquetSource(TypedSource):
    """One Parquet file, with a constant column for each partition folder that it lies in."""

    def __init__(self, path: Path, name: str, options: ReadOptions, partitions: Mapping[str, str | None]) -> None:
        """``partitions`` are columns that have one value in this file."""
        options.refuse(f"{name}, which is Parquet", "delimiter", "encoding", "header", "sheet", "quotes")
        self.name, self.path, self.options, self.details = name, path.absolute(), options, ["Parquet"]
        with self._open() as file:
            schema = file.schema_arrow
            sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        self._stored, self._first_rows = schema.names, [0, *accumulate(sizes)]

        added = {column: value for column, value in partitions.items() if column not in schema.names}
        self._constants = list(added.values())
        self._set_names([*schema.names, *added], [*schema.types, *[pa.string()] * len(added)])
        self.partitions = self.names[len(schema.names) :]

        # Without pandas loaded, its types and its index are known only from the notes that it leaves.
        unused = dict(self.unused)
        index = (schema.pandas_metadata or {}).get("index_columns", ())
        for column, stored in zip(self.names, schema, strict=False):
            if b"pandas.period" in (stored.metadata or {}).values():
                unused[column] = "dates"
            if stored.name in index:
                unused[column] = "the data frame's index"
        self.unused = unused

    def digest(self, files: Digests) -> str | None:
        """Two partitions may store the same cells, and still hold different rows."""
        stored = super().digest(files)
        return hashlib.sha256(f"{stored}{self._constants}".encode()).hexdigest() if self._constants else stored

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            # Without these two settings, memory grows with the size of a row group.
            with parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 20) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.name} is cut off or damaged: {str(error).strip()}") from None

    def spans(self) -> list[Span]:
        """One span for each row group."""
        return [(group, group + 1) for group in range(len(self._first_rows) - 1)]

    def expected_chunks(self) -> int:
        """An estimate from the number of rows in the file's metadata."""
        return self._first_rows[-1] // self._rows_per_chunk + 1

    def chunks(self, wanted: Sequence[Wanted], span: Span = None) -> Iterator[Callable[[], Chunk]]:
        """Batches of the span's row groups. Only the wanted columns are read, where their names allow that."""
        groups = range(*(span or (0, len(self._first_rows) - 1)))
        # Parquet selects columns by name, which picks out one only if no two share it.
        by_name = len(set(self._stored)) == len(self._stored) and not any("." in name for name in self._stored)
        places = [want.place for want in wanted if want.place < len(self._stored)]
        names = list(dict.fromkeys(self._stored[place] for place in places or [0])) if by_name else None
        start = self._first_rows[groups.start]
        with self._open() as file:
            for batch in file.iter_batches(self._rows_per_chunk, groups, names, use_threads=False) if groups else ():
                columns = [self._cells(batch, want.place, by_name=by_name) for want in wanted]
                yield partial(self._typed_chunk, wanted, columns, partial(_row, start))
                start += batch.num_rows

    def _cells(self, batch: Any, place: int, *, by_name: bool) -> Any:
        if place >= len(self._stored):
            return pa.repeat(pa.scalar(self._constants[place - len(self._stored)], pa.string()), batch.num_rows)
        return batch.column(self._stored[place] if by_name else place)


def _row(start: int, row: int) -> str:
    return f"row {start + row + 1}"


def read_parquet(path: Path, name: str, options: ReadOptions, expected: Collection[str]) -> ParquetSource:
    """Open a single Parquet file, which has no partition columns."""
    return ParquetSource(path, name, options, {})


def read_folder(folder: Path, options: ReadOptions) -> list[ParquetSource]:
    """A data set in parts, with a column for each level of folders such as site=north."""
    sources = []
    for path in _parts(folder):
        pairs = (part.partition("=") for part in path.parent.relative_to(folder).parts)
        partitions = {unquote(name): None if value == _NO_VALUE else unquote(value) for name, _, value in pairs}
        sources.append(ParquetSource(path, str(path), options, partitions))
    if not sources:
        raise InputError(f"{folder} is a folder without Parquet files. Name the files in it, as in {folder / '*.csv'}.")
    return sources


def _parts(folder: Path) -> Iterator[Path]:
    """Writers mark what is no data with a leading dot or underscore."""
    for path in sorted(folder.iterdir()):
        if path.is_dir() and "=" in path.name:
            yield from _parts(path)
        elif path.is_file() and path.suffix.lower() in (".parquet", ".parq", ".pq", "") and path.name[0] not in "._":
            yield path
