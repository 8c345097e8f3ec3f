"""Whatever is stated is true of the rule that is saved, on tables with ties, rare flags, gaps and skew."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.ensemble import RandomForestClassifier

import rocfront as rf
from benchmarks.audit import DEFAULT, audit
from benchmarks.populations import KINDS, draw
from rocfront.core.measuring.intervals import auc_interval
from tests.helpers import fitted, gaussian_rows, loans, refusal, write


def answers(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.4
    return pd.DataFrame({q: rng.random(n) < np.where(y, 0.7, 0.3) for q in "ab"}).assign(label=y * 1)


def true_rates(model, table):
    flagged = model.decision_function(table) > 0
    return flagged[table.label == 0].mean(), flagged[table.label == 1].mean()


@pytest.mark.slow
def test_a_quick_audit(monkeypatch):
    monkeypatch.setattr("benchmarks.audit.FRESH_ROWS", 6000)
    results = [audit(kind, 300, seed, DEFAULT) for kind in KINDS for seed in range(2)]
    found = pd.DataFrame(filter(None, results))
    assert len(found) >= 28 and found[["tpr covered", "fpr covered", "AUC covered"]].to_numpy().mean() > 0.9
    assert found["tpr width"].mean() < 0.28 and not found["far off"].any() and not found["silent wrecks"].any()


@pytest.mark.parametrize("method", ["auto", "pareto", "smoothed"])
@pytest.mark.parametrize("odd", [1.0, np.nan])
def test_a_flag_or_gap_in_a_few_rows_of_one_class_does_not_wreck_the_rule(method, odd):
    table = draw("clean", 240, 0)[["a", "b", "label"]]
    column = np.zeros(240) if odd == 1 else table.b.to_numpy(copy=True)
    column[np.flatnonzero(table.label)[:3]] = odd
    model = fitted(table.assign(b=column), max_fpr=0.05, method=method, guarantee="none")
    fresh = draw("clean", 5000, 1).assign(**({"b": 0.0} if odd == 1 else {}))
    assert true_rates(model, fresh)[1] > 0.2


def test_without_shrinkage_the_frontier_keeps_its_corner():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = np.column_stack([rng.normal(size=200) + y, np.isin(np.arange(200), (1, 3))])
    caught = [
        rf.ParetoClassifier(rf.MaxFPR(0.05), shrinkage=s, threshold="model").fit(X, y).predict(X[y == 1]).mean()
        for s in (0, "auto")
    ]
    assert caught[0] == 0.02 and caught[1] > 0.15


@pytest.mark.parametrize("seed", range(4))
def test_folds_never_split_a_tie(seed):
    table = answers(1000, seed)
    model = fitted(table, max_fpr=0.3, guarantee="none")
    stated = model.assessment.fpr.value, model.assessment.tpr.value
    assert stated == pytest.approx(true_rates(model, table), abs=0.03) and true_rates(model, table)[0] <= 0.3


def test_a_floor_holds_on_a_column_with_a_huge_offset():
    table = draw("counts", 1500, 0)[["calls", "label"]].assign(calls=lambda t: 1.7e9 + t.calls.clip(upper=2))
    assert true_rates(fitted(table, min_tpr=0.5), table)[1] >= 0.5


@pytest.mark.parametrize("objective", [{"max_fpr": 0.05}, {"min_tpr": 0.9}])
def test_single_precision_changes_no_decision_on_rounded_readings(objective):
    table = draw("clean", 1500, 0)[["a", "label"]].assign(a=lambda t: (t.a + 36.5).round(1))
    model = rf.fit(table, **objective)
    assert (model.predict(table.astype({"a": "float32"})) == model.predict(table)).all()


@pytest.mark.parametrize(("rows", "shift"), [(6, 2.5), (40, 2.9)])
def test_the_auc_interval_covers_when_the_classes_are_nearly_separated(rows, shift):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], rows)
    curves = [rf.roc(rng.normal(size=2 * rows) + shift * y, y) for _ in range(200)]
    intervals = [auc_interval(curve) for curve in curves]
    assert np.mean([each.low <= norm.cdf(shift / 2**0.5) <= each.high for each in intervals]) > 0.92


def test_no_false_positive_is_not_a_predictive_value_of_one():
    known = fitted({"x": np.arange(154.0) + 0.5, "y": np.arange(154) >= 77}, method="lda").assessment
    assert known.fp == 0 and known.elsewhere.positive_band[0][0] < 0.03
    assert all(low == 0 for fpr, low in zip(known.curve.fpr, known.curve.low, strict=True) if fpr < 2 / 77)


def test_with_groups_the_headline_names_the_cause_and_the_intervals_widen():
    table = draw("visits", 2000, 0)
    grouped = fitted(table, max_fpr=0.1, group="patient")
    plain = fitted(table, max_fpr=0.1, ignore="patient", group="none", independent=True)
    assert "no proof, since the rows come in groups" in grouped.to_dict()["promise"]
    widths = [model.assessment.auc.high - model.assessment.auc.low for model in (grouped, plain)]
    assert widths[0] > 1.3 * widths[1]


def test_the_training_rows_cannot_certify_in_another_form(capped):
    for table, name in ((loans(3000), "again.csv.gz"), (loans(3000).drop(columns="id")[::2], "less.csv")):
        assert "fitted on" in refusal("certify", capped, write(table, name), "--out", "m.json")


def test_a_strict_cross_validated_cap_takes_the_rows_that_it_needs():
    rng, y = np.random.default_rng(0), np.arange(90_000) % 3 == 0
    model = rf.fit(
        {"x": rng.normal(size=90_000) + 3 * y, "y": y}, max_fpr=1e-4, guarantee="cross-validated", method="lda"
    )
    assert model.certificate.rows >= 29_956


def test_a_comparison_clones_a_fitted_estimator():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 3)), rng.integers(0, 2, 200)
    forest = RandomForestClassifier(10, warm_start=True, random_state=0).fit(X, y)
    assert rf.compare(X, y, methods={"forest": forest}, splits=3).methods[0].auc.mean < 0.65


def test_the_seed_reaches_the_folds_and_the_rates_are_recorded():
    X, y = gaussian_rows(apart=5.0)
    rules = [
        rf.CertifiedClassifier(rf.AutoClassifier(basis="linear"), guarantee="cross-validated", random_state=s).fit(X, y)
        for s in (1, 2)
    ]
    assert rules[0].intercept_ != rules[1].intercept_
    options = rf.fit(X, y, method="pareto", rates=rf.StudentT(3), seed=4).to_dict()["options"]
    assert options == {"target": "label", "seed": 4, "method": "pareto", "rates": "StudentT(df=3)"}


@pytest.mark.slow
@pytest.mark.parametrize("guarantee", ["exact", "cross-validated", "average"])
@pytest.mark.parametrize("size", ["whole", "sampled", "grouped"])
def test_the_function_and_the_estimator_give_one_rule_and_certificate(guarantee, size, request):
    if size != "whole":
        request.getfixturevalue("small_batches")
    table = draw("visits", 2400, 0)
    X, groups = table[["x", "b"]].sample(frac=1, random_state=0), None
    y = table.label[X.index]
    if size == "grouped":
        groups = table.patient[X.index]
    asked = None if guarantee == "exact" else guarantee  # By name, it would prove one row of each group.
    model = rf.fit(X.assign(g=groups), y, max_fpr=0.1, guarantee=asked, seed=3, group=None if groups is None else "g")
    estimator = rf.CertifiedClassifier(rf.AutoClassifier(), rf.MaxFPR(0.1), guarantee=guarantee, random_state=3)
    estimator.fit(X, y, groups=groups)
    assert model.decision_function(X) == pytest.approx(estimator.decision_function(X), abs=1e-4)
    assert model.certificate == estimator.certificate_


def test_a_rare_flag_does_not_move_the_quadratic_rule():
    y = np.arange(200) % 2
    x = np.random.default_rng(0).normal(size=(200, 1)) + 1.5 * y[:, None]
    flagged = np.column_stack([x, np.isin(np.arange(200), (1, 3))])
    with_flag, without = (rf.QuadraticDiscriminant().fit(X, y).predict(X) for X in (flagged, x))
    assert np.mean(with_flag == without) > 0.95


def test_the_expected_rate_allows_for_ties():
    certificate = rf.certify(np.random.default_rng(0).permutation(np.repeat([0.0, 1.0], [150, 50])))
    assert certificate.allowed_errors == 4 and certificate.expected == 1 / 201


def test_a_grey_zone_promises_nothing_about_tpr():
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.4
    certificate = rf.certify(rng.normal(2 * y), y, rf.GreyZone(0.05, 0.95))
    assert certificate.other.high < 0.95
    assert str(certificate).startswith("fpr <= 5% and fnr <= 5%, guaranteed")
