"""The functions that a Python export carries. Their source is copied into it, beside its own constants."""

import math
import re
import unicodedata
from typing import Any

NEGATIVE = POSITIVE = UNDECIDED = ""
GREY_WIDTH = 0.0
SEGMENTS: dict[str, Any] = {}
RULE: Any = None
THRESHOLD: Any = None
MISSING: list[str] = []
MISSING_NUMBERS: list[Any] = []
COLUMNS: list[dict[str, Any]] = []


def score(row: dict[str, Any]) -> float:
    """Above 0 for the positive label."""
    return float(RULE(encode(row)) - THRESHOLD(segment(row)))


def predict(row: dict[str, Any]) -> str:
    margin = score(row)
    if margin > 0:
        return POSITIVE
    if margin <= -GREY_WIDTH:
        return NEGATIVE
    return UNDECIDED


def segment(row: dict[str, Any]) -> int:
    """-1 for none that is known."""
    if not SEGMENTS:
        return -1
    return int(SEGMENTS["slots"].get(key(cell_of(row, SEGMENTS["name"])), -1))


def cell_of(row: dict[str, Any], name: str) -> Any:
    if name not in row:
        name = next((given for given in row if key(given) == key(name)), name)
    return row[name]


def encode(row: dict[str, Any]) -> list[float]:
    """The row's features: numbers with their gaps filled, and indicators for levels and gaps."""
    features = []
    for column in COLUMNS:
        cell = cell_of(row, column["name"])
        features += level_features(column, cell) if "slots" in column else number_features(column, cell)
    return features


def level_features(column: dict[str, Any], cell: Any) -> list[float]:
    level = str(cell).strip() if column["cased"] else key(cell)
    slot = column["slots"].get(level, -1)
    is_gap = key(cell) in MISSING or key(cell) in column["gaps"]
    if is_gap and not (cell == "NA" and level in column["slots"]):
        slot = column["width"] - 1 if column["indicator"] else -1
    return [float(slot == i) for i in range(column["width"])]


def number_features(column: dict[str, Any], cell: Any) -> list[float]:
    given = number(column["name"], cell, column["gaps"])
    if given is None and column["keeps_gaps"]:
        return [math.nan]
    value = column["fill"] if given is None else given
    if value is None:
        raise ValueError(f"{column['name']!r} is missing, and this rule has no fill for it")
    if column["log_floor"] is not None:
        value = math.log(max(value, column["log_floor"]))
    return [value, float(given is None)] if column["indicator"] else [value]


def key(cell: Any) -> str:
    text = unicodedata.normalize("NFKC", "" if cell is None else str(cell))
    text = " ".join(re.sub(r"[\u200b-\u200f\u2060\ufeff]", "", text).split()).lower()
    return text if text in MISSING else re.sub(r"^(-?\d+)\.0*$|(?<=\w)\.$", r"\1", text)


def number(name: str, cell: Any, gaps: list[Any]) -> float | None:
    if key(cell) in MISSING or key(cell) in MISSING_NUMBERS or key(cell) in gaps:
        return None
    if hasattr(cell, "total_seconds"):
        cell = cell.total_seconds()
    if isinstance(cell, str):  # A bound, or a number with its unit.
        cell = re.sub(r"^\s*(?:[<>≤≥]=?)?\s*([+-]?[\d.]+(?:[eE][+-]?\d+)?)\s*(?:(?:[^\W\d]|°)\S*)?\s*$", r"\1", cell)
    try:
        value = float(cell)
    except ValueError:
        value = math.inf
    if math.isinf(value):
        raise ValueError(f"{name!r} must be a finite number or None; got {cell!r}")
    return None if value in gaps else value
