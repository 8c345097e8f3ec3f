"""The same passes on Dask. Workers are sent paths and offsets, read their own parts, and return summaries."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial, reduce
from itertools import accumulate
from typing import Any

from rocfront.core.ground.errors import InputError, whole
from rocfront.core.ground.progress import tracked
from rocfront.dataset.runner import Result, Runner
from rocfront.tables.conditions import Condition
from rocfront.tables.sources.dask_frame import DaskSource
from rocfront.tables.sources.source import Source, Span
from rocfront.tables.table import Batch, ColumnQuery, Part, Table

_LOOPBACK = "127.0.0.1"
_PATIENCE_SECONDS = 15


@contextmanager
def runner_for(table: Table, workers: int | None = None, scheduler: Any = None) -> Iterator[Runner]:
    """Threads by default; else a new local cluster, or the one at an address or behind a client."""
    if workers is not None and scheduler is not None:
        raise InputError("--workers starts a cluster and --scheduler joins one. Give only one of them.")
    if workers is None and scheduler is None:
        # A Dask collection runs wherever the user's Dask runs.
        yield ClusterRunner(table, None) if isinstance(table.sources[0], DaskSource) else Runner(table)
        return
    try:
        import distributed
    except ImportError:
        raise InputError(
            "A cluster needs Dask, which is an extra. In rocfront's folder, run: pip install '.[dask]'"
        ) from None
    with ExitStack() as stack:
        if workers is not None:
            stack.enter_context(_environment_kept())
            with _interrupts_deferred():
                scheduler = stack.enter_context(_local_cluster(whole("--workers", workers)))
        if not isinstance(scheduler, distributed.Client):
            try:
                scheduler = stack.enter_context(
                    distributed.Client(scheduler, timeout=_PATIENCE_SECONDS, set_as_default=False)
                )
            except (OSError, ValueError) as error:
                raise InputError(f"There is no Dask scheduler at {scheduler}: {error}") from None
        try:
            yield ClusterRunner(table, scheduler)
        except distributed.KilledWorker as error:
            raise InputError(f"Workers kept dying on one part of the table; they may lack memory. {error}") from None


def _local_cluster(workers: int) -> Any:
    """A cluster on the loopback address only. By default Dask binds every interface, its dashboard included."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host=_LOOPBACK,
        dashboard_address=f"{_LOOPBACK}:0",
        worker_dashboard_address=f"{_LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


@contextmanager
def _environment_kept() -> Iterator[None]:
    """Dask limits its workers' threads by setting variables in this process, and leaves them set."""
    import dask

    before = {name: os.environ.get(name) for name in dask.config.get("distributed.nanny.pre-spawn-environ", {})}
    before |= {name: os.environ.get(name) for name in ("PYTHONHASHSEED", "DASK_PARENT")}
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """A half-started cluster cannot be closed, so an interrupt waits until the end of this block.

    A terminal sends Ctrl-C to the workers too. They inherit it blocked, and leave the closing to this process.
    """
    if threading.current_thread() is not threading.main_thread() or not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Starting it would lift the block.
    caught: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(stop, lambda number, frame: caught.append(number)) for stop in stops]
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for stop, handler in zip(stops, handlers, strict=True):
            signal.signal(stop, handler)
        for number in caught[:1]:
            signal.raise_signal(number)


class ClusterRunner(Runner):
    """A runner that folds on Dask: through ``client``, or on Dask's current scheduler if that is None."""

    def __init__(self, table: Table, client: Any) -> None:
        super().__init__(table)
        self._client = client
        self._parts: list[Part] | None = None

    def over(self, table: Table) -> "ClusterRunner":
        """The same cluster, for another table."""
        return ClusterRunner(table, self._client)

    def fold(
        self,
        request: ColumnQuery,
        function: Callable[[Batch], Result],
        combine: Callable[[Result, Result], Result],
        task: str,
    ) -> Result:
        """Reduce each part of the table on a worker, and combine the parts' results here, in order."""
        self.table.parts(request)
        results = self._run(self._numbered_parts(request), partial(_fold_part, request, function, combine), task)
        return self._combined(results, combine)

    def _numbered_parts(self, request: ColumnQuery) -> list[Part]:
        """Rows are chosen by their numbers, so each part must know how many rows come before it."""
        if self._parts is None:
            self._parts = []
            for file, source in enumerate(self.table.sources):
                parts = [Part(source, file, span, where=self.table.where) for span in source.spans()]
                counting = partial(_fold_part, ColumnQuery((), verbatim=request.columns[:1]), len, int.__add__)
                starts = accumulate(map(sum, self._run(parts[:-1], counting, "Counting rows")), initial=0)
                self._parts += [replace(part, first_row=start) for part, start in zip(parts, starts, strict=False)]
        return self._parts

    def _run(self, parts: list[Part], job: Callable[..., list[Result]], task: str) -> Iterator[list[Result]]:
        """Run ``job`` on each part, a few parts at a time, so that few results wait to be combined."""
        import dask

        threads = sum(self._client.nthreads().values()) if self._client else os.cpu_count() or 1
        size = 4 * max(threads, 1)

        def results() -> Iterator[list[Result]]:
            for start in range(0, len(parts), size):
                wave = []
                for part in parts[start : start + size]:
                    source, span = part.source.portable(part.span)
                    wave.append(
                        dask.delayed(_Task(job, part.file, span, part.first_row, part.where), traverse=False)(source)
                    )
                yield from dask.compute(*wave, scheduler=self._client)

        return iter(tracked(results(), task, len(parts)))


class _Task:
    """An opaque call, which Dask neither takes apart nor hashes."""

    def __init__(
        self, job: Callable[[Part], Any], file: int, span: Span, first_row: int, where: tuple[Condition, ...]
    ) -> None:
        self.job, self.place = job, (file, span, first_row, where)

    def __call__(self, source: Source) -> Any:
        if source.path is not None and not source.path.exists():
            raise InputError(
                f"A worker cannot see {source.name} at {source.path}. Every worker needs the same path to it."
            )
        return self.job(Part(source, *self.place))


def _fold_part(
    request: ColumnQuery, function: Callable[[Batch], Result], combine: Callable[[Result, Result], Result], part: Part
) -> list[Result]:
    """The part's result in a list, which is empty if the part is."""
    results = (function(batch) for batch in part.batches(request, map) if len(batch))
    return [reduce(combine, results, first) for first in results]
