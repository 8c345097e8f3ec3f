"""Whether values wander from one period of time to another, by more than chance and the calendar explain.

The test is an analysis of variance between consecutive periods. Its reference is a cluster-robust variance, with
Satterthwaite's degrees of freedom, so rows of one cluster may be as alike as they please.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import special

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.keys import Keys
from rocfront.core.ground.quantiles import quantile_bins
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.infer.kinds import recognise_dates
from rocfront.infer.names import names_dates
from rocfront.tables.numbers import as_floats

# Long periods show a slow drift best, and short ones a brief memory.
_PERIOD_COUNTS = (5, 20, 80, 320)
_LEAST_ROWS_A_PERIOD = 10
# For each count and class, so that about one table in a hundred is taken to wander by chance.
_SIGNIFICANCE = 0.002
# A smaller design effect than this widens a bound by under a quarter.
_LEAST_DESIGN_EFFECT = 1.5
_CYCLES = ((SECONDS_A_DAY, 7), (3600, 24))
"""The weekdays and the hours: the seconds in a step, and the steps in a cycle."""
_LEAST_DAY_NUMBER = 10_000


def times_of(name: str, cells: Any) -> Floats | None:
    """Arrow cells as times, if they are dates: in seconds, or else as the bare numbers of a column named for dates."""
    dates = recognise_dates(name, cells, np.arange(len(cells))) if cells.null_count < len(cells) else None
    if dates is not None:
        distinct = cells.dictionary_encode(null_encoding="encode")  # Parsing is slow, and dates repeat.
        return None if dates.column is None else dates.column.parse(distinct.dictionary)[distinct.indices.to_numpy()]
    if not names_dates(name) or not pa.types.is_floating(cells.type):
        return None
    numbers = as_floats(cells)[0]
    return None if (numbers < _LEAST_DAY_NUMBER).any() else numbers


def wanders(values: Floats, times: Floats, units: Keys) -> bool:
    """Whether the mean of ``values`` differs between periods. Rows that share one of the ``units`` may be alike."""
    is_dated = ~np.isnan(times)
    values, times, units = values[is_dated], times[is_dated], units[is_dated]
    counts = [count for count in _PERIOD_COUNTS if _LEAST_ROWS_A_PERIOD * count <= len(values)]
    if not counts or values.min() == values.max():
        return False

    residuals = less_cycles(values - values.mean(), times)
    cluster = np.unique(units, return_inverse=True)[1]
    return any(_periods_differ(residuals, quantile_bins(times, count), cluster) for count in counts)


def less_cycles(values: Floats, seconds: Floats) -> Floats:
    """Subtract the mean of each weekday, and of each hour, if the times could fill two cycles. Those effects recur."""
    for step, length in _CYCLES:
        steps = seconds // step
        distinct = np.unique(steps[~np.isnan(steps)])
        # A few dates, such as the ends of quarters, would each have a weekday to themselves.
        if len(distinct) >= 2 * length:
            place = np.nan_to_num(steps % length, nan=length).astype(int)
            values = values - (np.bincount(place, values) / np.maximum(np.bincount(place), 1))[place]
    return values


def _periods_differ(residuals: Floats, bins: Ints, cluster: Ints) -> bool:
    from scipy import sparse  # Most tables have no times.

    _, period, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    cells = sparse.csr_array((residuals / np.sqrt(sizes[period]), (cluster, period)))
    covariance = (cells.T @ cells).toarray()
    chance = float(np.trace(covariance))
    if len(sizes) < 2 or chance < 1e-12:
        return False

    free_share = 1 - 1 / len(sizes)  # The overall mean was subtracted.
    design_effect = float(np.square(cells.sum(axis=0)).sum()) / (free_share * chance)
    degrees = free_share * chance**2 / float(np.square(covariance).sum())
    p_value = float(special.chdtrc(degrees, degrees * design_effect))
    return design_effect > _LEAST_DESIGN_EFFECT and p_value < _SIGNIFICANCE
