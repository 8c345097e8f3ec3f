"""Nested records and Arrow structures as flat columns, with dotted names such as ``address.city``."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.errors import InputError
from rocfront.tables import limits


@dataclass(frozen=True)
class Leaf:
    """A flat column: the stored column at ``place``, or the field that ``path`` leads to within it."""

    name: str
    type: Any
    place: int
    path: tuple[int, ...] = ()

    def cells(self, stored: Any) -> Any:
        """Extract this field from the stored column. It is null wherever a struct around it is."""
        return pc.struct_field(stored, list(self.path)) if self.path else stored


def leaves_of(fields: Iterable[Any]) -> list[Leaf]:
    """The flat columns of some Arrow fields, in order."""
    return [leaf for place, field in enumerate(fields) for leaf in _leaves(field, field.name, place, ())]


def _leaves(field: Any, name: str, place: int, path: tuple[int, ...]) -> Iterator[Leaf]:
    is_a_band = b"pandas.interval" in (field.metadata or {}).values()
    if is_a_band or not pa.types.is_struct(field.type) or not field.type.num_fields:
        yield Leaf(name, field.type, place, path)
        return

    for index, part in enumerate(field.type):
        yield from _leaves(part, f"{name}.{part.name}", place, (*path, index))


def record_columns(records: Iterable[Any], source: str) -> dict[str, list[Any]]:
    """The values of each field of some records, by its dotted name, with None where a record lacks it."""
    rows_of, values_of = defaultdict[str, "array[int]"](partial(array, "q")), defaultdict[str, list[Any]](list)
    count = filled = 0
    for record in records:
        if not isinstance(record, Mapping):
            raise InputError(f"{source}, row {count + 1:,} is no record of named fields: {record!r:.40}.")
        fields = flat_record(record)
        for name, value in fields.items():
            rows_of[name].append(count)
            values_of[name].append(value)
        count, filled = count + 1, filled + len(fields)
        if len(rows_of) > limits.MOST_COLUMNS or count * len(rows_of) - filled > limits.MOST_ABSENT_FIELDS:
            _refuse_so_many(len(rows_of), count * len(rows_of) - filled, source)

    # A record that is null in some rows has left a column of its own, with nothing in it.
    parents = {name[:end] for name in values_of for end, letter in enumerate(name) if letter == "."}
    hollow = {name for name in parents & values_of.keys() if all(map(is_missing, values_of[name]))}
    return {name: _spread(values, rows_of[name], count) for name, values in values_of.items() if name not in hollow}


def _refuse_so_many(fields: int, absent: int, source: str) -> None:
    limits.check(fields, limits.MOST_COLUMNS, f"{source} has {{}} fields or more", "Leave some out.")
    what = f"The records of {source} have {fields:,} different fields or more, which would leave {{}} cells empty"
    limits.check(absent, limits.MOST_ABSENT_FIELDS, what, "Where a key is itself a value, such as an id, make it one.")


def _spread(values: list[Any], rows: Sequence[int], count: int) -> list[Any]:
    if len(values) == count:
        return values
    column = [None] * count
    for row, value in zip(rows, values, strict=True):
        column[row] = value
    return column


def flat_record(record: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """A record's values by their dotted names."""
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update(flat_record(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def is_missing(value: object) -> bool:
    """Whether a Python value is None or NaN."""
    return value is None or (isinstance(value, float) and value != value)
