"""Small decision trees as plain data, and as arrays that walk many of them at once."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct

from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.pickling import stored

MOST_LEAVES = 32
# Pairs of a row and a tree. Their bytes should stay in the processor's cache.
_CELLS_A_BLOCK = 2**17
_MOST_EDGES_TO_COMPARE, _FEWEST_ROWS_TO_COMPARE = 100, 2000


@stored("tree")
class Tree(Struct, frozen=True, forbid_unknown_fields=True):
    """A binary decision tree, with its splits in preorder and its leaves from left to right.

    At a split, a row whose ``feature`` is at most the ``threshold`` goes left, where there are ``left_leaves`` leaves.
    """

    feature: list[int]
    threshold: list[float]
    left_leaves: list[int]
    leaves: list[float]

    def __post_init__(self) -> None:
        splits = len(self.leaves) - 1
        if not 0 <= splits < MOST_LEAVES or {len(self.feature), len(self.threshold), len(self.left_leaves)} != {splits}:
            raise ValueError(f"a tree has up to {MOST_LEAVES} leaves, and one split fewer")
        self.spans()

    def spans(self) -> tuple[list[int], list[int]]:
        """For each split: the leftmost leaf beneath it, and how many there are."""
        firsts, counts = [], []
        waiting = [(0, len(self.leaves))]
        for left in self.left_leaves:
            first, count = waiting.pop()
            if not 0 < left < count:
                raise ValueError("a split must have leaves on both sides")
            firsts.append(first)
            counts.append(count)
            waiting += [side for side in ((first + left, count - left), (first, left)) if side[1] > 1]
        return firsts, counts


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees as arrays, to walk them all at once for a block of rows, in bytes and with no branch.

    A row keeps the number of the leftmost leaf that it can still reach. In preorder, it is at a split just when that
    is the split's own leftmost leaf; and going right adds the number of leaves on the left.
    """

    features: Ints
    """The features that are split on. A feature's index here is its line in ``bins``."""
    edges: list[Floats]
    """The sorted thresholds of each of those features."""
    splits: Array
    """For each place in preorder and each tree: the line, the last bin on the left, the leftmost leaf, the number of
    leaves, and that of those on the left. The last is 0 where a tree has ended. The largest trees come first."""
    leaves: Floats

    @classmethod
    def of(cls, trees: list[Tree]) -> "Forest":
        """Pack some trees into arrays."""
        thresholds = defaultdict[int, set[float]](set)
        for tree in trees:
            for feature, threshold in zip(tree.feature, tree.threshold, strict=True):
                thresholds[feature].add(threshold)
        edges = {feature: sorted(own) for feature, own in thresholds.items()}
        line_of = {feature: line for line, feature in enumerate(edges)}

        splits, leaves = np.zeros((5, MOST_LEAVES - 1, len(trees)), np.intp), np.zeros((len(trees), MOST_LEAVES))
        for place, tree in enumerate(sorted(trees, key=lambda tree: -len(tree.leaves))):
            lines = [line_of[feature] for feature in tree.feature]
            cuts = [bisect_left(edges[feature], at) for feature, at in zip(tree.feature, tree.threshold, strict=True)]
            splits[:, : len(lines), place] = lines, cuts, *tree.spans(), tree.left_leaves
            leaves[place, : len(tree.leaves)] = tree.leaves
        return cls(np.array(list(edges), np.intp), list(map(np.array, edges.values())), splits, leaves)

    def splitting_on(self, lines: Ints) -> Ints:
        """The indices of the trees that split on any of the features at these ``lines`` of ``bins``."""
        line, *_, left_leaves = self.splits
        return np.flatnonzero((np.isin(line, lines) & (left_leaves > 0)).any(axis=0))

    def bins(self, X: Array) -> Array:
        """For each of ``features`` and each row, how many of the thresholds it is above."""
        bins = np.empty((len(self.edges), len(X)), np.min_scalar_type(max(map(len, self.edges), default=0)))
        for line, feature, edges in zip(bins, self.features, self.edges, strict=True):
            line[:] = _count_below(edges, np.ascontiguousarray(X[:, feature]))
        return bins

    def values(self, bins: Array, trees: Ints) -> Iterator[Floats]:
        """The value that each row reaches in each of some ``trees``, a few trees at a time, shaped (trees, rows)."""
        return map(self.leaves.take, self.reached(bins, trees))

    def reached(self, bins: Array, trees: Ints) -> Iterator[Ints]:
        """Each row's leaf in some ``trees``, as an index into the flattened ``leaves``, a few trees at a time."""
        return (self._walk(bins, trees[some]) for some in blocks(len(trees), _CELLS_A_BLOCK // bins.shape[1]))

    def _walk(self, bins: Array, trees: Ints) -> Ints:
        lines, cuts, firsts, _, lefts = self.splits[:, :, trees]
        cuts, firsts, lefts = cuts.astype(bins.dtype), firsts.astype(np.uint8), lefts.astype(np.uint8)
        leaf = np.zeros((lines.shape[1], bins.shape[1]), np.uint8)
        for k in np.flatnonzero(lefts.any(axis=1)):
            goes_right = bins[lines[k]] > cuts[k, :, None]
            goes_right &= leaf == firsts[k, :, None]
            leaf += goes_right.view(np.uint8) * lefts[k, :, None]
        return leaf + MOST_LEAVES * trees[:, None]

    def leaves_of(self, X: Array) -> Ints:
        """Each row's leaf in every tree, as an index into the flattened ``leaves``, shaped (trees, rows)."""
        by_block = self.reached(self.bins(X), np.arange(len(self.leaves)))
        return np.concatenate([np.empty((0, len(X)), np.intp), *by_block])

    def of_one(self, x: Floats) -> float:
        """The score of one row, by bit masks as in QuickScorer (Lucchese et al., 2015).

        Each split whose threshold the row exceeds rules out the leaves on its left. The row reaches the leftmost other.
        """
        features, thresholds, ruled_out = self._as_bits
        is_possible = ~np.bitwise_or.reduce((x.take(features) > thresholds) * ruled_out, axis=0)
        leftmost = np.bitwise_count(is_possible ^ (is_possible - 1)) - 1
        return float(self.leaves[np.arange(len(leftmost)), leftmost].sum())

    @cached_property
    def _as_bits(self) -> tuple[Ints, Floats, Array]:
        lines, cuts, firsts, _, lefts = self.splits
        starts = np.cumsum([0, *map(len, self.edges)])
        thresholds = np.concatenate([*self.edges, [0.0]])[starts[lines] + cuts]
        return np.append(self.features, 0)[lines], thresholds, (((1 << lefts) - 1) << firsts).astype(np.uint32)

    def paths(self, shares: Floats, width: int) -> tuple[float, Any]:
        """The mean score, given each leaf's share of the rows, and a sparse matrix of attributions by leaf and feature.

        A split's attribution is the mean of the side that the path takes, less the mean of both sides.
        """
        from scipy import sparse  # Only explanations have a use for it.

        lines, _, firsts, counts, lefts = self.splits
        trees = np.arange(len(self.leaves))
        rows, sums = (np.pad(each.cumsum(axis=1), [(0, 0), (1, 0)]) for each in (shares, shares * self.leaves))

        def mean(start: Ints, stop: Ints) -> Floats:
            share = np.maximum(rows[trees, stop] - rows[trees, start], 1e-300)
            return (sums[trees, stop] - sums[trees, start]) / share

        middles, ends, leaf = firsts + lefts, firsts + counts, np.arange(MOST_LEAVES)[:, None, None]
        sides = np.where(leaf < middles, mean(firsts, middles), mean(middles, ends))
        on_path = np.nonzero((firsts <= leaf) & (leaf < ends))
        places = on_path[0] + MOST_LEAVES * on_path[2], self.features[lines[on_path[1:]]]
        table = sparse.csr_array(((sides - mean(firsts, ends))[on_path], places), shape=(self.leaves.size, width))
        return float(np.sum(sums[:, -1] / rows[:, -1])), table


def blocks(count: int, size: int) -> list[slice]:
    """Slices that divide ``count`` items into consecutive blocks of at most ``size``."""
    return [slice(start, start + size) for start in range(0, count, size)]


def _count_below(edges: Floats, values: Array) -> Array:
    """``searchsorted``. On many rows, comparing with each of a few edges is quicker than its branches."""
    if len(edges) > _MOST_EDGES_TO_COMPARE or len(values) < _FEWEST_ROWS_TO_COMPARE:
        return np.searchsorted(edges, values)
    counts = np.zeros(len(values), np.uint8)
    for edge in edges:
        counts += (values > edge).view(np.uint8)
    return counts
