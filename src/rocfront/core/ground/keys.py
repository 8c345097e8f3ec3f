"""Reproducible sampling and folds, by a seeded hash of each row's position or group."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rocfront.core.ground.arrays import Array, Ints

Keys: TypeAlias = NDArray[np.uint64]
LAST_KEY = 2**64 - 1


def scramble(keys: Array, salt: int) -> Keys:
    """Hash ``keys`` with SplitMix64 (Steele, Lea and Flood, 2014). It is one to one, and ``salt`` selects the hash."""
    z = (keys.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z += np.uint64(salt * 0xD1342543DE82EF95 % 2**64)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def row_keys(rows: Array, seed: int, file_index: int = 0) -> Keys:
    """A random-looking key for each (file index, row number)."""
    return scramble(rows.astype(np.uint64) + np.uint64(file_index << 44), seed)


def folds(codes: Array, keys: Keys, n_folds: int, salt: int = 0) -> Ints:
    """Assign each row to a fold, stratified by class. Rows that share a key (a cluster) stay in one fold."""
    units, unit_of_row = np.unique(scramble(keys, salt + 1), return_inverse=True)
    share = np.bincount(unit_of_row, codes) / np.bincount(unit_of_row)
    # Clusters that hold both classes are dealt between the pure ones, so each class meets the folds in turn.
    order = np.argsort(np.sign(share) + (share == 1), kind="stable")
    fold = np.empty(len(units), np.intp)
    fold[order] = np.arange(len(units)) % n_folds
    return fold[unit_of_row]


def lowest(keys: Keys, count: int) -> Ints:
    """The sorted indices of the ``count`` lowest keys: a random sample of that size."""
    return np.sort(np.argsort(keys, kind="stable")[:count])


def stratified(codes: Array, keys: Keys, most: int) -> Ints:
    """The indices of a random sample of at most ``most`` rows, balanced between the two classes as far as possible."""
    members = [np.flatnonzero(codes == code) for code in (0, 1)]
    quotas = [max(most // 2, most - len(members[1])), max(most - most // 2, most - len(members[0]))]
    return np.sort(np.concatenate([rows[lowest(keys[rows], n)] for rows, n in zip(members, quotas, strict=True)]))


def text_keys(data: Array, offsets: Array, seed: int) -> Keys:
    """A random-looking key for each of some texts, whose bytes lie in ``data`` from one offset to the next.

    It is a tabulation hash (Zobrist, 1970): the sum of a random number for each byte in its place.
    """
    places = np.arange(offsets[0], offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
    terms = scramble(256 * places + data[offsets[0] : offsets[-1]], 0)
    running = np.append(np.uint64(0), np.cumsum(terms))
    return scramble(np.diff(running[offsets - offsets[0]]), seed)


def one_per_cluster(keys: Keys, units: Keys) -> Ints:
    """The sorted indices of one random row from each cluster in ``units``: its row with the lowest key."""
    by_key = np.argsort(keys, kind="stable")
    _, first = np.unique(units[by_key], return_index=True)
    return np.sort(by_key[first])


def kish_size(units: Keys) -> float:
    """The effective number of clusters (Kish, 1965): the squared sum of their sizes over the sum of squared sizes."""
    sizes = np.unique(units, return_counts=True)[1].astype(float)
    return float(sizes.sum() ** 2 / max(sizes @ sizes, 1))


def content_keys(X: Array) -> Keys:
    """Hash each row's values in single precision, so that a duplicate is found even if saved in another format."""
    multipliers = scramble(np.arange(X.shape[1]), 0) | np.uint64(1)
    return scramble(np.einsum("ij,j->i", single_precision_bits(X), multipliers), 0)


def single_precision_bits(X: Array) -> Array:
    """The bit pattern of each number as a float32, with -0.0 treated as 0.0."""
    with np.errstate(over="ignore"):
        return (np.asarray(X, np.float32) + np.float32(0)).view(np.uint32)
