"""Fitted score functions of a feature matrix. A row is positive where its score is above zero.

These are plain data. Their tags and field names are part of the model file's format.
"""

from typing import Self

import msgspec
import numpy as np

from rocfront.core.arrays import Array, Floats


class Scorer(msgspec.Struct, frozen=True, eq=False, tag_field="form", forbid_unknown_fields=True):
    """``score(x) = raw(x) + intercept``, so moving the threshold changes one number."""

    intercept: float

    @property
    def n_features(self) -> int:
        raise NotImplementedError

    def raw(self, X: Array) -> Floats:
        """The score without its intercept."""
        raise NotImplementedError

    def __call__(self, X: Array) -> Floats:
        return self.raw(X) + self.intercept

    def cut_at(self, threshold: float) -> Self:
        """The same score, positive where it used to be above ``threshold``."""
        return msgspec.structs.replace(self, intercept=float(self.intercept - threshold))


def check_shapes(*pairs: tuple[Floats, tuple[int, ...]]) -> None:
    for array, shape in pairs:
        if array.shape != shape:
            raise ValueError(f"expected an array of shape {shape}, got {array.shape}")


class Linear(Scorer, frozen=True, tag="linear"):
    """``x @ coef + intercept``."""

    coef: Floats

    def __post_init__(self) -> None:
        check_shapes((self.coef, (np.size(self.coef),)))

    @property
    def n_features(self) -> int:
        return self.coef.size

    def raw(self, X: Array) -> Floats:
        return X @ self.coef
