"""What a recipe is, and the two simplest: one learner in one basis, and a score that is already made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, ClassVar, TypeVar

import numpy as np

from rocfront.core.decisions.objective import Minimax, Objective
from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.errors import UnattainableError
from rocfront.core.ground.progress import tracked
from rocfront.core.ground.threads import thread_map
from rocfront.core.learning.bases.basis import Basis, LinearBasis
from rocfront.core.learning.cohort import Cohort, Exclusion
from rocfront.core.learning.learners.learner import Fit, Learner
from rocfront.core.learning.rows import Rows, Sample
from rocfront.core.learning.selection import Selection
from rocfront.core.learning.splitters import Fold
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Scorer

Result = TypeVar("Result")

# With fewer rows, threads would spend longer waiting for the interpreter than computing.
_ROWS_FOR_THREADS = 1000


@dataclass(frozen=True, eq=False)
class Task:
    """What a recipe is given: rows to fit, and folds in which to fit again."""

    aim: Objective
    fitting: Cohort
    exclusion: Exclusion
    trial: Cohort
    """The rows that the folds number, followed by unseen rows, which every fit scores and none may learn from."""
    folds: list[Fold]
    tried: int
    """How many of the fitting rows are in ``trial``."""

    @cached_property
    def sample(self) -> Sample:
        """The fitting rows that are in memory."""
        return self.fitting.as_sample()

    @cached_property
    def rows(self) -> Rows:
        """All the fitting rows."""
        return self.fitting.columns.every_row(self.fitting.places, self.sample, self.exclusion)

    @cached_property
    def features(self) -> Any:
        """Those of ``trial``, as the final fit sees them."""
        return self.trial.encoded(self.fitting)

    def fold_rows(self, fold: Fold) -> tuple[Sample, Array]:
        """A fold's training rows, and the features of all of ``trial`` in their encoding."""
        train = self.trial[fold.train]
        X = self.trial.encoded(train)
        return Sample(X[fold.train], train.codes, train.weights), X

    def each_fold(self, function: Callable[[Fold], Result], *, slow: bool = False) -> list[Result]:
        mapper = thread_map if slow or len(self.trial) >= _ROWS_FOR_THREADS else map
        return list(tracked(mapper(function, self.folds), "Cross-validating", len(self.folds)))


@dataclass(frozen=True, eq=False)
class Trained:
    fit: Fit
    fold_scores: list[Floats]
    """For each fold, the scores of all the trial's rows by the fit that left that fold out."""
    selection: Selection | None = None


class Recipe:
    """A way to make a score from rows."""

    selects: ClassVar[bool] = False
    """Whether it needs folds to make its score, not only to have it judged."""
    learns: ClassVar[bool] = True
    exact: ClassVar[bool] = False
    """Whether its scores are given, and so carry no rounding of ours."""

    @property
    def most_rows(self) -> int:
        """How many rows cross-validation uses at most, so that its time does not grow with the table."""
        return Basis.most_rows

    @property
    def features_per_column(self) -> int:
        return 1

    def train(self, task: Task) -> Trained:
        raise NotImplementedError


@dataclass(frozen=True)
class Single(Recipe):
    """One learner in one basis."""

    basis: Basis
    learner: Learner

    @property
    def most_rows(self) -> int:
        return self.basis.most_rows

    @property
    def features_per_column(self) -> int:
        return self.basis.features_per_column

    @property
    def needs_moments_alone(self) -> bool:
        return self.learner.needs_moments_alone and isinstance(self.basis, LinearBasis)

    def describe(self) -> str:
        return f"{self.basis.describe()}: {self.learner.describe()}"

    def fit(self, rows: Rows, aim: Objective) -> Fit:
        feature_map, features = self.basis.features(rows)
        fit = self.learner.fit(features, aim)
        return replace(fit, scorer=feature_map.pull_back(fit.scorer))

    def train(self, task: Task) -> Trained:
        def scores(fold: Fold) -> Floats:
            return scores_in_fold([self], task, fold)[0]

        return Trained(self.fit(task.rows, task.aim), task.each_fold(scores, slow=self.basis.is_slow))


def scores_in_fold(recipes: Sequence[Single], task: Task, fold: Fold) -> Floats:
    """For each recipe, the trial's scores by its fit to a fold. Neighbours in one basis share their features."""
    rows, X = task.fold_rows(fold)
    scores = []
    for basis, members in groupby(recipes, key=lambda recipe: recipe.basis):
        features = basis.learn(rows)(X)
        mapped = rows.with_columns(features[fold.train])
        for recipe in members:
            try:
                scores.append(recipe.learner.fit(mapped, task.aim).scorer(features))
            except UnattainableError:  # A limit that all the rows allow may be just beyond a fold's model.
                scores.append(recipe.learner.fit(mapped, Minimax()).scorer(features))
    return np.array(scores)


@dataclass(frozen=True, eq=False)
class Given(Recipe):
    """A score that is already made."""

    scorer: Scorer

    learns = False

    def train(self, task: Task) -> Trained:
        return Trained(Fit(self.scorer), [])


class BareScores(Given):
    """The one column is the score, or with ``sign`` -1 its reverse."""

    exact = True

    def __init__(self, sign: float = 1.0) -> None:
        super().__init__(Linear(0.0, np.array([sign])))
