"""Finding the column that names each row's cluster, such as its patient or its account, in a sample of a table."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.keys import content_keys
from rocfront.infer.guess import Guess
from rocfront.infer.identities import (
    are_repeated_clusters,
    cluster_column,
    keep_their_labels,
    may_be_alike,
)
from rocfront.infer.kinds import Recognition
from rocfront.infer.names import names_things
from rocfront.tables.levels import value_codes
from rocfront.tables.lists import holds_many_numbers
from rocfront.tables.numbers import flags

_ADDRESS = r"^[^@\s]+@[^@\s]+\.[^@\s]+$"


def named_cluster(columns: Mapping[str, Any], names: Collection[str], sampled_share: float) -> Guess | None:
    """Choose among columns that are named like clusters the one whose values repeat on similar rows."""
    coded = {name: value_numbers(columns[name]) for name in names}
    found = {name: values for name, values in coded.items() if are_repeated_clusters(name, values, sampled_share)}
    found = {name: values for name, values in found.items() if may_be_alike(name, values, _others(columns, name))}
    return Guess("group", cluster_column(found), "it names people or accounts, and repeats") if found else None


def unnamed_cluster(
    columns: Mapping[str, Any], names: Collection[str], kinds: Mapping[str, Recognition], target: str
) -> Guess | None:
    """Find a cluster by its cells: they are e-mail addresses, or the label hardly varies within a value."""
    names = [name for name in names if not names_things(name)]
    addresses = named_cluster(columns, [name for name in names if _are_addresses(columns[name])], 1.0)
    if addresses is not None:
        return addresses

    labels = value_numbers(columns[target])
    labelled = np.flatnonzero(labels >= 0)
    for name in names:
        values = value_numbers(columns[name])
        if values.max() < 0:
            continue
        if not keep_their_labels(values[labelled], labels[labelled]) or _is_a_measure(
            columns[name], kinds[name], labels
        ):
            continue
        # Any column keeps its labels among copies of a row.
        rows = np.intersect1d(labelled, _different_rows(columns, kinds, values))
        if keep_their_labels(values[rows], labels[rows]):
            return Guess("group", name, "its values repeat, and keep their labels")
    return None


def value_numbers(column: Any) -> Ints:
    """Number the values of an Arrow column, with -1 where one is missing. Fractions and lists identify nobody."""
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


def _different_rows(columns: Mapping[str, Any], kinds: Mapping[str, Recognition], values: Ints) -> Ints:
    used = [kind.column for kind in kinds.values() if kind.column is not None]
    codes = [column.as_numbers(column.parse(columns[column.name])) for column in used]
    return np.unique(content_keys(np.column_stack([values, *codes])), return_index=True)[1]
