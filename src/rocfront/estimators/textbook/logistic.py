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

    If the classes are separated there is no maximum. The fit then warns, names the columns, and uses a
    weak ridge. A sparse matrix is nearly always so: it gets a firmer ridge, no warning, and no standard errors.

    Parameters
    ----------
    objective : a cost is met through the posterior, and minimax on the training scores. Default least error.
    pos_label : the label to flag. By default the greater of two numbers; of words, the one that ``rf.fit`` takes
    ridge : adds ``ridge / 2 * sum (coef * sd)²`` to minus the log-likelihood, so units do not matter
    threshold : "auto" places a limit's threshold on out-of-fold scores, so that about 19 fits in 20 keep it.
        "model" takes the training scores', which often breaks the limit. Without a limit they are the same.

    Attributes
    ----------
    coef_, intercept_ : the log-odds of ``classes_[1]``, with the intercept moved to the objective's threshold
    standard_errors_ : (1 + d,), intercept first; NaN for a constant or collinear column
    odds_ratios_ : (d,), ``exp(coef_)``
    log_likelihood_, n_iter_, separated_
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
    """One sigmoid neuron, fitted by least squares on labels 0 and 1.

    It has the model and the parameters of ``LogisticClassifier``, and a loss that a far-off row cannot
    dominate. ``squared_error_`` is the sum that it minimised.
    """

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``, each counted ``sample_weight`` times."""
        self.squared_error_ = self._estimate(Adaline(self.ridge), self._sample(X, y, sample_weight)).solution.loss
        return self
