"""Test tpr and CPU time of the stack, beside CatBoost and LightGBM at their defaults on the same splits."""

import time
import warnings
from functools import partial

import numpy as np
from catboost import CatBoostClassifier
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier

import rocfront as rf
from benchmarks.data import BUSINESS_TABLES, TEN_SETS, load_table, split, text_columns, tpr_at
from benchmarks.timing import table

SPLITS = 5
LARGE_SETS = ["adult", "claims_fraud", "magic", "taiwan_default"]


def catboost(X, y):
    def filled(rows):
        return rows.fillna(dict.fromkeys(text_columns(rows), "missing"))

    model = CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False)
    model.fit(filled(X), y, cat_features=text_columns(X))
    return lambda rows: model.predict(filled(rows), prediction_type="RawFormulaVal")


def lightgbm(X, y):
    kinds = {name: X[name].astype("category").dtype for name in text_columns(X)}

    def typed(rows):
        return rows.astype(kinds).set_axis(range(rows.shape[1]), axis=1)

    model = LGBMClassifier(n_jobs=1, verbosity=-1).fit(typed(X), y)
    return lambda rows: model.predict(typed(rows), raw_score=True)


def stack(X, y):
    """The peers score every row, so this fills any that it would leave undecided."""
    return partial(rf.fit(X, y, max_fpr=0.05, guarantee="none").decision_function, fill=True)


METHODS = {"rocfront auto": stack, "CatBoost": catboost, "LightGBM": lightgbm}


def one_split(data, name, seed, most, methods=METHODS):
    """For each method: tpr at 5% and at 1%, and CPU seconds."""
    warnings.simplefilter("ignore")
    X, y, X_test, y_test = split(*load_table(data, name), seed, most)
    results = []
    for fit in methods.values():
        start = time.process_time()
        score = fit(X, y)
        seconds = time.process_time() - start
        scores = score(X_test)
        results.append([tpr_at(y_test, scores, 0.05), tpr_at(y_test, scores, 0.01), seconds])
    return results


def measured(data, names, splits, most):
    runs = Parallel(2)(delayed(one_split)(data, name, seed, most) for name in names for seed in range(splits))
    return dict(zip(names, np.reshape(runs, (len(names), splits, len(METHODS), 3)).mean(axis=1), strict=True))


def show(title, results, groups):
    means = {
        f"**{name}**": np.mean([results[member] for member in members], axis=0) for name, members in groups.items()
    }
    header = [
        title,
        *(f"5%: {name}" for name in METHODS),
        *(f"1%: {name}" for name in METHODS),
        "CPU s: rocfront",
        "CatBoost",
    ]
    rows = [
        [
            name,
            *(f"{100 * rate:.1f}" for rate in found[:, :2].T.ravel()),
            *(f"{seconds:.1f}" for seconds in found[:2, 2]),
        ]
        for name, found in (results | means).items()
    ]
    table(header, rows)


def main(data):
    everything = TEN_SETS + BUSINESS_TABLES
    groups = {"the ten sets": TEN_SETS, "the business tables": BUSINESS_TABLES, "all": everything}
    show("Up to 3,000 rows", measured(data, everything, SPLITS, 3000), groups)
    show("Up to 20,000 rows", measured(data, LARGE_SETS, 1, 20_000), {"all": LARGE_SETS})
