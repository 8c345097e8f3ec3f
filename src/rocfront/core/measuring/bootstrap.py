"""A cut-off flatters the rows that chose it. Resampling them shows by how much, and how far it may move."""

from dataclasses import dataclass

import numpy as np

from rocfront.core.ground.arrays import SLACK, Floats
from rocfront.core.measuring.intervals import Estimate, share_among
from rocfront.core.measuring.roc import CurveObjective, Roc

_RESAMPLES = 1000
_MOST_STEPS = 500
# The best of many nearby cuts gains as its noise's variance to the power 2/3. A resample has twice the sample's
# variance, and only half of its gain shows against the sample. So the usual estimate is 2^(2/3) / 2 of the truth.
_SHORTFALL = 2 ** (1 / 3)


@dataclass(frozen=True)
class Resampled:
    """What became of a chosen cut when the choice was made again in resamples of each class."""

    threshold: Estimate
    """With the middle 95% of the resamples' own."""
    fpr_optimism: float
    tpr_optimism: float
    """What is to be taken off each rate, as it was counted on the rows that chose the cut."""


def resampled_cut(roc: Roc, objective: CurveObjective, sizes: tuple[float, float]) -> Resampled:
    """Efron's estimate of optimism: a resample's rates at its own best cut, less the sample's at that cut.

    ``sizes`` are the classes' effective numbers of rows.
    """
    chosen = roc.threshold(objective)
    spaced = np.searchsorted(roc.fpr + roc.tpr, np.linspace(0, 2, _MOST_STEPS)).clip(max=len(roc.fp) - 1)
    cuts = np.arange(len(roc.fp)) if len(roc.fp) <= _MOST_STEPS else np.unique(spaced)
    fpr, tpr = roc.fpr[cuts], roc.tpr[cuts]

    generator = np.random.default_rng(0)
    new_fpr, new_tpr = (_redrawn(rates, size, generator) for rates, size in zip((fpr, tpr), sizes, strict=True))
    losses = objective.loss_at(new_fpr, 1 - new_tpr, roc.prevalence)
    # A resample lacks some rows, so several cuts tie. Neither end of the tie is to be favoured.
    is_best = losses <= losses.min(axis=1, keepdims=True) * SLACK
    best = np.argmax(is_best * generator.uniform(1, 2, losses.shape), axis=1)

    draws = np.arange(_RESAMPLES)
    low, high = np.quantile(roc.thresholds[cuts][best], [0.025, 0.975], method="nearest")
    return Resampled(
        Estimate(chosen, min(float(low), chosen), max(float(high), chosen)),
        _SHORTFALL * float(np.mean(new_fpr[draws, best] - fpr[best])),
        _SHORTFALL * float(np.mean(new_tpr[draws, best] - tpr[best])),
    )


def less_optimism(counted: float, optimism: float, rows: float) -> Estimate:
    """A rate less its optimism, with the interval that it would have among so many rows."""
    return share_among(min(max(counted - optimism, 0.0), 1.0), rows)


def _redrawn(rates: Floats, size: float, generator: np.random.Generator) -> Floats:
    """For each resample of one class, its share above each cut."""
    rows = max(round(size), 1)
    steps = np.diff(rates, prepend=0.0)
    return generator.multinomial(rows, steps / steps.sum(), _RESAMPLES).cumsum(axis=1) / rows
