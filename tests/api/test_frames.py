"""Python's habits: data frames out, labels that keep their type, probabilities, and signatures."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import rocfront as rf
from tests.helpers import gaussian_rows, loans, run

NEW = loans(300, seed=1).set_index("id")


def grey_zone(labels):
    table = loans(2000)
    table["status"] = np.where(table.status == "bad", labels[1], labels[0])
    return rf.fit(table, max_fpr=0.05, min_tpr=0.95, basis="linear")


@pytest.mark.parametrize(
    ("labels", "dtype"), [((0, 1), "Int64"), ((False, True), "boolean"), (("good", "bad"), "string")]
)
def test_a_frame_keeps_its_index_and_the_labels_keep_their_type(labels, dtype):
    model = grey_zone(labels)
    frame, answers = model.predict_frame(NEW, probability=True, reasons=2), model.predict(NEW)
    assert list(frame) == ["score", "prediction", "probability", "adverse_reason_1", "adverse_reason_2"]
    assert frame.index.equals(NEW.index)
    assert frame.prediction.dtype == dtype
    assert frame.prediction.isna().tolist() == (answers == "undecided").tolist()
    assert frame.prediction.dropna().tolist() == answers[answers != "undecided"].tolist()
    assert frame.probability.tolist() == model.probability(NEW).tolist()


def test_a_value_for_undecided_keeps_the_array_numeric():
    answers = grey_zone((0, 1)).predict(NEW, undecided=-1)
    assert (answers.dtype.kind, set(answers.tolist())) == ("i", {-1, 0, 1})


def test_each_kind_of_frame_gives_its_own_kind(capped):
    model, polars = rf.load(capped), pl.from_pandas(NEW)
    expected = model.predict(NEW).tolist()
    assert model.predict_frame(polars)["prediction"].to_list() == expected
    assert model.predict_frame(polars.lazy()).collect()["prediction"].to_list() == expected
    assert model.predict_frame(pa.Table.from_pandas(NEW))["prediction"].to_pylist() == expected
    assert model.predict_frame(NEW[:0]).shape == (0, 2)


def test_a_lazy_frame_is_fitted_as_its_rows_are():
    table = pl.from_pandas(loans(600))
    lazy, eager = (rf.fit(each, basis="linear") for each in (table.lazy(), table))
    assert lazy.decision_function(NEW).tolist() == eager.decision_function(NEW).tolist()


def test_results_that_are_tables_give_frames(capped):
    model, table = rf.load(capped), loans(600, seed=1)
    menu, evaluation = model.frontier(), model.evaluate(table, by="owner")
    assert menu.to_frame().tpr_low.tolist() == [point.tpr.low for point in menu.points]
    assert evaluation.to_frame().set_index("level").tp.to_dict() == {k: v.tp for k, v in evaluation.by["owner"].items()}
    assert len(evaluation.to_frame("deciles")) == 10
    assert model.evaluate(table).to_frame().tpr.tolist() == [evaluation.tpr.value]
    assert rf.markers(table).to_frame().marker.tolist() == list(rf.markers(table).markers)
    assert sorted(rf.compare(table, methods=["lda", "logistic"], splits=3).to_frame().name) == ["lda", "logistic"]
    assert rf.inspect(table).to_frame().name.tolist() == list(table)


@pytest.mark.parametrize("pos_label", [0, 1])
@pytest.mark.parametrize(
    "make",
    [
        lambda **options: rf.AutoClassifier(rf.MaxFPR(0.05), basis="linear", **options),
        lambda **options: rf.CertifiedClassifier(LinearSVC(), **options),
        lambda **options: rf.CertifiedClassifier(LogisticRegression(), **options),
        lambda **options: rf.CertifiedClassifier(rf.AutoClassifier(basis="linear"), **options),
    ],
)
def test_predict_proba_is_calibrated_and_follows_the_order_of_the_classes(make, pos_label):
    X, y = gaussian_rows(n=6000)
    probabilities = make(pos_label=pos_label).fit(X[:3000], y[:3000]).predict_proba(X[3000:])
    assert probabilities.sum(axis=1) == pytest.approx(1)
    for likely in (probabilities[:, 1] > 0.5, probabilities[:, 1] <= 0.5):
        assert probabilities[likely, 1].mean() == pytest.approx(y[3000:][likely].mean(), abs=0.04)


@pytest.mark.parametrize("pos_label", [0, 1])
def test_holding_out_one_class_does_not_shift_the_probabilities(pos_label):
    X, y = gaussian_rows(n=4000)
    fitted = rf.CertifiedClassifier(LogisticRegression(), pos_label=pos_label).fit(X, y)
    assert fitted.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)


def test_fit_parameters_reach_the_estimator_cut_to_its_rows():
    X, y = gaussian_rows(n=1000, apart=8)
    plain, weighted = (
        rf.CertifiedClassifier(LogisticRegression()).fit(X, y, **params).estimator_.predict_proba(X)[:, 1].mean()
        for params in ({}, {"sample_weight": pd.Series(np.where(y, 20.0, 1.0))})
    )
    assert weighted > plain + 0.02


@pytest.mark.parametrize("function", [rf.fit, rf.certify, rf.plan, rf.Model.certify, rf.Model.choose])
def test_the_limits_are_in_the_signature_and_every_parameter_is_documented(function):
    names = [name for name, each in inspect.signature(function).parameters.items() if each.kind != each.VAR_KEYWORD]
    assert {"max_fpr", "min_tpr", "min_precision", "min_npv", "max_flagged"} <= set(names)
    assert [name for name in names if name != "self" and name not in function.__doc__] == []


@pytest.mark.parametrize(("keyword", "ours"), [("random_state", "seed"), ("max_fp", "max_fpr")])
def test_an_unknown_keyword_is_answered_with_ours(keyword, ours):
    with pytest.raises(TypeError, match=ours):
        rf.fit(loans(100), **{keyword: 0})


def test_plan_gives_what_the_command_gives():
    assert rf.plan(max_fpr=0.01, confidence=0.99).to_dict() == run("plan --max-fpr 1% --confidence 99% --json").json
