"""From a score to a probability, at any prevalence."""

import math

import numpy as np
from msgspec import Struct
from scipy import special

from rocfront.core.deciding.decision import Decision
from rocfront.core.ground.arrays import Floats, check_shapes
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import percent, rate
from rocfront.core.learning.bases.spline import SplineBasis
from rocfront.core.learning.learners.logistic import Logistic
from rocfront.core.measuring.cases import ScoredCases
from rocfront.core.scores.additive import Additive
from rocfront.core.scores.points import Points, PointsScale
from rocfront.core.scores.scorer import Form
from rocfront.core.splitting.rows import Sample

_TINY = 1e-12
_MOST_LOG_ODDS = 30.0


class Calibration(Struct, frozen=True, eq=False, forbid_unknown_fields=True, omit_defaults=True):
    """The log-likelihood ratio as a function of the score: linear between ``scores``, and constant beyond them."""

    scores: Floats
    log_ratios: Floats
    is_identity: bool = False
    """Whether the score is a probability already, which is issued as it stands. The curve is then not used."""
    prevalence: float | None = None
    """The prevalence at which a lender's scale or an equation holds. No later objective moves its probabilities."""

    def __post_init__(self) -> None:
        check_shapes((self.scores, (max(self.scores.size, 1),)), (self.log_ratios, self.scores.shape))

    @classmethod
    def identity(cls) -> "Calibration":
        """The calibration of another model's probabilities, which leaves them alone."""
        return cls(np.zeros(1), np.zeros(1), is_identity=True)

    @classmethod
    def of_scale(cls, card: Points, scale: PointsScale, prevalence: float) -> "Calibration":
        """The probabilities that a lender's scale states: a straight line in the log-odds, over every total."""
        scores = np.array([sum(map(min, card.points)) - 1.0, sum(map(max, card.points)) + 1.0])
        log_odds = (scores + scale.at_even_odds) * math.log(2) / scale.pdo  # A score is a total negated.
        return cls(scores, log_odds - special.logit(prevalence), prevalence=prevalence)

    @classmethod
    def of_log_odds(cls, fitted_at: float, prevalence: float) -> "Calibration":
        """The probabilities of a score that is the log-odds already, at the prevalence that it was ``fitted_at``."""
        scores = np.array([-_MOST_LOG_ODDS, _MOST_LOG_ODDS])
        return cls(scores, scores - special.logit(fitted_at), prevalence=prevalence)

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

    def score_at(self, risk: float, prevalence: float) -> float:
        """The highest score whose probability is at most ``risk``. Some score must give more, and some no more."""
        log_ratio = special.logit(risk) - special.logit(prevalence)
        above = int(np.searchsorted(self.log_ratios, log_ratio, "right"))
        if not 0 < above < len(self.scores):
            least, most = map(rate, self.probability(self.scores[[0, -1]], prevalence).tolist())
            raise InputError(
                f"This model's risks run from {least} to {most}, so a --cut-off of {percent(risk)} would give every "
                "row the same answer. Give one between those."
            )
        piece = slice(above - 1, above + 1)
        return float(np.interp(log_ratio, self.log_ratios[piece], self.scores[piece]))

    def probability(self, scores: Floats, prevalence: float) -> Floats:
        """The probability that a row with each score is positive, at the given prevalence."""
        if self.is_identity:
            return scores
        return special.expit(np.interp(scores, self.scores, self.log_ratios) + special.logit(prevalence))


def decision_at_risk(risk: float, calibration: Calibration | None, form: Form, prevalence: float) -> Decision:
    """The decision that flags just those rows whose probability, at this prevalence, is above ``risk``."""
    if calibration is None:
        raise InputError("A --cut-off on the risk takes probabilities, and these rows are too few to give any.")
    threshold = calibration.score_at(risk, prevalence)
    return Decision.at(math.floor(threshold) if isinstance(form, Points) else threshold)  # Totals are whole.
