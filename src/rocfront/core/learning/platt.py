"""Platt scaling (Platt 1999): a logistic regression that calibrates a score as log-odds."""

import numpy as np

from rocfront.core.ground.arrays import Floats, robust_spread
from rocfront.core.learning.learners.penalised import LogisticProblem, Penalty
from rocfront.core.measuring.cases import Cases

# Scores are clipped at this many robust standard deviations from the median.
_CLIP = 8.0
# In log-odds per standard deviation. A positive slope keeps the ranking even of an uninformative score.
_LEAST_SLOPE = 1e-3


def platt(scores: Floats, rows: Cases) -> tuple[float, float]:
    """The offset and the slope that turn out-of-fold scores into log-odds."""
    centre, spread = float(np.median(scores)), robust_spread(scores)
    # An outlying score must not flatten the slope for all the others.
    standard = np.clip((scores - centre) / spread, -_CLIP, _CLIP)
    problem = LogisticProblem(standard[:, None], rows.codes, rows.weights)
    offset, slope = problem.solve(Penalty(0.1, signs=1), tolerance=1e-3)
    slope = max(slope, _LEAST_SLOPE)
    return offset - slope * centre / spread, slope / spread
