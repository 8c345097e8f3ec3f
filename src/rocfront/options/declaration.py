"""How an option is declared, so that one line serves the command line, ``rf.fit`` and the model file.

The command line imports this to print its help, so it imports nothing that is slow to load.
"""

import csv
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from functools import cache
from itertools import chain, pairwise
from typing import Any, Literal, TypeAlias, get_args

from rocfront.core.ground.errors import InputError, boolean, one_of, whole
from rocfront.options.spelling import as_items, flag

LevelBands: TypeAlias = tuple[tuple[str, ...], ...]
"""The levels in each of a column's bands."""

DIRECTIONS = {"up": 1, "down": -1}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?")


class Section(StrEnum):
    """The headings under which ``--help`` lists a command's options, in the order in which it shows them."""

    MAIN = "Main options"
    OBJECTIVES = "Other objectives"
    ALARMS = "Alarms on a time series"
    GUARANTEE = "Guarantee"
    ROWS = "Rows, and roles of columns"
    FEATURES = "Features"
    SCORE = "The score"
    SCORECARDS = "Scorecards"
    OUTPUT = "Output"
    FILE_FORMAT = "File format (detected, unless you say otherwise)"
    CLUSTER = "Dask cluster"


@dataclass(frozen=True)
class Option:
    """The annotation that makes a dataclass's field an option: ``Annotated[type, Option(...), Section.NAME]``."""

    metavar: str | None
    help: str
    typed: Any = str | None
    """The type that the command line gives its value. None means that only Python has the option."""
    parse: Callable[[str, Any], Any] = lambda keyword, value: value
    """Takes the keyword and what the user gave, and returns the field's value or refuses."""
    columns: Literal["one", "several", "keys"] | None = None
    """Where the value names columns: it is one name, a tuple of names, or a mapping from names."""
    section: Section = Section.MAIN
    """Its heading in ``--help``. ``options_of`` takes it from the field's annotation."""

    def renamed(self, value: Any, name_of: Callable[[Any], str]) -> Any:
        """Apply ``name_of`` to each column that a parsed value names."""
        if self.columns == "one":
            return name_of(value)
        if self.columns == "several":
            return tuple(dict.fromkeys(map(name_of, value)))
        if self.columns == "keys":
            settings: dict[str, Any] = {}
            for column, setting in value.items():  # Two spellings of one column may each list some values.
                earlier = settings.get(name_of(column))
                settings[name_of(column)] = earlier + setting if isinstance(earlier, list) else setting
            return settings
        return value


def options_of(group: type) -> dict[str, Option]:
    """The options that a dataclass declares, by keyword. One that only Python has needs no section."""
    return dict(_declared_by(group))


@cache
def _declared_by(group: type) -> dict[str, Option]:
    options = {}
    for each in fields(group):
        _, option, *section = get_args(each.type)
        options[each.name] = replace(option, section=section[0]) if section else option
    return options


def switch(help: str) -> Option:
    """An option that is either on or off."""
    return Option(None, help, bool, boolean)


def number(metavar: str, help: str) -> Option:
    """An option that takes a real number."""
    return Option(metavar, help, float | None)


def number_or_share(metavar: str, help: str) -> Option:
    """An option that takes a real number, which may be written as a percentage."""
    return Option(metavar, help, parse=_number_or_share)


class Percentage(float):
    """A share that the user wrote with a percent sign."""


def _number_or_share(keyword: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.strip()
    try:
        return Percentage(text[:-1] + "e-2") if text.endswith("%") else float(text)
    except ValueError:
        raise InputError(f"{flag(keyword)} takes a number, such as 37, or a risk, such as 20%; got {text!r}.") from None


def count(metavar: str, help: str, least: int = 1) -> Option:
    """An option that takes a whole number of at least ``least``."""
    return Option(metavar, help, int | None, lambda keyword, value: whole(flag(keyword), value, least))


def word(metavar: str, help: str) -> Option:
    """An option whose value is compared as text, even if Python gave a number."""
    return Option(metavar, help, parse=lambda keyword, value: str(value))


def choice(metavar: str, help: str, choices: Collection[str]) -> Option:
    """An option that takes one of a few words."""
    return Option(metavar, help, parse=lambda keyword, value: one_of(flag(keyword), value, choices))


def words(metavar: str, help: str) -> Option:
    """An option of text that may be repeated."""
    return Option(metavar, f"{help} May be repeated.", list[str] | None, lambda _, v: tuple(map(str, as_items(v))))


def column(help: str, *, repeats: bool = False) -> Option:
    """An option that names one column. If it ``repeats``, several are parsed to a tuple."""
    if not repeats:
        return Option("COLUMN", help, columns="one")
    return Option("COLUMN", f"{help} May be repeated.", list[str] | None, _one_or_several, "one")


def _one_or_several(keyword: str, value: Any) -> Any:
    names = tuple(dict.fromkeys(as_items(value)))
    return names if len(names) > 1 else next(iter(names), None)


def several_columns(help: str) -> Option:
    """An option that names any number of columns."""
    return Option("COLUMN", f"{help} May be repeated.", list[str] | None, lambda _, v: as_items(v), "several")


def per_column(metavar: str, help: str, parse: Callable[[Any], dict[Any, Any]]) -> Option:
    """An option that gives a setting to each of some columns, as a mapping or as words such as "age=up"."""
    return Option(f"COLUMN={metavar}", f"{help} May be repeated.", list[str] | None, lambda _, v: parse(v), "keys")


def _settings(given: Any) -> list[tuple[Any, Any]]:
    if isinstance(given, Mapping):
        return list(given.items())
    split_words = (str(each).rpartition("=") for each in as_items(given))
    return [(name, setting) for name, _, setting in split_words]


def _as_typed(name: Any, setting: Any) -> str:
    return f"{name}={setting}".lstrip("=")


def directions_of(monotone: Any) -> dict[Any, int]:
    """Parse monotone constraints into a sign for each column."""
    signs: dict[Any, int] = {}
    for name, way in _settings(monotone):
        sign = DIRECTIONS.get(str(way).strip().lower())
        if name == "" or sign is None:
            raise InputError(f"--monotone takes COLUMN=up or COLUMN=down; got {_as_typed(name, way)!r}.")
        if signs.setdefault(name, sign) != sign:
            raise InputError(f"--monotone gives {name!r} both directions. Give one.")
    return signs


def special_values_of(special: Any) -> dict[Any, list[float]]:
    """Parse the special values of each column."""
    found: dict[Any, list[float]] = {}
    for name, values in _settings(special):
        for value in as_items(values):
            if name == "" or not _NUMBER.fullmatch(str(value).strip()):
                raise InputError(f"--special takes COLUMN=NUMBER; got {_as_typed(name, value)!r}.")
            found.setdefault(name, []).append(float(value))
    return found


def bands_of(bands: Any) -> dict[Any, tuple[float, ...] | LevelBands]:
    """Parse each column's bands on a scorecard: the edges of a column of numbers, or the levels in each band."""
    found: dict[Any, tuple[float, ...] | LevelBands] = {}
    for name, setting in _lists(bands):
        parsed = _edges(setting) if _are_numbers(setting) else _level_bands(setting)
        if name == "" or name in found or not parsed:
            raise InputError(
                "--bands takes each column once: with rising edges, as in age=25,40,60; or with each level once, as in "
                f"'home=own|mortgage,rent'. Got {_as_typed(name, ','.join(map(str, setting)))!r}."
            )
        found[name] = parsed
    return found


def _edges(written: Sequence[Any]) -> tuple[float, ...]:
    edges = tuple(map(float, written))
    are_rising = all(lower < upper for lower, upper in pairwise([-math.inf, *edges, math.inf]))
    return edges if are_rising else ()


def _level_bands(written: Sequence[Any]) -> LevelBands:
    members = (band.split("|") if isinstance(band, str) else as_items(band) for band in written)
    bands = tuple(tuple(str(level).strip() for level in band) for band in members)
    return bands if all(bands) and _are_distinct(list(chain.from_iterable(bands))) else ()


def orders_of(order: Any) -> dict[Any, tuple[str, ...]]:
    """Parse the levels of each ordered column, from the lowest."""
    found: dict[Any, tuple[str, ...]] = {}
    for name, setting in _lists(order):
        levels = tuple(str(level).strip() for level in setting)
        if name == "" or name in found or not _are_distinct(levels):
            raise InputError(
                "--order takes each column once, with each of its levels once, as in grade=low,mid,high; "
                f"got {_as_typed(name, ','.join(levels))!r}."
            )
        found[name] = levels
    return found


def _lists(given: Any) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Each column with its list. As text, that is a line of CSV, so an item that has a comma stands in quotes."""
    # A level may hold an equals sign, as "<=1 year" does, so the name ends at the first.
    settings = (
        given.items() if isinstance(given, Mapping) else (str(each).partition("=")[::2] for each in as_items(given))
    )
    for name, setting in settings:
        is_text = isinstance(setting, str)
        yield name, tuple(next(csv.reader([setting], skipinitialspace=True))) if is_text else as_items(setting)


def _are_numbers(items: Sequence[Any]) -> bool:
    return all(
        _NUMBER.fullmatch(str(item).strip()) or str(item).lower().lstrip("+-") in ("nan", "inf") for item in items
    )


def _are_distinct(levels: Sequence[str]) -> bool:
    return len(levels) > 1 and all(levels) and len({level.lower() for level in levels}) == len(levels)
