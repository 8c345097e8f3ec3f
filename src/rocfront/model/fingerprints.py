"""Recognising a table that a model was fitted on, without being able to confirm any one row of it.

A row is tested if its hash is low, and matches if a few of its hash's digits are among those kept. A fifth of all
other rows match too. So one match says little, while a table of fitted rows matches far too often to be chance.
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
"""As many as JSON's numbers can tell apart."""


class Matches(NamedTuple):
    """Of some new rows: how many were tested, and how many of those matched."""

    tested: int = 0
    matched: int = 0


class Fingerprints(Struct, frozen=True, forbid_unknown_fields=True):
    """Short hashes of some rows that were fitted once each. Field names are part of the model file's format."""

    hashes: list[int]
    """The remainders, on division by ``modulus``, of the hashes up to ``limit``."""
    rows: int
    """How many rows were fitted."""
    recurrence: float
    """How often such a row would come again by nature in as many new rows, by Good and Turing's estimate."""
    modulus: int = _ALL_HASHES
    limit: int = _ALL_HASHES

    def __post_init__(self) -> None:
        if not (len(self.hashes) < self.modulus <= _ALL_HASHES and 0 <= self.limit <= _ALL_HASHES):
            raise ValueError("the fingerprints do not fit their modulus")

    @classmethod
    def of(cls, X: Array, fitted_rows: int) -> "Fingerprints":
        """The fingerprints of the rows that occur just once in ``X``, a sample of the fitted rows."""
        hashes, counts = np.unique(_hashes(X), return_counts=True)
        singles = hashes[counts == 1]
        recurrence = 2 * (np.count_nonzero(counts == 2) + 1) / max(len(singles), 1) * fitted_rows / len(X)

        limit = _ALL_HASHES * _MOST_ROWS // max(len(singles), _MOST_ROWS)
        kept = singles[singles <= limit]
        modulus = _SLOTS_A_ROW * len(kept) + 1
        return cls(np.unique(kept % np.uint64(modulus)).tolist(), fitted_rows, float(recurrence), modulus, limit)

    def matches(self, X: Array) -> Matches:
        """Test the different rows of ``X``."""
        hashes = _hashes(X)
        tested = np.unique(hashes[hashes <= self.limit]) % np.uint64(self.modulus)
        return Matches(len(tested), int(np.isin(tested, np.array(self.hashes, np.uint64)).sum()))

    def reused_share(self, matches: Matches, new_rows: int) -> float:
        """About what share of some new rows was fitted: 0 unless they match far more often than chance explains."""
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
