"""An additive score: a piecewise linear function of each feature, summed."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats, Ints, check_shapes
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call, interpolate
from rocfront.core.scores.scorer import Form, Separable


@stored("additive")
class Additive(Separable, frozen=True, dict=True, tag="additive"):
    """A sum of one curve per feature. Each interpolates (knots, values) linearly, and is constant beyond the ends."""

    knots: list[Floats]
    values: list[Floats]

    basis = "spline"

    def __post_init__(self) -> None:
        for knots, values in zip(self.knots, self.values, strict=True):
            check_shapes((knots, (max(knots.size, 1),)), (values, knots.shape))
            if (np.diff(knots) <= 0).any():
                raise ValueError("knots must rise")

    @property
    def n_features(self) -> int:
        """The number of features, which have one curve each."""
        return len(self.knots)

    @cached_property
    def _ramps(self) -> tuple[Ints, Floats, Floats, Floats, Floats]:
        """The feature, the two ends and the slope of every linear piece, followed by each curve's first value."""
        features = np.repeat(np.arange(self.n_features), [len(knots) - 1 for knots in self.knots])
        low = np.concatenate([knots[:-1] for knots in self.knots])
        high = np.concatenate([knots[1:] for knots in self.knots])
        rises = np.concatenate(list(map(np.diff, self.values)))
        return features, low, high, rises / (high - low), np.array([values[0] for values in self.values])

    def terms(self, X: Array) -> Floats:
        """Each feature's curve, evaluated at each row."""
        if len(X) == 1:  # A call for each curve would take longer than all the arithmetic.
            features, low, high, slopes, start = self._ramps
            climbed = slopes * (np.minimum(np.maximum(X[0, features], low), high) - low)
            return (start + np.bincount(features, climbed, len(start)))[None]
        return np.array([np.interp(*curve) for curve in zip(X.T, self.knots, self.values, strict=True)]).T

    def scaled(self, factor: float) -> Self:
        """Multiply the intercept and the curves' values by ``factor``, keeping the knots."""
        return type(self)(self.intercept * factor, self.knots, [values * factor for values in self.values])

    def plus(self, other: Form) -> Form | None:
        """Add the curves, if ``other`` is additive with the same knots; otherwise None."""
        if not isinstance(other, Additive) or not all(map(np.array_equal, self.knots, other.knots)):
            return None
        return Additive(self.intercept + other.intercept, self.knots, list(map(np.add, self.values, other.values)))

    def widened(self, features: Ints, width: int) -> Self:
        """Adapt the score to wider rows, by giving each other feature a curve that is 0 everywhere."""
        knots, values = [np.zeros(1)] * width, [np.zeros(1)] * width
        for own, feature in enumerate(features):
            knots[feature], values[feature] = self.knots[own], self.values[own]
        return type(self)(self.intercept, knots, values)

    def formula_lines(self, feature: int, name: str, digits: int) -> list[tuple[str, str]]:
        """One line that lists the curve's knots and values."""
        points = zip(self.knots[feature], self.values[feature], strict=True)
        through = ", ".join(f"{knot:.12g}: {value:.{digits}g}" for knot, value in points)
        return [("+ curve", f"of {name}, through {through}")]

    def sql_term(self, feature: int, value: str) -> str:
        """A ``CASE`` expression with a branch for each piece of the curve."""
        knots, values = self.knots[feature], self.values[feature]
        slopes = np.diff(values) / np.diff(knots)
        branches = [(f"{value} <= {sql.double(knots[0])}", sql.double(values[0]))]
        for i, slope in enumerate(slopes):
            piece = f"{sql.double(values[i])} + {sql.double(slope)} * ({value} - {sql.double(knots[i])})"
            branches.append((f"{value} <= {sql.double(knots[i + 1])}", piece))
        branches.append((f"{value} > {sql.double(knots[-1])}", sql.double(values[-1])))
        return sql.case(branches, "NULL")

    def onnx_times(self, graph: Graph, X: Tensor, matrix: Floats, offset: Floats | float) -> Tensor:
        """``terms(X) @ matrix + offset`` in an ONNX graph, from the features clipped to each linear piece."""
        features, low, high, slopes, start = self._ramps
        if not features.size:
            return graph.affine(X, 0 * matrix, start @ matrix + offset)
        climbed = graph("Sub", graph("Min", graph("Max", graph.columns(X, features), low), high), low)
        return graph.affine(climbed, slopes[:, None] * matrix[features], start @ matrix + offset)

    def onnx(self, graph: Graph, X: Tensor) -> Tensor:
        """The sum of the curves, in an ONNX graph."""
        return self.onnx_times(graph, X, np.ones((self.n_features, 1)), self.intercept)

    def python(self) -> Call:
        """A call of ``additive_score`` with these curves."""
        return Call(additive_score, intercept=self.intercept, knots=self.knots, values=self.values)


def additive_score(x: list[float], intercept: float, knots: list[list[float]], values: list[list[float]]) -> float:
    """The intercept plus a piecewise linear function of each feature of the row ``x``."""
    return intercept + math.fsum(map(interpolate, x, knots, values))
