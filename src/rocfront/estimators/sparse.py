"""A SciPy sparse matrix as the rows of an estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rocfront.columns.encoding import Encoding
from rocfront.columns.sparse import SparseColumn, SparseRows
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.pickling import stored
from rocfront.core.learning.sparse_logistic import Sparse, SparseLogistic, as_csr_rows
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Form, Scorer
from rocfront.core.splitting.rows import Sample
from rocfront.dataset.features import TableFeatures

_NAME = "matrix"
# As a multiple of a row's mean squared length. It does about best on words, counts and one-hot levels.
_RIDGE_IF_SEPARATED = 0.1
_TOLERANCE = 1e-13
# No row is this sure of its class, in log-odds, unless the fit is running off to infinity.
_RUNAWAY = 25.0


def features_of_matrix(X: Sparse) -> TableFeatures:
    """The features that ``rf.fit`` would learn from the matrix."""
    return TableFeatures(Encoding([SparseColumn(_NAME, X.shape[1])]), {_NAME: SparseRows(X)}, {}, {}, 1)


@stored("encoded-score")
@dataclass(frozen=True, eq=False)
class EncodedScore(Scorer):
    """A ``form`` of the features that ``encoding`` makes of a sparse matrix."""

    encoding: Encoding
    form: Form

    def __call__(self, X: Any) -> Floats:
        """The score of each row of a matrix, sparse or not."""
        return self.form(self.encoding.transform({_NAME: SparseRows(as_csr_rows(X))}))


@dataclass(frozen=True, eq=False)
class SparseFit:
    """Logistic regression on a sparse matrix."""

    log_odds: Linear
    loss: float
    steps: int
    separated: bool

    @classmethod
    def of(cls, sample: Sample, ridge: float) -> "SparseFit":
        """Fit with the penalty ``ridge / 2 * sum (coef * sd)²``. Separated data with no ridge get a default one."""
        X: Sparse = sample.X
        weights = sample.frequencies
        problem = SparseLogistic(X, sample.codes, weights)
        mean_squares = weights @ X.power(2) / weights.sum()
        variances = np.maximum(mean_squares - (weights @ X / weights.sum()) ** 2, 0)
        pinned = variances <= 1e-12 * mean_squares  # A constant has no coefficient.

        separated = not ridge and _plainly_separated(X, sample)
        if not separated:
            theta, steps = problem.solve(np.where(pinned, 1e30, (ridge + 1e-10) * variances), tolerance=_TOLERANCE)
            separated = not ridge and np.abs(theta[0] + X @ theta[1:])[weights > 0].max() > _RUNAWAY
        if separated:
            filled = weights @ (X != 0) / weights.sum()
            penalty = _RIDGE_IF_SEPARATED * filled.sum() * mean_squares / np.maximum(filled, 1e-300)
            theta, steps = problem.solve(np.where(pinned, 1e30, penalty), tolerance=_TOLERANCE)
        return cls(Linear(float(theta[0]), theta[1:]), problem.loss(theta), steps, bool(separated))


def _plainly_separated(X: Sparse, sample: Sample) -> bool:
    """Whether there are more columns than rows, or some column's entries all point to their rows' classes, or away."""
    sides = (2.0 * sample.codes - 1) * sample.frequencies
    signs = X.sign()
    agreeing, entries = np.abs(sides @ signs), sample.frequencies @ abs(signs)
    is_used = entries > 0
    return bool(is_used.sum() >= sample.counts.sum() or np.isclose(agreeing, entries, rtol=1e-12)[is_used].any())
