"""Time zones as plain tables, so that ``predict`` and every export move a time to the same clock."""

import datetime
import re
import zoneinfo
from bisect import bisect_left
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError
from rocfront.tables.times import Clock

_MINUTES_A_WEEK = 7 * 24 * 60
_WEEKS_FROM_1970_TO_2099 = 6731
_TIMES_TO_MATCH = 500
_WEEKS_TO_COMPARE = 520


class Zone(NamedTuple):
    """A zone's offsets from UTC. Before 1970 it keeps that year's first. Everything is in minutes."""

    changes: list[int]
    """The instants at which its clocks change, counted from 1970 in UTC."""
    offsets: list[int]
    """The offset before the first change, and after each."""

    def local(self, utc: Floats) -> Floats:
        """Seconds since 1970 in UTC, as the zone's clocks show them."""
        return utc + 60 * np.take(self.offsets, np.searchsorted(self.changes, utc / 60, side="right"))


@cache
def zone_named(name: str) -> Zone:
    """The zone with a name such as America/Chicago or +02:00."""
    offset = fixed_offset(name)
    if offset is not None:
        return Zone([], [offset])
    try:
        rules = zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError):
        raise InputError(f"The time zone {name!r} is not known here. If it is right, install tzdata.") from None

    weeks = range(0, _WEEKS_FROM_1970_TO_2099 * _MINUTES_A_WEEK, _MINUTES_A_WEEK)
    weekly = [_offset_at(rules, start) for start in weeks]
    zone = Zone([], weekly[:1])
    for start, (before, after) in zip(weeks, pairwise(weekly), strict=False):
        if before != after:
            zone.changes.append(_first_with(after, rules, range(start, start + _MINUTES_A_WEEK + 1)))
            zone.offsets.append(after)
    return zone


def fixed_offset(name: str) -> int | None:
    """The minutes by which a zone such as +02:00 or UTC is ahead; or None for a zone that is named for a place."""
    if name == "UTC":
        return 0
    found = re.fullmatch(r"([+-])(\d\d):?(\d\d)?", name)
    if found is None:
        return None
    sign, hours, minutes = found.groups("0")
    return (-1 if sign == "-" else 1) * (60 * int(hours) + int(minutes))


def _first_with(offset: int, rules: zoneinfo.ZoneInfo, minutes: range) -> int:
    return minutes[bisect_left(minutes, True, key=lambda minute: _offset_at(rules, minute) == offset)]


def _offset_at(rules: zoneinfo.ZoneInfo, minute: int) -> int:
    local = datetime.datetime.fromtimestamp(60 * minute, rules)
    return (local.utcoffset() or datetime.timedelta()) // datetime.timedelta(minutes=1)


def zone_of(clock: Clock) -> str | None:
    """The name of a zone that has every offset as it was written, if most of the times have one. Otherwise None."""
    is_read = clock.is_zoned & (clock.utc > 0) & (clock.utc < 60 * _WEEKS_FROM_1970_TO_2099 * _MINUTES_A_WEEK)
    if 2 * is_read.sum() <= np.count_nonzero(~np.isnan(clock.seconds)):
        return None
    instants, offsets = (clock.utc[is_read] // 60).astype(int), (clock.ahead[is_read] // 60).astype(int)
    if not np.ptp(offsets):
        hours, minutes = divmod(abs(int(offsets[0])), 60)
        return f"{'-' if offsets[0] < 0 else '+'}{hours:02}:{minutes:02}" if offsets[0] else "UTC"

    some = slice(None, None, len(offsets) // _TIMES_TO_MATCH + 1)
    written = list(zip(instants[some].tolist(), offsets[some].tolist(), strict=True))
    later = int(instants.max()) + _MINUTES_A_WEEK * np.arange(_WEEKS_TO_COMPARE)
    by_future = defaultdict(list)
    for name in sorted(name for name in zoneinfo.available_timezones() if "/" in name):
        rules = zoneinfo.ZoneInfo(name)
        if all(_offset_at(rules, instant) == offset for instant, offset in written):
            by_future[tuple(_offset_at(rules, instant) for instant in later.tolist())].append(name)
    if not by_future:
        return None

    # Many zones may fit. Take one that goes on as most of them do, from the continent where most of those lie.
    names = max(by_future.values(), key=len)
    ((continent, _),) = Counter(name.partition("/")[0] for name in names).most_common(1)
    return next(name for name in names if name.startswith(continent))
