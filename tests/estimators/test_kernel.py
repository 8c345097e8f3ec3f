import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_circles
from sklearn.metrics.pairwise import rbf_kernel

import rocfront as rf
from tests.helpers import gaussian_rows


@pytest.mark.parametrize("objective", [None, rf.MaxFPR(0.01), rf.Tradeoff(2)])
def test_the_linear_kernel_is_the_linear_rule(objective):
    X, y = gaussian_rows()
    kernel = rf.KernelParetoClassifier(objective, kernel="linear", ridge=0, threshold="model").fit(X, y)
    linear = rf.ParetoClassifier(objective, shrinkage=0, threshold="model").fit(X, y)
    assert_allclose(kernel.decision_function(X + 1), linear.decision_function(X + 1), atol=1e-7)


def test_the_degree_two_kernel_is_the_explicit_map():
    X, y = gaussian_rows(d=2)
    mapped = np.column_stack([X[:, 0] ** 2, np.sqrt(2) * X[:, 0] * X[:, 1], X[:, 1] ** 2])
    kernel = rf.KernelParetoClassifier(kernel="polynomial", degree=2, gamma=1, coef0=0, standardize=False).fit(X, y)
    covariances = [np.cov(mapped[y == k].T) for k in (0, 1)]
    ridge = kernel.ridge * np.trace(sum(covariances)) / 2 * np.eye(3)
    classes = [rf.Moments(mapped[y == k].mean(axis=0), covariances[k] + ridge, np.sum(y == k)) for k in (0, 1)]
    assert_allclose(kernel.decision_function(X), rf.Frontier(*classes).select().decision_function(mapped), atol=1e-7)


def test_features_have_the_kernel_as_their_inner_product_and_a_callable_does_the_same():
    X, y = gaussian_rows(n=80)
    named = rf.KernelParetoClassifier(gamma=0.3, standardize=False).fit(X, y)
    assert_allclose(named.features(X) @ named.features(X).T, rbf_kernel(X, gamma=0.3), atol=1e-8)
    called = rf.KernelParetoClassifier(kernel=lambda a, b: rbf_kernel(a, b, gamma=0.3), standardize=False).fit(X, y)
    assert_allclose(called.decision_function(X), named.decision_function(X), atol=1e-6)
    assert_allclose(named.rule_.decision_function(named.features(X)), named.decision_function(X), atol=1e-8)


def test_landmarks_come_close_to_the_exact_rule(monkeypatch):
    X, y = make_circles(900, noise=0.1, factor=0.5, random_state=0)
    exact = rf.KernelParetoClassifier().fit(X, y)
    few = rf.KernelParetoClassifier(n_components=40).fit(X, y)
    assert few.rule_.coef.size <= 40 and exact.score(X, y) > 0.97
    assert np.mean(few.predict(X) == exact.predict(X)) > 0.995
    monkeypatch.setattr("rocfront.core.splitting.rows._CELLS_IN_MEMORY", 1000)
    in_blocks = rf.KernelParetoClassifier(n_components=40).fit(X, y)
    assert_allclose(in_blocks.decision_function(X), few.decision_function(X), atol=1e-6)


def test_another_objective_needs_no_data():
    X, y = gaussian_rows(n=100)
    moved = rf.KernelParetoClassifier(threshold="model").fit(X, y).with_objective(rf.MinTPR(0.99))
    assert_allclose(
        moved.decision_function(X),
        rf.KernelParetoClassifier(rf.MinTPR(0.99), threshold="model").fit(X, y).decision_function(X),
    )


@pytest.mark.parametrize(
    "parameters",
    [
        {"kernel": "sigmoid"},
        {"degree": 2},
        {"kernel": "linear", "gamma": 1},
        {"ridge": -1},
        {"kernel": lambda a, b: -a @ b.T},
        {"kernel": lambda a, b: 1.0},
    ],
)
def test_bad_kernels_are_refused(parameters):
    with pytest.raises(rf.InputError):
        rf.KernelParetoClassifier(**parameters).fit(*gaussian_rows(n=30))
