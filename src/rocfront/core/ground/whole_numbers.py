"""Arithmetic on whole numbers that is written once, and runs in SQL and in ONNX; and the calendar in those terms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from rocfront.core.ground import sql
from rocfront.core.ground.graph import Graph, Tensor

MINUTES_A_DAY = 1440
_DAYS_IN_FOUR_YEARS, _DAYS_IN_FIVE_MONTHS = 1461, 153
_ONNX_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "//": "Div", "%": "Mod"}


@dataclass(frozen=True)
class Whole:
    """An SQL expression or an ONNX tensor, with Python's operators. Engines differ in how they divide a negative."""

    value: Any
    apply: Callable[[str, Any, Any], Any]

    @classmethod
    def in_sql(cls, value: str) -> Self:
        """An SQL expression of a whole number."""

        def apply(operator: str, left: str, right: Any) -> str:
            return sql.quotient(left, right) if operator == "//" else f"({left} {operator} {right})"

        return cls(value, apply)

    @classmethod
    def in_onnx(cls, graph: Graph, value: Tensor) -> Self:
        """A tensor of int64."""
        return cls(value, lambda operator, left, right: graph(_ONNX_OPERATORS[operator], left, right))

    def _with(self, operator: str, other: "Whole | int") -> Self:
        right = other.value if isinstance(other, Whole) else other
        return type(self)(self.apply(operator, self.value, right), self.apply)

    def __add__(self, other: "Whole | int") -> Self:
        return self._with("+", other)

    def __sub__(self, other: "Whole | int") -> Self:
        return self._with("-", other)

    def __mul__(self, other: int) -> Self:
        return self._with("*", other)

    def __floordiv__(self, other: int) -> Self:
        return self._with("//", other)

    def __mod__(self, other: int) -> Self:
        return self._with("%", other)


Number = TypeVar("Number", int, Whole)


def day_number(year: Number, month: Number, day: Number) -> Number:
    """A count of days that holds from 1901 to 2099. Its years begin in March, so that a leap day is the last."""
    since_march = (month + 9) % 12
    years = year - since_march // 10 - 1896
    return years * _DAYS_IN_FOUR_YEARS // 4 + (since_march * _DAYS_IN_FIVE_MONTHS + 2) // 5 + day - 1


def month_of(day: Number) -> Number:
    """The month of a ``day_number``, from 0 for January."""
    day_of_year = (day * 4 + 3) % _DAYS_IN_FOUR_YEARS // 4
    return ((day_of_year * 5 + 2) // _DAYS_IN_FIVE_MONTHS + 2) % 12


def weekday_of(day: Number) -> Number:
    """The weekday of a ``day_number``, from 0 for Monday."""
    return (day + -day_number(2024, 1, 1) % 7) % 7
