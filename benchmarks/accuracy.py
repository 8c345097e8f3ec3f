"""Test tpr at a fixed test fpr on the ten sets, beside scikit-learn's classifiers on the same splits."""

import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import rocfront as rf
from benchmarks.data import TEN_SETS, load, split, tpr_at
from benchmarks.timing import table

CAPS = (0.05, 0.01)
SVM_GRID = {"C": [0.3, 3, 30], "gamma": [0.25, 1, 4]}  # gamma is in units of 1 / columns.


def tuned(estimator, grid):
    return GridSearchCV(estimator, grid, scoring=make_scorer(tpr_at, response_method="decision_function", cap=0.05))


def svm_search(columns):
    return tuned(SVC(), {**SVM_GRID, "gamma": np.divide(SVM_GRID["gamma"], columns)})


def peers():
    logistic = LogisticRegression(max_iter=2000)
    return {
        "Logistic": logistic,
        "Logistic, tuned": tuned(logistic, {"C": np.geomspace(0.01, 100, 5)}),
        "RBF SVM": SVC(),
    }


def one_split(data, name, seed):
    """{(method, cap): test tpr at that test fpr}, and {method: the delivered rule's own test (fpr, tpr)}."""
    warnings.simplefilter("ignore")
    X, y, X_test, y_test = split(*load(data, name), seed)
    scale, reached, delivered = StandardScaler().fit(X).transform, {}, {}
    for method, peer in peers().items():
        scores = clone(peer).fit(scale(X), y).decision_function(scale(X_test))
        reached |= {(method, cap): tpr_at(y_test, scores, cap) for cap in CAPS}
    for cap in CAPS:
        for basis in ("linear", "spline"):
            model = rf.AutoClassifier(rf.MaxFPR(cap), basis=basis, threshold="model").fit(X, y)
            reached[f"rocfront {basis}", cap] = tpr_at(y_test, model.decision_function(X_test), cap)
    for guarantee in ("none", "cross-validated", "exact"):
        model = rf.CertifiedClassifier(rf.AutoClassifier(basis="linear"), guarantee=guarantee)
        flagged = model.fit(X, y).predict(X_test)
        delivered[guarantee] = flagged[y_test == 0].mean(), flagged[y_test == 1].mean()
    return reached, delivered


def main(data):
    runs = Parallel(2)(delayed(one_split)(data, name, seed) for name in TEN_SETS for seed in range(5))
    methods = list(dict.fromkeys(method for method, _ in runs[0][0]))
    for cap in CAPS:
        means = np.array([[run[0][method, cap] for method in methods] for run in runs]).reshape(10, 5, -1).mean(axis=1)
        rows = zip([*TEN_SETS, "**mean**"], [*means, means.mean(axis=0)], strict=True)
        table([f"tpr at {cap:.0%} fpr", *methods], [[name, *(f"{v:.3f}" for v in row)] for name, row in rows])
    rates = np.array([list(run[1].values()) for run in runs]).reshape(10, 5, 3, 2).mean(axis=1)
    rows = zip([*TEN_SETS, "**mean**"], [*rates, rates.mean(axis=0)], strict=True)
    table(["Test fpr / tpr", *runs[0][1]], [[name, *(f"{f:.3f} / {t:.3f}" for f, t in row)] for name, row in rows])
