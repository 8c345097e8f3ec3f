"""What can be said of a decision's limit. Field names are part of the model file's format."""

from typing import Literal, Self, TypeAlias

import msgspec

from rocfront.core.decisions.guarantees import GuaranteeName
from rocfront.core.decisions.intervals import Estimate
from rocfront.core.ground.wording import percent, rate

RateName: TypeAlias = Literal["fpr", "tpr", "flagged", "precision", "npv"]

_COUNTED = {"fpr": "negatives", "tpr": "positives", "flagged": "rows", "precision": "flags", "npv": "cleared rows"}


class Certificate(msgspec.Struct, frozen=True, kw_only=True):
    """With probability ``confidence``, ``rate`` is within ``bound``. Under "average", its mean is."""

    guarantee: GuaranteeName
    rate: RateName
    bound: float
    confidence: float | None
    rows: int
    """The rows that were tested, of which ``allowed_errors`` may be on the wrong side."""
    allowed_errors: int
    expected: float
    """What to expect of ``rate``, on the safe side of the bound: its mean over repeats of the whole procedure, or
    for a precision or an NPV its value on the rows tested."""
    assumption: str
    threshold: float
    """A row is positive where the score that was certified is above this."""
    other: Estimate | None = None
    """The rate that the objective makes as good as it can. It is only estimated, from ``other_source`` rows."""
    other_source: Literal["cross-validated", "held-out"] | None = None
    prevalence: float | None = None
    """The share of positives at which a precision or an NPV holds, if one was stated."""
    segment: str | None = None
    parts: "list[Certificate]" = []
    """For a grey zone or segments: the limits that hold together. The fields above are the deciding one's."""
    doubts: list[str] = []
    """Signs that the assumption is false, so that the promise may be too."""

    @property
    def guaranteed(self) -> bool:
        return self.guarantee == "exact"

    @property
    def is_ceiling(self) -> bool:
        return self.rate in ("fpr", "flagged")

    @property
    def counted(self) -> str:
        """What ``rows`` counts."""
        return _COUNTED[self.rate]

    @property
    def other_rate(self) -> Literal["fpr", "tpr"]:
        """What ``other`` is."""
        return "fpr" if self.rate in ("tpr", "npv") else "tpr"

    def sureness(self) -> str:
        if self.confidence is None:
            return "proved on average over samples, not for each one"
        if self.guaranteed:
            return f"guaranteed with {percent(self.confidence)} confidence"
        return f"cross-validated, with {percent(self.confidence)} confidence but no proof"

    def _limit(self) -> str:
        limit = f"{self.rate} {'<=' if self.is_ceiling else '>='} {percent(self.bound)}"
        floors = [part for part in self.parts if part.rate != self.rate]
        if floors:  # A grey zone's floor counts the undecided positives too, so it is no promise about tpr.
            return f"{limit} and at most {percent(1 - floors[0].bound)} of positives cleared"
        return limit

    def promise(self) -> str:
        limit = self._limit()
        if self.guarantee == "cross-validated":
            return (
                f"{limit}, aimed at with {percent(self.confidence or 0)} confidence by cross-validation, without proof"
            )
        return f"{limit}, {self.sureness()}"

    def for_margins(self) -> Self:
        """The same, for the score less its threshold, which is what a saved model shows."""
        parts = [msgspec.structs.replace(part, threshold=part.threshold - self.threshold) for part in self.parts]
        return msgspec.structs.replace(self, threshold=0.0, parts=parts)

    def doubted(self, doubts: list[str]) -> Self:
        return msgspec.structs.replace(self, doubts=[*self.doubts, *doubts])

    def __str__(self) -> str:
        text = f"{self.promise()}, from {self.rows:,} {self.counted}; expect about {rate(self.expected)}."
        if self.other is not None:
            value, low, high = map(rate, msgspec.structs.astuple(self.other))
            text += f" {self.other_rate} {value} ({low} to {high}), {self.other_source}."
        return " ".join([text, self.assumption, *self.doubts])
