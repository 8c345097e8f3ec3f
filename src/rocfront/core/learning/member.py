"""The base models of a stack."""

from dataclasses import dataclass
from typing import ClassVar

from rocfront.core.learning.recipe import CrossFitted, Recipe, Single, Task

_FEW_ROWS = 4000


class Member(Recipe):
    """A recipe that can be one of a stack's base models."""

    basis: ClassVar[str]

    def describe(self) -> str:
        """The member's name in the table of candidates."""
        raise NotImplementedError

    def suits(self, task: Task) -> bool:
        """Whether the stack should use this member for ``task``."""
        return True


@dataclass(frozen=True)
class LogisticMember(Member):
    """Logistic regression in one basis, as a member of a stack."""

    single: Single

    @property
    def basis(self) -> str:  # type: ignore[override]
        """The name of the basis."""
        return self.single.basis.name

    def describe(self) -> str:
        """The basis and the method, such as "spline: logistic"."""
        return f"{self.basis}: logistic"

    def train(self, task: Task) -> CrossFitted:
        """Tune the ridge once, then fit all the rows and each fold with it."""
        return self.single.tuned(task).train(task)


class KernelLogisticMember(LogisticMember):
    """Kernel logistic regression, which on few rows draws a sharper boundary than kernel ridge."""

    def suits(self, task: Task) -> bool:
        """Whether the rows are few and there are no monotone constraints."""
        return not task.has_directions and task.tried <= _FEW_ROWS
