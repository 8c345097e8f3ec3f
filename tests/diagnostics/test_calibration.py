"""Calibration of probabilities as they are issued, against statsmodels and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special
from sklearn.metrics import brier_score_loss

import rocfront as rf
from tests.helpers import loans, run, write

NEW = loans(3000, seed=1, prevalence=0.1)
IS_BAD = (NEW.status == "bad").to_numpy(float)


@pytest.fixture(scope="module")
def model():
    return rf.fit(loans(2000), max_fpr=0.1, basis="linear")


def by_the_peers(risks, outcomes=IS_BAD):
    log_odds = special.logit(np.asarray(risks))
    intercept = sm.GLM(outcomes, np.ones(len(outcomes)), sm.families.Binomial(), offset=log_odds).fit().params[0]
    slope = sm.Logit(outcomes, sm.add_constant(log_odds)).fit(disp=0).params[1]
    return pytest.approx((intercept, slope, brier_score_loss(outcomes, risks), np.sum(risks)), rel=1e-4, abs=1e-4)


def figures(check):
    return check.intercept.value, check.slope.value, check.brier, check.expected_positives


@pytest.mark.parametrize("options", ["", "--prevalence 5%"])
def test_the_figures_are_those_of_predicts_own_output(options, model):
    model.save("model.json")
    run(f"predict model.json --probability --out scored.csv {options}", write(NEW))
    found = run(f"evaluate model.json data.csv --json {options}").json["assessment"]["calibration"]
    values = found["intercept"]["value"], found["slope"]["value"], found["brier"], found["expected_positives"]
    assert values == by_the_peers(pd.read_csv("scored.csv").probability)


def test_the_figures_count_every_row_of_a_table_that_is_larger_than_the_sample(model):
    large = loans(250_000, seed=2, prevalence=0.1)
    expected = by_the_peers(model.probability(large), (large.status == "bad").to_numpy(float))
    assert figures(model.evaluate(large).assessment.calibration) == expected


def test_the_deciles_add_up_to_the_whole(model):
    check = model.evaluate(NEW).assessment.calibration
    assert sum(each.observed for each in check.deciles) == IS_BAD.sum()
    assert sum(each.expected for each in check.deciles) == pytest.approx(model.probability(NEW).sum())


def test_rows_with_one_probability_are_in_one_decile_whatever_their_class(model):
    risks = np.round(model.probability(NEW), 1).clip(0.03, 0.97) / 3
    deciles = model.evaluate(NEW.assign(theirs=risks), risk="theirs").assessment.calibration.deciles
    ends = np.cumsum([each.rows for each in deciles])
    assert set(ends) <= set(np.cumsum(np.unique(risks, return_counts=True)[1]))


def test_probabilities_that_are_too_high_are_said_to_be(model):
    assert "probabilities are too high" in " ".join(model.evaluate(NEW).summary().split())


def test_another_models_risks_are_judged_as_they_stand(model):
    risks = model.probability(NEW) ** 0.5
    rows = NEW.assign(theirs=risks)
    assert figures(model.evaluate(rows, risk="theirs").assessment.calibration) == by_the_peers(risks)

    rule = rf.fit(rows, target="status", risk="theirs", max_fpr=0.1)
    assert rule.probability(rows) == pytest.approx(risks)
    assert figures(rule.assessment.calibration) == by_the_peers(risks)


def test_a_risk_that_is_no_probability_is_refused(model):
    with pytest.raises(rf.InputError, match="'age'"):
        model.evaluate(NEW, risk="age")


def test_probabilities_keep_the_prevalence_where_both_tails_of_the_score_are_positives():
    rng = np.random.default_rng(0)
    label = rng.random(6000) < 0.4
    table = pd.DataFrame({"marker": rng.normal(0.5 * label, 1 + 2 * label), "label": label})
    assert rf.fit(table, score="marker", max_fpr=0.05).probability(table).mean() == pytest.approx(0.4, abs=0.03)
