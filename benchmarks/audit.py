"""Every stated figure against the saved rule's true one, on tables from known populations.

One part can run alone, and with fewer runs: ``python -m benchmarks.audit awkward --runs 5``.
"""

import argparse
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
from benchmarks.populations import AWKWARD, KINDS, OPTIONS, draw, draw_new
from benchmarks.timing import table

RUNS = 30
SIZES = (200, 1000)
FRESH_ROWS = 30_000
GROWTH = {"sensor": 10, "quick sensor": 3, "patients": 3, "unnamed people": 3, "copies": 4, "unnamed panel": 4}
GROWTH |= dict.fromkeys(["busy customers", "busy customers, budget", "uneven customers", "repeated negatives"], 5)
GROWTH |= dict.fromkeys(["slow drift", "slow drift, timed"], 9)
NO_FEATURES = ("label", "patient", "patient_id", "ref", "nr", "c1", "customer_id", "weight", "day")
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
    return draw_new(kind, FRESH_ROWS * GROWTH.get(kind, 1))


def logistic_auc(train, fresh, weights):
    columns = [name for name in train if name not in NO_FEATURES]
    peer = make_pipeline(rf.TableEncoder(), StandardScaler(), LogisticRegression(max_iter=1000))
    scores = peer.fit(train[columns], train.label).decision_function(fresh[columns])
    return roc_auc_score(fresh.label, scores, sample_weight=weights)


def share(event, among, weights):
    """The weighted share of the rows ``among`` that have the ``event``; NaN if there are none."""
    return weights[event & among].sum() / weights[among].sum() if among.any() else np.nan


def kept(options, y, predicted, weights):
    """Whether the population keeps the limit that the options state."""
    flagged, cleared = predicted == 1, predicted == 0
    slack = {
        "max_fpr": lambda bound: bound - share(flagged, y == 0, weights),
        "min_tpr": lambda bound: 1 - share(cleared, y == 1, weights) - bound,
        "max_flagged": lambda bound: bound - np.average(flagged, weights=weights),
        "min_precision": lambda bound: share(y == 1, flagged, weights) - bound,
        "min_npv": lambda bound: share(y == 0, cleared, weights) - bound,
    }
    return all(slack[name](bound) >= 0 for name, bound in options.items() if name in slack)


def audit(kind, rows, seed, options):
    """One fit's statements beside the truth, or None if it was refused."""
    train, fresh = draw(kind, rows, seed), population(kind)
    weights = fresh.weight.to_numpy(float) if "weight" in fresh else np.ones(len(fresh))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            model = rf.fit(train, target="label", seed=seed, **options)
        except rf.InputError:
            return None
        scores = model.decision_function(fresh)
        predicted, y, has_score = model.predict(fresh), fresh.label.to_numpy(), ~np.isnan(scores)
        true_auc = roc_auc_score(y[has_score], scores[has_score], sample_weight=weights[has_score])
        peer_auc = logistic_auc(train, fresh, weights)

    stated = model.assessment
    tpr, fpr = (share(predicted == 1, y == label, weights) for label in (1, 0))
    pairs = [(stated.tpr, tpr), (stated.fpr, fpr), (stated.auc, true_auc)]
    misses = [max(estimate.low - true, true - estimate.high, 0) for estimate, true in pairs]
    warned = bool(model.to_dict()["warnings"])
    wrecked = true_auc < peer_auc - 0.1 or tpr <= fpr
    promise = model.certificate.guarantee if model.certificate else None
    broke = not kept(options, y, predicted, weights)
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
    """``results`` pairs a name with each fit's findings, which are None for a refusal."""
    lines = [{"name": name, "refused": findings is None, **(findings or {})} for name, findings in results]
    found = pd.DataFrame(lines).set_index("name").astype(float)
    refused = found.pop("refused")
    rows = []
    for name, part in [*found.groupby("name", sort=False), ("**all**", found)]:
        refusals = int(refused[refused.index.isin(part.index)].sum())
        shares = ["" if np.isnan(mean) else f"{mean:.1%}" for mean in part.iloc[:, :-2].mean()]
        rows.append([name, len(part) - refusals, refusals, *shares, *part.iloc[:, -2:].sum().astype(int)])
    table([title, "Fits", "Refused", *found.columns], rows)


def ordinary_jobs(runs):
    return [(kind, (kind, rows, seed, DEFAULT)) for kind in KINDS for rows in SIZES for seed in range(runs)]


def awkward_jobs(runs):
    return [
        (kind, (kind, rows * (4 if kind == "sensor" else 1), seed, OPTIONS.get(kind, DEFAULT)))
        for kind in AWKWARD
        for rows in (1000, 2500)
        for seed in range(runs)
    ]


def varied_jobs(runs):
    """Each set of options runs once on each kind and size, whatever ``runs`` is."""
    return [
        (name, (kind, rows, 100 + i, options))
        for i, (name, options) in enumerate(VARIANTS.items())
        for kind in KINDS
        for rows in SIZES
    ]


PARTS = {
    "ordinary": ("Kind of table", ordinary_jobs),
    "awkward": ("Awkward table", awkward_jobs),
    "options": ("Options", varied_jobs),
}


def main(parts=PARTS, runs=RUNS, only=None):
    for title, jobs in map(PARTS.get, parts):
        listed = [(name, arguments) for name, arguments in jobs(runs) if not only or name in only]
        results = Parallel(2)(delayed(audit)(*arguments) for _, arguments in listed)
        summary(title, zip([name for name, _ in listed], results, strict=True))


if __name__ == "__main__":
    # Worker processes find the functions by their module's name.
    from benchmarks import audit as module

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--runs", type=int, default=RUNS, help="how many tables of each kind and size")
    parser.add_argument("--only", nargs="+", help="the lines to run, such as 'sorted stores'")
    asked = parser.parse_args()
    module.main([asked.part], asked.runs, asked.only)
