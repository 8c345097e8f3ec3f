"""The column of the money at stake in each row."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from msgspec import structs

from rocfront.columns.column import Column
from rocfront.columns.numeric import NumericColumn
from rocfront.columns.numeric.encoding import Screen, floor_for_logarithms
from rocfront.columns.numeric.plain import number_features, number_in
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.plain_python import Call
from rocfront.core.measuring.cases import Cases

MOST_AMOUNT = 1e20


class AmountColumn(NumericColumn, frozen=True, tag="amount"):
    """An amount's logarithm, unless it is the marker. It is never clipped or filled: a row with none has no score."""

    keeps_gaps: bool = True
    log_floor: float | None = 1.0

    is_amount = True

    @property
    def kind(self) -> str:
        """An amount is shown as a numeric column like any other."""
        return "numeric"

    def fit(self, cells: Floats, cases: Cases, min_level_rows: int, screen: Screen | None = None) -> Self:
        """Learn the floor of the logarithm, which an amount of 0 counts as."""
        if self.log_floor is None or not (cells > 0).any():
            return self
        return structs.replace(self, log_floor=floor_for_logarithms(cells))

    def logarithmic(self, cells: Floats) -> Self:
        """Change nothing, since an amount is on a log scale already."""
        return self

    def strict(self, cells: Floats) -> Self:
        """Change nothing, since a row without an amount never has a score."""
        return self

    def rankings(self, cells: Floats, codes: Array) -> list[Floats]:
        """Rank by the values, since the amount lost, given in place of the amount at stake, leaks the label."""
        return Column.rankings(self, cells, codes)

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """The SQL that reads the amount. One that is negative or absurdly large stops the query."""
        number = super().sql_cleaned(cell, na)
        return sql.case(
            [(f"({number}) NOT BETWEEN 0 AND {sql.double(MOST_AMOUNT)}", sql.failure(f"CAST({cell} AS TEXT)"))], number
        )

    def sql_unfamiliar(self, cleaned: str, na: Sequence[str]) -> list[str]:
        """A row whose amount is NULL has no score."""
        return [f"{cleaned} IS NULL"]

    def onnx_numbers(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """The amounts. One that is out of range leaves its row undecided, since a graph cannot raise an error."""
        numbers = super().onnx_numbers(graph, cells, na)
        is_outside = graph("Or", graph("Less", numbers, 0.0), graph("Greater", numbers, MOST_AMOUNT))
        return graph("Where", is_outside, np.inf, numbers)

    def record_encoder(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """Encode a number that is not negative."""
        of_number = super().record_encoder(na)
        return lambda cell: of_number(cell) if isinstance(cell, float | int) and cell >= 0 else None

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``amount_features``."""
        return Call(amount_features, **super().python(na).arguments)


def amount_features(cell: Any, column: dict[str, Any], na: list[Any]) -> list[float]:
    """The logarithm of one cell's amount."""
    if not 0 <= (number_in(cell, column, na) or 0) <= MOST_AMOUNT:
        raise ValueError(f"{column['name']!r} is an amount, from 0 to {MOST_AMOUNT:g}; got {cell!r}")
    return number_features(cell, column, na)
