"""A model's score against another on the same rows, by paired tests."""

import numpy as np
from msgspec import Struct

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import ScoredCases
from rocfront.core.measuring.intervals import Estimate, Z
from rocfront.core.measuring.paired import auc_difference, tpr_difference, two_sided_p
from rocfront.core.measuring.roc import Roc


class Against(Struct, frozen=True, kw_only=True):
    """The model's figures less the other score's, on the labelled rows that both could score."""

    name: str
    rows: int
    left_out: int
    auc: float
    rival_auc: float
    auc_difference: Estimate
    z: float | None
    p_value: float
    """The two-sided p-value of the difference in AUC, by DeLong's paired test."""
    fpr: float
    """The model's own false positive rate, at which both scores are cut."""
    tpr_difference: Estimate
    tpr_p_value: float
    low_is_positive: bool = False
    """Whether the other score is a marker that is lower for positives, and was taken that way."""


def compare_with(name: str, rows: ScoredCases, other: Floats, *, is_marker: bool) -> Against:
    """Compare AUC and tpr with those of the scores ``other``. ``rows`` hold the model's scores less its threshold."""
    both = ~np.isnan(other)
    rows, other = rows[both], other[both]
    if not rows.totals.all():
        raise InputError(f"--against takes labelled rows of both classes that have a number from {name}.")

    low_is_positive = is_marker and Roc.of(other, rows.codes, rows.weights).auc < 0.5
    if low_is_positive:
        other = -other

    negatives = rows.of_class(0)
    fpr = float(np.average(negatives.scores > 0, weights=negatives.frequencies))
    auc, tpr = auc_difference(rows, other), tpr_difference(rows, other, fpr)
    own = Roc.of(rows.scores, rows.codes, rows.weights).auc
    error = (auc.high - auc.value) / Z
    return Against(
        name=name,
        rows=len(rows),
        left_out=int(np.count_nonzero(~both)),
        auc=own,
        rival_auc=own - auc.value,
        auc_difference=auc,
        z=auc.value / error if error else None,
        p_value=two_sided_p(auc),
        fpr=fpr,
        tpr_difference=tpr,
        tpr_p_value=two_sided_p(tpr),
        low_is_positive=low_is_positive,
    )


def check_against(against: Against) -> list[Finding]:
    """Note the rows that the other score lacks."""
    facts = {"name": against.name, "count": against.left_out}
    return [Finding("not-compared", facts, "note")] if against.left_out else []
