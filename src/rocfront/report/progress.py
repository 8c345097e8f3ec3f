"""Progress on standard error: a bar on a terminal, and an occasional line in a log. Quick tasks show nothing."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from rocfront.core.ground.progress import Item, listening

_BAR_AFTER_SECONDS = 0.5
_SECONDS_BETWEEN_LINES = 2.0


def showing_progress(shown: bool = True) -> AbstractContextManager[None]:
    """A context in which long tasks show their progress on standard error, unless ``shown`` is false."""
    return listening(_Progress() if shown else None)


class _Progress:
    def __init__(self) -> None:
        self._last_shown = time.monotonic()
        self._busy = False
        self._rounds = Counter[str]()

    def track(self, items: Iterable[Item], task: str, total: int | None) -> Iterator[Item]:
        if self._busy:  # One bar at a time: the outer task's.
            yield from items
            return
        self._rounds[task] += 1
        if self._rounds[task] > 1:  # Otherwise a repeated task's progress would seem to go backwards.
            task = f"{task}, round {self._rounds[task]}"

        self._busy, bar, terminal = True, None, sys.stderr.isatty() or "ipykernel" in sys.modules
        try:
            with ExitStack() as stack:
                for done, item in enumerate(items, 1):
                    waited = time.monotonic() - self._last_shown
                    if terminal and (bar or waited > _BAR_AFTER_SECONDS):
                        bar = bar or stack.enter_context(_bar(task, total))
                        bar.update(bar.task_ids[0], completed=done)
                    elif waited > _SECONDS_BETWEEN_LINES:
                        sys.stderr.write(f"{task}: {f'{min(done / total, 1):.0%}' if total else f'part {done}'}\n")
                        self._last_shown = time.monotonic()
                    yield item
        finally:
            self._busy = False


def _bar(task: str, total: int | None) -> Any:
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task(task, total=total)
    return bar
