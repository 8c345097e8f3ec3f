"""The kinds of column, and which of them each column of a table is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rocfront.columns.amount import AmountColumn
from rocfront.columns.categorical import CategoricalColumn
from rocfront.columns.column import Column, Recognition
from rocfront.columns.dates import DateColumn
from rocfront.columns.many_levels import ManyLevelsColumn
from rocfront.columns.numeric import NumericColumn
from rocfront.columns.ordered import OrderedColumn
from rocfront.columns.sparse import SparseColumn
from rocfront.columns.text import TextColumn
from rocfront.columns.vector import VectorColumn
from rocfront.core.ground.arrays import Ints
from rocfront.infer.identifiers import FEW_VALUES, ROW_NUMBERS, only_rise_or_fall
from rocfront.tables.names import unnamed

COLUMN_KINDS: dict[str, type[Column]] = {
    "text": TextColumn,
    "ordered": OrderedColumn,
    "categorical": CategoricalColumn,
    "many-levels": ManyLevelsColumn,
    "numeric": NumericColumn,
    "amount": AmountColumn,
    "date": DateColumn,
    "vector": VectorColumn,
    "sparse": SparseColumn,
}
"""By their tags, from the most general. A column is of the last kind that recognises it."""


def recognised(name: str, written: Any, row_numbers: Ints) -> Recognition:
    """Decide a column's kind from a sample of its cells, taken from the rows ``row_numbers``."""
    if written.null_count == len(written):
        return Recognition(None, "empty")

    opinions = (kind.recognise(name, written, row_numbers) for kind in reversed(COLUMN_KINDS.values()))
    return next(filter(None, opinions))


def recognise_columns(columns: Mapping[str, Any], row_numbers: Ints) -> dict[str, Recognition]:
    """Decide each column's kind, and then use the other columns to settle which are row numbers."""
    kinds = {name: recognised(name, written, row_numbers) for name, written in columns.items()}

    # A data frame's index is saved without a name beside columns that have one, and may have been shuffled.
    first = unnamed(0)
    may_be_index = kinds.get(first) == Recognition(NumericColumn(first), "whole numbers")
    others_have_names = any(not name.startswith("column_") for name in kinds)
    if may_be_index and others_have_names and len(pc.unique(columns[first])) == len(row_numbers) > FEW_VALUES:
        kinds[first] = Recognition(None, ROW_NUMBERS)

    # A lone column that counts the rows may be a dose or a time, in a table sorted by it.
    if list(kinds.values()) == [Recognition(None, ROW_NUMBERS)]:
        return {name: Recognition(NumericColumn(name), "whole numbers") for name in kinds}
    return kinds


def without_counters(
    kinds: dict[str, Recognition], columns: Mapping[str, Any], labels: Ints, places: Ints
) -> dict[str, Recognition]:
    """In a table that is sorted by its label, leave out whole numbers that only rise: they give the label away."""
    used = {name: kind.column for name, kind in kinds.items() if kind.column is not None}
    rows = np.argsort(places)
    rows = rows[labels[rows] >= 0]
    is_sorted = np.count_nonzero(np.diff(labels[rows])) < len(np.unique(labels[rows]))
    if not is_sorted or len(rows) <= FEW_VALUES or len(used) < 2:
        return kinds

    counter = Recognition(None, f"{ROW_NUMBERS}, in a table that is sorted by its label")
    numbers = {name: column.parse(columns[name])[rows] for name, column in used.items() if not column.is_text}
    return kinds | {name: counter for name, values in numbers.items() if only_rise_or_fall(values)}
