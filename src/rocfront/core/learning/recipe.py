"""What a recipe is, and the two simplest: one learner in one basis, and a score that is already made."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, ClassVar, TypeVar

import numpy as np

from rocfront.core.deciding.named import Minimax
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints, part_of
from rocfront.core.ground.errors import InputError, UnattainableError
from rocfront.core.ground.keys import LAST_KEY
from rocfront.core.ground.progress import tracked
from rocfront.core.ground.threads import thread_map
from rocfront.core.learning.bases.basis import Basis, FeatureMap, LinearBasis
from rocfront.core.learning.learners.learner import FittedScore, Learner
from rocfront.core.learning.learners.logistic import RESCUE_RIDGE, Logistic
from rocfront.core.learning.learners.penalised import Ridged
from rocfront.core.learning.selection import Selection
from rocfront.core.learning.weights import effective_rows, effective_scales, has_sampling_weights, scaled
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED, ScoredCases
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.examples import Examples, Exclusion, Scoring
from rocfront.core.splitting.feature_layout import FeatureLayout
from rocfront.core.splitting.rows import Rows, Sample
from rocfront.core.splitting.splitters import Fold

Result = TypeVar("Result")

# With fewer rows, threads would spend longer waiting for the interpreter than computing.
_ROWS_FOR_THREADS = 1000
_MOST_LARGE_ROWS, _MOST_LARGE_CELLS = 600_000, 5_500_000
_WORTH_A_PASS = 1.3
_MOST_CELLS_KEPT = 5_000_000


@dataclass(frozen=True, eq=False)
class Task:
    """The input of a recipe: the training rows, and the folds in which to cross-validate.

    ``train`` holds the training rows that are in memory, and ``exclusion`` keeps the holdout out of passes over the
    whole table. Cross-validation may use only ``cv_size`` of the training rows, so that its time is bounded.
    """

    objective: Objective
    train: Examples
    exclusion: Exclusion
    cv_rows: Examples
    """The rows that the folds index, followed by holdout rows, which every fit scores and none may learn from."""
    folds: list[Fold]
    cv_size: int
    """How many of the training rows are in ``cv_rows``."""
    scales: Floats | None = None
    """The factor for each class's weights in the samples and in ``validation``. Encodings use the rows' own weights."""

    def with_effective_weights(self) -> "Task":
        """This task with any sampling weights scaled, so that a learner can read them as numbers of rows."""
        return replace(self, scales=effective_scales(self.train)) if has_sampling_weights(self.train) else self

    @property
    def prior_shift(self) -> float:
        """What ``scales`` add to the log-odds that are learnt."""
        return 0.0 if self.scales is None else math.log(self.scales[POSITIVE] / self.scales[NEGATIVE])

    def _scaled(self, sample: Sample) -> Sample:
        return sample if self.scales is None else scaled(sample, self.scales)

    @cached_property
    def sample(self) -> Sample:
        """The training rows that are in memory."""
        return self._scaled(self.train.as_sample())

    @cached_property
    def rows(self) -> Rows:
        """All the training rows, which may be read from the table on each pass."""
        rows = self.train.source.every_row(self.train, self.sample, self.exclusion)
        return rows if self.scales is None or rows is self.sample else effective_rows(rows)

    @cached_property
    def large_sample(self) -> Sample:
        """As many training rows as the memory limit allows, keeping the rarer class. Drawing them may take a pass."""
        most = min(_MOST_LARGE_ROWS, _MOST_LARGE_CELLS // self.sample.X.shape[1])
        mean_weights = self.train.totals / np.bincount(self.train.codes, minlength=2)
        totals = np.array(self.train.table_totals[:UNLABELLED]) / mean_weights
        wanted = np.minimum(totals, np.maximum(most // 2, most - totals[::-1]))
        if wanted.sum() < _WORTH_A_PASS * len(self.sample):
            return self.sample
        key_limits = np.array([min(int(share * 2**64), LAST_KEY) for share in wanted / totals], np.uint64)
        rows = self.train.source.more_rows(self.train, self.sample, self.exclusion, key_limits)
        return rows if self.scales is None else scaled(rows, effective_scales(rows))

    @cached_property
    def features(self) -> Any:
        """The features of ``cv_rows``, in the final fit's encoding."""
        return self.cv_rows.encoded(self.train)

    @cached_property
    def layout(self) -> FeatureLayout:
        """The feature layout of the final fit's encoding."""
        return self.train.layout()

    @cached_property
    def has_directions(self) -> bool:
        """Whether any fit has a monotone constraint. A fold may choose a column that the final fit does not."""
        layouts = [self.layout]
        if self.train.source.reads_labels:
            layouts += self.each_fold(self.fold_layout)
        return any(layout.signs.any() for layout in layouts)

    @cached_property
    def cv_sample(self) -> Sample:
        """The training rows in ``cv_rows``."""
        if self.cv_size == len(self.train) and self.train.weights is None:
            return self.sample
        some = slice(self.cv_size)
        return self._scaled(Sample(self.features[some], self.cv_rows.codes[some], part_of(self.cv_rows.weights, some)))

    def out_of_fold(self, fold_scores: Sequence[Floats]) -> Floats:
        """Concatenate each fold's scores of its own validation rows, along the last axis."""
        return np.concatenate(
            [scores[..., fold.test] for scores, fold in zip(fold_scores, self.folds, strict=True)], -1
        )

    @cached_property
    def validation(self) -> Examples:
        """The validation rows of all the folds, in the order of ``out_of_fold``."""
        rows = self.cv_rows[np.concatenate([fold.test for fold in self.folds])]
        return rows if self.scales is None else replace(rows, weights=rows.frequencies * self.scales[rows.codes])

    @cached_property
    def fold_of_validation(self) -> Ints:
        """The index of the fold to which each row of ``validation`` belongs."""
        return np.repeat(np.arange(len(self.folds)), [len(fold.test) for fold in self.folds])

    def learnt_from(self, fold: Fold) -> Examples:
        """The rows from which a fold's encoding is learnt.

        These are the fold's training rows. Target encodings of rare levels need more, so they also get the training
        rows outside ``cv_rows``, except any that share a cluster or a stretch of time with the fold's validation rows.
        """
        train = self.cv_rows[fold.train]
        if not self.train.source.cross_fits:
            return train

        in_folds, validation = self.cv_rows[np.arange(self.cv_size)], self.cv_rows[fold.test]
        others = self.train[~np.isin(self.train.places, in_folds.places)]
        is_apart = ~np.isin(others.units, validation.units)
        if others.times is not None and validation.times is not None:
            is_apart &= others.times < validation.times.min()
        elif others.order is not None:
            is_apart &= _lie_between(others, in_folds, fold.train)
        return train.followed_by(others[is_apart])

    def fold_layout(self, fold: Fold) -> FeatureLayout:
        """The feature layout of a fold's encoding."""
        return self.learnt_from(fold).layout()

    def fold_rows(self, fold: Fold) -> tuple[Sample, Array]:
        """A fold's training rows, and the features of all of ``cv_rows`` in its encoding."""
        if fold in self._kept_rows:
            return self._kept_rows[fold]

        train = self.cv_rows[fold.train]
        X = self.cv_rows.encoded(self.learnt_from(fold))
        found = self._scaled(Sample(X[fold.train], train.codes, train.weights)), X
        if X.size * len(self.folds) <= _MOST_CELLS_KEPT:
            self._kept_rows[fold] = found
        return found

    @cached_property
    def _kept_rows(self) -> dict[Fold, tuple[Sample, Array]]:
        """The memo of ``fold_rows``, which each member of a stack asks for."""
        return {}

    def each_fold(self, function: Callable[[Fold], Result], *, slow: bool = False) -> list[Result]:
        """``function(fold)`` for each fold, on threads if it is ``slow`` or the rows are many."""
        mapper = thread_map if slow or len(self.cv_rows) >= _ROWS_FOR_THREADS else map
        return list(tracked(mapper(function, self.folds), "Cross-validating", len(self.folds)))

    def fold_scores(self, fit: Callable[[Sample, FeatureLayout], Scoring], *, slow: bool = False) -> list[Floats]:
        """For each fold, the scores of all ``cv_rows`` by the function that ``fit`` learns from its training rows."""

        def scores(fold: Fold) -> Floats:
            rows, X = self.fold_rows(fold)
            return fit(rows, self.fold_layout(fold))(X)

        return self.each_fold(scores, slow=slow)


def _lie_between(others: Examples, in_folds: Examples, train: Ints) -> Bools:
    """Which of the ``others`` have a row of ``train`` on either side, in the order of the ``cv_size`` rows."""
    assert others.order is not None and in_folds.order is not None
    rising = np.argsort(in_folds.order)
    is_trained = np.concatenate([[True], np.isin(rising, train), [True]])
    before = np.searchsorted(in_folds.order[rising], others.order)
    return is_trained[before] & is_trained[before + 1]


@dataclass(frozen=True, eq=False)
class CrossFitted:
    """A score fitted to all the rows, with what the same recipe gave in each fold."""

    score: FittedScore
    fold_scores: list[Floats]
    """For each fold, the scores of all the task's ``cv_rows`` by the fit that left that fold out."""
    selection: Selection | None = None
    sample: Rows | None = None
    """The rows that the score was fitted to, if those were not all the task's."""
    risks: ScoredCases | None = None
    """Rows with out-of-fold values of the score's ``risk``, if that is not the whole of it."""


class Recipe:
    """A way to make a score from rows."""

    selects: ClassVar[bool] = False
    """Whether the recipe needs folds to select its score, and not only to validate it."""
    learns: ClassVar[bool] = True
    """Whether the score is learnt from the rows. If it is not, every row can serve as holdout."""
    gains_from_rows: ClassVar[bool] = False
    """Whether its score is still much improved by rows beyond those that cross-validation uses."""
    spares_folds: ClassVar[bool] = False
    """Whether it is so slow that it is fitted in only as many folds as give enough validation rows."""

    @property
    def most_rows(self) -> int:
        """How many rows cross-validation uses at most, so that its time does not grow with the table."""
        return Basis.most_rows

    @property
    def given(self) -> Scorer | None:
        """The ready-made score, or None if the recipe learns one."""
        return None

    @property
    def features_per_column(self) -> int:
        """About how many features it makes of each column."""
        return 1

    def train(self, task: Task) -> CrossFitted:
        """Fit a score to the task's rows, and again in each of its folds."""
        raise NotImplementedError


@dataclass(frozen=True)
class Single(Recipe):
    """One learner in one basis."""

    basis: Basis
    learner: Learner

    @property
    def most_rows(self) -> int:
        """The basis's limit on the rows for cross-validation."""
        return self.basis.most_rows

    @property
    def features_per_column(self) -> int:
        """About how many features the basis makes of each column."""
        return self.basis.features_per_column

    @property
    def needs_moments_alone(self) -> bool:
        """Whether the classes' means and covariances of the original columns are enough to fit it."""
        return self.learner.needs_moments_alone and isinstance(self.basis, LinearBasis)

    def describe(self) -> str:
        """The basis and the learner, such as "linear: pareto"."""
        return f"{self.basis.describe()}: {self.learner.describe()}"

    def suits(self, task: Task) -> bool:
        """Whether the learner can keep the monotone constraints or, with none, suits this many features."""
        signs = task.layout.signs
        if task.has_directions:
            return self.learner.within(signs) is not None
        return self.learner.suits(len(signs))

    def tuned(self, task: Task) -> "Single":
        """A copy whose learner's hyperparameters have been chosen on the task's ``cv_sample``."""
        return replace(self, learner=self.learner.tuned(self.basis.features(task.cv_sample)[1].sample))

    def fit(self, rows: Rows, objective: Objective, layout: FeatureLayout) -> FittedScore:
        """Fit the learner to the basis's features, and return the score as a function of the original columns."""
        feature_map, features = self.basis.features(rows)
        fit = self.held_to(layout, feature_map).fit(features, objective)
        return replace(fit, scorer=feature_map.pull_back(fit.scorer))

    def held_to(self, layout: FeatureLayout, feature_map: FeatureMap) -> Learner:
        """The learner with the layout's monotone constraints, raising if it cannot keep them."""
        if not layout.signs.any():
            return self.learner
        learner = self.learner
        if type(learner) is Logistic:
            learner = Ridged((learner.ridge or RESCUE_RIDGE,), learner.standardize)
        held = learner.within(feature_map.signs(layout.signs))
        if held is None:
            raise InputError(f"The method {learner.name} cannot keep a column monotone. Use logistic, or leave it out.")
        return held

    def train(self, task: Task) -> CrossFitted:
        """Fit the basis and the learner to all the training rows, and afresh in each fold.

        In the linear basis, sampling weights are used as they are, which gives the usual estimates for a survey.
        """
        if not isinstance(self.basis, LinearBasis):
            task = task.with_effective_weights()
        score = self.fit(task.rows, task.objective, task.layout)
        fold_scores = task.each_fold(lambda fold: scores_in_fold([self], task, fold)[0], slow=self.basis.is_slow)
        return CrossFitted(score, fold_scores)


def scores_in_fold(recipes: Sequence[Single], task: Task, fold: Fold) -> Floats:
    """Each recipe's scores of ``cv_rows``, by its fit to one fold. Adjacent recipes with one basis share features."""
    rows, X = task.fold_rows(fold)
    layout = task.fold_layout(fold)
    scores = []
    for basis, members in groupby(recipes, key=lambda recipe: recipe.basis):
        feature_map = basis.learn(rows)
        features = feature_map(X)
        mapped = rows.with_columns(features[fold.train])
        for recipe in members:
            learner = recipe.held_to(layout, feature_map)
            try:
                scores.append(learner.fit(mapped, task.objective).scorer(features))
            except UnattainableError:  # A limit that all the rows allow may be just beyond a fold's model.
                scores.append(learner.fit(mapped, Minimax()).scorer(features))
    return np.array(scores)


@dataclass(frozen=True, eq=False)
class Given(Recipe):
    """A score that is already made."""

    scorer: Scorer
    threshold: float | None = None
    """The threshold, if the user supplied that too."""

    learns = False

    @property
    def given(self) -> Scorer:
        """The ready-made score."""
        return self.scorer

    def train(self, task: Task) -> CrossFitted:
        """Return the score as it is, with no fold scores."""
        return CrossFitted(FittedScore(self.scorer, self.threshold), [])
