import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

import rocfront as rf

THREE = [stats.norm(0, 1), stats.gamma(3), stats.t(4, loc=1, scale=0.3)]


def test_the_three_criteria_are_one_rule():
    x = np.linspace(-3, 8, 999)
    unequal, equal = rf.BayesRule(THREE, [0.2, 0.5, 0.3]), rf.BayesRule(THREE)
    assert_array_equal(unequal.predict(x, "error"), unequal.predict(x, "posterior"))
    assert_array_equal(unequal.predict(x, "likelihood"), equal.predict(x, "posterior"))
    assert unequal.error_probability("error") < unequal.error_probability("likelihood")


def test_two_classes_are_decided_by_the_likelihood_ratio_against_priors_and_costs():
    rule = rf.BayesRule([stats.norm(0), stats.norm(2)], [0.9, 0.1], costs=[[0, 1], [5, 0]], labels=[-1, 1])
    x = np.linspace(-2, 4, 101)
    assert_allclose(rule.likelihood_ratio(x), np.exp(2 * x - 2))
    assert_array_equal(rule.predict(x), np.where(rule.likelihood_ratio(x) > 0.9 / 0.5, 1, -1))
    cut = 1 + np.log(1.8) / 2
    assert rule.expected_cost() == pytest.approx(0.9 * stats.norm.sf(cut) + 0.5 * stats.norm.cdf(cut - 2), abs=1e-12)


def test_the_error_is_the_integral_of_what_the_best_class_leaves():
    priors, x = [0.2, 0.5, 0.3], np.linspace(-200, 200, 2_000_001)
    best = np.max([prior * density.pdf(x) for prior, density in zip(priors, THREE, strict=True)], axis=0)
    assert rf.BayesRule(THREE, priors).error_probability() == pytest.approx(1 - integrate.simpson(best, x=x), abs=1e-7)


def test_discrete_and_bounded_densities():
    counts = np.arange(80)
    expected = np.minimum(0.7 * stats.poisson.pmf(counts, 2), 0.3 * stats.poisson.pmf(counts, 6)).sum()
    assert rf.BayesRule([stats.poisson(2), stats.poisson(6)], [0.7, 0.3]).error_probability() == pytest.approx(expected)
    rule = rf.BayesRule([stats.uniform(0, 2), stats.uniform(1, 4)])
    assert rule.error_probability() == pytest.approx(0.125)
    with pytest.raises(rf.InputError, match="density of 0"):
        rule.posterior([9])


def test_gaussian_classes_give_fishers_rule():
    covariance, mean = np.array([[2, 1], [1, 1.5]]), np.array([1.0, -1])
    rule = rf.BayesRule(
        [stats.multivariate_normal(m, covariance) for m in (0 * mean, mean)], labels=np.eye(2, dtype=int)
    )
    direction, X = np.linalg.solve(covariance, mean), np.random.default_rng(0).normal(size=(50, 2))
    assert_allclose(np.log(rule.likelihood_ratio(X)), (X - mean / 2) @ direction)
    assert rule.error_probability() == pytest.approx(stats.norm.cdf(-np.sqrt(direction @ mean) / 2), abs=0.003)
    assert rule.predict(mean).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    "arguments",
    [
        ([stats.norm()],),
        ([stats.norm(), stats.poisson(1)],),
        (THREE, [1, 1, 1]),
        (THREE, None, [1, 2]),
        (THREE, None, None, "aab"),
    ],
)
def test_impossible_rules_are_refused(arguments):
    with pytest.raises(rf.InputError):
        rf.BayesRule(*arguments)


def test_labels_convert_between_the_forms():
    one_hot = rf.convert_labels(["b", "a", "c"], "one-hot")
    assert one_hot.tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1]]
    assert rf.convert_labels(one_hot, "one-based").tolist() == [2, 1, 3]
    assert rf.convert_labels([1, 0], "plus-minus").tolist() == [1, -1]
    assert rf.convert_labels([1, -1]).tolist() == [1, 0]
    with pytest.raises(rf.InputError, match="single 1"):
        rf.convert_labels([[1, 1], [0, 1]])
