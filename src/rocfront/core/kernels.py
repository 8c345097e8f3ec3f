"""Kernels, and the warp that puts columns on one footing before a kernel compares rows.

These are plain data. Their field names are part of the model file's format.
"""

from collections.abc import Callable
from typing import Any, Literal

import msgspec
import numpy as np

from rocfront.core.arrays import Array, Floats, check_shapes, finite
from rocfront.core.errors import InputError


class Kernel(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """``exp(-gamma |x - y|²)`` (rbf) or ``(gamma x'y + coef0)^degree`` (polynomial, and so linear)."""

    name: Literal["rbf", "polynomial"]
    gamma: float
    degree: int = 1
    coef0: float = 0.0

    def __call__(self, rows: Floats, others: Floats) -> Floats:
        if self.name == "polynomial":
            return (self.gamma * (rows @ others.T) + self.coef0) ** self.degree
        # Centre first: raw squares cancel when the mean dwarfs the spread.
        centre = others.mean(axis=0)
        rows, others = rows - centre, others - centre
        exponent = rows @ (2 * self.gamma * others.T)
        exponent -= self.gamma * np.einsum("ij,ij->i", rows, rows)[:, None]
        exponent -= self.gamma * np.einsum("ij,ij->i", others, others)
        # Subnormal results are slow to multiply, and add nothing.
        return np.exp(np.clip(exponent, -300, 0, out=exponent), out=exponent)


class CallableKernel(Kernel, frozen=True, kw_only=True):
    """A user's ``function(rows, others)``. It is code, so a model that holds one cannot be saved."""

    function: Callable[[Floats, Floats], Any]

    def __call__(self, rows: Floats, others: Floats) -> Floats:
        values = finite("The kernel's result", self.function(rows, others))
        if values.shape != (len(rows), len(others)):
            raise InputError(
                f"A kernel takes two tables, and returns a value for each pair of rows: shape "
                f"{(len(rows), len(others))}. This one returned {values.shape}."
            )
        return values


class Warp(msgspec.Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    """``z = (x - centre) * scale``; with ``knots``, each ``x`` is first replaced by its place along them."""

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
        return self.centre.size

    def __call__(self, X: Array) -> Floats:
        if self.knots is not None and self.places is not None:
            X = np.column_stack([np.interp(*curve) for curve in zip(X.T, self.knots, self.places, strict=True)])
        return (X - self.centre) * self.scale
