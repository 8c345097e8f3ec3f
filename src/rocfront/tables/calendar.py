"""The column that puts the rows in order of time."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.core.ground.arrays import Floats, midranks
from rocfront.core.ground.errors import InputError
from rocfront.tables.numbers import as_floats, flags
from rocfront.tables.times import ORDERS, Clock, likely_readings

_WAY_OUT = "Pass --time-format, such as {}, or write them as 2024-03-31."
# Dates that pass for numbers. Only the first keeps its order as one.
_IN_DIGITS = ("%y%m%d", "%d%m%y", "%m%d%y", "%d%m%Y", "%m%d%Y", "%m%Y", "%m.%Y")
_FEWEST_FRONTS = 3


@dataclass(frozen=True)
class Calendar:
    """How a column of times is written: as dates in some ``spelling``, or else as numbers."""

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

    def times(self, column: Any) -> Floats:
        """Seconds since 1970 for dates, and NaN for a gap."""
        if self.spelling is not None:
            times = Clock.read(column, self.spelling).utc
            unread = np.isnan(times) & flags(column.is_valid())
        else:
            times, stray = as_floats(column, dressed=False)
            unread = np.zeros(len(column), bool) if stray is None else stray
        if unread.any():
            raise InputError(
                f"The column {self.name!r} for --time holds {column[int(np.argmax(unread))].as_py()!r}, which is "
                "no date or number like the others. Correct it, pass --time-format, or write dates as 2024-03-31."
            )
        return times

    def written(self, time: float) -> str:
        """A time as text: a number, or a date such as 2024-03-31 with any time of day."""
        if self.spelling is None:
            return f"{time:.12g}"
        return str(np.datetime64(math.floor(time), "s")).replace("T00:00:00", "").replace("T", " ")


def _refuse_dates_in_digits(name: str, numbers: Floats) -> None:
    """As numbers, 311220 comes after 010121, and 12.2020 after 01.2021."""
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
