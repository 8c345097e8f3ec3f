"""How rows were sampled, and how many independent rows they are worth."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.keys import Keys
from rocfront.core.measuring.intervals import Z

_BLOCK = 16
_LEAST_BLOCKS = 20
# An estimate of tau has about one degree of freedom for this many effective rows.
_ROWS_A_DEGREE = 6


@dataclass(frozen=True, eq=False)
class Sampling:
    """The weight and the cluster of each row, and its place in a series. Independent rows are the simplest case."""

    weights: Floats
    clusters: Keys | None = None
    """Rows that share a key here, such as one patient's, are not independent."""
    order: Ints | None = None
    """Each row's place in a series, if the rows are autocorrelated."""

    @property
    def is_independent(self) -> bool:
        """Whether no row is known to depend on another."""
        return self.clusters is None and self.order is None

    def effective_size(self, values: Array) -> float:
        """How many independent rows would estimate the mean of ``values`` as precisely as these rows do."""
        rows = float(self.weights.sum())
        if self.clusters is not None:
            rows = _in_groups(values, self.weights, self.clusters)
        if self.order is not None:
            rows = min(rows, _in_sequence(values[np.argsort(self.order)]))
        return rows


def _in_groups(values: Array, weights: Floats, groups: Keys) -> float:
    """The effective size by the cluster-robust (sandwich) variance. If no value differs, a cluster counts once."""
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
    """The factor by which a variance grows when Student's quantile replaces the normal one."""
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
    """Geyer's (1992) initial positive sequence: autocovariances are added in pairs while a pair is positive."""
    n = len(series)
    spectrum = np.abs(np.fft.rfft(series - series.mean(), 2 * n)) ** 2
    covariances = np.fft.irfft(spectrum)[: n - n % 2] / n
    pairs = covariances[0::2] + covariances[1::2]
    initial = int(np.argmin(np.append(pairs > 0, False)))
    return float(2 * pairs[:initial].sum() - covariances[0])
