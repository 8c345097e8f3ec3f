"""Columns of many levels, and numbers that are codes."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special

import rocfront as rf
from rocfront.tables import limits
from tests.columns.tables import MERCHANT_RISK, auc, cards, labelled, merchants
from tests.helpers import assert_exports_agree, fitted, notes_of, run, write

QUICK = {"target": "label", "basis": "linear"}


def kinds_in(model):
    return {column["name"]: column["kind"] for column in model.to_dict()["reading"]["columns"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "spelt"),
    [
        ("merchant_id", lambda m: 100_000 + 7 * m),
        ("merchant_id", lambda m: f"M{m:05}"),
        ("postcode", lambda m: f"{37 * m:05}"),
        ("bank", lambda m: f"First Bank of Town {m}"),
        ("v7", lambda m: 500 + m),
    ],
)
def test_codes_are_levels_however_they_are_written(name, spelt):
    def table(seed):
        drawn = merchants(seed=seed)
        return drawn.assign(merchant=drawn.merchant.str[5:].astype(int).map(spelt)).rename(columns={"merchant": name})

    model = rf.fit(write(table(0)), **QUICK)
    assert kinds_in(model)[name] == "categorical" and auc(model, table(1)) > 0.73


def test_a_new_level_is_scored_as_a_rare_one_and_not_as_the_commonest():
    table = merchants(levels=1500)
    is_rare = table.merchant.map(table.merchant.value_counts()) < 3
    table.loc[is_rare, "label"], table.loc[table.merchant == "Shop 0", "label"] = 1, 0
    rows = pd.DataFrame({"merchant": ["never seen", table.merchant[is_rare].iloc[0], "Shop 0"], "x": 0.0})
    new, rare, commonest = rf.fit(table, **QUICK).decision_function(rows)
    assert new == rare > commonest + 1


def test_no_level_of_a_few_rows_or_of_one_person_is_spelt():
    table = cards().assign(person=lambda t: np.arange(len(t)) // 2)
    table.loc[:3, "merchant"] = "seldom"
    table.loc[100:140, ["issuer", "person"]] = "own-bank", -1
    model = rf.fit(table, group="person", **QUICK)
    model.save("m.json")
    model.report("r.html")
    said = Path("m.json").read_text("utf-8") + Path("r.html").read_text("utf-8") + model.export("sql")
    assert "'m17'" in said and "seldom" not in said and "own-bank" not in said


def test_past_the_limits_the_rarest_are_pooled(monkeypatch):
    monkeypatch.setattr(limits, "MOST_NAMED_LEVELS", 20)
    monkeypatch.setattr(limits, "MOST_PAIRS_OF_LEVELS", 0)
    table = merchants().assign(issuer=cards(4000).issuer)
    model = rf.fit(table, **QUICK)
    scores = model.decision_function(table.assign(x=0.0, issuer=table.issuer.mode()[0]))
    assert len(np.unique(scores.round(9))) == 21
    assert_exports_agree(model, table[:50])


def test_a_level_that_only_a_persons_own_rows_share_teaches_nothing():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(600), 6)
    label = (rng.random(600) < 0.4)[person] ^ (rng.random(len(person)) < 0.1)
    table = pd.DataFrame({"person": person, "street": [f"s{p // 2}" for p in person], "label": label})
    table["x"] = rng.normal(size=len(table)) + label / 2
    coef = rf.fit(table, group="person", min_level_rows=1, **QUICK).to_dict()["rule"]["coef"]
    assert abs(coef["risk of street"]) < 0.2 < coef["x"]


def test_a_burst_in_time_is_not_taken_for_a_lasting_risk():
    rng = np.random.default_rng(0)
    step = np.arange(6000)
    log_odds = MERCHANT_RISK[step // 30] * 2
    table = labelled({"t": step, "merchant": [f"m{m}" for m in step // 30], "x": rng.normal(size=6000)}, log_odds, rng)
    stated = fitted(table, time="t", **QUICK).to_dict()["assessment"]["auc"]
    assert stated["low"] < 0.5 < stated["high"]


def test_counts_in_a_summarised_table_give_what_its_rows_would():
    table, new = merchants(20_000).drop(columns="x"), merchants(5000, seed=1)
    summary = table.value_counts().rename("n").reset_index()
    summarised = fitted(
        summary, target="label", weight="n", weight_kind="counts", method="logistic", categorical="merchant"
    )
    assert auc(summarised, new) > auc(fitted(table, target="label", method="logistic"), new) - 0.01 > 0.75


def test_the_folds_learn_thin_levels_from_the_rows_that_were_not_tried(monkeypatch, small_batches):
    monkeypatch.setattr("rocfront.core.fitting.steps._MOST_CV_ROWS", 1500)
    model = rf.fit(merchants(15_000, levels=1000), **QUICK)
    measured = auc(model, merchants(5000, seed=1, levels=1000))
    assert measured > 0.77 and model.to_dict()["assessment"]["auc"]["value"] == pytest.approx(measured, abs=0.03)


def test_the_effects_of_joined_columns_add_up_to_the_score():
    model, new = rf.fit(cards(), **QUICK), cards(300, seed=1)
    model.save("m.json")
    answers = run("predict m.json --explain 2", write(new)).table
    assert np.ptp(answers.score - answers.effect_1 - answers.effect_2) < 1e-9


def coded(seed, risks, spellings, n=3000):
    rng = np.random.default_rng(seed)
    code = rng.integers(0, len(risks), n)
    return labelled({"v": np.take(spellings, code), "x": rng.normal(size=n).round(2)}, np.take(risks, code), rng)


@pytest.mark.parametrize(
    ("risks", "spellings"),
    [
        ([-2, 1, -2, 1], ["250.10", "250.1", "401.9", "428.2"]),
        ([1, -2, 0.5, -2, -1.5, 1, -2], ["1", "2", "3", "4", "5", "6", "7"]),
    ],
)
def test_numbers_are_levels_where_the_labels_show_them_to_be_codes(risks, spellings):
    model = rf.fit(write(coded(0, risks, spellings)), **QUICK)
    assert kinds_in(model)["v"] == "categorical" and "are codes" in notes_of(model)
    assert auc(model, coded(1, risks, spellings)) > 0.77


@pytest.mark.slow
@pytest.mark.parametrize(
    ("risks", "spellings"),
    [
        (np.linspace(-3, 3, 7), range(7)),
        (np.linspace(-2, 2, 9) ** 2 - 2, range(9)),
        ([-2] * 30 + [1] * 30, range(60)),
        ([-2] * 50 + [1] * 50, [0] * 50 + list(range(1, 51))),
        ([-2, -2, 0, 0, 1], ["1.50", "1.5", "2.5", "2.50", "3"]),
    ],
)
def test_quantities_stay_numbers(risks, spellings):
    assert kinds_in(rf.fit(write(coded(0, risks, list(spellings))), **QUICK))["v"] == "numeric"


@pytest.mark.parametrize("name", ["store_sales", "distance_to_store", "order_id", "customer_id"])
def test_a_name_makes_no_levels_of_amounts_orders_or_people(name):
    values = np.random.default_rng(0).integers(1000, 2000, 3000)
    table = pd.DataFrame({name: values, "label": values % 2})
    assert rf.inspect(table).columns[0].kind != "categorical"


def graded(seed, n=1500):
    rng = np.random.default_rng(seed)
    rank = rng.integers(0, 5, n)
    grade = pd.Categorical.from_codes(rank, ["none", "mild", "moderate", "severe", "grave"], ordered=True)
    return labelled({"grade": grade, "x": rng.normal(size=n).round(2)}, rank - 2.5, rng)


@pytest.mark.parametrize("options", [{"score": "grade"}, {"monotone": {"grade": "up"}}, {"basis": "scorecard"}])
def test_ordered_levels_keep_their_order(options):
    model = rf.fit(graded(0), target="label", max_fpr=0.2, **options)
    rows = pd.DataFrame({"grade": ["none", "Mild", "moderate", "severe", "grave"], "x": 0.0})
    assert (np.diff(model.decision_function(rows)) > 0).all()
    assert_exports_agree(model, pd.concat([rows, pd.DataFrame({"grade": [None, "other"], "x": 0.0})]))


def test_a_levels_risk_is_its_shrunk_log_odds():
    table = merchants(30_000, levels=100).drop(columns="x")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rf.RocfrontWarning)
        risks = rf.TableEncoder().fit(table[["merchant"]], table.label).transform(table[["merchant"]])[:, 0]
    shares = table.groupby("merchant").label.transform("mean")
    is_plain = (table.merchant.map(table.merchant.value_counts()) > 400) & shares.between(0.15, 0.85)
    expected = special.logit(shares) - special.logit(table.label.mean())
    assert risks[is_plain] == pytest.approx(expected[is_plain].to_numpy(), abs=0.02)


def test_a_weight_does_not_give_a_line_its_own_label():
    rng = np.random.default_rng(5)
    table = cards(2000).assign(label=rng.integers(0, 2, 2000), w=rng.integers(1, 10, 2000))
    stated = fitted(table, target="label", weight="w", method="logistic").to_dict()["assessment"]["auc"]
    assert stated["value"] == pytest.approx(0.5, abs=0.05)


def test_a_number_beside_itself_with_leading_zeros_is_a_code():
    table = coded(0, [0, 0, 0], ["0117", "117", "200"])
    assert set(rf.read_table(write(table))["v"].to_pylist()) == {"0117", "117", "200"}


def test_sql_tells_codes_apart_by_their_last_zeros():
    table = coded(0, [-2, 1, 0], ["250.10", "250.1", "401.9"])
    assert_exports_agree(rf.fit(write(table), **QUICK), table[:30])


def test_ids_too_long_for_a_float_are_kept_whole():
    table = merchants().assign(merchant=lambda t: "1234567890123456" + t.merchant.str[5:].str.zfill(4))
    assert auc(rf.fit(write(table), **QUICK), table) > 0.75


def test_training_rows_are_pooled_as_often_as_new_ones():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"merchant": [f"m{m}" for m in rng.integers(0, 1000, 12_000)]})
    encoder = rf.TableEncoder(min_level_rows=5)
    trained = encoder.fit_transform(X[:6000], rng.integers(0, 2, 6000))
    assert (trained[:, 1] == 0).mean() == pytest.approx((encoder.transform(X[6000:])[:, 1] == 0).mean(), abs=0.03)
