"""What every estimator shares: validation, the direction of the score, and all-or-nothing fitting."""

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rocfront.core.arrays import Array, Floats, as_weights
from rocfront.core.errors import InputError, TooFewRowsError, UnattainableError
from rocfront.core.moments import ClassMoments, Moments, class_moments
from rocfront.core.objectives import Objective
from rocfront.core.sample import Sample
from rocfront.core.scorers import Linear, Scorer
from rocfront.estimators.labels import codes_of, distinct, positive_index, require_two

Arguments = ParamSpec("Arguments")
Estimator = TypeVar("Estimator", bound="Classifier")


def all_or_nothing(
    method: Callable[Concatenate[Estimator, Arguments], Estimator],
) -> Callable[Concatenate[Estimator, Arguments], Estimator]:
    """Leave the estimator as it was if ``method`` fails, so a refused call loses nothing."""

    @wraps(method)
    def guarded(self: Estimator, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Estimator:
        before = dict(vars(self))
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return guarded


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier whose ``_scorer`` points to the positive label, while its public face points to ``classes_[1]``."""

    objective: Objective | None
    pos_label: Any
    classes_: Array
    _scorer: Scorer
    _positive: int
    _multi_class = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._multi_class
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_scorer")

    def decision_function(self, X: ArrayLike) -> Floats:
        """The score of each row: above zero for ``classes_[1]``."""
        rows = self._rows(X)
        return self._facing_second_class(self._scorer(rows))

    def predict(self, X: ArrayLike) -> Array:
        """The label of each row."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    @property
    def coef_(self) -> Floats:
        """The (1, d) coefficients of a linear rule in the user's units, pointing to ``classes_[1]``."""
        return self._sign * self._linear("coef_").coef[None]

    @property
    def intercept_(self) -> Floats:
        """The (1,) intercept that goes with ``coef_``."""
        return self._sign * np.array([self._linear("intercept_").intercept])

    def _linear(self, name: str) -> Linear:
        check_is_fitted(self)
        if not isinstance(self._scorer, Linear):
            raise AttributeError(f"Only a linear rule has {name}, and this one is not linear.")
        return self._scorer

    @property
    def _sign(self) -> float:
        check_is_fitted(self)
        return 1.0 if self._positive else -1.0

    def _facing_second_class(self, scores: Floats) -> Floats:
        # A score of exactly 0 is negative, whichever of the two labels that is.
        return scores if self._positive else np.where(scores == 0, np.finfo(np.float64).tiny, -scores)

    def _rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64)

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_") or name in ("_scorer", "_waiting", "_declared")]:
            delattr(self, name)

    def _validated(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, *, reset: bool = True
    ) -> tuple[Array, Array, Floats | None]:
        # The moments show a NaN, so there is no need for a pass that looks for one.
        rows, labels = validate_data(self, X, y, reset=reset, dtype="numeric", ensure_all_finite=False)
        return rows, labels, as_weights(sample_weight, len(rows))

    def _set_classes(self, classes: Array) -> None:
        require_two(classes, at_most=not self._multi_class)
        self.classes_ = classes
        if len(classes) > 2 and (self.objective is not None or self.pos_label is not None):
            raise InputError(
                f"objective and pos_label are for two classes, and y has {len(classes)}. "
                "Leave them out, or fit on y == label."
            )
        self._positive = positive_index(classes, self.pos_label)

    def _sample(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Sample:
        """Start a fit: the rows, checked, with code 1 for the positive class."""
        self._forget()
        rows, labels, weights = self._validated(X, y, sample_weight)
        if weights is not None and not weights.any():
            raise InputError("Every sample weight is zero; some rows of each class must count.")
        self._set_classes(distinct(labels))
        codes = codes_of(labels, self.classes_)
        sample = Sample(rows, codes if self._positive else 1 - codes, weights, len(self.classes_))
        _require_rows(self._by_role(self.classes_.tolist()), sample.class_moments())
        return sample

    def _by_role(self, by_label: list[Any]) -> list[Any]:
        """Reorder per-class values between the order of ``classes_`` and (negative, positive)."""
        return by_label if self._positive else by_label[::-1]


def _require_rows(labels: list[Any], moments: ClassMoments) -> list[Moments]:
    for label, found in zip(labels, moments, strict=True):
        if (count := found.count or 0 if found else 0) <= 1:
            raise TooFewRowsError(
                f"The class {label!r} has {count:g} sample{'' if count == 1 else 's'}, and each class needs more "
                "than 1. Weights are frequencies, so a class's must sum to more than 1."
            )
    return [found for found in moments if found]


class MomentClassifier(Classifier):
    """A classifier that needs only each class's moments, and so can learn from batches."""

    _seen: dict[Any, Moments]

    def _solve(self, moments: list[Moments]) -> None:
        """Fit to the moments: (negative, positive), or in the order of ``classes_`` when there are more."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        """Refuse bad parameters, even while there is too little data to use them."""
        raise NotImplementedError

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``, each counted ``sample_weight`` times."""
        self._check_parameters()
        moments = self._sample(X, y, sample_weight).moments
        self._seen = dict(zip(self._by_role(self.classes_.tolist()), moments, strict=True))
        self._solve(moments)
        return self

    @all_or_nothing
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch, which may hold a single class. The result is that of ``fit`` on all batches together.

        ``classes`` is optional; once given, other labels are refused. Until the batches allow a rule, they
        are kept and ``predict`` says what is lacking.
        """
        self._check_parameters()
        first = not hasattr(self, "classes_")
        rows, labels, weights = self._validated(X, y, sample_weight, reset=first)
        present = distinct(labels)
        self._admit(present, classes, first=first)
        seen = {} if first else dict(self._seen)
        batch = class_moments(rows, codes_of(labels, present), len(present), weights)
        for label, moments in zip(present.tolist(), batch, strict=True):
            if moments:
                seen[label] = seen[label].merge(moments) if label in seen else moments
        self._seen = seen
        try:
            if len(self.classes_) < 2:
                raise TooFewRowsError(f"The batches so far hold one class, {self.classes_.tolist()[0]!r}.")
            self._set_classes(self.classes_)
            order = self._by_role(self.classes_.tolist())
            self._solve(_require_rows(order, [seen.get(label) for label in order]))
        except (TooFewRowsError, UnattainableError) as reason:
            for name in ("_scorer", "rule_"):
                self.__dict__.pop(name, None)
            self._waiting = str(reason)
        return self

    def _admit(self, present: Array, classes: ArrayLike | None, *, first: bool) -> None:
        """Bring ``classes_`` up to date with a batch's labels."""
        self._declared = classes is not None or (not first and getattr(self, "_declared", False))
        known = [] if first else self.classes_.tolist()
        if classes is not None:
            self.classes_ = np.unique(classes)
            require_two(self.classes_, at_most=not self._multi_class)
        elif not self._declared:
            if known and isinstance(known[0], str) != isinstance(present.tolist()[0], str):
                raise InputError(f"This batch's labels, {present.tolist()}, are not of the same type as {known}.")
            self.classes_ = present if first else np.union1d(self.classes_, present)
        if strangers := [label for label in [*present.tolist(), *known] if label not in self.classes_.tolist()]:
            raise InputError(f"The label {strangers[0]!r} is not among the classes, {self.classes_.tolist()}.")

    def _rows(self, X: ArrayLike) -> Floats:
        if not self.__sklearn_is_fitted__() and hasattr(self, "_waiting"):
            raise NotFittedError(f"There is no rule yet. {self._waiting}")
        return super()._rows(X)

    def with_objective(self, objective: Objective | None) -> Self:
        """A fitted copy that meets another objective. It needs no data."""
        check_is_fitted(self)
        other = copy.copy(self)
        other.objective = objective
        other._check_parameters()
        other._set_classes(self.classes_)
        other._solve([self._seen[label] for label in other._by_role(self.classes_.tolist())])
        return other
