"""Subgroups, requirements, calibration, and one score against another."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score

import rocfront as rf
from tests.helpers import fitted, gaussian_rows, loans, refusal, run, write


@pytest.mark.usefixtures("small_batches")
def test_the_counts_in_each_level_are_the_predictions_own(capped):
    table = loans(1500, seed=1)
    found = run("evaluate --json --by job --by age", capped, write(table)).json["by"]
    flagged = rf.load(capped).predict(table) == "bad"
    band = next(iter(found["age"]))
    for column, level, rows in (
        ("job", "Café", table.job == "Café"),
        ("job", "(missing)", table.job.isna()),
        ("age", band, table.age <= float(band.removeprefix("up to "))),
    ):
        expected = confusion_matrix(table.status[rows] == "bad", flagged[rows]).ravel().tolist()
        assert [found[column][level][name] for name in ("tn", "fp", "fn", "tp")] == expected


def test_a_requirement_fails_just_when_the_estimate_misses_it(capped):
    tpr = run("evaluate --json", capped, write(loans(800, seed=1))).json["tpr"]["value"]
    run(
        "evaluate",
        capped,
        "data.csv",
        "--require",
        f"tpr>={tpr}",
        "--require",
        "auc > 0.8",
        "--require",
        "flagged<=50%",
    )
    failed = run(
        "evaluate --json", capped, "data.csv", "--require", f"tpr>{tpr}", "--require", "npv>=50%", status=1
    ).json
    assert not failed["passed"] and len(failed["failures"]) == 1 and failed["remedies"]
    assert "tpr>=80%" in refusal("evaluate", capped, "data.csv", "--require", "tpr")
    assert not rf.load(capped).evaluate(loans(100, seed=1).drop(columns="status"), require="tpr>=1%").passed


def test_delongs_paired_test_on_the_complete_rows():
    y = np.repeat([0, 1], 6)
    model = fitted({"x": np.arange(12.0) + 0.5, "y": y}, score="x")
    rows = {"x": [1, 2, 3, 4, 6, 9, 5, 7, 8, 10, 11, 12], "old": [2, 5, 1, 7, 3, None, None, 4, 9, 6, 8, 2.5], "y": y}
    evaluation = model.evaluate(rows, against="old")
    assert "2 rows had no 'old'" in evaluation.summary()
    against = evaluation.against
    assert (against.auc, against.rival_auc, against.z, against.p_value) == pytest.approx(
        (1, 0.76, 1.4552, 0.1456), abs=1e-4
    )


def test_another_model_is_compared_on_the_same_rows(capped):
    rival, table = rf.fit(loans(1000, seed=2), columns="income"), loans(1500, seed=1)
    rival.save("old.json")
    found = run("evaluate --json --against old.json", capped, write(table)).json["against"]
    areas = [roc_auc_score(table.status == "bad", model.decision_function(table)) for model in (rf.load(capped), rival)]
    assert found["auc_difference"]["value"] == pytest.approx(areas[0] - areas[1])
    assert found["p_value"] < 1e-6 and found["tpr_difference"]["low"] > 0


def test_calibration_precision_and_net_benefit_match_independent_values(capped):
    model, table = rf.load(capped), loans(2000, seed=1, prevalence=0.15)
    known, bad = model.evaluate(table).assessment, (table.status == "bad").to_numpy(float)
    log_odds = special.logit(model.probability(table))
    slope = sm.Logit(bad, sm.add_constant(log_odds)).fit(disp=0)
    level = sm.GLM(bad, np.ones(2000), sm.families.Binomial(), offset=log_odds).fit()
    for found, peer in ((known.calibration.slope, slope), (known.calibration.intercept, level)):
        assert (found.value, found.low, found.high) == pytest.approx((peer.params[-1], *peer.conf_int()[-1]), abs=1e-4)

    assert known.precision_recall.average == pytest.approx(average_precision_score(bad, model.decision_function(table)))
    risk = known.net_benefit.risk[10]
    assert known.net_benefit.rule[10] == pytest.approx((known.tp - known.fp * risk / (1 - risk)) / 2000, abs=1e-6)


def test_near_ties_are_too_close_to_call():
    X, y = gaussian_rows(n=600, apart=1.5)
    summary = " ".join(rf.compare(X, y, methods=["lda", "logistic"], splits=5).summary().split())
    assert "too close to call" in summary
    assert "clearly ahead" in " ".join(
        rf.compare(X, np.abs(X[:, 0] - X[:, 0].mean()) > X[:, 0].std(), methods=["lda", "qda"], splits=5)
        .summary()
        .split()
    )


def test_a_rival_that_was_fitted_on_these_rows_is_said_to_be(capped):
    run("fit --out rival.json", write(loans(500, seed=3)))
    assert "flatters it" in run("evaluate", capped, "data.csv", "--against", "rival.json").err
