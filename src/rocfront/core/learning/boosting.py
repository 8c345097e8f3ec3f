"""Gradient-boosted trees, grown by LightGBM and kept as plain data."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from rocfront.core.ground.arrays import CONSTANT, Array, Floats
from rocfront.core.ground.progress import tracked
from rocfront.core.ground.threads import thread_map
from rocfront.core.learning.feature_layout import FeatureLayout
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.learners.logistic import cross_entropy
from rocfront.core.learning.member import Member
from rocfront.core.learning.recipe import CrossFitted, Task
from rocfront.core.learning.rows import Sample
from rocfront.core.learning.splitters import Fold
from rocfront.core.scores.trees import Tree, Trees

_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.05,
    "num_leaves": 24,
    "min_data_in_leaf": 10,
    "feature_fraction_bynode": 0.3,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 2,
    "max_bin": 127,
    "min_data_in_bin": 1,
    "use_missing": False,
    "feature_pre_filter": False,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
# Smaller trees, cut at random places. They are smoother, and err otherwise.
_RANDOMISED = {"extra_trees": True, "learning_rate": 0.1, "num_leaves": 12, "feature_fraction_bynode": 0.7}
_ROUNDS_A_LOOK = 20
_LEAST_PATIENCE = 40
_MOST_ROUNDS = 600


def lightgbm_error() -> str | None:
    """What goes wrong when LightGBM is loaded here, or None if nothing does."""
    try:
        import_module("lightgbm")  # It imports scikit-learn, which is slow, so it waits until trees are wanted.
    except (ImportError, OSError) as error:
        return str(error)
    return None


class _Grower:
    def __init__(self, rows: Sample, layout: FeatureLayout, own_settings: Mapping[str, Any]) -> None:
        lightgbm = import_module("lightgbm")
        settings = {**_SETTINGS, **own_settings}
        if layout.signs.any():
            settings["monotone_constraints"] = layout.signs.tolist()

        # A column that is constant to rounding holds no signal, though a tree could cut it.
        varies = np.ptp(rows.X.astype(np.float64), axis=0) > CONSTANT * np.abs(rows.X[0].astype(np.float64))
        X = np.where(varies, rows.X, 0.0)
        self._booster = lightgbm.Booster(settings, lightgbm.Dataset(X, rows.codes, params=settings))
        self._width = X.shape[1]

    def grow(self, rounds: int) -> None:
        self._booster.reset_parameter({"verbosity": -1})  # Each thread has a level of its own, and starts loud.
        for _ in range(rounds):
            self._booster.update()

    def scores(self, X: Array, rounds: int, after: int = 0) -> Floats:
        """What ``rounds`` trees add, after the first ``after``."""
        if after >= self._booster.current_iteration():
            return np.zeros(len(X))
        return self._booster.predict(X, start_iteration=after, num_iteration=rounds, raw_score=True, num_threads=1)

    def trees(self) -> Trees:
        grown = self._booster.dump_model()["tree_info"]
        return Trees(0.0, self._width, [as_tree(tree["tree_structure"]) for tree in grown])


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

    def describe(self) -> str:
        """The name "trees: boosted", with a mention of random cuts if they are used."""
        return "trees: boosted, with random cuts" if self.randomised else "trees: boosted"

    @property
    def _settings(self) -> dict[str, Any]:
        return {"seed": self.seed % 2**31, **(_RANDOMISED if self.randomised else {})}

    def train(self, task: Task) -> CrossFitted:
        """Choose the number of trees by early stopping in the folds, then grow the final model on the sample."""

        def planted(fold: Fold) -> tuple[_Grower, Array]:
            rows, X = task.fold_rows(fold)
            return _Grower(rows, task.trial[fold.train].layout(), self._settings), np.ascontiguousarray(X, np.float64)

        growing = list(thread_map(planted, task.folds))
        rounds = self._best_rounds(task, growing)

        # More rows bear more trees.
        final = _Grower(task.sample, task.layout, self._settings)
        final_rounds = round(1.1 * rounds * (len(task.sample) / task.tried) ** 0.25)
        jobs: list[Callable[[], Any]] = [partial(final.grow, final_rounds)]
        jobs += [partial(grower.scores, X, rounds) for grower, X in growing]
        _, *fold_scores = thread_map(lambda job: job(), jobs)
        return CrossFitted(FittedScore(final.trees()), fold_scores)

    def _best_rounds(self, task: Task, growing: list[tuple[_Grower, Array]]) -> int:
        tests = [X[fold.test] for (_, X), fold in zip(growing, task.folds, strict=True)]

        def advance(k: int, grown: int) -> Floats:
            grower = growing[k][0]
            grower.grow(_ROUNDS_A_LOOK)
            return grower.scores(tests[k], _ROUNDS_A_LOOK, after=grown)

        sides = 2.0 * task.tested.codes - 1
        scores = np.zeros(len(sides))
        best, least = _ROUNDS_A_LOOK, math.inf
        for grown in tracked(range(0, _MOST_ROUNDS, _ROUNDS_A_LOOK), "Growing trees", _MOST_ROUNDS // _ROUNDS_A_LOOK):
            scores += np.concatenate(list(thread_map(partial(advance, grown=grown), range(len(growing)))))
            loss = float(cross_entropy(sides * scores)[0].mean())
            rounds = grown + _ROUNDS_A_LOOK
            if loss < least:
                best, least = rounds, loss
            elif rounds - best >= max(_LEAST_PATIENCE, best / 4):
                break
        return best
