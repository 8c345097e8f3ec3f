"""Logistic regression by maximum likelihood, with checks for separation (Albert and Anderson 1984) and collinearity."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Array, Bools, Floats
from rocfront.core.ground.errors import at_least_zero
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.learning.learners.learner import FittedScore, Learner, Ridges, from_posterior
from rocfront.core.learning.learners.newton import Coordinates, Solution, minimise
from rocfront.core.measuring.covariance import Covariance, Whitening, whiten_mixture
from rocfront.core.measuring.moments import Moments
from rocfront.core.scores.linear import Linear
from rocfront.core.splitting.rows import Rows

# The penalty that stands in when the loss has no minimum: a normal prior, of standard deviation 10, on the
# log-odds per standard deviation of each column.
RESCUE_RIDGE = 0.01


def cross_entropy(margins: Floats) -> tuple[Floats, Floats, Floats]:
    """The logistic loss ``log(1 + exp(-m))`` of each margin ``m``, and its first two derivatives."""
    small = np.exp(-np.abs(margins))
    likelier = 1 / (1 + small)
    rarer = small * likelier
    return np.log1p(small) - np.minimum(margins, 0), -np.where(margins > 0, rarer, likelier), rarer * likelier


def log_losses(log_odds: Floats, codes: Array) -> Floats:
    """Each row's log-loss, given its predicted log-odds and its class code."""
    return cross_entropy((2.0 * codes - 1) * log_odds)[0]


@dataclass(frozen=True, eq=False)
class SigmoidFit:
    """The result of a logistic or Adaline fit. ``separated`` means that it had no minimum without a ridge."""

    solution: Solution
    coordinates: Coordinates
    findings: tuple[Finding, ...] = ()
    separated: bool = False

    @property
    def log_odds(self) -> Linear:
        """The fitted log-odds, as a linear score of the original columns."""
        return self.coordinates.linear(self.solution.theta)


def standard_errors(fitted: SigmoidFit, rows: Rows) -> Floats:
    """Standard errors from the inverse information, intercept first. NaN for an unidentifiable coefficient."""
    white = _whitened(rows)[1]
    lift = fitted.coordinates.lifted(np.eye(len(fitted.solution.theta)))
    lift[:, 0] -= lift[:, 1:] @ fitted.coordinates.centre
    errors = np.sqrt(np.einsum("ij,ij->j", lift, np.linalg.solve(fitted.solution.hessian, lift)))
    wide = white.basis.shape[1] + white.flat.shape[1] < np.count_nonzero(white.scales)
    errors[1:][_aliased(white) | wide | (white.scales == 0)] = np.nan
    return errors


def _aliased(white: Whitening) -> Bools:
    """The columns that are exact combinations of one another."""
    return np.abs(white.flat).max(axis=1, initial=0.0) > 1e-6 * white.scales


def _collinearity(rows: Rows) -> tuple[Finding, ...]:
    white = _whitened(rows)[1]
    aliased = np.flatnonzero(_aliased(white) & (white.scales > 0))
    if not aliased.size:
        return ()
    return (Finding("collinear", {"features": aliased.tolist()}),)


@dataclass(frozen=True)
class Logistic(Learner):
    """Logistic regression, fitted by Newton's method.

    ``ridge`` adds ``ridge / 2 * sum (coef * sd)²`` to the loss. Without ``standardize``, ``sd`` is 1: that
    suits a basis, whose features share a unit.
    """

    name = "logistic"
    _loss = staticmethod(cross_entropy)
    ridge: float = 0.0
    standardize: bool = True
    tolerance: float = 1e-7

    def __post_init__(self) -> None:
        at_least_zero("ridge", self.ridge)

    def fit(self, rows: Rows, objective: Objective) -> FittedScore:
        """The fitted log-odds, with a threshold if the objective is a cost."""
        fitted = self.remembered(rows)
        return from_posterior(fitted.log_odds, objective, rows.prevalence, fitted.findings)

    def remembered(self, rows: Rows) -> SigmoidFit:
        """The result of ``estimate``, cached on ``rows``."""
        return rows.remember(self, lambda: self.estimate(rows))

    def describe(self) -> str:
        """The method's name, with the ridge if there is one."""
        return f"{self.name}, ridge {self.ridge:g}" if self.ridge else self.name

    def with_ridge(self, ridges: Ridges) -> Learner:
        """Use the ridge for likelihoods, on features that are not standardised."""
        return replace(self, ridge=ridges.likelihood, standardize=False)

    @one_blas_thread
    def estimate(self, rows: Rows) -> SigmoidFit:
        """Minimise the loss. If separation leaves it no minimum, refit with a small ridge and add a finding."""
        coordinates = self._coordinates(rows)
        solution = self._solve(rows, coordinates)
        if solution.runaway is None:
            return SigmoidFit(solution, coordinates, () if self.ridge else _collinearity(rows))
        if self.ridge:
            finding = Finding("not-converged", {"method": self.name, "passes": solution.passes})
            return SigmoidFit(solution, coordinates, (finding,))
        weight = np.abs(coordinates.lifted(solution.runaway)[1:]) * np.sqrt(_whitened(rows)[0].variances)
        rescued = replace(self, ridge=RESCUE_RIDGE).estimate(rows)
        return replace(rescued, findings=(self._separation(rows, weight),), separated=True)

    def _coordinates(self, rows: Rows) -> Coordinates:
        if self.ridge and not self.standardize:
            width = rows.sample.X.shape[1]
            if width <= 2 * rows.counts.sum():
                return Coordinates(np.zeros(width), None, self.ridge * np.eye(width))
            span = np.linalg.qr(rows.sample.X.T)[0]
            return Coordinates(np.zeros(width), span, self.ridge * np.eye(span.shape[1]))
        pooled, whitening = _whitened(rows)
        axes, variances = whitening.basis, pooled.variances / (1 + 1 / pooled.degrees_of_freedom)
        return Coordinates(pooled.mean, axes, self.ridge * (axes.T * variances) @ axes if self.ridge else None)

    def _solve(self, rows: Rows, coordinates: Coordinates) -> Solution:
        start = self._start(rows, coordinates)
        subsample = rows.subsample()
        if subsample is not None:
            # Warm start: most of Newton's steps can be taken on a subsample.
            rough = minimise(self._loss, subsample, coordinates, start, max(self.tolerance, 1e-3))
            start = rough.theta if rough.runaway is None else start
        rank = len(start) - 1
        if 0 < 2 * rank < len(coordinates.centre):
            # Project once, rather than form a wide Hessian at every step.
            rows = rows.mapped(coordinates.project, rank)
            coordinates = Coordinates(np.zeros(rank), None, coordinates.penalty)
        return minimise(self._loss, rows, coordinates, start, self.tolerance)

    def _start(self, rows: Rows, coordinates: Coordinates) -> Floats:
        """Start from Fisher's discriminant, which is exact for Gaussian classes, damped if it is steep."""
        p, penalty = rows.prevalence, coordinates.penalty
        if penalty is not None and not self.standardize:
            return np.append(math.log(p / (1 - p)), np.zeros(len(penalty)))
        delta = coordinates.project(rows.moments[1].mean) - coordinates.project(rows.moments[0].mean)
        within = 1 - min(p * (1 - p) * float(delta @ delta), 0.6)
        slope = delta / within
        if penalty is not None:
            slope = np.linalg.solve(np.eye(len(delta)) + penalty / (p * (1 - p) * rows.counts.sum() * within), slope)
        return np.append(math.log(p / (1 - p)) - (0.5 - p) * (slope @ delta), slope)

    def _separation(self, rows: Rows, weight: Floats) -> Finding:
        """The finding that names the features which separate the classes, singly or else jointly."""
        sample = rows.sample
        sides = [sample.X[(sample.codes == code) & (sample.frequencies > 0)] for code in (0, 1)]
        (low, high), (least, most) = ((side.min(axis=0), side.max(axis=0)) for side in sides)
        singly = np.flatnonzero(((high <= least) & (low < most)) | ((most <= low) & (least < high)))
        jointly = np.argsort(-weight)[: min(3, np.count_nonzero(weight > 0.1 * weight.max()))]
        facts = {"features": (singly if singly.size else jointly).tolist(), "ridge": RESCUE_RIDGE}
        return Finding("separated" if singly.size else "separated-jointly", facts)


def _whitened(rows: Rows) -> tuple[Moments, Whitening]:
    def factorise() -> tuple[Moments, Whitening]:
        pooled = rows.moments[0].merge(rows.moments[1])
        return pooled, whiten_mixture([Covariance(pooled)], [1.0])

    return rows.remember("whitened", factorise)
