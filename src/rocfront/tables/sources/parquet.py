"""Parquet, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from rocfront.core.ground.errors import InputError
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import TypedSource
from rocfront.tables.sources.source import Chunk, Span, Wanted


class ParquetSource(TypedSource):
    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        options.refuse(f"{name}, which is Parquet", "delimiter", "encoding", "header", "sheet")
        self.name, self.path, self.options, self.details = name, path.absolute(), options, ["Parquet"]
        with self._open() as file:
            schema = file.schema_arrow
            sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        self._stored, self._first_rows = schema.names, [0, *accumulate(sizes)]
        self._set_names(schema.names, schema.types)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            # Without these two settings, memory grows with the size of a row group.
            with parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 20) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.name} is cut off or damaged: {str(error).strip()}") from None

    def spans(self) -> list[Span]:
        return [(group, group + 1) for group in range(len(self._first_rows) - 1)]

    def expected_chunks(self) -> int:
        return self._first_rows[-1] // self._rows_per_chunk + 1

    def chunks(self, wanted: Sequence[Wanted], span: Span = None) -> Iterator[Callable[[], Chunk]]:
        groups = range(*(span or (0, len(self._first_rows) - 1)))
        # Parquet selects columns by name, which picks out one only if no two share it.
        by_name = len(set(self._stored)) == len(self._stored) and not any("." in name for name in self._stored)
        names = list(dict.fromkeys(self._stored[want.place] for want in wanted)) if by_name else None
        start = self._first_rows[groups.start]
        with self._open() as file:
            for batch in file.iter_batches(self._rows_per_chunk, groups, names, use_threads=False) if groups else ():
                columns = [batch.column(self._stored[want.place] if by_name else want.place) for want in wanted]
                yield partial(self._typed_chunk, wanted, columns, partial(_row, start))
                start += batch.num_rows


def _row(start: int, row: int) -> str:
    return f"row {start + row + 1}"
