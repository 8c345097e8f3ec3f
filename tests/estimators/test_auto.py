import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_circles

import rocfront as rf
from rocfront.core.ground.keys import folds, row_keys
from tests.helpers import gaussian_rows, two_classes


def test_the_choice_is_shown_and_explained():
    X, y = gaussian_rows()
    model = rf.AutoClassifier(rf.MaxFPR(0.05), basis="linear").fit(X, y)
    selection = model.selection_
    assert sum(candidate.weight for candidate in selection.candidates) == pytest.approx(1)
    assert selection.winner.loss == min(candidate.loss for candidate in selection.candidates)
    assert selection.winner.name in selection.reason
    assert len(selection.best) == len(selection.fpr) and (np.diff(selection.tpr) >= 0).all()
    assert_allclose(X @ model.coef_[0] + model.intercept_, pickle.loads(pickle.dumps(model)).decision_function(X))


def straight(n):
    X = np.random.default_rng(0).normal(size=(n, 8))
    return X, (X.sum(axis=1) > 0).astype(int)


def u_shaped(n):
    X = np.random.default_rng(0).normal(size=(n, 8))
    return X, (np.abs(X[:, 0]) + X[:, 1] / 2 > 1).astype(int)


def crossed(n):
    X = np.random.default_rng(0).normal(size=(n, 2))
    return X, (X[:, 0] * X[:, 1] > 0).astype(int)


def bowl(n):
    X = np.random.default_rng(0).normal(size=(n, 4))
    return X, (np.abs(X).sum(axis=1) > 3).astype(int)


@pytest.mark.slow
@pytest.mark.parametrize(("make", "basis"), [(straight, "linear"), (crossed, "trees")])
def test_the_simplest_basis_that_does_the_job_wins(make, basis):
    X, y = make(900)
    model = rf.AutoClassifier(basis="auto").fit(X[:300], y[:300])
    assert model.selection_.basis == basis and hasattr(model, "coef_") == (basis == "linear")
    assert model.score(X[300:], y[300:]) > 0.93


@pytest.mark.slow
def test_curves_stand_alone_where_they_do_the_job():
    bases = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(3000, 3))
        y = rng.logistic(size=len(X)) < 2 * np.sin(2 * X).sum(axis=1)
        bases.append(rf.AutoClassifier().fit(X, y).selection_.basis)
    assert bases.count("spline") >= 2 and "linear" not in bases


@pytest.mark.slow
@pytest.mark.parametrize("make", [bowl, u_shaped])
def test_on_a_sharp_boundary_the_stack_beats_curves_alone(make):
    X, y = make(10_000)
    stack, curves = (rf.AutoClassifier(basis=basis).fit(X[:300], y[:300]) for basis in ("auto", "spline"))
    assert stack.score(X[300:], y[300:]) > max(curves.score(X[300:], y[300:]), 0.95)


@pytest.mark.parametrize("basis", ["spline", "kernel"])
def test_curved_bases_ignore_units_and_constant_columns(basis):
    X, y = make_circles(150, noise=0.2, factor=0.4, random_state=0)
    changed = np.column_stack([X[:, 0] * 1e-6, X[:, 1] + 1e6, np.full(len(X), 0.1)])
    first, second = (rf.AutoClassifier(basis=basis).fit(rows, y).predict(rows) for rows in (X, changed))
    assert (first == second).all()


@pytest.mark.slow
def test_a_signal_between_nearly_collinear_columns_is_found():
    rng = np.random.default_rng(0)
    y, shared = rng.integers(0, 2, 10_000), rng.normal(size=10_000)
    X = np.column_stack([shared, shared + 0.002 * (rng.normal(size=10_000) + 4 * y)])
    assert rf.AutoClassifier().fit(X, y).score(X, y) > 0.96


def test_a_cap_buys_no_false_positives_for_nothing():
    X, y = two_classes(np.linspace(0, 0.3, 200), np.linspace(0.7, 1, 200))
    assert rf.AutoClassifier(rf.MaxFPR(0.1), threshold="model").fit(X, y).score(X, y) == 1


def test_a_bounded_sample_keeps_the_prevalence_of_all_the_rows(monkeypatch):
    monkeypatch.setattr("rocfront.core.fitting.steps._MOST_CV_ROWS", 1500)
    rng = np.random.default_rng(0)
    y = (rng.random(10_000) < 0.1).astype(int)
    model = rf.AutoClassifier(basis="linear").fit(rng.normal(size=(10_000, 1)) + 3 * y[:, None], y)
    assert model.selection_.rows == 1500
    assert -model.intercept_[0] / model.coef_[0, 0] == pytest.approx(1.5 + np.log(9) / 3, abs=0.25)


def test_folds_are_stratified_and_keep_groups_whole():
    groups = np.arange(300) // 3
    codes = (groups % 4 == 0).astype(int)
    fold = folds(codes, row_keys(groups, 7), 5)
    assert (fold.reshape(-1, 3) == fold[::3, None]).all()
    assert np.bincount(fold, codes).tolist() == [15] * 5


@pytest.mark.parametrize("basis", ["spline", "kernel"])
def test_a_difference_of_rounding_is_no_signal(basis):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    X = np.column_stack([rng.normal(size=400), np.where(y, 0.1 + 0.2, 0.3)])
    with pytest.warns(rf.RocfrontWarning, match="no better than chance"):
        assert rf.AutoClassifier(basis=basis).fit(X[:200], y[:200]).score(X[200:], y[200:]) < 0.65
