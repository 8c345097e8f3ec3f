"""What the training rows looked like, column by column and class by class: the yardstick for drift.

Field names are part of the model file's format.
"""

import numpy as np
from msgspec import Struct, structs

from rocfront.core.ground.arrays import Floats, Ints, check_shapes
from rocfront.core.ground.threads import thread_map
from rocfront.core.learning.bases.spline import quantile_knots
from rocfront.core.learning.rows import Sample
from rocfront.core.scores.scorer import Form
from rocfront.tables.encoding import CategoricalColumn, Encoding, NumericColumn
from rocfront.tables.frame import Frame, Levels

STRANGE, MISSING = -2, -1
"""The last two bins: an unseen level or a number outside the training range, and a gap."""
_ROWS_FOR_WEIGHTS = 1000
_ROWS_FOR_THREADS = 10_000


class ColumnBaseline(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    weight: float
    """The column's share in how much the score varies."""
    edges: Floats
    """For numbers: the least value, some quantiles, and the greatest."""
    shares: Floats
    """Of the negatives and of the positives, in each bin."""
    discrete: bool = False
    """Whether the edges are all the values that there were."""


def bin_count(column: NumericColumn | CategoricalColumn, edges: Floats) -> int:
    return (len(column.levels) + 2 if isinstance(column, CategoricalColumn) else len(edges)) + 2


def bins(column: NumericColumn | CategoricalColumn, edges: Floats, cells: Floats | Levels, *, discrete: bool) -> Ints:
    """The bin of each cell. A number equal to an edge belongs to the bin that ends there."""
    size = bin_count(column, edges)
    if isinstance(cells, Levels):
        slots = column.slots() if isinstance(column, CategoricalColumn) else {}
        return (cells.mapped(slots, STRANGE - 1, MISSING - 1) + 1) % size

    slack = 1e-6 * np.abs(edges[[0, -1]]).max()  # Single precision is not drift.
    ends = edges + 1e-6 * np.abs(edges).clip(max=np.ptp(edges))
    if discrete:  # Nor are the same few values, rounded otherwise.
        slack = max(slack, np.diff(edges).min() / 4)
        ends = edges[:-1] + np.diff(edges) / 2
    inside = (edges[0] - slack <= cells) & (cells <= edges[-1] + slack)
    place = np.minimum(np.searchsorted(ends, cells), len(edges) - 1)
    return np.where(inside, place, np.where(np.isnan(cells), MISSING, STRANGE)) % size


class DriftBaseline(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    rows: tuple[int, int]
    """How many independent rows each class was worth."""
    typical: Floats
    """The mean of each encoded feature."""
    columns: list[ColumnBaseline]

    @classmethod
    def learn(
        cls, encoding: Encoding, score: Form, frame: Frame, sample: Sample, worth: tuple[int, int]
    ) -> "DriftBaseline":
        """``frame`` and ``sample`` are the same rows, before and after encoding."""
        X, codes, weights = sample.X, sample.codes.astype(int), sample.frequencies
        typical = weights @ X / weights.sum()
        some = slice(None, None, len(X) // _ROWS_FOR_WEIGHTS + 1)
        influence = weights[some] @ np.abs(score.effects(X[some], typical, encoding.slices()))
        influence /= influence.sum() or 1

        def describe(place: int) -> ColumnBaseline:
            column = encoding.columns[place]
            cells = frame[column.name]
            edges = _edges(cells)
            discrete = (
                not isinstance(cells, Levels)
                and len(edges) > 1
                and bool((np.isin(cells, edges) | np.isnan(cells)).all())
            )
            size = bin_count(column, edges)
            counts = np.bincount(bins(column, edges, cells, discrete=discrete) + size * codes, weights, 2 * size)
            shares = counts.reshape(2, size) / sample.counts[:, None]
            return ColumnBaseline(float(influence[place]), edges, shares.round(6), discrete)

        mapper = thread_map if len(X) > _ROWS_FOR_THREADS else map
        return cls(worth, typical, list(mapper(describe, range(len(encoding.columns)))))

    def with_gaps(self, share: float) -> "DriftBaseline":
        """For a given score, whose rows with a gap were never sampled."""
        (column,) = self.columns
        shares = column.shares * (1 - share)
        shares[:, MISSING] = share
        return structs.replace(self, columns=[structs.replace(column, shares=shares.round(6))])

    def check(self, encoding: Encoding) -> None:
        check_shapes((self.typical, (encoding.width,)))
        for column, reference in zip(encoding.columns, self.columns, strict=True):
            check_shapes((reference.edges, (max(reference.edges.size, 1),)))
            check_shapes((reference.shares, (2, bin_count(column, reference.edges))))


def _edges(cells: Floats | Levels) -> Floats:
    if isinstance(cells, Levels) or np.isnan(cells).all():
        return np.zeros(1)
    values = cells[~np.isnan(cells)]
    some = values[:: len(values) // 10_000 + 1]
    return np.unique([values.min(), *quantile_knots(some, np.ones(len(some)), 8)[1:-1], values.max()])
