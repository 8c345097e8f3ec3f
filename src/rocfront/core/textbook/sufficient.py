"""A one-dimensional sufficient statistic for multivariate normal classes, where one exists."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rocfront.core.ground.arrays import Floats

_TOLERANCE = 1e-12


def sufficient_densities(densities: Sequence[Any]) -> list[Any] | None:
    """Each class's density of that statistic, as frozen scipy.stats distributions, or None if none is known."""
    from scipy import stats  # Slow to import, and whoever has densities has it already.

    if not all(isinstance(each, type(stats.multivariate_normal())) for each in densities):
        return None
    if any(each.cov_object.rank < each.dim for each in densities):
        return None

    # In the first class's whitened coordinates, each covariance must be a multiple of the identity.
    first = densities[0]
    scales = np.array([np.trace(each.cov) / np.trace(first.cov) for each in densities])
    spreads = np.sqrt(np.outer(np.diag(first.cov), np.diag(first.cov)))
    misfits = [np.abs(each.cov / scale - first.cov) / spreads for each, scale in zip(densities, scales, strict=True)]
    if np.max(misfits) > _TOLERANCE:
        return None

    means = first.cov_object.whiten(np.array([each.mean - first.mean for each in densities]))
    if first.dim == 1 or np.ptp(scales) <= _TOLERANCE:
        along = _along_one_line(means)
        return None if along is None else list(map(stats.norm, along, np.sqrt(scales)))
    if len(densities) > 2:
        return None

    # The likelihood ratio is constant on spheres. A squared distance from their centre is a noncentral chi-square.
    centre = means[1] / (1 - scales[1])
    offsets = np.square(means - centre).sum(axis=1) / scales
    return [stats.ncx2(first.dim, offset, scale=scale) for offset, scale in zip(offsets, scales, strict=True)]


def _along_one_line(means: Floats) -> Floats | None:
    """Each mean's position along Fisher's direction, or None if the means are not collinear."""
    places, lengths, _ = np.linalg.svd(means, full_matrices=False)
    return None if (lengths[1:] > _TOLERANCE * lengths[0]).any() else places[:, 0] * lengths[0]
