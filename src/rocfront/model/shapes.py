"""How each column moves the score: its own term in an additive score, and otherwise its mean attribution."""

from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

import numpy as np

from rocfront.columns.column import MISSING_BIN, Column
from rocfront.core.ground.arrays import Floats
from rocfront.core.scores.points import Points
from rocfront.core.scores.scorer import Separable
from rocfront.model.drift_baseline import ColumnBaseline
from rocfront.model.saved_model import SavedModel

_POINTS = 200
_MOST_LEVELS = 8
# A reversal of less than this share of a shape's height is ignored when its trend is described.
_SLIGHT = 0.2


@dataclass(frozen=True, eq=False)
class NumberShape:
    """The ``terms`` that a numeric column adds to the score, over its ``values``."""

    name: str
    values: Floats
    terms: Floats
    edges: Floats
    density: Floats
    """The density of the training rows between neighbouring ``edges``."""
    if_missing: float | None = None
    """What a missing value adds, if the training rows had any."""

    def trend(self) -> str:
        """Which way the terms go, in words."""
        slack, peak, valley = _SLIGHT * np.ptp(self.terms), self.terms.argmax(), self.terms.argmin()

        def rises(terms: Floats) -> bool:
            return bool((np.maximum.accumulate(terms) - terms).max() <= slack)

        trends = {
            "rises with it": rises(self.terms),
            "falls with it": rises(-self.terms),
            "highest in the middle": rises(self.terms[: peak + 1]) and rises(-self.terms[peak:]),
            "lowest in the middle": rises(-self.terms[: valley + 1]) and rises(self.terms[valley:]),
        }
        trend = next((words for words, holds in trends.items() if holds), "goes up and down")
        if self.if_missing is None or self.terms.min() - slack <= self.if_missing <= self.terms.max() + slack:
            return trend
        return f"{trend}; {'highest' if self.if_missing > self.terms.max() else 'lowest'} for a gap"


@dataclass(frozen=True, eq=False)
class LevelShape:
    """What the commonest levels of a column add to the score, from the highest."""

    name: str
    terms: dict[str, float]

    def trend(self) -> str:
        """Name the levels that add the most and the least."""
        highest, *_, lowest = self.terms
        return f"highest for {highest[:30]}, lowest for {lowest[:30]}"


Shape: TypeAlias = NumberShape | LevelShape


def shapes_of(model: SavedModel, most: int) -> list[Shape]:
    """The shapes of up to ``most`` columns, the most important first. Text, lists and dates have none."""
    if model.reference is None:
        return []

    columns = zip(model.encoding.columns, model.encoding.slices(), model.reference.columns, strict=True)
    used = sorted((parts for parts in columns if parts[2].weight), key=lambda parts: -parts[2].weight)
    return list(islice(filter(None, (_shape(model, *parts) for parts in used)), most))


def _shape(model: SavedModel, column: Column, features: slice, known: ColumnBaseline) -> Shape | None:
    form, shares = model.form.separable, known.shares_at(model.prevalence)
    means = np.array(known.mean_parts if known.mean_parts and not model.edited else [None] * len(shares), float)
    if column.bin_names():
        return None if isinstance(form, Points) else _of_levels(column, means, shares)
    if not column.may_be_marker or len(known.edges) < 2:
        return None

    edges = _trimmed(known.edges)
    density = np.append(shares[:2].sum(), shares[2 : len(edges)]) / np.diff(known.edges)  # Bin 0 is the least value.
    if form is not None:
        values, terms = _own_terms(form, column, features.start, edges)
        return NumberShape(column.name, values, terms, edges, density, _missing_term(form, column, features.start))

    middles = edges if known.discrete else np.append(edges[0], (edges[:-1] + edges[1:]) / 2)
    is_known = ~np.isnan(means[: len(edges)])
    if is_known.sum() < 2:
        return None
    if_missing = None if np.isnan(means[MISSING_BIN]) else float(means[MISSING_BIN])
    return NumberShape(column.name, middles[is_known], means[: len(edges)][is_known], edges, density, if_missing)


def _trimmed(edges: Floats) -> Floats:
    """Pull in the outer edges, so that one outlier does not squeeze the rest of a plot into a sliver."""
    if len(edges) <= 4:
        return edges
    reach = 1.5 * (edges[-2] - edges[1])
    return edges.clip(edges[1] - reach, edges[-2] + reach)


def _own_terms(form: Separable, column: Column, first: int, edges: Floats) -> tuple[Floats, Floats]:
    """A grid of values, and their terms as in the formula. A card's points include those of its unset indicators."""
    values = column.grid(edges, _POINTS)
    encoded = np.zeros((len(column.features), len(values)))
    column.encode(values, encoded)
    if isinstance(form, Points):
        return values, form.sign * form.terms_of(first, encoded)
    return values, form.terms_of(first, encoded[: column.numbers])


def _missing_term(form: Separable, column: Column, first: int) -> float | None:
    """What a missing value adds, on the scale of ``_own_terms``; None if the column has no indicator for one."""
    if not column.marks_missing:
        return None

    encoded = np.zeros((len(column.features), 2))
    column.encode(np.full(2, np.nan), encoded)
    if isinstance(form, Points):
        return float(form.sign * form.terms_of(first, encoded)[0])

    encoded[-1, 1] = 0
    marked, unmarked = form.terms_of(first, encoded)
    return float(form.terms_of(first, encoded[: column.numbers])[0] + marked - unmarked)


def _of_levels(column: Column, means: Floats, shares: Floats) -> LevelShape | None:
    names = dict(enumerate(column.bin_names())) | {len(means) - 1: "missing"}
    commonest = sorted((place for place in names if not np.isnan(means[place])), key=lambda place: -shares[place])
    shown = sorted(commonest[:_MOST_LEVELS], key=lambda place: -means[place])
    return LevelShape(column.name, {names[place]: float(means[place]) for place in shown}) if shown[1:] else None
