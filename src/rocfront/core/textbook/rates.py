"""Rates models: the function k that turns a standardised margin into the share of a class classed rightly."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rocfront.core.ground.arrays import Floats, finite
from rocfront.core.ground.errors import InputError, above, boolean
from rocfront.core.ground.pickling import public, stored


@runtime_checkable
class RateModel(Protocol):
    """An increasing ``cdf`` of the margin and its inverse ``ppf``. An ``sf`` is used too, if there is one."""

    def cdf(self, u: Any, /) -> Any:
        """The share of a class that is classified correctly at the standardised margin ``u``."""

    def ppf(self, p: Any, /) -> Any:
        """The standardised margin at which a share ``p`` of a class is classified correctly."""


RatesLike: TypeAlias = str | RateModel | tuple[str | RateModel, str | RateModel]


class Rates:
    """A rates model as the solvers use it. ``sf`` is ``1 - cdf`` with its digits kept in the tail."""

    name: ClassVar[str] = ""

    def cdf(self, u: ArrayLike) -> Floats:
        """``k(u)``: the share of a class that is classified correctly at the standardised margin ``u``."""
        raise NotImplementedError

    def ppf(self, p: ArrayLike) -> Floats:
        """The inverse of ``cdf``: the margin that gives the rate ``p``."""
        raise NotImplementedError

    def sf(self, u: ArrayLike) -> Floats:
        """The error rate ``1 - cdf(u)``. By default it is ``cdf(-u)``, which assumes a symmetric distribution."""
        return self.cdf(np.negative(u))

    def describe(self) -> str:
        """The model's name for messages and reports; by default its repr."""
        return self.name or repr(self)


@stored("gaussian-rates")
@dataclass(frozen=True)
class Gaussian(Rates):
    """``k(u) = Phi(u)``."""

    name = "Gaussian"

    def cdf(self, u: ArrayLike) -> Floats:
        """The standard normal distribution function."""
        return special.ndtr(u)

    def ppf(self, p: ArrayLike) -> Floats:
        """The standard normal quantile function."""
        return special.ndtri(p)


@stored("chebyshev-rates")
@dataclass(frozen=True)
class Chebyshev(Rates):
    """``k(u) = u² / (1 + u²)`` above zero: the worst case over all distributions with the given moments."""

    name = "Chebyshev worst-case"

    def cdf(self, u: ArrayLike) -> Floats:
        """Cantelli's bound: ``u² / (1 + u²)`` for a positive margin, and otherwise 0."""
        square = np.square(np.clip(u, 0, 1e150))
        return square / (1 + square)

    def sf(self, u: ArrayLike) -> Floats:
        """``1 / (1 + u²)`` for a positive margin, and otherwise 1."""
        return 1 / (1 + np.square(np.clip(u, 0, 1e150)))

    def ppf(self, p: ArrayLike) -> Floats:
        """``sqrt(p / (1 - p))``."""
        with np.errstate(divide="ignore"):
            return np.sqrt(np.divide(p, np.subtract(1, p)))


@public
@dataclass(frozen=True)
class StudentT(Rates):
    """Student's t with ``df > 2`` degrees of freedom, rescaled to unit variance."""

    df: float

    def __post_init__(self) -> None:
        above("df (a Student t needs a variance)", self.df, 2)

    def cdf(self, u: ArrayLike) -> Floats:
        """Student's distribution function at ``u sqrt(df / (df - 2))``."""
        return special.stdtr(self.df, np.multiply(u, np.sqrt(self.df / (self.df - 2))))

    def ppf(self, p: ArrayLike) -> Floats:
        """Student's quantile times ``sqrt((df - 2) / df)``."""
        return special.stdtrit(self.df, p) * np.sqrt((self.df - 2) / self.df)

    def describe(self) -> str:
        """The name with the degrees of freedom, such as "Student t(5)"."""
        return f"Student t({self.df:g})"


@public
@dataclass(frozen=True, init=False, repr=False)
class ScaleMixture(Rates):
    """Normals that share a mean, with covariances in proportion to ``scales``: ``k(u) = E Phi(u / sqrt(scale))``.

    ``scales`` is a list, with ``weights`` (equal by default), or a frozen scipy.stats distribution of the
    scale. They are divided by their mean, since ``Moments`` holds the true covariance. With ``unit_variance=False``
    they stand as given, and need no mean: ``Moments`` then holds the matrix that each scale multiplies.
    """

    name = "normal scale mixture"
    scales: tuple[float, ...]
    weights: tuple[float, ...]

    def __init__(self, scales: Any, weights: ArrayLike | None = None, *, unit_variance: bool = True) -> None:
        if hasattr(scales, "ppf"):
            if weights is not None:
                raise InputError("A mixing distribution has its own weights; leave weights out.")
            if unit_variance and not np.isfinite(scales.mean()):
                raise InputError("These scales have no finite mean to be divided by. Pass unit_variance=False.")
            scales, weights = _quadrature(scales)
        nodes = np.atleast_1d(finite("scales", scales))
        mass = np.ones_like(nodes) if weights is None else np.atleast_1d(finite("weights", weights))
        if nodes.ndim != 1 or not nodes.size or mass.shape != nodes.shape:
            raise InputError(f"Give one weight for each scale; got shapes {nodes.shape} and {mass.shape}.")
        if nodes.min() <= 0 or mass.min() < 0 or not mass.any():
            raise InputError("Scales must be above 0, and weights must be 0 or more and not all 0.")
        mass = mass / mass.sum()
        if boolean("unit_variance", unit_variance):
            nodes = nodes / (mass @ nodes)
        object.__setattr__(self, "scales", tuple(nodes.tolist()))
        object.__setattr__(self, "weights", tuple(mass.tolist()))

    def cdf(self, u: ArrayLike) -> Floats:
        """``sum_i weights[i] Phi(u / sqrt(scales[i]))``."""
        return np.minimum(special.ndtr(np.divide.outer(u, np.sqrt(self.scales))) @ self.weights, 1.0)

    def ppf(self, p: ArrayLike) -> Floats:
        """The mixture's quantile, found by bisection."""
        # A mixture's quantile lies between those of its narrowest and widest parts; bisect that ratio.
        tail = np.minimum(p, np.subtract(1, p))
        normal = special.ndtri(tail)
        low, high = (np.full(np.shape(p), np.sqrt(end(self.scales))) for end in (min, max))
        for _ in range(64):
            middle = np.sqrt(low * high)
            too_narrow = self.cdf(normal * middle) > tail
            low, high = np.where(too_narrow, middle, low), np.where(too_narrow, high, middle)
        return special.ndtri(p) * high

    def __repr__(self) -> str:
        if len(self.scales) > 8:
            return f"ScaleMixture(<{len(self.scales)} scales>)"
        as_given = "" if np.isclose(np.dot(self.scales, self.weights), 1) else ", unit_variance=False"
        return f"ScaleMixture(scales={self.scales}, weights={self.weights}{as_given})"


def atoms_of(discrete: Any) -> Floats:
    """The values of a discrete scipy.stats distribution, leaving out tails of 1e-14."""
    listed = getattr(getattr(discrete, "dist", discrete), "xk", None)
    if listed is not None:
        return listed + (discrete.support()[0] - listed[0])
    first, last = discrete.ppf(1e-14), discrete.isf(1e-14)
    if not last - first < 1e7:
        raise InputError(f"A discrete distribution may have 10,000,000 likely values; this has {last - first:,.0f}.")
    return np.arange(first, last + 1)


def _quadrature(mixing: Any) -> tuple[Floats, Floats]:
    """Nodes and weights for a mixing distribution: its own atoms, or tanh-sinh quadrature over its quantiles."""
    if not mixing.ppf(1e-15) >= 0:
        raise InputError("A mixing distribution must lie above 0.")
    if hasattr(mixing, "pmf"):
        atoms = atoms_of(mixing)
        return atoms, mixing.pmf(atoms)
    t = np.linspace(-4, 4, 257)
    tail = special.expit(-np.pi * np.abs(np.sinh(t)))
    nodes = np.where(t < 0, mixing.ppf(tail), mixing.isf(tail))
    usable = np.isfinite(nodes) & (nodes > 0)
    return nodes[usable], (np.cosh(t) * tail * (1 - tail))[usable]


@stored("user-rates")
class UserRates(Rates):
    """Any object with an increasing ``cdf`` and its ``ppf``, checked once and called on arrays."""

    name = "user-defined"

    def __init__(self, model: RateModel) -> None:
        self.model = model
        levels = np.array([0.1, 0.3, 0.6, 0.9])
        margins = self.ppf(levels)
        if not ((np.diff(margins) > 0).all() and np.allclose(self.cdf(margins), levels, atol=1e-5)):
            raise InputError(f"rates needs an increasing cdf, and a ppf that inverts it; {model!r} has not.")

    def cdf(self, u: ArrayLike) -> Floats:
        """The user's ``cdf``, applied to each margin."""
        return _elementwise(self.model.cdf, u)

    def ppf(self, p: ArrayLike) -> Floats:
        """The user's ``ppf``, applied to each rate."""
        return _elementwise(self.model.ppf, p)

    def sf(self, u: ArrayLike) -> Floats:
        """The user's ``sf`` if there is one, and otherwise ``1 - cdf(u)``."""
        return _elementwise(self.model.sf, u) if hasattr(self.model, "sf") else 1 - self.cdf(u)


def _elementwise(function: Callable[[Any], Any], values: ArrayLike) -> Floats:
    """Call a user's function on finite values, one by one if it takes no arrays."""
    clipped = np.clip(values, -1e100, 1e100)
    with np.errstate(all="ignore"):
        try:
            # Older NumPy lets an array of one number pass for a scalar, and the result is then one too.
            return np.asarray(function(clipped), dtype=np.float64).reshape(np.shape(clipped))
        except (TypeError, ValueError, OverflowError):
            return np.vectorize(function, otypes=[np.float64])(np.clip(clipped, -300, 300))


_NAMED: dict[str, Rates] = {"gaussian": Gaussian(), "chebyshev": Chebyshev()}


def rates_pair(rates: RatesLike) -> tuple[Rates, Rates]:
    """The (negative, positive) rates models that ``rates`` names."""
    if isinstance(rates, tuple | list):
        if len(rates) != 2:
            raise InputError(f"Per-class rates are a (negative, positive) pair; got {len(rates)} items.")
        return _one(rates[0]), _one(rates[1])
    model = _one(rates)
    return model, model


def _one(rates: object) -> Rates:
    if isinstance(rates, Rates):
        return rates
    if isinstance(rates, str) and rates in _NAMED:
        return _NAMED[rates]
    if isinstance(rates, RateModel) and not isinstance(rates, type):
        return UserRates(rates)
    raise InputError(
        'rates must be "gaussian", "chebyshev", StudentT(df), ScaleMixture(scales, weights), an object with '
        f"cdf and ppf, or a (negative, positive) pair of these; got {rates!r}."
    )
