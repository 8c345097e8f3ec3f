"""A sum of small decision trees."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, Self

import numpy as np
from msgspec import Struct, structs

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.scorer import Form, SqlFeature

MOST_LEAVES = 32
_ALL_LEAVES = 2**MOST_LEAVES - 1
_CELLS_PER_BLOCK = 100_000
_MASKS_KEPT = 1_000_000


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
        gaps = self._gaps(X)
        scores = np.empty(len(X))
        for block in self._blocks(len(X), _CELLS_PER_BLOCK):
            scores[block] = self._reached(self._possible(gaps, self._tables, block))
        return scores

    def effects(self, X: Array, typical: Floats, columns: Sequence[slice]) -> Floats:
        """For each row and each slice of features: the score, less the score with those features set to ``typical``.

        The leaves that the other slices allow are those allowed by all the earlier ones and by all the later ones.
        Both are running ANDs, so the time is linear in the columns. Slices must not overlap.
        """
        slices = [[j for j in range(self.width)[features] if j in self._tables] for features in columns]
        used = [(place, features) for place, features in enumerate(slices) if features]
        rest = set(self._tables).difference(*slices)

        gaps, typical_gaps = self._gaps(X), self._gaps(typical[None])
        if_typical = [self._possible(typical_gaps, features, slice(0, 1)) for _, features in used]

        effects = np.zeros((len(X), len(columns)))
        for block in self._blocks(len(X), min(_CELLS_PER_BLOCK, _MASKS_KEPT // (len(used) + 1))):
            allowed = [self._possible(gaps, features, block) for _, features in used]
            earlier = list(accumulate(allowed, np.bitwise_and, initial=self._possible(gaps, rest, block)))
            scores = self._reached(earlier[-1])

            later = np.full_like(earlier[0], _ALL_LEAVES)
            for k in reversed(range(len(used))):
                effects[block, used[k][0]] = scores - self._reached(earlier[k] & later & if_typical[k])
                later &= allowed[k]
        return effects

    def _gaps(self, X: Array) -> dict[int, Ints]:
        """For each feature that is split on: between which of its thresholds each row lies."""
        return {feature: np.searchsorted(edges, X[:, feature]) for feature, (edges, _) in self._tables.items()}

    def _blocks(self, rows: int, cells: int) -> list[slice]:
        """Runs of rows, each with about ``cells`` pairs of a row and a tree."""
        size = cells // max(len(self.trees), 1) + 1
        return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]

    def _possible(self, gaps: dict[int, Ints], features: Iterable[int], block: slice) -> Array:
        """For each row of ``block`` and each tree, a mask of the leaves that no split on ``features`` rules out."""
        possible = np.full((block.stop - block.start, len(self.trees)), _ALL_LEAVES, np.uint32)
        for feature in features:
            table = self._tables[feature][1]
            possible &= table.take(gaps[feature][block], axis=0)
        return possible

    def _reached(self, possible: Array) -> Floats:
        """Each row's sum of the leftmost leaf that is possible in each tree."""
        leftmost = np.bitwise_count(possible ^ (possible - np.uint32(1))) - 1
        starts = MOST_LEAVES * np.arange(len(self.trees))
        return self._leaves.take(starts + leftmost).sum(axis=1)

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
