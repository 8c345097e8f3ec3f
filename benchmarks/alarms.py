"""How often a limit of two false alarms a day is exceeded later, and how much of it is used."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import signal

import rocfront as rf
from benchmarks.timing import table

DAYS, LATER_DAYS, MINUTES, FITS = 30, 300, 5, 30


def sensors(days, correlation, offsets, seed):
    """Three sensors on each machine. Each is like its last reading, and rises for an hour in an incident."""
    rng, n, tables = np.random.default_rng(seed), days * 1440 // MINUTES, []
    for machine, offset in enumerate(offsets):
        noise = signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=(3, n + 1000)))
        fault = np.convolve(rng.random(n) < 0.5 * MINUTES / 1440, np.ones(60 // MINUTES))[:n] > 0
        readings = pd.DataFrame((noise[:, 1000:] + offset + 1.5 * fault).T).add_prefix("sensor_")
        tables.append(readings.assign(minute=MINUTES * np.arange(n), machine=f"M{machine}", fault=fault))
    return pd.concat(tables, ignore_index=True)


def one_fit(correlation, offsets, normal_only, seed):
    """Later: each machine's false alarms a day."""
    warnings.simplefilter("ignore")
    record, later = sensors(DAYS, correlation, offsets, seed), sensors(LATER_DAYS, correlation, offsets, 1000 + seed)
    options = {"basis": "linear"}
    if normal_only:
        record, options = record[~record.fault].drop(columns="fault"), {"normal_only": True}
    model = rf.fit(record, max_alarms="2/day", time="minute", time_format="minutes", group="machine", **options)
    return later.assign(alarm=model.alarms(later))[~later.fault].groupby("machine").alarm.sum() / LATER_DAYS


def main():
    fleets = {"1 machine": [0], "5 alike": [0] * 5, "5, one noisier": [0, 0, 0, 0, 0.3]}
    cases = [(correlation, fleet, False) for fleet in fleets for correlation in (0, 0.9, 0.99)]
    cases += [(correlation, "5 alike", True) for correlation in (0, 0.9, 0.99)]
    found = {}
    for correlation, fleet, normal_only in cases:
        runs = Parallel(2)(delayed(one_fit)(correlation, fleets[fleet], normal_only, seed) for seed in range(FITS))
        usual, worst = np.mean(runs, axis=1), np.max(runs, axis=1)
        name = f"{fleet}, correlation {correlation}{', normal rows alone' if normal_only else ''}"
        found[name] = [np.mean(usual > 2), np.mean(worst > 2), usual.mean() / 2, worst.mean() / 2]
    found["**all**"] = np.mean(list(found.values()), axis=0)
    header = ["Sensors", "Exceeded", "By the worst machine", "Allowance used", "By the worst machine"]
    table(header, [[name, *(f"{share:.0%}" for share in shares)] for name, shares in found.items()])
