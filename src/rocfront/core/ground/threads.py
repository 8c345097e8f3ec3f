"""A parallel ``map`` on a thread pool, with BLAS held to one thread so that the two do not compete for cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator
from itertools import chain, islice
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  SciPy's BLAS must be loaded before threadpoolctl looks for it.
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


class _OneBlasThread(ContextDecorator):
    """Hold BLAS to one thread: waking more costs ten times a small factorisation.

    The limit belongs to the process, so it is counted, and the last holder to leave restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._libraries: list[Any] | None = None
        self._limits: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if self._libraries is None:
                self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
            if self._holders == 0:
                self._limits = [library.get_num_threads() for library in self._libraries]
                for library in self._libraries:
                    library.set_num_threads(1)
            self._holders += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                for library, limit in zip(self._libraries or (), self._limits, strict=True):
                    library.set_num_threads(limit)


one_blas_thread = _OneBlasThread()


def thread_count() -> int:
    """The cores this process may use, or fewer if ``OMP_NUM_THREADS`` says so, as joblib's workers do."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(asked)) if asked.isdecimal() and int(asked) > 0 else cores


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """``map`` on every core, in order, reading only a few items ahead. A nested call runs in place."""
    items = iter(items)
    first = list(islice(items, 2))
    threads = 1 if len(first) < 2 or getattr(_worker, "busy", False) else thread_count()
    with one_blas_thread:
        if threads == 1:
            yield from map(function, chain(first, items))
            return
        pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "busy", True))
        running: deque[Future[Result]] = deque()
        try:
            for item in chain(first, items):
                running.append(pool.submit(function, item))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
