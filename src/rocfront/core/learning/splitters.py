"""Which rows fit, which validate and which certify: at random, by group or in time."""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.limit import LEAST_TO_FIT, Demand, Limit, TooFewToCertifyError
from rocfront.core.ground.arrays import Floats, Ints, midranks, part_of
from rocfront.core.ground.keys import LAST_KEY, folds, lowest, scramble
from rocfront.core.learning.cohort import Cohort, Exclusion

N_FOLDS = 5
# With time, the rows held out are the freshest, which the fit can least spare.
_LATEST_SHARE = 0.3
# Of scores that were not fitted here, the share that plans a test instead of taking it.
_GUIDE_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Holdout:
    """A cohort's rows by their job."""

    fitting: Ints
    certifying: Ints
    unseen: Ints
    """The rows that the score has never seen: those that certify, and any that went with them."""
    exclusion: Exclusion = field(default_factory=Exclusion)


@dataclass(frozen=True, eq=False)
class Fold:
    train: Ints
    test: Ints


class Splitter:
    judges_on_unseen: ClassVar[bool] = False
    """Whether the unseen rows, where they have both classes, give the rates that are stated."""

    def hold_out(self, cohort: Cohort, limit: Limit, guarantee: Guarantee) -> Holdout:
        raise NotImplementedError

    def keep_all(self, cohort: Cohort) -> Holdout:
        nobody = np.empty(0, np.intp)
        return Holdout(np.flatnonzero(cohort.in_sample), nobody, nobody)

    def folds(self, cohort: Cohort) -> tuple[Cohort, list[Fold]]:
        """The rows as the folds number them, and the folds: none if the rows are too few."""
        return cohort, []


def demands_on(cohort: Cohort, limit: Limit, guarantee: Guarantee) -> list[tuple[Demand, Ints]]:
    """Each of the limit's demands, with the rows that could meet it."""
    demands = [demand.in_groups() if cohort.grouped else demand for demand in limit.demands(guarantee)]
    return [(demand, cohort.pool(limit, demand)) for demand in demands]


def certifying_rows(cohort: Cohort, limit: Limit, guarantee: Guarantee) -> Ints:
    """Every row that could certify, refusing too few."""
    pools = demands_on(cohort, limit, guarantee)
    for demand, pool in pools:
        if len(pool) < demand.least_to_try:
            raise demand.lacking(len(pool))
    return np.unique(np.concatenate([pool for _, pool in pools]))


def _holdout(cohort: Cohort, certifying: Ints, exclusion: Exclusion, what: str) -> Holdout:
    covered = exclusion.covers(cohort.units, cohort.times)
    fitting = np.flatnonzero(~covered & cohort.in_sample)
    if np.bincount(cohort.codes[fitting], minlength=2).min() < LEAST_TO_FIT:
        raise TooFewToCertifyError(f"The {what} hold nearly every row of one class, which leaves too few to fit.")
    return Holdout(fitting, certifying, np.flatnonzero(covered), exclusion)


@dataclass(frozen=True)
class RandomSplitter(Splitter):
    """By the rows' keys. The rows of a group share one, and so stay together."""

    holdout: float | None = None
    """How many rows, or what share, to hold out, if not the guarantee's own choice."""
    n_folds: int = N_FOLDS

    def hold_out(self, cohort: Cohort, limit: Limit, guarantee: Guarantee) -> Holdout:
        chosen = []
        for demand, pool in demands_on(cohort, limit, guarantee):
            size = demand.holdout_size(len(pool), self.holdout)
            chosen.append(pool[lowest(cohort.units[pool], size)])
        certifying = np.sort(np.concatenate(chosen))
        return _holdout(cohort, certifying, Exclusion(cohort.units[certifying]), f"held-out {cohort.unit_name}")

    def folds(self, cohort: Cohort) -> tuple[Cohort, list[Fold]]:
        if not self.n_folds:
            return cohort, []
        fold = folds(cohort.codes, cohort.units, self.n_folds)
        if cohort.weights is not None and not cohort.grouped:
            cohort, fold = _shared_out(cohort, cohort.weights, fold, self.n_folds)
        elif cohort.fewest_units() < self.n_folds:
            return cohort, []

        found = [Fold(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(self.n_folds)]
        if not all(_can_fit(cohort, each.train, 1) and each.test.size for each in found):
            return cohort, []
        return cohort, found


def _shared_out(cohort: Cohort, counts: Floats, fold: Ints, n_folds: int) -> tuple[Cohort, Ints]:
    """A line that stands for several rows is shared among the folds, as those rows would be."""
    copies = np.maximum(np.floor(counts) - 1, 0).astype(np.int64)
    generator = np.random.default_rng(int(cohort.keys[0]))
    shares = generator.multinomial(copies, np.full(n_folds, 1 / n_folds)).astype(float)
    shares[np.arange(len(cohort)), fold] += counts - copies
    lines, pieces_fold = np.nonzero(shares)
    return replace(cohort[lines], weights=shares[lines, pieces_fold]), pieces_fold


def _can_fit(cohort: Cohort, rows: Ints, least: float) -> bool:
    return bool(np.bincount(cohort.codes[rows], part_of(cohort.weights, rows), 2).min() > least)


class TimeSplitter(Splitter):
    """The latest rows certify, and each fold is fitted on the rows before its own."""

    judges_on_unseen = True

    def hold_out(self, cohort: Cohort, limit: Limit, guarantee: Guarantee) -> Holdout:
        times = _times(cohort)
        pools = demands_on(cohort, limit, guarantee)
        since = math.inf
        for demand, pool in pools:
            size = demand.holdout_size(len(pool), most_share=_LATEST_SHARE)
            since = min(since, float(np.sort(times[pool])[-size]))

        candidates = np.unique(np.concatenate([pool for _, pool in pools]))
        certifying = candidates[times[candidates] >= since]
        return _holdout(cohort, certifying, Exclusion(cohort.units[certifying], since), "latest rows")

    def folds(self, cohort: Cohort) -> tuple[Cohort, list[Fold]]:
        period = periods(_times(cohort), N_FOLDS + 1)
        found = []
        for k in np.unique(period)[1:]:
            train = np.flatnonzero(period < k)
            test = np.flatnonzero(period == k)
            if cohort.grouped:
                train = train[~np.isin(cohort.units[train], cohort.units[test])]
            if _can_fit(cohort, train, N_FOLDS - 1):
                found.append(Fold(train, test))

        tested = np.concatenate([fold.test for fold in found] or [np.empty(0, np.intp)])
        return cohort, found if _can_fit(cohort, tested, 1) else []


def periods(times: Floats, count: int) -> Ints:
    """Each row's place among up to ``count`` runs of time with about as many rows each. Ties stay together."""
    return np.minimum((midranks(times) * count / len(times)).astype(np.intp), count - 1)


def _times(cohort: Cohort) -> Floats:
    if cohort.times is None:
        raise ValueError("Only rows with times can be split in time.")
    return cohort.times


class NothingToFit(Splitter):
    """For a score that is already made: every row certifies, but any that the limit takes to plan its test."""

    judges_on_unseen = True

    def hold_out(self, cohort: Cohort, limit: Limit, guarantee: Guarantee) -> Holdout:
        everyone = np.flatnonzero(cohort.in_sample)
        guiding = np.zeros(len(cohort), bool)
        if limit.needs_guide:
            guiding = scramble(cohort.units, 1) < _GUIDE_SHARE * LAST_KEY
        rest = np.flatnonzero(~guiding)
        certifying = rest[certifying_rows(cohort[rest], limit, guarantee)]
        return Holdout(everyone[guiding[everyone]], certifying, everyone)
