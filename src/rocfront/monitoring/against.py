"""Paired tests of a model's score against another score of the same rows, for ``--against``."""

from dataclasses import replace

import numpy as np
from msgspec import Struct

from rocfront.core.deciding.decision import Decision
from rocfront.core.ground.errors import InputError
from rocfront.core.measuring.cases import NEGATIVE
from rocfront.core.measuring.intervals import Estimate, Z
from rocfront.core.measuring.paired import auc_difference, tpr_difference, two_sided_p
from rocfront.core.measuring.roc import Roc
from rocfront.dataset.comparator import Comparator
from rocfront.dataset.observed import OTHER_SCORE, Observed
from rocfront.monitoring.reviews import Labelling, Needs


class Against(Struct, frozen=True, kw_only=True):
    """The model's figures minus the other score's, on the labelled rows that both could score."""

    name: str
    rows: int
    left_out: int
    auc: float
    rival_auc: float
    auc_difference: Estimate
    z: float | None
    p_value: float
    """The two-sided p-value of the difference in AUC, by the paired test of DeLong et al. (1988)."""
    fpr: float
    """The model's own false positive rate, at which both scores are cut."""
    tpr_difference: Estimate
    tpr_p_value: float
    low_is_positive: bool = False
    """Whether the other score is a marker that is lower for positives, and was taken that way."""


def compare_with(comparator: Comparator, observed: Observed, decision: Decision, labelling: Labelling) -> Against:
    """Compare the model's AUC and tpr with the comparator's, on the labelled rows."""
    if Needs.RANDOM_LABELS not in labelling.provides or not observed.has_both_classes:
        raise InputError("--against takes labelled rows of both classes, and not only those that the model flagged.")
    drawn, chosen = observed.sampled[0], observed.labelled()
    rows, other = observed.scored(chosen), drawn.columns[OTHER_SCORE].to_numpy()[chosen]
    rows = replace(rows, scores=decision.margins(rows.scores, rows.segments))

    both = ~np.isnan(other)
    rows, other = rows[both], other[both]
    if not rows.totals.all():
        raise InputError(f"--against takes labelled rows of both classes that have a number from {comparator.name}.")

    low_is_positive = comparator.model is None and Roc.of(other, rows.codes, rows.weights).auc < 0.5
    if low_is_positive:
        other = -other

    negatives = rows.of_class(NEGATIVE)
    fpr = float(np.average(negatives.scores > 0, weights=negatives.frequencies))
    auc, tpr = auc_difference(rows, other), tpr_difference(rows, other, fpr)
    own = Roc.of(rows.scores, rows.codes, rows.weights).auc
    error = (auc.high - auc.value) / Z
    return Against(
        name=comparator.name,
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
