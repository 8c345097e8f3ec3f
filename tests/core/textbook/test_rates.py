import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import rocfront as rf
from tests.helpers import random_moments

N = 400_000


@pytest.mark.parametrize(
    ("rates", "draw_scale"),
    [
        ("gaussian", lambda rng: np.ones(N)),
        (rf.StudentT(5), lambda rng: 3 / rng.chisquare(5, N)),
        (rf.ScaleMixture([1, 9], [0.9, 0.1]), lambda rng: rng.choice([1, 9], N, p=[0.9, 0.1]) / 1.8),
        (rf.ScaleMixture(stats.gamma(0.7)), lambda rng: rng.gamma(0.7, size=N) / 0.7),
        (rf.ScaleMixture(stats.poisson(2, loc=1)), lambda rng: (1 + rng.poisson(2, N)) / 3),
        (stats.laplace(scale=math.sqrt(0.5)), lambda rng: rng.exponential(size=N)),
    ],
)
def test_model_rates_match_simulation(rates, draw_scale):
    rng = np.random.default_rng(0)
    classes = random_moments(1, d=3, apart=2)
    rule = rf.Frontier(*classes, rates=rates).select(rf.MaxFPR(0.05))
    flagged = []
    for moments in classes:
        noise = rng.multivariate_normal(np.zeros(3), moments.covariance, N)
        flagged.append(rule.predict(moments.mean + np.sqrt(draw_scale(rng))[:, None] * noise).mean())
    assert rule.fpr == pytest.approx(0.05, abs=1e-9)
    assert flagged[0] == pytest.approx(0.05, abs=0.0014)
    assert flagged[1] == pytest.approx(rule.tpr, abs=0.003)


def test_a_two_point_distribution_attains_the_chebyshev_bound():
    negative, positive = random_moments(2, d=3, apart=6)
    rule = rf.Frontier(negative, positive, rates="chebyshev").select(rf.MaxFPR(0.2))
    # Mass 0.2 just past the threshold and the rest at one point, with the remaining spread at right angles.
    along = negative.covariance @ rule.coef / np.sqrt(rule.coef @ negative.covariance @ rule.coef)
    values, vectors = np.linalg.eigh(negative.covariance - np.outer(along, along))
    across = np.sqrt(2) * (vectors[:, 1:] * np.sqrt(values[1:])).T
    points = np.array([negative.mean + t * along + v for t in (2, -0.5) for v in [*across, *-across]])
    mass = np.repeat([0.05, 0.2], 4)
    assert_allclose(mass @ points, negative.mean, atol=1e-12)
    assert_allclose(np.cov(points.T, aweights=mass, ddof=0), negative.covariance, atol=1e-12)
    assert mass @ (rule.decision_function(points) > -1e-9) == pytest.approx(rule.fpr)


@pytest.mark.parametrize("df", [2.5, 4, 30])
def test_an_inverse_gamma_mixture_is_student_t(df):
    mixture = rf.ScaleMixture(stats.invgamma(df / 2, scale=df / 2))
    u, p = np.linspace(-6, 6, 25), np.array([1e-4, 0.05, 0.5, 0.7, 0.999])
    assert_allclose(mixture.cdf(u), rf.StudentT(df).cdf(u), atol=1e-7)
    assert_allclose(mixture.ppf(p), rf.StudentT(df).ppf(p), atol=1e-6)


def test_each_class_can_have_its_own_rates():
    classes = random_moments(3, apart=3)
    rule = rf.Frontier(*classes, rates=(rf.StudentT(3), "gaussian")).select(rf.Minimax())
    centre = [m.mean @ rule.coef + rule.intercept for m in classes]
    spread = [np.sqrt(rule.coef @ m.covariance @ rule.coef) for m in classes]
    assert stats.t.cdf(0, 3, centre[0], spread[0] / np.sqrt(3)) == pytest.approx(rule.tnr)
    assert stats.norm.sf(0, centre[1], spread[1]) == pytest.approx(rule.tnr)


def test_user_rates_may_take_scalars_only():
    class Logistic:
        def cdf(self, u):
            return 1 / (1 + math.exp(-u))

        def ppf(self, p):
            return math.log(p / (1 - p))

    ours, scipys = (rf.Frontier(*random_moments(4), rates=r) for r in (Logistic(), stats.logistic()))
    for objective in (rf.MinCost(fn=2), rf.MaxFPR(0.1)):
        assert ours.select(objective).tpr == pytest.approx(scipys.select(objective).tpr, abs=1e-7)


class Falling:
    cdf, ppf = staticmethod(stats.norm.sf), staticmethod(stats.norm.isf)


@pytest.mark.parametrize(
    "make",
    [
        lambda: "normal",
        lambda: ("gaussian",),
        Falling,
        lambda: rf.StudentT(2),
        lambda: rf.ScaleMixture([1, -1]),
        lambda: rf.ScaleMixture([1, 2], [1]),
        lambda: rf.ScaleMixture(stats.norm()),
        lambda: rf.ScaleMixture(stats.invgamma(0.5)),
    ],
)
def test_impossible_rates_are_refused(make):
    with pytest.raises(rf.InputError):
        rf.Frontier(*random_moments(0), rates=make())
