"""The stack's network, and the screening of wide tables."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy import optimize, special
from sklearn.metrics import log_loss, roc_auc_score

import rocfront as rf
from rocfront.core.learning import recipe
from rocfront.core.learning.stacking.adamw import AveragedAdamW
from rocfront.core.learning.stacking.network import _UNITS, _gradient, _log_odds, _Training
from rocfront.core.learning.stacking.stack import Stack
from rocfront.core.scores.scorer import Form
from rocfront.core.splitting.rows import Sample
from rocfront.tables import limits
from tests.helpers import assert_exports_agree, fitted, refusal, write
from tests.model.engines import duck, query


def saddle(n, seed=0):
    """The label follows the product of two oblique directions."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 6))
    table = pd.DataFrame(X * [1, 10, 100, 1, 1, 0.01] + 5).add_prefix("x").assign(kind=rng.choice(list("abc"), n))
    return table.assign(label=X[:, :3].sum(axis=1) * X[:, 3:].sum(axis=1) + rng.logistic(size=n) / 2 > 0)


def weights_of(model):
    return {candidate.basis: candidate.weight for candidate in model.selection.candidates}


def test_averaging_finds_the_minimum_through_noisy_gradients():
    rng, minimum = np.random.default_rng(0), np.linspace(-2, 2, 200)
    optimiser = AveragedAdamW(np.zeros(200), learning_rate=0.1, weight_decay=0)
    for _ in range(1000):
        optimiser.step(optimiser.latest - minimum + rng.normal(size=200))
    assert np.std(optimiser.average - minimum) < min(0.1, np.std(optimiser.latest - minimum) / 2)


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    design, codes = rng.normal(size=(50, 3)), rng.integers(0, 2, 50)
    theta = rng.normal(size=4 * _UNITS + 1) / 3
    numerical = optimize.approx_fprime(theta, lambda at: log_loss(codes, special.expit(_log_odds(at, design))), 1e-7)
    assert _gradient(theta, design, codes) == pytest.approx(numerical, abs=1e-5)


@pytest.mark.slow
def test_the_network_finds_what_trees_step_around_and_exports_it():
    model, new = rf.fit(saddle(800), max_fpr=0.1), saddle(2000, seed=1)
    trees = LGBMClassifier(verbosity=-1, n_jobs=1).fit(saddle(800).iloc[:, :6], saddle(800).label)
    by_trees = roc_auc_score(new.label, trees.predict(new.iloc[:, :6], raw_score=True))
    assert (
        weights_of(model)["network"] > 0.6 and roc_auc_score(new.label, model.decision_function(new)) > by_trees + 0.03
    )

    model.save("m.json")
    assert np.array_equal(rf.load("m.json").decision_function(new), model.decision_function(new))
    few = new[:100].assign(x0=lambda t: t.x0 * np.where(t.index < 5, 50, 1))
    assert_exports_agree(model, few)
    with duck() as connect, closing(connect()) as connection:
        scores = [score for score, _ in query(connection, new[:100], model.export("sql"))]
    assert scores == pytest.approx(model.decision_function(new[:100]), abs=1e-9)


def test_its_effects_are_those_of_scoring_again():
    table = saddle(200)
    X = table.iloc[:, :6].to_numpy()
    training = _Training(Sample(X, table.label.to_numpy(int)), 0)
    network, columns = training.network(training.advance(10)), [slice(0, 2), slice(2, 6)]
    assert network.effects(X, X.mean(axis=0), columns) == pytest.approx(
        Form.effects(network, X, X.mean(axis=0), columns)
    )


def test_a_monotone_rule_has_no_network():
    assert "network" not in weights_of(fitted(saddle(300), monotone={"x0": "up"}))


def wide(n, seed, columns=600):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns))
    return X, 2 * X[:, 7] ** 2 + 2 * (X[:, 407] > 0.5) + rng.logistic(size=n) > 2.5


def test_a_wide_table_is_screened_and_its_curves_are_found():
    (X, y), (new, truth) = wide(500, 0), wide(2000, 1)
    assert roc_auc_score(truth, rf.AutoClassifier().fit(X, y).decision_function(new)) > 0.8


def test_screening_is_paid_for_in_the_folds():
    X, _ = wide(300, 0)
    stated = fitted(X, np.arange(300) % 2, basis="trees").to_dict()["assessment"]["auc"]
    assert stated["value"] == pytest.approx(0.5, abs=0.08)


@pytest.mark.slow
def test_a_scorecard_takes_many_columns_and_keeps_few():
    (X, y), (new, truth) = wide(600, 0), wide(2000, 1)
    model = fitted(X, y, basis="scorecard")
    assert roc_auc_score(truth, model.decision_function(new)) > 0.75
    assert len({line.split(",")[0] for line in model.export("scorecard").splitlines()[1:]}) <= 60


def test_a_table_past_the_limit_is_refused_before_it_is_read(monkeypatch):
    monkeypatch.setattr(limits, "MOST_RANK", 20)
    monkeypatch.setattr("rocfront.jobs.fit._read", lambda *_: pytest.fail("the table was read"))
    X, y = wide(30, 0)
    assert "21 or more of both rows and features" in refusal(
        "fit", write(pd.DataFrame(X[:, :21]).add_prefix("x").assign(y=y))
    )


@pytest.mark.slow
@pytest.mark.parametrize("guarantee", ["exact", "none"])
def test_a_large_table_is_fitted_beyond_the_sample_and_judged_on_rows_held_out(guarantee, monkeypatch):
    monkeypatch.setattr("rocfront.core.splitting.reservoir.SAMPLE_ROWS", 2200)
    monkeypatch.setattr(Stack, "most_rows", 300)
    monkeypatch.setattr(recipe, "_MOST_LARGE_ROWS", 8000)
    model, new = rf.fit(saddle(12_000), max_fpr=0.1, guarantee=guarantee), saddle(5000, seed=1)

    stated, met = model.to_dict()["assessment"], (model.decision_function(new)[new.label] > 0).mean()
    assert stated["source"] == "held-out" and stated["tpr"]["low"] < met < stated["tpr"]["high"]
    assert 6000 < model.to_dict()["fitted_rows"] < 8000
