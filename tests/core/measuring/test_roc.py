import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

import rocfront as rf
from rocfront.core.deciding.guarantees import Exact
from rocfront.core.measuring.intervals import auc_variance, share
from tests import r_values as r


def test_tiny_scores_are_not_ties():
    roc = rf.roc([1e-12, 3e-12, 2e-12, 4e-12, 5e-12], [0, 0, 1, 1, 1])
    assert roc.auc == pytest.approx(5 / 6)
    assert (roc.fpr[0], roc.tpr[0], roc.fpr[-1], roc.tpr[-1]) == (0, 0, 1, 1)


def test_the_area_matches_scikit_learn_with_ties_and_weights():
    rng = np.random.default_rng(0)
    y, weights = rng.integers(0, 2, 300), rng.integers(0, 3, 300)
    scores = rng.integers(0, 6, 300) + y
    assert rf.roc(scores, y, sample_weight=weights).auc == pytest.approx(
        roc_auc_score(y, scores, sample_weight=weights)
    )
    assert rf.roc(-np.arange(8), ["ill"] * 4 + ["well"] * 4, pos_label="ill").auc == 1


def test_intervals_match_r_and_statsmodels():
    X, y = r.breast_cancer()
    roc = rf.roc(X @ r.LOGISTIC[1:], y)
    area, variance = roc.auc, auc_variance(roc, (roc.fp[-1], roc.tp[-1]))
    assert (area, *stats.norm.interval(0.95, area, variance**0.5)) == pytest.approx((r.AUC, *r.AUC_DELONG_95), abs=1e-9)
    for count in (0, 7, 40):
        estimate = share(count, 40)
        assert (estimate.low, estimate.high) == pytest.approx(proportion_confint(count, 40, method="beta"))


@pytest.mark.parametrize("objective", [rf.MaxFPR(0.05), rf.MinTPR(0.95)])
@pytest.mark.parametrize("low", [1.0, np.nextafter(1, 2)])
def test_neighbouring_floats_are_separated(objective, low):
    scores, y = np.repeat([low, np.nextafter(low, 2)], 60), np.repeat([False, True], 60)
    for threshold in (rf.roc(scores, y).threshold(objective), rf.certify(scores, y, objective).threshold):
        assert ((scores > threshold) == y).all()


def test_without_a_guarantee_the_threshold_lies_in_the_gap():
    scores = np.append(np.linspace(0, 0.3, 200), np.linspace(0.7, 1, 200))
    assert 0.3 < rf.roc(scores, scores > 0.5).threshold(rf.MaxFPR(0.1)) < 0.7


def test_the_rows_needed_are_the_binomials():
    assert [Exact(0.95).rows_needed(j, 0.05) for j in range(4)] == [59, 93, 124, 153]
    for n in (10, 58, 59, 500, 12_345):
        assert Exact(0.95).allowed_errors(n, 0.05) == np.sum(stats.binom.cdf(np.arange(n), n, 0.05) <= 0.05) - 1
    (quota,) = rf.MaxFPR(0.05).quotas(Exact(0.95))
    assert [quota.holdout_size(n) for n in (70, 200, 300)] == [59, 93, 153]
    assert quota.holdout_size(10**7) < 6000


@pytest.mark.parametrize("objective", [rf.MaxFPR(0.05), rf.MinTPR(0.95)])
@pytest.mark.slow
def test_the_cap_breaks_as_often_as_the_confidence_allows_and_no_less(objective):
    # For uniform scores the threshold is its own rate. One order statistic either way gives 1.4% or 12.8%.
    samples = np.random.default_rng(0).random((3000, 124))
    thresholds = np.array([rf.certify(scores, objective=objective).threshold for scores in samples])
    errors = thresholds if objective.only_class else 1 - thresholds
    assert np.mean(errors > 0.05) == pytest.approx(0.05, abs=0.012)
    assert errors.mean() == pytest.approx(3 / 125, abs=0.001)


@pytest.mark.parametrize("objective", [rf.MaxFPR(0.05), rf.MinTPR(0.95)])
def test_tied_scores_do_not_break_the_cap(objective):
    law, broken = stats.binom(6, 0.5), []
    for scores in law.rvs((500, 93), random_state=0):
        threshold = rf.certify(scores, objective=objective).threshold
        assert np.abs(scores - threshold).min() > 1e-9
        broken.append((law.cdf if objective.only_class else law.sf)(threshold) > 0.05)
    assert np.mean(broken) <= 0.05


def test_the_certificate_is_data():
    rng = np.random.default_rng(1)
    scores, y = np.append(rng.normal(size=153), rng.normal(3, size=50)), np.repeat(["no", "yes"], [153, 50])
    certificate = rf.certify(scores, y)
    assert (certificate.bound, certificate.confidence, certificate.rows, certificate.allowed_errors) == (
        0.05,
        0.95,
        153,
        3,
    )
    assert certificate.other.value == np.mean(scores[153:] > certificate.threshold)
    assert "guaranteed" in str(certificate) and "held-out" in str(certificate)
    with pytest.raises(rf.InputError, match=r"takes 59 .* there are 47"):
        rf.certify(scores[:47])
    walk = rng.normal(size=500).cumsum()
    with pytest.raises(rf.InputError, match="neighbouring rows are so alike"):
        rf.certify(walk)
    assert rf.certify(walk, independent=True).guaranteed
