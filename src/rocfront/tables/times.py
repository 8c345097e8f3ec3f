"""Dates and times as people write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Bools, Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.tables.numbers import flags, matches

FIRST_YEAR_OF_1900S = 69
"""A year of two digits is in this century if it is lower, as in POSIX."""
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_MONTH = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = (
    r"(?:(?:t|:|,? +(?:at )?)(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))?(?:[:.](?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?P<utc>z|utc|gmt)?(?:(?P<zone_hours>[+-]\d\d):?(?P<zone_minutes>\d\d)?)?)?"
)
_COMPACT = (
    r"^(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)"
    r"(?:[t ]?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d(?:\.\d+)?)?"
    r"(?P<utc>z)?(?:(?P<zone_hours>[+-]\d\d)(?P<zone_minutes>\d\d)?)?|\.0+)?$"
)
ORDERS = {
    "mdy": rf"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/]{_YEAR}",
    "dmy": rf"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/]{_YEAR}",
    "ymd": r"(?P<year>\d\d)[-/](?P<month>\d\d)[-/](?P<day>\d\d)",
}
"""The ways to read 03/04/05."""
UNAMBIGUOUS = "iso"
"""The spelling that reads none of those, but only such as 2005-04-03 and 3 April 2005."""
SERIAL = "serial"
"""The spelling that also reads a spreadsheet's count of days, such as 45382."""
SERIAL_OF_1970 = 25569
ISO_8601 = r"\d{4}-\d\d(-\d\d([ t]\d\d:\d\d[\d:.]* ?(z|utc|[+-]\d\d:?(\d\d)?)?)?)?"
COMPACT_DATE = r"\d{8}(\.0)?"
"""With ``ISO_8601``: the dates, in lower case, that SQL and ONNX can read."""
_FIELDS = {
    "%Y": r"(?P<year>\d{4})",
    "%y": r"(?P<year>\d\d?)",
    "%m": r"(?P<month>\d\d?)",
    "%b": _MONTH,
    "%d": r"(?P<day>\d\d?)",
    "%H": r"(?P<hour>\d\d?)",
    "%I": r"(?P<hour>\d\d?)",
    "%M": r"(?P<minute>\d\d)",
    "%S": r"(?P<second>\d\d(?:\.\d+)?)",
    "%p": r"(?P<half>[ap]m)",
}
_DATES = [
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?",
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
    r"(19|20)\d{6}t\d{4,6}z?",
]
"""What is taken for a date in any column. Other spellings could equally be identifiers or levels."""
_SHORTEST_MONTH = 28


def look_like_dates(cells: Any) -> Bools:
    """Which cells of text begin with a date, or with a time of day, whatever follows."""
    days = re.sub(r"\?P<\w+>", "?:", "|".join(_PLAIN_DATES))
    return matches(cells, rf"(?i)^(?:(?:[a-z]{{3,9}},? )?(?:{days})(?:[t ,:].*)?|\d\d?:\d\d:\d\d.*)$")


def patterns_of(spelling: str) -> list[str]:
    """The regular expressions that read lower-case dates, in one of the ``ORDERS`` or by a format such as %d%m%y."""
    if spelling == SERIAL:
        return [r"^(?P<serial>\d{5}(?:\.\d+)?)$", *patterns_of(UNAMBIGUOUS)]
    if spelling in ORDERS or spelling == UNAMBIGUOUS:
        dates = filter(None, (_DATES[0], ORDERS.get(spelling), *_DATES[1:]))
        return [f"^{_WEEKDAY}{date}{_CLOCK}$" for date in dates] + [_COMPACT]

    pieces = re.findall(r"%.|[^%]", spelling)
    fields = [piece for piece in pieces if piece.startswith("%")]
    names = re.findall(r"<(\w+)>", "".join(_FIELDS.get(field, "") for field in fields))
    if set(fields) - _FIELDS.keys() or len(set(names)) < len(names) or "year" not in names:
        raise InputError(
            f"--time-format takes a year and any of the other fields {' '.join(_FIELDS)}, once each, as in "
            f"%d%m%y; or the unit of bare numbers, such as seconds. Got {spelling!r}."
        )

    parts = []
    for before, piece in zip(["", *pieces], pieces, strict=False):
        part = _FIELDS.get(piece, re.escape(piece.lower()))
        # With nothing between two fields, only the first may have lost a leading zero.
        parts.append(part.replace(r"\d\d?", r"\d\d") if before in _FIELDS else part)
    return [f"^{''.join(parts)}$"]


@dataclass(frozen=True, eq=False)
class Clock:
    """Parsed dates and times. ``seconds`` counts from 1970 in each cell's own time zone, and is NaN for a non-date."""

    seconds: Floats
    ahead: Floats
    """How many seconds that clock is ahead of UTC."""
    is_timed: Bools
    """Whether a time of day was written."""
    is_zoned: Bools
    """Whether an offset from UTC was written."""

    @classmethod
    def read(cls, column: Any, spelling: str) -> "Clock":
        """Parse Arrow cells by ``patterns_of(spelling)``."""
        written = column.cast(pa.string())
        if "%" not in spelling and (standard := cls._in_iso_8601(written)) is not None:
            return standard

        cells = pc.utf8_lower(written)
        clock = cls(np.full(len(cells), np.nan), np.zeros(len(cells)), *np.zeros((2, len(cells)), bool))
        unread = np.flatnonzero(flags(cells.is_valid()))
        for pattern in patterns_of(spelling):
            if not unread.size:
                break
            found = pc.extract_regex(cells.take(unread), pattern)
            matched = flags(found.is_valid())
            rows = unread[matched]
            parts = found.filter(matched)
            clock.seconds[rows], clock.ahead[rows] = _seconds(parts)
            clock.is_timed[rows] = _is_written(parts, "hour") | _is_written(parts, "serial")
            clock.is_zoned[rows] = _is_written(parts, "utc") | _is_written(parts, "zone_hours")
            unread = unread[np.isnan(clock.seconds[unread])]
        return clock

    @classmethod
    def _in_iso_8601(cls, cells: Any) -> "Clock | None":
        """Cells that are all in the standard form, with no zone, as Arrow parses them: far faster than any pattern."""
        try:
            microseconds = cells.cast(pa.timestamp("us")).cast(pa.int64()).fill_null(0).to_numpy()
        except pa.ArrowInvalid:
            return None

        minutes, rest = np.divmod(microseconds, 60_000_000)
        seconds = np.where(flags(cells.is_valid()), 60 * minutes + rest / 1e6, np.nan)
        is_timed = flags(pc.greater(pc.binary_length(cells), len("2024-03-31")))
        return cls(seconds, np.zeros(len(cells)), is_timed, np.zeros(len(cells), bool))

    @property
    def utc(self) -> Floats:
        """Seconds since 1970 in UTC."""
        return self.seconds - self.ahead

    @property
    def has_every_day(self) -> bool:
        """Whether 28 or more days of the month occur, in fewer years than that: a sign that the day was read right."""
        days = np.unique(self.seconds[~np.isnan(self.seconds)] // SECONDS_A_DAY).astype("int64").astype("datetime64[D]")
        days_of_month = np.unique(days - days.astype("datetime64[M]"))
        return len(days_of_month) >= _SHORTEST_MONTH > len(np.unique(days.astype("datetime64[Y]")))


def _is_written(parts: Any, name: str) -> Bools:
    """Which of the dates that a pattern has split into fields have the field ``name``."""
    if parts.type.get_field_index(name) < 0:
        return np.zeros(len(parts), bool)
    return flags(pc.not_equal(parts.field(name), ""))


def _seconds(parts: Any) -> tuple[Floats, Floats]:
    """The local seconds since 1970, and the offsets from UTC, of dates that a pattern has split into fields."""
    names = {part.name for part in parts.type}

    def number(name: str, default: float) -> Floats:
        if name not in names:
            return np.full(len(parts), float(default))
        text = parts.field(name)
        by_name = pc.add(pc.index_in(text, pa.array(MONTHS)), 1).cast(pa.string())
        digits = pc.coalesce(by_name, pc.if_else(pc.equal(text, ""), str(default), text))
        return digits.cast(pa.float64()).to_numpy()

    def is_half(half: str) -> Bools:
        return flags(pc.equal(parts.field("half"), half)) if "half" in names else np.zeros(len(parts), bool)

    if "serial" in names:
        return np.round(SECONDS_A_DAY * (number("serial", 0) - SERIAL_OF_1970)), np.zeros(len(parts))

    year, day = number("year", 0), number("day", 1)
    is_short = flags(pc.less_equal(pc.binary_length(parts.field("year")), 2))
    year = np.where(is_short, year + np.where(year < FIRST_YEAR_OF_1900S, 2000, 1900), year)
    month = number("month", 1) + 3 * (number("quarter", 1) - 1)
    months = ((year - 1970) * 12 + month - 1).astype("int64").astype("datetime64[M]")
    first_day = months.astype("datetime64[D]").astype(float)
    next_month = (months + np.timedelta64(1, "M")).astype("datetime64[D]").astype(float)
    days = first_day + day - 1 + 7 * (number("week", 1) - 1)

    hour, minute, second = number("hour", 0), number("minute", 0), number("second", 0)
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (first_day + day <= next_month)
    exists &= (minute < 60) & (second < 61) & (3600 * hour + 60 * minute + second <= SECONDS_A_DAY)
    hour = np.where(is_half("am") | is_half("pm"), hour % 12 + 12 * is_half("pm"), hour)

    zone = number("zone_hours", 0)
    ahead = 3600 * zone + 60 * np.copysign(number("zone_minutes", 0), zone)
    return np.where(exists, SECONDS_A_DAY * days + 3600 * hour + 60 * minute + second, np.nan), ahead


def likely_readings(column: Any, spellings: Iterable[str] = ORDERS) -> dict[str, Clock]:
    """Parse a column in each spelling, and keep the distinct readings that parse the most cells.

    If some of those have every day of the month, only they are kept.
    """
    clocks: dict[str, Clock] = {}
    for spelling in spellings:
        clock = Clock.read(column, spelling)
        if not any(np.array_equal(clock.seconds, other.seconds, equal_nan=True) for other in clocks.values()):
            clocks[spelling] = clock

    unread = {spelling: np.count_nonzero(np.isnan(clock.seconds)) for spelling, clock in clocks.items()}
    fullest = {spelling: clock for spelling, clock in clocks.items() if unread[spelling] == min(unread.values())}
    return {spelling: clock for spelling, clock in fullest.items() if clock.has_every_day} or fullest
