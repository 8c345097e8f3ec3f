"""The count, mean and covariance of a class, in a form that merges."""

from contextlib import nullcontext
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from rocfront.core.ground.arrays import Array, Floats, as_weights, finite, frozen, numeric, refuse_non_finite
from rocfront.core.ground.errors import InputError, TooFewRowsError, above
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.threads import one_blas_thread, thread_map

# The share of a variance by which a given covariance may miss being symmetric or semidefinite.
_ROUNDING = 1e-7
# A block stays in a core's cache while it is gathered, shifted and multiplied.
_BLOCK_CELLS = 100_000
_BLOCKS_PER_TASK = 12


@stored("moments")
class Moments:
    """The mean and covariance of one class, and optionally the number of rows behind them.

    ``count`` is a sum of frequency weights, and a sample's covariance divides by ``count - 1``. While a
    sample has fewer rows than columns it keeps its centred rows, and forms no d x d matrix unless asked.
    """

    mean: Floats
    count: float | None
    _root: Floats | None = None  # The scatter is _root' _root.

    def __init__(self, mean: ArrayLike, covariance: ArrayLike, count: float | None = None) -> None:
        self.mean = frozen(np.array(finite("mean", mean), ndmin=1))
        if self.mean.ndim != 1 or not self.mean.size:
            raise InputError(f"mean must be a vector; its shape is {self.mean.shape}.")
        self.covariance = frozen(_checked_covariance(covariance, self.mean.size))
        self.count = None if count is None else above("count", count, 1)

    @classmethod
    def from_samples(cls, X: ArrayLike, sample_weight: ArrayLike | None = None) -> "Moments":
        """The moments of the rows of ``X``, each counted ``sample_weight`` times. A vector is one column."""
        rows = numeric("X", X)
        rows = rows[:, None] if rows.ndim == 1 else rows
        if rows.ndim != 2 or not rows.size:
            raise InputError(f"X must be a table with rows and columns; its shape is {rows.shape}.")
        weights = as_weights(sample_weight, len(rows))
        (moments,) = class_moments(rows, np.zeros(len(rows), np.uint8), 1, weights)
        if moments is None:
            raise InputError("Every sample weight is zero; at least one row must count.")
        return moments

    @classmethod
    def _of(cls, count: float, mean: Floats, *, scatter: Floats | None, root: Floats | None) -> "Moments":
        self = object.__new__(cls)
        self.count, self.mean = float(count), frozen(mean)
        if root is not None and len(root) < root.shape[1]:
            self._root = root
        else:
            self.scatter = frozen(scatter if root is None else root.T @ root)  # type: ignore[arg-type]
        return self

    @property
    def n_features(self) -> int:
        """The number of features: the length of the mean."""
        return self.mean.size

    @property
    def degrees_of_freedom(self) -> float:
        """``count - 1``, the divisor of the covariance."""
        if self.count is None:
            raise InputError("These moments have no count. Give one: Moments(mean, covariance, count).")
        if self.count <= 1:
            raise TooFewRowsError(
                f"A covariance takes more than 1 sample; this class has {self.count:g}. "
                "Weights are frequencies, so they must sum to more than 1."
            )
        return self.count - 1

    @cached_property
    def scatter(self) -> Floats:
        """The weighted sum of outer products about the mean."""
        if self._root is None:
            return frozen(self.covariance * self.degrees_of_freedom)
        return frozen(self._root.T @ self._root)

    @cached_property
    def covariance(self) -> Floats:
        """The covariance matrix. A sample's is ``scatter / (count - 1)``."""
        return frozen(self.scatter / self.degrees_of_freedom)

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of the covariance."""
        if self._root is None:
            return frozen(np.maximum(self.covariance.diagonal(), 0))
        return frozen(np.einsum("ij,ij->j", self._root, self._root) / self.degrees_of_freedom)

    @property
    def factor(self) -> Floats | None:
        """``F`` with ``F'F`` the covariance and fewer rows than columns, if the sample was that wide."""
        return None if self._root is None else self._root / np.sqrt(self.degrees_of_freedom)

    def merge(self, other: "Moments") -> "Moments":
        """The moments of both samples together (Chan, Golub and LeVeque 1979)."""
        if not isinstance(other, Moments) or self.count is None or other.count is None:
            raise InputError("Only moments with counts can be merged: Moments(mean, covariance, count).")
        if self.n_features != other.n_features:
            raise InputError(f"Cannot merge moments of {self.n_features} and {other.n_features} features.")
        count = self.count + other.count
        step = other.mean - self.mean
        mean = self.mean + step * (other.count / count)
        between = step * np.sqrt(self.count * (other.count / count))
        if self._root is not None and other._root is not None:
            return Moments._of(count, mean, scatter=None, root=np.vstack([self._root, other._root, between]))
        return Moments._of(count, mean, scatter=self.scatter + other.scatter + np.outer(between, between), root=None)

    def __repr__(self) -> str:
        return f"Moments(n_features={self.n_features}, count={self.count})"


def _checked_covariance(covariance: ArrayLike, size: int) -> Floats:
    matrix = np.atleast_2d(finite("covariance", covariance))
    if matrix.shape != (size, size):
        raise InputError(f"A mean of {size} features needs a {size} x {size} covariance; got {matrix.shape}.")
    variances = matrix.diagonal()
    if variances.min() < 0:
        raise InputError(f"covariance is not positive semidefinite: it has a variance of {variances.min():g}.")
    # Judge the correlations, so that units do not decide what counts as rounding.
    spread = np.sqrt(variances)
    spread[spread == 0] = 1
    correlation = matrix / spread / spread[:, None]
    if np.abs(correlation - correlation.T).max() > _ROUNDING:
        raise InputError("covariance is not symmetric.")
    correlation.flat[:: size + 1] += _ROUNDING * size
    # BLAS keeps a small Cholesky factorisation on one thread by itself, for less than the limit costs.
    with one_blas_thread if size >= 64 else nullcontext():
        if lapack.dpotrf(correlation.T, clean=False)[1]:
            least = np.linalg.eigvalsh(correlation)[0] - _ROUNDING * size
            raise InputError(
                f"covariance is not positive semidefinite: its correlations have an eigenvalue of {least:.3g}, "
                "and no distribution has such a covariance."
            )
    return (matrix + matrix.T) / 2


ClassMoments = list[Moments | None]
"""Moments by class, with None for a class that has no rows yet."""


def merge_classes(left: ClassMoments, right: ClassMoments) -> ClassMoments:
    """Merge two samples' moments, class by class."""
    return [a.merge(b) if a and b else a or b for a, b in zip(left, right, strict=True)]


def block_rows(n_features: int) -> int:
    """How many rows of this width to handle at a time."""
    return min(max(_BLOCK_CELLS // max(n_features, 1), 1024), 4096)


def row_tasks(X: Array) -> list[slice]:
    """Split the rows into a run for each task. Runs depend on the shape alone, so results do not vary with cores."""
    size = block_rows(X.shape[1]) * _BLOCKS_PER_TASK
    return [slice(start, start + size) for start in range(0, len(X), size)]


def class_moments(X: Array, codes: Array, n_classes: int, weights: Floats | None = None) -> ClassMoments:
    """The moments of each class in one threaded pass over ``X``, which is never copied whole."""

    @np.errstate(invalid="ignore", over="ignore")
    def task(rows: slice) -> ClassMoments:
        sums = [_Sums() for _ in range(n_classes)]
        size = block_rows(X.shape[1])
        for start in range(rows.start, min(rows.stop, len(X)), size):
            block = slice(start, start + size)
            for code, total in enumerate(sums):
                members = codes[block] == code
                if weights is not None:
                    members &= weights[block] > 0
                index = members.nonzero()[0]
                if index.size:
                    total.add(_gather(X, block, index), None if weights is None else weights[block][index])
        return [total.moments() for total in sums]

    with np.errstate(invalid="ignore", over="ignore"):
        result = reduce(merge_classes, thread_map(task, row_tasks(X)))
        # The sums show a NaN, so X is searched only when there is one, or when weights hid some rows.
        healthy = all(_is_finite(moments) for moments in result if moments)
    if not healthy or (weights is not None and not weights.all()):
        refuse_non_finite("X", X)
    if not healthy:
        raise InputError(f"X has values too large to square, up to {np.abs(X).max():.3g}. Rescale its columns.")
    return result


def _is_finite(moments: Moments) -> bool:
    squares = moments.scatter if moments._root is None else np.square(moments._root).sum(axis=0)
    return bool(np.isfinite(squares).all())


def _gather(X: Array, block: slice, index: Array) -> Floats:
    """A fresh float64 copy of some of a block's rows, read in the order in which they lie in memory."""
    # ``take`` first copies an array that is not contiguous, as a block of a table stored by column is not.
    X, index = (X, index + block.start) if X.flags.f_contiguous else (X[block], index)
    by_column = abs(X.strides[0]) < abs(X.strides[1])
    rows = X.T.take(index, axis=1, mode="clip").T if by_column else X.take(index, axis=0)
    return rows.astype(np.float64, copy=False)


class _Sums:
    """Running sums of one class about a provisional mean: raw squares cancel when the mean dwarfs the spread."""

    def __init__(self) -> None:
        self.count = 0.0
        self.rows: Floats | None = None

    def add(self, rows: Floats, weights: Floats | None) -> None:
        """Take in ``rows``, which are overwritten."""
        frequencies = np.ones(len(rows)) if weights is None else weights
        first = not self.count
        if first:
            # Averaging differences from a data row keeps a constant column exactly constant.
            self.shift = rows[0] + frequencies @ (rows - rows[0]) / frequencies.sum()
            self.linear = np.zeros_like(self.shift)
            self.square: Floats | float = 0.0
        rows -= self.shift
        self.count += len(rows) if weights is None else weights.sum()
        self.linear += frequencies @ rows
        if weights is not None:
            rows *= np.sqrt(weights)[:, None]
        if first and len(rows) < rows.shape[1]:
            self.rows, self.root_weights = rows, np.sqrt(frequencies)
            return
        if self.rows is not None:
            self.square, self.rows = self.rows.T @ self.rows, None
        self.square += rows.T @ rows

    def moments(self) -> Moments | None:
        if not self.count:
            return None
        offset = self.linear / self.count
        if self.rows is not None:
            root = self.rows - np.outer(self.root_weights, offset)
            return Moments._of(self.count, self.shift + offset, scatter=None, root=root)
        scatter = self.square - self.count * np.outer(offset, offset)
        return Moments._of(self.count, self.shift + offset, scatter=scatter, root=None)
