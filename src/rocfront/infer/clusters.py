"""Finding, in a sample of a table, the column that names repeated people."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.keys import content_keys
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.roles import Roles
from rocfront.infer.identities import (
    are_repeated_people,
    keep_their_labels,
    may_be_alike,
    whose_rows,
)
from rocfront.infer.kinds import Recognition
from rocfront.infer.machines import tell_machines_apart
from rocfront.infer.names import may_name_people, names_things
from rocfront.tables.levels import value_codes
from rocfront.tables.lists import holds_many_numbers
from rocfront.tables.numbers import flags

_ADDRESS = r"^[^@\s]+@[^@\s]+\.[^@\s]+$"


def suspects(names: Collection[str], roles: Roles) -> list[str]:
    """The columns whose names may be people's, if the user has said nothing of groups or of them."""
    if not roles.may_find_groups:
        return []
    spoken_for = {*roles.reserved, *roles.as_features}
    return [name for name in names if name not in spoken_for and may_name_people(name)]


def named_people(columns: Mapping[str, Any], names: Collection[str], sampled_share: float) -> Finding | None:
    """A note of the column, among ``names``, whose people repeat."""
    coded = {name: _coded(columns[name]) for name in names}
    found = {name: values for name, values in coded.items() if are_repeated_people(name, values, sampled_share)}
    found = {name: values for name, values in found.items() if may_be_alike(name, values, _others(columns, name))}
    if not found:
        return None
    return Finding("grouped", {"column": whose_rows(found), "why": "it names people or accounts, and repeats"}, "note")


def unnamed_people(columns: Mapping[str, Any], kinds: dict[str, Recognition], roles: Roles) -> Finding | None:
    """A note of a column that identifies people by its cells: e-mail addresses, or values that keep their labels."""
    if not roles.may_find_groups or roles.target is None:
        return None

    names = [name for name in kinds if name not in {*roles.as_features, roles.time} and not names_things(name)]
    addresses = named_people(columns, [name for name in names if _are_addresses(columns[name])], 1.0)
    if addresses is not None:
        return addresses

    labels = _coded(columns[roles.target])
    labelled = np.flatnonzero(labels >= 0)
    for name in names:
        values = _coded(columns[name])
        if values.max() < 0:
            continue
        if not keep_their_labels(values[labelled], labels[labelled]) or _is_a_measure(
            columns[name], kinds[name], labels
        ):
            continue
        # Any column keeps its labels among copies of a row.
        rows = np.intersect1d(labelled, _different_rows(columns, kinds, values))
        if keep_their_labels(values[rows], labels[rows]):
            return Finding("grouped", {"column": name, "why": "its values repeat, and keep their labels"}, "note")
    return None


def machines(columns: Mapping[str, Any], roles: Roles) -> Finding | None:
    """A note of the column that says whose reading each row is: of several, that with the fewest levels."""
    if not roles.may_find_groups or roles.time is None:
        return None
    rows = np.flatnonzero(flags(columns[roles.time].is_valid()))
    calendar = CaseReader.learn(replace(roles, per=None), columns).calendar
    assert calendar is not None
    times = calendar.times(columns[roles.time])
    rows = rows[np.argsort(times[rows], kind="stable")]

    levels = {}
    for name in (name for name in columns if name not in {*roles.reserved, *roles.as_features}):
        values, is_text = _coded(columns[name])[rows], pa.types.is_string(columns[name].type)
        if tell_machines_apart(name, values, times[rows], is_text=is_text):
            levels[name] = len(np.unique(values))
    return Finding("machines", {"column": min(levels, key=levels.__getitem__)}, "note") if levels else None


def _coded(column: Any) -> Ints:
    """A number for each value, and -1 for a gap. Fractions identify nobody, so a column with any is all gaps."""
    has_fractions = pa.types.is_floating(column.type) and (column.to_numpy(zero_copy_only=False) % 1 > 0).any()
    if has_fractions or holds_many_numbers(column.type):
        return np.full(len(column), -1)
    return value_codes(column)


def _others(columns: Mapping[str, Any], name: str) -> Iterator[Floats]:
    """Each column but one, as numbers."""
    for column in (column for other, column in columns.items() if other != name):
        if holds_many_numbers(column.type):
            continue
        numbers = column if pa.types.is_floating(column.type) else column.dictionary_encode().indices
        yield numbers.fill_null(-1).to_numpy().astype(float)


def _are_addresses(column: Any) -> bool:
    first = column.drop_null()[:100]
    return pa.types.is_string(column.type) and flags(pc.match_substring_regex(first, _ADDRESS)).sum() > 0.8 * len(first)


def _is_a_measure(column: Any, kind: Recognition, labels: Ints) -> bool:
    """Whether numbers keep their labels because near values have like labels, as those of a good marker do."""
    if kind.column is None or kind.column.is_text:
        return False
    values = kind.column.parse(column)
    known = (labels >= 0) & ~np.isnan(values)
    first = np.unique(values[known], return_index=True)[1]
    by_value = labels[known][first]
    shares = np.bincount(by_value) / len(by_value)
    return bool(np.mean(by_value[1:] != by_value[:-1]) < 0.7 * (1 - shares @ shares))


def _different_rows(columns: Mapping[str, Any], kinds: dict[str, Recognition], values: Ints) -> Ints:
    used = [kind.column for kind in kinds.values() if kind.column is not None]
    codes = [column.as_numbers(column.parse(columns[column.name])) for column in used]
    return np.unique(content_keys(np.column_stack([values, *codes])), return_index=True)[1]
