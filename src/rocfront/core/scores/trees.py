"""A sum of small decision trees."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import Struct, structs

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.scorer import Form, SqlFeature

MOST_LEAVES = 32
_ROWS_A_BLOCK, _ROWS_FOR_EFFECTS = 8192, 2048
# Pairs of a row and a tree. Their bytes should stay in the processor's cache.
_CELLS_A_BLOCK = 2**17
_MOST_EDGES_TO_COMPARE, _FEWEST_ROWS_TO_COMPARE = 100, 2000


@stored("tree")
class Tree(Struct, frozen=True, forbid_unknown_fields=True):
    """Splits in preorder, and leaves from left to right.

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
        self.first_leaves()

    def first_leaves(self) -> list[int]:
        """For each split, the leftmost leaf beneath it."""
        firsts = []
        waiting = [(0, len(self.leaves))]
        for left in self.left_leaves:
            first, count = waiting.pop()
            if not 0 < left < count:
                raise ValueError("a split must have leaves on both sides")
            firsts.append(first)
            waiting += [side for side in ((first + left, count - left), (first, left)) if side[1] > 1]
        return firsts


@stored("trees")
class Trees(Form, frozen=True, dict=True, tag="trees"):
    """The sum of the leaves that a row reaches."""

    width: int
    trees: list[Tree]

    basis = "trees"

    def __post_init__(self) -> None:
        if not all(0 <= feature < self.width for tree in self.trees for feature in tree.feature):
            raise ValueError("a tree splits on a feature that does not exist")

    @property
    def n_features(self) -> int:
        """The number of columns, including any on which no tree splits."""
        return self.width

    @cached_property
    def _forest(self) -> "_Forest":
        return _Forest.of(self.trees)

    def raw(self, X: Array) -> Floats:
        """The sum over the trees of each row's leaf value."""
        forest, scores = self._forest, np.zeros(len(X))
        for rows in _blocks(len(X), _ROWS_A_BLOCK):
            for values in forest.values(forest.bins(X[rows]), np.arange(len(self.trees))):
                scores[rows] += values.sum(axis=0)
        return scores

    def effects(self, X: Array, typical: Floats, columns: Sequence[slice]) -> Floats:
        """For each row and each slice of features: the score, less the score with those features set to ``typical``.

        Only the trees that split on a slice are walked again for it.
        """
        forest, effects = self._forest, np.zeros((len(X), len(columns)))
        typical_bins = forest.bins(typical[None])
        lines_of = [np.flatnonzero(np.isin(forest.features, range(self.width)[features])) for features in columns]
        trees_of = list(map(forest.splitting_on, lines_of))

        for rows in _blocks(len(X), _ROWS_FOR_EFFECTS) if self.trees else ():
            bins = forest.bins(X[rows])
            reached = np.concatenate(list(forest.values(bins, np.arange(len(self.trees)))))
            for place, (lines, trees) in enumerate(zip(lines_of, trees_of, strict=True)):
                changed = bins.copy()
                changed[lines] = typical_bins[lines]
                if_typical = sum(values.sum(axis=0) for values in forest.values(changed, trees))
                effects[rows, place] = reached[trees].sum(axis=0) - if_typical
        return effects

    def scaled(self, factor: float) -> Self:
        """Multiply the intercept and every leaf value by ``factor``."""
        trees = [structs.replace(tree, leaves=[factor * leaf for leaf in tree.leaves]) for tree in self.trees]
        return type(self)(self.intercept * factor, self.width, trees)

    def plus(self, other: Form) -> Form | None:
        """Join the two lists of trees, if ``other`` is a sum of trees too; otherwise None."""
        if not isinstance(other, Trees):
            return None
        return Trees(self.intercept + other.intercept, self.width, self.trees + other.trees)

    def widened(self, features: Ints, width: int) -> Self:
        """Renumber the splits."""
        trees = [structs.replace(tree, feature=features[tree.feature].tolist()) for tree in self.trees]
        return type(self)(self.intercept, width, trees)

    def sql_terms(self, features: Sequence[SqlFeature]) -> list[str]:
        """One nested ``CASE`` expression for each tree."""
        return [_sql_branch(tree, features, 0, 0, len(tree.leaves)) for tree in self.trees]

    def python(self) -> Call:
        """A call of ``trees_score``, with each tree as a tuple of its fields."""
        return Call(trees_score, intercept=self.intercept, trees=[structs.astuple(tree) for tree in self.trees])


@dataclass(frozen=True, eq=False)
class _Forest:
    """Trees as arrays, to walk them all at once for a block of rows, in bytes and with no branch.

    A row keeps the number of the leftmost leaf that it can still reach. In preorder, it is at a split just when that
    is the split's own leftmost leaf; and going right adds the number of leaves on the left.
    """

    features: Ints
    """Those that are split on. Each has a line of ``bins``."""
    edges: list[Floats]
    """For each of those, its thresholds, rising."""
    splits: Array
    """For each place in preorder and each tree: the line, the last bin on the left, the leftmost leaf, and the number
    of leaves on the left. The last is 0 where a tree has ended."""
    leaves: Floats

    @classmethod
    def of(cls, trees: list[Tree]) -> "_Forest":
        thresholds = defaultdict[int, set[float]](set)
        for tree in trees:
            for feature, threshold in zip(tree.feature, tree.threshold, strict=True):
                thresholds[feature].add(threshold)
        edges = {feature: sorted(own) for feature, own in thresholds.items()}
        line_of = {feature: line for line, feature in enumerate(edges)}

        splits, leaves = np.zeros((4, MOST_LEAVES - 1, len(trees)), np.intp), np.zeros((len(trees), MOST_LEAVES))
        for place, tree in enumerate(sorted(trees, key=lambda tree: -len(tree.leaves))):
            lines = [line_of[feature] for feature in tree.feature]
            cuts = [bisect_left(edges[feature], at) for feature, at in zip(tree.feature, tree.threshold, strict=True)]
            splits[:, : len(lines), place] = lines, cuts, tree.first_leaves(), tree.left_leaves
            leaves[place, : len(tree.leaves)] = tree.leaves
        return cls(np.array(list(edges), np.intp), list(map(np.array, edges.values())), splits, leaves)

    def splitting_on(self, lines: Ints) -> Ints:
        """The trees that split on any of these lines."""
        line, _, _, left_leaves = self.splits
        return np.flatnonzero((np.isin(line, lines) & (left_leaves > 0)).any(axis=0))

    def bins(self, X: Array) -> Array:
        """For each of ``features`` and each row, how many of the thresholds it is above."""
        bins = np.empty((len(self.edges), len(X)), np.min_scalar_type(max(map(len, self.edges), default=0)))
        for line, feature, edges in zip(bins, self.features, self.edges, strict=True):
            line[:] = _count_below(edges, np.ascontiguousarray(X[:, feature]))
        return bins

    def values(self, bins: Array, trees: Ints) -> Iterator[Floats]:
        """The leaf that each row reaches in each of some ``trees``, a few trees at a time, shaped (trees, rows)."""
        return (self._walk(bins, trees[some]) for some in _blocks(len(trees), _CELLS_A_BLOCK // bins.shape[1]))

    def _walk(self, bins: Array, trees: Ints) -> Floats:
        lines, cuts, firsts, lefts = self.splits[:, :, trees]
        cuts, firsts, lefts = cuts.astype(bins.dtype), firsts.astype(np.uint8), lefts.astype(np.uint8)
        leaf = np.zeros((lines.shape[1], bins.shape[1]), np.uint8)
        for k in np.flatnonzero(lefts.any(axis=1)):
            goes_right = bins[lines[k]] > cuts[k, :, None]
            goes_right &= leaf == firsts[k, :, None]
            leaf += goes_right.view(np.uint8) * lefts[k, :, None]
        return self.leaves[trees].take(leaf + MOST_LEAVES * np.arange(len(leaf))[:, None])


def _blocks(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def _count_below(edges: Floats, values: Array) -> Array:
    """``searchsorted``. On many rows, comparing with each of a few edges is quicker than its branches."""
    if len(edges) > _MOST_EDGES_TO_COMPARE or len(values) < _FEWEST_ROWS_TO_COMPARE:
        return np.searchsorted(edges, values)
    counts = np.zeros(len(values), np.uint8)
    for edge in edges:
        counts += (values > edge).view(np.uint8)
    return counts


def _sql_branch(tree: Tree, features: Sequence[SqlFeature], split: int, first: int, count: int) -> str:
    """The ``count`` leaves from ``first``. Only a split's smaller side is nested: SQLite allows little depth."""
    cases = []
    while count > 1:
        value, left = features[tree.feature[split]].value, tree.left_leaves[split]
        threshold = sql.double(tree.threshold[split])
        lower, upper = (split + 1, first, left), (split + left, first + left, count - left)
        if 2 * left <= count:
            cases.append(f"WHEN {value} <= {threshold} THEN {_sql_branch(tree, features, *lower)}")
            split, first, count = upper
        else:
            cases.append(f"WHEN {value} > {threshold} THEN {_sql_branch(tree, features, *upper)}")
            split, first, count = lower
    leaf = sql.double(tree.leaves[first])
    return f"CASE {' '.join(cases)} ELSE {leaf} END" if cases else leaf


def trees_score(x: list[float], intercept: float, trees: list[Any]) -> float:
    """The intercept plus the value of the leaf that the row ``x`` reaches in each tree."""
    total = intercept
    for feature, threshold, left_leaves, leaves in trees:
        split, first, count = 0, 0, len(leaves)
        while count > 1:
            left = left_leaves[split]
            if x[feature[split]] <= threshold[split]:
                split, count = split + 1, left
            else:
                split, first, count = split + left, first + left, count - left
        total += leaves[first]
    return total
