"""How often each sentence's promise breaks on known populations; precision and the grey zone beside MAPIE; and time."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from mapie.risk_control import BinaryClassificationController
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rocfront as rf
from benchmarks.data import load
from benchmarks.timing import table

PREVALENCE, SHIFT = 0.3, 2.0
SITES = np.array([0.0, 0.3, 0.6])
RUNS, PEER_RUNS = 300, 30
SENTENCES = {
    "precision 80%": {"min_precision": 0.8},
    "precision 40% at a prevalence of 5%": {"min_precision": 0.4, "prevalence": 0.05},
    "npv 95%": {"min_npv": 0.95},
    "flagged 10%": {"max_flagged": 0.1},
    "fpr 5% and tpr 95%": {"max_fpr": 0.05, "min_tpr": 0.95},
    "fpr 5% per site": {"max_fpr": 0.05, "per": "site"},
    "fpr 5% per site, own thresholds": {"max_fpr": 0.05, "per": "site", "own_thresholds": True},
}


def above(cut, step):
    """The true (fpr, tpr) in each site, for a marker that is normal, and rounded to ``step`` if there is one."""
    edge = (np.floor(np.asarray(cut) / step + 1e-9) + 0.5) * step if step else cut
    return stats.norm.sf(edge - SITES), stats.norm.sf(edge - SITES - SHIFT)


def is_broken(options, decision, step):
    cuts = list(decision["thresholds"].values()) if "thresholds" in decision else decision["threshold"]
    by_site, caught = above(cuts, step)
    fpr, tpr, share = by_site.mean(), caught.mean(), options.get("prevalence", PREVALENCE)
    flagged = share * tpr + (1 - share) * fpr
    if "min_precision" in options:
        return share * tpr / flagged < options["min_precision"]
    if "min_npv" in options:
        return (1 - share) * (1 - fpr) / (1 - flagged) < options["min_npv"]
    if "max_flagged" in options:
        return flagged > options["max_flagged"]
    if "per" in options:
        return by_site.max() > options["max_fpr"]
    return fpr > options["max_fpr"] or above(decision["clearing_threshold"], step)[1].mean() < options["min_tpr"]


def one_marker(step, seed):
    """For each sentence, whether it broke (NaN if it was refused); and last, the fpr under the average guarantee."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(seed)
    y, site = rng.random(1000) < PREVALENCE, rng.integers(3, size=1000)
    marker = rng.normal(size=1000) + SHIFT * y + SITES[site]
    rows = {"marker": np.round(marker / step) * step if step else marker, "site": site, "y": y}
    results = []
    for options in SENTENCES.values():
        try:
            results.append(
                is_broken(options, rf.fit(rows, target="y", score="marker", **options).to_dict()["decision"], step)
            )
        except rf.InputError:
            results.append(np.nan)
    few = {name: values[:100] for name, values in rows.items()}
    return [
        *results,
        above(rf.fit(few, target="y", score="marker", max_fpr=0.05, guarantee="average").threshold, step)[0].mean(),
    ]


def promises():
    found = [
        np.array(Parallel(2)(delayed(one_marker)(step, seed) for seed in range(RUNS)), float) for step in (0, 0.25)
    ]
    rows = [
        [name, *(f"{share:.1%}" for runs in found for share in (np.mean(runs[:, i] == 1), np.isnan(runs[:, i]).mean()))]
        for i, name in enumerate(SENTENCES)
    ]
    rows.append(
        [
            "fpr 5% on average, 100 rows: the mean fpr",
            *(cell for runs in found for cell in (f"{runs[:, -1].mean():.1%}", "")),
        ]
    )
    table(["Sentence", "Continuous: broke", "refused", "Tied: broke", "refused"], rows)


def logistic(X, y):
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)).fit(X, y)


def our_answers(X, y, population, **options):
    try:
        return rf.fit(X, y, basis="linear", **options).predict(population)
    except rf.InputError:
        return np.zeros(len(population))


def peer_flags(X, y, population, precision, method):
    """Half the rows fit. For a fixed sequence, a third of the rest choose its order."""
    half = len(y) // 2
    model = logistic(X[:half], y[:half])
    controller = BinaryClassificationController(model.predict_proba, "precision", precision, 0.95, fwer_method=method)
    first = half
    if method == "split_fixed_sequence":
        first += half // 3
        controller.learn_fixed_sequence_order(X[half:first], y[half:first])
    controller.calibrate(X[first:], y[first:])
    return np.zeros(len(population)) if controller.best_predict_param is None else controller.predict(population)


def peer_undecided(X, y, population):
    """Two controllers, each at the square root of the confidence, so that the promise is the same as ours."""
    half = len(y) // 2
    model = logistic(X[:half], y[:half])
    cuts = 1 / (1 + np.exp(-np.linspace(-30, 30, 601)))
    sure = []
    for code in (1, 0):

        def probabilities(rows, code=code):
            return model.predict_proba(rows)[:, [1 - code, code]]

        controller = BinaryClassificationController(
            probabilities, "fpr", 0.05, 0.95**0.5, list_predict_params=cuts, fwer_method="fixed_sequence"
        )
        controller.calibrate(X[half:], (y[half:] == code) * 1)
        sure.append(
            np.zeros(len(population)) if controller.best_predict_param is None else controller.predict(population)
        )
    return np.mean((sure[0] == 0) & (sure[1] == 0))


def one_draw(X, y, size, precision, seed):
    warnings.simplefilter("ignore")
    drawn = np.random.default_rng(seed).integers(len(y), size=size)
    sample = X[drawn], y[drawn], X
    ours = our_answers(*sample, min_precision=precision) == 1
    peers = [peer_flags(*sample, precision, method) == 1 for method in ("bonferroni_holm", "split_fixed_sequence")]
    answers = our_answers(*sample, max_fpr=0.05, min_tpr=0.95)
    undecided = np.mean(answers == "undecided") if answers.dtype == object or answers.any() else 1.0
    broke = ours.any() and y[ours].mean() < precision
    return [broke, *(flagged[y == 1].mean() for flagged in (ours, *peers)), undecided, peer_undecided(*sample)]


def beside_mapie(data):
    rows = {}
    for name, precision in (("spambase", 0.9), ("magic", 0.8), ("qsar_biodeg", 0.8)):
        X, y = load(data, name)
        for size in (500, 2000):
            runs = Parallel(2)(delayed(one_draw)(X, y, size, precision, seed) for seed in range(PEER_RUNS))
            rows[f"{name}, {size:,}, {precision:.0%}"] = np.mean(runs, axis=0)
    rows["**mean**"] = np.mean(list(rows.values()), axis=0)
    header = ["Population, rows, precision", "Broke", "tpr", "MAPIE: Holm", "MAPIE: sequence", "Undecided", "MAPIE"]
    table(header, [[name, *(f"{value:.1%}" for value in means)] for name, means in rows.items()])


def one_history(seed):
    """Labels come in runs, and ten slow columns tell the time, and so the run."""
    warnings.simplefilter("ignore")
    rng, n = np.random.default_rng(seed), 4000
    y = rng.random(n) < np.repeat(rng.beta(1, 1.5, n // 100), 100)
    walks = {f"w{i}": np.cumsum(rng.normal(size=n)) for i in range(10)}
    rows = pd.DataFrame(
        {"day": pd.date_range("2010-01-01", periods=n), "x": rng.normal(size=n) + 1.2 * y, **walks, "y": y}
    )
    results = []
    for time in ("day", None):
        model = rf.fit(rows[:3000], time=time, max_fpr=0.05, guarantee="none")
        results += [model.assessment.auc.value, roc_auc_score(y[3000:], model.decision_function(rows[3000:]))]
    return results


def main(data):
    promises()
    beside_mapie(data)
    means = np.mean(Parallel(2)(delayed(one_history)(seed) for seed in range(40)), axis=0)
    table(
        ["AUC", "Stated", "In the future"],
        [
            [name, *(f"{v:.3f}" for v in pair)]
            for name, pair in zip(("With --time", "Without"), means.reshape(2, 2), strict=True)
        ],
    )
