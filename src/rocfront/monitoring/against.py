"""Paired comparisons of a rule with another score of the same rows, in the unit that the rule's objective is for."""

from dataclasses import replace
from typing import Literal

import numpy as np
from msgspec import Struct

from rocfront.alarms.poisson import deciding_score
from rocfront.alarms.rates import alarm_rates
from rocfront.alarms.timeline import Timeline
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Bools, Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.measuring.cases import CLEARED, NEGATIVE, POSITIVE, UNLABELLED, ScoredCases
from rocfront.core.measuring.intervals import Estimate, Z
from rocfront.core.measuring.paired import auc_difference, paired_share_difference, tpr_difference, two_sided_p
from rocfront.core.measuring.rate import SHARE_FLAGGED
from rocfront.core.measuring.roc import Roc
from rocfront.dataset.comparator import Comparator
from rocfront.monitoring.measurements import Measurements


class Deployed(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one rule did at its own threshold, on the rows that are compared."""

    flagged: float
    fpr: float
    tpr: float
    amount_caught: float | None = None
    false_alarms_per_day: float | None = None
    incidents_caught: float | None = None


class Gain(Struct, frozen=True):
    """How much more the rule gets of what its objective is for than the other score does, at an equal price."""

    unit: Literal["rows", "money", "incidents", "cleared rows"]
    """The positives caught, their money, the incidents caught; or, under a floor, the negatives cleared."""
    price: Literal["false alarms", "flags", "misses"]
    difference: Estimate


class Against(Struct, frozen=True, kw_only=True):
    """The model's figures minus the other score's, on the labelled rows that both could score."""

    name: str
    rows: int
    left_out: int
    gain: Gain
    deployed: Deployed
    rival_deployed: Deployed | None
    """What the other model did at its own threshold. A column has none."""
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


def compare_with(comparator: Comparator, measured: Measurements, other: Floats, record: ScoredCases | None) -> Against:
    """Compare a rule with the scores ``other`` of its sampled rows; and an alarm with the ``record`` of them all."""
    sample, readings = measured.portion.margins, measured.portion.readings
    if not (measured.has_random_labels and sample.totals.all()):
        raise InputError("--against takes labelled rows of both classes, and not only those that the model flagged.")
    is_labelled, is_scored = sample.codes != UNLABELLED, ~np.isnan(other)
    rows, other = sample[is_labelled & is_scored], other[is_labelled & is_scored]
    if not rows.totals.all():
        raise InputError(f"--against takes labelled rows of both classes that have a number from {comparator.name}.")

    low_is_positive = comparator.model is None and Roc.of(other, rows.codes, rows.weights).auc < 0.5
    sign = -1 if low_is_positive else 1
    other, rival_readings = sign * other, None
    if record is not None and readings is not None:
        rival_readings = Timeline.of(replace(record, scores=sign * record.scores), comparator.timing or readings.timing)

    deployed = _deployed(rows, readings)
    auc, tpr = auc_difference(rows, other), tpr_difference(rows, other, deployed.fpr)
    own = Roc.of(rows.scores, rows.codes, rows.weights).auc
    error = (auc.high - auc.value) / Z
    return Against(
        name=comparator.name,
        rows=len(rows),
        left_out=int(np.count_nonzero(is_labelled & ~is_scored)),
        gain=_in_incidents(readings, rival_readings) or _in_rows(measured.objective, rows, other, tpr),
        deployed=deployed,
        rival_deployed=_deployed(replace(rows, scores=other), rival_readings) if comparator.model else None,
        auc=own,
        rival_auc=own - auc.value,
        auc_difference=auc,
        z=auc.value / error if error else None,
        p_value=two_sided_p(auc),
        fpr=deployed.fpr,
        tpr_difference=tpr,
        tpr_p_value=two_sided_p(tpr),
        low_is_positive=low_is_positive,
    )


def _share_flagged(margins: ScoredCases, among: Bools | None = None) -> float:
    weights = margins.frequencies if among is None else margins.frequencies * among
    return float(weights @ (margins.scores > 0) / max(weights.sum(), 1e-300))


def _deployed(margins: ScoredCases, readings: Timeline | None) -> Deployed:
    is_positive, alarms = margins.codes == POSITIVE, None if readings is None else alarm_rates(readings)
    return Deployed(
        flagged=_share_flagged(margins),
        fpr=_share_flagged(margins, ~is_positive),
        tpr=_share_flagged(margins, is_positive),
        amount_caught=None if margins.amounts is None else _share_flagged(margins.by_amount(), is_positive),
        false_alarms_per_day=alarms.false_alarms_per_day.value if alarms else None,
        incidents_caught=alarms.incidents_caught.value if alarms and alarms.incidents_caught else None,
    )


def _in_rows(objective: Objective, rows: ScoredCases, other: Floats, at_equal_fpr: Estimate) -> Gain:
    """The gain in rows or in money, where the other score pays what the rule pays of the rate that is limited."""
    limited = [limit.rate for limit in objective.limits]
    if len(limited) == 1 and limited[0].wrong_verdict == CLEARED:
        missed = 1 - _share_flagged(rows, rows.codes == POSITIVE)
        return Gain("cleared rows", "misses", tpr_difference(rows.mirrored(), -other, missed))

    is_budget, worth = SHARE_FLAGGED in limited, None if rows.amounts is None else np.nan_to_num(rows.amounts)
    if not is_budget and worth is None:
        return Gain("rows", "false alarms", at_equal_fpr)
    costs = is_budget | (rows.codes == NEGATIVE)
    gain = tpr_difference(rows, other, _share_flagged(rows, costs), worth, costs)
    return Gain("rows" if worth is None else "money", "flags" if is_budget else "false alarms", gain)


def _in_incidents(readings: Timeline | None, rival: Timeline | None) -> Gain | None:
    """The gain in incidents, where the other score raises no more false alarms than the rule does."""
    if readings is None or rival is None or not len(readings.delays()):
        return None
    threshold = deciding_score(rival, float(readings.false_alarms(0.0).sum()))
    rival_delays = rival.with_delays(threshold).delays()
    gain = paired_share_difference(np.isfinite(readings.delays()), np.isfinite(rival_delays))
    return Gain("incidents", "false alarms", gain)
