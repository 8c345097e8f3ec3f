"""Least squares on labels 0 and 1: of a line, from the classes' moments alone, and of a sigmoid (the Adaline)."""

import operator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Bools, Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.learning.learners.learner import FittedScore, Learner, Ridges, from_posterior
from rocfront.core.learning.learners.logistic import Logistic
from rocfront.core.learning.learners.newton import Coordinates
from rocfront.core.measuring.covariance import Covariance, whiten_mixture
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.rows import Rows, Sample
from rocfront.core.textbook.shrinkage import mean_trace


@dataclass(frozen=True)
class LeastSquares(Learner):
    """The linear probability model: least squares regression on labels 0 and 1.

    ``ridge`` is a share of the classes' mean total variance, for columns that share a unit.
    """

    name = "least-squares"
    ridge: float = 0.0

    @one_blas_thread
    def regression(self, rows: Rows) -> Linear:
        """The estimate of P(positive | x). The covariance of x with y is ``p (1 - p) delta``."""
        negative, positive = rows.moments
        everyone, p = negative.merge(positive), rows.prevalence
        whitening = whiten_mixture([Covariance(everyone, ridge=self.ridge * mean_trace(rows.moments))], [1.0])
        coef = whitening.solve(positive.mean - negative.mean) * p * (1 - p) * (1 + 1 / everyone.degrees_of_freedom)
        return Linear(p - float(coef @ everyone.mean), coef)

    def fit(self, rows: Rows, objective: Objective) -> FittedScore:
        """The regression line, with a finding if any estimated probability is outside [0, 1]."""
        line = self.regression(rows)
        findings = check_range(share_outside(line, rows))
        return from_posterior(line, objective, rows.prevalence, findings, odds=False)

    def with_ridge(self, ridges: Ridges) -> Learner:
        """Use the ridge for moments."""
        return LeastSquares(ridges.moments)


def share_outside(estimate: Scorer, rows: Rows) -> float:
    """The share of rows whose estimated probability is below 0 or above 1."""
    outside, total = rows.reduce(partial(_count_outside, estimate), operator.add)
    return float(outside / total)


def _count_outside(estimate: Scorer, block: Sample) -> Floats:
    return np.array([block.frequencies @ lie_outside(estimate(block.X)), block.frequencies.sum()])


def lie_outside(estimates: Floats) -> Bools:
    """Whether each estimated probability is below 0 or above 1, by more than rounding."""
    return np.abs(estimates - 0.5) > 0.5 + 1e-9


def check_range(share: float) -> tuple[Finding, ...]:
    """A finding, if the estimated probability is outside [0, 1] for a ``share`` of rows."""
    return (Finding("estimates-outside-range", {"share": share}, "note"),) if share else ()


def squared_error(margins: Floats) -> tuple[Floats, Floats, Floats]:
    """The loss ``(1 - sigmoid(m))²`` of each margin ``m``, and its first two derivatives."""
    wrong, right = special.expit(-margins), special.expit(margins)
    loss = wrong * wrong
    return loss, -2 * loss * right, 2 * loss * right * (2 * right - wrong)


@dataclass(frozen=True)
class Adaline(Logistic):
    """Least squares through a sigmoid. Its loss is not convex, so it starts at the logistic fit."""

    name = "adaline"
    _loss = staticmethod(squared_error)

    def with_ridge(self, ridges: Ridges) -> Learner:
        """Use half the ridge for likelihoods, on features that are not standardised."""
        return replace(self, ridge=ridges.likelihood / 2, standardize=False)

    def _start(self, rows: Rows, coordinates: Coordinates) -> Floats:
        return Logistic(self.ridge, self.standardize, 1e-4).estimate(rows).solution.theta
