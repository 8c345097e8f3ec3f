"""Find a column's special values, such as -9999, which repeat; and its outliers, which do not.

The rules and their constants are heuristics. Each fit runs them on its own training rows.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from msgspec import structs

from rocfront.columns.column import Cells, Column, Learnt
from rocfront.columns.numeric import NumericColumn
from rocfront.columns.numeric.encoding import distinct_numbers
from rocfront.core.ground.arrays import Bools, Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.quantiles import MIN_ROWS_TO_DISCLOSE, disclosable_range
from rocfront.core.splitting.cross_fitting import CrossFitting
from rocfront.infer.identifiers import FEW_VALUES, end_of_record_numbers

FAR = 4
"""A value is far when its distance to the others is this many times their range."""
_NINES = [10**digits - less for digits in range(3, 11) for less in (1, 2, 3, 4)]
_SENTINELS = np.array([7, 8, 9, 77, 88, 96, 97, 98, 99, 99.9, 777, 888, 999.9, 7777, 8888, *_NINES])
"""The special values that surveys and credit bureaus commonly write, with either sign."""
_SIGNED_SENTINELS = np.append(_SENTINELS, -_SENTINELS)
_FAR_FROM_FEW = 100
_FEW_BESIDE_OUTLIERS = 3
_MOST_OTHER_SENTINELS = 3
# Beyond this share of the rows, far values are a second mode.
_MOST_OUTLIERS = 0.02
_SPIKE = 5
_MOST_NEGATIVE_CODES = 5
_SIGNED_NINES = np.isin(np.abs(_SIGNED_SENTINELS), _NINES)
# In ranges. One new row cannot show a spike, so 999 is taken for one when it is this far beyond every other value.
_NINES_APART = 0.5
# On 63 real tables, with 200 rows or fewer to learn from, a power of 0 left up to 11% of the other rows undecided.
# Powers of 2 and 3 left at most 0.2%, and the more lenient is taken.
_SKEW_POWER = 3


@dataclass(frozen=True)
class FarValues:
    """A column's special values; and on each side that has outliers, a round bound just beyond the bulk."""

    special: list[float] = field(default_factory=list)
    low: float | None = None
    high: float | None = None

    @classmethod
    def among(cls, values: Floats, rows: Floats) -> "FarValues":
        """Find them among a column's distinct ``values``, in rising order, given the ``rows`` that have each."""
        if len(values) < 3 or (_are_plainly_usual(values) and not _are_negative_codes(values, rows).any()):
            return cls()

        is_far = _are_sentinels(values, rows) | _are_negative_codes(values, rows)
        others = np.flatnonzero(~is_far)
        above = _count_far_above(values[others], rows[others])
        below = _count_far_above(-values[others[::-1]], rows[others[::-1]])
        bulk = others[below : len(others) - above]
        if len(bulk) == len(values):
            return cls()

        outside = np.setdiff1d(np.arange(len(values)), bulk)
        repeats = rows[outside] >= MIN_ROWS_TO_DISCLOSE
        outliers = values[outside[~repeats]]
        low, high = disclosable_range(values[bulk], rows[bulk])
        return cls(
            special=values[outside[repeats]].tolist(),
            low=low if (outliers < low).any() else None,
            high=high if (outliers > high).any() else None,
        )


def learn_column(column: Column, cells: Cells, training: CrossFitting, min_level_rows: int) -> Learnt:
    """Learn a column's encoding from one fit's training rows. Numbers are screened for special values and outliers."""
    if not isinstance(column, NumericColumn):
        return column.learn(cells, training, min_level_rows)

    def screen(numeric: NumericColumn, values: Floats, rows: Floats) -> NumericColumn:
        far = FarValues.among(values, rows)
        # Where every row is normal, how far out a new value lies is the very thing to be scored.
        low, high = (far.low, far.high) if training.cases.codes.any() else (None, None)
        return structs.replace(numeric.with_special_values(far.special), low=low, high=high)

    return Learnt(column.fit(cells, training.cases, min_level_rows, screen))


def with_familiar_values(column: Column, cells: Cells, measured: Collection[str] = ()) -> Column:
    """A numeric column that gives no score for a value that is far from all these ``cells``, or is a new sentinel.

    None of the cells themselves is unfamiliar. An amount, a marker and ordered levels are left as they are.
    Columns that are not known to be ``measured`` may hold record numbers, so their next values are not scored either.
    """
    if not isinstance(column, NumericColumn) or column.needs_value or column.is_text:
        return column
    values, rows = distinct_numbers(column.without_special_values(cells))
    if len(values) < 2:
        return column

    least, greatest = _familiar_range(values, rows)
    end = end_of_numbering(column, cells, measured)
    if end is not None:
        greatest = end
    sentinels = _SIGNED_SENTINELS[_would_be_special(values, rows)]
    within = sentinels[(least <= sentinels) & (sentinels <= greatest)]
    unseen = within[values.take(np.searchsorted(values, within), mode="clip") != within]
    codes = sorted(set(unseen.tolist()) - set(column.codes))
    return structs.replace(column, familiar_range=[least, greatest], unfamiliar_codes=codes)


def end_of_numbering(column: Column, cells: Cells, measured: Collection[str]) -> float | None:
    """The bound of a column that may hold record numbers, unless it is one of those known to be ``measured``."""
    if not isinstance(column, NumericColumn) or column.needs_value or column.is_text or column.name in measured:
        return None
    return end_of_record_numbers(column.without_special_values(cells))


def _familiar_range(values: Floats, rows: Floats) -> tuple[float, float]:
    """The bounds beyond which a value is far from some distinct, rising values.

    A sample shows little of a long tail. So on the side where the values reach further from their mean, the distance
    is multiplied by a power of the ratio between the two sides. That is a heuristic.
    """
    low, high = disclosable_range(values, rows)
    reach = (high - low) * (FAR if len(values) > _FEW_BESIDE_OUTLIERS else _FAR_FROM_FEW)
    mean_place = np.average((values - values[0]) / (values[-1] - values[0]), weights=rows)
    # Rounded, so that the bounds do not give an extreme value away.
    skew = float(f"{(1 - mean_place) / mean_place:.2g}")
    return low - reach / min(skew, 1) ** _SKEW_POWER, high + reach * max(skew, 1) ** _SKEW_POWER


def _would_be_special(values: Floats, rows: Floats) -> Bools:
    """Which of the usual sentinels would stand out beside these values, as ``_are_sentinels`` judges in training."""
    far = FarValues.among(values, rows)
    bulk = values[~np.isin(values, far.special)] if far.special else values
    low = bulk[0] if far.low is None else far.low
    high = bulk[-1] if far.high is None else far.high
    is_apart = _lie_beyond(_SIGNED_SENTINELS, low, high, _NINES_APART)
    return _are_out_of_place(_SIGNED_SENTINELS, low, high) | (_SIGNED_NINES & is_apart)


def _are_out_of_place(sentinels: Floats, low: float, high: float) -> Bools:
    """Which sentinels are far from a column's other values, or are negative where those are not."""
    return _lie_beyond(sentinels, low, high, FAR) | ((sentinels < 0) & (low >= 0))


def _lie_beyond(values: Floats, low: float, high: float, ranges: float) -> Bools:
    reach = ranges * (high - low)
    return (values < low - reach) | (values > high + reach)


def special_values_among(numbers: Floats) -> list[float]:
    """The values that look like sentinels, since they repeat and lie far outside the rest."""
    return [] if np.isnan(numbers).all() else FarValues.among(*distinct_numbers(numbers)).special


def on_log_scale(column: Column, cells: Cells) -> Column:
    """The column on a log scale. Negative values that look like sentinels are first declared as such."""
    if isinstance(column, NumericColumn) and not column.is_amount:
        special = special_values_among(column.without_special_values(cells))
        column = column.with_special_values([value for value in special if value < 0])
    return column.logarithmic(cells)


def check_marker(column: Column, cells: Cells) -> list[Finding]:
    """Warn if the column is a marker, which is used as it stands, and seems to hold a special value."""
    special = special_values_among(cells) if column.needs_value and not column.is_amount else []
    return [Finding("marker-codes", {"column": column.name, "code": special[0]})] if special else []


def _are_plainly_usual(values: Floats) -> bool:
    """A quick test that most columns pass: no value is a usual sentinel, and none is far from the middle half."""
    quarter = len(values) // 4
    low, high = values[quarter], values[-1 - quarter]
    is_near = max(low - values[0], values[-1] - high) <= FAR * (high - low)
    nearest = values.take(np.searchsorted(values, _SIGNED_SENTINELS), mode="clip")
    return bool(quarter > 1 and is_near and not (nearest == _SIGNED_SENTINELS).any())


def _are_sentinels(values: Floats, rows: Floats) -> Bools:
    """Which values are usual sentinels that stand out: by distance, by their sign, or as a spike in a thin tail."""
    looks_so = np.isin(np.abs(values), _SENTINELS)
    others, their_rows = values[~looks_so], rows[~looks_so]
    if not looks_so.any() or len(others) < 2:
        return np.zeros(len(values), bool)

    is_special = looks_so & _are_out_of_place(values, others[0], others[-1])
    is_special &= ~((values > 0) & (values < 10) & (rows == rows.max()))  # That is the top of a short scale.
    shares_below = np.append(0, np.cumsum(their_rows)) / their_rows.sum()
    for place in np.flatnonzero(np.isin(np.abs(values), _NINES)):
        rank = int(np.searchsorted(others, values[place]))
        neighbours = their_rows[max(rank - 5, 0) : rank + 5]
        is_in_a_tail = not 0.05 < shares_below[rank] < 0.95
        is_special[place] |= is_in_a_tail and rows[place] >= _SPIKE * neighbours.max()
    return is_special


def _are_negative_codes(values: Floats, rows: Floats) -> Bools:
    """Which values are such as -1, -2 and -3, beside a quantity that runs from 0 to at least ten times as far.

    If they are the quantity's own tail after all, little is lost, since an indicator can give each the score it earns.
    """
    count = int(np.searchsorted(values, 0))
    are_few = 0 < count <= _MOST_NEGATIVE_CODES and count < len(values) - FEW_VALUES
    are_small = are_few and -values[0] < min(10, values[-1] / 10) and not (values[:count] % 1).any()
    return (values < 0) & (are_small and rows[:count].max() >= MIN_ROWS_TO_DISCLOSE)


def _count_far_above(values: Floats, rows: Floats) -> int:
    """How many of some rising values lie far above the rest."""
    if len(values) < 3:
        return 0
    most_outliers = max(_MOST_OUTLIERS * rows.sum(), 2)
    ends = max(min(len(values) // 4, int(most_outliers) + _MOST_OTHER_SENTINELS), 1)

    # Far values at the other end must not hide these, nor these one another.
    core = values[min(ends, len(values) - ends - 2) : len(values) - ends]
    bottom = values[np.searchsorted(values, core[0] - FAR * (core[-1] - core[0]))]
    firsts = np.arange(len(values) - ends, len(values))
    gaps, spreads = values[firsts] - values[firsts - 1], values[firsts - 1] - bottom
    is_far = (gaps > spreads) & (gaps > FAR * (core[-1] - bottom))

    for first, gap, spread in zip(firsts[is_far], gaps[is_far], spreads[is_far], strict=True):
        repeats = rows[first:] >= MIN_ROWS_TO_DISCLOSE
        # Beside a few other values, this may be just the next dose.
        is_beside_few = first <= (FEW_VALUES if repeats.any() else _FEW_BESIDE_OUTLIERS)
        least_gap = _FAR_FROM_FEW if is_beside_few else FAR if repeats.any() else 1
        are_few = repeats.sum() <= _MOST_OTHER_SENTINELS and rows[first:][~repeats].sum() <= most_outliers
        if gap > least_gap * spread and are_few and rows[first:].sum() < rows[:first].sum():
            return int(len(values) - first)
    return 0
