"""Which features come from which of the user's columns, and which way the score may move with each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rocfront.core.ground.arrays import Ints
from rocfront.core.ground.errors import InputError

DIRECTIONS = {"up": 1, "down": -1}


@dataclass(frozen=True, eq=False)
class FeatureLayout:
    columns: list[slice]
    is_number: list[bool]
    """For each column: whether its first feature is a number. All other features are indicators."""
    signs: Ints
    """For each feature: 1 if the score may never fall as it rises, -1 if it may never rise, and otherwise 0."""

    @classmethod
    def plain(cls, width: int, signs: Ints | None = None) -> "FeatureLayout":
        columns = [slice(j, j + 1) for j in range(width)]
        return cls(columns, [True] * width, np.zeros(width, int) if signs is None else signs)

    def features_of(self, columns: Iterable[int]) -> Ints:
        places = np.arange(len(self.signs))
        return np.concatenate([places[:0], *(places[self.columns[column]] for column in columns)])


def directions_of(monotone: Mapping[Any, str] | Iterable[str] | None) -> dict[Any, int]:
    """The sign for each column, from a mapping or from words such as "age=up"."""
    if monotone is None:
        return {}
    if isinstance(monotone, Mapping):
        pairs = list(monotone.items())
    else:
        words = [monotone] if isinstance(monotone, str) else list(monotone)
        pairs = [(name, way) for name, _, way in (str(word).rpartition("=") for word in words)]

    signs: dict[Any, int] = {}
    for name, way in pairs:
        if name == "" or not isinstance(way, str) or way.strip().lower() not in DIRECTIONS:
            raise InputError(f"--monotone takes COLUMN=up or COLUMN=down; got {f'{name}={way}'.lstrip('=')!r}.")
        sign = DIRECTIONS[way.strip().lower()]
        if signs.setdefault(name, sign) != sign:
            raise InputError(f"--monotone gives {name!r} both directions. Give one.")
    return signs
