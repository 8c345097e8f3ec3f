"""What is found wrong with a table or a rule, and that nothing is found wrong with a sound one."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rocfront as rf
from benchmarks.populations import draw
from tests.helpers import fitted, notes_of, warnings_of


def true_rates(model, table):
    flagged = model.decision_function(table) > 0
    return flagged[table.label == 0].mean(), flagged[table.label == 1].mean()


def answers(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.4
    return pd.DataFrame({q: rng.random(n) < np.where(y, 0.7, 0.3) for q in "ab"}).assign(label=y * 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_table_draws_no_warning(seed):
    assert not rf.fit(draw("clean", 400, seed), max_fpr=0.05).to_dict()["warnings"]


@pytest.mark.slow
@pytest.mark.parametrize("guarantee", ["exact", "cross-validated", "none"])
def test_a_rule_that_ties_leave_idle_says_so(guarantee):
    model = fitted(answers(1000, 0), max_fpr=0.05, guarantee=guarantee)
    assert true_rates(model, answers(1000, 0)) == (0, 0) == (model.assessment.fpr.value, model.assessment.tpr.value)
    assert re.search("flags no row.*tied.*Loosen the limit", warnings_of(model))
    assert true_rates(rf.fit(answers(1000, 0), max_fpr=0.3, guarantee=guarantee), answers(1000, 0))[1] > 0.4


@pytest.mark.parametrize(
    ("value", "rows", "said"), [(1e12, 1, "clipped: a (at most 4)"), (-9999, 25, "of their own: a (-9999)")]
)
def test_a_far_value_is_mended_and_named(value, rows, said):
    table = draw("clean", 500, 0)
    table.loc[: rows - 1, "a"] = value
    mended, declared = rf.fit(table), rf.fit(table, na={"a": [value]})
    assert said in notes_of(mended) and not warnings_of(mended)
    assert not notes_of(declared) and not warnings_of(declared)
    assert mended.assessment.auc.value == pytest.approx(declared.assessment.auc.value, abs=0.01)


@pytest.mark.parametrize("function", [rf.roc, rf.certify])
def test_cases_that_sort_before_controls_are_the_positives(function):
    y = np.tile(["case", "control"], 100)
    scores = np.random.default_rng(0).normal(size=200) + 2 * (y == "case")
    figure = "auc" if function is rf.roc else "threshold"
    assert getattr(function(scores, y), figure) == getattr(function(scores, y == "case"), figure)


def test_one_index_in_two_orders_is_refused():
    table = draw("clean", 300, 0)
    X, y = table.drop(columns="label"), table.label.sort_values()
    for call in (rf.fit, rf.LinearDiscriminant().fit, lambda X, y: rf.roc(X.a, y)):
        with pytest.raises(rf.InputError, match="different orders"):
            call(X, y)


def test_money_as_a_weight_gives_no_false_precision():
    table = draw("clean", 350, 0).assign(amount=np.random.default_rng(0).lognormal(8, 1, 350).round())
    model = fitted(table, target="label", weight="amount", method="logistic")
    assert model.assessment.tpr.high - model.assessment.tpr.low > 0.15


def test_a_method_that_trails_logistic_regression_says_so():
    model = fitted(draw("wide", 170, 0), method="qda", shrinkage=0)
    fresh = draw("wide", 2000, 1)
    assert roc_auc_score(fresh.label, model.decision_function(fresh)) < 0.7 and "does not suit" in warnings_of(model)


@pytest.mark.parametrize(
    ("kind", "column", "values", "said"),
    [
        ("grades", "g", [-9999] * 25, "of their own: g (-9999)"),
        ("clean", "a", [9999, -9999] * 5, "of their own: a (-9999, 9999)"),
        ("clean", "a", [1e6, 2e6, 3e6, 4e6, 5e6], "clipped: a (at most 4)"),
    ],
)
def test_far_values_are_mended_in_their_other_forms(kind, column, values, said):
    table = draw(kind, 500, 0)
    table.loc[: len(values) - 1, column] = values
    assert said in notes_of(rf.fit(table))
