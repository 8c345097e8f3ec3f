"""A column of dates or times: the hour, the weekday and the month, where they help. Never the date itself.

New rows come after every training row, so a date can only mislead. And whether a row has one, such as a date of
repayment, is often the outcome.
"""

import datetime
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct, structs

from rocfront.columns.card_lines import CardLine, lines_by_points
from rocfront.columns.column import Column, Learnt
from rocfront.columns.many_levels import DECIMALS
from rocfront.columns.plain_cells import is_gap
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints
from rocfront.core.ground.graph import INT64, Graph, Tensor
from rocfront.core.ground.keys import row_keys
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.core.measuring.cases import Cases
from rocfront.core.scores.points import Points
from rocfront.core.scores.scorer import Separable, SqlFeature
from rocfront.core.splitting.cross_fitting import N_INNER_FOLDS, CrossFitting, LevelRisks
from rocfront.core.splitting.feature_layout import OnCard
from rocfront.tables.numbers import missing_words
from rocfront.tables.times import (
    FIRST_YEAR_OF_1900S,
    MONTHS,
    Clock,
    patterns_of,
)

_NO_USE = "dates, whose hour, weekday and month do not help"

_LEAST_CYCLES = 1.95
# Chance reaches this for about one part in 300.
_CLEAR_Z = 3.3
_THURSDAY = 3
# Other years, such as 9999 and 1900, stand for "never". So does the first second of 1970.
_YEARS = (1901, 2098)
_REAL_YEAR = r"(190[1-9]|19[1-9]\d|20[0-8]\d|209[0-8])"
_FIRST_SECOND = r"1970-01-01([ t]00:00(:00(\.0*)?)?(z|[+-][\d:]+)?)?"
_ISO = r"\d{4}-(0[1-9]|1[0-2])(-(0[1-9]|[12]\d|3[01])([ t]([01]\d|2[0-3]):[0-5]\d[\d:.]*(z|[+-][\d:]+)?)?)?"


@dataclass(frozen=True)
class _Cycle:
    """One way in which time comes round again."""

    labels: Sequence[str]
    first: int
    """The number that people give to the first label."""
    days: float
    steps: Callable[[Ints], Ints]
    """From seconds since 1970, the steps since the start of some cycle."""
    sql: str
    """The same within one cycle, from an integer written as 2024033123."""


def _sql_weekday() -> str:
    """Sakamoto's method, counted from Monday."""
    month, day = f"{sql.quotient('{0}', 10**4)} % 100", f"{sql.quotient('{0}', 100)} % 100"
    year = f"({sql.quotient('{0}', 10**6)} - CASE WHEN {month} < 3 THEN 1 ELSE 0 END)"
    offset = f"CAST(SUBSTR('032503514624', CAST({month} AS INTEGER), 1) AS INTEGER)"
    leap_days = f"{sql.quotient(year, 4)} - {sql.quotient(year, 100)} + {sql.quotient(year, 400)}"
    return f"({year} + {leap_days} + {offset} + {day} + 6) % 7"


_CYCLES = {
    "hour": _Cycle([str(hour) for hour in range(24)], 0, 1, lambda seconds: seconds // 3600, "{0} % 100"),
    "weekday": _Cycle(
        ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
        1,
        7,
        lambda seconds: seconds // SECONDS_A_DAY + _THURSDAY,
        _sql_weekday(),
    ),
    "month": _Cycle(
        [month.title() for month in MONTHS],
        1,
        365,
        lambda seconds: seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64),
        f"{sql.quotient('{0}', 10**4)} % 100 - 1",
    ),
}


@stored("date-part")
class DatePart(Struct, frozen=True, forbid_unknown_fields=True):
    """The hour, the weekday or the month. It gives two features: its number, and its risk."""

    name: str
    risks: list[float] = []
    """For each value: the log-odds of being positive, shrunk towards that of all rows, and less that."""
    fill: int = 0
    """The place of the value of most average risk, which stands in for a gap."""

    def __post_init__(self) -> None:
        count = len(_CYCLES[self.name].labels) if self.name in _CYCLES else 0
        if len(self.risks) not in (0, count) or not 0 <= self.fill < count:
            raise ValueError(f"{self.name!r} is no hour, weekday or month with a risk for each value")

    @property
    def cycle(self) -> _Cycle:
        """How it comes round."""
        return _CYCLES[self.name]

    def places(self, seconds: Floats) -> Ints:
        """The place of each time in the cycle, from 0."""
        steps = self.cycle.steps(np.floor(np.nan_to_num(seconds)).astype(np.int64))
        return np.where(np.isnan(seconds), self.fill, steps % len(self.cycle.labels))

    @property
    def table(self) -> Floats:
        """The features of each place, shaped (2, places)."""
        return np.array([np.arange(len(self.risks)) + self.cycle.first, self.risks])

    def learn(self, seconds: Floats, cases: Cases) -> "DatePart | None":
        """Find the risks. None unless the times span two cycles, and the other cycles foretell each one's labels."""
        if np.ptp(seconds) < _LEAST_CYCLES * self.cycle.days * SECONDS_A_DAY:
            return None

        count = len(self.cycle.labels)
        turns, places = np.divmod(self.cycle.steps(np.floor(seconds).astype(np.int64)), count)
        by_turn = CrossFitting(cases, np.unique(turns, return_inverse=True)[1] % N_INNER_FOLDS).by_lines()
        known, unseen = LevelRisks.cross_fitted(places, count, by_turn)
        if by_turn.foretells(unseen.log_odds) < _CLEAR_Z:
            return None
        fill = np.argmin(np.where(known.rows > 0, np.abs(known.log_odds), np.inf))
        return DatePart(self.name, known.log_odds.round(DECIMALS).tolist(), int(fill))


@stored("date-column")
class DateColumn(Column, Struct, frozen=True, tag_field="kind", tag="date", forbid_unknown_fields=True):
    """The features of each of ``parts``, by the clock in which each time was written."""

    name: str
    spelling: str
    """The order of day, month and year in 03/04/05, or else a format such as %d%m%y."""
    parts: list[DatePart] = []
    had_gaps: bool = False
    always_timed: bool = False
    """Whether every training date had a time of day. If the hour is used, a bare date is then a gap."""
    required: bool = False
    """Whether a row with no date here is unlike any in training, and gets no score."""

    is_quantity = False

    @classmethod
    def of(cls, name: str, spelling: str) -> "DateColumn":
        """A column in which every part may yet help."""
        return cls(name, spelling, [DatePart(part) for part in _CYCLES])

    @property
    def _needs_time(self) -> bool:
        return self.always_timed and self.parts[0].name == "hour"

    def parse(self, written: Any) -> Floats:
        """Seconds since 1970, and NaN for whatever is no date."""
        clock = Clock.read(written, self.spelling)
        years = np.nan_to_num(clock.seconds).astype("datetime64[s]").astype("datetime64[Y]").astype(int) + 1970
        is_real = (_YEARS[0] <= years) & (years <= _YEARS[1]) & (clock.seconds != 0)
        return np.where(is_real & (clock.is_timed | (not self._needs_time)), clock.seconds, np.nan)

    def as_numbers(self, cells: Floats) -> Array:
        """All alike: a copy of a row may have been stamped anew, and rows in order of date are a series."""
        return np.zeros(len(cells))

    def learn(self, cells: Floats, training: CrossFitting, min_level_rows: int) -> Learnt:
        """Keep the parts that help. Each training gap takes another row's time, so that gaps teach nothing."""
        present = np.flatnonzero(~np.isnan(cells))
        if not training.has_labels or not present.size:
            return Learnt(None, why_not=_NO_USE)
        parts = list(filter(None, (part.learn(cells[present], training.cases[present]) for part in self.parts)))
        if not parts:
            return Learnt(None, why_not=_NO_USE)

        column = structs.replace(self, parts=parts, had_gaps=len(present) < len(cells))
        if not column.had_gaps:
            return Learnt(column)
        donors = present[row_keys(np.arange(len(cells)), 0) % np.uint64(len(present))]
        features = np.empty((column.numbers, len(cells)))
        column.encode(np.where(np.isnan(cells), cells[donors], cells), features)
        return Learnt(column, features)

    @property
    def numbers(self) -> int:
        """Two for each part."""
        return 2 * len(self.parts)

    @property
    def features(self) -> list[str]:
        """Such as "hour of paid" and "risk of hour of paid"."""
        return [f"{what}{part.name} of {self.name}" for part in self.parts for what in ("", "risk of ")]

    def encode(self, cells: Floats, out: Floats) -> None:
        """Look each part up."""
        out[:] = np.concatenate([part.table[:, part.places(cells)] for part in self.parts])

    @property
    def expects_gaps(self) -> bool:
        """Whether training had any."""
        return self.had_gaps

    def strict(self, cells: Floats) -> Self:
        """Require a date if every training row had one."""
        return structs.replace(self, required=not np.isnan(cells).any())

    def lenient(self) -> Self:
        """Score a gap as a time of average risk."""
        return structs.replace(self, required=False)

    def unfamiliar(self, cells: Floats) -> Bools:
        """The gaps, if a date is required."""
        return np.isnan(cells) & self.required

    def rankings(self, cells: Floats, codes: Array) -> list[Floats]:
        """None, since neither the date nor its gaps are used."""
        return []

    def remarks(self) -> dict[str, str]:
        """The parts that are used."""
        return {"date-parts": f"{' and '.join(part.name for part in self.parts)} of {self.name}"}

    def watched(self, cells: Floats) -> Floats:
        """The hour, if it is used. One batch of rows may well be from one weekday or month."""
        hours = [part.places(cells) for part in self.parts if part.name == "hour"]
        return np.where(np.isnan(cells), np.nan, hours[0] if hours else 0)

    def spelt(self, cells: Floats) -> Any:
        """The parts that are used, such as "hour 23, Sunday"."""
        phrases = []
        for part in self.parts:
            labels = [f"hour {label}" if label.isdecimal() else label for label in part.cycle.labels]
            phrases.append(pa.array(labels).take(pa.array(part.places(cells), mask=np.isnan(cells))))
        return pc.binary_join_element_wise(*phrases, ", ")

    def _named_parts(self, first: int) -> list[tuple[str, list[str], int, Floats]]:
        """For each part: its title, the name of each value, its first feature's place, and the values' features."""
        found = []
        for place, part in enumerate(self.parts):
            labels = list(part.cycle.labels)
            if not self.required:
                labels[part.fill] += ", or missing"
            found.append((f"{part.name} of {self.name}", labels, first + 2 * place, part.table))
        return found

    def formula_lines(self, form: Separable, first: int, digits: int) -> list[tuple[str, str]]:
        """A line for each hour, weekday and month."""
        return [
            (f"{term:+.{digits}g}", f"if {title} is {label}")
            for title, labels, start, table in self._named_parts(first)
            for label, term in zip(labels, form.terms_of(start, table), strict=True)
        ]

    @property
    def on_card(self) -> list[OnCard]:
        """Hours, weekdays and months are banded by their risk alone."""
        return ["bands" if place % 2 else "unused" for place in range(self.numbers)]

    def card_lines(self, card: Points, first: int) -> list[CardLine]:
        """The values of each part, by their points."""
        parts = self._named_parts(first)
        return [
            line for title, labels, start, table in parts for line in lines_by_points(title, labels, card, start, table)
        ]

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

        is_real = f"SUBSTR({text}, 1, 4) BETWEEN '{_YEARS[0]}' AND '{_YEARS[1]}'"
        is_real += f" AND {text} <> '1970-01-01' AND {text} NOT LIKE '1970-01-01_00:00:00%'"
        if self._needs_time:
            is_real += f" AND LENGTH({text}) > 10"
        is_gap = sql.among(sql.as_level(cell), missing_words(na))
        return sql.case([(is_date, sql.case([(is_real, f"CAST({digits} AS BIGINT)")], "NULL")), (is_gap, "NULL")], "-1")

    def _sql_fields(self, part: DatePart) -> list[str]:
        return [f"rocfront: {what}{part.name} of {self.name}" for what in ("", "risk of ")]

    def sql_lookups(self, cleaned: str, na: Sequence[str]) -> list[sql.Lookup]:
        """The features of each part's values."""
        lookups = []
        for part in self.parts:
            place = sql.case([(f"{cleaned} > 0", part.cycle.sql.replace("{0}", cleaned))], str(part.fill))
            lines = [(str(each), *map(sql.double, features)) for each, features in enumerate(part.table.T)]
            lookups.append(sql.Lookup(place, self._sql_fields(part), lines))
        return lookups

    def sql_unfamiliar(self, cleaned: str, na: Sequence[str]) -> list[str]:
        """Text that SQL cannot read as a date; and a gap, if a date is required."""
        return [f"COALESCE({cleaned}, {-self.required}) < 0"]

    def sql_features(self, cleaned: str, na: Sequence[str]) -> list[SqlFeature]:
        """What was looked up."""
        return [SqlFeature(sql.field(name)) for part in self.parts for name in self._sql_fields(part)]

    def onnx(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """The features of ISO text. Any other text but a gap gives NaN."""
        is_date = graph("RegexFullMatch", cells, pattern=_ISO)
        is_real = graph("RegexFullMatch", cells, pattern=_REAL_YEAR + (r".{6}[ t].*" if self._needs_time else ".*"))
        is_real = graph("And", is_real, graph("Not", graph("RegexFullMatch", cells, pattern=_FIRST_SECOND)))
        places = _onnx_places(graph, graph("Where", is_date, cells, np.array(["2001-01-01"])))
        is_known = graph("And", is_date, is_real)
        features = graph.beside(
            [graph.lines(part.table.T, graph("Where", is_known, places[part.name], part.fill)) for part in self.parts]
        )
        is_gap = graph("Equal", graph.looked_up(cells, dict.fromkeys(missing_words(na), 1), 0), 1)
        is_scored = is_known if self.required else graph("Or", is_date, is_gap)
        return graph("Where", is_scored, features, np.nan)

    def quick(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """For text that is a date."""
        of_text = structs.replace(self, required=True).python(na).bound()
        return lambda cell: of_text(cell) if isinstance(cell, str) else None

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``date_features`` with this column's parts."""
        parts = [[part.name, part.cycle.first, part.risks, part.fill] for part in self.parts]
        gaps = [spelling.strip().lower() for spelling in na]
        return Call(
            date_features,
            patterns=patterns_of(self.spelling),
            needs_time=self._needs_time,
            parts=parts,
            required=self.required,
            na=gaps,
        )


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
    months = graph("Add", graph("Mul", graph("Sub", year, _YEARS[0]), 12), graph("Sub", month, 1))
    firsts = np.arange(f"{_YEARS[0]}-01", f"{_YEARS[1] + 1}-01", dtype="datetime64[M]").astype("datetime64[D]")
    first_day = graph.lines(firsts.astype(np.int64)[:, None], graph("Mod", months, len(firsts)))
    weekday = graph("Mod", graph("Add", graph("Add", first_day, day), _THURSDAY - 1), 7)
    return {"hour": hour, "weekday": weekday, "month": graph("Sub", month, 1)}


def date_features(
    cell: Any, patterns: list[str], needs_time: bool, parts: list[Any], required: bool, na: list[Any]
) -> list[float]:
    """The number and the risk of each part of one cell's time."""
    time = None if is_gap(cell, na) else time_in(str(cell), patterns, needs_time)
    if time and (time == datetime.datetime(1970, 1, 1) or not _YEARS[0] <= time.year <= _YEARS[1]):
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
    """The time that the first fitting pattern finds: by its own clock, or with ``utc`` in Greenwich."""
    for found in filter(None, (re.match(pattern, text.strip().lower()) for pattern in patterns)):
        written = {name: value for name, value in found.groupdict().items() if value}
        if needs_time and "hour" not in written:
            return None
        half = written.pop("half", "")
        number = {name: MONTHS.index(value) + 1 if value in MONTHS else float(value) for name, value in written.items()}

        year, hour = int(number["year"]), number.get("hour", 0)
        year += 0 if year >= 100 else 2000 if year < FIRST_YEAR_OF_1900S else 1900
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
