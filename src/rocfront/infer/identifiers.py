"""Heuristic signs, in a column's name or its cells, that it identifies the rows and measures nothing."""

import math
from typing import Any

import numpy as np
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.wording import roundest
from rocfront.infer.identities import SMALL_CLUSTER, typical_size
from rocfront.infer.names import (
    may_name_clusters,
    names_a_serial,
    names_an_amount,
    names_an_event,
    names_an_id,
    names_an_index,
    names_codes,
    names_dates,
    names_things,
)

# A spreadsheet's count of days reached this in 1927. Dates written as 20240131, or in seconds, are greater still.
_LEAST_DATE = 10_000
# That count in 1990 and in 2040.
_RECENT_SERIAL_DATES = (32_874, 51_136)
# More distinct numbers than this are a measurement; as few may be codes.
FEW_VALUES = 12
# With this many, a column may be an identifier.
MANY_VALUES = 2 * FEW_VALUES + 1
ROW_NUMBERS = "row numbers"
RECORD_NUMBERS = "record numbers: too few are equal for a measurement"
FREE_TEXT = "free text"
SERIAL_DATES = "a spreadsheet's dates, by its name and values"
NAMED_CODES = "codes, by its name and values"
_LEAST_LONG_NUMBER = 10**8
_ROWS_IF_RECURRING = 5
# A table of 4,000 measurements then loses one at most once in 25 times. It takes 30 consecutive numbers.
_CHANCE_OF_SO_FEW_TIES = 1e-5
# Some records are entered twice. If all are, they have 60% of the ties that a measurement would have.
_MOST_SHARE_OF_TIES = 0.7
# An edge is judged from the 3rd to the 22nd greatest value, which a stray one cannot move. Twice that spread
# further on, a flat or a normal measurement has under one row in 10,000.
_EDGE_RANKS, _SPREADS_PAST_AN_EDGE = (3, 22), 2
# That reach, as a share of the range, is about 0.02 for 2,000 flat values and 0.23 for as many normal ones.
_MOST_REACH, _LEAST_ROWS_FOR_AN_EDGE = 0.15, 100


def why_no_measurement(name: str, numbers: Floats, row_numbers: Ints) -> str | None:
    """Why whole numbers, which stood on ``row_numbers``, are to be left out; or None if they are not."""
    distinct = len(np.unique(numbers))
    offsets = numbers - row_numbers
    if distinct >= 10 and offsets[0] in (0, 1) and (offsets == offsets[0]).all():
        return ROW_NUMBERS
    if names_an_id(name) and (distinct >= MANY_VALUES or distinct == len(numbers) > 2):
        return "an identifier, by its name and values"
    if names_an_index(name) and distinct == len(numbers) > 2:
        return ROW_NUMBERS
    if names_a_serial(name) and distinct == len(numbers) > FEW_VALUES:
        return "an identifier, by its name and values"

    if distinct > 2 and names_dates(name) and numbers.min() >= _LEAST_DATE:
        return "dates, by its name and values"

    is_long = numbers.min() >= _LEAST_LONG_NUMBER and numbers.max() < 10 * numbers.min()
    is_long &= not names_an_amount(name) and (names_a_serial(name) or numbers.min() >= 10 * _LEAST_LONG_NUMBER)
    if is_long and distinct > 0.9 * len(numbers) > 2 * FEW_VALUES and np.mean(numbers % 10 == 0) < 0.5:
        return "an identifier: long whole numbers, nearly all different"
    if 2 * distinct > len(numbers) > FEW_VALUES and _lack_ties(numbers):
        return RECORD_NUMBERS
    return None


def _lack_ties(numbers: Floats) -> bool:
    """Whether whole numbers are too seldom equal to be a measurement, in whatever order they stand.

    Under any smooth density, a pair that differs by at most ``reach`` steps is tied once in ``2 * reach + 1`` times.
    The chance of so few ties among those pairs is bounded by Chernoff's inequality for the binomial.
    """
    values, counts = np.unique(numbers, return_counts=True)
    if np.abs(values).max() >= 2**53:  # Such numbers have been rounded.
        return False
    gaps = np.diff(values).astype(np.int64)
    step = int(np.gcd.reduce(gaps))
    reach = int(np.median(gaps)) // step

    rising = np.repeat(values, counts)
    later_and_near = np.searchsorted(rising, rising + reach * step, side="right") - np.arange(1, len(rising) + 1)
    near_pairs = int(later_and_near.sum())
    tied_share = float(counts @ (counts - 1)) / 2 / near_pairs
    expected_share = 1 / (2 * reach + 1)
    if tied_share > _MOST_SHARE_OF_TIES * expected_share:
        return False

    divergence = (1 - tied_share) * math.log((1 - tied_share) / (1 - expected_share))
    if tied_share:
        divergence += tied_share * math.log(tied_share / expected_share)
    return math.exp(-near_pairs * divergence) < _CHANCE_OF_SO_FEW_TIES


def end_of_record_numbers(numbers: Floats) -> float | None:
    """A round bound beyond whole numbers that mostly differ and stop abruptly; or None for any other numbers.

    Record numbers that are scattered too thinly for ties look like this, and the next ones will pass the bound. A flat
    measurement looks the same, and will not.
    """
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) < _LEAST_ROWS_FOR_AN_EDGE or (numbers != np.floor(numbers)).any():
        return None
    values = np.unique(numbers)
    if 2 * len(values) <= len(numbers):
        return None

    edge, inside = (float(values[-rank]) for rank in _EDGE_RANKS)
    reach = _SPREADS_PAST_AN_EDGE * (edge - inside)
    if reach > _MOST_REACH * (edge - values[_EDGE_RANKS[0] - 1]):
        return None
    return roundest(max(edge + reach, float(values[-1]) + reach / 2), reach / 4)


def why_no_category(name: str, cells: Any, counts: Floats) -> str | None:
    """Why words, whose levels have these ``counts``, are to be left out; or None if they are not."""
    distinct = len(counts)
    recurring = counts[counts >= _ROWS_IF_RECURRING].sum() / len(cells)
    is_unique = distinct == len(cells) > 4 or (distinct > 2 * FEW_VALUES and 2 * distinct > len(cells))
    is_wordy = pc.mean(pc.count_substring(cells, " ")).as_py() >= 3
    if is_wordy and (is_unique or (distinct > 100 and recurring < 0.5)):
        return FREE_TEXT

    is_named_so = distinct > 100 and names_an_id(name)
    if (is_named_so or (is_unique and recurring < 0.2)) and not recur(name, distinct, len(cells)):
        return f"an identifier or text: {distinct:,} different values"
    # These may be people's names, which a model must not hold. If they bear on the label, they are the clusters.
    may_be_people = typical_size(counts) <= SMALL_CLUSTER or may_name_clusters(name)
    if distinct >= MANY_VALUES and may_be_people and not names_things(name):
        return f"an identifier: {distinct:,} different values, with a few rows each"
    return None


def recur(name: str, distinct: int, rows: int) -> bool:
    """Whether some ids or codes may be met again in new rows. An order's will not, and a person's mark clusters."""
    if names_things(name):  # The sample of a large table may hold most merchants once only.
        return 1.1 * distinct < rows
    return SMALL_CLUSTER * distinct <= rows and not may_name_clusters(name)


def are_named_codes(name: str, numbers: Floats) -> bool:
    """Whether numbers are levels by their name, as postcodes are. A few values are left for the labels to judge."""
    if not names_codes(name):
        return False
    distinct = len(np.unique(numbers))
    return distinct > 2 * FEW_VALUES and recur(name, distinct, len(numbers))


def only_rise_or_fall(numbers: Floats) -> bool:
    """Whether numbers are whole, often different, and never turn back, as record numbers do."""
    steps = np.diff(numbers)
    is_monotone = (steps >= 0).all() or (steps <= 0).all()
    return bool((numbers == np.floor(numbers)).all() and is_monotone and np.mean(steps != 0) > 0.2)


def are_compact_dates(numbers: Floats) -> bool:
    """Whether many different numbers could all be dates written as 20240131 is."""
    if numbers.min() < 1900_01_01 or numbers.max() > 2099_12_31 or len(np.unique(numbers)) <= FEW_VALUES:
        return False
    month, day = np.divmod(numbers % 10_000, 100)
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (day == day.round())).all())


def are_serial_dates(name: str, numbers: Floats) -> bool:
    """Whether numbers are a spreadsheet's counts of days: they all fall in recent years, and are named for an event."""
    first, last = _RECENT_SERIAL_DATES
    is_recent = names_an_event(name) and first <= numbers.min() and numbers.max() <= last
    return bool(is_recent and len(np.unique(numbers)) > FEW_VALUES)
