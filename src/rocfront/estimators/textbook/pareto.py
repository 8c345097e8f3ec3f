"""The Pareto optimal linear classifier."""

from typing import Any

from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.named import checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.pickling import public
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.measuring.moments import Moments
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Scorer
from rocfront.core.textbook.frontier import Frontier
from rocfront.core.textbook.rates import RatesLike, rates_pair
from rocfront.core.textbook.shrinkage import Shrinkage, checked_shrinkage
from rocfront.core.textbook.uncertainty import Uncertainty, checked_uncertainty
from rocfront.estimators.textbook.batches import MomentClassifier
from rocfront.estimators.thresholds import Threshold


@public
class ParetoClassifier(MomentClassifier):
    """The linear rule that best meets an objective, given each class's mean and covariance.

    Parameters
    ----------
    objective : Objective, optional
        What the rule is to achieve, such as ``MaxFPR(0.05)``. By default it makes the fewest errors. It may
        also be :class:`MinTPR`, :class:`MinCost`, :class:`Minimax` or :class:`Tradeoff`.
    pos_label : label, optional
        The label to flag. By default it is the greater of two numbers, or of two words the one that :func:`fit`
        takes.
    rates : str, rates model or pair, default "gaussian"
        The distribution that is assumed for the scores: "gaussian", "chebyshev", a model such as
        :class:`StudentT`, or a (negative, positive) pair of these.
    shrinkage : float or "auto", default "auto"
        From 0, which keeps the sample's correlations, to 1, which removes them.
    uncertainty : Uncertainty, optional
        Adjust for error in the estimated moments.
    threshold : {"auto", "model"}, default "auto"
        "auto" places a limit's threshold on out-of-fold scores, so that about 19 fits in 20 keep the limit.
        "model" takes it from the frontier, which often breaks the limit. Without a limit they are the same.

    Attributes
    ----------
    frontier_ : Frontier
        The whole trade-off curve.
    rule_ : Rule
        The rule that predicts, whose score rises towards the positive label. Its rates are the model's, and are
        not guaranteed.
    coef_, intercept_ : ndarray
        The same rule, with a score that rises towards ``classes_[1]``.

    Examples
    --------
    >>> classifier = rf.ParetoClassifier(rf.MaxFPR(0.05)).fit(X, y)
    >>> stricter = classifier.with_objective(rf.MaxFPR(0.02))
    """

    def __init__(
        self,
        objective: Objective | None = None,
        *,
        pos_label: Any = None,
        rates: RatesLike = "gaussian",
        shrinkage: Shrinkage = "auto",
        uncertainty: Uncertainty | None = None,
        threshold: Threshold = "auto",
    ) -> None:
        self.objective = objective
        self.pos_label = pos_label
        self.rates = rates
        self.shrinkage = shrinkage
        self.uncertainty = uncertainty
        self.threshold = threshold

    def _check_parameters(self) -> None:
        checked_objective(self.objective, margins=True)
        checked_shrinkage(self.shrinkage)
        checked_uncertainty(self.uncertainty)
        rates_pair(self.rates)

    def _solve(self, moments: list[Moments]) -> FittedScore:
        negative, positive = moments
        self.frontier_ = Frontier(
            negative, positive, rates=self.rates, shrinkage=self.shrinkage, uncertainty=self.uncertainty
        )
        self.rule_ = self.frontier_.select(self.objective)
        return FittedScore(Linear(self.rule_.intercept, self.rule_.coef), suggested=0.0)

    def _place(self, scorer: Scorer, decision: Decision) -> None:
        super()._place(scorer, decision)
        line = self._linear("rule_")
        self.rule_ = self.frontier_.evaluate(line.coef, line.intercept - decision.cut.upper)
