"""Finding the column that names each row's cluster, such as its patient or its account, in a sample of a table.

A familiar name settles the question early. Otherwise the cells decide, by the statistics of ``identities``.
``benchmarks/wild.py`` measures how often real panels are found, and how often other tables are taken for panels.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.keys import scramble
from rocfront.infer.guess import Guess
from rocfront.infer.identifiers import FEW_VALUES, MANY_VALUES, are_compact_dates, are_serial_dates
from rocfront.infer.identities import SMALL_CLUSTER, Likeness, are_sizes_planned, rows_to_compare, typical_size
from rocfront.infer.names import may_name_clusters, names_things, surely_names_clusters
from rocfront.tables.levels import value_codes
from rocfront.tables.lists import holds_many_numbers
from rocfront.tables.numbers import as_floats, flags
from rocfront.tables.times import look_like_dates

_ADDRESS = r"^[^@\s]+@[^@\s]+\.[^@\s]+$"
_CELLS_TO_GLANCE_AT = 100
# These two bound the time on wide tables.
_MOST_CANDIDATES, _MOST_OTHERS = 10, 50

# A column with a familiar name needs little evidence: 1% of rows repeat, and many pairs do not show them unalike.
_LEAST_REPEATED = 0.01
_PAIRS_TO_TELL, _SOME_Z = 200, 2.5
_LEAST_HOUSEHOLDS = 40

# The rest were chosen on the public tables of the benchmarks. The ten panels among them have at most 13 rows a value,
# an evenness of 0.67 or more, and a correlation of 0.79 or more. Codes and prices mostly have an evenness under 0.45.
_LEAST_EFFECTIVE_CLUSTERS = 20
_LARGE_CLUSTER = 15
_LEAST_EVENNESS, _EVEN, _VERY_EVEN = 0.25, 0.6, 0.75
# The shares of values that have one row.
_HARDLY_ANY_SINGLES, _FEW_SINGLES = 0.02, 0.25
_LEAST_FILLED, _LONG_RUN = 0.8, 100
_CLEAR_Z, _CLEAR_Z_OF_LABEL = 5.0, 4.0
_LEAST_CORRELATION, _LEAST_CORRELATION_IF_SMALL = 0.25, 0.1
# Levels that recur, such as shops, differ in risk too, but they do not all but settle the label.
_LABEL_SETTLED, _LABEL_SETTLED_IF_SMALL = 0.8, 0.4
_AS_STRONG = 0.9
# Equal sizes suggest repeated measures. With more rows each than this, they suggest a factor of a balanced experiment.
_LARGEST_IF_PLANNED = 30
_LONGEST_CYCLE = 24


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A column of words or whole numbers. ``values`` numbers its cells in their order, with -1 for a missing one."""

    name: str
    values: Ints
    numbers: Floats | None
    """The distinct numbers, in rising order; or None for words."""

    @cached_property
    def sizes(self) -> Ints:
        """The number of rows that have each value."""
        return np.bincount(self.values + 1)[1:]

    @cached_property
    def evenness(self) -> float:
        """Kish's effective number of clusters, as a share of their number. It is 1 if all have one size."""
        return float(self.sizes.mean()) / typical_size(self.sizes)

    @property
    def filled(self) -> float:
        """The share of the whole numbers in their range that occur. Words count as more than any numbers."""
        return 2.0 if self.numbers is None else len(self.numbers) / (float(np.ptp(self.numbers)) + 1)

    @property
    def repeats_widely(self) -> bool:
        """Whether many values repeat, and no few of them hold most of the rows."""
        effective_clusters = self.evenness * len(self.sizes)
        repeated_values = int(np.count_nonzero(self.sizes > 1))
        return repeated_values >= MANY_VALUES and effective_clusters >= _LEAST_EFFECTIVE_CLUSTERS

    @property
    def is_consecutive(self) -> bool:
        """Whether the values are a long run of consecutive numbers, such as customers are given."""
        return self.numbers is not None and self.filled >= _LEAST_FILLED and len(self.sizes) >= _LONG_RUN

    @property
    def is_arbitrary(self) -> bool:
        """Whether the values look assigned. A measurement is crowded in its middle, and sparse in its tails."""
        if self.numbers is None:
            return True
        singles, is_filled = float(np.mean(self.sizes == 1)), self.filled >= _LEAST_FILLED
        if singles <= _HARDLY_ANY_SINGLES or self.is_consecutive:
            return True
        return (singles <= _FEW_SINGLES or is_filled) and self.evenness >= _EVEN


def cluster_of(
    columns: Mapping[str, Any],
    names: Collection[str],
    measured: Collection[str],
    labels: Any = None,
    sampled_share: float = 1.0,
) -> Guess | None:
    """Choose which of the Arrow columns ``names`` identifies clusters, if any does.

    The evidence is in the ``measured`` columns and in the Arrow ``labels``. The rows are a ``sampled_share`` of all.
    """
    usable = [name for name in measured if not holds_many_numbers(columns[name].type)]
    others = {name: columns[name] for name in usable[:: len(usable) // _MOST_OTHERS + 1]}

    familiar = [name for name in names if may_name_clusters(name) or _are_addresses(columns[name])]
    named = [_candidate(name, columns[name]) for name in familiar]
    people = [each for each in named if each and _is_as_named(each, others, labels, sampled_share)]
    if people:
        return Guess("group", _outermost(people).name, "it names people or accounts, and repeats")

    unnamed = [name for name in names if not names_things(name) and may_identify(columns[name], name)]
    coded = (_candidate(name, columns[name]) for name in unnamed)
    candidates = [each for each in coded if each and each.repeats_widely]
    candidates.sort(key=lambda each: (each.is_arbitrary, each.evenness * each.filled), reverse=True)
    strengths = {each: _strength(each, others, labels) for each in candidates[:_MOST_CANDIDATES]}
    greatest = max(strengths.values(), default=0.0)
    if not greatest:
        return None

    # A trait of each person, such as their income, looks much like their identifier, but two people may share it.
    strongest = [each for each, strength in strengths.items() if strength >= _AS_STRONG * greatest]
    chosen = max(strongest, key=lambda each: (len(each.sizes), each.filled))
    return Guess("group", chosen.name, "its values repeat, on rows that are alike")


def may_identify(cells: Any, name: str = "") -> bool:
    """Whether the first cells of an Arrow column are words or whole numbers, and not dates."""
    first = cells.drop_null()[:_CELLS_TO_GLANCE_AT]
    if not len(first) or holds_many_numbers(cells.type):
        return False
    if pa.types.is_string(cells.type) and look_like_dates(first).mean() > 0.5:
        return False
    numbers = _as_numbers(first)
    if numbers is None:
        return True
    return not ((numbers % 1 > 0).any() or are_compact_dates(numbers) or are_serial_dates(name, numbers))


def value_numbers(column: Any) -> Ints:
    """Number the values of an Arrow column, with -1 where one is missing. Fractions and lists identify nobody."""
    has_fractions = pa.types.is_floating(column.type) and (column.to_numpy(zero_copy_only=False) % 1 > 0).any()
    if has_fractions or holds_many_numbers(column.type):
        return np.full(len(column), -1)
    return value_codes(column)


def _candidate(name: str, cells: Any) -> _Candidate | None:
    """Number a column's values in their order, if some repeat. Words have no order, so they get a random one."""
    codes = value_numbers(cells)
    if not 0 < codes.max() + 1 < np.count_nonzero(codes >= 0):
        return None

    distinct = pc.unique(cells).drop_null()
    numbers = _as_numbers(distinct)
    order = np.argsort(scramble(_sorted_places(distinct), 0) if numbers is None else numbers, kind="stable")
    place = np.append(np.argsort(order), -1)
    return _Candidate(name, place[codes], None if numbers is None else numbers[~np.isnan(numbers)])


def _as_numbers(cells: Any) -> Floats | None:
    """Read cells that are mostly numbers, perhaps with units, as numbers. Words give None."""
    numbers = as_floats(cells)[0] if pa.types.is_string(cells.type) else cells.to_numpy().astype(float)
    return None if np.isnan(numbers).mean() > 0.5 else numbers


def _sorted_places(cells: Any) -> Ints:
    """Each cell's place among the sorted distinct cells. Missing ones come last."""
    return pc.rank(cells, tiebreaker="dense").to_numpy().astype(np.intp)


def _likeness(name: str, values: Ints, others: Mapping[str, Any], labels: Any) -> Likeness:
    """The likeness of a column's rows in the other columns, and lastly in the label."""
    rows = rows_to_compare(values)
    cells = [_sorted_places(column.take(rows)) for other, column in others.items() if other != name]
    label = np.zeros(len(rows)) if labels is None else _sorted_places(labels.take(rows))
    return Likeness.of(values[rows], np.column_stack([*cells, label]))


def _is_as_named(column: _Candidate, others: Mapping[str, Any], labels: Any, sampled_share: float) -> bool:
    """Whether a column that is named for people has some on several rows. Only an id is believed against the cells."""
    is_sure, distinct = surely_names_clusters(column.name), len(column.sizes)
    # A "customer" with a few values is a kind of customer.
    if distinct <= (2 if is_sure else 2 * FEW_VALUES):
        return False
    if column.sizes.sum() - distinct < max(_LEAST_REPEATED * sampled_share * len(column.values), 2):
        return False
    if is_sure:
        return True

    # The name rules out a measurement, so a trend over the values is evidence too. Shuffling them lets it count.
    shuffled = np.append(np.argsort(scramble(np.arange(distinct), 0)), -1)[column.values]
    likeness = _likeness(column.name, shuffled, others, labels)
    return likeness.pairs < _PAIRS_TO_TELL or bool(likeness.z.max() > _SOME_Z)


def _strength(column: _Candidate, others: Mapping[str, Any], labels: Any) -> float:
    """The greatest correlation that shows a column to identify clusters, or 0 if none does."""
    likeness = _likeness(column.name, column.values, others, labels)
    correlation = np.where(likeness.is_constant, 1.0, np.minimum(likeness.correlation, 1.0))
    largest = _LARGEST_IF_PLANNED if are_sizes_planned(column.sizes) else SMALL_CLUSTER
    is_like_people = column.is_arbitrary and typical_size(column.sizes) <= largest
    least_correlation = _LEAST_CORRELATION_IF_SMALL if is_like_people else _LEAST_CORRELATION
    is_alike = (likeness.z >= _CLEAR_Z) & (likeness.correlation >= least_correlation)
    is_alike[-1] = False  # The label has a test of its own, below.
    compared = [cells for name, cells in others.items() if name != column.name]
    for place in np.flatnonzero(is_alike & likeness.is_constant):
        is_alike[place] = not _goes_round_with(column, compared[place])

    if column.sizes.mean() > _LARGE_CLUSTER:
        # So many rows a value suggest places or products, unless a study has taken about as many from each. A place
        # often fixes one other column, such as its region, so it takes a second, or a measurement that varies.
        is_numeric = [not pa.types.is_string(cells.type) for cells in compared]
        is_measured = is_alike & np.array([*is_numeric, False]) & ~likeness.is_constant
        is_convincing = is_measured.any() or np.count_nonzero(is_alike) > 1
        is_alike &= column.evenness >= _VERY_EVEN and column.is_arbitrary and is_convincing
    elif column.evenness < _LEAST_EVENNESS and not column.is_consecutive:
        is_alike[:] = False
    elif not column.is_arbitrary:
        is_alike &= likeness.is_constant

    least_of_label = _LABEL_SETTLED
    if is_like_people:
        least_of_label = 0.0
    elif column.is_arbitrary and column.sizes.mean() <= SMALL_CLUSTER:
        least_of_label = _LABEL_SETTLED_IF_SMALL
    is_alike[-1] = likeness.z[-1] >= _CLEAR_Z_OF_LABEL and likeness.correlation[-1] >= least_of_label
    return float(correlation[is_alike].max(initial=0.0))


def _goes_round_with(column: _Candidate, cells: Any) -> bool:
    """Whether some Arrow cells follow a column's numbers in a cycle, as the weekday follows the number of the day."""
    if column.numbers is None:
        return False
    rows = rows_to_compare(column.values)
    numbers = np.sort(column.numbers).take(column.values[rows], mode="clip")
    places = _sorted_places(cells.take(rows))
    cycles = range(2, min(_LONGEST_CYCLE, len(column.sizes) // 4) + 1)
    phases = ((numbers % length, length) for length in cycles)
    return any(len(np.unique(phase + length * places)) == len(np.unique(phase)) for phase, length in phases)


def _outermost(people: list[_Candidate]) -> _Candidate:
    """Of several columns of repeated people, the one with the most; or one that holds those whole, as households do."""
    chosen, *coarser = sorted(people, key=lambda each: (-len(each.sizes), each.name))
    for other in coarser:
        pairs = np.unique(np.column_stack([chosen.values, other.values]), axis=0)
        if len(pairs) == len(np.unique(chosen.values)) and len(other.sizes) >= _LEAST_HOUSEHOLDS:
            chosen = other
    return chosen


def _are_addresses(column: Any) -> bool:
    if not pa.types.is_string(column.type):
        return False
    first = column.drop_null()[:_CELLS_TO_GLANCE_AT]
    return bool(flags(pc.match_substring_regex(first, _ADDRESS)).sum() > 0.8 * len(first))
