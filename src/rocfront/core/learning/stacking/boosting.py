"""Gradient-boosted trees (Friedman 2001), grown by LightGBM (Ke et al. 2017) and kept as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from msgspec import structs
from scipy import special

from rocfront.core.ground.arrays import CONSTANT, Array, Floats, Ints
from rocfront.core.ground.threads import thread_map
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import CrossFitted, Task
from rocfront.core.learning.stacking.member import Member, Validated
from rocfront.core.learning.stacking.stopping import stopped_early
from rocfront.core.scores.forest import MOST_LEAVES, Tree
from rocfront.core.scores.trees import Trees
from rocfront.core.splitting.feature_layout import FeatureLayout
from rocfront.core.splitting.rows import Rows, Sample
from rocfront.core.splitting.splitters import Fold

_RUNNING = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1}
_BINNING = {
    "max_bin": 255,
    "bin_construct_sample_cnt": 40_000,
    "min_data_in_bin": 1,
    "use_missing": False,
    "feature_pre_filter": False,
}
_GROWING = {
    "objective": "binary",
    "metric": "None",
    "learning_rate": 0.1,
    "num_leaves": 20,
    "min_data_in_leaf": 10,
    "feature_fraction_bynode": 0.3,
    "lambda_l2": 2,
}
# Extremely randomised trees (Geurts et al. 2006). They are smoother, and their errors differ from the usual trees'.
_RANDOMISED = {
    "extra_trees": True,
    "learning_rate": 0.2,
    "num_leaves": MOST_LEAVES,
    "min_data_in_leaf": 3,
    "feature_fraction_bynode": 1.0,
}
# A quick try looks at every column, and takes long steps with small trees.
_TRYING = {"learning_rate": 0.15, "num_leaves": 8, "feature_fraction_bynode": 1.0}
_ROUNDS_TO_TRY = 20
# From this many rows, shorter steps rank measurably better, and fewer folds leave the time for them.
_ROWS_FOR_SHORT_STEPS, _SHORT_STEP = 5000, 0.62
# A value is clipped at this many usual distances from its column's median, which is judged from so many rows.
_MOST_DISTANCES, _ROWS_FOR_DISTANCES = 1e6, 1000
_LEAST_PROBABILITY = 1e-15
_ROUNDS_PER_CHECK = 10
_MOST_CHECKS = 60
# Growth stops after this many checks in a row that gain less than this share of the loss.
_PATIENCE, _LEAST_GAIN = 2, 0.001
# Beyond this, a larger step costs more accuracy than it saves time.
_MOST_LEARNING_RATE = 0.3


def lightgbm_error() -> str | None:
    """The error from importing LightGBM, or None if it imports."""
    try:
        import_module("lightgbm")  # It imports scikit-learn, which is slow, so it waits until trees are wanted.
    except (ImportError, OSError) as error:
        return str(error)
    return None


class _Binned:
    """Training rows in LightGBM's bins. Both kinds of trees are grown on the same bins.

    ``start`` has the log-odds from which boosting is to start, if not from the prevalence.
    """

    def __init__(self, rows: Sample, seed: int, start: Floats | None = None) -> None:
        # A column that is constant to rounding holds no signal, though a tree could cut it.
        X = np.asarray(rows.X, np.float64)
        self._bounds = _far_bounds(X[:: len(X) // _ROWS_FOR_DISTANCES + 1])
        least, greatest = np.clip([X.min(axis=0), X.max(axis=0)], *self._bounds)
        ranges = greatest - least
        self._varies = ranges > CONSTANT * np.abs(np.clip(X[0], *self._bounds))
        self.is_binary = ((X == 0) | (X == 1)).all(axis=0)

        # LightGBM always has a bin's edge at 0. Unless a column starts there, where its 0 lies must not matter.
        self.origin = np.where(least == 0, 0.0, least - ranges)
        self._settings = {**_RUNNING, **_BINNING, "seed": seed}
        self.dataset = self._dataset(X, label=rows.codes, weight=rows.weights, init_score=start)

    @classmethod
    def of(cls, rows: Sample, seed: int) -> "_Binned":
        """The rows' bins, which are found only once."""
        return rows.remember(("binned", seed), partial(cls, rows, seed))

    def others(self, X: Array) -> Any:
        """Other rows, in the same bins."""
        return self._dataset(X, label=np.zeros(len(X)), reference=self.dataset)

    def _dataset(self, X: Array, **fields: Any) -> Any:
        shifted = np.clip(X, *self._bounds, dtype=np.float64)
        shifted -= self.origin
        shifted[:, ~self._varies] = 0
        return import_module("lightgbm").Dataset(shifted, params=self._settings, **fields).construct()


def _far_bounds(X: Floats) -> tuple[Floats, Floats]:
    """Bounds for each column that only wild values pass. Shifted by one of those, the others would all round alike."""
    medians = np.median(X, axis=0)
    distances = np.sort(np.abs(X - medians), axis=0)
    ties = np.count_nonzero(distances == 0, axis=0)
    usual = distances[np.minimum((ties + len(X)) // 2, len(X) - 1), np.arange(X.shape[1])]
    reach = np.where(usual > 0, _MOST_DISTANCES * usual, np.inf)
    return medians - reach, medians + reach


def _quieten() -> None:
    """LightGBM's log level is per thread, and starts verbose. Only constructing a dataset sets it."""
    import_module("lightgbm").Dataset(np.zeros((1, 1)), params=_RUNNING).construct()


class _Grower:
    """A LightGBM booster that is grown a few rounds at a time."""

    def __init__(
        self, rows: Sample, layout: FeatureLayout, settings: Mapping[str, Any], start: Floats | None = None
    ) -> None:
        settings = dict(settings)
        if layout.signs.any():
            settings["monotone_constraints"] = layout.signs.tolist()

        # LightGBM sizes a leaf by its lines, and a line with a count stands for several rows.
        rows_per_line = max(float(rows.frequencies.mean()), 1.0)
        settings["min_data_in_leaf"] = max(round(settings["min_data_in_leaf"] / rows_per_line), 1)
        self._binned = _Binned.of(rows, settings["seed"]) if start is None else _Binned(rows, settings["seed"], start)
        _quieten()
        self._booster = import_module("lightgbm").Booster(settings, self._binned.dataset)

    def watch(self, X: Array) -> None:
        """Score the rows ``X`` too, as the trees grow. That is far quicker than applying the trees afterwards."""
        self._booster.add_valid(self._binned.others(X), "others")

    def grow(self, rounds: int) -> None:
        _quieten()
        for _ in range(rounds):
            self._booster.update()

    def log_odds(self) -> Floats:
        """The scores so far of the training rows, followed by those of the watched rows."""
        probabilities = []

        def noted(values: Floats, _: Any) -> list[Any]:
            probabilities.append(values.copy())
            return []

        self._booster.eval_train(noted)
        self._booster.eval_valid(noted)
        return special.logit(np.concatenate(probabilities).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))

    def trees(self) -> Trees:
        grown = self._booster.dump_model()["tree_info"]
        trees = [self._in_columns(as_tree(tree["tree_structure"])) for tree in grown]
        return Trees(0.0, len(self._binned.is_binary), trees)

    def _in_columns(self, tree: Tree) -> Tree:
        """Undo the shift, and split indicators at 0.5: explanations set one to its mean, which must not count as 1."""
        unshifted = tree.threshold + self._binned.origin[tree.feature]
        thresholds = np.where(self._binned.is_binary[tree.feature], 0.5, unshifted)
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
    is_slow = True
    most_features = 500  # Every node searches every column, however few the rows.

    def describe(self) -> str:
        """The name "trees: boosted", with a mention of random cuts if they are used."""
        return "trees: boosted, with random cuts" if self.randomised else "trees: boosted"

    def _settings(self, task: Task) -> dict[str, Any]:
        settings: dict[str, Any] = {**_RUNNING, **_GROWING, **(_RANDOMISED if self.randomised else {})}
        if task.cv_size >= _ROWS_FOR_SHORT_STEPS:
            settings["learning_rate"] *= _SHORT_STEP
        return settings | {"seed": self.seed % 2**31}

    def is_affordable(self, task: Task) -> bool:
        """Whether the columns are few enough, counting all of a column's indicators as one feature."""
        return sum(max(numbers, 1) for numbers in task.layout.numbers) <= self.most_features

    def improved(self, task: Task, fold_scores: list[Floats]) -> Floats | None:
        """Boost from each fold's log-odds for a few rounds. The trees then spend no time on what those have found."""
        if self.randomised:
            return None

        def boosted(k: int) -> Floats:
            fold, start = task.folds[k], fold_scores[k]
            rows, X = task.fold_rows(fold)
            grower = _Grower(rows, task.fold_layout(fold), self._settings(task) | _TRYING, start[fold.train])
            grower.grow(_ROUNDS_TO_TRY)
            return start[fold.test] + grower.trees()(X[fold.test])

        return np.concatenate(list(thread_map(boosted, range(len(task.folds)))))

    def validate(self, task: Task) -> Validated:
        """Grow trees in each fold, and choose their number by early stopping."""

        def started(fold: Fold) -> tuple[_Grower, Ints]:
            """A fold's grower, and where each of the task's rows is among its scores."""
            rows, X = task.fold_rows(fold)
            others = np.delete(np.arange(len(X)), fold.train)
            grower = _Grower(rows, task.fold_layout(fold), self._settings(task))
            grower.watch(X[others])
            return grower, np.argsort(np.concatenate([fold.train, others]))

        growers, places = zip(*thread_map(started, task.folds), strict=True)

        def grown(k: int) -> Floats:
            growers[k].grow(_ROUNDS_PER_CHECK)
            return growers[k].log_odds()[places[k]]

        def advanced() -> tuple[list[Floats], Floats]:
            fold_scores = list(thread_map(grown, range(len(growers))))
            return fold_scores, task.out_of_fold(fold_scores)

        best = stopped_early(advanced, task.validation, _MOST_CHECKS, _PATIENCE, _LEAST_GAIN)
        return Validated(best.scores, partial(self._refit, task, best.state, best.checks * _ROUNDS_PER_CHECK))

    def _refit(self, task: Task, fold_scores: list[Floats], rounds: int, rows: Rows) -> CrossFitted:
        """More rows can take more boosting. A heuristic gives them longer steps first, since those cost no time."""
        growth = 1.05 * (len(rows.sample) / len(task.folds[-1].train)) ** 0.25
        usual_rate = self._settings(task)["learning_rate"]
        rate = min(usual_rate * growth, _MOST_LEARNING_RATE)
        grower = _Grower(rows.sample, task.layout, self._settings(task) | {"learning_rate": rate})
        grower.grow(round(rounds * growth * usual_rate / rate))
        return CrossFitted(FittedScore(grower.trees()), fold_scores)
