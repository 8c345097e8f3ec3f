"""Scores of rows by fits that never saw them, on the scale of the final fit; and the rates that they foretell.

A fold's fit has its own scale. Its scores are carried over by rank: one that is above so many of some reference rows
becomes the final fit's score that is above as many of the same rows. So tied rows stay tied, and the saved decision
can be applied to every fold.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from rocfront.core.deciding.decision import Decision
from rocfront.core.ground.arrays import Floats, part_of
from rocfront.core.learning.recipe import Task
from rocfront.core.measuring.bootstrap import Resampled, less_optimism
from rocfront.core.measuring.cases import FLAGGED, NEGATIVE, POSITIVE, ScoredCases
from rocfront.core.measuring.intervals import Estimate, auc_interval, share, share_among, share_of_sum
from rocfront.core.measuring.paired import placements
from rocfront.core.measuring.rate import AMOUNT_CAUGHT
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.splitters import N_FOLDS, Fold

RateSource: TypeAlias = Literal["training", "cross-validated", "held-out", "optimism-corrected"]

# The folds' fits are not the final one. So a rate's interval is widened for a threshold that is off by this many
# standard errors of the other class's rate.
_SLIP = 1.0
# For the AUC, which has no threshold, an out-of-fold row counts as this much of one that the final fit scored.
_OUT_OF_FOLD_DISCOUNT = 0.75


@dataclass(frozen=True, eq=False)
class Performance:
    """A decision's confusion matrix and rates, measured on training, cross-validated or held-out rows."""

    source: RateSource
    rows: ScoredCases
    """With the margins as their scores."""
    counts: Floats
    """The rows of each class (down) with each verdict (across)."""
    fpr: Estimate
    tpr: Estimate
    headroom: float = 0.0
    """What the saved rule's AUC may have gained from the rows that each fold's fit lacked."""
    amount_caught: Estimate | None = None
    """The flagged rows' share of the positives' money, if rows have amounts."""

    @classmethod
    def counted(
        cls,
        source: RateSource,
        decision: Decision,
        rows: ScoredCases,
        counts: Floats | None = None,
        money: Floats | None = None,
    ) -> "Performance":
        """The performance on ``rows``, or from the ``counts`` and ``money`` of a larger set that they stand for."""
        counts = decision.counts(rows) if counts is None else counts
        margins = replace(rows, scores=decision.margins(rows.scores, rows.segments))
        fpr, tpr = (flagged_share(counts[code], margins.of_class(code)) for code in (0, 1))
        return cls(source, margins, counts, fpr, tpr, amount_caught=amount_caught(margins, money))

    def corrected(self, choice: Resampled) -> "Performance":
        """Take off the rates the optimism of a threshold that these very rows chose."""
        negatives, positives = self.effective_sizes
        fpr = less_optimism(self.fpr.value, choice.fpr_optimism, negatives)
        tpr = less_optimism(self.tpr.value, choice.tpr_optimism, positives)
        return replace(self, source="optimism-corrected", fpr=fpr, tpr=tpr)

    def for_the_final_fit(self, seen: "Performance", folds: int) -> "Performance":
        """Widen cross-validated intervals for the final fit, whose performance on its own train rows is ``seen``."""
        negatives, positives = self.rows.of_class(NEGATIVE), self.rows.of_class(POSITIVE)

        def widened(caught: Estimate, own: ScoredCases, when_seen: Estimate) -> Estimate:
            return with_room(_slipped(caught, own, negatives), when_seen.value, folds)

        money = self.amount_caught
        if money is not None and seen.amount_caught is not None:
            money = widened(money, positives.by_amount(), seen.amount_caught)
        fpr, tpr = _slipped(self.fpr, negatives, positives), widened(self.tpr, positives, seen.tpr)
        return replace(self, fpr=fpr, tpr=tpr, amount_caught=money)

    @cached_property
    def auc(self) -> Estimate:
        """The AUC with its 95% interval, widened for dependent rows and for out-of-fold scores."""
        roc = self.rows.roc()
        share = _OUT_OF_FOLD_DISCOUNT if self.source == "cross-validated" else 1.0
        plain = auc_interval(roc, (share * self.effective_sizes[0], share * self.effective_sizes[1]))
        return Estimate(plain.value, plain.low, min(plain.high + self.headroom, 1.0))

    @cached_property
    def effective_sizes(self) -> tuple[float, float]:
        """Each class's effective sample size: how many independent rows would tell as much."""
        return effective_sizes(self.rows)


def effective_sizes(rows: ScoredCases) -> tuple[float, float]:
    """How many independent negatives, and how many positives, would tell as much about the ranking as ``rows`` do."""
    if rows.are_independent:
        return float(rows.totals[NEGATIVE]), float(rows.totals[POSITIVE])

    # A row matters by how it ranks among the other class. How it ranks within its own class does not.
    values = placements(rows)
    negatives, positives = (
        rows.of_class(code).sampling.effective_size(values[rows.codes == code]) for code in (NEGATIVE, POSITIVE)
    )
    return negatives, positives


def flagged_share(verdicts: Floats, margins: ScoredCases) -> Estimate:
    """One class's share of positive verdicts, with an interval that is adjusted for clusters and autocorrelation."""
    count = float(verdicts.sum())
    if margins.are_independent:
        return share(verdicts[FLAGGED], count)
    rows = margins.sampling.effective_size(margins.scores > 0)
    return share_among(float(verdicts[FLAGGED] / count), rows)


def amount_caught(margins: ScoredCases, money: Floats | None) -> Estimate | None:
    """The share of the money caught. Its interval comes from the rows, and its value from any ``money``."""
    if margins.amounts is None:
        return None
    positives = margins.of_class(POSITIVE)
    amounts, is_flagged = positives.by_amount().frequencies, positives.scores > 0
    if not amounts.any():
        return None
    own = float(np.average(is_flagged, weights=amounts))
    lines = replace(positives, weights=None)
    widening = len(lines) / lines.sampling.effective_size(amounts * (is_flagged - own))
    interval = share_of_sum(amounts[is_flagged], amounts[~is_flagged], widening)

    value = own if money is None else AMOUNT_CAUGHT.of(money) or 0.0
    return Estimate(value, max(interval.low + value - own, 0.0), min(interval.high + value - own, 1.0))


@dataclass(frozen=True, eq=False)
class Validation:
    """The results of cross-validation: each fold's scores, put on the final fit's scale."""

    cv_rows: Examples
    folds: list[Fold]
    final: Floats
    """The final fit's scores of ``cv_rows``."""
    carried: list[Floats]
    """Each fold's scores of the same rows, on the final fit's scale."""

    @classmethod
    def of(cls, task: Task, fold_scores: list[Floats], final: Floats) -> "Validation":
        """Carry each fold's scores over by rank, among the rows that it and the final fit both saw or neither did."""
        others = np.arange(task.cv_size, len(task.cv_rows))
        carried = []
        for fold, scores in zip(task.folds, fold_scores, strict=True):
            reference = np.concatenate([fold.train, others])
            carried.append(
                carried_over(scores, scores[reference], final[reference], part_of(task.cv_rows.weights, reference))
            )
        return cls(task.cv_rows, task.folds, final, carried)

    @cached_property
    def validation(self) -> Examples:
        """The folds' test rows, end to end."""
        return self.cv_rows[np.concatenate([fold.test for fold in self.folds])]

    @cached_property
    def rows(self) -> ScoredCases:
        """The ``validation`` rows, each scored by a fit that never saw it."""
        others = [scores[fold.test] for scores, fold in zip(self.carried, self.folds, strict=True)]
        return self.validation.scored(np.concatenate(others))

    @property
    def in_sample(self) -> ScoredCases:
        """The ``validation`` rows, as the final fit scores them."""
        return self.validation.scored(np.concatenate([self.final[fold.test] for fold in self.folds]))

    def performance(self, decision: Decision) -> Performance:
        """The out-of-fold counts, corrected by how the saved rule and the folds' rules differ on the same rows.

        That is the saved rule's own training rates, less the optimism that the folds show. It matters where scores
        are tied: a fold's rule may then flag a large block of rows that the saved one does not.
        """
        counts = _apportioned(self._shares(decision, lambda rows: rows), self.rows.totals)
        money = None if self.cv_rows.amounts is None else self._shares(decision, ScoredCases.by_amount)
        plain = Performance.counted("cross-validated", decision, self.rows, counts, money)
        seen = Performance.counted("training", decision, self.in_sample)
        return replace(plain.for_the_final_fit(seen, N_FOLDS), headroom=self._headroom())

    def _shares(self, decision: Decision, measured: Callable[[ScoredCases], ScoredCases]) -> Floats:
        """Each class's share with each verdict, with that correction. ``measured`` gives the rows their weights."""

        def shares_of(rows: ScoredCases) -> Floats:
            counts = decision.counts(measured(rows))
            return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)

        return np.maximum(self.corrected(shares_of), 0)

    def corrected(self, shares_of: Callable[[ScoredCases], Floats]) -> Floats:
        """Some shares of the validation rows, plus how the final fit's differ from the folds' on their train rows."""
        shares = shares_of(self.rows)
        for fold, scores in zip(self.folds, self.carried, strict=True):
            train = self.cv_rows[fold.train]
            saved = shares_of(train.scored(self.final[fold.train]))
            folds_own = shares_of(train.scored(scores[fold.train]))
            shares += (saved - folds_own) / len(self.folds)
        return shares

    def _headroom(self) -> float:
        """Estimate the AUC that the final fit gains from the rows that each fold lacked.

        A fit is about as far below the best possible on new rows as it is above it on its own, and that shortfall is
        inversely proportional to its rows.
        """
        shortfall = (self.in_sample.roc().auc - self.rows.roc().auc) / 2
        return max(shortfall, 0.0) / N_FOLDS


def carried_over(scores: Floats, reference: Floats, target: Floats, weights: Floats | None = None) -> Floats:
    """``scores``, each replaced by the value whose rank in ``target`` is its own rank in ``reference``."""
    mass = np.ones(len(reference)) if weights is None else weights
    levels, level = np.unique(reference, return_inverse=True)
    level_mass = np.bincount(level, mass)
    ranks = np.cumsum(level_mass) - level_mass / 2

    rising = np.argsort(target)
    places = np.searchsorted(np.cumsum(mass[rising]), ranks)
    images = target[rising][np.minimum(places, len(target) - 1)]

    beyond = scores - np.clip(scores, levels[0], levels[-1])
    slope = (images[-1] - images[0]) / (levels[-1] - levels[0]) if len(levels) > 1 else 0.0
    return np.interp(scores, levels, images) + slope * beyond


def with_room(estimate: Estimate, when_seen: float, folds: int) -> Estimate:
    """Raise an interval's top by what the final fit may gain from the rows that each fold lacked."""
    headroom = (when_seen - estimate.value) / (2 * folds)
    reach = math.hypot(estimate.high - estimate.value, max(headroom, 0.0))
    return Estimate(estimate.value, estimate.low, min(estimate.value + reach, 1.0))


def _apportioned(shares: Floats, totals: Floats) -> Floats:
    """Counts with each class's total, which are whole if the totals are."""
    running = np.cumsum(shares, axis=1) / shares.sum(axis=1, keepdims=True) * totals[:, None]
    if np.array_equal(totals, totals.round()):
        running = running.round()
    return np.diff(running, axis=1, prepend=0.0)


def _slipped(estimate: Estimate, own: ScoredCases, other: ScoredCases) -> Estimate:
    """Widen one class's interval by what it would gain or lose if the threshold slipped among the other's rows."""
    rows = other.sampling.effective_size(other.scores > 0)
    below = float(np.average(other.scores <= 0, weights=other.frequencies))
    slip = _SLIP * math.sqrt(below * (1 - below) / rows)
    levels = np.clip([below - slip, below + slip], 0, 1)
    looser, stricter = np.quantile(other.scores, levels, weights=other.frequencies, method="inverted_cdf")
    if not slip:
        return estimate

    gained = np.average((looser < own.scores) & (own.scores <= 0), weights=own.frequencies)
    lost = np.average((own.scores > 0) & (own.scores < stricter), weights=own.frequencies)
    low = estimate.value - math.hypot(estimate.value - estimate.low, lost)
    high = estimate.value + math.hypot(estimate.high - estimate.value, gained)
    return Estimate(estimate.value, max(low, 0.0), min(high, 1.0))
