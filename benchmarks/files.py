"""Whole processes on a CSV of 2,000,000 x 30, and the time that --help takes."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from benchmarks.timing import table

ROCFRONT = [str(Path(sys.executable).with_name("rocfront"))]
MAKE = """
import sys, numpy as np, polars as pl
rng = np.random.default_rng(0)
y = rng.random(2_000_000) < 0.3
X = (rng.normal(size=(len(y), 30)) + 0.3 * y[:, None]).round(5)
rows = pl.DataFrame(X).with_columns(label=pl.Series(np.where(y, "yes", "no")))
rows.write_csv("big.csv"), rows.head(len(y) // 10).write_csv("tenth.csv"), rows.write_parquet("big.parquet")
"""
PEER = """
import {0} as library
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
rows = library.read_{1}("big.{1}")
X = rows[[name for name in rows.columns if name != "label"]].to_numpy()
LinearDiscriminantAnalysis(solver="lsqr").fit(X, (rows["label"] == "yes").to_numpy())
"""


def run(command, folder):
    """Seconds, and peak memory in MB. This process stays small, since a child's peak starts from its parent's."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def python(code):
    return [sys.executable, "-c", code]


def measure(title, commands, folder, repeats):
    """Medians over rounds, each of which runs every command in turn. The first command is the yardstick.

    A shared machine's speed drifts within a minute, so ratios are taken within a round.
    """
    rounds = [[run(command, folder) for command in commands.values()] for _ in range(repeats)]
    rows = []
    for i, name in enumerate(commands):
        seconds, memory = zip(*(results[i] for results in rounds), strict=True)
        ratios = [results[i][0] / results[0][0] for results in rounds]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}" * bool(i)
        rows.append([name, f"{median(seconds):.2f} s", f"{median(ratios):.2f}x", spread, f"{max(memory):.0f} MB"])
    table([title, "Time", "Ratio", "Its range", "Peak memory"], rows)


def main():
    # The peers were compiled when they were installed, and an editable checkout may not be.
    compileall.compile_dir(Path(find_spec("rocfront").origin).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        run(python(MAKE), folder)
        os.sync()  # Or the first to be timed would wait for these files to reach the disk.
        fit = [*ROCFRONT, "fit", "--method", "pareto"]
        csv = {
            "rocfront fit --method pareto": [*fit, "big.csv", "--out", "model.json"],
            "pandas + LDA": python(PEER.format("pandas", "csv")),
            "polars + LDA": python(PEER.format("polars", "csv")),
            "rocfront, a tenth of the rows": [*fit, "tenth.csv", "--out", "tenth.json"],
            "rocfront predict": [*ROCFRONT, "predict", "model.json", "big.csv"],
        }
        measure(f"CSV, {(Path(folder) / 'big.csv').stat().st_size / 1e6:.0f} MB", csv, folder, 7)
        parquet = {name: python(PEER.format(name.split()[0], "parquet")) for name in ("pandas + LDA", "polars + LDA")}
        measure("Parquet", {"rocfront fit --method pareto": [*fit, "big.parquet"], **parquet}, folder, 7)
        measure(
            "Start-up", {"import numpy": python("import numpy"), "rocfront --help": [*ROCFRONT, "--help"]}, folder, 10
        )
