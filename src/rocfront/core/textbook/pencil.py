"""Every Pareto optimal linear rule, as a function of one number, from one factorisation.

With ``W'(S+ + S-)W = I``, ``W'S+W = diag(p)``, ``q = 1 - p`` and ``c = W'delta``, the optimal directions are
``a = W z`` with ``z = c / (t+ p + t- q)``, for weights that keep every denominator positive (Anderson and
Bahadur 1962). Their margins are ``u+ = t+ sqrt(sum p z²)`` and ``u- = t- sqrt(sum q z²)``.

The outer branches lie where a denominator all but vanishes, so the denominators are never formed from the
weights. With ``gap = max p - min p``, ``theta = (p - min p) / gap`` and ``sinh x = gap * sinh s``,

    t+ p + t- q = theta e^x + (1 - theta) e^-x
    t+ = (e^x max q - e^-x min q) / gap        t- = (e^-x max p - e^x min p) / gap

The first is a sum of positive terms, and the others have limits as ``gap`` vanishes. So one formula in the
*place* ``s`` covers all three branches, equal covariances and a single feature. ``u-`` falls and ``u+``
rises with ``s``.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from rocfront.core.ground.arrays import EPS, Bools, Floats
from rocfront.core.ground.pickling import stored
from rocfront.core.measuring.covariance import Covariance, Whitening, whiten_mixture

# In the hard case c vanishes along an extreme p. This floor lets the same formula carry the curve on.
_LEAST_C = 1e-13
# How far, in standard deviations of the other class, a threshold stays from a class with no spread.
_CLEARANCE = 1e-6
# Far enough for a margin of 1e13 from a separation of _LEAST_C.
_FARTHEST = 60.0


@stored("end")
@dataclass(frozen=True, eq=False)
class End:
    """A rule at which the family stops: a corner, or flagging nobody or everybody."""

    coef: Floats
    intercept: float
    negative_margin: float
    positive_margin: float


@stored("pencil")
class Pencil:
    """The family of optimal rules for two classes. The places -inf and +inf stand for its two ``ends``."""

    ends: tuple[End, End]
    reach: tuple[float, float] | None = None
    """The finite places between which the formula applies; None when the ends are all there is."""

    def __init__(self, negative: Covariance, positive: Covariance) -> None:
        self._means = negative.moments.mean, positive.moments.mean
        zero = np.zeros_like(self._means[0])
        self.nobody, self.everybody = End(zero, -1.0, np.inf, -np.inf), End(zero, 1.0, -np.inf, np.inf)
        self.ends = self.nobody, self.everybody

        total = whiten_mixture([negative, positive], [1.0, 1.0])
        flat = total.separating(self._means)
        if flat.size:
            direction = flat[:, 0] / (flat[:, 0] @ (self._means[1] - self._means[0]))
            midway = direction @ (self._means[0] + self._means[1])
            self.ends = (End(2 * direction, -float(midway), np.inf, np.inf),) * 2
        elif total.basis.size:
            self._diagonalise(total, positive)

    def _diagonalise(self, total: Whitening, positive: Covariance) -> None:
        white, scales = total.basis, total.scales
        p, rotation, failed = lapack.dsyevd(positive.within(white).T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The eigenvalues of the two covariances did not converge.")
        self._basis = white @ rotation
        if p[0] < 1e-10 or p[-1] > 1 - 1e-10:
            # Rounding in p grows with the length of its direction in standardised columns.
            lengths = np.square(self._basis[scales > 0] / scales[scales > 0, None]).sum(axis=0)
            noise = np.minimum(8 * EPS * len(p) * lengths, 1e-10)
            p = np.where(p < noise, 0.0, np.where(p > 1 - noise, 1.0, p))
            order = np.argsort(p, kind="stable")
            p, self._basis = p[order], self._basis[:, order]
        self._c = c = (self._means[1] - self._means[0]) @ self._basis
        for extreme in (0, -1):
            c[extreme] = np.copysign(max(abs(c[extreme]), _LEAST_C), c[extreme])
        self._least, self._most = float(p[0]), float(p[-1])
        self._gap = self._most - self._least
        self._theta = np.array([p - p[0], p[-1] - p]) / self._gap if self._gap else np.full((2, len(p)), 0.5)
        self._shares = np.array([1 - p, p])
        self._squares = self._shares * c * c

        left = self._corner(p == 1, flat_class=0) if self._most == 1 else self.nobody
        right = self._corner(p == 0, flat_class=1) if self._least == 0 else self.everybody
        self.ends = left, right
        if self._least < 1 and self._most > 0:
            self.reach = -self._limit(p == 1), self._limit(p == 0)

    def _corner(self, flat: Bools, flat_class: int) -> End:
        """The limiting rule along the directions in which one class has no spread."""
        distance = float(np.linalg.norm(self._c[flat]))
        coef = self._basis[:, flat] @ (self._c[flat] / distance)
        mean = self._means[flat_class]
        clearance = _CLEARANCE + 64 * EPS * float(np.abs(coef) @ np.abs(mean))
        if flat_class:
            return End(coef, clearance - float(coef @ mean), distance - clearance, np.inf)
        return End(coef, -clearance - float(coef @ mean), np.inf, distance - clearance)

    def _limit(self, flat: Bools) -> float:
        """The last place worth visiting: short of a corner, before the rule rests on rounding errors."""
        if not flat.any():
            return _FARTHEST
        # The flat directions outgrow the rest by e^2x. Stop once they are 1 / _CLEARANCE times larger.
        ratio = max(float(np.linalg.norm(self._c[~flat]) / np.linalg.norm(self._c[flat])), 1.0)
        return float(np.arcsinh(np.sinh(np.log(ratio / _CLEARANCE) / 2) / self._gap))

    def _solve(self, places: Floats) -> tuple[Floats, Floats]:
        """The weights (t-, t+) and the reciprocal denominators at finite places."""
        y = np.sinh(places)
        x = np.arcsinh(self._gap * y)
        growth = np.exp(np.multiply.outer(x, (1.0, -1.0)))
        # Each weight is written with the exponential that is small where the weight changes sign.
        weights = np.array([growth[:, 1] - 2 * self._least * y, growth[:, 0] + 2 * (1 - self._most) * y])
        reciprocals = growth @ self._theta
        return weights, np.reciprocal(reciprocals, out=reciprocals)

    def margins(self, places: Floats) -> Floats:
        """The margins (u-, u+) at rising ``places``, as a 2 x n array."""
        if np.isfinite(places[0]) and np.isfinite(places[-1]):
            weights, reciprocals = self._solve(places)
            return weights * np.sqrt(self._squares @ np.square(reciprocals, out=reciprocals).T)
        return self.rules(places)[2]

    def rules(self, places: Floats) -> tuple[Floats, Floats, Floats]:
        """The coefficients, intercepts and margins at ``places``, scaled so that ``a'(S+ + S-)a = 1``."""
        inside = np.isfinite(places)
        if inside.all():
            return self._finite_rules(places)
        coef, intercept, margins = stack([self.ends[int(place > 0)] for place in places])
        if inside.any():
            coef[inside], intercept[inside], margins[:, inside] = self._finite_rules(places[inside])
        return coef, intercept, margins

    def _finite_rules(self, places: Floats) -> tuple[Floats, Floats, Floats]:
        weights, z = self._solve(places)
        z *= self._c
        variances = self._shares @ np.square(z).T
        norm = np.sqrt(variances[0] + variances[1])
        z /= norm[:, None]
        coef = z @ self._basis.T
        return coef, -(coef @ self._means[0]) - weights[0] * variances[0] / norm, weights * np.sqrt(variances)


def stack(ends: list[End]) -> tuple[Floats, Floats, Floats]:
    """The coefficients, intercepts and margins of ``ends``, laid out as ``Pencil.rules`` does."""
    margins = [[end.negative_margin for end in ends], [end.positive_margin for end in ends]]
    return np.array([end.coef for end in ends]), np.array([end.intercept for end in ends]), np.array(margins)
