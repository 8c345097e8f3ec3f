"""Small studies: the rates that are stated at Youden's cut-off, and one strong marker among ten weak ones."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import rocfront as rf
from benchmarks.data import tpr_at
from benchmarks.timing import table

MARKERS = {
    "Normal, AUC 0.64": lambda z, y: z + 0.5 * y,
    "Normal, AUC 0.80": lambda z, y: z + 1.2 * y,
    "Normal, AUC 0.92": lambda z, y: z + 2.0 * y,
    "Skewed, and wider in the ill": lambda z, y: np.exp(z * (1 + y) + 1.5 * y),
    "Five grades": lambda z, y: np.digitize(z + 1.2 * y, [-0.3, 0.3, 0.9, 1.5]),
}
STUDIES, PANELS = 300, 60


def youden_errors(name, seed):
    """Counted and then stated, each for tpr and tnr: the rate less the truth at the chosen cut-off."""
    rng = np.random.default_rng(seed)
    y, y_new = np.repeat([0, 1], 30), np.repeat([0, 1], 20_000)
    x, x_new = (MARKERS[name](rng.normal(size=len(labels)), labels) for labels in (y, y_new))
    found = rf.markers({"x": x}, y, group="none").markers["x"]

    def rates(values, labels):
        is_right = ((values > found.youden.value) != found.low_is_positive) == labels
        return np.array([is_right[labels == 1].mean(), is_right[labels == 0].mean()])

    truth = rates(x_new, y_new)
    covers = found.tpr.low <= truth[0] <= found.tpr.high
    return [*(rates(x, y) - truth), *([found.tpr.value, found.tnr.value] - truth), covers]


def panel(strong, weak, is_skewed, seed):
    """The tpr at 5% fpr on new rows: of the default, of the linear panel, and of the strong marker alone."""
    rng = np.random.default_rng(seed)

    def study(n):
        y = (rng.random(n) < 0.4).astype(int)
        X = rng.normal(size=(n, 11)) + np.outer(y, [strong, *[weak] * 10])
        return pd.DataFrame(np.exp(X) if is_skewed else X).add_prefix("m"), y

    (X, y), (X_new, y_new) = study(100), study(10_000)
    fits = [rf.fit(X, y, max_fpr=0.05, guarantee="none", basis=basis) for basis in ("auto", "linear")]
    return [tpr_at(y_new, scores, 0.05) for scores in (*(fit.decision_function(X_new) for fit in fits), X_new.m0)]


def quietly(function, *arguments):
    warnings.simplefilter("ignore")
    return function(*arguments)


def mean_of(function, arguments, runs):
    return np.mean(Parallel(2)(delayed(quietly)(function, *arguments, seed) for seed in range(runs)), axis=0)


def main():
    rows = []
    for name in MARKERS:
        *errors, coverage = mean_of(youden_errors, [name], STUDIES)
        rows.append([name, *(f"{100 * error:+.1f}" for error in errors), f"{coverage:.0%}"])
    table(["Marker", "Counted: tpr", "tnr", "Stated: tpr", "tnr", "tpr's interval covers"], rows)

    rows = []
    for strong, weak, is_skewed in [
        (1.5, 0.0, False),
        (1.5, 0.2, False),
        (1.5, 0.2, True),
        (1.2, 0.2, False),
        (0.6, 0.6, False),
    ]:
        found = mean_of(panel, [strong, weak, is_skewed], PANELS)
        rows.append([f"{strong:g} and {weak:g}{', skewed' * is_skewed}", *(f"{tpr:.1%}" for tpr in found)])
    table(["Shift of one marker, and of ten", "The default", "`--basis linear`", "That marker alone"], rows)
