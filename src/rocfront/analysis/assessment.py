"""Every figure that is reported about a rule on labelled rows."""

import numpy as np
from scipy import special

from rocfront.core.arrays import Array, Bools, Floats
from rocfront.core.intervals import delong, ratio_of_shares, share
from rocfront.core.objectives import MaxFPR, MinCost, Objective
from rocfront.core.roc import ROUNDING, Roc
from rocfront.model.record import Assessment, Costs, Histogram, PredictiveValues, RateSource, Trace

FPR_GRID = np.unique(
    np.concatenate(
        [np.arange(0, 10) / 1000, np.arange(10, 100, 2.5) / 1000, np.arange(10, 30) / 100, np.arange(30, 101, 2) / 100]
    )
)
_PREVALENCES = special.expit(np.linspace(special.logit(0.001), special.logit(0.9), 60))


def confusion(flagged: Bools, codes: Array, weights: Floats | None = None) -> Floats:
    """(tn, fp, fn, tp)."""
    return np.bincount(2 * codes.astype(int) + flagged, weights, 4).astype(float)


def whole_if_possible(counts: Floats) -> list[int | float]:
    """Only weights make a count fractional."""
    return [int(count) if count.is_integer() else count for count in counts.tolist()]


def assess(
    source: RateSource,
    counts: Floats,
    scores: Floats,
    codes: Array,
    weights: Floats | None,
    objective: Objective,
    prevalence: float,
) -> Assessment:
    """``counts`` are the rule's decisions. ``scores``, for the curve, may be of a sample of the same rows."""
    tn, fp, fn, tp = whole_if_possible(counts)
    tpr, fpr = share(tp, tp + fn), share(fp, fp + tn)
    roc = Roc.of(scores, codes, weights, resolution=ROUNDING)
    costs = objective if isinstance(objective, MinCost) else MinCost()
    on_fpr, on_fnr = costs.weights(prevalence)
    return Assessment(
        source=source,
        tp=tp,
        fp=fp,
        tn=tn,
        fn=fn,
        tpr=tpr,
        fpr=fpr,
        tnr=share(tn, fp + tn),
        positive_likelihood_ratio=ratio_of_shares(tp, tp + fn, fp, fp + tn),
        negative_likelihood_ratio=ratio_of_shares(fn, tp + fn, tn, fp + tn),
        auc=delong(roc.fp, roc.tp),
        curve=banded(roc, objective),
        prevalence=prevalence,
        here=_predictive_values(tpr.value, fpr.value, np.array([prevalence])),
        elsewhere=_predictive_values(tpr.value, fpr.value, _PREVALENCES),
        costs=Costs(costs.fp, costs.fn, on_fpr * fpr.value + on_fnr * (1 - tpr.value), on_fnr, on_fpr),
        scores=_histogram(scores, codes, weights),
    )


def trace(fpr: Floats, *rest: Floats) -> Trace:
    return Trace(np.round(fpr, 9).tolist(), *(np.round(values, 5).tolist() for values in rest))


def banded(roc: Roc, objective: Objective) -> Trace:
    """The curve with a pointwise 95% band, which allows for both classes' sampling error."""
    near_cap = objective.rate * np.arange(1, 9) / 4 if isinstance(objective, MaxFPR) else np.empty(0)
    grid = np.unique(np.append(FPR_GRID, near_cap).clip(max=1).round(9))
    tpr, negatives, positives = roc.tpr_at(grid), roc.fp[-1], roc.tp[-1]
    own = np.array([[(e := share(rate * positives, positives)).low, e.high] for rate in tpr])
    moved = roc.tpr_at([[(e := share(rate * negatives, negatives)).low, e.high] for rate in grid])
    below, above = np.hypot(own - tpr[:, None], moved - tpr[:, None]).T
    low, high = (
        np.maximum.accumulate(np.maximum(tpr - below, 0)),
        np.minimum.accumulate(np.minimum(tpr + above, 1)[::-1])[::-1],
    )
    return trace(grid, tpr, low, high)


def _predictive_values(tpr: float, fpr: float, prevalence: Floats) -> PredictiveValues:
    def shares(right: Floats, wrong: Floats) -> list[float | None]:
        return [round(a / (a + b), 5) if a + b else None for a, b in zip(right.tolist(), wrong.tolist(), strict=True)]

    positive, negative = prevalence, 1 - prevalence
    return PredictiveValues(
        prevalence.round(6).tolist(),
        shares(positive * tpr, negative * fpr),
        shares(negative * (1 - fpr), positive * (1 - tpr)),
    )


def _histogram(scores: Floats, codes: Array, weights: Floats | None) -> Histogram:
    ends = [np.quantile(scores[codes == code], [0.02, 0.98]) for code in (0, 1)]
    low, high = min(0.0, *(end[0] for end in ends)), max(0.0, *(end[1] for end in ends))
    width = (high - low or 1.0) / np.clip(np.sqrt(len(scores)) * 1.5, 12, 50)
    edges = np.arange(np.floor(low / width) - 1, np.ceil(high / width) + 2) * width  # 0 is an edge.
    place = np.searchsorted(edges[1:-1], scores)
    counts = np.bincount(place + (len(edges) - 1) * codes.astype(int), weights, 2 * (len(edges) - 1)).reshape(2, -1)
    negative, positive = (counts / counts.sum(axis=1, keepdims=True)).round(5).tolist()
    return Histogram(edges.tolist(), negative, positive)
