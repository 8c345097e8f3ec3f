"""What each of a table's columns is: as the user says, or else as the file declares, or else as its cells show."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import structs

from rocfront.columns.amount import AmountColumn
from rocfront.columns.dates import DateColumn
from rocfront.columns.numeric import NumericColumn
from rocfront.columns.ordered import OrderedColumn
from rocfront.columns.text import TextColumn
from rocfront.core.ground.arrays import Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import listed
from rocfront.infer.identifiers import NAMED_CODES, RECORD_NUMBERS, SERIAL_DATES
from rocfront.infer.kinds import (
    Recognition,
    column_of_levels,
    recognise_columns,
    recognise_dates,
    recognised_as_words,
    without_aliases,
    without_counters,
)
from rocfront.infer.names import names_an_id, names_codes
from rocfront.infer.plan import TablePlan
from rocfront.options.request import Request
from rocfront.tables.calendar import UNITS
from rocfront.tables.levels import Levels, value_codes
from rocfront.tables.lists import holds_many_numbers
from rocfront.tables.names import level_key, name_key
from rocfront.tables.table import Table

THE_TIMES = "the times"
_LEAST_ROUNDED = 2**53
_NAMES_OF_LABELS = ("label", "target", "class", "outcome", "fault", "faulty", "failure", "anomaly", "incident", "fraud")

Judge: TypeAlias = Callable[[Any], Recognition]
"""From a column's sampled cells, read as text, to its kind."""


def already(recognition: Recognition) -> Judge:
    """Make a judge that always gives this answer."""
    return lambda _: recognition


def declared_kinds(table: Table, request: Request) -> dict[str, Judge]:
    """The columns that are known to hold text before any row is read."""
    source = table.sources[0]
    judges: dict[str, Judge] = {
        name: partial(_levels, name, "declared as levels")
        for name in source.categorical - {request.score, request.time, request.amount}
    }
    for name, rising in source.ordered.items():
        if name == request.amount:
            continue
        column = OrderedColumn.of(name, rising, is_score=name == request.score)
        judges[name] = already(Recognition(column, "declared as ordered levels"))

    judges |= {name: partial(_levels, name, "by --categorical") for name in request.categorical}
    judges |= {name: partial(_levels, name, "by --keep-case", cased=True) for name in request.keep_case}
    for name in {*request.order, *request.level_bands} - {request.amount}:
        judges[name] = partial(_listed_levels, name, request, source.ordered.get(name))
    judges |= {name: already(Recognition(TextColumn(name), "by --text")) for name in request.text}
    if request.time is not None and request.time_format is not None and request.time_format not in UNITS:
        judges[request.time] = already(Recognition(DateColumn.of(request.time, request.time_format), THE_TIMES))
    elif request.time is not None:
        judges.pop(request.time, None)
    return judges


def _levels(name: str, why: str, written: Any, *, cased: bool = False) -> Recognition:
    return Recognition(column_of_levels(name, written, cased=cased), why)


def _listed_levels(name: str, request: Request, in_the_file: Sequence[str] | None, written: Any) -> Recognition:
    """A column whose levels the user has listed, in an order or in bands. The list must have them all."""
    option, rising = "--order", request.order.get(name)
    if rising is None:
        option, rising = "--bands", in_the_file or list(chain.from_iterable(request.level_bands[name]))
    column = OrderedColumn.of(name, rising, is_score=name == request.score, is_stated=True)

    cells, known = Levels.of(written), set(map(level_key, rising))
    left_out = [spelling for key, spelling in zip(cells.keys, cells.spellings, strict=True) if key not in known]
    if left_out:
        raise InputError(f"{option} must list every level of {name!r}. Add {listed(left_out, 30)}.")
    is_nominal = name not in request.order and not in_the_file
    if is_nominal and name in request.monotone:
        raise InputError(f"--monotone takes a column that has an order. Give that of {name!r} with --order.")
    return Recognition(structs.replace(column, is_nominal=is_nominal), f"by {option}")


def to_read_as_text(
    kinds: Mapping[str, Recognition],
    sample: Mapping[str, Any],
    respelt: set[str],
    codes: Collection[str],
    request: Request,
) -> dict[str, Judge]:
    """Find the columns to read again as text, because reading them as numbers lost digits or leading zeros."""
    judges: dict[str, Judge] = {}
    for name in respelt & kinds.keys():
        column, cells = kinds[name].column, sample[name]
        is_rounded = pa.types.is_floating(cells.type) and abs(pc.max(cells).as_py() or 0) >= _LEAST_ROUNDED
        are_codes = name in codes or (is_rounded and (names_codes(name) or names_an_id(name) or _share_a_prefix(cells)))
        if are_codes and name not in (*request.as_numbers, request.time):
            judges[name] = partial(recognised_as_words, name)
        elif column is not None and column.is_text:  # Such as "01" among words, in a batch that had no word.
            judges[name] = already(kinds[name])
    return judges


def _share_a_prefix(numbers: Any) -> bool:
    """Whether numbers agree in about their first six digits, as long identifiers do and measurements do not."""
    least, greatest = pc.min(numbers).as_py(), pc.max(numbers).as_py()
    return bool(greatest - least < 1e-6 * least)


def kinds_of(
    sample: Mapping[str, Any],
    places: Ints,
    features: list[str],
    as_text: Mapping[str, Judge],
    table: Table,
    plan: TablePlan,
) -> dict[str, Recognition]:
    """Decide the kind of each of the ``features``, from a sample of rows that stood at ``places``."""
    request, rows = plan.request, places % 2**44
    undeclared = {name: sample[name] for name in features if name not in as_text and name != request.time}
    kinds = recognise_columns(undeclared, rows)
    if plan.target is not None:
        kinds = without_counters(kinds, undeclared, Levels.of(sample[plan.target]).codes, places)

    if request.time is not None and request.time in features:
        dates = recognise_dates(request.time, sample[request.time], rows)
        kinds[request.time] = Recognition(dates.column if dates else None, THE_TIMES)
    for name, judge in as_text.items():
        if holds_many_numbers(sample[name].type):
            raise InputError(f"The column {name!r} holds lists of numbers, which are neither levels nor text.")
        kinds[name] = judge(sample[name])
    if plan.group is not None and plan.group in sample:
        guessed = {name: kind for name, kind in kinds.items() if name not in request.as_features}
        kinds |= without_aliases(guessed, sample, value_codes(sample[plan.group]))
    return _with_dates_as_written(_overruled(kinds, table, request, sample), table, sample)


def _with_dates_as_written(
    kinds: dict[str, Recognition], table: Table, sample: Mapping[str, Any]
) -> dict[str, Recognition]:
    source = table.sources[0]
    zones = {name: getattr(kind, "tz", None) for name, kind in zip(source.names, source.types, strict=False)}
    return kinds | {
        name: Recognition(kind.column.as_written(sample[name], zones.get(name)), kind.why)
        for name, kind in kinds.items()
        if isinstance(kind.column, DateColumn)
    }


def _overruled(
    kinds: dict[str, Recognition], table: Table, request: Request, sample: Mapping[str, Any]
) -> dict[str, Recognition]:
    """Leave out the columns that the file says not to use, and take as numbers those that an option says are."""
    source = table.sources[0]
    for name, why in source.unused.items():
        if name in kinds and name not in (*request.categorical, *request.text):
            kinds[name] = Recognition(None, why)
    for name in request.as_numbers & kinds.keys():
        if kinds[name].why in (NAMED_CODES, RECORD_NUMBERS, SERIAL_DATES):
            kinds[name] = Recognition(NumericColumn(name), "numbers")
    for name in request.columns:
        if kinds[name].column is None and name != request.time and pa.types.is_floating(sample[name].type):
            kinds[name] = Recognition(NumericColumn(name), "by --columns")
    if request.score is not None and request.score not in {*source.ordered, *request.order}:
        kinds[request.score] = Recognition(NumericColumn(request.score, keeps_gaps=True), "by --score")
    if request.amount is not None:
        # A marker's cut-off is in its own units.
        amounts = AmountColumn(request.amount, log_floor=None if request.amount == request.score else 1.0)
        kinds[request.amount] = Recognition(amounts, "by --amount")
    if request.normal_only:
        kinds |= _without_spread(kinds, request, sample)
    return kinds


def _without_spread(
    kinds: dict[str, Recognition], request: Request, sample: Mapping[str, Any]
) -> dict[str, Recognition]:
    """Leave out the constant columns of a table of normal rows, and refuse one that looks like two labels."""
    constant = {}
    for name in (name for name, kind in kinds.items() if kind.column is not None and name != request.score):
        cells = sample[name]
        values = math.inf if holds_many_numbers(cells.type) else len(pc.unique(cells.drop_null()))
        if values == 1:
            constant[name] = Recognition(None, "one value, so no spread to measure a distance by")
        if values == 2 and name_key(name) in _NAMES_OF_LABELS and name not in request.as_features:
            raise InputError(
                f"--normal-only takes every row as normal, and {name!r} looks like labels of two classes. Fit with "
                "--target, or keep only the normal rows; or, if it is no label, pass it to --categorical or --ignore."
            )
    return constant
