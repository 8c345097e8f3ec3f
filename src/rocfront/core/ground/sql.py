"""Pieces of the SQL that SQLite, DuckDB and PostgreSQL share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

# A flat sum of 1,000 terms is too deep an expression for SQLite and DuckDB.
_TERMS_PER_GROUP = 40


def identifier(name: str) -> str:
    """``name`` as a quoted SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def string(text: str) -> str:
    """``text`` as an SQL string literal."""
    return "'" + text.replace("'", "''") + "'"


def double(value: float) -> str:
    """A floating-point literal. It always has an exponent, or DuckDB would read a decimal of limited width."""
    digits = repr(float(value))
    if "e" in digits:
        return digits
    return f"{digits}e0"


def case(branches: Iterable[tuple[str, str]], otherwise: str) -> str:
    """A ``CASE`` expression: the value of the first (condition, value) that holds, or else ``otherwise``."""
    lines = [f"WHEN {condition} THEN {value}" for condition, value in branches]
    if not lines:
        return otherwise
    if len(lines) == 1:
        return f"CASE {lines[0]} ELSE {otherwise} END"
    return "\n      ".join(["CASE", *lines, f"ELSE {otherwise}"]) + "\n    END"


def added(terms: list[str]) -> str:
    """The sum of ``terms``, bracketed in groups so that the expression is never too deep."""
    while len(terms) > _TERMS_PER_GROUP:
        starts = range(0, len(terms), _TERMS_PER_GROUP)
        terms = [f"({added(terms[start : start + _TERMS_PER_GROUP])})" for start in starts]
    return "\n  + ".join(terms)


def quotient(value: str, divisor: int) -> str:
    """Integer division, which some engines' own operator does not give."""
    return f"CAST((({value}) - ({value}) % {divisor}) / {divisor} AS BIGINT)"


def least(values: list[str]) -> str:
    """The least of ``values``, as a CASE, since the engines share no function for it."""
    *firsts, last = values
    is_least = [" AND ".join(f"{value} <= {later}" for later in values[i + 1 :]) for i, value in enumerate(firsts)]
    return case(zip(is_least, firsts, strict=True), last)


OVERFLOW = "9223372036854775807"
"""The number by which a ``failure`` is known."""


def failure(text: str) -> str:
    """An expression that stops the query with an error. It overflows, since SQLite would cast any ``text``."""
    return f"CAST({text} AS DOUBLE PRECISION) + ABS(0 * LENGTH({text}) - {OVERFLOW} - 1)"


def as_level(cell: str, *, cased: bool = False) -> str:
    """A cell as trimmed text, in lower case unless ``cased``, and empty for NULL."""
    text = f"TRIM(CAST({cell} AS TEXT))"
    return f"COALESCE({text if cased else f'LOWER({text})'}, '')"


def among(value: str, texts: Iterable[str]) -> str:
    """The condition that ``value`` is one of ``texts``."""
    return f"{value} IN ({', '.join(map(string, texts))})"


@dataclass(frozen=True)
class Lookup:
    """A table of constants that is joined to each row, where the row's ``key`` equals a line's first cell."""

    key: str
    fields: list[str]
    """The names under which the line's other cells are then known. They are NULL where no line matches."""
    lines: list[tuple[str, ...]]


@dataclass(frozen=True)
class Computed:
    """Values that are worked out once for each row, and are then known by their names."""

    values: dict[str, str]

    @property
    def fields(self) -> list[str]:
        """The names of the values."""
        return list(self.values)


Step: TypeAlias = Lookup | Computed


def field(name: str) -> str:
    """A reference to a column of the previous step."""
    return f"t.{identifier(name)}"
