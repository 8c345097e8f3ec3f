"""One cell of numbers at a time, with only the standard library. A Python export carries copies of these functions."""

import math
import re
from typing import Any

from rocfront.columns.operations import Operations, encoded_number
from rocfront.columns.plain_cells import cell_key, is_missing
from rocfront.tables.numbers import (
    ABBREVIATED,
    DURATION,
    MISSING_NUMBERS,
    PLAIN_MEASUREMENT,
    SUFFIXES,
    WHOLE_DAYS,
    unit_key,
)

MOST_FRACTION = 2.0
"""Above this, what should be a fraction was meant as a percent."""
PAST_A_BOUND = 1e-9


def number_features(cell: Any, column: dict[str, Any], na: list[Any]) -> list[float]:
    """One cell's value, clipped or filled, and its indicators."""
    number = number_in(cell, column, na)
    needs_value = column["keeps_gaps"] or column["required"]
    if (number is None and needs_value) or number != number:
        return [math.nan]
    if number is not None and is_far(number, column):
        return [math.nan]
    features = encoded_number(Operations(), math.nan if number is None else number, column)
    if math.isnan(features[0]):
        raise ValueError(f"{column['name']!r} is missing, and this rule has no fill for it")
    return features


def number_words(cell: Any, column: dict[str, Any], na: list[Any]) -> str | None:
    """One cell's number as text, for a reason; or None for a missing value."""
    number = number_in(cell, column, na)
    if number is None:
        return None
    if column["unit"] == "%":
        return str(round(100 * number, 10)).removesuffix(".0") + "%"
    return str(number).removesuffix(".0")


def is_far(number: float, column: dict[str, Any]) -> bool:
    """Whether a number is so unlike any in training that its row gets no score."""
    least, greatest = column["familiar_range"] or (-math.inf, math.inf)
    if least <= number <= greatest:
        return number in column["unfamiliar_codes"]
    return number not in column["codes"]


def number_in(cell: Any, column: dict[str, Any], na: list[Any]) -> float | None:
    """One cell's number. It is None for a missing value, and for a word where that leaves the row undecided."""
    name = column["name"]
    if is_missing(cell, na) or cell_key(cell) in MISSING_NUMBERS:
        return None
    if hasattr(cell, "total_seconds"):
        cell = cell.total_seconds()
    if duration := re.match(DURATION, str(cell).strip()):
        days, hours, minutes, seconds = map(float, duration.groups("0")[:4])
        hours = hours % 12 + 12 * (duration["half"] in "pP") if duration["half"] else hours
        cell = 3600 * (24 * days + hours) + 60 * minutes + seconds
    if column["is_duration"] and (whole_days := re.match(WHOLE_DAYS, str(cell).strip())):
        cell = 3600 * 24 * int(whole_days[1])
    measurement = re.match(PLAIN_MEASUREMENT, cell.strip()) if isinstance(cell, str) else None
    if measurement and column["unit"] == ABBREVIATED and unit_key(measurement["unit"] or "") in SUFFIXES:
        cell = float(measurement["number"]) * 1000 ** SUFFIXES.index(unit_key(measurement["unit"] or ""))
        measurement = None
    if measurement and measurement["unit"] and column["unit"] not in (None, "", unit_key(measurement["unit"])):
        raise ValueError(f"{name!r} must be in {column['unit']}; got {cell!r}")
    if measurement and measurement["unit"] and column["refuses_units"]:
        raise ValueError(f"{name!r} must be a bare number, in the unit that it had in training; got {cell!r}")

    try:
        is_single = getattr(cell, "dtype", None) == "float32"  # Its text is the decimal that it stands for.
        value = float(measurement["number"] if measurement else str(cell) if is_single else cell)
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
