"""How often a 5% cap at 95% confidence breaks, with a data set as the population, beside MAPIE."""

import warnings

import numpy as np
from joblib import Parallel, delayed
from mapie.risk_control import BinaryClassificationController
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rocfront as rf
from benchmarks.data import load
from benchmarks.timing import table

RUNS = 200


def mapie(X, y, population):
    half = len(y) // 2
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)).fit(X[:half], y[:half])
    controller = BinaryClassificationController(
        model.predict_proba,
        "fpr",
        0.05,
        confidence_level=0.95,
        list_predict_params=special.expit(np.linspace(-5, 30, 351)),
        fwer_method="fixed_sequence",
    )
    controller.calibrate(X[half:], y[half:])
    return np.zeros(len(population), int) if controller.best_predict_param is None else controller.predict(population)


def one_sample(X, y, size, seed):
    """For each method: whether the cap broke, the true tpr, and whether the stated interval holds it."""
    warnings.simplefilter("ignore")
    drawn, results = np.random.default_rng(seed).integers(len(y), size=size), []
    for guarantee in ("exact", "cross-validated", None):
        if guarantee:
            model = rf.CertifiedClassifier(rf.AutoClassifier(basis="linear"), guarantee=guarantee).fit(
                X[drawn], y[drawn]
            )
        flagged = model.predict(X) if guarantee else mapie(X[drawn], y[drawn], X)
        tpr, stated = flagged[y == 1].mean(), model.certificate_.other
        results.append([flagged[y == 0].mean() > 0.05, tpr, stated.low <= tpr <= stated.high if guarantee else np.nan])
    return results


def main(data):
    names, means = [], []
    for name in ("magic", "phoneme", "spambase"):
        X, y = load(data, name)
        for size in (500, 2000):
            names.append(f"{name}, {size:,}")
            means.append(np.mean(Parallel(2)(delayed(one_sample)(X, y, size, seed) for seed in range(RUNS)), axis=0))
    table(
        [
            "Population, rows",
            "exact: broke",
            "tpr",
            "covered",
            "cross-validated: broke",
            "tpr",
            "covered",
            "MAPIE: broke",
            "tpr",
        ],
        [
            [name, *(f"{value:.1%}" for value in mean.ravel()[:-1])]
            for name, mean in zip([*names, "**mean**"], [*means, np.mean(means, axis=0)], strict=True)
        ],
    )
