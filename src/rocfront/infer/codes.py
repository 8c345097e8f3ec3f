"""Whether numbers are really codes, as the labels show."""

from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.columns.column import Recognition
from rocfront.columns.levels import spellings_matter
from rocfront.columns.many_levels import column_of_levels
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.splitting.cross_fitting import CrossFitting, LevelRisks

# Among three values, a zigzag is as well a curve.
_FEWEST_VALUES = 4
LEAST_ROWS_A_CODE = 3
_LARGEST_CODE = 10**9
_CLEAR_Z = 5.0
_MOST_SHARE_FORETOLD = 0.3
_FARTHEST_REACH = 1000


def as_codes(name: str, numbers: Floats, written: Any, training: CrossFitting) -> Recognition | None:
    """The column as levels, if its spellings of one number differ in outcome, or if its order means nothing."""
    is_present = ~np.isnan(numbers)
    is_spelt = pa.types.is_string(written.type)
    if not (is_spelt or _are_small_and_whole(numbers[is_present])):
        return None
    values, places = np.unique(numbers, return_inverse=True)
    if len(values) * LEAST_ROWS_A_CODE > len(numbers):
        return None

    if is_spelt and spellings_matter(places, written, training):
        return Recognition(column_of_levels(name, written), "codes: spellings of one number differ in outcome")

    present = CrossFitting(training.cases[is_present], training.fold[is_present]).by_lines()
    if _are_small_and_whole(numbers[is_present]) and _order_means_nothing(places[is_present], present):
        return Recognition(column_of_levels(name, written), "codes: each value has its own outcome, unlike the next")
    return None


def _are_small_and_whole(numbers: Floats) -> bool:
    return bool(numbers.size and (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < _LARGEST_CODE)


def _order_means_nothing(places: Ints, training: CrossFitting) -> bool:
    """Whether a row's value clearly foretells its label, while the values on either side of it hardly do."""
    rows = np.bincount(places, training.weights)
    if len(rows) < _FEWEST_VALUES:
        return False

    # A quantity often has one value apart, such as 0 for none. The evidence must come from the others.
    is_usual = places != rows.argmax()
    others = CrossFitting(training.cases[is_usual], training.fold[is_usual])
    own = others.foretells(LevelRisks.cross_fitted(places[is_usual], len(rows), others)[1].log_odds)
    if own < _CLEAR_Z:
        return False

    excess = np.bincount(places, training.weights * (training.cases.codes - training.prevalence))
    reach = 1
    while reach < min(len(rows) / 2, _FARTHEST_REACH):
        nearby = _around(excess, reach) / (_around(rows, reach) + 1)
        if others.foretells(nearby[places[is_usual]]) > _MOST_SHARE_FORETOLD * own:
            return False
        reach *= 3
    return True


def _around(values: Array, reach: int) -> Floats:
    """The sum of each value's neighbours, up to ``reach`` places away."""
    return np.convolve(values, np.ones(2 * reach + 1))[reach:-reach] - values
