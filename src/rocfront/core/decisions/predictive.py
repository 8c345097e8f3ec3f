"""Floors on precision and on the negative predictive value.

Neither moves one way with the threshold, so no order statistic serves. Instead a start is fixed without the held-out
rows. The threshold is lowered from there through each held-out score, and stops before the first exact test that
fails. The order of the tests is fixed beforehand, so their number needs no correction.

An NPV is a precision with the classes swapped and the scores reversed.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from msgspec import structs

from rocfront.core.decisions.aim import SLACK, Aim, near
from rocfront.core.decisions.certificate import Certificate, RateName
from rocfront.core.decisions.decision import NEGATIVE, POSITIVE, Decision, Threshold
from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.intervals import lower_bound
from rocfront.core.decisions.limit import (
    SIGNIFICANCE,
    USUAL_CAPS,
    CapTest,
    Demand,
    Evidence,
    Limit,
    TooFewToCertifyError,
    cap_tests,
)
from rocfront.core.decisions.objective import Objective
from rocfront.core.decisions.roc import Roc
from rocfront.core.decisions.scored_rows import CLASS_NAMES, ScoredRows
from rocfront.core.ground.arrays import Bools, Floats
from rocfront.core.ground.errors import InputError, UnattainableError, proportion
from rocfront.core.ground.wording import percent

HELD_OUT_SHARE = 0.5
# A start is among the cuts whose z is within 1 of the best, or is above this.
_SAFE_Z = 4.0
_MOST_GROWTH = 1024


@dataclass(frozen=True)
class PredictiveFloor(Limit):
    """At least ``rate`` of the rows with one verdict deserve it. The methods here are written for precision."""

    rate: float
    prevalence: float | None = None

    needs_guide = True
    measure: ClassVar[RateName]
    title: ClassVar[str]
    verdict: ClassVar[int]
    """The verdict that the floor is about, which is also the code of the class that deserves it."""
    noun: ClassVar[str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "rate", proportion(f"The rate of {type(self).__name__}", self.rate))
        if self.prevalence is not None:
            object.__setattr__(self, "prevalence", proportion("prevalence", self.prevalence))

    def _least_ratio(self, prevalence: float) -> float:
        """``L``: the floor holds where ``tpr >= L fpr``."""
        positives = self.prevalence or prevalence
        deserving = positives if self.verdict == POSITIVE else 1 - positives
        return self.rate * (1 - deserving) / ((1 - self.rate) * deserving)

    def _wrong_and_missed(self, fpr: Floats, fnr: Floats) -> tuple[Floats, Floats]:
        return (fpr, fnr) if self.verdict == POSITIVE else (fnr, fpr)

    def weights(self, prevalence: float) -> tuple[float, float]:
        return (0.0, 1.0) if self.verdict == POSITIVE else (1.0, 0.0)

    def loss(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        wrong, missed = self._wrong_and_missed(fpr, fnr)
        holds = self._least_ratio(prevalence) * wrong <= (1 - missed) * SLACK
        return np.where(holds, missed, np.inf)

    def require_point(self, fpr: Floats, fnr: Floats, prevalence: float) -> None:
        if self.loss(fpr, fnr, prevalence).min() < 1:
            return
        wrong, missed = self._wrong_and_missed(fpr, fnr)
        best = self._values(wrong, 1 - missed, prevalence).max()
        raise UnattainableError(
            f"No threshold gives a {self.title} of {percent(self.rate)}: "
            f"the greatest is {_rounded_down(best)}. Ask for less."
        )

    def _values(self, wrong: Floats, right: Floats, prevalence: float) -> Floats:
        """The predictive value at each pair of rates; 0 where no row has the verdict."""
        odds = self.rate / (1 - self.rate) / self._least_ratio(prevalence)
        return odds * right / np.maximum(odds * right + wrong, 1e-300)

    def band(self) -> list[Aim]:
        return [replace(self, rate=1 - cap) for cap in near(1 - self.rate)]

    def at_prevalence(self, prevalence: float) -> Objective:
        return replace(self, prevalence=self.prevalence or prevalence)

    @property
    def rests_on_prevalence(self) -> bool:
        return self.prevalence is None

    def promise(self) -> str:
        limit = f"{self.measure} >= {percent(self.rate)}"
        if self.prevalence is None:
            return limit
        return f"{limit} at a prevalence of {percent(self.prevalence)}"

    def outcome(self, fpr: float, tpr: float, prevalence: float) -> str:
        wrong, missed = self._wrong_and_missed(np.array(fpr), np.array(1 - tpr))
        return f"for a {self.title} of {_rounded_down(float(self._values(wrong, 1 - missed, prevalence)))}"

    def demands(self, guarantee: Guarantee) -> list[Demand]:
        if guarantee.confidence is None:
            raise InputError(
                f"A {self.title} is a ratio, whose mean --guarantee average cannot prove. Use --guarantee exact."
            )
        if self.prevalence is None:
            return [Demand(self.promise(), self.measure, self.noun, 1 - self.rate, guarantee, share=HELD_OUT_SHARE)]

        each = guarantee.shared_by(2)
        caps = {1 - self.verdict: min(1 / self._least_ratio(0.5), 0.5), self.verdict: 0.5}
        return [
            Demand(self.promise(), "tpr" if code else "fpr", CLASS_NAMES[code], cap, each, code, share=HELD_OUT_SHARE)
            for code, cap in caps.items()
        ]

    def certify(self, evidence: Evidence, guarantee: Guarantee) -> tuple[Decision, Certificate]:
        self.demands(guarantee)
        if self.verdict == POSITIVE:
            certificate = self.certify_from(self._start(evidence.guide), evidence, guarantee)
        else:
            mirrored = evidence.mirrored()
            certificate = self.certify_from(self._start(mirrored.guide), mirrored, guarantee)
            certificate = structs.replace(certificate, threshold=evidence.unmirrored(certificate.threshold))
        return Threshold(certificate.threshold), certificate

    def _start(self, guide: ScoredRows) -> float:
        """A threshold at which the test is most likely to pass. Too high a one has too few flags to prove anything."""
        if not guide.totals.all():
            return float(np.median(guide.scores)) if len(guide) else math.inf
        roc = guide.roc()
        odds = (1 - self.rate) / self.rate
        if self.prevalence is not None:
            odds = roc.fp[-1] / (self._least_ratio(0.5) * roc.tp[-1])

        fp, tp = roc.fp[1:], roc.tp[1:]
        z = (odds * tp - fp) / np.sqrt(odds * (tp + fp))
        promising = roc.thresholds[1:][z >= min(z.max() - 1, _SAFE_Z)]
        return float(promising[len(promising) // 2])

    def certify_from(self, start: float, evidence: Evidence, guarantee: Guarantee) -> Certificate:
        """Test ``start``, then each lower threshold, and keep the last before a failure."""
        rows = evidence.rows
        if not len(rows):
            raise self.demands(guarantee)[0].lacking(0)
        roc = Roc.of(rows.scores, rows.codes)
        flags = roc.fp + roc.tp
        first = int(np.searchsorted(flags, np.count_nonzero(rows.scores > start)))
        passed = self._passes(roc.fp[first:], roc.tp[first:], roc.fp[-1], roc.tp[-1], guarantee)
        if not passed[0]:
            raise self._unproved(int(roc.fp[first]), int(flags[first]), evidence, guarantee)

        last = first + int(np.argmin(np.append(passed, False))) - 1
        flagged = int(flags[last])
        expected = roc.tp[last] / flagged
        if self.prevalence is not None:
            expected = self._values(roc.fpr, roc.tpr, 0.5)[last]
        return Certificate(
            guarantee=guarantee.name,
            rate=self.measure,
            bound=self.rate,
            confidence=guarantee.confidence,
            rows=flagged,
            allowed_errors=int(roc.fp[last]),
            expected=float(expected),
            assumption="The rows are independent, and future ones are like them.",
            threshold=min(_flagging(flagged, evidence), start),
            prevalence=self.prevalence,
        )

    def _passes(self, fp: Floats, tp: Floats, negatives: float, positives: float, guarantee: Guarantee) -> Bools:
        if self.prevalence is None:
            return guarantee.passes(fp, fp + tp, 1 - self.rate)
        confidence = guarantee.shared_by(2).confidence or 0.0
        least_tpr = lower_bound(tp, positives, confidence)
        most_fpr = 1 - lower_bound(negatives - fp, negatives, confidence)
        return (tp > 0) & (least_tpr >= self._least_ratio(0.5) * most_fpr)

    def _unproved(self, errors: int, flags: int, evidence: Evidence, guarantee: Guarantee) -> TooFewToCertifyError:
        fact = f"The rows cannot prove {self.promise()} {guarantee.describe()}."
        if self.prevalence is None:
            fact += (
                f" At the most promising threshold, {flags - errors:,} of {flags:,} held-out {self.noun} were right."
            )
            fact += f" Even with none wrong it takes {self.demands(guarantee)[0].least:,}."
        return TooFewToCertifyError(fact + self._outlook(evidence, guarantee))

    def _outlook(self, evidence: Evidence, guarantee: Guarantee) -> str:
        """What could be had instead. Choosing it by the held-out rows would spend their confidence, so they are
        left out unless they are nearly all that there is."""
        seen = evidence.guide
        if len(seen) < len(evidence.rows) / 2:
            seen = ScoredRows(np.append(seen.scores, evidence.rows.scores), np.append(seen.codes, evidence.rows.codes))
        if not seen.totals.all():
            return ""

        roc = seen.roc()
        negatives, positives = np.maximum(evidence.rows.totals, 1)
        deserving = positives / (negatives + positives)
        values = self._values(roc.fpr, roc.tpr, deserving if self.verdict == POSITIVE else 1 - deserving)
        flags = roc.fp + roc.tp
        best = values[flags >= min(20, flags[-1])].max()
        if self.prevalence is None:
            best = (roc.tp / np.maximum(flags, 1e-300))[flags >= min(20, flags[-1])].max()
        text = f" The greatest {self.title} in sight is about {_rounded_down(best)}."

        def could_prove(rate: float, growth: float) -> bool:
            wrong, right = growth * negatives, growth * positives
            lesser = replace(self, rate=rate)
            return bool(lesser._passes(roc.fpr * wrong, roc.tpr * right, wrong, right, guarantee).any())

        provable = next((n for n in range(math.ceil(100 * self.rate) - 1, 0, -1) if could_prove(n / 100, 0.5)), None)
        if provable is not None:
            text += f" About {provable}% could be proved with these rows."
        growth = 2
        while growth <= _MOST_GROWTH and not could_prove(self.rate, growth / 2):
            growth *= 2
        if best > self.rate and growth <= _MOST_GROWTH:
            text += f" {percent(self.rate)} would take about {growth} times as many."
        return text

    def tests(self, counts: Floats, significance: float = SIGNIFICANCE) -> list[CapTest]:
        labelled = counts[:, :2].sum(axis=0)
        wrong, right = labelled[1 - self.verdict], labelled[self.verdict]
        cap = 1 - self.rate
        if self.prevalence is not None:
            if not (wrong.sum() and right.sum()):
                return []
            # The share of these rows' verdicts that is wrong when tpr = L fpr.
            cap = wrong.sum() / (wrong.sum() + self._least_ratio(0.5) * right.sum())
        errors = wrong[self.verdict]
        return cap_tests(self.promise(), errors, errors + right[self.verdict], cap, significance)

    def variations(self) -> list[Limit]:
        rates = {round(1 - cap, 12) for cap in (*USUAL_CAPS, 0.6, 0.7, 0.8, 0.9)} | {self.rate}
        return [replace(self, rate=rate) for rate in sorted(rates, reverse=True)]


def _flagging(count: int, evidence: Evidence) -> float:
    """A low threshold that flags just the ``count`` highest of the held-out rows."""
    falling = -np.sort(-evidence.rows.scores)
    if count < len(falling):
        return evidence.threshold_above(float(falling[count]))
    return evidence.threshold_below(float(evidence.known.min()))


def _rounded_down(share: float) -> str:
    return percent(math.floor(1000 * share * SLACK) / 1000)


@dataclass(frozen=True)
class MinPrecision(PredictiveFloor):
    """The greatest true positive rate with at least ``rate`` of the flagged rows positive.

    ``prevalence`` is the share of positives where the rule will be used. None means the sample's.
    """

    keywords: ClassVar[Mapping[str, str]] = {"min_precision": "rate", "prevalence": "prevalence"}
    loosen = "Lower --min-precision"
    measure = "precision"
    title = "precision"
    verdict = POSITIVE
    noun = "flags"

    def describe(self) -> str:
        return f"greatest tpr with {self.promise()}"

    def claim(self, negative: str, positive: str) -> str:
        return f"is right about at least {percent(self.rate)} of the rows that it flags"


@dataclass(frozen=True)
class MinNPV(PredictiveFloor):
    """The greatest true negative rate with at least ``rate`` of the cleared rows negative.

    ``prevalence`` is the share of positives where the rule will be used. None means the sample's.
    """

    keywords: ClassVar[Mapping[str, str]] = {"min_npv": "rate", "prevalence": "prevalence"}
    loosen = "Lower --min-npv"
    measure = "npv"
    title = "negative predictive value"
    verdict = NEGATIVE
    noun = "cleared rows"

    def describe(self) -> str:
        return f"greatest tnr with {self.promise()}"

    def claim(self, negative: str, positive: str) -> str:
        return f"is right about at least {percent(self.rate)} of the rows that it clears as {negative}"
