"""Thresholds that keep a cap with a stated confidence, whatever the distribution (Tong, Feng and Li 2018).

Among ``n`` independent scores of the capped class, put the threshold so that at most ``j`` fall on the wrong
side. The true error rate then exceeds ``cap`` with probability at most ``BinomialCDF(j; n, cap)``.
"""

import bisect
import math
from typing import Literal

import msgspec
import numpy as np
from scipy import special

from rocfront.core.arrays import Floats
from rocfront.core.errors import InputError, TooFewRowsError
from rocfront.core.intervals import Estimate, share_of
from rocfront.core.objectives import Cap, MaxFPR, Objective, percent
from rocfront.core.roc import ROUNDING

CLASS_NAMES = ("negatives", "positives")
# The gap beside the deciding score, as a share of the scores' spread: far above the rounding of any export.
_GAP = 1e-7


class Certificate(msgspec.Struct, frozen=True, kw_only=True):
    """What can be said of a threshold: with probability ``confidence``, ``rate`` is within ``bound``."""

    guarantee: Literal["exact", "cross-validated"]
    rate: Literal["fpr", "tpr"]
    bound: float
    confidence: float
    rows: int
    """The rows of the capped class that set the threshold, of which ``allowed_errors`` may be on the wrong side."""
    allowed_errors: int
    expected: float
    """The mean of ``rate`` over repeats of the whole procedure: on the safe side of the bound."""
    assumption: str
    threshold: float
    """A row is positive where the score that was certified is above this."""
    other: Estimate | None = None
    """The other of tpr and fpr, which is estimated and not promised, from ``other_source`` rows."""
    other_source: Literal["cross-validated", "held-out"] | None = None

    @property
    def guaranteed(self) -> bool:
        return self.guarantee == "exact"

    def promise(self) -> str:
        bound = f"{self.rate} {'<=' if self.rate == 'fpr' else '>='} {percent(self.bound)}"
        if self.guaranteed:
            return f"{bound}, guaranteed with {percent(self.confidence)} confidence"
        return f"{bound}, aimed at with {percent(self.confidence)} confidence by cross-validation, without proof"

    def __str__(self) -> str:
        rows = CLASS_NAMES[self.rate == "tpr"]
        text = f"{self.promise()}, from {self.rows:,} {rows}; expect about {self.expected:.1%}."
        if other := self.other:
            name = "tpr" if self.rate == "fpr" else "fpr"
            text += f" {name} {other.value:.1%} ({other.low:.1%} to {other.high:.1%}), {self.other_source}."
        return f"{text} {self.assumption}"


class TooFewToCertifyError(TooFewRowsError):
    """``fact`` says what is lacking; the ways out depend on who is asking."""

    def __init__(self, fact: str, ways_out: str = "Loosen the limit, lower the confidence, or add rows.") -> None:
        super().__init__(f"{fact} {ways_out}")
        self.fact, self.ways_out = fact, ways_out

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.fact, self.ways_out)


def certifiable(objective: Objective | None) -> Cap:
    if objective is None:
        return MaxFPR(0.05)
    if not isinstance(objective, Cap):
        raise InputError(f"Only a cap or a floor can be certified: MaxFPR or MinTPR. Got {objective!r}.")
    return objective


def _holds(errors: int, rows: int, cap: float, confidence: float) -> bool:
    return errors < rows and bool(special.betainc(rows - errors, errors + 1, 1 - cap) <= 1 - confidence)


def allowed_errors(rows: int, cap: float, confidence: float) -> int:
    """The most errors among ``rows`` that still certify the cap; -1 if not even none does."""
    return bisect.bisect_left(range(rows), True, key=lambda j: not _holds(j, rows, cap, confidence)) - 1


def rows_needed(errors: int, cap: float, confidence: float) -> int:
    """The fewest rows among which ``errors`` errors certify the cap."""
    enough = math.ceil(min((2 * errors + 2 - 4 * math.log(1 - confidence)) / cap, 2.0**62))
    return bisect.bisect_left(range(enough), True, key=lambda n: _holds(errors, n, cap, confidence))


def lacking(objective: Cap, confidence: float, rows: int, more: str = "", unit: str = "") -> TooFewToCertifyError:
    return TooFewToCertifyError(
        f"Certifying {objective.promise()} at {percent(confidence)} confidence takes "
        f"{rows_needed(0, objective.cap, confidence):,} held-out {unit}{CLASS_NAMES[objective.capped_class]}{more}; "
        f"there {'is' if rows == 1 else 'are'} {rows:,}."
    )


def certify_scores(scores: Floats, objective: Cap, confidence: float, rivals: Floats | None = None) -> Certificate:
    """Set a threshold on scores of the capped class that the score has never seen.

    The threshold stands clear of the deciding score on the safe side, so neither a tie nor rounding can
    cross it. It stops short of any of ``rivals``, the exact scores of the other class, in that small gap.
    """
    if (errors := allowed_errors(len(scores), objective.cap, confidence)) < 0:
        raise lacking(objective, confidence, len(scores))
    sign = 1 - 2 * objective.capped_class
    deciding = -float(np.partition(-sign * scores, errors)[errors])
    spread = float(np.median(np.abs(sign * scores - deciding))) or float(np.abs(scores).max()) or 1.0
    gap = max(_GAP * spread, ROUNDING * abs(deciding))
    if rivals is not None:
        gap = min(gap, float((sign * rivals[sign * rivals > deciding] - deciding).min(initial=np.inf)) / 4)
    threshold = sign * (deciding + gap)
    if objective.capped_class:  # A score equal to the threshold is negative.
        threshold = min(threshold, math.nextafter(-deciding, -math.inf))
    expected = (errors + 1) / (len(scores) + 1)
    return Certificate(
        guarantee="exact",
        rate="tpr" if objective.capped_class else "fpr",
        bound=objective.rate,
        confidence=confidence,
        rows=len(scores),
        allowed_errors=errors,
        expected=1 - expected if objective.capped_class else expected,
        assumption=f"The {CLASS_NAMES[objective.capped_class]} are independent, and future ones are like them.",
        threshold=threshold,
    )


def with_held_out(certificate: Certificate, scores: Floats) -> Certificate:
    """Add the other rate, from scores of the other class that are as new as those that certified."""
    if not scores.size:
        return certificate
    return msgspec.structs.replace(certificate, other=share_of(scores > certificate.threshold), other_source="held-out")


def futility_warning(certificate: Certificate) -> str | None:
    """Say so if the limit is kept only by flagging nobody, or everybody."""
    if certificate.other is None or certificate.other.value != (certificate.rate == "tpr"):
        return None
    return (
        f"The limit holds, but the rule flags {'every' if certificate.rate == 'tpr' else 'no'} row of the other class. "
        "Too many scores are tied, or they tell the classes apart too little for this limit."
    )


def autocorrelation_warning(scores: Floats, way_out: str = "Group the rows that belong together") -> str | None:
    """Say so if one class's scores, in the order of their rows, follow one another more than chance allows."""
    _, inverse, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[inverse] - len(scores) / 2
    if not ranks.any() or (lag := ranks[1:] @ ranks[:-1] / (ranks @ ranks)) < max(0.2, 4 / math.sqrt(len(scores))):
        return None
    return (
        f"Neighbouring rows have similar scores (correlation {lag:.2f}). If they are not merely sorted, they are "
        f"not independent, and the cap may not hold. {way_out}, or thin the rows out."
    )
