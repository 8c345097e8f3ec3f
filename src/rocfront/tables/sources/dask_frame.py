"""A Dask data frame or array, a partition at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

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
        empty = MemorySource.of(frame._meta, options)
        self.name, self.names, self.categorical = "The Dask data frame", empty.names, empty.categorical
        self.types, self.headings, self.unused, self.has_nulls = empty.types, empty.headings, empty.unused, True
        self.options, self.details, self._partitions = options, ["Dask"], frame.to_delayed()

    def spans(self) -> list[Span]:
        """One span for each partition."""
        return [(i, i + 1) for i in range(len(self._partitions))]

    def portable(self, span: Span) -> tuple[Any, Span]:
        """The span's partition as a delayed ``MemorySource``, which the worker reads whole."""
        from dask import delayed

        return delayed(_in_memory)(
            self._partitions[span[0] if span else 0], delayed(self.options, traverse=False)
        ), None

    def chunks(self, wanted: Sequence[Wanted], span: Span = None) -> Iterator[Callable[[], Chunk]]:
        """The chunks of each partition in turn. Partitions that share most of their work are computed together."""
        import dask

        partitions = self._partitions[slice(*span) if span else slice(None)]
        # After a shuffle each partition needs all the input, so one at a time would read it again and again.
        computed = dask.compute(*partitions) if _share_work(partitions) else (part.compute() for part in partitions)
        for partition in computed:
            yield from _in_memory(partition, self.options).chunks(wanted)


def _in_memory(partition: Any, options: ReadOptions) -> MemorySource:
    return MemorySource.of(partition, options)


def _share_work(partitions: list[Any]) -> bool:
    """Whether the first and the last partition are made mostly by the same tasks."""
    from dask.optimization import cull

    if len(partitions) < 3:
        return False
    first, last = (set(cull(dict(part.dask), [part.key])[0]) for part in (partitions[0], partitions[-1]))
    return len(first & last) >= max(len(partitions), len(first) / 3)
