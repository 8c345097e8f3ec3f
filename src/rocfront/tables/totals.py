"""A last row that is known for totals by its numbers alone: they are the sums of the columns above."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Floats
from rocfront.tables.header import Row
from rocfront.tables.numbers import MISSING_NUMBERS, Readings, as_floats, trimmed

LAST_ROWS = 200
"""How many of a table's last rows ``summed_places`` needs."""

_MOST_COLUMNS = 200
_LEAST_ROWS = 3
_LEAST_ROWS_FOR_ONE_SUM = 10
# The cells and their sum may each have been rounded for show.
_TOLERANCE = 1e-3


def summed_places(rows: Sequence[Row], mark: str) -> list[int]:
    """The columns to add up, if the last of a table's last ``rows`` may hold sums; or else none.

    Adding up takes a pass over the table, which this spares nearly every table that ends in an ordinary row.
    """
    width = min(len(rows[-1].cells), _MOST_COLUMNS) if rows else 0
    if not width:
        return []

    cells = trimmed(pa.array([cell for row in rows for cell in (row.cells + [""] * width)[:width]], pa.string()))
    readings = Readings.of(cells)
    plain = pc.if_else(readings.valid[mark], readings.plain(mark), None)
    numbers = as_floats(plain)[0].reshape(-1, width)
    if _ends_in_a_level(rows, np.flatnonzero(np.isnan(numbers[-1])).tolist()):
        return []

    last, above = np.nan_to_num(numbers[-1]), np.nan_to_num(numbers[:-1])
    is_largest = np.abs(last) > np.abs(above).max(axis=0, initial=0)
    covers_the_rest = (above < 0).any(axis=0) | (last >= (1 - _TOLERANCE) * above.sum(axis=0))
    places = np.flatnonzero(last).tolist()
    return places if 3 * np.count_nonzero(is_largest & covers_the_rest) >= len(places) else []


def _ends_in_a_level(rows: Sequence[Row], places: list[int]) -> bool:
    """Whether the last row has a word that stands above it too, as a row of data has its label."""
    for place in places:
        word = rows[-1].cells[place].strip()
        is_a_word = word.lower() not in MISSING_NUMBERS and not trimmed(pa.array([word])).null_count
        if is_a_word and any(row.cells[place : place + 1] == [rows[-1].cells[place]] for row in rows[:-1]):
            return True
    return False


def ends_in_sums(chunks: Iterable[Mapping[str, Any]]) -> bool:
    """Whether half or more of the numbers in the last row are their columns' sums. The rest may be means."""
    sums, largest, count = np.zeros(1), np.zeros(1), 0
    last: Floats | None = None
    for columns in chunks:
        rows = np.column_stack([as_floats(column)[0] for column in columns.values()])
        rows = np.nan_to_num(rows[~np.isnan(rows).all(axis=1)])
        if not len(rows):
            continue

        above = rows[:-1] if last is None else np.vstack([last, rows[:-1]])
        sums = sums + above.sum(axis=0)
        largest = np.maximum(largest, np.abs(above).max(axis=0, initial=0))
        count += len(above)
        last = rows[-1]

    if last is None or count < _LEAST_ROWS:
        return False
    is_a_sum = np.isclose(last, sums, rtol=_TOLERANCE, atol=0)
    # A sum that is no larger than the cells above may be a cell like them, which agrees by chance.
    telling = np.count_nonzero(is_a_sum & (np.abs(last) > largest))
    needed = 1 if count >= _LEAST_ROWS_FOR_ONE_SUM else 2
    return bool(telling >= needed and 2 * is_a_sum.sum() >= len(last))
