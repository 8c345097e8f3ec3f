"""The column whose levels each have a limit of their own. It is part of the model file's format."""

import numpy as np
from msgspec import Struct

from rocfront.columns.categorical import CategoricalColumn
from rocfront.columns.levels import variants_of
from rocfront.core.ground.arrays import Ints
from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.levels import Levels
from rocfront.tables.names import level_key

MOST_SEGMENTS = 500


class Segmentation(Struct, frozen=True, forbid_unknown_fields=True):
    """A column whose ``levels`` each have a limit of their own."""

    name: str
    levels: list[str]
    variants: list[str] = []
    """Other spellings of the levels in training, for the exports."""

    def __post_init__(self) -> None:
        if not self.levels:
            raise ValueError("a column of segments needs a level")

    @classmethod
    def learn(cls, name: str, column: Levels) -> "Segmentation":
        """Take the levels found in a column as the segments. No levels, or too many, are refused."""
        seen = np.flatnonzero(column.counts()[:-1])
        if not seen.size:
            raise InputError(f"The column {name!r} for --per is empty. Name another.")
        what = f"The column {name!r} for --per has {{}} levels"
        limits.check(seen.size, MOST_SEGMENTS, what, "Merge them, or name a coarser column.")
        return cls(name, sorted((column.spellings[code] for code in seen), key=level_key), variants_of(column, seen))

    @property
    def as_column(self) -> CategoricalColumn:
        """The column that reads these levels, in which a level's slot is its segment less 1."""
        return CategoricalColumn(self.name, self.levels[0], self.levels[1:], variants=self.variants)

    def slots(self) -> dict[str, int]:
        """The index of the segment for each known level, by the level's key."""
        return {key: slot + 1 for key, slot in self.as_column.slots().items()}

    def segments(self, column: Levels) -> Ints:
        """The index of each row's segment; -1 for a missing value, and for a level not seen in training."""
        return column.mapped(self.slots(), -1, -1)
