"""From a score to a probability, at any prevalence."""

import math

import numpy as np
from msgspec import Struct
from scipy import special

from rocfront.core.ground.arrays import Floats, check_shapes
from rocfront.core.learning.bases.spline import SplineBasis
from rocfront.core.learning.learners.logistic import Logistic
from rocfront.core.measuring.cases import ScoredCases
from rocfront.core.scores.additive import Additive
from rocfront.core.splitting.rows import Sample

_TINY = 1e-12


class Calibration(Struct, frozen=True, eq=False, forbid_unknown_fields=True, omit_defaults=True):
    """The log-likelihood ratio as a function of the score: linear between ``scores``, and constant beyond them."""

    scores: Floats
    log_ratios: Floats
    is_identity: bool = False
    """Whether the score is a probability already, which is issued as it stands. The curve is then not used."""

    def __post_init__(self) -> None:
        check_shapes((self.scores, (max(self.scores.size, 1),)), (self.log_ratios, self.scores.shape))

    @classmethod
    def identity(cls) -> "Calibration":
        """The calibration of another model's probabilities, which leaves them alone."""
        return cls(np.zeros(1), np.zeros(1), is_identity=True)

    @classmethod
    def learn(cls, rows: ScoredCases) -> "Calibration":
        """Fit a logistic regression on a linear spline of out-of-fold scores, and make it monotone.

        This extends Platt scaling (Platt, 1999). The number of pieces is a heuristic that grows with the rarer class.
        """
        sample = Sample(rows.scores[:, None], rows.codes, rows.weights)
        balanced = Sample(sample.X, rows.codes, sample.frequencies / sample.counts[rows.codes])
        ramps = SplineBasis(pieces=int(np.clip(math.sqrt(sample.counts.min()) / 4, 1, 10))).learn(balanced)
        log_odds = ramps.pull_back(Logistic(0.05, standardize=False).estimate(ramps.apply(sample)).log_odds)
        knots = ramps.knots[0]
        values = log_odds(knots[:, None])
        if (np.diff(values) < 0).any():  # A higher score must never mean a lower probability.
            from scipy.optimize import isotonic_regression  # Slow to import, and every command imports this module.

            scores, place = np.unique(rows.scores, return_inverse=True)
            mass = np.bincount(place, sample.frequencies) + _TINY
            pooled = isotonic_regression(special.expit(log_odds(scores[:, None])), weights=mass).x
            values = special.logit(np.interp(knots, scores, pooled).clip(_TINY, 1 - _TINY))
        return cls(knots, values - special.logit(sample.prevalence))

    def log_odds(self, prevalence: float) -> Additive:
        """The log-odds of being positive at the given prevalence, as a curve of the score. Exports take this form."""
        return Additive(float(special.logit(prevalence)), [self.scores], [self.log_ratios])

    def probability(self, scores: Floats, prevalence: float) -> Floats:
        """The probability that a row with each score is positive, at the given prevalence."""
        if self.is_identity:
            return scores
        return special.expit(np.interp(scores, self.scores, self.log_ratios) + special.logit(prevalence))
