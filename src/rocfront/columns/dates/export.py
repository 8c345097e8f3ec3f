"""A column of dates in the exports. SQL and ONNX read only ISO text."""

import datetime
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import structs

from rocfront.columns.column import lower_case
from rocfront.columns.dates.encoding import THURSDAY, YEARS, DateEncoding, DatePart
from rocfront.columns.plain_cells import is_missing
from rocfront.core.ground import sql
from rocfront.core.ground.graph import INT64, Graph, Tensor
from rocfront.core.ground.plain_python import Call
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.core.scores.scorer import SqlFeature
from rocfront.tables.numbers import missing_words
from rocfront.tables.times import FIRST_YEAR_OF_1900S, MONTHS, patterns_of

_REAL_YEAR = r"(190[1-9]|19[1-9]\d|20[0-8]\d|209[0-8])"
_FIRST_SECOND = r"1970-01-01([ t]00:00(:00(\.0*)?)?(z|[+-][\d:]+)?)?"
_ISO = r"\d{4}-(0[1-9]|1[0-2])(-(0[1-9]|[12]\d|3[01])([ t]([01]\d|2[0-3]):[0-5]\d[\d:.]*(z|[+-][\d:]+)?)?)?"


class DateExport(DateEncoding, frozen=True):
    """A date's features in SQL, in ONNX, in plain Python and for one record."""

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """A date, a timestamp or ISO text as the integer 2024033123, whose last two digits are the hour; or NULL."""
        text = f"TRIM(CAST({cell} AS TEXT))"
        hour = f"CASE WHEN LENGTH({text}) > 10 THEN SUBSTR({text}, 12, 2) ELSE '00' END"
        digits = sql.case(
            [
                (f"{text} LIKE '____-__-__%'", f"REPLACE(SUBSTR({text}, 1, 10), '-', '') || {hour}"),
                (f"{text} LIKE '____-__'", f"REPLACE({text}, '-', '') || '0100'"),
            ],
            f"{text} || '00'",
        )
        has_a_month = f"SUBSTR({digits}, 5, 2) BETWEEN '01' AND '12'"
        is_date = f"LENGTH({digits}) = 10 AND LTRIM({digits}, '0123456789') = '' AND {has_a_month}"
        is_date += f" AND LOWER({text}) NOT LIKE '%m%'"  # A clock of twelve hours is not read.

        is_real = f"SUBSTR({text}, 1, 4) BETWEEN '{YEARS[0]}' AND '{YEARS[1]}'"
        is_real += f" AND {text} <> '1970-01-01' AND {text} NOT LIKE '1970-01-01_00:00:00%'"
        if self._needs_time:
            is_real += f" AND LENGTH({text}) > 10"
        is_missing = sql.among(sql.as_level(cell), missing_words(na))
        return sql.case(
            [(is_date, sql.case([(is_real, f"CAST({digits} AS BIGINT)")], "NULL")), (is_missing, "NULL")], "-1"
        )

    def _sql_fields(self, part: DatePart) -> list[str]:
        return [f"rocfront: {what}{part.name} of {self.name}" for what in ("", "risk of ")]

    def sql_lookups(self, cleaned: str, na: Sequence[str]) -> list[sql.Lookup]:
        """For each part, a table of the features of its values."""
        lookups = []
        for part in self.parts:
            place = sql.case([(f"{cleaned} > 0", _sql_places(cleaned)[part.name])], str(part.fill))
            lines = [(str(each), *map(sql.double, features)) for each, features in enumerate(part.table.T)]
            lookups.append(sql.Lookup(place, self._sql_fields(part), lines))
        return lookups

    def sql_unfamiliar(self, cleaned: str, na: Sequence[str]) -> list[str]:
        """The condition that the text is no date that SQL can read, or is missing where a date is required."""
        return [f"COALESCE({cleaned}, {-self.required}) < 0"]

    def sql_features(self, cleaned: str, na: Sequence[str]) -> list[SqlFeature]:
        """The fields that ``sql_lookups`` found."""
        return [SqlFeature(sql.field(name)) for part in self.parts for name in self._sql_fields(part)]

    def onnx(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """The features of ISO text. Any other text gives NaN, unless it is a missing value."""
        is_date = graph("RegexFullMatch", cells, pattern=_ISO)
        is_real = graph("RegexFullMatch", cells, pattern=_REAL_YEAR + (r".{6}[ t].*" if self._needs_time else ".*"))
        is_real = graph("And", is_real, graph("Not", graph("RegexFullMatch", cells, pattern=_FIRST_SECOND)))
        places = _onnx_places(graph, graph("Where", is_date, cells, np.array(["2001-01-01"])))
        is_known = graph("And", is_date, is_real)
        features = graph.beside(
            [graph.lines(part.table.T, graph("Where", is_known, places[part.name], part.fill)) for part in self.parts]
        )
        is_missing = graph("Equal", graph.looked_up(cells, dict.fromkeys(missing_words(na), 1), 0), 1)
        is_scored = is_known if self.required else graph("Or", is_date, is_missing)
        return graph("Where", is_scored, features, np.nan)

    def record_encoder(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """Encode text that is a date."""
        of_text = structs.replace(self, required=True).python(na).bound()
        return lambda cell: of_text(cell) if isinstance(cell, str) else None

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``date_features`` with this column's parts."""
        parts = [[part.name, part.cycle.first, part.risks, part.fill] for part in self.parts]
        missing = lower_case(na)
        return Call(
            date_features,
            patterns=patterns_of(self.spelling),
            needs_time=self._needs_time,
            parts=parts,
            required=self.required,
            na=missing,
        )


def _sql_places(stamp: str) -> dict[str, str]:
    """The place in each cycle of an integer written as 2024033123. The weekday is by Sakamoto's method."""
    month, day = f"{sql.quotient(stamp, 10**4)} % 100", f"{sql.quotient(stamp, 100)} % 100"
    year = f"({sql.quotient(stamp, 10**6)} - CASE WHEN {month} < 3 THEN 1 ELSE 0 END)"
    offset = f"CAST(SUBSTR('032503514624', CAST({month} AS INTEGER), 1) AS INTEGER)"
    leap_days = f"{sql.quotient(year, 4)} - {sql.quotient(year, 100)} + {sql.quotient(year, 400)}"
    weekday = f"({year} + {leap_days} + {offset} + {day} + 6) % 7"
    return {"hour": f"{stamp} % 100", "weekday": weekday, "month": f"{month} - 1"}


def _onnx_places(graph: Graph, texts: Tensor) -> dict[str, Tensor]:
    """The place of each ISO time in each cycle."""
    before_t, after_t = graph.cut(texts, "t")
    date, after_space = graph.cut(before_t, " ")
    year, rest = graph.cut(graph("StringConcat", date, np.array(["-1"])), "-")  # A month alone is its first day.
    month, rest = graph.cut(rest, "-")
    day, _ = graph.cut(rest, "-")
    clock = graph("StringConcat", after_t, after_space)
    hour = graph.looked_up(graph.cut(clock, ":")[0], {f"{hour:02}": hour for hour in range(24)}, 0)

    year, month, day = (graph("Cast", digits, to=INT64) for digits in (year, month, day))
    months = graph("Add", graph("Mul", graph("Sub", year, YEARS[0]), 12), graph("Sub", month, 1))
    firsts = np.arange(f"{YEARS[0]}-01", f"{YEARS[1] + 1}-01", dtype="datetime64[M]").astype("datetime64[D]")
    first_day = graph.lines(firsts.astype(np.int64)[:, None], graph("Mod", months, len(firsts)))
    weekday = graph("Mod", graph("Add", graph("Add", first_day, day), THURSDAY - 1), 7)
    return {"hour": hour, "weekday": weekday, "month": graph("Sub", month, 1)}


def date_features(
    cell: Any, patterns: list[str], needs_time: bool, parts: list[Any], required: bool, na: list[Any]
) -> list[float]:
    """The number and the risk of each part of one cell's time."""
    time = None if is_missing(cell, na) else time_in(str(cell), patterns, needs_time)
    if time and (time == datetime.datetime(1970, 1, 1) or not YEARS[0] <= time.year <= YEARS[1]):
        time = None
    if time is None and required:
        return [math.nan]

    places = {"hour": time.hour, "weekday": time.weekday(), "month": time.month - 1} if time else {}
    features = []
    for name, first, risks, fill in parts:
        place = places.get(name, fill)
        features += [place + first, risks[place]]
    return features


def time_in(text: str, patterns: list[str], needs_time: bool = False, utc: bool = False) -> datetime.datetime | None:
    """The time that the first matching pattern finds, as it was written or else converted to ``utc``."""
    for found in filter(None, (re.match(pattern, text.strip().lower()) for pattern in patterns)):
        written = {name: value for name, value in found.groupdict().items() if value}
        if needs_time and "hour" not in written:
            return None
        half = written.pop("half", "")
        number = {name: MONTHS.index(value) + 1 if value in MONTHS else float(value) for name, value in written.items()}

        year, hour = int(number["year"]), number.get("hour", 0)
        year += 0 if len(written["year"]) > 2 else 2000 if year < FIRST_YEAR_OF_1900S else 1900
        month = int(number.get("month", 1) + 3 * (number.get("quarter", 1) - 1))
        minute, second = number.get("minute", 0), number.get("second", 0)
        if minute >= 60 or second >= 61 or 3600 * hour + 60 * minute + second > SECONDS_A_DAY:
            continue
        try:
            day = datetime.datetime(year, month, int(number.get("day", 1)))
        except ValueError:
            continue
        hour = hour % 12 + 12 * (half == "pm") if half else hour
        if utc and "zone_hours" in number:
            hour -= number["zone_hours"] + math.copysign(number.get("zone_minutes", 0), number["zone_hours"]) / 60
        return day + datetime.timedelta(weeks=number.get("week", 1) - 1, hours=hour, minutes=minute, seconds=second)
    return None
