"""Splitting a column of free text into words."""

import re
from array import array
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.core.ground.arrays import Array, Ints
from rocfront.tables.limits import MOST_WORDS_A_CELL
from rocfront.tables.names import name_key

# Chinese, Japanese and Thai put no spaces between words, so each of their characters is one.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# The marks that combine with letters, as the vowels of India's scripts do.
_MARKS = r"\u0300-\u036f\u0900-\u0dff"
_WORD = re.compile(rf"(?:[^\W{_UNSPACED}]|[{_MARKS}])+|\S")
_DIGITS = re.compile(r"\d{3,}")
_LONGEST_WORD = 40


def words_in(text: str) -> list[str]:
    """Tokenise the start of a text, in lower case. The digits of a long number, such as a phone number, become 0."""
    masked = _DIGITS.sub(lambda digits: "0" * len(digits[0]), name_key(text))
    return [word[:_LONGEST_WORD] for word in _WORD.findall(masked)[:MOST_WORDS_A_CELL]]


@dataclass(frozen=True, eq=False)
class Texts:
    """The words of text ``i`` are ``keys[word]`` for each ``word`` in ``words[starts[i] : starts[i + 1]]``."""

    starts: Ints
    words: Ints
    keys: list[str]

    @classmethod
    def of(cls, column: Any) -> "Texts":
        """Split each of an Arrow column's cells into words. A missing value has none."""
        numbers = defaultdict[str, int](count().__next__)
        starts, words = [0], array("i")
        for text in column.cast(pa.string()).fill_null("").to_pylist():
            words.extend(map(numbers.__getitem__, words_in(text)))
            starts.append(len(words))
        return cls(np.array(starts), np.array(words), list(numbers))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: Array | slice) -> "Texts":
        lengths = self.lengths[rows]
        starts = np.append(0, np.cumsum(lengths))
        shifts = np.repeat(self.starts[:-1][rows] - starts[:-1], lengths)
        return Texts(starts, self.words[np.arange(starts[-1]) + shifts], self.keys)

    @property
    def lengths(self) -> Ints:
        """How many words each text has."""
        return np.diff(self.starts)

    @property
    def rows(self) -> Ints:
        """The index of the text that each entry of ``words`` belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)
