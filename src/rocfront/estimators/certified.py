"""A cap that holds, around any classifier."""

import warnings
from dataclasses import replace
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from rocfront.core import guarantees
from rocfront.core.arrays import Array, Ints
from rocfront.core.certificate import (
    Certificate,
    TooFewToCertifyError,
    autocorrelation_warning,
    certifiable,
    certify_scores,
    futility_warning,
    lacking,
    rows_needed,
    with_held_out,
)
from rocfront.core.errors import InputError, RocfrontWarning, TooFewRowsError, proportion
from rocfront.core.guarantees import GUARANTEES, Guarantee, Holdout, holdout_size, representatives
from rocfront.core.learners.learner import Fit
from rocfront.core.objectives import Cap, Objective
from rocfront.core.roc import ROUNDING, Roc
from rocfront.core.scorers import AnyScorer, Scorer
from rocfront.core.validation import N_FOLDS, Data
from rocfront.estimators.base import Classifier, all_or_nothing, seed_from
from rocfront.estimators.labels import codes_of, distinct, unit_keys
from rocfront.estimators.wrapped import Foreign, Job, decider


class CertifiedClassifier(MetaEstimatorMixin, Classifier):
    """Sets any classifier's threshold so that a cap on fpr, or a floor on tpr, holds with stated confidence.

    Parameters
    ----------
    estimator : a scikit-learn classifier or pipeline with ``decision_function`` or ``predict_proba``. Wrap one
        that is already fitted in ``sklearn.frozen.FrozenEstimator``: then all the rows certify, and they must be
        new to it. The objective and ``pos_label`` pass to a rocfront estimator that has none, also at the
        end of a pipeline or within a search.
    objective : MaxFPR or MinTPR, default ``MaxFPR(0.05)``
    pos_label : the label that the objective calls positive, default ``classes_[1]``
    confidence : the chance, over samples, that the limit holds
    guarantee : "exact" holds out rows of the capped class, and has a proof. "cross-validated" fits on all rows,
        and has none. "none" meets the limit on out-of-fold scores, so breaks it about half the time.
    holdout : for "exact", a number of rows or a share of the capped class; by default about half
    random_state : chooses the held-out rows and the folds; None is a fixed seed

    Attributes
    ----------
    certificate_ : Certificate, or None under "none"
    estimator_ : the fitted estimator, whose score is cut at ``threshold_``
    """

    def __init__(
        self,
        estimator: Any,
        objective: Objective | None = None,
        *,
        pos_label: Any = None,
        confidence: float = 0.95,
        guarantee: Guarantee = "exact",
        holdout: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.objective = objective
        self.pos_label = pos_label
        self.confidence = confidence
        self.guarantee = guarantee
        self.holdout = holdout
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = replace(get_tags(self.estimator).input_tags, pairwise=False)
        tags.classifier_tags.poor_score = True  # A cap trades accuracy away on purpose.
        return tags

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, *, groups: ArrayLike | None = None) -> Self:
        """Fit and certify. Rows with the same value in ``groups`` stay together, and one of them certifies."""
        objective, seed = self._checked_objective(), seed_from(self.random_state)
        self._forget()
        if isinstance(self.estimator, Classifier):
            check_array(X, ensure_all_finite=False)  # Say what is wrong with X before counting its rows.
        X = X.tocsr() if sparse.issparse(X) else X if hasattr(X, "shape") or isinstance(X, list) else np.asarray(X)
        labels = validate_data(self, y=y)
        check_consistent_length(X, labels)
        if not len(labels):
            raise InputError("X and y have no rows.")
        self._set_classes(self._classes(distinct(labels)))
        codes = codes_of(labels, self.classes_) ^ (1 - self._positive)
        data = Data.of(X, codes, unit_keys(groups, len(codes), seed))
        units = representatives(codes == objective.capped_class, data.keys)
        job = Job(
            self._inner(objective), X, labels, data, None if groups is None else np.asarray(groups), self._positive
        )
        try:
            self.certificate_ = self._place(job, units, objective)
        except TooFewToCertifyError as error:
            ways_out = 'Loosen the limit, lower confidence, add rows, or pass guarantee="none".'
            raise TooFewToCertifyError(error.fact, ways_out) from None
        if self.certificate_ is not None:
            self.threshold_ = self.certificate_.threshold
            autocorrelated = autocorrelation_warning(job.scores(self.estimator_, units[:20_000]))
            for warning in filter(None, [autocorrelated, futility_warning(self.certificate_)]):
                warnings.warn(warning, RocfrontWarning, stacklevel=3)
        self._fit = Fit(self._scorer().cut_at(self.threshold_))
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def _checked_objective(self) -> Cap:
        proportion("confidence", self.confidence)
        frozen = isinstance(self.estimator, FrozenEstimator)
        if self.guarantee not in GUARANTEES:
            raise InputError(f'guarantee must be "exact", "cross-validated" or "none"; got {self.guarantee!r}.')
        if self.holdout is not None and (frozen or self.guarantee != "exact"):
            raise InputError('holdout applies only to guarantee="exact", around an estimator that is not frozen.')
        if self.guarantee == "none" and self.confidence != 0.95:
            raise InputError('confidence does not apply to guarantee="none". Leave it out.')
        if frozen and self.guarantee == "cross-validated":
            raise InputError('A frozen estimator cannot be cross-validated. Use guarantee="exact".')
        if not hasattr(self.estimator, "get_params") or not hasattr(self.estimator, "predict"):
            raise InputError(f"estimator must be a scikit-learn classifier; got {self.estimator!r}.")
        return self._stated_objective()

    def _stated_objective(self) -> Cap:
        return certifiable(self.objective)

    def _classes(self, present: Array) -> Array:
        """A frozen estimator knows its classes, so rows of the capped one are enough to certify it."""
        if not isinstance(self.estimator, FrozenEstimator):
            return present
        check_is_fitted(self.estimator.estimator)
        known = np.asarray(self.estimator.classes_)
        if not set(present.tolist()) <= set(known.tolist()):
            raise InputError(f"The estimator knows {known.tolist()}, but y has {present.tolist()}.")
        return present if self.guarantee == "none" else known

    def _inner(self, objective: Cap) -> Any:
        """An unfitted copy of the estimator, with our objective and positive label where they are wanted."""
        inner = clone(self.estimator)
        if isinstance(part := decider(inner), Classifier):
            if part.pos_label not in (None, self.classes_[self._positive]):
                raise InputError(f"The inner pos_label is {part.pos_label!r}. Give CertifiedClassifier the same.")
            part.set_params(objective=part.objective or objective, pos_label=self.pos_label)
        return inner

    def _place(self, job: Job, units: Ints, objective: Cap) -> Certificate | None:
        """Fit ``estimator_``, and certify it; under "none", set ``threshold_`` instead."""
        everyone, codes = np.arange(len(job.data)), job.data.codes
        unit = "" if job.groups is None else "groups of "
        if isinstance(job.estimator, FrozenEstimator):
            self.estimator_, scores = job.estimator, job.scores(job.estimator, everyone)
            if self.guarantee == "none":
                self.threshold_ = Roc.of(scores, codes, resolution=ROUNDING).threshold(objective)
                return None
            certificate = certify_scores(scores[units], objective, self.confidence)
            return with_held_out(certificate, scores[codes != objective.capped_class])

        if self.guarantee == "exact":
            size = holdout_size(len(units), objective, self.confidence, self.holdout, unit)
            holdout = Holdout.of(units, job.data.keys, size)
            self.estimator_, validation, scale = job.train(holdout.fitting, objective)
            scores = job.scores(self.estimator_, holdout.certifying)
            return guarantees.exact(scores, objective, self.confidence, validation, scale)

        if self.guarantee != "none" and len(units) < rows_needed(0, objective.cap, self.confidence):
            raise lacking(objective, self.confidence, len(units), unit=unit)
        self.estimator_, validation, scale = job.train(everyone, objective)
        if validation is None:
            raise TooFewRowsError(f"Cross-validation takes {N_FOLDS} rows, or groups, of each class. Add rows.")
        if self.guarantee == "none":
            self.threshold_ = scale.original(validation.threshold(objective))
            return None
        return guarantees.cross_validated(validation, objective, self.confidence, scale)

    def _scorer(self) -> Scorer:
        """The inner score as plain data when it is one of ours, so that the rule can be saved and exported."""
        inner = self.estimator_.estimator if isinstance(self.estimator_, FrozenEstimator) else self.estimator_
        ours = isinstance(inner, Classifier) and not isinstance(inner, CertifiedClassifier)
        if ours and isinstance(scorer := inner._fit.scorer, get_args(AnyScorer)):
            return scorer.scaled(1.0 if inner._positive == self._positive else -1.0)
        return Foreign(0.0, self.estimator_, self._positive)

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return X if isinstance(self._fit.scorer, Foreign) else super()._rows(X)
