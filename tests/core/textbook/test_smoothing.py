import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import rocfront as rf
from rocfront.core.textbook.smoothing import Cloud, SmoothedLoss
from tests.helpers import gaussian_rows

OBJECTIVES = [rf.MaxFPR(0.05), rf.MinTPR(0.9), rf.Minimax(), rf.MinCost(fn=3)]


def skewed_rows(n=300):
    X, y = gaussian_rows(n=n, d=3)
    return np.exp(X / 1.5), y


def smoothed_loss(X, y, bandwidth, objective):
    clouds = []
    for code in (0, 1):
        rows = X[y == code]
        weights = np.full(len(rows), 1 / len(rows))
        clouds.append(Cloud(rows - rows.mean(axis=0), weights, rows.mean(axis=0), np.cov(rows.T), 1 - 2 * code))
    return SmoothedLoss(*clouds, bandwidth, objective, y.mean())


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("bandwidth", [0.15, 0.6, 1])
def test_the_gradient_matches_finite_differences(objective, bandwidth):
    X, y = skewed_rows()
    loss, direction = smoothed_loss(X, y, bandwidth, objective), rf.ParetoClassifier().fit(X, y).coef_[0] + 0.1
    differences = [(loss.at(direction + h).loss - loss.at(direction - h).loss) / 2e-5 for h in 1e-5 * np.eye(3)]
    assert_allclose(loss.at(direction).gradient, differences, atol=1e-6)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("bandwidth", [1, 1 - 1e-9])
def test_bandwidth_one_is_the_gaussian_frontier(objective, bandwidth):
    X, y = skewed_rows()
    smoothed, gaussian = rf.SmoothedParetoClassifier(objective, bandwidth=bandwidth), rf.ParetoClassifier(objective)
    assert_allclose(smoothed.fit(X, y).decision_function(X), gaussian.fit(X, y).decision_function(X), atol=1e-4)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_search_without_gradients_finds_nothing_better(objective):
    X, y = skewed_rows()
    loss = smoothed_loss(X, y, 0.4, objective)
    coef = rf.SmoothedParetoClassifier(objective, bandwidth=0.4, shrinkage=0).fit(X, y).coef_[0]
    rival = optimize.minimize(lambda a: loss.at(a).loss, coef + 0.2, method="Nelder-Mead", options={"maxfev": 150})
    assert loss.at(coef).loss <= rival.fun + 1e-8


def test_smoothed_rates_are_those_of_the_blurred_rows():
    (X, y), rng = skewed_rows(), np.random.default_rng(0)
    rule = rf.SmoothedParetoClassifier(rf.MaxFPR(0.1), bandwidth=0.6, shrinkage=0, threshold="model").fit(X, y).rule_
    for code, rate in enumerate((rule.fpr, rule.tpr)):
        rows, mean = X[y == code], X[y == code].mean(axis=0)
        blur = rng.multivariate_normal(np.zeros(3), np.cov(rows.T), 200_000)
        assert rule.predict(mean + 0.8 * (rng.choice(rows, 200_000) - mean) + 0.6 * blur).mean() == pytest.approx(
            rate, abs=0.004
        )
    assert rule.fpr == pytest.approx(0.1)


@pytest.mark.parametrize(
    "parameters", [{"bandwidth": 0}, {"bandwidth": 2}, {"bandwidth": "x"}, {"objective": rf.Tradeoff(1)}]
)
def test_bad_parameters_are_refused(parameters):
    with pytest.raises(rf.InputError):
        rf.SmoothedParetoClassifier(**parameters).fit(*skewed_rows())
