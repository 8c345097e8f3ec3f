"""Gaussian models of any number of classes, with one covariance or one each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.theory.covariance import Covariance, weighted_sum, whiten_mixture
from rocfront.core.theory.moments import Moments
from rocfront.core.theory.shrinkage import (
    Shrinkage,
    checked_shrinkage,
    sampling_share,
    shrinkage_amounts,
    spare_signal,
    unseen_variance,
)

# How many standard deviations apart classes are taken to be along a direction in which they have none.
_FAR_APART = 1e4
# The least variance of one class along a direction, as a share of the pooled variance.
_LEAST_VARIANCE = 1e-9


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

    def coordinates(self, X: Array) -> Floats:
        """The whitened rows ``z = (X - centre) @ axes``."""
        return (X - self.centre) @ self.axes

    def squared_distances(self, X: Array) -> Floats:
        """The squared Mahalanobis distance from each row to each class's mean."""
        z = self.coordinates(X)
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
    """Fisher's model: the pooled covariance, which divides by count - classes."""
    amount = checked_shrinkage(shrinkage)
    if amount == "auto":
        amount = spare_signal(classes, [sampling_share(classes)] * len(classes))[0]
    return _pooled([Covariance(moments, amount, ridge) for moments in classes], priors)[0]


@one_blas_thread
def own_covariances(classes: Sequence[Moments], priors: Floats | None, shrinkage: Shrinkage) -> Gaussians:
    """A covariance for each class. A singular one gets a sliver of spread where it has none."""
    amounts = shrinkage_amounts(classes, shrinkage)
    ridges: list[Floats | float] = [0.0] * len(classes)
    if shrinkage == "auto":
        # A column may be constant in a class by chance. Allow it the variance that one more row could bring.
        pooled = weighted_sum(class_shares(classes, 1).tolist(), [moments.variances for moments in classes])
        ridges = [np.where(m.variances > 0, 0.0, pooled / m.degrees_of_freedom) for m in classes]
        if len(classes) == 2:
            ridges = [np.maximum(ridges[k], unseen_variance(classes[k], classes[1 - k])) for k in (0, 1)]
    covariances = [Covariance(*parts) for parts in zip(classes, amounts, ridges, strict=True)]
    model, rank = _pooled(covariances, priors)
    roots = []
    for covariance in covariances:
        values, vectors = np.linalg.eigh(covariance.within(model.axes[:, :rank]))
        root = np.eye(model.axes.shape[1])
        root[:rank, :rank] = vectors / np.sqrt(np.maximum(values, _LEAST_VARIANCE))
        roots.append(root)
    return Gaussians(model.centre, model.axes, model.means, model.priors, model.separated, roots)


def _pooled(covariances: list[Covariance], priors: Floats | None) -> tuple[Gaussians, int]:
    """The model with the pooled covariance, and how many of its axes have true spread."""
    classes = [covariance.moments for covariance in covariances]
    means = np.array([moments.mean for moments in classes])
    whitening = whiten_mixture(covariances, class_shares(classes, 1).tolist())
    flat = whitening.separating(list(means))
    axes, centre = np.hstack([whitening.basis, _FAR_APART * flat]), means[0] + (means - means[0]).mean(axis=0)
    priors = class_shares(classes) if priors is None else priors
    return Gaussians(centre, axes, (means - centre) @ axes, priors, bool(flat.size)), whitening.basis.shape[1]
