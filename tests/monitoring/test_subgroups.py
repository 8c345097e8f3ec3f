"""Periods and subgroups."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

import rocfront as rf
from tests.helpers import loans, payments, refusal, run, write

DAYS = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(0, 181, 9000), "D")
NEW = loans(9000, seed=1).assign(opened=DAYS)


@pytest.fixture(scope="module")
def model():
    return rf.fit(loans(3000), max_fpr=0.1, basis="linear")


def broken_in(month):
    return NEW.assign(income=NEW.income.where(NEW.opened.dt.month != month, NEW.income / 2))


@pytest.mark.parametrize(("every", "frequency"), [("day", "D"), ("week", "W"), ("month", "M"), ("quarter", "Q")])
def test_each_period_has_the_counts_of_pandas_own_periods(every, frequency, model):
    rows = NEW.assign(flagged=model.predict(NEW) == "bad")
    expected = [
        confusion_matrix(own.status == "bad", own.flagged, labels=[False, True]).ravel().tolist()
        for _, own in rows.groupby(rows.opened.dt.to_period(frequency))
    ]
    periods = model.evaluate(NEW, time="opened", every=every).periods
    assert [[each.tn, each.fp, each.fn, each.tp] for each in periods] == expected


def test_a_period_has_the_gini_and_the_psi_that_it_has_alone(model):
    march = NEW[NEW.opened.dt.month == 3]
    period = model.evaluate(NEW, time="opened").periods[2]
    assert period.period == "2025-03"
    assert period.gini == pytest.approx(2 * roc_auc_score(march.status == "bad", model.decision_function(march)) - 1)
    assert period.psi == pytest.approx(model.evaluate(march).psi.score)


def test_a_broken_latest_period_fails_and_is_named(model):
    evaluation = model.evaluate(broken_in(6), time="opened", every="month")
    assert [each.verdict == "broken" for each in evaluation.periods] == [False] * 5 + [True]
    assert "2025-06" in " ".join(evaluation.failures)


def test_an_earlier_broken_period_is_named_but_does_not_fail_by_itself(model):
    evaluation = model.evaluate(broken_in(2), time="opened")
    assert "2025-02" in evaluation.summary()
    assert "2025-02" not in " ".join(evaluation.failures)


def test_a_latest_period_that_awaits_its_labels_does_not_hide_a_broken_one_before_it(model):
    rows = broken_in(5)
    evaluation = model.evaluate(rows.assign(status=rows.status.where(rows.opened.dt.month < 6)), time="opened")
    assert evaluation.periods[-1].verdict == "unclear"
    assert "2025-05" in " ".join(evaluation.failures)


def test_the_periods_are_the_same_from_a_file_in_any_order(model):
    model.save("model.json")
    shuffled = write(NEW.sample(frac=1, random_state=0).assign(opened=lambda t: t.opened.dt.strftime("%d/%m/%Y")))
    found = run("evaluate model.json --json --time opened --every quarter --report page.html", shuffled).json
    expected = model.evaluate(NEW, time="opened", every="quarter").periods
    assert [(each["period"], each["fp"]) for each in found["periods"]] == [(each.period, each.fp) for each in expected]


def test_a_period_without_its_column_is_refused(model):
    model.save("model.json")
    assert "--time" in refusal("evaluate model.json --every month", write(NEW))


def test_the_weakest_level_is_named_and_is_held_to_a_requirement(model):
    missed = np.flatnonzero((NEW.status == "bad") & (model.predict(NEW) == "good"))[:21]
    rows = NEW.assign(branch=np.where(np.isin(np.arange(len(NEW)), missed), "quay", NEW.owner))
    evaluation = model.evaluate(rows, by="branch", require="tpr>=50%")
    disparity = evaluation.disparities["branch"][0]
    assert (disparity.measure, disparity.weakest) == ("tpr", "quay")
    assert disparity.difference.low > 0.4
    assert len(evaluation.failures) == 1
    assert "'quay'" in evaluation.failures[0]


def test_a_numeric_column_is_banded_and_every_row_is_in_a_band(model):
    bands = model.evaluate(NEW, by="debt").by["debt"]
    assert len(bands) == 6  # Five, and one for missing values.
    assert sum(band.rows for band in bands.values()) == len(NEW)


def test_a_level_of_three_rows_is_shown(model):
    rows = NEW.assign(branch=np.where(np.arange(len(NEW)) < 3, "quay", "mill"))
    assert model.evaluate(rows, by="branch").by["branch"]["quay"].rows == 3


def test_a_level_that_misses_a_floor_is_said_to_be_under_it():
    model = rf.fit(loans(3000), min_tpr=0.9, basis="linear")
    summary = " ".join(model.evaluate(NEW, by="income").summary().split())
    assert "clearly under the limit" in summary
    assert "over the limit" not in summary


def test_a_levels_interval_is_no_narrower_for_repeating_each_persons_row(model):
    once = NEW[:1500]
    intervals = [
        model.evaluate(rows, by="owner", group="id").by["owner"]["yes"].tpr for rows in (once, pd.concat([once] * 6))
    ]
    assert intervals[1].high - intervals[1].low == pytest.approx(intervals[0].high - intervals[0].low, rel=0.1)


def test_money_is_broken_down_by_level():
    model, new = rf.fit(payments(), max_fpr=0.05, amount="amount", basis="linear"), payments(6000, seed=1)
    frauds = new[(new.label == "fraud") & (new.channel == "shop")]
    expected = frauds.amount[model.predict(frauds) == "fraud"].sum() / frauds.amount.sum()
    assert model.evaluate(new, by="channel").by["channel"]["shop"].amount_caught.value == pytest.approx(expected)


@pytest.mark.parametrize(("requirement", "passed"), [("gini>=0.5", True), ("gini>=0.95", False), ("psi<=0.1", True)])
def test_gini_and_psi_can_be_required(requirement, passed, model):
    assert model.evaluate(NEW, require=requirement).passed == passed


def test_the_bands_of_one_of_the_scores_own_columns_are_not_held_to_a_psi(model):
    assert model.evaluate(NEW, by="income", require="psi<=0.25").passed
