"""Proving a limit on a share of known rows, such as fpr, tpr or the share flagged.

Such a rate only improves as the threshold moves one way, so the threshold is an order statistic of the rows' scores.
"""

import numpy as np

from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.limit import Limit
from rocfront.core.deciding.quota import Quota
from rocfront.core.ground.arrays import SLACK, Floats
from rocfront.core.ground.errors import InputError, TooFewRowsError
from rocfront.core.measuring.cases import FLAGGED, ScoredCases
from rocfront.core.measuring.rate import Rate


def quotas(limit: Limit, guarantee: Guarantee) -> list[Quota]:
    """The quota of the limit's single binomial test, which takes the rows that its rate counts."""
    if limit.prevalence is not None:
        raise InputError(f"A limit on {limit.rate.name} can be certified only at the rows' own prevalence.")
    return [Quota(limit, guarantee, limit.rate, limit.tolerance, limit.rate.noun)]


def certify(quotas: list[Quota], evidence: Evidence) -> Certificate:
    """The loosest threshold that leaves no more errors than the guarantee allows."""
    (quota,) = quotas
    limit, rate, guarantee = quota.limit, quota.rate, quota.guarantee
    counted = evidence.rows[quota.members(evidence.rows)]
    allowed = guarantee.allowed_errors(len(counted), limit.tolerance)
    if allowed < 0:
        raise quota.lacking(len(counted))

    at_risk = _at_risk(rate, counted).scores
    threshold = _threshold(rate, at_risk, allowed, evidence)

    # Tied scores can leave fewer errors than are allowed.
    errors = int(np.count_nonzero((at_risk > threshold) == (rate.wrong_verdict == FLAGGED)))
    return Certificate(
        guarantee=guarantee.name,
        rate=rate.name,
        bound=limit.bound,
        confidence=guarantee.confidence,
        rows=len(counted),
        allowed_errors=allowed,
        expected=rate.from_error((errors + 1) / (len(counted) + 1)),
        assumption=f"The {rate.noun} are independent, and future ones are like them.",
        threshold=threshold,
    )


def threshold_within(quotas: list[Quota], rows: ScoredCases) -> float:
    """The loosest threshold that keeps the limit on the quota's share of ``rows`` themselves. It proves nothing."""
    (quota,) = quotas
    counted = rows[quota.members(rows)]
    if not len(counted):
        raise TooFewRowsError(f"No row{quota.place} bears on {quota.limit.promise()}. Merge that segment with another.")

    at_risk = _at_risk(quota.rate, counted)
    room = quota.tolerance * SLACK * counted.frequencies.sum()
    allowed = int(np.count_nonzero(np.cumsum(at_risk.frequencies) <= room))
    return _threshold(quota.rate, at_risk.scores, allowed, Evidence(counted, counted, rows.scores))


def _at_risk(rate: Rate, counted: ScoredCases) -> ScoredCases:
    """The rows that could be errors, in the order in which a loosening threshold makes them so."""
    rows = counted[rate.errors[counted.codes, rate.wrong_verdict]]
    return rows[np.argsort(-rows.scores if rate.wrong_verdict == FLAGGED else rows.scores)]


def _threshold(rate: Rate, at_risk: Floats, allowed: int, evidence: Evidence) -> float:
    if allowed < len(at_risk):
        return evidence.threshold_sparing(float(at_risk[allowed]), rate.wrong_verdict)

    # Every row may have the wrong verdict.
    furthest = evidence.known.min() if rate.wrong_verdict == FLAGGED else evidence.known.max()
    return evidence.threshold_sparing(float(furthest), 1 - rate.wrong_verdict)
