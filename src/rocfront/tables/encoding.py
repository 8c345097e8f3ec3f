"""Columns to numbers: fills for gaps, and indicators for levels.

These are plain data. Their tags and field names are part of the model file's format.
"""

from collections.abc import Collection, Iterable
from typing import ClassVar

import msgspec
import numpy as np

from rocfront.core.ground.arrays import Bools, Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.tables import limits
from rocfront.tables.frame import CASED, Frame, Levels
from rocfront.tables.names import cased_key, level_key

MOST_LEVELS = 100
MOST_SEGMENTS = 500
_ALWAYS_COMMON = 10
_MOST_RARE_LEVELS = 10_000
_SYNONYMS = (("true", "yes", "1", "y", "t"), ("false", "no", "0", "n", "f"))


class NumericColumn(msgspec.Struct, frozen=True, tag_field="kind", tag="numeric", forbid_unknown_fields=True):
    """The value, or ``fill`` for a gap; then, with ``indicator``, 1 for a gap. A ``fill`` of None refuses gaps."""

    kind: ClassVar[str] = "numeric"
    name: str
    fill: float | None = None
    indicator: bool = False
    keeps_gaps: bool = False
    """Whether a gap is left as it is, so that its row has no score."""
    log_floor: float | None = None
    """If there is one, the feature is the natural logarithm of the value, and no value counts as less than this."""

    def __post_init__(self) -> None:
        if self.log_floor is not None and not self.log_floor > 0:
            raise ValueError("the floor of a logarithm must be above 0")

    @classmethod
    def learn(cls, name: str, values: Floats, weights: Floats | None, *, log: bool = False) -> "NumericColumn":
        """The fill is the median, which is a value that occurs. A logarithm's floor is half the least value above 0."""
        present = ~np.isnan(values)
        if not present.any():
            return cls(name, 0.0)
        if weights is None:
            middle = (np.count_nonzero(present) - 1) // 2
            median = np.partition(values, middle)[middle]
        else:
            median = np.quantile(values[present], 0.5, weights=weights[present], method="inverted_cdf")

        above_zero = values[values > 0]
        floor = float(above_zero.min() / 2) if log and above_zero.size else None
        return cls(name, float(median), not present.all(), log_floor=floor)

    @property
    def features(self) -> list[str]:
        names = [self.name if self.log_floor is None else f"ln({self.name})"]
        if self.indicator:
            names.append(f"{self.name} is missing")
        return names

    def encode(self, values: Floats, out: Floats) -> None:
        out[0] = values
        gaps = np.isnan(values)
        if gaps.any() and not self.keeps_gaps:
            if self.fill is None:
                raise InputError(
                    f"The column {self.name!r} has a gap or a word, and a model saved from an estimator has no fill."
                )
            out[0, gaps] = self.fill
        if self.log_floor is not None:
            out[0] = np.log(np.maximum(out[0], self.log_floor))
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
    cased: bool = False
    """Whether levels that differ only in case are kept apart."""

    def key(self, level: str) -> str:
        return cased_key(level) if self.cased else level_key(level)

    @classmethod
    def learn(cls, name: str, column: Levels, weights: Floats | None) -> "CategoricalColumn":
        counts = column.counts(weights)
        seen = sorted(np.flatnonzero(counts[:-1]).tolist(), key=lambda code: (-counts[code], column.keys[code]))
        if not seen:
            return cls(name, "", cased=column.cased)
        least = min(max(counts.sum() // 100, 2), _ALWAYS_COMMON)
        common = [code for code in seen[1:MOST_LEVELS] if counts[code] >= least]
        rare = seen[1 + len(common) :][:_MOST_RARE_LEVELS]
        if len(rare) == 1:
            common, rare = common + rare, []
        levels, pooled = (sorted((column.spellings[code] for code in codes), key=level_key) for codes in (common, rare))
        return cls(name, column.spellings[seen[0]], levels, pooled, bool(counts[-1]), column.cased)

    @property
    def features(self) -> list[str]:
        names = [f"{self.name} = {level}" for level in self.levels]
        if self.rare:
            names.append(f"{self.name} is a rare level")
        if self.indicator:
            names.append(f"{self.name} is missing")
        return names

    def slots(self) -> dict[str, int]:
        """The feature that each known key sets; -1 for the reference."""
        slots = {self.key(self.reference): -1} | dict.fromkeys(map(self.key, self.rare), len(self.levels))
        slots |= {self.key(level): slot for slot, level in enumerate(self.levels)}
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


class Segmentation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A column whose ``levels`` each have a limit of their own."""

    name: str
    levels: list[str]

    def __post_init__(self) -> None:
        if not self.levels:
            raise ValueError("a column of segments needs a level")

    @classmethod
    def learn(cls, name: str, column: Levels) -> "Segmentation":
        seen = np.flatnonzero(column.counts()[:-1])
        if not seen.size:
            raise InputError(f"The column {name!r} for --per is empty. Name another.")
        what = f"The column {name!r} for --per has {{}} levels"
        limits.check(seen.size, MOST_SEGMENTS, what, "Merge them, or name a coarser column.")
        return cls(name, sorted((column.spellings[code] for code in seen), key=level_key))

    def slots(self) -> dict[str, int]:
        """The segment that each known key names."""
        as_column = CategoricalColumn(self.name, self.levels[0], self.levels[1:])
        return {key: slot + 1 for key, slot in as_column.slots().items()}

    def segments(self, column: Levels) -> Ints:
        """-1 for a gap, and for a level never seen."""
        return column.mapped(self.slots(), -1, -1)


class Encoding(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    columns: list[NumericColumn | CategoricalColumn]

    @classmethod
    def learn(cls, frame: Frame, weights: Floats | None = None, logs: Collection[str] = ()) -> "Encoding":
        encoding = cls(
            [
                CategoricalColumn.learn(name, column, weights)
                if isinstance(column, Levels)
                else NumericColumn.learn(name, column, weights, log=name in logs)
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
        return [(column.name, CASED if getattr(column, "cased", False) else column.kind) for column in self.columns]

    @property
    def na_levels(self) -> frozenset[str]:
        """The columns that have NA as a level."""
        columns = [column for column in self.columns if isinstance(column, CategoricalColumn)]
        return frozenset(column.name for column in columns if column.key("NA") in column.slots())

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


def least_width(frame: Frame) -> int:
    """How many features the columns give at least, without learning their encoding."""
    width = 0
    for column in frame.values():
        if isinstance(column, Levels):
            common = np.count_nonzero(column.counts()[:-1] >= _ALWAYS_COMMON)
            width += min(max(int(common) - 1, 0), MOST_LEVELS - 1)
        else:
            width += 1
    return width
