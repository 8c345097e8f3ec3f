"""Progress reports from long jobs, sent to whichever listener the caller has installed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Listener(Protocol):
    """Anything that shows progress, such as a progress bar."""

    def track(self, items: Iterable[Item], task: str, total: int | None) -> Iterator[Item]:
        """Yield ``items`` while showing the progress of ``task``. ``total`` is their number, if known."""


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def tracked(items: Iterable[Item], task: str, total: int | None) -> Iterable[Item]:
    """Iterate over ``items``, and report progress towards ``total`` if a listener is installed."""
    listener = _listener.get()
    return items if listener is None else listener.track(items, task, total)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send progress to ``listener`` within a ``with`` block. None turns progress off."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
