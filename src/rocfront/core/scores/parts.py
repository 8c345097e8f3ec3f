"""Additive feature attribution: a score as a baseline plus a part for each feature, for reasons and column weights."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rocfront.core.ground.arrays import Array, Floats

NO_EFFECT = 1e-9
"""A part that is no greater than this is rounding, and is no reason."""

_MOST_BACKGROUND_ROWS = 16
# A background value is the mean of at least this many cells, so that it discloses none of them.
_LEAST_CELLS_A_VALUE = 5
_MOST_ROWS_DRAWN = 5000


@dataclass(frozen=True, eq=False)
class Parts:
    """``baseline + of(X).sum(axis=1)`` is the score of the rows ``X``."""

    baseline: float
    """About the mean score of the training rows."""
    of: Callable[[Array], Floats]
    """Each feature's part in each row's score, in the shape of ``X``."""


def evenly_drawn(X: Array, weights: Floats) -> Array:
    """A systematic sample of up to 5,000 rows, in proportion to their weights, to be used without weights."""
    count, running = min(len(X), _MOST_ROWS_DRAWN), np.cumsum(weights)
    return X[np.searchsorted(running, (np.arange(count) + 0.5) * running[-1] / count)]


def background(Z: Floats) -> Floats:
    """A few synthetic rows to compare others with. Each column holds the means of its quantile bins, shuffled.

    This is a heuristic. The mean row alone would sit on any peak in the middle of a column, and hide its effect.
    """
    count = int(np.clip(len(Z) // _LEAST_CELLS_A_VALUE, 1, _MOST_BACKGROUND_ROWS))
    means = np.array([bin_.mean(axis=0) for bin_ in np.array_split(np.sort(Z, axis=0), count)])
    return np.random.default_rng(0).permuted(means, axis=0)


def secant(rise: Floats, run: Floats) -> Floats:
    """The multiplier ``rise / run`` of DeepLIFT's rescale rule (Shrikumar et al., 2017), or 0 where there is no run."""
    return np.divide(rise, run, out=np.zeros(np.shape(rise)), where=np.abs(run) > 1e-12)
