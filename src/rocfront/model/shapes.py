"""What each numeric column adds to the score of a rule whose columns act one by one."""

from dataclasses import dataclass

import numpy as np

from rocfront.columns.card_lines import terms_of
from rocfront.columns.column import Column
from rocfront.core.ground.arrays import Floats
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Separable
from rocfront.model.drift_baseline import ColumnBaseline
from rocfront.model.saved_model import SavedModel

_POINTS = 200


@dataclass(frozen=True, eq=False)
class Shape:
    """One column's shape function: the ``terms`` that it adds to the score over a grid of its ``values``."""

    name: str
    values: Floats
    terms: Floats
    edges: Floats
    density: Floats
    """The density of the training rows between neighbouring ``edges``."""


def shapes_of(model: SavedModel, most: int) -> list[Shape]:
    """The shape functions of up to ``most`` columns, the weightiest first. A linear rule needs none."""
    form, reference = model.form.separable, model.reference
    if reference is None or form is None or isinstance(model.form.risk, Linear):
        return []
    columns = zip(model.encoding.columns, model.encoding.slices(), reference.columns, strict=True)
    shapes: list[Shape] = []
    for column, features, known in sorted(columns, key=lambda parts: -parts[2].weight):
        if len(shapes) < most and column.is_quantity and len(known.edges) > 1 and known.weight:
            shapes.append(_shape(form, column, features, known, model.prevalence))
    return shapes


def _shape(form: Separable, column: Column, features: slice, known: ColumnBaseline, prevalence: float) -> Shape:
    # One far value must not squeeze the rest of a column into a sliver.
    edges = known.edges.copy()
    if len(edges) > 4:
        reach = 1.5 * (edges[-2] - edges[1])
        edges[0], edges[-1] = max(edges[0], edges[1] - reach), min(edges[-1], edges[-2] + reach)
    values = np.linspace(edges[0], edges[-1], _POINTS)
    encoded = np.zeros((len(column.features), _POINTS))
    column.encode(values, encoded)

    shares = (np.array([1 - prevalence, prevalence]) @ known.shares)[: len(edges)]
    shares[1] += shares[0]  # The first bin is the least value alone.
    terms = terms_of(form, features.start, encoded[: column.numbers])
    return Shape(column.name, values, terms, edges, shares[1:] / np.diff(known.edges))
