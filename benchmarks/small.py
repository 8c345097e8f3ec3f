"""Far more columns than rows: colon, 62 x 2,000."""

import warnings

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import rocfront as rf
from benchmarks.data import load, split
from benchmarks.timing import best_time, table

METHODS = {
    "Pareto": rf.ParetoClassifier(),
    "Pareto, no shrinkage": rf.ParetoClassifier(shrinkage=0),
    "MPM": rf.ParetoClassifier(rf.Minimax(), rates="chebyshev"),
    "Kernel Pareto": rf.KernelParetoClassifier(),
    "Fisher": rf.LinearDiscriminant(),
    "Auto": rf.AutoClassifier(basis="linear"),
    "Linear SVM": make_pipeline(StandardScaler(), SVC(kernel="linear")),
    "RBF SVM": make_pipeline(StandardScaler(), SVC()),
}


def main(data):
    warnings.simplefilter("ignore")
    everything, rows = load(data, "colon"), []
    for name, model in METHODS.items():
        results = []
        for X, y, X_test, y_test in (split(*everything, seed) for seed in range(50)):
            scores, rule = model.fit(X, y).decision_function(X_test), getattr(model, "rule_", None)
            believed = np.nan if rule is None else y.mean() * rule.tpr + (1 - y.mean()) * rule.tnr
            results.append([np.mean((scores > 0) == y_test), roc_auc_score(y_test, scores), believed])
        seconds = best_time(lambda m=model: m.fit(*everything), 3)
        rows.append(
            [name, *("" if np.isnan(v) else f"{v:.3f}" for v in np.mean(results, 0)), f"{seconds * 1e3:.0f} ms"]
        )
    table(["Method", "Test accuracy", "Test AUC", "Model accuracy", "Fit to all 62 rows"], rows)
