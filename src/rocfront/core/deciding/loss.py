"""Losses: what a rule makes as small as its limits allow, as a function of its two error rates.

That one description serves every kind of curve: the frontier, a smoothed one, or the steps of a sample's scores.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import percent
from rocfront.core.measuring.cases import NEGATIVE
from rocfront.core.measuring.rate import AMOUNT_CAUGHT, TPR, Rate

NEIGHBOURS = np.geomspace(0.5, 2, 7)
"""The factors by which an objective's neighbours differ from it in their odds."""


class Loss:
    """The base of the losses, which are frozen values. By default a loss is ``weights`` times the error rates."""

    constraint: ClassVar[tuple[float, float, float] | None] = None
    """``(a, b, c)``, if the loss is least where ``a fpr + b fnr = c``, and that sum falls as the threshold rises."""

    @property
    def title(self) -> str:
        """The loss's name in a sentence, such as "the fpr"."""
        return "the objective's own"

    @property
    def is_symmetric(self) -> bool:
        """Whether it treats the two classes alike."""
        return False

    @property
    def counts_money(self) -> bool:
        """Whether a miss weighs as much as its row's amount."""
        return False

    def by_amount(self) -> "Loss":
        """The same loss with each miss weighed by its amount, if misses are what it is about."""
        return self

    def weights(self, prevalence: float) -> tuple[float, float]:
        """What a unit of fpr and a unit of fnr each add to the loss, given the sample's prevalence."""
        return 1 - prevalence, prevalence

    def __call__(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        """The loss at each pair of error rates."""
        on_fpr, on_fnr = self.weights(prevalence)
        return on_fpr * fpr + on_fnr * fnr

    def at_prevalence(self, prevalence: float) -> "Loss":
        """The loss fixed at ``prevalence``, if it depends on the prevalence and states none."""
        return self

    def neighbours(self) -> list["Loss"]:
        """This loss and some like it. A sample's least loss, averaged over them, is less noisy."""
        return [self]

    def describe(self) -> str:
        """What the best rule has, such as "greatest tpr"."""
        raise NotImplementedError


@dataclass(frozen=True)
class BestRate(Loss):
    """The error rate of the class that ``rate`` counts: fpr for the negatives, and fnr for the positives."""

    rate: Rate

    @property
    def title(self) -> str:
        """The name of that class's error rate."""
        return "the fpr" if self.rate.only_class == NEGATIVE else "the share of positives missed"

    @property
    def counts_money(self) -> bool:
        """Whether the rate is a share of the money."""
        return self.rate.measure == "amount"

    def by_amount(self) -> Loss:
        """The money caught, in place of the rows."""
        return BestRate(AMOUNT_CAUGHT) if self.rate == TPR else self

    def weights(self, prevalence: float) -> tuple[float, float]:
        """1 for that class's error rate, and 0 for the other's."""
        return (1.0, 0.0) if self.rate.only_class == NEGATIVE else (0.0, 1.0)

    def describe(self) -> str:
        """Such as "least fpr"."""
        return f"{'least' if self.rate.lower_is_better else 'greatest'} {self.rate.short_name}"


@dataclass(frozen=True)
class MostIncidents(BestRate):
    """The loss under a limit on alarms. It ranks as the miss rate does, whatever the amounts."""

    def by_amount(self) -> Loss:
        """This loss, since incidents are not weighted by money."""
        return self

    def describe(self) -> str:
        """The goal in words."""
        return "most incidents caught"


@dataclass(frozen=True)
class Cost(Loss):
    """The expected cost, where a false positive costs ``fp`` and a false negative ``fn``."""

    fp: float = 1.0
    fn: float = 1.0
    prevalence: float | None = None
    per_amount: bool = False
    """Whether a false negative costs ``fn`` times its amount."""

    @property
    def counts_money(self) -> bool:
        """Whether the cost of a miss is per unit of its amount."""
        return self.per_amount

    def by_amount(self) -> Loss:
        """The same costs, with that of a miss per unit of its amount."""
        return replace(self, per_amount=True)

    @property
    def is_symmetric(self) -> bool:
        """Whether the costs are equal, and no prevalence but a half is stated."""
        return self.fp == self.fn and self.prevalence in (None, 0.5) and not self.per_amount

    def weights(self, prevalence: float) -> tuple[float, float]:
        """Each cost times its class's share."""
        share = self.prevalence or prevalence
        return self.fp * (1 - share), self.fn * share

    def at_prevalence(self, prevalence: float) -> Loss:
        """The same costs at ``prevalence``, unless a prevalence is already stated."""
        return replace(self, prevalence=self.prevalence or prevalence)

    def neighbours(self) -> list[Loss]:
        """Costs whose ratio runs from half to twice this one's."""
        return [replace(self, fp=self.fp * tilt, fn=self.fn / tilt) for tilt in np.sqrt(NEIGHBOURS)]

    def describe(self) -> str:
        """The two costs and any stated prevalence in words. Equal costs are called "least error"."""
        words = "least error"
        if self.fp != self.fn or self.per_amount:
            miss = f"{self.fn:g} times the amount" if self.per_amount else f"{self.fn:g}"
            words = f"least cost, with {self.fp:g} for a false positive and {miss} for a false negative"
        if self.prevalence is not None:
            words += f", at a prevalence of {percent(self.prevalence)}"
        return words


@dataclass(frozen=True)
class BalancedError(Cost):
    """The mean of fpr and fnr, which is least where Youden's index, ``tpr + tnr - 1``, is greatest."""

    title = "the mean of the two error rates"

    def weights(self, prevalence: float) -> tuple[float, float]:
        """Equal, whatever the prevalence."""
        return 0.5, 0.5

    def by_amount(self) -> Loss:
        """This loss, since the index counts rows."""
        return self

    def neighbours(self) -> list[Loss]:
        """The neighbours of equal costs in classes of equal size."""
        return Cost(prevalence=0.5).neighbours()

    def describe(self) -> str:
        """The goal in words."""
        return "greatest tpr + tnr (Youden's index)"


@dataclass(frozen=True)
class WorseError(Loss):
    """The greater of fpr and fnr."""

    constraint = (1.0, -1.0, 0.0)
    title = "the greater of the two error rates"
    is_symmetric = True

    def weights(self, prevalence: float) -> tuple[float, float]:
        """Equal, as the two rates are at the best point."""
        return 0.5, 0.5

    def __call__(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        """``max(fpr, fnr)``, whatever the prevalence."""
        return np.maximum(fpr, fnr)

    def neighbours(self) -> list[Loss]:
        """This loss, and two costs that weight the error rates 1 to 3 and 3 to 1."""
        return [self, Cost(0.5, 1.5, 0.5), Cost(1.5, 0.5, 0.5)]

    def describe(self) -> str:
        """The minimax rule's goal in words: equal tpr and tnr."""
        return "equal tpr and tnr, as great as possible"


@dataclass(frozen=True)
class AnyPoint(WorseError):
    """The loss before any limit is chosen. The score is fitted for the middle of its curve, and is cut there."""

    per_amount: bool = False
    is_symmetric = False

    @property
    def counts_money(self) -> bool:
        """Whether the score is to rank rows by the money at stake."""
        return self.per_amount

    def by_amount(self) -> Loss:
        """The same, for a score that ranks by the money at stake."""
        return replace(self, per_amount=True)

    def describe(self) -> str:
        """The goal in words."""
        return "the whole curve, with a limit still to be chosen"


@dataclass(frozen=True)
class FScoreShortfall(Loss):
    """1 less the F-score, in which recall counts ``beta`` times as much as precision (van Rijsbergen, 1979)."""

    beta: float
    prevalence: float | None = None

    title = "1 less the F-score"

    def weights(self, prevalence: float) -> tuple[float, float]:
        """The costs whose best threshold is the F-score's, if the best F-score is a half (Lipton and others, 2014)."""
        share, break_even = self.prevalence or prevalence, 0.5 / (1 + self.beta**2)
        return break_even * (1 - share), (1 - break_even) * share

    def __call__(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        """The weighted errors, as a share of those errors and the weighted true positives."""
        share = self.prevalence or prevalence
        errors = self.beta**2 * share * fnr + (1 - share) * fpr
        return errors / (errors + (1 + self.beta**2) * share * (1 - fnr))

    def at_prevalence(self, prevalence: float) -> Loss:
        """The same F-score at ``prevalence``, unless a prevalence is already stated."""
        return replace(self, prevalence=self.prevalence or prevalence)

    def neighbours(self) -> list[Loss]:
        """F-scores that weigh a miss from half to twice as much as this one does."""
        return [replace(self, beta=self.beta * tilt) for tilt in np.sqrt(NEIGHBOURS)]

    def describe(self) -> str:
        """Such as "greatest F2 score"."""
        stated = "" if self.prevalence is None else f", at a prevalence of {percent(self.prevalence)}"
        return f"greatest F{self.beta:g} score{stated}"


@dataclass(frozen=True)
class ShareUndecided(Loss):
    """The share of rows between two thresholds."""

    def weights(self, prevalence: float) -> tuple[float, float]:
        """Refuse: no one point of a curve has this loss."""
        raise InputError(
            "A grey zone has two thresholds and three answers, and here there can be only one threshold. "
            "Use rf.fit with max_fpr and min_tpr."
        )

    def describe(self) -> str:
        """A grey zone's goal in words: the fewest rows undecided."""
        return "fewest rows undecided"


@dataclass(frozen=True)
class MarginRatio(Loss):
    """``s+ + ratio * s-``, where ``s`` is a class's standard deviation along a rule with ``a' delta = 1``."""

    ratio: float

    def weights(self, prevalence: float) -> tuple[float, float]:
        """Refuse: margins belong to the frontier, and a curve of rates has none."""
        raise InputError(
            "Tradeoff is a ratio of margins, which only ParetoClassifier and KernelParetoClassifier have. "
            "Use MaxFPR, MinTPR, MinCost or Minimax."
        )

    def describe(self) -> str:
        """The ratio of the two classes' margins at the optimum, in words."""
        return f"a negative margin {self.ratio:g} times the positive one"
