"""Estimates of shares, rates, ratios and the AUC, with their 95% confidence intervals."""

import bisect
import math

import numpy as np
from msgspec import Struct
from scipy import special

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.pickling import stored
from rocfront.core.measuring.roc import Roc

Z = float(special.ndtri(0.975))
# DeLong's variance is used alone when the rarer class's rows times AUC (1 - AUC) reach this heuristic bound.
_ENOUGH_DISORDER = 4
# How far a normal variable's top quarter lies above its upper quartile, on average.
_EXCESS_OF_TOP_QUARTER = 0.5966
_MOST_LOG_GROWTH = 10


@stored("estimate")
class Estimate(Struct, frozen=True):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def complement(self) -> "Estimate":
        """One minus this share, as the tnr is of the fpr."""
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)


def share(count: float, total: float) -> Estimate:
    """``count / total`` with the exact binomial interval of Clopper and Pearson (1934)."""
    low = special.betaincinv(count, total - count + 1, 0.025) if count > 0 else 0.0
    high = special.betaincinv(count + 1, total - count, 0.975) if count < total else 1.0
    return Estimate(float(count / total), float(low), float(high))


def rows_for_width(expected: float, width: float, confidence: float) -> int:
    """The fewest rows at which the exact interval of an ``expected`` share is no wider than ``width``."""
    tail = (1 - confidence) / 2

    def is_narrow(rows: int) -> bool:
        right, wrong = expected * rows, (1 - expected) * rows
        return bool(
            special.betaincinv(right + 1, wrong, 1 - tail) - special.betaincinv(right, wrong + 1, tail) <= width
        )

    # Hoeffding's interval is wider than the exact one, so its rows are enough.
    enough = math.ceil(-2 * math.log(tail) / width**2)
    return bisect.bisect_left(range(enough), True, 1, key=is_narrow)


def lower_bound(count: Floats, total: float, confidence: float) -> Floats:
    """The one-sided lower bound of Clopper and Pearson (1934) on each ``count / total``."""
    bound = special.betaincinv(np.maximum(count, 1e-300), total - count + 1, 1 - confidence)
    return np.where(count > 0, bound, 0.0)


def share_among(value: float, rows: float) -> Estimate:
    """A share with the exact interval that it would have at an effective sample size of ``rows``."""
    interval = share(min(value * rows, rows), rows)
    return Estimate(value, min(interval.low, value), max(interval.high, value))


def share_of_sum(inside: Floats, outside: Floats, widening: float = 1.0) -> Estimate:
    """The share of a total that is in the amounts ``inside``, with its variance multiplied by ``widening``.

    Each sum is taken as a gamma variable, and each end adds one more of the largest amounts (Fay and Feuer, 1997) or,
    as a heuristic, the unsampled tail if that is more. With equal amounts this is the Clopper-Pearson interval.
    """
    both = np.append(inside, outside)
    usual, tail = float(np.median(both[both > 0])), _unsampled_tail(both[both > 0])

    def one_more(side: Floats) -> Floats:
        largest = side.max(initial=usual)
        return np.append(side, max(largest, tail) if largest == both.max() else largest)

    low = _least_share(inside, one_more(outside), widening)
    high = 1 - _least_share(outside, one_more(inside), widening)
    return Estimate(float(inside.sum() / both.sum()), low, high)


def _unsampled_tail(amounts: Floats) -> float:
    """The expected total of the amounts beyond the largest one sampled, if their top quarter is log-normal."""
    logs, count = np.sort(np.log(amounts)), len(amounts)
    top = logs[3 * count // 4 :]
    spread = float(top.mean() - top[0]) / _EXCESS_OF_TOP_QUARTER
    if spread < 1e-9:
        return 0.0
    middle = top[0] - spread * special.ndtri(0.75)
    # A largest amount that is lower than chance allows shows a ceiling.
    beyond = max((logs[-1] - middle) / spread, special.ndtri(0.05 ** (1 / count)))
    log_total = math.log(count) + middle + spread**2 / 2 + special.log_ndtr(spread - beyond)
    return math.exp(min(log_total, logs[-1] + _MOST_LOG_GROWTH))


def _least_share(own: Floats, others: Floats, widening: float) -> float:
    if not own.any():
        return 0.0
    own_scale, other_scale = (widening * (amounts @ amounts) / amounts.sum() for amounts in (own, others))
    beta = special.betaincinv(own.sum() / own_scale, others.sum() / other_scale, 0.025)
    return float(own_scale * beta / (own_scale * beta + other_scale * (1 - beta)))


def count_rate(count: float, exposure: float) -> Estimate:
    """``count / exposure`` with the exact interval of Garwood (1936) for a Poisson count."""
    low = special.gammaincinv(count, 0.025) if count > 0 else 0.0
    high = special.gammaincinv(count + 1, 0.975)
    return Estimate(float(count / exposure), float(low / exposure), float(high / exposure))


def median_interval(values: Floats) -> Estimate:
    """The median with its distribution-free interval (Thompson, 1936). Under six values get their range."""
    rising, count = np.sort(values), len(values)
    outside = max(int(np.count_nonzero(special.bdtr(np.arange(count), count, 0.5) <= 0.025)) - 1, 0)
    return Estimate(float(np.median(rising)), float(rising[outside]), float(rising[-1 - outside]))


def ratio_of_shares(count: float, total: float, other_count: float, other_total: float) -> Estimate | None:
    """A likelihood ratio with the log interval of Katz et al. (1978), or None if both counts are 0.

    If one count is 0, half a row is added to every cell (Haldane, 1956). A ratio whose ``count`` is 0 stays 0.
    """
    if not count and not other_count:
        return None
    is_zero = not count
    if not count or not other_count:
        count, total, other_count, other_total = count + 0.5, total + 1, other_count + 0.5, other_total + 1
    ratio = (count / total) / (other_count / other_total)
    variance = 1 / count - 1 / total + 1 / other_count - 1 / other_total
    margin = math.exp(Z * math.sqrt(max(variance, 0)))
    return Estimate(0.0, 0.0, ratio * margin) if is_zero else Estimate(ratio, ratio / margin, ratio * margin)


def auc_variance(roc: Roc, effective: tuple[float, float]) -> float:
    """The AUC's variance (DeLong et al., 1988). ``effective`` is each class's effective sample size."""
    area, variance = roc.auc, 0.0
    for counts, placements, rows in zip((roc.fp, roc.tp), roc.placements, effective, strict=True):
        variance += float(np.diff(counts) @ (placements - area) ** 2) / (max(counts[-1] - 1, 1) * rows)
    return float(variance)


def auc_interval(roc: Roc, effective: tuple[float, float] | None = None) -> Estimate:
    """The AUC with the interval of DeLong et al. (1988), on the logit scale.

    With few rows, or few misranked pairs, that variance is unreliable. The interval is then widened to cover the score
    interval of Newcombe (2006), whose variance is a function of the true AUC.
    """
    negatives, positives = effective or (roc.fp[-1], roc.tp[-1])
    area, variance = min(max(roc.auc, 0.0), 1.0), auc_variance(roc, (negatives, positives))
    low = high = area
    if 0 < area < 1:
        margin = Z * math.sqrt(variance) / (area * (1 - area))
        low, high = special.expit(special.logit(area) + np.array([-margin, margin]))
    if min(negatives, positives) * area * (1 - area) < _ENOUGH_DISORDER:
        least, most = _newcombe(area, negatives, positives)
        low, high = min(low, least), max(high, most)
    return Estimate(area, float(low), float(high))


def delong_interval(roc: Roc, effective: tuple[float, float]) -> Estimate:
    """The AUC with DeLong's symmetric interval, as journals print it, unless that would have no width."""
    plain = normal_interval(roc.auc, math.sqrt(auc_variance(roc, effective)))
    if not 0 < roc.auc < 1 or plain.high == plain.low:
        return auc_interval(roc, effective)
    return Estimate(plain.value, max(plain.low, 0.0), min(plain.high, 1.0))


def partial_auc_interval(roc: Roc, max_fpr: float, effective: tuple[float, float]) -> Estimate:
    """The partial AUC, with an interval on the logit scale of its share of ``max_fpr``.

    The variance is DeLong's, with each row's placement counted only up to ``max_fpr`` (Dodd and Pepe, 2003).
    """
    area, (negatives, positives) = roc.partial_auc(max_fpr), effective
    fpr, tpr = np.minimum(roc.fpr, max_fpr), np.minimum(roc.tpr, roc.height_at(max_fpr))
    variance = 0.0
    for shares, kept, other, size in ((np.diff(roc.tpr), tpr, fpr, positives), (np.diff(roc.fpr), fpr, tpr, negatives)):
        within = np.divide(np.diff(kept), shares, out=np.zeros(len(shares)), where=shares > 0)
        placements = within * (other[-1] - (other[1:] + other[:-1]) / 2)
        variance += float(shares @ np.square(placements - shares @ placements)) / max(size - 1, 1)

    mean_tpr = min(area / max_fpr, 1.0)
    if not (0 < mean_tpr < 1 - 1e-12 and variance):
        bounds = share_among(mean_tpr, min(positives, negatives * max_fpr))
        return Estimate(area, max_fpr * bounds.low, max_fpr * bounds.high)
    logit = normal_interval(special.logit(mean_tpr), math.sqrt(variance) / (area * (1 - mean_tpr)))
    return Estimate(area, max_fpr * float(special.expit(logit.low)), max_fpr * float(special.expit(logit.high)))


def _newcombe(area: float, negatives: float, positives: float) -> tuple[float, float]:
    true = np.union1d(special.expit(np.linspace(-14, 14, 2801)), [area])
    others = (negatives + positives) / 2 - 1
    variance = (
        true * (1 - true) * (1 + others * ((1 - true) / (2 - true) + true / (1 + true))) / (negatives * positives)
    )
    plausible = true[np.abs(true - area) <= Z * np.sqrt(np.maximum(variance, 0))]
    return float(plausible[0]), float(plausible[-1])


def difference(first: Estimate, second: Estimate, z: float = Z) -> Estimate:
    """``first - second`` for independent estimates, whose margins add in quadrature (Newcombe, 1998).

    The interval reaches ``z`` standard errors to each side.
    """
    value = first.value - second.value
    below = math.hypot(first.value - first.low, second.high - second.value)
    above = math.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - below * z / Z, value + above * z / Z)


def normal_interval(value: float, error: float) -> Estimate:
    """The 95% interval ``value ± 1.96 error``, where ``error`` is the standard error."""
    return Estimate(float(value), float(value - Z * error), float(value + Z * error))
