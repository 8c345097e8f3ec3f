"""Fitting 1,000,000 x 50 rows in memory."""

import tracemalloc
import warnings

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

import rocfront as rf
from benchmarks.timing import best_time, peer_time, table


def correlated_rows(n=1_000_000, d=50):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) @ np.linalg.cholesky(0.9 ** np.abs(np.subtract.outer(*[np.arange(d)] * 2))).T
    return X, (X @ rng.normal(size=d) / 4 + rng.logistic(size=n) > 0.5).astype(int)


def moments(X, y):
    def fit():
        rf.ParetoClassifier(rf.MaxFPR(0.05), threshold="model").fit(X, y)

    ours, product = best_time(fit, 10), peer_time(lambda: X.T @ X, 10)
    lda = min(peer_time(lambda s=s: LinearDiscriminantAnalysis(solver=s).fit(X, y), 2) for s in ("lsqr", "eigen"))
    lda = min(lda, peer_time(lambda: LinearDiscriminantAnalysis().fit(X, y), 1))
    tracemalloc.start()
    fit()
    extra = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    table(
        ["ParetoClassifier.fit", "X.T @ X", "Ratio", "Fastest LDA", "Faster", "Extra memory"],
        [
            [
                f"{ours * 1e3:.0f} ms",
                f"{product * 1e3:.0f} ms",
                f"{ours / product:.2f}x",
                f"{lda * 1e3:.0f} ms",
                f"{lda / ours:.1f}x",
                f"{extra / 1e6:.0f} MB",
            ]
        ],
    )


def logistic(X, y):
    """Each scikit-learn solver gets the loosest tolerance at which its coefficients are right to 1e-4."""
    ours = best_time(lambda: rf.LogisticClassifier().fit(X, y), 3)
    exact = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(X, y).coef_
    rows = [["LogisticClassifier", f"{np.abs(rf.LogisticClassifier().fit(X, y).coef_ - exact).max():.0e}", ours]]
    for solver in ("newton-cholesky", "lbfgs", "newton-cg"):
        for tolerance in 10.0 ** np.arange(-3, -10, -1):
            peer = LogisticRegression(C=np.inf, solver=solver, tol=tolerance, max_iter=1000)
            if (error := np.abs(peer.fit(X, y).coef_ - exact).max()) < 1e-4:
                break
        rows.append([solver, f"{error:.0e}", peer_time(lambda p=peer: p.fit(X, y), 1)])
    table(
        ["Solver", "Coefficient error", "Time", "Ratio"], [[*row, f"{t:.2f} s", f"{t / ours:.1f}x"] for *row, t in rows]
    )


def kernel():
    X, y = correlated_rows(100_000, 20)
    tracemalloc.start()
    seconds = best_time(lambda: rf.KernelParetoClassifier().fit(X, y).predict(X), 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    table(
        ["KernelParetoClassifier, 100,000 x 20: fit and predict", "Extra memory"],
        [[f"{seconds:.1f} s", f"{peak / 1e6:.0f} MB"]],
    )


def main():
    warnings.simplefilter("ignore")
    rows = correlated_rows()
    moments(*rows)
    logistic(*rows)
    kernel()
