"""Trees, and the stack that holds them."""

import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge as PeerRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import rocfront as rf
from rocfront.core.learning import kernel_ridge
from rocfront.core.learning.boosting import as_tree
from rocfront.core.learning.examples import Examples, Matrix
from rocfront.core.learning.learners.penalised import LogisticProblem, Penalty
from rocfront.core.scores.kernel import Kernel
from rocfront.core.scores.trees import Trees
from rocfront.options.recipes import recipe_for
from tests.helpers import assert_exports_agree, fitted, loans, run, warnings_of, write


def interacting(n, seed=0):
    """Two columns that matter only together, with levels and gaps beside them."""
    table, rng = loans(n, seed), np.random.default_rng(seed + 9)
    steps = rng.choice([-1.0, 0.0, 1.0, 3.0], n)
    bad = ((table.age > 45) == (steps > 0)) ^ (rng.random(n) < 0.1)
    return table.assign(income=steps, status=np.where(bad, "bad", "good"))


def test_our_trees_score_as_lightgbms_do_on_and_between_their_cuts():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.choice([1.0, 3.0], 800), rng.choice([-1.0, 0.0, 1.0], 800), rng.normal(size=800)])
    y = rng.random(800) < 0.2 + 0.3 * (X[:, 0] > 2) + 0.4 * (X[:, 1] == 0) * (X[:, 2] > 0)
    settings = {
        "objective": "binary",
        "num_leaves": 32,
        "min_data_in_leaf": 3,
        "use_missing": False,
        "verbosity": -1,
        "num_threads": 1,
    }
    booster = lightgbm.train(settings, lightgbm.Dataset(X, y), 20)
    trees = Trees(0.0, 3, [as_tree(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]])
    new = np.column_stack(
        [
            rng.choice([1, 2, np.nextafter(2, 3), 2.000001, 3], 500),
            rng.choice([-1, -0.5, 0, 1e-30, 1], 500),
            rng.normal(size=500),
        ]
    )
    assert trees(new) == pytest.approx(booster.predict(new, raw_score=True), abs=1e-12)


def test_a_stack_of_trees_is_saved_explained_and_exported(capfd):
    run("fit --positive bad --max-fpr 15% --basis trees --out m.json", write(interacting(700)))
    model, fresh = rf.load("m.json"), interacting(2000, seed=1)
    assert model.selection.winner.basis == "trees" and not capfd.readouterr().out
    assert np.mean(model.predict(fresh[fresh.status == "bad"]) == "bad") > 0.6
    assert np.isin(model.explain(fresh[:100], 1)["reason_1"], ["age", "income"]).mean() > 0.7
    assert_exports_agree(model, fresh[:100].assign(income=np.tile([2.0, 0.0, -0.5, 0.5, None], 20).astype(float)))


def test_auto_works_without_lightgbm_and_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    assert "libgomp" in warnings_of(fitted(loans(200), basis="auto"))
    with pytest.raises(rf.InputError, match="libgomp"):
        recipe_for("auto", "trees", 0)


def test_a_stack_with_kernels_exports_to_python():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 4)), columns=list("abcd"))
    model = rf.fit(table, (table.a + table.b) * (table.c - table.d) > 0, basis="auto")
    module = {}
    exec(model.export("python"), module)
    assert model.selection.basis == "kernel"
    assert [module["score"](row) for row in table[:9].to_dict("records")] == pytest.approx(
        model.decision_function(table[:9]), abs=1e-8
    )


@pytest.mark.parametrize("landmarks", [False, True])
def test_each_folds_kernel_fit_is_the_one_that_its_rows_alone_give(monkeypatch, landmarks):
    monkeypatch.setattr(kernel_ridge, "_MOST_EXACT_ROWS", 10 if landmarks else 1000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3))
    codes = (X[:, 0] > X[:, 1] ** 2).astype(int)
    trains = [np.arange(80), np.arange(30, 120)]
    member = kernel_ridge.KernelRidge(Kernel("rbf", 1.0), ranks=False, ridge=0.3)
    form, fold_scores = member._fit(X, Examples.of(Matrix(X), codes, 0), trains)

    points, target = form.warp(X), codes - codes.mean()
    for rows, scores in zip([np.arange(120), *trains], [form(X), *fold_scores], strict=True):
        expected = PeerRidge(0.3, kernel="rbf", gamma=1).fit(points[rows], target[rows]).predict(points)
        assert scores == pytest.approx(expected, abs=2e-3)


def test_the_penalised_solver_matches_cvxpy_with_a_lasso_and_signs():
    import cvxpy as cp

    rng = np.random.default_rng(0)
    X = np.cumsum(rng.normal(size=(200, 8)), axis=1)
    y = rng.random(200) < 1 / (1 + np.exp(X[:, 2] - 2 * X[:, 1]))
    signs = np.array([0, 1, 1, 0, -1, 0, 0, 1])
    theta = LogisticProblem(X, y).solve(Penalty(1.5, 2.0, signs), tolerance=1e-10)

    b, w = cp.Variable(), cp.Variable(8)
    loss = cp.sum(cp.logistic(-cp.multiply(2.0 * y - 1, X @ w + b))) + 0.75 * cp.sum_squares(w) + 2 * cp.norm1(w)
    cp.Problem(cp.Minimize(loss), [cp.multiply(signs, w) >= 0]).solve()
    assert theta == pytest.approx([float(b.value), *w.value], abs=1e-3) and theta[3] == 0


def test_the_left_out_loss_is_near_that_of_leaving_each_row_out():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 10))
    y = rng.random(60) < 1 / (1 + np.exp(-X[:, 0]))
    problem = LogisticProblem(X, y)
    left_out = cross_val_predict(LogisticRegression(C=0.5), X, y, cv=LeaveOneOut(), method="predict_proba")
    assert problem.left_out_loss(problem.solve(Penalty(2.0)), 2.0) == pytest.approx(log_loss(y, left_out), rel=0.02)


def test_a_wide_table_gets_a_well_ridged_rule():
    rng = np.random.default_rng(0)
    y = np.arange(700) % 2
    X = rng.normal(size=(700, 600)) + rng.normal(size=(700, 1)) + 0.5 * y[:, None] * (np.arange(600) < 30)
    ours = rf.AutoClassifier().fit(X[:150], y[:150])
    peers = [LogisticRegression(C=C).fit(X[:150], y[:150]) for C in (0.001, 0.01, 1)]
    areas = [roc_auc_score(y[150:], each.decision_function(X[150:])) for each in (ours, *peers)]
    assert areas[0] > max(areas) - 0.02
