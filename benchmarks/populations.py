"""Known populations of ordinary tables. Each kind makes a table's columns from its labels."""

import numpy as np
import pandas as pd


def signal(rng, y, shift=1.6):
    return rng.normal(size=len(y)) + shift * y


def answer(rng, y, negatives, positives):
    return rng.random(len(y)) < np.where(y, positives, negatives)


def clean(rng, y):
    return {"a": signal(rng, y, 1.2), "b": signal(rng, y, 0.8), "c": signal(rng, y, 0), "d": signal(rng, y, -0.5)}


def rare_flag(rng, y):
    return {"x": signal(rng, y), "flag": answer(rng, y, 0.004, 0.03) * 1, "other": answer(rng, y, 0.01, 0.01) * 1}


def few_gaps(rng, y):
    return {name: np.where(answer(rng, y, 0.012, 0.012), np.nan, values) for name, values in clean(rng, y).items()}


def yes_no(rng, y):
    rates = [(0.1, 0.5), (0.3, 0.7), (0.2, 0.45)]
    return {f"q{i}": np.where(answer(rng, y, *pair), "yes", "no") for i, pair in enumerate(rates)}


def grades(rng, y):
    return {name: np.clip(np.round(signal(rng, y, shift) + 2.3), 1, 5) for name, shift in (("g", 1.3), ("h", 0.8))}


def mostly_zeros(rng, y):
    rates = [(0.05, 0.4), (0.1, 0.35), (0.03, 0.15), (0.1, 0.1)]
    return {f"z{i}": answer(rng, y, *pair) * np.exp(signal(rng, y, 0.6)).round(2) for i, pair in enumerate(rates)}


def skewed_sums(rng, y):
    return {name: np.exp(6 + 1.2 * signal(rng, y, shift)).round(2) for name, shift in (("paid", 1.2), ("owed", -0.8))}


def many_levels(rng, y):
    common = 1 / np.arange(1, 41)
    tilted = common * np.exp(np.sin(np.arange(40) * 2.4))
    draws = [rng.choice(40, len(y), p=shares / shares.sum()) for shares in (common, tilted)]
    return {"branch": np.char.add("b", np.where(y, draws[1], draws[0]).astype(str)), "x": signal(rng, y, 1.2)}


def typing_error(rng, y):
    columns = clean(rng, y)
    return columns | {"a": np.where(answer(rng, y, 0.003, 0.003), 1000, 1) * (columns["a"] + 10)}


def near_duplicates(rng, y):
    columns = clean(rng, y)
    return columns | {
        "a_again": columns["a"].round(2),
        "b_in_other_units": 2.54 * columns["b"] + 0.001 * signal(rng, y, 0),
    }


def wide(rng, y):
    shared = signal(rng, y, 0)
    return {f"m{i}": signal(rng, y, 0.7 if i < 8 else 0) + 0.5 * shared for i in range(80)}


def unequal_spread(rng, y):
    return {"a": signal(rng, y, 0.7) * (1 + 1.5 * y), "b": rng.standard_t(3, len(y)) + y}


def counts(rng, y):
    return {
        "visits": rng.poisson(1 + 1.5 * y),
        "calls": rng.poisson(0.3 + 0.6 * y),
        "age": rng.integers(18, 90, len(y)),
    }


def visits(rng, y):
    """Four rows for each patient, who has one label and a level of their own."""
    patient = np.arange(len(y)) // 4
    own = rng.normal(size=len(y))[patient]
    return {"patient": patient, "x": 0.8 * own + 0.6 * signal(rng, y, 0) + 1.5 * y, "b": signal(rng, y, 0.5)}


KINDS = {
    kind.__name__.replace("_", " "): kind
    for kind in (
        clean,
        rare_flag,
        few_gaps,
        yes_no,
        grades,
        mostly_zeros,
        skewed_sums,
        many_levels,
        typing_error,
        near_duplicates,
        wide,
        unequal_spread,
        counts,
        visits,
    )
} | {"rare positives": clean}


def draw(kind, rows, seed):
    """A table with a last column ``label``."""
    rng = np.random.default_rng([seed, rows, list(KINDS).index(kind)])
    y = rng.random(rows) < (0.07 if kind == "rare positives" else 0.35)
    if kind == "visits":
        y = y[np.arange(rows) // 4]
    return pd.DataFrame(KINDS[kind](rng, y)).assign(label=y * 1)
