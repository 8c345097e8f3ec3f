"""Rates are optimistic on the rows that chose the threshold. The bootstrap estimates by how much."""

from dataclasses import dataclass
from functools import lru_cache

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
    """How a threshold and its rates vary when it is chosen again in bootstrap resamples of each class."""

    threshold: Estimate
    """The chosen threshold, with the percentile interval of the resamples' thresholds."""
    fpr_optimism: float
    tpr_optimism: float
    """What to subtract from each rate that was counted on the rows that chose the threshold."""


def resampled_cut(roc: Roc, objective: CurveObjective, sizes: tuple[float, float]) -> Resampled:
    """The bootstrap optimism (Efron, 1983): a resample's rates at its own best threshold, less the sample's there.

    ``sizes`` are the classes' effective sample sizes.
    """
    chosen = roc.threshold(objective)
    spaced = np.searchsorted(roc.fpr + roc.tpr, np.linspace(0, 2, _MOST_STEPS)).clip(max=len(roc.fp) - 1)
    cuts = np.arange(len(roc.fp)) if len(roc.fp) <= _MOST_STEPS else np.unique(spaced)
    fpr, tpr = roc.fpr[cuts], roc.tpr[cuts]

    new_fpr, new_tpr = _redrawn(fpr, sizes[0], seed=1), _redrawn(tpr, sizes[1], seed=2)
    losses = objective.loss_at(new_fpr, 1 - new_tpr, roc.prevalence)
    # A resample lacks some rows, so several cuts tie. Neither end of the tie is to be favoured.
    is_best = losses <= losses.min(axis=1, keepdims=True) * SLACK
    best = np.argmax(is_best * _lots()[:, : len(cuts)], axis=1)

    draws = np.arange(_RESAMPLES)
    low, high = np.quantile(roc.thresholds[cuts][best], [0.025, 0.975], method="nearest")
    return Resampled(
        Estimate(chosen, min(float(low), chosen), max(float(high), chosen)),
        _SHORTFALL * float(np.mean(new_fpr[draws, best] - fpr[best])),
        _SHORTFALL * float(np.mean(new_tpr[draws, best] - tpr[best])),
    )


def less_optimism(counted: float, optimism: float, rows: float) -> Estimate:
    """A rate corrected for its optimism, with its interval at an effective sample size of ``rows``."""
    return share_among(min(max(counted - optimism, 0.0), 1.0), rows)


def _redrawn(rates: Floats, size: float, seed: int) -> Floats:
    """Resample one class many times, and give the share of each resample that is above each threshold."""
    rows = max(round(size), 1)
    ranks = np.rint(rates * rows).astype(int)
    if rows <= _MOST_STEPS and np.allclose(ranks, rates * rows):  # The rows weigh alike, so only their number matters.
        return _resampled_ranks(rows, seed)[:, ranks]

    steps = np.diff(rates, prepend=0.0)
    return np.random.default_rng(seed).multinomial(rows, steps / steps.sum(), _RESAMPLES).cumsum(axis=1) / rows


@lru_cache(maxsize=4)
def _resampled_ranks(rows: int, seed: int) -> Floats:
    """The share of each resample that comes from the first k rows, for k from 0. A table's markers all use the same."""
    counts = np.random.default_rng(seed).multinomial(rows, np.full(rows, 1 / rows), _RESAMPLES)
    return np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0))) / rows


@lru_cache(maxsize=1)
def _lots() -> Floats:
    """A random number for each resample and cut, which breaks ties."""
    return np.random.default_rng(0).uniform(1, 2, (_RESAMPLES, _MOST_STEPS))
