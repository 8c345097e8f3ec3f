"""Ridge logistic regression on a sparse matrix, by a truncated Newton method with SciPy's conjugate gradients.

The Hessian is never formed: each step takes a few products with the matrix, so time and memory follow its entries.

The outer loop is our own, so that it can renew its diagonal preconditioner at each step. With SciPy's Newton-CG or
L-BFGS-B in its place, a default fit on the SMS Spam Collection was 10% or 24% slower, for the same test AUC.
"""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.splitting.cross_fitting import CrossFitting

Sparse: TypeAlias = Any
"""A ``scipy.sparse.csr_array``."""

# The ridge penalties to try, from the strongest, as multiples of a row's mean squared length.
_RIDGES = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
_MOST_NEWTON_STEPS = 100
_MOST_CG_STEPS = 200
_MOST_HALVINGS = 40
# The relative residual at which conjugate gradients stop.
_INEXACTNESS = 0.25


def sparse_rows(values: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> Sparse:
    """A CSR matrix with these entries. Entries at the same position are summed."""
    from scipy import sparse  # Most tables have no use for it.

    X = sparse.csr_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)
    X.sum_duplicates()  # SciPy 1.13.0 leaves them.
    return X


def as_csr_rows(X: Any) -> Sparse:
    """A float CSR copy of a matrix, with no duplicate entries or stored zeros."""
    from scipy import sparse

    rows = sparse.csr_array(X, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


@dataclass(frozen=True, eq=False)
class SparseLogistic:
    """The log-loss of ``theta[0] + X @ theta[1:]``, with the rows' ``weights``."""

    X: Sparse
    codes: Array
    weights: Floats

    def loss(self, theta: Floats) -> float:
        """The weighted sum of the rows' losses."""
        return self._loss_at(self._log_odds(theta))

    def _loss_at(self, log_odds: Floats) -> float:
        return float(self.weights @ (np.logaddexp(0, log_odds) - self.codes * log_odds))

    def _log_odds(self, theta: Floats) -> Floats:
        return theta[0] + self.X @ theta[1:]

    def solve(self, ridge: float | Floats, start: Floats | None = None, tolerance: float = 3e-3) -> tuple[Floats, int]:
        """The ``theta`` of least loss plus ``ridge / 2`` times each squared coefficient, and the steps taken.

        It stops once a step gains less than ``tolerance`` of the whole.
        """
        penalty = np.append(1e-8, np.broadcast_to(ridge, self.X.shape[1]))
        theta = self._prior() if start is None else start
        log_odds = self._log_odds(theta)
        squares = type(self.X)((self.X.data**2, self.X.indices, self.X.indptr), self.X.shape)
        value = self._loss_at(log_odds) + penalty @ theta**2 / 2

        steps, gain = 0, math.inf
        while gain > tolerance * value and steps < _MOST_NEWTON_STEPS:
            step = self._newton_step(theta, log_odds, penalty, squares)
            change = self._log_odds(step)
            for length in 0.5 ** np.arange(_MOST_HALVINGS):
                lower = self._loss_at(log_odds + length * change) + penalty @ (theta + length * step) ** 2 / 2
                if lower <= value:
                    break

            theta, log_odds = theta + length * step, log_odds + length * change
            steps, gain, value = steps + 1, value - lower, lower
        return theta, steps

    def _prior(self) -> Floats:
        prevalence = (self.weights @ self.codes + 0.5) / (self.weights.sum() + 1)
        return np.append(special.logit(prevalence), np.zeros(self.X.shape[1]))

    def _newton_step(self, theta: Floats, log_odds: Floats, penalty: Floats, squares: Sparse) -> Floats:
        from scipy.sparse.linalg import LinearOperator, cg

        probabilities, transposed = special.expit(log_odds), self.X.T
        curvature = self.weights * probabilities * (1 - probabilities)
        # Precondition by rescaling, and not by cg's M, so that its stopping rule does not depend on the columns' units.
        scales = 1 / np.sqrt(np.append(curvature.sum(), squares.T @ curvature) + penalty)

        def pulled_back(by_row: Floats) -> Floats:
            return np.append(by_row.sum(), transposed @ by_row)

        def hessian_times(scaled: Floats) -> Floats:
            vector = scales * scaled
            return scales * (pulled_back(curvature * self._log_odds(vector)) + penalty * vector)

        gradient = pulled_back(self.weights * (probabilities - self.codes)) + penalty * theta
        hessian = LinearOperator((len(theta), len(theta)), hessian_times, dtype=float)
        step, _ = cg(hessian, -scales * gradient, rtol=_INEXACTNESS, maxiter=_MOST_CG_STEPS)
        return scales * step


def cross_fitted_logistic(X: Sparse, training: CrossFitting, as_new: Sparse = None) -> tuple[Floats, Floats]:
    """Fit each inner fold, and return the mean coefficients and each row's out-of-fold score.

    Neither has an intercept. The ridge is chosen on the first fold. ``as_new`` holds the rows as they would be encoded
    if each were new, where that differs from ``X``.
    """
    if not X.nnz:
        return np.zeros(X.shape[1]), np.zeros(X.shape[0])

    folds = np.unique(training.fold)
    problems = [SparseLogistic(X, training.cases.codes, training.weights_outside(fold)) for fold in folds]
    ridge, first = _tuned(problems[0], SparseLogistic(X, training.cases.codes, training.weights - problems[0].weights))
    thetas = [first, *(problem.solve(ridge)[0] for problem in problems[1:])]

    coef = np.mean(thetas, axis=0)
    out_of_fold = np.empty(X.shape[0])
    for fold, theta in zip(folds, thetas, strict=True):
        inside = training.fold == fold
        out_of_fold[inside] = ((X if as_new is None else as_new) @ theta[1:])[inside] + theta[0] - coef[0]
    return coef[1:], out_of_fold


def _tuned(train: SparseLogistic, validation: SparseLogistic) -> tuple[float, Floats]:
    """Weaken the ridge until the loss in ``validation`` rises. Return the best ridge, and its fit."""
    scale = float(train.X.data @ train.X.data) / train.X.shape[0]
    best, theta, least = _RIDGES[0] * scale, None, math.inf
    for ridge in np.multiply(_RIDGES, scale):
        weaker, _ = train.solve(ridge, theta)
        loss = validation.loss(weaker)
        if loss >= least:
            break
        best, theta, least = ridge, weaker, loss
    assert theta is not None
    return best, theta
