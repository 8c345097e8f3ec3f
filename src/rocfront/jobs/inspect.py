"""How a table is read, and the table as it is read."""

from typing import Any

import pyarrow as pa

from rocfront.dataset.reading import ReadTable, SampleSize, query_for, read_once
from rocfront.dataset.runner import Runner
from rocfront.dataset.subset import narrowed
from rocfront.infer.plan import TablePlan
from rocfront.model.reading import Reading
from rocfront.options.request import Request


def inspect_table(runner: Runner, request: Request) -> Reading:
    """Each column's kind, and the classes. Without a target, the last column is one if it has two values."""
    runner, plan = narrowed(runner, TablePlan.of(request, runner.table))
    plan = plan.with_target_guessed(runner.table)
    return read_once(runner, plan, SampleSize(), runner.table.start_digests(), None).reading


def inspect_columns(runner: Runner, request: Request) -> ReadTable:
    """What each column is, for a caller that only converts them: no target is guessed, and nothing is hashed."""
    return read_once(runner, TablePlan.of(request, runner.table), SampleSize(), None, None)


def typed_table(runner: Runner, request: Request) -> tuple[Any, Reading]:
    """Every row as a ``pyarrow.Table``: float64 for the columns of numbers, and text for the rest."""
    table, read = runner.table, inspect_columns(runner, request)
    numeric = {column.name: column for column in read.encoding.columns if not column.is_text}
    query = query_for(table, TablePlan(Request()), table.names, set(table.names) - numeric.keys())

    parts = []
    for batch in table.batches(query):
        numbers = {name: pa.array(column.parse(batch[name]), from_pandas=True) for name, column in numeric.items()}
        parts.append(pa.table({name: numbers.get(name, batch[name]) for name in table.names}))
    return pa.concat_tables(parts), read.reading
