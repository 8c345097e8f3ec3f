"""Data and independent calculations that several tests share."""

import io
import json
import os
import re
import sqlite3
import sys
import warnings
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn.base import BaseEstimator, ClassifierMixin
from typer.testing import CliRunner

import rocfront as rf
from rocfront.cli.app import app

ROCFRONT = [sys.executable, "-m", "rocfront"]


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


def loans(n=800, seed=0, prevalence=0.3, gaps=True):
    """A table with an identifier, numbers, levels and gaps. Each class's distribution is the same for any seed."""
    rng = np.random.default_rng(seed)
    bad = rng.random(n) < prevalence
    table = pd.DataFrame(
        {
            "id": [f"L{seed}-{i:06}" for i in range(n)],
            "income": np.exp(rng.normal(10.5 - 0.45 * bad, 0.4)).round(2),
            "debt": rng.normal(0.3 + 0.15 * bad, 0.1 + 0.05 * bad).round(4),
            "age": rng.integers(20, 70, n),
            "job": np.where(rng.random(n) < 0.1 + 0.3 * bad, "none yet", rng.choice(["clerk", "Café", "nurse"], n)),
            "owner": np.where(rng.random(n) < 0.6 - 0.2 * bad, "yes", "no"),
            "status": np.where(bad, "bad", "good"),
        }
    )
    if gaps:
        for name in ("debt", "job"):
            table.loc[rng.random(n) < 0.05, name] = None
    return table


def payments(n=4000, seed=0, spread=1.2, prevalence=0.1):
    """Card payments with log-normal amounts, in which a fraud is a little larger."""
    rng = np.random.default_rng(seed)
    fraud = rng.random(n) < prevalence
    return pd.DataFrame(
        {
            "amount": np.exp(rng.normal(4 + 0.2 * fraud, spread)).round(2),
            "distance": rng.normal(1.2 * fraud).round(3),
            "tries": rng.poisson(0.5 + 0.5 * fraud),
            "channel": np.where(rng.random(n) < 0.3 + 0.2 * fraud, "online", "shop"),
            "label": np.where(fraud, "fraud", "ok"),
        }
    )


def sensors(days=30, seed=0, correlation=0.8, machines=1, minutes=10, incidents_a_day=0.5, start="2025-01-01"):
    """Two sensors on each machine, in order of time. Each is like its last reading, and rises during an incident."""
    rng, n, tables = np.random.default_rng(seed), days * 1440 // minutes, []
    for machine in range(machines):
        noise = signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=(2, n + 1000)))
        starts = rng.random(n) < incidents_a_day * minutes / 1440
        fault = np.convolve(starts, np.ones(6))[:n] > 0
        heat, shake = (noise[:, 1000:] + 2.2 * fault).round(4)
        taken = pd.date_range(start, periods=n, freq=f"{minutes}min").astype(str)
        columns = {"taken": taken, "machine": f"M{machine}", "heat": 60 + heat, "shake": shake, "fault": fault}
        tables.append(pd.DataFrame(columns))
    table = pd.concat(tables).sort_values("taken", kind="stable", ignore_index=True)
    return table if machines > 1 else table.drop(columns="machine")


def rung(table, flagged, hold_off="30min", group=None, on_delay="0s"):
    """Which rows raise an alarm, by a plain loop."""
    since, last, previous, raises = {}, {}, {}, np.zeros(len(table), int)
    times = pd.to_datetime(table["taken"], utc=True, format="mixed")
    for row in np.argsort(times.to_numpy(), kind="stable"):
        machine, time = table[group].iloc[row] if group else None, times.iloc[row]
        if not flagged[row] or time - previous.get(machine, time) > pd.Timedelta("1h"):
            since.pop(machine, None)
        previous[machine] = time
        if flagged[row] and time - since.setdefault(machine, time) >= pd.Timedelta(on_delay):
            raises[row] = machine not in last or time - last[machine] > pd.Timedelta(hold_off)
            last[machine] = time
    return raises


def write(table, name="data.csv"):
    table.to_csv(name, index=False)
    return name


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out), engine="python")


def run(*words, status=0, stdin=None):
    """A command, in this process. The first argument is split at spaces."""
    words = words[0].split() + [str(word) for word in words[1:]]
    result = CliRunner().invoke(app, words, input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return Outcome(result.exit_code, result.stdout, result.stderr)


def refusal(*words):
    """The message of a command that must exit 2, print no result and leave the folder as it was."""
    before = set(Path().iterdir())
    outcome = run(*words, status=2)
    assert not outcome.out and set(Path().iterdir()) == before
    return outcome.err


def installed(program, name):
    """Skip a test whose program is not on this machine, except in CI."""
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return program


class FirstColumn(ClassifierMixin, BaseEstimator):
    """Another library's estimator, at its simplest."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return np.asarray(X)[:, 0]

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


def fitted(*arguments, **keywords):
    """``rf.fit``, with its warnings left in the model."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rf.RocfrontWarning)
        return rf.fit(*arguments, **keywords)


def as_worded_now(promise):
    """0.2.0's words took a segment's threshold off a score that is already shown less it. Some terms have changed."""
    old = r"its score is above 0, after taking off the threshold of its (\w+)"
    promise = re.sub(old, r"its score, which allows for its \1, is above 0", promise)
    return promise.replace("allows for its", "is adjusted for its").replace("and ring if", "and raise an alarm if")


def warnings_of(model):
    return " ".join(model.to_dict()["warnings"])


def notes_of(model):
    return " ".join(model.to_dict()["notes"])


def exported_answers(model, table):
    """The (scores, labels) of the Python export, and those of the SQL one in SQLite."""
    from tests.model.engines import query

    module = {}
    exec(model.export("python"), module)
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    with closing(sqlite3.connect(":memory:")) as connection:
        in_sql = query(connection, table, model.export("sql"))
    return [
        ([module["score"](row) for row in rows], [module["predict"](row) for row in rows]),
        tuple(map(list, zip(*in_sql, strict=True))),
    ]


def onnx_answers(graph, table):
    """The outputs of an ONNX export by name, with the table's columns given as a service would give them."""
    import onnx
    import onnxruntime

    onnx.checker.check_model(graph, full_check=True)
    session, feed = onnxruntime.InferenceSession(graph), {}
    for wanted in session.get_inputs():
        cells = table[wanted.name if wanted.name in table else wanted.name.removeprefix("input_")]
        if wanted.type == "tensor(string)":
            cells = cells.astype(object).where(cells.notna(), "").map(str).astype(object)
        feed[wanted.name] = cells.to_numpy(object if wanted.type == "tensor(string)" else float)[:, None]
    return {each.name: found[:, 0] for each, found in zip(session.get_outputs(), session.run(None, feed), strict=True)}


def assert_exports_agree(model, table):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rf.RocfrontWarning)
        expected_scores, expected_labels = model.decision_function(table), model.predict(table)
    for scores, labels in exported_answers(model, table):
        assert np.array(scores, float) == pytest.approx(expected_scores, abs=1e-9, nan_ok=True)
        assert labels == [str(label) for label in expected_labels]
