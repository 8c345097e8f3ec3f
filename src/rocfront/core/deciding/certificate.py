"""The record of the guarantee on a decision's limit. Field names are part of the model file's format."""

from typing import Any, Literal, Self

from msgspec import Struct, structs

from rocfront.core.deciding.decision import Cut
from rocfront.core.deciding.guarantees import Estimated, Guarantee, GuaranteeName
from rocfront.core.deciding.limit import Limit
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.wording import percent, rate
from rocfront.core.measuring.cases import CLEARED
from rocfront.core.measuring.intervals import Estimate
from rocfront.core.measuring.rate import RATES
from rocfront.core.measuring.sampling import Dependence


@stored("certificate")
class Certificate(Struct, frozen=True, kw_only=True):
    """With probability ``confidence``, ``rate`` is within ``bound``. Under "average", its mean is."""

    guarantee: GuaranteeName
    rate: str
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
    """The share of positives at which the limit holds, if one was stated."""
    tau: float | None = None
    """The design effect, which is how many rows counted as one. With one, the limit is only estimated."""
    days: float | None = None
    """For a limit on alarms: the time that the rows watched. ``allowed_errors`` and ``tau`` are then of alarms."""
    segment: str | None = None
    parts: "list[Certificate]" = []
    """For several limits or segments: the limits that hold together. The fields above are the deciding one's."""
    doubts: list[str] = []
    """In a certificate of format 2: signs that its assumption was false. Such rows are adjusted for, or refused."""
    dependence: Dependence | None = None
    """Why the rows have a design effect. A certificate of format 3 has one only for a series, and does not say."""
    one_per_group: bool = False
    """Whether the limit was tested on one random row of each group."""

    def __post_init__(self) -> None:
        if self.rate not in RATES:
            raise ValueError(f"there is no rate {self.rate!r}")

    @classmethod
    def of(cls, limit: Limit, guarantee: Guarantee, **fields: Any) -> Self:
        """The certificate of a limit that has passed a guarantee's test."""
        if isinstance(guarantee, Estimated):
            fields |= {"tau": guarantee.tau, "dependence": guarantee.dependence}
        return cls(
            guarantee=guarantee.name,
            rate=limit.rate.name,
            bound=limit.bound,
            confidence=guarantee.confidence,
            prevalence=limit.prevalence,
            **fields,
        )

    @property
    def limit(self) -> Limit:
        """The limit that the fields state."""
        return Limit(RATES[self.rate], self.bound)

    @property
    def by_limit(self) -> "list[Certificate]":
        """For each limit, the test that decided its threshold. The first is this one."""
        return [self, *(part for part in self.parts if part.rate != self.rate)]

    @property
    def guaranteed(self) -> bool:
        """Whether it is proved for this very rule, with the stated confidence."""
        return self.guarantee == "exact"

    @property
    def other_rate(self) -> Literal["fpr", "tpr"]:
        """The name of the rate that ``other`` estimates."""
        return "fpr" if self.limit.rate.wrong_verdict == CLEARED else "tpr"

    @property
    def why_estimated(self) -> str:
        """The reason for the design effect, as a clause."""
        reasons = {"clusters": "the rows come in groups", "weights": "the rows are weighted"}
        return reasons.get(self.dependence or "series", "neighbouring rows are alike")

    def sureness(self) -> str:
        """How sure the promise is, in words."""
        aim = "on average" if self.confidence is None else f"with {percent(self.confidence)} confidence"
        if self.days is not None:
            return f"estimated {aim} from {self.days:,.1f} days watched, with no proof"
        if self.tau is not None:
            return f"estimated {aim}, but with no proof, since {self.why_estimated}"
        if self.confidence is None:
            return "proved on average over samples, not for each one"
        if self.guaranteed:
            return f"guaranteed with {percent(self.confidence)} confidence"
        return f"cross-validated, with {percent(self.confidence)} confidence but no proof"

    def promise(self) -> str:
        """The limits, and how sure they are."""
        limit = " and ".join(test.limit.promise() for test in self.by_limit)
        if self.guarantee == "cross-validated":
            return (
                f"{limit}, aimed at with {percent(self.confidence or 0)} confidence by cross-validation, without proof"
            )
        return f"{limit}, {self.sureness()}"

    def for_margins(self) -> Self:
        """Restate the certificate for the score less its threshold, which is what a saved model shows."""
        return self._less(self.threshold)

    def _less(self, offset: float) -> Self:
        parts = [part._less(offset) for part in self.parts]
        return structs.replace(self, threshold=self.threshold - offset, parts=parts)

    def __str__(self) -> str:
        limited = self.limit.rate
        text = f"{self.promise()}, from {self.rows:,} {limited.noun}; expect about {limited.measured(self.expected)}."
        if self.other is not None:
            value, low, high = map(rate, structs.astuple(self.other))
            text += f" {self.other_rate} {value} ({low} to {high}), {self.other_source}."
        return " ".join([text, self.assumption, *self.doubts])


def grey_zone_certificate(sides: list[Certificate], cut: Cut, guarantee: Guarantee) -> Certificate:
    """The certificates of a zone's upper and lower thresholds, as one."""
    pairs = zip(sides, (cut.upper, cut.lower), strict=True)
    parts = [structs.replace(side, threshold=threshold) for side, threshold in pairs]
    assumption = "The rows are independent, and future ones of each class are like them."
    return together(parts[0], parts, guarantee, assumption=assumption)


def together(deciding: Certificate, parts: list[Certificate], guarantee: Guarantee, **fields: Any) -> Certificate:
    """The certificate of several tests that hold together. If any of them is only estimated, so is the whole."""
    weakest = next((part for part in (deciding, *parts) if part.tau is not None), deciding)
    fields |= {"guarantee": weakest.guarantee, "tau": weakest.tau, "dependence": weakest.dependence}
    return structs.replace(deciding, confidence=guarantee.confidence, parts=parts, **fields)
