"""What the labels show about a column's kind: that numbers are category codes, or that the case of levels matters.

The tests are heuristics. Each fit runs them on its own training rows, so that no validation label is used.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import structs

from rocfront.columns.categorical import CategoricalColumn
from rocfront.columns.column import Cells, Column, positive_shares
from rocfront.columns.many_levels import ManyLevelsColumn
from rocfront.columns.numeric import NumericColumn
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.splitting.cross_fitting import CrossFitting, LevelRisks
from rocfront.infer.kinds import MOST_FEW_LEVELS, Recognition, column_of_levels
from rocfront.infer.outliers import special_values_among
from rocfront.tables.levels import value_codes

KEPT_CASE = "words, whose case is kept since it bears on the label"

_CLEAR_Z_AMONG_FEW = 3.0
# Among thousands of spellings, some would stand that far out by chance.
_CLEAR_Z_AMONG_MANY, _FEW_SPELLINGS = 4.5, 100
# Among three values, a zigzag cannot be told from a curve.
_FEWEST_VALUES = 4
MIN_ROWS_PER_CODE = 3
_LARGEST_CODE = 10**9
_CLEAR_Z = 5.0
_MOST_SHARE_FORETOLD = 0.3
_FARTHEST_REACH = 1000
_YEARS = (1800, 2100)
# Frequencies in a random order have a roughness of about their variance.
_MOST_ROUGHNESS = 0.2


def reconsidered(column: Column, cells: Cells, written: Any, training: CrossFitting) -> Recognition | None:
    """Another kind for a column, if the labels show that its parsed ``cells`` lose something of what is ``written``."""
    if isinstance(column, NumericColumn) and not column.is_text:
        return _as_codes(column.name, cells, written, training)
    if not isinstance(column, CategoricalColumn | ManyLevelsColumn) or column.cased:
        return None
    if _spellings_matter(cells.codes + 1, written, training):  # As the genotypes AA and Aa may.
        return Recognition(structs.replace(column, cased=True), KEPT_CASE)
    return None


def _as_codes(name: str, numbers: Floats, written: Any, training: CrossFitting) -> Recognition | None:
    """Read numbers as levels, if spellings of one number differ in outcome, or if their order means nothing."""
    is_present = ~np.isnan(numbers)
    is_spelt = pa.types.is_string(written.type)
    if not (is_spelt or _are_small_and_whole(numbers[is_present])):
        return None
    values, places = np.unique(numbers, return_inverse=True)
    if len(values) * MIN_ROWS_PER_CODE > len(numbers):
        return None

    if is_spelt and _spellings_matter(places, written, training):
        return Recognition(column_of_levels(name, written), "codes: spellings of one number differ in outcome")

    # Special values have risks of their own, and say nothing of the others.
    is_usual = is_present & ~np.isin(numbers, special_values_among(numbers))
    usual = CrossFitting(training.cases[is_usual], training.fold[is_usual]).by_lines()
    may_be_codes = _are_small_and_whole(numbers[is_usual]) and not _are_plainly_quantities(numbers[is_usual])
    if may_be_codes and _order_means_nothing(np.unique(numbers[is_usual], return_inverse=True)[1], usual):
        return Recognition(column_of_levels(name, written), "codes: each value has its own outcome, unlike the next")
    return None


def _spellings_matter(levels: Ints, written: Any, training: CrossFitting) -> bool:
    """Whether some spelling has clearly another share of positives than its level. ``levels`` count from 0."""
    spellings = value_codes(written) + 1
    n_spellings = np.count_nonzero(np.bincount(spellings))
    n_others = n_spellings - np.count_nonzero(np.bincount(levels))
    if not n_others:
        return False

    codes = training.cases.codes
    shares = positive_shares(levels, codes)
    excess = np.abs(np.bincount(spellings, codes - shares))
    z = excess / np.sqrt(np.bincount(spellings, shares * (1 - shares)) + 1)
    return bool(z.max() > (_CLEAR_Z_AMONG_FEW if n_others <= _FEW_SPELLINGS else _CLEAR_Z_AMONG_MANY))


def _are_small_and_whole(numbers: Floats) -> bool:
    return bool(numbers.size and (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < _LARGEST_CODE)


def _are_plainly_quantities(numbers: Floats) -> bool:
    """Whether whole numbers are years, are rounded to a step, or rise and fall smoothly in frequency, as counts do.

    The frequency of a code has nothing to do with the next one's. This asks nothing of the labels, since the risk may
    jump from one value of a quantity to the next, and a new value must still be scored like those near it.
    """
    values, counts = np.unique(numbers, return_counts=True)
    if _YEARS[0] <= values[0] and values[-1] <= _YEARS[1]:
        return True
    # Many values with unrelated risks are rather codes that were numbered by their frequency.
    if not _FEWEST_VALUES <= len(values) <= MOST_FEW_LEVELS:
        return False

    steps = np.diff(values)
    if steps[0] > 1 and (steps == steps[0]).all():
        return True

    roots = np.sqrt(counts)  # Chance alone gives each a variance of 1/4.
    roughness = np.mean(np.diff(roots, 2) ** 2) / 6
    return bool(max(roughness, 1 / 4) < _MOST_ROUGHNESS * roots.var(ddof=1))


def _order_means_nothing(places: Ints, training: CrossFitting) -> bool:
    """Whether a row's value clearly predicts its label, while the values on either side of it hardly do."""
    rows = np.bincount(places, training.weights)
    if len(rows) < _FEWEST_VALUES:
        return False

    # A quantity often has one value apart, such as 0 for none. The evidence must come from the others.
    is_usual = places != rows.argmax()
    others = CrossFitting(training.cases[is_usual], training.fold[is_usual])
    own = others.association_z(LevelRisks.cross_fitted(places[is_usual], len(rows), others)[1].log_odds)
    if own < _CLEAR_Z:
        return False

    excess = np.bincount(places, training.weights * (training.cases.codes - training.prevalence))
    reach = 1
    while reach < min(len(rows) / 2, _FARTHEST_REACH):
        nearby = _around(excess, reach) / (_around(rows, reach) + 1)
        if others.association_z(nearby[places[is_usual]]) > _MOST_SHARE_FORETOLD * own:
            return False
        reach *= 3
    return True


def _around(values: Array, reach: int) -> Floats:
    """The sum of each value's neighbours, up to ``reach`` places away."""
    return np.convolve(values, np.ones(2 * reach + 1))[reach:-reach] - values
