"""Columns to numbers: fills for gaps, and indicators for levels.

These are plain data. Their tags and field names are part of the model file's format.
"""

from collections.abc import Iterable
from typing import ClassVar

import msgspec
import numpy as np

from rocfront.core.arrays import Bools, Floats
from rocfront.core.errors import InputError
from rocfront.tables import limits
from rocfront.tables.frame import Frame, Levels
from rocfront.tables.names import level_key

MOST_LEVELS = 100
_MOST_RARE_LEVELS = 10_000
_SYNONYMS = (("true", "yes", "1", "y", "t"), ("false", "no", "0", "n", "f"))


class NumericColumn(msgspec.Struct, frozen=True, tag_field="kind", tag="numeric", forbid_unknown_fields=True):
    """The value, or ``fill`` for a gap; then, with ``indicator``, 1 for a gap. A ``fill`` of None refuses gaps."""

    kind: ClassVar[str] = "numeric"
    name: str
    fill: float | None = None
    indicator: bool = False

    @classmethod
    def learn(cls, name: str, values: Floats, weights: Floats | None) -> "NumericColumn":
        """The fill is the median, which is a value that occurs."""
        present = ~np.isnan(values)
        if not present.any():
            return cls(name, 0.0)
        if weights is None:
            middle = (np.count_nonzero(present) - 1) // 2
            return cls(name, float(np.partition(values, middle)[middle]), not present.all())
        median = np.quantile(values[present], 0.5, weights=weights[present], method="inverted_cdf")
        return cls(name, float(median), not present.all())

    @property
    def features(self) -> list[str]:
        return [self.name] + [f"{self.name} is missing"] * self.indicator

    def encode(self, values: Floats, out: Floats) -> None:
        out[0] = values
        if (gaps := np.isnan(values)).any():
            if self.fill is None:
                raise InputError(
                    f"The column {self.name!r} has a gap or a word, and a model saved from an estimator has no fill."
                )
            out[0, gaps] = self.fill
        if self.indicator:
            out[1] = gaps


class CategoricalColumn(msgspec.Struct, frozen=True, tag_field="kind", tag="categorical", forbid_unknown_fields=True):
    """An indicator for each of ``levels``, one shared by the ``rare`` levels, and one for a gap with ``indicator``.

    ``reference``, the commonest level, has none. Nor has a level never seen, so it scores as the reference.
    """

    kind: ClassVar[str] = "categorical"
    name: str
    reference: str
    levels: list[str] = []
    rare: list[str] = []
    indicator: bool = False

    @classmethod
    def learn(cls, name: str, column: Levels, weights: Floats | None) -> "CategoricalColumn":
        counts = column.counts(weights)
        seen = sorted(np.flatnonzero(counts[:-1]).tolist(), key=lambda code: (-counts[code], column.keys[code]))
        if not seen:
            return cls(name, "")
        least = min(max(counts.sum() // 100, 2), 10)
        common = [code for code in seen[1:MOST_LEVELS] if counts[code] >= least]
        rare = seen[1 + len(common) :][:_MOST_RARE_LEVELS]
        if len(rare) == 1:
            common, rare = common + rare, []
        levels, pooled = (sorted((column.spellings[code] for code in codes), key=level_key) for codes in (common, rare))
        return cls(name, column.spellings[seen[0]], levels, pooled, bool(counts[-1]))

    @property
    def features(self) -> list[str]:
        shared = [f"{self.name} is a rare level"] * bool(self.rare) + [f"{self.name} is missing"] * self.indicator
        return [f"{self.name} = {level}" for level in self.levels] + shared

    def slots(self) -> dict[str, int]:
        """The feature that each known key sets; -1 for the reference."""
        slots = {level_key(self.reference): -1} | dict.fromkeys(map(level_key, self.rare), len(self.levels))
        slots |= {level_key(level): slot for slot, level in enumerate(self.levels)}
        # A code such as 007 may come back from a database as the number 7.
        bare = {key: key.lstrip("0") or "0" for key in slots if key.isdecimal()}
        if len(set(bare.values())) == len(bare):
            slots |= {number: slots[key] for key, number in bare.items()}
        # A column of yes and no may come back from a database as true and false, or as 1 and 0.
        sides = [[key for key in slots if key in words] for words in _SYNONYMS]
        if all(len(side) <= 1 for side in sides) and sum(map(len, sides)) == len(slots):
            slots |= {
                word: slots[key] for side, words in zip(sides, _SYNONYMS, strict=True) for key in side for word in words
            }
        return slots

    def encode(self, column: Levels, out: Floats) -> None:
        slot = column.mapped(self.slots(), -1, len(out) - 1 if self.indicator else -1)
        out[:] = slot == np.arange(len(out))[:, None]

    def unseen(self, column: Levels) -> Bools:
        return column.mapped(self.slots(), -2, -1) == -2


class Encoding(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    columns: list[NumericColumn | CategoricalColumn]

    @classmethod
    def learn(cls, frame: Frame, weights: Floats | None = None) -> "Encoding":
        encoding = cls(
            [
                CategoricalColumn.learn(name, column, weights)
                if isinstance(column, Levels)
                else NumericColumn.learn(name, column, weights)
                for name, column in frame.items()
            ]
        )
        way_out = "Leave columns out with --ignore."
        limits.check(encoding.width, limits.MOST_FEATURES, "The columns encode to {} features", way_out)
        return encoding

    @property
    def features(self) -> list[str]:
        return [feature for column in self.columns for feature in column.features]

    @property
    def width(self) -> int:
        return len(self.features)

    @property
    def kinds(self) -> Iterable[tuple[str, str]]:
        return [(column.name, column.kind) for column in self.columns]

    def slices(self) -> list[slice]:
        """Where each column's features lie."""
        ends = np.cumsum([0] + [len(column.features) for column in self.columns]).tolist()
        return list(map(slice, ends[:-1], ends[1:]))

    def transform(self, frame: Frame) -> Floats:
        slices = self.slices()
        out = np.empty((slices[-1].stop, len(frame[self.columns[0].name])))
        for column, features in zip(self.columns, slices, strict=True):
            column.encode(frame[column.name], out[features])  # type: ignore[arg-type]
        return out.T
