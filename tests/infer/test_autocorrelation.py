"""Rows that are like their neighbours count for fewer, and sorted rows do not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rocfront as rf
from benchmarks.populations import draw, wandering
from rocfront.core.measuring.sampling import autocorrelation_time
from rocfront.core.splitting.examples import Examples, Matrix
from rocfront.infer.autocorrelation import with_order
from tests.helpers import refusal, run, write

QUICK = {"target": "label", "max_fpr": 0.1, "method": "lda"}


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_tau_is_that_of_an_autoregression(correlation):
    series = wandering(np.random.default_rng(0), 200_000, correlation)
    assert autocorrelation_time(series) == pytest.approx((1 + correlation) / (1 - correlation), rel=0.1)


def test_an_estimated_cap_seldom_breaks_where_the_guarantee_would():
    rng, broken = np.random.default_rng(0), []
    for _ in range(100):
        scores = wandering(rng, 6000, 0.96)
        pair = [rf.certify(scores, rf.MaxFPR(0.05), independent=taken) for taken in (False, True)]
        assert pair[0].guarantee == "estimated" and not pair[0].guaranteed
        broken.append([stats.norm.sf(certificate.threshold) > 0.05 for certificate in pair])
    estimated, as_independent = np.mean(broken, axis=0)
    assert estimated <= 0.12 < 0.25 < as_independent


@pytest.mark.parametrize("timed", [False, True])
def test_a_sensor_is_never_called_guaranteed(timed):
    table = draw("sensor", 6000, 0)
    if timed:
        table = table.assign(t=np.arange(6000)).sample(frac=1, random_state=0)
    words = ["fit --target label --max-fpr 5% --basis linear" + " --time t" * timed, write(table)]
    said = run(*words).out
    assert "estimated with 95% confidence" in " ".join(said.split()) and "guarantee" not in said
    assert "--independent" in said and "guaranteed" in run(*words, "--independent").out


def test_certify_takes_the_order_from_time():
    rf.fit(draw("sensor", 6000, 0), **QUICK).save("m.json")
    write(draw("sensor", 6000, 1).assign(t=np.arange(6000)).sample(frac=1, random_state=0))
    found = run("certify m.json data.csv --time t --out c.json --json").json["certificate"]
    assert found["guarantee"] == "estimated" and found["tau"] > 10


def test_too_few_effective_rows_are_refused_with_the_cause():
    message = refusal("fit --target label --max-fpr 1% --method lda", write(draw("sensor", 1500, 0)))
    assert "count as one" in message and "--independent" in message


@pytest.mark.parametrize(
    "objective", [{"min_tpr": 0.7}, {"max_flagged": 0.2}, {"min_precision": 0.4}, {"max_fpr": 0.2, "min_tpr": 0.7}]
)
def test_every_limit_allows_for_neighbours(objective):
    model = rf.fit(draw("quick sensor", 4000, 0), target="label", method="lda", **objective)
    assert model.certificate.guarantee == "estimated" and model.certificate.tau > 1.5


def test_intervals_widen_and_evaluate_counts_the_effective_rows():
    table, new = draw("sensor", 6000, 0), draw("sensor", 6000, 1)
    own, narrow = (rf.fit(table, **QUICK, independent=taken) for taken in (False, True))
    widths = [model.assessment.auc.high - model.assessment.auc.low for model in (own, narrow)]
    assert widths[0] > 3 * widths[1]
    in_order, shuffled = own.evaluate(new).fpr, own.evaluate(new.sample(frac=1, random_state=0)).fpr
    assert in_order.high - in_order.low > 8**0.5 * (shuffled.high - shuffled.low)


@pytest.mark.parametrize("by", [["a"], ["label"], ["label", "a"], ["site"], ["site", "a"], ["site", "label", "b"]])
@pytest.mark.parametrize("rows", [400, 3000])
@pytest.mark.parametrize("score", [None, "a"])
def test_a_sorted_table_stays_guaranteed(by, rows, score):
    table = draw("sorted rows", rows, 0).sample(frac=1, random_state=0).sort_values(by, kind="stable")
    model = rf.fit(table, **QUICK | ({"score": score, "method": None} if score else {}))
    assert model.certificate.guaranteed and not model.to_dict()["notes"]


def test_a_series_in_order_of_a_dated_column_is_no_sorted_table():
    days = pd.date_range("2020-01-01", periods=100).repeat(60).strftime("%Y-%m-%d")
    table = draw("sensor", 6000, 0).assign(day=days)
    assert rf.fit(table, target="label", score="a", max_fpr=0.1).certificate.guarantee == "estimated"


def is_a_series(table):
    X = table.drop(columns="label").to_numpy(float)
    return with_order(Examples.of(Matrix(X), table.label.to_numpy(np.uint8), 0)).order is not None


@pytest.mark.parametrize("rows_a_step", [1, 4, 10, 300])
def test_a_counter_does_not_hide_a_series(rows_a_step):
    assert is_a_series(draw("quick sensor", 3000, 0).assign(step=np.arange(3000) // rows_a_step))


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.round(),
        lambda table: (table > 0.5) * 1,
        lambda table: table.assign(hour=np.arange(len(table)) % 24),
        lambda table: table.iloc[np.arange(len(table)) // 5],
        lambda table: table.assign(machine=table.index // 1000, t=table.index % 1000).sort_values(["t", "machine"]),
    ],
    ids=["quantised", "switches", "with the hour", "held readings", "machines in turn"],
)
def test_a_series_is_not_taken_for_sorting(change):
    assert is_a_series(change(draw("sensor", 4000, 0)))


def test_rows_sorted_by_a_score_that_the_table_lacks_are_no_series():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers([15, 2, 20, 2], size=(3000, 4)), columns=["age", "sex", "days", "urgent"])
    table["label"] = rng.random(3000) < 0.05 + table.days / 50
    assert not is_a_series(table.iloc[np.argsort(table.age + np.pi * table.sex - table.days / np.e, kind="stable")])


def test_a_series_is_found_under_sampling_weights_and_not_under_counts():
    table = draw("sensor", 3000, 0)
    examples = Examples.of(Matrix(table[["a", "b"]].to_numpy()), table.label.to_numpy(np.uint8), 0)
    counted = replace(examples, weights=np.full(3000, 2.0))
    assert with_order(counted).order is None
    assert with_order(replace(counted, groups=examples.keys)).order is not None


@pytest.mark.parametrize("timed", [False, True])
def test_levels_that_come_in_runs_of_a_series_do_not_break_the_limit(timed):
    table = draw("sorted stores", 3000, 0)
    rng = np.random.default_rng(0)
    for name in "abd":
        table[name] += 1.5 * wandering(rng, 3000, 0.8)
    options = {"time": "t"} if timed else {"ignore": ["t"]}
    table["t"] = np.arange(3000)
    model = rf.fit(table, target="label", max_fpr=0.1, basis="linear", categorical=["store"], **options)
    assert model.certificate.guarantee == "estimated"
    assert model.predict(table[table.label == 0]).mean() < 0.12
