"""Fitting, scoring and cross-validating someone else's estimator, on rows that we never convert."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from rocfront.core.arrays import Array, Floats, Ints, finite
from rocfront.core.errors import InputError, RocfrontWarning, TooFewRowsError
from rocfront.core.objectives import Cap
from rocfront.core.scorers import Scorer
from rocfront.core.validation import Data, Scale, Validation
from rocfront.estimators.auto import AutoClassifier


def decider(estimator: Any, *, thaw: bool = False) -> Any:
    """The estimator whose score is this one's: within pipelines and searches, but not within ensembles.

    What is frozen is the user's own object, never a copy, so only a caller that changes nothing may ``thaw`` it.
    """
    if isinstance(estimator, FrozenEstimator):
        return decider(estimator.estimator, thaw=True) if thaw else estimator
    if _is_search(estimator):
        return decider(estimator.estimator, thaw=thaw)
    return decider(estimator.steps[-1][1], thaw=thaw) if isinstance(estimator, Pipeline) else estimator


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")


def _groups_keyword(estimator: Any) -> str | None:
    """The keyword by which ``fit`` takes groups, if it does."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (keyword := _groups_keyword(last)) and f"{name}__{keyword}"
    return "groups" if _is_search(estimator) or has_fit_parameter(estimator, "groups") else None


class Foreign(Scorer, frozen=True):
    """Any classifier's score, facing the positive label."""

    estimator: Any
    positive: int

    def raw(self, X: Any) -> Floats:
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


class Job:
    """An unfitted estimator and the user's own X, which is sliced and never converted."""

    def __init__(self, estimator: Any, X: Any, labels: Array, data: Data, groups: Array | None, positive: int) -> None:
        self.estimator, self.X, self.labels = estimator, X, labels
        self.data, self.groups, self.positive = data, groups, positive

    def take(self, rows: Ints) -> Any:
        if isinstance(self.X, list):
            return [self.X[row] for row in rows]
        return self.X.take(rows) if hasattr(self.X, "take") and not isinstance(self.X, np.ndarray) else self.X[rows]

    def fitted(self, rows: Ints) -> Any:
        if len(np.unique(self.data.codes[rows])) < 2:
            raise TooFewRowsError("The held-out groups hold every row of one class. Lower holdout, or add groups.")
        keyword = _groups_keyword(self.estimator)
        groups = {keyword: self.groups[rows]} if keyword and self.groups is not None else {}
        return clone(self.estimator).fit(self.take(rows), self.labels[rows], **groups)

    def scores(self, fitted: Any, rows: Ints) -> Floats:
        return Foreign(0.0, fitted, self.positive)(self.take(rows))

    def train(self, rows: Ints, objective: Cap) -> tuple[Any, Validation | None, Scale]:
        """The estimator fitted to ``rows``, their out-of-fold scores, and the scale that links the two."""
        fitted, data = self.fitted(rows), self.data.subset(rows)
        if isinstance(fitted, AutoClassifier) and fitted.objective == objective:
            # It has cross-validated itself already, with the choice of candidates repeated for each fold.
            trained = fitted._trained
            moved = fitted._fit.scorer.intercept - trained.fit.scorer.intercept
            return fitted, trained.validation, replace(trained.scale, centre=trained.scale.centre + moved)
        validation = None
        if data.splittable:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RocfrontWarning)  # The fit to all the rows has had its say.
                by_fold = data.each_fold(lambda train: self.scores(self.fitted(rows[train]), rows))
            validation = Validation.of(data, by_fold, objective)
        return fitted, validation, Scale.of(self.scores(fitted, rows), data.codes, objective)
