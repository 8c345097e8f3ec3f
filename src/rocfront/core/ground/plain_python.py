"""What a Python export is made of: functions that need only the standard library, and their arguments."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any


class Call:
    """``functools.partial(function, **arguments)``, to be written out as source.

    An argument is plain data, another call, or a list of calls. The export copies the function's source, and that
    of each function and constant that it names.
    """

    def __init__(self, function: Callable[..., Any], **arguments: Any) -> None:
        self.function = function
        self.arguments = arguments

    def bound(self) -> Callable[..., Any]:
        """The function with its arguments, to be called here. Those may be calls, or dicts of calls."""
        return partial(self.function, **{name: _bound(value) for name, value in self.arguments.items()})


def _bound(value: Any) -> Any:
    if isinstance(value, dict) and any(isinstance(each, Call) for each in value.values()):
        return {name: _bound(each) for name, each in value.items()}
    return value.bound() if isinstance(value, Call) else value


def dot(left: Any, right: Any) -> float:
    """The dot product of two sequences of equal length."""
    return math.fsum(a * b for a, b in zip(left, right, strict=True))


def interpolate(x: float, knots: list[float], values: list[float]) -> float:
    """Linear interpolation of ``values`` between rising ``knots``, constant beyond the ends."""
    if x <= knots[0]:
        return values[0]
    for i in range(1, len(knots)):
        if x <= knots[i]:
            return values[i - 1] + (values[i] - values[i - 1]) * (x - knots[i - 1]) / (knots[i] - knots[i - 1])
    return values[-1]
