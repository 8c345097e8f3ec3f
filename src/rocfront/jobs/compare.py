"""The empirical trade-off: several methods' rules, fitted and tested on the same repeated 70/30 splits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from msgspec import Struct
from scipy import special

from rocfront.core.deciding.named import MaxFPR, MinTPR
from rocfront.core.deciding.objective import Objective
from rocfront.core.fitting.fit_rule import FittedRule, fit_rule
from rocfront.core.ground.arrays import Array, Bools, Floats
from rocfront.core.ground.errors import InputError, TooFewRowsError, whole
from rocfront.core.ground.keys import folds, scramble
from rocfront.core.ground.progress import listening, tracked
from rocfront.core.ground.threads import thread_map
from rocfront.core.learning.recipe import Recipe, Single
from rocfront.core.measuring.intervals import Estimate
from rocfront.core.splitting.examples import Examples, runs_of
from rocfront.core.splitting.splitters import RandomSplitter
from rocfront.core.textbook.learners.pareto import Pareto
from rocfront.dataset.runner import Runner
from rocfront.dataset.subset import narrowed
from rocfront.dataset.training_table import TrainingTable
from rocfront.diagnostics.assessment import FPR_GRID, trace
from rocfront.diagnostics.leaks import check_leaks
from rocfront.diagnostics.rule import check_dependence
from rocfront.infer.plan import TablePlan
from rocfront.model.assessment import Trace
from rocfront.model.reading import Reading
from rocfront.options.recipes import method_and_basis, recipe_for
from rocfront.options.request import Request

DEFAULT_METHODS = ("pareto", "kernel", "lda", "logistic")
_MOST_ROWS = 10_000
_RUNS = 20
# The frontier's rules that are tested: spread by each class's margin, since in a kernel's space a model fpr
# of one in a billion may be several per cent on new rows.
_LADDER = [MaxFPR(rate) for rate in special.ndtr(np.linspace(-7, 2, 28))] + [
    MinTPR(rate) for rate in special.ndtr(np.linspace(-2.5, 4, 22))
]


class Spread(Struct, frozen=True):
    """A mean over the splits, and the standard deviation among them."""

    mean: float
    sd: float


class MethodResult(Struct, frozen=True):
    """One method's test results over all the splits of a comparison."""

    name: str
    tpr: Spread
    """Test tpr at the comparison's test fpr, of the score fitted for that cap."""
    auc: Spread
    wins: float
    """The share of splits on which it had the greatest tpr; ties are shared."""
    curve: Trace
    """The rising least-squares curve through all the points; the band holds 80% of the splits' own curves."""
    points: Trace
    behind: Estimate
    """The best method's tpr less this one's on the same splits, with Nadeau and Bengio's corrected interval."""


class Comparison(Struct, frozen=True, kw_only=True):
    """The results of several methods on the same splits. Every rate is measured on held-out rows."""

    methods: list[MethodResult]
    max_fpr: float
    splits: int
    seed: int
    rows: int
    positive: str
    reading: Reading


@dataclass(frozen=True, eq=False)
class _Outcome:
    tpr: float
    auc: float
    points: Floats


def compare_table(
    runner: Runner,
    request: Request,
    methods: Sequence[str] | Mapping[str, str | Recipe] | None,
    splits: int,
    max_fpr: float,
) -> Comparison:
    """Fit and test each method on the same splits. A method is "name", "name:basis", "kernel" or a recipe."""
    methods = DEFAULT_METHODS if methods is None else methods
    named = dict(methods) if isinstance(methods, Mapping) else {name: name for name in methods}
    if not named:
        raise InputError("There is no method to compare. Name some, or leave the list out.")
    recipes = [_recipe(method, request.seed) for method in named.values()]
    splits = whole("--splits", splits, 2)

    runner, plan = narrowed(runner, TablePlan.of(request, runner.table))
    table = TrainingTable.of(runner, plan, MaxFPR(max_fpr)).with_features(stream=None)
    if not request.independent:
        table = table.with_order(runner)
    notes = check_dependence(table.examples)
    examples = table.examples[np.flatnonzero(table.examples.in_sample)].thinned(_MOST_ROWS)
    if examples.order is not None:
        runs = runs_of(examples, _RUNS)
        if examples.groups is None:
            runs = runs + _RUNS * examples.codes.astype(int)
        examples = replace(examples, groups=scramble(runs, request.seed), order=None)
    if examples.fewest_units() < 10:
        raise TooFewRowsError("A comparison takes 10 rows, or groups, of each class. Add rows.")

    work = thread_map(partial(_one_split, examples, recipes, MaxFPR(max_fpr)), range(splits))
    outcomes = list(tracked(work, "Comparing", splits))
    reached = np.array([[outcome.tpr for outcome in split] for split in outcomes])
    best = reached == reached.max(axis=1, keepdims=True)
    wins = (best / best.sum(axis=1, keepdims=True)).mean(axis=0)
    leader = reached[:, np.argmax(reached.mean(axis=0))]
    behind = _in_keeping([_paired(leader - own) for own in reached.T])
    results = [
        _result(name, [split[i] for split in outcomes], float(wins[i]), behind[i]) for i, name in enumerate(named)
    ]
    return Comparison(
        methods=results,
        max_fpr=max_fpr,
        splits=splits,
        seed=request.seed,
        rows=len(examples),
        positive=table.labels.texts[1],
        reading=table.reading.with_findings(check_leaks(table) + notes),
    )


def _recipe(method: str | Recipe, seed: int) -> Recipe:
    if isinstance(method, Recipe):
        return method
    name, basis = method_and_basis(method)
    return recipe_for(name, basis or "linear", seed)


def _paired(differences: Floats) -> Estimate:
    """The splits share rows, so more of them soon add nothing: the variance keeps a part, test rows over training."""
    splits = len(differences)
    error = differences.std(ddof=1) * math.sqrt(1 / splits + 3 / 7)
    mean, margin = float(differences.mean()), float(special.stdtrit(splits - 1, 0.975) * error)
    return Estimate(mean, mean - margin, mean + margin)


def _in_keeping(behind: list[Estimate]) -> list[Estimate]:
    """Widen the interval of a method that seems clearly behind, if one that is further behind does not.

    A few splits estimate each spread roughly, so the narrower interval is as likely to be the wrong one.
    """
    undecided = [each for each in behind if each.low <= 0]
    widened = []
    for own in behind:
        margins = [other.high - other.value for other in undecided if other.value >= own.value and own.low > 0]
        widened.append(Estimate(own.value, own.value - min(margins), own.value + min(margins)) if margins else own)
    return widened


def _one_split(examples: Examples, recipes: list[Recipe], cap: Objective, split: int) -> list[_Outcome]:
    is_test = np.isin(folds(examples.codes, examples.units, 10, salt=split + 1), (1, 4, 7))
    train, test = examples[np.flatnonzero(~is_test)], examples[np.flatnonzero(is_test)]
    X = test.encoded(train)

    outcomes = []
    for recipe in recipes:
        splitter = RandomSplitter() if recipe.selects else RandomSplitter(n_folds=0)
        with listening(None):
            rule = fit_rule(train, recipe, cap, None, splitter)
        scores = rule.score.scorer(X)
        roc = test.scored(scores).roc()
        flagged = _rules_flag(recipe, rule, X, scores)
        points = np.array([flagged[test.codes == code].mean(axis=0) for code in (0, 1)])
        outcomes.append(_Outcome(float(roc.tpr_at(cap.limits[0].bound)), roc.auc, points))
    return outcomes


def _rules_flag(recipe: Recipe, rule: FittedRule, X: Array, scores: Floats) -> Bools:
    """For each test row, whether each of a method's rules flags it."""
    if isinstance(recipe, Single) and isinstance(recipe.learner, Pareto):
        feature_map, features = recipe.basis.features(rule.task.rows)
        mapped = feature_map(X)
        fits = [recipe.learner.fit(features, objective) for objective in _LADDER]
        return np.column_stack([fit.scorer(mapped) > (fit.suggested or 0.0) for fit in fits])

    # One direction: its rules are thresholds, spread over each class's training scores.
    sample = rule.task.sample
    training = rule.score.scorer(sample.X)
    levels = special.ndtr(np.linspace(-2.5, 2.5, 25))
    cuts = np.concatenate([np.quantile(training[sample.codes == code], levels) for code in (0, 1)])
    return scores[:, None] > cuts


def monotone_curve(points: Floats) -> Floats:
    """The rising least-squares fit to (fpr, tpr) points, on ``FPR_GRID``. Means of rates stay within [0, 1]."""
    from scipy.optimize import isotonic_regression  # Slow to import, and every command imports this module.

    fpr, place, counts = np.unique(points[0], return_inverse=True, return_counts=True)
    tpr = isotonic_regression(np.bincount(place, points[1]) / counts, weights=counts).x
    # Beyond the rules tried, only flagging nobody and everybody are known.
    return np.interp(FPR_GRID, [-1e-12, *fpr, 1 + 1e-12], [0, *tpr, 1])


def _result(name: str, outcomes: list[_Outcome], wins: float, behind: Estimate) -> MethodResult:
    def spread(values: list[float]) -> Spread:
        return Spread(float(np.mean(values)), float(np.std(values, ddof=1)))

    points = np.hstack([outcome.points for outcome in outcomes])
    low, high = np.quantile([monotone_curve(outcome.points) for outcome in outcomes], [0.1, 0.9], axis=0)
    shown = np.unique(points.round(4), axis=1)
    return MethodResult(
        name,
        spread([outcome.tpr for outcome in outcomes]),
        spread([outcome.auc for outcome in outcomes]),
        wins,
        trace(FPR_GRID, monotone_curve(points), low, high),
        trace(*shown[:, :: shown.shape[1] // 300 + 1]),
        behind,
    )
