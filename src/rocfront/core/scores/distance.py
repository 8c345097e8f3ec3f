"""How far a row lies from normal running."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats, check_shapes
from rocfront.core.ground.plain_python import Call, dot
from rocfront.core.scores.scorer import Form, SqlFeature


class Distance(Form, frozen=True, tag="distance"):
    """``z² @ weights - |z @ axes|² + min(z @ slopes + offsets) + intercept``.

    Each ``z`` is ``asinh((x - centre) / spread) - mean``. That is a squared distance from the middle of the rows, plus
    a squared Mahalanobis distance from the nearest of some modes, multiplied out. A mode is a column of ``slopes``.
    """

    centre: Floats
    spread: Floats
    mean: Floats
    weights: Floats
    axes: Floats
    slopes: Floats
    offsets: Floats

    basis = "distance"

    def __post_init__(self) -> None:
        d, modes = self.centre.size, max(self.offsets.size, 1)
        by_feature = [(each, (d,)) for each in (self.centre, self.spread, self.mean, self.weights)]
        check_shapes(*by_feature, (self.slopes, (d, modes)), (self.offsets, (modes,)))
        if self.axes.shape[:-1] != (d,) or not (self.spread > 0).all():
            raise ValueError("each feature of a distance has a spread above 0, and a place on each axis")

    @property
    def n_features(self) -> int:
        """The number of columns."""
        return self.centre.size

    def raw(self, X: Array) -> Floats:
        """The sum of the two squared distances."""
        z = np.arcsinh((X - self.centre) / self.spread) - self.mean
        nearest = (z @ self.slopes + self.offsets).min(axis=1)
        return np.square(z) @ self.weights - np.square(z @ self.axes).sum(axis=1) + nearest

    def sql_steps(self, features: Sequence[SqlFeature]) -> list[sql.Step]:
        """The standardised features; their ``z``; and the sum along each axis and for each mode."""
        scales = zip(features, self.centre, self.spread, strict=True)
        standard = {
            f"rocfront: standard {j}": f"({feature.value} - {sql.double(centre)}) / {sql.double(spread)}"
            for j, (feature, centre, spread) in enumerate(scales)
        }
        z = {}
        for name, u, mean in zip(_names("z", self.n_features), map(sql.field, standard), self.mean, strict=True):
            z[name] = f"SIGN({u}) * LN(ABS({u}) + SQRT({u} * {u} + 1e0)) - {sql.double(mean)}"

        def along(coef: Floats, offset: float = 0.0) -> str:
            terms = [f"{sql.double(each)} * {sql.field(name)}" for each, name in zip(coef, z, strict=True)]
            return sql.added([sql.double(offset), *terms])

        sums = dict(zip(_names("axis", self.axes.shape[1]), map(along, self.axes.T), strict=True))
        sums |= zip(_names("mode", self.offsets.size), map(along, self.slopes.T, self.offsets), strict=True)
        return [sql.Computed(standard), sql.Computed(z), sql.Computed(sums)]

    def sql_terms(self, features: Sequence[SqlFeature]) -> list[str]:
        """The squares, and the least of the modes' sums."""
        counts = {"z": self.n_features, "axis": self.axes.shape[1], "mode": self.offsets.size}
        z, axes, modes = (list(map(sql.field, _names(what, count))) for what, count in counts.items())
        squares = [f"{sql.double(weight)} * {each} * {each}" for weight, each in zip(self.weights, z, strict=True)]
        return [*squares, *(f"-{each} * {each}" for each in axes), sql.least(modes)]

    def python(self) -> Call:
        """A call of ``distance_score``."""
        scales = list(zip(self.centre, self.spread, self.mean, strict=True))
        modes = list(zip(self.slopes.T, self.offsets, strict=True))
        return Call(
            distance_score, intercept=self.intercept, scales=scales, weights=self.weights, axes=self.axes.T, modes=modes
        )


def _names(what: str, count: int) -> list[str]:
    return [f"rocfront: {what} {place}" for place in range(count)]


def distance_score(
    x: list[float], intercept: float, scales: list[Any], weights: list[float], axes: list[Any], modes: list[Any]
) -> float:
    """The row's squared distance from the middle of normal rows, plus that from the nearest of their modes."""
    z = [math.asinh((value - centre) / spread) - mean for value, (centre, spread, mean) in zip(x, scales, strict=True)]
    along_axes = math.fsum(dot(axis, z) ** 2 for axis in axes)
    nearest = min(dot(slopes, z) + offset for slopes, offset in modes)
    return float(intercept + dot(weights, [each * each for each in z]) - along_axes + nearest)
