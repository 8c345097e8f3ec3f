"""The column, or the crossed columns, whose levels each have a limit of their own. It is part of the file's format."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct, structs

from rocfront.columns.categorical import CategoricalColumn
from rocfront.columns.levels import variants_of
from rocfront.core.deciding.objective import Segments
from rocfront.core.ground.arrays import Array, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE
from rocfront.tables import limits
from rocfront.tables.levels import Levels
from rocfront.tables.names import level_key

MOST_SEGMENTS = 500
_MOST_COMBINATIONS = 100_000
_WAY_OUT = "Merge them, or name a coarser column."


class Segmentation(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The ``levels`` that each have a limit of their own: a column's, or the combinations of several columns'."""

    name: str
    levels: list[str]
    variants: list[str] = []
    """Other spellings of the levels in training, for the exports."""
    crossed: "list[Segmentation]" = []
    """The columns, if there are several."""
    combinations: list[tuple[int, ...]] = []
    """For each of the ``levels``, its place among those of each crossed column."""
    lacking: list[tuple[int, int]] = []
    """Pairs of a segment and a class of which it had no row."""

    def __post_init__(self) -> None:
        if not self.levels:
            raise ValueError("a column of segments needs a level")
        if len(self.combinations) != (len(self.levels) if self.crossed else 0):
            raise ValueError("each crossed segment needs its combination of levels")

    @classmethod
    def learn(cls, names: Sequence[str], columns: Mapping[str, Any], codes: Array) -> "Segmentation":
        """Take as segments what some Arrow columns hold, whose rows have the labels ``codes``."""
        parts = [cls._of_column(name, Levels.of(columns[name])) for name in names]
        found = parts[0] if len(parts) == 1 else cls._crossing(parts, columns)
        segments = found.segments(columns)
        is_present = {
            code: np.isin(np.arange(len(found.levels)), segments[codes == code]) for code in (NEGATIVE, POSITIVE)
        }
        lacking = [(int(segment), code) for code, present in is_present.items() for segment in np.flatnonzero(~present)]
        return structs.replace(found, lacking=lacking)

    @classmethod
    def _of_column(cls, name: str, column: Levels) -> "Segmentation":
        seen = np.flatnonzero(column.counts()[:-1])
        if not seen.size:
            raise InputError(f"The column {name!r} for --per is empty. Name another.")
        limits.check(seen.size, MOST_SEGMENTS, f"The column {name!r} for --per has {{}} levels", _WAY_OUT)
        return cls(name, sorted((column.spellings[code] for code in seen), key=level_key), variants_of(column, seen))

    @classmethod
    def _crossing(cls, parts: "list[Segmentation]", columns: Mapping[str, Any]) -> "Segmentation":
        possible = np.prod([len(part.levels) + 1 for part in parts], dtype=float)
        limits.check(int(possible), _MOST_COMBINATIONS, "The columns for --per could combine in {} ways", _WAY_OUT)
        places = np.column_stack([part.segments(columns) for part in parts])
        combinations = list(map(tuple, np.unique(places[(places >= 0).all(axis=1)], axis=0).tolist()))
        if not combinations:
            raise InputError("No row has a value in every column for --per. Name fewer.")
        limits.check(len(combinations), MOST_SEGMENTS, "The columns for --per have {} combinations", _WAY_OUT)

        levels = [" / ".join(part.levels[at] for part, at in zip(parts, each, strict=True)) for each in combinations]
        return cls(" / ".join(part.name for part in parts), levels, crossed=parts, combinations=combinations)

    @property
    def parts(self) -> "list[Segmentation]":
        """Each column by itself."""
        return self.crossed or [self]

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [part.name for part in self.parts]

    @property
    def places(self) -> list[tuple[int, ...]]:
        """For each segment, the place of its level in each of the ``parts``."""
        return self.combinations or [(place,) for place in range(len(self.levels))]

    @property
    def lookup(self) -> Ints:
        """The segment at each of the ``places``. It is -1 elsewhere, and so wherever a place is -1."""
        table = np.full([len(part.levels) + 1 for part in self.parts], -1)
        table[tuple(np.transpose(self.places))] = np.arange(len(self.levels))
        return table

    @property
    def as_column(self) -> CategoricalColumn:
        """For one of the ``parts``: the column that reads its levels, in which a level's slot is its place less 1."""
        return CategoricalColumn(self.name, self.levels[0], self.levels[1:], variants=self.variants)

    def slots(self) -> dict[str, int]:
        """For one of the ``parts``: the place of each known level, by the level's key."""
        return {key: slot + 1 for key, slot in self.as_column.slots().items()}

    def segments(self, columns: Any) -> Ints:
        """Each row's segment, from Arrow columns; -1 for a missing value, and for what was not seen in training."""
        return self.lookup[tuple(Levels.of(columns[part.name]).mapped(part.slots(), -1, -1) for part in self.parts)]

    def as_segments(self, *, own_thresholds: bool) -> Segments:
        """The segments as an objective takes them. They get no thresholds of their own if they tell the label."""
        lacks_negatives = any(code == NEGATIVE for _, code in self.lacking)
        if own_thresholds and lacks_negatives and len({segment for segment, _ in self.lacking}) == len(self.levels):
            raise InputError(
                f"Each level of {self.name!r} has rows of one class only, so it cannot be known before the label is. "
                "Leave out --own-thresholds: one threshold keeps the limit in every level."
            )
        return Segments(self.name, tuple(self.levels), own_thresholds, frozenset(self.lacking))
