"""Data and independent calculations that several tests share."""

import numpy as np
from scipy import stats

import rocfront as rf


def random_moments(seed, d=5, apart=1.0):
    """Two classes with unrelated covariances."""
    rng = np.random.default_rng(seed)

    def one(mean):
        root = rng.normal(size=(d, d + 3)) * rng.uniform(0.3, 1.5, size=(d, 1))
        return rf.Moments(mean, root @ root.T / (d + 3))

    return one(np.zeros(d)), one(apart * rng.normal(size=d) / np.sqrt(d))


def gaussian_rows(seed=0, n=400, d=4, apart=2.0, prevalence=0.4):
    """Rows from ``random_moments``, and labels 0 and 1."""
    rng = np.random.default_rng(seed + 1000)
    y = (rng.random(n) < prevalence).astype(int)
    draws = [rng.multivariate_normal(m.mean, m.covariance, n) for m in random_moments(seed, d, apart)]
    return np.where(y[:, None], draws[1], draws[0]), y


def gaussian_rates(negative, positive, coef, intercept):
    """(tnr, tpr) of a linear rule, straight from the definition."""
    below = [
        stats.norm.cdf(0, m.mean @ coef + intercept, np.sqrt(coef @ m.covariance @ coef)) for m in (negative, positive)
    ]
    return below[0], 1 - below[1]


def two_classes(negatives, positives):
    """One column from two lists of values."""
    X = np.array([*negatives, *positives], dtype=float)[:, None]
    return X, np.repeat([0, 1], [len(negatives), len(positives)])


def ionosphere():
    """The embedded data, with True for "bad"."""
    from rocfront.datasets import ionosphere_path

    cells = np.loadtxt(ionosphere_path(), delimiter=",", skiprows=1, dtype=str)
    return cells[:, :-1].astype(float), cells[:, -1] == "bad"
