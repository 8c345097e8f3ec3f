"""The functions at the top of a Python export. Their source is copied into it, beside the model's own constants."""

import math
from typing import Any

from rocfront.columns.plain_cells import cell_key, cell_of

ANSWERS: list[str] = []
"""The negative label, the positive one, and the word for neither."""
COLUMNS: dict[str, Any] = {}
"""For each column, a function from its cell to its features."""
JOINT: Any = None
"""A function from the row to the features that several columns give together, if there are any."""
GAPS: list[int] = []
"""The features that mark gaps, if a row that has them all gets no score."""
SEGMENTS: dict[str, Any] = {}
CUTS: list[tuple[float, float]] = []
"""Each segment's threshold and the width of its grey zone; and last, those of any other row."""
RULE: Any = None


def score(row: dict[str, Any]) -> float:
    """Above 0 for the positive label. It is NaN for a row that is unlike any in training."""
    features = [feature for name, encode in COLUMNS.items() for feature in encode(cell_of(row, name))]
    if JOINT:
        features += JOINT(row)
    if any(map(math.isnan, features)) or (GAPS and all(features[place] for place in GAPS)):
        return math.nan
    threshold, _ = CUTS[segment(row)]
    return float(RULE(features) - threshold)


def predict(row: dict[str, Any]) -> str:
    """The row's label."""
    negative, positive, undecided = ANSWERS
    _, grey_width = CUTS[segment(row)]
    margin = score(row)
    if margin > 0:
        return positive
    if margin <= -grey_width:
        return negative
    return undecided


def segment(row: dict[str, Any]) -> int:
    """The row's place in ``CUTS``."""
    if not SEGMENTS:
        return -1
    return int(SEGMENTS["slots"].get(cell_key(cell_of(row, SEGMENTS["name"])), -1))
