"""A cap and a floor together, with the rows between their thresholds left undecided."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from msgspec import structs

from rocfront.core.decisions.aim import SLACK
from rocfront.core.decisions.caps import MaxFPR, MinTPR
from rocfront.core.decisions.certificate import Certificate
from rocfront.core.decisions.decision import NEGATIVE, POSITIVE, Band, Decision
from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.limit import SIGNIFICANCE, CapTest, Demand, Evidence, Limit
from rocfront.core.decisions.objective import Minimax, Objective
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError, proportion
from rocfront.core.ground.wording import percent


@dataclass(frozen=True)
class GreyZone(Limit):
    """At most ``max_fpr`` of negatives flagged, at most ``1 - min_tpr`` of positives cleared, and few undecided."""

    max_fpr: float
    min_tpr: float

    keywords: ClassVar[Mapping[str, str]] = {"max_fpr": "max_fpr", "min_tpr": "min_tpr"}
    takes_one_threshold = False
    loosen = "Raise --max-fpr, lower --min-tpr"

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_fpr", proportion("max_fpr", self.max_fpr))
        object.__setattr__(self, "min_tpr", proportion("min_tpr", self.min_tpr))

    @property
    def _sides(self) -> tuple[MaxFPR, MinTPR]:
        return MaxFPR(self.max_fpr), MinTPR(self.min_tpr)

    def weights(self, prevalence: float) -> tuple[float, float]:
        raise InputError(
            "A grey zone has two thresholds and three answers, and here there can be only one threshold. "
            "Use rf.fit with max_fpr and min_tpr."
        )

    def aim(self, prevalence: float) -> Objective:
        """Both ends of the curve matter, so the score is fitted for its middle."""
        return Minimax()

    def promise(self) -> str:
        return f"fpr <= {percent(self.max_fpr)} and fnr <= {percent(1 - self.min_tpr)}"

    def describe(self) -> str:
        return f"fewest rows undecided with {self.promise()}"

    def describe_loss(self) -> str:
        return "The loss is the greater of the two error rates at one threshold, averaged over objectives near that."

    def claim(self, negative: str, positive: str) -> str:
        cap, _ = self._sides
        return f"{cap.claim(negative, positive)} and clears at most {percent(1 - self.min_tpr)} of {positive} rows"

    def guides(self) -> list[tuple[str, float]]:
        return [("fpr", self.max_fpr), ("tpr", self.min_tpr)]

    def decide(self, rows: ScoredRows) -> Decision:
        upper, lower = (side.threshold_within(rows, rows.scores) for side in self._sides)
        return _band(lower, upper, rows.scores)

    def is_met(self, decision: Decision, rows: ScoredRows) -> bool:
        negatives, positives = decision.counts(rows)
        flagged = negatives[POSITIVE] / negatives.sum()
        cleared = positives[NEGATIVE] / positives.sum()
        return bool(flagged <= self.max_fpr * SLACK and cleared <= (1 - self.min_tpr) * SLACK)

    def demands(self, guarantee: Guarantee) -> list[Demand]:
        each = guarantee.shared_by(2)
        return [side.demand(each) for side in self._sides]

    def certify(self, evidence: Evidence, guarantee: Guarantee) -> tuple[Decision, Certificate]:
        pairs = zip(self._sides, self.demands(guarantee), strict=True)
        cap, floor = (side.certify_demand(evidence, demand) for side, demand in pairs)
        band = _band(floor.threshold, cap.threshold, evidence.known)
        parts = [structs.replace(cap, threshold=band.upper), structs.replace(floor, threshold=band.lower)]
        assumption = "The rows are independent, and future ones of each class are like them."
        return band, structs.replace(parts[0], confidence=guarantee.confidence, assumption=assumption, parts=parts)

    def tests(self, counts: Floats, significance: float = SIGNIFICANCE) -> list[CapTest]:
        cap, floor = self._sides
        cleared = f"fnr <= {percent(floor.cap)}"
        floors = [structs.replace(test, limit=cleared) for test in floor.tests(counts, significance / 2)]
        return [*cap.tests(counts, significance / 2), *floors]


def _band(lower: float, upper: float, known: Floats) -> Band:
    """If the thresholds cross, any one between them keeps both limits: the middle, moved off any tied score."""
    if lower <= upper:
        return Band(lower, upper)
    middle = lower + (upper - lower) / 2
    below = known[known <= middle].max(initial=upper)
    above = known[known > middle].min(initial=lower)
    middle = float(below + (above - below) / 2)
    return Band(middle, middle)
