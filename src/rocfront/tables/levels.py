"""A column of words as coded levels, with the spellings of one level merged."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.keys import Keys, text_keys
from rocfront.tables.names import cased_key, label_key, level_key

# Of a name like this, ``level_key`` only lowers the case: printable ASCII, singly spaced, with no full stop.
_PLAIN_NAME = r"^[!-\-/-~]+(?: [!-\-/-~]+)*$"


@dataclass(frozen=True, eq=False)
class Levels:
    """A categorical column. ``codes`` index ``keys``, with -1 for missing; ``spellings`` has each key's commonest."""

    codes: Ints
    keys: list[str]
    spellings: list[str]
    apart: "Levels | None" = None
    """The same cells with each spelling as a level of its own, if any key has several."""

    @classmethod
    def of(cls, column: Any, *, cased: bool = False) -> "Levels":
        """Code an Arrow column as levels. With ``cased``, spellings that differ in case stay apart."""
        return cls._by(cased_key if cased else level_key, column)

    @classmethod
    def of_labels(cls, column: Any, no_labels: Collection[str] = ()) -> "Levels":
        """Code a target column. Labels whose keys are in ``no_labels`` count as missing."""
        labels = cls._by(label_key, column)
        kept = [code for code, key in enumerate(labels.keys) if key not in no_labels]
        codes = labels.mapped({labels.keys[code]: place for place, code in enumerate(kept)}, -1, -1)
        return cls(codes, [labels.keys[code] for code in kept], [labels.spellings[code] for code in kept])

    @classmethod
    def _by(cls, key_of: Callable[[str], str], column: Any) -> "Levels":
        coded = column.cast(pa.string()).dictionary_encode()
        written, codes = coded.dictionary.to_pylist(), coded.indices.fill_null(-1).to_numpy()
        counts = np.bincount(codes + 1, minlength=len(written) + 1)[1:]
        first: dict[str, str] = {}
        keys = list(map(key_of, written))
        for _, spelling, key in sorted(zip((-counts).tolist(), written, keys, strict=True)):
            first.setdefault(key, spelling)
        index = {key: code for code, key in enumerate(first)}
        apart = cls(codes, keys, written) if len(first) < len(written) else None
        return cls(np.array([*map(index.__getitem__, keys), -1])[codes], list(first), list(first.values()), apart)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> "Levels":
        return Levels(self.codes[rows], self.keys, self.spellings, None if self.apart is None else self.apart[rows])

    def counts(self, weights: Floats | None = None) -> Floats:
        """The number or weight of rows at each level, followed by that of the rows with a missing value."""
        return np.roll(np.bincount(self.codes + 1, weights, len(self.keys) + 1), -1).astype(float)

    def mapped(self, table: Mapping[str, int], otherwise: int, missing: int) -> Ints:
        """Look up each row's key in ``table``, giving ``otherwise`` if it is absent and ``missing`` for a null cell."""
        return np.array([*(table.get(key, otherwise) for key in self.keys), missing])[self.codes]


def group_keys(names: Any, seed: int) -> Keys:
    """A seeded key for each name in an Arrow column. The spellings of one level share a key, and a null is "".

    Unlike ``Levels``, this does no work in Python for each name, since a table may have millions of them.
    """
    coded = names.cast(pa.string()).fill_null("").dictionary_encode()
    is_unusual = pc.invert(pc.match_substring_regex(coded.dictionary, _PLAIN_NAME))
    respelt = pa.array(map(level_key, coded.dictionary.filter(is_unusual).to_pylist()), pa.string())
    levels = pc.replace_with_mask(pc.ascii_lower(coded.dictionary), is_unusual, respelt)
    if not len(levels):
        return np.empty(0, np.uint64)

    _, offsets, data = levels.buffers()
    keys = text_keys(np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int32, len(levels) + 1), seed)
    return keys[coded.indices.to_numpy()]


def value_codes(column: Any) -> Ints:
    """Number the distinct cells of an Arrow column from 0, with -1 for a missing value."""
    return column.dictionary_encode().indices.fill_null(-1).to_numpy()
