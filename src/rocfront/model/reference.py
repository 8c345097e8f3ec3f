"""What the training rows looked like, column by column and class by class: the yardstick for drift.

Field names are part of the model file's format.
"""

import numpy as np
from msgspec import Struct

from rocfront.core.arrays import Array, Floats, Ints, check_shapes
from rocfront.core.bases.spline import quantile_knots
from rocfront.core.scorers import Scorer
from rocfront.core.threads import thread_map
from rocfront.tables.encoding import CategoricalColumn, Encoding, NumericColumn
from rocfront.tables.frame import Frame, Levels

STRANGE, MISSING = -2, -1
"""The last two bins: an unseen level or a number outside the training range, and a gap."""
_ROWS_FOR_WEIGHTS = 1000


class ColumnReference(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    weight: float
    """The column's share in how much the score varies."""
    edges: Floats
    """For numbers: the least value, some quantiles, and the greatest."""
    shares: Floats
    """Of the negatives and of the positives, in each bin."""


def bin_count(column: NumericColumn | CategoricalColumn, edges: Floats) -> int:
    return (len(column.levels) + 2 if isinstance(column, CategoricalColumn) else len(edges)) + 2


def bins(column: NumericColumn | CategoricalColumn, edges: Floats, cells: Floats | Levels) -> Ints:
    """The bin of each cell. A number equal to an edge belongs to the bin that ends there."""
    size = bin_count(column, edges)
    if isinstance(cells, Levels):
        slots = column.slots() if isinstance(column, CategoricalColumn) else {}
        return (cells.mapped(slots, STRANGE - 1, MISSING - 1) + 1) % size
    slack = 1e-6 * np.abs(edges[[0, -1]]).max()  # Single precision is not drift.
    inside = (edges[0] - slack <= cells) & (cells <= edges[-1] + slack)
    place = np.minimum(np.searchsorted(edges + 1e-6 * np.abs(edges).clip(max=np.ptp(edges)), cells), len(edges) - 1)
    return np.where(inside, place, np.where(np.isnan(cells), MISSING, STRANGE)) % size


class Reference(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    rows: tuple[int, int]
    typical: Floats
    """The mean of each encoded feature."""
    columns: list[ColumnReference]

    @classmethod
    def learn(
        cls, encoding: Encoding, score: Scorer, frame: Frame, X: Floats, codes: Array, weights: Floats
    ) -> "Reference":
        typical, some = weights @ X / weights.sum(), slice(None, None, len(X) // _ROWS_FOR_WEIGHTS + 1)
        influence = weights[some] @ np.abs(score.effects(X[some], typical, encoding.slices()))
        totals = np.bincount(codes, weights, 2)[:, None]

        def describe(place: int) -> ColumnReference:
            column = encoding.columns[place]
            size = bin_count(column, edges := _edges(cells := frame[column.name]))
            counts = np.bincount(bins(column, edges, cells) + size * codes.astype(int), weights, 2 * size)
            shares = counts.reshape(2, size) / totals
            return ColumnReference(float(influence[place] / (influence.sum() or 1)), edges, shares.round(6))

        columns = list(thread_map(describe, range(len(encoding.columns))))
        return cls((int(np.sum(codes == 0)), int(np.sum(codes == 1))), typical, columns)

    def check(self, encoding: Encoding) -> None:
        check_shapes((self.typical, (encoding.width,)))
        for column, reference in zip(encoding.columns, self.columns, strict=True):
            check_shapes((reference.edges, (max(reference.edges.size, 1),)))
            check_shapes((reference.shares, (2, bin_count(column, reference.edges))))


def _edges(cells: Floats | Levels) -> Floats:
    if isinstance(cells, Levels) or not (values := cells[~np.isnan(cells)]).size:
        return np.zeros(1)
    some = values[:: len(values) // 10_000 + 1]
    return np.unique([values.min(), *quantile_knots(some, np.ones(len(some)), 8)[1:-1], values.max()])
