"""Dates and times as people write them, as numbers that keep their order."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Bools, Floats, midranks
from rocfront.core.ground.errors import InputError
from rocfront.tables.numbers import as_floats, flags

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = (
    r"(?:(?:t|:|,? +(?:at )?)(?P<hour>\d\d?)(?::(?P<minute>\d\d))?(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone_hours>[+-]\d\d):?(?P<zone_minutes>\d\d)?)?)?"
)
_EITHER_WAY = rf"(?P<first>\d\d?)[-/](?P<second_part>\d\d?)[-/]{_YEAR}"
_DATES = [
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?",
    _EITHER_WAY,
    rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",
    rf"{_DAY}[-/ ]?{_MONTH}[-/, ]*{_YEAR}",
    rf"{_MONTH}[- ]{_DAY}[-, ]+{_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{_MONTH}(?:[-/ ](?P<day>\d\d?))?",
    rf"{_MONTH}[-/ ]?{_YEAR}",
    r"(?P<month>\d\d?)[-/](?P<year>\d{4})",
    r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[-/ ]?(?P<year>\d{4})",
    r"(?P<year>\d{4})-?w(?P<week>\d\d?)",
]
"""How a column that is said to hold times may write them."""
_PLAIN_DATES = [
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?",
    r"(19|20)\d\d-(0\d|1[0-2])",
    rf"\d\d?\.?[-/ ]?{_MONTH}[-/ ]?\d\d(\d\d)?",
    rf"{_MONTH} \d\d?,? \d{{4}}",
    rf"{_MONTH}[- ]\d\d(\d\d)?",
]
"""What is taken for a date in any column. Other spellings may as well be codes or levels."""
_SECONDS_A_DAY = 86_400


def look_like_dates(cells: Any) -> Bools:
    """Which cells of text begin with a date, or with a time of day, whatever follows."""
    days = re.sub(r"\?P<\w+>", "?:", "|".join(_PLAIN_DATES))
    return flags(
        pc.match_substring_regex(cells, rf"(?i)^(?:(?:[a-z]{{3,9}},? )?(?:{days})(?:[t ,:].*)?|\d\d?:\d\d:\d\d.*)$")
    )


@dataclass(frozen=True)
class Calendar:
    """How a column of times is written: as numbers, or as dates, where 3/4/2020 has its day or its month first."""

    name: str
    dates: bool = False
    day_first: bool = False

    @classmethod
    def learn(cls, name: str, column: Any) -> "Calendar":
        """Detect how a column's times are written. Dates whose order is ambiguous are refused."""
        numbers, words = as_floats(column, dressed=False)
        if words is None:
            _refuse_year_last(name, numbers[~np.isnan(numbers)])
            return cls(name)

        readings = [cls(name, dates=True, day_first=day_first) for day_first in (False, True)]
        month_first, day_first = (reading._parsed(column) for reading in readings)
        unread = [np.count_nonzero(np.isnan(times)) for times in (month_first, day_first)]
        if unread[0] != unread[1]:
            return readings[int(np.argmin(unread))]

        readings[0].times(column)
        present = ~np.isnan(month_first)
        if not np.array_equal(midranks(month_first[present]), midranks(day_first[present])):
            example = column[int(np.argmax(present & (month_first != day_first)))].as_py()
            raise InputError(
                f"The dates in {name!r}, such as {example!r}, may have the day or the month first, and their order "
                "depends on which. Write them as 2024-03-31."
            )
        return readings[0]

    def times(self, column: Any) -> Floats:
        """Seconds since 1970 for dates, and NaN for a gap."""
        if self.dates:
            times = self._parsed(column)
            unread = np.isnan(times) & flags(column.is_valid())
        else:
            times, stray = as_floats(column, dressed=False)
            unread = np.zeros(len(column), bool) if stray is None else stray
        if unread.any():
            raise InputError(
                f"The column {self.name!r} for --time holds {column[int(np.argmax(unread))].as_py()!r}, which is "
                "no date or number like the others. Correct it, or write dates as 2024-03-31."
            )
        return times

    def written(self, time: float) -> str:
        """A time as text: a number, or a date such as 2024-03-31 with any time of day."""
        if not self.dates:
            return f"{time:.12g}"
        return str(np.datetime64(math.floor(time), "s")).replace("T00:00:00", "").replace("T", " ")

    def _parsed(self, column: Any) -> Floats:
        """NaN for whatever is no date."""
        cells = pc.utf8_lower(column.cast(pa.string()))
        times = np.full(len(cells), np.nan)
        for date in _DATES:
            if not (np.isnan(times) & flags(cells.is_valid())).any():
                break
            found = pc.extract_regex(cells, f"^{_WEEKDAY}{date}{_CLOCK}$")
            matched = flags(found.is_valid()) & np.isnan(times)
            if matched.any():
                times[matched] = self._seconds(found.filter(matched))
        return times

    def _seconds(self, parts: Any) -> Floats:
        names = {part.name for part in parts.type}

        def number(name: str, default: float) -> Floats:
            if name not in names:
                return np.full(len(parts), float(default))
            text = parts.field(name)
            by_name = pc.add(pc.index_in(text, pa.array(_MONTHS)), 1).cast(pa.string())
            digits = pc.coalesce(by_name, pc.if_else(pc.equal(text, ""), str(default), text))
            return digits.cast(pa.float64()).to_numpy()

        year, month, day = number("year", 0), number("month", 1), number("day", 1)
        if "first" in names:
            month, day = number("first", 1), number("second_part", 1)
            if self.day_first:
                month, day = day, month
        year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
        month = month + 3 * (number("quarter", 1) - 1)

        months = ((year - 1970) * 12 + month - 1).astype("int64").astype("datetime64[M]")
        first_day = months.astype("datetime64[D]").astype(float)
        next_month = (months + np.timedelta64(1, "M")).astype("datetime64[D]").astype(float)
        exists = (month >= 1) & (month <= 12) & (day >= 1) & (first_day + day <= next_month)
        days = first_day + day - 1 + 7 * (number("week", 1) - 1)

        half = parts.field("half")
        hour = number("hour", 0)
        hour = np.where(flags(pc.equal(half, "")), hour, hour % 12 + 12 * flags(pc.equal(half, "pm")))
        zone = number("zone_hours", 0)
        minutes = 60 * (hour - zone) + number("minute", 0) - np.copysign(number("zone_minutes", 0), zone)
        return np.where(exists, _SECONDS_A_DAY * days + 60 * minutes + number("second", 0), np.nan)


def _refuse_year_last(name: str, numbers: Floats) -> None:
    """As numbers, 31122020 comes after 01012021."""
    front, year = np.divmod(numbers, 10_000)
    are_dates = (year == year.round()) & (year >= 1900) & (year < 2100) & (front >= 101) & (front <= 3112)
    if are_dates.all() and len(np.unique(front)) > 1:
        raise InputError(
            f"The column {name!r} for --time holds numbers such as {numbers[0]:.0f}, which look like dates with the "
            "year last. Write them as 2024-03-31."
        )
