"""Calibration: whether a model's probabilities agree with the observed frequencies."""

import math

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.quantiles import quantile_bins
from rocfront.core.learning.learners.penalised import LogisticProblem, Penalty
from rocfront.core.measuring.cases import ScoredCases
from rocfront.core.measuring.intervals import Estimate, normal_interval, share_among
from rocfront.model.assessment import CalibrationCheck
from rocfront.model.calibration import Calibration

_BINS = 10
_LEAST_IN_A_BIN = 20


def check_calibration(model: Calibration, rows: ScoredCases, prevalence: float) -> CalibrationCheck | None:
    """The calibration slope and intercept (Cox, 1958) and curve, or None if the probabilities are all equal.

    The probabilities and the rows are both adjusted to ``prevalence`` first.
    """
    rows = rows.at_prevalence(prevalence)
    probability = model.probability(rows.scores, prevalence).clip(1e-12, 1 - 1e-12)
    log_odds = special.logit(probability)
    if np.ptp(log_odds) < 1e-9:
        return None

    weights = rows.frequencies
    line = LogisticProblem(log_odds[:, None], rows.codes, weights)
    theta = line.solve(Penalty(1e-6), tolerance=1e-10)
    slope_error = math.sqrt(line.covariance(theta)[1, 1])

    # The intercept is that of a line whose slope is held at 1.
    level = LogisticProblem(np.empty((len(rows), 0)), rows.codes, weights, offset=log_odds)
    shift = level.solve(Penalty(0.0), level.null() - np.average(log_odds, weights=weights), tolerance=1e-10)
    shifted, shift_error = special.expit(log_odds + shift), math.sqrt(level.covariance(shift)[0, 0])

    # For dependent rows, widen the intervals by the design effect of the mean residual.
    widening = math.sqrt(weights.sum() / rows.sampling.effective_size(rows.codes - shifted))
    predicted, observed = _binned(probability, rows, widening)
    return CalibrationCheck(
        normal_interval(theta[1], widening * slope_error),
        normal_interval(shift[0], widening * shift_error),
        predicted,
        observed,
    )


def _binned(probability: Floats, rows: ScoredCases, widening: float) -> tuple[list[float], list[Estimate]]:
    count = int(np.clip(len(rows) // _LEAST_IN_A_BIN, 2, _BINS))
    place = np.unique(quantile_bins(probability, count), return_inverse=True)[1]
    sizes = np.bincount(place, rows.frequencies)
    predicted = np.bincount(place, rows.frequencies * probability) / sizes
    shares = np.bincount(place, rows.frequencies * rows.codes) / sizes
    observed = [
        share_among(min(float(value), 1.0), size / widening**2) for value, size in zip(shares, sizes, strict=True)
    ]
    return predicted.round(6).tolist(), observed
