"""Plug-in rules: estimate P(positive | x) by regression on labels 0 and 1, and act as if it were true."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from rocfront.core.deciding.named import checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Array, Floats, finite
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.pickling import public, stored
from rocfront.core.learning.learners.learner import from_posterior
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.rows import Sample
from rocfront.core.textbook.learners.least_squares import LeastSquares, check_range, lie_outside, share_outside
from rocfront.estimators.base import all_or_nothing
from rocfront.estimators.textbook.posterior import PosteriorClassifier
from rocfront.estimators.thresholds import Threshold
from rocfront.report.findings import warn


class _Regression(PosteriorClassifier):
    def _regress(self, sample: Sample) -> Scorer:
        raise NotImplementedError

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``, each counted ``sample_weight`` times."""
        objective = checked_objective(self.objective)
        sample = self._sample(X, y, sample_weight)
        self._regression = self._regress(sample)
        self.outside_share_ = share_outside(self._regression, sample)
        findings = check_range(self.outside_share_)
        self._keep(from_posterior(self._regression, objective, sample.prevalence, findings, odds=False), sample)
        return self

    def estimate(self, X: ArrayLike) -> Floats:
        """The regression's estimate of ``P(classes_[1] | x)``, unclipped."""
        rows = self._rows(X)
        return self._regression(rows) if self._positive else 1 - self._regression(rows)

    def posterior(self, X: ArrayLike) -> Floats:
        """The estimates for each of ``classes_``, clipped to [0, 1] with a warning where they leave it."""
        estimates = self.estimate(X)
        warn(check_range(float(lie_outside(estimates).mean())))
        return np.clip(np.column_stack([1 - estimates, estimates]), 0, 1)

    def log_posterior(self, X: ArrayLike) -> Floats:
        """The logarithm of ``posterior``."""
        with np.errstate(divide="ignore"):
            return np.log(self.posterior(X))


@public
class LeastSquaresClassifier(_Regression):
    """Linear least squares on the labels 0 and 1. Its direction is Fisher's.

    A linear estimate can fall outside [0, 1], and ``posterior`` warns where it does.

    Parameters
    ----------
    objective, pos_label, threshold
        These are as for :class:`LogisticClassifier`.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        The regression's coefficients, and its intercept less the threshold, which is one half for the fewest
        errors.
    outside_share_ : float
        The share of rows whose estimate is outside [0, 1].

    Examples
    --------
    >>> rf.LeastSquaresClassifier().fit(X, y).estimate(X_new)
    """

    def __init__(
        self, objective: Objective | None = None, *, pos_label: Any = None, threshold: Threshold = "auto"
    ) -> None:
        self.objective = objective
        self.pos_label = pos_label
        self.threshold = threshold

    def _regress(self, sample: Sample) -> Scorer:
        return LeastSquares().regression(sample)


@public
class PlugInClassifier(_Regression):
    """The plug-in rule of any scikit-learn regressor, fitted with 1 for the positive label and 0 for the other.

    Parameters
    ----------
    regressor : regressor
        The scikit-learn regressor that estimates the probability of the positive label.
    objective : Objective, optional
        What the rule is to achieve, such as ``MaxFPR(0.05)``. By default it makes the fewest errors. A cost is
        met through the estimates, and minimax on the training scores.
    pos_label : label, optional
        The label to flag. By default it is the greater of two numbers, or of two words the one that :func:`fit`
        takes.
    threshold : {"auto", "model"}, default "auto"
        "auto" meets a limit on out-of-fold scores, for which the regressor is fitted five more times. "model"
        meets it on the training scores, which are optimistic for a flexible regressor.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> rf.PlugInClassifier(KNeighborsRegressor(15)).fit(X, y).predict(X_new)
    """

    def __init__(
        self,
        regressor: Any,
        objective: Objective | None = None,
        *,
        pos_label: Any = None,
        threshold: Threshold = "auto",
    ) -> None:
        self.regressor = regressor
        self.objective = objective
        self.pos_label = pos_label
        self.threshold = threshold

    def _regress(self, sample: Sample) -> Scorer:
        usable = hasattr(self.regressor, "fit") and hasattr(self.regressor, "predict")
        if not usable or (hasattr(self.regressor, "__sklearn_tags__") and is_classifier(self.regressor)):
            raise InputError(f"regressor must be a scikit-learn regressor; got {self.regressor!r}.")
        weights = {} if sample.weights is None else {"sample_weight": sample.weights}
        if weights and not has_fit_parameter(self.regressor, "sample_weight"):
            raise InputError(f"{type(self.regressor).__name__} takes no sample_weight. Repeat the rows instead.")
        self.regressor_ = clone(self.regressor).fit(sample.X.astype(float), sample.codes.astype(float), **weights)
        return Predictions(self.regressor_)


@stored("predictions")
@dataclass(frozen=True, eq=False)
class Predictions(Scorer):
    """A fitted scikit-learn regressor, used as a score."""

    regressor: Any

    def __call__(self, X: Array) -> Floats:
        """The regressor's prediction for each row, which must be finite."""
        return finite("The regressor's prediction", self.regressor.predict(X)).ravel()
