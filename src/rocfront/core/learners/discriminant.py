"""Fisher's linear discriminant and the quadratic one, as two-class rules."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from rocfront.core.gaussians import Gaussians, own_covariances, shared_covariance
from rocfront.core.learners.learner import Fit, Learner, from_posterior, log_odds_cut, mean_trace
from rocfront.core.objectives import Cap, Constrained, Objective
from rocfront.core.sample import Rows
from rocfront.core.shrinkage import Shrinkage


@dataclass(frozen=True)
class Fisher(Learner):
    """``ridge`` is a share of the classes' mean total variance, for columns that share a unit."""

    name = "lda"
    shrinkage: Shrinkage = "auto"
    ridge: float = 0.0

    def fit(self, rows: Rows, objective: Objective) -> Fit:
        model = shared_covariance(rows.moments, None, self.shrinkage, self.ridge * mean_trace(rows))
        return fisher_rule(model, objective)

    def describe(self) -> str:
        return f"lda, ridge {self.ridge:g}" if self.ridge else "lda"


def fisher_rule(model: Gaussians, objective: Objective) -> Fit:
    """Cut where the model meets the objective: its log-likelihood ratio is N(±D²/2, D²) in the two classes."""
    prevalence = float(model.priors[1])
    prior_odds = math.log(prevalence / (1 - prevalence))
    distance = float(np.linalg.norm(model.means[1] - model.means[0]))
    if not isinstance(objective, Constrained):
        cut = log_odds_cut(objective, prevalence) - prior_odds
    elif isinstance(objective, Cap) and not model.separated:
        cut = (-distance * float(special.ndtri(objective.cap)) - distance**2 / 2) * (-1) ** objective.capped_class
        if not distance:  # Nothing tells the classes apart: only flagging nobody, or everybody, keeps the cap.
            cut = (-1) ** objective.capped_class
    else:
        cut = 0.0
    fpr, tpr = special.ndtr((np.array([-1, 1]) * distance**2 / 2 - cut) / max(distance, 1e-150))
    return Fit(model.log_odds().cut_at(cut + prior_odds), model_rates=(float(fpr), float(tpr)))


@dataclass(frozen=True)
class QuadraticFisher(Learner):
    name = "qda"
    shrinkage: Shrinkage = "auto"

    def fit(self, rows: Rows, objective: Objective) -> Fit:
        model = own_covariances(rows.moments, None, self.shrinkage)
        return from_posterior(model.log_odds(), objective, rows.prevalence)
