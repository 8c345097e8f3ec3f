"""The verdicts of ``evaluate`` on sound rules, and on rules that are broken as they are in production.

Whether a rule is badly broken is decided on a large sample, and its verdicts are then taken on small ones.
"""

import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import signal

import rocfront as rf
from benchmarks.alarms import Plant, sensors
from benchmarks.timing import table

FITS, BATCHES, SOUND_BATCHES = 4, 3, 25
TRAINING_ROWS, TRUE_ROWS = 8000, 100_000
PREVALENCE = 0.2
KINDS = ("independent", "clustered", "serial")
OBJECTIVES = {
    "cap": {"max_fpr": 0.05},
    "floor": {"min_tpr": 0.9},
    "budget": {"max_flagged": 0.1},
    "precision": {"min_precision": 0.75},
    "money": {"max_fpr": 0.05, "amount": "amount"},
    "costs": {"cost_fn": 3},
    "cap in each region": {"max_fpr": 0.05, "per": "region"},
}


def noise(kind, rng, rows):
    """Standard normal values: independent, alike in each person's 5 rows, or each like the one before."""
    fresh = rng.normal(size=rows)
    if kind == "clustered":
        return np.sqrt(0.5) * (fresh + np.repeat(rng.normal(size=rows // 5), 5))
    return signal.lfilter([0.6], [1, -0.8], fresh) if kind == "serial" else fresh


def draw(kind, rows, seed, prevalence=PREVALENCE, disguise=(0.0, 0.0)):
    """A table in which the shares ``disguise`` of the negatives and of the positives look like the other class."""
    rng = np.random.default_rng(seed)
    label = rng.random(rows) < prevalence
    looks_positive = label ^ (rng.random(rows) < np.where(label, disguise[1], disguise[0]))
    columns = {
        "a": 50 + 10 * (noise(kind, rng, rows) + 1.5 * looks_positive),
        "b": noise(kind, rng, rows) - 0.9 * looks_positive,
        "c": noise(kind, rng, rows) + 0.4 * looks_positive,
        "amount": np.exp(rng.normal(4, 0.8, rows)),
        "region": rng.choice(["north", "south", "west"], rows),
        "label": label.astype(float),
    }
    if kind == "clustered":
        columns["customer_id"] = [f"C{seed}-{row // 5}" for row in range(rows)]
    return pd.DataFrame(columns).round(4)


def one_bad_region(kind, rows, seed):
    sound = draw(kind, rows, seed)
    return sound.assign(a=sound.a + 15 * (sound.region == "west"))


def edited(**columns):
    return lambda kind, rows, seed: draw(kind, rows, seed).assign(**columns)


BREAKAGES = {
    "frozen column": edited(a=50.0),
    "rescaled column": edited(a=lambda t: t.a * 1.2),
    "swapped columns": lambda *sizes: draw(*sizes).rename(columns={"b": "c", "c": "b"}),
    "emptied column": edited(a=np.nan),
    "more positives": lambda *sizes: draw(*sizes, prevalence=0.5),
    "fewer positives": lambda *sizes: draw(*sizes, prevalence=0.05),
    "one bad region": one_bad_region,
}


def harm(model, options, rows):
    """The limited rate's errors over those allowed, and the catch over the stated one."""
    flagged, positive = model.predict(rows) == 1, rows.label.to_numpy() == 1
    regions = [rows.region == name for name in rows.region.unique()] if "per" in options else [np.ones_like(positive)]
    errors = {
        "max_fpr": lambda bound: max(flagged[~positive & region].mean() for region in regions) / bound,
        "min_tpr": lambda bound: (1 - flagged[positive].mean()) / (1 - bound),
        "max_flagged": lambda bound: flagged.mean() / bound,
        "min_precision": lambda bound: (flagged & ~positive).sum() / max(flagged.sum(), 1) / (1 - bound),
    }
    excess = max((errors[name](bound) for name, bound in options.items() if name in errors), default=0.0)
    worth = positive * (rows.amount.to_numpy() if "amount" in options else 1.0)
    stated = model.assessment.amount_caught if "amount" in options else model.assessment.tpr
    return excess, worth[flagged].sum() / worth.sum() / stated.value


def is_badly_broken(model, options, rows):
    excess, catch = harm(model, options, rows)
    return excess >= 2 or catch <= 2 / 3


def bad_breakages(kind, model, options, seed):
    """Those that break this rule badly. A class is disguised only just enough to do so, which is the hardest case."""
    found = {
        name: each for name, each in BREAKAGES.items() if is_badly_broken(model, options, each(kind, TRUE_ROWS, seed))
    }
    for name, which in (("negatives look positive", [1, 0]), ("positives look negative", [0, 1])):
        ways = (partial(draw, disguise=share * np.array(which)) for share in np.arange(0.06, 0.6, 0.02))
        if least := next((way for way in ways if is_badly_broken(model, options, way(kind, TRUE_ROWS, seed))), None):
            found[name] = least
    return found


def late(rows):
    """Only the positives have their labels yet."""
    return rows.assign(label=rows.label.where(rows.label == 1))


def with_bad_last_month(kind, broken, seed):
    months = [*(draw(kind, len(broken), seed + 100_000 * month) for month in range(1, 6)), broken]
    return pd.concat(rows.assign(day=f"2025-0{month}-15") for month, rows in enumerate(months, 1))


def verdicts_on_rows(kind, objective, fit):
    """A line for each verdict: the kind of rows, the objective, what was done, the batch's size, and the verdict."""
    warnings.simplefilter("ignore")
    options, seeds = OBJECTIVES[objective], iter(range(1000 * fit + 1, 1000 * fit + 1000))
    model = rf.fit(draw(kind, TRAINING_ROWS, 1000 * fit), target="label", positive=1, basis="linear", **options)
    found = []
    if harm(model, options, draw(kind, TRUE_ROWS, next(seeds)))[0] <= 1:
        for size in (300, 2000) * SOUND_BATCHES:
            found.append(("sound", size, model.evaluate(draw(kind, size, next(seeds))).verdict))
        for size in (300, 2000) * BATCHES:
            found.append(("sound, late labels", size, model.evaluate(late(draw(kind, size, next(seeds)))).verdict))
            months = with_bad_last_month(kind, draw(kind, size, next(seeds)), next(seeds))
            found.append(("sound, by month", size, model.evaluate(months, time="day").verdict))

    for name, broken in bad_breakages(kind, model, options, next(seeds)).items():
        for size in (300, 2000) * BATCHES:
            rows = broken(kind, size, next(seeds))
            found.append((name, size, model.evaluate(rows).verdict))
            if "look" in name:
                months = with_bad_last_month(kind, rows, next(seeds))
                found.append(("one bad month", size, model.evaluate(months, time="day").verdict))
                found.append(("late labels", size, model.evaluate(late(rows)).verdict))
    return [(kind, objective, *line) for line in found]


SENSORS = ["sensor_0", "sensor_1", "sensor_2"]
ALARM_BREAKAGES = {
    "stuck alarm": lambda rows: rows[SENSORS] + 8,
    "frozen machine": lambda rows: rows[SENSORS].where(rows.machine != "M1", 0.0),
    "noisy machine": lambda rows: rows[SENSORS].add(0.8 * (rows.machine == "M1"), axis=0),
    "silent incidents": lambda rows: rows[SENSORS].sub(1.5 * rows.fault, axis=0),
}


def verdicts_on_alarms(correlation, fit):
    """The same for three machines, in a week and in a month."""
    warnings.simplefilter("ignore")
    options = {"time": "minute", "time_format": "minutes", "group": "machine", "basis": "linear"}
    model = rf.fit(sensors(30, Plant(correlation, (0, 0, 0)), fit), max_alarms="2/day", **options)
    found, seeds = [], iter(range(1000 * fit + 100, 1000 * fit + 1000))
    for size, days in ((300, 7), (2000, 30)):
        for _ in range(SOUND_BATCHES):
            found.append(
                ("sound", size, model.evaluate(sensors(days, Plant(correlation, (0, 0, 0)), next(seeds))).verdict)
            )
        for name, broken in [*ALARM_BREAKAGES.items()] * BATCHES:
            rows = sensors(days, Plant(correlation, (0, 0, 0)), next(seeds))
            found.append((name, size, model.evaluate(rows.assign(**broken(rows))).verdict))
    return [("serial" if correlation else "independent", "alarms", *line) for line in found]


def all_verdicts(fits=FITS):
    jobs = [delayed(verdicts_on_rows)(kind, name, fit) for kind in KINDS for name in OBJECTIVES for fit in range(fits)]
    jobs += [delayed(verdicts_on_alarms)(correlation, fit) for correlation in (0, 0.9) for fit in range(fits)]
    lines = [line for lines in Parallel(2)(jobs) for line in lines]
    return pd.DataFrame(lines, columns=["kind", "objective", "done", "size", "verdict"])


def called(found, verdict, size=None):
    verdicts = found.verdict if size is None else found.verdict[found["size"] == size]
    return f"{np.mean(verdicts == verdict):.1%} of {len(verdicts):,}" if len(verdicts) else ""


def print_verdicts(found):
    is_sound = found.done.str.startswith("sound")
    sound, bad = found[is_sound], found[~is_sound]
    # Late labels can only give bounds, so their right verdict is often "unclear".
    labelled = bad[bad.done != "late labels"]
    lines = []
    for column in ("kind", "objective"):
        for name in found[column].unique():
            good, harmed = sound[sound[column] == name], labelled[labelled[column] == name]
            plain = good[good.done == "sound"]
            lines.append([name, called(good, "broken"), called(plain, "unclear", 2000), *on_broken_rules(harmed)])
    on_broken = ["Broken at 2,000 rows", "Kept at 2,000", "Kept at 300"]
    table(["Rows, or objective", "Sound: broken", "Sound: unclear at 2,000", *on_broken], lines)
    table(["Breakage", *on_broken], [[name, *on_broken_rules(own)] for name, own in bad.groupby("done", sort=False)])


def on_broken_rules(found):
    return [called(found, "broken", 2000), called(found, "kept", 2000), called(found, "kept", 300)]


def print_growth():
    model = rf.fit(draw("independent", TRAINING_ROWS, 0), target="label", positive=1, basis="linear", max_fpr=0.05)
    lines = []
    for rows in (500_000, 2_000_000, 8_000_000):
        days = np.datetime64("2025-01-01") + np.random.default_rng(0).integers(0, 180, rows)
        new = draw("independent", rows, 1).assign(day=days).astype({"region": "category"})
        cells = []
        for options in ({}, {"time": "day", "every": "week", "by": ["region", "amount"]}):
            start = time.perf_counter()
            model.evaluate(new, **options)
            seconds = time.perf_counter() - start
            tracemalloc.start()
            model.evaluate(new, **options)
            cells += [f"{seconds:.1f}", f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}"]
            tracemalloc.stop()
        lines.append([f"{rows:,}", *cells])
    table(["Rows", "Seconds", "MB", "With 26 weeks and two columns of --by: seconds", "MB"], lines)


def main():
    print_verdicts(all_verdicts())
    print_growth()
