"""Heuristic signs, in a column's name or its cells, that it identifies the rows and measures nothing."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.infer.names import (
    may_name_clusters,
    names_a_serial,
    names_an_amount,
    names_an_id,
    names_an_index,
    names_codes,
    names_dates,
    names_things,
)

# A spreadsheet's count of days reached this in 1927. Dates written as 20240131, or in seconds, are greater still.
_LEAST_DATE = 10_000
# More distinct numbers than this are a measurement; as few may be codes.
FEW_VALUES = 12
ROW_NUMBERS = "row numbers"
FREE_TEXT = "free text"
NAMED_CODES = "codes, by its name and values"
_LEAST_LONG_NUMBER = 10**8
_ROWS_IF_RECURRING = 5
_ROWS_AN_ID = 10


def why_no_measurement(name: str, numbers: Floats, row_numbers: Ints) -> str | None:
    """Why whole numbers, which stood on ``row_numbers``, are to be left out; or None if they are not."""
    distinct = len(np.unique(numbers))
    if distinct >= 10 and _counts_rows(numbers, row_numbers):
        return ROW_NUMBERS
    if names_an_id(name) and (distinct > 2 * FEW_VALUES or distinct == len(numbers) > 2):
        return "an identifier, by its name and values"
    if names_an_index(name) and distinct == len(numbers) > 2:
        return ROW_NUMBERS

    if distinct > 2 and names_dates(name) and numbers.min() >= _LEAST_DATE:
        return "dates, by its name and values"

    is_long = numbers.min() >= _LEAST_LONG_NUMBER and numbers.max() < 10 * numbers.min()
    is_long &= not names_an_amount(name) and (names_a_serial(name) or numbers.min() >= 10 * _LEAST_LONG_NUMBER)
    if is_long and distinct > 0.9 * len(numbers) > 2 * FEW_VALUES and np.mean(numbers % 10 == 0) < 0.5:
        return "an identifier: long whole numbers, nearly all different"
    return None


def why_no_category(name: str, cells: Any, counts: Floats) -> str | None:
    """Why words, whose levels have these ``counts``, are to be left out; or None if they are not."""
    distinct = len(counts)
    recurring = counts[counts >= _ROWS_IF_RECURRING].sum() / len(cells)
    is_unique = distinct == len(cells) > 4 or (distinct > 2 * FEW_VALUES and 2 * distinct > len(cells))
    is_wordy = pc.mean(pc.count_substring(cells, " ")).as_py() >= 3
    if is_wordy and (is_unique or (distinct > 100 and recurring < 0.5)):
        return FREE_TEXT

    is_named_so = distinct > 100 and names_an_id(name)
    if (is_named_so or (is_unique and recurring < 0.2)) and not recur(name, distinct, len(cells)):
        return f"an identifier or text: {distinct:,} different values"
    return None


def recur(name: str, distinct: int, rows: int) -> bool:
    """Whether some ids or codes may be met again in new rows. An order's will not, and a person's mark clusters."""
    if names_things(name):  # The sample of a large table may hold most merchants once only.
        return 1.1 * distinct < rows
    return _ROWS_AN_ID * distinct <= rows and not may_name_clusters(name)


def are_named_codes(name: str, numbers: Floats) -> bool:
    """Whether numbers are levels by their name, as postcodes are. A few values are left for the labels to judge."""
    if not names_codes(name):
        return False
    distinct = len(np.unique(numbers))
    return distinct > 2 * FEW_VALUES and recur(name, distinct, len(numbers))


def _counts_rows(numbers: Floats, row_numbers: Ints) -> bool:
    """Whether whole numbers rise with the rows from 0 or 1, skipping few."""
    offsets = numbers - row_numbers
    if offsets[0] in (0, 1) and (offsets == offsets[0]).all():
        return True
    offsets = offsets[np.argsort(row_numbers)]
    return bool(offsets[0] in (0, 1, 2) and (np.diff(offsets) >= 0).all() and offsets[-1] <= 0.1 * row_numbers.max())


def only_rise_or_fall(numbers: Floats) -> bool:
    """Whether numbers are whole, often different, and never turn back, as record numbers do."""
    steps = np.diff(numbers)
    is_monotone = (steps >= 0).all() or (steps <= 0).all()
    return bool((numbers == np.floor(numbers)).all() and is_monotone and np.mean(steps != 0) > 0.2)


def are_compact_dates(numbers: Floats) -> bool:
    """Whether many different numbers could all be dates written as 20240131 is."""
    if numbers.min() < 1900_01_01 or numbers.max() > 2099_12_31 or len(np.unique(numbers)) <= FEW_VALUES:
        return False
    month, day = np.divmod(numbers % 10_000, 100)
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (day == day.round())).all())
