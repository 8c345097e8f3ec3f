"""Whether a model's probabilities are borne out."""

import math

import numpy as np
from scipy import special

from rocfront.core.decisions.intervals import Estimate, Z, effective_rows, share_among
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground.arrays import Floats
from rocfront.core.learning.learners.penalised import LogisticProblem, Penalty
from rocfront.core.learning.splitters import periods
from rocfront.model.calibration import Calibration
from rocfront.model.fit_summary import CalibrationCheck

_BINS = 10
_LEAST_IN_A_BIN = 20


def check_calibration(
    model: Calibration, prevalence: float, rows: ScoredRows, actual: float
) -> CalibrationCheck | None:
    """``rows`` stand for a table whose prevalence is ``actual``; the probabilities assume ``prevalence``."""
    rows = rows.at_prevalence(actual)
    probability = model.probability(rows.scores, prevalence).clip(1e-12, 1 - 1e-12)
    log_odds = special.logit(probability)
    if np.ptp(log_odds) < 1e-9:
        return None

    weights = rows.frequencies
    problem = LogisticProblem(log_odds[:, None], rows.codes, weights)
    theta = problem.solve(Penalty(1e-6), tolerance=1e-10)
    fitted = special.expit(problem.design @ theta)
    information = (problem.design.T * weights * fitted * (1 - fitted)) @ problem.design + 1e-6 * np.eye(2)
    slope_error = math.sqrt(np.linalg.inv(information)[1, 1])

    shift = _shift(log_odds, rows)
    shifted = special.expit(log_odds + shift)
    shift_error = 1 / math.sqrt(weights @ (shifted * (1 - shifted)) + 1e-12)

    # Rows with groups are worth fewer, by about as much as their residuals' mean is.
    widening = math.sqrt(weights.sum() / effective_rows(rows.codes - shifted, weights, rows.groups))
    predicted, observed = _binned(probability, rows, widening)
    return CalibrationCheck(
        _normal(theta[1], widening * slope_error), _normal(shift, widening * shift_error), predicted, observed
    )


def _shift(log_odds: Floats, rows: ScoredRows) -> float:
    """What must be added to the log-odds for them to expect as many positives as there are."""
    weights, shift = rows.frequencies, 0.0
    for _ in range(100):
        probability = special.expit(log_odds + shift)
        step = weights @ (rows.codes - probability) / (weights @ (probability * (1 - probability)) + 1e-12)
        shift += float(np.clip(step, -1, 1))
        if abs(step) < 1e-9:
            break
    return shift


def _normal(value: float, error: float) -> Estimate:
    return Estimate(float(value), float(value - Z * error), float(value + Z * error))


def _binned(probability: Floats, rows: ScoredRows, widening: float) -> tuple[list[float], list[Estimate]]:
    count = int(np.clip(len(rows) // _LEAST_IN_A_BIN, 2, _BINS))
    place = np.unique(periods(probability, count), return_inverse=True)[1]
    sizes = np.bincount(place, rows.frequencies)
    predicted = np.bincount(place, rows.frequencies * probability) / sizes
    shares = np.bincount(place, rows.frequencies * rows.codes) / sizes
    observed = [
        share_among(min(float(value), 1.0), size / widening**2) for value, size in zip(shares, sizes, strict=True)
    ]
    return predicted.round(6).tolist(), observed
