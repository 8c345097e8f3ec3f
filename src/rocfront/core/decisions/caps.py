"""Limits on a share of known rows: of the negatives, of the positives, or of all.

An order statistic of those rows' scores certifies each.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from rocfront.core.decisions.aim import SLACK, Aim, near
from rocfront.core.decisions.certificate import Certificate
from rocfront.core.decisions.decision import NEGATIVE, POSITIVE, Decision, Threshold
from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.limit import SIGNIFICANCE, USUAL_CAPS, CapTest, Demand, Evidence, Limit, cap_tests
from rocfront.core.decisions.objective import Constrained, Objective
from rocfront.core.decisions.scored_rows import CLASS_NAMES, ScoredRows
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import proportion
from rocfront.core.ground.wording import percent, rate


@dataclass(frozen=True)
class ShareLimit(Limit):
    """A limit that a threshold keeps ever more easily as it moves one way."""

    rate: float

    is_floor: ClassVar[bool] = False
    """Whether the limit is on rows left unflagged, so that a lower threshold is the safer."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "rate", proportion(f"The rate of {type(self).__name__}", self.rate))

    @property
    def cap(self) -> float:
        """The largest share of the limited rows that may be on the wrong side."""
        return 1 - self.rate if self.is_floor else self.rate

    def demand(self, guarantee: Guarantee) -> Demand:
        raise NotImplementedError

    def demands(self, guarantee: Guarantee) -> list[Demand]:
        return [self.demand(guarantee)]

    def certify(self, evidence: Evidence, guarantee: Guarantee) -> tuple[Decision, Certificate]:
        certificate = self.certify_demand(evidence, self.demand(guarantee))
        return Threshold(certificate.threshold), certificate

    def certify_demand(self, evidence: Evidence, demand: Demand) -> Certificate:
        members = demand.members(evidence.rows.codes, evidence.rows.segments)
        rows = int(np.count_nonzero(members))
        errors = demand.guarantee.allowed_errors(rows, self.cap)
        if errors < 0:
            raise demand.lacking(rows)

        scores = evidence.rows.scores[members]
        threshold = self._threshold(evidence, scores, errors)
        # Tied scores can leave fewer rows on the wrong side than are allowed.
        wrong = int(np.count_nonzero(scores <= threshold if self.is_floor else scores > threshold))
        expected = (wrong + 1) / (rows + 1)
        return Certificate(
            guarantee=demand.guarantee.name,
            rate=demand.rate,
            bound=self.rate,
            confidence=demand.guarantee.confidence,
            rows=rows,
            allowed_errors=errors,
            expected=1 - expected if self.is_floor else expected,
            assumption=f"The {demand.noun} are independent, and future ones are like them.",
            threshold=threshold,
        )

    def _threshold(self, evidence: Evidence, scores: Floats, errors: int) -> float:
        """The loosest threshold that leaves at most ``errors`` of ``scores`` on the wrong side."""
        if self.is_floor:
            deciding = float(np.partition(scores, errors)[errors])
            return evidence.threshold_below(deciding)
        deciding = -float(np.partition(-scores, errors)[errors])
        return evidence.threshold_above(deciding)

    def threshold_within(self, rows: ScoredRows, known: Floats) -> float:
        """The loosest threshold that keeps the limit on ``rows`` themselves, which may be of one class."""
        if self.only_class is not None:
            rows = rows.of_class(self.only_class)
        safest_last = np.argsort(rows.scores if self.is_floor else -rows.scores)
        wrong = np.cumsum(rows.frequencies[safest_last])
        errors = int(np.count_nonzero(wrong[:-1] <= self.cap * SLACK * wrong[-1]))
        return self._threshold(Evidence(rows, rows, known), rows.scores, errors)

    def _allowing(self, cap: float) -> Self:
        return replace(self, rate=round(1 - cap if self.is_floor else cap, 12))

    def variations(self) -> list[Limit]:
        return [self._allowing(cap) for cap in sorted({*USUAL_CAPS, round(self.cap, 12)})]

    def loosenings(self) -> list[Limit]:
        points = [*range(1, 30), *range(30, 100, 5)]
        return [self._allowing(each / 100) for each in points if each / 100 > self.cap * SLACK]


@dataclass(frozen=True)
class Cap(ShareLimit, Constrained):
    """A limit on the errors of one class, with as few errors as possible on the other."""

    capped_class: ClassVar[int]  # 0 for the negatives, 1 for the positives.

    @property
    def only_class(self) -> int:
        return self.capped_class

    def with_cap(self, cap: float) -> "Cap":
        """The same kind of objective, allowing an error rate of ``cap``."""
        return type(self)(1 - cap if self.is_floor else cap)

    def band(self) -> list[Aim]:
        return [self.with_cap(cap) for cap in near(self.cap)]

    def demand(self, guarantee: Guarantee) -> Demand:
        noun = CLASS_NAMES[self.capped_class]
        return Demand(self.promise(), "tpr" if self.is_floor else "fpr", noun, self.cap, guarantee, self.capped_class)

    def tests(self, counts: Floats, significance: float = SIGNIFICANCE) -> list[CapTest]:
        verdicts = counts[:, self.capped_class].sum(axis=0)
        errors = verdicts[NEGATIVE if self.is_floor else POSITIVE]
        return cap_tests(self.promise(), errors, verdicts.sum(), self.cap, significance)


@dataclass(frozen=True)
class MaxFPR(Cap):
    """The greatest true positive rate with a false positive rate of at most ``rate``."""

    capped_class = 0
    keywords: ClassVar[Mapping[str, str]] = {"max_fpr": "rate"}
    loosen = "Raise --max-fpr"

    @property
    def constraint(self) -> tuple[float, float, float]:
        return 1.0, 0.0, self.cap

    def weights(self, prevalence: float) -> tuple[float, float]:
        return 0.0, 1.0

    def loss(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        return np.where(fpr <= self.cap * SLACK, fnr, np.inf)

    def promise(self) -> str:
        return f"fpr <= {percent(self.rate)}"

    def describe(self) -> str:
        return f"greatest tpr with {self.promise()}"

    def describe_loss(self) -> str:
        return "The loss is the share of positives missed, averaged over limits near the stated one."

    def claim(self, negative: str, positive: str) -> str:
        return f"flags at most {percent(self.rate)} of {negative} rows"

    def guides(self) -> list[tuple[str, float]]:
        return [("fpr", self.rate)]


@dataclass(frozen=True)
class MinTPR(Cap):
    """The least false positive rate with a true positive rate of at least ``rate``."""

    capped_class = 1
    is_floor = True
    keywords: ClassVar[Mapping[str, str]] = {"min_tpr": "rate"}
    loosen = "Lower --min-tpr"

    @property
    def constraint(self) -> tuple[float, float, float]:
        return 0.0, -1.0, -self.cap

    def weights(self, prevalence: float) -> tuple[float, float]:
        return 1.0, 0.0

    def loss(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        return np.where(fnr <= self.cap * SLACK, fpr, np.inf)

    def promise(self) -> str:
        return f"tpr >= {percent(self.rate)}"

    def describe(self) -> str:
        return f"least fpr with {self.promise()}"

    def describe_loss(self) -> str:
        return "The loss is the fpr, averaged over limits near the stated one."

    def claim(self, negative: str, positive: str) -> str:
        return f"catches at least {percent(self.rate)} of {positive} rows"

    def guides(self) -> list[tuple[str, float]]:
        return [("tpr", self.rate)]


@dataclass(frozen=True)
class MaxFlagged(ShareLimit):
    """The greatest true positive rate with at most ``rate`` of all rows flagged: a review budget."""

    keywords: ClassVar[Mapping[str, str]] = {"max_flagged": "rate"}
    loosen = "Raise --max-flagged"

    def weights(self, prevalence: float) -> tuple[float, float]:
        return 0.0, 1.0

    def loss(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        flagged = (1 - prevalence) * fpr + prevalence * (1 - fnr)
        return np.where(flagged <= self.cap * SLACK, fnr, np.inf)

    def band(self) -> list[Aim]:
        return [replace(self, rate=cap) for cap in near(self.cap)]

    def at_prevalence(self, prevalence: float) -> Objective:
        return _MaxFlaggedAt(self.rate, prevalence)

    @property
    def rests_on_prevalence(self) -> bool:
        return True

    def promise(self) -> str:
        return f"flagged <= {percent(self.rate)}"

    def describe(self) -> str:
        return f"greatest tpr with at most {percent(self.rate)} of rows flagged"

    def describe_loss(self) -> str:
        return "The loss is the share of positives missed, averaged over budgets near the stated one."

    def claim(self, negative: str, positive: str) -> str:
        return f"flags at most {percent(self.rate)} of all rows"

    def outcome(self, fpr: float, tpr: float, prevalence: float) -> str:
        return f"which is {rate(prevalence * tpr + (1 - prevalence) * fpr)} of all rows"

    def demand(self, guarantee: Guarantee) -> Demand:
        return Demand(self.promise(), "flagged", "rows", self.cap, guarantee)

    def tests(self, counts: Floats, significance: float = SIGNIFICANCE) -> list[CapTest]:
        verdicts = counts.sum(axis=(0, 1))
        return cap_tests(self.promise(), verdicts[POSITIVE], verdicts.sum(), self.cap, significance)


@dataclass(frozen=True)
class _MaxFlaggedAt(MaxFlagged):
    """A budget for a table with this prevalence, whatever the prevalence of the rows at hand."""

    prevalence: float

    def loss(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        return super().loss(fpr, fnr, self.prevalence)

    def at_prevalence(self, prevalence: float) -> Objective:
        return self
