"""A diagnostic study from the marker table to the validation, against plain calculations."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import rocfront as rf
from tests.helpers import fitted, refusal, run, write

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


def cohort(n=500, seed=0):
    rng = np.random.default_rng(seed)
    cancer = rng.random(n) < 0.35
    antigen = np.where(rng.random(n) < 0.3, np.nan, rng.lognormal(3 + 1.6 * cancer, 1).round(1))
    columns = {"age": rng.normal(56 + 7 * cancer, 11).round(), "enzyme": rng.lognormal(0.5 + cancer, 0.9).round(2)}
    return pd.DataFrame(columns | {"antigen": antigen, "sex": rng.choice(["F", "M"], n), "cancer": cancer})


@pytest.fixture(scope="module")
def panel():
    return fitted(cohort(), columns=["age", "enzyme"], log=["enzyme"], method="logistic", cut_off=0.2)


def design(table):
    return np.column_stack([np.ones(len(table)), table.age, np.log(table.enzyme)])


def test_each_figure_of_a_marker_has_its_rows_and_the_interval_that_a_fit_gives():
    table = cohort()
    markers, present = rf.markers(table).markers, table[table.antigen.notna()]
    assert (markers["antigen"].positives, markers["antigen"].negatives) == (
        present.cancer.sum(),
        (~present.cancer).sum(),
    )
    assert (markers["age"].rows, markers["age"].paired_rows) == (len(table), len(present))
    model = fitted(table, score="antigen", youden=True)
    assert model.assessment.auc == markers["antigen"].auc == model.evaluate(table).assessment.auc


def test_a_named_column_of_words_draws_a_warning_and_counts_once_it_has_an_order():
    assert "'sex' is left out" in run("markers --columns age,sex", write(cohort())).err
    assert set(rf.markers(cohort(), columns=["age", "sex"], order={"sex": ["F", "M"]}).markers) == {"age", "sex"}


@pytest.mark.parametrize("decimals", [0, 3])
def test_the_interval_of_a_partial_auc_is_about_the_bootstraps(decimals):
    rng = np.random.default_rng(0)
    y = np.repeat([False, True], [900, 500])
    x = (2 * rng.normal(1.3 * y)).round(decimals)

    def resampled():
        rows = np.append(rng.integers(0, 900, 900), rng.integers(900, 1400, 500))
        standardised = roc_auc_score(y[rows], x[rows], max_fpr=0.1)  # McClish's, from 0.5 at chance.
        return 0.005 + (2 * standardised - 1) * 0.095

    found = rf.markers(pd.DataFrame({"x": x, "y": y}), independent=True).markers["x"].partial_auc_interval
    assert (found.low, found.high) == pytest.approx(
        np.quantile([resampled() for _ in range(400)], [0.025, 0.975]), abs=0.001
    )


def test_the_equation_is_the_maximum_likelihood_one_and_gives_the_probabilities(panel):
    table, equation = cohort(), pd.DataFrame(panel.to_dict()["coefficients"]).T
    peer = LogisticRegression(C=1e12, tol=1e-12, solver="newton-cholesky").fit(design(table)[:, 1:], table.cancer)
    assert equation.value.tolist() == pytest.approx([*peer.intercept_, *peer.coef_[0]], rel=1e-5)

    risks = special.expit(design(table) @ equation.value)
    errors = np.sqrt(np.diag(np.linalg.inv(design(table).T * risks * (1 - risks) @ design(table))))
    assert (equation.high - equation.value).tolist() == pytest.approx(stats.norm.ppf(0.975) * errors, rel=1e-4)
    assert panel.probability(table) == pytest.approx(risks, rel=1e-9)
    assert f"z = {equation.value.iloc[0]:.6g} + {equation.value.age:.6g} * age" in panel.summary()


def test_the_equation_holds_at_the_tables_prevalence_when_negatives_are_held_out():
    table = cohort(3000)
    model = fitted(table, columns=["age", "enzyme"], log=["enzyme"], method="logistic", max_fpr=0.05)
    coefficients = [each["value"] for each in model.to_dict()["coefficients"].values()]
    assert model.probability(table) == pytest.approx(special.expit(design(table) @ coefficients), rel=1e-9)
    assert model.probability(table).mean() == pytest.approx(table.cancer.mean(), abs=0.01)


def test_the_decision_curve_is_that_of_the_probabilities_as_issued(panel):
    later = cohort(300, seed=1)
    benefit, risks = panel.evaluate(later).assessment.net_benefit, panel.probability(later)
    gains = [np.mean((risks >= risk) * np.where(later.cancer, 1, -risk / (1 - risk))) for risk in benefit.risk]
    assert benefit.model == pytest.approx(gains, abs=1e-7)
    assert benefit.rule[benefit.risk.index(0.2)] == pytest.approx(benefit.model[benefit.risk.index(0.2)])


def test_evaluate_writes_its_figures_together_and_apart(panel):
    panel.save("panel.json")
    for _ in range(2):  # Its own files may be replaced.
        run("evaluate panel.json --plot figures.svg", write(cohort(seed=1)))
    kinds = ["-benefit", "-calibration", "-curve", "-scores", ""]
    assert sorted(path.name for path in Path().glob("*.svg")) == [f"figures{kind}.svg" for kind in kinds]
    assert "Net benefit" in Path("figures-benefit.svg").read_text()

    Path("figures-curve.svg").write_text("mine")
    assert "figures-curve.svg exists" in refusal("evaluate panel.json data.csv --plot figures.svg")


@pytest.mark.parametrize("options", [{"basis": "linear"}, {"basis": "spline"}, {"method": "logistic", "log": "enzyme"}])
def test_a_rule_on_one_column_is_stated_as_a_cut_off(options):
    model = fitted(cohort(), columns="enzyme", min_tpr=0.8, **options)
    value = float(model.to_dict()["promise"].partition("enzyme is above about ")[2].partition(":")[0])
    assert model.predict({"enzyme": [value - 0.02, value + 0.02]}).tolist() == [False, True]


def test_advice_is_in_the_terms_that_the_user_typed():
    message = " ".join(refusal("fit --min-specificity 99.9%", write(cohort())).split())
    assert "Certifying specificity >= 99.9%" in message
    assert "Lower --min-specificity" in message
    assert "fpr" not in message


@pytest.mark.parametrize(("name", "basis"), [("kernel", "kernel"), ("logistic:spline", "spline")])
def test_a_method_may_be_named_as_compare_prints_it(name, basis):
    assert fitted(cohort(200), method=name).to_dict()["basis"] == basis


def test_the_advice_for_a_frozen_model_of_three_classes_works():
    X, y = load_iris(return_X_y=True)
    estimator, objective = LogisticRegression(max_iter=999).fit(X, y), rf.MaxFPR(0.1)
    with pytest.raises(rf.InputError, match=r"rf.certify\(estimator.predict_proba") as raised:
        rf.CertifiedClassifier(FrozenEstimator(estimator), objective).fit(X, y == 2)
    advice = str(raised.value).partition("flag: ")[2].rstrip(".")
    assert (
        eval(advice, {"rf": rf, "estimator": estimator, "X": X, "y": y, "k": 2, "objective": objective}).threshold < 1
    )
