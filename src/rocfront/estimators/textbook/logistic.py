"""The sigmoid of a linear score: by maximum likelihood, and by least squares."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from rocfront.core.deciding.named import checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.pickling import public
from rocfront.core.learning.learners.learner import from_posterior
from rocfront.core.learning.learners.logistic import Logistic, SigmoidFit, standard_errors
from rocfront.core.splitting.rows import Sample
from rocfront.core.textbook.learners.least_squares import Adaline
from rocfront.estimators.base import all_or_nothing
from rocfront.estimators.sparse import SparseFit
from rocfront.estimators.textbook.posterior import PosteriorClassifier
from rocfront.estimators.thresholds import Threshold


class _Sigmoid(PosteriorClassifier):
    def __init__(
        self,
        objective: Objective | None = None,
        *,
        pos_label: Any = None,
        ridge: float = 0.0,
        threshold: Threshold = "auto",
    ) -> None:
        self.objective = objective
        self.pos_label = pos_label
        self.ridge = ridge
        self.threshold = threshold

    def _estimate(self, learner: Logistic, sample: Sample) -> SigmoidFit:
        objective = checked_objective(self.objective)
        fitted = learner.estimate(sample)
        self._log_odds = fitted.log_odds
        self._keep(from_posterior(fitted.log_odds, objective, sample.prevalence, fitted.findings), sample)
        self.n_iter_ = fitted.solution.passes
        self.separated_ = fitted.separated
        return fitted


@public
class LogisticClassifier(_Sigmoid):
    """Logistic regression by maximum likelihood, unpenalised by default.

    If the classes are perfectly separated there is no maximum. The fit then warns, names the columns, and uses a
    weak ridge penalty. A sparse matrix is nearly always separated: it gets a stronger penalty, no warning, and no
    standard errors.

    Parameters
    ----------
    objective : Objective, optional
        What the rule is to achieve, such as ``MaxFPR(0.05)``. By default it makes the fewest errors. A cost is
        met through the posterior, and minimax on the training scores.
    pos_label : label, optional
        The label to flag. By default it is the greater of two numbers, or of two words the one that :func:`fit`
        takes.
    ridge : float, default 0
        An L2 penalty. It adds ``ridge / 2 * sum((coef * sd)**2)`` to the negative log-likelihood, where ``sd``
        is each column's standard deviation, so units do not matter.
    threshold : {"auto", "model"}, default "auto"
        "auto" places a limit's threshold on out-of-fold scores, so that about 19 fits in 20 keep the limit.
        "model" takes it from the training scores, which often breaks the limit. Without a limit they are the
        same.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        The log-odds of ``classes_[1]``, with the intercept moved to the objective's threshold.
    standard_errors_ : ndarray of shape (1 + n_features,)
        The intercept's comes first. A constant or collinear column has NaN.
    odds_ratios_ : ndarray of shape (n_features,)
        They are ``exp(coef_)``.
    log_likelihood_ : float
        The log-likelihood of the fit.
    n_iter_
        The number of iterations.
    separated_ : bool
        Whether the classes were perfectly separated.

    Examples
    --------
    >>> rf.LogisticClassifier(rf.MinCost(fn=5)).fit(X, y).odds_ratios_
    """

    _takes_sparse = True

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``, each counted ``sample_weight`` times."""
        sample = self._sample(X, y, sample_weight)
        if sparse.issparse(sample.X):
            self._estimate_sparse(sample)
        else:
            fitted = self._estimate(Logistic(self.ridge), sample)
            self.standard_errors_ = standard_errors(fitted, sample)
            self.log_likelihood_ = -fitted.solution.loss
        with np.errstate(over="ignore"):
            self.odds_ratios_ = np.exp(self.coef_[0])
        return self

    def _estimate_sparse(self, sample: Sample) -> None:
        fitted = SparseFit.of(sample, Logistic(self.ridge).ridge)
        self._log_odds = fitted.log_odds
        self._keep(from_posterior(fitted.log_odds, checked_objective(self.objective), sample.prevalence), sample)
        self.n_iter_, self.separated_, self.log_likelihood_ = fitted.steps, fitted.separated, -fitted.loss
        self.standard_errors_ = np.full(1 + self.n_features_in_, np.nan)


@public
class SigmoidAdaline(_Sigmoid):
    """One sigmoid neuron, fitted by least squares on the labels 0 and 1.

    It has the model of :class:`LogisticClassifier`, and a loss that an outlier cannot dominate.

    Parameters
    ----------
    objective, pos_label, ridge, threshold
        These are as for :class:`LogisticClassifier`.

    Attributes
    ----------
    squared_error_ : float
        The sum of squares that it minimised.

    Examples
    --------
    >>> rf.SigmoidAdaline().fit(X, y).predict(X_new)
    """

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``, each counted ``sample_weight`` times."""
        self.squared_error_ = self._estimate(Adaline(self.ridge), self._sample(X, y, sample_weight)).solution.loss
        return self
