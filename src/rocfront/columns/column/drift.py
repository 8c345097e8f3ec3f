"""How a column is watched for drift: by a histogram of its training cells."""

from typing import ClassVar

import numpy as np

from rocfront.columns.column.encoding import Cells, Encoded
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.quantiles import disclosable_range, quantile_knots

STRANGE, MISSING_BIN = -2, -1
"""The last two bins of a column's histogram: a value unlike any in training, and a missing value."""


class Watched(Encoded):
    """A column's histogram. By default it has eight bins between quantiles, and one for the least value."""

    __slots__ = ()

    strange_code: ClassVar[str] = "outside-range"
    """The finding for when too many cells are unlike any in training."""

    def watched(self, cells: Cells) -> Floats:
        """The number that stands for each cell in the histogram, with NaN for a missing value."""
        return cells

    def edges(self, cells: Cells) -> tuple[Floats, bool]:
        """The training histogram's edges, and whether those are all the values that there were."""
        watched = self.watched(cells)
        values = watched[~np.isnan(watched)]
        if not values.size:
            return np.zeros(1), False

        some = values[:: len(values) // 10_000 + 1]
        extremes = np.array([values.min(), values.max()])
        low, high = disclosable_range(extremes, np.array([np.count_nonzero(values == each) for each in extremes]))
        edges = np.unique([low, *quantile_knots(some, np.ones(len(some)), 8)[1:-1], high])
        return edges, len(edges) > 1 and bool((edges.take(np.searchsorted(edges, values), mode="clip") == values).all())

    def bin_count(self, edges: Floats) -> int:
        """How many bins the histogram has, with ``STRANGE`` and ``MISSING_BIN``."""
        return len(edges) + 2

    def bins(self, cells: Cells, edges: Floats, *, discrete: bool) -> Ints:
        """The bin of each cell. A number equal to an edge belongs to the bin that ends there."""
        cells = self.watched(cells)
        slack = 1e-6 * np.abs(edges[[0, -1]]).max()  # Single precision is not drift.
        ends = edges + 1e-6 * np.abs(edges).clip(max=np.ptp(edges))
        if discrete:  # Nor are the same few values, rounded otherwise.
            slack = max(slack, np.diff(edges).min() / 4)
            ends = edges[:-1] + np.diff(edges) / 2

        inside = (edges[0] - slack <= cells) & (cells <= edges[-1] + slack)
        place = np.minimum(np.searchsorted(ends, cells), len(edges) - 1)
        return np.where(inside, place, np.where(np.isnan(cells), MISSING_BIN, STRANGE)) % self.bin_count(edges)

    def training_bins(self, cells: Cells, edges: Floats, *, discrete: bool) -> Ints:
        """The bin that each training cell would be in, had it been new."""
        return self.bins(cells, edges, discrete=discrete)

    def distance(self, seen: Floats, expected: Floats) -> tuple[float, float]:
        """The Kolmogorov-Smirnov distance between two histograms, and its bias by chance in standard errors."""
        return float(np.abs((seen - expected).cumsum()).max()), 0.0

    def bin_names(self) -> list[str]:
        """The names of the histogram's first bins, if those are levels."""
        return []
