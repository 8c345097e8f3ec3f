"""How rows were sampled, and how many independent rows they are worth.

A rate is always that of all the rows, weighted if they have weights. Clusters, autocorrelation and unequal weights make
it less certain, by a factor that is called the design effect (Kish, 1965). Bounds and intervals divide their counts by
that factor, as Korn and Graubard (1998) do, and as ``svyciprop(method="beta")`` does in R's survey package.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.keys import Keys
from rocfront.core.ground.quantiles import quantile_bins
from rocfront.core.measuring.intervals import Z

Dependence: TypeAlias = Literal["series", "clusters", "weights"]

# A series is also cut into this many periods, which show a slow drift that its autocorrelations would miss.
_PERIODS = 20
_BLOCK = 16
_LEAST_BLOCKS = 20
# An estimate of tau has about one degree of freedom for this many effective rows.
_ROWS_A_DEGREE = 6
# A sample may lack the large cluster that holds many of the errors. So a limit's variance includes one more cluster of
# the largest size, erring at this many times the rate. With log-normal sizes that rise with the score, it brought the
# share of broken limits from 10% to 5% in simulation. It changes nothing where the clusters are of one size.
_RATE_OF_AN_UNSEEN_CLUSTER = 3
# Leaving out the largest 2 of 19 squared normal steps takes about a third off their mean.
_MOST_BREAKS, _TRIMMING = 2, 1.5
_ROOM_TO_GROW = 3


@dataclass(frozen=True, eq=False)
class Sampling:
    """The weight and the cluster of each row, and its place in a series. Independent rows are the simplest case.

    For independent rows a weight is a count: the row occurred that many times. For any others it is a sampling weight,
    which is only relative. So rows that have sampling weights and no clusters are each given a cluster of their own.
    """

    weights: Floats
    clusters: Keys | None = None
    """Rows that share a key here, such as one patient's, are not independent."""
    order: Ints | None = None
    """Each row's place in a series, if the rows are autocorrelated."""
    usual_tau: float | None = None
    """For rows that are being monitored: the design effect when the rule was fitted. See ``without_breaks``."""

    @property
    def is_independent(self) -> bool:
        """Whether the rows have no clusters, order or sampling weights."""
        return self.clusters is None and self.order is None

    @cached_property
    def _cluster_numbers(self) -> Ints:
        if self.clusters is None:
            return np.arange(len(self.weights))
        return np.unique(self.clusters, return_inverse=True)[1]

    @property
    def cluster_count(self) -> int:
        """How many clusters there are. A row that is in none counts as one."""
        return int(self._cluster_numbers.max(initial=-1)) + 1

    @property
    def is_clustered(self) -> bool:
        """Whether any two rows share a cluster."""
        return self.cluster_count < len(self.weights)

    @property
    def dependence(self) -> Dependence | None:
        """What keeps the exact binomial test from applying to these rows, if anything does."""
        if self.order is not None:
            return "series"
        if self.is_clustered:
            return "clusters"
        is_weighted = self.clusters is not None and len(self.weights) and np.ptp(self.weights) > 1e-9 * self.weights[0]
        return "weights" if is_weighted else None

    def blocks(self) -> Ints:
        """Number the blocks that a bootstrap may resample: the periods of a series, or else the clusters."""
        return self._cluster_numbers if self.order is None else quantile_bins(self.order.astype(float), _PERIODS)

    def design_effect(self, values: Array, *, for_limit: bool = False) -> float:
        """How much weight of these rows tells as much about the mean of ``values`` as one independent row does."""
        if self.is_independent or not len(values):
            return 1.0
        return float(self.weights.sum()) / self.effective_size(values, for_limit=for_limit)

    def effective_size(self, values: Array, *, for_limit: bool = False) -> float:
        """How many independent rows would estimate the mean of ``values`` as precisely as these rows do.

        It is never more than the weights alone allow. ``for_limit`` says that it is to bound a share of errors.
        """
        if self.is_independent:
            return float(self.weights.sum())
        if self.dependence is None:
            return float(len(values))

        residuals = values - np.average(values, weights=self.weights)
        sizes = [self._among_clusters(residuals, self._cluster_numbers, for_limit=for_limit)]
        if self.order is not None:
            sizes.append(self._in_series(residuals, self.order, for_limit=for_limit))
        return max(min(sizes), 1.0)

    @property
    def _kish_size(self) -> float:
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))

    def _among_clusters(self, residuals: Floats, cluster: Ints, *, for_limit: bool = False) -> float:
        """The effective size by the cluster-robust variance, whose degrees of freedom come from Kish's formula."""
        sizes, total = np.bincount(cluster, self.weights), self.weights.sum()
        clusters = float(total**2 / (sizes @ sizes))
        row_variance = float(self.weights @ residuals**2) / total
        if clusters < 2 or row_variance < 1e-20:  # Nothing shows how alike a cluster's rows are, so it counts once.
            return clusters

        sums = np.bincount(cluster, self.weights * residuals)
        variance = float(sums @ sums) * clusters / (clusters - 1)
        if for_limit:
            excess_size = sizes.max() - np.median(sizes)
            variance += (excess_size * min(_RATE_OF_AN_UNSEEN_CLUSTER * row_variance, math.sqrt(row_variance))) ** 2

        size = row_variance * total**2 / max(variance, 1e-300)
        size *= (_student_quantile(len(cluster) - 1) / _student_quantile(clusters - 1)) ** 2
        return min(size, self._kish_size)

    def _in_series(self, residuals: Floats, order: Ints, *, for_limit: bool) -> float:
        """The lesser of ``n / tau`` and the size with periods as clusters. If nothing varies, it is ``sqrt(n)``."""
        if np.ptp(residuals) == 0:
            return math.sqrt(len(residuals))

        size = self._kish_size / autocorrelation_time((self.weights * residuals)[np.argsort(order)])
        if not for_limit:  # A limit takes the worst of several estimates, which already covers their error.
            size *= (Z / _student_quantile(max(size / _ROWS_A_DEGREE, 2))) ** 2
        size = min(size, self._among_clusters(residuals, self.blocks()))
        if self.usual_tau is None:
            return size

        row_variance = float(self.weights @ residuals**2 / self.weights.sum())
        period_sums = np.bincount(self.blocks(), self.weights * residuals).astype(float)
        if_independent = row_variance * float(self.weights @ self.weights) / len(period_sums)
        return max(size, self._kish_size / without_breaks(period_sums, if_independent, self.usual_tau))


def without_breaks(period_sums: Floats, if_independent: float, usual: float) -> float:
    """The greatest design effect that may excuse a monitored series, from the sums of its residuals in equal periods.

    A rule that breaks half way makes its rows look dependent, and would so excuse itself. But a lasting change moves
    few of the steps between periods, where dependence moves them all. So the variance is taken from all but the two
    largest steps, after von Neumann (1941). That, or the ``usual`` effect, is allowed some room to grow.
    """
    steps = np.sort(np.diff(period_sums) ** 2)[:-_MOST_BREAKS]
    variance = _TRIMMING * float(steps.mean()) / 2 if steps.size else 0.0
    return _ROOM_TO_GROW * max(variance / max(if_independent, 1e-300), usual, 1.0)


def _student_quantile(degrees: float) -> float:
    return float(special.stdtrit(max(degrees, 1), 0.975))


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
