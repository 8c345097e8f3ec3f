"""Codes get indicators, and wild values are clipped, in every basis and every export."""

import numpy as np
import pandas as pd
import pytest

import rocfront as rf
from benchmarks.populations import KINDS, draw
from rocfront.infer.outliers import FarValues
from tests.helpers import assert_exports_agree, refusal, write


def far(cells):
    values, rows = np.unique(cells, return_counts=True)
    return FarValues.among(values.astype(float), rows.astype(float))


def caught(model, fresh):
    return np.mean(model.predict(fresh[fresh.label == 1]) == 1)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"method": "lda"}, {"method": "pareto"}, {"basis": "kernel"}])
@pytest.mark.parametrize(("value", "rows"), [(1e12, 1), (-9999, 40), (999, 40)])
def test_a_far_value_costs_no_more_than_a_gap(options, value, rows):
    table, fresh = draw("clean", 800, 0), draw("clean", 5000, 1)
    fits = []
    for cell in (value, np.nan):
        table.loc[: rows - 1, "a"] = cell
        fits.append(rf.fit(table, max_fpr=0.1, guarantee="none", **options))
    assert caught(fits[0], fresh) == pytest.approx(caught(fits[1], fresh), abs=0.03)


def test_a_wild_value_that_the_sample_misses_does_not_wreck_the_fit_to_every_row(small_batches):
    table = draw("clean", 6000, 0)
    clean = rf.fit(write(table), method="lda").to_dict()["rule"]["coef"]
    table.loc[5990, "a"] = 1e12
    model = rf.fit(write(table), method="lda").to_dict()
    assert "clipped" not in str(model["notes"]) and model["rule"]["coef"] == pytest.approx(clean, abs=0.25)


@pytest.mark.slow
@pytest.mark.parametrize("basis", ["linear", "spline", "scorecard", "trees"])
def test_each_code_has_its_own_risk(basis):
    table = draw("special codes", 4000, 0)
    table.loc[0, "measure"] = 1e9
    model = rf.fit(table, max_fpr=0.05, basis=basis)
    risky, safe, neutral = model.decision_function({"count": [-7, -8, -9], "measure": [0.5] * 3})
    assert risky > neutral + 0.5 and neutral > safe + 0.3
    assert_exports_agree(model, table[:300])
    if basis == "scorecard":
        assert all(f"count,the code {code}," in model.export("scorecard") for code in (-7, -8, -9))


@pytest.mark.parametrize(
    ("bulk", "code"),
    [
        (np.arange(500) % 5 + 1, 99),
        (np.arange(500) % 2, 9),
        (np.linspace(0, 5e4, 500), -9),
        (np.exp(np.linspace(0, 7, 500)).round(1), 999),
        (-np.arange(500) * 30, 365243),
    ],
)
def test_codes_as_tables_have_them(bulk, code):
    assert far(np.append(bulk, [code] * 25)) == FarValues([code])


@pytest.mark.parametrize(
    "cells",
    [
        np.repeat([1, 2, 3, 4, 100, 200], 50),
        np.repeat(np.arange(-9, 30), 10),
        np.repeat(np.arange(100), 10),
        np.append(np.zeros(900), np.linspace(1, 9, 20)),
        np.append(np.linspace(0, 1, 300), np.linspace(50, 51, 200)),
    ],
    ids=["doses", "temperatures", "marks", "mostly zeros", "two modes"],
)
def test_ordinary_numbers_are_left_alone(cells):
    assert far(cells) == FarValues()


@pytest.mark.parametrize("kind", KINDS)
def test_no_healthy_table_has_a_code(kind):
    numbers = draw(kind, 2000, 0).select_dtypes("number")
    assert not [name for name in numbers if far(numbers[name].dropna()).special]


def test_special_adds_a_code_which_a_logarithm_leaves_out():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.4
    days = np.where(rng.random(600) < 0.3 * y, -1, np.exp(rng.normal(3 - y)).round(1))
    table = pd.DataFrame({"days": days, "y": y})
    model = rf.fit(table, special={"days": -1}, log="days", basis="linear")
    assert model.to_dict()["rule"]["coef"]["days = -1"] > 2
    assert "COLUMN=NUMBER" in refusal("fit --special days", write(table))


def test_a_marker_keeps_its_far_values_and_warns_of_them():
    with pytest.warns(rf.RocfrontWarning, match="'measure' has -9999"):
        rf.fit(draw("special codes", 600, 0), score="measure")


def test_far_values_beside_a_few_others_and_beside_one_another():
    assert far(np.repeat([-1000, 0, 1, 2], [25, 200, 200, 200])).special == [-1000]
    assert far(np.repeat([0, 1, 1e6], [300, 300, 1])) == FarValues(high=1)
    assert far(np.append(np.random.default_rng(0).normal(size=2000), [20, 90, 400, 1500, 6000])).high < 100


def test_a_wild_score_out_of_fold_ties_no_others():
    table = draw("clean", 1000, 0)
    table.loc[7, "a"] = 1e9
    assert rf.fit(table, method="qda").assessment.auc.value > 0.8
