"""Codes, dates and text beside CatBoost and skrub; and the cost of very many levels or sparse columns."""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import rocfront as rf
from benchmarks.data import load_table, split, tpr_at
from benchmarks.timing import table

SPLITS = 3
LEVELS, WIDTH = 100_000, 50_000


def ours(name, X, y):
    options = {"sms_spam": {"text": "message"}, "access": {"categorical": list(X)}}.get(name, {})
    model = rf.fit(X, y, max_fpr=0.05, **options)
    return lambda rows: model.decision_function(rows, fill=True)


def peer(name, X, y):
    """skrub with boosting on text. Otherwise CatBoost, which is given the hour and the weekday of a date."""
    if name == "sms_spam":
        from skrub import tabular_pipeline

        return tabular_pipeline("classifier").fit(X, y).decision_function

    from benchmarks.detection import catboost

    def prepared(rows):
        if name == "access":
            return rows.astype(str)
        time = pd.to_datetime(rows.departure).dt
        return rows.drop(columns="departure").assign(hour=time.hour, weekday=time.weekday)

    score = catboost(prepared(X), y)
    return lambda rows: score(prepared(rows))


def compared(data, name, seed):
    X, y, X_test, y_test = split(*load_table(data, name), seed, most=None)
    for fit in (ours, peer):
        start = time.process_time()
        with threadpool_limits(1):
            score = fit(name, X, y)
        seconds = time.process_time() - start
        yield 100 * tpr_at(y_test, score(X_test), 0.05), seconds


def merchants(rows, seed):
    rng, risks = np.random.default_rng(seed), np.random.default_rng(0).normal(size=LEVELS)
    merchant, X = rng.integers(0, LEVELS, rows), rng.normal(size=(rows, 3))
    log_odds = 1.5 * risks[merchant] + X[:, 0] / 2 - 2
    columns = pd.DataFrame(X, columns=list("abc")).assign(merchant=pd.Series(merchant).map("m{}".format))
    return columns, log_odds, rng.random(rows) < special.expit(log_odds)


def matrix(rows, seed):
    rng, risks = np.random.default_rng(seed), np.random.default_rng(0).normal(size=WIDTH)
    shares = 1 / np.arange(20, WIDTH + 20)
    columns = rng.choice(WIDTH, 50 * rows, p=shares / shares.sum())
    X = sparse.csr_array((np.ones(len(columns)), (np.arange(len(columns)) // 50, columns)), shape=(rows, WIDTH))
    log_odds = X @ risks / 3 - 1
    return X, log_odds, rng.random(rows) < special.expit(log_odds)


LARGE = {
    "100,000 x 4, with 100,000 levels": (merchants, 100_000),
    "1,000,000 x 4, with 100,000 levels": (merchants, 1_000_000),
    "100,000 x 50,000, sparse": (matrix, 100_000),
}


def fit_large(title):
    """Write the model, and its AUC beside the truth's. It runs in a process of its own, for the peak memory."""
    draw, rows = LARGE[title]
    X, _, y = draw(rows, 1)
    model = rf.fit(X, y, max_fpr=0.05)
    model.save("model.json")
    X, log_odds, y = draw(50_000, 2)
    areas = [model.to_dict()["assessment"]["auc"]["value"]]
    areas += [roc_auc_score(y, scores) for scores in (model.decision_function(X), log_odds)]
    Path("areas").write_text(" ".join(f"{area:.3f}" for area in areas))


def cost(title):
    from benchmarks.files import run

    code = f"import sys; sys.path.append({str(Path.cwd())!r})"
    code += f"; from benchmarks.columns import fit_large; fit_large({title!r})"
    with tempfile.TemporaryDirectory() as folder:
        seconds, memory = run([sys.executable, "-c", code], folder)
        size = Path(folder, "model.json").stat().st_size / 1e6
        return [
            title,
            f"{seconds:.0f} s",
            f"{memory:.0f} MB",
            f"{size:.1f} MB",
            *Path(folder, "areas").read_text().split(),
        ]


def main(data):
    warnings.simplefilter("ignore")
    costs = list(map(cost, LARGE))

    rows = []
    for name in ("sms_spam", "access", "flights"):
        tprs, seconds = np.mean([list(compared(data, name, seed)) for seed in range(SPLITS)], axis=0).T
        rows.append([name, *(f"{each:.1f}" for each in (*tprs, *seconds)), f"{seconds[0] / seconds[1]:.2f}x"])
    table(["Set", "tpr: rocfront", "Peer", "CPU s: rocfront", "Peer", "Ratio"], rows)
    table(["Table", "Time", "Peak memory", "Model file", "AUC: stated", "On new rows", "Of the truth"], costs)
