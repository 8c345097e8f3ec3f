import re

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import rocfront as rf
from tests.helpers import gaussian_rates, ionosphere, random_moments

seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)
problems = st.builds(random_moments, st.integers(0, 10_000), st.integers(1, 6), st.sampled_from([0, 0.3, 1, 4]))
OBJECTIVES = [rf.MaxFPR(0.05), rf.MinTPR(0.9), rf.MinCost(fn=2), rf.Minimax(), rf.Tradeoff(0.5)]

FUKUNAGA = (
    rf.Moments(np.zeros(8), np.eye(8)),
    rf.Moments(
        [3.86, 3.10, 0.84, 0.84, 1.64, 1.08, 0.26, 0.01],
        np.diag([8.41, 12.06, 0.12, 0.22, 1.49, 1.77, 0.35, 2.73]),
    ),
)


def front(mean, negative_variances, positive_variances, **options):
    return rf.Frontier(
        rf.Moments(np.zeros(len(mean)), np.diag(negative_variances)),
        rf.Moments(mean, np.diag(positive_variances)),
        **options,
    )


@pytest.mark.parametrize(
    ("ratio", "rates"), [(0.25, (0.740692, 0.995087)), (1, (0.946926, 0.946926)), (4, (0.999436, 0.792226))]
)
def test_fukunagas_trade_off(ratio, rates):
    rule = rf.Frontier(*FUKUNAGA).select(rf.Tradeoff(ratio))
    assert (rule.tnr, rule.tpr) == pytest.approx(rates, abs=1e-6)


def test_fukunagas_least_error():
    rule = rf.Frontier(*FUKUNAGA).select()
    assert 1 - (rule.tnr + rule.tpr) / 2 == pytest.approx(0.051265, abs=1e-6)


def test_ionosphere_minimax_probability():
    X, bad = ionosphere()
    classes = rf.Moments.from_samples(X[~bad]), rf.Moments.from_samples(X[bad])
    rule = rf.Frontier(*classes, rates="chebyshev").select(rf.Minimax())
    assert (rule.tnr, rule.tpr) == pytest.approx((0.62494, 0.62494), abs=1e-5)


@pytest.mark.parametrize("nudge", [0, 1e-15, 1e-9])
def test_the_hard_case_turns_away_from_the_means(nudge):
    assert front([1, nudge], [1, 1], [1, 25]).select(rf.MaxFPR(0.01)).tpr == pytest.approx(0.337936, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("ratio", [0.1, 1, 7])
def test_the_cone_program_agrees(seed, ratio):
    negative, positive = random_moments(seed, d=8, apart=2)
    delta, a = positive.mean - negative.mean, cp.Variable(8)
    spread = [cp.norm(np.linalg.cholesky(m.covariance).T @ a) for m in (negative, positive)]
    program = cp.Problem(cp.Minimize(spread[1] + ratio * spread[0]), [delta @ a == 1])
    least = program.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10)
    rule = rf.Frontier(negative, positive).select(rf.Tradeoff(ratio))
    assert (rule.tnr, rule.tpr) == pytest.approx(stats.norm.cdf(np.array([ratio, 1]) / least), abs=1e-8)
    a.value = rule.coef / (rule.coef @ delta)
    assert program.objective.value == pytest.approx(least, abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cap", [1e-4, 0.01, 0.8, 0.99])
def test_multi_start_search_agrees_on_the_outer_branches(seed, cap):
    negative, positive = random_moments(seed, d=4, apart=0.6)

    def minus_margin(a):
        spread = [np.sqrt(a @ m.covariance @ a) for m in (negative, positive)]
        return (stats.norm.isf(cap) * spread[0] - a @ (positive.mean - negative.mean)) / spread[1]

    starts = np.random.default_rng(seed).normal(size=(8, 4))
    best = min(optimize.minimize(minus_margin, start).fun for start in starts)
    rule = rf.Frontier(negative, positive).select(rf.MaxFPR(cap))
    assert min(rule.tnr, rule.tpr) < 0.5
    assert rule.tpr == pytest.approx(stats.norm.cdf(-best), abs=1e-7)


@seeded
@given(problems)
def test_a_curve_spans_the_range_evenly_with_true_rates(classes):
    curve = rf.Frontier(*classes).curve(60)
    assert curve.tnr[0] < 0.01 and curve.tnr[-1] > 0.999
    assert (np.diff(curve.tnr) > 0).all() and (np.diff(curve.tpr) <= 0).all()
    steps = np.hypot(np.diff(curve.tnr), np.diff(curve.tpr))
    assert steps.max() < 2 * steps.mean()
    for rule in list(curve)[::7]:
        assert gaussian_rates(*classes, rule.coef, rule.intercept) == pytest.approx((rule.tnr, rule.tpr), abs=1e-8)
        assert rule.coef @ (classes[0].covariance + classes[1].covariance) @ rule.coef == pytest.approx(1)


@seeded
@given(problems, st.integers(0, 99))
def test_no_rule_beats_the_frontier(classes, seed):
    rng, frontier = np.random.default_rng(seed), rf.Frontier(*classes)
    for rule in frontier.curve(8):
        coef = rule.coef + rng.normal(size=rule.coef.size) * rng.choice([1e-3, 1])
        rival = frontier.evaluate(coef, rule.intercept + rng.normal() * 0.1)
        assert (rival.tnr, rival.tpr) == pytest.approx(gaussian_rates(*classes, coef, rival.intercept), abs=1e-12)
        if 1e-6 < rival.fpr < 1 - 1e-6:
            assert frontier.select(rf.MaxFPR(rival.fpr)).tpr >= rival.tpr - 1e-9


@seeded
@given(
    problems,
    st.sampled_from([0.02, 0.3, 1, 3, 50]),
    st.sampled_from(["gaussian", "chebyshev", rf.StudentT(3)]),
)
def test_least_cost_is_global(classes, miss, rates):
    frontier = rf.Frontier(*classes, rates=rates)
    rule, curve = frontier.select(rf.MinCost(fn=miss)), frontier.curve(3000)
    assert rule.fpr + miss * (1 - rule.tpr) <= min(1, miss, (curve.fpr + miss * (1 - curve.tpr)).min()) + 1e-12


@seeded
@given(problems)
def test_swapping_the_classes_mirrors_the_curve(classes):
    frontier, mirror = rf.Frontier(*classes), rf.Frontier(*classes[::-1])
    for cap in (0.001, 0.2, 0.9):
        rule, image = frontier.select(rf.MaxFPR(cap)), mirror.select(rf.MinTPR(1 - cap))
        assert (image.tpr, image.tnr) == pytest.approx((rule.tnr, rule.tpr), abs=1e-9)


@seeded
@given(problems, st.sampled_from(OBJECTIVES))
def test_units_change_no_rate(classes, objective):
    units = 10.0 ** np.linspace(-7, 7, classes[0].n_features)
    rescaled = [rf.Moments((m.mean + 3) * units, m.covariance * np.outer(units, units)) for m in classes]
    before, after = (rf.Frontier(*pair).select(objective) for pair in (classes, rescaled))
    if np.any(classes[1].mean):
        assert (after.tnr, after.tpr) == pytest.approx((before.tnr, before.tpr), abs=1e-8)
    elif isinstance(objective, rf.MaxFPR):
        assert after.tpr == pytest.approx(before.tpr, abs=1e-8)


def test_equal_covariances_keep_fishers_direction_all_along():
    covariance, delta = random_moments(5)[0].covariance, np.arange(5.0) / 4
    curve = rf.Frontier(rf.Moments(np.zeros(5), covariance), rf.Moments(delta, covariance)).curve(50)
    fisher = np.linalg.solve(covariance, delta)
    distance = np.sqrt(fisher @ delta)
    assert_allclose(curve.coef, np.tile(fisher / distance / np.sqrt(2), (50, 1)), atol=1e-10)
    assert_allclose(curve.tpr, stats.norm.cdf(distance - stats.norm.ppf(curve.tnr)), atol=1e-9)


def test_equal_means_use_the_ratio_of_spreads():
    frontier = front([0, 0], [1, 1], [9, 0.25])
    assert frontier.select(rf.MaxFPR(0.05)).tpr == pytest.approx(stats.norm.sf(stats.norm.isf(0.05) / 3))
    assert frontier.select(rf.MaxFPR(0.8)).tpr == pytest.approx(stats.norm.sf(stats.norm.isf(0.8) / 0.5))


def test_identical_classes_lie_on_the_diagonal():
    curve = front([0, 0], [1, 2], [1, 2]).curve(20)
    assert_allclose(curve.tpr, curve.fpr, atol=1e-9)
    assert curve.tnr[0] < 0.01 and curve.tnr[-1] > 0.999


def test_flagging_nobody_can_be_cheapest():
    rule = front([0.3], [1], [0.5]).select(rf.MinCost(prevalence=0.01))
    assert (rule.tnr, rule.tpr, rule.coef.any(), rule.predict([[9]])[0]) == (1, 0, False, False)


def test_a_stated_prevalence_replaces_the_samples():
    frontier = rf.Frontier(rf.Moments([0], [[1]], 760), rf.Moments([1.5], [[1]], 240))
    for stated, share in ((None, 0.24), (0.03, 0.03)):
        rule = frontier.select(rf.MinCost(fn=5, prevalence=stated))
        assert -rule.intercept / rule.coef[0] == pytest.approx(0.75 + np.log((1 - share) / (5 * share)) / 1.5)


@pytest.mark.parametrize("apart", [20, 300])
def test_far_apart_classes_are_cut_midway(apart):
    for objective in (rf.MinCost(), rf.Minimax()):
        rule = front([apart], [1], [1]).select(objective)
        assert -rule.intercept / rule.coef[0] == pytest.approx(apart / 2)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_direction_without_spread_is_cut_midway(objective):
    along = np.ones((2, 2))
    rule = rf.Frontier(rf.Moments([0, 0], along), rf.Moments([1, 0], 2 * along)).select(objective)
    assert (rule.tnr, rule.tpr) == (1, 1)
    assert_allclose(rule.decision_function([[7, 7], [8, 7]]), [-1, 1])


@pytest.mark.parametrize("others", [0, 2])
def test_a_class_without_spread_ends_the_curve_in_a_corner(others):
    frontier = front([1] + [0.5] * others, [1] + [1] * others, [0] + [1] * others)
    for objective in (rf.MaxFPR(0.5), rf.MinTPR(0.999), rf.Tradeoff(0.01), rf.MinCost(fn=30)):
        rule = frontier.select(objective)
        assert (rule.tnr, rule.tpr) == pytest.approx((stats.norm.cdf(1), 1), abs=1e-6)
        assert rule.predict([[1] + [-50] * others])[0]
        again = frontier.evaluate(rule.coef, rule.intercept)
        assert (again.tnr, again.tpr) == pytest.approx((rule.tnr, 1))
    assert frontier.select(rf.MaxFPR(0.1)).fpr <= 0.1 + 1e-12
    for curve in (frontier.curve(30), rf.Frontier(frontier.positive, frontier.negative).curve(30)):
        assert len(curve) == 30 and curve.tnr[0] < 0.01 and curve.tnr[-1] > 0.999
        assert (np.diff(curve.tnr) >= 0).all() and (np.diff(curve.tpr) <= 0).all()


def test_more_columns_than_rows_are_solved_in_the_span_of_the_rows():
    X = np.random.default_rng(0).normal(size=(20, 300))
    classes = rf.Moments.from_samples(X[:10]), rf.Moments.from_samples(X[10:] + 0.3)
    assert rf.Frontier(*classes).select().predict(np.vstack([X[:10], X[10:] + 0.3])).tolist() == [0] * 10 + [1] * 10
    rule = rf.Frontier(*classes, shrinkage=0.5).select(rf.Minimax())
    assert "covariance" not in vars(classes[0])
    shrunk = [rf.Moments(m.mean, (m.covariance + np.diag(m.variances)) / 2) for m in classes]
    assert gaussian_rates(*shrunk, rule.coef, rule.intercept) == pytest.approx((rule.tnr, rule.tpr))


def test_achievable_pairs_lie_under_the_curve():
    frontier = rf.Frontier(*FUKUNAGA)
    rule = frontier.select(rf.MaxFPR(0.02))
    assert frontier.is_achievable(rule.tnr, rule.tpr)
    assert frontier.is_achievable(0, 1) and frontier.is_achievable(1, 0)
    assert not frontier.is_achievable(rule.tnr, rule.tpr + 1e-6)
    assert not frontier.is_achievable(1, 0.01)


@pytest.mark.parametrize(("kind", "rate", "stricter"), [(rf.MaxFPR, 0.05, -0.002), (rf.MinTPR, 0.95, 0.002)])
def test_a_useless_worst_case_cap_is_refused_with_the_strictest_useful_one(kind, rate, stricter):
    frontier = front([2, 0], [1, 1], [1, 3], rates="chebyshev")
    with pytest.raises(rf.InputError, match="of 0") as refusal:
        frontier.select(kind(rate))
    limit = float(re.search(r"does not is ([\d.]+)", str(refusal.value))[1])
    rule = frontier.select(kind(limit))
    assert min(rule.tpr, rule.tnr) > 0
    with pytest.raises(rf.InputError):
        frontier.select(kind(limit + stricter))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rf.MaxFPR(5), "write 0.05"),
        (lambda: rf.MinTPR(float("nan")), "finite"),
        (lambda: rf.MinCost(fp=0), "above 0"),
        (lambda: rf.MinCost(prevalence=1), "between 0 and 1"),
        (lambda: rf.Tradeoff(-1), "above 0"),
        (lambda: rf.Frontier(*FUKUNAGA).select(0.05), "objective must be"),
        (lambda: rf.Frontier(FUKUNAGA[0], rf.Moments(0, 1)), "same features"),
        (lambda: rf.Frontier(*FUKUNAGA).curve(1), "n_points"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(rf.InputError, match=message):
        make()
