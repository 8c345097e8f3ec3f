"""What all columns of levels share, whether the levels are few or many."""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.columns.column import Column, positive_shares
from rocfront.columns.plain_cells import as_written
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Bools, Floats
from rocfront.core.ground.findings import Finding
from rocfront.tables.levels import Levels
from rocfront.tables.names import cased_key, level_key
from rocfront.tables.numbers import missing_words


class ColumnOfLevels(Column):
    """A column whose cells parse to ``Levels``."""

    __slots__ = ()

    is_quantity = False
    strange_code = "new-levels"

    @property
    def kind(self) -> str:
        """A column of levels is shown as categorical, however many it has."""
        return "categorical"

    def parse(self, written: Any) -> Levels:
        """The cells as coded levels, with different spellings of one level merged."""
        return Levels.of(written, cased=self.cased)

    def missing(self, cells: Levels) -> Bools:
        """Which cells are missing, and so have no level."""
        return cells.codes < 0

    def as_numbers(self, cells: Levels) -> Array:
        """The integer code of each cell's level, with -1 for a missing value."""
        return cells.codes

    def _key(self, level: str) -> str:
        return cased_key(level) if self.cased else level_key(level)

    def rankings(self, cells: Levels, codes: Array) -> list[Floats]:
        """Score rows by their level's share of positives, unless the levels are so many as to separate any labels."""
        return [] if 5 * len(cells.keys) > len(cells) else [positive_shares(cells.codes + 1, codes)]

    def _unseen_level(self, cells: Levels, unseen: Bools, fate: str | None) -> Finding:
        example = cells.spellings[cells.codes[unseen.argmax()]][:40]
        facts = {"column": self.name, "count": int(unseen.sum()), "example": example, "fate": fate}
        return Finding("unseen-level", facts)

    def edges(self, cells: Levels) -> tuple[Floats, bool]:
        """A placeholder for the histogram's edges, since levels have no order."""
        return np.zeros(1), False

    def distance(self, seen: Floats, expected: Floats) -> tuple[float, float]:
        """The total variation distance between two histograms, and its bias by chance in standard errors."""
        return float(np.abs(seen - expected).sum() / 2), 0.4 * float(np.sqrt(expected).sum())

    def spelt(self, cells: Levels) -> Any:
        """Each cell as Arrow text, as it was written."""
        cells = cells.apart or cells
        return pa.array(cells.spellings, pa.string()).take(pa.array(cells.codes, mask=cells.codes < 0))

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """The SQL that normalises a cell to its level's key, as nearly as SQL can."""
        return sql.as_level(cell, cased=self.cased)


def known_levels(column: Column, spellings: Iterable[str], na: Sequence[str]) -> Callable[[Any], list[float] | None]:
    """A fast function from a cell to its features, for these ``spellings`` and any expected missing value."""
    of_any, known = column.python(na).bound(), {*spellings, *([None] if column.expects_missing else [])}
    remembered = cache(of_any)

    def features(cell: Any) -> list[float] | None:
        if not isinstance(cell, str | int | float | None):
            return None
        spelling = as_written(cell)
        return remembered(spelling) if spelling in known else None

    return features


def with_bare_numbers(numbers: dict[str, int]) -> dict[str, int]:
    """Add each key of digits without its leading zeros, since 007 may come back from a database as 7."""
    bare = {key: key.lstrip("0") or "0" for key in numbers if key.isdecimal()}
    if len(set(bare.values())) < len(bare):
        return numbers
    return numbers | {number: numbers[key] for key, number in bare.items()}


def sql_forms(key: str, spelling: str, most_decimals: int) -> list[str]:
    """What a level may look like after an engine's CAST and LOWER.

    SQLite lowers only ASCII letters. The others lower letter by letter, which Python does not do for İ or a final Σ.
    A DECIMAL column pads its numbers with zeros.
    """
    forms = [key, spelling.lower()]
    for written in (spelling, *(each for each in (key.upper(), key.title()) if each.lower() == key)):
        forms.append("".join(letter.lower() if letter.isascii() else letter for letter in written))
        forms.append("".join(letter.lower()[0] for letter in written))
    if re.fullmatch(r"-?\d+(\.\d+)?", key):
        whole, _, decimals = key.partition(".")
        forms += [f"{whole}.{decimals:0<{places}}" for places in range(1, most_decimals + 1)]
    return list(dict.fromkeys(forms))


def variants_of(cells: Levels, named: Iterable[int]) -> list[str]:
    """The other spellings of the ``named`` levels that lower case alone would not match, such as "New  York"."""
    if cells.apart is None:
        return []
    keys = {cells.keys[code] for code in named}
    written = zip(cells.apart.keys, cells.apart.spellings, strict=True)
    return sorted(text for key, text in written if key in keys and not (text.isascii() and text.lower() == key))


def variant_forms(variants: Iterable[str], slots: Mapping[str, int]) -> dict[str, int]:
    """The slot of each form that training's other spellings may take in an engine."""
    forms: dict[str, int] = {}
    for text in variants:
        if (key := level_key(text)) in slots:
            forms |= dict.fromkeys(sql_forms(key, text, 0), slots[key])
    return forms


def sql_missing(na: Sequence[str], known: Container[str], *, cased: bool) -> list[str]:
    """What a missing cell looks like once it is cleaned, less any spelling that is a ``known`` level."""
    missing = [form for word in missing_words(na) for form in ((word, word.upper()) if cased else (word,))]
    return [missing for missing in missing if missing not in known or not missing]
