"""Known populations of ordinary tables. Each kind makes a table's columns from its labels."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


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


def patients(rng, rows):
    """One to seven visits of each, in any order. Two columns hardly change between visits, so trees can learn them."""
    patient = np.repeat(np.arange(rows), rng.integers(1, 8, rows))[:rows]
    y = rng.random(rows) < 0.35
    own = {name: signal(rng, y, shift)[patient] for name, shift in (("a", 1.0), ("b", 0.6), ("c", 0))}
    columns = {name: values + 0.1 * rng.normal(size=rows) for name, values in own.items()}
    table = pd.DataFrame({"patient_id": patient, **columns, "x": signal(rng, y[patient], 0.5), "label": y[patient] * 1})
    return table.sample(frac=1, random_state=rng)


def unnamed_people(rng, rows):
    """The same, with a code whose name says nothing."""
    table = patients(rng, rows).rename(columns={"patient_id": "ref"})
    return table.assign(ref=np.char.add("k", rng.permutation(rows)[table.ref].astype(str)))


def copies(rng, rows):
    y = rng.random(rows // 4) < 0.35
    table = pd.DataFrame(clean(rng, y)).assign(label=y * 1)
    return pd.concat([table] * 4).sample(frac=1, random_state=rng)


def wandering(rng, rows, correlation):
    """A standard normal series with this correlation between neighbours."""
    steps = rng.normal(size=rows + 500)
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], steps)[500:]


def sensor(rng, rows, correlation=0.96):
    """Readings like their neighbours, and faults that last."""
    y = wandering(rng, rows, correlation) > 0.85
    shifts = {"a": 1.4, "b": 0.8, "c": 0}
    return pd.DataFrame({name: wandering(rng, rows, correlation) + shift * y for name, shift in shifts.items()}).assign(
        label=y * 1
    )


def quick_sensor(rng, rows):
    return sensor(rng, rows, 0.7)


def special_codes(rng, rows):
    """A count in which -7, -8 and -9 stand for reasons with different risks, and a measure with -9999."""
    y = rng.random(rows) < 0.35
    count = rng.poisson(2 + 1.5 * y).astype(float)
    for code, shares in ((-7, (0.005, 0.08)), (-8, (0.04, 0.01)), (-9, (0.03, 0.03))):
        count[answer(rng, y, *shares)] = code
    measure = np.where(answer(rng, y, 0.05, 0.05), -9999, signal(rng, y, 1.2))
    return pd.DataFrame({"count": count, "measure": measure, "label": y * 1})


def wild_values(rng, rows):
    y = rng.random(rows) < 0.35
    columns = clean(rng, y)
    slips = np.where(answer(rng, y, 0.002, 0.002), 10.0 ** rng.integers(3, 13, rows), 1)
    return pd.DataFrame(columns | {"a": columns["a"] * slips, "label": y * 1})


def sorted_rows(rng, rows):
    """Independent rows, sorted by a site that shifts a column, and then by another column."""
    y, site = rng.random(rows) < 0.35, rng.integers(6, size=rows)
    columns = clean(rng, y)
    table = pd.DataFrame(columns | {"a": columns["a"] + site % 3, "site": np.char.add("s", site.astype(str))})
    return table.assign(label=y * 1).sort_values(["site", "b"])


AWKWARD = {
    kind.__name__.replace("_", " "): kind
    for kind in (patients, unnamed_people, copies, sensor, quick_sensor, special_codes, wild_values, sorted_rows)
}
"""Tables that break a guarantee, or a rule, unless they are noticed. Each is drawn whole."""


def draw(kind, rows, seed):
    """A table with a last column ``label``."""
    rng = np.random.default_rng([seed, rows, [*KINDS, *AWKWARD].index(kind)])
    if kind in AWKWARD:
        return AWKWARD[kind](rng, rows).reset_index(drop=True)

    y = rng.random(rows) < (0.07 if kind == "rare positives" else 0.35)
    if kind == "visits":
        y = y[np.arange(rows) // 4]
    return pd.DataFrame(KINDS[kind](rng, y)).assign(label=y * 1)
