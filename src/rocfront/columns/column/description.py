"""How a column is put into words: in notes, reasons, the printed formula and scorecards."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from rocfront.columns.card_lines import CardLine, lines_by_band
from rocfront.columns.column.encoding import Cells, Encoded
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.scores.points import Points
from rocfront.core.scores.scorer import Separable
from rocfront.core.splitting.feature_layout import OnCard


class Described(Encoded):
    """A column's words. By default each numeric feature has its own lines, and each indicator has one."""

    __slots__ = ()

    suits_cards: ClassVar[bool] = True
    """Whether a person could find its points on a scorecard."""

    def remarks(self) -> dict[str, str]:
        """What ``fit`` did without being asked. Each key is a note's code, and its value names this column there."""
        return {}

    def spelt(self, cells: Cells) -> Any:
        """Each cell as Arrow text, for a reason such as "debt is 0.52". A missing value is null."""
        return pa.array(cells, from_pandas=True).cast(pa.string())

    def grid(self, edges: Floats, count: int) -> Floats:
        """Up to ``count`` cells across a histogram's ``edges``, at which to draw what the column adds."""
        return np.linspace(edges[0], edges[-1], count)

    def levels_beyond(self, cut_off: float, direction: float) -> list[str] | None:
        """The ordered levels above a cut-off, or below it for a ``direction`` of -1. Other kinds give None."""
        return None

    def cycles(self, first: int) -> list[tuple[str, list[str], int, Floats]]:
        """For each part of a date: its title, the name of each value, its first feature's place, and their features."""
        return []

    def plain_value(self, feature: float) -> float | None:
        """The plain number whose first feature has this value; or None if there is no one such number."""
        return None

    def edges_between(self, bands: Sequence[Sequence[str]]) -> list[float]:
        """The values of its first feature at which some given bands of levels end."""
        raise InputError(f"{self.name!r} has no levels to put in --bands.")

    @property
    def silent_fill(self) -> float | None:
        """The value imputed for a missing value, if no line of the printed formula states it; otherwise None."""
        return None

    @property
    def marked_fill(self) -> float | None:
        """The value that stands in for a missing or special one that an indicator marks, if there is any."""
        return None

    def formula_lines(self, form: Separable, first: int, digits: int) -> list[tuple[str, str]]:
        """The formula's lines for its numbers, as (amount, of what). ``first`` is the index of its first feature."""
        numbers = enumerate(self.features[: self.numbers], first)
        return [line for feature, name in numbers for line in form.formula_lines(feature, name, digits)]

    def formula_notes(self, steps: list[str]) -> list[tuple[str, str]]:
        """The formula's lines after the numeric terms, as (amount, condition). ``steps`` are what indicators add."""
        return [(step, f"if {name}") for step, name in zip(steps, self.features[self.numbers :], strict=True)]

    @property
    def on_card(self) -> list[OnCard]:
        """What a scorecard does with each feature."""
        uses: list[OnCard] = ["bands" if place < self.numbers else "level" for place in range(len(self.features))]
        return [*uses[:-1], "apart"] if self.marks_missing else uses

    def card_lines(self, card: Points, first: int) -> list[CardLine]:
        """The column's lines on a scorecard. ``first`` is the index of its first feature."""
        return [line for place, name in enumerate(self.features, first) for line in lines_by_band(name, card, place)]
