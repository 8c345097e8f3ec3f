"""Signs that a column says which machine a reading is from. Each machine rings its own alarm."""

import re

import numpy as np

from rocfront.core.ground.arrays import Floats, Ints

_NAMES = r"(machine|pump|motor|turbine|compressor|engine|device|asset|equipment|sensor|unit|host|server) ?(id|no|name)?"
_ROWS_A_MACHINE = 20
# Chance parts so many rows with one time about once in 20,000.
_TIES_A_LEVEL = 10
# As a share of the neighbours that chance would give one value.
_TAKING_TURNS = 0.25


def tell_machines_apart(name: str, values: Ints, times: Floats, *, is_text: bool) -> bool:
    """Whether ``values``, in order of ``times``, are named as machines, part the rows with one time, or take turns."""
    counts = np.unique(values, return_counts=True)[1]
    if not 1 < len(counts) <= len(values) / _ROWS_A_MACHINE:
        return False
    if re.fullmatch(_NAMES, re.sub(r"[\W_]+", " ", name.lower()).strip()):
        return True
    ties = np.count_nonzero(np.diff(times) == 0)
    if ties >= _TIES_A_LEVEL * len(counts) and len(np.unique(times + 1j * values)) == len(times):
        return True
    by_chance = float(counts @ counts) / len(values)
    is_clear = by_chance > _ROWS_A_MACHINE and np.count_nonzero(np.diff(values) == 0) < _TAKING_TURNS * by_chance
    return bool(is_text and is_clear)
