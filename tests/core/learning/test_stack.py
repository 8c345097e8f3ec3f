"""Trees, and the stack that holds them."""

import sys
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import rocfront as rf
from rocfront.core.fitting.fit_rule import fit_rule
from rocfront.core.learning.learners.penalised import LogisticProblem, Penalty
from rocfront.core.learning.stacking.boosting import Boosting, as_tree
from rocfront.core.learning.stacking.stack import is_clear_gain
from rocfront.core.scores.scorer import Form
from rocfront.core.scores.trees import Trees
from rocfront.core.splitting.examples import Examples, Matrix
from rocfront.core.splitting.splitters import RandomSplitter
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


def logistic_rows(n, columns, seed=0):
    """Normal columns, and labels whose log-odds are linear in the first three."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns))
    return X, rng.logistic(size=n) < X[:, :3] @ [1.5, -1.0, 0.5]


def test_a_linear_truth_gets_a_linear_rule_and_no_final_trees(monkeypatch):
    monkeypatch.setattr(Boosting, "_refit", lambda *_: pytest.fail("trees were refitted"))
    for seed in range(3):
        selection = fitted(*logistic_rows(400, 4, seed), basis="auto").selection
        assert selection.basis == "linear" and "clearly beat the linear member" in selection.reason
        assert [candidate.basis for candidate in selection.candidates] == [
            "linear",
            "spline",
            "network",
            "trees",
            "trees",
        ]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_basis_trees_has_trees_even_where_they_gain_nothing(seed):
    X = np.random.default_rng(seed).normal(size=(300, 4))
    model = fitted(X, X.sum(axis=1) > 0, basis="trees")
    assert model.selection.basis == "trees" and "trees_score" in model.export("python")


def test_copies_of_a_row_in_one_group_make_a_gain_no_clearer():
    gains = np.random.default_rng(0).normal(size=100)
    gains += 0.5 * stats.sem(gains) - gains.mean()
    copies, groups = np.repeat(gains, 25), np.repeat(np.arange(100, dtype=np.uint64), 25)
    source, codes = Matrix(copies[:, None]), np.arange(2500) % 2

    grouped = Examples.of(source, codes, 0, groups)
    assert is_clear_gain(copies, grouped, 0.499) and not is_clear_gain(copies, grouped, 0.501)
    assert is_clear_gain(copies, Examples.of(source, codes, 0), 2)


def test_the_stack_finds_a_signal_that_is_in_the_weights_alone():
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(300, 2))
    crossed = cells[:, 0] * cells[:, 1] > 0
    codes = np.repeat([0, 1], 300)
    examples = Examples.of(Matrix(np.tile(cells, (2, 1))), codes, 0, np.tile(np.arange(300, dtype=np.uint64), 2))
    weighted = replace(examples, weights=np.where(np.tile(crossed, 2) == codes, 9.0, 1.0))
    rule = fit_rule(weighted, recipe_for("auto", "auto", 0), rf.MaxFPR(0.1), None, RandomSplitter())
    assert roc_auc_score(crossed, rule.score.scorer(cells)) > 0.95


def test_auto_refuses_no_table_for_its_size_that_linear_takes():
    assert recipe_for("auto", "auto", 0).features_per_column == recipe_for("auto", "linear", 0).features_per_column


@pytest.mark.parametrize("columns", [[slice(0, 1), slice(1, 4), slice(4, 5), slice(5, 6)], [slice(2, 4)]])
def test_the_trees_effects_are_those_of_scoring_again_without_each_column(columns):
    X, y = logistic_rows(3000, 6)
    X[:, 4] = 0
    booster = lightgbm.train({"objective": "binary", "verbosity": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 40)
    trees = Trees(0.5, 6, [as_tree(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]])
    assert trees.effects(X, X[0], columns) == pytest.approx(Form.effects(trees, X, X[0], columns), abs=1e-12)
    assert trees.effects(X[:0], X[0], columns).shape == (0, len(columns))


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
