"""The Pareto optimal linear classifier for classes that need not be Gaussian."""

from typing import Any, Literal, Self

from numpy.typing import ArrayLike

from rocfront.core.learners.smoothed import Smoothed
from rocfront.core.objectives import Objective, checked_objective
from rocfront.core.rules import Rule
from rocfront.core.shrinkage import Shrinkage
from rocfront.estimators.base import Classifier, all_or_nothing


class SmoothedParetoClassifier(Classifier):
    """The linear rule that best meets an objective when each class is its own rows, blurred.

    Parameters
    ----------
    objective : MaxFPR, MinTPR, MinCost or Minimax, default least error
    pos_label : the label that the objective calls positive, default ``classes_[1]``
    bandwidth : 1 is the Gaussian model of ``ParetoClassifier``, and small values follow the sample, which
        overfits a small one. "auto" is ``(columns / rows of the rarer class)^(1/3)``, kept from 0.1 to 1.
    shrinkage : of the blur's correlations, as for ``ParetoClassifier``

    Attributes
    ----------
    rule_ : Rule, facing the positive label. Its rates are smoothed training rates, not a promise.
    bandwidth_, coef_, intercept_
    """

    def __init__(
        self,
        objective: Objective | None = None,
        *,
        pos_label: Any = None,
        bandwidth: float | Literal["auto"] = "auto",
        shrinkage: Shrinkage = "auto",
    ) -> None:
        self.objective = objective
        self.pos_label = pos_label
        self.bandwidth = bandwidth
        self.shrinkage = shrinkage

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``, each counted ``sample_weight`` times."""
        objective, learner = checked_objective(self.objective), Smoothed(self.bandwidth, self.shrinkage)
        sample = self._sample(X, y, sample_weight)
        self._fit = learner.fit(sample, objective)
        self.bandwidth_ = learner.bandwidth_for(sample)
        line, (fpr, tpr) = self._linear("rule_"), self._fit.model_rates or (0, 0)
        self.rule_ = Rule(line.coef, line.intercept, tpr, 1 - fpr)
        return self
