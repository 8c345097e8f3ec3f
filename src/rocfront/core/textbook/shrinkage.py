"""How far to shrink correlations towards zero, and what the classes should share, from moments and counts alone.

The automatic amount is that of Schäfer and Strimmer (2005) under a Gaussian model. ``spare_signal`` and
``cross_validated`` then correct it, by heuristics that keep the classes separated.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Bools, Floats
from rocfront.core.ground.errors import InputError, real
from rocfront.core.measuring.covariance import (
    Covariance,
    column_scales,
    correlation_spectrum,
    weighted_sum,
    whiten_mixture,
)
from rocfront.core.measuring.moments import Moments

Shrinkage: TypeAlias = float | Literal["auto"]

_KEPT_SEPARATION = 0.9
_MOST_RETREATS = 24
_MOST_COLUMNS_FOR_NOISE = 256
_LEAST_CHANCE = 1e-6

# Columns are many from this number on, if there are fewer than this many rows for each.
_MANY_COLUMNS = 20
_ROWS_PER_COLUMN = 10
# The amounts to compare: evenly spaced in log-odds from 0.001 to 0.998, and 1.
_CANDIDATES = np.append(special.expit(np.linspace(-7, 6, 40)), 1.0)
_LEAST_AMOUNT = 1e-9
# A clear gain in separation is this share of it, and at least this many standard deviations.
_CLEAR_GAIN = 0.05

# A flag is rare if one of its values is in under this share of a class.
_RARE = 0.2
_ROUNDING = 1e-6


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

    amounts = spare_signal(classes, [sampling_share([moments]) for moments in classes])
    return cross_validated(classes, amounts)


def pooled_amount(classes: Sequence[Moments], shrinkage: Shrinkage) -> float:
    """The amount for the pooled covariance: the number given, or the automatic choice."""
    setting = checked_shrinkage(shrinkage)
    if setting != "auto":
        return setting

    amounts = spare_signal(classes, [sampling_share(classes)] * len(classes))
    return cross_validated(classes, amounts)[0]


def has_many_columns(classes: Sequence[Moments]) -> bool:
    """Whether the columns are so many for the rows that the inverse of a sample covariance is noisy."""
    columns = classes[0].n_features
    freedom = sum(moments.degrees_of_freedom for moments in classes)
    return columns >= _MANY_COLUMNS and freedom < _ROWS_PER_COLUMN * columns


def cross_validated(classes: Sequence[Moments], amounts: list[float]) -> list[float]:
    """Replace ``amounts`` by the amount with the best leave-one-out separation, if that is clearly better.

    The sampling share suits the correlations, but a rule uses their inverse. One factor common to many columns
    makes that share tiny, and leaves the small eigenvalues, which rule the inverse, as noisy as they were.
    """
    if not has_many_columns(classes):
        return amounts

    freedoms = [moments.degrees_of_freedom for moments in classes]
    current = np.average(amounts, weights=freedoms)
    separations = leave_one_out_separation(classes, np.append(_CANDIDATES, current))

    best = int(separations[:-1].argmax())
    baseline = max(separations[-1], 0.0)
    if separations[best] - baseline < _CLEAR_GAIN * max(baseline, 1.0):
        return amounts
    return [float(_CANDIDATES[best])] * len(classes)


def _pooling(classes: Sequence[Moments]) -> tuple[float, list[float], Floats]:
    """The pooled degrees of freedom, each class's share of them, and 1 over each column's pooled standard deviation."""
    freedom = sum(moments.degrees_of_freedom for moments in classes)
    shares = [moments.degrees_of_freedom / freedom for moments in classes]
    variances = weighted_sum(shares, [moments.variances for moments in classes])
    return freedom, shares, column_scales(variances, [moments.mean for moments in classes])


def leave_one_out_separation(classes: Sequence[Moments], amounts: Floats) -> Floats:
    """For each amount: how many standard deviations apart Fisher's direction puts the classes on new rows.

    With the pooled correlations ``S``, the standardised difference of means ``d``, ``H = ((1 - a) S + a I)^-1`` and
    ``t = tr(SH)``, leaving a row out divides its residual score by about ``c = 1 - (1 - a) t / df``. So

        separation = (d'Hd - (1/n0 + 1/n1) t / c) / (sqrt(d'HSHd) / c).

    With more than two classes it is the mean over pairs.
    """
    counts = [moments.degrees_of_freedom + 1 for moments in classes]
    freedom, shares, scales = _pooling(classes)
    values, vectors = correlation_spectrum(classes, shares, scales)

    amounts = np.maximum(amounts, _LEAST_AMOUNT)
    inverses = 1 / (np.outer(1 - amounts, values) + amounts[:, None])
    traces = inverses @ values
    # Weights that sum to less than the rows can leave no freedom. Such an amount then separates nothing.
    corrections = np.maximum(1 - (1 - amounts) * traces / freedom, 0.0)

    separations = []
    for first, second in combinations(range(len(classes)), 2):
        delta = (classes[second].mean - classes[first].mean) * scales
        squares = np.square(delta @ vectors)
        outside = max(delta @ delta - squares.sum(), 0.0)  # Where S is 0, H is 1 / a.

        fitted_gaps = inverses @ squares + outside / amounts
        optimism = (1 / counts[first] + 1 / counts[second]) * traces
        gaps = corrections * fitted_gaps - optimism
        spreads = np.sqrt(np.square(inverses) @ (values * squares))
        separations.append(np.divide(gaps, spreads, out=np.zeros_like(gaps), where=spreads > 0))
    return np.mean(separations, axis=0)


def sampling_share(classes: Sequence[Moments]) -> float:
    """The share of the classes' pooled correlations that is sampling noise.

    A sample correlation ``r`` has variance ``(1 - r²)² / df``, so the share is ``sum (1 - r²)² / (df sum r²)`` over
    pairs of columns, and at most 1. In a wide table, the pairs with some evenly spaced columns stand for all.
    """
    freedom, shares, scales = _pooling(classes)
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
    freedom, shares, _ = _pooling(classes)
    if freedom <= classes[0].n_features + 3:
        return amounts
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
    """For each column that may be constant in a class only by chance: the variance that two odd rows would bring.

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


def rare_flags(classes: Sequence[Moments]) -> Bools:
    """Which columns take two values, one of which is rare in some class.

    Moments show it: a column of ``low`` and ``high`` has the variance ``(mean - low) (high - mean)`` in every class.
    """
    counts = np.array([[moments.degrees_of_freedom + 1] for moments in classes])
    means = np.array([moments.mean for moments in classes])
    variances = np.array([moments.variances for moments in classes]) * (counts - 1) / counts

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        low, high = _implied_values(means, variances)
        shares = (means - low) / (high - low)
        # Any two classes imply two values. Only true ones are each taken by a whole number of rows.
        rows = shares * counts
        is_whole = np.abs(rows - rows.round()) < _ROUNDING
        is_coded = is_whole.all(axis=0) & (rows.sum(axis=0) > 0.5) & ((counts - rows).sum(axis=0) > 0.5)

        # Zeros and ones need no such proof, so they are also found under fractional weights and at equal rates.
        is_binary = np.isclose(variances, means * (1 - means), rtol=_ROUNDING, atol=0).all(axis=0)

    shares = np.where(is_binary, means, shares)
    is_rare = (np.minimum(shares, 1 - shares) < _RARE).any(axis=0)
    return (is_binary | is_coded) & is_rare & variances.any(axis=0)


def _implied_values(means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The two values that would give each column its moments in the classes with the least and greatest mean."""
    columns = np.arange(means.shape[1])
    least = means.argmin(axis=0), columns
    greatest = means.argmax(axis=0), columns

    gap = means[greatest] - means[least]
    offset = (variances[greatest] - variances[least] + gap**2) / (2 * gap)
    half_range = np.sqrt(variances[least] + offset**2)
    middle = means[least] + offset
    return middle - half_range, middle + half_range


def covariance_noise(covariances: Sequence[Floats], freedoms: Floats) -> float:
    """The share of the differences between the classes' covariances that is sampling noise.

    If K normal classes share a covariance, and ``S`` is the pooled estimate, then ``sum df_k |S_k - S|²`` has the mean
    ``(K - 1) df (df tr(S)² + (df - 2) |S|²) / ((df - 1) (df + 2))``.
    """
    freedom = freedoms.sum()
    if freedom <= 2:
        return 1.0

    pooled = weighted_sum((freedoms / freedom).tolist(), covariances)
    observed = freedoms @ [np.square(covariance - pooled).sum() for covariance in covariances]
    size = freedom * pooled.trace() ** 2 + (freedom - 2) * np.square(pooled).sum()
    noise = (len(covariances) - 1) * freedom * size / ((freedom - 1) * (freedom + 2))
    return 1.0 if noise >= observed else float(noise / observed)


def variance_noise(ratios: Floats, freedoms: Floats) -> float:
    """The share of the differences between the classes' variances that is sampling noise.

    ``ratios`` has a row for each class, of its variances over the pooled ones. For a normal column with one variance
    in K classes, ``sum df_k (ratio_k - 1)²`` has a mean of about ``2 (K - 1)``.
    """
    n_classes, n_columns = ratios.shape
    observed = freedoms @ np.square(ratios - 1).sum(axis=1)
    noise = 2 * (n_classes - 1) * n_columns
    return 1.0 if noise >= observed else float(noise / observed)


def mean_trace(classes: Sequence[Moments]) -> float:
    """The mean of the classes' total variances, which is the unit of a ridge on moments."""
    return float(np.mean([moments.variances.sum() for moments in classes]))
