"""One cell of dates at a time, with only the standard library. A Python export carries copies of these functions."""

import datetime
import math
import re
from typing import Any

from rocfront.columns.dates.encoding import YEARS
from rocfront.columns.plain_cells import is_missing
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.tables.times import FIRST_YEAR_OF_1900S, MONTHS, SERIAL_OF_1970


def date_words(cell: Any, features_of: Any, words: list[Any]) -> str | None:
    """The parts of one cell's time for a reason, such as "hour 23, Sunday"; or None for a missing value."""
    numbers = features_of(cell)[::2]
    if math.isnan(numbers[0]):
        return None
    return ", ".join(labels[int(number) - first] for number, (first, labels) in zip(numbers, words, strict=True))


def date_features(
    cell: Any, reading: dict[str, Any], placeholders: list[int], parts: list[Any], required: bool, na: list[Any]
) -> list[float]:
    """The number and the risk of each part of one cell's time. ``reading`` has the arguments of ``seconds_of``."""
    seconds = None if is_missing(cell, na) else seconds_of(str(cell), **reading)
    first, end = ((datetime.date(year, 1, 1) - datetime.date(1970, 1, 1)).days for year in (YEARS[0], YEARS[1] + 1))
    places = {}
    if seconds is not None and first <= seconds / SECONDS_A_DAY < end and seconds // 60 not in placeholders:
        time = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds // 1)
        places = {"hour": time.hour, "weekday": time.weekday(), "month": time.month - 1}
    if required and not places:
        return [math.nan]

    features = []
    for name, first_number, risks, fill in parts:
        place = places.get(name, fill)
        features += [place + first_number, risks[place]]
    return features


def seconds_of(text: str, patterns: list[str], zone: Any, needs_time: bool = False) -> float | None:
    """The seconds since 1970 that the first matching pattern finds.

    A time with an offset is moved to ``zone``, if there is one: the minutes of its changes, and its offsets.
    """
    for found in filter(None, (re.match(pattern, text.strip().lower()) for pattern in patterns)):
        written = {name: value for name, value in found.groupdict().items() if value}
        if "serial" in written:
            return round(SECONDS_A_DAY * (float(written["serial"]) - SERIAL_OF_1970))
        if needs_time and "hour" not in written:
            return None
        half, is_utc = written.pop("half", ""), bool(written.pop("utc", ""))
        number = {name: MONTHS.index(value) + 1 if value in MONTHS else float(value) for name, value in written.items()}

        year, hour = int(number["year"]), number.get("hour", 0)
        year += 0 if len(written["year"]) > 2 else 2000 if year < FIRST_YEAR_OF_1900S else 1900
        month = int(number.get("month", 1) + 3 * (number.get("quarter", 1) - 1))
        minute, second = number.get("minute", 0), number.get("second", 0)
        if minute >= 60 or second >= 61 or 3600 * hour + 60 * minute + second > SECONDS_A_DAY:
            continue
        try:
            days = (datetime.date(year, month, int(number.get("day", 1))) - datetime.date(1970, 1, 1)).days
        except ValueError:
            continue
        days += 7 * int(number.get("week", 1) - 1)
        hour = hour % 12 + 12 * (half == "pm") if half else hour
        seconds = SECONDS_A_DAY * days + 3600 * hour + 60 * minute + second
        if zone is None or not (is_utc or "zone_hours" in number):
            return float(seconds)

        (changes, offsets), hours_ahead = zone, number.get("zone_hours", 0.0)
        seconds -= 3600 * hours_ahead + 60 * math.copysign(number.get("zone_minutes", 0), hours_ahead)
        return float(seconds + 60 * offsets[sum(60 * change <= seconds for change in changes)])
    return None
