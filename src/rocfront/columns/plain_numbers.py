"""One cell of numbers at a time, with only the standard library. A Python export carries copies of these functions."""

import math
import re
from typing import Any

from rocfront.columns.plain_cells import cell_key, is_gap
from rocfront.tables.numbers import ABBREVIATED, DURATION, MISSING_NUMBERS, PLAIN_MEASUREMENT, SUFFIXES, unit_key

MOST_FRACTION = 2.0
"""Above this, what should be a fraction was meant as a percent."""
PAST_A_BOUND = 1e-9


def number_features(cell: Any, column: dict[str, Any], na: list[Any]) -> list[float]:
    """One cell's value, clipped or filled, and its indicators."""
    given = number_in(cell, column, na)
    if given is None and (column["keeps_gaps"] or column["required"]):
        return [math.nan]
    value = column["fill"] if given is None or given in column["codes"] else given
    if value is None:
        raise ValueError(f"{column['name']!r} is missing, and this rule has no fill for it")

    if column["low"] is not None:
        value = max(value, column["low"])
    if column["high"] is not None:
        value = min(value, column["high"])
    if column["log_floor"] is not None:
        value = math.log(max(value, column["log_floor"]))
    features = [value, *(float(given == code) for code in column["codes"])]
    return [*features, float(given is None)] if column["indicator"] else features


def number_in(cell: Any, column: dict[str, Any], na: list[Any]) -> float | None:
    """One cell's number. It is None for a gap, and for a word where that leaves the row undecided."""
    name = column["name"]
    if is_gap(cell, na) or cell_key(cell) in MISSING_NUMBERS:
        return None
    if hasattr(cell, "total_seconds"):
        cell = cell.total_seconds()
    if duration := re.match(DURATION, str(cell).strip()):
        cell = 3600 * int(duration["hours"]) + 60 * int(duration["minutes"]) + float(duration["seconds"])
    measurement = re.match(PLAIN_MEASUREMENT, cell.strip()) if isinstance(cell, str) else None
    if measurement and column["unit"] == ABBREVIATED and unit_key(measurement["unit"] or "") in SUFFIXES:
        cell = float(measurement["number"]) * 1000 ** SUFFIXES.index(unit_key(measurement["unit"] or ""))
        measurement = None
    if measurement and measurement["unit"] and column["unit"] not in (None, "", unit_key(measurement["unit"])):
        raise ValueError(f"{name!r} must be in {column['unit']}; got {cell!r}")

    try:
        value = float(measurement["number"] if measurement else cell)
    except ValueError:
        if column["required"]:
            return None
        value = math.inf
    if value in na:
        return None
    if measurement and column["heeds_bounds"]:
        value += {">": 1, "<": -1}.get(measurement["bound"], 0) * PAST_A_BOUND * max(abs(value), PAST_A_BOUND)
    if math.isinf(value):
        raise ValueError(f"{name!r} must be a finite number or None; got {cell!r}")
    if column["fractions"] and abs(value) > MOST_FRACTION:
        raise ValueError(f"{name!r} was in %, and must be a fraction, such as 0.34 for 34%; got {cell!r}")
    return value
