import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import rocfront as rf
from tests.helpers import gaussian_rates, gaussian_rows, random_moments


# A cap this loose can be certified on the smallest of scikit-learn's samples, so no check is waived for its size.
@pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")
@parametrize_with_checks(
    [
        rf.CertifiedClassifier(inner, rf.MaxFPR(0.5), confidence=0.5)
        for inner in (rf.ParetoClassifier(), LogisticRegression())
    ],
    expected_failed_checks=lambda _: {
        "check_classifiers_classes": "A cap is refused where neither label, 'one' or 'two', is plainly the positive.",
        "check_classifiers_train": "Under a cap, predict does not pick the likelier class, as with a tuned threshold.",
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


class Spy(ClassifierMixin, BaseEstimator):
    """Scores by column 0, and remembers column 1 of what it was fitted on."""

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), X[:, 1]
        return self

    def decision_function(self, X):
        return X[:, 0]

    def predict(self, X):
        return X[:, 0] > 0


@pytest.mark.parametrize("objective", [rf.MaxFPR(0.05), rf.MinTPR(0.95)])
def test_the_threshold_is_the_order_statistic_of_rows_that_the_fit_never_saw(objective):
    y = np.repeat([0, 1], 300)
    X = np.column_stack([np.random.default_rng(0).normal(size=600) + 2 * y, np.arange(600)])
    model = rf.CertifiedClassifier(Spy(), objective).fit(X, y)
    held = np.setdiff1d(X[:, 1], model.estimator_.seen_).astype(int)
    assert len(held) == model.certificate_.rows == 153 and (y[held] == objective.only_class).all()
    assert np.sum(model.predict(X[held]) != y[held]) == model.certificate_.allowed_errors == 3
    assert stats.kstest(held % 300 / 300, "uniform").pvalue > 0.01


@pytest.mark.parametrize("guarantee", ["exact", "cross-validated"])
@pytest.mark.slow
def test_the_cap_holds_around_a_rule_that_overfits(guarantee):
    truth, broken, covered = random_moments(0, 30, 2.0), [], []
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [200, 100])
    roots = [np.linalg.cholesky(m.covariance) for m in truth]
    for _ in range(120):
        X = np.vstack(
            [m.mean + rng.normal(size=(n, 30)) @ r.T for m, r, n in zip(truth, roots, (200, 100), strict=True)]
        )
        model = rf.CertifiedClassifier(rf.LinearDiscriminant(shrinkage=0), guarantee=guarantee).fit(X, y)
        tnr, tpr = gaussian_rates(*truth, model.coef_[0], model.intercept_[0])
        broken.append(tnr < 0.95)
        covered.append(model.certificate_.other.low <= tpr <= model.certificate_.other.high)
    assert np.mean(broken) <= 0.09 and np.mean(covered) > 0.8
    assert model.certificate_.guaranteed == (guarantee == "exact") == ("guaranteed" in str(model.certificate_))


def test_groups_stay_whole_and_all_their_rows_are_counted():
    groups = np.arange(1800) // 3
    y = groups % 2
    X = np.column_stack([np.random.default_rng(0).normal(size=600)[groups] + y, groups])
    model = rf.CertifiedClassifier(Spy(), holdout=450).fit(X, y, groups=[f"patient {g}" for g in groups])
    assert model.certificate_.rows == 450 == 3 * (600 - len(set(model.estimator_.seen_)))
    assert len(model.estimator_.seen_) == 1800 - 450
    assert model.certificate_.tau == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_gets_the_frame_as_it_is(frame):
    X, y = gaussian_rows()
    table = frame({"x": X[:, 0] + y, "sign": np.where(X[:, 1] > 0, "up", "down").tolist()})
    encode = make_column_transformer((OneHotEncoder(sparse_output=False), ["sign"]), remainder="passthrough")
    model = rf.CertifiedClassifier(
        make_pipeline(encode, RandomForestClassifier(random_state=0, min_samples_leaf=10))
    ).fit(table, y)
    assert model.predict(table)[y == 1].mean() > 0.1
    assert model.predict(table)[y == 0].mean() <= 0.05 and list(model.feature_names_in_) == ["x", "sign"]


def test_the_objective_and_label_pass_to_estimators_inside():
    X, y = gaussian_rows()
    model = rf.CertifiedClassifier(make_pipeline(StandardScaler(), rf.ParetoClassifier()), rf.MinTPR(0.9), pos_label=0)
    inner = model.fit(X, y).estimator_[-1]
    assert (inner.objective, inner.pos_label, model.estimator[-1].objective) == (rf.MinTPR(0.9), 0, None)
    assert np.mean(model.predict(X[y == 0]) == 0) > 0.9


def test_a_frozen_estimator_certifies_on_all_the_rows():
    X, y = gaussian_rows(n=800)
    fitted = LogisticRegression().fit(X[:400], y[:400])
    certificate = rf.CertifiedClassifier(FrozenEstimator(fitted)).fit(X[400:], y[400:]).certificate_
    assert certificate == rf.certify(fitted.decision_function(X[400:]), y[400:])


@pytest.mark.parametrize("guarantee", ["exact", "cross-validated", "none"])
def test_selection_inside_lends_its_out_of_fold_scores(guarantee):
    X, y = gaussian_rows(n=20_600)
    model = rf.CertifiedClassifier(rf.AutoClassifier(basis="linear"), guarantee=guarantee).fit(X[:600], y[:600])
    fpr, tpr = (model.predict(X[y == code]).mean() for code in (0, 1))
    assert 0.005 < fpr < (0.08 if guarantee == "none" else 0.05)
    assert model.certificate_ is None or model.certificate_.other.low < tpr < model.certificate_.other.high


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, r"59 held-out negatives, and more to fit; there are 47.*guarantee"),
        ({"guarantee": "cross-validated"}, "takes 59"),
        ({"objective": rf.Minimax()}, "Only a cap"),
        ({"confidence": 95}, "write 0.95"),
        ({"guarantee": "sure"}, "guarantee must be"),
        ({"guarantee": "none", "holdout": 0.5}, "applies only"),
        ({"objective": rf.MaxFPR(0.2), "holdout": 5}, "takes 14"),
    ],
)
def test_refusals_give_the_way_out(parameters, message):
    X, y = np.random.default_rng(0).normal(size=(147, 2)), np.repeat([0, 1], [47, 100])
    with pytest.raises(rf.InputError, match=message):
        rf.CertifiedClassifier(rf.ParetoClassifier(), **parameters).fit(X, y)


def test_groups_are_routed_through_a_pipeline():
    X, y = gaussian_rows(n=900)
    model = rf.CertifiedClassifier(make_pipeline(StandardScaler(), rf.AutoClassifier(basis="linear")), rf.MaxFPR(0.1))
    plain = model.fit(X, y, groups=np.arange(900) // 2).decision_function(X)
    with config_context(enable_metadata_routing=True):
        assert (model.fit(X, y, groups=np.arange(900) // 2).decision_function(X) == plain).all()
