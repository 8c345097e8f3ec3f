"""Kernel features: exact on a small sample, and otherwise by the Nystroem method (Williams and Seeger 2001).

With landmarks ``L`` and ``k(L, L) = R'R``, the features ``k(x, L) R^-1`` have the kernel as
their inner product within the span of the landmarks. When every row is a landmark, nothing is lost.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import lapack

from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.errors import InputError, above, at_least_zero, boolean, whole
from rocfront.core.ground.keys import row_keys, stratified
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.quantiles import quantile_knots
from rocfront.core.learning.bases.basis import Basis, FeatureMap
from rocfront.core.learning.learners.learner import Ridges
from rocfront.core.measuring.covariance import column_scales
from rocfront.core.measuring.moments import block_rows
from rocfront.core.scores.kernel import CallableKernel, Kernel, KernelExpansion, Warp
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.rows import Sample
from rocfront.core.textbook.learners.pareto import KERNEL_RIDGE

_NAMES = ("rbf", "polynomial", "poly", "linear")
# Directions of the kernel matrix with less than this share of its largest eigenvalue are rounding.
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class KernelBasis(Basis):
    """Kernel features. ``gamma=None`` is ``sharpness`` over the total variance of the (rescaled) columns."""

    name = "kernel"
    ridges = Ridges(moments=KERNEL_RIDGE, likelihood=0.02)
    most_rows = 6_000
    takes_every_row = False
    kernel: str | Callable[[Floats, Floats], Any] = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    n_components: int = 1000
    standardize: bool = True
    seed: int = 0
    sharpness: float = 1.0
    ranks: bool = False

    def __post_init__(self) -> None:
        if not callable(self.kernel) and not (isinstance(self.kernel, str) and self.kernel in _NAMES):
            raise InputError(f'kernel must be "rbf", "polynomial", "linear" or a function; got {self.kernel!r}.')
        if self.gamma is not None:
            above("gamma", self.gamma)
        boolean("standardize", self.standardize)
        whole("degree", self.degree)
        at_least_zero("coef0", self.coef0)
        whole("n_components", self.n_components)

    def describe(self) -> str:
        """The kernel's settings, such as "kernel (ranks, gamma 1.5/d)"."""
        return f"kernel ({'ranks, ' if self.ranks else ''}gamma {self.sharpness:g}/d)"

    def seeded(self, seed: int) -> Basis:
        """A copy that chooses its landmarks with ``seed``."""
        return replace(self, seed=seed)

    def learn(self, sample: Sample) -> FeatureMap:
        """Nystroem's feature map, with up to ``n_components`` distinct rows of ``sample`` as landmarks."""
        warp, variance = self._warp(sample)
        # Distinct rows in sorted order, so that neither weights nor the order of rows changes the choice.
        counted = sample[sample.frequencies > 0]
        rows, first = np.unique(counted.X, axis=0, return_index=True)
        if len(rows) > self.n_components:
            keys = row_keys(np.arange(len(rows)), self.seed)
            rows = rows[stratified(counted.codes[first], keys, self.n_components)]
        return _Nystroem(self._kernel(variance), warp, warp(rows))

    def _warp(self, sample: Sample) -> tuple[Warp, float]:
        """The warp, and the total variance of the warped columns."""
        d, weights = sample.X.shape[1], sample.frequencies
        knots = places = None
        if self.ranks:
            knots = [quantile_knots(column, weights, 10) for column in sample.X.T]
            places = [np.linspace(0, 1, len(k)) for k in knots]
        X = Warp(np.zeros(d), np.ones(d), knots, places)(sample.X)
        first = X[np.argmax(weights > 0)]
        mean = first + np.average(X - first, axis=0, weights=weights)
        variances = np.average(np.square(X - mean), axis=0, weights=weights)
        if not self.standardize:
            return Warp(np.zeros(d), np.ones(d)), float(variances.sum())
        scale = column_scales(variances, [mean])
        if self.ranks:
            scale = (scale > 0).astype(float)
        return Warp(mean, scale, knots, places), float(variances @ np.square(scale))

    def _kernel(self, variance: float) -> Kernel:
        gamma = self.sharpness / (variance or 1.0) if self.gamma is None else float(self.gamma)
        if callable(self.kernel):
            return CallableKernel("rbf", gamma, function=self.kernel)
        if self.kernel == "rbf":
            return Kernel("rbf", gamma)
        if self.kernel == "linear":
            return Kernel("polynomial", 1.0)
        return Kernel("polynomial", gamma, int(self.degree), float(self.coef0))


@stored("nystroem")
class _Nystroem(FeatureMap):
    def __init__(self, kernel: Kernel, warp: Warp, landmarks: Floats) -> None:
        gram = kernel(landmarks, landmarks)
        size = float(np.abs(gram).max())
        if isinstance(kernel, CallableKernel) and (
            np.abs(gram - gram.T).max() > 1e-6 * size or np.linalg.eigvalsh(gram)[0] < -1e-6 * size * len(gram)
        ):
            raise InputError("A kernel must be symmetric and positive semidefinite; on these rows it is not.")
        # Pivoted Cholesky gives the same span as the eigenvectors for a tenth of the work, and drops the
        # landmarks that the others already explain.
        factor, pivots, rank, _ = lapack.dpstrf(gram, tol=_NEGLIGIBLE * size * len(gram))
        self.width = max(int(rank), 1)
        self.kernel, self.warp, self.landmarks = kernel, warp, landmarks[pivots[: self.width] - 1]
        self._axes = lapack.dtrtri(np.triu(factor[:rank, :rank]))[0] if rank else np.zeros((1, 1))

    def __call__(self, X: Array) -> Floats:
        features, size = np.empty((len(X), self.width)), block_rows(self.width)
        for start in range(0, len(X), size):
            block = slice(start, start + size)
            np.matmul(self.kernel(self.warp(X[block]), self.landmarks), self._axes, out=features[block])
        return features

    def _expansion(self, intercept: float, coef: Floats) -> Scorer:
        return KernelExpansion(intercept, self.kernel, self.warp, self.landmarks, self._axes @ coef)
