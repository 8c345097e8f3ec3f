"""Paired comparisons of two scores of the same rows."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import SLACK, Bools, Floats
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, ScoredCases
from rocfront.core.measuring.intervals import Estimate, Z, normal_interval
from rocfront.core.measuring.roc import Roc

_RESAMPLES = 200


def auc_difference(rows: ScoredCases, other: Floats) -> Estimate:
    """The AUC of ``rows`` minus that of the scores ``other``, with the paired interval of DeLong et al. (1988)."""
    differences = placements(rows) - placements(replace(rows, scores=other))
    value, variance = 0.0, 0.0
    for code in (NEGATIVE, POSITIVE):
        own, members = differences[rows.codes == code], rows.of_class(code)
        value = float(np.average(own, weights=members.frequencies))
        spread = float(np.average((own - value) ** 2, weights=members.frequencies))
        variance += spread / max(members.sampling.effective_size(own) - 1, 1)
    return normal_interval(value, math.sqrt(variance))


def placements(rows: ScoredCases) -> Floats:
    """Each row's DeLong placement value, from the step of the ROC curve that it is on."""
    roc = Roc.of(rows.scores, rows.codes, rows.weights)
    step = np.searchsorted(-roc.thresholds[1:-1], -rows.scores, side="right")
    of_negatives, of_positives = roc.placements
    return np.where(rows.codes == POSITIVE, of_positives[step], of_negatives[step])


def tpr_difference(
    rows: ScoredCases, other: Floats, spent: float, worth: Floats | None = None, costs: Bools | None = None
) -> Estimate:
    """The tpr of ``rows`` minus that of ``other``, with a Poisson bootstrap's normal interval.

    Each score flags the share ``spent`` of the rows that ``costs`` marks, which by default are the negatives. With a
    ``worth`` for each row, such as its amount, the tpr is a share of the positives' worth.
    """
    rankings = [np.unique(-scores, return_inverse=True)[1] for scores in (rows.scores, other)]
    is_positive = rows.codes == POSITIVE
    gains = is_positive * (1.0 if worth is None else worth)
    is_costly = ~is_positive if costs is None else costs

    def difference(weights: Floats) -> float:
        reached = []
        for ranks in rankings:
            cost = np.append(0.0, np.cumsum(np.bincount(ranks, weights * is_costly)))
            gain = np.append(0.0, np.cumsum(np.bincount(ranks, weights * gains)))
            reached.append(gain[np.searchsorted(cost, spent * SLACK * cost[-1], "right") - 1] / max(gain[-1], 1e-300))
        return float(reached[0] - reached[1])

    generator, cluster = np.random.default_rng(0), rows.sampling.blocks()

    def resampled_weights() -> Floats:
        if rows.are_independent:
            return generator.poisson(rows.frequencies).astype(float)
        return rows.frequencies * generator.poisson(1.0, cluster.max() + 1)[cluster]

    resampled = [difference(resampled_weights()) for _ in range(_RESAMPLES)]
    value, margin = difference(rows.frequencies), Z * float(np.std(resampled, ddof=1))
    return Estimate(value, max(value - margin, -1.0), min(value + margin, 1.0))


def paired_share_difference(first: Bools, second: Bools) -> Estimate:
    """The share of some cases that are in ``first`` minus that in ``second``, by Bonett and Price's (2012) interval."""
    count = len(first) + 2
    only_first = (np.count_nonzero(first & ~second) + 1) / count
    only_second = (np.count_nonzero(second & ~first) + 1) / count
    error = math.sqrt((only_first + only_second - (only_first - only_second) ** 2) / count)
    adjusted = normal_interval(only_first - only_second, error)
    return Estimate(float(first.mean() - second.mean()), max(adjusted.low, -1.0), min(adjusted.high, 1.0))


def two_sided_p(difference: Estimate) -> float:
    """The two-sided p-value for a true difference of 0, from the estimate's normal interval."""
    error = max(difference.high - difference.value, difference.value - difference.low) / Z
    if error == 0:
        return float(difference.value == 0)
    return float(2 * special.ndtr(-abs(difference.value) / error))
