"""The Pareto optimal linear classifier for classes that need not be Gaussian."""

from typing import Any, Literal, Self

from numpy.typing import ArrayLike

from rocfront.core.deciding.cases import FLAGGED, ScoredCases
from rocfront.core.deciding.named import checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.pickling import public
from rocfront.core.learning.learners.smoothed import Smoothed
from rocfront.core.theory.rules import Rule
from rocfront.core.theory.shrinkage import Shrinkage
from rocfront.estimators.base import Classifier, all_or_nothing


@public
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
        objective = checked_objective(self.objective)
        learner = Smoothed(self.bandwidth, self.shrinkage)
        sample = self._sample(X, y, sample_weight)
        fit = learner.fit(sample, objective)
        self._keep(fit, sample)
        self.bandwidth_ = learner.bandwidth_for(sample)

        line = self._linear("rule_")
        if fit.model_rates is None:
            counts = self._decision.counts(ScoredCases(sample.codes, weights=sample.weights, scores=line(sample.X)))
            fpr, tpr = counts[:, FLAGGED] / sample.counts
        else:
            fpr, tpr = fit.model_rates.fpr, fit.model_rates.tpr
        self.rule_ = Rule(line.coef, line.intercept - self._decision.cut.upper, float(tpr), float(1 - fpr))
        return self
