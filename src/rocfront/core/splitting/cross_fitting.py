"""Cross-fitting: features that are learnt from labels, without any row's own label leaking into its own feature.

A merchant's fraud rate predicts the rows that it was computed from far better than it will predict new ones. So each
training row gets the value from the other folds, and only new rows get the value from all of them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Array, Bools, Floats, Ints
from rocfront.core.ground.keys import folds, scramble
from rocfront.core.ground.quantiles import quantile_bins
from rocfront.core.measuring.cases import UNLABELLED, Cases
from rocfront.core.splitting.examples import Examples, runs_of

N_INNER_FOLDS = 5

_INNER_SALT = 7
_FOLDS_TO_RECUR = 3
# How many rows the prior of a level's share is worth, at least and at most.
_WEAKEST_PRIOR, _STRONGEST_PRIOR = 2.0, 1000.0


@dataclass(frozen=True, eq=False)
class CrossFitting:
    """Training rows, each in one of the inner folds."""

    cases: Cases
    fold: Ints

    @classmethod
    def of(cls, cases: Examples) -> "CrossFitting":
        """Assign rows to folds by random keys, keeping each cluster and each stretch of time or order together."""
        if cases.order is not None and cases.times is None:
            return cls(cases, runs_of(cases, N_INNER_FOLDS))
        if cases.times is None:
            return cls(cases, folds(cases.codes, cases.units, N_INNER_FOLDS, _INNER_SALT))

        stretch = quantile_bins(cases.times, N_INNER_FOLDS)
        _, first, unit = np.unique(cases.units, return_index=True, return_inverse=True)
        return cls(cases, stretch[first][unit])

    def by_lines(self) -> "CrossFitting":
        """A copy in which each row counts as one observation, whatever its weight."""
        if self.cases.weights is None or self.cases.groups is not None:
            return self
        return CrossFitting(replace(self.cases, groups=np.arange(len(self.fold), dtype=np.uint64)), self.fold)

    @property
    def has_labels(self) -> bool:
        """Whether every row has a label, and not all are negatives."""
        return bool((self.cases.codes != UNLABELLED).all() and self.cases.codes.any())

    @cached_property
    def weights(self) -> Floats:
        """The number of observations that each row counts as. With clusters, weights are only relative."""
        weights = self.cases.frequencies
        return weights if self.cases.groups is None else weights / weights.mean()

    @cached_property
    def prevalence(self) -> float:
        """The share of positives, smoothed so that it is never 0 or 1."""
        return float((self.weights @ self.cases.codes + 0.5) / (self.weights.sum() + 1))

    def weights_outside(self, fold: int) -> Floats:
        """The weights for learning one fold's features. A weighted row's extra copies are spread over all the folds."""
        copies = np.maximum(self.weights - 1, 0) if self.cases.groups is None else 0.0
        return copies * (1 - 1 / N_INNER_FOLDS) + (self.weights - copies) * (self.fold != fold)

    def recurring(self, levels: Ints, n_levels: int) -> Bools:
        """Which levels recur, so that what is learnt of them can be validated. Under random folds, all do.

        Folds that are stretches of a series never show a level that comes in one run. Its features would be those of a
        new level in training, and quite different in use. One run may lie across two folds, so it takes three.
        """
        if self.cases.order is None and self.cases.times is None:
            return np.ones(n_levels, bool)
        in_fold = np.array([np.bincount(levels[self.fold == k], minlength=n_levels) > 0 for k in np.unique(self.fold)])
        return in_fold.sum(axis=0) >= min(_FOLDS_TO_RECUR, len(in_fold))

    def _centred(self, values: Floats) -> Floats:
        """Each row's value less its fold's mean, so that the folds' differences in prevalence count for nothing."""
        totals = np.bincount(self.fold, self.weights)
        return values - (np.bincount(self.fold, self.weights * values) / np.maximum(totals, 1e-300))[self.fold]

    def association_z(self, guesses: Floats) -> float:
        """The z-score of the covariance of out-of-fold ``guesses`` with the labels, with a cluster-robust variance."""
        agreement = self.weights * self._centred(guesses) * self._centred(self.cases.codes.astype(float))
        if self.cases.groups is None:
            variance = float(agreement @ (agreement / self.weights))
        else:
            by_group = np.bincount(np.unique(self.cases.groups, return_inverse=True)[1], agreement)
            variance = float(by_group @ by_group)
        return float(agreement.sum() / np.sqrt(variance)) if variance else 0.0


def holders(cases: Cases, rows: Ints, terms: Ints, n_terms: int) -> Floats:
    """Count the rows, or the clusters, that hold each term. Row ``rows[i]`` holds ``terms[i]``, and no pair repeats."""
    if cases.groups is None:
        return np.bincount(terms, cases.frequencies[rows], n_terms).astype(float)
    once = np.unique(cases.groups[rows] ^ scramble(terms, 0), return_index=True)[1]
    return np.bincount(terms[once], minlength=n_terms).astype(float)


def most_frequent(counts: Array, least: float, most: int) -> Ints:
    """The indices of up to ``most`` of the ``counts`` that reach ``least``, from the greatest."""
    enough = np.flatnonzero(counts >= max(least, 1e-9))
    return enough[np.argsort(-counts[enough], kind="stable")[:most]]


@dataclass(frozen=True, eq=False)
class LevelRisks:
    """A target encoding (Micci-Barreca 2001): each level's smoothed log-odds less the overall ones, and its rows."""

    log_odds: Floats
    rows: Floats

    @classmethod
    def cross_fitted(
        cls, levels: Ints, n_levels: int, training: CrossFitting, as_new: Ints | None = None
    ) -> tuple["LevelRisks", "LevelRisks"]:
        """Return the encoding of each level from all the rows, and that of each row from the other folds.

        ``as_new`` holds the level under which each row would be looked up if it were new, where that differs.
        """
        looked_up = levels if as_new is None else as_new
        codes, prevalence = training.cases.codes, training.prevalence

        def counted(weights: Floats) -> tuple[Floats, Floats]:
            positives, rows = (np.bincount(levels, each, n_levels).astype(float) for each in (weights * codes, weights))
            return positives, rows

        positives, rows = counted(training.weights)
        prior = _prior_rows(positives, rows, prevalence)

        def log_odds(positives: Floats, rows: Floats) -> Floats:
            return special.logit((positives + prior * prevalence) / (rows + prior)) - special.logit(prevalence)

        out_of_fold = cls(np.zeros(len(levels)), np.zeros(len(levels)))
        for fold in np.unique(training.fold):
            inside, weights = training.fold == fold, training.weights_outside(fold)
            other_positives, other_rows = (counts[looked_up[inside]] for counts in counted(weights))
            out_of_fold.log_odds[inside] = log_odds(other_positives, other_rows)
            out_of_fold.rows[inside] = other_rows * rows.sum() / max(weights.sum(), 1)
        return cls(log_odds(positives, rows), rows), out_of_fold


def _prior_rows(positives: Floats, rows: Floats, prevalence: float) -> float:
    """The strength, in rows, of a beta prior on the levels' rates, by the method of moments (Kleinman 1973)."""
    positives, rows = positives[rows > 0], rows[rows > 0]
    pearson = np.sum((positives - prevalence * rows) ** 2 / rows) / (prevalence * (1 - prevalence))
    excess = pearson - (len(rows) - 1)
    room = rows.sum() - rows @ rows / rows.sum() - (len(rows) - 1)
    if excess <= 0:
        return _STRONGEST_PRIOR
    return float(np.clip(room / excess - 1, _WEAKEST_PRIOR, _STRONGEST_PRIOR))
