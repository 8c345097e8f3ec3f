"""The probabilities of labelled rows as a fine histogram, from which calibration follows in flat memory."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Floats
from rocfront.core.measuring.cases import UNLABELLED, Cases, ScoredCases

# A bin keeps its mean, so the error of a slope or a Brier score is of the order of this width squared.
_WIDTH, _REACH = 0.002, 14
_BINS = round(2 * _REACH / _WIDTH) + 1
_LEAST_PROBABILITY = 1e-12


def log_odds_of(probabilities: Floats) -> Floats:
    """The log-odds, which are finite even for probabilities of 0 and 1."""
    return special.logit(probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))


@dataclass(frozen=True, eq=False)
class Forecasts:
    """For each class and bin of the log-odds: the weight of its rows, and the weighted sum of their log-odds."""

    weights: Floats
    sums: Floats

    @classmethod
    def of(cls, cases: Cases, probabilities: Floats) -> "Forecasts":
        """Count the rows that have both a label and a probability."""
        is_counted = (cases.codes != UNLABELLED) & ~np.isnan(probabilities)
        log_odds, weights = log_odds_of(probabilities[is_counted]), cases.frequencies[is_counted]
        bins = np.rint((log_odds.clip(-_REACH, _REACH) + _REACH) / _WIDTH).astype(np.intp)
        cells = bins + _BINS * cases.codes[is_counted].astype(np.intp)
        return cls(*(np.bincount(cells, each, 2 * _BINS).astype(float) for each in (weights, weights * log_odds)))

    def __add__(self, other: "Forecasts") -> "Forecasts":
        return Forecasts(self.weights + other.weights, self.sums + other.sums)

    def as_rows(self, mean_weight: float) -> ScoredCases:
        """One weighted row for each bin that is not empty, whose score is its probability."""
        cells = np.flatnonzero(self.weights)
        probabilities = special.expit(self.sums[cells] / self.weights[cells])
        return ScoredCases(cells // _BINS, weights=self.weights[cells] / mean_weight, scores=probabilities)
