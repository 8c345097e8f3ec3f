"""Rates estimated from counts, with their intervals."""

import math

import msgspec
import numpy as np
from scipy import special

from rocfront.core.arrays import Array, Floats


class Estimate(msgspec.Struct, frozen=True):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def share(count: float, total: float) -> Estimate:
    """``count / total`` with Clopper and Pearson's exact interval."""
    low = special.betaincinv(count, total - count + 1, 0.025) if count > 0 else 0.0
    high = special.betaincinv(count + 1, total - count, 0.975) if count < total else 1.0
    return Estimate(float(count / total), float(low), float(high))


def share_of(hits: Array, weights: Floats | None = None) -> Estimate:
    weights = np.ones(len(hits)) if weights is None else weights
    return share(float(weights[hits].sum()), float(weights.sum()))


def ratio_of_shares(count: float, total: float, other_count: float, other_total: float) -> Estimate | None:
    """A likelihood ratio with Katz's interval for its logarithm, or None when a count is 0."""
    if not count or not other_count:
        return None
    ratio = (count / total) / (other_count / other_total)
    margin = math.exp(1.959964 * math.sqrt(max(1 / count - 1 / total + 1 / other_count - 1 / other_total, 0)))
    return Estimate(ratio, ratio / margin, ratio * margin)


def delong(fp: Floats, tp: Floats) -> Estimate:
    """The area under the curve through cumulative counts, with DeLong's interval.

    Each row's placement is the share of the other class that it outranks, with ties counting half.
    """
    sides = [(np.diff(fp), (tp[1:] + tp[:-1]) / (2 * tp[-1])), (np.diff(tp), 1 - (fp[1:] + fp[:-1]) / (2 * fp[-1]))]
    area = float(sides[0][0] @ sides[0][1] / fp[-1])
    variance = sum(rows @ (places - area) ** 2 / (rows.sum() * max(rows.sum() - 1, 1)) for rows, places in sides)
    margin = float(special.ndtri(0.975)) * math.sqrt(variance)
    return Estimate(area, max(area - margin, 0.0), min(area + margin, 1.0))
