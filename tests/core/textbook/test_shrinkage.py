"""Automatic shrinkage, against cross-validation, fresh rows and logistic regression."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import rocfront as rf
from rocfront.core.textbook.shrinkage import cross_validated, leave_one_out_separation, rare_flags

ESTIMATORS = [rf.LinearDiscriminant, rf.QuadraticDiscriminant, rf.ParetoClassifier]


def wide_rows(rows, columns, seed, structure="factor"):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 5 < 2
    X = rng.normal(size=(rows, columns))
    if structure == "factor":
        X += 0.7 * rng.normal(size=(rows, 1))
    if structure == "autoregressive":
        X = lfilter([0.8], [1, -0.6], X, axis=1)
    X[:, :60:3] += 0.55 * y[:, None]
    return X, y


def flagged_rows(rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.35
    return np.column_stack([rng.normal(size=rows) + 1.6 * y, rng.random((rows, 5)) < 0.012]), y


def moments_of(X, y, weights=None):
    return [rf.Moments.from_samples(X[y == k], None if weights is None else weights[y == k]) for k in np.unique(y)]


def area(model, X, y):
    return roc_auc_score(y, model.decision_function(X))


def refitted_separation(X, y, amount):
    """Leave each row out in turn, and score it by Fisher's direction of the others."""
    scores = np.empty(len(y))
    for row in range(len(y)):
        others = np.arange(len(y)) != row
        means = np.array([X[others & ~y].mean(axis=0), X[others & y].mean(axis=0)])
        covariance = np.cov((X - means[y * 1])[others].T, ddof=2)
        shrunk = (1 - amount) * covariance + amount * np.diag(covariance.diagonal())
        scores[row] = (X[row] - means.mean(axis=0)) @ np.linalg.solve(shrunk, means[1] - means[0])

    centres = np.array([scores[~y].mean(), scores[y].mean()])
    return (centres[1] - centres[0]) / np.std(scores - centres[y * 1], ddof=2)


@pytest.mark.parametrize("structure", ["independent", "factor", "autoregressive"])
@pytest.mark.parametrize("shape", [(150, 60), (100, 130)])
def test_the_closed_form_is_near_real_leave_one_out(structure, shape):
    X, y = wide_rows(*shape, 0, structure)
    amounts = np.array([0.05, 0.5, 0.95])
    expected = [refitted_separation(X, y, amount) for amount in amounts]
    errors = leave_one_out_separation(moments_of(X, y), amounts) - expected
    # The closed form keeps each row in the columns' scales, so it runs a little high, and for all amounts alike.
    assert np.abs(errors).max() < 0.15
    assert np.ptp(errors) < 0.1


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_as_many_columns_as_rows_do_about_as_well_as_the_best_fixed_amount(kind):
    train, fresh = wide_rows(200, 200, 0), wide_rows(3000, 200, 1)
    best = max(area(rf.LinearDiscriminant(shrinkage=s).fit(*train), *fresh) for s in (0.02, 0.2, 0.5, 0.9, 1))
    assert area(kind().fit(*train), *fresh) > best - 0.02


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("shape", [(120, 100), (120, 125), (60, 300)])
def test_batches_give_the_result_of_one_fit(kind, shape):
    X, y = wide_rows(*shape, 0)
    X[:, -1] = np.arange(len(y)) % 19 == 0
    batched = kind()
    for part in np.array_split(np.arange(len(y)), 6):
        batched.partial_fit(X[part], y[part], classes=[False, True])
    assert_allclose(batched.decision_function(X), kind().fit(X, y).decision_function(X), atol=1e-5)


@pytest.mark.parametrize("shape", [(40, 10), (700, 60)])
def test_a_table_with_few_columns_for_its_rows_keeps_its_amounts(shape):
    assert cross_validated(moments_of(*wide_rows(*shape, 0)), [0.01, 0.02]) == [0.01, 0.02]


def test_a_signal_between_two_nearly_collinear_columns_survives_many_columns():
    X, y = wide_rows(2200, 60, 0)
    X[:, 1] = X[:, 2] + 0.01 * (X[:, 1] + 6 * y)
    assert area(rf.LinearDiscriminant().fit(X[:200], y[:200]), X[200:], y[200:]) > 0.99


def test_qda_keeps_a_real_difference_in_spread_among_many_columns():
    rng = np.random.default_rng(0)
    y = np.arange(2200) % 2
    X = rng.normal(size=(2200, 60))
    X[:, :10] *= 1 + y[:, None]
    assert area(rf.QuadraticDiscriminant().fit(X[:200], y[:200]), X[200:], y[200:]) > 0.95


def test_a_flag_in_one_row_against_two_is_worth_about_what_the_counts_say():
    y = np.arange(200) % 2
    x = np.random.default_rng(0).normal(size=200) + y
    X = np.column_stack([x, np.isin(np.arange(200), (0, 1, 3))])
    worth = [
        np.diff(rf.QuadraticDiscriminant(shrinkage=s).fit(X, y).decision_function([[0.5, 0], [0.5, 1]]))[0]
        for s in ("auto", 0)
    ]
    assert worth[0] == pytest.approx(np.log(2), abs=0.4)
    assert worth[1] > 20


def test_qda_with_rare_flags_catches_about_as_many_as_logistic_regression():
    X, y = flagged_rows(5000, 99)

    def caught(kind, seed):
        scores = kind().fit(*flagged_rows(200, seed)).decision_function(X)
        return np.mean(scores[y] > np.quantile(scores[~y], 0.95))

    losses = [caught(LogisticRegression, seed) - caught(rf.QuadraticDiscriminant, seed) for seed in range(10)]
    assert np.mean(losses) < 0.04


def test_the_coding_of_a_rare_flag_does_not_matter():
    X, y = flagged_rows(300, 0)
    recoded = X * [1, 1, -1, 2, 250, 0.1] + [0, 1, 1, -1, 0, 7]
    scores = [rf.QuadraticDiscriminant().fit(table, y).decision_function(table) for table in (X, recoded)]
    assert_allclose(*scores, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_only_rare_flags_are_taken_for_rare_flags(n_classes, weighted):
    rng = np.random.default_rng(0)
    y = np.arange(600) % n_classes
    rare, common = rng.random(600) < 0.03, rng.random(600) < 0.5
    others = [common, rare * rng.exponential(size=600), rng.poisson(0.3, 600), np.zeros(600)]
    X = np.column_stack([rare, ~rare, *others, rng.normal(size=(600, 200))])
    weights = rng.uniform(0.5, 2, 600) if weighted else None
    assert np.flatnonzero(rare_flags(moments_of(X, y, weights))).tolist() == [0, 1]
