"""The labelled rows from which a rule is made, with all that bears on how they may be split."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rocfront.core.decisions.limit import Demand, Limit
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints, joined, part_of
from rocfront.core.ground.keys import LAST_KEY, Keys, lowest, one_per_unit, row_keys, stratified
from rocfront.core.learning.layout import FeatureLayout
from rocfront.core.learning.rows import Rows, Sample, Sampled

SAMPLE_ROWS = 40_000
"""Of each class, unless the table is so wide that this would be more than ``_SAMPLE_CELLS``."""
LEADING_ROWS = 2000
"""The first rows of each class are kept beside a sample, since their neighbours are those in the table."""
_SAMPLE_CELLS = 4_000_000
_LEAST_SAMPLE = 500


def sample_size(columns: int, least: int = 0, growth: int = 1) -> int:
    """How many rows of each class are kept in memory."""
    affordable = max(_SAMPLE_CELLS // max(columns, 1), _LEAST_SAMPLE)
    return max(growth * min(SAMPLE_ROWS, affordable), least)


@dataclass(frozen=True, eq=False)
class Exclusion:
    """The rows that a fit must not see: those of some units, and those from some time on."""

    units: Keys = field(default_factory=lambda: np.empty(0, np.uint64))
    since: float | None = None

    def __bool__(self) -> bool:
        return bool(self.units.size) or self.since is not None

    def covers(self, units: Keys, times: Floats | None) -> Bools:
        covered = np.isin(units, self.units)
        if self.since is not None and times is not None:
            covered |= times >= self.since
        return covered


class Columns:
    """Where a cohort's features come from."""

    def encode(self, train: Ints, shown: Ints) -> Any:
        """The features of the rows ``shown``, in an encoding that is learnt from the rows ``train`` alone."""
        raise NotImplementedError

    def layout(self, train: Ints) -> FeatureLayout:
        raise NotImplementedError

    @property
    def reads_labels(self) -> bool:
        """Whether an encoding is learnt from the labels too, so that no fold may share another's."""
        return False

    def every_row(self, train: Ints, sample: Sample, left_out: Exclusion) -> Rows:
        """All the rows that may be fitted, of which ``sample`` holds the rows ``train``."""
        return sample


@dataclass(frozen=True, eq=False)
class InMemory(Columns):
    """The same columns, with no way back to any rows that are not in memory."""

    columns: Columns
    keeps_signs: bool = True

    def encode(self, train: Ints, shown: Ints) -> Any:
        return self.columns.encode(train, shown)

    def layout(self, train: Ints) -> FeatureLayout:
        layout = self.columns.layout(train)
        return layout if self.keeps_signs else replace(layout, signs=0 * layout.signs)

    @property
    def reads_labels(self) -> bool:
        return self.columns.reads_labels


@dataclass(frozen=True, eq=False)
class Matrix(Columns):
    """Features that need no encoding."""

    X: Array
    signs: Ints | None = None

    def encode(self, train: Ints, shown: Ints) -> Array:
        return self.X[shown]

    def layout(self, train: Ints) -> FeatureLayout:
        return FeatureLayout.plain(self.X.shape[1], self.signs)


@dataclass(frozen=True, eq=False, kw_only=True)
class _SampledMatrix(Matrix):
    codes: Array
    units: Keys

    def every_row(self, train: Ints, sample: Sample, left_out: Exclusion) -> Rows:
        everyone = Sample(self.X, self.codes)
        if left_out:
            everyone = everyone[~left_out.covers(self.units, None)]
        return Sampled(everyone, sample)


@dataclass(frozen=True, eq=False)
class Cohort:
    """Rows in memory: a whole table, or a bounded sample of each of its classes.

    Every choice of rows is made by their seeded keys, so it is the same wherever the rows came from.
    """

    columns: Columns
    places: Ints
    """Where each row is in ``columns``."""
    codes: Array
    keys: Keys
    units: Keys
    """The key of each row's group, or else its own."""
    totals: Floats
    """The weight of each class in the whole table."""
    grouped: bool = False
    weights: Floats | None = None
    segments: Ints | None = None
    times: Floats | None = None
    bars: tuple[int, ...] = (LAST_KEY, LAST_KEY)
    """For each class: every unit with a key up to this one has its first row here."""
    spare: Bools | None = None
    """Rows that are here only to certify, or to show their neighbours. They are no part of the random sample."""

    @classmethod
    def of(cls, columns: Columns, codes: Array, seed: int, groups: Keys | None = None) -> "Cohort":
        places = np.arange(len(codes))
        keys = row_keys(places, seed)
        totals = np.bincount(codes, minlength=2).astype(float)
        return cls(columns, places, codes, keys, keys if groups is None else groups, totals, groups is not None)

    @classmethod
    def sampled(cls, matrix: Matrix, codes: Array, seed: int, groups: Keys | None, size: int) -> "Cohort":
        """A matrix, with the same rows drawn from it that a pass over the same table would draw."""
        whole = cls.of(matrix, codes, seed, groups)
        if whole.totals.max() <= size:
            return whole

        drawn, spare, bars = np.zeros(len(whole), bool), np.zeros(len(whole), bool), []
        for code in (0, 1):
            members = np.flatnonzero(codes == code)
            drawn[members[lowest(whole.keys[members], size)]] = True
            firsts = members[one_per_unit(whole.keys[members], whole.units[members])] if whole.grouped else members
            kept = firsts[lowest(whole.units[firsts], size)]
            spare[kept if whole.grouped else members[:LEADING_ROWS]] = True
            bars.append(bar_of(whole.units[kept], size))

        columns = _SampledMatrix(matrix.X, matrix.signs, codes=codes, units=whole.units)
        marked = replace(whole, columns=columns, bars=tuple(bars), spare=spare & ~drawn)
        return marked[np.flatnonzero(drawn | spare)]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints) -> "Cohort":
        return replace(
            self,
            places=self.places[rows],
            codes=self.codes[rows],
            keys=self.keys[rows],
            units=self.units[rows],
            weights=part_of(self.weights, rows),
            segments=part_of(self.segments, rows),
            times=part_of(self.times, rows),
            spare=part_of(self.spare, rows),
        )

    def followed_by(self, other: "Cohort") -> "Cohort":
        """These rows and then others from the same columns."""
        names = ("places", "codes", "keys", "units", "weights", "segments", "times", "spare")
        return replace(self, **{name: joined(getattr(self, name), getattr(other, name)) for name in names})

    @property
    def prevalence(self) -> float:
        return float(self.totals[1] / self.totals.sum())

    @property
    def in_sample(self) -> Bools:
        return np.ones(len(self), bool) if self.spare is None else ~self.spare

    @property
    def unit_name(self) -> str:
        return "groups" if self.grouped else "rows"

    def fewest_units(self) -> int:
        """How many rows, or groups, the scarcer class has."""
        return min(len(np.unique(self.units[self.codes == code])) for code in (0, 1))

    def thinned(self, most: int) -> "Cohort":
        """At most ``most`` rows, with equal shares of the classes if both have enough."""
        if len(self) <= most:
            return self
        kept = self[stratified(self.codes, self.units, most)]
        bars = list(self.bars)
        for code in (0, 1):
            units = kept.units[kept.codes == code]
            if len(units) < np.count_nonzero(self.codes == code):
                bars[code] = min(bars[code], int(units.max()))
        return replace(kept, bars=tuple(bars))

    def independent(self, only_class: int | None) -> Ints:
        """One random row of each unit: of ``only_class``, or of any."""
        rows = np.arange(len(self)) if only_class is None else np.flatnonzero(self.codes == only_class)
        if not self.grouped:
            return rows
        return rows[one_per_unit(self.keys[rows], self.units[rows])]

    def pool(self, limit: Limit, demand: Demand) -> Ints:
        """The rows that could meet ``demand``: a random sample of the units that it is about."""
        rows = self.independent(limit.only_class)
        by_class = limit.only_class if self.grouped else demand.code
        bar = min(self.bars) if by_class is None else self.bars[by_class]
        wanted = demand.members(self.codes[rows], part_of(self.segments, rows))
        return rows[wanted & (self.units[rows] <= bar)]

    def encoded(self, train: "Cohort") -> Any:
        """These rows' features, in the encoding that ``train`` suggests."""
        return self.columns.encode(train.places, self.places)

    def layout(self) -> FeatureLayout:
        """Of the encoding that these rows suggest."""
        return self.columns.layout(self.places)

    def as_sample(self) -> Sample:
        return Sample(self.encoded(self), self.codes, self.weights)

    def scored(self, scores: Floats) -> ScoredRows:
        return ScoredRows(scores, self.codes, self.weights, self.segments, self.units if self.grouped else None)


def bar_of(lowest_units: Keys, size: int) -> int:
    """The key up to which no unit is missing, given the ``size`` lowest, or all if there are fewer."""
    return int(lowest_units.max()) if len(lowest_units) >= size else LAST_KEY
