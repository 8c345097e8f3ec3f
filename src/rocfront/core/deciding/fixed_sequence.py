"""Proving a limit on a predictive value: a precision, or an NPV.

Neither moves one way with the threshold, so no order statistic serves. Instead a start is fixed without the held-out
rows. The threshold is lowered from there through each held-out score, and stops before the first exact test that
fails. The order of the tests is fixed beforehand, so their number needs no correction. This is
fixed-sequence testing, as in Learn then Test (Angelopoulos and others, 2021).

The steps are written for a precision. An NPV is a precision with the classes swapped and the scores reversed.
"""

import math
from dataclasses import replace

import numpy as np
from msgspec import structs

from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import Estimated, Guarantee
from rocfront.core.deciding.limit import Limit
from rocfront.core.deciding.quota import Quota, TooFewToCertifyError, adjusted_together
from rocfront.core.ground.arrays import SLACK, Bools, Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import percent
from rocfront.core.measuring.cases import FLAGGED, ScoredCases
from rocfront.core.measuring.intervals import lower_bound
from rocfront.core.measuring.rate import FPR, TPR
from rocfront.core.measuring.roc import Roc

_HELD_OUT_SHARE = 0.5
# A start is among the cuts whose z is within 1 of the best, or is above this.
_SAFE_Z = 4.0
_MOST_GROWTH = 1024


def quotas(limit: Limit, guarantee: Guarantee) -> list[Quota]:
    """The tests' quotas: one of the flagged rows or, at a stated prevalence, one of each class."""
    rate = limit.rate
    if guarantee.confidence is None:
        raise InputError(f"A {rate.title} is a ratio, whose mean cannot be proved on average. Use the exact guarantee.")
    if limit.prevalence is None:
        return [Quota(limit, guarantee, rate, limit.tolerance, rate.noun, share=_HELD_OUT_SHARE)]

    wrong, right = (FPR, TPR) if rate.wrong_verdict == FLAGGED else (TPR, FPR)
    tolerances = {wrong: min(1 / _least_ratio(limit), 0.5), right: 0.5}
    each = guarantee.shared_by(2)
    return [
        Quota(limit, each, tested, tolerance, tested.noun, share=_HELD_OUT_SHARE)
        for tested, tolerance in tolerances.items()
    ]


def certify(limit: Limit, evidence: Evidence, guarantee: Guarantee) -> Certificate:
    """Choose a start on the validation rows, and test from it on the holdout rows."""
    rows = evidence.rows.per_row() if limit.prevalence is None else evidence.rows.per_row_of_class()
    adjusted = adjusted_together(quotas(limit, guarantee), rows) if len(rows) else guarantee
    if isinstance(adjusted, Estimated):
        guarantee = replace(adjusted, asked=guarantee)

    evidence = replace(evidence, rows=rows)
    if limit.rate.wrong_verdict == FLAGGED:
        return certify_from(_start(limit, evidence.validation), limit, evidence, guarantee)

    mirrored = evidence.mirrored()
    certificate = certify_from(_start(limit, mirrored.validation), limit, mirrored, guarantee)
    return structs.replace(certificate, threshold=evidence.unmirrored(certificate.threshold))


def certify_from(start: float, limit: Limit, evidence: Evidence, guarantee: Guarantee) -> Certificate:
    """Test ``start``, then each lower threshold, and keep the last before a failure."""
    rows = evidence.rows
    if not len(rows):
        raise quotas(limit, guarantee)[0].lacking(0)

    roc = Roc.of(rows.scores, rows.codes, rows.weights)
    flags = len(rows) - np.searchsorted(np.sort(rows.scores), roc.thresholds, side="right")
    first = int(np.searchsorted(flags, np.count_nonzero(rows.scores > start)))
    passed = _passes(limit, roc.fp[first:], roc.tp[first:], guarantee)
    if not passed[0]:
        raise _unproved(limit, round(roc.tp[first]), round(roc.fp[first] + roc.tp[first]), evidence, guarantee)

    last = first + int(np.argmin(np.append(passed, False))) - 1
    return Certificate.of(
        limit,
        guarantee,
        rows=round(roc.fp[last] + roc.tp[last]),
        allowed_errors=round(roc.fp[last]),
        expected=limit.rate.from_error(float(_shares_wrong(limit, roc)[last])),
        assumption="The rows are independent, and future ones are like them.",
        threshold=min(_flagging(int(flags[last]), evidence), start),
    )


def _deserving(limit: Limit) -> float:
    """At the limit's stated prevalence, the share of rows that deserve a flag."""
    assert limit.prevalence is not None
    return limit.prevalence if limit.rate.wrong_verdict == FLAGGED else 1 - limit.prevalence


def _least_ratio(limit: Limit) -> float:
    """``L``: at its stated prevalence, the limit holds where ``tpr >= L fpr``."""
    deserving = _deserving(limit)
    return (1 - limit.tolerance) * (1 - deserving) / (limit.tolerance * deserving)


def _shares_wrong(limit: Limit, roc: Roc) -> Floats:
    """The share of flags that are wrong, at each cut."""
    deserving = roc.prevalence if limit.prevalence is None else _deserving(limit)
    wrong, right = (1 - deserving) * roc.fp / max(roc.fp[-1], 1e-300), deserving * roc.tp / max(roc.tp[-1], 1e-300)
    return wrong / np.maximum(wrong + right, 1e-300)


def _start(limit: Limit, validation: ScoredCases) -> float:
    """A threshold at which the test is most likely to pass. Too high a one has too few flags to prove anything."""
    if not validation.totals.all():
        return float(np.median(validation.scores)) if len(validation) else math.inf

    roc = validation.roc()
    odds = limit.tolerance / (1 - limit.tolerance)
    if limit.prevalence is not None:
        odds = roc.fp[-1] / (_least_ratio(limit) * roc.tp[-1])

    fp, tp = roc.fp[1:], roc.tp[1:]
    z = (odds * tp - fp) / np.sqrt(odds * (tp + fp))
    promising = roc.thresholds[1:][z >= min(z.max() - 1, _SAFE_Z)]
    return float(promising[len(promising) // 2])


def _passes(limit: Limit, fp: Floats, tp: Floats, guarantee: Guarantee) -> Bools:
    """Whether each cut proves the limit. The last cut flags every row."""
    if limit.prevalence is None:
        return guarantee.passes(fp, fp + tp, limit.tolerance)

    confidence = guarantee.shared_by(2).confidence or 0.0
    fp, tp = fp / guarantee.tau, tp / guarantee.tau
    least_tpr = lower_bound(tp, tp[-1], confidence)
    most_fpr = 1 - lower_bound(fp[-1] - fp, fp[-1], confidence)
    return (tp > 0) & (least_tpr >= _least_ratio(limit) * most_fpr)


def _flagging(count: int, evidence: Evidence) -> float:
    """A low threshold that flags just the ``count`` highest of the held-out rows."""
    falling = -np.sort(-evidence.rows.scores)
    if count < len(falling):
        return evidence.threshold_above(float(falling[count]))
    return evidence.threshold_below(float(evidence.known.min()))


def _unproved(limit: Limit, right: int, flags: int, evidence: Evidence, guarantee: Guarantee) -> TooFewToCertifyError:
    fact = f"The rows cannot prove {limit.promise()} {guarantee.describe().rstrip(',')}."
    if limit.prevalence is None:
        fact += f" At the most promising threshold, {right:,} of {flags:,} held-out {limit.rate.noun} were right."
        fact += f" Even with none wrong it takes {quotas(limit, guarantee)[0].least:,}."
    return TooFewToCertifyError(fact + _outlook(limit, evidence, guarantee))


def _outlook(limit: Limit, evidence: Evidence, guarantee: Guarantee) -> str:
    """Say what could be proved instead. The holdout rows are used only if they are nearly all that there is,
    since a limit that is chosen by them is no longer proved by them.
    """
    seen = evidence.validation
    if len(seen) < len(evidence.rows) / 2:
        seen = seen.followed_by(evidence.rows)
    if not seen.totals.all():
        return ""

    rate, roc = limit.rate, seen.roc()
    flags = roc.fp + roc.tp
    least_wrong = float(_shares_wrong(limit, roc)[flags >= min(20, flags[-1])].min())
    text = f" The best {rate.title} in sight is about {rate.written(least_wrong)}."

    negatives, positives = np.maximum(evidence.rows.totals, 1)

    def could_prove(tolerance: float, growth: float) -> bool:
        fp, tp = roc.fpr * growth * negatives, roc.tpr * growth * positives
        return bool(_passes(limit.tolerating(tolerance), fp, tp, guarantee).any())

    looser = np.arange(math.floor(100 * limit.tolerance * SLACK) + 1, 100) / 100
    provable = next((tolerance for tolerance in looser if could_prove(tolerance, 0.5)), None)
    if provable is not None:
        text += f" About {percent(rate.from_error(provable))} could be proved with these rows."

    growth = 2
    while growth <= _MOST_GROWTH and not could_prove(limit.tolerance, growth / 2):
        growth *= 2
    if least_wrong < limit.tolerance and growth <= _MOST_GROWTH:
        text += f" {percent(limit.bound)} would take about {growth} times as many."
    return text
