"""A kernel score: a weighted sum of a row's similarities to some landmark rows, after the columns are rescaled.

These are plain data. Their field names are part of the model file's format.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import structs

from rocfront.core.ground.arrays import Array, Floats, check_shapes, finite
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call, dot, interpolate
from rocfront.core.scores.additive import Additive
from rocfront.core.scores.parts import Parts, background, evenly_drawn, secant
from rocfront.core.scores.scorer import Form


@stored("kernel")
class Kernel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """``exp(-gamma |x - y|²)`` (rbf), ``exp(-sqrt(gamma |x - y|² + coef0))`` (laplace), or
    ``(gamma x'y + coef0)^degree`` (polynomial, and so linear)."""

    name: Literal["rbf", "laplace", "polynomial"]
    gamma: float
    degree: int = 1
    coef0: float = 0.0

    def __call__(self, rows: Floats, others: Floats) -> Floats:
        """The kernel matrix, with an entry for each of ``rows`` (down) and each of ``others`` (across)."""
        if self.name == "polynomial":
            return (self.gamma * (rows @ others.T) + self.coef0) ** self.degree
        # Centre first: raw squares cancel when the mean dwarfs the spread.
        centre = others.mean(axis=0)
        rows, others = rows - centre, others - centre
        exponent = rows @ (2 * self.gamma * others.T)
        exponent -= self.gamma * np.einsum("ij,ij->i", rows, rows)[:, None]
        exponent -= self.gamma * np.einsum("ij,ij->i", others, others)
        np.minimum(exponent, 0, out=exponent)
        if self.name == "laplace":
            np.subtract(self.coef0, exponent, out=exponent)
            np.negative(np.sqrt(exponent, out=exponent), out=exponent)
        # Subnormal results are slow to multiply, and add nothing.
        least = -300 if exponent.dtype == np.float64 else -30
        return np.exp(np.maximum(exponent, least, out=exponent), out=exponent)


@stored("callable-kernel")
class CallableKernel(Kernel, frozen=True, kw_only=True):
    """A user's ``function(rows, others)``. It is code, so a model that holds one cannot be saved."""

    function: Callable[[Floats, Floats], Any]

    def __call__(self, rows: Floats, others: Floats) -> Floats:
        """The user's kernel matrix, checked for its shape and for finite values."""
        values = finite("The kernel's result", self.function(rows, others))
        if values.shape != (len(rows), len(others)):
            raise InputError(
                f"A kernel takes two tables, and returns a value for each pair of rows: shape "
                f"{(len(rows), len(others))}. This one returned {values.shape}."
            )
        return values


@stored("warp")
class Warp(msgspec.Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """The rescaling ``z = (x - centre) * scale``. With ``knots``, ``x`` is first interpolated to their ``places``."""

    centre: Floats
    scale: Floats
    knots: list[Floats] | None = None
    places: list[Floats] | None = None

    def __post_init__(self) -> None:
        check_shapes((self.centre, (self.n_features,)), (self.scale, (self.n_features,)))
        if self.knots is not None:
            for knots, places, _ in zip(self.knots, self.places or [], self.centre, strict=True):
                check_shapes((knots, (max(knots.size, 1),)), (places, knots.shape))

    @property
    def n_features(self) -> int:
        """The number of columns that are rescaled."""
        return self.centre.size

    def __call__(self, X: Array) -> Floats:
        """The rescaled rows ``z``."""
        if self.knots is not None and self.places is not None:
            X = np.column_stack([np.interp(*curve) for curve in zip(X.T, self.knots, self.places, strict=True)])
        return (X - self.centre) * self.scale


@stored("kernel-expansion")
class KernelExpansion(Form, frozen=True, tag="kernel"):
    """``sum_i weights[i] k(z, landmarks[i]) + intercept``, where ``z`` is the row after ``warp``."""

    kernel: Kernel
    warp: Warp
    landmarks: Floats
    weights: Floats

    basis = "kernel"
    _scaling = ("weights",)

    def __post_init__(self) -> None:
        check_shapes((self.weights, (self.weights.size,)), (self.landmarks, (self.weights.size, self.n_features)))

    @property
    def n_features(self) -> int:
        """The number of columns that the warp takes."""
        return self.warp.n_features

    @property
    def is_data(self) -> bool:
        """Whether the score can be saved, which it cannot if the kernel is a user's function."""
        return not isinstance(self.kernel, CallableKernel)

    def raw(self, X: Array) -> Floats:
        """The weighted sum of kernel values, computed in blocks of rows to bound the memory used."""
        size = max(2_000_000 // self.weights.size, 1)
        blocks = (self.warp(X[start : start + size]) for start in range(0, max(len(X), 1), size))
        return np.concatenate([self.kernel(block, self.landmarks) @ self.weights for block in blocks])

    def averages(self, X: Array, weights: Floats) -> list[Floats]:
        """Background rows for ``in_parts``, after the warp."""
        return [background(self.warp(evenly_drawn(X, weights)))]

    def in_parts(self, averages: Iterator[Floats]) -> Parts:
        """Attribute by the rescale rule. A kernel is a function of a sum of products, or of squared differences."""
        others, landmarks = next(averages), self.landmarks
        of_others = self.kernel(others, landmarks)
        is_radial = self.kernel.name != "polynomial"

        def of(X: Array) -> Floats:
            Z = self.warp(X)
            similarities, parts = self.kernel(Z, landmarks), np.zeros(Z.shape)
            for other, own in zip(others, of_others, strict=True):
                steps, middles = Z - other, (Z + other) / 2 * is_radial
                # For a radial kernel, each squared difference falls by twice step * (landmark - middle).
                run = steps @ landmarks.T - np.sum(steps * middles, axis=1, keepdims=True)
                slopes = self.weights * secant(similarities - own, run)
                parts += steps * (slopes @ landmarks - middles * slopes.sum(axis=1, keepdims=True))
            return parts / len(others)

        return Parts(self.intercept + float(np.mean(of_others @ self.weights)), of)

    def onnx(self, graph: Graph, X: Tensor) -> Tensor:
        """The score in an ONNX graph: the warp, the kernel matrix, and its weighted sum."""
        warp, kernel = self.warp, self.kernel
        if warp.knots is not None and warp.places is not None:
            X = Additive(0.0, warp.knots, warp.places).onnx_times(graph, X, np.eye(self.n_features), 0.0)
        z = graph("Mul", graph("Sub", X, warp.centre), warp.scale)
        if kernel.name == "polynomial":
            products = graph.affine(z, kernel.gamma * self.landmarks.T, kernel.coef0)
            return graph.affine(graph("Pow", products, float(kernel.degree)), self.weights, self.intercept)

        centre = self.landmarks.mean(axis=0)
        z, landmarks = graph("Sub", z, centre), self.landmarks - centre
        squares = graph.affine(z, -2 * landmarks.T, np.square(landmarks).sum(axis=1))
        squares = graph("Max", graph("Add", squares, graph("ReduceSumSquare", z, [1])), 0.0)
        exponent = graph("Mul", squares, float(kernel.gamma))
        if kernel.name == "laplace":
            exponent = graph("Sqrt", graph("Add", exponent, float(kernel.coef0)))
        return graph.affine(graph("Exp", graph("Neg", exponent)), self.weights, self.intercept)

    def python(self) -> Call:
        """A call of ``kernel_score``, with nested calls for the kernel and the warp."""
        return Call(
            kernel_score,
            intercept=self.intercept,
            kernel=Call(kernel_value, **structs.asdict(self.kernel)),
            warp=Call(warped, **structs.asdict(self.warp)),
            landmarks=self.landmarks,
            weights=self.weights,
        )


def kernel_score(
    x: list[float], intercept: float, kernel: Any, warp: Any, landmarks: list[list[float]], weights: list[float]
) -> float:
    """The intercept plus the weighted sum of the kernel between ``warp(x)`` and each landmark."""
    z = warp(x)
    return intercept + dot(weights, [kernel(z, landmark) for landmark in landmarks])


def kernel_value(z: list[float], landmark: list[float], name: str, gamma: float, degree: int, coef0: float) -> float:
    """The polynomial, Laplace or radial basis function kernel between a rescaled row and a landmark."""
    if name == "polynomial":
        return (gamma * dot(z, landmark) + coef0) ** degree
    if name == "laplace":
        return math.exp(-math.sqrt(gamma * math.dist(z, landmark) ** 2 + coef0))
    return math.exp(-gamma * math.dist(z, landmark) ** 2)


def warped(x: list[float], centre: list[float], scale: list[float], knots: Any, places: Any) -> list[float]:
    """``(x - centre) * scale``. With ``knots``, each value is first interpolated to their ``places``."""
    if knots is not None:
        x = list(map(interpolate, x, knots, places))
    return [(value - middle) * factor for value, middle, factor in zip(x, centre, scale, strict=True)]
