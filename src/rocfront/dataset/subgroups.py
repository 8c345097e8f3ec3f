"""A second pass over new rows, which counts them in each level of some groupings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from rocfront.core.ground.arrays import Ints
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.groupings import MISSING_LEVEL, Grouping
from rocfront.dataset.observed import Observed, query_of, read_scored
from rocfront.dataset.runner import Runner
from rocfront.dataset.totals import Totals
from rocfront.model.saved_model import Labels, SavedModel
from rocfront.tables.table import Batch

_MISSING_KEY = ""


@dataclass(frozen=True, eq=False)
class LevelTotals:
    """The totals and the spelling of each level of a grouping that has rows, by the level's key."""

    grouping: Grouping
    totals: dict[str, Totals]
    spellings: dict[str, str]

    def merged(self, later: "LevelTotals") -> "LevelTotals":
        """The sum of these totals and a later batch's. Too many levels are refused."""
        in_both = {key: self.totals[key] + later.totals[key] for key in self.totals.keys() & later.totals.keys()}
        totals = self.totals | later.totals | in_both
        self.grouping.refuse_too_many(len(totals.keys() - {_MISSING_KEY}))
        return LevelTotals(self.grouping, totals, later.spellings | self.spellings)

    @property
    def keys(self) -> list[str]:
        """The levels in the order in which they are shown, with the missing level last."""
        present = {key: spelling for key, spelling in self.spellings.items() if key != _MISSING_KEY}
        return self.grouping.in_order(present) + [key for key in self.spellings if key == _MISSING_KEY]

    def numbers(self, columns: Any) -> Ints:
        """For each row of some Arrow columns: its level's place among the ``keys``, or -1 if that has no weight."""
        places = {key: place for place, key in enumerate(self.keys)}
        return self.grouping.levels(columns).mapped(places, -1, places.get(_MISSING_KEY, -1))


def count_levels(
    runner: Runner, model: SavedModel, observed: Observed, groupings: Sequence[Grouping]
) -> list[LevelTotals]:
    """Score the rows of an observed table again, and count them in the levels of each grouping."""
    if not groupings:
        return []
    query = query_of(model, observed.reader.plan, shown=[grouping.name for grouping in groupings])
    job = partial(_count_batch, model, observed.reader, observed.labels, groupings)
    return runner.fold(query, job, _merged, "Counting subgroups")


def _count_batch(
    model: SavedModel, reader: CaseReader, labels: Labels, groupings: Sequence[Grouping], batch: Batch
) -> list[LevelTotals]:
    scored, cases, _ = read_scored(model, reader, labels, batch)
    found = []
    for grouping in groupings:
        levels = grouping.levels(batch)
        grouping.refuse_too_many(len(levels.keys))
        keys, spellings = [*levels.keys, _MISSING_KEY], [*levels.spellings, MISSING_LEVEL]
        level = levels.codes % len(keys)
        totals = Totals.by_level(model, scored, cases, level, len(keys), of_columns=grouping.watches_columns)
        present = {key: each for key, each in zip(keys, totals, strict=True) if each.rows}
        spelt = {key: spelling for key, spelling in zip(keys, spellings, strict=True) if key in present}
        found.append(LevelTotals(grouping, present, spelt))
    return found


def _merged(earlier: list[LevelTotals], later: list[LevelTotals]) -> list[LevelTotals]:
    return list(map(LevelTotals.merged, earlier, later))
