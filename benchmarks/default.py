"""The default basis: what it catches and costs beside the stack and a line; and how often it finds a linear truth."""

import time
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import rocfront as rf
from benchmarks.data import BUSINESS_TABLES, TEN_SETS, load_table, split
from benchmarks.timing import table

SPLITS = 3
ROWS = [300, 1000, 2000, 5000]
COLUMNS = [3, 10, 30]
DRAWS = 10


def measured(data, name, seed, basis):
    """The saved rule's test tpr, fpr and share undecided, and the CPU seconds of its fit."""
    X, y, X_test, y_test = split(*load_table(data, name), seed)
    start = time.process_time()
    model = rf.fit(X, y, max_fpr=0.05, basis=basis)
    seconds = time.process_time() - start

    answers = model.predict(X_test).astype(str)
    flagged = answers == "1"
    return flagged[y_test == 1].mean(), flagged[y_test == 0].mean(), np.mean(answers == "undecided"), seconds


def linear_truth(rows, columns, seed):
    """Correlated columns, and labels whose log-odds are linear in them. Odd seeds make a third of them categories."""
    rng = np.random.default_rng([rows, columns, seed])
    numbers = rng.normal(size=(rows, columns)) + rng.uniform(0, 1) * rng.normal(size=(rows, 1))
    terms = numbers * rng.normal(size=columns)
    X = pd.DataFrame(numbers).add_prefix("x")

    if seed % 2:
        for j in range(columns // 3):
            levels = rng.integers(5, size=rows)
            X[f"x{j}"] = np.array(list("abcde"))[levels]
            terms[:, j] = rng.normal(size=5)[levels]

    signal = terms.sum(axis=1)
    log_odds = rng.uniform(1, 3) * (signal - signal.mean()) / signal.std() - rng.uniform(0, 2)
    return X, (rng.random(rows) < expit(log_odds)).astype(int)


def chose_linear(rows, columns, seed):
    model = rf.fit(*linear_truth(rows, columns, seed), max_fpr=0.05)
    return model.selection.basis == "linear"


def cells(results):
    (tpr, fpr, undecided, seconds), *others = results
    printed = [f"{tpr:.1%}", f"{fpr:.1%}", f"{undecided:.2%}", f"{seconds:.2f}"]
    for tpr, _, _, seconds in others:
        printed += [f"{tpr:.1%}", f"{seconds:.2f}"]
    return printed


def public_tables(data):
    measured(data, "wdbc", 0, "trees")  # So that no table pays for the imports.
    results = {}
    for name in TEN_SETS + BUSINESS_TABLES:
        runs = [[measured(data, name, seed, basis) for basis in (None, "trees", "linear")] for seed in range(SPLITS)]
        results[name] = np.mean(runs, axis=0)
    results["Mean"] = np.mean(list(results.values()), axis=0)

    header = [
        "At most 5% fpr",
        "Default: tpr",
        "fpr",
        "Undecided",
        "CPU s",
        "Trees: tpr",
        "CPU s",
        "Linear: tpr",
        "CPU s",
    ]
    table(header, [[name, *cells(means)] for name, means in results.items()])


def linear_truths():
    lines = []
    for rows in ROWS:
        chosen = [[chose_linear(rows, columns, seed) for seed in range(DRAWS)] for columns in COLUMNS]
        lines.append([*np.mean(chosen, axis=1), np.mean(chosen)])
    lines.append(np.mean(lines, axis=0))

    names = [*(f"{rows:,} rows" for rows in ROWS), "All"]
    header = ["Linear truths fitted as linear", *(f"{columns} columns" for columns in COLUMNS), "All"]
    table(header, [[name, *(f"{share:.0%}" for share in line)] for name, line in zip(names, lines, strict=True)])


def main(data):
    warnings.simplefilter("ignore")
    public_tables(data)
    linear_truths()
