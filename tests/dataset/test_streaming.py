"""Tables that do not fit in the sample."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rocfront as rf
from tests.helpers import gaussian_rows, loans, run, write

pytestmark = pytest.mark.usefixtures("small_batches")


def numbers(n=4000):
    X, y = gaussian_rows(n=n, apart=1.0)
    return pd.DataFrame(X, columns=list("abcd")).assign(label=y)


@pytest.mark.slow
@pytest.mark.parametrize("order", ["shuffled", "sorted"])
@pytest.mark.parametrize(
    ("method", "estimator"),
    [
        ("pareto", rf.ParetoClassifier()),
        ("qda", rf.QuadraticDiscriminant()),
        ("logistic", rf.LogisticClassifier()),
    ],
)
@pytest.mark.parametrize("levels", [False, True])
def test_moment_methods_and_logistic_use_every_row_in_any_order(method, estimator, order, levels):
    table = numbers().assign(d=lambda t: (t.d > 0.5) * 1.0)
    table = table.sort_values("label") if order == "sorted" else table
    X, stored = table.drop(columns="label"), table.assign(d=table.d.map({0: "low", 1: "high"})) if levels else table
    stored[2500:].to_parquet("b.parquet", index=False)
    model = rf.fit([write(stored[:2500]), "b.parquet"], method=method)
    assert model.decision_function(stored) == pytest.approx(
        estimator.fit(X, table.label).decision_function(X), abs=1e-7
    )


def test_a_sample_is_said_to_be_one():
    assert "seeded, stratified sample of 600 rows" in " ".join(run("fit", write(loans(3000))).out.split())


def test_the_rows_that_certify_are_left_out_of_every_pass():
    model = rf.fit(write(loans(4000)), max_fpr=0.05, method="logistic")
    assert model.to_dict()["fitted_rows"] == 4000 - model.certificate.rows


@pytest.mark.slow
def test_the_guarantee_holds_on_a_sorted_stream():
    """Sorted by its one column, a stream would mislead any choice of rows but a random one."""
    broken = 0
    for seed in range(60):
        x = np.random.default_rng(seed).normal(size=1600) + np.repeat([0, 2], 800)
        model = rf.fit({"x": np.sort(x), "y": np.argsort(x) // 800}, max_fpr=0.1, method="lda", seed=seed)
        assert model.certificate.guaranteed
        rule = model.to_dict()["rule"]
        broken += stats.norm.sf(-rule["intercept"] / rule["coef"]["x"]) > 0.1
    assert broken <= stats.binom.ppf(0.99, 60, 0.05)


def test_evaluate_counts_every_row(capped):
    table = loans(3000, seed=1)
    found = run("evaluate --json", capped, write(table[:1000], "a.csv"), write(table[1000:], "b.csv.gz")).json
    assert found["tp"] == ((rf.load(capped).predict(table) == "bad") & (table.status == "bad")).sum()


PEAK = """
import sys, tracemalloc, pyarrow as pa, rocfront as rf
from rocfront.core.splitting import reservoir
from rocfront.tables.sources import memory
reservoir.SAMPLE_ROWS, memory.CELLS_PER_CHUNK = 300, 10_000
rf.fit("small.parquet", method="lda")  # The first fit also imports.
tracemalloc.start()
rf.fit(sys.argv[1], method="lda")
print(tracemalloc.get_traced_memory()[1] + pa.default_memory_pool().max_memory())
"""


@pytest.mark.slow
def test_memory_does_not_grow_with_the_rows():
    """tracemalloc cannot see Arrow's buffers, and Arrow's own peak is for the whole process."""

    def peak(n):
        numbers(n).to_parquet("data.parquet", row_group_size=50_000)
        return int(subprocess.run([sys.executable, "-c", PEAK, "data.parquet"], capture_output=True, check=True).stdout)

    numbers(3000).to_parquet("small.parquet")
    assert peak(1_500_000) < 1.25 * peak(500_000)
