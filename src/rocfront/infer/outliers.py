"""Numbers that are no quantities: codes such as -9999, which repeat, and slips of the finger, which do not."""

from dataclasses import dataclass, field

import numpy as np

from rocfront.core.ground.arrays import Bools, Floats
from rocfront.core.ground.quantiles import FEWEST_TO_NAME, veiled_range
from rocfront.infer.identifiers import FEW_VALUES

FAR = 4
"""A value is far when the gap to the others is this many times their range."""
_NINES = [10**digits - less for digits in range(3, 11) for less in (1, 2, 3, 4)]
_USUAL_CODES = np.array([7, 8, 9, 77, 88, 96, 97, 98, 99, 99.9, 777, 888, 999.9, 7777, 8888, *_NINES])
"""As surveys and credit bureaus write them, with either sign."""
_SIGNED_CODES = np.append(_USUAL_CODES, -_USUAL_CODES)
_FAR_FROM_FEW = 100
_MOST_OTHER_CODES = 3
# Beyond this share of the rows, far values are a second mode.
_MOST_WILD = 0.02
_SPIKE = 5


@dataclass(frozen=True)
class FarValues:
    """A column's codes; and on each side that has wild values, a round bound just beyond its bulk."""

    codes: list[float] = field(default_factory=list)
    low: float | None = None
    high: float | None = None

    @classmethod
    def among(cls, values: Floats, rows: Floats) -> "FarValues":
        """Those among a column's distinct ``values``, which rise, given the ``rows`` that have each."""
        if len(values) < 3 or _are_plainly_usual(values):
            return cls()

        is_far = _are_usual_codes(values, rows)
        others = np.flatnonzero(~is_far)
        above = _count_far_above(values[others], rows[others])
        below = _count_far_above(-values[others[::-1]], rows[others[::-1]])
        bulk = others[below : len(others) - above]
        if len(bulk) == len(values):
            return cls()

        outside = np.setdiff1d(np.arange(len(values)), bulk)
        repeats = rows[outside] >= FEWEST_TO_NAME
        wild = values[outside[~repeats]]
        low, high = veiled_range(values[bulk], rows[bulk])
        return cls(
            codes=values[outside[repeats]].tolist(),
            low=low if (wild < low).any() else None,
            high=high if (wild > high).any() else None,
        )


def _are_plainly_usual(values: Floats) -> bool:
    """A quick test that most columns pass: no value looks like a code, and none is far from the middle half."""
    quarter = len(values) // 4
    low, high = values[quarter], values[-1 - quarter]
    is_near = max(low - values[0], values[-1] - high) <= FAR * (high - low)
    nearest = values.take(np.searchsorted(values, _SIGNED_CODES), mode="clip")
    return bool(quarter > 1 and is_near and not (nearest == _SIGNED_CODES).any())


def _are_usual_codes(values: Floats, rows: Floats) -> Bools:
    """A number that looks like a code need not be so far: it may be the wrong sign, or a spike in a thin tail."""
    looks_so = np.isin(np.abs(values), _USUAL_CODES)
    others, their_rows = values[~looks_so], rows[~looks_so]
    if not looks_so.any() or len(others) < 2:
        return np.zeros(len(values), bool)

    reach = FAR * (others[-1] - others[0])
    is_code = looks_so & ((values < others[0] - reach) | (values > others[-1] + reach))
    if others[0] >= 0:
        is_code |= looks_so & (values < 0)

    shares_below = np.append(0, np.cumsum(their_rows)) / their_rows.sum()
    for place in np.flatnonzero(np.isin(np.abs(values), _NINES)):
        rank = int(np.searchsorted(others, values[place]))
        neighbours = their_rows[max(rank - 5, 0) : rank + 5]
        is_in_a_tail = not 0.05 < shares_below[rank] < 0.95
        is_code[place] |= is_in_a_tail and rows[place] >= _SPIKE * neighbours.max()
    return is_code


def _count_far_above(values: Floats, rows: Floats) -> int:
    """How many of some rising values lie far above the rest."""
    if len(values) < 3:
        return 0
    most_wild = max(_MOST_WILD * rows.sum(), 2)
    ends = max(min(len(values) // 4, int(most_wild) + _MOST_OTHER_CODES), 1)

    # Far values at the other end must not hide these, nor these one another.
    core = values[min(ends, len(values) - ends - 2) : len(values) - ends]
    bottom = values[np.searchsorted(values, core[0] - FAR * (core[-1] - core[0]))]
    firsts = np.arange(len(values) - ends, len(values))
    gaps, spreads = values[firsts] - values[firsts - 1], values[firsts - 1] - bottom
    is_far = (gaps > spreads) & (gaps > FAR * (core[-1] - bottom))

    for first, gap, spread in zip(firsts[is_far], gaps[is_far], spreads[is_far], strict=True):
        repeats = rows[first:] >= FEWEST_TO_NAME
        # Beside a few other values, this may be just the next dose.
        is_beside_few = first <= (FEW_VALUES if repeats.any() else 3)
        least_gap = _FAR_FROM_FEW if is_beside_few else FAR if repeats.any() else 1
        are_few = repeats.sum() <= _MOST_OTHER_CODES and rows[first:][~repeats].sum() <= most_wild
        if gap > least_gap * spread and are_few and rows[first:].sum() < rows[:first].sum():
            return int(len(values) - first)
    return 0
