"""Cells that could be taken for something else are read as their writer meant them."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

import rocfront as rf
from rocfront.core.learning.stacking.boosting import _Binned
from rocfront.core.splitting.rows import Sample
from rocfront.infer.outliers import special_values_among
from tests.helpers import assert_exports_agree, fitted, notes_of, onnx_answers, run, warnings_of, write


def labelled(columns, log_odds, seed=0):
    table = pd.DataFrame(columns)
    return table.assign(label=np.random.default_rng(seed + 99).random(len(table)) < special.expit(log_odds))


def kinds(path):
    return {column["name"]: column["kind"] for column in run("inspect --json", path).json["columns"]}


def test_single_precision_numbers_are_the_decimals_that_they_stand_for():
    decimals = np.array([0.7, 0.3, -12345.67, 9.99999e-4, 0.0, 16777216, 1e-30, np.nan])
    found = rf.read_table({"x": decimals.astype(np.float32)})["x"].to_numpy()
    assert found == pytest.approx(decimals, rel=1e-7, nan_ok=True) and found[:6].tolist() == decimals[:6].tolist()

    values = np.arange(1, 11).repeat(30) / 10
    table = labelled({"risk": values.astype(np.float32)}, 6 * values - 3)
    model, module = fitted(table, score="risk", cut_off=0.7), {}
    exec(model.export("python"), module)
    assert (model.decision_function(table) > 0).tolist() == (values >= 0.7).tolist()
    assert module["score"]({"risk": np.float32(0.7)}) > 0 and model.decision_function({"risk": np.float32(0.7)}) > 0


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["1 days 23:15:33", "0 days 00:00:01.5", "-1 days +23:00:00"], [170133, 1.5, -3600]),
        (["2 days, 9:19:48", "1 day, 0:00:00", "3:41:24"], [206388, 86400, 13284]),
        (["14:35", "0:05", "2:35 PM"], [52500, 300, 52500]),
        (["12:00 AM", "12:30 p.m.", "11:59:59pm"], [0, 45000, 86399]),
    ],
)
def test_durations_and_times_of_day_are_seconds(cells, seconds):
    assert rf.read_table(write(pd.DataFrame({"t": cells, "x": [1, 2, 3]})))["t"].to_pylist() == seconds

    values = np.arange(400) % 3
    table = labelled({"t": np.take(cells, values), "x": np.sin(np.arange(400) ** 2)}, values - 1)
    model, module = fitted(table, basis="linear"), {}
    exec(model.export("python"), module)
    assert list(map(module["score"], table.to_dict("records"))) == pytest.approx(model.decision_function(table))


def test_titres_are_levels_and_no_times_of_day():
    titres = np.tile(["1:20", "1:40", "1:80", "1:160"], 50)
    model = fitted(write(labelled({"titre": titres, "x": np.sin(np.arange(200) ** 2)}, 4 * (titres == "1:20") - 2)))
    assert "titre is 1:20" in model.reasons({"titre": "1:20", "x": 0.0}, 1)["adverse_reason_1"]


def test_a_time_of_day_is_read_alike_whatever_else_is_in_its_batch():
    minutes = np.random.default_rng(0).integers(1440, size=600)
    table = labelled({"t": [f"{minute // 60}:{minute % 60:02}" for minute in minutes]}, minutes / 200 - 3)
    model, odd = fitted(table, basis="linear"), table.copy()
    odd.loc[:2, "t"] = ["09:15:30", "99:99", "25:10"]
    with pytest.warns(rf.RocfrontWarning):
        assert model.decision_function(odd)[3:].tolist() == model.decision_function(table)[3:].tolist()
    assert "write it as 0:14:35" in warnings_of(fitted(odd, basis="linear"))
    with pytest.warns(rf.RocfrontWarning, match="numbers of seconds"):
        model.export("sql")


def test_durations_of_whole_days_are_read_from_their_own_csv():
    days = np.random.default_rng(0).integers(1, 30, 400)
    table = labelled({"waited": pd.to_timedelta(days, "D")}, days / 5 - 3)
    model, module = fitted(table, basis="linear"), {}
    exec(model.export("python"), module)
    assert model.decision_function(write(table)) == pytest.approx(model.decision_function(table))
    assert module["score"]({"waited": f"{days[0]} days"}) == pytest.approx(model.decision_function(table)[0])
    with pytest.raises(rf.InputError, match="'day' in training"):
        fitted("data.csv", basis="linear").predict(table)


def test_an_edge_keeps_its_own_value_when_that_was_widened_from_single_precision():
    values = np.arange(1, 11).repeat(60) / 10
    table = labelled({"v": values}, 8 * values - 4)
    widened = table.assign(v=values.astype(np.float32).astype(float))
    for options in ({"score": "v", "cut_off": 0.7}, {"basis": "scorecard", "bands": {"v": [0.3, 0.7]}}):
        model = fitted(table, **options)
        assert model.decision_function(widened) == pytest.approx(model.decision_function(table), abs=1e-6)
        assert model.predict(widened).tolist() == model.predict(table).tolist()
        assert_exports_agree(model, widened[::30])
        assert onnx_answers(model.export("onnx"), widened)["score"] == pytest.approx(model.decision_function(widened))


def test_compact_dates_are_read_where_a_gap_has_made_them_fractions():
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(300, size=800), "D")
    table = labelled(
        {"d": days.strftime("%Y%m%d").astype(float).where(np.arange(800) > 0)}, 3 * (days.day_of_week > 4) - 1
    )
    model = fitted(write(table), basis="linear")
    assert "weekday of d" in notes_of(model)
    assert model.decision_function("data.csv") == pytest.approx(model.decision_function(table))


@pytest.mark.parametrize("name", ["km_travelled", "units_produced", "pay_received", "financed"])
def test_a_quantity_of_the_size_of_a_spreadsheets_dates_is_a_number(name):
    values = np.random.default_rng(0).integers(35_000, 50_000, 300)
    assert kinds(write(labelled({name: values, "x": np.sin(values)}, 0)))[name] == "numeric"


def test_a_spreadsheets_date_that_few_rows_share_is_no_person():
    rng = np.random.default_rng(0)
    serials = rng.choice(44_000 + rng.permutation(1200)[:500], 1500)
    table = labelled({"ordered": serials, "x": rng.normal(size=1500)}, 4 * (serials % 7 < 2) - 2)
    assert "weekday of ordered" in notes_of(fitted(write(table), basis="linear"))


def test_special_values_do_not_make_codes_of_a_skewed_quantity():
    rng = np.random.default_rng(0)
    months = np.where(rng.random(2000) < 0.15, -rng.integers(1, 4, 2000), rng.exponential(15, 2000).astype(int))
    model = fitted(labelled({"months": months}, np.select([months == -1, months == -2], [1.5, -3], months / 90 - 1)))
    assert "are codes" not in notes_of(model) and "months (-3, -2, -1)" in notes_of(model)


def test_a_workbooks_durations_may_be_longer_than_a_day():
    book = openpyxl.Workbook()
    for row in [["waited", "x"], *([datetime.timedelta(hours=hours), hours] for hours in (3.5, 25, 100.25))]:
        book.active.append(row)
    book.save("waits.xlsx")
    assert rf.read_table("waits.xlsx")["waited"].to_pylist() == [12600, 90000, 360900]


def test_a_spreadsheets_counts_of_days_are_dates_and_money_is_not():
    rng = np.random.default_rng(0)
    serials = rng.integers(44_000, 45_000, 1500)
    days = pd.to_datetime(serials, unit="D", origin="1899-12-30")
    columns = {"opened": serials, "amount_owed": rng.integers(44_000, 45_000, 1500), "earned": serials * 2 - 60_000}
    table = labelled(columns, 3 * (days.day_of_week > 4) - 1.5)
    assert kinds(write(table)) | {"label": ""} == {
        "opened": "date",
        "amount_owed": "numeric",
        "earned": "numeric",
        "label": "",
    }

    model, module = fitted(table[["opened", "label"]], basis="linear"), {}
    exec(model.export("python"), module)
    assert (model.decision_function(table) > 0).tolist() == (days.day_of_week > 4).tolist()
    assert model.decision_function(table.assign(opened=days)) == pytest.approx(model.decision_function(table))
    assert list(map(module["score"], table.to_dict("records"))) == pytest.approx(model.decision_function(table))


@pytest.mark.parametrize("name", ["ordered", "c1"])
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%Y%m%d"])
def test_a_date_that_few_rows_share_is_no_person(name, form):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(1200)[:900], "D")
    days = days.append(days[:100])[rng.permutation(1000)]
    model = fitted(
        write(labelled({name: days.strftime(form), "x": rng.normal(size=1000)}, 3 * (days.day_of_week > 4) - 1))
    )
    assert f"weekday of {name}" in notes_of(model)


@pytest.mark.parametrize("quantity", ["pressure", "even pressure", "count", "year"])
def test_a_quantity_stays_a_number_though_its_risk_jumps_about(quantity):
    rng = np.random.default_rng(0)
    drawn = {
        "pressure": rng.normal(130, 22, 4000).round(-1),
        "even pressure": 10 * rng.integers(8, 19, 4000),
        "count": rng.poisson(4, 4000),
        "year": rng.integers(2000, 2020, 4000),
    }
    places = np.unique(drawn[quantity], return_inverse=True)[1]
    model = fitted(labelled({"c1": drawn[quantity], "x": rng.normal(size=4000)}, 2 * (places % 2) - 1), basis="linear")
    assert "are codes" not in notes_of(model)


def test_small_negative_numbers_are_special_only_beside_a_quantity_from_zero():
    rng = np.random.default_rng(0)
    months = np.where(rng.random(3000) < 0.2, -rng.integers(1, 4, 3000), rng.integers(0, 121, 3000)).astype(float)
    assert special_values_among(months) == [-3, -2, -1]
    assert special_values_among(rng.integers(-30, 121, 3000).astype(float)) == []
    assert special_values_among(np.maximum(rng.normal(6, 5, 3000).round(), -3)) == []

    table = labelled({"months": months}, np.select([months == -1, months == -2], [1, -2], months / 60 - 1))
    model = fitted(table, basis="scorecard")
    assert len(set(model.decision_function({"months": [-1, -2, 5]}))) == 3
    assert_exports_agree(model, table[:100])


def test_nine_is_no_special_value_where_it_is_the_commonest():
    assert special_values_among(np.repeat([0.0, 1, 9], [20, 20, 60])) == []
    assert special_values_among(np.repeat([0.0, 1, 9], [45, 45, 10])) == [9]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["042.0", "42", "250.1", "17"], "categorical"),
        (["1", "2", "1,4", "2,3", "3"], "categorical"),
        (["1,2", "1,3", "2,3"], "categorical"),
        (["1", "1,5", "2", "2,5", "3"], "numeric"),
        (["1,2", "2,1", "3,3", "4"], "numeric"),
    ],
)
def test_codes_and_ticked_choices_are_levels(cells, kind):
    rng = np.random.default_rng(0)
    table = labelled({"answer": rng.choice(cells, 300), "weight": rng.normal(size=300).round(2)}, 0)
    assert kinds(write(table))["answer"] == kind


@pytest.mark.parametrize("wild", [999_999_999, -9.2e18])
def test_wild_values_cost_the_trees_no_bins(wild):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 40))
    X[:3, 0] = wild
    binned = _Binned(Sample(X, rng.integers(2, size=len(X))), seed=0)
    assert binned.dataset.feature_num_bin(0) > 200


@pytest.mark.slow
def test_wild_values_cost_an_estimator_nothing():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 40))
    y = rng.random(len(X)) < special.expit(6 * np.sin(5 * X[:, 0]))
    X[:3, 0] = 999_999_999
    assert roc_auc_score(y, rf.AutoClassifier().fit(X, y).decision_function(X)) > 0.95
