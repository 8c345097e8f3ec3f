"""A bounded random sample of each class: the rows with the lowest keys.

It depends on the keys alone, so it is the same for a matrix and for a stream, however that is batched or shared out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, Self, TypeVar

import numpy as np

from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.keys import LAST_KEY, Keys
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, Cases, ScoredCases
from rocfront.core.measuring.moments import Moments
from rocfront.core.splitting.examples import Examples, Exclusion, ExtraHoldout, FeatureSource, Matrix, Scoring
from rocfront.core.splitting.rows import Rows, Sample, Sampled

SAMPLE_ROWS = 40_000
"""Of each class, unless the table is so wide that this would be more than ``_SAMPLE_CELLS``."""
LEADING_ROWS = 2000
"""The first rows of each class are kept beside a sample, since their neighbours are those in the table."""

_SAMPLE_CELLS = 4_000_000
_LEAST_SAMPLE = 500


def sample_size(columns: int, least: int = 0) -> int:
    """How many rows of each class are kept in memory."""
    affordable = max(_SAMPLE_CELLS // max(columns, 1), _LEAST_SAMPLE)
    return max(min(SAMPLE_ROWS, affordable), least)


@dataclass(frozen=True, eq=False)
class KeyedRows:
    """For each of some rows: its place in the table, its key, and its group's key or else its own."""

    places: Ints
    keys: Keys
    units: Keys

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Ints) -> Self:
        return replace(self, places=self.places[rows], keys=self.keys[rows], units=self.units[rows])

    def followed_by(self, others: Sequence[Self]) -> Self:
        """These rows and then each of the others'."""
        arrays = {name: [getattr(part, name) for part in (self, *others)] for name in ("places", "keys", "units")}
        return replace(self, **{name: np.concatenate(parts) for name, parts in arrays.items()})


Keyed = TypeVar("Keyed", bound=KeyedRows)


def joined(parts: Sequence[Keyed]) -> Keyed:
    """Some runs of rows, end to end."""
    first, *others = parts
    return first.followed_by(others) if others else first


class Reservoir(Generic[Keyed]):
    """The ``size`` rows with the lowest keys, or the first places; or one row from each of the lowest units."""

    def __init__(
        self, size: int, *, by: Literal["keys", "units", "places"] = "keys", key_limit: int = LAST_KEY
    ) -> None:
        self.size, self._by = size, by
        self._parts: list[Keyed] = []
        self._fresh = 0
        self.key_limit = key_limit
        """No key above this can enter."""

    def add(self, rows: Keyed, among: Ints | None = None) -> None:
        """Offer ``rows``, or those of them at ``among``."""
        keys = self._keys(rows)
        entering = np.flatnonzero(keys <= self.key_limit) if among is None else among[keys[among] <= self.key_limit]
        if entering.size:
            # Rows above the limit do no harm, and a few are not worth copying the rest for.
            self._parts.append(rows if among is None and 2 * entering.size > len(rows) else rows[entering])
            self._fresh += entering.size

    def merge(self, other: "Reservoir[Keyed]") -> None:
        """Add the rows of ``other``, and from time to time discard those that can no longer be in the sample."""
        for rows in other._parts:
            self.add(rows)
        # Keys alone are cheap, so their limit falls often. Trimming copies every cell, so it waits until there is much.
        if 4 * self._fresh > self.size:
            self._fresh, keys = 0, np.concatenate([self._keys(rows) for rows in self._parts])
            low = np.unique(keys) if self._by == "units" else keys[keys <= self.key_limit]
            if len(low) >= self.size:
                self.key_limit = int(np.partition(low, self.size - 1)[self.size - 1])
        if sum(map(len, self._parts)) > 4 * self.size or len(self._parts) > 200:
            self._parts = [self.rows()]

    def _keys(self, rows: Keyed) -> Keys:
        return getattr(rows, self._by).astype(np.uint64, copy=False)

    def __bool__(self) -> bool:
        return bool(self._parts)

    def rows(self) -> Keyed:
        """The sampled rows, in the order in which they were offered."""
        rows = joined(self._parts)
        order = np.argsort(rows.places if self._by == "places" else rows.keys)
        if self._by == "units":
            order = order[np.unique(rows.units[order], return_index=True)[1]]
        return rows[np.sort(order[: self.size])]


@dataclass(eq=False)
class Stratum(Generic[Keyed]):
    """One class's row count, total weight and sampled rows."""

    rows: int
    weight: float
    sample: Reservoir[Keyed]
    spare: Reservoir[Keyed]
    """With groups, one row of each; otherwise the first rows, whose neighbours are those in the file."""
    moments: Moments | None = None
    """The moments of the raw columns, for as long as every cell has been a number."""

    @classmethod
    def of(
        cls,
        rows: Keyed,
        members: Ints,
        weights: Floats | None,
        size: int,
        *,
        grouped: bool,
        key_limits: tuple[int, int] = (LAST_KEY, LAST_KEY),
    ) -> "Stratum[Keyed]":
        """The stratum of one batch's ``members``. Rows above earlier batches' ``key_limits`` can no longer enter."""
        sample = Reservoir[Keyed](size, key_limit=key_limits[0])
        sample.add(rows, members)
        if grouped:
            spare = Reservoir[Keyed](size, by="units")
            spare.add(rows, members)
        else:
            spare = Reservoir[Keyed](LEADING_ROWS, by="places", key_limit=key_limits[1])
            spare.add(rows, members[:LEADING_ROWS])
        weight = len(members) if weights is None else weights[members].sum()
        return cls(len(members), float(weight), sample, spare)

    def merge(self, other: "Stratum[Keyed]") -> None:
        """Add another batch's counts, samples and moments to these, in place."""
        self.rows += other.rows
        self.weight += other.weight
        self.sample.merge(other.sample)
        self.spare.merge(other.spare)
        self.moments = self.moments.merge(other.moments) if self.moments and other.moments else None


def sampled_examples(strata: Sequence[Stratum[Keyed]], *, grouped: bool) -> tuple[Keyed, Examples]:
    """The sampled rows in the table's order, with their stratum's place as their code. They have no features yet."""
    parts, codes, spare, key_limits = [], [], [], []
    for code, stratum in enumerate(strata):
        key_limits.append(LAST_KEY)
        if not stratum.rows:
            continue

        sample = stratum.sample.rows()
        found = [sample]
        if len(sample) < stratum.rows:
            others = stratum.spare.rows()
            found.append(others[np.flatnonzero(~np.isin(others.places, sample.places))])
            lowest_units = (others if grouped else sample).units
            if len(lowest_units) >= stratum.sample.size:
                key_limits[code] = int(lowest_units.max())

        parts += found
        count = sum(map(len, found))
        codes.append(np.full(count, code, np.uint8))
        spare.append(np.arange(count) >= len(sample))

    rows = joined(parts)
    order = np.argsort(rows.places)
    rows = rows[order]
    return rows, Examples(
        np.concatenate(codes)[order],
        groups=rows.units if grouped else None,
        source=FeatureSource(),
        places=np.arange(len(rows)),
        keys=rows.keys,
        table_totals=tuple(stratum.weight for stratum in strata),
        key_limits=tuple(key_limits),
        spare=np.concatenate(spare)[order],
    )


def occurrences(examples: Examples, size: int) -> tuple[Ints, Examples]:
    """Repeat each row as often as its weight counts, and keep a random sample of about ``size`` of each class.

    It returns the index of each occurrence's row, and the occurrences as independent examples.
    """
    generator = np.random.default_rng(int(examples.keys[0]))
    shares = np.minimum(size / np.maximum(examples.table_totals, 1), 1.0)
    counts = generator.binomial(examples.frequencies.astype(np.int64), shares[examples.codes])
    rows = np.repeat(np.arange(len(examples)), counts)

    # These are the keys that the occurrences would have had, had those with the lowest keys been kept.
    key_limits = np.array([min(int(share * 2**64), LAST_KEY) for share in shares], np.uint64)
    keys = generator.integers(key_limits[examples.codes[rows]], dtype=np.uint64, endpoint=True)
    return rows, replace(examples[rows], weights=None, keys=keys, key_limits=tuple(key_limits.tolist()))


def sampled_matrix(matrix: Matrix, codes: Array, seed: int, groups: Keys | None, size: int) -> Examples:
    """Examples that sample ``size`` rows of each class of a matrix. A final fit can still use every row."""
    whole = Examples.of(matrix, codes, seed, groups)
    if max(whole.table_totals) <= size:
        return whole

    rows, grouped = KeyedRows(whole.places, whole.keys, whole.units), groups is not None
    members = [np.flatnonzero(codes == code) for code in (NEGATIVE, POSITIVE)]
    drawn, examples = sampled_examples(
        [Stratum.of(rows, own, None, size, grouped=grouped) for own in members], grouped=grouped
    )
    source = _SampledMatrix(matrix.X, matrix.signs, codes=codes, keys=whole.keys, units=whole.units)
    return replace(examples, source=source, places=drawn.places)


@dataclass(frozen=True, eq=False, kw_only=True)
class _SampledMatrix(Matrix):
    codes: Array
    keys: Keys
    units: Keys

    def every_row(self, train: Examples, sample: Sample, left_out: Exclusion) -> Rows:
        everyone = Sample(self.X, self.codes)
        if left_out:
            everyone = everyone[~left_out.covers(self.units, Cases(self.codes))]
        return Sampled(everyone, sample)

    def more_rows(self, train: Examples, sample: Sample, left_out: Exclusion, key_limits: Keys) -> Sample:
        rows = (self.keys <= key_limits[self.codes]) & ~left_out.covers(self.units, Cases(self.codes))
        return Sample(self.X[rows], self.codes[rows])

    def scored_extra(self, train: Examples, extra: ExtraHoldout, scorer: Scoring) -> tuple[ScoredCases, Keys]:
        rows = extra.covers(self.keys, self.codes)
        return ScoredCases(self.codes[rows], scores=scorer(self.X[rows])), self.keys[rows]
