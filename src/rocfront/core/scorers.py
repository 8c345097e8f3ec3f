"""Fitted score functions of a feature matrix. A row is positive where its score is above zero."""

from dataclasses import dataclass, replace
from typing import Self

from rocfront.core.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Scorer:
    """``score(x) = f(x) + intercept``, so moving the threshold changes one number."""

    intercept: float

    def raw(self, X: Array) -> Floats:
        """The score without its intercept."""
        raise NotImplementedError

    def __call__(self, X: Array) -> Floats:
        return self.raw(X) + self.intercept

    def cut_at(self, threshold: float) -> Self:
        """The same score, positive where it used to be above ``threshold``."""
        return replace(self, intercept=self.intercept - threshold)


@dataclass(frozen=True, eq=False)
class Linear(Scorer):
    """``x @ coef + intercept``."""

    coef: Floats

    def raw(self, X: Array) -> Floats:
        return X @ self.coef
