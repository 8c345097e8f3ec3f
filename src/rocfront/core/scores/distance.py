"""A novelty score: how far a row lies from the normal rows that the model was trained on."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats, check_shapes
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.plain_python import Call, dot
from rocfront.core.scores.parts import Parts, evenly_drawn
from rocfront.core.scores.scorer import Form, SqlFeature


class Distance(Form, frozen=True, dict=True, tag="distance"):
    """``z² @ weights + min(r² @ levels - |r @ axes|² + penalty) + intercept``, where ``r`` is ``z`` less a mode.

    Each ``z`` is ``asinh((x - centre) / spread) - mean``. The first term is a squared distance from the middle of the
    rows, and the second a squared Mahalanobis distance from the nearest of the ``modes``. A missing value must not
    look unusual, so its ``z`` is imputed from the others, by its column of ``imputers``.
    """

    centre: Floats
    spread: Floats
    mean: Floats
    weights: Floats
    levels: Floats
    axes: Floats
    modes: Floats
    penalties: Floats
    """What is added to the distance from each mode, so that a rare one counts as further away."""
    gaps: list[list[int]]
    """For each feature that may be missing: its index, followed by those of its missing-value indicators."""
    imputers: Floats

    basis = "distance"

    def __post_init__(self) -> None:
        d, modes = self.centre.size, max(self.penalties.size, 1)
        by_feature = [(each, (d,)) for each in (self.centre, self.spread, self.mean, self.weights, self.levels)]
        check_shapes(*by_feature, (self.modes, (modes, d)), (self.penalties, (modes,)))
        check_shapes((self.imputers, (d, len(self.gaps))))
        if not all(len(each) > 1 and 0 <= min(each) <= max(each) < d for each in self.gaps):
            raise ValueError("a gap is a feature and its indicators")
        if self.axes.shape[:-1] != (d,) or not (self.spread > 0).all():
            raise ValueError("each feature of a distance has a spread above 0, and a place on each axis")

    @property
    def n_features(self) -> int:
        """The number of columns."""
        return self.centre.size

    @cached_property
    def slopes(self) -> Floats:
        """The linear terms of the squared distances from the modes, which differ only by ``z @ slopes + offsets``."""
        return -2 * self._precision_times(self.modes).T

    @cached_property
    def offsets(self) -> Floats:
        """The constant terms of the squared distances from the modes, including their penalties."""
        return np.sum(self.modes * self._precision_times(self.modes), axis=1) + self.penalties

    def _precision_times(self, Z: Floats) -> Floats:
        return self.levels * Z - Z @ self.axes @ self.axes.T

    def _z(self, X: Array) -> Floats:
        return imputed(np.arcsinh((X - self.centre) / self.spread) - self.mean, X, self.gaps, self.imputers)

    def raw(self, X: Array) -> Floats:
        """The sum of the two squared distances."""
        z = self._z(X)
        nearest = (z @ self.slopes + self.offsets).min(axis=1)
        return np.square(z) @ (self.weights + self.levels) - np.square(z @ self.axes).sum(axis=1) + nearest

    def _contributions(self, X: Array) -> Floats:
        """Each feature's terms in the two sums. A mode's penalty goes to the features that set that mode apart."""
        z = self._z(X)
        nearest = np.argmin(z @ self.slopes + self.offsets, axis=1)
        apart = self.levels * self.modes**2 + 1e-300
        penalties = self.penalties[:, None] * apart / apart.sum(axis=1, keepdims=True)
        residuals = z - self.modes[nearest]
        return self.weights * z**2 + residuals * self._precision_times(residuals) + penalties[nearest]

    def averages(self, X: Array, weights: Floats) -> list[Floats]:
        """Each feature's mean contribution."""
        return [self._contributions(evenly_drawn(X, weights)).mean(axis=0)]

    def in_parts(self, averages: Iterator[Floats]) -> Parts:
        """Attribute to each feature its contribution to the distances, less its mean contribution in training."""
        means = next(averages)
        return Parts(self.intercept + float(means.sum()), lambda X: self._contributions(X) - means)

    def sql_steps(self, features: Sequence[SqlFeature]) -> list[sql.Step]:
        """Steps of SQL for the standardised features, their ``z`` before and after imputation, and the linear sums."""
        scales = zip(features, self.centre, self.spread, strict=True)
        standard = {
            f"rocfront: standard {j}": f"({feature.value} - {sql.double(centre)}) / {sql.double(spread)}"
            for j, (feature, centre, spread) in enumerate(scales)
        }
        known, z = (_names(what, self.n_features) for what in ("known", "z"))
        asinhs = [f"SIGN({u}) * LN(ABS({u}) + SQRT({u} * {u} + 1e0))" for u in map(sql.field, standard)]
        values = [f"{value} - {sql.double(mean)}" for value, mean in zip(asinhs, self.mean, strict=True)]

        def along(coef: Floats, offset: float = 0.0, names: list[str] = z) -> str:
            terms = [f"{sql.double(each)} * {sql.field(name)}" for each, name in zip(coef, names, strict=True) if each]
            return sql.added([sql.double(offset), *terms])

        filled = list(map(sql.field, known))
        for (feature, *indicators), imputer in zip(self.gaps, self.imputers.T, strict=True):
            is_missing = " OR ".join(f"{features[indicator].value} > 0" for indicator in indicators)
            values[feature] = sql.case([(is_missing, "0e0")], values[feature])
            filled[feature] = sql.case([(is_missing, along(imputer, names=known))], filled[feature])

        sums = dict(zip(_names("axis", self.axes.shape[1]), map(along, self.axes.T), strict=True))
        sums |= zip(_names("mode", self.offsets.size), map(along, self.slopes.T, self.offsets), strict=True)
        steps = standard, dict(zip(known, values, strict=True)), dict(zip(z, filled, strict=True)), sums
        return list(map(sql.Computed, steps))

    def sql_terms(self, features: Sequence[SqlFeature]) -> list[str]:
        """Expressions for the squares, and for the least of the modes' linear sums."""
        counts = {"z": self.n_features, "axis": self.axes.shape[1], "mode": self.offsets.size}
        z, axes, modes = (list(map(sql.field, _names(what, count))) for what, count in counts.items())
        weights = map(sql.double, self.weights + self.levels)
        squares = [f"{weight} * {each} * {each}" for weight, each in zip(weights, z, strict=True)]
        return [*squares, *(f"-{each} * {each}" for each in axes), sql.least(modes)]

    def onnx(self, graph: Graph, X: Tensor) -> Tensor:
        """The steps of ``raw`` in an ONNX graph. asinh is written out, since ONNX's own takes no doubles."""
        u = graph("Div", graph("Sub", X, self.centre), self.spread)
        size = graph("Log", graph("Add", graph("Abs", u), graph("Sqrt", graph("Add", graph("Mul", u, u), 1.0))))
        z = graph("Sub", graph("Mul", graph("Sign", u), size), self.mean)
        if self.gaps:
            marks, imputers = np.zeros((2, self.n_features, self.n_features))
            for (feature, *indicators), imputer in zip(self.gaps, self.imputers.T, strict=True):
                marks[indicators, feature], imputers[:, feature] = 1, imputer
            is_missing = graph("Greater", graph.affine(X, marks), 0.0)
            z = graph("Where", is_missing, graph.affine(graph("Where", is_missing, 0.0, z), imputers), z)
        squares = graph.affine(graph("Mul", z, z), self.weights + self.levels, self.intercept)
        along_axes = graph("ReduceSumSquare", graph.affine(z, self.axes), [1])
        nearest = graph("ReduceMin", graph.affine(z, self.slopes, self.offsets), [1])
        return graph("Add", graph("Sub", squares, along_axes), nearest)

    def python(self) -> Call:
        """A call of ``distance_score``."""
        scales = list(zip(self.centre, self.spread, self.mean, strict=True))
        modes = list(zip(self.slopes.T, self.offsets, strict=True))
        gaps = list(zip(self.gaps, self.imputers.T, strict=True))
        fields = {"intercept": self.intercept, "weights": self.weights + self.levels, "axes": self.axes.T}
        return Call(distance_score, scales=scales, gaps=gaps, modes=modes, **fields)


def imputed(Z: Floats, X: Array, gaps: list[list[int]], imputers: Floats) -> Floats:
    """``Z``, with each cell that ``X`` marks as missing predicted from the row's other cells, whose means are 0."""
    if not gaps:
        return Z
    features = [feature for feature, *_ in gaps]
    is_missing = np.column_stack([X[:, indicators].any(axis=1) for _, *indicators in gaps])
    filled = Z.copy()
    filled[:, features] *= ~is_missing
    filled[:, features] += is_missing * (filled @ imputers)
    return filled


def _names(what: str, count: int) -> list[str]:
    return [f"rocfront: {what} {place}" for place in range(count)]


def distance_score(
    x: list[float],
    intercept: float,
    scales: list[Any],
    gaps: list[Any],
    weights: list[float],
    axes: list[Any],
    modes: list[Any],
) -> float:
    """The row's squared distance from the middle of normal rows, plus that from the nearest of their modes."""
    z = [math.asinh((value - centre) / spread) - mean for value, (centre, spread, mean) in zip(x, scales, strict=True)]
    missing = {feature: imputer for (feature, *indicators), imputer in gaps if any(x[each] for each in indicators)}
    known = [0.0 if feature in missing else value for feature, value in enumerate(z)]
    z = [dot(missing[feature], known) if feature in missing else value for feature, value in enumerate(z)]
    along_axes = math.fsum(dot(axis, z) ** 2 for axis in axes)
    nearest = min(dot(slopes, z) + offset for slopes, offset in modes)
    return float(intercept + dot(weights, [each * each for each in z]) - along_axes + nearest)
