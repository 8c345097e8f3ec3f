"""A sum of small decision trees."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import structs

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.forest import MOST_LEAVES, Forest, Tree, blocks
from rocfront.core.scores.parts import Parts, evenly_drawn
from rocfront.core.scores.scorer import Form, SqlFeature

_ROWS_A_BLOCK, _ROWS_FOR_EFFECTS = 8192, 2048
# In thousandths of the rows: a leaf that was rounded to none still had some.
_LEAST_SHARE = 0.25
_TREES_AN_EXPRESSION = 25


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
    def _forest(self) -> Forest:
        return Forest.of(self.trees)

    def raw(self, X: Array) -> Floats:
        """The sum over the trees of each row's leaf value."""
        if len(X) == 1:
            return np.array([self._forest.of_one(X[0])])
        forest, scores = self._forest, np.zeros(len(X))
        for rows in blocks(len(X), _ROWS_A_BLOCK):
            for values in forest.values(forest.bins(X[rows]), np.arange(len(self.trees))):
                scores[rows] += values.sum(axis=0)
        return scores

    def effects(self, X: Array, typical: Floats, columns: Sequence[slice]) -> Floats:
        """The result of ``Form.effects``, from walking again only the trees that split on each slice."""
        forest, effects = self._forest, np.zeros((len(X), len(columns)))
        typical_bins = forest.bins(typical[None])
        lines_of = [np.flatnonzero(np.isin(forest.features, range(self.width)[features])) for features in columns]
        trees_of = list(map(forest.splitting_on, lines_of))

        for rows in blocks(len(X), _ROWS_FOR_EFFECTS) if self.trees else ():
            bins = forest.bins(X[rows])
            reached = np.concatenate(list(forest.values(bins, np.arange(len(self.trees)))))
            for place, (lines, trees) in enumerate(zip(lines_of, trees_of, strict=True)):
                changed = bins.copy()
                changed[lines] = typical_bins[lines]
                if_typical = sum(values.sum(axis=0) for values in forest.values(changed, trees))
                effects[rows, place] = reached[trees].sum(axis=0) - if_typical
        return effects

    @cached_property
    def _is_leaf(self) -> Bools:
        """Which cells of the forest's padded ``leaves`` array hold a leaf."""
        sizes = sorted((len(tree.leaves) for tree in self.trees), reverse=True)
        return np.arange(MOST_LEAVES) < np.array(sizes, int)[:, None]

    def averages(self, X: Array, weights: Floats) -> list[Floats]:
        """Each leaf's share of the rows, in thousandths. The largest trees come first."""
        reached = self._forest.leaves_of(evenly_drawn(X, weights))
        rows = np.bincount(reached.ravel(), minlength=self._is_leaf.size)
        return [np.round(1000 * rows[self._is_leaf.ravel()] / reached.shape[1])]

    def in_parts(self, averages: Iterator[Floats]) -> Parts:
        """Saabas's path attribution: a split's feature gets the change that it makes to the expected leaf value."""
        shares = np.zeros(self._is_leaf.shape)
        shares[self._is_leaf] = np.maximum(next(averages), _LEAST_SHARE)
        mean, table = self._forest.paths(shares, self.width)

        def of(X: Array) -> Floats:
            parts = np.empty(X.shape)
            for rows in blocks(len(X), _ROWS_FOR_EFFECTS):
                reached = self._forest.leaves_of(X[rows]).T
                starts = len(self.trees) * np.arange(len(reached) + 1)
                is_reached = type(table)((np.ones(reached.size), reached.ravel(), starts), (len(reached), shares.size))
                parts[rows] = (is_reached @ table).toarray()
            return parts

        return Parts(self.intercept + mean, of)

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
        """Adapt the trees to wider rows, by renumbering the features that they split on."""
        trees = [structs.replace(tree, feature=features[tree.feature].tolist()) for tree in self.trees]
        return type(self)(self.intercept, width, trees)

    def sql_steps(self, features: Sequence[SqlFeature]) -> list[sql.Step]:
        """The features that are split on, and then sums of a few trees. Engines plan short expressions far faster."""
        if not self.trees:
            return []
        names = {feature: f"rocfront: x{feature}" for feature in self._forest.features.tolist()}
        fields = {feature: sql.field(name) for feature, name in names.items()}
        branches = [_sql_branch(tree, fields, 0, 0, len(tree.leaves)) for tree in self.trees]
        sums = {name: sql.added(branches[some]) for name, some in self._sql_sums().items()}
        inputs = {name: features[feature].value for feature, name in names.items()}
        return [sql.Computed(values) for values in (inputs, sums) if values]

    def _sql_sums(self) -> dict[str, slice]:
        return {f"rocfront: trees {some.start}": some for some in blocks(len(self.trees), _TREES_AN_EXPRESSION)}

    def sql_terms(self, features: Sequence[SqlFeature]) -> list[str]:
        """The names of the partial sums that ``sql_steps`` computes."""
        return list(map(sql.field, self._sql_sums()))

    def onnx(self, graph: Graph, X: Tensor) -> Tensor:
        """The score as one ONNX ``TreeEnsemble`` node. Trees of a single leaf are folded into the constant."""
        branching = [tree for tree in self.trees if tree.feature]
        constant = self.intercept + sum(tree.leaves[0] for tree in self.trees if not tree.feature)
        if not branching:
            return graph.affine(X, np.zeros(self.width), constant)
        return graph("Add", graph("TreeEnsemble", X, **_ensemble(branching)), float(constant))

    def python(self) -> Call:
        """A call of ``trees_score``, with each tree as a tuple of its fields."""
        return Call(trees_score, intercept=self.intercept, trees=[structs.astuple(tree) for tree in self.trees])


def _ensemble(trees: list[Tree]) -> dict[str, Any]:
    """The attributes of ONNX's ``TreeEnsemble``, which numbers all the splits in one list and the leaves in another."""
    roots = np.cumsum([0, *(len(tree.feature) for tree in trees[:-1])])
    firsts, counts = np.concatenate([tree.spans() for tree in trees], axis=1)
    firsts += np.repeat(roots + np.arange(len(trees)), [len(tree.feature) for tree in trees])
    lefts = np.concatenate([tree.left_leaves for tree in trees])
    splits = np.arange(len(lefts))

    # onnxruntime 1.21 to 1.23 take a split whose two sides have one number for a leaf, though one side is a split and
    # the other a leaf (its issue 24679). So the leaves are numbered after the splits, behind as many unused ones.
    leaves = np.concatenate([np.zeros(len(splits)), *(tree.leaves for tree in trees)])
    firsts += len(splits)
    ends_left, ends_right = lefts == 1, counts - lefts == 1
    lists = {
        "tree_roots": roots,
        "nodes_featureids": np.concatenate([tree.feature for tree in trees]),
        "nodes_trueleafs": ends_left,
        "nodes_truenodeids": np.where(ends_left, firsts, splits + 1),
        "nodes_falseleafs": ends_right,
        "nodes_falsenodeids": np.where(ends_right, firsts + lefts, splits + lefts),
        "leaf_targetids": np.zeros(len(leaves)),
    }
    return {name: values.astype(int).tolist() for name, values in lists.items()} | {
        "n_targets": 1,
        "nodes_modes": np.zeros(len(splits), np.uint8),  # At most the threshold.
        "nodes_splits": np.concatenate([tree.threshold for tree in trees]),
        "leaf_weights": leaves,
    }


def _sql_branch(tree: Tree, features: Mapping[int, str], split: int, first: int, count: int) -> str:
    """SQL for the ``count`` leaves from ``first``. Only a split's smaller side nests: SQLite allows little depth."""
    cases = []
    while count > 1:
        value, left = features[tree.feature[split]], tree.left_leaves[split]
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
