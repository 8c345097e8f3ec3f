"""Reasons and weights come from parts that add up to the score."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from msgspec import structs

import rocfront as rf
from rocfront.core.learning.stacking.boosting import as_tree
from rocfront.core.scores.quadratic import Quadratic
from rocfront.core.scores.scorer import Form
from rocfront.core.scores.trees import Trees
from tests.helpers import fitted, loans, payments


def effects(model, table):
    found = model.explain(table, len(model.columns))
    return np.column_stack([values for name, values in found.items() if name.startswith("effect")])


def assert_they_add_up(model, table):
    baseline = model.to_dict()["rule"]["baseline"]
    assert effects(model, table).sum(axis=1) + baseline == pytest.approx(model.decision_function(table), abs=1e-8)
    return baseline


@pytest.mark.parametrize(
    "options",
    [{"basis": basis} for basis in ("linear", "spline", "scorecard", "trees", "kernel")] + [{"method": "qda"}],
    ids=str,
)
def test_the_parts_add_up_to_the_score_less_about_its_mean(options):
    table = loans(600)
    model = fitted(table, guarantee="none", max_fpr=0.1, **options)
    scores = model.decision_function(table)
    assert assert_they_add_up(model, table) == pytest.approx(scores.mean(), abs=0.25 * scores.std())


def test_they_add_up_for_money_for_distances_and_for_pairs_of_levels():
    table = payments(1500)
    assert_they_add_up(fitted(table, amount="amount", max_flagged=0.1, basis="trees"), table)
    assert_they_add_up(fitted(table, normal_only=True, ignore="label"), table)
    rng = np.random.default_rng(0)
    codes = table.assign(shop=rng.integers(70, size=1500), card=rng.integers(70, size=1500))
    assert_they_add_up(fitted(codes, target="label", categorical=["shop", "card"], basis="linear"), codes)


def bump(n=3000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    return table.assign(label=rng.logistic(size=n) < 4 * (table.a.abs() < 0.4) + 0.3 * table.b - 3)


@pytest.mark.slow
@pytest.mark.parametrize("basis", ["scorecard", "spline", "trees", "kernel"])
@pytest.mark.parametrize("is_old", [False, True])
def test_a_bump_in_the_middle_is_the_first_reason(basis, is_old):
    table = bump(1500)
    model = fitted(table, basis=basis)
    if is_old:  # As formats 1 and 2 stored it.
        model = rf.Model(structs.replace(model._saved, reference=structs.replace(model._saved.reference, averages=[])))
    reasons = model.reasons(table[model.predict(table)], 1)["adverse_reason_1"]
    assert np.mean([reason.startswith("a is ") for reason in reasons]) > 0.95
    assert model.to_dict()["rule"]["weights"]["a"] > 0.45


def test_a_skewed_cause_is_the_first_reason():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("bcd")).assign(arrears=rng.lognormal(0, 3, 2000))
    table["label"] = rng.logistic(size=2000) < 4 * (table.arrears > 10) + 0.4 * table.b - 3
    model = fitted(table, basis="trees")
    reasons = model.reasons(table[model.predict(table)], 1)["adverse_reason_1"]
    assert np.mean([reason.startswith("arrears is ") for reason in reasons]) > 0.95


def test_a_level_that_is_noise_does_not_explain_a_distance():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["x", "y"]).assign(mode=rng.choice(list("abc"), 2000))
    model = rf.fit(table, normal_only=True)
    assert model.to_dict()["rule"]["weights"]["mode"] < 1 / 3
    assert set(model.explain(table[:50].assign(x=4.0, y=0.0), 1)["reason_1"]) == {"x"}


def test_for_stumps_the_path_gives_lightgbms_shapley_values():
    X, y = bump()[list("abcd")].to_numpy(), bump().label
    booster = LGBMClassifier(n_estimators=40, num_leaves=2, verbosity=-1).fit(X, y).booster_
    trees = Trees(0.0, 4, [as_tree(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]])
    parts = trees.in_parts(iter(trees.averages(X, np.ones(len(X)))))
    assert parts.of(X) == pytest.approx(booster.predict(X, pred_contrib=True)[:, :-1], abs=0.005)


def test_a_form_with_no_way_of_its_own_has_parts_that_add_up():
    rng = np.random.default_rng(0)
    form, X = Quadratic(1.0, *(rng.normal(size=size) for size in (3, (3, 3), 3, 3))), rng.normal(size=(99, 3))
    parts = Form.in_parts(form, iter(form.averages(X, np.ones(99))))
    assert parts.of(X).sum(axis=1) + parts.baseline == pytest.approx(form(X))


def test_a_quadratics_parts_are_shapleys_values():
    rng = np.random.default_rng(0)
    form, (x, other) = Quadratic(1.0, *(rng.normal(size=size) for size in (3, (3, 3), 3, 3))), rng.normal(size=(2, 3))
    shapley = np.zeros(3)
    for order in permutations(range(3)):
        rows = np.array([np.where(np.isin(range(3), order[:step]), x, other) for step in range(4)])
        shapley[list(order)] += np.diff(form(rows)) / 6
    assert form.in_parts(iter([other[None]])).of(x[None])[0] == pytest.approx(shapley)


@pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")
@pytest.mark.parametrize(
    "path",
    sorted(Path(__file__).parents[1].glob("model/saved/v*/*.json")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_released_models_parts_add_up(path):
    saved = rf.load(path)._saved
    if saved.reference is not None:
        X = saved.reference.stand_ins(saved.encoding, saved.prevalence)
        assert saved.parts.of(X).sum(axis=1) + saved.parts.baseline == pytest.approx(saved.score(X))
    assert sum(saved.column_weights.values()) == pytest.approx(0 if saved.reference is None else 1)
