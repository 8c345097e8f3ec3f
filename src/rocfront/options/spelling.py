"""A setting is a flag on the command line and a keyword in Python. Messages name the flag, and are respelt here."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rocfront.core.ground.errors import InputError

_FLAG = re.compile(r"(?<![\w'\"-])--([a-z]+(?:-[a-z]+)*)")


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


def as_items(value: Any) -> tuple[Any, ...]:
    """The values of a flag that may be repeated. Its keyword takes one, several, or None."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(value)
    return () if value is None else (value,)


@contextmanager
def respelt_errors(respelt: Callable[[str], str]) -> Iterator[None]:
    """Respell the flags in any input error, for whoever will read it."""
    try:
        yield
    except InputError as error:
        error.args = (respelt(str(error)),)
        raise
