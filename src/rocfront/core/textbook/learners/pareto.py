"""The Pareto optimal linear rule as a learner, under Gaussian or worst-case rates."""

from dataclasses import dataclass, replace

from rocfront.core.deciding.objective import Objective
from rocfront.core.learning.learners.learner import FittedScore, Learner, ModelRates, Ridges
from rocfront.core.scores.linear import Linear
from rocfront.core.splitting.rows import Rows
from rocfront.core.textbook.frontier import Frontier
from rocfront.core.textbook.rates import RatesLike
from rocfront.core.textbook.shrinkage import Shrinkage, mean_trace

KERNEL_RIDGE = 0.001
MOST_FEATURES_FOR_MOMENTS = 400
"""With more features, model selection leaves out the methods that factorise each class's covariance."""


@dataclass(frozen=True)
class Pareto(Learner):
    """The linear rule on the Pareto frontier of the two classes' moments.

    ``ridge`` is a share of the classes' mean total variance, for columns that share a unit.
    """

    name = "pareto"
    needs_moments_alone = True
    rates: RatesLike = "gaussian"
    shrinkage: Shrinkage = "auto"
    ridge: float = 0.0

    def frontier(self, rows: Rows) -> Frontier:
        """The frontier of the rows' class moments, which is cached on ``rows``."""

        def factorise() -> Frontier:
            negative, positive = rows.moments
            ridge = self.ridge * mean_trace(rows.moments)
            return Frontier(negative, positive, self.rates, shrinkage=self.shrinkage, ridge=ridge)

        return rows.remember((self.name, repr(self.rates), self.shrinkage, self.ridge), factorise)

    def fit(self, rows: Rows, objective: Objective) -> FittedScore:
        """The frontier's best rule for ``objective``, with its threshold at 0 and its model rates."""
        frontier = self.frontier(rows)
        rule = frontier.select(objective)
        rates = ModelRates(frontier.assumption, rule.fpr, rule.tpr)
        return FittedScore(Linear(rule.intercept, rule.coef), 0.0, model_rates=rates)

    def with_ridge(self, ridges: Ridges) -> Learner:
        """Use the ridge for moments in place of shrinkage."""
        return replace(self, shrinkage=0.0, ridge=ridges.moments)

    def describe(self) -> str:
        """The name "pareto", with the ridge if there is one."""
        return f"pareto, ridge {self.ridge:g}" if self.ridge else "pareto"

    def suits(self, features: int) -> bool:
        """Whether the features are few enough for the covariances to be factorised quickly."""
        return features <= MOST_FEATURES_FOR_MOMENTS
