"""The arithmetic of numeric features, implemented once for each backend: plain Python, NumPy, SQL and ONNX.

``encoded_number`` says what a number becomes, in terms of five operations. Every backend runs that one function.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Bools, Floats
from rocfront.core.ground.graph import Graph, Tensor


def encoded_number(ops: "Operations", number: Any, column: dict[str, Any]) -> list[Any]:
    """A number's features: its value, clipped, filled and perhaps as a logarithm; and then its indicators."""
    is_missing = ops.is_missing(number)
    is_special = [ops.equals(number, special) for special in column["codes"]]
    value = number
    if column["low"] is not None or column["high"] is not None:
        value = ops.clip(value, column["low"], column["high"])
    value = ops.fill(value, column["fill"], [is_missing, *is_special])
    if column["log_floor"] is not None:
        value = ops.log(value, column["log_floor"])
    return [value, *is_special, is_missing] if column["indicator"] else [value, *is_special]


class Operations:
    """The operations on one float, which is NaN if it is missing. A Python export carries a copy of this class."""

    def is_missing(self, number: Any) -> Any:
        """The indicator that a number is missing."""
        return float(math.isnan(number))

    def equals(self, number: Any, constant: Any) -> Any:
        """The indicator that a number equals a constant."""
        return float(number == constant)

    def clip(self, value: Any, low: Any, high: Any) -> Any:
        """The value within two bounds, of which one may be None."""
        value = value if low is None else max(value, low)
        return value if high is None else min(value, high)

    def fill(self, value: Any, fill: Any, indicators: list[Any]) -> Any:
        """The value, or ``fill`` where an indicator is set. The first is ``is_missing``. None fills with NaN."""
        if any(indicators):
            return math.nan if fill is None else fill
        return value

    def log(self, value: Any, floor: Any) -> Any:
        """The natural logarithm of the value, or of ``floor`` if that is greater."""
        return math.log(max(value, floor))


class _OnArrays(Operations):
    def is_missing(self, number: Floats) -> Bools:
        return np.isnan(number)

    def equals(self, number: Floats, constant: float) -> Bools:
        return number == constant

    def clip(self, value: Floats, low: float | None, high: float | None) -> Floats:
        return np.clip(value, low, high)

    def fill(self, value: Floats, fill: Any, indicators: list[Bools]) -> Floats:
        for is_set in indicators:
            if is_set.any():
                value = np.where(is_set, np.nan if fill is None else fill, value)
        return value

    def log(self, value: Floats, floor: float) -> Floats:
        return np.log(np.maximum(value, floor))


class _InSql(Operations):
    """An indicator is a condition. ``clip`` leaves its CASE open, so that ``fill`` can add to the same one."""

    def is_missing(self, number: str) -> str:
        return f"{number} IS NULL"

    def equals(self, number: str, constant: float) -> str:
        return f"{number} = {sql.double(constant)}"

    def clip(self, value: str, low: float | None, high: float | None) -> tuple[list[tuple[str, str]], str]:
        bounds = {beyond: sql.double(bound) for beyond, bound in (("<", low), (">", high)) if bound is not None}
        return [(f"{value} {beyond} {bound}", bound) for beyond, bound in bounds.items()], value

    def fill(self, value: Any, fill: float | None, indicators: list[str]) -> str:
        clipping, number = ([], value) if isinstance(value, str) else value
        blanking = [(condition, "NULL") for condition in indicators[1:]]
        or_null = sql.case(blanking + clipping, number)
        return or_null if fill is None else f"COALESCE({or_null}, {sql.double(fill)})"

    def log(self, value: str, floor: float) -> str:
        least = sql.double(floor)
        return f"LN({sql.case([(f'{value} > {least}', value)], least)})"


@dataclass(frozen=True)
class _InOnnx(Operations):
    """It takes many columns at once. Each constant has an entry for each, which is NaN where the column has none."""

    graph: Graph

    def is_missing(self, number: Tensor) -> Tensor:
        return self.graph("IsNaN", number)

    def equals(self, number: Tensor, constant: Floats) -> Tensor:
        return self.graph("Equal", number, constant)

    def clip(self, value: Tensor, low: Floats | None, high: Floats | None) -> Tensor:
        if low is not None:
            value = self.graph("Max", value, np.fmax(low, -np.inf))
        return value if high is None else self.graph("Min", value, np.fmin(high, np.inf))

    def fill(self, value: Tensor, fill: Floats | None, indicators: list[Tensor]) -> Tensor:
        for is_set in indicators:
            value = self.graph("Where", is_set, np.nan if fill is None else fill, value)
        return value

    def log(self, value: Tensor, floor: Floats) -> Tensor:
        floored = self.graph("Where", self.graph("Less", value, floor), floor, value)
        return self.graph("Where", floor > 0, self.graph("Log", floored), value)


ON_ARRAYS, IN_SQL = _OnArrays(), _InSql()
in_onnx: Callable[[Graph], Operations] = _InOnnx
