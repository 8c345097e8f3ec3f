"""Known populations of ordinary tables. Each kind makes a table's columns from its labels."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit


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
    return pd.concat([labelled(rng, y)] * 4).sample(frac=1, random_state=rng)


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


def labelled(rng, y):
    return pd.DataFrame(clean(rng, y)).assign(label=y * 1)


def sorted_stores(rng, rows):
    """Independent rows, sorted by 150 stores with different risks. Every draw has the same stores."""
    risk, level = np.random.default_rng(150).normal(size=(2, 150))
    store = np.sort(rng.integers(150, size=rows))
    table = labelled(rng, rng.random(rows) < expit(1.2 * risk[store] - 1))
    table["a"] += 0.7 * level[store]
    table.insert(0, "store", np.char.add("s", store.astype(str)))
    return table


def unnamed_panel(rng, rows):
    """Eight years of each person, sorted by year. Their number has a name that says nothing."""
    count = rows // 8
    person, year = np.tile(np.arange(count), 8), np.repeat(np.arange(1980, 1988), count)
    traits = rng.normal(size=(3, count))[:, person]
    y = traits[0] + 0.5 * traits[1] + 0.4 * rng.normal(size=len(person)) > 0.6
    columns = {
        "nr": rng.choice(10**6, count, replace=False)[person],
        "year": year,
        "school": np.round(12 + 2 * traits[1]),
        "wage": traits[2] + 0.5 * signal(rng, y),
        "hours": signal(rng, y, 0.6),
    }
    return pd.DataFrame(columns).assign(label=y * 1)


def record_numbers(rng, rows):
    """Shuffled record numbers that rise with the label, as when cases were entered after controls."""
    table = labelled(rng, rng.random(rows) < 0.35)
    entered = signal(rng, table.label.to_numpy(), 1.5).argsort().argsort()
    table.insert(0, "c1", 1000 + 3 * entered + rng.integers(3, size=rows))
    return table


def later_records(rng, rows):
    """New rows get the next numbers, whatever their labels."""
    return record_numbers(rng, rows).assign(c1=10_000 + np.arange(rows))


def customers(rng, sizes, levels):
    """Customers with these numbers of rows, whose scores are shifted by these levels."""
    customer = np.repeat(np.arange(len(sizes)), sizes)
    table = labelled(rng, rng.random(len(customer)) < 0.1)
    table["a"] += levels[customer]
    table.insert(0, "customer_id", customer)
    return table.sample(frac=1, random_state=rng)


def busy_customers(rng, rows):
    """One customer in ten has ten times the rows, and higher scores."""
    is_busy = rng.random(rows // 6) < 0.1
    return customers(rng, np.where(is_busy, 30, 3), is_busy + 0.5 * rng.normal(size=len(is_busy)))


def uneven_customers(rng, rows):
    """Log-normal numbers of rows, which rise with the score."""
    levels = rng.normal(size=rows // 6)
    return customers(rng, np.ceil(np.exp(1.2 + levels)).astype(int), 0.6 * levels)


def recurring_patterns(rng, rows):
    """Three negatives in ten are one of 60 patterns, which score rather high. Every draw has the same patterns."""
    table = labelled(rng, rng.random(rows) < 0.35)
    patterns = pd.DataFrame(clean(np.random.default_rng(60), np.full(60, 0.5)))
    recurs = (table.label == 0) & (rng.random(rows) < 0.3)
    table.loc[recurs, patterns.columns] = patterns.to_numpy()[rng.integers(60, size=recurs.sum())]
    return table


def sampled_negatives(rng, rows):
    """One negative in twenty was kept, and its weight says so."""
    table = labelled(rng, rng.random(rows) < 0.35)
    table.insert(0, "weight", np.where(table.label, 1, 20))
    return table


def repeated_negatives(rng, rows):
    """The same, with each negative written twenty times in place of a weight."""
    table = sampled_negatives(rng, rows)
    return table.loc[table.index.repeat(table.pop("weight"))].sample(frac=1, random_state=rng)


def survey_weights(rng, rows):
    """Whole, log-normal weights. The rows that stand for most people score highest."""
    table = labelled(rng, rng.random(rows) < 0.35)
    table.insert(0, "weight", np.ceil(1000 * np.exp(0.5 * table.a + 0.5 * rng.normal(size=rows))).astype(int))
    return table


def slow_drift(rng, rows):
    """Ten rows a day, about a level that remembers some 400 rows."""
    table = labelled(rng, rng.random(rows) < 0.35)
    table["a"] += 0.6 * wandering(rng, rows, 1 - 1 / 400)
    table.insert(0, "day", (np.datetime64("2015-01-01") + np.arange(rows) // 10).astype(str))
    return table


AWKWARD = {
    kind.__name__.replace("_", " "): kind
    for kind in (
        patients,
        unnamed_people,
        copies,
        sensor,
        quick_sensor,
        special_codes,
        wild_values,
        sorted_rows,
        sorted_stores,
        unnamed_panel,
        record_numbers,
        busy_customers,
        uneven_customers,
        recurring_patterns,
        repeated_negatives,
        sampled_negatives,
        survey_weights,
        slow_drift,
    )
} | {"busy customers, budget": busy_customers, "slow drift, timed": slow_drift}
"""Tables that break a guarantee, or a rule, unless they are noticed. Each is drawn whole."""

OPTIONS = {
    "sorted stores": {"max_fpr": 0.1},
    "record numbers": {"max_fpr": 0.1},
    "busy customers": {"max_fpr": 0.1},
    "busy customers, budget": {"max_flagged": 0.02},
    "repeated negatives": {"min_precision": 0.15},
    "sampled negatives": {"max_flagged": 0.05, "weight": "weight"},
    "survey weights": {"max_fpr": 0.05, "weight": "weight"},
    "slow drift, timed": {"max_fpr": 0.05, "time": "day"},
}
"""The options of the kinds that are not fitted under the usual cap."""

_IN_USE = {"record numbers": later_records, "repeated negatives": sampled_negatives}


def draw_new(kind, rows):
    """The rows that a rule will meet, with new clusters. A column ``weight`` says how many each stands for."""
    if kind in _IN_USE:
        return _IN_USE[kind](np.random.default_rng(rows), rows)
    return draw(kind, rows, seed=10**6)


def draw(kind, rows, seed):
    """A table with a last column ``label``."""
    rng = np.random.default_rng([seed, rows, [*KINDS, *AWKWARD].index(kind)])
    if kind in AWKWARD:
        return AWKWARD[kind](rng, rows).reset_index(drop=True)

    y = rng.random(rows) < (0.07 if kind == "rare positives" else 0.35)
    if kind == "visits":
        y = y[np.arange(rows) // 4]
    return pd.DataFrame(KINDS[kind](rng, y)).assign(label=y * 1)
