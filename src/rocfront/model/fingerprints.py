"""Recognising the rows that a model was fitted on, which can neither certify nor fairly evaluate it."""

import math

import numpy as np
from msgspec import Struct

from rocfront.core.ground.arrays import Array
from rocfront.core.ground.keys import Keys, scramble, single_precision_bits

_FINGERPRINTS = 500


class Fingerprints(Struct, frozen=True, forbid_unknown_fields=True):
    """The hashes of a few rows that were fitted once each. Field names are part of the model file's format."""

    hashes: list[int]
    rows: int
    """How many rows were fitted."""
    recurrence: float
    """How often such a row would come again by nature in as many new rows, by Good and Turing's estimate."""

    @classmethod
    def of(cls, X: Array, fitted_rows: int) -> "Fingerprints":
        """Keep the lowest hashes among the rows that occur just once in ``X``, a sample of the fitted rows."""
        hashes, counts = np.unique(_hashes(X), return_counts=True)
        singles = hashes[counts == 1]
        recurrence = 2 * (np.count_nonzero(counts == 2) + 1) / max(len(singles), 1) * fitted_rows / len(X)
        return cls(singles[:_FINGERPRINTS].tolist(), fitted_rows, float(recurrence))

    def matches(self, X: Array) -> int:
        """How many rows of ``X`` have one of the stored hashes."""
        return int(np.count_nonzero(np.isin(_hashes(X), np.array(self.hashes, np.uint64))))

    def reused_share(self, matches: int, new_rows: int) -> float:
        """About what share of some new rows was fitted: 0 unless they match far more often than nature explains."""
        if_all_reused = len(self.hashes) * new_rows / self.rows
        natural = if_all_reused * self.recurrence
        if matches <= 2 * natural + 4 * math.sqrt(natural) + 2:
            return 0.0
        return min((matches - natural) / if_all_reused, 1.0)


def _hashes(X: Array) -> Keys:
    hashes = np.zeros(len(X), np.uint64)
    for column in single_precision_bits(X).T:
        hashes = scramble(hashes ^ column, 0)
    return hashes >> np.uint64(11)  # JSON's numbers hold 53 bits.
