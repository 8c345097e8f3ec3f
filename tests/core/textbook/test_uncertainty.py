import cvxpy as cp
import numpy as np
import pytest

import rocfront as rf
from rocfront.core.textbook.uncertainty import gaussian_bounds
from tests.helpers import gaussian_rates, gaussian_rows, random_moments


def test_given_radii_give_the_robust_minimax_probability_machine():
    classes = random_moments(0, apart=5)
    ridge = 0.3 * np.diag(classes[0].variances + classes[1].variances) / 2
    a = cp.Variable(5)
    spread = sum(cp.norm(np.linalg.cholesky(m.covariance + ridge).T @ a) for m in classes)
    margin = 1 / cp.Problem(cp.Minimize(spread), [classes[1].mean @ a == 1]).solve(cp.CLARABEL) - 0.2
    rule = rf.Frontier(*classes, "chebyshev", uncertainty=rf.Uncertainty(0.2, 0.3)).select(rf.Minimax())
    assert rule.tpr == pytest.approx(margin**2 / (1 + margin**2), abs=1e-6)


def test_derived_bounds_fail_no_more_often_than_their_risk():
    rng, outside, wider = np.random.default_rng(0), [], []
    for _ in range(1500):
        moments = rf.Moments.from_samples(rng.normal(size=(60, 3)))
        radius, factor = gaussian_bounds(moments, 0.1)
        outside.append(moments.mean @ np.linalg.solve(moments.covariance, moments.mean) > radius**2)
        wider.append(factor * np.linalg.eigvalsh(moments.covariance)[0] < 1)
    assert np.mean(outside) == pytest.approx(0.1, abs=0.025) and np.mean(wider) <= 0.1


def test_with_a_confidence_the_true_rates_are_no_worse_than_stated():
    model = rf.ParetoClassifier(rf.MaxFPR(0.05), uncertainty=rf.Uncertainty(confidence=0.95), threshold="model")
    for seed in range(20):
        rule = model.fit(*gaussian_rows(seed, n=1000, apart=4)).rule_
        tnr, tpr = gaussian_rates(*random_moments(seed, 4, 4), rule.coef, rule.intercept)
        assert tnr >= rule.tnr and tpr >= rule.tpr
    with pytest.raises(rf.InputError, match="takes 26 rows"):
        model.fit(*gaussian_rows(n=30))
