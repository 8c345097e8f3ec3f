"""Whether neighbours look alike only because the table is sorted by a column that the rule does not read."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.core.ground.arrays import Ints
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.examples import Examples
from rocfront.dataset.runner import Runner
from rocfront.infer.autocorrelation import with_order
from rocfront.tables.levels import value_codes
from rocfront.tables.lists import holds_many_numbers
from rocfront.tables.table import Batch, ColumnQuery
from rocfront.tables.times import look_like_dates

_MOST_COLUMNS = 200
_MOST_RUNS = 200

_Starts = dict[str, list[tuple[int, Any]]]
"""For each column with few runs of equal cells: the place at which each run starts, and its cell."""


def with_table_order(
    examples: Examples, given: Scorer | None, runner: Runner, places: Ints, unread: Collection[str]
) -> Examples:
    """``with_order``, for examples that stood at ``places``. It reads the ``unread`` columns only if it must."""
    ordered = with_order(examples, given)
    names = tuple(name for name in runner.table.names if name in unread)[:_MOST_COLUMNS]
    if ordered.order is None or examples.times is not None or not names:
        return ordered

    starts = runner.fold(ColumnQuery(names, frozenset(names)), _starts, _joined, "Reading")
    # In a table that is sorted by its label first, each level comes twice.
    keys = [runs for runs in starts.values() if len(runs) <= 2 * len({cell for _, cell in runs})]
    ends = np.unique([place for runs in keys for place, _ in runs])
    return with_order(examples, given, np.searchsorted(ends, places, side="right"))


def _starts(batch: Batch) -> _Starts:
    starts = {}
    for name, column in batch.chunk.columns.items():
        if holds_many_numbers(column.type):
            continue
        codes = value_codes(column)
        rows = np.append(0, np.flatnonzero(np.diff(codes)) + 1)
        if len(rows) > _MOST_RUNS:
            continue
        cells = column.take(rows).cast(pa.string())
        if not look_like_dates(cells).any():  # Rows in order of date are a series.
            starts[name] = list(zip(batch.places[rows].tolist(), cells.to_pylist(), strict=True))
    return starts


def _joined(earlier: _Starts, later: _Starts) -> _Starts:
    joined = {}
    for name in earlier.keys() & later.keys():
        goes_on = earlier[name][-1][1] == later[name][0][1]
        joined[name] = earlier[name] + later[name][goes_on:]
    return {name: runs for name, runs in joined.items() if len(runs) <= _MOST_RUNS}
