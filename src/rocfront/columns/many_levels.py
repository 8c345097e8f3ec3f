"""A column of many levels, such as merchants: target encoding (Micci-Barreca, 2001) and count encoding."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct, field, structs

from rocfront.columns.card_lines import CardLine, lines_by_points
from rocfront.columns.categorical import CategoricalColumn
from rocfront.columns.column import MISSING_BIN, STRANGE, Learnt, lower_case
from rocfront.columns.levels import (
    ColumnOfLevels,
    sql_forms,
    sql_missing,
    variant_forms,
    variants_of,
    with_bare_numbers,
)
from rocfront.columns.plain_cells import is_missing, level_slot
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.points import Points
from rocfront.core.scores.scorer import SqlFeature
from rocfront.core.splitting.cross_fitting import CrossFitting, LevelRisks, holders, most_frequent
from rocfront.core.splitting.feature_layout import OnCard
from rocfront.tables import limits
from rocfront.tables.levels import Levels

DECIMALS = 4
"""The decimal places of stored log-odds. More would only lengthen the model file."""

_WATCHED_LEVELS = 20
_LEAST_NEW_SHARE = 0.01
_AMPLE_ROWS_A_LEVEL = 100


@stored("many-levels-column")
class ManyLevelsColumn(
    ColumnOfLevels, Struct, frozen=True, dict=True, tag_field="kind", tag="many-levels", forbid_unknown_fields=True
):
    """Two numbers for a level: its ``risks``, and the logarithm of one more than its ``rows``.

    Both lists have an entry for each of ``levels``, then one for any other level, and last one for a missing value.
    """

    name: str
    levels: list[str] = []
    """The stored levels, the commonest first."""
    risks: list[float] = field(default_factory=lambda: [0.0, 0.0])
    """The log-odds of being positive, shrunk towards those of all rows, as a difference from them."""
    rows: list[int] = field(default_factory=lambda: [0, 0])
    cased: bool = False
    n_firm: int = 0
    """How many of the levels would be named even with one row fewer."""
    unnamed_share: float = 0.0
    """The share of new rows that is expected to have some other level: the Good-Turing estimate (Good, 1953)."""
    required: bool = False
    variants: list[str] = []
    """Other spellings of its levels in training. SQL and ONNX cannot merge them, and so must list them."""

    numbers = 2
    cross_fits = True

    def __post_init__(self) -> None:
        if not len(self.risks) == len(self.rows) == self.n_slots or min(self.rows) < 0:
            raise ValueError(f"{self.name!r} needs a risk and a count for each level")

    @property
    def n_slots(self) -> int:
        """How many entries ``risks`` and ``rows`` have."""
        return len(self.levels) + 2

    @cached_property
    def slots(self) -> dict[str, int]:
        """The place of each named level, by its key."""
        return with_bare_numbers({self._key(level): slot for slot, level in enumerate(self.levels)})

    @cached_property
    def _table(self) -> Floats:
        return np.array([self.risks, np.log1p(self.rows)])

    def slots_of(self, cells: Levels) -> Ints:
        """Each cell's place in ``risks`` and ``rows``."""
        return cells.mapped(self.slots, len(self.levels), len(self.levels) + 1)

    def as_if_new(self, slots: Ints) -> Ints:
        """The slots that training rows would have had as new rows. A level may be stored only thanks to one row."""
        other = len(self.levels)
        return np.where((self.n_firm <= slots) & (slots < other), other, slots)

    @property
    def has_na_level(self) -> bool:
        """Whether the text NA was a level in training, as Namibia's country code may be."""
        return self._key("NA") in self.slots

    def learn(self, cells: Levels, training: CrossFitting, min_level_rows: int) -> Learnt:
        """Name the levels that have enough rows, and find their risks. Without labels, the commonest get indicators."""
        if not training.has_labels:
            return CategoricalColumn(self.name, cased=self.cased).learn(cells, training, min_level_rows)

        sharing = holders(training.cases, np.arange(len(cells)), cells.codes + 1, len(cells.keys) + 1)[1:]
        recurs = training.recurring(cells.codes + 1, len(cells.keys) + 1)[1:]
        if len(recurs) and not recurs.any():
            return Learnt(None, why_not="levels that come in runs, and do not recur")
        sharing *= recurs
        named = most_frequent(sharing, min_level_rows, limits.MOST_NAMED_LEVELS)
        other = len(named)
        slot_of_code = np.append(np.full(len(cells.keys), other), other + 1)
        slot_of_code[named] = np.arange(other)
        slots = slot_of_code[cells.codes]

        column = structs.replace(
            self,
            levels=[cells.spellings[code] for code in named],
            variants=variants_of(cells, named),
            risks=[0.0] * (other + 2),
            rows=[0] * (other + 2),
            n_firm=int(np.count_nonzero(sharing[named] >= min_level_rows + 1)),
        )
        as_new = column.as_if_new(slots)
        known, out_of_fold = LevelRisks.cross_fitted(slots, other + 2, training, as_new)
        # If training met hardly any new level, the score cannot learn what a count of 0 means, and would extrapolate.
        is_new = as_new == other
        new_count = 0.0 if is_new.mean() >= _LEAST_NEW_SHARE else float(np.median(out_of_fold.rows))
        known.rows[other], out_of_fold.rows[is_new] = new_count, new_count

        risks, rows = known.log_odds.round(DECIMALS).tolist(), known.rows.round().astype(int).tolist()
        unnamed_share = float(np.average(is_new, weights=training.weights))
        column = structs.replace(column, risks=risks, rows=rows, unnamed_share=unnamed_share)
        return Learnt(column, np.array([out_of_fold.log_odds, np.log1p(out_of_fold.rows)]))

    def rows_wanted(self, cells: Levels) -> int:
        """Enough rows for a hundred at each level."""
        return _AMPLE_ROWS_A_LEVEL * len(cells.keys)

    @property
    def features(self) -> list[str]:
        """The names of the features, such as "risk of merchant" and "log count of merchant"."""
        return [f"risk of {self.name}", f"log count of {self.name}"]

    def encode(self, cells: Levels, out: Floats) -> None:
        """Look up each level's risk and log count."""
        out[:] = self._table[:, self.slots_of(cells)]

    @property
    def expects_missing(self) -> bool:
        """Whether training had missing values here."""
        return self.rows[-1] > 0

    def remarks(self) -> dict[str, str]:
        """Name the column, to say that its levels have no indicators."""
        return {"many-levels": self.name}

    def check_new(self, cells: Levels) -> list[Finding]:
        """Warn if far more rows have an unknown level than training predicted. The margin is a heuristic."""
        unseen = self.slots_of(cells) == len(self.levels)
        count, expected = int(unseen.sum()), self.unnamed_share * len(cells)
        if count <= min(3 * expected, (expected + len(cells)) / 2) + 3 * math.sqrt(expected) + 2:
            return []
        return [self._unseen_level(cells, unseen, "a rare level")]

    def bin_count(self, edges: Floats) -> int:
        """One bin for each of the commonest levels; and one each for other levels, new ones and missing values."""
        return _WATCHED_LEVELS + 3

    def bin_names(self) -> list[str]:
        """The commonest levels, which have bins of their own."""
        return self.levels[:_WATCHED_LEVELS]

    def bins(self, cells: Levels, edges: Floats, *, discrete: bool) -> Ints:
        """The bin of each cell's level, in the order that ``bin_count`` lists."""
        return self._bins(cells, len(self.levels))

    def training_bins(self, cells: Levels, edges: Floats, *, discrete: bool) -> Ints:
        """The bin of each training cell. A row whose level is stored only thanks to that row counts as new."""
        return self._bins(cells, self.n_firm)

    def _bins(self, cells: Levels, n_known: int) -> Ints:
        slots = self.slots_of(cells)
        bins = np.where(slots < n_known, np.minimum(slots, _WATCHED_LEVELS), STRANGE)
        return np.where(self.missing(cells), MISSING_BIN, bins) % (_WATCHED_LEVELS + 3)

    @property
    def on_card(self) -> list[OnCard]:
        """Levels are banded by their risk alone."""
        return ["bands", "unused"]

    def card_lines(self, card: Points, first: int) -> list[CardLine]:
        """The scorecard's lines for the levels. Levels with the same points share a line."""
        bands = [*self.levels, "any other", "missing"][: self.n_slots - self.required]
        return lines_by_points(self.name, bands, card, first, self._table[:, : len(bands)])

    def _sql_fields(self) -> list[str]:
        return [f"rocfront: {name}" for name in (f"slot of {self.name}", *self.features)]

    def sql_steps(self, cleaned: str, na: Sequence[str]) -> list[sql.Step]:
        """A table of each spelling of a level or of a missing value, with its slot and its features."""
        cells = [(str(slot), *map(sql.double, features)) for slot, features in enumerate(self._table.T)]
        lines = [(sql.string(form), *cells[slot]) for form, slot in self._forms(na).items()]
        return [sql.Lookup(cleaned, self._sql_fields(), lines)]

    def _forms(self, na: Sequence[str]) -> dict[str, int]:
        forms = dict.fromkeys(sql_missing(na, self.slots, cased=self.cased), self.n_slots - 1)
        forms |= variant_forms(self.variants, self.slots)
        for key, slot in self.slots.items():
            forms |= dict.fromkeys([key] if self.cased else sql_forms(key, self.levels[slot], 1), slot)
        return forms | self.slots

    def sql_slot(self) -> str:
        """The SQL of a cell's slot, once it has been looked up."""
        return f"COALESCE({sql.field(self._sql_fields()[0])}, {len(self.levels)})"

    def sql_unfamiliar(self, cleaned: str, na: Sequence[str]) -> list[str]:
        """The condition that the cell is missing, if a level is required."""
        return [f"{self.sql_slot()} = {self.n_slots - 1}"] if self.required else []

    def sql_features(self, cleaned: str, na: Sequence[str]) -> list[SqlFeature]:
        """The fields that ``sql_steps`` found, or else the features of an unknown level."""
        pairs = zip(self._sql_fields()[1:], self._table[:, len(self.levels)], strict=True)
        return [SqlFeature(f"COALESCE({sql.field(name)}, {sql.double(other)})") for name, other in pairs]

    def onnx_slots(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """Each cell's place in ``risks`` and ``rows``."""
        return graph.looked_up(cells, self._forms(na), len(self.levels))

    def onnx(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """Look up each level's risk and log count."""
        table = self._table.T.copy()
        table[-1] += np.nan if self.required else 0
        return graph.lines(table, self.onnx_slots(graph, cells, na))

    def record_encoder(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """Encode any word or whole number that is not missing. Among so many levels, a new one needs no warning."""
        of_any, missing = self.python(na).bound(), lower_case(na)
        return lambda cell: of_any(cell) if isinstance(cell, str | int) and not is_missing(cell, missing) else None

    def python_slot(self, na: Sequence[str]) -> Call:
        """The call that gives a cell's place in ``risks`` and ``rows``."""
        other = len(self.levels)
        return Call(level_slot, slots=self.slots, other=other, missing=other + 1, cased=self.cased, na=lower_case(na))

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``risk_features`` with this column's lists."""
        return Call(
            risk_features, slot_of=self.python_slot(na), risks=self.risks, rows=self.rows, required=self.required
        )


def risk_features(cell: Any, slot_of: Any, risks: list[float], rows: list[int], required: bool) -> list[float]:
    """The risk of a cell's level, and how common it is."""
    slot = slot_of(cell)
    if required and slot == len(risks) - 1:
        return [math.nan]
    return [risks[slot], math.log1p(rows[slot])]
