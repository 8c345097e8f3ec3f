"""What a stack asks of its members."""

from dataclasses import dataclass
from typing import ClassVar

from rocfront.core.learning.recipe import CrossFitted, Recipe, Single, Task

_FEW_ROWS = 4000


class Member(Recipe):
    basis: ClassVar[str]

    def describe(self) -> str:
        raise NotImplementedError

    def suits(self, task: Task) -> bool:
        return True


@dataclass(frozen=True)
class LogisticMember(Member):
    single: Single

    @property
    def basis(self) -> str:  # type: ignore[override]
        return self.single.basis.name

    def describe(self) -> str:
        return f"{self.basis}: logistic"

    def train(self, task: Task) -> CrossFitted:
        return self.single.tuned(task).train(task)


class KernelLogisticMember(LogisticMember):
    """On few rows it draws a sharper boundary than kernel ridge, which is pulled by rows far from the boundary."""

    def suits(self, task: Task) -> bool:
        return not task.has_directions and task.tried <= _FEW_ROWS
