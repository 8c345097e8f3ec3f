"""Every figure that is reported about a rule on labelled rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
from msgspec import structs
from scipy import special

from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.limit import SIGNIFICANCE, Limit
from rocfront.core.deciding.loss import Cost
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import ROUNDING, Floats
from rocfront.core.ground.quantiles import MIN_ROWS_TO_DISCLOSE, quantile_bins
from rocfront.core.learning.validation import Performance
from rocfront.core.measuring.cases import FLAGGED, NEGATIVE, POSITIVE, UNDECIDED, ScoredCases
from rocfront.core.measuring.intervals import Estimate, delong_interval, ratio_of_shares, share_among
from rocfront.core.measuring.rate import FPR, TPR, Rate
from rocfront.core.measuring.roc import Roc
from rocfront.core.scores.marker import Marker
from rocfront.core.scores.scorer import Form
from rocfront.model.assessment import (
    Assessment,
    Breakdown,
    CalibrationCheck,
    Costs,
    Histogram,
    NetBenefit,
    PrecisionRecall,
    PredictiveValues,
    Trace,
    Undecided,
)
from rocfront.tables.calendar import Calendar

FPR_GRID = np.unique(
    np.concatenate(
        [np.arange(0, 10) / 1000, np.arange(10, 100, 2.5) / 1000, np.arange(10, 30) / 100, np.arange(30, 101, 2) / 100]
    )
)
DesignEffect: TypeAlias = Callable[[Rate], float]
"""Gives the design effect of a rate in the rows at hand."""
Standing: TypeAlias = Literal["kept", "over", "clearly over"]
"""Whether some rows keep the limits. They are "over" if their errors are, which for a floor is a rate under it."""

_PERIODS = 6
_CURVE_POINTS = 200
# A block of tied scores keeps both its corners in a stored curve if its width times its height is over this.
_LEAST_DIAGONAL = 1e-4
_PREVALENCES = special.expit(np.linspace(special.logit(0.001), special.logit(0.9), 60))


def _whole_if_possible(counts: Floats) -> list[int | float]:
    """The counts as a list, with whole ones as integers. Only weights make a count fractional."""
    return [int(count) if count.is_integer() else count for count in counts.tolist()]


def assess(performance: Performance, objective: Objective, prevalence: float, form: Form) -> Assessment:
    """A rule's counts, rates, curves and costs, with predictive values and costs taken at ``prevalence``."""
    (tn, fp, unsure_negatives), (fn, tp, unsure_positives) = map(_whole_if_possible, performance.counts)
    negatives, positives = performance.counts.sum(axis=1)
    tpr, fpr = performance.tpr, performance.fpr
    tnr, fnr = fpr.complement(), tpr.complement()

    undecided = None
    if unsure_negatives or unsure_positives:
        effective_negatives, effective_positives = performance.effective_sizes
        tnr, fnr = share_among(tn / negatives, effective_negatives), share_among(fn / positives, effective_positives)
        unsure = (1 - prevalence) * unsure_negatives / negatives + prevalence * unsure_positives / positives
        undecided = Undecided(unsure_negatives, unsure_positives, float(unsure))

    costs = objective.loss if isinstance(objective.loss, Cost) else Cost()
    on_fpr, on_fnr = costs.weights(prevalence)
    rows, missed = performance.rows, fnr.value
    mean_amount = None if rows.amounts is None else float(rows.by_amount().totals[POSITIVE] / rows.totals[POSITIVE])
    if costs.counts_money and performance.amount_caught is not None and mean_amount is not None:
        on_fnr *= mean_amount
        missed = 1 - performance.amount_caught.value

    # A cut-off's optimism belongs to that one point, so its curve stays the rows' own.
    point = None if performance.source == "optimism-corrected" else (fpr.value, tpr.value)
    on_curve = rows if point is None else _with_shares_flagged(rows, point)
    return Assessment(
        source=performance.source,
        tp=tp,
        fp=fp,
        tn=tn,
        fn=fn,
        tpr=tpr,
        fpr=fpr,
        tnr=tnr,
        positive_likelihood_ratio=likelihood_ratio(tpr.value, fpr.value, performance.effective_sizes),
        negative_likelihood_ratio=likelihood_ratio(fnr.value, tnr.value, performance.effective_sizes),
        auc=marker_auc(performance) if isinstance(form, Marker) else performance.auc,
        curve=_banded(on_curve.roc(), performance.effective_sizes, objective, point),
        prevalence=prevalence,
        here=_predictive_values(tpr, fpr, tnr, fnr, np.array([prevalence])),
        elsewhere=_predictive_values(tpr, fpr, tnr, fnr, _PREVALENCES),
        costs=Costs(costs.fp, costs.fn, on_fpr * fpr.value + on_fnr * missed, on_fnr, on_fpr),
        scores=_histogram(rows),
        undecided=undecided,
        precision_recall=_precision_recall(on_curve.at_prevalence(prevalence).roc()),
        net_benefit=_net_benefit(tpr.value, fpr.value, prevalence),
        amount_caught=performance.amount_caught,
        mean_amount=mean_amount,
        segment_scores=_segment_scores(rows, len(objective.places())),
    )


def _with_shares_flagged(margins: ScoredCases, shares: tuple[float, float]) -> ScoredCases:
    """Reweight rows so that these shares of the negatives and of the positives are flagged.

    A rule's rates are corrected for how the final fit differs from the folds', or are counted on more rows than these.
    This spreads the same correction along the curve, which then passes through the rule's own point.
    """
    cells = 2 * margins.codes.astype(np.intp) + (margins.scores > 0)
    own = np.bincount(cells, margins.weights, 4).reshape(2, 2)
    wanted = own.sum(axis=1, keepdims=True) * np.column_stack([np.subtract(1, shares), shares])
    growth = np.where(own.all(axis=1, keepdims=True), wanted / np.maximum(own, 1e-300), 1.0)
    if np.allclose(growth, 1, rtol=1e-9, atol=0):
        return margins
    return replace(margins, weights=margins.frequencies * growth.ravel()[cells])


def marker_auc(performance: Performance) -> Estimate:
    """A single column's AUC. It has DeLong's symmetric interval, so that it can be set beside published ones."""
    return delong_interval(performance.rows.roc(), performance.effective_sizes)


def with_risks(assessment: Assessment, issued: ScoredCases, calibration: CalibrationCheck | None) -> Assessment:
    """Add what depends on the probabilities, which are the scores of ``issued``: their calibration and net benefit."""
    benefit = assessment.net_benefit
    if benefit is not None:
        rows, risks = issued.at_prevalence(assessment.prevalence), np.array(benefit.risk)
        reached = np.searchsorted(risks * (1 - ROUNDING), rows.scores, "right")  # How many thresholds flag each row.
        by_class = (np.bincount(reached, rows.frequencies * (rows.codes == code), len(risks) + 1) for code in (0, 1))
        fp, tp = (np.cumsum(own[::-1])[::-1][1:] / rows.frequencies.sum() for own in by_class)
        benefit = structs.replace(benefit, model=(tp - fp * risks / (1 - risks)).round(8).tolist())
    return structs.replace(assessment, calibration=calibration, net_benefit=benefit)


def likelihood_ratio(of_positives: float, of_negatives: float, effective_sizes: tuple[float, float]) -> Estimate | None:
    """A verdict's likelihood ratio: its share among positives over its share among negatives, with an interval."""
    negatives, positives = effective_sizes
    return ratio_of_shares(of_positives * positives, positives, of_negatives * negatives, negatives)


def _precision_recall(roc: Roc) -> PrecisionRecall:
    """The precision-recall curve, at thresholds that flag some row: no point is added at a recall of 0."""
    cuts = np.unique(np.searchsorted(roc.fpr + roc.tpr, np.linspace(0, 2, _CURVE_POINTS)).clip(1, len(roc.tp) - 1))
    precision = roc.tp[cuts] / (roc.tp[cuts] + roc.fp[cuts])
    return PrecisionRecall(roc.tpr[cuts].round(5).tolist(), precision.round(5).tolist(), roc.average_precision)


def _net_benefit(tpr: float, fpr: float, prevalence: float) -> NetBenefit:
    """The decision curve of Vickers and Elkin (2006), for risk thresholds up to five times the prevalence."""
    highest = min(5 * prevalence, 0.9)
    step = 10.0 ** math.floor(math.log10(highest / 10))  # Round thresholds, such as each whole percent.
    risk = step * np.arange(1, round(highest / step) + 1)
    harm = (1 - prevalence) * risk / (1 - risk)
    rule, everybody = prevalence * tpr - harm * fpr, prevalence - harm
    return NetBenefit(risk.round(8).tolist(), rule.round(8).tolist(), everybody.round(8).tolist())


def trace(fpr: Floats, *rest: Floats) -> Trace:
    """A ``Trace`` rounded for storage, from the fpr and then its other fields in order."""
    return Trace(np.round(fpr, 9).tolist(), *(np.round(values, 5).tolist() for values in rest))


def curve_limits(objective: Objective) -> dict[str, float]:
    """The lines that an objective's limits draw across a curve: at an "fpr", or at a "tpr"."""
    lines = {}
    for limit in objective.limits:
        if limit.rate.only_class == NEGATIVE:
            lines["fpr"] = limit.tolerance
        if limit.rate.only_class == POSITIVE:
            lines["tpr"] = 1 - limit.tolerance
    return lines


def table_caps(objective: Objective) -> list[float]:
    """The false positive rates at which a report tabulates a curve: around the objective's cap, if it has one."""
    stated = curve_limits(objective).get("fpr")
    if stated is None:
        return [0.01, 0.02, 0.05, 0.1, 0.2, 0.5]
    return [round(stated * factor, 9) for factor in (0.2, 0.4, 1, 2, 4, 10) if stated * factor < 1]


def _banded(
    roc: Roc, effective_sizes: tuple[float, float], objective: Objective, point: tuple[float, float] | None
) -> Trace:
    """The ROC curve through a rule's ``point``, with a pointwise 95% band from both classes' errors."""
    caps = table_caps(objective)
    near_cap = caps[2] * np.arange(1, 9) / 4
    diagonals = np.flatnonzero(np.diff(roc.fpr) * np.diff(roc.tpr) > _LEAST_DIAGONAL)
    corners = roc.fpr[np.append(diagonals, diagonals + 1)]
    grid = np.concatenate([FPR_GRID, caps, near_cap]).clip(max=1).round(9)
    grid = np.union1d(grid, np.ceil(1e9 * corners - 1e-3) / 1e9)
    negatives, positives = effective_sizes
    tpr, reached = roc.height_at(grid), roc.tpr_at(grid + 1e-9)
    if point is not None and not np.isclose(grid, point[0], rtol=0, atol=2e-9).any():
        place = int(np.searchsorted(grid, point[0]))
        grid = np.insert(grid, place, point[0])
        tpr, reached = (
            np.concatenate([own[:place].clip(max=point[1]), point[1:], own[place:].clip(min=point[1])])
            for own in (tpr, reached)
        )

    own = np.array([_ends(share_among(rate, positives)) for rate in tpr])
    moved = roc.height_at([_ends(share_among(rate, negatives)) for rate in grid])
    below, above = np.hypot(own - tpr[:, None], moved - tpr[:, None]).T
    low = np.maximum.accumulate(np.maximum(tpr - below, 0))
    high = np.minimum.accumulate(np.minimum(tpr + above, 1)[::-1])[::-1]
    # With hardly a negative above the threshold, the rows cannot show that any positive would be.
    low[grid < 2 / negatives] = 0
    return trace(grid, tpr, low, high, reached)


def _ends(estimate: Estimate) -> tuple[float, float]:
    return estimate.low, estimate.high


def _predictive_values(
    tpr: Estimate, fpr: Estimate, tnr: Estimate, fnr: Estimate, prevalence: Floats
) -> PredictiveValues:
    positive, positive_band = _predictive_value(tpr, fpr, prevalence)
    negative, negative_band = _predictive_value(tnr, fnr, 1 - prevalence)
    return PredictiveValues(prevalence.round(6).tolist(), positive, negative, positive_band, negative_band)


def _predictive_value(
    right: Estimate, wrong: Estimate, prior: Floats
) -> tuple[list[float | None], list[tuple[float, float]]]:
    """A predictive value by Bayes' rule, and its range over the two rates' intervals."""

    def shares(right_rate: float, wrong_rate: float) -> list[float]:
        good, bad = prior * right_rate, (1 - prior) * wrong_rate
        return (good / np.maximum(good + bad, 1e-300)).round(5).tolist()

    band = list(zip(shares(right.low, wrong.high), shares(right.high, wrong.low), strict=True))
    if not (right.value or wrong.value):
        return [None] * len(prior), band
    return list(shares(right.value, wrong.value)), band


def _histogram(rows: ScoredCases) -> Histogram:
    scores, codes = rows.scores, rows.codes
    ends = [np.quantile(scores[codes == code], [0.02, 0.98]) for code in (0, 1)]
    low, high = min(0.0, *(end[0] for end in ends)), max(0.0, *(end[1] for end in ends))
    width = (high - low or 1.0) / np.clip(np.sqrt(len(scores)) * 1.5, 12, 50)
    edges = np.arange(np.floor(low / width) - 1, np.ceil(high / width) + 2) * width  # 0 is an edge.
    place, bins = np.searchsorted(edges[1:-1], scores), len(edges) - 1
    counts = np.bincount(place + bins * codes.astype(int), rows.weights, 2 * bins).reshape(2, -1)
    negative, positive = (counts / counts.sum(axis=1, keepdims=True)).round(5).tolist()
    return Histogram(edges.tolist(), negative, positive)


def _segment_scores(rows: ScoredCases, segments: int) -> list[Histogram | None]:
    if rows.segments is None:
        return []
    parts = [rows[rows.segments == segment] for segment in range(segments)]
    return [_histogram(part) if part.totals.min() >= MIN_ROWS_TO_DISCLOSE else None for part in parts]


def standing(stated: Sequence[Limit], counts: Floats, design_effect: DesignEffect) -> Standing | None:
    """Whether the rows in ``counts[label, verdict]`` keep the limits, or None if no limit counts any of them."""
    limits = [limit.for_traffic(counts) for limit in stated]
    tests = [test for limit in limits for test in limit.test(counts, SIGNIFICANCE, "", design_effect(limit.rate))]
    if not tests:
        return None
    if any(test.broken for test in tests):
        return "clearly over"
    return "kept" if all(limit.is_met(counts) for limit in limits) else "over"


def breakdown(counts: Floats, design_effect: DesignEffect) -> Breakdown:
    """The counts and rates in ``counts[label, verdict]``, which may have a third row for unlabelled rows."""
    (tn, fp, _), (fn, tp, _) = map(_whole_if_possible, counts[:2])
    negatives, positives = counts[:2].sum(axis=1)
    verdicts = counts.sum(axis=0)
    rows, flagged, undecided = _whole_if_possible(np.array([verdicts.sum(), verdicts[FLAGGED], verdicts[UNDECIDED]]))
    return Breakdown(
        rows=rows,
        flagged=flagged,
        tp=tp,
        fp=fp,
        tn=tn,
        fn=fn,
        undecided=undecided,
        tpr=share_among(tp / positives, positives / design_effect(TPR)) if positives else None,
        fpr=share_among(fp / negatives, negatives / design_effect(FPR)) if negatives else None,
    )


def by_segment(decision: Decision, rows: ScoredCases, levels: Sequence[str]) -> dict[str, Breakdown]:
    """The counts and rates in each of the segments that ``levels`` name."""
    return {level: _breakdown_of(decision, rows.of_segment(place)) for place, level in enumerate(levels)}


def _breakdown_of(decision: Decision, rows: ScoredCases) -> Breakdown:
    verdicts = decision.verdicts(rows.scores, rows.segments)
    return breakdown(rows.counts(verdicts)[0], lambda rate: rate.design_effect(rows, verdicts))


def by_period(decision: Decision, rows: ScoredCases, calendar: Calendar) -> dict[str, Breakdown]:
    """The counts and rates in each of a few periods of time, which have about equally many rows."""
    assert rows.times is not None
    period, found = quantile_bins(rows.times, _PERIODS), {}
    for place in np.unique(period):
        times = rows.times[period == place]
        first, last = map(calendar.written, (times.min(), times.max()))
        name = first if first == last else f"{first} to {last}"
        # The very first and last times are single rows' values, so they are not shown.
        if first != last and place in (period.min(), period.max()):
            name = f"up to {last}" if place == period.min() else f"from {first}"
        found[name] = _breakdown_of(decision, rows[period == place])
    return found
