"""A cap and a floor together, with the rows between their thresholds left undecided."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Protocol

from msgspec import structs

from rocfront.core.decisions.caps import MaxFPR, MinTPR, ShareLimit
from rocfront.core.decisions.certificate import Certificate
from rocfront.core.decisions.decision import Band, Decision, Threshold
from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.limit import SIGNIFICANCE, CapTest, Demand, Evidence, Limit
from rocfront.core.decisions.objective import Minimax, Objective
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError, proportion
from rocfront.core.ground.wording import percent


class Side(Protocol):
    """What a grey zone asks of its cap and of its floor."""

    def threshold_within(self, rows: ScoredRows, known: Floats) -> float: ...

    def is_met(self, decision: Decision, rows: ScoredRows) -> bool: ...

    def demands(self, guarantee: Guarantee) -> list[Demand]: ...

    def certify(self, evidence: Evidence, guarantee: Guarantee) -> tuple[Decision, Certificate]: ...

    def tests(self, counts: Floats, significance: float) -> list[CapTest]: ...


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
    def _sides(self) -> tuple[Side, Side]:
        return self._side(MaxFPR(self.max_fpr)), self._side(MinTPR(self.min_tpr))

    def _side(self, limit: ShareLimit) -> Side:
        return limit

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
        cap = MaxFPR(self.max_fpr)
        return f"{cap.claim(negative, positive)} and clears at most {percent(1 - self.min_tpr)} of {positive} rows"

    def guides(self) -> list[tuple[str, float]]:
        return [("fpr", self.max_fpr), ("tpr", self.min_tpr)]

    def decide(self, rows: ScoredRows) -> Decision:
        upper, lower = (side.threshold_within(rows, rows.scores) for side in self._sides)
        return _band(lower, upper, rows.scores)

    def is_met(self, decision: Decision, rows: ScoredRows) -> bool:
        cap, floor = self._sides
        upper = decision.threshold or 0.0
        return cap.is_met(Threshold(upper), rows) and floor.is_met(Threshold(upper - decision.grey_width), rows)

    def demands(self, guarantee: Guarantee) -> list[Demand]:
        each = guarantee.shared_by(2)
        return [demand for side in self._sides for demand in side.demands(each)]

    def certify(self, evidence: Evidence, guarantee: Guarantee) -> tuple[Decision, Certificate]:
        cap, floor = (side.certify(evidence, guarantee.shared_by(2))[1] for side in self._sides)
        band = _band(floor.threshold, cap.threshold, evidence.known)
        parts = [structs.replace(cap, threshold=band.upper), structs.replace(floor, threshold=band.lower)]
        assumption = "The rows are independent, and future ones of each class are like them."
        return band, structs.replace(parts[0], confidence=guarantee.confidence, assumption=assumption, parts=parts)

    def tests(self, counts: Floats, significance: float = SIGNIFICANCE) -> list[CapTest]:
        caps, floors = (side.tests(counts, significance / 2) for side in self._sides)
        # An undecided positive is not caught, yet breaks no promise.
        caught, cleared = MinTPR(self.min_tpr).promise(), f"fnr <= {percent(1 - self.min_tpr)}"
        return [*caps, *(structs.replace(test, limit=test.limit.replace(caught, cleared, 1)) for test in floors)]


def _band(lower: float, upper: float, known: Floats) -> Band:
    """If the thresholds cross, any one between them keeps both limits: the middle, moved off any tied score."""
    if lower <= upper:
        return Band(lower, upper)
    middle = lower + (upper - lower) / 2
    below = known[known <= middle].max(initial=upper)
    above = known[known > middle].min(initial=lower)
    middle = float(below + (above - below) / 2)
    return Band(middle, middle)
