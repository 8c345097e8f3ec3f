"""What each column is, and why: numbers, categories, or something to leave out."""

import re
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.wording import plural
from rocfront.tables.frame import Levels
from rocfront.tables.numbers import as_floats, bounds_and_units, flags

Kind: TypeAlias = Literal["numeric", "categorical", "ignored", "target"]

_ID_NAME = re.compile(
    r"(^|[\W_])(?i:id|uuid|guid)(\W*\d*$|[\W_])|[a-z](ID|Id)$"
    r"|^(?i:customer|client|patient|user|row|case|account|sample)(?i:id)$"
)
_INDEX_NAME = re.compile(
    r"(?i)^(unnamed: ?\d+|__index_level_\d+__|index|idx|row|row.?(names?|num(ber)?|no)|no\.?|nr\.?|#)$"
)
_DATE_NAME = re.compile(r"((^|[\W_])(?i:date|datetime|timestamp)|[a-z](Date|Timestamp))(?![a-z])")
# A spreadsheet's count of days reached this in 1927. Dates written as 20240131, or in seconds, are greater still.
_LEAST_DATE = 10_000
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?i)^(([a-z]{3,9},? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|(19|20)\d\d-(0\d|1[0-2])"
    rf"|\d\d?\.?[-/ ]?{_MONTH}[-/ ]?\d\d(\d\d)?|{_MONTH} \d\d?,? \d{{4}}"
    rf"|{_MONTH}[- ]\d\d(\d\d)?)([T ,:].*)?|\d\d?:\d\d:\d\d.*)$"
)
# More distinct numbers than this are a measurement; as few may be codes.
_FEW_VALUES = 12
_LEAST_LONG_NUMBER = 10**8


def kind_of(name: str, column: Any, row_numbers: Ints) -> tuple[Kind, str]:
    """Judge a column by a sample of its cells, which stood on ``row_numbers``."""
    if column.null_count == len(column):
        return "ignored", "empty"
    values, stray = as_floats(column, dressed=_is_measured(column))
    numbers = values[~np.isnan(values)]
    if stray is None and numbers.size:
        return _numeric_kind(name, values, row_numbers)
    if stray is not None and numbers.size:
        share, words = stray.sum() / (stray.sum() + numbers.size), len(pc.unique(column.filter(stray)))
        measured = len(np.unique(numbers)) > _FEW_VALUES and (share <= 0.2 or words <= 3)
        if measured or share <= 0.02 or (stray.sum() <= 2 and share <= 0.2):
            kind, why = _numeric_kind(name, values, row_numbers)
            return kind, why if kind == "ignored" else "numbers, with stray words read as missing"
    return _text_kind(name, column.drop_null())


def _is_measured(column: Any) -> bool:
    """Whether bounds and units in a column dress measurements. "<30" and "36 months" may as well be levels."""
    if pa.types.is_floating(column.type):
        return False
    bounds, units = bounds_and_units(column)
    values = as_floats(column)[0]
    numbers = values[~np.isnan(values)]
    if units <= {""}:
        return 2 * bounds < len(numbers) or len(np.unique(numbers)) > _FEW_VALUES
    is_code = (
        len(np.unique(numbers)) == len(numbers) and (numbers == numbers.round()).all() and max(map(len, units)) == 1
    )
    return len(units) <= 3 and len(np.unique(numbers)) > _FEW_VALUES and not is_code


def _counts_rows(numbers: Floats, row_numbers: Ints) -> bool:
    """Whether whole numbers rise with the rows from 0 or 1, skipping few."""
    offsets = numbers - row_numbers
    if offsets[0] in (0, 1) and (offsets == offsets[0]).all():
        return True
    offsets = offsets[np.argsort(row_numbers)]
    return bool(offsets[0] in (0, 1, 2) and (np.diff(offsets) >= 0).all() and offsets[-1] <= 0.1 * row_numbers.max())


def _are_compact_dates(numbers: Floats) -> bool:
    """Such as 20240131."""
    if numbers.min() < 1900_01_01 or numbers.max() > 2099_12_31:
        return False
    month, day = np.divmod(numbers % 10_000, 100)
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())


def _numeric_kind(name: str, values: Floats, row_numbers: Ints) -> tuple[Kind, str]:
    present = ~np.isnan(values)
    numbers = values[present]
    if (numbers != np.floor(numbers)).any():
        return "numeric", "numbers"
    distinct = len(np.unique(numbers))
    if distinct >= 10 and _counts_rows(numbers, row_numbers[present]):
        return "ignored", "row numbers"
    if _ID_NAME.search(name) and (distinct > 2 * _FEW_VALUES or distinct == len(numbers) > 2):
        return "ignored", "an identifier, by its name and values"
    if _INDEX_NAME.search(name) and distinct == len(numbers) > 2:
        return "ignored", "row numbers"
    if distinct > 2 and _DATE_NAME.search(name) and numbers.min() >= _LEAST_DATE:
        return "ignored", "dates, by its name and values"
    if distinct > _FEW_VALUES and _are_compact_dates(numbers):
        return "ignored", "dates"
    is_long = numbers.min() >= _LEAST_LONG_NUMBER and numbers.max() < 10 * numbers.min()
    if is_long and distinct > 0.9 * len(numbers) > 2 * _FEW_VALUES and np.mean(numbers % 10 == 0) < 0.5:
        return "ignored", "an identifier: long whole numbers, nearly all different"
    return "numeric", "whole numbers" if distinct > 1 else "one value, so no use to a rule"


def _text_kind(name: str, cells: Any) -> tuple[Kind, str]:
    if flags(pc.match_substring_regex(cells, _DATE)).mean() > 0.8:
        return "ignored", "dates"
    distinct = len(Levels.of(cells).keys)
    unique = distinct == len(cells) > 4 or (distinct > 2 * _FEW_VALUES and 2 * distinct > len(cells))
    wordy = pc.mean(pc.count_substring(cells, " ")).as_py() >= 3
    if unique or (distinct > 100 and (wordy or _ID_NAME.search(name))):
        return "ignored", "free text" if wordy else f"an identifier or text: {distinct:,} different values"
    return "categorical", f"words, with {plural(distinct, 'level')}"


def judge_columns(columns: Mapping[str, Any], row_numbers: Ints) -> dict[str, tuple[Kind, str]]:
    """The kind of each column, and why."""
    judged = {name: kind_of(name, column, row_numbers % 2**44) for name, column in columns.items()}
    # A data frame's index is saved without a name beside columns that have one, and may have been shuffled.
    unnamed = judged.get("column_1") == ("numeric", "whole numbers")
    named = any(not name.startswith("column_") for name in judged)
    if unnamed and named and len(pc.unique(columns["column_1"])) == len(row_numbers) > _FEW_VALUES:
        judged["column_1"] = "ignored", "row numbers"
    # A lone column that counts the rows may be a dose or a time, in a table sorted by it.
    if len(judged) == 1 and ("ignored", "row numbers") in judged.values():
        return dict.fromkeys(judged, ("numeric", "whole numbers"))
    return judged
