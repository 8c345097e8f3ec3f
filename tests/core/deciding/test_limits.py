"""Each objective's exact test: values worked by hand, and how often its promise breaks."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score

import rocfront as rf
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.fixed_sequence import certify_from
from rocfront.core.deciding.guarantees import Average, Exact
from rocfront.core.deciding.objective import Segments
from rocfront.core.deciding.quota import TooFewToCertifyError
from rocfront.core.measuring.cases import ScoredCases
from rocfront.options.objectives import in_segments

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


def evidence(scores, codes, segments=None, pilot=None):
    rows = ScoredCases(np.asarray(codes, int), segments=segments, scores=np.asarray(scores, float))
    return Evidence(rows, rows if pilot is None else pilot, rows.scores)


def test_a_budget_of_a_tenth_on_300_scores_flags_above_279():
    assert 279 <= rf.certify(np.arange(1, 301), rf.MaxFlagged(0.1)).threshold < 280


@pytest.mark.parametrize(("rate", "expected"), [(0.9, 60), (0.8, 56)])
def test_a_precision_is_lowered_from_its_start_until_a_test_fails(rate, expected):
    scores = np.arange(1, 101)
    found = certify_from(70, *rf.MinPrecision(rate).limits, evidence(scores, scores > 60), Exact())
    assert expected <= found.threshold < expected + 1


def test_a_start_with_too_few_flags_is_refused():
    scores = np.arange(1, 101)
    with pytest.raises(TooFewToCertifyError, match=r"20 of 20 held-out flags.*takes 29"):
        certify_from(80, *rf.MinPrecision(0.9).limits, evidence(scores, scores > 60), Exact())


@pytest.mark.parametrize(("ratio", "passes"), [(10.0874, True), (10.0876, False)])
def test_a_precision_at_a_prevalence_bounds_both_rates(ratio, passes):
    scores, codes = np.repeat([1, 0, 1, 0], [2, 98, 80, 20]), np.repeat([0, 1], 100)
    limit = rf.MinPrecision(ratio / (1 + ratio), prevalence=0.5)
    if passes:
        assert 0 <= certify_from(0.5, *limit.limits, evidence(scores, codes), Exact().shared_by(2)).threshold < 1
    else:
        with pytest.raises(TooFewToCertifyError):
            certify_from(0.5, *limit.limits, evidence(scores, codes), Exact().shared_by(2))


def test_an_npv_is_a_precision_in_a_mirror():
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.4
    scores = np.round(rng.normal(size=2000) + 2 * y, 1)
    npv, precision = rf.certify(scores, y, rf.MinNPV(0.9)), rf.certify(-scores, ~y, rf.MinPrecision(0.9))
    assert ((scores <= npv.threshold) == (-scores > precision.threshold)).all()


def test_the_rows_that_each_objective_takes():
    def least(limit, guarantee):
        return [quota.least for quota in limit.quotas(guarantee)]

    cap = rf.MaxFPR(0.05)
    assert least(rf.GreyZone(0.05, 0.95), Exact()) == [72, 72]
    assert [Exact().shared_by(2).allowed_errors(rows, 0.05) for rows in (100, 200)] == [0, 3]
    assert least(in_segments(cap, Segments("s", "abc")), Exact()) == [59] * 3
    assert [least(in_segments(cap, Segments("s", "a" * n, True)), Exact())[0] for n in (2, 4, 10)] == [72, 86, 103]
    assert least(cap, Average()) == [19]
    assert [Average().allowed_errors(n, 0.05) for n in (18, 19, 38, 39, 999)] == [-1, 0, 0, 1, 49]


def broken_share(runs, is_broken):
    rng = np.random.default_rng(0)
    return np.mean([is_broken(rng) for _ in range(runs)])


def assert_near(share, expected, runs):
    """Within three standard errors, which a test that is off by one error is not."""
    assert abs(share - expected) < 3 * np.sqrt(expected * (1 - expected) / runs)


def test_a_budget_breaks_as_often_as_its_binomial_says():
    def is_broken(rng):
        return rf.MaxFlagged(0.1).certify(evidence(rng.random(46), np.zeros(46)), Exact())[0].cut.upper < 0.9

    assert_near(broken_share(1500, is_broken), stats.binom.cdf(1, 46, 0.1), 1500)


def test_the_average_rate_is_at_the_cap():
    rng = np.random.default_rng(0)
    rates = [
        1 - rf.MaxFPR(0.05).certify(evidence(rng.random(59), np.zeros(59)), Average())[0].cut.upper for _ in range(800)
    ]
    assert np.mean(rates) == pytest.approx(0.05, abs=0.004)


@pytest.mark.parametrize("tied", [False, True])
def test_a_precision_just_out_of_reach_is_proved_as_rarely_as_the_confidence_allows(tied):
    # Every threshold has a precision of a little under 0.8, so every rule breaks the promise.
    def is_broken(rng):
        scores, codes = rng.random(60), rng.random(60) < 0.7999
        try:
            certify_from(
                0.15, *rf.MinPrecision(0.8).limits, evidence(scores.round(1) if tied else scores, codes), Exact()
            )
        except TooFewToCertifyError:
            return False
        return True

    flags = np.arange(61)
    chances = stats.binom.cdf(flags[:, None], flags, 0.2)
    exact = stats.binom.pmf(flags, 60, 0.85) @ np.where(chances <= 0.05, chances, 0).max(axis=0)
    assert exact <= 0.05
    assert_near(broken_share(1000, is_broken), exact, 1000)


def test_a_grey_zone_keeps_both_limits_together():
    def is_broken(rng):
        codes = np.repeat([0, 1], 72)
        band, _ = rf.GreyZone(0.05, 0.95).certify(evidence(rng.random(144), codes), Exact())
        return band.cut.upper < 0.95 or band.cut.lower > 0.05

    assert_near(broken_share(1000, is_broken), 1 - (1 - 0.95**72) ** 2, 1000)


def test_thresholds_that_cross_meet_in_the_middle():
    band, _ = rf.GreyZone(0.05, 0.95).certify(evidence(np.repeat([1, 5], 100), np.repeat([0, 1], 100)), Exact())
    assert band.cut.lower == band.cut.upper == 3


@pytest.mark.parametrize(("own", "rows"), [(False, 59), (True, 86)])
def test_a_cap_holds_in_every_segment_at_once(own, rows):
    # With one threshold, only the segment that scores highest can break.
    shifts = np.array([0, 1, 2, 3])
    segments = np.repeat(np.arange(4), rows)
    limit = in_segments(rf.MaxFPR(0.05), Segments("s", "abcd", own))

    def is_broken(rng):
        scores = rng.random(4 * rows) + shifts[segments]
        decision, _ = limit.certify(evidence(scores, 0 * segments, segments), Exact())
        return (decision.margins(0.95 + shifts, np.arange(4)) > 0).any()

    assert_near(broken_share(1000, is_broken), 1 - (1 - 0.95**rows) ** (4 if own else 1), 1000)


def test_tied_scores_have_no_point_of_perfect_precision():
    scores, y = np.repeat([2, 2, 1, 1], [10, 40, 10, 140]), np.repeat([1, 0, 1, 0], [10, 40, 10, 140])
    assert rf.roc(scores, y).average_precision == pytest.approx(average_precision_score(y, scores)) == 0.15
    with pytest.raises(rf.InputError, match="20%"):
        rf.roc(scores, y).threshold(rf.MinPrecision(0.5))
    with pytest.raises(rf.InputError, match="20%"):
        rf.certify(scores, y, rf.MinPrecision(0.5))


@pytest.mark.parametrize("objective", [rf.MinPrecision(0.8, 0.3), rf.MinNPV(0.95, 0.3), rf.MaxFlagged(0.2)])
def test_the_frontier_meets_each_new_objective_where_a_fine_grid_does(objective):
    frontier = rf.Frontier(rf.Moments([0.0], [[1.0]]), rf.Moments([2.0], [[1.0]]))
    cuts = np.linspace(-3, 6, 900_001)
    fpr, tpr = stats.norm.sf(cuts), stats.norm.sf(cuts - 2)
    holds = {
        rf.MinPrecision: 0.3 * tpr >= 0.8 * (0.3 * tpr + 0.7 * fpr),
        rf.MinNPV: 0.7 * (1 - fpr) >= 0.95 * (0.7 * (1 - fpr) + 0.3 * (1 - tpr)),
        rf.MaxFlagged: (fpr + tpr) / 2 <= 0.2,
    }[type(objective)]
    best = cuts[holds].max() if isinstance(objective, rf.MinNPV) else cuts[holds].min()
    rule = frontier.select(objective)
    assert -rule.intercept / rule.coef[0] == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("limit", [rf.MaxFPR(0.1), rf.MinTPR(0.9)])
def test_single_precision_scores_meet_their_threshold_as_double_ones_do(limit):
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.5
    scores = np.float32(1) + np.float32(2**-23) * (rng.integers(0, 8, 600) + 4 * y).astype(np.float32)
    assert (
        (scores > rf.certify(scores, y, limit).threshold)
        == (scores.astype(float) > rf.certify(scores.astype(float), y, limit).threshold)
    ).all()
