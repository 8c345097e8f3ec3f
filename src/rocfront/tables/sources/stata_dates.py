"""Stata's dates, which are counts since the start of 1960 in a unit that the column's display format names."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

_DATE_FORMAT = re.compile(r"%-?(?:t(?P<unit>[cCdwmqh])|d)")
_MONTHS_IN = {"m": 1, "q": 3, "h": 6}
_WEEKS_IN_A_YEAR = 52


def as_dates(column: Any, display_format: str) -> Any:
    """The column as dates or times, if its format is one of theirs. A period is its first day. Years stay numbers."""
    match = _DATE_FORMAT.match(display_format)
    if match is None or pa.types.is_string(column.type):
        return column

    values = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
    gaps = np.isnan(values)
    counts = np.floor(np.where(gaps, 0, values)).astype(np.int64)

    unit = match["unit"] or "d"
    if unit in "cC":
        return pa.array(np.datetime64("1960", "ms") + counts.astype("timedelta64[ms]"), mask=gaps)
    return pa.array(_days(counts, unit), mask=gaps)


def _days(counts: Any, unit: str) -> Any:
    if unit == "d":
        return np.datetime64("1960", "D") + counts.astype("timedelta64[D]")
    if unit == "w":
        years, weeks = np.divmod(counts, _WEEKS_IN_A_YEAR)
        new_year = np.datetime64("1960", "Y") + years.astype("timedelta64[Y]")
        return new_year.astype("datetime64[D]") + (7 * weeks).astype("timedelta64[D]")

    months = (counts * _MONTHS_IN[unit]).astype("timedelta64[M]")
    return (np.datetime64("1960", "M") + months).astype("datetime64[D]")
