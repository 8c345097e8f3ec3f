"""The demo's comparison of the linear and the kernel frontier, and its pictures for the docs."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import rocfront as rf
from benchmarks.timing import table


def main():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "rocfront", "demo", "--out", folder], check=True, capture_output=True)
        for picture in ("curve.png", "comparison.png"):
            shutil.copy(Path(folder) / picture, Path(__file__).parents[1] / "docs" / "figures")
        methods = rf.compare(Path(folder) / "ionosphere.csv", positive="bad").methods
    rows = [[m.name, f"{m.tpr.mean:.3f}", f"{m.tpr.sd:.3f}", f"{m.auc.mean:.3f}"] for m in methods]
    table(["Method", "Test tpr at 5% test fpr", "sd over splits", "AUC"], rows)
