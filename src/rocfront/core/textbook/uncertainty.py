"""Worst-case rates, adjusted for error in the estimated moments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError, TooFewRowsError, at_least_zero, proportion
from rocfront.core.ground.pickling import public, stored
from rocfront.core.ground.wording import percent
from rocfront.core.measuring.covariance import Covariance
from rocfront.core.measuring.moments import Moments
from rocfront.core.textbook.rates import Rates


@public
@dataclass(frozen=True)
class Uncertainty:
    """How far each class's true moments may lie from the estimated ones. Give radii, or a confidence.

    ``mean_radius`` is a Mahalanobis distance, and costs that much margin. ``covariance_radius`` is a
    Frobenius distance between covariances, with columns scaled to a mean class variance of 1; the worst
    case adds it as a ridge (Lanckriet et al. 2002). Each is one number or a (negative, positive) pair.

    ``confidence`` derives both bounds from the counts. It assumes independent Gaussian rows.
    """

    mean_radius: float | tuple[float, float] = 0.0
    covariance_radius: float | tuple[float, float] = 0.0
    confidence: float | None = None

    def __post_init__(self) -> None:
        radii = [*_pair("mean_radius", self.mean_radius), *_pair("covariance_radius", self.covariance_radius)]
        if self.confidence is not None:
            proportion("confidence", self.confidence)
            if any(radii):
                raise InputError("Give radii, or a confidence from which to derive them, but not both.")

    @property
    def assumption(self) -> str:
        """A sentence that says what the worst-case rates assume."""
        if self.confidence is None:
            return "The true moments lie within the stated radii of the estimates."
        return (
            f"With {percent(self.confidence)} confidence the true moments lie within the derived bounds, "
            "provided that the rows are independent and Gaussian."
        )

    def applied(
        self, covariances: Sequence[Covariance], rates: tuple[Rates, Rates]
    ) -> tuple[list[Covariance], tuple[Rates, Rates]]:
        """The covariances and rates models of the worst case."""
        if self.confidence is None:
            unit = (covariances[0].variances + covariances[1].variances) / 2
            ridges = _pair("covariance_radius", self.covariance_radius)
            worst = [replace(c, ridge=c.ridge + r * unit) for c, r in zip(covariances, ridges, strict=True)]
            lost = _pair("mean_radius", self.mean_radius)
        else:
            # Two means and two covariances share the risk.
            bounds = [gaussian_bounds(c.moments, (1 - self.confidence) / 4) for c in covariances]
            # The bounds are multiples of the sample's own covariance, which shrinkage would undercut.
            worst = [replace(c, shrinkage=0.0, inflation=b[1]) for c, b in zip(covariances, bounds, strict=True)]
            lost = [radius / math.sqrt(inflation) for radius, inflation in bounds]
        return worst, (_LostMargin(rates[0], lost[0]), _LostMargin(rates[1], lost[1]))


def gaussian_bounds(moments: Moments, risk: float) -> tuple[float, float]:
    """For Gaussian rows, a radius for the mean and a factor for the covariance; each fails with chance ``risk``.

    The radius is that of Hotelling's (1931) confidence ellipsoid. The factor bounds the true covariance by a
    multiple of the sample's, from the least singular value of a Gaussian matrix (Davidson and Szarek 2001).
    """
    freedom, d = moments.degrees_of_freedom, max(int(np.count_nonzero(moments.variances)), 1)
    reach = math.sqrt(d) + math.sqrt(-2 * math.log(risk))
    if freedom <= reach**2:
        raise TooFewRowsError(
            f"Bounding the moments of {d} columns at this confidence takes {math.floor(reach**2) + 2} rows of each "
            f"class; one has {freedom + 1:g}. Lower the confidence, use fewer columns, or state the radii."
        )
    n = freedom + 1
    radius = math.sqrt(d * freedom / (n * (n - d)) * special.fdtri(d, n - d, 1 - risk))
    return radius, (1 - reach / math.sqrt(freedom)) ** -2


def checked_uncertainty(uncertainty: object) -> Uncertainty | None:
    """Return ``uncertainty`` if it is None or an ``Uncertainty``."""
    if uncertainty is None or isinstance(uncertainty, Uncertainty):
        return uncertainty
    raise InputError(f"uncertainty must be None or an Uncertainty(...); got {uncertainty!r}.")


def _pair(name: str, radius: object) -> list[float]:
    radii = radius if isinstance(radius, tuple | list) and len(radius) == 2 else (radius, radius)
    return [at_least_zero(name, value) for value in radii]


@stored("lost-margin")
@dataclass(frozen=True)
class _LostMargin(Rates):
    """The rates of a margin that an error in the mean may have shortened."""

    rates: Rates
    lost: float

    def cdf(self, u: ArrayLike) -> Floats:
        return self.rates.cdf(np.subtract(u, self.lost))

    def sf(self, u: ArrayLike) -> Floats:
        return self.rates.sf(np.subtract(u, self.lost))

    def ppf(self, p: ArrayLike) -> Floats:
        return self.rates.ppf(p) + self.lost

    def describe(self) -> str:
        return f"{self.rates.describe()} (allowing for error in the moments)"
