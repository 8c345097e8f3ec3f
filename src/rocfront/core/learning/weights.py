"""Sampling weights, on the scale that a learner needs.

Penalties, leaf sizes and standard errors all read a weight as a number of rows. A sampling weight is not one: where
one negative in 20 was kept, weights of mean 1 make each positive a tenth of a row, though each tells as much as ever.
So each class's weights are scaled to sum to its effective sample size, ``(sum w)² / sum w²`` (Kish 1965). Weights that
are constant within a class become 1. Scaling a whole class only adds a constant to the log-odds (Prentice and Pyke
1979), so the population's ranking is still what is learnt.
"""

import operator
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from rocfront.core.ground.arrays import Floats
from rocfront.core.measuring.cases import Cases
from rocfront.core.splitting.rows import Result, Rows, Sample


def has_sampling_weights(cases: Cases) -> bool:
    """Whether the rows have weights that are not counts. Such rows have an order or groups, if only of one row."""
    return cases.weights is not None and not cases.are_independent


def effective_scales(rows: Cases | Sample) -> Floats:
    """For each class, the factor that makes its weights sum to its effective sample size."""
    return _scales(_sums(rows))


def effective_weights(cases: Cases) -> Floats | None:
    """How many rows each row is worth to a learner. Counts are returned as they are."""
    if not has_sampling_weights(cases):
        return cases.weights
    return cases.frequencies * effective_scales(cases)[cases.codes]


def effective_rows(rows: Rows) -> Rows:
    """``rows`` with their sampling weights scaled to the effective sample sizes. That may take a pass over them."""
    if isinstance(rows, Sample):
        return scaled(rows, effective_scales(rows))
    return _Scaled(rows, _scales(rows.reduce(_sums, operator.add)))


def scaled(sample: Sample, scales: Floats) -> Sample:
    """The same rows, with each class's weights multiplied by its entry of ``scales``."""
    return Sample(sample.X, sample.codes, sample.frequencies * scales[sample.codes])


def _sums(rows: Cases | Sample) -> Floats:
    """Each class's sum of weights, and in a second line its sum of squared weights."""
    return np.array([np.bincount(rows.codes, rows.frequencies**power, 2) for power in (1, 2)])


def _scales(sums: Floats) -> Floats:
    totals, squares = sums
    return np.divide(totals, squares, out=np.ones(len(totals)), where=squares > 0)


class _Scaled(Rows):
    """Rows that are read by passes, with each class's weights multiplied by its entry of ``scales``."""

    def __init__(self, rows: Rows, scales: Floats) -> None:
        super().__init__()
        self._rows, self._scales = rows, scales

    def reduce(self, function: Callable[[Sample], Result], combine: Callable[[Result, Result], Result]) -> Result:
        return self._rows.reduce(partial(_on_scaled, function, self._scales), combine)

    @cached_property
    def sample(self) -> Sample:
        return scaled(self._rows.sample, self._scales)


def _on_scaled(function: Callable[[Sample], Result], scales: Floats, block: Sample) -> Result:
    return function(scaled(block, scales))
