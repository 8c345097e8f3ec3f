"""What every estimator shares: validation, the direction of the score, and all-or-nothing fitting."""

import math
import numbers
from collections.abc import Callable, Iterable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.named import checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Array, Floats, as_weights, is_dask, refuse_masked, refuse_two_orders
from rocfront.core.ground.errors import InputError, TooFewRowsError, one_of, whole
from rocfront.core.ground.findings import Finding, of_severity, with_feature_names
from rocfront.core.learning.bases.basis import Basis
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.sparse_logistic import as_csr_rows
from rocfront.core.measuring.cases import ScoredCases
from rocfront.core.measuring.moments import ClassMoments, Moments
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Form, Scorer
from rocfront.core.splitting.rows import Sample
from rocfront.estimators.labels import codes_of, distinct, positive_index, require_two, rows_with
from rocfront.estimators.partitions import each_partition
from rocfront.estimators.pickles import VersionedPickle
from rocfront.estimators.thresholds import THRESHOLDS, OutOfFold, Refits, Threshold, cross_validate, require_unweighted
from rocfront.options.spelling import for_arrays
from rocfront.report.findings import warn

if TYPE_CHECKING:
    from rocfront.model.saved_model import SavedModel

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


class Classifier(VersionedPickle, ClassifierMixin, BaseEstimator):
    """A classifier whose ``_scorer`` points to the positive label, while its public face points to ``classes_[1]``."""

    objective: Objective | None
    pos_label: Any
    threshold: Threshold
    classes_: Array
    _scorer: Scorer
    _decision: Decision
    _positive: int
    _multi_class = False
    _takes_sparse = False
    _fold_rows = Basis.most_rows
    _out_of_fold: OutOfFold | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._multi_class
        tags.input_tags.sparse = self._takes_sparse
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_scorer")

    def decision_function(self, X: ArrayLike) -> Floats:
        """The score of each row: above zero for ``classes_[1]``."""
        if is_dask(X):
            return np.concatenate(each_partition(self.decision_function, X))
        rows = self._rows(X)
        return self._facing_second_class(self._decision.margins(self._scorer(rows)))

    def predict(self, X: ArrayLike) -> Array:
        """The label of each row."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that are labelled rightly."""
        refuse_two_orders(X, y)
        refuse_two_orders(X, sample_weight, "sample_weight")
        return super().score(X, y, sample_weight)

    @property
    def coef_(self) -> Floats:
        """The (1, d) coefficients of a linear rule in the user's units, pointing to ``classes_[1]``."""
        return self._sign * self._linear("coef_").coef[None]

    @property
    def intercept_(self) -> Floats:
        """The (1,) intercept that goes with ``coef_``."""
        return self._sign * np.array([self._linear("intercept_").intercept - self._decision.cut.upper])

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
        refuse_masked("X", X)
        rows = validate_data(self, X, reset=False, dtype=np.float64, accept_sparse=self._sparse_format)
        needs_dense = isinstance(self._scorer, Form) and not isinstance(self._scorer, Linear)  # It was fitted so.
        return rows.toarray() if needs_dense and sparse.issparse(rows) else rows

    @property
    def _sparse_format(self) -> str | bool:
        return self.__sklearn_tags__().input_tags.sparse and "csr"

    def _stated_objective(self) -> Objective:
        return checked_objective(self.objective, margins=True)

    def _as_saved(self) -> "SavedModel":
        """What ``rf.save`` writes."""
        from rocfront.estimators.saving import as_saved  # Only saving needs Arrow.

        check_is_fitted(self)
        return as_saved(self)

    def _forget(self) -> None:
        for name in list(vars(self)):
            if name.endswith("_") or name in ("_scorer", "_decision", "_out_of_fold", "_waiting", "_declared"):
                delattr(self, name)

    def _validated(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, *, reset: bool = True
    ) -> tuple[Array, Array, Floats | None]:
        refuse_two_orders(X, y)
        refuse_two_orders(X, sample_weight, "sample_weight")
        refuse_masked("X", X)
        refuse_masked("y", y)
        # The moments show a NaN, so there is no need for a pass that looks for one.
        checks = {"dtype": "numeric", "accept_sparse": self._sparse_format, "ensure_all_finite": sparse.issparse(X)}
        rows, labels = validate_data(self, X, y, reset=reset, **checks)
        if sparse.issparse(rows):
            rows = as_csr_rows(rows)
        if rows.dtype.kind in "mM":
            raise InputError("X holds dates or durations. Turn them into numbers, as rf.TableEncoder does durations.")
        return rows, labels, as_weights(sample_weight, len(labels))

    def _set_classes(self, classes: Array, rows_of: Callable[[Any], float]) -> None:
        """Take the labels, and settle which is positive. ``rows_of`` counts a label's rows."""
        require_two(classes, at_most=not self._multi_class)
        self.classes_ = classes
        if len(classes) > 2 and (self.objective is not None or self.pos_label is not None):
            raise InputError(
                f"objective and pos_label are for two classes, and y has {len(classes)}. "
                "Leave them out, or fit on y == label."
            )
        self._positive = positive_index(classes, self.pos_label, rows_of, symmetric=self._is_symmetric())

    def _is_symmetric(self) -> bool:
        """Whether it makes no difference which label is the positive one."""
        return self._stated_objective().is_symmetric

    def _sample(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Sample:
        """Start a fit: the rows, checked, with code 1 for the positive class."""
        self._forget()
        rows, labels, weights = self._validated(X, y, sample_weight)
        if weights is not None and not weights.any():
            raise InputError("Every sample weight is zero; some rows of each class must count.")
        if self._cross_validates():
            require_unweighted(weights)
        self._set_classes(distinct(labels), partial(rows_with, labels, weights))
        codes = codes_of(labels, self.classes_)
        sample = Sample(rows, codes if self._positive else 1 - codes, weights, len(self.classes_))
        measured = sample.with_columns(np.zeros((len(sample), 1))) if sparse.issparse(rows) else sample
        require_rows(self._by_role(self.classes_.tolist()), measured.class_moments())
        return sample

    def _keep(self, fit: FittedScore, sample: Sample | None = None) -> None:
        """Finish a fit: set the threshold out of fold, by the method's model or on the training scores; and warn."""
        if self._cross_validates():
            assert sample is not None
            self._cross_validate(fit.scorer, sample)
        elif fit.suggested is not None:
            self._scorer, self._decision = fit.scorer, Decision.at(fit.suggested)
        else:
            assert sample is not None
            rows = ScoredCases(sample.codes, weights=sample.weights, scores=fit.scorer(sample.X))
            self._scorer, self._decision = fit.scorer, checked_objective(self.objective).decide(rows)
        self._warn(fit.findings)

    def _cross_validates(self) -> bool:
        """Whether the threshold is to be placed on out-of-fold scores."""
        threshold = one_of("threshold", self.threshold, THRESHOLDS)
        return threshold == "auto" and bool(self._stated_objective().limits)

    def _cross_validate(self, scorer: Scorer, sample: Sample) -> None:
        recipe = Refits(scorer, self._refit, self._fold_rows)
        seed = seed_from(getattr(self, "random_state", None))
        decision, scores = cross_validate(recipe, sample, self._stated_objective(), seed)
        self._place(scorer, decision)
        if hasattr(self, "with_objective"):  # Nothing else reads them again.
            self._out_of_fold = scores

    def _refit(self, rows: Sample, objective: Objective) -> Scorer:
        """The score that a copy with the same parameters learns from a fold's rows."""
        labels = self.classes_[self._by_role([0, 1])]
        other = clone(self).set_params(objective=objective, pos_label=labels[1], threshold="model")
        return other.fit(rows.X, labels[rows.codes])._scorer

    def _place(self, scorer: Scorer, decision: Decision) -> None:
        """Take a threshold that was placed out of fold. An estimator with a ``rule_`` moves that too."""
        self._scorer, self._decision = scorer, decision

    def _place_again(self, scores: OutOfFold) -> None:
        """Meet the objective's limit with the score that was cross-validated, from its kept ``scores``."""
        self._place(scores.scorer, scores.decide(self._stated_objective()))

    def _warn(self, findings: Iterable[Finding]) -> None:
        names = getattr(self, "feature_names_in_", None)
        warnings = [with_feature_names(finding, names) for finding in of_severity(findings, "warning")]
        warn(warnings, for_arrays, stacklevel=5)

    def _by_role(self, by_label: list[Any]) -> list[Any]:
        """Reorder per-class values between the order of ``classes_`` and (negative, positive)."""
        return by_label if self._positive else by_label[::-1]


def require_rows(labels: list[Any], moments: ClassMoments) -> list[Moments]:
    """Each class's moments, after refusing any class whose weighted count is 1 or less."""
    for label, found in zip(labels, moments, strict=True):
        # Moments without a count are exact.
        count = (found.count or math.inf) if found else 0
        if count <= 1:
            raise TooFewRowsError(
                f"The class {label!r} has {count:g} sample{'' if count == 1 else 's'}, and each class needs more "
                "than 1. Weights are frequencies, so a class's must sum to more than 1."
            )
    return [found for found in moments if found]


def seed_from(random_state: Any) -> int:
    """A seed from scikit-learn's ``random_state``. None is a fixed one, so that fits can be repeated."""
    if random_state is None or isinstance(random_state, numbers.Integral):
        return whole("random_state", random_state or 0, 0)
    return int(check_random_state(random_state).randint(2**31 - 1))
