"""Recognising a model's training table, without being able to confirm that any one row was in it.

This is a Bloom filter with one hash function, of the rows whose hashes are low. About a fifth of all other rows match
too. So one match says little, while a table of training rows matches far too often to be chance.
"""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from rocfront.core.ground.arrays import Array
from rocfront.core.ground.keys import Keys, scramble, single_precision_bits

_MOST_ROWS = 2000
_SLOTS_A_ROW = 4
_ALL_HASHES = 2**53
"""The number of possible hashes, which is as many integers as a double in JSON holds exactly."""


class Matches(NamedTuple):
    """How many new rows had a hash low enough to be looked up, and how many of those matched."""

    tested: int = 0
    matched: int = 0


class Fingerprints(Struct, frozen=True, forbid_unknown_fields=True):
    """Short hashes of some rows that occur once in training. Field names are part of the model file's format."""

    hashes: list[int]
    """The remainders, on division by ``modulus``, of the hashes up to ``limit``."""
    rows: int
    """The number of training rows."""
    recurrence: float
    """How often such a row would recur by chance in as many new rows, by the Good-Turing estimate (Good, 1953)."""
    modulus: int = _ALL_HASHES
    limit: int = _ALL_HASHES

    def __post_init__(self) -> None:
        if not (len(self.hashes) < self.modulus <= _ALL_HASHES and 0 <= self.limit <= _ALL_HASHES):
            raise ValueError("the fingerprints do not fit their modulus")

    @classmethod
    def of(cls, X: Array, fitted_rows: int) -> "Fingerprints":
        """The fingerprints of the rows that occur just once in ``X``, a sample of the training rows."""
        hashes, counts = np.unique(_hashes(X), return_counts=True)
        singles = hashes[counts == 1]
        recurrence = 2 * (np.count_nonzero(counts == 2) + 1) / max(len(singles), 1) * fitted_rows / len(X)

        limit = _ALL_HASHES * _MOST_ROWS // max(len(singles), _MOST_ROWS)
        kept = singles[singles <= limit]
        modulus = _SLOTS_A_ROW * len(kept) + 1
        return cls(np.unique(kept % np.uint64(modulus)).tolist(), fitted_rows, float(recurrence), modulus, limit)

    def matches(self, X: Array) -> Matches:
        """Look up the distinct rows of ``X`` among the fingerprints."""
        hashes = _hashes(X)
        looked_up = np.unique(hashes[hashes <= self.limit]) % np.uint64(self.modulus)
        return Matches(len(looked_up), int(np.isin(looked_up, np.array(self.hashes, np.uint64)).sum()))

    def reused_share(self, matches: Matches, new_rows: int) -> float:
        """A heuristic estimate of the share of new rows that were in training; 0 unless matches far exceed chance."""
        chance = len(self.hashes) / self.modulus
        kept_rows = -self.modulus * math.log1p(-chance)
        excess = matches.matched - chance * matches.tested
        if_all_reused = (1 - chance) * kept_rows * new_rows / self.rows
        natural = if_all_reused * self.recurrence

        noise = math.sqrt(natural + chance * (1 - chance) * matches.tested)
        if excess <= 2 * natural + 4 * noise + 2:
            return 0.0
        return min((excess - natural) / if_all_reused, 1.0)


def _hashes(X: Array) -> Keys:
    hashes = np.zeros(len(X), np.uint64)
    for column in single_precision_bits(X).T:
        hashes = scramble(hashes ^ column, 0)
    return hashes >> np.uint64(11)
