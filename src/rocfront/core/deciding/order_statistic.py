"""Proving a limit on a share of known rows, such as fpr, tpr or the share flagged.

Such a rate only improves as the threshold moves one way, so the threshold is an order statistic of the rows' scores.
"""

import numpy as np

from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.limit import Limit
from rocfront.core.deciding.quota import Quota
from rocfront.core.ground.arrays import SLACK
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
    counted = evidence.rows[quotas[0].members(evidence.rows)].per_row()
    quota = quotas[0].adjusted(counted)
    rate, guarantee = quota.rate, quota.guarantee
    rows = round(counted.frequencies.sum())
    allowed = guarantee.allowed_errors(rows, quota.tolerance)
    if allowed < 0:
        raise quota.lacking(rows)

    at_risk = _at_risk(rate, counted)
    threshold = _threshold(rate, at_risk, allowed, evidence)
    # Tied scores can leave fewer errors than are allowed.
    errors = float(at_risk.frequencies @ ((at_risk.scores > threshold) == (rate.wrong_verdict == FLAGGED)))
    return Certificate.of(
        quota.limit,
        guarantee,
        rows=rows,
        allowed_errors=allowed,
        expected=rate.from_error((errors + guarantee.tau) / (rows + guarantee.tau)),
        assumption=f"The {rate.noun} are independent, and future ones are like them.",
        threshold=threshold,
    )


def threshold_within(quotas: list[Quota], rows: ScoredCases) -> float:
    """The loosest threshold that keeps the limit on the quota's share of ``rows`` themselves. It proves nothing."""
    (quota,) = quotas
    counted = rows[quota.members(rows)]
    if not len(counted):
        raise TooFewRowsError(f"No row{quota.place} bears on {quota.limit.promise()}. Merge that segment with another.")

    allowed = quota.tolerance * counted.frequencies.sum()
    return _threshold(quota.rate, _at_risk(quota.rate, counted), allowed, Evidence(counted, counted, rows.scores))


def _at_risk(rate: Rate, counted: ScoredCases) -> ScoredCases:
    """The rows that could be errors, in the order in which a loosening threshold makes them so."""
    rows = counted[rate.errors[counted.codes, rate.wrong_verdict]]
    return rows[np.argsort(-rows.scores if rate.wrong_verdict == FLAGGED else rows.scores)]


def _threshold(rate: Rate, at_risk: ScoredCases, allowed: float, evidence: Evidence) -> float:
    """The loosest threshold at which the errors weigh no more than ``allowed``."""
    errors = int(np.count_nonzero(np.cumsum(at_risk.frequencies) <= allowed * SLACK))
    if errors < len(at_risk):
        return evidence.threshold_sparing(float(at_risk.scores[errors]), rate.wrong_verdict)

    # Every row may have the wrong verdict.
    furthest = evidence.known.min() if rate.wrong_verdict == FLAGGED else evidence.known.max()
    return evidence.threshold_sparing(float(furthest), 1 - rate.wrong_verdict)
