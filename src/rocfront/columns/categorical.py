"""A column of a few levels, one-hot encoded: an indicator for each common level."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
from msgspec import Struct, structs

from rocfront.columns.card_lines import CardLine, lines_by_points
from rocfront.columns.column import MISSING_BIN, STRANGE, lower_case
from rocfront.columns.levels import (
    ColumnOfLevels,
    known_levels,
    sql_forms,
    sql_missing,
    variant_forms,
    variants_of,
    with_bare_numbers,
)
from rocfront.columns.plain_cells import level_slot
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Bools, Floats, Ints
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.ground.wording import listed
from rocfront.core.measuring.cases import Cases
from rocfront.core.scores.points import Points
from rocfront.core.scores.scorer import SqlFeature
from rocfront.core.splitting.cross_fitting import holders
from rocfront.tables.levels import Levels
from rocfront.tables.names import level_key

MOST_LEVELS = 100
RARE_LEVELS = "rare levels"
"""The name of the bin of the levels that share an indicator."""

_ALWAYS_COMMON = 10
_MOST_RARE_LEVELS = 10_000
_SYNONYMS = (("true", "yes", "1", "y", "t"), ("false", "no", "0", "n", "f"))
_MOST_DECIMALS = 6


@stored("categorical-column")
class CategoricalColumn(
    ColumnOfLevels, Struct, frozen=True, tag_field="kind", tag="categorical", forbid_unknown_fields=True
):
    """An indicator for each of ``levels``, one shared by the ``rare`` levels, and perhaps one for a missing value.

    ``reference``, the commonest level, has none. Any level that is not named here counts as a rare one if some training
    levels went unnamed, and otherwise as the reference.
    """

    name: str
    reference: str = ""
    levels: list[str] = []
    rare: list[str] = []
    indicator: bool = False
    cased: bool = False
    unnamed_share: float = 0.0
    """The share of training rows whose level had too few rows to be spelt."""
    required: bool = False
    closed: bool = False
    """Whether a row with a new level is unlike any in training, and gets no score."""
    variants: list[str] = []
    """Other spellings of its levels in training. SQL and ONNX cannot merge them, and so must list them."""

    numbers = 0

    @property
    def has_na_level(self) -> bool:
        """Whether the text NA was a level in training, as Namibia's country code may be."""
        return self._key("NA") in self.slots()

    def fit(self, cells: Levels, cases: Cases, min_level_rows: int) -> Self:
        """Learn the levels. Those with 1% of the rows, or 10 rows, get indicators; the rest are pooled as rare."""
        counts = cells.counts(cases.weights)
        sharing = holders(cases, np.arange(len(cells)), cells.codes + 1, len(counts))[1:]
        may_be_named = np.flatnonzero((counts > 0)[:-1] & (sharing >= min_level_rows)).tolist()
        named = sorted(may_be_named, key=lambda code: (-counts[code], cells.keys[code]))
        if not named:
            return self

        least = _least_common(counts)
        common = [code for code in named[1:MOST_LEVELS] if counts[code] >= least]
        rare = named[1 + len(common) :][:_MOST_RARE_LEVELS]
        unnamed_share = float(np.delete(counts[:-1], [named[0], *common, *rare]).sum() / counts.sum())
        if len(rare) == 1 and not unnamed_share:
            common, rare = common + rare, []

        levels, pooled = (sorted((cells.spellings[code] for code in codes), key=level_key) for codes in (common, rare))
        return structs.replace(
            self,
            reference=cells.spellings[named[0]],
            levels=levels,
            rare=pooled,
            indicator=bool(counts[-1]),
            unnamed_share=unnamed_share,
            variants=variants_of(cells, [named[0], *common, *rare]),
        )

    @property
    def _pools(self) -> bool:
        return bool(self.rare or self.unnamed_share)

    @property
    def _other_slot(self) -> int:
        """The indicator that is set by a level that is not named."""
        return len(self.levels) if self.unnamed_share else -1

    @property
    def _missing_slot(self) -> int:
        return len(self.levels) + self._pools if self.indicator else -1

    def _unnamed(self, cells: Levels) -> Bools:
        return cells.mapped(self.slots(), -2, -1) == -2

    def strict(self, cells: Levels) -> Self:
        """Require a level if every training row had one, and a known level if none of theirs was rare."""
        counts = cells.counts()
        has_rare_levels = self._pools or self._unnamed(cells).any() or counts[:-1].min() < _least_common(counts)
        return structs.replace(self, required=not counts[-1], closed=not has_rare_levels)

    def lenient(self) -> Self:
        """Score a missing value or a new level as the commonest level."""
        return structs.replace(self, required=False, closed=False)

    def unfamiliar(self, cells: Levels) -> Bools:
        """Which cells are missing where a level is required, or have a new level where the column is closed."""
        return (self.missing(cells) & self.required) | (self._unnamed(cells) & self.closed)

    def remarks(self) -> dict[str, str]:
        """Name the column if some of its levels were too rare to be stored."""
        return {"unnamed-levels": self.name} if self.unnamed_share or not self.reference else {}

    @property
    def features(self) -> list[str]:
        """The names of the indicators, such as "job = clerk" and "job is missing"."""
        names = [f"{self.name} = {level}" for level in self.levels]
        if self._pools:
            names.append(f"{self.name} is a rare level")
        if self.indicator:
            names.append(f"{self.name} is missing")
        return names

    def least_width(self, cells: Levels) -> int:
        """The number of levels with enough rows to be sure of an indicator, less the reference level."""
        common = int(np.count_nonzero(cells.counts()[:-1] >= _ALWAYS_COMMON))
        return min(max(common - 1, 0), MOST_LEVELS - 1)

    def slots(self) -> dict[str, int]:
        """The index of the indicator that each known level sets, by the level's key; -1 for the reference."""
        slots = {self._key(self.reference): -1} | dict.fromkeys(map(self._key, self.rare), len(self.levels))
        slots |= {self._key(level): slot for slot, level in enumerate(self.levels)}
        slots = with_bare_numbers(slots)
        # A column of yes and no may come back from a database as true and false, or as 1 and 0.
        sides = [[key for key in slots if key in words] for words in _SYNONYMS]
        if all(len(side) <= 1 for side in sides) and sum(map(len, sides)) == len(slots):
            slots |= {
                word: slots[key] for side, words in zip(sides, _SYNONYMS, strict=True) for key in side for word in words
            }
        return slots

    def encode(self, cells: Levels, out: Floats) -> None:
        """Write the one-hot encoding of the cells. The reference level is all zeros."""
        slot = cells.mapped(self.slots(), self._other_slot, self._missing_slot)
        out[:] = slot == np.arange(len(out))[:, None]

    def check_new(self, cells: Levels) -> list[Finding]:
        """Warn of levels that were not seen in training, unless they are about as rare as those that went unnamed."""
        unseen = self._unnamed(cells)
        count, expected = int(unseen.sum()), self.unnamed_share * len(cells)
        if not count or not self.features or (expected and count <= 3 * expected + 2):
            return []

        fate = "a rare level" if self.unnamed_share else f"the commonest level, {self.reference!r}"
        return [self._unseen_level(cells, unseen, None if self.closed else fate)]

    def bin_count(self, edges: Floats) -> int:
        """The number of bins: the reference, each common level, the rare levels, unseen levels, and missing values."""
        return len(self.levels) + 4

    def bin_names(self) -> list[str]:
        """The levels that have bins of their own."""
        return [self.reference, *self.levels, RARE_LEVELS]

    def bins(self, cells: Levels, edges: Floats, *, discrete: bool) -> Ints:
        """The histogram bin of each cell's level, in the order that ``bin_count`` lists."""
        return (cells.mapped(self.slots(), STRANGE - 1, MISSING_BIN - 1) + 1) % self.bin_count(edges)

    def formula_notes(self, steps: list[str]) -> list[tuple[str, str]]:
        """The formula's lines: 0 for the reference level, and what each other level adds to the score."""
        if not self.features:
            return []
        conditions = [f"if {feature}" for feature in self.features]
        if self._pools:
            members = [listed(self.rare, 20)] if self.rare else []
            conditions[len(self.levels)] += ": " + ", or ".join([*members, *self._others(len(self.levels))])
        usual = ", or ".join([self.reference, *self._others(-1)])
        return [("+0", f"if {self.name} = {usual}"), *zip(steps, conditions, strict=True)]

    def _others(self, slot: int) -> list[str]:
        """In words, what else sets a slot besides its named levels."""
        others = []
        if slot == -1 and not (self.indicator or self.required):
            others.append("missing")
        if slot == self._other_slot and not self.closed:
            others.append("any other")
        return others

    def card_lines(self, card: Points, first: int) -> list[CardLine]:
        """The scorecard's lines for the levels. Levels with the same points share a line."""
        members = [[self.reference, *self._others(-1)], *([level] for level in self.levels)]
        if self._pools:
            members.append([*self.rare, *self._others(len(self.levels))])
        if self.indicator:
            members.append(["missing"])

        if not self.features:
            return []

        features = np.eye(len(self.features), len(members), 1)
        names = list(map("; ".join, members))
        return lines_by_points(self.name, names, card, first, features, last_apart=self.indicator)

    def sql_conditions(self, cleaned: str) -> dict[int, str]:
        """For each of ``slots``, the condition under which a cleaned cell sets it."""
        return {slot: sql.among(cleaned, texts) for slot, texts in self._sql_spellings().items()}

    def _sql_spellings(self) -> dict[int, list[str]]:
        """The forms of each slot's levels. One that two levels could take, as 250.10 is, goes to its own."""
        spelling = {level_key(level): level for level in (self.reference, *self.levels, *self.rare)}
        slot_of_form = variant_forms(self.variants, self.slots())
        for key, slot in () if self.cased else self.slots().items():
            slot_of_form |= dict.fromkeys(sql_forms(key, spelling.get(key, key), _MOST_DECIMALS), slot)

        forms = defaultdict[int, list[str]](list)
        for form, slot in (slot_of_form | self.slots()).items():
            forms[slot].append(form)
        return forms

    def _sql_missing(self, cleaned: str, na: Sequence[str]) -> str:
        return sql.among(cleaned, sql_missing(na, self.slots(), cased=self.cased))

    def _sql_unnamed(self, cleaned: str, na: Sequence[str]) -> str:
        known = sql.among(cleaned, chain.from_iterable(self._sql_spellings().values()))
        return f"NOT ({known} OR {self._sql_missing(cleaned, na)})"

    def sql_unfamiliar(self, cleaned: str, na: Sequence[str]) -> list[str]:
        """The conditions that a required level is missing, and that a closed column has a new level."""
        missing = [self._sql_missing(cleaned, na)] if self.required else []
        return [*missing, self._sql_unnamed(cleaned, na)] if self.closed else missing

    def sql_features(self, cleaned: str, na: Sequence[str]) -> list[SqlFeature]:
        """The SQL of each indicator, which tests the cleaned cell against its level's spellings."""
        by_slot = self.sql_conditions(cleaned)
        conditions = [by_slot[slot] for slot in range(len(self.levels))]
        pooled = [by_slot[len(self.levels)]] if self.rare else []
        if self.unnamed_share:
            pooled.append(self._sql_unnamed(cleaned, na))
        if pooled:
            conditions.append(f"({' OR '.join(pooled)})")
        if self.indicator:
            conditions.append(self._sql_missing(cleaned, na))
        return [SqlFeature.indicator(condition) for condition in conditions]

    def onnx_slots(self, graph: Graph, cells: Tensor, na: Sequence[str], missing: int, new: int) -> Tensor:
        """The indicator that each cell sets, or -1. Other cells give ``missing`` or ``new``."""
        slots = {form: slot for slot, forms in self._sql_spellings().items() for form in forms}
        return graph.looked_up(
            cells, slots | dict.fromkeys(sql_missing(na, self.slots(), cased=self.cased), missing), new
        )

    def onnx(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """Look up each slot's indicators. The table ends with a line of NaN, and the reference level's zeros."""
        width = len(self.features)
        missing = width if self.required else self._missing_slot
        table = np.vstack([np.eye(width), np.full(width, np.nan), np.zeros(width)])
        return graph.lines(
            table, self.onnx_slots(graph, cells, na, missing, width if self.closed else self._other_slot)
        )

    def record_encoder(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """Encode a level that is spelt as in training."""
        return known_levels(self, [self.reference, *self.levels, *self.rare, *self.variants, *self.slots()], na)

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``level_features`` with this column's levels, for the Python export."""
        other = None if self.closed else self._other_slot
        missing = None if self.required else self._missing_slot
        slot = Call(level_slot, slots=self.slots(), other=other, missing=missing, cased=self.cased, na=lower_case(na))
        return Call(level_features, slot_of=slot, width=len(self.features))


def _least_common(counts: Floats) -> float:
    """How many rows a level needs to have an indicator of its own."""
    return float(min(max(counts.sum() // 100, 2), _ALWAYS_COMMON))


def level_features(cell: Any, slot_of: Any, width: int) -> list[float]:
    """One cell's indicators. A slot of None leaves the row without a score."""
    slot = slot_of(cell)
    return [math.nan] if slot is None else [float(slot == feature) for feature in range(width)]
