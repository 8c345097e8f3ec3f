"""Under a limit, an estimator's threshold is placed on out-of-fold scores, and holds on fresh rows."""

import io
import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rocfront as rf
from tests.estimators.test_pickles import PublicNamesOnly

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")

CAP = rf.MaxFPR(0.05)
THE_WAY_OUT = 'threshold="model"'
MOVABLE = [
    rf.ParetoClassifier(CAP),
    rf.KernelParetoClassifier(CAP, n_components=60),
    rf.LinearDiscriminant(CAP),
    rf.QuadraticDiscriminant(CAP),
]
WEIGHTED = [
    *MOVABLE,
    rf.SmoothedParetoClassifier(CAP),
    rf.LogisticClassifier(CAP),
    rf.SigmoidAdaline(CAP),
    rf.LeastSquaresClassifier(CAP),
    rf.PlugInClassifier(LinearRegression(), CAP),
]
ESTIMATORS = [*WEIGHTED, rf.AutoClassifier(CAP)]


def each(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda estimator: type(estimator).__name__)


def skewed(seed, n=600):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    return rng.exponential(size=(n, 3)) * (1 + y[:, None] * np.array([2, 0.3, 0])), y


def normal(seed, n=400, d=10):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    return rng.normal(size=(n, d)) + y[:, None] * 2 / np.sqrt(d), y


def wide(seed, n=240):
    return normal(seed, n, d=240)


def fpr(model, X, y):
    return model.predict(X[y == 0]).mean()


@pytest.mark.parametrize(
    ("estimator", "rows", "n_fits"),
    [
        (rf.ParetoClassifier(CAP), lambda seed, n=2000: skewed(seed, n), 40),
        (rf.KernelParetoClassifier(CAP), lambda seed, n=200: normal(seed, n), 10),
        (rf.LinearDiscriminant(CAP), wide, 10),
        (rf.PlugInClassifier(KNeighborsRegressor(2, weights="distance"), CAP), normal, 10),
    ],
    ids=["skewed", "kernel", "wide", "memorising"],
)
@pytest.mark.slow
def test_the_cap_holds_on_fresh_rows_where_the_models_threshold_breaks_it(estimator, rows, n_fits):
    fresh = rows(999, 1000 * n_fits)

    def broken(threshold):
        fits = (clone(estimator).set_params(threshold=threshold).fit(*rows(seed)) for seed in range(n_fits))
        return np.mean([fpr(fit, *fresh) > 0.05 for fit in fits])

    assert broken("auto") <= 0.2
    assert broken("model") >= 0.8


@each(ESTIMATORS)
@pytest.mark.parametrize("positive", ["ill", "well"])
def test_every_estimator_keeps_a_floor_for_either_label(estimator, positive):
    def labelled(seed, n):
        X, y = skewed(seed, n)
        return X, np.where(y == (positive == "ill"), "ill", "well")

    model = clone(estimator).set_params(objective=rf.MinTPR(0.8), pos_label=positive).fit(*labelled(0, 600))
    X, y = labelled(1, 10_000)
    assert 0.8 < np.mean(model.predict(X[y == positive]) == positive) < 0.9


@pytest.mark.parametrize("objective", [rf.MinPrecision(0.8), rf.MinNPV(0.8), rf.MaxFlagged(0.2)], ids=repr)
def test_the_other_limits_hold_on_fresh_rows(objective):
    X, y = normal(1, 40_000)
    fitted = rf.ParetoClassifier(objective).fit(*normal(0, 2000))
    moved = rf.ParetoClassifier(CAP).fit(*normal(0, 2000)).with_objective(objective)
    for flagged in (fitted.predict(X) == 1, moved.predict(X) == 1):
        found = {
            rf.MinPrecision: y[flagged].mean(),
            rf.MinNPV: 1 - y[~flagged].mean(),
            rf.MaxFlagged: 1 - flagged.mean(),
        }
        assert 0.8 < found[type(objective)] < 0.87


@each(ESTIMATORS)
def test_without_a_limit_the_parameter_changes_nothing(estimator):
    X, y = skewed(0, 100)
    auto, model = (clone(estimator).set_params(objective=rf.Minimax(), threshold=t) for t in ("auto", "model"))
    assert_array_equal(auto.fit(X, y).decision_function(X), model.fit(X, y).decision_function(X))


@each(ESTIMATORS)
def test_too_few_rows_are_refused_with_the_way_out(estimator):
    with pytest.raises(rf.InputError, match=f"takes 59 .* there are 58.*{THE_WAY_OUT}"):
        clone(estimator).fit(*skewed(0, 116))

    X, _ = skewed(0, 200)
    with pytest.raises(rf.InputError, match=f"5 rows of each class.*{THE_WAY_OUT}"):
        clone(estimator).fit(X, np.arange(200) < 4)


@each(WEIGHTED)
def test_weights_are_refused_unless_they_only_leave_rows_out(estimator):
    X, y = skewed(0)
    with pytest.raises(rf.InputError, match=f"sample_weight.*{THE_WAY_OUT}"):
        clone(estimator).fit(X, y, np.full(len(y), 2))

    kept = np.arange(len(y)) % 3 > 0
    expected = clone(estimator).fit(X[kept], y[kept]).predict(X)
    assert_array_equal(clone(estimator).fit(X, y, kept.astype(float)).predict(X), expected)


def test_a_limit_without_rows_must_ask_for_the_model():
    X, y = skewed(0)
    moments = [rf.Moments(X[y == code].mean(axis=0), np.cov(X[y == code].T)) for code in (0, 1)]
    for call in (
        lambda **given: rf.ParetoClassifier(CAP, **given).partial_fit(X, y),
        lambda **given: rf.ParetoClassifier(CAP, **given).fit(da.from_array(X, (200, 3)), y),
        lambda **given: rf.LinearDiscriminant.from_moments(moments, objective=CAP, **given),
        lambda **given: rf.ParetoClassifier(**given).fit(X, y).with_objective(CAP),
        lambda **given: rf.KernelParetoClassifier(n_components=20, **given).fit(X, y).with_objective(CAP),
    ):
        with pytest.raises(rf.InputError, match=THE_WAY_OUT):
            call()
        assert call(threshold="model").predict(X).any()


@each(MOVABLE)
def test_another_limit_moves_the_threshold_of_the_same_score_with_no_refit(estimator, monkeypatch):
    X, y = skewed(0)
    fresh = skewed(1, 20_000)
    first = clone(estimator).fit(X, y)
    before = first.decision_function(X)
    monkeypatch.setattr(type(first), "fit", None)

    looser = first.with_objective(rf.MaxFPR(0.2))
    assert 0.1 < fpr(looser, *fresh) < 0.2
    assert np.ptp(looser.decision_function(X) - before) < 1e-9
    assert_array_equal(first.decision_function(X), before)

    for other in (looser, first.with_objective(rf.MinCost(fn=9))):
        assert_allclose(other.with_objective(CAP).decision_function(X), before, atol=1e-9)
    with pytest.raises(rf.InputError, match=THE_WAY_OUT):
        first.with_objective(rf.MaxFPR(0.001))


def test_scores_are_forgotten_once_the_rows_change():
    X, y = skewed(0)
    costed = rf.ParetoClassifier(CAP).fit(X, y).with_objective(None)
    for changed in (pickle.loads(pickle.dumps(costed)).partial_fit(X, y), costed.fit(X, y)):
        with pytest.raises(rf.InputError, match=THE_WAY_OUT):
            changed.with_objective(CAP)


def test_the_kept_scores_are_bounded_and_pickle_as_plain_data():
    X, y = normal(0, 200_000, d=2)
    model = rf.ParetoClassifier(CAP).fit(X, y)
    stored = pickle.dumps(model)
    assert len(stored) < 3e6

    again = PublicNamesOnly(io.BytesIO(stored)).load()
    assert again.with_objective(CAP).intercept_ == pytest.approx(model.intercept_)
    assert 0.09 < again.with_objective(rf.MaxFlagged(0.1)).predict(X).mean() < 0.1


@pytest.mark.parametrize("kind", [rf.ParetoClassifier, rf.SmoothedParetoClassifier, rf.KernelParetoClassifier])
@pytest.mark.parametrize("positive", [0, 1])
def test_the_rule_the_coefficients_and_the_saved_model_agree(kind, positive):
    X, y = skewed(0, 300)
    fitted = kind(CAP, pos_label=positive).fit(X, y)
    models = [fitted]
    if hasattr(fitted, "with_objective"):
        models.append(fitted.with_objective(rf.Minimax()).with_objective(rf.MinTPR(0.8)))

    for model in models:
        scores = model.decision_function(X)
        features = model.features(X) if kind is rf.KernelParetoClassifier else X
        assert_allclose(model.rule_.decision_function(features), scores if positive else -scores, atol=1e-7)
        if kind is not rf.KernelParetoClassifier:
            assert_allclose(X @ model.coef_[0] + model.intercept_, scores, atol=1e-9)
        rf.save(model, "model.json")
        assert_array_equal(rf.load("model.json").predict(X), model.predict(X))


@pytest.mark.parametrize("bandwidth", [1, 0.4])
def test_the_rules_rates_are_the_models_at_the_placed_threshold(bandwidth):
    X, y = skewed(0)
    rules = [rf.SmoothedParetoClassifier(CAP, bandwidth=bandwidth, shrinkage=0).fit(X, y).rule_]
    if bandwidth == 1:
        rules.append(rf.ParetoClassifier(CAP, shrinkage=0).fit(X, y).rule_)

    for rule in rules:
        for code, rate in enumerate((rule.fpr, rule.tpr)):
            scores = rule.decision_function(X[y == code])
            centres = scores.mean() + np.sqrt(1 - bandwidth**2) * (scores - scores.mean())
            assert rate == pytest.approx(stats.norm.sf(0, centres, bandwidth * scores.std(ddof=1)).mean(), rel=1e-6)


def test_a_certified_estimator_does_not_cross_validate_within():
    inner = rf.ParetoClassifier()
    # Half of the 130 negatives certify, which leaves too few in a fold for a test of their own.
    model = rf.CertifiedClassifier(make_pipeline(StandardScaler(), inner)).fit(*skewed(0, 260))
    assert (model.estimator_[-1].threshold, inner.threshold) == ("model", "auto")
