"""A column of numbers."""

import numpy as np

from rocfront.columns.column import Column
from rocfront.columns.numeric.description import NumericDescription
from rocfront.columns.numeric.export import NumericExport
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.pickling import stored


@stored("numeric-column")
class NumericColumn(NumericDescription, NumericExport, frozen=True, tag_field="kind", tag="numeric"):
    """A numeric column with all its jobs. Its fields are those of ``NumericEncoding``."""

    def _clipped(self, cells: Floats) -> Floats:
        values = self.without_special_values(cells)
        return values if self.low is None and self.high is None else np.clip(values, self.low, self.high)

    def edges(self, cells: Floats) -> tuple[Floats, bool]:
        """The histogram's edges, which neither special values nor outliers stretch."""
        return Column.edges(self, self._clipped(cells))

    def bins(self, cells: Floats, edges: Floats, *, discrete: bool) -> Ints:
        """The bin of each cell. A special value counts as missing."""
        return Column.bins(self, self.without_special_values(cells), edges, discrete=discrete)

    def quantities(self, cells: Floats) -> Floats | None:
        """The values, or None for a column on a log scale or one that is given as the score."""
        return self._clipped(cells) if self.log_floor is None and not self.keeps_gaps else None

    def rankings(self, cells: Floats, codes: Array) -> list[Floats]:
        """No rankings for a column that is given as the score, since that is meant to predict the label."""
        return [] if self.keeps_gaps else super().rankings(cells, codes)
