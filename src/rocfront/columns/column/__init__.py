"""What a kind of column must do. Each job has a module here, and ``Column`` joins them."""

from dataclasses import dataclass

import numpy as np

from rocfront.columns.column.description import Described
from rocfront.columns.column.drift import MISSING_BIN, STRANGE, Watched
from rocfront.columns.column.encoding import Cells
from rocfront.columns.column.export import Exported, lower_case
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.findings import Finding
from rocfront.core.splitting.cross_fitting import CrossFitting

__all__ = ["MISSING_BIN", "STRANGE", "Cells", "Column", "Learnt", "lower_case", "positive_shares"]


@dataclass(frozen=True, eq=False)
class Learnt:
    """A column with its encoding learnt. If it was of no use, ``column`` is None and ``why_not`` gives the reason."""

    column: "Column | None"
    out_of_fold: Floats | None = None
    """The training rows' own values of its first features, shaped (features, rows), where ``encode`` would leak."""
    why_not: str = ""


class Column(Watched, Described, Exported):
    """One column of a table, and the features that it becomes.

    A kind is also a frozen ``msgspec.Struct`` with ``tag_field="kind"``, whose tag and fields are part of the model
    file's format. The defaults suit a kind whose cells parse to one ordered number each.
    """

    __slots__ = ()

    def learn(self, cells: Cells, training: CrossFitting, min_level_rows: int) -> Learnt:
        """Learn the encoding. A kind whose features rest on the labels overrides this, and others ``fit``."""
        return Learnt(self.fit(cells, training.cases, min_level_rows))

    # What the checks of a fit, and of new rows, ask.

    def rankings(self, cells: Cells, codes: Array) -> list[Floats]:
        """Scores from this column alone, for the check for leakage: by which cells are missing, and by the values."""
        missing = self.missing(cells)
        by_missing = [positive_shares(missing.astype(int), codes)] if missing.any() else []
        return (
            by_missing
            if missing.all()
            else [*by_missing, np.where(missing, np.nanmedian(cells), cells) if by_missing else cells]
        )

    def quantities(self, cells: Cells) -> Floats | None:
        """The values to check for skew, or None unless they enter a linear rule untransformed."""
        return None

    def check_units(self, units: set[str]) -> None:
        """Refuse new cells that are written in other ``units`` than training's."""

    def check_new(self, cells: Cells) -> list[Finding]:
        """Warnings about a batch of new cells, apart from any about its missing values."""
        return []


def positive_shares(levels: Ints, codes: Array) -> Floats:
    """For each row, the share of positives at its level. Levels are numbered from 0."""
    return (np.bincount(levels, codes) / np.maximum(np.bincount(levels), 1))[levels]
