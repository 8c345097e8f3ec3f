"""Bayes' error in closed form, and the slides' own forms of a rule and of a mixture."""

import numpy as np
import pytest
from scipy import optimize, stats

import rocfront as rf
from tests.helpers import random_moments

COVARIANCE = np.array([[2.0, 0.6, 0.1], [0.6, 1.0, 0.3], [0.1, 0.3, 0.5]])
DELTA = np.array([1.0, -0.5, 0.8])


def test_two_normals_with_one_covariance_have_the_textbooks_error():
    densities = [stats.multivariate_normal(mean, COVARIANCE) for mean in (DELTA, 2 * DELTA)]
    distance, cut = np.sqrt(DELTA @ np.linalg.solve(COVARIANCE, DELTA)), np.log(0.7 / 0.3)
    errors = stats.norm.cdf(-distance / 2 + np.array([-cut, cut]) / distance)
    assert rf.BayesRule(densities, [0.7, 0.3]).error_probability() == pytest.approx([0.7, 0.3] @ errors, rel=1e-10)


@pytest.mark.parametrize(
    "classes",
    [[(0, 1), (1, 3)], [(0, 2), (0, 0.5)], [(0, 1), (1, 1), (-1.5, 1)], [(0, 1), (0, 1)]],
    ids=["wider", "one mean", "three in a line", "the same"],
)
def test_other_closed_forms_take_no_draws_and_agree_with_a_simulation(classes):
    densities = [stats.multivariate_normal(place * DELTA, scale * COVARIANCE) for place, scale in classes]
    rule = rf.BayesRule(densities, np.arange(1, len(classes) + 1) / sum(range(len(classes) + 1)))
    drawn = [rule.predict(each.rvs(40_000, random_state=0)) for each in densities]
    simulated = np.array([np.bincount(decided, minlength=len(classes)) / 40_000 for decided in drawn])
    assert rule.confusion(n_draws=2) == pytest.approx(simulated, abs=0.008)


def test_a_tradeoff_normalised_is_the_slides_solution():
    negative, positive = random_moments(0)
    delta, frontier = positive.mean - negative.mean, rf.Frontier(negative, positive)
    rule = frontier.normalized(frontier.select(rf.Tradeoff(2.0)))

    def spreads(a):
        return np.sqrt([a @ positive.covariance @ a, a @ negative.covariance @ a])

    constraint = {"type": "eq", "fun": lambda a: a @ delta - 1}
    a = optimize.minimize(lambda a: spreads(a) @ [1, 2], delta, constraints=constraint, tol=1e-14).x
    assert rule.coef == pytest.approx(a, abs=1e-6)
    assert -rule.intercept == pytest.approx(a @ positive.mean - spreads(a)[0] / (spreads(a) @ [1, 2]), abs=1e-5)


def test_a_mixture_as_given_is_the_slides_kappa():
    mixture = rf.ScaleMixture([1, 9], [0.9, 0.1], unit_variance=False)
    assert mixture.cdf(1.3) == pytest.approx(0.9 * stats.norm.cdf(1.3) + 0.1 * stats.norm.cdf(1.3 / 3))
    assert mixture.ppf(mixture.cdf(1.3)) == pytest.approx(1.3) and "unit_variance=False" in repr(mixture)
    assert rf.ScaleMixture([1, 9], [0.9, 0.1]).cdf(1.3 / np.sqrt(1.8)) == pytest.approx(mixture.cdf(1.3))


def test_scales_with_no_mean_may_stand_as_given():
    # Inverse gamma scales of shape 1 give Student's t with 2 degrees of freedom.
    mixture, u = rf.ScaleMixture(stats.invgamma(1), unit_variance=False), np.array([-3, 0.5, 20])
    assert mixture.cdf(u) == pytest.approx(stats.t(2).cdf(u), rel=1e-8)
    assert mixture.ppf(0.99) == pytest.approx(stats.t(2).ppf(0.99), rel=1e-6)
