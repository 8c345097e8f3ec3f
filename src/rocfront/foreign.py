"""Another library's classifier as a recipe and a score. Its input is sliced by rows, and never converted."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from rocfront.core.ground.arrays import Array, Floats, Ints, finite, part_of
from rocfront.core.ground.errors import InputError, RocfrontWarning
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.progress import tracked
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import CrossFitted, Recipe, Task
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.examples import Examples, FeatureSource
from rocfront.core.splitting.splitters import Fold


def decider(estimator: Any, *, thaw: bool = False) -> Any:
    """The estimator that produces the score, found inside pipelines and searches but not inside ensembles.

    A frozen estimator is the user's own object, so only a caller that changes nothing may look inside it with ``thaw``.
    """
    if isinstance(estimator, FrozenEstimator):
        return decider(estimator.estimator, thaw=True) if thaw else estimator
    if _is_search(estimator):
        return decider(estimator.estimator, thaw=thaw)
    return decider(estimator.steps[-1][1], thaw=thaw) if isinstance(estimator, Pipeline) else estimator


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")


def _groups_keywords(estimator: Any) -> list[str]:
    """The keywords by which ``fit`` takes groups, one for each step that does. With metadata routing, each is asked."""
    steps = [(name, step) for name, step in getattr(estimator, "steps", ()) if hasattr(step, "fit")]
    of_steps = [f"{name}__{keyword}" for name, step in steps for keyword in _groups_keywords(step)]
    takes_them = has_fit_parameter(estimator, "groups")
    if not get_config()["enable_metadata_routing"]:
        return ["groups"] if takes_them or _is_search(estimator) else of_steps

    if takes_them and hasattr(estimator, "set_fit_request"):
        estimator.set_fit_request(groups=True)
    return ["groups"] if get_routing_for_object(estimator).consumes("fit", ["groups"]) else []


@dataclass(frozen=True, eq=False)
class Untouched(FeatureSource):
    """A source of features that passes on the user's own ``X``, of whatever type."""

    X: Any

    def encode(self, train: Examples, shown: Ints) -> Any:
        """The rows ``shown`` of ``X``, in its own type. Nothing is learnt from ``train``."""
        return self._rows(shown)

    def _rows(self, shown: Ints) -> Any:
        if isinstance(self.X, list):
            return [self.X[row] for row in shown]
        if hasattr(self.X, "take") and not isinstance(self.X, np.ndarray):
            return self.X.take(shown)
        return self.X[shown]

    def raw(self, shown: Ints) -> Array:
        """Numbers as they are, and any other column as a code for each value. A sparse matrix gives no column."""
        if sparse.issparse(self.X):
            return np.empty((len(shown), 0))

        rows = self._rows(shown)
        cells = np.asarray(rows, dtype=object if isinstance(rows, list) else None).reshape(len(shown), -1)
        return cells if cells.dtype.kind in "biuf" else np.column_stack(list(map(_as_numbers, cells.T)))


def _as_numbers(cells: Array) -> Array:
    with suppress(TypeError, ValueError):
        return cells.astype(float)
    return np.unique(list(map(str, cells)), return_inverse=True)[1]


@stored("foreign-score")
@dataclass(frozen=True, eq=False)
class ForeignScore(Scorer):
    """A fitted classifier's score, facing the label at ``positive`` among its classes."""

    estimator: Any
    positive: int

    def __call__(self, X: Any) -> Floats:
        """Each row's score: from ``decision_function`` if there is one, or else from the probabilities."""
        estimator = self.estimator
        if hasattr(estimator, "decision_function"):
            scores = np.ravel(estimator.decision_function(X)) * (2 * self.positive - 1)
        elif hasattr(decider(estimator, thaw=True), "predict_joint_log_proba"):
            # Naive Bayes, whose probabilities round to 1.
            logs = estimator.predict_log_proba(X)
            scores = np.clip(logs[:, self.positive] - logs[:, 1 - self.positive], -1e100, 1e100)
        elif hasattr(estimator, "predict_proba"):
            scores = np.asarray(estimator.predict_proba(X))[:, self.positive]
        else:
            raise InputError(f"{type(estimator).__name__} has neither decision_function nor predict_proba.")
        return finite("The estimator's score", scores)


@dataclass(frozen=True, eq=False)
class ForeignRecipe(Recipe):
    """Fresh copies of ``estimator``. ``labels`` and ``groups`` have one entry for each row of the columns."""

    estimator: Any
    labels: Array | None = None
    """The labels to fit to. By default they are the class codes 0 and 1."""
    groups: Array | None = None
    positive: int = 1
    params: Mapping[str, Any] = field(default_factory=dict)
    """Keywords for the estimator's ``fit``. Any that has an entry for each of the ``labels`` is cut to the rows."""

    def train(self, task: Task) -> CrossFitted:
        """Fit a clone of the estimator to all the training rows, and another in each fold for out-of-fold scores."""

        def scores(fold: Fold) -> Floats:
            train = task.cv_rows[fold.train]
            return self._fitted(train)(task.cv_rows.encoded(train))

        final = self._fitted(task.train)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RocfrontWarning)  # The fit to all the rows has already warned.
            # One at a time: a foreign estimator may use the cores itself, and may not be safe in threads.
            fold_scores = [scores(fold) for fold in tracked(task.folds, "Cross-validating", len(task.folds))]
        return CrossFitted(FittedScore(final), fold_scores)

    def _fitted(self, rows: Examples) -> ForeignScore:
        estimator = clone(self.estimator, safe=False)
        labels = rows.codes if self.labels is None else self.labels[rows.places]
        keywords = [] if self.groups is None else _groups_keywords(estimator)
        groups = dict.fromkeys(keywords, part_of(self.groups, rows.places))
        params = {name: self._of_rows(value, rows.places) for name, value in self.params.items()}
        estimator.fit(rows.encoded(rows), labels, **groups, **params)
        return ForeignScore(estimator, self.positive)

    def _of_rows(self, value: Any, places: Ints) -> Any:
        is_an_array = isinstance(value, list) or bool(getattr(value, "shape", ()))
        has_every_row = is_an_array and self.labels is not None and len(value) == len(self.labels)
        return np.asarray(value)[places] if has_every_row else value


def entrant(method: Any) -> Recipe:
    """A classifier as a recipe for ``compare``. It must give scores, and must not be frozen."""
    if isinstance(method, FrozenEstimator):
        raise InputError(
            "A comparison fits each method on every split, and a frozen estimator may have seen the test rows."
        )
    if not hasattr(method, "fit") or not (hasattr(method, "decision_function") or hasattr(method, "predict_proba")):
        raise InputError(
            f"A method is a name, or a classifier with decision_function or predict_proba; got {method!r}."
        )
    return ForeignRecipe(method)
