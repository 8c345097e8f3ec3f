"""The threshold of least expected cost. A sample's cost curve is noisy, so it is smoothed before it is minimised."""

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Floats, robust_spread
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, ScoredCases
from rocfront.core.measuring.roc import CurveObjective

# With no more cuts than this, each one moves many rows, and the least cost is no accident.
_FEW_CUTS = 20
_MOST_QUANTILES = 4000


def cheapest_threshold(rows: ScoredCases, cost: CurveObjective) -> float:
    """The cut at which the cost is least once each class's scores are blurred by a normal kernel."""
    roc = rows.roc()
    if len(roc.thresholds) <= _FEW_CUTS:
        return roc.threshold(cost)

    spaced = np.searchsorted(roc.fpr + roc.tpr, np.linspace(0, 2, 400))
    cuts = roc.thresholds[np.unique(spaced)]
    spread = robust_spread(rows.scores)
    fpr = _blurred_share_above(cuts, rows.of_class(NEGATIVE), spread)
    tpr = _blurred_share_above(cuts, rows.of_class(POSITIVE), spread)
    return float(cuts[np.argmin(cost.loss_at(fpr, 1 - tpr, roc.prevalence))])


def _blurred_share_above(cuts: Floats, rows: ScoredCases, most_spread: float) -> Floats:
    count = min(len(rows), _MOST_QUANTILES)
    levels = (np.arange(count) + 0.5) / count
    quantiles = np.quantile(rows.scores, levels, weights=rows.frequencies, method="inverted_cdf")
    width = 0.8 * min(robust_spread(quantiles), most_spread) * len(rows) ** -0.25
    return special.ndtr((quantiles - cuts[:, None]) / width).mean(axis=1)
