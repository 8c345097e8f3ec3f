"""Passes over a table's batches on this machine's threads. ``cluster`` has the same on Dask."""

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import chain
from typing import TypeVar

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.progress import tracked
from rocfront.core.ground.threads import thread_map
from rocfront.tables.table import Batch, ColumnQuery, Table

Result = TypeVar("Result")


class Runner:
    """Applies a function to each batch of a table, on this machine's threads."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def over(self, table: Table) -> "Runner":
        """A runner like this one, for another table."""
        return Runner(table)

    def each(self, request: ColumnQuery, function: Callable[[Batch], Result], task: str) -> Iterable[Result]:
        """``function`` of each batch, in order, with only a few in memory at once."""
        return tracked(thread_map(function, self.table.batches(request)), task, self.table.expected_batches())

    def fold(
        self,
        request: ColumnQuery,
        function: Callable[[Batch], Result],
        combine: Callable[[Result, Result], Result],
        task: str,
    ) -> Result:
        """Combine ``function`` of each batch, in order. ``combine`` may reuse its first argument."""
        found = self.each(request, lambda batch: [function(batch)] if len(batch) else [], task)
        return self._combined(found, combine)

    def _combined(self, found: Iterable[list[Result]], combine: Callable[[Result, Result], Result]) -> Result:
        """Each list holds a result, or nothing where there were no rows."""
        results = chain.from_iterable(found)
        for first in results:
            return reduce(combine, results, first)
        where = f" where {' and '.join(map(str, self.table.where))}" if self.table.where else ""
        raise InputError(f"{self.table.name} has no rows{where}.")
