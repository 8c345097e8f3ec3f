"""Guess each column's kind from its name and a sample of its cells. The rules and their constants are heuristics."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from rocfront.columns.categorical import CategoricalColumn
from rocfront.columns.column import Column
from rocfront.columns.dates import DateColumn
from rocfront.columns.levels import ColumnOfLevels
from rocfront.columns.many_levels import ManyLevelsColumn
from rocfront.columns.numeric import NumericColumn
from rocfront.columns.sparse import SparseColumn
from rocfront.columns.vector import VectorColumn
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.wording import plural
from rocfront.infer.clusters import may_identify
from rocfront.infer.identifiers import (
    FEW_VALUES,
    MANY_VALUES,
    NAMED_CODES,
    RECORD_NUMBERS,
    ROW_NUMBERS,
    SERIAL_DATES,
    are_compact_dates,
    are_named_codes,
    are_serial_dates,
    only_rise_or_fall,
    why_no_category,
    why_no_measurement,
)
from rocfront.tables import limits
from rocfront.tables.levels import Levels, value_codes
from rocfront.tables.lists import holds_many_numbers, is_number_list, number_lists, written_as_lists
from rocfront.tables.names import unnamed
from rocfront.tables.numbers import as_floats, bounds_and_units
from rocfront.tables.sparse_rows import as_csr, is_sparse_rows
from rocfront.tables.times import SERIAL, likely_readings, look_like_dates

MOST_FEW_LEVELS = 60
"""A column with up to this many levels is one-hot encoded. One with more is target encoded."""

_LEAST_SHARE_OF_DATES, _CELLS_FOR_DATES = 0.8, 2000
_LEAST_SHARE_OF_LISTS, _CELLS_FOR_LISTS = 0.98, 200


@dataclass(frozen=True)
class Recognition:
    """What a column was taken for, and why. Without a ``column``, it is left out."""

    column: Column | None
    why: str


def recognise_sparse(name: str, written: Any, row_numbers: Ints) -> Recognition | None:
    """Recognise the rows of a sparse matrix."""
    if not is_sparse_rows(written.type):
        return None
    width = as_csr(written[:0]).shape[1]
    return Recognition(SparseColumn(name, width), f"a sparse matrix of {plural(width, 'column')}")


def recognise_lists(name: str, written: Any, row_numbers: Ints) -> Recognition | None:
    """Recognise lists of numbers, typed or written out. Lists of different lengths are left out."""
    if not is_number_list(written.type):
        is_text = pa.types.is_string(written.type)
        if not is_text or written_as_lists(written.drop_null()[:_CELLS_FOR_LISTS]).mean() < _LEAST_SHARE_OF_LISTS:
            return None

    lengths = np.unique(pc.list_value_length(number_lists(written)).drop_null())
    lengths = lengths[lengths > 0]
    if not lengths.size:
        return Recognition(None, "empty")
    if len(lengths) > 1:
        return Recognition(None, f"lists of different lengths, from {lengths[0]:,} to {lengths[-1]:,}")
    limits.check(lengths[0], limits.MOST_LIST_LENGTH, f"{name!r} has lists of {{}} numbers", "Pass it to --ignore.")
    return Recognition(VectorColumn(name, [0.0] * lengths[0]), f"lists of {plural(int(lengths[0]), 'number')}")


def recognise_dates(name: str, written: Any, row_numbers: Ints) -> Recognition | None:
    """Recognise text that is mostly dates, and numbers such as 20240331 or a spreadsheet's 45382."""
    cells = written.drop_null()
    if not len(cells) or holds_many_numbers(cells.type):
        return None
    if pa.types.is_floating(cells.type):
        if are_serial_dates(name, cells.to_numpy()):
            return Recognition(DateColumn.of(name, SERIAL), SERIAL_DATES)
        return Recognition(DateColumn.of(name, "ymd"), "dates") if are_compact_dates(cells.to_numpy()) else None
    if look_like_dates(cells[:: len(cells) // _CELLS_FOR_DATES + 1]).mean() <= _LEAST_SHARE_OF_DATES:
        return None

    (spelling, clock), *others = likely_readings(pc.unique(cells)).items()
    if np.isnan(clock.seconds).mean() >= 1 - _LEAST_SHARE_OF_DATES:
        return Recognition(None, "dates or times, in a form that is not known")
    column = structs.replace(DateColumn.of(name, spelling), always_timed=bool(clock.is_timed.all()))
    if others:
        hour_only = structs.replace(column, parts=column.parts[:1])
        return Recognition(hour_only, "dates, whose day and month are in doubt")
    return Recognition(column, "dates")


def recognise_numbers(name: str, written: Any, row_numbers: Ints) -> Recognition | None:
    """Recognise numbers, perhaps with a few stray words. Identifiers, row numbers and dates are left out."""
    values, stray = as_floats(written, dressed=_is_measured(written))
    present = ~np.isnan(values)
    numbers = values[present]
    if not numbers.size or (stray is not None and not _are_strays(written.filter(stray), numbers)):
        return None

    if are_named_codes(name, numbers):
        return Recognition(column_of_levels(name, written), NAMED_CODES)

    why = "numbers"
    if (numbers == np.floor(numbers)).all():
        reason = why_no_measurement(name, numbers, row_numbers[present])
        if reason is not None:
            return Recognition(None, reason)
        why = "whole numbers" if np.ptp(numbers) else "one value, so no use to a rule"
    return Recognition(NumericColumn(name), why if stray is None else "numbers, with stray words read as missing")


def _is_measured(column: Any) -> bool:
    """Whether cells with bounds or units are measurements. "<30" and "36 months" could also be levels."""
    if pa.types.is_floating(column.type):
        return False
    bounds, units = bounds_and_units(column)
    values = as_floats(column)[0]
    numbers = values[~np.isnan(values)]
    distinct = len(np.unique(numbers))
    if units <= {""}:
        return 2 * bounds < len(numbers) or distinct > FEW_VALUES
    is_serial = distinct == len(numbers) and (numbers == numbers.round()).all() and max(map(len, units)) == 1
    return len(units) <= 3 and distinct > FEW_VALUES and not is_serial


def _are_strays(words: Any, numbers: Floats) -> bool:
    """Whether some words among numbers are typing errors or missing values, and not levels beside numeric codes."""
    share = len(words) / (len(words) + len(numbers))
    measured = len(np.unique(numbers)) > FEW_VALUES and (share <= 0.2 or len(pc.unique(words)) <= 3)
    return measured or share <= 0.02 or (len(words) <= 2 and share <= 0.2)


def recognised_as_words(name: str, written: Any) -> Recognition:
    """Take any cells as levels, unless they look like identifiers or free text."""
    words = written.drop_null()
    counts = Levels.of(words).counts()[:-1]
    reason = why_no_category(name, words, counts)
    if reason is not None:
        return Recognition(None, reason)
    return Recognition(column_of_levels(name, written), f"words, with {plural(len(counts), 'level')}")


def column_of_levels(name: str, written: Any, *, cased: bool = False) -> ColumnOfLevels:
    """The kind of column that suits as many levels as these cells have."""
    is_many = len(Levels.of(written, cased=cased).keys) > MOST_FEW_LEVELS
    return ManyLevelsColumn(name, cased=cased) if is_many else CategoricalColumn(name, cased=cased)


RECOGNISERS = [recognise_sparse, recognise_lists, recognise_dates, recognise_numbers]
"""Each takes a column's name, some Arrow cells and their row numbers. The first that does not return None decides.

Amounts, ordered levels and free text are never guessed. Notes hold names, and are often written after the outcome.
"""


def _recognised(name: str, written: Any, row_numbers: Ints) -> Recognition:
    if written.null_count == len(written):
        return Recognition(None, "empty")
    if len(written) > FEW_VALUES and written.null_count == len(written) - 1:
        return Recognition(None, "empty in every row but one")
    opinions = (recognise(name, written, row_numbers) for recognise in RECOGNISERS)
    return next(filter(None, opinions), None) or recognised_as_words(name, written)


def recognise_columns(columns: Mapping[str, Any], row_numbers: Ints) -> dict[str, Recognition]:
    """Decide each column's kind, and then use the other columns to settle which are row numbers."""
    kinds = {name: _recognised(name, written, row_numbers) for name, written in columns.items()}

    # A data frame's index is saved without a name beside columns that have one, and may have been shuffled.
    first = unnamed(0)
    may_be_index = kinds.get(first) == Recognition(NumericColumn(first), "whole numbers")
    others_have_names = any(not name.startswith("column_") for name in kinds)
    if may_be_index and others_have_names and len(pc.unique(columns[first])) == len(row_numbers) > FEW_VALUES:
        kinds[first] = Recognition(None, ROW_NUMBERS)

    # A lone column that counts the rows may be a dose or a time, in a table sorted by it.
    if [kind.why for kind in kinds.values()] in ([ROW_NUMBERS], [RECORD_NUMBERS]):
        return {name: Recognition(NumericColumn(name), "whole numbers") for name in kinds}
    return kinds


def without_aliases(
    kinds: dict[str, Recognition], columns: Mapping[str, Any], clusters: Ints
) -> dict[str, Recognition]:
    """Leave out levels that mostly belong to one cluster each, as names do. No new cluster will have them."""
    aliases = {}
    for name, kind in kinds.items():
        if kind.column is None or not kind.column.is_text or not may_identify(columns[name]):
            continue
        levels = value_codes(columns[name]).astype(np.int64)
        is_known = (levels >= 0) & (clusters >= 0)
        levels, width = levels[is_known], int(clusters.max()) + 1
        pairs = np.unique(levels * width + clusters[is_known])
        is_private = np.bincount(pairs // max(width, 1)) == 1
        if np.count_nonzero(is_private) >= MANY_VALUES and is_private[levels].mean() > 0.5:
            aliases[name] = Recognition(None, "an identifier: most of its values belong to one group each")
    return kinds | aliases


def without_counters(
    kinds: dict[str, Recognition], columns: Mapping[str, Any], labels: Ints, places: Ints
) -> dict[str, Recognition]:
    """In a table that is sorted by its label, leave out whole numbers that only rise: they give the label away."""
    used = {name: kind.column for name, kind in kinds.items() if kind.column is not None}
    rows = np.argsort(places)
    rows = rows[labels[rows] >= 0]
    is_sorted = np.count_nonzero(np.diff(labels[rows])) < len(np.unique(labels[rows]))
    if not is_sorted or len(rows) <= FEW_VALUES or len(used) < 2:
        return kinds

    counter = Recognition(None, f"{ROW_NUMBERS}, in a table that is sorted by its label")
    numbers = {name: column.parse(columns[name])[rows] for name, column in used.items() if not column.is_text}
    return kinds | {name: counter for name, values in numbers.items() if only_rise_or_fall(values)}
