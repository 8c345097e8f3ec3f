"""A linear or additive rule as one term for each of the user's own columns."""

from dataclasses import dataclass

import numpy as np

from rocfront.core.arrays import Floats
from rocfront.core.scorers import Additive, Linear
from rocfront.model.saved import SavedModel
from rocfront.tables.encoding import CategoricalColumn, NumericColumn


@dataclass(frozen=True, eq=False)
class NumberTerm:
    """``slope * x``, or the broken line through (knots, values). A gap is filled, and adds ``when_missing``."""

    column: NumericColumn
    weight: float | None
    when_missing: float
    slope: float | None = None
    knots: Floats | None = None
    values: Floats | None = None


@dataclass(frozen=True, eq=False)
class LevelTerm:
    """What each of the column's features adds. The reference level, and any unseen one, add nothing."""

    column: CategoricalColumn
    weight: float | None
    values: list[float]


@dataclass(frozen=True, eq=False)
class Formula:
    intercept: float
    terms: list[NumberTerm | LevelTerm]

    def by_weight(self) -> list[NumberTerm | LevelTerm]:
        return sorted(self.terms, key=lambda term: -(term.weight or 0))


def formula_of(model: SavedModel) -> Formula | None:
    """None for a rule whose columns do not act one by one."""
    if not isinstance(score := model.score, Linear | Additive):
        return None
    off, on = score.terms(np.outer([0.0, 1.0], np.ones(score.n_features)))
    intercept, terms = score.intercept, list[NumberTerm | LevelTerm]()
    for j, (column, features) in enumerate(zip(model.encoding.columns, model.encoding.slices(), strict=True)):
        weight, first = model.reference.columns[j].weight if model.reference else None, features.start
        indicators = slice(first + isinstance(column, NumericColumn), features.stop)
        intercept += float(off[indicators].sum())
        steps = (on[indicators] - off[indicators]).tolist()
        if isinstance(column, CategoricalColumn):
            terms.append(LevelTerm(column, weight, steps))
        elif isinstance(score, Linear):
            terms.append(NumberTerm(column, weight, sum(steps), slope=float(score.coef[first])))
        else:
            terms.append(NumberTerm(column, weight, sum(steps), knots=score.knots[first], values=score.values[first]))
    return Formula(intercept, terms)
