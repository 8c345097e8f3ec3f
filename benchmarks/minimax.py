"""The Chebyshev rules (MPM, biased MPM and MEMPM) beside linear and RBF SVMs, on the same splits."""

import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import rocfront as rf
from benchmarks.data import TEN_SETS, load, split, tpr_at
from benchmarks.timing import table

SETS = [*TEN_SETS, "banknote", "breast_cancer_wisconsin"]
SPLITS, CAP = 10, 0.3


def one_split(data, name, seed):
    """For linear and then kernel rules: accuracies, the MPM's bound, and the biased MPM beside the SVM."""
    warnings.simplefilter("ignore")
    X, y, X_test, y_test = split(*load(data, name), seed)

    def rates(model):
        flagged = model.predict(X_test)
        return flagged[y_test == 0].mean(), flagged[y_test == 1].mean()

    results = []
    for kind, peer in ((rf.ParetoClassifier, LinearSVC()), (rf.KernelParetoClassifier, SVC())):
        mpm, svm = (
            kind(rf.Minimax(), rates="chebyshev", threshold="model").fit(X, y),
            make_pipeline(StandardScaler(), peer).fit(X, y),
        )
        accuracies = [model.score(X_test, y_test) for model in (mpm, mpm.with_objective(rf.MinCost()), svm)]
        fpr, tpr = rates(mpm)
        bound = [mpm.rule_.tpr, min(1 - fpr, tpr)]
        try:
            fpr, tpr = rates(mpm.with_objective(rf.MaxFPR(CAP)))
            biased = [fpr, tpr, tpr_at(y_test, svm.decision_function(X_test), fpr)]
        except rf.InputError:
            biased = [np.nan] * 3
        results.append([*accuracies, *bound, *biased])
    return results


def main(data):
    runs = Parallel(2)(delayed(one_split)(data, name, seed) for name in SETS for seed in range(SPLITS))
    means = np.reshape(runs, (len(SETS), SPLITS, 2, -1)).mean(axis=1)
    means = np.concatenate([means, np.nanmean(means, axis=0, keepdims=True)])
    for title, columns, header in (
        ("Test accuracy", slice(3), ["MPM", "MEMPM", "linear SVM", "kernel MPM", "kernel MEMPM", "RBF SVM"]),
        ("Worse class's rate", slice(3, 5), ["MPM: bound", "test", "kernel MPM: bound", "test"]),
        (f"Cap {CAP:.0%}", slice(5, 8), ["biased MPM: fpr", "tpr", "linear SVM", "kernel: fpr", "tpr", "RBF SVM"]),
    ):
        cells = [["refused" if np.isnan(v) else f"{v:.3f}" for v in row[:, columns].ravel()] for row in means]
        table([title, *header], [[name, *row] for name, row in zip([*SETS, "**mean**"], cells, strict=True)])
