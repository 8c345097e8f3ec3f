"""How often a limit of two false alarms a day is exceeded later, and how much of it is used."""

import warnings
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import signal

import rocfront as rf
from benchmarks.timing import table

DAYS, LATER_DAYS, MINUTES, FITS = 30, 300, 5, 50


@dataclass(frozen=True)
class Plant:
    correlation: float
    offsets: tuple[float, ...] = (0,)
    incidents_a_day: float = 0.5
    storm_hours: float = 0
    """A storm comes every three days on average, and raises every sensor for this long. It is no incident."""
    on_delay: str | None = None
    normal_only: bool = False


def spells(rng, n, per_day, hours):
    return np.convolve(rng.random(n) < per_day * MINUTES / 1440, np.ones(round(60 * hours / MINUTES) or 1))[:n] > 0


def sensors(days, plant, seed):
    """Three sensors on each machine. Each is like its last reading, and rises for an hour in an incident."""
    rng, n, tables = np.random.default_rng(seed), days * 1440 // MINUTES, []
    for machine, offset in enumerate(plant.offsets):
        gain = np.sqrt(1 - plant.correlation**2)
        noise = signal.lfilter([gain], [1, -plant.correlation], rng.normal(size=(3, n + 1000)))
        fault = spells(rng, n, plant.incidents_a_day, 1)
        storm = spells(rng, n, 1 / 3, plant.storm_hours) if plant.storm_hours else 0
        readings = pd.DataFrame((noise[:, 1000:] + offset + 1.5 * fault + 0.6 * storm).T).add_prefix("sensor_")
        tables.append(readings.assign(minute=MINUTES * np.arange(n), machine=f"M{machine}", fault=fault))
    return pd.concat(tables, ignore_index=True)


def one_fit(plant, seed):
    """Later: each machine's alarms on normal readings, by the day of normal running. Early warnings count too."""
    warnings.simplefilter("ignore")
    record, later = sensors(DAYS, plant, seed), sensors(LATER_DAYS, plant, 1000 + seed)
    options = {"basis": "linear", "on_delay": plant.on_delay}
    if plant.normal_only:
        record, options = record[~record.fault].drop(columns="fault"), {"normal_only": True}
    model = rf.fit(record, max_alarms="2/day", time="minute", time_format="minutes", group="machine", **options)
    return later.assign(alarm=model.alarms(later))[~later.fault].groupby("machine").alarm.mean() * 1440 / MINUTES


def main():
    kinds = {
        "1 machine": {},
        "5 alike": {"offsets": (0,) * 5},
        "5, one noisier": {"offsets": (0, 0, 0, 0, 0.3)},
        "5 alike, normal rows alone": {"offsets": (0,) * 5, "normal_only": True},
        "1 machine, on-delay 15min": {"on_delay": "15min"},
        "1 machine, a third in fault": {"incidents_a_day": 10},
        "1 machine, storms of 6 hours": {"storm_hours": 6},
        "1 machine, storms of a day": {"storm_hours": 24},
    }
    found = {}
    for (name, settings), correlation in product(kinds.items(), (0, 0.9, 0.99)):
        runs = Parallel(2)(delayed(one_fit)(Plant(correlation, **settings), seed) for seed in range(FITS))
        usual, worst = np.mean(runs, axis=1), np.max(runs, axis=1)
        shares = [np.mean(usual > 2), np.mean(worst > 2), usual.mean() / 2, worst.mean() / 2]
        found[f"{name}, correlation {correlation}"] = shares
    found["**all**"] = np.mean(list(found.values()), axis=0)
    header = ["Sensors", "Exceeded", "By the worst machine", "Allowance used", "By the worst machine"]
    table(header, [[name, *(f"{share:.0%}" for share in shares)] for name, shares in found.items()])
