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


@pytest.mark.parametrize("options", [{}, {"time": "opened"}])
def test_a_rule_that_breaks_half_way_through_a_dated_table_does_not_excuse_itself_as_dependence(options, model):
    day = np.random.default_rng(0).integers(0, 180, len(NEW))
    rows = NEW.assign(
        opened=np.datetime64("2025-01-01") + day, income=NEW.income / np.where((day > 60) & (day < 140), 2, 1)
    )
    evaluation = model.evaluate(rows, **options)
    assert evaluation.cap.broken
    assert evaluation.fpr.low > 0.1


def test_an_alarm_that_turns_noisy_half_way_does_not_excuse_itself_as_bursts(alarm):
    later = sensors(30, seed=1, machines=3)
    assert alarm.evaluate(later.assign(heat=later.heat + 1.5 * (later.taken > "2025-01-22"))).cap.p_value < 0.01


def test_one_sensor_that_freezes_late_in_one_machine_fails_without_labels(alarm):
    later = sensors(20, seed=1, machines=3).drop(columns="fault")
    later.loc[(later.machine == "M1") & (later.taken > "2025-01-17"), "heat"] = 60.0
    (failure,) = alarm.evaluate(later).failures
    assert "'heat' in machine 'M1'" in failure


def test_a_machine_that_has_gone_silent_is_named(alarm):
    later = sensors(20, seed=1, machines=3)
    with pytest.warns(rf.RocfrontWarning, match="no reading in machine 'M2'"):
        alarm.evaluate(later[(later.machine != "M2") | (later.taken < "2025-01-08")])


def test_a_few_labels_do_not_excuse_a_dead_column(model):
    flagged = model.predict(NEW.assign(income=40_000)) == "bad"
    is_bad = (NEW.status == "bad").to_numpy()
    labelled = [
        *np.flatnonzero(is_bad & flagged)[:5],
        *np.flatnonzero(is_bad & ~flagged)[:6],
        *np.flatnonzero(~is_bad)[:25],
    ]
    rows = NEW.assign(income=40_000, status=NEW.status.where(np.isin(np.arange(len(NEW)), labelled)))
    assert "'income'" in " ".join(model.evaluate(rows).failures)


def test_a_cap_is_not_passed_on_rows_without_a_negative(model):
    assert model.evaluate(NEW[NEW.status == "bad"]).verdict == "unclear"


def test_swapped_labels_are_named_before_any_column(model):
    swapped = NEW.assign(status=NEW.status.map({"bad": "good", "good": "bad"}))
    assert "labels are swapped" in model.evaluate(swapped).remedies[0]


def test_the_headline_says_how_many_positives_have_no_score():
    model, new = rf.fit(loans(2000), score="debt", max_fpr=0.2), NEW[:1000]
    is_bad = new.status == "bad"
    lacking = f"{(is_bad & new.debt.isna()).sum()} of the {is_bad.sum()} positives have no score"
    assert lacking in " ".join(model.evaluate(new).summary().split())
