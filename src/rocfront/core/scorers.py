"""Fitted score functions of a feature matrix. A row is positive where its score is above zero.

These are plain data. Their tags and field names are part of the model file's format.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Self, TypeAlias

import msgspec
import numpy as np

from rocfront.core.arrays import Array, Floats, check_shapes
from rocfront.core.kernels import Kernel, Warp


class Scorer(msgspec.Struct, frozen=True, eq=False, tag_field="form", forbid_unknown_fields=True):
    """``score(x) = raw(x) + intercept``, so moving the threshold changes one number."""

    intercept: float
    _scaling: ClassVar[tuple[str, ...]] = ()  # The fields in which the score is linear.

    @property
    def n_features(self) -> int:
        raise NotImplementedError

    def raw(self, X: Array) -> Floats:
        """The score without its intercept."""
        raise NotImplementedError

    def __call__(self, X: Array) -> Floats:
        return self.raw(X) + self.intercept

    def effects(self, X: Array, typical: Floats, columns: Sequence[slice]) -> Floats:
        """For each row and each run of features: the score, less what it is with those features typical."""
        scores, changed, effects = self.raw(X), X.copy(), np.empty((len(X), len(columns)))
        for j, features in enumerate(columns):
            changed[:, features] = typical[features]
            effects[:, j] = scores - self.raw(changed)
            changed[:, features] = X[:, features]
        return effects

    def scaled(self, factor: float) -> Self:
        """The score times ``factor``."""
        terms = {name: np.multiply(getattr(self, name), factor) for name in self._scaling}
        return msgspec.structs.replace(self, intercept=float(self.intercept * factor), **terms)

    def plus(self, other: "Scorer") -> "Scorer | None":
        """The sum of two scores as one of this form, if it can be."""
        return None

    def cut_at(self, threshold: float) -> Self:
        """The same score, positive where it used to be above ``threshold``."""
        return msgspec.structs.replace(self, intercept=float(self.intercept - threshold))


class Separable(Scorer, frozen=True):
    """A score that is a sum of one term for each feature."""

    def terms(self, X: Array) -> Floats:
        raise NotImplementedError

    def effects(self, X: Array, typical: Floats, columns: Sequence[slice]) -> Floats:
        terms = self.terms(X) - self.terms(typical[None])
        return np.column_stack([terms[:, features].sum(axis=1) for features in columns])


class Linear(Separable, frozen=True, tag="linear"):
    """``x @ coef + intercept``."""

    coef: Floats
    _scaling = ("coef",)

    def __post_init__(self) -> None:
        check_shapes((self.coef, (np.size(self.coef),)))

    @property
    def n_features(self) -> int:
        return self.coef.size

    def raw(self, X: Array) -> Floats:
        return X @ self.coef

    def terms(self, X: Array) -> Floats:
        return X * self.coef

    def plus(self, other: Scorer) -> Scorer | None:
        return Linear(self.intercept + other.intercept, self.coef + other.coef) if isinstance(other, Linear) else None


class Quadratic(Scorer, frozen=True, tag="quadratic"):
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
        return self.centre.size

    def raw(self, X: Array) -> Floats:
        z = (X - self.centre) @ self.axes
        return z @ self.slope + np.square(z) @ self.curvature


class Additive(Separable, frozen=True, tag="additive"):
    """A sum of one curve per column. Each joins (knots, values) by straight lines, and is level beyond them."""

    knots: list[Floats]
    values: list[Floats]

    def __post_init__(self) -> None:
        for knots, values in zip(self.knots, self.values, strict=True):
            check_shapes((knots, (max(knots.size, 1),)), (values, knots.shape))
            if (np.diff(knots) <= 0).any():
                raise ValueError("knots must rise")

    @property
    def n_features(self) -> int:
        return len(self.knots)

    def raw(self, X: Array) -> Floats:
        return self.terms(X).sum(axis=1)

    def terms(self, X: Array) -> Floats:
        return np.array([np.interp(*curve) for curve in zip(X.T, self.knots, self.values, strict=True)]).T

    def scaled(self, factor: float) -> Self:
        return type(self)(self.intercept * factor, self.knots, [values * factor for values in self.values])

    def plus(self, other: Scorer) -> Scorer | None:
        if not isinstance(other, Additive) or not all(map(np.array_equal, self.knots, other.knots)):
            return None
        return Additive(self.intercept + other.intercept, self.knots, list(map(np.add, self.values, other.values)))


class KernelExpansion(Scorer, frozen=True, tag="kernel"):
    """``sum_i weights[i] k(z, landmarks[i]) + intercept``, where ``z`` is the row after ``warp``."""

    kernel: Kernel
    warp: Warp
    landmarks: Floats
    weights: Floats
    _scaling = ("weights",)

    def __post_init__(self) -> None:
        check_shapes((self.weights, (self.weights.size,)), (self.landmarks, (self.weights.size, self.n_features)))

    @property
    def n_features(self) -> int:
        return self.warp.n_features

    def raw(self, X: Array) -> Floats:
        size = max(2_000_000 // self.weights.size, 1)
        blocks = (self.warp(X[start : start + size]) for start in range(0, max(len(X), 1), size))
        return np.concatenate([self.kernel(block, self.landmarks) @ self.weights for block in blocks])


class Sum(Scorer, frozen=True, tag="sum"):
    """Scores of different forms, added."""

    parts: list[Linear | Additive | KernelExpansion]

    def __post_init__(self) -> None:
        if len({part.n_features for part in self.parts}) != 1:
            raise ValueError("the parts of a sum must take the same columns")

    @property
    def n_features(self) -> int:
        return self.parts[0].n_features

    def raw(self, X: Array) -> Floats:
        return np.sum([part(X) for part in self.parts], axis=0)

    def scaled(self, factor: float) -> Self:
        return type(self)(self.intercept * factor, [part.scaled(factor) for part in self.parts])


AnyScorer: TypeAlias = Linear | Quadratic | Additive | KernelExpansion | Sum


def total(scorers: Sequence[Scorer]) -> Scorer:
    """The sum of some scores, in as few parts as their forms allow."""
    parts: list[Any] = []
    for scorer in scorers:
        for i, part in enumerate(parts):
            if (merged := part.plus(scorer)) is not None:
                parts[i] = merged
                break
        else:
            parts.append(scorer)
    return parts[0] if len(parts) == 1 else Sum(0.0, parts)
