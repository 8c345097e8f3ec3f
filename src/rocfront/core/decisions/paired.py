"""Two scores of the same rows, compared."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from rocfront.core.decisions.aim import SLACK
from rocfront.core.decisions.intervals import Estimate, Z
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground.arrays import Floats

_RESAMPLES = 200


def auc_difference(rows: ScoredRows, rival: Floats) -> Estimate:
    """The rows' AUC less the rival's, with DeLong's paired interval."""
    differences = _placements(rows) - _placements(replace(rows, scores=rival))
    value, variance = 0.0, 0.0
    for code in (0, 1):
        own, weights = differences[rows.codes == code], rows.frequencies[rows.codes == code]
        value = float(np.average(own, weights=weights))
        variance += float(np.average((own - value) ** 2, weights=weights)) / max(weights.sum() - 1, 1)
    margin = Z * math.sqrt(variance)
    return Estimate(value, value - margin, value + margin)


def _placements(rows: ScoredRows) -> Floats:
    """For each row, the share of the other class that it is rightly ordered with. Ties count half."""
    level = np.unique(rows.scores, return_inverse=True)[1]
    negatives, positives = (np.bincount(level, rows.frequencies * (rows.codes == code)) for code in (0, 1))
    negatives_below = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    positives_above = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
    return np.where(rows.codes == 1, negatives_below[level], positives_above[level])


def tpr_difference(rows: ScoredRows, rival: Floats, fpr: float) -> Estimate:
    """The rows' tpr less the rival's, each cut at ``fpr``. The interval resamples the rows, and cuts again."""
    ladders = [np.unique(-scores, return_inverse=True)[1] for scores in (rows.scores, rival)]
    is_positive = rows.codes == 1

    def difference(weights: Floats) -> float:
        reached = []
        for level in ladders:
            fp = np.append(0.0, np.cumsum(np.bincount(level, weights * ~is_positive)))
            tp = np.append(0.0, np.cumsum(np.bincount(level, weights * is_positive)))
            reached.append(tp[np.searchsorted(fp, fpr * SLACK * fp[-1], "right") - 1] / max(tp[-1], 1e-300))
        return float(reached[0] - reached[1])

    generator = np.random.default_rng(0)
    resampled = [difference(generator.poisson(rows.frequencies).astype(float)) for _ in range(_RESAMPLES)]
    value, margin = difference(rows.frequencies), Z * float(np.std(resampled, ddof=1))
    return Estimate(value, max(value - margin, -1.0), min(value + margin, 1.0))


def two_sided_p(difference: Estimate) -> float:
    """Of there being no difference, from a normal interval."""
    error = max(difference.high - difference.value, difference.value - difference.low) / Z
    if error == 0:
        return float(difference.value == 0)
    return float(2 * special.ndtr(-abs(difference.value) / error))
