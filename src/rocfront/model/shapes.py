"""How each column moves the score: its own term in an additive score, and otherwise its mean attribution."""

from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from rocfront.columns.categorical import RARE_LEVELS
from rocfront.columns.column import MISSING_BIN, Column
from rocfront.core.ground.arrays import Floats
from rocfront.core.scores.points import Points
from rocfront.core.scores.scorer import Separable
from rocfront.model.drift_baseline import ColumnBaseline
from rocfront.model.saved_model import SavedModel

_POINTS = 200
_MOST_LEVELS = 12
_MOST_BARS = 6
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
    labels: list[str] | None = None
    """The names of the ``values``, if there is nothing between them: as for 0 and 1, or ordered levels."""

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
        return f"{trend}; {'highest' if self.if_missing > self.terms.max() else 'lowest'} where it is missing"


@dataclass(frozen=True, eq=False)
class LevelShape:
    """What a column's levels add to the score, from the highest. Of many, only those at the two ends are kept."""

    name: str
    terms: dict[str, float]

    def trend(self) -> str:
        """Name the levels that add the most and the least."""
        highest, *_, lowest = self.terms
        return f"highest for {highest[:30]}, lowest for {lowest[:30]}"


@dataclass(frozen=True, eq=False)
class CycleShape:
    """What each hour, weekday or month of a column of dates adds to the score, in their own order."""

    name: str
    part: str
    terms: dict[str, float]

    def trend(self) -> str:
        """Name the values that add the most and the least."""
        lowest, *_, highest = sorted(self.terms, key=self.terms.__getitem__)
        unit = "hour " if highest.isdecimal() else ""
        return f"highest for {unit}{highest}, lowest for {unit}{lowest}"


Shape: TypeAlias = NumberShape | LevelShape | CycleShape


def shapes_of(model: SavedModel, most: int) -> list[Shape]:
    """The shapes of up to ``most`` columns, the most important first. A date has one for each part, and text none."""
    if model.reference is None:
        return []

    columns = zip(model.encoding.columns, model.encoding.slices(), model.reference.columns, strict=True)
    used = sorted((parts for parts in columns if parts[2].weight), key=lambda parts: -parts[2].weight)
    by_column = (_of_cycles(model, *parts[:2]) or list(filter(None, [_shape(model, *parts)])) for parts in used)
    return list(chain.from_iterable(islice(filter(None, by_column), most)))


def _of_cycles(model: SavedModel, column: Column, features: slice) -> list[Shape]:
    """Each part's partial dependence: the mean score of synthetic rows, as that part alone is changed."""
    assert model.reference is not None
    shapes: list[Shape] = []
    for title, labels, first, table in column.cycles(features.start):
        X, means = model.reference.stand_ins(model.encoding, model.prevalence)[:_POINTS], []
        for values in table.T:
            X[:, first : first + len(values)] = values
            means.append(float(model.form(X).mean()))
        names = [label.partition(",")[0] for label in labels]
        shapes.append(CycleShape(column.name, title, dict(zip(names, np.subtract(means, np.mean(means)), strict=True))))
    return shapes


def _shape(model: SavedModel, column: Column, features: slice, known: ColumnBaseline) -> Shape | None:
    form, shares = model.form.separable, known.shares_at(model.prevalence)
    means = np.array(known.mean_parts if known.mean_parts and not model.edited else [None] * len(shares), float)
    if column.bin_names():
        return _of_levels(model, column, features, means)
    if not column.may_be_marker or len(known.edges) < 2:
        return None

    edges = known.edges if known.discrete else _trimmed(known.edges)
    density = np.append(shares[:2].sum(), shares[2 : len(edges)]) / np.diff(known.edges)  # Bin 0 is the least value.
    is_stepped = column.is_text or (known.discrete and len(edges) <= _MOST_BARS)
    if form is not None:
        values = edges if is_stepped and not column.is_text else column.grid(edges, _POINTS)
        terms = _own_terms(form, column, features.start, values)
        if_missing = _missing_term(form, column, features.start)
    else:
        middles = edges if known.discrete else np.append(edges[0], (edges[:-1] + edges[1:]) / 2)
        is_known = ~np.isnan(means[: len(edges)])
        values, terms = middles[is_known], means[: len(edges)][is_known]
        if_missing = None if np.isnan(means[MISSING_BIN]) else float(means[MISSING_BIN])
    if len(values) < 2:
        return None
    labels = column.spelt(values).to_pylist() if is_stepped else []
    if column.is_nominal and all(labels):
        by_term = sorted(zip(labels, terms.tolist(), strict=True), key=lambda pair: -pair[1])
        return LevelShape(column.name, dict(by_term))
    return NumberShape(
        column.name, values, terms, edges, density, if_missing, labels if labels and all(labels) else None
    )


def _trimmed(edges: Floats) -> Floats:
    """Pull in the outer edges, so that one outlier does not squeeze the rest of a plot into a sliver."""
    if len(edges) <= 4:
        return edges
    reach = 1.5 * (edges[-2] - edges[1])
    return edges.clip(edges[1] - reach, edges[-2] + reach)


def _own_terms(form: Separable, column: Column, first: int, values: Floats) -> Floats:
    """Some values' terms as in the formula. A card's points include those of its unset indicators."""
    encoded = np.zeros((len(column.features), len(values)))
    column.encode(values, encoded)
    if isinstance(form, Points):
        return form.terms_of(first, encoded)
    return form.terms_of(first, encoded[: column.numbers])


def _missing_term(form: Separable, column: Column, first: int) -> float | None:
    """What a missing value adds, on the scale of ``_own_terms``; None if the column has no indicator for one."""
    if not column.marks_missing:
        return None

    encoded = np.zeros((len(column.features), 2))
    column.encode(np.full(2, np.nan), encoded)
    if isinstance(form, Points):
        return float(form.terms_of(first, encoded)[0])

    encoded[-1, 1] = 0
    marked, unmarked = form.terms_of(first, encoded)
    return float(form.terms_of(first, encoded[: column.numbers])[0] + marked - unmarked)


def _of_levels(model: SavedModel, column: Column, features: slice, means: Floats) -> LevelShape | None:
    """Each level's part: exactly if the score adds up its columns, and otherwise its mean in the training rows."""
    names = dict(enumerate(column.bin_names())) | {len(means) - 1: "missing"}
    terms = {name: float(means[place]) for place, name in names.items() if not np.isnan(means[place])}
    if model.form.separable is not None and model.encoding.joint is None and model.parts is not None:
        levels = [name for name in column.bin_names() if name != RARE_LEVELS]
        X = np.zeros((len(levels), model.encoding.width))
        column.encode(column.parse(pa.array(levels, pa.string())), X[:, features].T)
        terms |= dict(zip(levels, model.parts.of(X)[:, features].sum(axis=1).tolist(), strict=True))

    ranked = sorted(terms, key=lambda name: -terms[name])
    if len(ranked) > _MOST_LEVELS:
        ranked = ranked[: _MOST_LEVELS // 2] + ranked[-_MOST_LEVELS // 2 :]
    return LevelShape(column.name, {name: terms[name] for name in ranked}) if ranked[1:] else None
