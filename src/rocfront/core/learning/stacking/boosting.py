"""Gradient-boosted trees (Friedman 2001), grown by LightGBM (Ke et al. 2017) and kept as plain data."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from msgspec import structs

from rocfront.core.ground.arrays import CONSTANT, Array, Bools, Floats
from rocfront.core.ground.progress import tracked
from rocfront.core.ground.threads import thread_map
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.learners.logistic import log_losses
from rocfront.core.learning.recipe import CrossFitted, Task
from rocfront.core.learning.stacking.member import Member, Validated
from rocfront.core.measuring.cases import Cases
from rocfront.core.scores.forest import MOST_LEAVES, Tree
from rocfront.core.scores.trees import Trees
from rocfront.core.splitting.feature_layout import FeatureLayout
from rocfront.core.splitting.rows import Rows, Sample
from rocfront.core.splitting.splitters import Fold

_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.07,
    "num_leaves": 20,
    "min_data_in_leaf": 10,
    "feature_fraction_bynode": 0.3,
    "max_bin": 127,
    "bin_construct_sample_cnt": 40_000,
    "lambda_l2": 2,
    "min_data_in_bin": 1,
    "use_missing": False,
    "feature_pre_filter": False,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
# Extremely randomised trees (Geurts et al. 2006). They are smoother, and their errors differ from the usual trees'.
_RANDOMISED = {
    "extra_trees": True,
    "learning_rate": 0.12,
    "num_leaves": MOST_LEAVES,
    "min_data_in_leaf": 3,
    "feature_fraction_bynode": 0.7,
}
_MOST_CELLS_IN_DOUBLE = 3_000_000
_ROUNDS_PER_CHECK = 20
_LEAST_PATIENCE = 20
_MOST_ROUNDS = 600


def lightgbm_error() -> str | None:
    """The error from importing LightGBM, or None if it imports."""
    try:
        import_module("lightgbm")  # It imports scikit-learn, which is slow, so it waits until trees are wanted.
    except (ImportError, OSError) as error:
        return str(error)
    return None


class _Grower:
    """A LightGBM booster that is grown a few rounds at a time."""

    def __init__(self, rows: Sample, layout: FeatureLayout, own_settings: Mapping[str, Any]) -> None:
        lightgbm = import_module("lightgbm")
        settings: dict[str, Any] = {**_SETTINGS, **own_settings}
        if layout.signs.any():
            settings["monotone_constraints"] = layout.signs.tolist()

        # A column that is constant to rounding holds no signal, though a tree could cut it.
        X = np.asarray(rows.X, np.float64)
        varies = np.ptp(X, axis=0) > CONSTANT * np.abs(X[0])

        # LightGBM always has a bin's edge at 0. Unless a column starts there, where its 0 lies must not matter.
        least = X.min(axis=0)
        self._origin = np.where(least == 0, 0.0, least - np.ptp(X, axis=0))

        # LightGBM sizes a leaf by its lines, and a line with a count stands for several rows.
        rows_per_line = max(float(rows.frequencies.mean()), 1.0)
        settings["min_data_in_leaf"] = max(round(settings["min_data_in_leaf"] / rows_per_line), 1)
        dataset = lightgbm.Dataset(self._shifted(X, varies), rows.codes, weight=rows.weights, params=settings)
        self._booster = lightgbm.Booster(settings, dataset)
        self._trees_by_round = [0]
        self._is_binary = ((X == 0) | (X == 1)).all(axis=0)

    def _shifted(self, X: Floats, varies: Bools) -> Array:
        """A large sample is copied in single precision, which is still far finer than the bins."""
        shifted = np.zeros(X.shape, np.float32 if X.size > _MOST_CELLS_IN_DOUBLE else np.float64)
        return np.subtract(X, self._origin, out=shifted, where=varies, casting="same_kind")

    def grow(self, rounds: int) -> None:
        # LightGBM's log level is per thread, and starts verbose. Only constructing a dataset sets it.
        import_module("lightgbm").Dataset(np.zeros((1, 1)), params={"verbosity": -1, "num_threads": 1}).construct()
        for _ in range(rounds):
            self._booster.update()
            self._trees_by_round.append(self._booster.current_iteration())  # A round may find nothing to cut.

    def scores(self, X: Array, rounds: int, after: int = 0) -> Floats:
        """The sum of the trees of ``rounds`` boosting rounds, skipping the first ``after`` rounds."""
        first, last = self._trees_by_round[after], self._trees_by_round[after + rounds]
        if first == last:
            return np.zeros(len(X))
        shifted = X - self._origin
        return self._booster.predict(
            shifted, start_iteration=first, num_iteration=last - first, raw_score=True, num_threads=1
        )

    def trees(self) -> Trees:
        grown = self._booster.dump_model()["tree_info"]
        trees = [self._in_columns(as_tree(tree["tree_structure"])) for tree in grown]
        return Trees(0.0, len(self._is_binary), trees)

    def _in_columns(self, tree: Tree) -> Tree:
        """Undo the shift, and split indicators at 0.5: explanations set one to its mean, which must not count as 1."""
        thresholds = np.where(self._is_binary[tree.feature], 0.5, tree.threshold + self._origin[tree.feature])
        return structs.replace(tree, threshold=thresholds.tolist())


def as_tree(root: dict[str, Any]) -> Tree:
    """Convert one of LightGBM's trees, given as nested nodes, to a ``Tree``."""
    feature: list[int] = []
    threshold: list[float] = []
    left_leaves: list[int] = []
    leaves: list[float] = []

    def visit(node: dict[str, Any]) -> None:
        if "leaf_value" in node:
            leaves.append(float(node["leaf_value"]))
            return
        split, before = len(feature), len(leaves)
        feature.append(node["split_feature"])
        threshold.append(float(node["threshold"]))
        left_leaves.append(0)
        visit(node["left_child"])
        left_leaves[split] = len(leaves) - before
        visit(node["right_child"])

    visit(root)
    return Tree(feature, threshold, left_leaves, leaves)


@dataclass(frozen=True)
class Boosting(Member):
    """Gradient-boosted trees. The folds' models grow in step, and stop early on their pooled log-loss."""

    seed: int
    randomised: bool = False

    basis = "trees"
    most_features = 500  # Every node searches every column, however few the rows.

    def describe(self) -> str:
        """The name "trees: boosted", with a mention of random cuts if they are used."""
        return "trees: boosted, with random cuts" if self.randomised else "trees: boosted"

    @property
    def _settings(self) -> dict[str, Any]:
        return {"seed": self.seed % 2**31, **(_RANDOMISED if self.randomised else {})}

    def is_affordable(self, task: Task) -> bool:
        """Whether the columns are few enough, counting all of a column's indicators as one feature."""
        return sum(max(numbers, 1) for numbers in task.layout.numbers) <= self.most_features

    def validate(self, task: Task) -> Validated:
        """Grow trees in each fold, and choose their number by early stopping."""

        def started(fold: Fold) -> tuple[_Grower, Array]:
            rows, X = task.fold_rows(fold)
            grower = _Grower(rows, task.fold_layout(fold), self._settings)
            return grower, np.ascontiguousarray(X[fold.test], np.float64)

        growers, validation_X = zip(*thread_map(started, task.folds), strict=True)
        rounds, out_of_fold = _stop_early(growers, validation_X, task.validation)
        return Validated(out_of_fold, partial(self._refit, task, growers, rounds))

    def _refit(self, task: Task, growers: Sequence[_Grower], rounds: int, rows: Rows) -> CrossFitted:
        def final_trees() -> Trees:
            # A heuristic: the final fit has more rows than a fold, so it can take more trees.
            growth = 1.1 * (len(rows.sample) / task.cv_size) ** 0.25
            grower = _Grower(rows.sample, task.layout, self._settings)
            grower.grow(round(growth * rounds))
            return grower.trees()

        def fold_scores(grower: _Grower, fold: Fold) -> Floats:
            _, X = task.fold_rows(fold)
            return grower.scores(np.ascontiguousarray(X, np.float64), rounds)

        jobs: list[Callable[[], Any]] = [final_trees]
        jobs += [partial(fold_scores, grower, fold) for grower, fold in zip(growers, task.folds, strict=True)]
        trees, *scores = thread_map(lambda job: job(), jobs)
        return CrossFitted(FittedScore(trees), scores)


def _stop_early(growers: Sequence[_Grower], validation_X: Sequence[Array], validation: Cases) -> tuple[int, Floats]:
    """Grow the folds' trees in step, and return the best number of rounds with its out-of-fold scores."""

    def advance(k: int, grown: int) -> Floats:
        growers[k].grow(_ROUNDS_PER_CHECK)
        return growers[k].scores(validation_X[k], _ROUNDS_PER_CHECK, after=grown)

    scores = np.zeros(len(validation.codes))
    best, best_scores, least = _ROUNDS_PER_CHECK, scores, math.inf
    for grown in tracked(range(0, _MOST_ROUNDS, _ROUNDS_PER_CHECK), "Growing trees", _MOST_ROUNDS // _ROUNDS_PER_CHECK):
        added = thread_map(partial(advance, grown=grown), range(len(growers)))
        scores = scores + np.concatenate(list(added))
        loss = float(np.average(log_losses(scores, validation.codes), weights=validation.weights))

        rounds = grown + _ROUNDS_PER_CHECK
        if loss < least:
            best, best_scores, least = rounds, scores, loss
        elif rounds - best >= max(_LEAST_PATIENCE, best / 4):
            break
    return best, best_scores
