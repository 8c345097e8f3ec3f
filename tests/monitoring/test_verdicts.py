"""The three verdicts, on rules that are sound and on rules that have broken, and the advice that follows them."""

import numpy as np
import pytest

import rocfront as rf
from tests.helpers import loans, payments, run, sensors, write

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")
NEW = loans(6000, seed=1)


@pytest.fixture(scope="module")
def model():
    return rf.fit(loans(3000), max_fpr=0.1, basis="linear")


@pytest.fixture(scope="module")
def alarm():
    return rf.fit(sensors(40, machines=3), max_alarms="2/day", time="taken", group="machine", basis="linear")


def with_false_alarms(model, false_alarms, negatives):
    """New rows that have exactly so many false alarms."""
    flagged, is_good = model.predict(NEW) == "bad", NEW.status == "good"
    wrong, right = np.flatnonzero(is_good & flagged), np.flatnonzero(is_good & ~flagged)
    chosen = [*wrong[:false_alarms], *right[: negatives - false_alarms], *np.flatnonzero(~is_good)[:600]]
    return NEW.iloc[np.random.default_rng(0).permutation(chosen)]


@pytest.mark.parametrize(
    ("false_alarms", "verdict", "first_word", "status"),
    [(16, "kept", "Passed:", 0), (19, "unclear", "Unclear.", 0), (40, "broken", "FAILED.", 1)],
)
def test_the_verdict_the_first_word_and_the_exit_status_agree(false_alarms, verdict, first_word, status, model):
    model.save("model.json")
    data = write(with_false_alarms(model, false_alarms, 160))
    found = run("evaluate --json model.json", data, status=status).json
    assert (found["verdict"], found["passed"]) == (verdict, status == 0)
    assert run("evaluate model.json", data, status=status).out.split()[0] == first_word


def test_an_unclear_verdict_says_how_many_rows_would_tell(model):
    (doubt,) = model.evaluate(with_false_alarms(model, 19, 160)).doubts
    assert "11.9%" in doubt
    assert "labelled rows would tell" in doubt


def test_money_that_is_no_longer_caught_fails_though_the_limit_is_kept():
    model, new = rf.fit(payments(8000), max_fpr=0.05, amount="amount", basis="linear"), payments(8000, seed=1)
    is_large_fraud = (new.label == "fraud") & (new.amount > 150)
    evaluation = model.evaluate(new.assign(distance=new.distance - 2.5 * is_large_fraud))
    assert evaluation.verdict == "broken"
    assert not evaluation.cap.broken
    assert "money" in " ".join(evaluation.failures)


def test_a_precision_far_under_its_floor_fails_and_the_advice_names_the_prevalence():
    model = rf.fit(loans(4000), min_precision=0.8, basis="linear")
    evaluation = model.evaluate(loans(6000, seed=1, prevalence=0.02))
    assert evaluation.verdict == "broken"
    assert "of the rows are now positive" in evaluation.remedies[0]


@pytest.mark.parametrize("labels", [{}, {"target": "fault"}])
def test_an_alarm_that_is_stuck_on_fails_with_labels_or_without(labels):
    record, later = sensors(30), sensors(10, seed=1)
    model = rf.fit(record[~record.fault].drop(columns="fault"), normal_only=True, max_alarms="2/day", time="taken")
    later = later.assign(heat=later.heat + 40, shake=later["shake"] + 40)
    assert model.evaluate(later if labels else later.drop(columns="fault"), **labels).verdict == "broken"


@pytest.mark.parametrize("frozen", [["M1"], ["M0", "M2"]])
def test_each_machine_whose_sensors_are_frozen_is_named(frozen, alarm):
    later = sensors(25, seed=1, machines=3)
    later.loc[later.machine.isin(frozen), ["heat", "shake"]] = [60.0, 0.0]
    failures = " ".join(alarm.evaluate(later).failures)
    assert [name for name in ("M0", "M1", "M2") if f"'{name}'" in failures] == frozen


def test_a_machine_that_is_over_the_limit_by_chance_raises_no_doubt(alarm):
    evaluation = alarm.evaluate(sensors(10, seed=2, machines=20))
    assert any(check.is_a_limit and check.verdict == "unclear" for check in evaluation.checks)
    assert evaluation.verdict == "kept"


def test_the_advice_starts_from_a_column_that_has_moved(model):
    evaluation = model.evaluate(NEW.assign(income=NEW.income / 4))
    assert evaluation.verdict == "broken"
    assert "'income'" in evaluation.remedies[0]


def test_an_auc_that_is_too_low_calls_for_another_score_and_not_another_threshold(model):
    (remedy,) = model.evaluate(NEW, require="auc>=0.99").remedies
    assert "rocfront certify" not in remedy
    assert "fit" in remedy.lower()


def test_the_share_flagged_names_its_denominator_when_rows_have_no_score():
    model = rf.fit(loans(2000), score="debt", max_fpr=0.2)
    new = NEW[:400].assign(debt=NEW.debt[:400].where(np.arange(400) % 3 > 0))
    scored, flagged = new.debt.notna().sum(), (model.predict(new) == "bad").sum()
    summary = " ".join(model.evaluate(new).summary().split())
    assert f"{flagged / scored:.1%} of the {scored} rows that have a score ({flagged / 400:.1%} of all)" in summary


def test_a_comparison_is_in_money_when_the_objective_is():
    for_money, for_rows = (rf.fit(payments(), max_fpr=0.05, basis="linear", amount=each) for each in ("amount", None))
    evaluation = for_money.evaluate(payments(20_000, seed=1), against=for_rows)
    against = evaluation.against
    assert against.gain.unit == "money"
    assert against.gain.difference.low > 0
    assert against.deployed.tpr < against.rival_deployed.tpr
    assert "better" in evaluation.summary().lower()
