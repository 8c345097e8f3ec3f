"""ISO times in SQL, read from their text by arithmetic, since the engines share no function for dates."""

from dataclasses import dataclass

from rocfront.core.ground import sql
from rocfront.core.ground.whole_numbers import MINUTES_A_DAY, Whole, day_number

_DIGITS = "0123456789"


@dataclass(frozen=True)
class IsoText:
    """The parts of an SQL expression of lower-case text, such as '2024-03-31 14:05:00+02'."""

    text: str

    @property
    def is_readable(self) -> str:
        """Whether it is a date, perhaps with a 24-hour time and an offset, as every engine writes its timestamps."""
        has_shape = f"({self.text} LIKE '____-__-__' OR {self.text} LIKE '____-__-_____:__%')"
        digits = f"REPLACE(SUBSTR({self.text}, 1, 10), '-', '') || {self._cut(12, 2)} || {self._cut(15, 2)}"
        return f"{has_shape} AND LTRIM({digits} || SUBSTR({self._offset}, 2), '{_DIGITS}') = '' AND {self._is_signed}"

    @property
    def _is_signed(self) -> str:
        return f"SUBSTR({self._offset} || '+', 1, 1) IN ('+', '-')"

    def _cut(self, start: int, length: int) -> str:
        return f"SUBSTR({self.text}, {start}, {length})"

    @property
    def month(self) -> Whole:
        """The month, from 1."""
        return _whole(self._cut(6, 2))

    @property
    def day(self) -> Whole:
        """The ``day_number``."""
        return day_number(_whole(self._cut(1, 4)), self.month, _whole(self._cut(9, 2)))

    @property
    def minute(self) -> Whole:
        """The minute of the hour."""
        return _whole(self._cut(15, 2))

    @property
    def minute_of_day(self) -> Whole:
        """The minutes since midnight."""
        return _whole(self._cut(12, 2)) * 60 + self.minute

    @property
    def utc_minutes(self) -> Whole:
        """The minutes since the start of ``day_number``, less any offset."""
        return self.day * MINUTES_A_DAY + self.minute_of_day - self.ahead

    @property
    def second(self) -> str:
        """The second of the minute, with any fraction."""
        rest = f"LTRIM(SUBSTR({self.text}, 17), ':')"
        length = f"LENGTH({rest}) - LENGTH(LTRIM({rest}, '{_DIGITS}.'))"
        return f"CAST('0' || SUBSTR({rest}, 1, {length}) AS DOUBLE PRECISION)"

    @property
    def zone(self) -> str:
        """What follows the time of day: nothing, 'z', 'utc', or an offset."""
        return f"LTRIM(SUBSTR({self.text}, 17), '{_DIGITS}:. ')"

    @property
    def _offset(self) -> str:
        return f"REPLACE(LTRIM({self.zone}, 'zutcgm'), ':', '')"

    @property
    def ahead(self) -> Whole:
        """The minutes by which its clock is ahead of UTC."""
        size = _whole(f"SUBSTR({self._offset}, 2, 2)") * 60 + _whole(f"SUBSTR({self._offset}, 4, 2)")
        sign = sql.case([(f"{self._offset} LIKE '-%'", "-1")], "1")
        return Whole.in_sql(f"({sign} * {size.value})")


def _whole(digits: str) -> Whole:
    return Whole.in_sql(f"CAST('0' || {digits} AS BIGINT)")
