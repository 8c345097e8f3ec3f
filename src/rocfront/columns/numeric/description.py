"""A column of numbers in words: in notes, reasons, the printed formula and scorecards."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rocfront.columns.card_lines import CardLine, lines_by_band
from rocfront.columns.column import Column
from rocfront.columns.numeric.encoding import NumericEncoding
from rocfront.core.ground.arrays import Floats
from rocfront.core.scores.points import Points
from rocfront.core.splitting.feature_layout import OnCard
from rocfront.tables.numbers import PERCENT

_MOST_LOG = 700


class NumericDescription(NumericEncoding, frozen=True):
    """The words for a number's value, bounds, special values and missing values."""

    def remarks(self) -> dict[str, str]:
        """Name the column with its special values, and with its clipping bounds."""
        remarks = {}
        if self.codes:
            remarks["special-codes"] = f"{self.name} ({', '.join(f'{code:.15g}' for code in self.codes)})"
        if self._bounds():
            remarks["clipped"] = f"{self.name} ({self._bounds()})"
        return remarks

    def _bounds(self) -> str:
        ends = {"at least": self.low, "at most": self.high}
        return " and ".join(f"{side} {bound:.15g}" for side, bound in ends.items() if bound is not None)

    def plain_value(self, feature: float) -> float | None:
        """Undo any logarithm. A value beyond a bound is clipped, and one with a unit is no plain number."""
        value = feature if self.log_floor is None else math.exp(min(feature, _MOST_LOG))
        lower_bounds = [bound for bound in (self.low, self.log_floor) if bound is not None]
        is_within = all(value > bound for bound in lower_bounds) and (self.high is None or value < self.high)
        return value if is_within and not (self.unit or self.is_duration or self.is_text) else None

    @property
    def silent_fill(self) -> float | None:
        """The value that fills missing values, or None if the formula states it on a line of its own."""
        return None if self.indicator or self.required else self.fill

    @property
    def marked_fill(self) -> float | None:
        """The fill, if the column has an indicator."""
        return self.fill if self.indicator or self.codes else None

    def formula_notes(self, steps: list[str]) -> list[tuple[str, str]]:
        """The formula's lines for any bounds, and for what a special or missing value adds."""
        notes = [("", f"where {self.name} counts as {self._bounds()}")] if self._bounds() else []
        if self.log_floor is not None:
            notes.append(("", f"where {self.name} counts as at least {self.log_floor:.12g}, even if it is 0"))
        for step, feature in zip(steps, self.features[1:], strict=True):
            notes.append((step, f"if {feature} (and it counts as {self.fill:.12g})"))
        return notes

    @property
    def on_card(self) -> list[OnCard]:
        """The value is banded, and each special or missing value has a line of its own."""
        return ["apart" if place else "bands" for place in range(len(self.features))]

    def card_lines(self, card: Points, first: int) -> list[CardLine]:
        """A line for each band and each special value, and one for missing values if training had any."""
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
        """Evenly spaced values to draw, less any that is special."""
        return np.setdiff1d(Column.grid(self, edges, count), self.codes)

    def spelt(self, cells: Floats) -> Any:
        """Each cell as Arrow text, with its percent sign if training had one."""
        if self.unit != PERCENT:
            return Column.spelt(self, cells)
        return pc.binary_join_element_wise(Column.spelt(self, (100 * cells).round(10)), PERCENT, "")
