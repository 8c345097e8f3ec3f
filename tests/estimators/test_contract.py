"""What holds for every estimator: scikit-learn's checks, and inputs on which other tools went wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks
from sklearn.utils.validation import has_fit_parameter

import rocfront as rf
from tests.helpers import gaussian_rows, two_classes

# Separated samples are the point of several cases here, and scikit-learn's checks are full of them.
pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


class ScaledRidge(RegressorMixin, BaseEstimator):
    """A regressor from outside that takes weights and ignores units."""

    def fit(self, X, y, sample_weight=None):
        self.scaler_ = StandardScaler().fit(X, sample_weight=sample_weight)
        self.ridge_ = Ridge(0.1).fit(self.scaler_.transform(X), y, sample_weight)
        return self

    def predict(self, X):
        return self.ridge_.predict(self.scaler_.transform(X))


ESTIMATORS = [
    rf.ParetoClassifier(),
    rf.KernelParetoClassifier(),
    rf.LinearDiscriminant(),
    rf.QuadraticDiscriminant(),
    rf.LogisticClassifier(),
    rf.LeastSquaresClassifier(),
    rf.SigmoidAdaline(),
    rf.PlugInClassifier(ScaledRidge()),
    rf.SmoothedParetoClassifier(),
    rf.AutoClassifier(),
]
OBJECTIVES = [None, rf.MaxFPR(0.1), rf.MinTPR(0.9), rf.Minimax(), rf.MinCost(fn=4)]


@pytest.fixture(params=ESTIMATORS, ids=lambda e: " ".join(repr(e).split()))
def estimator(request):
    return clone(request.param)


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
    X, y = gaussian_rows(n=100, d=2)
    frame = pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(ValueError, match="same order"):
        estimator.fit(frame, y).predict(frame[["b", "a"]])


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("noise", [False, True])
def test_classes_without_spread_are_separated(estimator, objective, noise):
    X, y = two_classes([2, 2], [5, 5])
    if noise:
        X = np.column_stack([X, [0.3, -1.2, 0.8, 0.1]])
    assert_array_equal(estimator.set_params(objective=objective, threshold="model").fit(X, y).predict(X), y)


def test_one_label_is_refused_by_name(estimator):
    with pytest.raises(ValueError, match="one class, 'well'"):
        estimator.fit([[1], [2], [3]], ["well"] * 3)


def test_a_row_per_class_is_refused(estimator):
    with pytest.raises(ValueError, match="1 sample"):
        estimator.fit(*two_classes([1], [2]))


def test_a_class_on_a_line_fits(estimator):
    rng = np.random.default_rng(0)
    X = np.vstack([np.outer(rng.normal(size=50), [1, 2]), rng.normal(size=(50, 2)) + np.array([3, -2])])
    y = np.repeat([0, 1], 50)
    assert estimator.fit(X, y).score(X, y) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("objective", OBJECTIVES[:2])
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * [1e-6, 1, 1e6, 1],
        lambda X: X + np.array([0, 1e6, 0, 0]),
        lambda X: np.column_stack([X, np.full(len(X), 0.1)]),
    ],
    ids=["units", "offset", "constant column"],
)
def test_units_and_constant_columns_change_no_prediction(estimator, objective, change):
    X, y = gaussian_rows(n=600)
    estimator.set_params(objective=objective)
    expected = clone(estimator).fit(X[:200], y[:200]).predict(X)
    assert_array_equal(estimator.fit(change(X)[:200], y[:200]).predict(change(X)), expected)


@pytest.mark.parametrize("labels", [(-1, 1), (1, 2), (False, True), ("no", "yes"), (0.0, 1.0)])
def test_the_spelling_of_labels_changes_nothing(estimator, labels):
    X, y = gaussian_rows(n=120)
    expected = clone(estimator).fit(X, y)
    estimator.fit(X, np.array(labels)[y])
    assert_allclose(estimator.decision_function(X), expected.decision_function(X))
    assert_array_equal(estimator.predict(X), np.array(labels)[expected.predict(X)])


def test_the_positive_label_may_sort_first(estimator):
    X, y = np.arange(8.0)[:, None], np.repeat(["ill", "well"], 4)
    scores = (
        estimator.set_params(objective=rf.MaxFPR(0.05), pos_label="ill", threshold="model")
        .fit(X, y)
        .decision_function(X)
    )
    assert scores[4:].min() > scores[:4].max()
    assert (estimator.predict(X)[4:] == "well").all()

    X, well = gaussian_rows(n=600, apart=3)
    flagged = estimator.fit(X, np.where(well, "well", "ill")).predict(X) == "ill"
    assert flagged[well == 1].mean() < 0.09 < flagged[well == 0].mean()


def test_a_stated_prevalence_is_used(estimator):
    rng = np.random.default_rng(0)
    y = (rng.random(1500) < 0.24).astype(int)
    X = rng.normal(size=(1500, 1)) + 1.5 * y[:, None]
    estimator.set_params(objective=rf.MinCost(fn=5, prevalence=0.03)).fit(X, y)
    fpr, tpr = (estimator.predict(rng.normal(mean, size=(20_000, 1))).mean() for mean in (0, 1.5))
    assert 0.97 * fpr + 5 * 0.03 * (1 - tpr) <= 5 * 0.03 + 1e-9  # No worse than flagging nobody.


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_weights_are_repeated_rows_in_any_order(estimator, objective):
    if not has_fit_parameter(estimator, "sample_weight"):
        assert isinstance(estimator, rf.AutoClassifier)
        return
    X, y = gaussian_rows(n=80)
    rng = np.random.default_rng(0)
    weights = rng.integers(0, 4, 80)
    repeated = rng.permutation(np.repeat(np.arange(80), weights))
    estimator.set_params(objective=objective, threshold="model")
    expected = clone(estimator).fit(X[repeated], y[repeated]).decision_function(X)
    assert_allclose(estimator.fit(X, y, sample_weight=weights).decision_function(X), expected, atol=1e-5)


@pytest.mark.parametrize("estimator", [e for e in ESTIMATORS if hasattr(e, "partial_fit")], ids=repr)
@pytest.mark.parametrize("d", [4, 90])
def test_batches_sorted_by_label_give_the_same_rule(estimator, d):
    X, y = gaussian_rows(n=60, d=d)
    batched = clone(estimator)
    for rows in np.array_split(np.argsort(y), 17):
        batched.partial_fit(X[rows], y[rows])
    assert_allclose(batched.decision_function(X), clone(estimator).fit(X, y).decision_function(X), atol=1e-7)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_refused_fit_leaves_the_earlier_one(estimator, bad):
    X, y = gaussian_rows(n=100)
    expected = estimator.fit(X, y).decision_function(X)
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        estimator.fit(np.where(X > 2, bad, X)[:, :3], y)
    assert_array_equal(estimator.decision_function(X), expected)


@pytest.mark.parametrize("parameters", [{"objective": 0.05}, {"pos_label": "absent"}, {"threshold": 0.5}])
def test_bad_parameters_are_refused(estimator, parameters):
    with pytest.raises(rf.InputError):
        estimator.set_params(**parameters).fit(*gaussian_rows(n=50))
