"""Newton's method for a loss of a linear score, with one blocked, threaded pass over the rows per step.

SciPy's trust-exact reaches the same minimum in about as many passes. This loop also proves when there is no minimum.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack

from rocfront.core.ground.arrays import Floats
from rocfront.core.measuring.moments import block_rows
from rocfront.core.scores.linear import Linear
from rocfront.core.splitting.rows import Rows, Sample

MarginLoss: TypeAlias = Callable[[Floats], tuple[Floats, Floats, Floats]]
"""The loss of each margin (the score, signed so that right is positive), and its first two derivatives."""

_MOST_PASSES = 100


@dataclass(frozen=True, eq=False)
class Coordinates:
    """``score = theta[0] + (x - centre) @ axes @ theta[1:]``, with ``theta[1:]' penalty theta[1:] / 2`` added."""

    centre: Floats
    axes: Floats | None
    """The directions that ``theta`` weighs, or None if it weighs the columns themselves."""
    penalty: Floats | None = None

    def project(self, X: Floats) -> Floats:
        """The rows in these coordinates: ``(X - centre) @ axes``."""
        return X - self.centre if self.axes is None else (X - self.centre) @ self.axes

    def lifted(self, thetas: Floats) -> Floats:
        """Rows of ``theta`` as an intercept and a coefficient for each centred column."""
        return thetas if self.axes is None else np.concatenate([thetas[..., :1], thetas[..., 1:] @ self.axes.T], -1)

    def lowered(self, slopes: Floats) -> Floats:
        """Rows of derivatives in those coefficients, as derivatives in ``theta``."""
        return slopes if self.axes is None else np.concatenate([slopes[..., :1], slopes[..., 1:] @ self.axes], -1)

    def linear(self, theta: Floats) -> Linear:
        """The score with parameters ``theta``, as a linear score of the original columns."""
        coef = self.lifted(theta)[1:]
        return Linear(float(theta[0] - coef @ self.centre), coef)


@dataclass(frozen=True, eq=False)
class Solution:
    """Where Newton's method stopped: the parameters, the loss, the Hessian and the number of passes made."""

    theta: Floats
    loss: float
    """The loss at ``theta``, without the penalty."""
    hessian: Floats
    passes: int
    runaway: Floats | None = None
    """A direction along which the loss falls for ever, when there is no minimum."""


@dataclass(frozen=True, eq=False)
class _Pass:
    """Sums over rows, for the intercept and then the centred columns."""

    loss: float
    gradient: Floats
    hessian: Floats
    least_margin: float
    gain: float
    """The most that the last step added to a margin, and ``harm`` the most that it took from one."""
    harm: float

    def __add__(self, other: "_Pass") -> "_Pass":
        return _Pass(
            self.loss + other.loss,
            self.gradient + other.gradient,
            self.hessian + other.hessian,
            min(self.least_margin, other.least_margin),
            max(self.gain, other.gain),
            max(self.harm, other.harm),
        )


def _task(loss: MarginLoss, single_precision: bool, centre: Floats, lines: Floats, rows: Sample) -> _Pass:
    blocks = rows.blocks(block_rows(len(centre)))
    return reduce(_Pass.__add__, (_block(loss, single_precision, centre, lines, block) for block in blocks))


def _block(loss: MarginLoss, single_precision: bool, centre: Floats, lines: Floats, block: Sample) -> _Pass:
    """Sum over one block. ``lines`` holds the current coefficients and the last step, with their intercepts first."""
    centred = block.X if single_precision else block.X - centre
    signs = 2.0 * block.codes - 1
    margins, moves = ((centred @ line[1:] + line[0]) * signs for line in lines)
    value, slope, curvature = loss(margins)
    if block.weights is not None:
        value, slope, curvature = value * block.weights, slope * block.weights, curvature * block.weights
        margins, moves = margins[block.weights > 0], moves[block.weights > 0]
    slope *= signs
    gradient, hessian = np.empty(len(centre) + 1), np.empty((len(centre) + 1,) * 2)
    gradient[0], gradient[1:] = slope.sum(), slope @ centred
    hessian[0, 0] = curvature.sum()
    hessian[0, 1:] = hessian[1:, 0] = curvature @ centred
    if single_precision and curvature.min() >= 0:
        scaled = np.multiply(centred, np.sqrt(curvature + 1e-20)[:, None], dtype=np.float32, casting="same_kind")
        hessian[1:, 1:] = scaled.T @ scaled
    elif curvature.min() >= 0:  # A matrix times its own transpose costs half.
        centred *= np.sqrt(curvature)[:, None]
        hessian[1:, 1:] = centred.T @ centred
    else:
        hessian[1:, 1:] = centred.T @ (centred * curvature[:, None])
    extremes = margins.min(initial=np.inf), moves.max(initial=0.0), -moves.min(initial=0.0)
    return _Pass(float(value.sum()), gradient, hessian, *map(float, extremes))


def minimise(
    loss: MarginLoss, rows: Rows, coordinates: Coordinates, start: Floats, tolerance: float = 1e-7
) -> Solution:
    """Damped Newton steps from ``start``, until one changes the scores by less than ``tolerance``.

    Without a penalty there may be no minimum. Two things prove it: a score that has every row right, or
    a step that helps some rows and harms none.
    """
    size = len(start)
    penalty = np.zeros((size, size))
    if coordinates.penalty is not None:
        penalty[1:, 1:] = coordinates.penalty

    # The Hessian sets only the direction, so single precision is enough for a penalised basis with features near 1.
    single_precision = (
        coordinates.axes is None
        and coordinates.penalty is not None
        and not coordinates.centre.any()
        and tolerance > 1e-4
    )
    theta, step, best = start, np.zeros(size), np.inf
    hessian, fitted = np.eye(size), np.inf
    for passes in range(1, _MOST_PASSES + 1):
        proposal = theta + step
        lines = coordinates.lifted(np.array([proposal, step]))
        sums = rows.reduce(partial(_task, loss, single_precision, coordinates.centre, lines), _Pass.__add__)
        total = sums.loss + float(proposal @ penalty @ proposal) / 2
        if not total <= best * (1 + 1e-13):
            step = step / (2 if total < 2 * best else 8)
            continue
        theta, best, fitted = proposal, total, sums.loss
        hessian = coordinates.lowered(coordinates.lowered(sums.hessian).T) + penalty
        if coordinates.penalty is None:
            if sums.least_margin > 0:
                return Solution(theta, fitted, hessian, passes, runaway=theta)
            if sums.gain > 0.5 and sums.harm < 1e-8:
                return Solution(theta, fitted, hessian, passes, runaway=step)
        step = -descent(hessian, coordinates.lowered(sums.gradient) + penalty @ theta)
        length, scale = float(np.linalg.norm(step)), max(1.0, float(np.linalg.norm(theta)))
        if length <= tolerance * scale:
            return Solution(theta + step, fitted, hessian, passes)
        step *= min(1.0, 10 * scale / length)
    return Solution(theta, fitted, hessian, _MOST_PASSES, runaway=step)


def descent(hessian: Floats, gradient: Floats) -> Floats:
    """``hessian^-1 gradient``, with negative curvature turned positive so that the step goes downhill."""
    _, solution, failed = lapack.dposv(hessian, gradient)
    if not failed:
        return solution
    values, vectors = np.linalg.eigh(hessian)
    return vectors @ (gradient @ vectors / np.maximum(np.abs(values), 1e-14 * np.abs(values).max() + 1e-300))
