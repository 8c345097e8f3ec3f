"""A Dask data frame or array, a partition at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from rocfront.core.ground.errors import InputError
from rocfront.tables.lists import holds_many_numbers
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.memory import MemorySource
from rocfront.tables.sources.source import Chunk, Source, Span, Wanted


def as_frame(data: Any) -> Any:
    """A Dask array as a data frame whose columns are numbered; anything else as it is."""
    if hasattr(data, "divisions"):
        return data
    from dask import dataframe

    return dataframe.from_dask_array(data.rechunk({1: -1}) if data.ndim == 2 else data)


class DaskSource(Source):
    """A Dask data frame or array, whose partitions are computed only when they are read."""

    def __init__(self, data: Any, options: ReadOptions) -> None:
        frame = as_frame(data)
        self.options, self.details, self._partitions = options, ["Dask"], frame.to_delayed()
        self._meta = frame._meta

        # Python objects, such as lists and dicts, show their shape only in rows.
        has_objects = any(str(kind) == "object" for kind in frame.dtypes)
        model = self._first if has_objects else MemorySource.of(self._meta, options)
        self.name, self.names, self.categorical = "The Dask data frame", model.names, model.categorical
        self.types, self.headings, self.unused, self.has_nulls = model.types, model.headings, model.unused, True
        self._shape = dict(zip(self.names, self.types, strict=True)) if has_objects else None

    @cached_property
    def _first(self) -> MemorySource:
        """The first partition that has rows."""
        computed = (partition.compute() for partition in self._partitions)
        return MemorySource.of(next((rows for rows in computed if len(rows)), self._meta), self.options)

    @cached_property
    def numbers_per_row(self) -> int:
        """The numbers in a row of the first partition, which is computed for this only if the frame has lists."""
        return self._first.numbers_per_row if any(map(holds_many_numbers, self.types)) else len(self.names)

    @cached_property
    def ordered(self) -> Mapping[str, Sequence[str]]:
        """The ordered levels of the first partition. Dask may not know a column's categories before it has rows."""
        has_order = any(pa.types.is_dictionary(kind) and kind.ordered for kind in self.types)
        return self._first.ordered if has_order else {}

    def spans(self) -> list[Span]:
        """One span for each partition."""
        return [(i, i + 1) for i in range(len(self._partitions))]

    def portable(self, span: Span) -> tuple[Any, Span]:
        """The span's partition as a delayed ``MemorySource``, which the worker reads whole."""
        from dask import delayed

        reader = delayed(partial(_in_memory, options=self.options, shape=self._shape), traverse=False)
        return reader(self._partitions[span[0] if span else 0]), None

    def chunks(self, wanted: Sequence[Wanted], span: Span = None) -> Iterator[Callable[[], Chunk]]:
        """The chunks of each partition in turn. Partitions that share most of their work are computed together."""
        import dask

        partitions = self._partitions[slice(*span) if span else slice(None)]
        # After a shuffle each partition needs all the input, so one at a time would read it again and again.
        computed = dask.compute(*partitions) if _share_work(partitions) else (part.compute() for part in partitions)
        for partition in computed:
            yield from _in_memory(partition, self.options, self._shape).chunks(wanted)


def _in_memory(partition: Any, options: ReadOptions, shape: Mapping[str, Any] | None) -> MemorySource:
    """Wrap a computed partition as a source. ``shape`` lists the columns and types, since its dicts may lack keys."""
    source = MemorySource.of(partition, options)
    if shape is None:
        return source

    rows = len(partition)
    pairs = zip(source.names, source.columns, strict=True)
    filled = {name: column for name, column in pairs if column.null_count < rows}
    late = [name for name in filled if name not in shape]
    if late:
        raise InputError(
            f"The Dask data frame has the field {late[0]!r} in a later partition, and not in its first. "
            "Make each field a column of the frame."
        )
    columns = [filled[name] if name in filled else pa.nulls(rows, kind) for name, kind in shape.items()]
    return MemorySource(list(shape), columns, source.name, options)


def _share_work(partitions: list[Any]) -> bool:
    """Whether the first and the last partition are made mostly by the same tasks."""
    from dask.optimization import cull

    if len(partitions) < 3:
        return False
    first, last = (set(cull(dict(part.dask), [part.key])[0]) for part in (partitions[0], partitions[-1]))
    return len(first & last) >= max(len(partitions), len(first) / 3)
