"""Learning from batches, for the estimators that need only moments."""

import copy
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Array, Floats, as_weights, is_dask
from rocfront.core.ground.errors import InputError, TooFewRowsError, UnattainableError
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.measuring.moments import Moments, class_moments
from rocfront.estimators.base import Classifier, all_or_nothing, require_rows
from rocfront.estimators.labels import codes_of, distinct, require_two
from rocfront.estimators.partitions import each_partition
from rocfront.estimators.thresholds import no_scores


class MomentClassifier(Classifier):
    """A classifier that needs only each class's moments, and so can learn from batches."""

    _seen: dict[Any, Moments]

    def _solve(self, moments: list[Moments]) -> FittedScore:
        """Fit to the moments: (negative, positive), or in the order of ``classes_`` when there are more."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        """Refuse bad parameters, even while there is too little data to use them."""
        raise NotImplementedError

    def _check_moments_suffice(self) -> None:
        """Refuse an objective that cannot be met without the rows."""
        if self._cross_validates():
            raise no_scores(self._stated_objective())

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``, each counted ``sample_weight`` times. Dask's rows stay where they are."""
        self._check_parameters()
        if is_dask(X):
            return self._fit_partitions(X, y, sample_weight)
        sample = self._sample(X, y, sample_weight)
        self._seen = dict(zip(self._by_role(self.classes_.tolist()), sample.moments, strict=True))
        self._keep(self._solve(sample.moments), sample)
        return self

    def _fit_partitions(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> Self:
        self._check_moments_suffice()
        self._forget()
        batches = each_partition(_checked_batch, X, y, sample_weight)
        validate_data(self, X._meta if hasattr(X, "columns") else np.empty((1, X.shape[1])), skip_check_array=True)
        self.classes_ = np.unique(np.concatenate([present for present, _ in batches]))
        self._seen = reduce(_merged, (moments for _, moments in batches))
        return self._resolved()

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
        are kept and ``predict`` says what is lacking. Batches leave no rows to fold, so a limit takes
        ``threshold="model"``.
        """
        self._check_parameters()
        self._check_moments_suffice()
        first = not hasattr(self, "classes_")
        rows, labels, weights = self._validated(X, y, sample_weight, reset=first)
        present = distinct(labels)
        self._admit(present, classes, first=first)
        self._out_of_fold = None
        self._seen = _merged({} if first else self._seen, _by_label(rows, labels, present, weights))
        try:
            if len(self.classes_) < 2:
                raise TooFewRowsError(f"The batches so far hold one class, {self.classes_.tolist()[0]!r}.")
            self._resolved()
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
        strangers = [label for label in [*present.tolist(), *known] if label not in self.classes_.tolist()]
        if strangers:
            raise InputError(f"The label {strangers[0]!r} is not among the classes, {self.classes_.tolist()}.")

    def _rows(self, X: ArrayLike) -> Floats:
        if not self.__sklearn_is_fitted__() and hasattr(self, "_waiting"):
            raise NotFittedError(f"There is no rule yet. {self._waiting}")
        return super()._rows(X)

    def with_objective(self, objective: Objective | None) -> Self:
        """A fitted copy that meets another objective. It needs no data.

        A limit keeps the fitted direction, and is placed on the out-of-fold scores of a ``fit`` under a limit.
        Any other objective, and any under ``threshold="model"``, is solved again from the moments.
        """
        check_is_fitted(self)
        other = copy.copy(self)
        other.objective = objective
        if other._cross_validates() and self._out_of_fold is not None:
            other._place_again(self._out_of_fold)
            return other
        return other._resolved()

    def _resolved(self) -> Self:
        """Fit again to the moments seen so far."""
        self._check_parameters()
        self._check_moments_suffice()
        labels = self.classes_.tolist()
        if len(labels) > 1:
            require_rows(labels, [self._seen.get(label) for label in labels])
        self._set_classes(self.classes_, lambda label: self._seen[label].count or 1)
        order = self._by_role(self.classes_.tolist())
        moments = require_rows(order, [self._seen.get(label) for label in order])
        self._keep(self._solve(moments))
        return self


def _by_label(rows: Array, labels: Array, present: Array, weights: Floats | None) -> dict[Any, Moments]:
    batch = class_moments(rows, codes_of(labels, present), len(present), weights)
    return {label: moments for label, moments in zip(present.tolist(), batch, strict=True) if moments}


def _checked_batch(X: Any, y: Any, sample_weight: Any) -> tuple[Array, dict[Any, Moments]]:
    rows, labels = check_X_y(X, y, ensure_all_finite=False)
    present = distinct(labels)
    return present, _by_label(rows, labels, present, as_weights(sample_weight, len(rows)))


def _merged(left: dict[Any, Moments], right: dict[Any, Moments]) -> dict[Any, Moments]:
    return left | {label: left[label].merge(moments) if label in left else moments for label, moments in right.items()}
