"""Objectives: which point of a trade-off curve is wanted.

Each is a linear loss in the two error rates, with at most one linear constraint. That one description
serves every kind of curve: the frontier, a smoothed one, or the steps of a sample's scores.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rocfront.core.arrays import Floats
from rocfront.core.errors import InputError, above, proportion

_BAND = np.geomspace(0.5, 2, 7)


def percent(rate: float) -> str:
    """A stated rate as people write it: 5%, 0.25%."""
    return f"{100 * rate:.6g}%"


class Objective:
    """The base of the objectives, which are frozen values."""

    def weights(self, prevalence: float) -> tuple[float, float]:
        """What a unit of fpr and a unit of fnr each add to the loss, given the sample's prevalence."""
        raise NotImplementedError

    def loss(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        """The loss at these error rates; infinite where they break a cap."""
        on_fpr, on_fnr = self.weights(prevalence)
        return on_fpr * fpr + on_fnr * fnr

    def band(self) -> list["Objective"]:
        """This objective and its neighbours. A sample's loss, averaged over them, is less noisy."""
        return [self]

    def at_prevalence(self, prevalence: float) -> "Objective":
        """The objective to use on rows that were drawn, class by class, from a sample with this prevalence."""
        return self

    def describe(self) -> str:
        """The objective in words."""
        raise NotImplementedError


class Constrained(Objective):
    """An objective met where ``on_fpr * fpr + on_fnr * fnr`` reaches a level."""

    @property
    def constraint(self) -> tuple[float, float, float]:
        """``(on_fpr, on_fnr, level)``, signed so that the sum falls as the threshold rises."""
        raise NotImplementedError

    def excess(self, fpr: Floats, fnr: Floats) -> Floats:
        """Positive while the threshold is too low, negative once it is too high."""
        on_fpr, on_fnr, level = self.constraint
        return on_fpr * fpr + on_fnr * fnr - level


@dataclass(frozen=True)
class Cap(Constrained):
    """A limit on the errors of one class, with as few errors as possible on the other."""

    rate: float
    capped_class: ClassVar[int]  # 0 for the negatives, 1 for the positives.

    def __post_init__(self) -> None:
        object.__setattr__(self, "rate", proportion(f"The rate of {type(self).__name__}", self.rate))

    @property
    def cap(self) -> float:
        """The largest error rate allowed in the capped class."""
        return 1 - self.rate if self.capped_class else self.rate

    def with_cap(self, cap: float) -> "Cap":
        """The same kind of objective, allowing an error rate of ``cap``."""
        return type(self)(1 - cap if self.capped_class else cap)

    @property
    def constraint(self) -> tuple[float, float, float]:
        return (0.0, -1.0, -self.cap) if self.capped_class else (1.0, 0.0, self.cap)

    def weights(self, prevalence: float) -> tuple[float, float]:
        return (1.0, 0.0) if self.capped_class else (0.0, 1.0)

    def loss(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        capped, other = (fnr, fpr) if self.capped_class else (fpr, fnr)
        # 1 - 0.9 is a little under 0.1, and must still allow 1 error in 10.
        return np.where(capped <= self.cap * (1 + 1e-12), other, np.inf)

    def band(self) -> list[Objective]:
        odds = self.cap / (1 - self.cap) * _BAND
        return [self.with_cap(cap) for cap in odds / (1 + odds)]

    def promise(self) -> str:
        """The limit as an inequality."""
        return f"tpr >= {percent(self.rate)}" if self.capped_class else f"fpr <= {percent(self.rate)}"

    def describe(self) -> str:
        return f"{'least fpr' if self.capped_class else 'greatest tpr'} with {self.promise()}"


@dataclass(frozen=True)
class MaxFPR(Cap):
    """The greatest true positive rate with a false positive rate of at most ``rate``."""

    capped_class = 0


@dataclass(frozen=True)
class MinTPR(Cap):
    """The least false positive rate with a true positive rate of at least ``rate``."""

    capped_class = 1


@dataclass(frozen=True)
class Minimax(Constrained):
    """The greatest rate that both classes can have: tpr = tnr."""

    @property
    def constraint(self) -> tuple[float, float, float]:
        return 1.0, -1.0, 0.0

    def weights(self, prevalence: float) -> tuple[float, float]:
        return 0.5, 0.5

    def loss(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        return np.maximum(fpr, fnr)

    def band(self) -> list[Objective]:
        return [self, MinCost(0.5, 1.5, 0.5), MinCost(1.5, 0.5, 0.5)]

    def describe(self) -> str:
        return "equal tpr and tnr, as great as possible"


@dataclass(frozen=True)
class MinCost(Objective):
    """The least expected cost, where a false positive costs ``fp`` and a false negative ``fn``.

    ``prevalence`` is the share of positives where the rule will be used. None means the sample's, or one
    half for moments without counts. The defaults give the least error.
    """

    fp: float = 1.0
    fn: float = 1.0
    prevalence: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "fp", above("The cost of a false positive", self.fp))
        object.__setattr__(self, "fn", above("The cost of a false negative", self.fn))
        if self.prevalence is not None:
            object.__setattr__(self, "prevalence", proportion("prevalence", self.prevalence))

    def weights(self, prevalence: float) -> tuple[float, float]:
        share = prevalence if self.prevalence is None else self.prevalence
        return self.fp * (1 - share), self.fn * share

    def band(self) -> list[Objective]:
        return [replace(self, fp=self.fp * tilt, fn=self.fn / tilt) for tilt in np.sqrt(_BAND)]

    def at_prevalence(self, prevalence: float) -> Objective:
        return replace(self, prevalence=self.prevalence or prevalence)

    def describe(self) -> str:
        costs = f"least cost, with {self.fp:g} for a false positive and {self.fn:g} for a false negative"
        aim = "least error" if self.fp == self.fn else costs
        return aim if self.prevalence is None else f"{aim}, at a prevalence of {percent(self.prevalence)}"


@dataclass(frozen=True)
class Tradeoff(Objective):
    """The Pareto rule whose negative margin is ``ratio`` times its positive one.

    It solves ``minimise s+ + ratio * s-  subject to  a' delta = 1``. Margins belong to the frontier, so
    only the Pareto classifiers take this objective.
    """

    ratio: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "ratio", above("The ratio of Tradeoff", self.ratio))

    def weights(self, prevalence: float) -> tuple[float, float]:
        raise InputError(
            "Tradeoff is a ratio of margins, which only ParetoClassifier and KernelParetoClassifier have. "
            "Use MaxFPR, MinTPR, MinCost or Minimax."
        )

    def describe(self) -> str:
        return f"a negative margin {self.ratio:g} times the positive one"


OBJECTIVES: dict[str, type[Objective]] = {kind.__name__: kind for kind in (MaxFPR, MinTPR, MinCost, Minimax, Tradeoff)}
"""By the names under which they are saved."""


def checked_objective(objective: object, *, margins: bool = False) -> Objective:
    """Return ``objective``, or least error for None. ``margins`` says that ``Tradeoff`` applies."""
    if objective is None:
        return MinCost()
    if not isinstance(objective, Objective):
        raise InputError(
            f"objective must be MaxFPR(rate), MinTPR(rate), MinCost(), Minimax() or Tradeoff(ratio); got {objective!r}."
        )
    if not margins:
        objective.weights(0.5)
    return objective
