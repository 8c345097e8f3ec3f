"""The money that amounts gain, and how often the interval for its share covers the truth."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import rocfront as rf
from benchmarks.data import load_table, split
from benchmarks.timing import table

AMOUNTS = {"hmeq": "Loan", "taiwan_default": "BILL_AMT1", "telco": "MonthlyCharges"}
LIMITS = {"5% cap": "max_fpr", "5% budget": "max_flagged"}
SPLITS, FITS = 5, 60


def caught(model, X, y, amount):
    return np.average(model.decision_function(X[y == 1], fill=True) > 0, weights=X[amount][y == 1])


def one_split(data, name, seed):
    warnings.simplefilter("ignore")
    rows, labels = load_table(data, name)
    amount = AMOUNTS[name]
    rows[amount] = rows[amount].clip(lower=0)  # A bill in credit has nothing at stake.
    X, y, *test = split(rows, labels, seed, most=6000)
    fits = [rf.fit(X, y, amount=asked, **{limit: 0.05}) for limit in LIMITS.values() for asked in (None, amount)]
    return [100 * caught(model, *test, amount) for model in fits]


def gains(data):
    runs = Parallel(2)(delayed(one_split)(data, name, seed) for name in AMOUNTS for seed in range(SPLITS))
    means = np.reshape(runs, (len(AMOUNTS), SPLITS, -1)).mean(axis=1)
    names = [*(f"{name}, by {amount}" for name, amount in AMOUNTS.items()), "**mean**"]
    header = ["Money caught", *(f"{limit}: {how}" for limit in LIMITS for how in ("without", "with"))]
    lines = zip(names, [*means, means.mean(axis=0)], strict=True)
    table(header, [[name, *(f"{share:.1f}" for share in shares)] for name, shares in lines])


def payments(rows, spread, seed):
    rng = np.random.default_rng(seed)
    fraud = rng.random(rows) < 0.1
    X = pd.DataFrame(rng.normal(0.6 * fraud[:, None], size=(rows, 4))).add_prefix("x")
    return X.assign(amount=np.exp(rng.normal(4 + 0.2 * fraud, spread))), fraud.astype(int)


def one_fit(rows, spread, seed):
    warnings.simplefilter("ignore")
    limit = list(LIMITS.values())[seed % 2]
    model = rf.fit(*payments(rows, spread, seed), amount="amount", **{limit: 0.05})
    # Frauds drawn in proportion to their amounts: of a log-normal, that moves the logarithm by its variance.
    X, y = payments(200_000, spread, 1000 + seed)
    truth = np.mean(model.decision_function(X[y == 1].eval(f"amount = amount * {np.exp(spread**2)}")) > 0)
    stated = model.assessment.amount_caught
    return stated.low <= truth <= stated.high, stated.high - stated.low, "A few rows hold" in model.summary()


def coverage():
    lines = []
    for rows, spread in ((1000, 1), (1000, 2), (4000, 1), (4000, 2), (4000, 3)):
        runs = Parallel(2)(delayed(one_fit)(rows, spread, seed) for seed in range(FITS))
        lines.append([f"{rows:,} rows, sd of the log {spread}", *(f"{share:.0%}" for share in np.mean(runs, axis=0))])
    table(["Log-normal amounts", "Covered", "Width", "Said to be in a few rows"], lines)


def main(data):
    gains(data)
    coverage()
