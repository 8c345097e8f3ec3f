"""What else the user might ask for: logarithms or trees; and what their directions cost."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from rocfront.analysis.rivals import out_of_fold
from rocfront.core.decisions.paired import auc_difference, tpr_difference
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.wording import rate
from rocfront.core.learning.bases.basis import LinearBasis
from rocfront.core.learning.bases.spline import SplineBasis
from rocfront.core.learning.boosting import lightgbm_problem
from rocfront.core.learning.fit_rule import FittedRule
from rocfront.core.learning.learners.penalised import Ridged
from rocfront.core.learning.recipe import Recipe, Single
from rocfront.core.learning.recipes import recipe_for
from rocfront.core.learning.splitters import Splitter
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Separable
from rocfront.tables.encoding import Encoding, NumericColumn
from rocfront.tables.frame import Frame, Levels
from rocfront.tables.names import listed

_ROWS_FOR_A_TRIAL = 4000
_MOST_FEATURES_FOR_A_TRIAL = 300
_SKEWED = 3.0
_CLEAR_GAIN = 0.03
_CLEAR_COST = 0.005


def skew_hint(frame: Frame, encoding: Encoding) -> list[str]:
    """Name the rule's columns whose logarithms are far more even than they are."""
    skewed = []
    for column in encoding.columns:
        cells = frame[column.name]
        if not isinstance(column, NumericColumn) or column.log_floor is not None or isinstance(cells, Levels):
            continue
        values = cells[:: len(cells) // 5000 + 1]
        values = values[~np.isnan(values)]
        if (values < 0).any():
            continue
        positive = values[values > 0]
        if len(positive) > 20 and _skewness(values) > _SKEWED and abs(_skewness(np.log(positive))) < _SKEWED / 2:
            skewed.append(column.name)
    if not skewed:
        return []
    way_out = f"A linear rule often does better on logarithms: try --log {shlex.quote(skewed[0])}."
    return [f"Strongly skewed: {listed(skewed, 4)}. {way_out}"]


def _skewness(values: Floats) -> float:
    centred = (values - values.mean()) / (np.ptp(values) or 1.0)
    return float(np.mean(centred**3) / max(np.mean(centred**2), 1e-100) ** 1.5)


def trees_hint(rule: FittedRule, recipe: Recipe, splitter: Splitter, seed: int) -> list[str]:
    """Try trees beside the rule's own recipe, on the same folds of a bounded sample."""
    task = rule.task
    if lightgbm_problem() or task.fitting.weights is not None or len(task.layout.signs) > _MOST_FEATURES_FOR_A_TRIAL:
        return []
    own, trees = (
        out_of_fold(each, rule, splitter, _ROWS_FOR_A_TRIAL) for each in (recipe, recipe_for("auto", "trees", seed))
    )
    if own is None or trees is None or rule.judgement is None:
        return []

    fpr = max(rule.judgement.fpr.value, 10 / own.rows.totals[0])
    difference = tpr_difference(trees.rows, own.rows.scores, fpr)
    if difference.value < _CLEAR_GAIN or difference.low <= 0:
        return []
    return [
        f"Trees would catch clearly more: about {100 * difference.value:.0f} points more of the positives at an fpr of "
        f"{rate(fpr)}, cross-validated on {len(own.rows):,} rows. Try --basis trees, which still exports to SQL."
    ]


def directions_cost(rule: FittedRule, names: Sequence[str], splitter: Splitter) -> list[str]:
    """Warn if the rows disagree with a direction, and say what keeping it costs."""
    task = rule.task
    signs = task.layout.signs
    if not signs.any():
        return []
    is_linear = isinstance(rule.fit.scorer, Linear)
    plain = (
        Single(LinearBasis(), Ridged((1.0,))) if is_linear else Single(SplineBasis(), Ridged((3.0,), standardize=False))
    )
    held = out_of_fold(plain, rule, splitter, _ROWS_FOR_A_TRIAL)
    free = out_of_fold(plain, rule, splitter, _ROWS_FOR_A_TRIAL, keeps_signs=False)
    if held is None or free is None:
        return []
    cost = auc_difference(free.rows, held.rows.scores)
    if cost.value < _CLEAR_COST or cost.low <= 0:
        return []

    # The culprits are the columns whose free terms go the other way the furthest.
    X = task.tried_rows.X
    terms = cast(Separable, plain.fit(task.tried_rows, task.aim, replace(task.layout, signs=0 * signs)).form).terms(X)
    against = {}
    for feature in np.flatnonzero(signs).tolist():
        rising = terms[np.argsort(signs[feature] * X[:, feature]), feature]
        against[names[feature]] = float(np.mean(np.maximum.accumulate(rising) - rising))
    culprits = [name for name, fall in against.items() if fall >= max(against.values()) / 3]
    return [
        f"The rows disagree with --monotone for {listed(culprits)}. Keeping the direction costs about "
        f"{cost.value:.3f} of AUC ({free.auc.value:.3f} without it, cross-validated)."
    ]
