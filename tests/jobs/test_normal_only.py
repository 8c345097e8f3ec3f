import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import rocfront as rf
from rocfront.core.learning import novelty
from tests.helpers import assert_exports_agree, fitted, refusal, run, sensors, write


def pumps(n=2000, seed=0):
    """Idle or at work, with a pressure that follows the flow."""
    rng = np.random.default_rng(seed)
    flow = np.where(rng.random(n) < 0.3, 20, 80) + rng.normal(0, 4, n)
    columns = {"flow": flow, "pressure": flow / 10 + rng.normal(0, 0.2, n), "noise": rng.lognormal(0, 0.7, n)}
    return pd.DataFrame(columns).round(3).assign(shift=rng.choice(["day", "night"], n))


@pytest.fixture(scope="module")
def model():
    return rf.fit(pumps(), normal_only=True, max_fpr=0.02)


def test_the_cap_is_proved_and_no_tpr_is_stated(model):
    assert model.certificate.guaranteed and model.certificate.other is None and model.assessment is None
    labels = model.predict(pumps(50_000, 1))
    assert set(labels) == {"normal", "unusual"} and 0.005 < np.mean(labels == "unusual") < 0.02
    assert "nothing is said of what it catches" in model.report()


@pytest.mark.parametrize(
    "change", [{"noise": 300.0}, {"flow": 20.0, "pressure": 8.0}, {"flow": 50.0, "pressure": 5.0}], ids=str
)
def test_a_far_value_a_broken_link_and_a_new_state_are_unusual(change, model):
    assert np.mean(model.predict(pumps(200, 1).assign(**change)) == "unusual") > 0.9


def test_a_wild_training_value_blinds_no_column():
    table = pumps()
    table.loc[:2, "noise"] = [1e9, 2e9, 3e9]
    model = rf.fit(table, normal_only=True)
    assert (model.predict(pumps(50, 1).assign(noise=300.0)) == "unusual").all()


@pytest.mark.parametrize("dropout", [np.nan, -9999])
def test_a_routine_dropout_is_not_unusual_and_uses_up_no_false_alarms(dropout):
    table = pumps(4000)
    table.loc[::30, "pressure"] = dropout
    model, new = rf.fit(table, normal_only=True, max_fpr=0.02), pumps(10_000, 1)
    new.loc[::2, "pressure"] = dropout
    is_unusual = model.predict(new) == "unusual"
    assert is_unusual[::2].mean() < 0.04 and 0.008 < is_unusual[1::2].mean() < 0.03
    assert_exports_agree(model, table[:40])


def test_the_distance_from_the_modes_is_mahalanobiss():
    X = np.random.default_rng(0).normal(size=(300, 5)) @ np.random.default_rng(1).normal(size=(5, 5))
    middle, distance = novelty._two_distances(X, [])

    def standard(rows):
        return (np.arcsinh((rows - middle.centre) / middle.spread) - middle.mean) * np.sqrt(middle.weights)

    modes, shares, residuals = novelty._modes(standard(novelty._winsorised(X)))
    covariance = residuals.T @ residuals / len(X)
    shrunk = 0.8 * covariance + 0.2 * np.trace(covariance) / 5 * np.eye(5)
    squares = cdist(standard(3 * X), modes, "mahalanobis", VI=np.linalg.inv(shrunk)) ** 2
    assert distance(3 * X) == pytest.approx((squares - 2 * np.log(shares)).min(axis=1))


def test_units_do_not_matter(model):
    other = rf.fit(pumps().eval("flow = 1e6 + 1000 * flow"), normal_only=True, max_fpr=0.02)
    new = pumps(500, 1)
    assert other.decision_function(new.eval("flow = 1e6 + 1000 * flow")) == pytest.approx(
        model.decision_function(new), abs=1e-6
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"per": "shift", "own_thresholds": True},
        {"guarantee": "none"},
        {"guarantee": "cross-validated"},
        {"score": "noise"},
        {"group": "pump"},
        {"time": "pump"},
    ],
    ids=str,
)
def test_it_is_saved_reported_and_exported(options):
    table = pumps().assign(pump=np.arange(2000) // 2, state="running")
    table.loc[::30, "pressure"] = np.nan
    fitted(table, normal_only=True, ignore=None if "pump" in options.values() else "pump", **options).save("m.json")
    model = rf.load("m.json")
    assert_exports_agree(model, table[:100])
    assert 0.015 < np.mean(model.predict(pumps(5000, 1)) == "unusual") < 0.07 and "unusual" in model.report()


def test_a_table_larger_than_its_sample_and_one_wider_than_it_is_long(small_batches):
    assert rf.fit(write(pumps(3000)), normal_only=True).certificate.guaranteed
    X = np.random.default_rng(0).normal(size=(400, 300))
    model = rf.fit(X[:200], normal_only=True)
    assert np.mean(model.predict(X[200:]) == "unusual") < 0.08 and (model.predict(2 * X[200:]) == "unusual").all()


def test_like_neighbours_make_the_cap_an_estimate():
    table = sensors(60, correlation=0.95, incidents_a_day=0)
    assert rf.fit(table, normal_only=True, time="taken").certificate.guarantee == "estimated"


def test_evaluate_and_certify_take_rows_as_normal_or_read_any_labels(model):
    model.save("model.json")
    assert run("evaluate model.json --json", write(pumps(3000, 1))).json["fpr"]["high"] < 0.03
    run("evaluate model.json", write(pumps(3000, 1).eval("pressure = pressure + 2")), status=1)

    faults = pumps(1000, 2).assign(noise=50.0, state="leak")
    table = pd.concat([pumps(3000, 1).assign(state="ok"), faults])
    found = run("evaluate model.json --target state --json --report r.html", write(table)).json
    assert found["tpr"]["value"] > 0.9 and found["tp"] + found["fn"] == 1000
    assert model.evaluate(table, target="state", positive="leak").fp == found["fp"]

    assert model.certify(pumps(3000, 1), max_fpr=0.01).certificate.rows == 3000
    again = model.certify(table, target="state")
    assert again.positive == "unusual" and again.assessment.tpr.low > 0.9


@pytest.mark.parametrize(
    ("flags", "words"),
    [("--min-tpr 90%", "--max-fpr"), ("--target shift", "--target"), ("--basis trees", "--basis"), ("", "'fault'")],
)
def test_what_takes_positives_is_refused(flags, words):
    table = pumps(300).assign(fault=np.arange(300) % 9 == 0)
    assert words in refusal(f"fit --normal-only {flags}", write(table))


def test_it_has_no_probability(model):
    with pytest.raises(rf.InputError, match="no positive row"):
        model.probability(pumps(5))
