import numpy as np
import pytest
from numpy.testing import assert_allclose

import rocfront as rf
from rocfront.core.measuring.moments import class_moments


@pytest.mark.parametrize("shape", [(50, 3), (70_000, 30), (6, 40)])
@pytest.mark.parametrize("order", "CF")
def test_moments_match_numpy(shape, order):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.normal(3, 2, size=shape), order=order)
    weights = rng.integers(0, 4, len(X))
    for w in (None, weights):
        moments = rf.Moments.from_samples(X, w)
        assert moments.count == (len(X) if w is None else w.sum())
        assert_allclose(moments.mean, np.average(X, axis=0, weights=w), rtol=1e-12)
        assert_allclose(moments.covariance, np.cov(X.T, fweights=w), atol=1e-11)


@pytest.mark.parametrize("d", [3, 60])
def test_batches_sorted_by_label_merge_to_the_moments_of_the_shuffled_whole(d):
    rng = np.random.default_rng(1)
    X, codes = rng.normal(size=(40, d)), np.repeat([0, 1], 20)
    order = rng.permutation(40)
    whole = class_moments(X[order], codes[order], 2)[0]
    merged = rf.Moments.from_samples(X[:1])
    for batch in (X[1:2], X[2:9], X[9:20]):
        merged = merged.merge(rf.Moments.from_samples(batch))
    assert merged.count == 20
    assert_allclose(merged.mean, whole.mean, atol=1e-14)
    assert_allclose(merged.covariance, whole.covariance, atol=1e-13)


def test_a_huge_mean_costs_no_digits_and_a_constant_stays_constant():
    noise = np.random.default_rng(2).normal(size=50_000).round(3)
    moments = rf.Moments.from_samples(np.column_stack([noise + 1e9, np.full_like(noise, 0.1)]))
    assert moments.covariance[0, 0] == pytest.approx(noise.var(ddof=1), rel=1e-7)
    assert moments.mean[1] == 0.1
    assert not moments.covariance[1].any()


def test_small_number_types_are_summed_in_double_precision():
    X = np.random.default_rng(3).integers(0, 255, size=(5000, 2)).astype(np.uint8)
    assert_allclose(rf.Moments.from_samples(X).covariance, np.cov(X.T.astype(float)), rtol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 0], [[1, 2], [2, 1]]), "not positive semidefinite"),
        (([0, 0], [[1e-12, 2], [2, 1e12]]), "not positive semidefinite"),
        (([0, 0], [[0, 1], [1, 1]]), "not positive semidefinite"),
        (([0], [[-1]]), "not positive semidefinite"),
        (([0, 0], [[1, 0.5], [0, 1]]), "not symmetric"),
        (([0, np.nan], np.eye(2)), "NaN"),
        (([0, 0], [[1, 0], [0, np.inf]]), "infinity"),
        (([0, 0], np.eye(3)), "2 x 2"),
        (([0], [[1]], 1), "count must be above 1"),
    ],
)
def test_impossible_moments_are_refused(arguments, message):
    with pytest.raises(rf.InputError, match=message):
        rf.Moments(*arguments)


@pytest.mark.parametrize(
    ("value", "weights", "message"),
    [
        (np.nan, None, r"NaN at \[2, 1\]"),
        (np.inf, None, "infinity"),
        (np.nan, [1, 1, 0, 1], "NaN"),
        (1e200, None, "too large"),
        (1, [1, -1, 1, 1], "negative"),
        (1, [0, 0, 0, 0], "zero"),
    ],
)
def test_bad_samples_are_refused(value, weights, message):
    X = np.arange(8.0).reshape(4, 2)
    X[2, 1] = value
    with pytest.raises(rf.InputError, match=message):
        rf.Moments.from_samples(X, weights)


def test_merging_needs_counts():
    with pytest.raises(rf.InputError, match="counts"):
        rf.Moments([0], [[1]]).merge(rf.Moments([0], [[1]], 5))
