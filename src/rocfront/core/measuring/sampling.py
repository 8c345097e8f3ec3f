"""How many independent rows some rows are worth, when they come in groups or are like their neighbours."""

import math

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.keys import Keys
from rocfront.core.measuring.cases import Cases
from rocfront.core.measuring.intervals import Z

_BLOCK = 16
_LEAST_BLOCKS = 20
# An estimate of tau has about one degree of freedom for this many effective rows.
_ROWS_A_DEGREE = 6


def effective_rows(values: Array, cases: Cases) -> float:
    """How many independent rows would give the mean of ``values`` the precision that these have."""
    rows = float(cases.frequencies.sum())
    if cases.groups is not None:
        rows = _in_groups(values, cases.frequencies, cases.groups)
    if cases.order is not None:
        rows = min(rows, _in_sequence(values[np.argsort(cases.order)]))
    return rows


def _in_groups(values: Array, weights: Floats, groups: Keys) -> float:
    """The rows' variance over that of the mean, which is summed by group. If nothing varies, a group counts once."""
    rows = float(weights.sum())
    group = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(group, weights)
    least = rows**2 / float(sizes @ sizes)
    residuals = values - np.average(values, weights=weights)
    between = float(np.square(np.bincount(group, weights * residuals)).sum())
    if least < 2 or between <= 0:
        return least

    allowance = _student(least - 1) * least / (least - 1)
    effective = rows * float(weights @ residuals**2) / (between * allowance)
    return float(np.clip(effective, min(least, rows) / allowance, rows))


def _in_sequence(series: Array) -> float:
    """``n / tau``. If nothing varies, runs of ``sqrt(n)`` rows count once."""
    if series.min() == series.max():
        return math.sqrt(len(series))
    rows = len(series) / autocorrelation_time(series)
    return max(rows / _student(max(rows / _ROWS_A_DEGREE, 2)), 1.0)


def _student(degrees: float) -> float:
    """The factor on a variance that allows for its being estimated."""
    return float(special.stdtrit(degrees, 0.975) / Z) ** 2


def autocorrelation_time(series: Array) -> float:
    """``tau``: how many rows of a series tell as much as one independent row. It is at least 1.

    A weak but lasting correlation is lost in the noise of single rows, so the sums of blocks are tried as well.
    """
    values = series.astype(float)
    if len(values) < 4 or values.min() == values.max():
        return 1.0

    variance = _long_run_variance(values)
    blocks = len(values) // _BLOCK
    if blocks >= _LEAST_BLOCKS:
        sums = values[: blocks * _BLOCK].reshape(blocks, _BLOCK).sum(axis=1)
        variance = max(variance, _long_run_variance(sums) / _BLOCK)
    return max(variance / float(values.var()), 1.0)


def _long_run_variance(series: Floats) -> float:
    """Geyer's initial positive sum: the autocovariances are added in pairs, for as long as a pair is positive."""
    n = len(series)
    spectrum = np.abs(np.fft.rfft(series - series.mean(), 2 * n)) ** 2
    covariances = np.fft.irfft(spectrum)[: n - n % 2] / n
    pairs = covariances[0::2] + covariances[1::2]
    initial = int(np.argmin(np.append(pairs > 0, False)))
    return float(2 * pairs[:initial].sum() - covariances[0])
