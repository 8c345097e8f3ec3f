"""A rule whose columns act one by one, as lines that a reader can add up to get the score that ``predict`` shows."""

import math
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from rocfront.core.decisions.decision import PerSegment
from rocfront.core.scores.points import Points
from rocfront.core.scores.scorer import Separable
from rocfront.model.card import card_lines
from rocfront.model.schema import SavedModel
from rocfront.tables.encoding import CategoricalColumn, NumericColumn
from rocfront.tables.names import listed

_LEAST_DIGITS = 5


@dataclass(frozen=True)
class Term:
    """One column's part: pairs of what is added, and when or of what."""

    name: str
    weight: float | None
    lines: list[tuple[str, str]]


@dataclass(frozen=True)
class Formula:
    start: str
    """What every row begins with: the intercept less the threshold."""
    terms: list[Term]
    """The weightiest first."""


def formula_of(model: SavedModel) -> Formula | None:
    """None for a rule whose columns act together."""
    form = model.form
    if not isinstance(form, Separable):
        return None

    if isinstance(form, Points):
        return _card_formula(model, form)

    digits = _digits(model, form)
    off, on = form.switched()
    start = form.intercept - (model.decision.threshold or 0.0)
    terms = []
    for place, (column, features) in enumerate(zip(model.encoding.columns, model.encoding.slices(), strict=True)):
        first = features.start
        indicators = slice(first + 1 if isinstance(column, NumericColumn) else first, features.stop)
        start += float(off[indicators].sum())
        steps = [f"{step:+.{digits}g}" for step in on[indicators] - off[indicators]]
        if isinstance(column, NumericColumn):
            lines = form.formula_lines(first, column.features[0], digits) + _number_notes(column, steps)
        else:
            lines = _level_lines(column, steps)
        terms.append(Term(column.name, model.reference.columns[place].weight if model.reference else None, lines))

    terms.sort(key=lambda term: -(term.weight or 0))
    return Formula(f"{start:+.{digits}g}", _segment_terms(model, digits) + terms)


def _card_formula(model: SavedModel, card: Points) -> Formula:
    weights = dict(zip(model.score_columns, model.reference.columns if model.reference else (), strict=False))
    terms = []
    for name, lines in groupby(card_lines(model, card), key=lambda line: line.column):
        bands = [(f"{line.points:+d}", f"if {name} is {line.band}") for line in lines]
        terms.append(Term(name, weights[name].weight if weights else None, bands))
    terms.sort(key=lambda term: -(term.weight or 0))
    start = card.intercept - (model.decision.threshold or 0.0)
    return Formula(f"{start:+.12g}", _segment_terms(model, 12) + terms)


def _digits(model: SavedModel, form: Separable) -> int:
    """Large terms that cancel, as for a latitude, need as many more digits as they lose."""
    if model.reference is None or model.calibration is None or model.is_given:
        return 12
    largest = max(abs(form.intercept), float(np.abs(form.terms(model.reference.typical[None])).max()))
    spread = float(np.ptp(model.calibration.scores)) or 1.0
    lost = math.ceil(math.log10(max(largest / spread, 1.0)))
    return min(_LEAST_DIGITS + lost, 17)


def _number_notes(column: NumericColumn, steps: list[str]) -> list[tuple[str, str]]:
    notes = []
    if column.log_floor is not None:
        notes.append(("", f"where {column.name} counts as at least {column.log_floor:.12g}, even if it is 0"))
    if column.indicator:
        notes.append((steps[0], f"if {column.name} is missing (and it counts as {column.fill:.12g})"))
    return notes


def _level_lines(column: CategoricalColumn, steps: list[str]) -> list[tuple[str, str]]:
    conditions = [f"if {feature}" for feature in column.features]
    if column.rare:
        conditions[len(column.levels)] += f": {listed(column.rare, 20)}"
    otherwise = "or is a level never seen" if column.indicator else "or is missing, or a level never seen"
    return [("+0", f"if {column.name} = {column.reference}, {otherwise}"), *zip(steps, conditions, strict=True)]


def _segment_terms(model: SavedModel, digits: int) -> list[Term]:
    if model.per is None or not isinstance(model.decision, PerSegment):
        return []
    name = model.per.name
    pairs = zip(model.per.levels, model.decision.thresholds, strict=True)
    lines = [(f"{-threshold:+.{digits}g}", f"if {name} = {level} (its threshold)") for level, threshold in pairs]
    lines.append((f"{-model.decision.otherwise:+.{digits}g}", f"for any other {name}"))
    return [Term(name, None, lines)]


def fills_of(model: SavedModel) -> dict[str, float]:
    """What a gap counts as, in the numeric columns whose lines do not say."""
    if isinstance(model.form, Points):
        return {}
    numbers = [column for column in model.encoding.columns if isinstance(column, NumericColumn)]
    return {column.name: column.fill for column in numbers if column.fill is not None and not column.indicator}
