"""A sigmoid of a linear score, fitted by maximum likelihood or by least squares."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy import special

from rocfront.core.arrays import Floats
from rocfront.core.covariance import Covariance, Whitening, whiten_mixture
from rocfront.core.errors import at_least_zero
from rocfront.core.learners.learner import Fit, Learner, Note, from_posterior
from rocfront.core.learners.newton import Coordinates, Loss, Solution, minimise
from rocfront.core.moments import Moments
from rocfront.core.objectives import Objective
from rocfront.core.sample import Rows
from rocfront.core.scorers import Linear
from rocfront.core.threads import one_blas_thread

# The penalty that stands in when the loss has no minimum: a normal prior, of standard deviation 10, on the
# log-odds per standard deviation of each column.
RESCUE_RIDGE = 0.01


def cross_entropy(margins: Floats) -> tuple[Floats, Floats, Floats]:
    small = np.exp(-np.abs(margins))
    likelier = 1 / (1 + small)
    rarer = small * likelier
    return np.log1p(small) - np.minimum(margins, 0), -np.where(margins > 0, rarer, likelier), rarer * likelier


def squared_error(margins: Floats) -> tuple[Floats, Floats, Floats]:
    wrong, right = special.expit(-margins), special.expit(margins)
    loss = wrong * wrong
    return loss, -2 * loss * right, 2 * loss * right * (2 * right - wrong)


@dataclass(frozen=True, eq=False)
class SigmoidFit:
    log_odds: Linear
    solution: Solution
    coordinates: Coordinates
    whitening: Whitening
    notes: tuple[Note, ...] = ()

    def standard_errors(self) -> Floats:
        """From the inverse information, intercept first. NaN where the rows cannot tell a coefficient apart."""
        axes, centre, white = self.coordinates.axes, self.coordinates.centre, self.whitening
        lift = np.zeros((len(centre) + 1, axes.shape[1] + 1))
        lift[0, 0], lift[0, 1:], lift[1:, 1:] = 1, -centre @ axes, axes
        errors = np.sqrt(np.einsum("ij,ji->i", lift, np.linalg.solve(self.solution.hessian, lift.T)))
        aliased = np.abs(white.flat).max(axis=1, initial=0.0) > 1e-6 * white.scales
        wide = axes.shape[1] + white.flat.shape[1] < np.count_nonzero(white.scales)
        errors[1:][aliased | wide | (white.scales == 0)] = np.nan
        return errors


@dataclass(frozen=True)
class Logistic(Learner):
    """``ridge`` adds ``ridge / 2 * sum (coef * sd)²`` to the loss; without ``standardize``, ``sd`` is 1."""

    name = "logistic"
    ridge: float = 0.0
    standardize: bool = True
    tolerance: float = 1e-7
    _no_minimum: ClassVar[str] = "the likelihood has no maximum"

    def __post_init__(self) -> None:
        at_least_zero("ridge", self.ridge)

    @property
    def _loss(self) -> Loss:
        return cross_entropy

    def fit(self, rows: Rows, objective: Objective) -> Fit:
        fitted = self.estimate(rows)
        return from_posterior(fitted.log_odds, objective, rows.prevalence, fitted.notes)

    def describe(self) -> str:
        return f"{self.name}, ridge {self.ridge:g}" if self.ridge else self.name

    @one_blas_thread
    def estimate(self, rows: Rows) -> SigmoidFit:
        everyone, whitening = rows.remember("whitened", lambda: _whitened(rows))
        axes = whitening.basis
        penalty = None
        if self.ridge:
            variances = everyone.variances * everyone.degrees_of_freedom / (everyone.degrees_of_freedom + 1)
            penalty = self.ridge * (axes.T * (variances if self.standardize else 1.0)) @ axes
        coordinates = Coordinates(everyone.mean, axes, penalty)
        solution = self._solve(rows, coordinates)
        if solution.runaway is None:
            return SigmoidFit(coordinates.linear(solution.theta), solution, coordinates, whitening)
        if self.ridge:
            note = Note(f"The {self.name} fit did not converge in {solution.passes} passes. Raise the ridge.")
            return SigmoidFit(coordinates.linear(solution.theta), solution, coordinates, whitening, (note,))
        weight = np.abs(axes @ solution.runaway[1:]) * np.sqrt(everyone.variances)
        return replace(replace(self, ridge=RESCUE_RIDGE).estimate(rows), notes=(self._separation(rows, weight),))

    def _solve(self, rows: Rows, coordinates: Coordinates) -> Solution:
        start = self._start(rows, coordinates)
        width, rank = coordinates.axes.shape
        if 0 < 2 * rank < width:  # Project once, rather than form a wide Hessian at every step.
            rows = rows.mapped(coordinates.project, rank)
            coordinates = Coordinates(np.zeros(rank), np.eye(rank), coordinates.penalty)
        return minimise(self._loss, rows, coordinates, start, self.tolerance)

    def _start(self, rows: Rows, coordinates: Coordinates) -> Floats:
        """Fisher's discriminant, which is the answer for Gaussian classes, held back when it is steep."""
        p = rows.prevalence
        delta = (rows.moments[1].mean - rows.moments[0].mean) @ coordinates.axes
        explained = min(p * (1 - p) * float(delta @ delta), 0.6)
        slope = delta / (1 - explained)
        if coordinates.penalty is not None:
            information = p * (1 - p) * sum(moments.count or 0.0 for moments in rows.moments) * (1 - explained)
            slope = np.linalg.solve(np.eye(len(delta)) + coordinates.penalty / information, slope)
        return np.append(math.log(p / (1 - p)) - (0.5 - p) * (slope @ delta), slope)

    def _separation(self, rows: Rows, weight: Floats) -> Note:
        sample = rows.sample
        sides = [sample.X[(sample.codes == code) & (sample.frequencies > 0)] for code in (0, 1)]
        (low, high), (least, most) = ((side.min(axis=0), side.max(axis=0)) for side in sides)
        alone = np.flatnonzero(((high <= least) & (low < most)) | ((most <= low) & (least < high)))
        chief = np.argsort(-weight)[: min(3, np.count_nonzero(weight > 0.1 * weight.max()))]
        return Note(
            f"The classes are separated, wholly or in part, by {'' if alone.size else 'a combination led by '}"
            f"{{columns}}, so {self._no_minimum}. A weak ridge penalty ({RESCUE_RIDGE:g}) was used instead, to keep "
            "the coefficients finite; their sizes and standard errors reflect that penalty.",
            tuple((alone if alone.size else chief).tolist()),
        )


@dataclass(frozen=True)
class Adaline(Logistic):
    """Least squares through the sigmoid. The loss is not convex, so it starts from the logistic fit."""

    name = "adaline"
    _no_minimum: ClassVar[str] = "the squared error has no minimum"

    @property
    def _loss(self) -> Loss:
        return squared_error

    def _start(self, rows: Rows, coordinates: Coordinates) -> Floats:
        return Logistic(self.ridge, self.standardize, 1e-4).estimate(rows).solution.theta


def _whitened(rows: Rows) -> tuple[Moments, Whitening]:
    everyone = rows.moments[0].merge(rows.moments[1])
    return everyone, whiten_mixture([Covariance(everyone)], [1.0])
