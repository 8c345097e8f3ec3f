"""Learning from batches, for the estimators that need only moments."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from rocfront.core.arrays import Array, Floats
from rocfront.core.errors import InputError, TooFewRowsError, UnattainableError
from rocfront.core.moments import Moments, class_moments
from rocfront.core.objectives import Objective
from rocfront.estimators.base import Classifier, all_or_nothing, require_rows
from rocfront.estimators.labels import codes_of, distinct, require_two


class MomentClassifier(Classifier):
    """A classifier that needs only each class's moments, and so can learn from batches."""

    _seen: dict[Any, Moments]

    def _solve(self, moments: list[Moments]) -> None:
        """Fit to the moments: (negative, positive), or in the order of ``classes_`` when there are more."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        """Refuse bad parameters, even while there is too little data to use them."""
        raise NotImplementedError

    def _check_moments_suffice(self) -> None:
        """Refuse an objective that cannot be met without the rows."""

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``, each counted ``sample_weight`` times."""
        self._check_parameters()
        sample = self._sample(X, y, sample_weight)
        self._seen = dict(zip(self._by_role(self.classes_.tolist()), sample.moments, strict=True))
        self._solve(sample.moments)
        self._keep(self._fit, sample)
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
        self._check_moments_suffice()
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
            self._solve(require_rows(order, [seen.get(label) for label in order]))
        except (TooFewRowsError, UnattainableError) as reason:
            for name in ("_fit", "rule_"):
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
        return other._resolved()

    def _resolved(self) -> Self:
        """Fit again to the moments seen so far."""
        self._check_parameters()
        self._check_moments_suffice()
        self._set_classes(self.classes_)
        self._solve([self._seen[label] for label in self._by_role(self.classes_.tolist())])
        return self
