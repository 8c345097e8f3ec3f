"""Bayes' rule for Gaussian classes: Fisher's linear discriminant and the quadratic one."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rocfront.core.deciding.named import checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.pickling import public
from rocfront.core.learning.learners.learner import FittedScore, from_posterior
from rocfront.core.measuring.moments import Moments
from rocfront.core.textbook.bayes import checked_priors
from rocfront.core.textbook.gaussians import Gaussians, own_covariances, shared_covariance
from rocfront.core.textbook.learners.discriminant import fisher_rule, log_odds
from rocfront.core.textbook.shrinkage import Shrinkage, checked_shrinkage
from rocfront.estimators.textbook.batches import MomentClassifier
from rocfront.estimators.textbook.posterior import PosteriorClassifier
from rocfront.estimators.thresholds import Threshold


class _Discriminant(MomentClassifier, PosteriorClassifier):
    _multi_class = True

    def __init__(
        self,
        objective: Objective | None = None,
        *,
        pos_label: Any = None,
        priors: ArrayLike | None = None,
        shrinkage: Shrinkage = "auto",
        threshold: Threshold = "auto",
    ) -> None:
        self.objective = objective
        self.pos_label = pos_label
        self.priors = priors
        self.shrinkage = shrinkage
        self.threshold = threshold

    @classmethod
    def from_moments(cls, moments: Sequence[Moments], classes: ArrayLike | None = None, **parameters: Any) -> Self:
        """The fitted rule for classes with these moments. ``classes`` labels them; by default 0, 1, ...

        Priors, in sorted order of the labels, default to the counts' shares. Without counts they are equal,
        and the moments are taken as exact, so automatic shrinkage is none. A limit takes ``threshold="model"``.
        """
        labels = np.arange(len(moments)) if classes is None else np.asarray(classes)
        if not all(isinstance(m, Moments) for m in moments) or len({m.n_features for m in moments}) != 1:
            raise InputError("Give one Moments for each class, all with the same features.")
        if labels.shape != (len(moments),) or len(np.unique(labels)) != len(labels):
            raise InputError(f"Give {len(moments)} different labels, one for each Moments.")
        self = cls(**parameters)
        self.n_features_in_ = moments[0].n_features
        self._seen = dict(zip(labels.tolist(), moments, strict=True))
        self.classes_ = np.unique(labels)
        return self._resolved()

    def _check_parameters(self) -> None:
        objective = checked_objective(self.objective)
        checked_shrinkage(self.shrinkage)
        if self.priors is not None and objective.is_cost and objective.stated_prevalence is not None:
            raise InputError("priors and the objective's prevalence both say how common the classes are. Give one.")

    def _solve(self, moments: list[Moments]) -> FittedScore:
        priors = None
        if self.priors is not None:
            priors = np.array(self._by_role(checked_priors(self.priors, len(moments)).tolist()))
        exact = self.shrinkage == "auto" and any(m.count is None for m in moments)
        self._gaussians = self._model(moments, priors, 0.0 if exact else self.shrinkage)
        self.priors_ = np.array(self._by_role(self._gaussians.priors.tolist()))
        self.means_ = np.array(self._by_role([m.mean for m in moments]))
        self._log_odds = log_odds(self._gaussians)
        return self._rule(checked_objective(self.objective))

    def _model(self, moments: list[Moments], priors: Floats | None, shrinkage: Shrinkage) -> Gaussians:
        raise NotImplementedError

    def _rule(self, objective: Objective) -> FittedScore:
        raise NotImplementedError

    def decision_function(self, X: ArrayLike) -> Floats:
        """With two classes, a score above zero for ``classes_[1]``. With more, a score for each class."""
        if len(getattr(self, "classes_", ())) <= 2:
            return super().decision_function(X)
        rows = self._rows(X)
        return self._gaussians.log_joint(rows)

    def log_posterior(self, X: ArrayLike) -> Floats:
        """The logarithm of ``posterior``, accurate where that rounds to 0."""
        if len(getattr(self, "classes_", ())) <= 2:
            return super().log_posterior(X)
        return special.log_softmax(self.decision_function(X), axis=1)

    def mahalanobis(self, X: ArrayLike, *, squared: bool = False) -> Floats:
        """The Mahalanobis distance from each row to the mean of each of ``classes_``."""
        rows = self._rows(X)
        distances = self._gaussians.squared_distances(rows)[:, :: int(self._sign)]
        return distances if squared else np.sqrt(distances)


@public
class LinearDiscriminant(_Discriminant):
    """Linear discriminant analysis: Bayes' rule for any number of Gaussian classes that share a covariance.

    Parameters
    ----------
    objective : Objective, optional
        What the rule is to achieve, such as ``MaxFPR(0.05)``. By default it makes the fewest errors. It applies
        to two classes only.
    pos_label : label, optional
        The label to flag. By default it is the greater of two numbers, or of two words the one that :func:`fit`
        takes.
    priors : array-like, optional
        The prior probabilities of ``classes_``. By default they are the classes' shares of the rows.
    shrinkage : float or "auto", default "auto"
        From 0, the pooled covariance (divided by the number of rows less the number of classes), to 1, its
        diagonal.
    threshold : {"auto", "model"}, default "auto"
        "auto" places a limit's threshold on out-of-fold scores, so that about 19 fits in 20 keep the limit.
        "model" takes it from the Gaussian model, which often breaks the limit. Without a limit they are the
        same.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        For two classes there is one row, and ``coef_[0]`` is Fisher's direction. Otherwise each class has one.
    directions_ : ndarray of shape (n_features, n_classes - 1)
        Fisher's directions, scaled to unit variance within the classes.
    means_, priors_ : ndarray
        The mean and the prior probability of each class.

    Examples
    --------
    >>> rf.LinearDiscriminant().fit(X, y).project(X)
    """

    def _model(self, moments: list[Moments], priors: Floats | None, shrinkage: Shrinkage) -> Gaussians:
        model = shared_covariance(moments, priors, shrinkage)
        self.directions_ = model.canonical_axes() * (1 if self._positive else -1)
        return model

    def _rule(self, objective: Objective) -> FittedScore:
        return fisher_rule(self._gaussians, objective)

    @property
    def coef_(self) -> Floats:
        """The coefficients: of shape (1, d) for two classes, and otherwise one row for each class."""
        return super().coef_ if len(self.classes_) == 2 else self._gaussians.linear_terms()[0]

    @property
    def intercept_(self) -> Floats:
        """The intercepts: of shape (1,) for two classes, and otherwise one for each class."""
        return super().intercept_ if len(self.classes_) == 2 else self._gaussians.linear_terms()[1]

    def project(self, X: ArrayLike) -> Floats:
        """The rows' coordinates along ``directions_``, from the midpoint of the class means."""
        rows = self._rows(X)
        return (rows - self._gaussians.centre) @ self.directions_


@public
class QuadraticDiscriminant(_Discriminant):
    """Quadratic discriminant analysis: Bayes' rule for any number of Gaussian classes with a covariance each.

    A covariance may be singular. Minimax is met on the training scores, as is a limit under ``threshold="model"``.
    So both need ``fit``; ``partial_fit`` and ``from_moments`` can meet only a cost.

    Parameters
    ----------
    objective, pos_label, priors, shrinkage, threshold
        These are as for :class:`LinearDiscriminant`.

    Examples
    --------
    >>> rf.QuadraticDiscriminant().fit(X, y).predict_proba(X_new)
    """

    def _model(self, moments: list[Moments], priors: Floats | None, shrinkage: Shrinkage) -> Gaussians:
        return own_covariances(moments, priors, shrinkage)

    def _rule(self, objective: Objective) -> FittedScore:
        return from_posterior(self._log_odds, objective, float(self._gaussians.priors[1]))

    def _check_moments_suffice(self) -> None:
        if not checked_objective(self.objective).is_cost:
            raise InputError(
                f"A quadratic discriminant meets {self.objective} on out-of-fold or training scores, which moments "
                "do not keep. Call fit on the rows, or use MinCost."
            )
