"""Test tpr and CPU time of the stack, beside CatBoost, tuned and not, and LightGBM on the same splits."""

import time
import warnings
from functools import partial

import numpy as np
from catboost import CatBoostClassifier
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from sklearn.model_selection import train_test_split

import rocfront as rf
from benchmarks.data import BUSINESS_TABLES, TEN_SETS, load_table, split, text_columns, tpr_at
from benchmarks.timing import table

SPLITS, LARGE_SPLITS, TUNED_SPLITS = 5, 3, 2
SETTINGS_TRIED = 20
LARGE_SETS = ["adult", "ai4i", "claims_fraud", "magic", "mammography", "taiwan_default"]


def catboost(X, y, **settings):
    def filled(rows):
        return rows.fillna(dict.fromkeys(text_columns(rows), "missing"))

    model = CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False, **settings)
    model.fit(filled(X), y, cat_features=text_columns(X))
    return lambda rows: model.predict(filled(rows), prediction_type="RawFormulaVal")


def tuned_catboost(X, y):
    """The best of some random settings, each stopped early by log-loss on a quarter of the rows; refitted to all."""
    rng, filled = np.random.default_rng(0), X.fillna(dict.fromkeys(text_columns(X), "missing"))
    X_fit, X_check, y_fit, y_check = train_test_split(filled, y, test_size=0.25, stratify=y, random_state=0)
    tried = []
    for _ in range(SETTINGS_TRIED):
        settings = {
            "depth": int(rng.integers(3, 9)),
            "learning_rate": np.exp(rng.uniform(np.log(0.03), np.log(0.3))),
            "l2_leaf_reg": np.exp(rng.uniform(0, np.log(30))),
            "random_strength": rng.uniform(0, 5),
            "one_hot_max_size": int(rng.choice([2, 10, 50])),
        }
        model = CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False, **settings)
        model.fit(X_fit, y_fit, cat_features=text_columns(X), eval_set=(X_check, y_check), early_stopping_rounds=50)
        rounds = round(1.2 * model.tree_count_)
        tried.append((model.best_score_["validation"]["Logloss"], settings | {"iterations": rounds}))
    return catboost(X, y, **min(tried, key=lambda each: each[0])[1])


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


def measured(data, names, splits, most, methods):
    runs = Parallel(2)(delayed(one_split)(data, name, seed, most, methods) for name in names for seed in range(splits))
    return dict(zip(names, np.reshape(runs, (len(names), splits, len(methods), 3)).mean(axis=1), strict=True))


def show(title, results, groups, methods):
    means = {
        f"**{name}**": np.mean([results[member] for member in members], axis=0) for name, members in groups.items()
    }
    header = [
        title,
        *(f"5%: {name}" for name in methods),
        *(f"1%: {name}" for name in methods),
        "CPU s: rocfront",
        list(methods)[1],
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
    show("Up to 3,000 rows", measured(data, everything, SPLITS, 3000, METHODS), groups, METHODS)
    show(
        "7,000 to 35,000 rows", measured(data, LARGE_SETS, LARGE_SPLITS, 35_000, METHODS), {"all": LARGE_SETS}, METHODS
    )
    tuned = {"rocfront auto": stack, "tuned CatBoost": tuned_catboost}
    show("Up to 3,000 rows", measured(data, everything, TUNED_SPLITS, 3000, tuned), groups, tuned)
