"""Column names, labels and levels: when two spellings are the same thing."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import listed

NOT_KNOWN = ("unknown", "unlabelled", "unlabeled", "missing", "pending", "undetermined", "not known")
"""Beside two classes, these labels say that a row has none."""

_IN_FULL = {"y": "yes", "n": "no", "t": "true", "f": "false"}
_ENDING = re.compile(r"^(-?\d+)\.0*$|(?<=\w)\.$")
_INVISIBLE = re.compile(r"[\u200b-\u200f\u2060\ufeff]")


def level_key(text: str) -> str:
    """Normalise a level for comparison: as ``name_key`` does, and without a final full stop or ".0"."""
    return _ENDING.sub(r"\1", name_key(text))


def label_key(text: str) -> str:
    """Normalise a class label for comparison: as ``level_key`` does, and with Y, N, T and F spelt out."""
    key = level_key(text)
    return _IN_FULL.get(key, key)


def cased_key(text: str) -> str:
    """Normalise a level for a comparison in which case matters."""
    return text.strip()


def name_key(name: str) -> str:
    """Normalise a name for comparison: lower case, Unicode NFKC, and no stray or invisible spaces."""
    if not name.isascii():
        name = _INVISIBLE.sub("", unicodedata.normalize("NFKC", name))
    return " ".join(name.split()).lower()


def unnamed(place: int) -> str:
    """The name of a column that has none, from its place counted from 0."""
    return f"column_{place + 1}"


def distinct_names(header: Iterable[str]) -> list[str]:
    """Make a header's names unique and trimmed: a blank one becomes ``column_N``, and a repeated one ``name_2``."""
    names = [" ".join(name.split()) or unnamed(place) for place, name in enumerate(header)]
    taken, seen = set(names), Counter[str]()
    for place, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}_{seen[name]}" in taken:
                seen[name] += 1
            names[place] = f"{name}_{seen[name]}"
            taken.add(names[place])
    return names


class Names:
    """Finds columns by name: exactly if possible, else without regard to case and spaces."""

    def __init__(self, names: Sequence[str], owner: str) -> None:
        self._names, self._owner = names, owner
        self._exact = {name: place for place, name in enumerate(names)}
        self._loose: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            self._loose.setdefault(name_key(name), []).append(place)

    def get(self, name: str) -> int | None:
        """The index of the column with this name, or None if there is no single match."""
        if name in self._exact:
            return self._exact[name]
        places = self._loose.get(name_key(name), [])
        return places[0] if len(places) == 1 else None

    def place(self, name: str, role: str = "") -> int:
        """The index of a column, which must exist. ``role``, such as " for --by", goes in the error message."""
        place = self.get(name)
        if place is None:
            raise InputError(f"{self._owner} has no column {name!r}{role}. {nearest(name, self._names, 'columns')}")
        return place

    def resolve(self, name: str, role: str = "") -> str:
        """A column's name as the table spells it. The column must exist."""
        return self._names[self.place(name, role)]

    def resolve_all(self, names: Iterable[str], role: str = "") -> tuple[str, ...]:
        """Resolve several names, without repeats. A name that matches no column is split at its commas."""
        parts = []
        for name in names:
            parts += name.split(",") if self.get(name) is None else [name]
        return tuple(dict.fromkeys(self.resolve(name, role) for name in parts))


def nearest(wanted: str, choices: Sequence[str], what: str) -> str:
    """A sentence that suggests the nearest choice, or lists a few."""
    by_key = {name_key(choice)[:200]: choice for choice in choices}
    close = difflib.get_close_matches(name_key(wanted)[:200], by_key, 1)
    if close:
        return f"Did you mean {by_key[close[0]]!r}?"
    return f"The {what} are {listed(choices)}."
