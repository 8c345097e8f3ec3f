"""Regularised covariances, and the whitening through which every solver sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from rocfront.core.ground.arrays import CONSTANT, EPS, Floats
from rocfront.core.ground.pickling import stored
from rocfront.core.measuring.moments import Moments

# Cholesky's factor is trusted while the inverse correlation matrix has a trace below this.
_WELL_CONDITIONED = 1e10


@stored("covariance")
@dataclass(frozen=True, eq=False)
class Covariance:
    """``inflation * ((1 - shrinkage) S + shrinkage diag(S)) + diag(ridge)``, formed only when needed."""

    moments: Moments
    shrinkage: float = 0.0
    ridge: Floats | float = 0.0
    inflation: float = 1.0

    @property
    def variances(self) -> Floats:
        """The diagonal of the regularised covariance."""
        return self.inflation * self.moments.variances + self.ridge

    @property
    def added(self) -> Floats:
        """The diagonal of the matrix that shrinkage and ridge add."""
        return self.inflation * self.shrinkage * self.moments.variances + self.ridge

    def matrix(self) -> Floats:
        """The regularised covariance as a full d x d matrix."""
        if not self.shrinkage and self.inflation == 1 and not np.count_nonzero(self.ridge):
            return self.moments.covariance
        matrix = self.moments.covariance * (self.inflation * (1 - self.shrinkage))
        matrix.flat[:: len(matrix) + 1] = self.variances
        return matrix

    def times(self, vectors: Floats) -> Floats:
        """``C @ vectors``, without forming ``C`` for a wide sample."""
        factor = self.moments.factor
        if factor is None:
            return self.matrix() @ vectors
        return self.inflation * (1 - self.shrinkage) * factor.T @ (factor @ vectors) + self.added[:, None] * vectors

    def within(self, basis: Floats) -> Floats:
        """``B' C B``: the covariance of the projections on the columns of ``basis``."""
        return basis.T @ self.times(basis)


def column_scales(variances: Floats, means: Sequence[Floats]) -> Floats:
    """``1 / spread`` of each column, and 0 for a column that has none."""
    spread = np.sqrt(np.maximum(variances, 0))
    varies = spread > CONSTANT * np.abs(means).max(axis=0)
    return np.divide(1.0, spread, out=np.zeros_like(spread), where=varies)


@dataclass(frozen=True, eq=False)
class Whitening:
    """``basis' C basis = I`` on the directions in which ``C`` has spread; ``flat`` spans the others.

    Columns are scaled to unit spread before the rank is decided, so units do not matter. Columns that are
    constant by themselves (``scales`` 0) appear in neither matrix.
    """

    basis: Floats
    flat: Floats
    scales: Floats

    def solve(self, vectors: Floats) -> Floats:
        """``C^-1 vectors``, within the directions that have spread."""
        return self.basis @ (self.basis.T @ vectors)

    def separating(self, means: Sequence[Floats]) -> Floats:
        """Directions with no spread along which the means differ, by about 1. Usually there are none."""
        if self.scales.all() and not self.flat.size:
            return self.flat
        ranges = np.ptp(means, axis=0)
        apart = np.flatnonzero((self.scales == 0) & (ranges > 4 * CONSTANT * np.abs(means).max(axis=0)))
        columns = np.zeros((len(ranges), len(apart)))
        columns[apart, np.arange(len(apart))] = 1 / ranges[apart]
        flat = np.hstack([columns, self.flat])
        if not flat.size:
            return flat
        deltas = np.subtract(means[1:], means[0])
        directions, distances, _ = np.linalg.svd(flat.T @ deltas.T, full_matrices=False)
        # A direction counts as flat with a spread of up to about 1e-6, so only a wider gap separates.
        wide = distances > 1e-5 * np.clip(np.linalg.norm(deltas * self.scales), 1, 1e4)
        return flat @ (directions[:, wide] / distances[wide])


def _whiten(matrix: Floats, scales: Floats) -> Whitening:
    """Whiten a semidefinite ``matrix``: by Cholesky's factor if that is safe, and otherwise by its eigenvectors."""
    correlation = matrix * scales * scales[:, None]
    if scales.all():
        basis, flat = _whiten_correlation(correlation)
    else:
        live = scales.nonzero()[0]
        embedding = np.eye(len(matrix))[:, live]
        basis, flat = (embedding @ part for part in _whiten_correlation(correlation[np.ix_(live, live)]))
    return Whitening(basis * scales[:, None], flat * scales[:, None], scales)


def _whiten_correlation(correlation: Floats) -> tuple[Floats, Floats]:
    if not correlation.size:
        return correlation, correlation
    factor, failed = lapack.dpotrf(correlation.T)
    if not failed:
        inverse = lapack.dtrtri(factor, overwrite_c=True)[0]
        if np.einsum("ij,ij->", inverse, inverse) < _WELL_CONDITIONED:
            return inverse, correlation[:, :0]
    values, vectors = np.linalg.eigh(correlation)
    keep = values > _rank_tolerance(values)
    return vectors[:, keep] / np.sqrt(values[keep]), vectors[:, ~keep]


def _rank_tolerance(eigenvalues: Floats) -> float:
    """The size below which an eigenvalue of a correlation matrix is rounding."""
    return float(max(len(eigenvalues), 100) * 4 * EPS * eigenvalues.max(initial=0.0))


def correlation_spectrum(classes: Sequence[Moments], shares: Sequence[float], scales: Floats) -> tuple[Floats, Floats]:
    """The nonzero eigenvalues, and their eigenvectors, of a weighted sum of covariances in scaled columns."""
    factors = [factor for moments in classes if (factor := moments.factor) is not None]
    if len(factors) < len(classes) or sum(map(len, factors)) >= len(scales):
        pooled = weighted_sum(shares, [moments.covariance for moments in classes])
        return _nonzero_spectrum(pooled * scales * scales[:, None])

    # The Gram matrix of the rows is smaller, and has the same eigenvalues.
    rows = np.vstack([np.sqrt(share) * factor for share, factor in zip(shares, factors, strict=True)]) * scales
    values, vectors = _nonzero_spectrum(rows @ rows.T)
    return values, rows.T @ (vectors / np.sqrt(values))


def _nonzero_spectrum(matrix: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(matrix)
    keep = values > _rank_tolerance(values)
    return values[keep], vectors[:, keep]


def _row_span(classes: Sequence[Moments], scales: Floats) -> Floats:
    """A basis for the span of all rows about their centre, orthonormal in scaled columns."""
    pieces = [(moments.mean - classes[0].mean)[None] * scales for moments in classes[1:]]
    for moments in classes:
        factor = moments.factor
        if factor is None:
            values, vectors = _nonzero_spectrum(moments.covariance * scales * scales[:, None])
            pieces.append((vectors * np.sqrt(values)).T)
        else:
            pieces.append(factor * scales)
    _, lengths, directions = np.linalg.svd(np.vstack(pieces), full_matrices=False)
    return directions[lengths**2 > _rank_tolerance(lengths**2)].T * scales[:, None]


def whiten_mixture(covariances: Sequence[Covariance], shares: Sequence[float]) -> Whitening:
    """Whiten a weighted sum of the classes' covariances; within the span of the rows, when those are few."""
    classes = [covariance.moments for covariance in covariances]
    means = [moments.mean for moments in classes]
    rows = sum(moments.count or np.inf for moments in classes)
    if rows > classes[0].n_features or _is_quicker_whole(covariances):
        matrix = weighted_sum(shares, [covariance.matrix() for covariance in covariances])
        return _whiten(matrix, column_scales(matrix.diagonal(), means))
    scales = column_scales(weighted_sum(shares, [covariance.variances for covariance in covariances]), means)
    # With a diagonal D added, the solution of (S + D) a = delta lies in D^-1 times the rows.
    metric = column_scales(weighted_sum(shares, [covariance.added for covariance in covariances]), means)
    span = _row_span(classes, metric if metric[scales > 0].all() else scales)
    values, vectors = np.linalg.eigh(weighted_sum(shares, [part.within(span) for part in covariances]))
    keep = values > _rank_tolerance(values)
    basis = span @ (vectors[:, keep] / np.sqrt(values[keep]))
    return Whitening(basis, span @ vectors[:, ~keep], scales)


def _is_quicker_whole(covariances: Sequence[Covariance]) -> bool:
    """Whether shrinkage gives full rank, and the rows are so many that Cholesky's factor beats finding their span."""
    rows = sum(0 if part.moments.factor is None else len(part.moments.factor) for part in covariances)
    return all(part.shrinkage > 1e-3 for part in covariances) and 200 < covariances[0].moments.n_features < 2 * rows


def weighted_sum(shares: Sequence[float], arrays: Sequence[Floats]) -> Floats:
    """``sum_i shares[i] * arrays[i]``."""
    total = shares[0] * arrays[0]
    for share, array in zip(shares[1:], arrays[1:], strict=True):
        total += share * array
    return total
