"""Columns whose cells are lists: of numbers, which stay lists; or of anything else, which become JSON text."""

import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Bools
from rocfront.tables.numbers import matches
from rocfront.tables.sparse_rows import is_sparse_rows

NUMBER_LIST = pa.large_list(pa.float64())
"""The type in which a list of numbers arrives. A missing value within a list is null."""

_ENTRY = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e(?:-\d+|\+?\d\d?))?|nan|null|none"
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
_NUMBERS = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)


def is_number_list(arrow_type: Any) -> bool:
    """Whether an Arrow type is any kind of list of numbers. Lists that are all empty count."""
    stored = getattr(arrow_type, "storage_type", arrow_type)
    return isinstance(stored, _LISTS) and any(is_kind(stored.value_type) for is_kind in _NUMBERS)


def holds_many_numbers(arrow_type: Any) -> bool:
    """Whether each cell of this type is a list of numbers or a row of a sparse matrix."""
    return is_number_list(arrow_type) or is_sparse_rows(arrow_type)


def as_number_lists(column: Any) -> Any:
    """Any array of lists of numbers as a ``NUMBER_LIST``, with null for NaN."""
    values = pc.list_flatten(column)
    if pa.types.is_decimal(values.type):  # Arrow's own cast does not round to the nearest float.
        values = values.cast(pa.string())
    values = values.cast(pa.float64(), safe=False)
    values = pc.if_else(pc.is_nan(values), None, values)

    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    starts = pa.array(np.concatenate([[0], np.cumsum(lengths)]), pa.int64())
    return pa.LargeListArray.from_arrays(starts, values, mask=column.is_null())


def json_text(value: object) -> str:
    """A nested value as JSON. What JSON has no form for, such as a date, is given as its text."""
    return json.dumps(value, ensure_ascii=False, default=str)


def as_json(column: Any) -> Any:
    """Each cell of a nested array as JSON text, and null where it is missing."""
    return pa.array([None if cell is None else json_text(cell) for cell in column.to_pylist()], pa.string())


def mean_numbers(columns: Iterable[Any]) -> int:
    """How many numbers a row holds in some columns of lists: the sum of their mean lengths, each 1 or more."""
    total = 0
    for column in columns:
        stored = column.cast(getattr(column.type, "storage_type", column.type))
        total += math.ceil(pc.mean(pc.list_value_length(stored)).as_py() or 1)
    return total


def written_as_lists(cells: Any) -> Bools:
    """Which cells of text are lists of numbers, such as [0.1, 0.2] or [0.1 0.2]."""
    return matches(cells, rf"(?i)^\[\s*(?:(?:{_ENTRY})(?:[,\s]+(?:{_ENTRY}))*\s*)?\]$")


def number_lists(column: Any) -> Any:
    """Read a column of lists, or of lists written as text, as a ``NUMBER_LIST``. Any other cell becomes null."""
    if is_number_list(column.type):
        return column
    cells = column.cast(pa.string())
    inner = pc.utf8_trim(pc.if_else(written_as_lists(cells), cells, None), "[] \t\r\n")
    spaced = pc.replace_substring_regex(pc.if_else(pc.equal(inner, ""), None, inner), "(?i)null|none", "nan")
    entries = pc.split_pattern_regex(spaced, r"[,\s]+")
    return as_number_lists(entries.cast(NUMBER_LIST))
