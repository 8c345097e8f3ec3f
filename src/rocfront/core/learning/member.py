"""What a stack asks of its members."""

from dataclasses import dataclass
from typing import ClassVar

from rocfront.core.learning.recipe import Recipe, Single, Task, Trained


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

    def train(self, task: Task) -> Trained:
        return self.single.tuned(task).train(task)
