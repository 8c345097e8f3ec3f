"""The default rule as rows are added, beside LightGBM at its defaults on all of them. The truth has interactions."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import special, stats

from benchmarks.data import tpr_at
from benchmarks.files import run
from benchmarks.timing import table

SIZES = (20_000, 200_000, 2_000_000)
COLUMNS = 20
FITS = 20


def drawn(rows, seed):
    import pandas as pd

    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, COLUMNS)).round(4)
    a, b, c, d, e, f, g, h = X.T[:8]
    log_odds = a * b + np.sin(2 * c) * (d > 0) + 1.5 * ((e > 0.5) & (f < 0)) + np.abs(g) * h / 2 + X[:, 8:14].sum(1) / 4
    labels = rng.random(rows) < special.expit(1.5 * log_odds - 2.5)
    return pd.DataFrame(X).add_prefix("x").assign(label=labels), log_odds


def write(rows):
    drawn(rows, 0)[0].to_parquet("train.parquet")


def ours():
    import rocfront as rf

    rf.fit("train.parquet", max_fpr=0.05).save("model.json", force=True)


def peer():
    import pandas as pd
    from lightgbm import LGBMClassifier

    rows = pd.read_parquet("train.parquet")
    LGBMClassifier(verbosity=-1).fit(rows.drop(columns="label"), rows.label).booster_.save_model("peer.txt")


def judge():
    from lightgbm import Booster

    import rocfront as rf

    (new, truth), model = drawn(300_000, 1), rf.load("model.json")
    scores = model.decision_function(new)
    stated = model.to_dict()["assessment"]["tpr"]
    others = Booster(model_file="peer.txt").predict(new.drop(columns="label")), truth
    cells = [f"{100 * tpr_at(new.label, each, 0.05):.1f}" for each in (scores, *others)]
    cells += [f"{100 * stated['low']:.1f} to {100 * stated['high']:.1f}", f"{100 * (scores[new.label] > 0).mean():.1f}"]
    Path("cells").write_text(json.dumps(cells))


def one_size(rows):
    """Each step is a process of its own, for its peak memory."""

    def step(call):
        code = f"import sys; sys.path.append({str(Path.cwd())!r}); from benchmarks.rows import *; {call}"
        seconds, memory = run([sys.executable, "-c", code], folder)
        return f"{seconds:.0f} s, {memory:.0f} MB"

    with tempfile.TemporaryDirectory() as folder:
        _, *costs, _ = map(step, [f"write({rows})", "ours()", "peer()", "judge()"])
        return [f"{rows:,}", *json.loads(Path(folder, "cells").read_text()), *costs]


def allowance_used(cap, seed):
    """The true fpr of a linear rule for a million normal rows, as a share of its cap."""
    import rocfront as rf

    rng = np.random.default_rng(seed)
    labels = rng.random(1_000_000) < 0.2
    model = rf.fit(rng.normal(size=(len(labels), 3)) + labels[:, None], labels, max_fpr=cap, basis="linear", seed=seed)
    at_zero, *others = model.decision_function(np.vstack([np.zeros(3), np.eye(3)]))
    return stats.norm.cdf(at_zero / np.linalg.norm(np.subtract(others, at_zero))) / cap


def main():
    header = ["Rows", "tpr: rocfront", "LightGBM", "The truth", "Stated tpr", "Met", "Cost: rocfront", "LightGBM"]
    table(header, map(one_size, SIZES))
    used = {f"{cap:.1%}": [allowance_used(cap, seed) for seed in range(FITS)] for cap in (0.05, 0.001)}
    lines = [[cap, f"{np.mean(shares):.1%}", f"{sum(np.greater(shares, 1))} of {FITS}"] for cap, shares in used.items()]
    table(["Cap on fpr", "Allowance used", "Cap broken"], lines)
