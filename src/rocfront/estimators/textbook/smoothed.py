"""The Pareto optimal linear classifier for classes that need not be Gaussian."""

import math
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rocfront.core.deciding.named import checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.pickling import public
from rocfront.core.measuring.cases import FLAGGED, ScoredCases
from rocfront.core.splitting.rows import Sample
from rocfront.core.textbook.learners.smoothed import Smoothed
from rocfront.core.textbook.rules import Rule
from rocfront.core.textbook.shrinkage import Shrinkage, regularised, shrinkage_amounts
from rocfront.estimators.base import Classifier, all_or_nothing
from rocfront.estimators.thresholds import Threshold


@public
class SmoothedParetoClassifier(Classifier):
    """The linear rule that best meets an objective under a kernel density estimate of each class.

    Parameters
    ----------
    objective : Objective, optional
        What the rule is to achieve, such as ``MaxFPR(0.05)``. By default it makes the fewest errors. It may
        also be :class:`MinTPR`, :class:`MinCost` or :class:`Minimax`.
    pos_label : label, optional
        The label to flag. By default it is the greater of two numbers, or of two words the one that :func:`fit`
        takes.
    bandwidth : float or "auto", default "auto"
        1 is the Gaussian model of :class:`ParetoClassifier`. Small values follow the sample, and overfit a
        small one. "auto" is ``(columns / rows of the rarer class)^(1/3)``, kept from 0.1 to 1.
    shrinkage : float or "auto", default "auto"
        The shrinkage of the kernel's correlations, as for :class:`ParetoClassifier`.
    threshold : {"auto", "model"}, default "auto"
        "auto" places a limit's threshold on out-of-fold scores, so that about 19 fits in 20 keep the limit.
        "model" takes it from the smoothed rates, which often breaks the limit. Without a limit they are the
        same.

    Attributes
    ----------
    rule_ : Rule
        The rule that predicts, whose score rises towards the positive label. Its rates are smoothed training
        rates, and are not guaranteed.
    bandwidth_ : float
        The bandwidth that was used.
    coef_, intercept_ : ndarray
        The same rule, with a score that rises towards ``classes_[1]``.

    Examples
    --------
    >>> rf.SmoothedParetoClassifier(rf.MaxFPR(0.05)).fit(X, y).predict(X_new)
    """

    def __init__(
        self,
        objective: Objective | None = None,
        *,
        pos_label: Any = None,
        bandwidth: float | Literal["auto"] = "auto",
        shrinkage: Shrinkage = "auto",
        threshold: Threshold = "auto",
    ) -> None:
        self.objective = objective
        self.pos_label = pos_label
        self.bandwidth = bandwidth
        self.shrinkage = shrinkage
        self.threshold = threshold

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``, each counted ``sample_weight`` times."""
        objective = checked_objective(self.objective)
        learner = Smoothed(self.bandwidth, self.shrinkage)
        sample = self._sample(X, y, sample_weight)
        fit = learner.fit(sample, objective)
        self._keep(fit, sample)
        self.bandwidth_ = learner.bandwidth_for(sample)

        line = self._linear("rule_")
        intercept = line.intercept - self._decision.cut.upper
        if fit.model_rates is None:
            counts = self._decision.counts(ScoredCases(sample.codes, weights=sample.weights, scores=line(sample.X)))
            fpr, tpr = counts[:, FLAGGED] / sample.counts
        elif self._cross_validates():
            fpr, tpr = self._smoothed_rates(sample, line.coef, intercept)
        else:
            fpr, tpr = fit.model_rates.fpr, fit.model_rates.tpr
        self.rule_ = Rule(line.coef, intercept, float(tpr), float(1 - fpr))
        return self

    def _smoothed_rates(self, sample: Sample, coef: Floats, intercept: float) -> list[float]:
        """The (fpr, tpr) of a line, if each class is ``mean + sqrt(1 - h²) (x - mean) + h N(0, S)``."""
        amounts = shrinkage_amounts(sample.moments, self.shrinkage)
        covariances = regularised(sample.moments, amounts, 0.0, fill_zeros=self.shrinkage != 0)
        scores = sample.X @ coef + intercept
        pull = math.sqrt(1 - self.bandwidth_**2)

        rates = []
        for code, covariance in enumerate(covariances):
            members = sample.codes == code
            mean = covariance.moments.mean @ coef + intercept
            centres = mean + pull * (scores[members] - mean)
            variance = covariance.within(coef[:, None])[0, 0]
            flagged = special.ndtr(centres / (self.bandwidth_ * math.sqrt(variance))) if variance > 0 else centres > 0
            rates.append(float(np.average(flagged, weights=sample.frequencies[members])))
        return rates
