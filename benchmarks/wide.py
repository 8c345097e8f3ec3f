"""The default fit on wide tables of correlated normal columns, beside a cross-validated logistic regression."""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score

import rocfront as rf
from benchmarks.timing import best_time, peer_time, table


def one_shape(rows, columns):
    rng = np.random.default_rng(0)
    y = rng.random(rows + 2000) < 0.4
    X = rng.normal(size=(len(y), columns)) + 0.7 * rng.normal(size=(len(y), 1))
    X[:, :40] += 0.35 * y[:, None]
    train = X[:rows], y[:rows]
    fits = {
        "LogisticRegressionCV": lambda: LogisticRegressionCV().fit(*train),
        "AutoClassifier": lambda: rf.AutoClassifier(rf.MaxFPR(0.05)).fit(*train),
        "rf.fit": lambda: rf.fit(*train, max_fpr=0.05, guarantee="none"),
        "rf.fit, lda": lambda: rf.fit(*train, method="lda"),
    }
    peer = peer_time(fits["LogisticRegressionCV"], 1)
    for name, fit in fits.items():
        seconds = peer if name == "LogisticRegressionCV" else best_time(fit, 1)
        area = roc_auc_score(y[rows:], fit().decision_function(X[rows:]))
        yield [f"{rows:,} x {columns:,}", name, f"{seconds:.1f} s", f"{seconds / peer:.1f}x", f"{area:.3f}"]


def main():
    warnings.simplefilter("ignore")
    table(["Shape", "Fit", "Time", "Ratio", "Test AUC"], [*one_shape(1000, 1000), *one_shape(300, 4000)])
