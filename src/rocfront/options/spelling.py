"""A setting is a flag on the command line and a keyword in Python. Messages name the flag, and are respelt here."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rocfront.core.ground.errors import InputError

_FLAG = re.compile(r"(?<![\w'\"-])--([a-z]+(?:-[a-z]+)*)")

_OTHERS_KEYWORDS = {
    "random_state": "Use seed.",
    "pos_label": "Use positive.",
    "sample_weight": "Add the weights to the table, and name their column with weight.",
    "groups": "Add the groups to the table, and name their column with group.",
    "class_weight": "State what the errors cost with cost_fp and cost_fn, or give a limit such as max_fpr.",
    "n_jobs": "Every core is used already. For several processes, use workers.",
    "verbose": "Use progress.",
    "label": "Use target.",
    "features": "Use columns.",
    "cat_features": "Use categorical.",
}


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


def in_place_of(keyword: str, known: Sequence[str]) -> str:
    """A sentence that offers ours for an unknown keyword: one that other libraries use, or one that is misspelt."""
    if keyword in _OTHERS_KEYWORDS and "seed" in known:  # These are the keywords of a fit.
        return _OTHERS_KEYWORDS[keyword]
    close = difflib.get_close_matches(keyword, known, 1)
    return f"Did you mean {close[0]!r}?" if close else "help() on this function lists its keywords."
