"""What is known of rows besides their features."""

from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Self

import numpy as np

from rocfront.core.ground.arrays import ROUNDING, Array, Floats, Ints
from rocfront.core.ground.keys import Keys
from rocfront.core.measuring.roc import Roc
from rocfront.core.measuring.sampling import Sampling

NEGATIVE, POSITIVE, UNLABELLED = 0, 1, 2
"""The codes of a row's label."""
CLEARED, FLAGGED, UNDECIDED = 0, 1, 2
"""The verdicts that a decision can give a row."""


@dataclass(frozen=True, eq=False)
class Cases:
    """An array for each role that a column can have, with an entry for each row. None means no such column."""

    codes: Array
    """Each row's label: ``NEGATIVE``, ``POSITIVE`` or ``UNLABELLED``."""
    _: KW_ONLY
    weights: Floats | None = None
    """Counts of occurrences; or, with ``groups`` or an ``order``, sampling weights. See ``Sampling``."""
    amounts: Floats | None = None
    """The money at stake in each row."""
    segments: Ints | None = None
    """Numbered from 0, with -1 for a row in no known segment."""
    groups: Keys | None = None
    """Rows that share a key here, such as one patient's, are not independent."""
    times: Floats | None = None
    series: Keys | None = None
    """Rows that share a key here, such as one machine's, share one alarm."""
    order: Ints | None = None
    """Each row's place in a series, if the rows are autocorrelated."""
    usual_tau: float | None = None
    """For rows that are being monitored: the design effect when the rule was fitted."""

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, **{name: values[rows] for name, values in self._arrays().items()})

    def followed_by(self, *others: Self) -> Self:
        """Concatenate these rows and the others'."""
        parts = [self, *others]
        if any(part.weights is not None for part in parts):
            parts = [replace(part, weights=part.frequencies) for part in parts]
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._arrays()
        }
        return replace(self, **joined)

    def _arrays(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if isinstance(values, np.ndarray)}

    def by_role(self) -> dict[str, Any]:
        """The fields of ``Cases`` by name, as keyword arguments for building a subclass."""
        return {role.name: getattr(self, role.name) for role in fields(Cases)}

    def scored(self, scores: Floats) -> "ScoredCases":
        """Attach a score to each row."""
        return ScoredCases(**self.by_role(), scores=scores)

    def of_class(self, code: int) -> Self:
        """The rows with one label."""
        return self[self.codes == code]

    def of_segment(self, segment: int) -> Self:
        """The rows in one segment."""
        return self[np.flatnonzero(self.segments == segment)]

    @property
    def sampling(self) -> Sampling:
        """How the rows were sampled. Every bound and interval asks this what the rows are worth."""
        return Sampling(self.frequencies, self.groups, self.order, self.usual_tau)

    @property
    def are_independent(self) -> bool:
        """Whether no row is known to depend on another."""
        return self.sampling.is_independent

    @property
    def frequencies(self) -> Floats:
        """The weights, or 1 for each row."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def totals(self) -> Floats:
        """The weighted number of negatives, and of positives."""
        return np.bincount(self.codes, self.weights, 2)[:UNLABELLED].astype(float)

    def at_prevalence(self, prevalence: float) -> Self:
        """Reweight the classes so that the positives have this share of an unchanged total weight."""
        totals = self.totals
        growth = np.array([1 - prevalence, prevalence]) * totals.sum() / np.maximum(totals, 1e-300)
        if np.allclose(growth, 1, rtol=1e-9, atol=0):
            return self
        return replace(self, weights=self.frequencies * growth[self.codes])

    def as_weighted_sample(self) -> Self:
        """Take any weights for sampling weights and not for counts, as those that restore a prevalence are."""
        if self.weights is None or not self.are_independent:
            return self
        return replace(self, groups=np.arange(len(self), dtype=np.uint64))

    def per_row(self) -> Self:
        """Scale any sampling weights to a mean of 1, so that a weighted count can be read as a number of rows."""
        if self.weights is None or self.are_independent or not len(self):
            return self
        return replace(self, weights=self.weights / self.weights.mean())

    def per_row_of_class(self) -> Self:
        """Scale any sampling weights to a mean of 1 in each class."""
        if self.weights is None or self.are_independent:
            return self
        means = np.bincount(self.codes, self.weights) / np.maximum(np.bincount(self.codes), 1)
        return replace(self, weights=self.weights / means[self.codes])

    def by_amount(self) -> Self:
        """Reweight each positive by its amount. One that has no amount counts for nothing."""
        assert self.amounts is not None
        worth = np.where(self.codes == POSITIVE, np.nan_to_num(self.amounts), 1.0)
        return replace(self, weights=self.frequencies * worth)

    def counts(self, verdicts: Ints, segments: int = 0) -> Floats:
        """The weighted rows by ``[segment, label, verdict]``. After ``segments`` tables comes one for all the rest."""
        tables = segments + 1
        table = segments if self.segments is None else self.segments % tables
        cells = 9 * table + 3 * self.codes.astype(int) + verdicts
        return np.bincount(cells, self.weights, 9 * tables).astype(float).reshape(tables, 3, 3)


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredCases(Cases):
    """Cases with a score for each row."""

    scores: Floats

    def roc(self) -> Roc:
        """The ROC curve of these scores. Those that differ by rounding alone are tied."""
        return Roc.of(self.scores, self.codes, self.weights, resolution=ROUNDING)

    def mirrored(self) -> "ScoredCases":
        """Swap the classes and negate the scores, which turns a problem of misses into one of false flags."""
        return replace(self, scores=-self.scores, codes=1 - self.codes)
