"""Ways to divide rows into train, validation and holdout rows: at random, by cluster or in time."""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.objective import Objective
from rocfront.core.deciding.quota import LEAST_TO_FIT, Quota, TooFewToCertifyError
from rocfront.core.ground.arrays import Floats, Ints, part_of
from rocfront.core.ground.keys import LAST_KEY, folds, lowest, scramble
from rocfront.core.ground.quantiles import quantile_bins
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED
from rocfront.core.splitting.examples import Examples, Exclusion, ExtraHoldout, runs_of

N_FOLDS = 5
# With time, the rows held out are the freshest, which the fit can least spare.
_LATEST_SHARE = 0.3
# Of scores that were not fitted here, the share that plans a test instead of taking it.
_VALIDATION_SHARE = 0.2
_JUDGING_SHARE = 0.1
# The rest of a large table's rows are left to the fit.
_MOST_EXTRA_SHARE = 0.35


@dataclass(frozen=True, eq=False)
class Split:
    """The indices of the train and holdout rows. The validation rows are the train rows, scored out of fold."""

    train: Ints
    counted: Ints
    """The rows on which a limit's errors are counted: the holdout rows that it is about, and any unlabelled ones."""
    holdout: Ints
    """The labelled rows that the score never sees."""
    exclusion: Exclusion = field(default_factory=Exclusion)
    """How to recognise the holdout rows in a later pass over the table."""
    judges: bool = False
    """Whether the holdout rows give the rates that are stated, whatever the splitter."""
    mixed: Ints | None = None
    """Those of the counted rows that are a random sample of both classes together, if any test takes one."""

    def with_judges(self, examples: Examples) -> "Split":
        """Also hold out a tenth of each class that no test counts, on which to measure the rates that are stated."""
        judged = []
        for code in (NEGATIVE, POSITIVE):
            units = np.unique(examples.units[examples.in_sample & (examples.codes == code)])
            judged.append(np.setdiff1d(units, self.exclusion.units)[: round(_JUDGING_SHARE * len(units))])
        exclusion = Exclusion(np.unique(np.concatenate([self.exclusion.units, *judged])))
        return replace(split_off(examples, self.counted, exclusion, "held-out rows"), judges=True, mixed=self.mixed)

    def with_extra(self, examples: Examples, quotas: list[Quota]) -> "Split":
        """Also hold out some of the rows that a large table has beyond its sample, for the tests to count."""
        totals = np.array(examples.table_totals)
        unsampled = 1 - np.array(examples.key_limits, float) / LAST_KEY
        shares = np.zeros(UNLABELLED + 1)
        for quota in quotas:
            only_class = quota.rate.only_class
            kinds = list(range(len(totals))) if only_class is None else [only_class]
            is_of_any_kind = np.isin(examples.codes, kinds)
            members = totals[kinds].sum() * quota.members(examples)[is_of_any_kind].mean()
            share = min(quota.ample / max(members, 1), _MOST_EXTRA_SHARE, unsampled[kinds].min())
            shares[kinds] = np.maximum(shares[kinds], share)
        if not shares.any():
            return self

        floors = np.array([LAST_KEY - int(share * LAST_KEY) for share in shares], np.uint64)
        floors[: len(totals)] = np.maximum(floors[: len(totals)], np.array(examples.key_limits, np.uint64))
        return replace(self, exclusion=replace(self.exclusion, extra=ExtraHoldout(floors)))


@dataclass(frozen=True, eq=False)
class Fold:
    """The indices of one cross-validation fold's training and test rows."""

    train: Ints
    test: Ints


class Splitter:
    """A way to divide examples into holdout rows, train rows and cross-validation folds."""

    judges_on_holdout: ClassVar[bool] = False
    """Whether the holdout rows, where they have both classes, give the rates that are stated."""

    @property
    def must_hold_out(self) -> bool:
        """Whether the user has asked for holdout rows, so that cross-validation may not replace them."""
        return False

    def hold_out(self, examples: Examples, objective: Objective, guarantee: Guarantee) -> Split:
        """Set aside the rows that certifying ``objective`` with ``guarantee`` takes."""
        raise NotImplementedError

    def keep_all(self, examples: Examples) -> Split:
        """The split that holds nothing out: every sampled row is fitted."""
        nobody = np.empty(0, np.intp)
        return Split(np.flatnonzero(examples.in_sample), nobody, nobody)

    def folds(self, examples: Examples) -> tuple[Examples, list[Fold]]:
        """The examples that the folds index, and the folds: none by default, or if the rows are too few."""
        return examples, []


def countable_rows(examples: Examples, objective: Objective, guarantee: Guarantee) -> tuple[Ints, Ints | None]:
    """The indices of every row that a limit's test could count, and of those for a mixed test. Too few are refused."""
    pools = examples.pools(objective, guarantee)
    for quota, pool in pools:
        if len(pool) < quota.least_to_try and not quota.is_a_reserve:
            raise quota.lacking(len(pool))
    return _joined(pools)


def _joined(chosen: list[tuple[Quota, Ints]]) -> tuple[Ints, Ints | None]:
    """The rows that were chosen for any quota; and those chosen for a mixed one, if there is such a quota."""
    mixed = [rows for quota, rows in chosen if quota.is_mixed]
    every = np.unique(np.concatenate([np.empty(0, np.intp), *(rows for _, rows in chosen)]))
    return every, np.unique(np.concatenate(mixed)) if mixed else None


def _wanted_pools(examples: Examples, objective: Objective, guarantee: Guarantee) -> list[tuple[Quota, Ints]]:
    return [(quota, pool) for quota, pool in examples.pools(objective, guarantee) if quota.is_wanted(len(pool))]


def split_off(examples: Examples, counted: Ints, exclusion: Exclusion, what: str) -> Split:
    """Hold out the rows that ``exclusion`` covers, and train on the rest. ``what`` names the former in a refusal."""
    covered = exclusion.covers(examples.units, examples)
    train = np.flatnonzero(~covered & examples.in_sample)
    if np.bincount(examples.codes[train], minlength=2)[examples.classes].min() < LEAST_TO_FIT:
        raise TooFewToCertifyError(f"The {what} hold nearly every row of one class, which leaves too few to fit.")
    return Split(train, counted, np.flatnonzero(covered & (examples.codes != UNLABELLED)), exclusion)


@dataclass(frozen=True)
class RandomSplitter(Splitter):
    """Random splits, made by the rows' keys. The rows of a group share a key, and so stay together."""

    holdout: float | None = None
    """How many rows, or what share, to hold out, if not the guarantee's own choice."""
    n_folds: int = N_FOLDS

    @property
    def must_hold_out(self) -> bool:
        """Whether the size of the holdout was given."""
        return self.holdout is not None

    def hold_out(self, examples: Examples, objective: Objective, guarantee: Guarantee) -> Split:
        """For each quota, hold out a random sample of the units that could fill it."""
        pools, units = _wanted_pools(examples, objective, guarantee), examples.units
        chosen = [
            (quota, pool[lowest(units[pool], quota.holdout_size(len(pool), self.holdout))]) for quota, pool in pools
        ]
        if len({quota.is_mixed for quota, _ in pools}) > 1 and examples.sampling.is_clustered:
            # A group has rows of both classes. Holding out more groups for one class would bias the other's test.
            last = max(units[rows].max() for _, rows in chosen)
            chosen = [(quota, pool[units[pool] <= last]) for quota, pool in pools]
        counted, mixed = _joined(chosen)
        split = split_off(examples, counted, Exclusion(units[counted]), f"held-out {examples.unit_name}")
        return replace(split, mixed=mixed)

    def folds(self, examples: Examples) -> tuple[Examples, list[Fold]]:
        """Stratified folds. Autocorrelated rows stay together in runs.

        Without groups, a row's frequency weight is shared among the folds.
        """
        if not self.n_folds:
            return examples, []
        fold = folds(examples.codes, examples.units, self.n_folds)
        if examples.order is not None:
            fold = runs_of(examples, 2 * self.n_folds) % self.n_folds
        if examples.weights is not None and examples.groups is None:
            examples, fold = _shared_out(examples, examples.weights, fold, self.n_folds)
        elif examples.fewest_units() < self.n_folds:
            return examples, []

        found = [Fold(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(self.n_folds)]
        if not all(_can_fit(examples, each.train, 1) and each.test.size for each in found):
            return examples, []
        return examples, found


def _shared_out(examples: Examples, counts: Floats, fold: Ints, n_folds: int) -> tuple[Examples, Ints]:
    """Divide each row's frequency weight among the folds, as the rows that it stands for would be divided."""
    copies = np.maximum(np.floor(counts) - 1, 0).astype(np.int64)
    generator = np.random.default_rng(int(examples.keys[0]))
    shares = generator.multinomial(copies, np.full(n_folds, 1 / n_folds)).astype(float)
    shares[np.arange(len(examples)), fold] += counts - copies
    lines, pieces_fold = np.nonzero(shares)
    return replace(examples[lines], weights=shares[lines, pieces_fold]), pieces_fold


def _can_fit(examples: Examples, rows: Ints, least: float) -> bool:
    return bool(np.bincount(examples.codes[rows], part_of(examples.weights, rows), 2)[examples.classes].min() > least)


class TimeSplitter(Splitter):
    """The latest rows certify, and each fold is fitted on the rows before its own."""

    judges_on_holdout = True

    def hold_out(self, examples: Examples, objective: Objective, guarantee: Guarantee) -> Split:
        """Hold out every row from the latest time that fills all the quotas."""
        times = _times(examples)
        pools = _wanted_pools(examples, objective, guarantee)
        since = math.inf
        for quota, pool in pools:
            size = quota.holdout_size(len(pool), most_share=_LATEST_SHARE)
            since = min(since, float(np.sort(times[pool])[-size]))

        counted, mixed = _joined([(quota, pool[times[pool] >= since]) for quota, pool in pools])
        split = split_off(examples, counted, Exclusion(examples.units[counted], since), "latest rows")
        return replace(split, mixed=mixed)

    def folds(self, examples: Examples) -> tuple[Examples, list[Fold]]:
        """Expanding-window folds: each period is tested by a fit to the earlier rows of other groups."""
        period = quantile_bins(_times(examples), N_FOLDS + 1)
        # A group that lasts is tested in one period only, or no other would be left to fit.
        chosen = examples.independent(None)
        found = []
        for k in np.unique(period)[1:]:
            train = np.flatnonzero(period < k)
            test = np.flatnonzero((period == k) & np.isin(examples.units, examples.units[chosen[period[chosen] == k]]))
            if examples.groups is not None:
                train = train[~np.isin(examples.units[train], examples.units[test])]
            if test.size and _can_fit(examples, train, N_FOLDS - 1):
                found.append(Fold(train, test))

        tested = np.concatenate([fold.test for fold in found] or [np.empty(0, np.intp)])
        return examples, found if _can_fit(examples, tested, 1) else []


def _times(examples: Examples) -> Floats:
    if examples.times is None:
        raise ValueError("Only rows with times can be split in time.")
    return examples.times


class NothingToFit(Splitter):
    """The splitter for a score that is already made. Every row is a holdout row, but for any that plan a test."""

    judges_on_holdout = True

    def hold_out(self, examples: Examples, objective: Objective, guarantee: Guarantee) -> Split:
        """Certify on every eligible row, but for a random fifth if the objective plans its test on validation rows."""
        sampled = np.flatnonzero(examples.in_sample)
        is_validation = np.zeros(len(examples), bool)
        if objective.plans_on_validation:
            is_validation = scramble(examples.units, 1) < _VALIDATION_SHARE * LAST_KEY
        rest = np.flatnonzero(~is_validation)
        counted, mixed = countable_rows(examples[rest], objective, guarantee)
        train = sampled[is_validation[sampled]]
        return Split(train, rest[counted], sampled, mixed=None if mixed is None else rest[mixed])
