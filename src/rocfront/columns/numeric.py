"""A column of numbers: its value, with gaps filled and marked."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from string import digits
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct, structs

from rocfront.columns.card_lines import CardLine, lines_by_band
from rocfront.columns.column import Column
from rocfront.columns.plain_numbers import MOST_FRACTION, PAST_A_BOUND, number_features
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints, part_of
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.graph import DOUBLE, Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.ground.quantiles import distinct_values
from rocfront.core.measuring.cases import Cases
from rocfront.core.scores.points import Points
from rocfront.core.scores.scorer import SqlFeature
from rocfront.core.splitting.feature_layout import OnCard
from rocfront.tables.numbers import (
    ABBREVIATED,
    MISSING_NUMBERS,
    PERCENT,
    SUFFIXES,
    as_floats,
    flags,
    missing_codes,
    missing_words,
    multipliers,
)

_LARGE = 1e15

Screen: TypeAlias = Callable[[Any, Floats, Floats], Any]
"""Gives a column its special values and clipping bounds, from its distinct values and the rows that have each."""


@stored("numeric-column")
class NumericColumn(Column, Struct, frozen=True, tag_field="kind", tag="numeric", forbid_unknown_fields=True):
    """The value, or ``fill`` for a gap or a code; then 1 for each of ``codes``; and with ``indicator``, 1 for a gap.

    A ``fill`` of None refuses gaps.
    """

    name: str
    fill: float | None = None
    indicator: bool = False
    keeps_gaps: bool = False
    """Whether a gap is left as it is, so that its row has no score."""
    log_floor: float | None = None
    """If there is one, the feature is the natural logarithm of the value, and no value counts as less than this."""
    codes: list[float] = []
    """Values, such as -9999, that stand for a reason and are no quantity."""
    low: float | None = None
    """With ``high``: where training had wild values, the bounds to which any value is clipped."""
    high: float | None = None
    unit: str | None = None
    """The unit, currency or percent sign of the training cells: "" if they had none, and None if it is not known."""
    is_share: bool = False
    """Whether every training value lay between -1 and 1."""
    required: bool = False
    """Whether a row with a gap or a word here is unlike any in training, and gets no score."""
    heeds_bounds: bool = False
    """Whether "<5" counts as just below 5, and ">5" as just above. That matters at a given cut-off."""

    is_text = False
    may_be_marker = True

    def __post_init__(self) -> None:
        if self.log_floor is not None and not self.log_floor > 0:
            raise ValueError("the floor of a logarithm must be above 0")

    def parse(self, written: Any) -> Floats:
        """The cells as floats. Yes and true are 1, no and false are 0, and any other word is NaN."""
        values = as_floats(written, booleans=True)[0]
        if self.heeds_bounds and not pa.types.is_floating(written.type):
            above, below = (flags(pc.match_substring_regex(written, f"^{sign}[^=]")) for sign in "><")
            values = values + (1.0 * above - below) * PAST_A_BOUND * np.maximum(np.abs(values), PAST_A_BOUND)
        return values * multipliers(written) if self.unit == ABBREVIATED else values

    def in_units(self, units: set[str]) -> Self:
        """Keep the one unit that was written. Two are refused, and so are percents among bare numbers."""
        named = units - {""}
        if len(units) > 1 and units <= set(SUFFIXES) and ("k" in units or len(named) > 1):
            return structs.replace(self, unit=ABBREVIATED)
        if len(named) > 1 or (named == {PERCENT} and "" in units):
            raise InputError(
                f"The column {self.name!r} mixes units: {_listed_units(units if len(named) == 1 else named)}. "
                "Write it in one, or pass --ignore or --categorical."
            )
        return structs.replace(self, unit=min(named, default=""))

    def check_units(self, units: set[str]) -> None:
        """A bare number is in the training unit, unless that is percent: 34% is read as 0.34, and 34 is not."""
        if self.unit is None:
            return
        if self.unit == ABBREVIATED:
            others = units - set(SUFFIXES)
        elif self.unit:
            others = units - ({PERCENT} if self.unit == PERCENT else {self.unit, ""})
        else:
            self.in_units(units)
            others = set() if self.is_share else units & {PERCENT}

        if others:
            raise InputError(
                f"The column {self.name!r} had {_listed_units({self.unit})} in training, and has "
                f"{_listed_units(others)} here. Nothing is converted: write it as in training."
            )

    def heeding_bounds(self) -> Self:
        """If it is a marker."""
        return structs.replace(self, heeds_bounds=self.keeps_gaps and not self.is_amount)

    def with_codes(self, codes: list[float]) -> Self:
        """The same column, with more codes."""
        return structs.replace(self, codes=sorted({*self.codes, *codes})) if codes else self

    def logarithmic(self, cells: Floats) -> Self:
        """The same column on a log scale, whose floor ``fit`` will set. Negative values are refused, but for codes."""
        values = self.without_special_values(cells)
        if (values < 0).any():
            raise InputError(
                f"--log {self.name!r}: the column has values below 0, such as {np.nanmin(values):g}. "
                "If that is a code, pass it to --special; otherwise use --basis spline."
            )
        return structs.replace(self, log_floor=1.0)

    def fit(self, cells: Floats, cases: Cases, min_level_rows: int, screen: Screen | None = None) -> Self:
        """Learn the median, which fills missing values, and a logarithm's floor; and what ``screen`` finds."""
        values, rows = distinct_numbers(self.without_special_values(cells), cases.weights)
        if self.keeps_gaps:
            return structs.replace(self, is_share=bool((np.abs(values) <= 1).all()))
        if not values.size:
            return structs.replace(self, fill=0.0, log_floor=None)

        column: Self = screen(self, values, rows) if screen else self
        if column.codes:
            is_quantity = ~np.isin(values, column.codes)
            values, rows = values[is_quantity], rows[is_quantity]
        running = np.cumsum(rows)
        median = float(values[np.searchsorted(running, running[-1] / 2)])

        floor = None
        if self.log_floor is not None and values[-1] > 0:
            floor = floor_for_logarithms(values)
        return structs.replace(
            column,
            fill=median,
            indicator=bool(np.isnan(cells).any()),
            log_floor=floor,
            high=None if floor else column.high,  # A logarithm tames a long tail by itself.
            is_share=bool(values[0] >= -1 and values[-1] <= 1),
        )

    def without_special_values(self, cells: Floats) -> Floats:
        """The cells, with NaN in place of each special value."""
        return np.where(np.isin(cells, self.codes), np.nan, cells) if self.codes else cells

    def _clipped(self, values: Floats) -> Floats:
        return values if self.low is None and self.high is None else np.clip(values, self.low, self.high)

    @property
    def features(self) -> list[str]:
        """The name of the value and of any indicator, such as "ln(income)" and "income is missing"."""
        names = [self.name if self.log_floor is None else f"ln({self.name})"]
        names += [f"{self.name} = {code:.15g}" for code in self.codes]
        if self.indicator:
            names.append(f"{self.name} is missing")
        return names

    def encode(self, cells: Floats, out: Floats) -> None:
        """Write the values, clipped, filled and perhaps as logarithms; and then the indicators."""
        out[0] = self._clipped(cells)
        for feature, code in enumerate(self.codes, 1):
            out[feature] = cells == code
            out[0, cells == code] = self.fill

        gaps = np.isnan(cells)
        if gaps.any() and not self.keeps_gaps:
            if self.fill is None:
                raise InputError(
                    f"The column {self.name!r} has a gap or a word, and a model saved from an estimator has no fill."
                )
            out[0, gaps] = self.fill
        if self.log_floor is not None:
            out[0] = np.log(np.maximum(out[0], self.log_floor))
        if self.indicator:
            out[-1] = gaps

    @property
    def marks_gaps(self) -> bool:
        """Whether there is an indicator for missing cells, as there is when training had some."""
        return self.indicator

    @property
    def needs_value(self) -> bool:
        """Whether gaps are left unfilled, as in a ``--score`` column, so that their rows have no score."""
        return self.keeps_gaps

    @property
    def is_verbatim(self) -> bool:
        """Whether it has no indicator, logarithm or bound."""
        return self.features == [self.name] and self.low is None and self.high is None

    def strict(self, cells: Floats) -> Self:
        """Require a value, if every training row had one."""
        return structs.replace(self, required=not np.isnan(cells).any())

    def lenient(self) -> Self:
        """Fill a gap with the median."""
        return structs.replace(self, required=False)

    def unfamiliar(self, cells: Floats) -> Bools:
        """The gaps and the words, if a value is required."""
        return np.isnan(cells) & self.required

    def remarks(self) -> dict[str, str]:
        """The column with its codes, and with its bounds."""
        remarks = {}
        if self.codes:
            remarks["special-codes"] = f"{self.name} ({', '.join(f'{code:.15g}' for code in self.codes)})"
        if self._bounds():
            remarks["clipped"] = f"{self.name} ({self._bounds()})"
        return remarks

    def _bounds(self) -> str:
        ends = {"at least": self.low, "at most": self.high}
        return " and ".join(f"{side} {bound:.15g}" for side, bound in ends.items() if bound is not None)

    def edges(self, cells: Floats) -> tuple[Floats, bool]:
        """The edges of the quantities' histogram, which neither codes nor wild values stretch."""
        return Column.edges(self, self._clipped(self.without_special_values(cells)))

    def bins(self, cells: Floats, edges: Floats, *, discrete: bool) -> Ints:
        """The bin of each cell. A code counts as a gap."""
        return Column.bins(self, self.without_special_values(cells), edges, discrete=discrete)

    @property
    def silent_fill(self) -> float | None:
        """The value that fills gaps, or None if the formula states it on a line of its own."""
        return None if self.indicator or self.required else self.fill

    def quantities(self, cells: Floats) -> Floats | None:
        """The values, or None for a column on a log scale or one that is given as the score."""
        return (
            self._clipped(self.without_special_values(cells))
            if self.log_floor is None and not self.keeps_gaps
            else None
        )

    def rankings(self, cells: Floats, codes: Array) -> list[Floats]:
        """No rankings for a column that is given as the score, since that is meant to predict the label."""
        return [] if self.keeps_gaps else super().rankings(cells, codes)

    def formula_notes(self, steps: list[str]) -> list[tuple[str, str]]:
        """The formula's lines for any bounds, and for what a code or a gap adds."""
        notes = [("", f"where {self.name} counts as {self._bounds()}")] if self._bounds() else []
        if self.log_floor is not None:
            notes.append(("", f"where {self.name} counts as at least {self.log_floor:.12g}, even if it is 0"))
        for step, feature in zip(steps, self.features[1:], strict=True):
            notes.append((step, f"if {feature} (and it counts as {self.fill:.12g})"))
        return notes

    @property
    def on_card(self) -> list[OnCard]:
        """Each code stands apart, as a gap does."""
        return ["apart" if place else "bands" for place in range(len(self.features))]

    def card_lines(self, card: Points, first: int) -> list[CardLine]:
        """A line for each band and each code, and one for gaps if training had any."""
        lines = lines_by_band(self.name, card, first, len(self.features) - 1)
        if self.fill is None:
            return lines

        apart = {f"the code {code:.15g}": code for code in self.codes} | ({"missing": np.nan} if self.indicator else {})
        for band, cell in apart.items():
            features = np.empty((len(self.features), 1))
            self.encode(np.array([cell]), features)
            lines.append(CardLine.of(self.name, band, card, first, features))
        if not (self.indicator or self.required):
            filled = int(np.searchsorted(card.edges[first], self.fill))
            lines[filled] = replace(lines[filled], band=f"{lines[filled].band}, or missing")
        return lines

    def grid(self, edges: Floats, count: int) -> Floats:
        """Without any code."""
        return np.setdiff1d(Column.grid(self, edges, count), self.codes)

    def check_export(self) -> list[Finding]:
        """Warn if training's cells had a unit, which a typed number lacks."""
        return [Finding("export-unit", {"column": self.name, "unit": self.unit})] if self.unit else []

    def spelt(self, cells: Floats) -> Any:
        """Each cell as Arrow text, with its percent sign if training had one."""
        if self.unit != PERCENT:
            return Column.spelt(self, cells)
        return pc.binary_join_element_wise(Column.spelt(self, (100 * cells).round(10)), PERCENT, "")

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """The SQL that reads a cell as a number. A gap is NULL; so is a word if that leaves no score."""
        text = f"CAST({cell} AS TEXT)"
        # A column of 0 and 1 may be stored as booleans, which PostgreSQL casts to a number only by way of text.
        may_be_boolean = self.fill in (0, 1, None)
        value = f"CAST({text if may_be_boolean else cell} AS DOUBLE PRECISION)"
        for code in missing_codes(na):
            value = f"NULLIF({value}, {sql.double(code)})"

        error = sql.failure(text)  # SQLite would cast a word to 0, and "5%" to 5.
        if self._takes_fractions:
            value = sql.case([(f"ABS({value}) > {sql.double(MOST_FRACTION)}", error)], value)
        unreadable = "NULL" if self.required else error
        has_digits = f"SUBSTR(LTRIM({text}, ' +-.'), 1, 1) BETWEEN '0' AND '9'"
        # Nested, because DuckDB takes seven times as long to plan a wide query whose conditions have AND.
        number = sql.case([(_ends_as_a_number(text), value)], unreadable)

        word = sql.as_level(cell)
        gaps = ", ".join(map(sql.string, dict.fromkeys([*missing_words(na), *MISSING_NUMBERS])))
        branches = [(has_digits, number), (f"{word} IN ({gaps})", "NULL")]
        if may_be_boolean:
            branches += [(f"{word} IN ('true', 'yes')", "1e0"), (f"{word} IN ('false', 'no')", "0e0")]
        return sql.case(branches, unreadable)

    @property
    def _takes_fractions(self) -> bool:
        """Whether an export, which meets typed numbers, can tell that a 34 was meant as 34%."""
        return self.unit == PERCENT and self.is_share

    def sql_unfamiliar(self, cleaned: str, na: Sequence[str]) -> list[str]:
        """A NULL, if a value is required."""
        return [f"{cleaned} IS NULL"] if self.required else []

    def sql_features(self, cleaned: str, na: Sequence[str]) -> list[SqlFeature]:
        """The SQL of the value, clipped, filled and perhaps as a logarithm; and of the indicators."""
        is_code = [f"{cleaned} = {sql.double(code)}" for code in self.codes]
        branches = [(condition, "NULL") for condition in is_code]
        for beyond, bound in (("<", self.low), (">", self.high)):
            if bound is not None:
                branches.append((f"{cleaned} {beyond} {sql.double(bound)}", sql.double(bound)))
        value = sql.case(branches, cleaned)
        if self.fill is not None:
            value = f"COALESCE({value}, {sql.double(self.fill)})"
        if self.log_floor is not None:
            floor = sql.double(self.log_floor)
            value = f"LN({sql.case([(f'{value} > {floor}', value)], floor)})"

        features = [SqlFeature(value), *map(SqlFeature.indicator, is_code)]
        if self.indicator:
            features.append(SqlFeature.indicator(f"{cleaned} IS NULL"))
        return features

    def onnx_numbers(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """The cells as numbers, with NaN for a gap and infinity for one that is refused."""
        for code in missing_codes(na):
            cells = graph("Where", graph("Equal", cells, float(code)), np.nan, cells)
        if self._takes_fractions:
            cells = graph("Where", graph("Greater", graph("Abs", cells), MOST_FRACTION), np.inf, cells)
        return cells

    @classmethod
    def onnx_together(cls, graph: Graph, columns: Sequence[tuple[Self, Tensor, Sequence[str]]]) -> Tensor:
        """The steps of ``encode``, for all the columns at once."""
        numbers = graph.beside([column.onnx_numbers(graph, cells, na) for column, cells, na in columns])
        return _onnx_features(graph, numbers, [column for column, _, _ in columns])

    def quick(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """For a finite number, and for a gap that training had."""
        of_any, missing = self.python(na).bound(), missing_codes(na)
        is_verbatim = self.is_verbatim

        def features(cell: Any) -> Sequence[float] | None:
            if cell is None or (isinstance(cell, float) and math.isnan(cell)):
                return of_any(None) if self.indicator else None
            is_plain = isinstance(cell, float | int) and abs(cell) < _LARGE and cell not in missing
            if not is_plain or self.unit == PERCENT:
                return None
            return (cell,) if is_verbatim else of_any(float(cell))

        return features

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``number_features``, for the Python export. Unlike ``parse``, it never fills a stray word."""
        gaps = [*(spelling.strip().lower() for spelling in na), *missing_codes(na)]
        return Call(number_features, column=structs.asdict(self) | {"fractions": self._takes_fractions}, na=gaps)


def _onnx_features(graph: Graph, numbers: Tensor, columns: Sequence[NumericColumn]) -> Tensor:
    def of_each(field: str, otherwise: float) -> Floats:
        return np.array(
            [otherwise if getattr(each, field) is None else getattr(each, field) for each in columns], float
        )

    values, fills = numbers, of_each("fill", np.nan)
    if any(each.low is not None or each.high is not None for each in columns):
        values = graph("Min", graph("Max", values, of_each("low", -np.inf)), of_each("high", np.inf))
    is_gap = graph("IsNaN", numbers)
    marks = [is_gap]
    for codes in zip_longest(*(each.codes for each in columns), fillvalue=np.nan):
        marks.append(graph("Equal", numbers, np.array(codes, float)))
        values = graph("Where", marks[-1], fills, values)
    values = graph("Where", is_gap, np.where([each.required for each in columns], np.nan, fills), values)
    floors = of_each("log_floor", 0.0)
    if floors.any():
        logarithms = graph("Log", graph("Where", graph("Less", values, floors), floors, values))
        values = graph("Where", floors > 0, logarithms, values)
    values = graph("Where", graph("IsInf", numbers), np.nan, values)

    # Side by side stand the values, the gaps, each column's first code, and so on.
    places = []
    for place, each in enumerate(columns):
        blocks = [0, *range(2, 2 + len(each.codes)), *([1] if each.indicator else [])]
        places += [len(columns) * block + place for block in blocks]
    if len(places) == len(columns):
        return values
    return graph.columns(graph.beside([values, graph("Cast", graph.beside(marks), to=DOUBLE)]), places)


def distinct_numbers(cells: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The different numbers among some cells, rising, and the rows that have each."""
    present = ~np.isnan(cells)
    return distinct_values(cells[present], part_of(weights, present))


def floor_for_logarithms(values: Floats) -> float:
    """Half the least positive value, to one significant digit so that it gives no row's value away."""
    mantissa, _, exponent = f"{values[values > 0].min() / 2:.14e}".partition("e")
    return float(f"{mantissa[0]}e{exponent}")


def _listed_units(units: set[str]) -> str:
    return " and ".join(repr(unit) if unit else "bare numbers" for unit in sorted(units))


def _ends_as_a_number(text: str) -> str:
    """Whether nothing follows the sign, the digits and the point, or only an exponent."""
    rest = f"TRIM({text})"
    for characters in ("+-", digits, ".", digits):
        rest = f"LTRIM({rest}, '{characters}')"
    return f"LOWER(SUBSTR({rest} || 'e', 1, 1)) = 'e'"
