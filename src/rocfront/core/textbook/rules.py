"""Linear rules with their rates, one at a time or as a curve."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from rocfront.core.ground.arrays import Bools, Floats, as_rows
from rocfront.core.ground.pickling import stored


@stored("rule")
@dataclass(frozen=True, eq=False)
class Rule:
    """Positive where ``x @ coef + intercept > 0``. ``tpr`` and ``tnr`` are the model's, and not guaranteed."""

    coef: Floats
    intercept: float
    tpr: float
    tnr: float

    @property
    def fpr(self) -> float:
        """The false positive rate under the model: ``1 - tnr``."""
        return 1 - self.tnr

    def decision_function(self, X: ArrayLike) -> Floats:
        """The score of each row."""
        return as_rows(X, self.coef.size) @ self.coef + self.intercept

    def predict(self, X: ArrayLike) -> Bools:
        """Whether each row is positive."""
        return self.decision_function(X) > 0


@dataclass(frozen=True, eq=False)
class Curve:
    """Rules by rising ``tnr``: ``coef`` is (n, d) and the other fields are (n,). ``curve[i]`` is a ``Rule``."""

    coef: Floats
    intercept: Floats
    tpr: Floats
    tnr: Floats

    @property
    def fpr(self) -> Floats:
        """Each rule's false positive rate under the model: ``1 - tnr``."""
        return 1 - self.tnr

    def __len__(self) -> int:
        return len(self.tnr)

    def __getitem__(self, i: int) -> Rule:
        return Rule(self.coef[i], float(self.intercept[i]), float(self.tpr[i]), float(self.tnr[i]))
