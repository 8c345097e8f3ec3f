"""Proving a budget at another prevalence ``p``, where the share flagged is ``(1 - p) fpr + p tpr``.

Each class's rate is bounded from above at ``sqrt(confidence)``. The share only grows as the threshold falls, so a rule
breaks the budget only if the bounds pass at the one threshold where the true share reaches it.
"""

from dataclasses import replace

import numpy as np

from rocfront.core.deciding import order_statistic
from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.limit import Limit
from rocfront.core.deciding.quota import Quota, TooFewToCertifyError, adjusted_together
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.measuring.cases import POSITIVE, ScoredCases
from rocfront.core.measuring.intervals import lower_bound
from rocfront.core.measuring.rate import FPR, TPR
from rocfront.core.measuring.roc import Roc

# Positives are scarce, and their bound is only ``p`` of the whole.
_SHARE_OF_POSITIVES = 0.25


def quotas(limit: Limit, guarantee: Guarantee) -> list[Quota]:
    """A quota of each class. Its tolerance is the rate at which that class alone would fill the budget."""
    if guarantee.confidence is None:
        raise InputError("A budget at another prevalence rests on two bounds, and so cannot be proved on average.")
    each = guarantee.shared_by(2)
    of_negatives, of_positives = np.minimum(limit.tolerance / _shares(limit), 0.5).tolist()
    return [
        Quota(limit, each, FPR, of_negatives, FPR.noun, share=guarantee.share),
        Quota(limit, each, TPR, of_positives, TPR.noun, share=_SHARE_OF_POSITIVES),
    ]


def certify(quotas: list[Quota], evidence: Evidence) -> Certificate:
    """The lowest threshold at which the two bounds together keep the budget."""
    rows = _members(quotas, evidence.rows).per_row_of_class()
    limit, guarantee = quotas[0].limit, adjusted_together(quotas, rows)
    roc, shares = Roc.of(rows.scores, rows.codes, rows.weights), _shares(limit)
    assert guarantee.confidence is not None
    effective = np.array([roc.fp, roc.tp]) / guarantee.tau
    most = [1 - lower_bound(flags[-1] - flags, flags[-1], guarantee.confidence) for flags in effective]
    bounds = shares @ most
    last = int(np.count_nonzero(bounds <= limit.tolerance)) - 1
    if last < 0:
        raise TooFewToCertifyError(
            f"The rows cannot prove {limit.promise()}{quotas[0].place}: {roc.fp[-1]:,.0f} held-out negatives and "
            f"{roc.tp[-1]:,.0f} positives could prove {limit.rate.written(float(bounds[0]))} at best."
        )

    flagged = int(np.count_nonzero(rows.scores > roc.thresholds[last]))
    return Certificate.of(
        limit,
        guarantee,
        rows=round(roc.fp[-1] + roc.tp[-1]),
        allowed_errors=round(roc.fp[last] + roc.tp[last]),
        expected=float(shares @ [roc.fpr[last], roc.tpr[last]]),
        assumption="The rows are independent, and future ones of each class are like them.",
        threshold=evidence.threshold_above(float(np.sort(rows.scores)[-1 - flagged])),
    )


def threshold_within(quotas: list[Quota], rows: ScoredCases) -> float:
    """The lowest threshold that keeps the budget on ``rows`` themselves, at its prevalence. It proves nothing."""
    limit = quotas[0].limit
    reweighted = _members(quotas, rows).at_prevalence(_shares(limit)[POSITIVE])
    as_they_are = order_statistic.quotas(replace(limit, prevalence=None), quotas[0].guarantee)
    return order_statistic.threshold_within(as_they_are, reweighted)


def _shares(limit: Limit) -> Floats:
    assert limit.prevalence is not None
    return np.array([1 - limit.prevalence, limit.prevalence])


def _members(quotas: list[Quota], rows: ScoredCases) -> ScoredCases:
    members = [quota.members(rows) for quota in quotas]
    for quota, own in zip(quotas, members, strict=True):
        if not own.any():
            raise quota.lacking(0)
    return rows[np.logical_or(*members)]
