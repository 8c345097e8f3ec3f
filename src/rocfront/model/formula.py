"""An additive rule as lines that a reader can add up to get the score that ``predict`` shows."""

import math
from dataclasses import dataclass

import numpy as np

from rocfront.core.scores.linear import Linear
from rocfront.core.scores.points import Points
from rocfront.core.scores.scorer import Separable
from rocfront.model.card import card_of
from rocfront.model.saved_model import SavedModel

_LEAST_DIGITS = 5
# Of a score in log-odds, over the rows of a table.
_USUAL_SPREAD = 10.0
_JOINT = "columns together"


@dataclass(frozen=True)
class Term:
    """One column's part: pairs of what is added, and when or of what."""

    name: str
    weight: float | None
    lines: list[tuple[str, str]]


@dataclass(frozen=True)
class Formula:
    """A score written out as a constant, and the terms that are added to it."""

    start: str
    """What every row begins with: the intercept less the threshold."""
    terms: list[Term]
    """The terms, with the most important column first."""


def formula_of(model: SavedModel) -> Formula | None:
    """The model's score as terms to add up; None for a rule whose columns interact."""
    form = model.form.separable
    if form is None:
        return None

    start, digits = form.intercept - model.decision.shared_threshold, _digits(model, form)
    lines = {}
    if isinstance(form, Points):
        start = start if model.scale.is_margin else 0.0
        for name, own in card_of(model, form).items():
            lines[name] = [(f"{line.points:+d}", f"if {line.column} is {line.band}") for line in own]
    else:
        off, on = form.switched()
        for column, features in zip(model.encoding.columns, model.encoding.slices(), strict=True):
            indicators = slice(features.start + column.numbers, features.stop)
            start += float(off[indicators].sum())
            if isinstance(form, Linear) and not form.coef[features].any():
                continue
            steps = [f"{step:+.{digits}g}" for step in on[indicators] - off[indicators]]
            lines[column.name] = column.formula_lines(form, features.start, digits) + column.formula_notes(steps)
        joint = enumerate(model.encoding.joint_features, model.encoding.slices()[-1].stop)
        lines[_JOINT] = [line for feature, name in joint for line in form.formula_lines(feature, name, digits)]

    weights = model.column_weights
    by_weight = sorted(lines, key=lambda name: -weights.get(name, 0))
    by_column = [Term(name, weights.get(name), lines[name]) for name in by_weight if lines[name]]
    return Formula(f"{start:+.{digits}g}", _segment_terms(model, digits) + by_column)


def _digits(model: SavedModel, form: Separable) -> int:
    """The significant digits to print. Large terms that cancel, as for a latitude, need as many more as they lose."""
    if model.reference is None or model.calibration is None or form.exact or isinstance(form, Points):
        return 12
    largest = max(abs(form.intercept), float(np.abs(form.terms(model.reference.typical[None])).max()))
    spread = min(float(np.ptp(model.calibration.scores)) or 1.0, _USUAL_SPREAD)
    lost = math.ceil(math.log10(max(largest / spread, 1.0)))
    return min(_LEAST_DIGITS + lost + (lost > 0), 17)


def _segment_terms(model: SavedModel, digits: int) -> list[Term]:
    """A term that subtracts each segment's own threshold, if there is no shared one in the formula's start."""
    *own, (_, other) = model.cuts()
    name = model.segment_column
    if name is None or not model.scale.is_margin:
        return []

    lines = [(f"{-cut.upper:+.{digits}g}", f"if {name} = {level} (its threshold)") for level, cut in own]
    return [Term(name, None, [*lines, (f"{-other.upper:+.{digits}g}", f"for any other {name}")])]


def fills_of(model: SavedModel) -> dict[str, float]:
    """The value imputed for a missing one, in each numeric column whose lines of the formula do not state it."""
    if isinstance(model.form, Points):
        return {}
    used = (column for column in model.encoding.columns if model.column_weights.get(column.name, 1))
    return {column.name: column.silent_fill for column in used if column.silent_fill is not None}
