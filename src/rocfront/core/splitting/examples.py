"""The labelled rows from which a rule is made, with all that bears on how they may be split."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.objective import Objective
from rocfront.core.deciding.quota import Quota
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints
from rocfront.core.ground.keys import LAST_KEY, Keys, one_per_cluster, row_keys, stratified
from rocfront.core.ground.quantiles import quantile_bins
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED, Cases, ScoredCases
from rocfront.core.splitting.feature_layout import FeatureLayout
from rocfront.core.splitting.rows import Rows, Sample

Scoring = Callable[[Array], Floats]


@dataclass(frozen=True, eq=False)
class ExtraHoldout:
    """Holdout rows of a large table that are not in its sample. The sample has the lowest keys, and these the highest.

    They are only ever scored, so there can be many more of them than memory could hold as features.
    """

    floors: Keys
    """For negatives, positives and rows without a label: the key above which a row is held out."""

    def covers(self, keys: Keys, codes: Array) -> Bools:
        """A mask of the rows that are held out."""
        return keys > self.floors[codes]


@dataclass(frozen=True, eq=False)
class Exclusion:
    """The rows that a fit must not see: those of some units, those from some time on, and any extra holdout."""

    units: Keys = field(default_factory=lambda: np.empty(0, np.uint64))
    since: float | None = None
    extra: ExtraHoldout | None = None

    def __bool__(self) -> bool:
        return bool(self.units.size) or self.since is not None or self.extra is not None

    @cached_property
    def _sorted(self) -> Keys:
        return np.sort(self.units)

    def covers(self, units: Keys, cases: Cases) -> Bools:
        """A mask of the ``cases`` that are excluded, given each one's unit."""
        covered = np.zeros(len(units), bool) if self.extra is None else self.extra.covers(units, cases.codes)
        if self.units.size:  # np.isin would sort all the keys again for each batch.
            covered |= self._sorted.take(np.searchsorted(self._sorted, units), mode="clip") == units
        if self.since is not None and cases.times is not None:
            covered |= cases.times >= self.since
        return covered


class FeatureSource:
    """Where the features of some examples come from."""

    def encode(self, train: "Examples", shown: Ints) -> Any:
        """The features of the rows ``shown``, in an encoding that is learnt from the rows ``train`` alone.

        A row that is among those gets no feature that was learnt from its own label.
        """
        raise NotImplementedError

    def layout(self, train: "Examples") -> FeatureLayout:
        """The feature layout of the encoding that is learnt from the rows ``train``."""
        raise NotImplementedError

    def raw(self, shown: Ints) -> Array:
        """The rows ``shown`` as a matrix of numbers, before any encoding is learnt: enough to tell them apart."""
        raise NotImplementedError

    def maybe_new_levels(self, train: "Examples") -> list[str]:
        """The columns that the encoding of ``train`` takes for levels, though their levels are not known to recur."""
        return []

    def with_new_levels(self, train: "Examples", shown: Ints) -> Any:
        """The features that the rows ``shown`` would have if all their levels in those columns were new."""
        raise NotImplementedError

    def dates(self, shown: Ints) -> list[Floats]:
        """The rows ``shown`` of each column of dates, in seconds."""
        return []

    @property
    def reads_labels(self) -> bool:
        """Whether an encoding is learnt from the labels too, so that no fold may share another's."""
        return False

    @property
    def cross_fits(self) -> bool:
        """Whether it learns something of each of many levels or words, and so gains from every row that it is given."""
        return False

    def every_row(self, train: "Examples", sample: Sample, left_out: Exclusion) -> Rows:
        """All the rows that may be fitted, of which ``sample`` holds the rows ``train``."""
        return sample

    def more_rows(self, train: "Examples", sample: Sample, left_out: Exclusion, key_limits: Keys) -> Sample:
        """Read into memory those of ``every_row`` whose keys are within their class's limit."""
        return sample

    def scored_extra(self, train: "Examples", extra: ExtraHoldout, scorer: Scoring) -> tuple[ScoredCases, Keys] | None:
        """The rows of an ``extra`` holdout with their scores, and their keys; or None if they cannot be read."""
        return None


@dataclass(frozen=True, eq=False)
class InMemory(FeatureSource):
    """A source restricted to the rows in memory, so that a fit never reads the whole table."""

    source: FeatureSource
    keeps_signs: bool = True

    def encode(self, train: "Examples", shown: Ints) -> Any:
        """The wrapped source's features, unchanged."""
        return self.source.encode(train, shown)

    def maybe_new_levels(self, train: "Examples") -> list[str]:
        """The wrapped source's columns whose levels may be new."""
        return self.source.maybe_new_levels(train)

    def with_new_levels(self, train: "Examples", shown: Ints) -> Any:
        """The wrapped source's features with new levels."""
        return self.source.with_new_levels(train, shown)

    def raw(self, shown: Ints) -> Array:
        """The wrapped source's rows."""
        return self.source.raw(shown)

    def dates(self, shown: Ints) -> list[Floats]:
        """The wrapped source's dates."""
        return self.source.dates(shown)

    def layout(self, train: "Examples") -> FeatureLayout:
        """The wrapped source's layout, without its monotone constraints unless ``keeps_signs``."""
        layout = self.source.layout(train)
        return layout if self.keeps_signs else replace(layout, signs=0 * layout.signs)

    @property
    def reads_labels(self) -> bool:
        """Whether the wrapped source learns from the labels."""
        return self.source.reads_labels

    @property
    def cross_fits(self) -> bool:
        """Whether the wrapped source learns from many levels or words."""
        return self.source.cross_fits


@dataclass(frozen=True, eq=False)
class Matrix(FeatureSource):
    """Features that need no encoding."""

    X: Array
    signs: Ints | None = None

    def encode(self, train: "Examples", shown: Ints) -> Array:
        """The rows ``shown`` as they are. Nothing is learnt from ``train``."""
        return self.X[shown]

    def raw(self, shown: Ints) -> Array:
        """The rows ``shown``. Those of a sparse matrix give no column."""
        return self.X[shown] if isinstance(self.X, np.ndarray) else np.empty((len(shown), 0))

    def layout(self, train: "Examples") -> FeatureLayout:
        """One numeric feature for each column."""
        return FeatureLayout.plain(self.X.shape[1], self.signs)


@dataclass(frozen=True, eq=False, kw_only=True)
class Examples(Cases):
    """Cases in memory, with their features: a whole table, or a bounded sample of each of its classes.

    Every choice of rows is made by their seeded keys, so it is the same wherever the rows came from.
    """

    source: FeatureSource
    places: Ints
    """Where each row is in ``source``."""
    keys: Keys
    table_totals: tuple[float, ...]
    """The weight of each class in the whole table, and then of any unlabelled rows."""
    key_limits: tuple[int, ...] = (LAST_KEY, LAST_KEY)
    """For each class: every unit with a key up to this one has its first row here."""
    spare: Bools | None = None
    """Which rows are kept only for a limit's test, or to show autocorrelation. They are not in the random sample."""
    copied_share: float = 0.0
    """The share of rows that were found to be copies of others, and were put in their groups."""
    share_traits: bool = False
    """Whether the groups were found from a measurement that each person has on all of their rows."""
    labels_wander: bool = False
    """Whether the share of positives changes between the periods of a column of dates, beyond chance."""

    @classmethod
    def of(cls, source: FeatureSource, codes: Array, seed: int, groups: Keys | None = None) -> "Examples":
        """Examples that hold every row of ``source``, with keys made from ``seed``."""
        places = np.arange(len(codes))
        totals = tuple(np.bincount(codes, minlength=2).tolist())
        return cls(codes, groups=groups, source=source, places=places, keys=row_keys(places, seed), table_totals=totals)

    @property
    def units(self) -> Keys:
        """The key of each row's group, or else its own. Units are what is sampled, split and counted."""
        return self.keys if self.groups is None else self.groups

    @property
    def unit_name(self) -> str:
        """What the units are called."""
        return "groups" if self.sampling.is_clustered else "rows"

    @property
    def prevalence(self) -> float:
        """The share of positives in the whole table."""
        return self.table_totals[POSITIVE] / sum(self.table_totals[:UNLABELLED])

    @property
    def classes(self) -> list[int]:
        """The classes that the table has. One of normal running has only negatives."""
        return [NEGATIVE, POSITIVE] if self.table_totals[POSITIVE] else [NEGATIVE]

    @property
    def in_sample(self) -> Bools:
        """Which rows belong to the random sample."""
        return np.ones(len(self), bool) if self.spare is None else ~self.spare

    def with_unlabelled_spare(self) -> "Examples":
        """Take the rows without a label out of the random sample. They only count towards a budget."""
        return replace(self, spare=~self.in_sample | (self.codes == UNLABELLED))

    def fewest_units(self) -> int:
        """How many rows, or groups, the scarcer class has."""
        return min(len(np.unique(self.units[self.codes == code])) for code in self.classes)

    def thinned(self, most: int) -> "Examples":
        """Take a random sample of at most ``most`` rows, with equal shares of the classes if both have enough."""
        if len(self) <= most:
            return self

        # Rows are drawn, and not clusters, since a few rows of many clusters tell more than all the rows of a few.
        keys = self.keys if self.sampling.is_clustered else self.units
        rows = stratified(self.codes, keys, most)
        kept = self[rows]
        key_limits = list(self.key_limits)
        for code in (NEGATIVE, POSITIVE):
            units = keys[rows][kept.codes == code]
            if len(units) < np.count_nonzero(self.codes == code):
                key_limits[code] = min(key_limits[code], int(units.max()))
        return replace(kept, key_limits=tuple(key_limits))

    def independent(self, only_class: int | None) -> Ints:
        """The indices of one random row from each unit, among the rows of ``only_class`` if it is given."""
        rows = np.arange(len(self)) if only_class is None else np.flatnonzero(self.codes == only_class)
        if self.groups is None:
            return rows
        return rows[one_per_cluster(self.keys[rows], self.groups[rows])]

    def is_drawn_evenly(self, only_class: int | None) -> Bools:
        """Which rows belong to a simple random sample of the table's units: of ``only_class``, or of all."""
        return self.units <= (min(self.key_limits) if only_class is None else self.key_limits[only_class])

    @property
    def is_countable(self) -> Bools:
        """Which rows belong to a random sample of their kind: of a class, or of the rows without a label."""
        if len(self.key_limits) <= UNLABELLED:
            return self.in_sample
        return np.where(self.codes == UNLABELLED, self.is_drawn_evenly(UNLABELLED), self.in_sample)

    def has_design_effect(self, objective: Objective, guarantee: Guarantee) -> bool:
        """Whether the limits are to be bounded on all the rows with a design effect, as no exact test applies."""
        if self.are_independent or self.proves_one_per_group(guarantee):
            return False
        return any(self[quota.members(self)].sampling.dependence for quota in objective.quotas(guarantee))

    def proves_one_per_group(self, guarantee: Guarantee) -> bool:
        """Whether an exact test on one row of each cluster is both asked for and possible."""
        is_weighted = self.weights is not None and np.ptp(self.weights) > 0
        return guarantee.one_per_group and self.sampling.dependence == "clusters" and not is_weighted

    def pools(self, objective: Objective, guarantee: Guarantee) -> list[tuple[Quota, Ints]]:
        """Each of the objective's quotas, with the indices of the rows that its test could count."""
        quotas = objective.quotas(guarantee)
        if self.has_design_effect(objective, guarantee):
            return [(quota, np.flatnonzero(quota.members(self) & self.is_countable)) for quota in quotas]

        # An exact test takes a simple random sample of the units.
        rows, pools = self.independent(objective.only_class), []
        for quota in quotas:
            drawn_by = quota.rate.only_class if self.groups is None else objective.only_class
            pool = rows[(quota.members(self) & self.is_drawn_evenly(drawn_by))[rows]]
            noun = f"groups of {quota.noun}" if self.proves_one_per_group(guarantee) else quota.noun
            pools.append((replace(quota, noun=noun), pool))
        return pools

    def growth(self) -> Floats:
        """For each row, the weight that makes the countable rows stand for the whole table."""
        countable = self[self.is_countable]
        drawn = np.bincount(countable.codes, countable.weights, len(self.table_totals))
        return self.frequencies * (np.array(self.table_totals) / np.maximum(drawn, 1e-300))[self.codes]

    def encoded(self, train: "Examples") -> Any:
        """These rows' features, in the encoding that is learnt from ``train``."""
        return self.source.encode(train, self.places)

    def layout(self) -> FeatureLayout:
        """The feature layout of the encoding that is learnt from these rows."""
        return self.source.layout(self)

    def as_sample(self) -> Sample:
        """These rows as a learner takes them."""
        return Sample(self.encoded(self), self.codes, self.weights)


def runs_of(examples: Examples, count: int) -> Ints:
    """For each row, which of ``count`` equal runs of its class's sequence it is in. A group goes with its first row."""
    assert examples.order is not None
    runs = np.empty(len(examples), np.intp)
    for code in np.unique(examples.codes):
        members = examples.codes == code
        runs[members] = quantile_bins(examples.order[members].astype(float), count)
    _, first, unit = np.unique(examples.units, return_index=True, return_inverse=True)
    return runs[first][unit]


def clusters_of(examples: Examples, runs: int) -> Ints:
    """Number each row's cluster: its unit or, if the rows are autocorrelated, one of so many ``runs`` of them."""
    keys = examples.units if examples.order is None else runs_of(examples, runs)
    return np.unique(keys, return_inverse=True)[1]
