"""What each of a table's columns is: as the user says, or else as the file declares, or else as its cells show."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from rocfront.columns.amount import AmountColumn
from rocfront.columns.dates import DateColumn
from rocfront.columns.numeric import NumericColumn
from rocfront.columns.ordered import OrderedColumn
from rocfront.columns.text import TextColumn
from rocfront.core.ground.errors import InputError
from rocfront.dataset.drawn import Drawn
from rocfront.dataset.roles import Roles
from rocfront.dataset.tally import Tally
from rocfront.infer.identifiers import NAMED_CODES
from rocfront.infer.kinds import (
    Recognition,
    column_of_levels,
    recognise_columns,
    recognise_dates,
    recognised_as_words,
    without_counters,
)
from rocfront.infer.names import names_an_id, names_codes
from rocfront.tables.calendar import UNITS
from rocfront.tables.levels import Levels
from rocfront.tables.lists import holds_many_numbers
from rocfront.tables.names import name_key
from rocfront.tables.table import Table

THE_TIMES = "the times"
_LEAST_ROUNDED = 2**53
_NAMES_OF_LABELS = ("label", "target", "class", "outcome", "fault", "faulty", "failure", "anomaly", "incident", "fraud")

Judge: TypeAlias = Callable[[Any], Recognition]
"""From a column's sampled cells, read as text, to its kind."""


def already(recognition: Recognition) -> Judge:
    """The judge that needs no cells."""
    return lambda _: recognition


def declared_kinds(table: Table, roles: Roles) -> dict[str, Judge]:
    """The columns that are known to hold text before any row is read."""
    source = table.sources[0]
    judges: dict[str, Judge] = {
        name: partial(_levels, name, "declared as levels")
        for name in source.categorical - {roles.score, roles.time, roles.amount}
    }
    for name, rising in source.ordered.items():
        if name == roles.amount:
            continue
        column = OrderedColumn.of(name, rising, is_score=name == roles.score)
        judges[name] = already(Recognition(column, "declared as ordered levels"))

    judges |= {name: partial(_levels, name, "by --categorical") for name in roles.categorical}
    judges |= {name: partial(_levels, name, "by --keep-case", cased=True) for name in roles.keep_case}
    judges |= {name: already(Recognition(TextColumn(name), "by --text")) for name in roles.text}
    if roles.time is not None and roles.time_format is not None and roles.time_format not in UNITS:
        judges[roles.time] = already(Recognition(DateColumn.of(roles.time, roles.time_format), THE_TIMES))
    elif roles.time is not None:
        judges.pop(roles.time, None)
    return judges


def _levels(name: str, why: str, written: Any, *, cased: bool = False) -> Recognition:
    return Recognition(column_of_levels(name, written, cased=cased), why)


def to_read_as_text(kinds: Mapping[str, Recognition], sample: Drawn, tally: Tally, roles: Roles) -> dict[str, Judge]:
    """The columns that were read as numbers, and lost something by it."""
    judges: dict[str, Judge] = {}
    for name in tally.respelt & kinds.keys():
        column, cells = kinds[name].column, sample.columns[name]
        is_rounded = pa.types.is_floating(cells.type) and abs(pc.max(cells).as_py() or 0) >= _LEAST_ROUNDED
        are_codes = name in tally.codes or (is_rounded and (names_codes(name) or names_an_id(name)))
        if are_codes and name not in (*roles.as_numbers, roles.time):
            judges[name] = partial(recognised_as_words, name)
        elif column is not None and column.is_text:  # Such as "01" among words, in a batch that had no word.
            judges[name] = already(kinds[name])
    return judges


def kinds_of(
    sample: Drawn, features: list[str], as_text: Mapping[str, Judge], table: Table, roles: Roles
) -> dict[str, Recognition]:
    """The kind of each of the ``features``, of which some were read ``as_text``."""
    rows = sample.places % 2**44
    undeclared = {name: sample.columns[name] for name in features if name not in as_text and name != roles.time}
    kinds = recognise_columns(undeclared, rows)
    if roles.target is not None:
        kinds = without_counters(kinds, undeclared, Levels.of(sample.columns[roles.target]).codes, sample.places)

    if roles.time is not None and roles.time in features:
        dates = recognise_dates(roles.time, sample.columns[roles.time], rows)
        kinds[roles.time] = Recognition(dates.column if dates else None, THE_TIMES)
    for name, judge in as_text.items():
        if holds_many_numbers(sample.columns[name].type):
            raise InputError(f"The column {name!r} holds lists of numbers, which are neither levels nor text.")
        kinds[name] = judge(sample.columns[name])
    return _overruled(kinds, table, roles, sample)


def _overruled(kinds: dict[str, Recognition], table: Table, roles: Roles, sample: Drawn) -> dict[str, Recognition]:
    """The kinds, less those that the file says not to use, and with the numbers that the user has asked for."""
    source = table.sources[0]
    for name, why in source.unused.items():
        if name in kinds and name not in (*roles.categorical, *roles.text):
            kinds[name] = Recognition(None, why)
    for name in roles.as_numbers & kinds.keys():
        if kinds[name].why == NAMED_CODES:
            kinds[name] = Recognition(NumericColumn(name), "numbers")
    for name in roles.columns:
        if kinds[name].column is None and name != roles.time and pa.types.is_floating(sample.columns[name].type):
            kinds[name] = Recognition(NumericColumn(name), "by --columns")
    if roles.score is not None and roles.score not in source.ordered:
        kinds[roles.score] = Recognition(NumericColumn(roles.score, keeps_gaps=True), "by --score")
    if roles.amount is not None:
        # A marker's cut-off is in its own units.
        amounts = AmountColumn(roles.amount, log_floor=None if roles.amount == roles.score else 1.0)
        kinds[roles.amount] = Recognition(amounts, "by --amount")
    if roles.normal_only:
        kinds |= _without_spread(kinds, roles, sample)
    return kinds


def _without_spread(kinds: dict[str, Recognition], roles: Roles, sample: Drawn) -> dict[str, Recognition]:
    """Of normal rows' columns, those that never vary. One that looks like labels of two classes is refused."""
    constant = {}
    for name in (name for name, kind in kinds.items() if kind.column is not None and name != roles.score):
        cells = sample.columns[name]
        values = math.inf if holds_many_numbers(cells.type) else len(pc.unique(cells.drop_null()))
        if values == 1:
            constant[name] = Recognition(None, "one value, so no spread to measure a distance by")
        if values == 2 and name_key(name) in _NAMES_OF_LABELS and name not in roles.as_features:
            raise InputError(
                f"--normal-only takes every row as normal, and {name!r} looks like labels of two classes. Fit with "
                "--target, or keep only the normal rows; or, if it is no label, pass it to --categorical or --ignore."
            )
    return constant
