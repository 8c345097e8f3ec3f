"""The functions that a Python export carries. Their source is copied into it, beside its own constants."""

import math
import re
import unicodedata
from typing import Any

FORMS: dict[str, Any] = {}
NEGATIVE = POSITIVE = ""
MISSING: list[str] = []
MISSING_NUMBERS: list[Any] = []
COLUMNS: list[dict[str, Any]] = []
RULE: dict[str, Any] = {}


def score(row: dict[str, Any]) -> float:
    """Above 0 for the positive label."""
    return float(FORMS[RULE["form"]](RULE, encode(row)))


def predict(row: dict[str, Any]) -> str:
    return POSITIVE if score(row) > 0 else NEGATIVE


def encode(row: dict[str, Any]) -> list[float]:
    """The row's features: numbers with their gaps filled, and indicators for levels and gaps."""
    features = []
    for column in COLUMNS:
        if (name := column["name"]) not in row:
            name = next((given for given in row if key(given) == key(name)), name)
        if "slots" in column:
            level = key(row[name])
            gap = column["width"] - 1 if column["indicator"] else -1
            slot = gap if level in MISSING else column["slots"].get(level, -1)
            features += [float(slot == i) for i in range(column["width"])]
        else:
            value = number(name, row[name])
            if value is None and column["fill"] is None:
                raise ValueError(f"{name!r} is missing, and this rule has no fill for it")
            features += [column["fill"] if value is None else value] + [float(value is None)] * column["indicator"]
    return features


def key(cell: Any) -> str:
    text = unicodedata.normalize("NFKC", "" if cell is None else str(cell))
    text = " ".join(re.sub(r"[\u200b-\u200f\u2060\ufeff]", "", text).split()).lower()
    return text if text in MISSING else re.sub(r"^(-?\d+)\.0*$|(?<=\w)\.$", r"\1", text)


def number(name: str, cell: Any) -> float | None:
    if key(cell) in MISSING or key(cell) in MISSING_NUMBERS:
        return None
    try:
        value = float(cell)
    except ValueError:
        value = math.inf
    if math.isinf(value):
        raise ValueError(f"{name!r} must be a finite number or None; got {cell!r}")
    return None if value in MISSING_NUMBERS else value


def dot(left: Any, right: Any) -> float:
    return math.fsum(a * b for a, b in zip(left, right, strict=True))


def interpolate(x: float, knots: list[float], values: list[float]) -> float:
    if x <= knots[0]:
        return values[0]
    for i in range(1, len(knots)):
        if x <= knots[i]:
            return values[i - 1] + (values[i] - values[i - 1]) * (x - knots[i - 1]) / (knots[i] - knots[i - 1])
    return values[-1]


def linear_score(rule: dict[str, Any], x: list[float]) -> float:
    return rule["intercept"] + dot(rule["coef"], x)


def additive_score(rule: dict[str, Any], x: list[float]) -> float:
    return rule["intercept"] + math.fsum(map(interpolate, x, rule["knots"], rule["values"]))


def quadratic_score(rule: dict[str, Any], x: list[float]) -> float:
    centred = [value - centre for value, centre in zip(x, rule["centre"], strict=True)]
    z = [dot(centred, axis) for axis in zip(*rule["axes"], strict=True)]
    return rule["intercept"] + dot(rule["slope"], z) + dot(rule["curvature"], [value * value for value in z])


def kernel_score(rule: dict[str, Any], x: list[float]) -> float:
    warp, kernel = rule["warp"], rule["kernel"]
    if warp["knots"] is not None:
        x = list(map(interpolate, x, warp["knots"], warp["places"]))
    z = [(value - centre) * scale for value, centre, scale in zip(x, warp["centre"], warp["scale"], strict=True)]
    if kernel["name"] == "rbf":
        values = [math.exp(-kernel["gamma"] * math.dist(z, landmark) ** 2) for landmark in rule["landmarks"]]
    else:
        values = [(kernel["gamma"] * dot(z, mark) + kernel["coef0"]) ** kernel["degree"] for mark in rule["landmarks"]]
    return rule["intercept"] + dot(rule["weights"], values)


def sum_score(rule: dict[str, Any], x: list[float]) -> float:
    return rule["intercept"] + math.fsum(FORMS[part["form"]](part, x) for part in rule["parts"])
