"""The threshold under a limit: placed by ``fit_rule`` on out-of-fold scores, which can be kept for another limit."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.guarantees import CrossValidated
from rocfront.core.deciding.named import Minimax
from rocfront.core.deciding.objective import Objective
from rocfront.core.deciding.quota import TooFewToCertifyError
from rocfront.core.fitting.fit_rule import fit_rule
from rocfront.core.fitting.validation_size import rows_to_keep
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.errors import InputError, RocfrontWarning, TooFewRowsError, UnattainableError
from rocfront.core.ground.keys import Keys
from rocfront.core.ground.pickling import stored
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import CrossFitted, Recipe, Task
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.examples import Examples, Matrix
from rocfront.core.splitting.reservoir import sample_size, sampled_matrix
from rocfront.core.splitting.rows import Sample
from rocfront.core.splitting.splitters import Fold, RandomSplitter, Splitter
from rocfront.infer.dependence import with_dependence

Threshold: TypeAlias = Literal["auto", "model"]

THRESHOLDS = ("auto", "model")
GUARANTEE = CrossValidated()

_OUT_OF_FOLD = "Under a limit, the threshold is placed on out-of-fold scores."
_OR_THE_MODEL = 'pass threshold="model" for the method\'s own threshold, which often breaks the limit.'


def no_scores(objective: Objective) -> InputError:
    """The error to raise when a limit is asked of an estimator that has neither rows nor out-of-fold scores."""
    return InputError(
        f"{_OUT_OF_FOLD} There are none for {objective.promise()}: only fit makes them, from rows in memory and "
        f"under a limit. Call fit with this objective, or {_OR_THE_MODEL}"
    )


def require_unweighted(weights: Floats | None) -> None:
    """Refuse weights other than 0 and 1, since the limit's test counts independent rows."""
    if weights is not None and not np.isin(weights, (0, 1)).all():
        raise InputError(
            f"{_OUT_OF_FOLD} Their test counts independent rows, and cannot count sample_weight. "
            f"Give each observation a row of its own, or {_OR_THE_MODEL}"
        )


@contextmanager
def offering_the_model() -> Iterator[None]:
    """Name ``threshold="model"`` in any refusal for too few rows."""
    try:
        yield
    except TooFewToCertifyError as error:
        raise TooFewToCertifyError(error.fact, f"Loosen the limit, fit on more rows, or {_OR_THE_MODEL}") from None
    except TooFewRowsError as error:
        raise TooFewRowsError(f"{_OUT_OF_FOLD} {error} Or {_OR_THE_MODEL}") from None


@dataclass(frozen=True, eq=False)
class Refits(Recipe):
    """A score that is already fitted to all the rows, and the way to fit it again in each fold."""

    scorer: Scorer
    refit: Callable[[Sample, Objective], Scorer]
    fold_rows: int
    """How many rows the folds share at most."""

    @property
    def most_rows(self) -> int:
        """The estimator's limit on the rows for cross-validation."""
        return self.fold_rows

    def train(self, task: Task) -> CrossFitted:
        """Return the score as it is, with each fold's scores."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RocfrontWarning)  # The fit to all the rows has its own say.
            # One at a time: a user's regressor or kernel may not be safe in threads.
            fold_scores = [self._scores(task, fold) for fold in task.folds]
        return CrossFitted(FittedScore(self.scorer), fold_scores)

    def _scores(self, task: Task, fold: Fold) -> Floats:
        rows, X = task.fold_rows(fold)
        try:
            scorer = self.refit(rows, task.objective)
        except UnattainableError:  # A limit that all the rows allow may be just beyond a fold's model.
            scorer = self.refit(rows, Minimax())
        return scorer(X)


@stored("out-of-fold")
@dataclass(frozen=True, eq=False)
class OutOfFold:
    """What cross-validation gave for a bounded sample of the rows: their labels and scores, and no features."""

    scorer: Scorer
    """The fit to all the rows, to which the scores belong."""
    codes: Array
    keys: Keys
    groups: Keys | None
    order: Ints | None
    table_totals: tuple[float, ...]
    key_limits: tuple[int, ...]
    final: Floats
    """Each row's score by ``scorer``."""
    fold_scores: list[Floats]
    """For each fold, every row's score by the fit that left that fold out."""
    fold_tests: list[Ints]
    """For each fold, the rows that it left out."""

    def decide(self, objective: Objective) -> Decision:
        """The decision that keeps another limit. The pipeline runs again on the scores, and nothing is fitted."""
        places = np.arange(len(self.codes))
        examples = Examples(
            self.codes,
            source=Matrix(self.final[:, None]),
            places=places,
            keys=self.keys,
            groups=self.groups,
            order=self.order,
            table_totals=self.table_totals,
            key_limits=self.key_limits,
        )
        folds = [Fold(np.delete(places, test), test) for test in self.fold_tests]

        with offering_the_model():
            rule = fit_rule(examples, _SameScores(self.fold_scores), objective, GUARANTEE, _SameFolds(examples, folds))
        return rule.decision


def cross_validate(recipe: Refits, sample: Sample, objective: Objective, seed: int) -> tuple[Decision, OutOfFold]:
    """The decision that keeps the objective's limit out of fold, and the scores on which it was placed."""
    if sample.weights is not None:
        sample = sample[sample.weights > 0]
    size = sample_size(sample.X.shape[1], rows_to_keep(objective, GUARANTEE))
    examples = with_dependence(sampled_matrix(Matrix(sample.X), sample.codes, seed, None, size))

    with offering_the_model():
        rule = fit_rule(examples, recipe, objective, GUARANTEE, RandomSplitter())

    validation = rule.scores.validation
    assert validation is not None
    cv_rows = validation.cv_rows
    scores = OutOfFold(
        scorer=recipe.scorer,
        codes=cv_rows.codes,
        keys=cv_rows.keys,
        groups=cv_rows.groups,
        order=cv_rows.order,
        table_totals=cv_rows.table_totals,
        key_limits=cv_rows.key_limits,
        final=validation.final,
        fold_scores=validation.carried,
        fold_tests=[fold.test for fold in validation.folds],
    )
    return rule.decision, scores


@dataclass(frozen=True, eq=False)
class _SameScores(Recipe):
    """The scores of an earlier cross-validation, for examples whose one column is the final score."""

    fold_scores: list[Floats]

    def train(self, task: Task) -> CrossFitted:
        return CrossFitted(FittedScore(Linear(0.0, np.ones(1))), self.fold_scores)


@dataclass(frozen=True, eq=False)
class _SameFolds(Splitter):
    """The rows and folds of an earlier cross-validation."""

    examples: Examples
    earlier: list[Fold]

    def folds(self, examples: Examples) -> tuple[Examples, list[Fold]]:
        return self.examples, self.earlier
