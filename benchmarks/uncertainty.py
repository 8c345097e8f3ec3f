"""How often a Gaussian 5% cap breaks on Gaussian rows, only because the moments are estimated."""

import numpy as np

import rocfront as rf
from benchmarks.timing import table

RUNS = 500


def measure(d, n):
    rng = np.random.default_rng(0)
    classes = [
        rf.Moments(np.zeros(d), np.eye(d)),
        rf.Moments(np.full(d, 3 / np.sqrt(d)), np.diag(np.linspace(0.5, 3, d))),
    ]
    truth, cap, results = rf.Frontier(*classes), rf.MaxFPR(0.05), []
    for _ in range(RUNS):
        sample = [rf.Moments.from_samples(rng.multivariate_normal(m.mean, m.covariance, n)) for m in classes]
        for uncertainty in (None, rf.Uncertainty(confidence=0.95)):
            rule = rf.Frontier(*sample, uncertainty=uncertainty).select(cap)
            true = truth.evaluate(rule.coef, rule.intercept)
            results.append([true.fpr > cap.rate, true.tpr])
    means = np.reshape(results, (RUNS, 4)).mean(axis=0)
    return [f"{d} x {n:,}", *(f"{value:.1%}" for value in (*means, truth.select(cap).tpr))]


def main():
    header = ["Columns x rows a class", "Plain: broke", "tpr", "95% confidence: broke", "tpr", "Best possible tpr"]
    table(header, [measure(d, n) for d in (5, 20) for n in (100, 1000, 10_000)])
