"""Numbers and lists as people write them, for messages and reports."""

import math
import re
from collections.abc import Mapping

_FLAG = re.compile(r"(?<![\w'\"-])--([a-z]+(?:-[a-z]+)*)")


def percent(share: float) -> str:
    """A stated rate, with the digits that it was given: 5%, 0.25%."""
    return f"{100 * share:.6g}%"


def rate(share: float | None) -> str:
    """A measured rate. One near 0 or 1 shows two significant digits of its distance from that end."""
    if share is None:
        return "n/a"
    distance = min(share, 1 - share)
    if distance <= 0 or 0.00995 < share < 0.995:
        return f"{share:.1%}"
    decimals = -1 - math.floor(math.log10(distance) + 1e-9)
    return f"{share:.{min(max(decimals, 2), 8)}%}"


def plural(count: float, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def flag(keyword: str) -> str:
    """The command line's flag for a keyword of Python."""
    return "--" + keyword.replace("_", "-")


def pythonic(message: str, renamed: Mapping[str, str] | None = None) -> str:
    """A message with its flags written as keywords. The two have the same names, so one message serves both."""

    def keyword(found: re.Match[str]) -> str:
        name = found[1].replace("-", "_")
        return f"`{(renamed or {}).get(name, name)}`"

    return _FLAG.sub(keyword, message)


def for_arrays(message: str) -> str:
    """The same, for the estimators and bare scores, whose keywords are scikit-learn's."""
    return pythonic(message, {"positive": "pos_label", "group": "groups", "weight": "sample_weight"})


def roundest(value: float, tolerance: float) -> float:
    """The number with the fewest digits within ``tolerance`` of ``value``. People will write it down."""
    for digits in range(1, 17):
        rounded = float(f"{value:.{digits}g}")
        if abs(rounded - value) <= tolerance:
            return rounded
    return value
