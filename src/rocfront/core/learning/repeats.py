"""Rows that are there more than once. Copies are not independent, and a row that was fitted cannot certify.

Tables of a few discrete answers repeat their rows by nature, so it is the pattern of repeats that tells.
"""

import math

import numpy as np
from msgspec import Struct

from rocfront.core.ground.arrays import Array, Ints
from rocfront.core.ground.keys import Keys, scramble
from rocfront.core.learning.checks import Finding
from rocfront.core.learning.cohort import Cohort

_FINGERPRINTS = 500
_LEAST_COPIED_SHARE = 0.15


def row_hashes(X: Array) -> Keys:
    """Equal for rows that are equal in single precision, as a row is after being saved in another format."""
    with np.errstate(over="ignore"):
        bits = (np.asarray(X, np.float32) + np.float32(0)).view(np.uint32)
    hashes = np.zeros(len(X), np.uint64)
    for column in bits.T:
        hashes = scramble(hashes ^ column, 0)
    return hashes >> np.uint64(11)  # JSON's numbers hold 53 bits.


def check_copies(X: Array, codes: Array, units: Keys) -> list[Finding]:
    """Whether rows recur, in different groups, as only copying would make them."""
    hashes = row_hashes(X) + codes.astype(np.uint64)
    _, distinct = np.unique(hashes ^ units, return_index=True)
    _, first, counts = np.unique(hashes[distinct], return_index=True, return_counts=True)

    # One common row, such as all zeros, is nature's.
    few = counts <= max(len(distinct) // 100, 10)
    copied = float((counts[few] - 1).sum() / len(distinct))
    if copied < _LEAST_COPIED_SHARE or np.count_nonzero(few) < 20:
        return []
    if not (_has_a_peak(counts) or _has_a_fine_column(X[distinct[first[few]]])):
        return []
    warning = (
        f"{copied:.0%} of the rows are copies of others. Copies are not independent, so the rates shown are too sure "
        "and a limit may not hold. Remove them, or name a column that they share with --group."
    )
    return [Finding(warning, f"{copied:.0%} of the rows are copies of others, so they may not be independent.")]


def _has_a_peak(counts: Ints) -> bool:
    """With ``f[k]`` rows seen ``k`` times, independent draws have ``k f[k]² <= (k + 1) f[k - 1] f[k + 1]``."""
    f = np.bincount(counts, minlength=counts.max() + 2).astype(float)
    least = np.maximum(f - 3 * np.sqrt(f), 0)
    most = f + 3 * np.sqrt(f) + 5
    k = np.arange(2, len(f) - 1)
    return bool((k * least[k] ** 2 > (k + 1) * most[k - 1] * most[k + 1]).any())


def _has_a_fine_column(distinct_rows: Array) -> bool:
    """Whether some column all but tells these rows apart by itself, so that no two would agree by chance."""
    some = np.sort(distinct_rows[:: len(distinct_rows) // 1000 + 1], axis=0)
    varying = np.count_nonzero(some[0] != some[-1])
    finest = (some[1:] != some[:-1]).mean(axis=0).max()
    return bool(varying > 2 and finest > 0.9)


class Fingerprints(Struct, frozen=True, forbid_unknown_fields=True):
    """The hashes of a few rows that were fitted once each. Field names are part of the model file's format."""

    hashes: list[int]
    rows: int
    """How many rows were fitted."""
    recurrence: float
    """How often such a row would come again by nature in as many new rows, by Good and Turing's estimate."""

    @classmethod
    def of(cls, X: Array, fitted_rows: int) -> "Fingerprints":
        hashes, counts = np.unique(row_hashes(X), return_counts=True)
        singles = hashes[counts == 1]
        recurrence = 2 * (np.count_nonzero(counts == 2) + 1) / max(len(singles), 1) * fitted_rows / len(X)
        return cls(singles[:_FINGERPRINTS].tolist(), fitted_rows, float(recurrence))

    def matches(self, X: Array) -> int:
        return int(np.count_nonzero(np.isin(row_hashes(X), np.array(self.hashes, np.uint64))))

    def reused_share(self, matches: int, new_rows: int) -> float:
        """About what share of some new rows was fitted: 0 unless they match far more often than nature explains."""
        if_all_reused = len(self.hashes) * new_rows / self.rows
        natural = if_all_reused * self.recurrence
        if matches <= 2 * natural + 4 * math.sqrt(natural) + 2:
            return 0.0
        return min((matches - natural) / if_all_reused, 1.0)


def copies_in(cohort: Cohort) -> list[Finding]:
    """``check_copies``, if the cohort's features are plain numbers."""
    X = cohort.encoded(cohort)
    if not hasattr(X, "__array__"):
        return []
    numbers = np.asarray(X)
    if numbers.ndim != 2 or numbers.dtype.kind not in "biuf":
        return []
    return check_copies(numbers, cohort.codes, cohort.units)
