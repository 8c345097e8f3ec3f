import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import rocfront as rf
from tests import r_values as r
from tests.helpers import gaussian_rows, two_classes

BOTH = [rf.LinearDiscriminant, rf.QuadraticDiscriminant]


@pytest.mark.parametrize(("kind", "expected"), [(BOTH[0], r.LDA_POSTERIOR), (BOTH[1], r.QDA_POSTERIOR)])
def test_posteriors_match_r(kind, expected):
    X, y = r.breast_cancer()
    assert_allclose(kind(shrinkage=0).fit(X, y).posterior(X[r.ROWS])[:, 1], expected, atol=1e-9)


def test_maximum_likelihood_moments_match_r():
    X, y = r.breast_cancer()
    own = [np.cov(X[y == k].T, ddof=0) for k in (0, 1)]
    priors = np.bincount(y) / len(y)
    pooled = [priors[0] * own[0] + priors[1] * own[1]] * 2
    for kind, covariances, expected in zip(
        BOTH, (pooled, own), (r.LDA_POSTERIOR_MLE, r.QDA_POSTERIOR_MLE), strict=True
    ):
        model = kind.from_moments([rf.Moments(X[y == k].mean(axis=0), covariances[k]) for k in (0, 1)], priors=priors)
        assert_allclose(model.posterior(X[r.ROWS])[:, 1], expected, atol=1e-9)


def test_three_classes_match_r_and_scikit_learns_projection():
    X, y = load_iris(return_X_y=True)
    model = rf.LinearDiscriminant(shrinkage=0).fit(X, y)
    assert_allclose(model.predict_proba(X[r.IRIS_ROWS]), r.IRIS_LDA_POSTERIOR, rtol=1e-8)
    assert_allclose(X @ model.coef_.T + model.intercept_, model.decision_function(X))
    theirs = LinearDiscriminantAnalysis().fit(X, y).transform(X)
    for ours, peer in zip(model.project(X).T, theirs.T, strict=True):
        assert abs(np.corrcoef(ours, peer)[0, 1]) == pytest.approx(1)


def test_three_quadratic_classes_are_bayes_rule_for_the_fitted_densities():
    X, y = load_iris(return_X_y=True)
    densities = [stats.multivariate_normal(X[y == k].mean(axis=0), np.cov(X[y == k].T)) for k in range(3)]
    model = rf.QuadraticDiscriminant(priors=[0.1, 0.2, 0.7], shrinkage=0).fit(X, y)
    assert_allclose(model.posterior(X), rf.BayesRule(densities, [0.1, 0.2, 0.7]).posterior(X), atol=1e-10)


def test_the_textbook_example():
    model = rf.LinearDiscriminant(shrinkage=0).fit(*two_classes([0, 2], [4, 6]))
    assert model.coef_[0, 0] == pytest.approx(2)
    assert model.posterior([[3.25]])[0, 1] == pytest.approx(0.622459, abs=1e-6)


@pytest.mark.parametrize("pos_label", [0, 1])
def test_mahalanobis_distances_and_priors_follow_the_order_of_classes(pos_label):
    X, y = gaussian_rows()
    model = rf.QuadraticDiscriminant(pos_label=pos_label, priors=[0.9, 0.1], shrinkage=0).fit(X, y)
    for k in (0, 1):
        expected = cdist(X, model.means_[[k]], "mahalanobis", VI=np.linalg.inv(np.cov(X[y == k].T)))
        assert_allclose(model.mahalanobis(X)[:, [k]], expected)
    assert_allclose(model.priors_, [0.9, 0.1])
    assert model.posterior(X)[:, 1].mean() < y.mean()


@pytest.mark.parametrize("objective", [rf.MaxFPR(0.05), rf.MinTPR(0.8), rf.Minimax(), rf.MinCost(fn=3)])
def test_fishers_rule_is_the_frontiers_under_equal_covariances(objective):
    X, _ = gaussian_rows()
    classes = [rf.Moments(mean, np.cov(X.T), n) for mean, n in (([0, 0, 0, 0], 70), ([1, 0.5, 0, 1], 30))]
    model = rf.LinearDiscriminant.from_moments(classes, objective=objective, shrinkage=0, threshold="model")
    rule = rf.Frontier(*classes).select(objective)
    assert_allclose(model.coef_[0] / model.intercept_, rule.coef / rule.intercept, rtol=1e-7)


@pytest.mark.parametrize("kind", BOTH)
def test_what_does_not_apply_is_refused(kind):
    with pytest.raises(rf.InputError, match="two classes"):
        kind(rf.MaxFPR(0.05)).fit(*load_iris(return_X_y=True))
    for parameters in ({"priors": [0.5, 0.6]}, {"objective": rf.Tradeoff(1)}, {"shrinkage": 2}):
        with pytest.raises(rf.InputError):
            kind(**parameters).fit(*gaussian_rows())
    assert hasattr(kind(), "predict_proba") and not hasattr(kind(rf.MaxFPR(0.1)), "predict_proba")


@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize("shrinkage", [0, "auto"])
def test_singular_covariances_with_three_classes(kind, shrinkage):
    X, y = load_iris(return_X_y=True)
    X = np.column_stack([X, X[:, 0] + X[:, 1], y == 2])
    assert kind(shrinkage=shrinkage).fit(X, y).score(X, y) == 1


def test_a_quadratic_cap_is_met_on_training_scores_and_refused_for_batches():
    X, y = gaussian_rows()
    model = rf.QuadraticDiscriminant(rf.MaxFPR(0.1), threshold="model")
    with pytest.raises(rf.InputError, match="training scores"):
        model.partial_fit(X, y)
    assert 0.05 < model.fit(X, y).predict(X[y == 0]).mean() <= 0.1
