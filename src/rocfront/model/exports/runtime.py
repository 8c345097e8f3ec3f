"""The functions at the top of a Python export. Their source is copied into it, beside the model's own constants."""

import math
from typing import Any

from rocfront.columns.dates.plain import seconds_of
from rocfront.columns.plain_cells import cell_key, cell_of, is_missing
from rocfront.core.scores.parts import NO_EFFECT

ANSWERS: list[str] = []
"""The negative label, the positive one, and the word for neither."""
COLUMNS: dict[str, Any] = {}
"""For each column, a function from its cell to its features."""
JOINT: Any = None
"""A function from the row to the features that several columns give together, if there are any."""
MISSING_INDICATORS: list[int] = []
"""The places of the indicators of missing values, if a row that sets them all gets no score."""
SEGMENTS: dict[str, dict[str, int]] = {}
"""For each column that the threshold depends on, the number of each of its levels."""
PLACES: dict[tuple[int, ...], int] = {}
"""For each combination of those numbers, its place in ``CUTS``."""
CUTS: list[tuple[float, float]] = []
"""Each segment's threshold and the width of its grey zone; and last, those of any other row."""
RULE: Any = None
CALIBRATION: Any = None
"""A function from a row's risk, in a list, to its log-odds."""
REASONS: list[str] = []
"""The names of the reasons that are given."""
PARTS: dict[str, tuple[int, int, float]] = {}
"""For each column: where its features start and stop, and its part in the score if they are all 0."""
SPELT: dict[str, Any] = {}
"""For each column, a function from its cell to the words for it."""
ALARM: dict[str, Any] = {}
"""The columns of times and of series, how the times are written, the hold-off and the on-delay."""


def features_of(row: dict[str, Any]) -> list[float] | None:
    """The row's features, or None if it is unlike any in training."""
    features = [feature for name, encode in COLUMNS.items() for feature in encode(cell_of(row, name))]
    if JOINT:
        features += JOINT(row)
    if any(map(math.isnan, features)) or (MISSING_INDICATORS and all(features[place] for place in MISSING_INDICATORS)):
        return None
    return features


def score(row: dict[str, Any]) -> float:
    """The row's score less its threshold, so above 0 if positive. It is NaN for a row unlike any in training."""
    features = features_of(row)
    threshold, _ = CUTS[segment(row)]
    return math.nan if features is None else float(RULE(features) - threshold)


def points(row: dict[str, Any]) -> float:
    """The row's total on the lender's scale, or NaN if it has no score."""
    features = features_of(row)
    return math.nan if features is None else float(-RULE(features))


def probability(row: dict[str, Any]) -> float:
    """The chance that the row is positive, or NaN if it has no score."""
    features = features_of(row)
    if features is None:
        return math.nan
    risk = RULE.keywords.get("log_odds", RULE)  # A score for money holds the risk as one part.
    return float(1 / (1 + math.exp(-CALIBRATION([risk(features)]))))


def reasons(row: dict[str, Any]) -> dict[str, str | None]:
    """The columns that push the row most towards a flag, as adverse_reason_1 and so on. None fills any spare place."""
    features, parts = features_of(row), {}
    if features is not None:
        zeros = [0.0] * len(features)
        at_zero = RULE(zeros)
        for name, (start, stop, part_at_zero) in PARTS.items():
            parts[name] = RULE([*zeros[:start], *features[start:stop], *zeros[stop:]]) - at_zero + part_at_zero

    adverse = sorted((name for name in parts if parts[name] > NO_EFFECT), key=lambda name: -parts[name])
    phrases = [f"{name} is {SPELT[name](cell_of(row, name)) or 'missing'}" for name in adverse]
    return {heading: phrases[place] if place < len(phrases) else None for place, heading in enumerate(REASONS)}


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
    """The place in ``CUTS`` of the row's threshold."""
    levels = tuple(numbers.get(cell_key(cell_of(row, name)), -1) for name, numbers in SEGMENTS.items())
    return PLACES.get(levels, -1)


class Alarm:
    """Feed it every reading, in order of time. It keeps only three times for each series."""

    def __init__(self) -> None:
        self.last_flags: dict[str, float] = {}
        self.flagged_since: dict[str, float] = {}
        self.last_active: dict[str, float] = {}

    def feed(self, row: dict[str, Any]) -> bool:
        """Whether this reading raises an alarm: the flags have lasted for the on-delay, and it is not held off."""
        seconds, is_flagged = seconds_in(cell_of(row, ALARM["time"])), score(row) > 0
        if seconds is None:
            return is_flagged and not ALARM["on_delay"]
        series = ""
        if ALARM["series"] and not is_missing(cell_of(row, ALARM["series"]), []):
            series = cell_key(cell_of(row, ALARM["series"]))
        if not is_flagged:
            self.flagged_since.pop(series, None)
            return False

        if seconds < self.last_flags.get(series, -math.inf):
            raise ValueError(f"{ALARM['time']!r} has gone back in time. Feed each series' readings in order")
        if seconds - self.last_flags.get(series, seconds) > ALARM["longest_step"]:
            self.flagged_since.pop(series, None)
        self.last_flags[series] = seconds
        if seconds - self.flagged_since.setdefault(series, seconds) < ALARM["on_delay"]:
            return False
        last = self.last_active.get(series, -math.inf)
        self.last_active[series] = seconds
        return bool(seconds - last > ALARM["hold_off"])


def seconds_in(cell: Any) -> float | None:
    """One cell's time, or None for a missing value."""
    if is_missing(cell, ALARM["na"]):
        return None
    if not ALARM["patterns"]:
        return float(float(cell) * ALARM["unit"])
    seconds = seconds_of(str(cell), ALARM["patterns"], zone=([], [0]))
    if seconds is None:
        raise ValueError(f"{ALARM['time']!r} must be a time, such as 2024-03-31 14:05; got {cell!r}")
    return seconds
