"""A column of dates in words: in notes, reasons, the printed formula and scorecards."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.columns.card_lines import CardLine, lines_by_points
from rocfront.columns.dates.encoding import DateEncoding
from rocfront.core.ground.arrays import Floats
from rocfront.core.scores.points import Points
from rocfront.core.scores.scorer import Separable
from rocfront.core.splitting.feature_layout import OnCard


class DateDescription(DateEncoding, frozen=True):
    """The words for the hours, weekdays and months that a rule uses."""

    def remarks(self) -> dict[str, str]:
        """Name the column with the parts that are used."""
        parts, zone = " and ".join(part.name for part in self.parts), f" in {self.zone}" if self.zone else ""
        return {"date-parts": f"{parts} of {self.name}{zone}"}

    def spelt(self, cells: Floats) -> Any:
        """The parts that are used, such as "hour 23, Sunday"."""
        phrases = []
        for part in self.parts:
            phrases.append(pa.array(part.words).take(pa.array(part.places(cells), mask=np.isnan(cells))))
        return pc.binary_join_element_wise(*phrases, ", ")

    def cycles(self, first: int) -> list[tuple[str, list[str], int, Floats]]:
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
            for title, labels, start, table in self.cycles(first)
            for label, term in zip(labels, form.terms_of(start, table), strict=True)
        ]

    @property
    def on_card(self) -> list[OnCard]:
        """Hours, weekdays and months are banded by their risk alone."""
        return ["bands" if place % 2 else "unused" for place in range(self.numbers)]

    def card_lines(self, card: Points, first: int) -> list[CardLine]:
        """The scorecard's lines for each part. Values with the same points share a line."""
        parts = self.cycles(first)
        return [
            line for title, labels, start, table in parts for line in lines_by_points(title, labels, card, start, table)
        ]
