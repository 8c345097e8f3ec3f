"""A column of numbers: its value, with gaps filled and marked."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from string import digits
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct, structs

from rocfront.columns.column import CardLine, Column, Recognition
from rocfront.columns.identifiers import FEW_VALUES, why_no_measurement
from rocfront.columns.plain_cells import cell_key, is_gap
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.points import Points, band_words
from rocfront.core.scores.scorer import SqlFeature
from rocfront.tables.numbers import (
    MISSING_NUMBERS,
    PLAIN_MEASUREMENT,
    as_floats,
    bounds_and_units,
    missing_codes,
    missing_words,
)


@stored("numeric-column")
class NumericColumn(Column, Struct, frozen=True, tag_field="kind", tag="numeric", forbid_unknown_fields=True):
    """The value, or ``fill`` for a gap; then, with ``indicator``, 1 for a gap. A ``fill`` of None refuses gaps."""

    name: str
    fill: float | None = None
    indicator: bool = False
    keeps_gaps: bool = False
    """Whether a gap is left as it is, so that its row has no score."""
    log_floor: float | None = None
    """If there is one, the feature is the natural logarithm of the value, and no value counts as less than this."""

    is_text = False

    def __post_init__(self) -> None:
        if self.log_floor is not None and not self.log_floor > 0:
            raise ValueError("the floor of a logarithm must be above 0")

    @classmethod
    def recognise(cls, name: str, written: Any, row_numbers: Ints) -> Recognition | None:
        """Accept numbers, perhaps with a few stray words. Identifiers, row numbers and dates are left out."""
        values, stray = as_floats(written, dressed=_is_measured(written))
        present = ~np.isnan(values)
        numbers = values[present]
        if not numbers.size or (stray is not None and not _are_strays(written.filter(stray), numbers)):
            return None

        why = "numbers"
        if (numbers == np.floor(numbers)).all():
            reason = why_no_measurement(name, numbers, row_numbers[present])
            if reason is not None:
                return Recognition(None, reason)
            why = "whole numbers" if np.ptp(numbers) else "one value, so no use to a rule"
        return Recognition(cls(name), why if stray is None else "numbers, with stray words read as missing")

    def parse(self, written: Any) -> Floats:
        """The cells as floats. Yes and true are 1, no and false are 0, and any other word is NaN."""
        return as_floats(written, booleans=True)[0]

    def logarithmic(self, cells: Floats) -> Self:
        """The same column on a log scale, whose floor ``fit`` will set. Negative values are refused."""
        if (cells < 0).any():
            raise InputError(
                f"--log {self.name!r}: the column has values below 0, such as {np.nanmin(cells):g}. "
                "If that is a code, pass it to --na; otherwise use --basis spline."
            )
        return structs.replace(self, log_floor=1.0)

    def fit(self, cells: Floats, weights: Floats | None) -> Self:
        """Learn the median, which fills gaps, and for a logarithm its floor: half the least value above 0."""
        if self.keeps_gaps:
            return self

        present = ~np.isnan(cells)
        if not present.any():
            return type(self)(self.name, 0.0)
        if weights is None:
            middle = (np.count_nonzero(present) - 1) // 2
            median = np.partition(cells, middle)[middle]
        else:
            median = np.quantile(cells[present], 0.5, weights=weights[present], method="inverted_cdf")

        floor = None
        if self.log_floor is not None and (cells > 0).any():
            floor = float(cells[cells > 0].min() / 2)
        return type(self)(self.name, float(median), not present.all(), log_floor=floor)

    @property
    def features(self) -> list[str]:
        """The name of the value and of any indicator, such as "ln(income)" and "income is missing"."""
        names = [self.name if self.log_floor is None else f"ln({self.name})"]
        if self.indicator:
            names.append(f"{self.name} is missing")
        return names

    def encode(self, cells: Floats, out: Floats) -> None:
        """Write the values, with gaps filled and any logarithm taken, and then any indicator of gaps."""
        out[0] = cells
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
            out[1] = gaps

    @property
    def marks_gaps(self) -> bool:
        """Whether there is an indicator for missing cells, as there is when training had some."""
        return self.indicator

    @property
    def needs_value(self) -> bool:
        """Whether gaps are left unfilled, as in a ``--score`` column, so that their rows have no score."""
        return self.keeps_gaps

    @property
    def silent_fill(self) -> float | None:
        """The value that fills gaps, or None if the formula states it on the indicator's line."""
        return None if self.indicator else self.fill

    def quantities(self, cells: Floats) -> Floats | None:
        """The values, or None for a column on a log scale or one that is given as the score."""
        return cells if self.log_floor is None and not self.keeps_gaps else None

    def rankings(self, cells: Floats, codes: Array) -> list[Floats]:
        """No rankings for a column that is given as the score, since that is meant to predict the label."""
        return [] if self.keeps_gaps else super().rankings(cells, codes)

    def formula_notes(self, steps: list[str]) -> list[tuple[str, str]]:
        """The formula's lines for the logarithm's floor and for what a gap adds, where they apply."""
        notes = []
        if self.log_floor is not None:
            notes.append(("", f"where {self.name} counts as at least {self.log_floor:.12g}, even if it is 0"))
        if self.indicator:
            notes.append((steps[0], f"if {self.name} is missing (and it counts as {self.fill:.12g})"))
        return notes

    def card_lines(self, card: Points, first: int) -> list[CardLine]:
        """A line for each band, and one for gaps if they score otherwise than their fill."""
        present, missing = card.points[first + 1] if self.indicator else (0, 0)
        bands = card.bands(first)
        lines = [CardLine(self.name, band_words(low, high), points + present, low, high) for low, high, points in bands]
        if self.fill is None:
            return lines

        filled = int(np.searchsorted(card.edges[first], self.fill))
        if missing == present:
            lines[filled] = replace(lines[filled], band=f"{lines[filled].band}, or missing")
            return lines
        return [*lines, CardLine(self.name, "missing", card.points[first][filled] + missing)]

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """The SQL that reads a cell as a number. It gives NULL for a gap, and an error for a stray word."""
        text = f"CAST({cell} AS TEXT)"
        # A column of 0 and 1 may be stored as booleans, which PostgreSQL casts to a number only by way of text.
        may_be_boolean = self.fill in (0, 1, None)
        value = f"CAST({text if may_be_boolean else cell} AS DOUBLE PRECISION)"
        for code in missing_codes(na):
            value = f"NULLIF({value}, {sql.double(code)})"

        # SQLite would cast a word to 0 and "5%" to 5, and has no way to refuse but an overflow.
        error = f"CAST({text} AS DOUBLE PRECISION) + ABS(0 * LENGTH({text}) - 9223372036854775807 - 1)"
        has_digits = f"SUBSTR(LTRIM({text}, ' +-.'), 1, 1) BETWEEN '0' AND '9'"
        # Nested, because DuckDB takes seven times as long to plan a wide query whose conditions have AND.
        number = sql.case([(_ends_as_a_number(text), value)], error)

        word = sql.as_level(cell)
        gaps = ", ".join(map(sql.string, dict.fromkeys([*missing_words(na), *MISSING_NUMBERS])))
        branches = [(has_digits, number), (f"{word} IN ({gaps})", "NULL")]
        if may_be_boolean:
            branches += [(f"{word} IN ('true', 'yes')", "1e0"), (f"{word} IN ('false', 'no')", "0e0")]
        return sql.case(branches, error)

    def sql_features(self, cleaned: str, na: Sequence[str]) -> list[SqlFeature]:
        """The SQL of the value, with gaps filled and any logarithm taken, and of any indicator of gaps."""
        value = cleaned if self.fill is None else f"COALESCE({cleaned}, {sql.double(self.fill)})"
        if self.log_floor is not None:
            floor = sql.double(self.log_floor)
            value = f"LN({sql.case([(f'{value} > {floor}', value)], floor)})"

        features = [SqlFeature(value)]
        if self.indicator:
            features.append(SqlFeature.indicator(f"{cleaned} IS NULL"))
        return features

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``number_features``, for the Python export. Unlike ``parse``, it refuses stray words."""
        gaps = [*(spelling.strip().lower() for spelling in na), *missing_codes(na)]
        return Call(number_features, column=structs.asdict(self), na=gaps)


def _is_measured(column: Any) -> bool:
    """Whether cells with bounds or units are measurements. "<30" and "36 months" could also be levels."""
    if pa.types.is_floating(column.type):
        return False
    bounds, units = bounds_and_units(column)
    values = as_floats(column)[0]
    numbers = values[~np.isnan(values)]
    if units <= {""}:
        return 2 * bounds < len(numbers) or len(np.unique(numbers)) > FEW_VALUES
    is_code = (
        len(np.unique(numbers)) == len(numbers) and (numbers == numbers.round()).all() and max(map(len, units)) == 1
    )
    return len(units) <= 3 and len(np.unique(numbers)) > FEW_VALUES and not is_code


def _are_strays(words: Any, numbers: Floats) -> bool:
    """Whether some words among numbers are slips or spellings of a gap, and not levels beside codes."""
    share = len(words) / (len(words) + len(numbers))
    measured = len(np.unique(numbers)) > FEW_VALUES and (share <= 0.2 or len(pc.unique(words)) <= 3)
    return measured or share <= 0.02 or (len(words) <= 2 and share <= 0.2)


def _ends_as_a_number(text: str) -> str:
    """Whether nothing follows the sign, the digits and the point, or only an exponent."""
    rest = f"TRIM({text})"
    for characters in ("+-", digits, ".", digits):
        rest = f"LTRIM({rest}, '{characters}')"
    return f"LOWER(SUBSTR({rest} || 'e', 1, 1)) = 'e'"


def number_features(cell: Any, column: dict[str, Any], na: list[Any]) -> list[float]:
    """One cell's value, filled if it is missing, and its indicator."""
    given = number_in(cell, column["name"], na)
    if given is None and column["keeps_gaps"]:
        return [math.nan]

    value = column["fill"] if given is None else given
    if value is None:
        raise ValueError(f"{column['name']!r} is missing, and this rule has no fill for it")
    if column["log_floor"] is not None:
        value = math.log(max(value, column["log_floor"]))
    return [value, float(given is None)] if column["indicator"] else [value]


def number_in(cell: Any, name: str, na: list[Any]) -> float | None:
    """One cell's number, or None for a gap."""
    if is_gap(cell, na) or cell_key(cell) in MISSING_NUMBERS:
        return None
    if hasattr(cell, "total_seconds"):
        cell = cell.total_seconds()
    if isinstance(cell, str):
        cell = re.sub(PLAIN_MEASUREMENT, r"\g<number>", cell.strip())

    try:
        value = float(cell)
    except ValueError:
        value = math.inf
    if math.isinf(value):
        raise ValueError(f"{name!r} must be a finite number or None; got {cell!r}")
    return None if value in na else value
