"""Every stated figure against the saved rule's true one, on tables from known populations."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rocfront as rf
from benchmarks.populations import AWKWARD, KINDS, draw
from benchmarks.timing import table

RUNS = 30
FRESH_ROWS = 30_000
GROWTH = {"sensor": 10, "quick sensor": 3, "patients": 3, "unnamed people": 3, "copies": 4}
DEFAULT = {"max_fpr": 0.05}
VARIANTS = {
    "least error": {},
    "costs": {"cost_fn": 5},
    "minimax": {"minimax": True},
    "floor": {"min_tpr": 0.8},
    "precision": {"min_precision": 0.6},
    "npv": {"min_npv": 0.8},
    "budget": {"max_flagged": 0.2},
    "grey zone": {"max_fpr": 0.1, "min_tpr": 0.85},
    **{guarantee: DEFAULT | {"guarantee": guarantee} for guarantee in ("cross-validated", "average", "none")},
    **{
        method: DEFAULT | {"method": method, "guarantee": "none"}
        for method in ("pareto", "smoothed", "lda", "qda", "logistic", "least-squares", "adaline")
    },
    **{basis: DEFAULT | {"basis": basis} for basis in ("linear", "spline", "scorecard", "trees", "kernel")},
    "three columns": DEFAULT | {"max_columns": 3},
}


@cache
def population(kind):
    """Dependent rows tell less, so it takes more of them to know the truth."""
    return draw(kind, FRESH_ROWS * GROWTH.get(kind, 1), seed=10**6)


def logistic_auc(train, fresh):
    columns = [name for name in train if name not in ("label", "patient", "patient_id", "ref")]
    peer = make_pipeline(rf.TableEncoder(), StandardScaler(), LogisticRegression(max_iter=1000))
    return roc_auc_score(fresh.label, peer.fit(train[columns], train.label).decision_function(fresh[columns]))


def kept(options, y, predicted):
    """Whether the population keeps the limit that the options state."""
    flagged, cleared = predicted == 1, predicted == 0
    slack = {
        "max_fpr": lambda bound: bound - flagged[y == 0].mean(),
        "min_tpr": lambda bound: 1 - cleared[y == 1].mean() - bound,
        "max_flagged": lambda bound: bound - flagged.mean(),
        "min_precision": lambda bound: y[flagged].mean() - bound,
        "min_npv": lambda bound: 1 - y[cleared].mean() - bound,
    }
    return all(slack[name](bound) >= 0 for name, bound in options.items() if name in slack)


def audit(kind, rows, seed, options):
    """One fit's statements beside the truth, or None if it was refused."""
    train, fresh = draw(kind, rows, seed), population(kind)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            model = rf.fit(train, target="label", seed=seed, **options)
        except rf.InputError:
            return None
        scores = model.decision_function(fresh)
        predicted, y, has_score = model.predict(fresh), fresh.label.to_numpy(), ~np.isnan(scores)
        true_auc = roc_auc_score(y[has_score], scores[has_score])
        peer_auc = logistic_auc(train, fresh)

    stated = model.assessment
    tpr, fpr = (predicted == 1)[y == 1].mean(), (predicted == 1)[y == 0].mean()
    pairs = [(stated.tpr, tpr), (stated.fpr, fpr), (stated.auc, true_auc)]
    misses = [max(estimate.low - true, true - estimate.high, 0) for estimate, true in pairs]
    warned = bool(model.to_dict()["warnings"])
    wrecked = true_auc < peer_auc - 0.1 or tpr <= fpr
    promise = model.certificate.guarantee if model.certificate else None
    broke = not kept(options, y, predicted)
    return {
        "tpr covered": misses[0] == 0,
        "fpr covered": misses[1] == 0,
        "AUC covered": misses[2] == 0,
        "tpr width": stated.tpr.high - stated.tpr.low,
        "guaranteed": promise == "exact",
        "and broke": broke if promise == "exact" else np.nan,
        "estimated, and broke": broke if promise == "estimated" else np.nan,
        "warned": warned,
        "far off": max(misses[:2]) > 0.1,
        "silent wrecks": wrecked and not warned,
    }


def summary(title, results):
    """``results`` pairs a name with each fit's findings."""
    found = pd.DataFrame([{"name": name, **findings} for name, findings in results if findings]).set_index("name")
    rows = []
    for name, part in [*found.astype(float).groupby("name", sort=False), ("**all**", found.astype(float))]:
        shares = ["" if np.isnan(share) else f"{share:.1%}" for share in part.iloc[:, :-2].mean()]
        rows.append([name, len(part), *shares, *part.iloc[:, -2:].sum().astype(int)])
    table([title, "Fits", *found.columns], rows)


def main():
    sizes = (200, 1000)
    jobs = [(kind, (kind, rows, seed, DEFAULT)) for kind in KINDS for rows in sizes for seed in range(RUNS)]
    varied = [
        (name, (kind, rows, 100 + i, options))
        for i, (name, options) in enumerate(VARIANTS.items())
        for kind in KINDS
        for rows in sizes
    ]
    awkward = [
        (kind, (kind, rows * (4 if kind == "sensor" else 1), seed, DEFAULT))
        for kind in AWKWARD
        for rows in (1000, 2500)
        for seed in range(RUNS)
    ]
    for title, listed in (("Kind of table", jobs), ("Awkward table", awkward), ("Options", varied)):
        results = Parallel(2)(delayed(audit)(*arguments) for _, arguments in listed)
        summary(title, zip([name for name, _ in listed], results, strict=True))
