"""Numbers and lists as people write them, for messages and reports."""

import math
from collections.abc import Sequence

SECONDS_A_DAY = 86_400
UNITS_OF_TIME = {"second": 1, "minute": 60, "hour": 3600, "day": SECONDS_A_DAY, "week": 7 * SECONDS_A_DAY}
"""The length of each unit in seconds."""


def duration(seconds: float) -> str:
    """Format a length of time in the largest unit that it has exactly one or at least two of: "90 minutes", "1 day"."""
    fitting = [unit for unit, size in UNITS_OF_TIME.items() if seconds >= 2 * size or seconds == size]
    unit = fitting[-1] if fitting else "second"
    count = round(seconds / UNITS_OF_TIME[unit], 2)
    return plural(int(count) if count == int(count) else count, unit)


def each(seconds: float) -> str:
    """The period of a rate, such as "an hour" or "every 8 hours"."""
    units: dict[float, str] = {size: unit for unit, size in UNITS_OF_TIME.items()}
    if seconds not in units:
        return f"every {duration(seconds)}"
    return "an hour" if units[seconds] == "hour" else f"a {units[seconds]}"


def percent(share: float) -> str:
    """Format a rate that the user stated, with the digits that it was given: 5%, 0.25%."""
    return f"{100 * share:.6g}%"


def rate(share: float | None) -> str:
    """Format a measured rate. Near 0 or 1, it shows two significant digits of its distance from that end."""
    if share is None:
        return "n/a"
    distance = min(share, 1 - share)
    if distance <= 0 or 0.00995 < share < 0.995:
        return f"{share:.1%}"
    decimals = -1 - math.floor(math.log10(distance) + 1e-9)
    return f"{share:.{min(max(decimals, 2), 8)}%}"


def plural(count: float, noun: str) -> str:
    """A count with its noun, such as "1 row" or "1,200 rows"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def roundest(value: float, tolerance: float) -> float:
    """The number with the fewest significant digits within ``tolerance`` of ``value``."""
    for digits in range(1, 17):
        rounded = float(f"{value:.{digits}g}")
        if abs(rounded - value) <= tolerance:
            return rounded
    return value


def listed(items: Sequence[str], most: int = 8) -> str:
    """Format the first ``most`` items in quotes, followed by how many more there are."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(repr(item[:60]) for item in items[:most]) + more


def p_words(p_value: float) -> str:
    """A p-value, such as "p = 0.031". One that is too small to mean more than that is "p < 1e-15"."""
    return "p < 1e-15" if p_value < 1e-15 else f"p = {p_value:.2g}"
