"""A column of levels that have an order, such as grades: each level's rank, as a number."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
from msgspec import field, structs

from rocfront.columns.card_lines import CardLine, lines_by_points
from rocfront.columns.levels import known_levels, sql_forms
from rocfront.columns.numeric import NumericColumn
from rocfront.columns.numeric.encoding import Screen
from rocfront.columns.plain_cells import cell_key
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.ground.wording import listed
from rocfront.core.measuring.cases import Cases
from rocfront.core.scores.points import Points
from rocfront.core.splitting.cross_fitting import holders
from rocfront.tables.levels import Levels
from rocfront.tables.names import level_key


@stored("ordered-column")
class OrderedColumn(NumericColumn, frozen=True, tag="ordered"):
    """A numeric column of the ``ranks`` of its levels. Any other level is a missing value."""

    ranks: dict[str, int] = field(default_factory=dict)

    is_text = True

    @classmethod
    def of(cls, name: str, rising: Sequence[str], *, is_score: bool = False) -> Self:
        """The column whose lowest level has rank 1."""
        return cls(name, keeps_gaps=is_score, ranks={level: rank for rank, level in enumerate(rising, 1)})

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
        """Each cell's rank, with NaN for a missing value or an unknown level."""
        ranks = Levels.of(written).mapped(self._by_key, 0, 0)
        return np.where(ranks > 0, ranks, np.nan)

    def in_units(self, units: set[str]) -> Self:
        """Change nothing, since a rank has no unit, whatever the levels are called."""
        return self

    def _named(self, cells: Floats) -> Floats:
        return np.where(np.isin(cells, list(self.ranks.values())), cells, np.nan)

    def fit(self, cells: Floats, cases: Cases, min_level_rows: int, screen: Screen | None = None) -> Self:
        """Drop the levels of too few rows, and learn the other ranks as numbers. A marker keeps its whole scale."""
        if self.keeps_gaps:
            return self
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

    def card_lines(self, card: Points, first: int) -> list[CardLine]:
        """The scorecard's lines for the levels. Levels with the same points share a line."""
        cells = np.array([*self.ranks.values(), np.nan])[: len(self.ranks) + (not self.required)]
        features = np.empty((len(self.features), len(cells)))
        self.encode(cells, features)
        names = [*self.ranks, "missing"][: len(cells)]
        return lines_by_points(self.name, names, card, first, features, last_apart=self.indicator)

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """The rank of the cell's level, or NULL."""
        level = sql.as_level(cell)
        forms = {rank: sql_forms(level_key(spelling), spelling, 1) for spelling, rank in self.ranks.items()}
        return sql.case([(sql.among(level, own), sql.double(rank)) for rank, own in forms.items()], "NULL")

    def onnx_numbers(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """The rank of each cell's level."""
        ranks = {form: rank for level, rank in self.ranks.items() for form in sql_forms(level_key(level), level, 1)}
        table = [[rank or np.nan] for rank in np.arange(max(ranks.values(), default=0) + 1.0)]
        return graph.lines(table, graph.looked_up(cells, ranks | {"": 0}, 0))

    def record_encoder(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """Encode a level that is spelt as in training."""
        return known_levels(self, self.ranks, na)

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``rank_features`` with this column's ranks."""
        return Call(rank_features, ranks=self._by_key, of_number=super().python(()))


def rank_features(cell: Any, ranks: dict[str, int], of_number: Any) -> list[float]:
    """The features of one cell's rank."""
    return list(of_number(ranks.get(cell_key(cell))))
