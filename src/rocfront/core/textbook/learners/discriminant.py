"""Fisher's linear discriminant and the quadratic one, as two-class rules."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from rocfront.core.deciding.limit import Limit
from rocfront.core.deciding.loss import WorseError
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.search import least_on
from rocfront.core.learning.learners.learner import (
    FittedScore,
    Learner,
    ModelRates,
    Ridges,
    from_posterior,
    log_odds_cut,
)
from rocfront.core.measuring.cases import FLAGGED
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.quadratic import Quadratic
from rocfront.core.scores.scorer import Form
from rocfront.core.splitting.rows import Rows
from rocfront.core.textbook.gaussians import Gaussians, own_covariances, shared_covariance
from rocfront.core.textbook.shrinkage import Shrinkage, mean_trace


@dataclass(frozen=True)
class Fisher(Learner):
    """Linear discriminant analysis.

    ``ridge`` is a share of the classes' mean total variance, for columns that share a unit.
    """

    name = "lda"
    needs_moments_alone = True
    shrinkage: Shrinkage = "auto"
    ridge: float = 0.0

    def fit(self, rows: Rows, objective: Objective) -> FittedScore:
        """The log-odds of two Gaussians with a pooled covariance, cut where that model meets the objective."""
        model = shared_covariance(rows.moments, None, self.shrinkage, self.ridge * mean_trace(rows.moments))
        return fisher_rule(model, objective)

    def with_ridge(self, ridges: Ridges) -> Learner:
        """Use the ridge for moments in place of shrinkage."""
        return Fisher(0.0, ridges.moments)


def log_odds(model: Gaussians) -> Form:
    """The posterior log-odds of class 1 against class 0."""
    if model.roots is None or not model.axes.size:
        coef, intercept = model.linear_terms()
        return Linear(float(intercept[1] - intercept[0]), coef[1] - coef[0])

    precisions = [root @ root.T for root in model.roots]
    pulls = [precision @ mean for precision, mean in zip(precisions, model.means, strict=True)]
    levels = model.log_constants() - np.einsum("ij,ij->i", pulls, model.means) / 2
    curvature, rotation = np.linalg.eigh((precisions[0] - precisions[1]) / 2)
    slope = (pulls[1] - pulls[0]) @ rotation
    return Quadratic(float(levels[1] - levels[0]), model.centre, model.axes @ rotation, slope, curvature)


def fisher_rule(model: Gaussians, objective: Objective) -> FittedScore:
    """Cut where the model meets the objective: its log-likelihood ratio is N(±D²/2, D²) in the two classes."""
    prevalence = float(model.priors[1])
    prior_odds = math.log(prevalence / (1 - prevalence))
    distance = float(np.linalg.norm(model.means[1] - model.means[0]))

    if objective.is_cost:
        cut = log_odds_cut(objective, prevalence) - prior_odds
    elif model.separated or isinstance(objective.loss, WorseError):
        cut = 0.0
    elif objective.only_class is not None:
        cut = _capped_cut(distance, objective.limits[0])
    else:
        cut = _searched_cut(distance, objective, prevalence)

    fpr, fnr = _errors(np.array(cut), distance)
    rates = ModelRates("Gaussian, one covariance", float(fpr), float(1 - fnr))
    return FittedScore(log_odds(model), cut + prior_odds, model_rates=rates)


def _errors(cuts: Floats, distance: float) -> tuple[Floats, Floats]:
    spread = max(distance, 1e-150)
    return special.ndtr((-(distance**2) / 2 - cuts) / spread), special.ndtr((cuts - distance**2 / 2) / spread)


def _capped_cut(distance: float, limit: Limit) -> float:
    side = 1.0 if limit.rate.wrong_verdict == FLAGGED else -1.0
    if not distance:  # Nothing tells the classes apart: only flagging nobody, or everybody, keeps the cap.
        return side
    return side * (-distance * float(special.ndtri(limit.tolerance)) - distance**2 / 2)


def _searched_cut(distance: float, objective: Objective, prevalence: float) -> float:
    def loss(cuts: Floats) -> Floats:
        return objective.loss_at(*_errors(cuts, distance), prevalence)

    grid = np.linspace(-1, 1, 401) * (distance**2 / 2 + 5 * distance + 1e-9)
    objective.require_attainable(*_errors(grid, distance), prevalence)
    return least_on(loss, grid)


@dataclass(frozen=True)
class QuadraticFisher(Learner):
    """Quadratic discriminant analysis: Gaussian classes with a covariance each."""

    name = "qda"
    shrinkage: Shrinkage = "auto"

    def fit(self, rows: Rows, objective: Objective) -> FittedScore:
        """The log-odds of the two Gaussians, with a threshold if the objective is a cost."""
        model = own_covariances(rows.moments, None, self.shrinkage)
        return from_posterior(log_odds(model), objective, rows.prevalence)
