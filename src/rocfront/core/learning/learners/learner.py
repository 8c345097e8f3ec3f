"""What a learner is, and what it returns."""

import math
from dataclasses import dataclass
from typing import ClassVar

from msgspec import Struct
from scipy import special

from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.scores.scorer import Form, Scorer
from rocfront.core.splitting.rows import Rows, Sample


class ModelRates(Struct, frozen=True):
    """The rates that a method's model predicts if the classes follow ``assumption``. They are not guaranteed."""

    assumption: str
    fpr: float
    tpr: float


@dataclass(frozen=True, eq=False)
class FittedScore:
    """What a learner returns: the score, any threshold that it suggests, and the findings of the fit."""

    scorer: Scorer
    suggested: float | None = None
    """The threshold that meets the objective under the method's own model, if it has one."""
    findings: tuple[Finding, ...] = ()
    model_rates: ModelRates | None = None
    """The rates that the method's own model predicts at the suggested threshold."""

    @property
    def form(self) -> Form:
        """The scorer as a ``Form``, which can be saved and exported. Raises TypeError if it is not one."""
        if not isinstance(self.scorer, Form):
            raise TypeError("This score is code, not plain data.")
        return self.scorer


@dataclass(frozen=True)
class Ridges:
    """A basis's ridge penalties: one for methods that fit moments, and one for those that fit a likelihood."""

    moments: float
    likelihood: float


class Learner:
    """A method for fitting a score, with its hyperparameters, as a frozen value."""

    name: ClassVar[str]
    needs_moments_alone: ClassVar[bool] = False
    """Whether the classes' moments give both its score and its threshold."""

    def fit(self, rows: Rows, objective: Objective) -> FittedScore:
        """Fit a score to ``rows`` for ``objective``."""
        raise NotImplementedError

    def describe(self) -> str:
        """The method's name in the table of candidates."""
        return self.name

    def tuned(self, sample: Sample) -> "Learner":
        """The learner with its hyperparameters chosen on ``sample``, so that every fold uses the same ones."""
        return self

    def within(self, signs: Ints) -> "Learner | None":
        """A copy whose coefficients are constrained to ``signs``, or None if the method cannot constrain them."""
        return None

    def suits(self, features: int) -> bool:
        """Whether model selection should try the method on this many features."""
        return True

    def with_ridge(self, ridges: Ridges) -> "Learner":
        """A copy with the ridge penalty that a nonlinear basis's features need."""
        raise InputError(f"The method {self.name} is curved already, and takes no other basis. Use lda with it.")


def log_odds_cut(objective: Objective, prevalence: float) -> float:
    """The log-odds above which flagging costs less, for a posterior learnt at ``prevalence`` (Elkan 2001)."""
    on_fpr, on_fnr = objective.weights(prevalence)
    return math.log(on_fpr / (1 - prevalence)) - math.log(on_fnr / prevalence)


def from_posterior(
    scorer: Scorer, objective: Objective, prevalence: float, findings: tuple[Finding, ...] = (), *, odds: bool = True
) -> FittedScore:
    """Wrap a posterior (log-odds, or a probability if not ``odds``), with Bayes' threshold for a cost objective."""
    if not objective.is_cost:
        return FittedScore(scorer, findings=findings)
    cut = log_odds_cut(objective, prevalence)
    return FittedScore(scorer, cut if odds else float(special.expit(cut)), findings)
