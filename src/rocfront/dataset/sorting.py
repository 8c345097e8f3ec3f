"""What the columns that a rule does not read say about its rows' order: they may be sort keys, or dates."""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.examples import Examples
from rocfront.dataset.drawn import joined_columns
from rocfront.dataset.runner import Runner
from rocfront.infer.autocorrelation import are_neighbours_alike, in_order
from rocfront.infer.periods import times_of
from rocfront.tables.levels import value_codes
from rocfront.tables.lists import holds_many_numbers
from rocfront.tables.numbers import as_floats
from rocfront.tables.table import Batch, ColumnQuery

_MOST_COLUMNS = 200
_ROWS_TO_RECOGNISE = 2000


def with_table_order(
    examples: Examples,
    given: Scorer | None,
    runner: Runner,
    places: Ints,
    unread: Collection[str],
    *,
    prevalence: bool = False,
) -> Examples:
    """``with_order``, for examples that stood at the rising ``places`` of a table with some ``unread`` columns.

    It passes over those columns only if they hold dates, or if the rows seem to be a series.
    """
    is_series = are_neighbours_alike(examples, given)
    readable = set(unread).intersection(*(source.names for source in runner.table.sources))
    names = [name for name in runner.table.names if name in readable][:_MOST_COLUMNS]
    if names and not is_series:
        names = _dated(runner, names)
    columns = _read_at(runner, names, places) if names else {}

    dates = [times for name, cells in columns.items() if (times := times_of(name, cells)) is not None]
    if is_series and columns:
        is_series = are_neighbours_alike(examples, given, list(map(_as_numbers, columns.values())), dates)
    return in_order(examples, given, is_series=is_series, dates=dates, prevalence=prevalence)


def _dated(runner: Runner, names: list[str]) -> list[str]:
    """Those of some columns whose first rows hold dates."""
    first = next(filter(len, runner.table.batches(ColumnQuery(tuple(names)))), None)
    columns = {} if first is None else _plain_columns(first)
    spread = {name: cells[:: len(cells) // _ROWS_TO_RECOGNISE + 1] for name, cells in columns.items()}
    return [name for name, cells in spread.items() if times_of(name, cells) is not None]


def _plain_columns(batch: Batch) -> dict[str, Any]:
    return {name: cells for name, cells in batch.chunk.columns.items() if not holds_many_numbers(cells.type)}


def _read_at(runner: Runner, names: list[str], places: Ints) -> dict[str, Any]:
    """The Arrow cells of some columns at the rising ``places``; or no column, if the table no longer has those rows."""
    parts = runner.fold(ColumnQuery(tuple(names)), partial(_cells_at, places), list.__add__, "Reading")
    columns = {name: joined_columns([part[name] for part in parts]) for name in parts[0]}
    return {name: cells for name, cells in columns.items() if len(cells) == len(places)}


def _cells_at(places: Ints, batch: Batch) -> list[dict[str, Any]]:
    rows = np.flatnonzero(np.isin(batch.places, places))
    return [{name: cells.take(rows) for name, cells in _plain_columns(batch).items()}]


def _as_numbers(cells: Any) -> Floats:
    """A column's numbers, or else its levels' codes."""
    return as_floats(cells)[0] if pa.types.is_floating(cells.type) else value_codes(cells).astype(float)
