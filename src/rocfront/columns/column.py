"""What a kind of column must know: how it is recognised, parsed, encoded, described, watched and exported."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias, cast

import numpy as np
import pyarrow as pa
from msgspec import Struct

from rocfront.columns.card_lines import CardLine, lines_by_band
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.plain_python import Call
from rocfront.core.ground.quantiles import quantile_knots, veiled_range
from rocfront.core.measuring.cases import Cases
from rocfront.core.scores.points import Points
from rocfront.core.scores.scorer import Separable, SqlFeature
from rocfront.core.splitting.cross_fitting import CrossFitting
from rocfront.core.splitting.feature_layout import OnCard

Cells: TypeAlias = Any
"""A parsed column, which has a length and can be indexed by rows. By default it is floats, with NaN for a gap."""

STRANGE, MISSING_BIN = -2, -1
"""The last two bins of a column's histogram: a value unlike any in training, and a gap."""


@dataclass(frozen=True, eq=False)
class Learnt:
    """A column with its encoding learnt. Without a ``column``, it was of no use."""

    column: "Column | None"
    out_of_fold: Floats | None = None
    """The training rows' own values of its first features, shaped (features, rows), where ``encode`` would leak."""
    why_not: str = ""


class Column:
    """One column of a table, and the features that it becomes. ``learn`` fills in whatever is learnt from rows.

    A kind is also a frozen ``msgspec.Struct`` with ``tag_field="kind"``, whose tag and fields are part of the model
    file's format. The defaults here suit a kind whose cells parse to one ordered number each.
    """

    __slots__ = ()

    name: str
    is_text: ClassVar[bool] = True
    """Whether ``parse`` is given the cells as written. If not, numbers reach it as floats, whatever their dialect."""
    strange_code: ClassVar[str] = "outside-range"
    """The finding for when too many cells are unlike any in training."""
    is_quantity: ClassVar[bool] = True
    """Whether each cell parses to one ordered number."""
    cross_fits: ClassVar[bool] = False
    """Whether it learns from the labels something of each of many levels or words."""
    is_amount: ClassVar[bool] = False
    """Whether it holds the money at stake, of which its first feature is the logarithm."""
    may_be_marker: ClassVar[bool] = False
    """Whether its cells could be a score by themselves."""
    takes_lists: ClassVar[bool] = False
    """Whether a cell holds many numbers."""
    suits_cards: ClassVar[bool] = True
    """Whether a person could find its points on a scorecard."""

    @property
    def numbers(self) -> int:
        """How many of its first features are numbers. The rest are indicators, of which a row sets at most one."""
        return 1

    @property
    def kind(self) -> str:
        """The tag under which it is saved, and which ``inspect`` shows."""
        return str(cast(Struct, self).__struct_config__.tag)

    # Reading.

    def parse(self, written: Any) -> Cells:
        """Convert a column of Arrow cells to the form that this kind's other methods take."""
        raise NotImplementedError

    def gaps(self, cells: Cells) -> Bools:
        """Which cells have no value."""
        return np.isnan(cells)

    def as_numbers(self, cells: Cells) -> Array:
        """One number for each cell, equal where the cells are: enough to tell rows apart."""
        return cells

    @property
    def has_na_level(self) -> bool:
        """Whether the text NA is a value in this column, rather than a missing cell."""
        return False

    # Encoding.

    def in_units(self, units: set[str]) -> Self:
        """The same column, knowing the ``units`` that its training cells were written in. "" is a bare number."""
        return self

    def learn(self, cells: Cells, training: CrossFitting, min_level_rows: int) -> Learnt:
        """``fit``, unless the kind's features rest on the labels."""
        return Learnt(self.fit(cells, training.cases, min_level_rows))

    def rows_wanted(self, cells: Cells) -> int:
        """How large a sample would repay reading the table again, to judge by the usual one."""
        return 0

    def fit(self, cells: Cells, cases: Cases, min_level_rows: int) -> Self:
        """The same column, with its encoding learnt from these training cells.

        It must spell nothing that fewer than ``min_level_rows`` of the ``cases``, or of their groups, share.
        """
        return self

    def heeding_bounds(self) -> Self:
        """The same column, for a rule with a given cut-off: a cell such as "<5" then lies just past its number."""
        return self

    def with_codes(self, codes: list[float]) -> Self:
        """The same column, in which each of these values is a code, and no quantity."""
        raise InputError(f"--special takes a numeric column that the rule uses, and {self.name!r} is not one.")

    def logarithmic(self, cells: Cells) -> Self:
        """The same column, to be encoded by its logarithm."""
        raise InputError(f"--log takes a numeric column that the rule uses, and {self.name!r} is not one.")

    @property
    def features(self) -> list[str]:
        """The names of the features that the column is encoded as."""
        raise NotImplementedError

    def least_width(self, cells: Cells) -> int:
        """How many features these cells give at least, without learning their encoding."""
        return self.numbers

    def encode(self, cells: Cells, out: Floats) -> None:
        """Encode the cells into ``out``, whose shape is (features, cells)."""
        raise NotImplementedError

    @property
    def marks_gaps(self) -> bool:
        """Whether its last feature says that the cell was missing."""
        return False

    @property
    def expects_gaps(self) -> bool:
        """Whether training had gaps here, so that a new one is no news."""
        return self.marks_gaps

    @property
    def needs_value(self) -> bool:
        """Whether a row with a gap here has no score, and so is undecided."""
        return False

    @property
    def is_verbatim(self) -> bool:
        """Whether a number is its own one feature, whatever its value."""
        return False

    # Cells unlike any in training.

    def strict(self, cells: Cells) -> Self:
        """The same column, which gives no score for a gap or a new level if the training ``cells`` foretell none."""
        return self

    def lenient(self) -> Self:
        """The same column, which fills whatever it can."""
        return self

    @property
    def is_strict(self) -> bool:
        """Whether some cells would leave their row without a score."""
        return self != self.lenient()

    def unfamiliar(self, cells: Cells) -> Bools:
        """Which cells leave their row without a score, since the column is strict."""
        return np.zeros(len(cells), bool)

    # Checking.

    def rankings(self, cells: Cells, codes: Array) -> list[Floats]:
        """The ways in which this column alone scores the rows, given their labels: by its gaps, and by its values."""
        gaps = self.gaps(cells)
        by_gaps = [positive_shares(gaps.astype(int), codes)] if gaps.any() else []
        return by_gaps if gaps.all() else [*by_gaps, np.where(gaps, np.nanmedian(cells), cells) if by_gaps else cells]

    def quantities(self, cells: Cells) -> Floats | None:
        """The values to check for skew, or None unless they enter a linear rule untransformed."""
        return None

    def check_units(self, units: set[str]) -> None:
        """Refuse new cells that are written in other ``units`` than training's."""

    def remarks(self) -> dict[str, str]:
        """What ``fit`` did unasked: under the code of each note, how to name this column in it."""
        return {}

    def check_new(self, cells: Cells) -> list[Finding]:
        """Warnings about a batch of new cells, apart from any about its gaps."""
        return []

    # Drift.

    def watched(self, cells: Cells) -> Floats:
        """The number for each cell whose histogram is kept, with NaN for a gap."""
        return cells

    def edges(self, cells: Cells) -> tuple[Floats, bool]:
        """The training histogram's edges, and whether those are all the values that there were."""
        watched = self.watched(cells)
        values = watched[~np.isnan(watched)]
        if not values.size:
            return np.zeros(1), False

        some = values[:: len(values) // 10_000 + 1]
        extremes = np.array([values.min(), values.max()])
        low, high = veiled_range(extremes, np.array([np.count_nonzero(values == each) for each in extremes]))
        edges = np.unique([low, *quantile_knots(some, np.ones(len(some)), 8)[1:-1], high])
        return edges, len(edges) > 1 and bool((edges.take(np.searchsorted(edges, values), mode="clip") == values).all())

    def bin_count(self, edges: Floats) -> int:
        """How many bins the histogram has, with ``STRANGE`` and ``MISSING_BIN``."""
        return len(edges) + 2

    def bins(self, cells: Cells, edges: Floats, *, discrete: bool) -> Ints:
        """The bin of each cell. A number equal to an edge belongs to the bin that ends there."""
        cells = self.watched(cells)
        slack = 1e-6 * np.abs(edges[[0, -1]]).max()  # Single precision is not drift.
        ends = edges + 1e-6 * np.abs(edges).clip(max=np.ptp(edges))
        if discrete:  # Nor are the same few values, rounded otherwise.
            slack = max(slack, np.diff(edges).min() / 4)
            ends = edges[:-1] + np.diff(edges) / 2

        inside = (edges[0] - slack <= cells) & (cells <= edges[-1] + slack)
        place = np.minimum(np.searchsorted(ends, cells), len(edges) - 1)
        return np.where(inside, place, np.where(np.isnan(cells), MISSING_BIN, STRANGE)) % self.bin_count(edges)

    def training_bins(self, cells: Cells, edges: Floats, *, discrete: bool) -> Ints:
        """The bin that each training cell would be in, had it been new."""
        return self.bins(cells, edges, discrete=discrete)

    def distance(self, seen: Floats, expected: Floats) -> tuple[float, float]:
        """Kolmogorov's distance between two histograms; and what chance adds to it, in standard errors."""
        return float(np.abs((seen - expected).cumsum()).max()), 0.0

    # In words.

    def spelt(self, cells: Cells) -> Any:
        """Each cell as Arrow text, for a reason such as "debt is 0.52". A gap is null."""
        return pa.array(cells, from_pandas=True).cast(pa.string())

    def grid(self, edges: Floats, count: int) -> Floats:
        """Up to ``count`` cells across a histogram's ``edges``, at which to draw what the column adds."""
        return np.linspace(edges[0], edges[-1], count)

    def bin_names(self) -> list[str]:
        """If the histogram's first bins are levels: their names."""
        return []

    def levels_beyond(self, cut_off: float, direction: float) -> list[str] | None:
        """If its numbers stand for levels: those above a cut-off, or below it for a ``direction`` of -1."""
        return None

    @property
    def silent_fill(self) -> float | None:
        """The value imputed for a gap, if no line of the printed formula states it; otherwise None."""
        return None

    def formula_lines(self, form: Separable, first: int, digits: int) -> list[tuple[str, str]]:
        """The formula's lines for its numbers, as (amount, of what). ``first`` is the index of its first feature."""
        numbers = enumerate(self.features[: self.numbers], first)
        return [line for feature, name in numbers for line in form.formula_lines(feature, name, digits)]

    def formula_notes(self, steps: list[str]) -> list[tuple[str, str]]:
        """The formula's lines after the numeric terms, as (amount, condition). ``steps`` are what indicators add."""
        return [(step, f"if {name}") for step, name in zip(steps, self.features[self.numbers :], strict=True)]

    @property
    def on_card(self) -> list[OnCard]:
        """What a scorecard does with each feature."""
        uses: list[OnCard] = ["bands" if place < self.numbers else "level" for place in range(len(self.features))]
        return [*uses[:-1], "apart"] if self.marks_gaps else uses

    def card_lines(self, card: Points, first: int) -> list[CardLine]:
        """The column's lines on a scorecard. ``first`` is the index of its first feature."""
        return [line for place, name in enumerate(self.features, first) for line in lines_by_band(name, card, place)]

    # Exports. ``na`` holds the user's own spellings of a gap.

    def check_export(self) -> list[Finding]:
        """Warnings for whoever feeds an export."""
        return []

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """The SQL that parses ``cell``. It is computed once for each row."""
        raise NotImplementedError

    def sql_lookups(self, cleaned: str, na: Sequence[str]) -> list[sql.Lookup]:
        """The tables in which the ``cleaned`` cell is looked up."""
        return []

    def sql_unfamiliar(self, cleaned: str, na: Sequence[str]) -> list[str]:
        """The conditions under which the ``cleaned`` cell is ``unfamiliar``."""
        return []

    def sql_features(self, cleaned: str, na: Sequence[str]) -> list[SqlFeature]:
        """The SQL of each feature, given the name of the ``cleaned`` cell."""
        raise NotImplementedError

    def onnx(self, graph: Graph, cells: Tensor, na: Sequence[str]) -> Tensor:
        """The features of a column of doubles or, if it ``is_text``, of trimmed text. An unfamiliar cell gives NaN."""
        raise InputError(f"The {self.kind} column {self.name!r} cannot go to ONNX. Use --format python.")

    @classmethod
    def onnx_together(cls, graph: Graph, columns: Sequence[tuple[Self, Tensor, Sequence[str]]]) -> Tensor:
        """``onnx`` of several columns of this kind, side by side. Each node costs a microsecond or more a call."""
        return graph.beside([column.onnx(graph, cells, na) for column, cells, na in columns])

    @property
    def is_cased(self) -> bool:
        """Whether its text is to be matched as it is, and not in lower case."""
        return False

    def quick(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """A quick function from one plain cell to its features, or to None for a cell that needs a closer look."""
        return lambda cell: None

    def python(self, na: Sequence[str]) -> Call:
        """The function that the Python export calls to turn one cell into the list of its features.

        For a cell that is ``unfamiliar``, the list holds NaN.
        """
        raise NotImplementedError


def positive_shares(levels: Ints, codes: Array) -> Floats:
    """For each row, the share of positives at its level. Levels are numbered from 0."""
    return (np.bincount(levels, codes) / np.maximum(np.bincount(levels), 1))[levels]
