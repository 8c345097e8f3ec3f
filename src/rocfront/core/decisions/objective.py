"""Objectives: a user's sentence as a value. Each knows what to aim at, and how to turn scores into a decision."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from rocfront.core.decisions.aim import NEIGHBOURS, Aim
from rocfront.core.decisions.decision import POSITIVE, Decision, Threshold
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground.arrays import Floats, robust_spread
from rocfront.core.ground.errors import InputError, above, proportion, rate_of
from rocfront.core.ground.wording import flag, percent

# With no more cuts than this, each one moves many rows, and the least cost is no accident.
_FEW_CUTS = 20
_MOST_QUANTILES = 4000


class Objective(Aim):
    """The base of the objectives, which are frozen dataclasses."""

    keywords: ClassVar[Mapping[str, str]] = {}
    """The keywords of ``rf.fit`` that state this objective, each with the field that it sets."""
    takes_one_threshold: ClassVar[bool] = True
    """Whether ``aim`` is the objective itself, so that a threshold which meets the one meets the other."""

    @classmethod
    def from_keywords(cls, given: Mapping[str, Any]) -> Self:
        rates = {cls.keywords[keyword]: rate_of(flag(keyword), value) for keyword, value in given.items()}
        return cls(**rates)

    def flags(self) -> list[str]:
        """The words of a command that state this objective."""
        words = []
        for keyword, name in self.keywords.items():
            value = getattr(self, name)
            if value is not None:
                words += [flag(keyword), percent(value)]
        return words

    def describe(self) -> str:
        """The objective in words."""
        raise NotImplementedError

    def describe_loss(self) -> str:
        """What the loss of a candidate is."""
        return "The loss is the objective's own, averaged over objectives near it."

    def outcome(self, fpr: float, tpr: float, prevalence: float) -> str | None:
        """What these rates come to in the objective's own terms, if those are not the rates themselves."""
        return None

    @property
    def stated_prevalence(self) -> float | None:
        """The share of positives where the rule will be used, if the user gave one."""
        return getattr(self, "prevalence", None)

    def at_prevalence(self, prevalence: float) -> "Objective":
        """The objective to use on rows that were drawn, class by class, from a sample with this prevalence."""
        return self

    def aim(self, prevalence: float) -> "Objective":
        """The one point of the curve for which a score should be fitted."""
        return self.at_prevalence(prevalence)

    def decide(self, rows: ScoredRows) -> Decision:
        """The decision that best meets this objective on ``rows``. It promises nothing about others."""
        return Threshold(rows.roc().threshold(self))

    def is_met(self, decision: Decision, rows: ScoredRows) -> bool:
        """Whether ``decision`` keeps this objective's limits, if it has any, on ``rows``."""
        totals = rows.totals
        fpr, tpr = decision.counts(rows)[:, POSITIVE] / np.maximum(totals, 1e-300)
        return bool(np.isfinite(self.loss(fpr, 1 - tpr, totals[1] / totals.sum())))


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
class Minimax(Constrained):
    """The greatest rate that both classes can have: tpr = tnr."""

    keywords: ClassVar[Mapping[str, str]] = {"minimax": ""}

    @classmethod
    def from_keywords(cls, given: Mapping[str, Any]) -> Self:
        return cls()

    def flags(self) -> list[str]:
        return ["--minimax"]

    @property
    def constraint(self) -> tuple[float, float, float]:
        return 1.0, -1.0, 0.0

    def weights(self, prevalence: float) -> tuple[float, float]:
        return 0.5, 0.5

    def loss(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        return np.maximum(fpr, fnr)

    def band(self) -> list[Aim]:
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

    is_cost: ClassVar[bool] = True
    keywords: ClassVar[Mapping[str, str]] = {"cost_fp": "fp", "cost_fn": "fn", "prevalence": "prevalence"}

    def __post_init__(self) -> None:
        object.__setattr__(self, "fp", above("The cost of a false positive", self.fp))
        object.__setattr__(self, "fn", above("The cost of a false negative", self.fn))
        if self.prevalence is not None:
            object.__setattr__(self, "prevalence", proportion("prevalence", self.prevalence))

    @classmethod
    def from_keywords(cls, given: Mapping[str, Any]) -> Self:
        prevalence = rate_of("--prevalence", given["prevalence"]) if "prevalence" in given else None
        return cls(given.get("cost_fp", 1), given.get("cost_fn", 1), prevalence)

    def flags(self) -> list[str]:
        words = ["--cost-fp", f"{self.fp:.12g}", "--cost-fn", f"{self.fn:.12g}"]
        if self.prevalence is not None:
            words += ["--prevalence", percent(self.prevalence)]
        return words

    def weights(self, prevalence: float) -> tuple[float, float]:
        share = prevalence if self.prevalence is None else self.prevalence
        return self.fp * (1 - share), self.fn * share

    def band(self) -> list[Aim]:
        return [replace(self, fp=self.fp * tilt, fn=self.fn / tilt) for tilt in np.sqrt(NEIGHBOURS)]

    def at_prevalence(self, prevalence: float) -> Objective:
        return replace(self, prevalence=self.prevalence or prevalence)

    def describe(self) -> str:
        words = "least error"
        if self.fp != self.fn:
            words = f"least cost, with {self.fp:g} for a false positive and {self.fn:g} for a false negative"
        if self.prevalence is not None:
            words += f", at a prevalence of {percent(self.prevalence)}"
        return words

    def decide(self, rows: ScoredRows) -> Decision:
        """The least of a jagged cost falls wherever noise puts it, so each class's scores are blurred first."""
        roc = rows.roc()
        if len(roc.thresholds) <= _FEW_CUTS:
            return Threshold(roc.threshold(self))

        spaced = np.searchsorted(roc.fpr + roc.tpr, np.linspace(0, 2, 400))
        cuts = roc.thresholds[np.unique(spaced)]
        spread = robust_spread(rows.scores)
        fpr = _blurred_share_above(cuts, rows.of_class(0), spread)
        tpr = _blurred_share_above(cuts, rows.of_class(1), spread)
        cheapest = np.argmin(self.loss(fpr, 1 - tpr, roc.prevalence))
        return Threshold(float(cuts[cheapest]))


def _blurred_share_above(cuts: Floats, rows: ScoredRows, most_spread: float) -> Floats:
    count = min(len(rows), _MOST_QUANTILES)
    levels = (np.arange(count) + 0.5) / count
    quantiles = np.quantile(rows.scores, levels, weights=rows.frequencies, method="inverted_cdf")
    width = 0.8 * min(robust_spread(quantiles), most_spread) * len(rows) ** -0.25
    return special.ndtr((quantiles - cuts[:, None]) / width).mean(axis=1)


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


def checked_objective(objective: object, *, margins: bool = False) -> Objective:
    """Return ``objective`` if one threshold can meet it, or least error for None.

    ``margins`` says that ``Tradeoff`` applies.
    """
    if objective is None:
        return MinCost()
    if not isinstance(objective, Objective):
        raise InputError(
            "objective must be MaxFPR(rate), MinTPR(rate), MinPrecision(rate), MinNPV(rate), MaxFlagged(rate), "
            f"MinCost(), Minimax() or Tradeoff(ratio); got {objective!r}."
        )
    if not (margins and isinstance(objective, Tradeoff)):
        objective.weights(0.5)
    return objective
