"""Limits: the objectives that can be certified, and what certifying one takes."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from msgspec import Struct
from scipy import special

from rocfront.core.decisions.certificate import Certificate, RateName
from rocfront.core.decisions.decision import Decision
from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.objective import Objective
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground.arrays import ROUNDING, Array, Bools, Floats, Ints
from rocfront.core.ground.errors import InputError, TooFewRowsError, proportion, whole
from rocfront.core.ground.wording import roundest

LEAST_TO_FIT = 2
SIGNIFICANCE = 0.01
"""A limit counts as broken on new rows when chance would give so many errors less often than this."""

USUAL_CAPS = (
    0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05,
    0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5,
)  # fmt: skip

# As shares of the scores' spread: scores this close are tied; and a threshold stands this far from an untied score,
# which is well beyond the rounding of single precision.
_TIE = 1e-7
_CLEARANCE = 3e-4


class TooFewToCertifyError(TooFewRowsError):
    """``fact`` says what is lacking; the ways out depend on who is asking."""

    def __init__(self, fact: str, ways_out: str = "Loosen the limit, lower the confidence, or add rows.") -> None:
        super().__init__(f"{fact} {ways_out}")
        self.fact, self.ways_out = fact, ways_out

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.fact, self.ways_out)


@dataclass(frozen=True)
class Demand:
    """The rows that one binomial test takes: those of a class and a segment, where None means any."""

    promise: str
    rate: RateName
    noun: str
    cap: float
    guarantee: Guarantee
    code: int | None = None
    segment: int | None = None
    place: str = ""
    """The segment in words, such as " in site 'north'"."""
    share: float | None = None
    """The share to hold out, for a test that counts only some of its rows. None means the guarantee's best size."""

    @property
    def least(self) -> int:
        return self.guarantee.rows_needed(0, self.cap)

    @property
    def least_to_try(self) -> int:
        """A test that counts flags is always tried, since only the scores can tell what could be had instead."""
        counts_flags = self.share is not None and self.code is None
        return 1 if counts_flags else self.least

    def members(self, codes: Array, segments: Ints | None) -> Bools:
        members = np.ones(len(codes), bool)
        if self.code is not None:
            members &= codes == self.code
        if self.segment is not None:
            members &= segments == self.segment
        return members

    def holdout_size(self, rows: int, asked: float | None = None, *, most_share: float = 1.0) -> int:
        """How many of ``rows`` to hold out. ``asked`` is a number of rows or a share, and is taken as it is."""
        most = rows - LEAST_TO_FIT
        if most < self.least_to_try:
            raise self.lacking(rows, ", and more to fit")
        if asked is not None:
            return self._asked_size(rows, asked)

        wanted = rows * min(self.share or self.guarantee.share, most_share)
        if self.share is not None:
            return max(round(wanted), self.least_to_try)
        return self.guarantee.holdout_size(wanted, most, self.cap)

    def _asked_size(self, rows: int, asked: float) -> int:
        if isinstance(asked, numbers.Integral):
            size = whole("holdout", asked)
        else:
            size = round(proportion("holdout", asked) * rows)
        if size < self.least:
            raise self.lacking(size, f", more than holdout={asked} gives")
        if size > rows - LEAST_TO_FIT:
            raise InputError(f"holdout={asked} leaves {rows - size} of {rows} rows to fit; {LEAST_TO_FIT} are needed.")
        return size

    def in_groups(self) -> "Demand":
        return replace(self, noun=f"groups of {self.noun}")

    def lacking(self, rows: int, more: str = "") -> TooFewToCertifyError:
        verb = "is" if rows == 1 else "are"
        fact = (
            f"Certifying {self.promise} {self.guarantee.describe()} takes {self.least:,} held-out {self.noun}"
            f"{self.place}{more}; there {verb} {rows:,}."
        )
        return TooFewToCertifyError(fact + self._within_reach(rows - LEAST_TO_FIT if more else rows))

    def _within_reach(self, rows: int) -> str:
        """The strictest error rate, in whole per cent, that so many rows could certify."""
        if rows >= self.least or self.share is not None:
            return ""
        for points in range(1, 51):
            if self.guarantee.passes(0, rows, points / 100):
                bound = f"<= {points}%" if self.rate in ("fpr", "flagged") else f">= {100 - points}%"
                return f" So many could certify {self.rate} {bound} at best."
        return ""


@dataclass(frozen=True, eq=False)
class Evidence:
    """The scores from which a limit is certified."""

    rows: ScoredRows
    """Independent rows that played no part in making the score."""
    guide: ScoredRows
    """Other rows, from which a test may be planned."""
    known: Floats
    """Every score that has been seen. They show where scores are tied."""
    exact: bool = False
    """Whether the scores were given, not computed, so that any two that differ can be told apart."""

    def mirrored(self) -> "Evidence":
        return Evidence(self.rows.mirrored(), self.guide.mirrored(), -self.known, self.exact)

    def threshold_above(self, deciding: float) -> float:
        """A threshold that leaves ``deciding`` unflagged, and stands clear of it so that rounding cannot cross.

        Where several rows share that score, the threshold goes half way to the next. Otherwise it stays close.
        """
        distances = self.known - deciding
        spread = float(np.median(np.abs(distances)) or np.abs(distances).max() or abs(deciding) or 1.0)
        tie = 0.0 if self.exact else max(_TIE * spread, ROUNDING * abs(deciding))
        higher = self.known[distances > tie]
        next_score = float(higher.min(initial=np.inf))

        step = (next_score - deciding) / 2
        if not higher.size or np.count_nonzero(np.abs(distances) <= tie) <= 1:
            step = min(step, max(_CLEARANCE * spread, 2 * tie))
        threshold = roundest(deciding + step, step / 4)
        return threshold if threshold < next_score else deciding  # Neighbouring floats have no middle.

    def threshold_below(self, deciding: float) -> float:
        """The same, for a score that must be flagged."""
        return self.unmirrored(self.mirrored().threshold_above(-deciding))

    def unmirrored(self, threshold: float) -> float:
        """The threshold that flags just the known scores that ``threshold`` leaves unflagged when they are reversed."""
        if (self.known == -threshold).any():
            return math.nextafter(-threshold, -math.inf)
        return -threshold


class CapTest(Struct, frozen=True):
    """A one-sided exact binomial test of a limit. ``p_value`` is the chance of so many errors at the limit."""

    limit: str
    errors: int
    rows: int
    p_value: float
    broken: bool


def cap_tests(limit: str, errors: float, rows: float, cap: float, significance: float) -> list[CapTest]:
    """The test, or none if there are no rows."""
    wrong, count = round(errors), round(rows)
    if not count:
        return []
    chance = float(special.betainc(wrong, count - wrong + 1, cap)) if wrong else 1.0
    return [CapTest(limit, wrong, count, chance, chance < significance)]


class Limit(Objective):
    """An objective with a promise in it."""

    loosen: ClassVar[str]
    """How to ask for less, as the start of a sentence."""
    needs_guide: ClassVar[bool] = False
    """Whether ``certify`` reads ``Evidence.guide``."""

    def promise(self) -> str:
        """The limit as an inequality."""
        raise NotImplementedError

    def claim(self, negative: str, positive: str) -> str:
        """What a rule that keeps the limit does, in plain words, given the labels: "flags at most..."."""
        raise NotImplementedError

    @property
    def rests_on_prevalence(self) -> bool:
        """Whether the promise holds only where positives are as common as in the table."""
        return False

    @property
    def only_class(self) -> int | None:
        """The one class that certifies. Otherwise a group's row is drawn without regard to class."""
        return None

    def demands(self, guarantee: Guarantee) -> Sequence[Demand]:
        raise NotImplementedError

    def certify(self, evidence: Evidence, guarantee: Guarantee) -> tuple[Decision, Certificate]:
        raise NotImplementedError

    def tests(self, counts: Floats, significance: float = SIGNIFICANCE) -> list[CapTest]:
        """Test the limit on new rows. ``counts[segment, class, verdict]`` ends with no segment, and no label."""
        raise NotImplementedError

    def guides(self) -> list[tuple[str, float]]:
        """The lines that show this limit on a plot of tpr against fpr: ("fpr" or "tpr", the value)."""
        return []

    def variations(self) -> list["Limit"]:
        """The same sentence with other rates, if one rate states it."""
        return []

    def loosenings(self) -> list["Limit"]:
        """The same sentence asking ever less, if one rate states it."""
        return []
