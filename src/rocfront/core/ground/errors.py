"""The errors and warnings that rocfront raises on purpose."""

import math
import numbers
from collections.abc import Collection
from typing import Any


class InputError(ValueError):
    """Data or parameters that cannot be used. The message gives the fact, the value and the way out."""


class TooFewRowsError(InputError):
    """A class has too few rows for what was asked."""


class UnattainableError(InputError):
    """No useful rule meets the objective under the rates model."""


class RocfrontWarning(UserWarning):
    """The result can be used, but there is something that the user should know about it."""


def real(name: str, value: object) -> float:
    """Return ``value`` as a float, refusing anything but a finite real number."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number; got {value!r}.")
    return float(value)


def above(name: str, value: object, bound: float = 0.0) -> float:
    """Return ``value`` as a float greater than ``bound``."""
    number = real(name, value)
    if number <= bound:
        raise InputError(f"{name} must be above {bound:g}; got {number:g}.")
    return number


def at_least_zero(name: str, value: object) -> float:
    """Return ``value`` as a float that is not negative."""
    number = real(name, value)
    if number < 0:
        raise InputError(f"{name} cannot be negative; got {number:g}.")
    return number


def proportion(name: str, value: object) -> float:
    """Return ``value`` as a float strictly between 0 and 1."""
    number = real(name, value)
    if not 0 < number < 1:
        hint = f" For {number:g}%, write {number / 100:g}." if 1 <= number < 100 else ""
        raise InputError(f"{name} must lie strictly between 0 and 1; got {number:g}.{hint}")
    return number


def boolean(name: str, value: object) -> bool:
    """Return ``value`` if it is true or false. Any text, "no" included, would otherwise count as true."""
    if value not in (True, False):
        raise InputError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def whole(name: str, value: object, least: int = 1) -> int:
    """Return ``value`` as an integer no smaller than ``least``."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more; got {value!r}.")
    return int(value)


def rate_of(name: str, value: str | float) -> float:
    """Parse a proportion that is written as 0.05 or as 5%."""
    text = str(value).strip()
    try:
        number = float(text[:-1] + "e-2") if text.endswith("%") else float(text)
    except ValueError:
        raise InputError(f"{name} takes a share such as 0.05 or 5%; got {text!r}.") from None
    if 1 <= number < 100 and not text.endswith("%"):
        raise InputError(f"{name} {text} is not between 0 and 1. Did you mean {number / 100:g}, or {number:g}%?")
    if text.endswith("%") and not 0 < number < 1:
        raise InputError(f"{name} must lie strictly between 0% and 100%; got {text}.")
    return proportion(name, number)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """Return ``value`` if it is among ``choices``."""
    if not isinstance(value, str) or value not in choices:
        *others, last = choices
        raise InputError(f"{name} takes {', '.join(others)} or {last}; got {value!r}.")
    return value
