"""The verdicts in each level of a column, counted batch by batch."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from rocfront.columns.segmentation import MOST_SEGMENTS
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.measuring.cases import Cases
from rocfront.infer.labels import merged_spellings
from rocfront.tables import limits
from rocfront.tables.levels import Levels

MISSING_LEVEL = "(missing)"


@dataclass(eq=False)
class LevelCounts:
    """The rows of each class and verdict, in each level of a column."""

    name: str
    counts: dict[str, Floats]
    spellings: dict[str, str]

    @classmethod
    def of(cls, name: str, written: Any, cases: Cases, verdicts: Ints) -> "LevelCounts":
        """Count one batch, whose Arrow cells in the column are ``written``."""
        levels = Levels.of(written)
        keys = [*levels.keys, ""]
        tables = replace(cases, segments=levels.codes).counts(verdicts, len(levels.keys))
        spellings = dict(zip(keys, [*levels.spellings, MISSING_LEVEL], strict=True))
        return cls(name, dict(zip(keys, tables, strict=True)), spellings)._checked()

    def merged(self, other: "LevelCounts") -> "LevelCounts":
        """The sum of these counts and another batch's. Too many levels are refused."""
        counts = self.counts | {key: self.counts.get(key, 0) + more for key, more in other.counts.items()}
        return LevelCounts(self.name, counts, other.spellings | self.spellings)._checked()

    def _checked(self) -> "LevelCounts":
        what = f"The column {self.name!r} for --by has {{}} levels or more"
        limits.check(len(self.counts) - 1, MOST_SEGMENTS, what, "Name a column of bands or categories.")
        return self

    def by_level(self) -> dict[str, Floats]:
        """The counts of each level that has rows, in sorted order and with the missing level last."""
        order = merged_spellings(Counter(dict.fromkeys((self.spellings[key] for key in self.counts if key), 1)))
        by_spelling = {self.spellings[key]: counts for key, counts in self.counts.items() if counts.any()}
        return {level: by_spelling[level] for level in (*order, MISSING_LEVEL) if level in by_spelling}
