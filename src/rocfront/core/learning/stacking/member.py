"""The base models of a stack."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rocfront.core.ground.arrays import Floats
from rocfront.core.learning.recipe import CrossFitted, Single, Task
from rocfront.core.splitting.rows import Rows, Sampled

# A Newton step costs rows x features², and the sample's features must fit in memory.
_MOST_EXPANDED_FEATURES = 1000


@dataclass(frozen=True, eq=False)
class Validated:
    """A cross-validated member. Its final fit is put off until the stack has chosen to keep it."""

    out_of_fold: Floats
    """The scores of the task's ``validation`` rows, each by a fit that never saw it."""
    refit: Callable[[Rows], CrossFitted]
    """Makes the final fit to the rows that it is given."""
    fold_scores: list[Floats] | None = None
    """Each fold's log-odds of all the task's ``cv_rows``, if other members may start from them."""


class Member:
    """One of a stack's base models."""

    basis: ClassVar[str]
    most_features: ClassVar[int]
    """How many features the member can fit in reasonable time. With more, they are screened."""
    is_flexible: ClassVar[bool] = True
    """Whether it would gain from more rows than the usual sample."""
    joins: ClassVar[bool] = True
    """Whether it may be combined with other members. If not, it is the whole rule or is left out."""
    is_slow: ClassVar[bool] = False
    """Whether it is only worth fitting once there is some sign that a linear rule is not enough."""

    @property
    def gain_to_replace(self) -> float | None:
        """The standard errors by which a more complex rule must beat this member alone. None if it is never alone."""
        return None

    def describe(self) -> str:
        """The member's name in the table of candidates."""
        raise NotImplementedError

    def is_affordable(self, task: Task) -> bool:
        """Whether the member can fit all the task's features without screening."""
        return len(task.layout.signs) <= self.most_features

    def suits(self, task: Task) -> bool:
        """Whether the member applies to the task, and can keep its constraints."""
        return True

    def improved(self, task: Task, fold_scores: list[Floats]) -> Floats | None:
        """The validation rows' log-odds after a quick try at improving on each fold's, if the member can make one."""
        return None

    def validate(self, task: Task) -> Validated:
        """Fit the member in each of the task's folds."""
        raise NotImplementedError


@dataclass(frozen=True)
class LogisticMember(Member):
    """Logistic regression in one basis, as a member of a stack."""

    single: Single

    most_features = _MOST_EXPANDED_FEATURES // 8
    is_flexible = False

    @property
    def basis(self) -> str:  # type: ignore[override]
        """The name of the basis."""
        return self.single.basis.name

    @property
    def is_slow(self) -> bool:  # type: ignore[override]
        """Whether the basis makes several features of each column."""
        return self.single.features_per_column > 1

    @property
    def gain_to_replace(self) -> float:
        """A linear rule is easier to read than a spline, so it takes more evidence to replace it."""
        return 1.25 if self.single.features_per_column == 1 else 0.5

    def describe(self) -> str:
        """The basis and the method, such as "spline: logistic"."""
        return f"{self.basis}: logistic"

    def is_affordable(self, task: Task) -> bool:
        """Whether the basis makes at most 1,000 features. The linear basis is always affordable."""
        if self.single.features_per_column == 1:
            return True

        X = task.cv_sample.X
        if X.shape[1] > _MOST_EXPANDED_FEATURES:
            return False

        steps = np.array([len(np.unique(column)) - 1 for column in X.T])
        features = np.clip(steps, 1, self.single.features_per_column)
        return bool(features.sum() <= _MOST_EXPANDED_FEATURES)

    def validate(self, task: Task) -> Validated:
        """Tune the ridge once, and fit each fold with it."""
        tuned = self.single.tuned(task)
        fold_scores = task.fold_scores(
            lambda train, layout: tuned.fit(train, task.objective, layout).scorer, slow=tuned.basis.is_slow
        )

        def refit(rows: Rows) -> CrossFitted:
            expands = tuned.features_per_column > 1
            if expands and len(rows.sample) > task.cv_size and not task.has_directions:
                # Every row is still fitted, by passes, but only the features of cv_sample are held in memory.
                rows = Sampled(rows, task.cv_sample)
            return CrossFitted(tuned.fit(rows, task.objective, task.layout), fold_scores)

        return Validated(task.out_of_fold(fold_scores), refit, fold_scores)
