"""A column of dates in the exports.

SQL and ONNX read ISO text, and count its minutes from the start of ``day_number``. As in ``parse``, a date that does
not exist is a missing value. Other text with digits may be a date that ``parse`` would read, and so gets no score.
"""

from collections.abc import Callable, Sequence
from string import digits
from typing import Any

import numpy as np
from msgspec import structs

from rocfront.columns.column import lower_case
from rocfront.columns.dates.encoding import YEARS, DateEncoding, DatePart
from rocfront.columns.dates.plain import date_features, date_words
from rocfront.core.ground import sql
from rocfront.core.ground.errors import InputError, boolean
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.graph import INT64, Graph, Tensor
from rocfront.core.ground.plain_python import Call
from rocfront.core.ground.sql_times import IsoText
from rocfront.core.ground.whole_numbers import MINUTES_A_DAY, Whole, day_number, month_of, weekday_of
from rocfront.core.scores.scorer import SqlFeature
from rocfront.tables.numbers import missing_words
from rocfront.tables.times import COMPACT_DATE, ISO_8601, patterns_of
from rocfront.tables.zones import Zone, zone_named

_START_OF_1970, _FIRST, _END = (MINUTES_A_DAY * day_number(year, 1, 1) for year in (1970, YEARS[0], YEARS[1] + 1))


def _places(minutes: Whole) -> dict[str, Any]:
    """The place of a time in each cycle."""
    day = minutes // MINUTES_A_DAY
    return {"hour": (minutes // 60 % 24).value, "weekday": weekday_of(day).value, "month": month_of(day).value}


class DateExport(DateEncoding, frozen=True):
    """A date's features in SQL, in ONNX, in plain Python and for one record."""

    def check_typed_export(self, *, iso_dates: bool) -> list[Finding]:
        """Refuse dates that were not ISO, unless they will be: otherwise not even training's rows would get a score."""
        if not (self.is_iso or boolean("iso_dates", iso_dates)):
            raise InputError(
                f"This export reads a date only if it is typed, or written as 2024-03-31 14:05, and those of "
                f"{self.name!r} were written otherwise in training. Convert them where the rule will run, and pass "
                "--iso-dates to say so; or use --format python, which reads them as they are."
            )
        return []

    def check_session_zone(self) -> list[Finding]:
        """Name the zone that the session must have."""
        return [Finding("export-zone", {"column": self.name, "zone": self.zone})] if self.zone else []

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """The cell as lower-case text, with 2024-03 and 20240331 written in full; or NULL for a missing value."""
        text = sql.as_level(cell)
        with_dashes = f"SUBSTR({text}, 1, 4) || '-' || SUBSTR({text}, 5, 2) || '-' || SUBSTR({text}, 7, 2)"
        branches = [
            (sql.among(text, missing_words(na)), "NULL"),
            (f"{text} LIKE '____-__'", f"{text} || '-01'"),
            (f"{text} LIKE '________' OR {text} LIKE '________.0'", with_dashes),
        ]
        return sql.case(branches, text)

    def _sql_name(self, what: str) -> str:
        return f"rocfront: {what} of {self.name}"

    def _sql_fields(self, part: DatePart) -> list[str]:
        return [self._sql_name(part.name), self._sql_name(f"risk of {part.name}")]

    def sql_steps(self, cleaned: str, na: Sequence[str]) -> list[sql.Step]:
        """The steps from the text to its minutes on the zone's clocks; and a table of each part's features."""
        names = [self._sql_name(what) for what in ("text", "minutes", "local minutes")]
        text, minutes, local = map(sql.field, names)
        time = IsoText(text)

        exists = [f"{(month_of(time.day) + 1).value} = {time.month.value}"]
        exists += [f"{time.minute.value} < 60", f"{time.minute_of_day.value} <= {MINUTES_A_DAY}"]
        exists += [f"{time.second} < 61"]
        exists += [f"LENGTH({text}) > 10"] if self._needs_time else []
        counted = time.utc_minutes if self.zone else time.day * MINUTES_A_DAY + time.minute_of_day
        steps: list[sql.Step] = [
            sql.Computed({names[0]: sql.case([(IsoText(cleaned).is_readable, cleaned)], "NULL")}),
            sql.Computed({names[1]: sql.case([(" AND ".join(exists), counted.value)], "NULL")}),
        ]

        moved = minutes
        if self.zone is not None:
            offset = sql.case([(f"{time.zone} = ''", "0")], _sql_offset(minutes, zone_named(self.zone)))
            steps.append(sql.Computed({self._sql_name("moved minutes"): f"{minutes} + {offset}"}))
            moved = sql.field(self._sql_name("moved minutes"))
        placeholders = ", ".join(str(_START_OF_1970 + minute) for minute in self._placeholders)
        is_real = f"{moved} BETWEEN {_FIRST} AND {_END - 1} AND {moved} NOT IN ({placeholders})"
        steps.append(sql.Computed({names[2]: sql.case([(is_real, moved)], "NULL")}))

        places = _places(Whole.in_sql(local))
        for part in self.parts:
            lines = [(str(each), *map(sql.double, features)) for each, features in enumerate(part.table.T)]
            steps.append(sql.Lookup(f"COALESCE({places[part.name]}, {part.fill})", self._sql_fields(part), lines))
        return steps

    def sql_unfamiliar(self, cleaned: str, na: Sequence[str]) -> list[str]:
        """The condition that a required date is missing, or that the text has digits and could not be read."""
        if self.required:
            return [f"{sql.field(self._sql_name('local minutes'))} IS NULL"]
        has_digits = " OR ".join(f"{cleaned} LIKE '%{digit}%'" for digit in digits)
        return [f"{sql.field(self._sql_name('text'))} IS NULL AND ({has_digits})"]

    def sql_features(self, cleaned: str, na: Sequence[str]) -> list[SqlFeature]:
        """The fields that ``sql_steps`` found."""
        return [SqlFeature(sql.field(name)) for part in self.parts for name in self._sql_fields(part)]

    def sql_spelt(self, cleaned: str, written: str, na: Sequence[str]) -> str:
        """The words for each part's number. A missing date has been filled by then, so the cell itself is asked."""
        phrases = []
        for part in self.parts:
            number = sql.field(self._sql_fields(part)[0])
            branches = [(f"{number} = {at}", sql.string(word)) for at, word in enumerate(part.words, part.cycle.first)]
            phrases.append(sql.case(branches, "NULL"))
        is_missing = f"{super().sql_spelt(cleaned, written, na)} IS NULL"
        return sql.case([(is_missing, "NULL")], " || ', ' || ".join(phrases))

    def python_spelt(self, na: Sequence[str]) -> Call:
        """A call of ``date_words`` with the words for each part's number."""
        words = [[part.cycle.first, part.words] for part in self.parts]
        return Call(date_words, features_of=structs.replace(self, required=True).python(na), words=words)

    def onnx(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """The features of ISO text, or NaN where the row is to have no score."""
        is_iso, is_compact = (graph("RegexFullMatch", cells, pattern=each) for each in (ISO_8601, COMPACT_DATE))
        texts = graph("Where", is_iso, cells, np.array(["2001-01-01"]))
        compact = _onnx_number(graph, graph("Where", is_compact, cells, np.array(["0"])), ".")
        minutes, exists = _onnx_minutes(graph, texts, is_compact, compact)
        if self.zone is not None:
            minutes += _onnx_shift(graph, texts, minutes, zone_named(self.zone))

        is_read = graph("Or", is_iso, is_compact)
        conditions = [
            is_read,
            exists,
            graph("GreaterOrEqual", minutes.value, _FIRST),
            graph("Less", minutes.value, _END),
        ]
        conditions += [graph("Not", graph("Equal", minutes.value, _START_OF_1970 + at)) for at in self._placeholders]
        conditions += [graph("RegexFullMatch", texts, pattern=".{11,}")] if self._needs_time else []
        is_known = graph.all_of(conditions)

        places = _places(minutes)
        features = graph.beside(
            [graph.lines(part.table.T, graph("Where", is_known, places[part.name], part.fill)) for part in self.parts]
        )
        is_missing = graph("Equal", graph.looked_up(cells, dict.fromkeys(missing_words(na), 1), 0), 1)
        is_no_date = graph("Or", is_missing, graph("RegexFullMatch", cells, pattern=r"\D*"))
        return graph("Where", is_known if self.required else graph("Or", is_read, is_no_date), features, np.nan)

    def record_encoder(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """Encode text that is a date."""
        of_text = structs.replace(self, required=True).python(na).bound()
        return lambda cell: of_text(cell) if isinstance(cell, str) else None

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``date_features`` with this column's parts."""
        zone = None if self.zone is None else list(zone_named(self.zone))
        return Call(
            date_features,
            reading={"patterns": patterns_of(self.spelling), "zone": zone, "needs_time": self._needs_time},
            placeholders=self._placeholders,
            parts=[[part.name, part.cycle.first, part.risks, part.fill] for part in self.parts],
            required=self.required,
            na=lower_case(na),
        )


def _sql_offset(utc: str, zone: Zone) -> str:
    """A zone's offset at the minute ``utc``, by bisection."""
    changes, offsets = zone
    if not changes:
        return str(offsets[0])
    half = len(changes) // 2
    before = _sql_offset(utc, Zone(changes[:half], offsets[: half + 1]))
    after = _sql_offset(utc, Zone(changes[half + 1 :], offsets[half + 1 :]))
    return sql.case([(f"{utc} < {_START_OF_1970 + changes[half]}", before)], after)


def _onnx_number(graph: Graph, texts: Tensor, ends: str) -> Whole:
    """The digits, or else 0, with which each text begins. Any of the characters ``ends`` may follow them."""
    for end in ends:
        texts, _ = graph.cut(texts, end)
    return Whole.in_onnx(graph, graph("Cast", graph("StringConcat", np.array(["0"]), texts), to=INT64))


def _onnx_date_and_time(graph: Graph, texts: Tensor) -> tuple[Tensor, Tensor]:
    before_t, after_t = graph.cut(texts, "t")
    date, after_space = graph.cut(before_t, " ")
    return date, graph("StringConcat", after_space, after_t)


def _onnx_minutes(graph: Graph, texts: Tensor, is_compact: Tensor, compact: Whole) -> tuple[Whole, Tensor]:
    """The minutes of ISO ``texts``, or of the ``compact`` dates that stand in for some; and whether each exists."""
    date, time = _onnx_date_and_time(graph, texts)
    _, from_month = graph.cut(graph("StringConcat", date, np.array(["-1"])), "-")  # A month alone is its first day.
    _, from_day = graph.cut(from_month, "-")
    pairs = [(compact // 10_000, date), (compact // 100 % 100, from_month), (compact % 100, from_day)]
    year, month, day_of_month = (
        Whole.in_onnx(graph, graph("Where", is_compact, number.value, _onnx_number(graph, text, "-").value))
        for number, text in pairs
    )
    day = day_number(year, month, day_of_month)

    minute = _onnx_number(graph, graph.cut(time, ":")[1], ":. tzu+-")
    minute_of_day = _onnx_number(graph, time, ":") * 60 + minute
    exists = [graph("Equal", (month_of(day) + 1).value, month.value)]
    exists += [graph("Less", minute.value, 60), graph("LessOrEqual", minute_of_day.value, MINUTES_A_DAY)]
    exists += [graph("Not", graph("RegexFullMatch", time, pattern=r"\d\d:\d\d:(6[1-9]|[7-9]\d).*"))]
    return day * MINUTES_A_DAY + minute_of_day, graph.all_of(exists)


def _onnx_shift(graph: Graph, texts: Tensor, minutes: Whole, zone: Zone) -> Whole:
    """The minutes that move each time from its own offset to the zone's; or 0 if it has none."""
    _, time = _onnx_date_and_time(graph, texts)
    offset = graph("StringConcat", graph.cut(time, "+")[1], graph.cut(time, "-")[1])
    leading, trailing = (_onnx_number(graph, each, ": t+-") for each in (offset, graph.cut(offset, ":")[1]))
    is_joined = graph("RegexFullMatch", offset, pattern=r"\d{4}.*")
    size = graph("Where", is_joined, (leading // 100 * 60 + leading % 100).value, (leading * 60 + trailing).value)
    ahead = Whole.in_onnx(
        graph, graph("Where", graph("RegexFullMatch", time, pattern=".*-.*"), graph("Neg", size), size)
    )

    changes = np.array([-_START_OF_1970, *zone.changes]) + _START_OF_1970
    is_past = graph("Cast", graph("GreaterOrEqual", (minutes - ahead).value, changes), to=INT64)
    local = graph.lines(np.array([0, *zone.offsets])[:, None], graph("ReduceSum", is_past, [1]))
    is_zoned = graph("RegexFullMatch", time, pattern=".*[zu+-].*")
    return Whole.in_onnx(graph, graph("Where", is_zoned, graph("Sub", local, ahead.value), 0))
