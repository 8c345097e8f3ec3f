"""Scores of rows by fits that never saw them, on a scale that carries over from one fit to another."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import special

from rocfront.core.arrays import Array, Bools, Floats, Ints
from rocfront.core.objectives import Cap, Constrained, Objective
from rocfront.core.progress import tracked
from rocfront.core.roc import ROUNDING, Roc
from rocfront.core.splits import Keys, folds

N_FOLDS = 5

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Data:
    """Rows in memory that can be split. Rows that share a key belong together.

    ``encode(train, shown)`` learns any encoding from the rows ``train`` alone, and returns the matrix of ``shown``.
    """

    encode: Callable[[Ints, Ints | slice], Array]
    codes: Array
    keys: Keys
    weights: Floats | None = None

    @classmethod
    def of(cls, X: Array, codes: Array, keys: Keys) -> "Data":
        return cls(lambda train, shown: X[shown], codes, keys)

    def __len__(self) -> int:
        return len(self.codes)

    def prepare(self, train: Ints) -> Array:
        """All the rows, encoded as ``train`` suggests."""
        return self.encode(train, slice(None))

    def subset(self, index: Ints) -> "Data":
        weights = None if self.weights is None else self.weights[index]
        codes, keys = self.codes[index], self.keys[index]
        return Data(lambda train, shown: self.encode(index[train], index[shown]), codes, keys, weights)

    @property
    def splittable(self) -> bool:
        """Whether each class has a row, or a group, for every fold, and enough weight without it."""
        if any(len(np.unique(self.keys[self.codes == code])) < N_FOLDS for code in (0, 1)):
            return False
        fold, weights = self.folds(), np.ones(len(self)) if self.weights is None else self.weights
        return all(np.bincount(self.codes, weights * (fold != k), 2).min() > 1 for k in range(N_FOLDS))

    def folds(self) -> Ints:
        return folds(self.codes, self.keys, N_FOLDS)

    def each_fold(
        self, function: Callable[[Ints], Result], mapper: Callable[..., Iterable[Result]] = map
    ) -> list[Result]:
        """``function(training rows)`` for each fold."""
        fold = self.folds()
        results = mapper(function, [np.flatnonzero(fold != k) for k in range(N_FOLDS)])
        return list(tracked(results, "Cross-validating", N_FOLDS))


@dataclass(frozen=True)
class Scale:
    """``z = (score - centre) / spread``, set by a fit's own training scores."""

    centre: float
    spread: float

    @classmethod
    def of(cls, scores: Floats, codes: Array, objective: Objective) -> "Scale":
        """Centred on the capped class, or between the classes. Medians, since scores have long tails."""
        classes = [objective.capped_class] if isinstance(objective, Cap) else [0, 1]
        return cls(float(np.mean([np.median(scores[codes == code]) for code in classes])), robust_spread(scores))

    def standard(self, scores: Any) -> Any:
        return (scores - self.centre) / self.spread

    def original(self, z: Any) -> Any:
        return self.centre + z * self.spread


def robust_spread(scores: Floats) -> float:
    """A standard deviation that a few far scores cannot inflate; 1 if the scores are all the same."""
    tail = len(scores) // 50
    ends = np.partition(scores, [tail, -1 - tail])[[tail, -1 - tail]]
    for values in (np.clip(scores, *ends), scores):
        if (spread := float(values.std())) > ROUNDING * np.abs(values).max():
            return spread
    return 1.0


@dataclass(frozen=True, eq=False)
class Validation:
    """Out-of-fold ``scores`` on the standard scale, and each fold's own decision for the same rows."""

    scores: Floats
    flagged: Bools
    codes: Array
    keys: Keys
    fold: Ints
    weights: Floats | None

    @classmethod
    def of(cls, data: Data, fold_scores: Iterable[Floats], objective: Objective) -> "Validation":
        """``fold_scores`` holds, for each fold, the scores of all rows by the fit that left that fold out."""
        fold, standard, flagged = data.folds(), np.empty(len(data)), np.empty(len(data), bool)
        for k, scores in enumerate(fold_scores):
            unseen = fold == k
            standard[unseen] = Scale.of(scores[~unseen], data.codes[~unseen], objective).standard(scores[unseen])
            flagged[unseen] = scores[unseen] > 0
        return cls(standard, flagged, data.codes, data.keys, fold, data.weights)

    def roc(self, rows: Bools | slice = slice(None)) -> Roc:
        weights = None if self.weights is None else self.weights[rows]
        return Roc.of(self.scores[rows], self.codes[rows], weights, resolution=ROUNDING)

    def threshold(self, objective: Objective, rows: Bools | slice = slice(None)) -> float:
        """Where these scores best meet ``objective``, on the standard scale."""
        roc = self.roc(rows)
        if isinstance(objective, Constrained):
            return roc.threshold(objective)
        # The least of a jagged cost falls wherever noise puts it, so blur each class's scores first.
        candidates = roc.thresholds[np.unique(np.searchsorted(roc.fpr + roc.tpr, np.linspace(0, 2, 400)))]
        scores, codes = self.scores[rows], self.codes[rows]
        errors = []
        for code in (0, 1):
            own = np.quantile(scores[codes == code], (np.arange(n := min(np.sum(codes == code), 4000)) + 0.5) / n)
            width = 0.8 * min(robust_spread(own), robust_spread(scores)) * np.sum(codes == code) ** -0.25
            errors.append(special.ndtr((own - candidates[:, None]) * (1 - 2 * code) / width).mean(axis=1))
        return float(candidates[np.argmin(objective.loss(errors[0], errors[1], roc.prevalence))])

    def crossed(self, objective: Objective) -> Bools:
        """Each row's decision at a threshold chosen without its fold."""
        return self.scores > np.array([self.threshold(objective, self.fold != k) for k in range(N_FOLDS)])[self.fold]
