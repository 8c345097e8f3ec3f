"""Calibration: whether probabilities, just as they are issued, agree with the observed frequencies."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.learning.learners.penalised import LogisticProblem, Penalty
from rocfront.core.measuring.cases import ScoredCases
from rocfront.core.measuring.intervals import Estimate, normal_interval, share_among
from rocfront.dataset.forecasts import log_odds_of
from rocfront.model.assessment import CalibrationCheck, Forecast

_BINS = 10
_LEAST_IN_A_BIN = 20
_ROUNDING = 1e-7


def check_calibration(rows: ScoredCases, sample: ScoredCases, prevalence: float | None) -> CalibrationCheck | None:
    """The calibration slope and intercept (Cox, 1958), Brier score and deciles; or None if the probabilities are equal.

    The scores of ``rows`` are probabilities that were issued at ``prevalence``. Those rows may be a histogram, so a
    ``sample`` of the true ones, with the same total weight, gives the design effect.
    """
    log_odds, weights = log_odds_of(rows.scores), rows.frequencies
    if np.ptp(log_odds) < _ROUNDING:
        return None

    line = LogisticProblem(log_odds[:, None], rows.codes, weights)
    theta = line.solve(Penalty(1e-6), tolerance=1e-10)
    slope_error = math.sqrt(line.covariance(theta)[1, 1])

    # The intercept is that of a line whose slope is held at 1.
    level = LogisticProblem(np.empty((len(rows), 0)), rows.codes, weights, offset=log_odds)
    shift = level.solve(Penalty(0.0), level.null() - np.average(log_odds, weights=weights), tolerance=1e-10)
    shift_error = math.sqrt(level.covariance(shift)[0, 0])

    # For dependent rows, widen the intervals by the design effect of the mean residual.
    design_effect = sample.sampling.design_effect(sample.codes - special.expit(log_odds_of(sample.scores) + shift))
    (whole,), deciles = _forecasts(rows, np.zeros(len(rows), np.intp)), _forecasts(rows, _deciles_of(rows))
    occurred = share_among(whole.observed / whole.rows, whole.rows / design_effect)
    mean = max(whole.expected / whole.rows, 1e-12)
    return CalibrationCheck(
        slope=normal_interval(theta[1], math.sqrt(design_effect) * slope_error),
        intercept=normal_interval(shift[0], math.sqrt(design_effect) * shift_error),
        predicted=[round(each.expected / each.rows, 6) for each in deciles],
        observed=[share_among(min(each.observed / each.rows, 1.0), each.rows / design_effect) for each in deciles],
        prevalence=prevalence,
        brier=whole.brier,
        expected_positives=whole.expected,
        observed_positives=whole.observed,
        observed_over_expected=Estimate(occurred.value / mean, occurred.low / mean, occurred.high / mean),
        deciles=deciles,
    )


def with_prior_moved(rows: ScoredCases, issued_at: float, prevalence: float) -> ScoredCases:
    """Rows whose probabilities were issued at one prevalence, with those that Bayes' rule gives at another."""
    shift = special.logit(prevalence) - special.logit(issued_at)
    return replace(rows, scores=special.expit(log_odds_of(rows.scores) + shift))


def _deciles_of(rows: ScoredCases) -> Ints:
    """Number each row's tenth of the weight, or a larger share in a small sample. Ties stay together."""
    count = np.clip(rows.frequencies.sum() // _LEAST_IN_A_BIN, 2, _BINS)
    # A histogram has a mean for each class, and those of one probability differ by rounding.
    distinct, place = np.unique(log_odds_of(rows.scores), return_inverse=True)
    value = np.cumsum(np.diff(distinct, prepend=distinct[0]) > _ROUNDING, dtype=np.intp)[place]
    mass: Floats = np.bincount(value, rows.frequencies).astype(float)
    middles = (np.cumsum(mass) - mass / 2) / mass.sum()
    return np.unique(np.floor(count * middles), return_inverse=True)[1][value]


def _forecasts(rows: ScoredCases, part: Ints) -> list[Forecast]:
    terms = (1.0, rows.scores, rows.codes, (rows.scores - rows.codes) ** 2)
    sums = (np.bincount(part, rows.frequencies * term).tolist() for term in terms)
    return [Forecast(size, expected, seen, error / size) for size, expected, seen, error in zip(*sums, strict=True)]
