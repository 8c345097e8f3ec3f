"""The empirical trade-off: several methods' rules, fitted and tested on the same repeated 70/30 splits."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from msgspec import Struct
from scipy import special

from rocfront.analysis.assessment import FPR_GRID, trace
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
from rocfront.analysis.settings import recipes_for
from rocfront.analysis.study import Study
from rocfront.core.arrays import Array, Bools, Floats
from rocfront.core.errors import InputError, TooFewRowsError, whole
from rocfront.core.learners.pareto import Pareto
from rocfront.core.objectives import MaxFPR, MinTPR
from rocfront.core.progress import listening, tracked
from rocfront.core.recipes import Recipe
from rocfront.core.roc import ROUNDING, Roc
from rocfront.core.sample import Sample
from rocfront.core.splits import folds, stratified
from rocfront.core.threads import thread_map
from rocfront.core.training import train
from rocfront.core.validation import Data
from rocfront.model.record import Reading, Trace

DEFAULT_METHODS = ("pareto", "kernel", "lda", "logistic")
_MOST_ROWS = 10_000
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
    name: str
    tpr: Spread
    """Test tpr at the comparison's test fpr, of the score fitted for that cap."""
    auc: Spread
    wins: float
    """The share of splits on which it had the greatest tpr; ties are shared."""
    curve: Trace
    """The rising least-squares curve through all the points; the band holds 80% of the splits' own curves."""
    points: Trace


class Comparison(Struct, frozen=True, kw_only=True):
    """Every rate here is held-out."""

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
    runner: Runner, roles: Roles, methods: Sequence[str] | Mapping[str, Any] | None, splits: int, max_fpr: float
) -> Comparison:
    """A method is "name", "name:basis" or "kernel"; in a mapping, it may be a scikit-learn classifier."""
    methods = DEFAULT_METHODS if methods is None else methods
    if not (named := dict(methods) if isinstance(methods, Mapping) else {name: name for name in methods}):
        raise InputError("There is no method to compare. Name some, or leave the list out.")
    entrants = [_entrant(method, roles.seed) for method in named.values()]
    splits, study = whole("--splits", splits, 2), Study.of(runner, roles)
    data = study.data().subset(stratified(study.codes, study.units, _MOST_ROWS))
    if min(len(np.unique(data.keys[data.codes == code])) for code in (0, 1)) < 10:
        raise TooFewRowsError("A comparison takes 10 rows, or groups, of each class. Add rows.")
    work = thread_map(partial(_one_split, data, entrants, MaxFPR(max_fpr)), range(splits))
    outcomes = list(tracked(work, "Comparing", splits))
    reached = np.array([[outcome.tpr for outcome in split] for split in outcomes])
    best = reached == reached.max(axis=1, keepdims=True)
    wins = (best / best.sum(axis=1, keepdims=True)).mean(axis=0)
    results = [_result(name, [split[i] for split in outcomes], float(wins[i])) for i, name in enumerate(named)]
    return Comparison(
        methods=results,
        max_fpr=max_fpr,
        splits=splits,
        seed=roles.seed,
        rows=len(data),
        positive=study.labels.texts[1],
        reading=study.reading,
    )


def _entrant(method: Any, seed: int) -> Any:
    if isinstance(method, str):
        name, _, basis = ("pareto:kernel" if method == "kernel" else method).partition(":")
        return recipes_for(name, basis or "linear", seed)
    if not hasattr(method, "fit") or not (hasattr(method, "decision_function") or hasattr(method, "predict_proba")):
        raise InputError(
            f"A method is a name, or a classifier with decision_function or predict_proba; got {method!r}."
        )
    return method


def _one_split(data: Data, entrants: list[Any], cap: MaxFPR, split: int) -> list[_Outcome]:
    test = np.isin(folds(data.codes, data.keys, 10, salt=split + 1), (1, 4, 7))
    train_rows = np.flatnonzero(~test)
    X = data.prepare(train_rows)
    rows, outcomes = Sample(X[~test], data.codes[~test]), []
    for entrant in entrants:
        with listening(None):
            scores = _scores(entrant, rows, Data.of(rows.X, rows.codes, data.keys[~test]), X, cap)
        if isinstance(entrant, list) and len(entrant) == 1 and isinstance(entrant[0].learner, Pareto):
            flagged = _frontier_decisions(entrant[0], rows, X[test])
        else:  # One direction: its rules are thresholds, spread over each class's training scores.
            levels = special.ndtr(np.linspace(-2.5, 2.5, 25))
            cuts = np.concatenate([np.quantile(scores[~test][rows.codes == code], levels) for code in (0, 1)])
            flagged = scores[test, None] > cuts
        roc = Roc.of(scores[test], data.codes[test], resolution=ROUNDING)
        points = np.array([flagged[data.codes[test] == code].mean(axis=0) for code in (0, 1)])
        outcomes.append(_Outcome(float(roc.tpr_at(cap.rate)), roc.auc, points))
    return outcomes


def _scores(entrant: Any, rows: Sample, data: Data, X: Array, cap: MaxFPR) -> Floats:
    if isinstance(entrant, list):
        return (entrant[0].fit(rows, cap) if len(entrant) == 1 else train(entrant, rows, data, cap).fit).scorer(X)
    fitted = copy.deepcopy(entrant).fit(rows.X, rows.codes)
    return fitted.decision_function(X) if hasattr(fitted, "decision_function") else fitted.predict_proba(X)[:, 1]


def _frontier_decisions(recipe: Recipe, rows: Sample, X: Array) -> Bools:
    feature_map, features = recipe.basis.features(rows)
    mapped = feature_map(X)
    return np.column_stack([recipe.learner.fit(features, objective).scorer(mapped) > 0 for objective in _LADDER])


def monotone_curve(points: Floats) -> Floats:
    """The rising least-squares fit to (fpr, tpr) points, on ``FPR_GRID``. Means of rates stay within [0, 1]."""
    from scipy.optimize import isotonic_regression  # Slow to import, and every command imports this module.

    fpr, place, counts = np.unique(points[0], return_inverse=True, return_counts=True)
    tpr = isotonic_regression(np.bincount(place, points[1]) / counts, weights=counts).x
    # Beyond the rules tried, only flagging nobody and everybody are known.
    return np.interp(FPR_GRID, [-1e-12, *fpr, 1 + 1e-12], [0, *tpr, 1])


def _result(name: str, outcomes: list[_Outcome], wins: float) -> MethodResult:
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
    )
