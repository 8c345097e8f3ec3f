"""The log-odds of two Gaussian classes with a covariance each."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from msgspec import structs

from rocfront.core.ground.arrays import Array, Floats, check_shapes
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call, dot
from rocfront.core.scores.parts import Parts
from rocfront.core.scores.scorer import Form


@stored("quadratic")
class Quadratic(Form, frozen=True, tag="quadratic"):
    """``z @ slope + z² @ curvature + intercept``, where ``z = (x - centre) @ axes``."""

    centre: Floats
    axes: Floats
    slope: Floats
    curvature: Floats

    _scaling = ("slope", "curvature")

    def __post_init__(self) -> None:
        d, r = self.centre.size, self.slope.size
        check_shapes((self.centre, (d,)), (self.axes, (d, r)), (self.slope, (r,)), (self.curvature, (r,)))

    @property
    def n_features(self) -> int:
        """The number of columns before they are projected on the axes."""
        return self.centre.size

    def raw(self, X: Array) -> Floats:
        """``z @ slope + z² @ curvature``."""
        z = (X - self.centre) @ self.axes
        return z @ self.slope + np.square(z) @ self.curvature

    def in_parts(self, averages: Iterator[Floats]) -> Parts:
        """Exact Shapley values: each feature's step from a background row, times the gradient at the midpoint."""
        others = next(averages)

        def from_one(X: Array, other: Floats) -> Floats:
            half_way = ((X + other) / 2 - self.centre) @ self.axes
            return (X - other) * ((self.slope + 2 * self.curvature * half_way) @ self.axes.T)

        return Parts(
            float(self(others).mean()), lambda X: reduce(np.add, (from_one(X, other) for other in others)) / len(others)
        )

    def onnx(self, graph: Graph, X: Tensor) -> Tensor:
        """The score in an ONNX graph, as a linear function of ``z`` and its squares."""
        z = graph.affine(graph("Sub", X, self.centre), self.axes)
        return graph.affine(graph.beside([z, graph("Mul", z, z)]), [*self.slope, *self.curvature], self.intercept)

    def python(self) -> Call:
        """A call of ``quadratic_score`` with these fields."""
        return Call(quadratic_score, **structs.asdict(self))


def quadratic_score(
    x: list[float],
    intercept: float,
    centre: list[float],
    axes: list[list[float]],
    slope: list[float],
    curvature: list[float],
) -> float:
    """``intercept + z @ slope + z**2 @ curvature``, where ``z = (x - centre) @ axes``."""
    centred = [value - middle for value, middle in zip(x, centre, strict=True)]
    z = [dot(centred, axis) for axis in zip(*axes, strict=True)]
    return intercept + dot(slope, z) + dot(curvature, [value * value for value in z])
