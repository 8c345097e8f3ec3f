"""A weighted sum of the features."""

import numpy as np

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats, check_shapes
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call, dot
from rocfront.core.scores.scorer import Form, Separable


@stored("linear")
class Linear(Separable, frozen=True, tag="linear"):
    """``x @ coef + intercept``."""

    coef: Floats

    _scaling = ("coef",)

    def __post_init__(self) -> None:
        check_shapes((self.coef, (np.size(self.coef),)))

    @property
    def n_features(self) -> int:
        """The number of coefficients."""
        return self.coef.size

    def raw(self, X: Array) -> Floats:
        """``X @ coef``."""
        return X @ self.coef

    def terms(self, X: Array) -> Floats:
        """Each feature times its coefficient."""
        return X * self.coef

    def plus(self, other: Form) -> Form | None:
        """Add the intercepts and the coefficients, if ``other`` is linear too; otherwise None."""
        if not isinstance(other, Linear):
            return None
        return Linear(self.intercept + other.intercept, self.coef + other.coef)

    def formula_lines(self, feature: int, name: str, digits: int) -> list[tuple[str, str]]:
        """One line, such as ``+0.5 * age``."""
        return [(f"{self.coef[feature]:+.{digits}g}", f"* {name}")]

    def sql_term(self, feature: int, value: str) -> str:
        """The coefficient times ``value``."""
        return f"{sql.double(self.coef[feature])} * {value}"

    def onnx(self, graph: Graph, X: Tensor) -> Tensor:
        """The score as one matrix product in an ONNX graph."""
        return graph.affine(X, self.coef, self.intercept)

    def python(self) -> Call:
        """A call of ``linear_score`` with these coefficients."""
        return Call(linear_score, intercept=self.intercept, coef=self.coef)


def linear_score(x: list[float], intercept: float, coef: list[float]) -> float:
    """The intercept plus the dot product of the coefficients and the row ``x``."""
    return intercept + dot(coef, x)
