from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import rocfront as rf
from rocfront.datasets import ionosphere_path
from tests.helpers import gaussian_rows, loans, refusal, run, write


def test_on_ionosphere_the_kernel_is_above_the_linear_rule():
    found = run("compare --positive bad --method pareto --method kernel --json", ionosphere_path()).json
    linear, kernel = (method["tpr"]["mean"] for method in found["methods"])
    assert found["splits"] == 20 and kernel >= 0.88 > linear


def test_the_curve_rises_within_its_band_and_follows_the_true_one():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=6000)
    X = rng.normal(size=(6000, 3)) + np.outer(y, [1.5, 0, 0])
    for method in rf.compare(X, y, methods=["pareto", "logistic"], splits=6).methods:
        fpr, tpr, low, high = (np.array(getattr(method.curve, name)) for name in ("fpr", "tpr", "low", "high"))
        assert (np.diff(tpr) >= 0).all() and 0 <= low.min() <= high.max() <= 1 and (low <= high).all()
        inner = (fpr > 0.02) & (fpr < 0.9)
        assert tpr[inner] == pytest.approx(stats.norm.cdf(1.5 + stats.norm.ppf(fpr[inner])), abs=0.05)


def test_methods_share_the_splits_which_the_seed_chooses():
    methods = {"ours": "logistic", "again": "logistic", "theirs": LinearDiscriminantAnalysis()}
    first, same, other = (rf.compare(*gaussian_rows(), methods=methods, splits=4, seed=seed) for seed in (1, 1, 2))
    assert first.methods[0].points == first.methods[1].points and first.methods == same.methods != other.methods
    assert first.methods[2].auc.mean == pytest.approx(first.methods[0].auc.mean, abs=0.01)


def test_the_command_writes_a_table_and_a_plot():
    assert "Held-out rates" in run("compare --splits 2 --method auto:spline --plot p.svg", write(loans(200))).out
    assert b"<svg" in Path("p.svg").read_bytes()
    assert ".png" in refusal("compare data.csv --plot p.gif") and "2 or more" in refusal("compare data.csv --splits 1")
