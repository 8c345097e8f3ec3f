"""Probabilities for the estimators whose scores are no posterior, by calibration on rows that no fit saw."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rocfront.core.fitting.fit_rule import FittedRule
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError
from rocfront.estimators.base import Classifier
from rocfront.model.calibration import Calibration

_LEAST_SLOPE = 1e-3


class CalibratedClassifier(Classifier):
    """A classifier that keeps a map from its ``decision_function`` to the probability of the positive label."""

    _margins: Floats | None = None
    _log_odds_there: Floats | None = None

    def _calibrate(self, rule: FittedRule) -> None:
        """Learn the map. Rows that are too few to cross-validate can give only their training scores."""
        rows, self._margins, self._log_odds_there = rule.scores.for_calibration or rule.scores.train, None, None
        if not rows.totals.all():
            return

        curve = Calibration.learn(rows).log_odds(rule.scores.examples.prevalence)
        margins = np.union1d(curve.knots[0] - rule.decision.cut.upper, 0.0)
        log_odds = curve(margins[:, None] + rule.decision.cut.upper)
        if rule.objective.is_cost and rule.objective.is_symmetric:
            # The least error is made by picking the likelier class, so the two must agree about which that is.
            log_odds = np.sign(margins) * np.maximum(np.sign(margins) * log_odds, _LEAST_SLOPE * np.abs(margins))
        self._margins, self._log_odds_there = margins, log_odds

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each of ``classes_``, calibrated out of fold at the training rows' prevalence.

        Under an objective, ``predict`` meets that, and so need not pick the likelier class.
        """
        margins = self._sign * self.decision_function(X)
        if self._margins is None or self._log_odds_there is None:
            raise InputError(
                "This estimator has no probabilities: it met only one class, or was fitted by an earlier "
                "release. Fit it again."
            )
        log_odds = self._sign * np.interp(margins, self._margins, self._log_odds_there)
        return special.expit(np.multiply.outer(log_odds, (-1, 1)))
