"""Rows as a decision sees them: a score and a class for each."""

from dataclasses import dataclass, replace

import numpy as np

from rocfront.core.decisions.roc import Roc
from rocfront.core.ground.arrays import ROUNDING, Array, Floats, Ints, joined, part_of
from rocfront.core.ground.keys import Keys

CLASS_NAMES = ("negatives", "positives")


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """``codes`` are 0 for a negative and 1 for a positive."""

    scores: Floats
    codes: Array
    weights: Floats | None = None
    segments: Ints | None = None
    """Each row's segment, numbered from 0; -1 for none that is known."""
    groups: Keys | None = None
    """Rows that share a key here are not independent."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Array) -> "ScoredRows":
        return ScoredRows(
            self.scores[rows],
            self.codes[rows],
            part_of(self.weights, rows),
            part_of(self.segments, rows),
            part_of(self.groups, rows),
        )

    def followed_by(self, other: "ScoredRows") -> "ScoredRows":
        return ScoredRows(
            joined(self.scores, other.scores),
            joined(self.codes, other.codes),
            joined(self.weights, other.weights),
            joined(self.segments, other.segments),
            joined(self.groups, other.groups),
        )

    @property
    def frequencies(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def totals(self) -> Floats:
        """The weighted number of rows in each class."""
        return np.bincount(self.codes, self.weights, 2).astype(float)

    def of_class(self, code: int) -> "ScoredRows":
        return self[self.codes == code]

    def roc(self) -> Roc:
        return Roc.of(self.scores, self.codes, self.weights, resolution=ROUNDING)

    def mirrored(self) -> "ScoredRows":
        """With the classes swapped and the scores reversed."""
        return replace(self, scores=-self.scores, codes=1 - self.codes)

    def at_prevalence(self, prevalence: float) -> "ScoredRows":
        """Weighted so that the positives have this share, with the same weight in all."""
        totals = self.totals
        growth = np.array([1 - prevalence, prevalence]) * totals.sum() / np.maximum(totals, 1e-300)
        if np.allclose(growth, 1, rtol=1e-9, atol=0):
            return self
        return replace(self, weights=self.frequencies * growth[self.codes])
