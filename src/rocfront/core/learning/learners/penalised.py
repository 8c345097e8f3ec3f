"""Penalised logistic regression on rows in memory, where coefficients may be held to a sign or pushed to zero.

It minimises ``sum loss(margins) + sum ridge (coef - prior)² / 2 + sum lasso |coef|`` by Newton's method within an
orthant: a coefficient that would cross zero stops there, and leaves it only when the gradient outweighs its lasso.
This is the orthant-wise scheme of Andrew and Gao (2007), with the exact Hessian. SciPy's L-BFGS-B with bounds was no
quicker in a default fit, and made a scorecard a fifth slower on two of three public tables, though faster on the third.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special
from scipy.linalg import lapack, solve_triangular

from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints
from rocfront.core.ground.keys import row_keys, stratified
from rocfront.core.learning.learners.learner import FittedScore, Learner, from_posterior
from rocfront.core.learning.learners.logistic import Logistic, cross_entropy
from rocfront.core.learning.learners.newton import descent
from rocfront.core.measuring.covariance import column_scales
from rocfront.core.scores.linear import Linear
from rocfront.core.splitting.rows import Rows, Sample

_MOST_STEPS = 60
_ROWS_FOR_TUNING = 10_000
_ROWS_FOR_PASSES = 1000


@dataclass(frozen=True, eq=False)
class Penalty:
    """Ridge and lasso strengths and sign constraints, each one number or one for each coefficient.

    The ridge pulls the coefficients towards ``prior``.
    """

    ridge: Floats | float
    lasso: Floats | float = 0.0
    signs: Ints | int = 0
    prior: float = 0.0


class LogisticProblem:
    """Logistic regression on rows in memory, to be solved under any ``Penalty``.

    ``theta`` holds the intercept, which is not penalised, and then the coefficients. ``offset`` is added to the
    log-odds.
    """

    def __init__(self, X: Array, codes: Array, weights: Floats | None = None, offset: Floats | float = 0.0) -> None:
        self.offset = offset
        self.design = np.column_stack([np.ones(len(X)), X])
        self.sides = 2.0 * codes - 1
        self.weights = np.ones(len(X)) if weights is None else weights
        # The Hessian sets only the step's direction, so single precision is enough, and takes half the time.
        self._design32 = self.design.astype(np.float32)

    def null(self) -> Floats:
        """The null model's ``theta``: the log-odds of the prevalence, and zero coefficients."""
        theta = np.zeros(self.design.shape[1])
        theta[0] = special.logit(np.average(self.sides > 0, weights=self.weights))
        return theta

    def _margins(self, theta: Floats) -> Floats:
        return self.sides * (self.design @ theta + self.offset)

    def covariance(self, theta: Floats) -> Floats:
        """The covariance of an unpenalised fit's ``theta``: the inverse of the Fisher information."""
        curvatures = cross_entropy(self._margins(theta))[2]
        information = (self.design.T * self.weights * curvatures) @ self.design
        return np.linalg.inv(information + 1e-6 * np.eye(len(theta)))

    def solve(self, penalty: Penalty, start: Floats | None = None, tolerance: float = 1e-2) -> Floats:
        """The ``theta`` of least penalised loss. It stops once a step promises to gain less than ``tolerance``."""
        ridge, lasso, signs = (self._for_theta(part) for part in (penalty.ridge, penalty.lasso, penalty.signs))
        has_corner = (lasso > 0) | (signs != 0)

        def objective(theta: Floats) -> float:
            losses = cross_entropy(self._margins(theta))[0]
            return float(self.weights @ losses + ridge @ (theta - penalty.prior) ** 2 / 2 + lasso @ np.abs(theta))

        theta = self.null() if start is None else start
        value = objective(theta)
        for _ in range(_MOST_STEPS):
            _, slopes, curvatures = cross_entropy(self._margins(theta))
            smooth = (self.weights * self.sides * slopes) @ self.design + ridge * (theta - penalty.prior)
            orthant = np.where(theta != 0, np.sign(theta), -np.sign(smooth))
            gradient = smooth + lasso * orthant
            stuck = has_corner & (theta == 0) & ((np.abs(smooth) <= lasso) | (orthant * signs < 0))

            step = self._step(curvatures, ridge, gradient, ~stuck, np.where(has_corner & (theta == 0), orthant, 0))
            gain = -float(gradient @ step)
            for length in 0.5 ** np.arange(30):
                proposal = theta + length * step
                proposal[has_corner & (proposal * orthant < 0)] = 0
                proposed_value = objective(proposal)
                if proposed_value <= value:
                    theta, value = proposal, proposed_value
                    break
            if gain < tolerance:
                break
        return theta

    def _for_theta(self, values: Any) -> Floats:
        return np.append(0.0, np.broadcast_to(values, self.design.shape[1] - 1))

    def _step(self, curvatures: Floats, ridge: Floats, gradient: Floats, free: Bools, may_go: Floats) -> Floats:
        """Newton's step in the free coefficients. One at zero stays there if the step would leave its orthant."""
        columns = np.flatnonzero(free)
        hessian = self._hessian(curvatures, ridge, columns)
        step = np.zeros(len(gradient))
        moving = np.ones(len(columns), bool)
        while True:
            step[:] = 0
            within = hessian if moving.all() else hessian[np.ix_(moving, moving)]
            step[columns[moving]] = -descent(within, gradient[columns[moving]])
            wrong_way = (step * may_go)[columns] < 0
            if not wrong_way.any():
                return step
            moving &= ~wrong_way

    def _hessian(self, curvatures: Floats, ridge: Floats, columns: Ints) -> Floats:
        design = self._design32 if len(columns) == len(ridge) else self._design32[:, columns]
        scaled = design * np.sqrt(self.weights * curvatures + 1e-20).astype(np.float32)[:, None]
        return (scaled.T @ scaled).astype(np.float64) + np.diag(ridge[columns])

    def left_out_loss(self, theta: Floats, ridge: float) -> float:
        """The mean loss of each row under the fit without it, by one Newton step (Rad and Maleki 2020)."""
        margins = self._margins(theta)
        _, slopes, curvatures = cross_entropy(margins)
        hessian = self._hessian(curvatures, self._for_theta(ridge), np.arange(len(theta)))
        root, failed = lapack.dpotrf(hessian, lower=True)
        if failed:
            return math.inf
        whitened = solve_triangular(root.astype(np.float32), self._design32.T, lower=True, check_finite=False)
        leverage = np.einsum("ij,ij->j", whitened, whitened)
        left_out = margins + slopes * leverage / np.maximum(1 - curvatures * leverage, 1e-3)
        return float(np.average(cross_entropy(left_out)[0], weights=self.weights))


class _Standardised:
    """Rows on a common scale and, if there are more columns than rows, in the span of the rows."""

    def __init__(self, sample: Sample, *, standardize: bool, may_rotate: bool) -> None:
        weights = sample.frequencies
        first = sample.X[0].astype(np.float64)
        shifted = sample.X - first  # So that a constant column is exactly so.
        offset = weights @ shifted / weights.sum()
        shifted -= offset
        self.centre = first + offset
        self.scales = column_scales(weights @ np.square(shifted) / weights.sum(), [self.centre])
        if not standardize:
            self.scales = (self.scales > 0).astype(float)
        shifted *= self.scales

        self.axes = None
        if may_rotate and shifted.shape[1] > len(shifted):
            values, vectors = np.linalg.eigh(shifted @ shifted.T)
            kept = values > 1e-10 * values[-1]
            self.axes = shifted.T @ (vectors[:, kept] / np.sqrt(values[kept]))
            shifted = vectors[:, kept] * np.sqrt(values[kept])
        self.problem = LogisticProblem(shifted, sample.codes, sample.weights)

    def linear(self, theta: Floats) -> Linear:
        coef = self.scales * (theta[1:] if self.axes is None else self.axes @ theta[1:])
        return Linear(float(theta[0] - coef @ self.centre), coef)


@dataclass(frozen=True)
class Ridged(Learner):
    """Logistic regression with the best of ``ridges``, which are as in ``Logistic`` and run from strong to weak."""

    name = "logistic"
    ridges: tuple[float, ...]
    standardize: bool = True
    signs: tuple[int, ...] = ()

    def describe(self) -> str:
        """The name "logistic", with the first ridge unless it is 0."""
        return f"logistic, ridge {self.ridges[0]:g}" if self.ridges[0] else "logistic"

    def within(self, signs: Ints) -> Learner:
        """A copy whose coefficients are constrained to ``signs``."""
        return replace(self, signs=tuple(signs.tolist()))

    def tuned(self, sample: Sample) -> "Ridged":
        """A copy with one ridge, chosen by approximate leave-one-out loss."""
        if len(self.ridges) == 1:
            return self
        return sample.remember(("tuned", self), lambda: replace(self, ridges=(self._best_ridge(sample),)))

    def _best_ridge(self, sample: Sample) -> float:
        subsample = sample
        if len(sample) > _ROWS_FOR_TUNING:
            subsample = sample[stratified(sample.codes, row_keys(np.arange(len(sample)), 0), _ROWS_FOR_TUNING)]
        problem = _Standardised(subsample, standardize=self.standardize, may_rotate=True).problem
        theta = None
        best, least = self.ridges[0], math.inf
        for ridge in self.ridges:
            theta = problem.solve(Penalty(ridge), theta, tolerance=0.5)
            loss = problem.left_out_loss(theta, ridge)
            if loss >= least:
                break
            best, least = ridge, loss
        return best

    def fit(self, rows: Rows, objective: Objective) -> FittedScore:
        """The log-odds at the tuned ridge, with a threshold if the objective is a cost."""
        line = rows.remember(self, lambda: self._log_odds(rows))
        return from_posterior(line, objective, rows.prevalence)

    def _log_odds(self, rows: Rows) -> Linear:
        ridge = self.tuned(rows.sample).ridges[0]
        if not self.signs and self._prefers_passes(rows):
            return Logistic(ridge, self.standardize, 1e-3).estimate(rows).log_odds
        space = _Standardised(rows.sample, standardize=self.standardize, may_rotate=not self.signs)
        signs = np.array(self.signs) if self.signs else 0
        return space.linear(space.problem.solve(Penalty(ridge, signs=signs), tolerance=0.1))

    def _prefers_passes(self, rows: Rows) -> bool:
        """Whether to fit by passes, which copy no rows and are quicker on many rows that need no whitening."""
        if not isinstance(rows, Sample):
            return True
        return not self.standardize and len(rows) >= max(_ROWS_FOR_PASSES, rows.X.shape[1])


RIDGES = (3000.0, 300.0, 60.0, 12.0, 2.0, 0.2, 0.02)
"""The ridge penalties to try on standardised columns, from strong to weak."""
