"""Fit once and choose later: whether the promise survives looking at the menu, and what the freedom costs."""

import json
import tempfile
import warnings
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from mapie.risk_control import BinaryClassificationController
from scipy import special
from sklearn.model_selection import train_test_split

import rocfront as rf
from benchmarks.data import BUSINESS_TABLES, TEN_SETS, load, load_table
from benchmarks.populations import draw, draw_new
from benchmarks.sentences import logistic
from benchmarks.timing import best_time, table

RUNS, SPLITS, JOINT_RUNS = 100, 4, 100
FRESH_ROWS = 60_000
SETTINGS = {
    "300 rows": ("clean", 300, {}),
    "2,000 rows": ("clean", 2000, {}),
    "Rare positives": ("rare positives", 2000, {}),
    "Tied scores": ("yes no", 1000, {"basis": "scorecard"}),
    "Trees": ("unequal spread", 1000, {"basis": "trees"}),
    "A given score": ("clean", 2000, {"score": "a"}),
    "Patients, estimated": ("patients", 2500, {}),
}


def looks_best(menu):
    """The provable line that stands furthest above a straight line through the menu, on normal-deviate axes."""
    points = [point for point in menu.points if point.provable]
    caps, tprs = special.ndtri(np.clip([[point.max_fpr, point.tpr.value] for point in points], 1e-3, 1 - 1e-3)).T
    return points[np.argmax(tprs - np.polyval(np.polyfit(caps, tprs, 1), caps))]


def one_choice(kind, rows, options, seed, fresh):
    """Whether the best-looking cap is broken; and how often the menu's, and a chosen rule's own, intervals hold."""
    warnings.simplefilter("ignore")
    model = rf.fit(draw(kind, rows, seed), target="label", frontier=True, seed=seed, **options)
    menu, scores, is_positive = model.frontier(), model.decision_function(fresh), fresh.label.to_numpy() == 1
    first, best, covered = fresh[~np.isnan(scores)][:1], looks_best(menu), []
    for point in (point for point in menu.points if point.provable):
        chosen = model.choose(max_fpr=point.max_fpr)
        flagged = scores + (chosen.decision_function(first) - model.decision_function(first)) > 0
        tpr, own = flagged[is_positive].mean(), chosen.assessment.tpr
        covered.append([point.tpr.low <= tpr <= point.tpr.high, own.low <= tpr <= own.high, point.tpr.value - tpr])
        if point.max_fpr == best.max_fpr:
            is_broken = flagged[~is_positive].mean() > point.max_fpr
    return [is_broken, *np.mean(covered, axis=0)]


def choosing_after_looking(runs=RUNS):
    found = {}
    for name, (kind, rows, options) in SETTINGS.items():
        fresh = draw_new(kind, FRESH_ROWS)
        runs_found = Parallel(2)(delayed(one_choice)(kind, rows, options, seed, fresh) for seed in range(runs))
        found[name] = np.mean(runs_found, axis=0)
    found["**all**"] = np.mean(list(found.values()), axis=0)
    header = ["Table", "Best-looking cap broken", "Menu's tpr covered", "Chosen rule's tpr covered", "Menu's bias"]
    table(header, [[name, *(f"{value:.1%}" for value in means)] for name, means in found.items()])


def file_size(model, *, evidence):
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.json")
        saved = json.loads((Path(folder) / "model.json").read_text())
    return len(json.dumps(saved["model"] | ({} if evidence else {"evidence": None}), indent=1))


def one_split(data, name, seed):
    """The test tpr of a 5% cap by each way, the milliseconds of a choice, and the kilobytes of the evidence."""
    warnings.simplefilter("ignore")
    X, y = load_table(data, name)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    direct, model = (rf.fit(X_train, y_train, seed=seed, **aim) for aim in ({"max_fpr": 0.05}, {"frontier": True}))
    tprs = [np.mean(each.predict(X_test)[y_test == 1] == 1) for each in (direct, model.choose(max_fpr=0.05))]
    seconds = best_time(lambda: model.choose(max_fpr=0.1), 3)
    return [*tprs, 1000 * seconds, (file_size(model, evidence=True) - file_size(model, evidence=False)) / 1000]


def beside_a_direct_fit(data, splits=SPLITS):
    found = {}
    for name in TEN_SETS + BUSINESS_TABLES:
        found[name] = np.mean(Parallel(2)(delayed(one_split)(data, name, seed) for seed in range(splits)), axis=0)
    found["**mean**"] = np.mean(list(found.values()), axis=0)
    lines = [
        [name, f"{direct:.1%}", f"{chosen:.1%}", f"{100 * (chosen - direct):+.1f}", f"{time:.0f}", f"{size:.0f}"]
        for name, (direct, chosen, time, size) in found.items()
    ]
    table(["Set", "Direct tpr", "Chosen tpr", "Points", "A choice, ms", "Evidence, KB"], lines)


JOINT = {
    "precision and tpr": ({"min_precision": 0.75, "min_tpr": 0.5}, ["precision", "recall"], "recall"),
    "fpr and budget": ({"max_fpr": 0.05, "max_flagged": 0.25}, ["fpr", "predicted_positive_fraction"], "recall"),
    "fpr and precision": ({"max_fpr": 0.05, "min_precision": 0.75}, ["fpr", "precision"], "recall"),
}


def holds(limits, flagged, y):
    rates = {"max_fpr": flagged[y == 0].mean(), "max_flagged": flagged.mean(), "min_tpr": flagged[y == 1].mean()}
    rates["min_precision"] = y[flagged].mean() if flagged.any() else 1.0
    return all((rates[name] <= bound) == name.startswith("max") for name, bound in limits.items())


def one_joint(risks, y, joint, seed):
    """Both sides get the same 2,000 calibration rows of one score. A refusal flags nobody, and breaks nothing."""
    warnings.simplefilter("ignore")
    limits, names, aim = JOINT[joint]
    drawn = np.random.default_rng(seed).integers(len(y), size=2000)
    try:
        ours = risks > rf.certify(risks[drawn], y[drawn], seed=seed, independent=True, **limits).threshold
    except rf.InputError:
        ours = np.zeros(len(y), bool)

    def probabilities(column):
        return np.column_stack([1 - column[:, 0], column[:, 0]])

    controller = BinaryClassificationController(
        probabilities, names, list(limits.values()), 0.95, best_predict_param_choice=aim
    )
    controller.calibrate(risks[drawn, None], y[drawn])
    theirs = (
        np.zeros(len(y), bool) if controller.best_predict_param is None else controller.predict(risks[:, None]) == 1
    )
    return [ours.any() and not holds(limits, ours, y), ours[y == 1].mean(), theirs[y == 1].mean()]


def joint_limits(data, runs=JOINT_RUNS):
    found = {}
    for name in ("spambase", "magic", "qsar_biodeg"):
        X, y = load(data, name)
        risks = logistic(X, y).predict_proba(X)[:, 1]
        for joint in JOINT:
            runs_found = Parallel(2)(delayed(one_joint)(risks, y, joint, seed) for seed in range(runs))
            found[f"{name}: {joint}"] = np.mean(runs_found, axis=0)
    found["**mean**"] = np.mean(list(found.values()), axis=0)
    lines = [[name, *(f"{value:.1%}" for value in means)] for name, means in found.items()]
    table(["Population and limits", "Either broke", "tpr", "MAPIE's tpr"], lines)


def main(data):
    choosing_after_looking()
    beside_a_direct_fit(data)
    joint_limits(data)
