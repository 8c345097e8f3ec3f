"""Smoothed error rates of a linear rule, from a kernel density estimate of each class.

A class is modelled as ``mean + sqrt(1 - h²) (x - mean) + h N(0, S)``, for ``x`` drawn from its rows. That
keeps its mean and covariance for every bandwidth ``h``: at 1 it is the Gaussian model, and towards 0 the
sample. Each error rate is then a mean of ``Phi``, smooth in the direction and the threshold.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats

_ROOT_TWO_PI = math.sqrt(2 * math.pi)
# The least spread of a class along a unit direction, so that a class with none still has smooth rates.
_LEAST_VARIANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Cloud:
    """One class: its ``rows`` about their ``mean``, ``weights`` that sum to 1, and its ``covariance``.

    ``side`` is +1 for the negatives, which err above the threshold, and -1 for the positives.
    """

    rows: Floats
    weights: Floats
    mean: Floats
    covariance: Floats
    side: int


class _Projection:
    """A class projected on one direction: a mixture of normals of one width."""

    def __init__(self, cloud: Cloud, direction: Floats, bandwidth: float) -> None:
        self.cloud, self.pull = cloud, math.sqrt(1 - bandwidth**2)
        self.leaning = cloud.covariance @ direction + _LEAST_VARIANCE * direction
        self.variance = max(float(direction @ self.leaning), _LEAST_VARIANCE**2)
        self.width = bandwidth * math.sqrt(self.variance)
        self.centres = cloud.rows @ (self.pull * direction) + cloud.mean @ direction

    def error(self, threshold: float) -> tuple[float, float]:
        """The error rate and its derivative in the threshold."""
        self.z = z = (self.centres - threshold) * (self.cloud.side / self.width)
        self.density = self.cloud.weights * np.exp(-0.5 * np.minimum(z * z, 1200)) / _ROOT_TWO_PI
        return float(self.cloud.weights @ special.ndtr(z)), -self.cloud.side * float(self.density.sum()) / self.width

    def gradient(self) -> Floats:
        """The derivative of the error rate in the direction, at the threshold last given to ``error``."""
        moved = self.pull * (self.density @ self.cloud.rows) + self.density.sum() * self.cloud.mean
        return moved * (self.cloud.side / self.width) - (self.density @ self.z) / self.variance * self.leaning


@dataclass(frozen=True, eq=False)
class Point:
    """The best threshold along a direction, and the loss there."""

    threshold: float
    fpr: float
    fnr: float
    loss: float
    gradient: Floats
    """Of the loss in the direction, with the threshold following it."""


@dataclass(frozen=True, eq=False)
class SmoothedLoss:
    """The objective's loss under the smoothed error rates, as a function of the rule's direction."""

    negative: Cloud
    positive: Cloud
    bandwidth: float
    objective: Objective
    prevalence: float

    def at(self, direction: Floats, guess: float | None = None) -> Point:
        """The best threshold along ``direction``, with its loss: near ``guess``, or else by a global search."""
        projections = [_Projection(cloud, direction, self.bandwidth) for cloud in (self.negative, self.positive)]
        reach = 40 * max(projection.width for projection in projections)
        low, high = min(s.centres.min() for s in projections) - reach, max(s.centres.max() for s in projections) + reach
        weights, constraint = np.array(self.objective.weights(self.prevalence)), self.objective.constraint
        if constraint is not None:
            *terms, level = constraint
            threshold = _meet(projections, terms, level, low, high, guess)
        else:
            threshold = _cheapest(projections, weights, low, high, guess)
        errors, slopes = np.array([projection.error(threshold) for projection in projections]).T
        loss = float(weights @ errors)
        if constraint is not None:
            # Lagrange's multiplier accounts for the threshold moving to keep the constraint.
            weights = weights - np.multiply(terms, (weights @ slopes) / min(slopes @ terms, -1e-300))
        gradient = weights[0] * projections[0].gradient() + weights[1] * projections[1].gradient()
        return Point(threshold, float(errors[0]), float(errors[1]), loss, gradient)


def _meet(
    projections: list[_Projection], terms: list[float], level: float, low: float, high: float, guess: float | None
) -> float:
    """Solve ``terms @ errors = level`` for the threshold, by Newton's method kept inside a bracket."""
    threshold = guess if guess is not None and low < guess < high else (low + high) / 2
    width = min(projection.width for projection, term in zip(projections, terms, strict=True) if term)
    for _ in range(200):
        excess, slope = -level, 0.0
        for projection, term in zip(projections, terms, strict=True):
            if term:
                error, derivative = projection.error(threshold)
                excess, slope = excess + term * error, slope + term * derivative
        low, high = (threshold, high) if excess > 0 else (low, threshold)
        step = -excess / min(slope, -1e-300)
        if abs(step) < 1e-6 * width:  # The next step would be its square.
            return threshold + step
        threshold = threshold + step if low < threshold + step < high else (low + high) / 2
    return threshold


def _cheapest(projections: list[_Projection], weights: Floats, low: float, high: float, guess: float | None) -> float:
    """A minimum of ``weights @ errors`` in the threshold: near ``guess``, or else the best on a grid."""

    def cost(threshold: float) -> float:
        return sum(
            weight * projection.error(threshold)[0] for weight, projection in zip(weights, projections, strict=True)
        )

    if guess is None:
        quantiles = special.ndtr(np.linspace(-3.5, 3.5, 29))
        grid = [
            np.quantile(s.centres, quantiles, weights=s.cloud.weights, method="inverted_cdf")
            + s.width * np.linspace(-3.5, 3.5, 29)
            for s in projections
        ]
        guess = float(min([*np.concatenate(grid), low, high], key=cost))
    threshold, stride = min(max(guess, low), high), min(projection.width for projection in projections)
    for _ in range(200):
        slope = curvature = 0.0
        for weight, projection in zip(weights, projections, strict=True):
            slope += weight * projection.error(threshold)[1]
            curvature -= weight * float(projection.density @ projection.z) / projection.width**2
        low, high = (threshold, high) if slope < 0 else (low, threshold)
        step = -slope / curvature if curvature * stride > abs(slope) else -math.copysign(stride, slope)
        if abs(step) < 1e-6 * min(projection.width for projection in projections) or high - low < 1e-12 * stride:
            return threshold + step * (low < threshold + step < high)
        threshold = threshold + step if low < threshold + step < high else (low + high) / 2
        stride *= 2
    return threshold
