"""The probability methods of estimators that have a posterior."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.utils.metaestimators import available_if

from rocfront.core.ground.arrays import Floats
from rocfront.core.scores.scorer import Scorer
from rocfront.estimators.base import Classifier


def _without_objective(estimator: Classifier) -> bool:
    if estimator.objective is not None:
        raise AttributeError(
            "With an objective, predict does not pick the likelier class, so there is no predict_proba. Use posterior."
        )
    return True


class PosteriorClassifier(Classifier):
    """A classifier whose ``_log_odds`` are those of the positive label."""

    _log_odds: Scorer

    def log_posterior(self, X: ArrayLike) -> Floats:
        """The logarithm of ``posterior``, accurate where that rounds to 0."""
        rows = self._rows(X)
        return special.log_expit(np.multiply.outer(self._sign * self._log_odds(rows), (-1, 1)))

    def posterior(self, X: ArrayLike) -> Floats:
        """``P(class | x)`` under the model, with a column for each of ``classes_``. No objective changes it."""
        return np.exp(self.log_posterior(X))

    @available_if(_without_objective)
    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class. It exists only without an objective, when ``predict`` picks the likeliest."""
        return self.posterior(X)

    @available_if(_without_objective)
    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """The logarithm of ``predict_proba``. It exists only without an objective."""
        return self.log_posterior(X)
