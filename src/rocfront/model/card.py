"""A scorecard as its users see it: for each column, bands with their points."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from rocfront.core.scores.points import Points, band_words
from rocfront.model.schema import SavedModel
from rocfront.tables.encoding import CategoricalColumn, NumericColumn


@dataclass(frozen=True)
class CardLine:
    column: str
    band: str
    points: int
    above: float | None = None
    up_to: float | None = None


def card_lines(model: SavedModel, card: Points) -> list[CardLine]:
    """A row falls in just one band of each column. Columns whose bands all have 0 points are left out."""
    off, on = card.switched()
    lines = []
    for column, features in zip(model.encoding.columns, model.encoding.slices(), strict=True):
        if isinstance(column, NumericColumn):
            own = _number_lines(column, card, features.start)
        else:
            base = off[features].sum()
            own = _level_lines(column, [base, *(base + on[features] - off[features])])
        if any(line.points for line in own):
            lines += own
    return lines


def _number_lines(column: NumericColumn, card: Points, feature: int) -> list[CardLine]:
    present, missing = card.points[feature + 1] if column.indicator else (0, 0)
    lines = []
    for low, high, points in card.bands(feature):
        lines.append(CardLine(column.name, band_words(low, high), points + present, low, high))
    if column.fill is None:
        return lines

    filled = int(np.searchsorted(card.edges[feature], column.fill))
    if missing == present:
        lines[filled] = replace(lines[filled], band=f"{lines[filled].band}, or missing")
        return lines
    return [*lines, CardLine(column.name, "missing", card.points[feature][filled] + missing)]


def _level_lines(column: CategoricalColumn, points: list[float]) -> list[CardLine]:
    """``points`` are those of the reference level, and then of each feature."""
    members = [[column.reference], *([level] for level in column.levels)]
    if column.rare:
        members.append(column.rare)
    if column.indicator:
        members.append(["missing"])

    merged = defaultdict[int, list[str]](list)
    for names, value in zip(members, points, strict=True):
        merged[round(value)] += names
    merged[round(points[0])].append("any other" if column.indicator else "missing, or any other")
    return [CardLine(column.name, "; ".join(names), value) for value, names in sorted(merged.items())]
