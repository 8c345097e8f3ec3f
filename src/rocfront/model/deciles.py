"""The training rows by decile, against which new rows' population stability is measured. Part of the file's format."""

import numpy as np
from msgspec import Struct

from rocfront.core.ground.arrays import SLACK, Floats, Ints, check_shapes
from rocfront.core.ground.quantiles import distinct_values
from rocfront.core.ground.wording import roundest

_TENTHS = np.arange(1, 10) / 10


class Deciles(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """The share of rows up to each of the ``edges``, then above the last, and then with a missing value."""

    edges: Floats
    shares: Floats

    def __post_init__(self) -> None:
        check_shapes((self.edges, (self.edges.size,)), (self.shares, (self.edges.size + 2,)))

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "Deciles":
        """Find the deciles of weighted values. Ties share a bin. Edges fall between values, and so disclose none."""
        present = ~np.isnan(values)
        edges = []
        if present.any():
            distinct, mass = distinct_values(values[present], weights[present])
            tops = np.unique(np.searchsorted(np.cumsum(mass) * SLACK, _TENTHS * mass.sum()))
            for top in tops[tops < len(distinct) - 1]:
                low, high = distinct[top : top + 2].tolist()
                edges.append(roundest((low + high) / 2, (high - low) / 4))

        unshared = cls(np.array(edges), np.zeros(len(edges) + 2))
        return cls(unshared.edges, (unshared.counts(values, weights) / weights.sum()).round(8))

    def counts(self, values: Floats, weights: Floats) -> Floats:
        """The total weight of the values in each bin."""
        return np.bincount(self.bins(values), weights, len(self.shares)).astype(float)

    def bins(self, values: Floats) -> Ints:
        """The bin of each value."""
        return np.where(np.isnan(values), len(self.edges) + 1, np.searchsorted(self.edges, values))
