"""Signs, in a column's name or its cells, that it labels the rows and measures nothing."""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.tables.times import look_like_dates

_ID_NAME = re.compile(
    r"(^|[\W_])(?i:id|uuid|guid)(\W*\d*$|[\W_])|[a-z](ID|Id)$"
    r"|^(?i:customer|client|patient|user|row|case|account|sample)(?i:id)$"
)
_INDEX_NAME = re.compile(
    r"(?i)^(unnamed: ?\d+|__index_level_\d+__|index|idx|row"
    r"|(row|record|serial|case).?(names?|num(ber)?|no|nr)|no\.?|nr\.?|#)$"
)
_DATE_NAME = re.compile(r"((^|[\W_])(?i:date|datetime|timestamp)|[a-z](Date|Timestamp))(?![a-z])")
# A spreadsheet's count of days reached this in 1927. Dates written as 20240131, or in seconds, are greater still.
_LEAST_DATE = 10_000
# More distinct numbers than this are a measurement; as few may be codes.
FEW_VALUES = 12
ROW_NUMBERS = "row numbers"
_LEAST_LONG_NUMBER = 10**8


def why_no_measurement(name: str, numbers: Floats, row_numbers: Ints) -> str | None:
    """Why whole numbers, which stood on ``row_numbers``, are to be left out; or None if they are not."""
    distinct = len(np.unique(numbers))
    if distinct >= 10 and _counts_rows(numbers, row_numbers):
        return ROW_NUMBERS
    if _ID_NAME.search(name) and (distinct > 2 * FEW_VALUES or distinct == len(numbers) > 2):
        return "an identifier, by its name and values"
    if _INDEX_NAME.search(name) and distinct == len(numbers) > 2:
        return ROW_NUMBERS

    if distinct > 2 and _DATE_NAME.search(name) and numbers.min() >= _LEAST_DATE:
        return "dates, by its name and values"
    if distinct > FEW_VALUES and _are_compact_dates(numbers):
        return "dates"

    is_long = numbers.min() >= _LEAST_LONG_NUMBER and numbers.max() < 10 * numbers.min()
    if is_long and distinct > 0.9 * len(numbers) > 2 * FEW_VALUES and np.mean(numbers % 10 == 0) < 0.5:
        return "an identifier: long whole numbers, nearly all different"
    return None


def why_no_category(name: str, cells: Any, distinct: int) -> str | None:
    """Why words, with so many ``distinct`` levels, are to be left out; or None if they are not."""
    if look_like_dates(cells).mean() > 0.8:
        return "dates"

    unique = distinct == len(cells) > 4 or (distinct > 2 * FEW_VALUES and 2 * distinct > len(cells))
    wordy = pc.mean(pc.count_substring(cells, " ")).as_py() >= 3
    if unique or (distinct > 100 and (wordy or _ID_NAME.search(name))):
        return "free text" if wordy else f"an identifier or text: {distinct:,} different values"
    return None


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


def _are_compact_dates(numbers: Floats) -> bool:
    """Whether all the numbers could be dates written as 20240131 is."""
    if numbers.min() < 1900_01_01 or numbers.max() > 2099_12_31:
        return False
    month, day = np.divmod(numbers % 10_000, 100)
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
