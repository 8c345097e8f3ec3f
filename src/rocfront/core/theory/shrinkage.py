"""How far to shrink each class's correlations towards zero, from moments and counts alone."""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError, real
from rocfront.core.theory.covariance import Covariance, column_scales, weighted_sum, whiten_mixture
from rocfront.core.theory.moments import Moments

Shrinkage: TypeAlias = float | Literal["auto"]

_KEPT_SEPARATION = 0.9
_MOST_RETREATS = 24
_MOST_COLUMNS_FOR_NOISE = 256
_LEAST_CHANCE = 1e-6


def checked_shrinkage(shrinkage: object) -> Shrinkage:
    """Return ``shrinkage`` if it is "auto" or a number from 0 to 1."""
    if isinstance(shrinkage, str) and shrinkage == "auto":
        return "auto"
    if isinstance(shrinkage, str) or not 0 <= real("shrinkage", shrinkage) <= 1:
        raise InputError(f'shrinkage must be "auto" or a number from 0 to 1; got {shrinkage!r}.')
    return real("shrinkage", shrinkage)


def shrinkage_amounts(classes: Sequence[Moments], shrinkage: Shrinkage) -> list[float]:
    """One amount per class: the number given, or the automatic choice."""
    setting = checked_shrinkage(shrinkage)
    if setting != "auto":
        return [setting] * len(classes)
    return spare_signal(classes, [sampling_share([moments]) for moments in classes])


def sampling_share(classes: Sequence[Moments]) -> float:
    """The share of the classes' pooled correlations that is sampling noise.

    A sample correlation ``r`` has variance ``(1 - r²)² / df``, so the share is ``sum (1 - r²)² / (df sum r²)`` over
    pairs of columns, and at most 1. In a wide table, the pairs with some evenly spaced columns stand for all.
    """
    freedom = sum(moments.degrees_of_freedom for moments in classes)
    shares = [moments.degrees_of_freedom / freedom for moments in classes]
    variances = weighted_sum(shares, [moments.variances for moments in classes])
    scales = column_scales(variances, [moments.mean for moments in classes])
    live = np.flatnonzero(scales)
    if len(live) < 2:
        return 1.0

    some = live[:: math.ceil(len(live) / _MOST_COLUMNS_FOR_NOISE)]
    blocks = [m.covariance[some] if m.factor is None else m.factor[:, some].T @ m.factor for m in classes]
    r2 = np.square(weighted_sum(shares, blocks) * scales * scales[some, None]).ravel()
    squares, fourths = r2.sum() - len(some), r2 @ r2 - len(some)  # Less each column with itself.
    noise = max(len(some) * (len(live) - 1) - 2 * squares + fourths, 0.0) / freedom
    return 1.0 if noise >= squares else float(noise / squares)


def spare_signal(classes: Sequence[Moments], amounts: list[float]) -> list[float]:
    """Reduce ``amounts`` until they cost no separation that the sample clearly shows.

    Noise columns call for shrinkage that would erase a signal lying between two nearly collinear columns.
    So compare the separation that Fisher's shrunk direction has on the sample with what the unshrunk one
    can be expected to keep on new rows, and retreat while the first falls short.
    """
    freedom = sum(moments.degrees_of_freedom for moments in classes)
    if freedom <= classes[0].n_features + 3:
        return amounts
    shares = [moments.degrees_of_freedom / freedom for moments in classes]
    deltas = np.array([moments.mean - classes[0].mean for moments in classes[1:]]).T
    plain = whiten_mixture([Covariance(moments) for moments in classes], shares).basis
    rank = plain.shape[1]
    noise = rank * np.array([1 / (m.count or 1) + 1 / (classes[0].count or 1) for m in classes[1:]])
    unbiased = np.maximum(np.square(plain.T @ deltas).sum(axis=0) * (1 - (rank + 1) / freedom) - noise, 0)
    # Separation that chance could have produced is no reason to retreat.
    clear = unbiased > 3 * noise * np.sqrt(2 / max(rank, 1))
    if not clear.any():
        return amounts
    deltas, unbiased, noise = deltas[:, clear], unbiased[clear], noise[clear]
    expected = unbiased**2 / (unbiased + noise) * (1 - rank / freedom)
    pooled = weighted_sum(shares, [moments.covariance for moments in classes])
    for _ in range(_MOST_RETREATS):
        shrunk = [Covariance(moments, amount) for moments, amount in zip(classes, amounts, strict=True)]
        directions = whiten_mixture(shrunk, shares).solve(deltas)
        gaps, variances = (directions * deltas).sum(axis=0), (directions * (pooled @ directions)).sum(axis=0)
        if (gaps**2 >= _KEPT_SEPARATION * expected * variances).all():
            break
        amounts = [amount / 4 for amount in amounts]
    return amounts


def regularised(
    classes: Sequence[Moments], amounts: Sequence[float], ridge: float, *, fill_zeros: bool
) -> list[Covariance]:
    """Two classes' shrunk and ridged covariances. ``fill_zeros`` adds each class's ``unseen_variance``."""
    negative, positive = classes
    supplied: list[Floats | float] = [0.0, 0.0]
    if fill_zeros:
        supplied = [unseen_variance(negative, positive), unseen_variance(positive, negative)]
    return [Covariance(m, amount, ridge + more) for m, amount, more in zip(classes, amounts, supplied, strict=True)]


def unseen_variance(own: Moments, other: Moments) -> Floats | float:
    """For each column that chance may have left constant in a class: the variance that two odd rows would bring.

    A flag that is set in 3 rows of 200 is quite likely to be set in one class only. If the other class's distances
    ``d`` from this one's constant are 0 or ``jump``, then ``jump = E[d²] / |E[d]|``, in a share ``E[d]² / E[d²]``.
    """
    if own.count is None or other.count is None:
        return 0.0
    is_constant = (column_scales(own.variances, [own.mean]) == 0) & (other.variances > 0)
    if not is_constant.any():
        return 0.0

    distance = np.abs(other.mean - own.mean)
    squares = other.variances + distance**2
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        odd_rows = other.count * distance**2 / squares
        brought = np.fmin(2 * np.square(squares / distance) / own.count, other.variances)
    by_chance = (other.count / (own.count + other.count)) ** odd_rows > _LEAST_CHANCE
    return np.where(is_constant & by_chance, brought, 0.0)
