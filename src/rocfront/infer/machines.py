"""Finding the column that says which machine a reading is from. Each machine raises its own alarm."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.core.ground.arrays import Floats, Ints
from rocfront.infer.clusters import value_numbers
from rocfront.infer.guess import Guess
from rocfront.infer.names import may_name_clusters

_NAMES = r"(machine|pump|motor|turbine|compressor|engine|device|asset|equipment|sensor|unit|host|server) ?(id|no|name)?"
_ROWS_A_MACHINE = 20
# Chance parts so many rows with one time about once in 20,000.
_TIES_A_LEVEL = 10
# As a share of the neighbours that chance would give one value.
_TAKING_TURNS = 0.25


def named_like_machines(names: list[str]) -> list[str]:
    """Those of some columns that are named as identifiers are, such as ``device_id``."""
    return list(filter(may_name_clusters, names))


def machine_column(candidates: Mapping[str, Any], times: Floats) -> Guess | None:
    """Choose among some Arrow columns the one that tells machines apart with the fewest levels."""
    rows = np.flatnonzero(~np.isnan(times))
    rows = rows[np.argsort(times[rows], kind="stable")]
    levels = {}
    for name, cells in candidates.items():
        values = value_numbers(cells)[rows]
        if tell_machines_apart(name, values, times[rows], is_text=pa.types.is_string(cells.type)):
            levels[name] = len(np.unique(values))
    return Guess("group", min(levels, key=levels.__getitem__), "it tells machines apart") if levels else None


def tell_machines_apart(name: str, values: Ints, times: Floats, *, is_text: bool) -> bool:
    """Whether a column is named for machines, separates the rows that share a time, or takes turns in time."""
    counts = np.unique(values, return_counts=True)[1]
    if not 1 < len(counts) <= len(values) / _ROWS_A_MACHINE:
        return False
    if re.fullmatch(_NAMES, re.sub(r"[\W_]+", " ", name.lower()).strip()):
        return True
    ties = np.count_nonzero(np.diff(times) == 0)
    distinct_pairs = len(np.unique(np.column_stack([times, values]), axis=0)) if ties else 0
    if ties >= _TIES_A_LEVEL * len(counts) and distinct_pairs == len(times):
        return True
    by_chance = float(counts @ counts) / len(values)
    is_clear = by_chance > _ROWS_A_MACHINE and np.count_nonzero(np.diff(values) == 0) < _TAKING_TURNS * by_chance
    return bool(is_text and is_clear)
