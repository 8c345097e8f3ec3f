"""Gaussian models of any number of classes, with one covariance or one each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from scipy.spatial.distance import pdist

from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.measuring.covariance import Covariance, weighted_sum, whiten_mixture
from rocfront.core.measuring.moments import Moments
from rocfront.core.textbook.shrinkage import (
    Shrinkage,
    checked_shrinkage,
    covariance_noise,
    has_many_columns,
    leave_one_out_separation,
    pooled_amount,
    rare_flags,
    shrinkage_amounts,
    unseen_variance,
    variance_noise,
)

# How many standard deviations apart classes are taken to be along a direction in which they have none.
_FAR_APART = 1e4
# The least variance of one class along a direction, as a share of the pooled variance.
_LEAST_VARIANCE = 1e-9
# Unit vectors that differ by less than this, as those of a repeated column do, are one direction.
_SAME_DIRECTION = 1e-7
# Means that seem to tell nothing still count for this much, as that estimate is noisy too.
_LEAST_RELIABILITY = 0.1


@stored("gaussians")
@dataclass(frozen=True, eq=False)
class Gaussians:
    """Class densities in the coordinates ``z = (x - centre) @ axes``, in which the pooled covariance is I.

    ``roots[k]`` has ``roots[k] @ roots[k].T`` as the inverse covariance of class k; None means all are I.
    """

    centre: Floats
    axes: Floats
    means: Floats
    priors: Floats
    separated: bool
    roots: list[Floats] | None = None

    def squared_distances(self, X: Array) -> Floats:
        """The squared Mahalanobis distance from each row to each class's mean."""
        z = (X - self.centre) @ self.axes
        offsets = (z - mean if self.roots is None else (z - mean) @ self.roots[k] for k, mean in enumerate(self.means))
        return np.column_stack([np.einsum("ij,ij->i", offset, offset) for offset in offsets])

    def log_joint(self, X: Array) -> Floats:
        """``log(prior * density)`` for each row and class, up to a term that the classes share."""
        if self.roots is None:
            coef, intercept = self.linear_terms()
            return X @ coef.T + intercept
        return self.log_constants() - self.squared_distances(X) / 2

    def linear_terms(self) -> tuple[Floats, Floats]:
        """Each class's coefficients and intercept under a shared covariance."""
        coef = self.means @ self.axes.T
        return coef, self.log_constants() - np.square(self.means).sum(axis=1) / 2 - coef @ self.centre

    def log_constants(self) -> Floats:
        """Each class's log prior, less half the log determinant of its whitened covariance."""
        volumes = 0.0 if self.roots is None else np.array([np.linalg.slogdet(root)[1] for root in self.roots])
        return np.log(self.priors) + volumes

    def canonical_axes(self) -> Floats:
        """Fisher's directions, best first, each with unit spread within the classes."""
        between = (self.means - self.priors @ self.means) * np.sqrt(self.priors)[:, None]
        directions = np.linalg.svd(between, full_matrices=False)[2][: len(self.means) - 1]
        return self.axes @ (directions.T * np.where(directions @ (self.means[-1] - self.means[0]) < 0, -1, 1))


def class_shares(classes: Sequence[Moments], less: float = 0.0) -> Floats:
    """Each class's share of ``count - less``; equal shares when a count is unknown."""
    counts = np.array([moments.count or np.nan for moments in classes]) - less
    return np.full(len(classes), 1 / len(classes)) if np.isnan(counts).any() else counts / counts.sum()


@one_blas_thread
def shared_covariance(
    classes: Sequence[Moments], priors: Floats | None, shrinkage: Shrinkage, ridge: float = 0.0
) -> Gaussians:
    """The model of linear discriminant analysis (Fisher 1936). Its pooled covariance divides by count - classes."""
    amount = pooled_amount(classes, shrinkage)
    return _pooled([Covariance(moments, amount, ridge) for moments in classes], priors)[0]


@one_blas_thread
def own_covariances(classes: Sequence[Moments], priors: Floats | None, shrinkage: Shrinkage) -> Gaussians:
    """The model of quadratic discriminant analysis, regularised as in Friedman (1989), with a floor on variances.

    Automatic shrinkage also pools what the classes cannot estimate apart: rare flags, and the noise of many columns.
    """
    setting = checked_shrinkage(shrinkage)
    if setting == "auto":
        model, spreads = _automatic_spreads(classes, priors)
    else:
        covariances = [Covariance(moments, setting) for moments in classes]
        model, rank = _pooled(covariances, priors)
        spreads = [covariance.within(model.axes[:, :rank]) for covariance in covariances]

    roots = []
    for spread in spreads:
        values, vectors = np.linalg.eigh(spread)
        root = np.eye(model.axes.shape[1])
        root[: len(spread), : len(spread)] = vectors / np.sqrt(np.maximum(values, _LEAST_VARIANCE))
        roots.append(root)
    return replace(model, roots=roots)


def _automatic_spreads(classes: Sequence[Moments], priors: Floats | None) -> tuple[Gaussians, list[Floats]]:
    """The pooled model, and each class's regularised covariance on those of its axes that have spread."""
    flags = rare_flags(classes)
    ridges = [np.where(flags, 0.0, ridge) for ridge in _chance_variances(classes)]
    many_columns = has_many_columns(classes)
    if many_columns:
        amount = pooled_amount(classes, "auto")
        amounts = [amount] * len(classes)
    else:
        amounts = shrinkage_amounts(classes, "auto")

    covariances = [Covariance(*parts) for parts in zip(classes, amounts, ridges, strict=True)]
    model, rank = _pooled(covariances, priors)
    axes = model.axes[:, :rank]

    if many_columns:
        reliability = _reliability(model, classes, amounts[0])
        spreads = _partly_pooled(covariances, axes, reliability)
    else:
        spreads = [covariance.within(axes) for covariance in covariances]

    if flags.any():
        shares = class_shares(classes, 1).tolist()
        loadings = weighted_sum(shares, [covariance.times(axes)[flags] for covariance in covariances])
        spreads = _pooled_along(loadings, spreads)
    return model, spreads


def _chance_variances(classes: Sequence[Moments]) -> list[Floats]:
    """For a column that is constant in a class, perhaps by chance: the variance that one more row could bring."""
    pooled = weighted_sum(class_shares(classes, 1).tolist(), [moments.variances for moments in classes])
    ridges = [np.where(m.variances > 0, 0.0, pooled / m.degrees_of_freedom) for m in classes]
    if len(classes) == 2:
        return [np.maximum(ridges[k], unseen_variance(classes[k], classes[1 - k])) for k in (0, 1)]
    return ridges


def _reliability(model: Gaussians, classes: Sequence[Moments], amount: float) -> float:
    """The share of the fitted distance between the classes' means that holds on new rows."""
    fitted = pdist(model.means).mean()
    held_out = leave_one_out_separation(classes, np.array([amount]))[0]
    if not fitted or held_out >= fitted:
        return 1.0
    return max(float(held_out / fitted), _LEAST_RELIABILITY)


def _partly_pooled(covariances: list[Covariance], axes: Floats, reliability: float) -> list[Floats]:
    """The classes' covariances on ``axes``, keeping as much of their differences as is not noise.

    Each is mixed with the pooled correlations at its own variances, which are judged apart as they are far less noisy.
    The means keep all their noise, so each share kept is divided by their ``reliability``, to weigh the terms alike.
    """
    classes = [covariance.moments for covariance in covariances]
    freedoms = np.array([moments.degrees_of_freedom for moments in classes])
    shares = class_shares(classes, 1).tolist()

    variances = np.array([covariance.variances for covariance in covariances])
    pooled = shares @ variances
    ratios = np.divide(variances, pooled, out=np.ones_like(variances), where=pooled > 0)
    variance_signal = 1 - variance_noise(ratios[:, pooled > 0], freedoms)
    stretches = np.sqrt(1 + min(variance_signal / reliability, 1.0) * (ratios - 1))

    samples = [Covariance(moments).within(axes) for moments in classes]
    covariance_signal = 1 - covariance_noise(samples, freedoms)
    kept = min(covariance_signal / reliability, 1.0)

    spreads = []
    for own, stretch in zip(covariances, stretches, strict=True):
        stretched = axes * stretch[:, None]
        target = weighted_sum(shares, [covariance.within(stretched) for covariance in covariances])
        spreads.append(kept * own.within(axes) + (1 - kept) * target)
    return spreads


def _pooled_along(loadings: Floats, spreads: list[Floats]) -> list[Floats]:
    """Whitened covariances that are the pooled one, I, for the columns whose rows of ``loadings`` are given.

    A flag that is set in 1 row of 100 lies 10 standard deviations out. If the other class has 2 such rows, then a
    variance for each class makes the flag worth 25 in log-odds, where the counts say log 2. With one variance its
    term is linear, as a flag's true log-odds are. The other columns keep their own covariances, given the flags.
    """
    lengths = np.linalg.norm(loadings, axis=1)
    if not lengths.any():
        return spreads

    directions = linalg.orth(loadings[lengths > 0].T / lengths[lengths > 0], rcond=_SAME_DIRECTION)
    shared = directions @ directions.T
    rest = np.eye(len(shared)) - shared
    return [rest @ spread @ rest + shared for spread in spreads]


def _pooled(covariances: list[Covariance], priors: Floats | None) -> tuple[Gaussians, int]:
    """The model with the pooled covariance, and how many of its axes have true spread."""
    classes = [covariance.moments for covariance in covariances]
    means = np.array([moments.mean for moments in classes])
    whitening = whiten_mixture(covariances, class_shares(classes, 1).tolist())
    flat = whitening.separating(list(means))
    axes, centre = np.hstack([whitening.basis, _FAR_APART * flat]), means[0] + (means - means[0]).mean(axis=0)
    priors = class_shares(classes) if priors is None else priors
    return Gaussians(centre, axes, (means - centre) @ axes, priors, bool(flat.size)), whitening.basis.shape[1]
