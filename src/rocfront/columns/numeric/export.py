"""A column of numbers in the exports. Each reads a cell in its own way, and then runs ``encoded_number``."""

import math
from collections.abc import Callable, Sequence
from itertools import zip_longest
from string import digits
from typing import Any, Self

import numpy as np
from msgspec import structs

from rocfront.columns.column import lower_case
from rocfront.columns.numeric.encoding import NumericEncoding
from rocfront.columns.numeric.plain import MOST_FRACTION, is_far, number_features, number_words
from rocfront.columns.operations import IN_SQL, Operations, encoded_number, in_onnx
from rocfront.core.ground import sql
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.graph import DOUBLE, Graph, Tensor
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.scorer import SqlFeature
from rocfront.tables.numbers import MISSING_NUMBERS, PERCENT, missing_sentinels, missing_words

_LARGE = 1e15
_UINT8 = 2  # ONNX's number for the type.


class NumericExport(NumericEncoding, frozen=True):
    """A number's features in SQL, in ONNX, in plain Python and for one record."""

    def check_export(self) -> list[Finding]:
        """Warn if training's cells had a unit, which a typed number lacks."""
        return [Finding("export-unit", {"column": self.name, "unit": self.unit})] if self.unit else []

    def check_typed_export(self, *, iso_dates: bool) -> list[Finding]:
        """Warn if training's cells were durations or times of day, which must be given as seconds."""
        return [Finding("export-seconds", {"column": self.name})] if self.is_duration else []

    @property
    def is_bare_marker(self) -> bool:
        """Whether it is a given score of plain numbers."""
        return self.keeps_gaps and self.is_verbatim and not (self.unit or self.is_text or self.is_amount)

    @property
    def _takes_fractions(self) -> bool:
        """Whether an export, which meets typed numbers, can tell that a 34 was meant as 34%."""
        return self.unit == PERCENT and self.is_share

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """The SQL that reads a cell as a number. A missing value is NULL, as is a word if a value is required."""
        text = f"CAST({cell} AS TEXT)"
        # A column of 0 and 1 may be stored as booleans, which PostgreSQL casts to a number only by way of text.
        may_be_boolean = self.fill in (0, 1, None)
        value = f"CAST({text if may_be_boolean else cell} AS DOUBLE PRECISION)"
        for code in missing_sentinels(na):
            value = f"NULLIF({value}, {sql.double(code)})"

        error = sql.failure(text)  # SQLite would cast a word to 0, and "5%" to 5.
        if self._takes_fractions:
            value = sql.case([(f"ABS({value}) > {sql.double(MOST_FRACTION)}", error)], value)
        unreadable = "NULL" if self.required else error
        has_digits = f"SUBSTR(LTRIM({text}, ' +-.'), 1, 1) BETWEEN '0' AND '9'"
        # Nested, because DuckDB takes seven times as long to plan a wide query whose conditions have AND.
        number = sql.case([(_ends_as_a_number(text), value)], unreadable)

        word = sql.as_level(cell)
        missing = ", ".join(map(sql.string, dict.fromkeys([*missing_words(na), *MISSING_NUMBERS])))
        branches = [(has_digits, number), (f"{word} IN ({missing})", "NULL")]
        if may_be_boolean:
            branches += [(f"{word} IN ('true', 'yes')", "1e0"), (f"{word} IN ('false', 'no')", "0e0")]
        return sql.case(branches, unreadable)

    def sql_unfamiliar(self, cleaned: str, na: Sequence[str]) -> list[str]:
        """The conditions under which the number is far, a new sentinel, or missing though it is required."""
        conditions = super().sql_unfamiliar(cleaned, na)
        if self.familiar_range:
            least, greatest = map(sql.double, self.familiar_range)
            value = cleaned
            for code in self.codes:
                value = f"NULLIF({value}, {sql.double(code)})"
            conditions.append(f"{value} NOT BETWEEN {least} AND {greatest}")
        if self.unfamiliar_codes:
            conditions.append(f"{cleaned} IN ({', '.join(map(sql.double, self.unfamiliar_codes))})")
        return conditions

    def sql_features(self, cleaned: str, na: Sequence[str]) -> list[SqlFeature]:
        """The SQL of the value and of the indicators."""
        value, *conditions = encoded_number(IN_SQL, cleaned, structs.asdict(self))
        return [SqlFeature(value), *map(SqlFeature.indicator, conditions)]

    def sql_spelt(self, cleaned: str, written: str, na: Sequence[str]) -> str:
        """The number as text. Some engines end a whole number with ".0", which is taken off."""
        is_percent = self.unit == PERCENT
        text = f"CAST({f'ROUND({cleaned} * 1e12) / 1e10' if is_percent else cleaned} AS TEXT)"
        bare = sql.case([(f"{text} LIKE '%.0'", f"SUBSTR({text}, 1, LENGTH({text}) - 2)")], text)
        return f"{bare} || '%'" if is_percent else bare

    def python_spelt(self, na: Sequence[str]) -> Call:
        """A call of ``number_words``, which reads a cell as ``number_features`` does."""
        return Call(number_words, **NumericExport.python(self, na).arguments)

    def onnx_numbers(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """The cells as numbers, with NaN for a missing value and infinity for one that is refused."""
        for code in missing_sentinels(na):
            cells = graph("Where", graph("Equal", cells, float(code)), np.nan, cells)
        if self._takes_fractions:
            cells = graph("Where", graph("Greater", graph("Abs", cells), MOST_FRACTION), np.inf, cells)
        return cells

    @classmethod
    def onnx_together(cls, graph: Graph, columns: Sequence[tuple[Self, Tensor, Sequence[str]]]) -> Tensor:
        """The features of all the columns, from one set of nodes."""
        numbers = graph.beside([column.onnx_numbers(graph, cells, na) for column, cells, na in columns])
        numeric = [column for column, _, _ in columns]
        values, *is_special, is_missing = encoded_number(in_onnx(graph), numbers, _side_by_side(numeric))

        numbers = _infinite_where_far(graph, numbers, numeric, is_special)
        required = np.array([column.required for column in numeric])
        if required.any():
            numbers = graph("Where", is_missing, np.where(required, np.inf, 0.0), numbers)
        values = graph("Where", graph("IsInf", numbers), np.nan, values)

        # The blocks are the values, the indicators of missing values, each column's first special value, and so on.
        places = []
        for place, column in enumerate(numeric):
            blocks = [0, *range(2, 2 + len(column.codes)), *([1] if column.indicator else [])]
            places += [len(numeric) * block + place for block in blocks]
        if len(places) == len(numeric):
            return values
        indicators = graph("Cast", graph.beside([is_missing, *is_special]), to=DOUBLE)
        return graph.columns(graph.beside([values, indicators]), places)

    def record_encoder(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """Encode a finite number, or a missing value if training had some."""
        ops, column, missing = Operations(), structs.asdict(self), missing_sentinels(na)
        is_verbatim = self.is_verbatim

        def features(cell: Any) -> Sequence[float] | None:
            if cell is None or (isinstance(cell, float) and math.isnan(cell)):
                return encoded_number(ops, math.nan, column) if self.indicator and not self.required else None
            is_plain = isinstance(cell, float | int) and abs(cell) < _LARGE and cell not in missing
            if not is_plain or self.unit == PERCENT or is_far(cell, column):
                return None
            return (cell,) if is_verbatim else encoded_number(ops, float(cell), column)

        return features

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``number_features``, for the Python export. Unlike ``parse``, it never fills a stray word."""
        missing = [*lower_case(na), *missing_sentinels(na)]
        return Call(number_features, column=structs.asdict(self) | {"fractions": self._takes_fractions}, na=missing)


def _infinite_where_far(
    graph: Graph, numbers: Tensor, columns: Sequence[NumericEncoding], is_special: Sequence[Tensor]
) -> Tensor:
    """The columns' numbers, with infinity in place of each that is unlike any in training."""
    if any(column.familiar_range for column in columns):
        least, greatest = np.array([column.familiar_range or [-np.inf, np.inf] for column in columns]).T
        is_outside = graph("Or", graph("Less", numbers, least), graph("Greater", numbers, greatest))
        for is_code in is_special:
            is_outside = graph("And", is_outside, graph("Not", is_code))
        numbers = graph("Where", is_outside, np.inf, numbers)

    if any(column.unfamiliar_codes for column in columns):
        # The shape is (codes, columns), padded with NaN, which equals nothing.
        codes = np.array(list(zip_longest(*(column.unfamiliar_codes for column in columns))), float)
        matches = graph("Cast", graph("Equal", graph("Unsqueeze", numbers, [1]), codes), to=_UINT8)
        any_match = graph("Cast", graph("ReduceMax", matches, [1], keepdims=0), to=DOUBLE)
        numbers = graph("Where", graph("Greater", any_match, 0.0), np.inf, numbers)
    return numbers


def _side_by_side(columns: Sequence[NumericEncoding]) -> dict[str, Any]:
    """The fields that ``encoded_number`` reads, with an entry for each column; or None, if no column has one."""
    codes = zip_longest(*(column.codes for column in columns))
    fields: dict[str, Any] = {"codes": [np.array(each, float) for each in codes], "indicator": True}
    for name in ("low", "high", "fill", "log_floor"):
        entries = np.array([getattr(column, name) for column in columns], float)
        fields[name] = None if np.isnan(entries).all() else entries
    return fields


def _ends_as_a_number(text: str) -> str:
    """Whether nothing follows the sign, the digits and the point, or only an exponent."""
    rest = f"TRIM({text})"
    for characters in ("+-", digits, ".", digits):
        rest = f"LTRIM({rest}, '{characters}')"
    return f"LOWER(SUBSTR({rest} || 'e', 1, 1)) = 'e'"
