"""A sum of small decision trees."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import Struct, structs

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.scorer import Form, SqlFeature

MOST_LEAVES = 32
_ALL_LEAVES = 2**MOST_LEAVES - 1
_CELLS_PER_BLOCK = 100_000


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
    def _tables(self) -> dict[int, tuple[Floats, Array]]:
        """For each feature: its thresholds; and for each gap between them, the leaves still possible in each tree.

        A row above a threshold cannot reach the leaves on that split's left, and it ends at the leftmost leaf that
        no split rules out (Lucchese et al. 2015). So no row has to walk down a tree.
        """
        splits = defaultdict[int, list[tuple[float, int, int]]](list)
        for place, tree in enumerate(self.trees):
            for feature, threshold, first, left in zip(
                tree.feature, tree.threshold, tree.first_leaves(), tree.left_leaves, strict=True
            ):
                splits[feature].append((threshold, place, _ALL_LEAVES ^ ((2**left - 1) << first)))

        tables = {}
        for feature, found in splits.items():
            thresholds, places, masks = zip(*found, strict=True)
            edges, rank = np.unique(thresholds, return_inverse=True)
            possible = np.full((len(edges) + 1, len(self.trees)), _ALL_LEAVES, np.uint32)
            np.bitwise_and.at(possible, (rank + 1, np.array(places)), np.array(masks, np.uint32))
            tables[feature] = edges, np.bitwise_and.accumulate(possible, axis=0)
        return tables

    @cached_property
    def _leaves(self) -> Floats:
        values = np.zeros((len(self.trees), MOST_LEAVES))
        for row, tree in zip(values, self.trees, strict=True):
            row[: len(tree.leaves)] = tree.leaves
        return values.ravel()

    def raw(self, X: Array) -> Floats:
        """The sum over the trees of each row's leaf value, found by bit masks instead of by walking the trees."""
        gaps = {feature: np.searchsorted(edges, X[:, feature]) for feature, (edges, _) in self._tables.items()}
        starts = MOST_LEAVES * np.arange(len(self.trees))
        scores = np.empty(len(X))
        size = _CELLS_PER_BLOCK // max(len(self.trees), 1) + 1
        for start in range(0, len(X), size):
            block = slice(start, start + size)
            possible = np.full((len(scores[block]), len(self.trees)), _ALL_LEAVES, np.uint32)
            for feature, (_, table) in self._tables.items():
                possible &= table.take(gaps[feature][block], axis=0)
            leftmost = np.bitwise_count(possible ^ (possible - np.uint32(1))) - 1
            scores[block] = self._leaves.take(starts + leftmost).sum(axis=1)
        return scores

    def scaled(self, factor: float) -> Self:
        """Multiply the intercept and every leaf value by ``factor``."""
        trees = [structs.replace(tree, leaves=[factor * leaf for leaf in tree.leaves]) for tree in self.trees]
        return type(self)(self.intercept * factor, self.width, trees)

    def plus(self, other: Form) -> Form | None:
        """Join the two lists of trees, if ``other`` is a sum of trees too; otherwise None."""
        if not isinstance(other, Trees):
            return None
        return Trees(self.intercept + other.intercept, self.width, self.trees + other.trees)

    def sql_terms(self, features: Sequence[SqlFeature]) -> list[str]:
        """One nested ``CASE`` expression for each tree."""
        return [_sql_branch(tree, features, 0, 0, len(tree.leaves)) for tree in self.trees]

    def python(self) -> Call:
        """A call of ``trees_score``, with each tree as a tuple of its fields."""
        return Call(trees_score, intercept=self.intercept, trees=[structs.astuple(tree) for tree in self.trees])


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
