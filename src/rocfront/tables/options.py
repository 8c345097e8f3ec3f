"""What a user may say about how to read a table. Everything left out is detected."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rocfront.core.ground.errors import InputError, one_of
from rocfront.tables.names import name_key

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "spaces": " "}
_ALIASES = {**DELIMITERS, "\\t": "\t", "pipe": "|", "space": " ", "whitespace": " "}
_MARKS = {".": ".", ",": ",", "point": ".", "dot": ".", "comma": ","}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. ``header`` is the line that holds the names, counted from 1; 0 for none."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    na: tuple[str, ...] = ()
    """Spellings of a missing value. One such as "age=-1" is for that column alone."""
    quotes: str | None = None
    usual_decimal: str | None = None
    """The decimal mark given for a model's training table. It is used only where the cells are ambiguous."""
    raw_durations: bool = False
    """Whether a duration counts in its own unit, and not in seconds, as it did for models of format version 1."""
    expected: tuple[str, ...] = ()
    """Column names that the table should have, which help to find its header."""

    @classmethod
    def of(
        cls,
        delimiter: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        header: int | str | None = None,
        sheet: str | int | None = None,
        na: Any = None,
        quotes: str | None = None,
    ) -> "ReadOptions":
        """Check the options, which may be spelt as on the command line."""
        if delimiter is not None:
            delimiter = _ALIASES.get(delimiter.lower(), delimiter)
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
                raise InputError(
                    f"--delimiter takes one character, or one of {', '.join(DELIMITERS)}; got {delimiter!r}."
                )
        if decimal is not None:
            if decimal.lower() not in _MARKS:
                raise InputError("--decimal takes point or comma.")
            decimal = _MARKS[decimal.lower()]
        if encoding is not None:
            try:
                encoding = codecs.lookup(encoding).name
                "".encode(encoding)
            except LookupError:
                raise InputError(f"--encoding {encoding} is unknown. Try utf-8, utf-16, cp1252 or cp1250.") from None
        if quotes is not None:
            one_of("--quotes", quotes, ("double", "backslash", "none"))
        sheet = None if sheet is None else str(sheet)
        return cls(delimiter, decimal, encoding, _header_line(header), sheet, _spellings(na), quotes)

    def refuse(self, source: str, *names: str) -> None:
        """Refuse options that mean nothing for this kind of source."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"--{name} does not apply to {source}. Leave it out.")


FIRST_ROW = -1
"""The value of ``header`` which says that there is one, on whichever line the table begins."""


def _header_line(header: int | str | None) -> int | None:
    word = str(header).lower()
    if header is None or word == "auto":
        return None
    if word in ("none", "no", "false"):
        return 0
    if word in ("yes", "true"):
        return FIRST_ROW
    if not word.isdecimal():
        raise InputError(f"--header takes yes, no, or the number of the line that holds the names; got {header!r}.")
    return int(word)


def _spellings(na: Any) -> tuple[str, ...]:
    """Normalise ``na``, which is one spelling, several, or a mapping from columns to one or several."""
    if isinstance(na, Mapping):
        return tuple(f"{column}={spelling}" for column, own in na.items() for spelling in _spellings(own))
    if isinstance(na, str) or not isinstance(na, Iterable):
        return () if na is None else (str(na),)
    return tuple(map(str, na))


def missing_spellings(column: str, na: Sequence[str]) -> tuple[str, ...]:
    """The user's spellings of a missing value that apply to one column: the general ones, and its own."""
    pairs = [spelling.rpartition("=") for spelling in na]
    return (*na, *(spelling for name, _, spelling in pairs if name and name_key(name) == name_key(column)))
