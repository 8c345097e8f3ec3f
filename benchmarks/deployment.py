"""Reasons beside SHAP's, and how fast a rule is where it is deployed."""

import sqlite3
import timeit
import warnings

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import shap
from lightgbm import LGBMClassifier

import rocfront as rf
from benchmarks.data import BUSINESS_TABLES, load_table, split
from benchmarks.timing import best_time, table

FLAGGED_ROWS, BACKGROUND_ROWS, PERMUTATIONS = 60, 50, 3


def agreement(data, name):
    """SHAP's permutation explainer takes the saved rule as a black box, and hides a whole column at a time."""
    X, y, X_test, _ = split(*load_table(data, name), seed=0)
    model = rf.fit(X, y, max_fpr=0.05)
    names, known = model.columns, pd.concat([X.sample(BACKGROUND_ROWS, random_state=0), X_test], ignore_index=True)
    flagged = BACKGROUND_ROWS + np.flatnonzero(model.decision_function(X_test) > 0)[:FLAGGED_ROWS]

    def score(places):
        """Each cell is given as the place of the row that it is taken from."""
        cells = {name: known[name].to_numpy()[own.astype(int)] for name, own in zip(names, places.T, strict=True)}
        return model.decision_function(pd.DataFrame(cells), fill=True)

    def as_places(rows):
        return np.repeat(rows[:, None], len(names), axis=1).astype(float)

    explainer = shap.PermutationExplainer(score, as_places(np.arange(BACKGROUND_ROWS)), seed=0)
    evaluations = PERMUTATIONS * (2 * len(names) + 1)
    values = explainer(as_places(flagged), max_evals=evaluations, batch_size=evaluations, silent=True).values
    reasons = model.reasons(known.iloc[flagged], 1)["adverse_reason_1"]
    ours = np.array([names.index(reason.partition(" is ")[0]) for reason in reasons])
    ranks = (values > values[np.arange(len(ours)), ours, None]).sum(axis=1)
    return [np.mean(ranks == 0), np.mean(ranks <= 1)]


def drawn(rows, columns, levels=0):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    y = rng.logistic(size=rows) < 2 * X.x0 * X.x1 + 2 * np.sin(2 * X.x2) + X.iloc[:, 3:12].abs().sum(axis=1) - 8
    for name in X.columns[columns - levels :]:
        X[name] = pd.cut(X[name], 5, labels=list("abcde")).astype(str)
    return X, y


def reasons(columns):
    X, y = drawn(4000, columns)
    model = rf.fit(X[:2000], y[:2000], max_fpr=0.05, basis="trees")
    trees = len(model._saved.score.parts[-1].trees)
    peer = LGBMClassifier(n_estimators=trees, verbosity=-1).fit(X[:2000], y[:2000]).booster_
    many = pd.concat([X] * 5)
    ours = len(many) / best_time(lambda: model.reasons(many, 4), 2)
    theirs = 1000 / best_time(lambda: peer.predict(X[:1000], pred_contrib=True), 1)
    return [f"{columns:,} columns, {trees} trees", f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.0f}x"]


def in_databases(data, name, rows):
    X, y, *_ = split(*load_table(data, name), seed=0)
    sql, new = rf.fit(X, y, max_fpr=0.05).export("sql"), X.sample(rows, replace=True, random_state=0)
    light, duck = sqlite3.connect(":memory:"), duckdb.connect(config={"autoinstall_known_extensions": False})
    duck.execute("SET enable_progress_bar = false")
    new.to_sql("data", light)
    duck.from_df(new).create("data")
    slow, quick = (best_time(lambda each=each: each.execute(sql).fetchall(), 1) for each in (light, duck))
    return [
        f"{name}, {rows:,} rows",
        f"{len(sql) / 1e6:.1f} MB",
        f"{quick:.1f} s",
        f"{slow:.1f} s",
        f"{quick / slow:.2f}x",
    ]


def one_record(columns, levels):
    X, y = drawn(3000, columns, levels)
    model, record = rf.fit(X, y, max_fpr=0.05), X.iloc[0].to_dict()
    codes = X.apply(lambda cells: cells if cells.dtype == float else pd.factorize(cells)[0]).to_numpy(float)
    peer = LGBMClassifier(verbosity=-1).fit(codes, y).booster_
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.export("onnx"), options)
    feed = {name: np.array([[record[name]]], X[name].to_numpy().dtype) for name in model.columns}

    calls = [
        lambda: peer.predict(codes[:1], num_threads=1),
        lambda: model.predict(record),
        lambda: session.run(None, feed),
    ]
    theirs, *ours = (min(timeit.repeat(call, number=200, repeat=7)) / 200 for call in calls)
    cells = [f"{1e6 * seconds:.0f} µs, {seconds / theirs:.1f}x" for seconds in ours]
    return [f"{columns} columns, {levels} of levels", f"{1e6 * theirs:.0f} µs", *cells]


def main(data):
    warnings.simplefilter("ignore")
    shares = {name: agreement(data, name) for name in BUSINESS_TABLES}
    shares["**mean**"] = np.mean(list(shares.values()), axis=0)
    lines = [[name, *(f"{share:.0%}" for share in own)] for name, own in shares.items()]
    table(["The first reason", "Is SHAP's first", "Or its second"], lines)
    table(["Reasons: rows a second", "rocfront", "LightGBM's SHAP", "Faster"], map(reasons, (20, 200, 2000)))
    sizes = [("hmeq", 10_000), ("taiwan_default", 10_000), ("adult", 10_000), ("hmeq", 100_000)]
    table(
        ["The default rule's SQL", "Query", "DuckDB", "SQLite", "Ratio"], [in_databases(data, *each) for each in sizes]
    )
    shapes = [(20, 0), (20, 6), (200, 0)]
    table(["One record", "LightGBM", "Model.predict", "onnxruntime"], [one_record(*shape) for shape in shapes])
