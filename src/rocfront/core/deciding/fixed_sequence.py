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
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.limit import Limit
from rocfront.core.deciding.quota import Quota, TooFewToCertifyError, adjusted_together
from rocfront.core.ground.arrays import SLACK, Bools, Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import percent
from rocfront.core.measuring.cases import FLAGGED, UNLABELLED, ScoredCases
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


def certify(quotas: list[Quota], evidence: Evidence) -> Certificate:
    """Choose a start on the validation rows, and test from it on the holdout rows."""
    limit, (guarantee, oriented) = quotas[0].limit, _as_for_a_precision(quotas, evidence)
    certificate = certify_from(_start(limit, oriented.validation), limit, oriented, guarantee)
    if limit.rate.wrong_verdict == FLAGGED:
        return certificate
    return structs.replace(certificate, threshold=evidence.unmirrored(certificate.threshold))


def require_proved_at(threshold: float, quotas: list[Quota], evidence: Evidence) -> None:
    """Refuse a threshold that another limit has pushed beyond the start, unless a second sequence reaches it."""
    limit, (guarantee, oriented) = quotas[0].limit, _as_for_a_precision(quotas, evidence)
    rows, start = oriented.rows, _start(limit, oriented.validation)
    end = threshold if limit.rate.wrong_verdict == FLAGGED else -threshold
    if end <= start:
        return

    roc = Roc.of(rows.scores, rows.codes, rows.weights)
    last, first = np.searchsorted(_flags(rows, roc), [np.count_nonzero(rows.scores > cut) for cut in (end, start)])
    if not _passes(limit, roc.fp[last:], roc.tp[last:], guarantee)[: first - last + 1].all():
        raise TooFewToCertifyError(
            f"The other limits leave too few held-out {limit.rate.noun} to prove {limit.promise()} "
            f"{guarantee.describe().rstrip(',')}: {roc.tp[last]:,.0f} of {roc.fp[last] + roc.tp[last]:,.0f} were right."
        )


def threshold_within(quotas: list[Quota], rows: ScoredCases) -> float:
    """The loosest threshold that keeps the limit on ``rows`` themselves. It proves nothing."""
    limit, roc = quotas[0].limit, rows[rows.codes != UNLABELLED].roc()
    kept = roc.thresholds[limit.holds(roc.fpr, roc.fnr, roc.prevalence)]
    return float(kept.min() if limit.rate.wrong_verdict == FLAGGED else kept.max())


def _as_for_a_precision(quotas: list[Quota], evidence: Evidence) -> tuple[Guarantee, Evidence]:
    """Each test's guarantee, adjusted for the labelled rows; and the evidence of those rows, mirrored for an NPV."""
    limit, rows = quotas[0].limit, evidence.rows[evidence.rows.codes != UNLABELLED]
    rows = rows.per_row() if limit.prevalence is None else rows.per_row_of_class()
    for quota in quotas:
        if not quota.members(rows).any():
            raise quota.lacking(0)

    evidence = replace(evidence, rows=rows)
    return adjusted_together(quotas, rows), evidence if limit.rate.wrong_verdict == FLAGGED else evidence.mirrored()


def _flags(rows: ScoredCases, roc: Roc) -> Ints:
    """How many of the rows each of their curve's thresholds flags, whatever their weights."""
    return len(rows) - np.searchsorted(np.sort(rows.scores), roc.thresholds, side="right")


def certify_from(start: float, limit: Limit, evidence: Evidence, guarantee: Guarantee) -> Certificate:
    """Test ``start``, then each lower threshold, and keep the last before a failure."""
    rows = evidence.rows
    roc = Roc.of(rows.scores, rows.codes, rows.weights)
    flags = _flags(rows, roc)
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

    confidence = guarantee.confidence or 0.0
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
    if seen.frequencies.sum() < evidence.rows.frequencies.sum() / 2:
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
