"""The scorecard beside optbinning's, and three columns beside the lasso's three."""

import time
import warnings

import numpy as np
from joblib import Parallel, delayed
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import l1_min_c

import rocfront as rf
from benchmarks.data import BUSINESS_TABLES, TEN_SETS, load, load_table, split, text_columns, tpr_at
from benchmarks.timing import table

SPLITS = 5
OTHER_NUMERIC_SETS = ["banknote", "breast_cancer_wisconsin", "ai4i", "taiwan_default"]


def cards(data, name, seed):
    """For ours and then the peer's: tpr, lines, and CPU seconds. For ours, also the odds' scale, and thinner bands."""
    warnings.simplefilter("ignore")
    X, y, X_test, y_test = split(*load_table(data, name), seed)
    rf.fit(X[:300], y[:300], basis="scorecard")  # The first fit also imports.
    start = time.process_time()
    ours = rf.fit(X, y, basis="scorecard", max_fpr=0.05, guarantee="none")
    seconds = time.process_time() - start
    points = ours.decision_function(X_test, fill=True)
    doubling = np.log(2) * 20 / LogisticRegression(C=1e6).fit(points[:, None] / 20, y_test).coef_[0, 0]
    results = [tpr_at(y_test, points, 0.05), ours.export("scorecard").count("\n") - 1, seconds, doubling]
    thin = rf.fit(X, y, basis="scorecard", max_fpr=0.05, guarantee="none", min_band=0.02)
    results += [
        tpr_at(y_test, thin.decision_function(X_test, fill=True), 0.05),
        thin.export("scorecard").count("\n") - 1,
    ]

    plain = dict.fromkeys(text_columns(X), object)
    start = time.process_time()
    binning = BinningProcess(list(X), categorical_variables=list(plain))
    scaling = {"pdo": 20, "odds": 1, "scorecard_points": 500}
    peer = Scorecard(binning, LogisticRegression(max_iter=1000), "pdo_odds", scaling, rounding=True)
    peer.fit(X.astype(plain), y, metric_missing="empirical")
    seconds = time.process_time() - start
    lines = np.count_nonzero(peer.table("detailed")["Count"])
    return [*results, tpr_at(y_test, -peer.score(X_test.astype(plain)), 0.05), lines, seconds]


def lasso_columns(X, y, count):
    """The first columns to enter the lasso's path."""
    for C in l1_min_c(X, y, loss="log") * np.geomspace(1, 1000, 150):
        coef = LogisticRegression(C=C, l1_ratio=1, solver="liblinear", random_state=0).fit(X, y).coef_[0]
        if np.count_nonzero(coef) >= count:
            break
    return np.argsort(-np.abs(coef))[:count]


def three_columns(data, name, seed):
    warnings.simplefilter("ignore")
    X, y, X_test, y_test = split(*load(data, name), seed)
    ours = (
        rf.AutoClassifier(rf.MaxFPR(0.05), basis="linear", max_columns=3, threshold="model")
        .fit(X, y)
        .decision_function(X_test)
    )
    scale = StandardScaler().fit(X).transform
    chosen = lasso_columns(scale(X), y, 3)
    peer = LogisticRegression().fit(scale(X)[:, chosen], y).decision_function(scale(X_test)[:, chosen])
    return tpr_at(y_test, ours, 0.05), tpr_at(y_test, peer, 0.05)


def means(function, data, names, splits):
    runs = Parallel(2)(delayed(function)(data, name, seed) for name in names for seed in range(splits))
    return np.reshape(runs, (len(names), splits, -1)).mean(axis=1)


def main(data):
    found = means(cards, data, BUSINESS_TABLES, SPLITS)
    rows = zip([*BUSINESS_TABLES, "**mean**"], [*found, found.mean(axis=0)], strict=True)
    styles = (".1%", ".0f", ".2f", ".1f", ".1%", ".0f", ".1%", ".0f", ".2f")
    header = [
        "Scorecard",
        "tpr",
        "lines",
        "CPU s",
        "20 points are",
        "2% bands: tpr",
        "lines",
        "optbinning: tpr",
        "lines",
        "CPU s",
    ]
    table(header, [[name, *map(format, row, styles)] for name, row in rows])

    rows = []
    for title, names in (("the ten sets", TEN_SETS), ("the others", OTHER_NUMERIC_SETS)):
        found = means(three_columns, data, names, 2 * SPLITS)
        rows += zip([*names, f"**{title}**"], [*found, found.mean(axis=0)], strict=True)
    table(
        ["Three columns", "rocfront", "Logistic on the lasso's"],
        [[name, *(f"{v:.1%}" for v in row)] for name, row in rows],
    )
