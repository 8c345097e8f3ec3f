import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

import rocfront as rf
from tests.helpers import gaussian_rows, ionosphere


def test_without_shrinkage_it_is_the_frontier_of_the_textbook_moments():
    X, y = gaussian_rows()
    textbook = [rf.Moments(X[y == k].mean(axis=0), np.cov(X[y == k].T), np.sum(y == k)) for k in (0, 1)]
    expected = rf.Frontier(*textbook).select(rf.MinCost(fn=3))
    fitted = rf.ParetoClassifier(rf.MinCost(fn=3), shrinkage=0).fit(X, y)
    assert_allclose(fitted.decision_function(X), expected.decision_function(X), atol=1e-8)


def test_another_objective_needs_no_data():
    X, y = gaussian_rows()
    first = rf.ParetoClassifier(rf.MaxFPR(0.05), threshold="model").fit(X, y)
    second = first.with_objective(rf.MinTPR(0.9))
    assert_allclose(second.coef_, rf.ParetoClassifier(rf.MinTPR(0.9), threshold="model").fit(X, y).coef_)
    assert first.rule_.fpr == pytest.approx(0.05) and second.rule_.tpr == pytest.approx(0.9)


def test_a_batch_of_one_class_is_kept_until_the_other_arrives():
    X, y = gaussian_rows()
    model = rf.ParetoClassifier().partial_fit(X[y == 0], y[y == 0])
    with pytest.raises(NotFittedError, match="one class"):
        model.predict(X)
    model.partial_fit(X[y == 1], y[y == 1])
    assert_allclose(model.coef_, rf.ParetoClassifier().fit(X, y).coef_, rtol=1e-7)


def test_a_refused_batch_loses_nothing():
    X, y = gaussian_rows()
    model = rf.ParetoClassifier().partial_fit(X[:200], y[:200], classes=[0, 1])
    for rows, labels in ((np.full((2, 4), np.nan), [0, 1]), (X[:2], [0, 7]), (X[:2, :3], [0, 1])):
        with pytest.raises(ValueError):
            model.partial_fit(rows, labels)
    assert_allclose(model.partial_fit(X[200:], y[200:]).coef_, rf.ParetoClassifier().fit(X, y).coef_, rtol=1e-7)


def test_automatic_shrinkage_fades_as_rows_grow():
    few, many = (rf.ParetoClassifier().fit(*gaussian_rows(n=n, d=10)).frontier_.shrinkage for n in (60, 60_000))
    assert min(few) > 0.1 and max(many) < 0.002


@pytest.mark.parametrize("noise_columns", [0, 20])
def test_a_signal_between_nearly_collinear_columns_is_found(noise_columns):
    rng = np.random.default_rng(0)
    y, shared = rng.integers(0, 2, 10_000), rng.normal(size=10_000)
    X = np.column_stack([shared, shared + 0.002 * (rng.normal(size=10_000) + 4 * y)])
    assert np.corrcoef(X.T)[0, 1] > 0.99998
    X = np.column_stack([X, rng.normal(size=(10_000, noise_columns))])
    assert rf.ParetoClassifier().fit(X, y).score(X, y) > 0.96


@pytest.mark.parametrize("shrinkage", [0, "auto"])
def test_a_column_constant_within_one_class_is_on_the_right_side_of_the_threshold(shrinkage):
    X, bad = ionosphere()
    model = rf.ParetoClassifier(rf.MaxFPR(1e-100), shrinkage=shrinkage, threshold="model").fit(X, bad)
    assert model.rule_.tnr == 1
    assert (model.predict(X) == (X[:, 0] == 0)).all()
