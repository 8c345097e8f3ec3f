"""A way for long jobs to say how far they are, without knowing who listens."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Listener(Protocol):
    def track(self, items: Iterable[Item], task: str, total: int | None) -> Iterator[Item]: ...


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def tracked(items: Iterable[Item], task: str, total: int | None) -> Iterable[Item]:
    """``items``, counted off against ``total`` if anyone is listening."""
    listener = _listener.get()
    return items if listener is None else listener.track(items, task, total)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
