"""Fitting 1,000,000 x 50 rows in memory."""

import tracemalloc

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import rocfront as rf
from benchmarks.timing import best_time, peer_time, table


def correlated_rows(n=1_000_000, d=50):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) @ np.linalg.cholesky(0.9 ** np.abs(np.subtract.outer(*[np.arange(d)] * 2))).T
    return X, (X @ rng.normal(size=d) / 4 + rng.logistic(size=n) > 0.5).astype(int)


def moments(X, y):
    def fit():
        rf.ParetoClassifier(rf.MaxFPR(0.05)).fit(X, y)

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


if __name__ == "__main__":
    moments(*correlated_rows())
