"""100 points of the frontier, with coefficients: one factorisation against a cone program per point."""

import cvxpy as cp
import numpy as np
from scipy.special import ndtr

import rocfront as rf
from benchmarks.timing import best_time, peer_time, table


def measure(d):
    rng = np.random.default_rng(d)
    covariances = [np.cov(rng.normal(size=(d, d)) @ rng.normal(size=(d, 5 * d))) / d + 0.1 * np.eye(d) for _ in "np"]
    means = [np.zeros(d), rng.normal(size=d) * 1.5 / np.sqrt(d)]
    classes = [rf.Moments(*pair) for pair in zip(means, covariances, strict=True)]

    a, ratio = cp.Variable(d), cp.Parameter(nonneg=True)
    spread = [cp.norm(np.linalg.cholesky(covariance).T @ a) for covariance in covariances]
    program = cp.Problem(cp.Minimize(spread[1] + ratio * spread[0]), [means[1] @ a == 1])

    def resolve():
        for ratio.value in np.geomspace(0.05, 20, 100):
            program.solve(cp.CLARABEL)

    def from_arrays():
        return rf.Frontier(*map(rf.Moments, means, covariances)).curve(100)

    theirs = peer_time(resolve, repeats=3 if d < 100 else 1)
    assert abs(ndtr(1 / program.value) - rf.Frontier(*classes).select(rf.Tradeoff(20)).tpr) < 1e-6
    ours, checked = best_time(lambda: rf.Frontier(*classes).curve(100), 200), best_time(from_arrays, 200)
    return (
        d,
        f"{theirs * 1e3:.0f} ms",
        f"{ours * 1e3:.2f} ms",
        f"{theirs / ours:.0f}x",
        f"{theirs / checked:.0f}x",
    )


def main():
    table(["Features", "cvxpy + Clarabel", "rocfront", "Faster", "With input checks"], map(measure, (34, 200)))
