"""The objective of an alarm, whose threshold is set by a Poisson bound on a timeline of readings."""

from rocfront.alarms import poisson
from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.limit import Limit, LimitTest
from rocfront.core.deciding.loss import BestRate
from rocfront.core.deciding.objective import Objective, Proof
from rocfront.core.measuring.cases import ScoredCases
from rocfront.core.measuring.rate import FPR, TPR

# Sampled rows have no neighbours, and so raise no alarms. An alarm works at about this point of their ROC curve.
_FPR_OF_AN_ALARM = 0.01


class AlarmObjective(Objective):
    """The most incidents caught within a limit on false alarms a day."""

    def proof_of(self, limit: Limit) -> Proof:
        """The Poisson bound."""
        return poisson

    def for_training(self, prevalence: float) -> Objective:
        """The cap on fpr that the score is fitted for."""
        return Objective(BestRate(TPR), (Limit(FPR, _FPR_OF_AN_ALARM),))

    def clearly_broken(self, decision: Decision, rows: ScoredCases, significance: float = 0.0) -> list[LimitTest]:
        """A sample of rows cannot show how many alarms are raised."""
        return []

    def decide(self, rows: ScoredCases, *, smoothed: bool = True) -> Decision:
        """The loosest decision that keeps the limit on a timeline. It promises nothing about later readings."""
        return self.within_limits(rows)
