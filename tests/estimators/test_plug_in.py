import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import scale

import rocfront as rf
from tests import r_values as r
from tests.helpers import fitted, gaussian_rows, notes_of, two_classes


def test_logistic_regression_matches_r():
    model = rf.LogisticClassifier().fit(*r.breast_cancer())
    assert_allclose([*model.intercept_, *model.coef_[0]], r.LOGISTIC, rtol=1e-8)
    assert_allclose(model.standard_errors_, r.STANDARD_ERRORS, rtol=1e-6)
    assert -2 * model.log_likelihood_ == pytest.approx(r.DEVIANCE, abs=1e-8)
    assert_allclose(model.odds_ratios_, np.exp(r.LOGISTIC[1:]), rtol=1e-6)


def test_many_blocks_match_statsmodels():
    X, y = gaussian_rows(n=120_000, d=3)
    ours, theirs = rf.LogisticClassifier().fit(X, y), sm.Logit(y, sm.add_constant(X)).fit(disp=0)
    assert_allclose([*ours.intercept_, *ours.coef_[0]], theirs.params, rtol=1e-8)
    assert_allclose(ours.standard_errors_, theirs.bse, rtol=1e-6)


@pytest.mark.parametrize("d", [4, 150])
def test_the_ridge_is_scikit_learns_on_standardised_columns(d):
    X, y = gaussian_rows(n=60, d=d)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(scale(X), y).decision_function(scale(X))
    assert_allclose(rf.LogisticClassifier(ridge=1).fit(X, y).decision_function(X), theirs, atol=1e-6)


@pytest.mark.parametrize("kind", [rf.LogisticClassifier, rf.SigmoidAdaline])
@pytest.mark.parametrize("values", [([1, 2], [3, 4]), ([0, 0], [0, 0, 1, 1])])
def test_separation_is_named_and_survived(kind, values):
    X, y = two_classes(*values)
    with pytest.warns(rf.RocfrontWarning, match="separated.*'dose'.*ridge"):
        model = kind().fit(pd.DataFrame(X, columns=["dose"]), y)
    assert model.separated_ and 0 < model.coef_[0, 0] < 50


def test_one_rare_category_among_many_rows_is_named():
    X, y = gaussian_rows(n=20_000)
    rare = (np.arange(len(y)) < 8) & (y == 1)
    with pytest.warns(rf.RocfrontWarning, match="by column 4,"):
        model = rf.LogisticClassifier().fit(np.column_stack([X, rare]), y)
    assert_allclose(model.coef_[0, :4], rf.LogisticClassifier().fit(X[~rare], y[~rare]).coef_[0], rtol=1e-3)


def test_a_far_row_is_not_separation():
    model = rf.LogisticClassifier().fit(*two_classes([3, 5, 6, 5000], [1, 2, 4]))
    assert model.log_likelihood_ == pytest.approx(-2.477987, abs=1e-6)


@pytest.mark.parametrize("dtype", [float, bool])
def test_there_is_no_hidden_penalty_and_log_probabilities_do_not_underflow(dtype):
    X, y = two_classes([0, 0, 0, 1], [0, 1, 1, 1])
    model = rf.LogisticClassifier().fit(X.astype(dtype), y)
    assert model.coef_[0, 0] == pytest.approx(np.log(9), abs=1e-10)
    assert model.predict_log_proba([[100]])[0, 0] == pytest.approx(-218.62, abs=0.01)


def test_collinear_and_constant_columns_have_no_standard_error():
    X, y = gaussian_rows()
    with pytest.warns(rf.RocfrontWarning, match="column 0, column 4 are exact combinations"):
        errors = rf.LogisticClassifier().fit(np.column_stack([X, 2 * X[:, 0], np.ones(len(X))]), y).standard_errors_
    assert np.isnan(errors).tolist() == [False, True, False, False, False, True, True]
    assert_allclose(errors[2:5], rf.LogisticClassifier().fit(X, y).standard_errors_[2:], rtol=1e-6)


def test_a_cost_is_met_through_the_posterior():
    X, y = gaussian_rows()
    model = rf.LogisticClassifier(rf.MinCost(fp=1, fn=4)).fit(X, y)
    assert (model.predict(X) == (model.posterior(X)[:, 1] > 0.2)).all()


def test_adaline_reaches_the_least_squares_minimum():
    X, y = gaussian_rows()
    best = optimize.least_squares(lambda w: special.expit(w[0] + X @ w[1:]) - y, np.zeros(5), ftol=1e-15, xtol=1e-15)
    model = rf.SigmoidAdaline().fit(X, y)
    assert_allclose([*model.intercept_, *model.coef_[0]], best.x, atol=1e-5)
    assert model.squared_error_ == pytest.approx(2 * best.cost)


def test_least_squares_matches_r_says_that_it_leaves_the_range_and_points_as_fisher_does():
    X, y = r.breast_cancer()
    model, plug_in = rf.LeastSquaresClassifier().fit(X, y), rf.PlugInClassifier(LinearRegression()).fit(X, y)
    assert f"outside [0, 1] for {model.outside_share_:.1%}" in notes_of(fitted(X, y, method="least-squares"))
    assert_allclose([*model.intercept_ + 0.5, *model.coef_[0]], r.LEAST_SQUARES, rtol=1e-8)
    assert_allclose(plug_in.decision_function(X), model.decision_function(X), atol=1e-9)
    assert model.outside_share_ == np.mean((model.estimate(X) < 0) | (model.estimate(X) > 1))
    ratios = model.coef_ / rf.LinearDiscriminant(shrinkage=0).fit(X, y).coef_
    assert_allclose(ratios, ratios[0, 0], rtol=1e-8)


def test_weights_are_refused_when_the_regressor_has_none():
    X, y = gaussian_rows()
    with pytest.raises(rf.InputError, match="takes no sample_weight"):
        rf.PlugInClassifier(KNeighborsRegressor()).fit(X, y, np.ones(len(y)))


def test_under_equal_covariances_fisher_and_logistic_agree_and_fisher_is_more_efficient():
    rng, truth = np.random.default_rng(0), np.array([3.0, 0, 0])
    y = np.arange(600) % 2
    samples = [rng.normal(size=(600, 3)) + np.outer(y, truth) for _ in range(150)]
    fisher, logistic = (
        np.array([model.fit(X, y).coef_[0] for X in samples])
        for model in (rf.LinearDiscriminant(shrinkage=0), rf.LogisticClassifier())
    )
    assert_allclose([fisher.mean(axis=0), logistic.mean(axis=0)], [truth, truth], atol=0.15)
    assert np.square(fisher - truth).sum() < 0.6 * np.square(logistic - truth).sum()
