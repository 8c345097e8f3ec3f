"""The rule on the Gaussian, or worst-case, frontier."""

from dataclasses import dataclass

from rocfront.core.frontier import Frontier
from rocfront.core.learners.learner import Fit, Learner, mean_trace
from rocfront.core.objectives import Objective
from rocfront.core.rates import RatesLike
from rocfront.core.sample import Rows
from rocfront.core.scorers import Linear
from rocfront.core.shrinkage import Shrinkage

KERNEL_RIDGE = 0.001


@dataclass(frozen=True)
class Pareto(Learner):
    """``ridge`` is a share of the classes' mean total variance, for columns that share a unit."""

    name = "pareto"
    rates: RatesLike = "gaussian"
    shrinkage: Shrinkage = "auto"
    ridge: float = 0.0

    def frontier(self, rows: Rows) -> Frontier:
        def factorise() -> Frontier:
            negative, positive = rows.moments
            ridge = self.ridge * mean_trace(rows)
            return Frontier(negative, positive, self.rates, shrinkage=self.shrinkage, ridge=ridge)

        return rows.remember((self.name, repr(self.rates), self.shrinkage, self.ridge), factorise)

    def fit(self, rows: Rows, objective: Objective) -> Fit:
        rule = self.frontier(rows).select(objective)
        return Fit(Linear(rule.intercept, rule.coef), model_rates=(rule.fpr, rule.tpr))

    def describe(self) -> str:
        if self.ridge:
            return f"pareto, ridge {self.ridge:g}"
        return "pareto" if self.shrinkage == "auto" else f"pareto, shrinkage {self.shrinkage:g}"
