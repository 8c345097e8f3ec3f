"""The time column, which puts the rows in order: how it is written, and its values as numbers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.core.ground.arrays import Floats, midranks
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import UNITS_OF_TIME
from rocfront.tables.numbers import as_floats, flags
from rocfront.tables.times import ORDERS, UNAMBIGUOUS, Clock, likely_readings

_WAY_OUT = "Pass --time-format, such as {}, or write them as 2024-03-31."
# Dates that pass for numbers. Only the first keeps its order as one.
_IN_DIGITS = ("%y%m%d", "%d%m%y", "%m%d%y", "%d%m%Y", "%m%d%Y", "%m%Y", "%m.%Y")
_FEWEST_FRONTS = 3
UNITS = {"milliseconds": 0.001} | {f"{unit}s": float(seconds) for unit, seconds in UNITS_OF_TIME.items()}
"""The spellings of times that are bare numbers, each with its length in seconds."""


@dataclass(frozen=True)
class Calendar:
    """How a column of times is written: as dates in some ``spelling``, or as numbers, perhaps in ``UNITS``."""

    name: str
    spelling: str | None = None

    @classmethod
    def learn(cls, name: str, column: Any) -> "Calendar":
        """Detect how a column's times are written. Dates whose order is ambiguous are refused."""
        numbers, words = as_floats(column, dressed=False)
        if words is None:
            _refuse_dates_in_digits(name, np.unique(numbers[~np.isnan(numbers)]))
            return cls(name)

        (spelling, _), *others = likely_readings(column, ORDERS).items()
        times = cls(name, spelling).times(column)
        present = ~np.isnan(times)
        for _, other in others:
            if not np.array_equal(midranks(times[present]), midranks(other.utc[present])):
                example = column[int(np.argmax(present & (times != other.utc)))].as_py()
                raise InputError(
                    f"The dates in {name!r}, such as {example!r}, may have the day, the month or the year first, and "
                    f"their order depends on which. {_WAY_OUT.format('dmy, mdy or ymd')}"
                )
        return cls(name, spelling)

    @classmethod
    def for_durations(cls, name: str, column: Any, purpose: str = "Alarms are counted by the day") -> "Calendar":
        """Detect how times are written, as ``learn`` does, but require that the intervals between them are known."""
        if cls.learn(name, column).spelling is None:
            raise InputError(
                f"{purpose}, and the cells of {name!r} are no times: they have no date. Write them "
                "as 2024-03-31 14:05; or give --time-format milliseconds, seconds, minutes, hours or days."
            )
        spelling, *others = likely_readings(column, [UNAMBIGUOUS, *ORDERS])
        if others:
            raise InputError(
                f"The dates in {name!r} may have the day, the month or the year first, and the time between them "
                f"depends on which. {_WAY_OUT.format('dmy, mdy or ymd')}"
            )
        return cls(name, spelling)

    @property
    def has_dates(self) -> bool:
        """Whether the times are dates, and not bare numbers."""
        return self.spelling is not None and self.spelling not in UNITS

    @property
    def unit(self) -> float:
        """The number of seconds in one unit of a bare number, or 1 if the unit is not known."""
        return UNITS.get(self.spelling or "", 1.0)

    def times(self, column: Any, *, local: bool = False) -> Floats:
        """Read a column as times: seconds since 1970 for dates, in UTC unless ``local``; and NaN for a missing one."""
        if self.spelling is not None and self.has_dates:
            clock = Clock.read(column, self.spelling)
            times = clock.seconds if local else clock.utc
            unread = np.isnan(times) & flags(column.is_valid())
        else:
            times, stray = as_floats(column, dressed=False)
            unread = np.zeros(len(column), bool) if stray is None else stray
        if unread.any():
            way_out = "Correct it, write dates as 2024-03-31, or fit with --time-format."
            if self.spelling in UNITS:
                way_out = f"Write it as a number of {self.spelling}."
            raise InputError(
                f"The column {self.name!r} for --time holds {column[int(np.argmax(unread))].as_py()!r}, which is "
                f"no date or number like the others. {way_out}"
            )
        return times * self.unit

    def written(self, time: float) -> str:
        """A time as text: a number, or a date such as 2024-03-31 with any time of day."""
        if not self.has_dates:
            return f"{time / self.unit:.12g}"
        return str(np.datetime64(math.floor(time), "s")).replace("T00:00:00", "").replace("T", " ")


def _refuse_dates_in_digits(name: str, numbers: Floats) -> None:
    """Refuse numbers that look like dates with the year last. As numbers, 311220 would sort after 010121."""
    are_whole = (numbers == numbers.round()).all()
    fronts = np.unique(numbers // 10_000 if are_whole else np.floor(numbers))
    if len(fronts) < _FEWEST_FRONTS or (are_whole and fronts.min() < 1) or fronts.max() > 3112:
        return

    cells = pa.array([f"{number:.{0 if are_whole else 4}f}" for number in numbers])
    readings = likely_readings(cells, _IN_DIGITS).items()
    recent = {spelling: clock.seconds for spelling, clock in readings if (np.abs(clock.seconds) < 2**32).all()}
    if any((np.diff(seconds) < 0).any() for seconds in recent.values()):
        raise InputError(
            f"The column {name!r} for --time holds numbers such as {cells[-1].as_py()}, which look like dates with "
            f"the year last. {_WAY_OUT.format(' or '.join(recent))}"
        )
