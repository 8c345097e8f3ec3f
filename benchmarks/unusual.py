"""Rules from normal rows alone, beside an isolation forest; and how often their cap is broken."""

import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import IsolationForest

import rocfront as rf
from benchmarks.data import TEN_SETS, load, split, tpr_at
from benchmarks.timing import table

OTHERS = ["banknote", "breast_cancer_wisconsin", "adult", "ai4i", "bank", "hmeq", "taiwan_default", "telco"]
SPLITS, FITS = 5, 60


def one_set(data, name):
    """Mean tpr at 5% fpr: of the default, which holds rows out; of a fit to all the rows; and of the forest."""
    warnings.simplefilter("ignore")
    rates = []
    for seed in range(SPLITS):
        X, y, X_test, y_test = split(*load(data, name), seed)
        normal = X[y == 0]
        names = {f"x{place}": column for place, column in enumerate(normal.T)}
        test = {f"x{place}": column for place, column in enumerate(X_test.T)}
        fits = [rf.fit(names, normal_only=True, guarantee=guarantee) for guarantee in ("exact", "none")]
        scores = [model.decision_function(test, fill=True) for model in fits]
        scores.append(-IsolationForest(random_state=seed).fit(normal).score_samples(X_test))
        rates.append([100 * tpr_at(y_test, each, 0.05) for each in scores])
    return np.mean(rates, axis=0)


def broken(data, name):
    """The share of samples of 500 of a set's commoner class whose rule flags over 5% of all that class."""
    warnings.simplefilter("ignore")
    X, y = load(data, name)
    normal, rng = X[y == 0], np.random.default_rng(0)
    everyone = {f"x{place}": column for place, column in enumerate(normal.T)}
    shares = []
    for seed in range(FITS):
        drawn = rng.integers(len(normal), size=500)
        sample = {column: values[drawn] for column, values in everyone.items()}
        model = rf.fit(sample, normal_only=True, group="none", seed=seed)
        shares.append(np.mean(model.decision_function(everyone) > 0))
    return 100 * np.mean(np.array(shares) > 0.05)


def main(data):
    names = TEN_SETS + OTHERS
    rates = Parallel(2)(delayed(one_set)(data, name) for name in names)
    found = np.column_stack([rates, Parallel(2)(delayed(broken)(data, name) for name in names)])
    ten, others = found[: len(TEN_SETS)], found[len(TEN_SETS) :]
    titles = [*TEN_SETS, "**the ten sets**", *OTHERS, "**the others**"]
    lines = zip(titles, [*ten, ten.mean(axis=0), *others, others.mean(axis=0)], strict=True)
    header = ["tpr at 5% fpr", "rocfront", "With no rows held out", "IsolationForest", "Cap broken, %"]
    table(header, [[title, *(f"{value:.1f}" for value in values)] for title, values in lines])
