"""A column of levels that have an order, such as grades: each level's rank, as a number."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, Self

import numpy as np
import pyarrow as pa
from msgspec import field, structs

from rocfront.columns.card_lines import CardLine, lines_by_points
from rocfront.columns.column import lower_case
from rocfront.columns.levels import known_levels, sql_forms, sql_missing
from rocfront.columns.numeric import NumericColumn
from rocfront.columns.numeric.encoding import Screen
from rocfront.columns.plain_cells import cell_key, is_missing
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Bools, Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.ground.wording import listed
from rocfront.core.measuring.cases import Cases
from rocfront.core.scores.points import Points
from rocfront.core.splitting.cross_fitting import holders
from rocfront.core.splitting.feature_layout import OnCard
from rocfront.tables.levels import Levels
from rocfront.tables.names import level_key


@stored("ordered-column")
class OrderedColumn(NumericColumn, frozen=True, tag="ordered"):
    """A numeric column of the ``ranks`` of its levels. Unless it is ``closed``, any other is a missing value."""

    ranks: dict[str, int] = field(default_factory=dict)
    is_stated: bool = False
    """Whether the user listed the levels, which are then no secret however few rows they have."""
    is_nominal: bool = False
    """Whether the ranks mean nothing, and only put the levels of each of a scorecard's bands side by side."""
    closed: bool = False
    """Whether a row with a level that has no rank gets no score. That level then parses to 0."""

    is_text = True

    @classmethod
    def of(cls, name: str, rising: Sequence[str], *, is_score: bool = False, is_stated: bool = False) -> Self:
        """The column whose lowest level has rank 1."""
        ranks = {level: rank for rank, level in enumerate(rising, 1)}
        return cls(name, keeps_gaps=is_score, ranks=ranks, is_stated=is_stated)

    def edges_between(self, bands: Sequence[Sequence[str]]) -> list[float]:
        """The ranks at which some bands of levels end. They must hold every level, and join only neighbours."""
        band_of = {level_key(level): place for place, band in enumerate(bands) for level in band}
        unknown = [level for band in bands for level in band if level_key(level) not in self._by_key]
        if unknown:
            raise InputError(f"--bands names {listed(unknown)}, which the order of {self.name!r} lacks. Correct one.")
        left_out = [level for level in self.ranks if level_key(level) not in band_of]
        if left_out:
            raise InputError(f"--bands must place every level of {self.name!r}. Add {listed(left_out, 30)}.")

        runs = [list(ranks) for _, ranks in groupby(self._by_key.items(), lambda pair: band_of[pair[0]])]
        if len(runs) > len(bands):
            raise InputError(f"The levels of {self.name!r} are ordered, so --bands may join only neighbours.")
        return [float(run[-1][1]) for run in runs[:-1]]

    @property
    def kind(self) -> str:
        """Ordered levels are shown as categorical."""
        return "categorical"

    @property
    def _by_key(self) -> dict[str, int]:
        return {level_key(level): rank for level, rank in self.ranks.items()}

    @property
    def has_na_level(self) -> bool:
        """Whether the text NA is one of its levels."""
        return "na" in self._by_key

    def parse(self, written: Any) -> Floats:
        """Each cell's rank, with NaN for a missing value."""
        ranks = Levels.of(written).mapped(self._by_key, 0 if self.closed else -1, -1)
        return np.where(ranks >= 0, ranks, np.nan)

    def strict(self, cells: Floats) -> Self:
        """Levels that the user has listed are all that there are, so another is not to pass for a missing value."""
        return structs.replace(super().strict(cells), closed=self.is_stated)

    def lenient(self) -> Self:
        """Score an unknown level as a missing value."""
        return structs.replace(super().lenient(), closed=False)

    @property
    def is_strict(self) -> bool:
        """Whether a missing value or an unknown level would leave its row without a score."""
        return self.required or self.closed

    def unfamiliar(self, cells: Floats) -> Bools:
        """Which cells have an unknown level where the column is closed, or are missing where a level is required."""
        return super().unfamiliar(cells) | (cells == 0)

    def in_units(self, units: set[str]) -> Self:
        """Change nothing, since a rank has no unit, whatever the levels are called."""
        return self

    def _named(self, cells: Floats) -> Floats:
        return np.where(np.isin(cells, list(self.ranks.values())), cells, np.nan)

    def fit(self, cells: Floats, cases: Cases, min_level_rows: int, screen: Screen | None = None) -> Self:
        """Drop the levels of too few rows, and learn the other ranks as numbers. A marker keeps its whole scale."""
        if self.keeps_gaps:
            return self
        if self.is_stated:
            return super().fit(cells, cases, min_level_rows)
        sharing = holders(cases, np.arange(len(cells)), np.nan_to_num(cells).astype(int), len(self.ranks) + 1)
        ranks = {level: rank for level, rank in self.ranks.items() if not 0 < sharing[rank] < min_level_rows}
        column = structs.replace(self, ranks=ranks)
        return super(OrderedColumn, column).fit(column._named(cells), cases, min_level_rows, screen)

    @property
    def features(self) -> list[str]:
        """The names of the features, such as "rank of grade" and "grade is missing"."""
        return [f"rank of {self.name}", *super().features[1:]]

    def encode(self, cells: Floats, out: Floats) -> None:
        """Write each cell's rank. A level that was dropped counts as missing."""
        super().encode(self._named(cells), out)

    def quantities(self, cells: Floats) -> None:
        """Give nothing to check for skew, which does not matter in ranks."""

    def remarks(self) -> dict[str, str]:
        """Name the column with the rank of each level."""
        if self.is_stated:
            return {}
        return {"ranks": f"{self.name} ({listed([f'{level} is {rank}' for level, rank in self.ranks.items()], 12)})"}

    def spelt(self, cells: Floats) -> Any:
        """Each cell's level, as Arrow text."""
        levels = {float(rank): level for level, rank in self.ranks.items()}
        return pa.array(map(levels.get, cells.tolist()), pa.string())

    def grid(self, edges: Floats, count: int) -> Floats:
        """The ranks, which are the only values to draw."""
        return np.array(sorted(self.ranks.values()), float)

    def levels_beyond(self, cut_off: float, direction: float) -> list[str]:
        """The levels whose ranks lie beyond a cut-off."""
        return [level for level, rank in self.ranks.items() if direction * (rank - cut_off) > 0]

    @property
    def on_card(self) -> list[OnCard]:
        """The ranks are banded. Bands of nominal levels have no direction to keep."""
        ranks, *others = super().on_card
        return ["groups" if self.is_nominal else ranks, *others]

    def card_lines(self, card: Points, first: int) -> list[CardLine]:
        """The scorecard's lines: for the levels in each band if the user listed them, and otherwise by points."""
        cells = np.array([*self.ranks.values(), np.nan])[: len(self.ranks) + (not self.required)]
        features = np.empty((len(self.features), len(cells)))
        self.encode(cells, features)
        names = [*self.ranks, "missing"][: len(cells)]
        bands = card.places(features[:1].T, first)[:, 0] if self.is_stated else None
        return lines_by_points(self.name, names, card, first, features, last_apart=self.indicator, bands=bands)

    def sql_spelt(self, cleaned: str, written: str, na: Sequence[str]) -> str:
        """The level that has the cell's rank."""
        return sql.case([(f"{cleaned} = {rank}", sql.string(level)) for level, rank in self.ranks.items()], "NULL")

    def python_spelt(self, na: Sequence[str]) -> Call:
        """A call of ``level_words`` with this column's levels."""
        return Call(level_words, levels={level_key(level): level for level in self.ranks})

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """The rank of the cell's level, or NULL."""
        level = sql.as_level(cell)
        forms = {rank: sql_forms(level_key(spelling), spelling, 1) for spelling, rank in self.ranks.items()}
        branches = [(sql.among(level, own), sql.double(rank)) for rank, own in forms.items()]
        if self.closed:
            branches.append((f"NOT {sql.among(level, self._missing_words(na))}", "0e0"))
        return sql.case(branches, "NULL")

    def _missing_words(self, na: Sequence[str]) -> list[str]:
        return sql_missing(na, self._by_key, cased=False)

    def sql_unfamiliar(self, cleaned: str, na: Sequence[str]) -> list[str]:
        """Add the condition that a closed column has an unknown level."""
        return [*super().sql_unfamiliar(cleaned, na), *([f"{cleaned} = 0"] if self.closed else [])]

    def onnx_numbers(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """The rank of each cell's level."""
        ranks = {form: rank for level, rank in self.ranks.items() for form in sql_forms(level_key(level), level, 1)}
        table = [[rank or np.nan] for rank in np.arange(max(ranks.values(), default=0) + 1.0)]
        places = ranks | dict.fromkeys(["", *self._missing_words(na)], 0)
        return graph.lines([*table, [np.inf]], graph.looked_up(cells, places, len(table) if self.closed else 0))

    def record_encoder(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """Encode a level that is spelt as in training."""
        return known_levels(self, self.ranks, na)

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``rank_features`` with this column's ranks."""
        return Call(
            rank_features, ranks=self._by_key, of_number=super().python(()), na=lower_case(na) if self.closed else None
        )


def rank_features(cell: Any, ranks: dict[str, int], of_number: Any, na: list[str] | None) -> list[float]:
    """The features of one cell's rank. Given the spellings ``na`` of a missing value, any other level has no score."""
    if na is not None and cell_key(cell) not in ranks and not is_missing(cell, na):
        return [math.nan]
    return list(of_number(ranks.get(cell_key(cell))))


def level_words(cell: Any, levels: dict[str, str]) -> str | None:
    """One cell's level as training spelt it, or None if it has none."""
    return levels.get(cell_key(cell))
