"""A guarantee around estimators of every make."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rocfront as rf
from tests.helpers import gaussian_rows


def test_naive_bayes_is_cut_by_its_log_odds_which_do_not_saturate():
    X, digit = load_digits(return_X_y=True)
    assert rf.CertifiedClassifier(GaussianNB()).fit(X, digit == 3).predict(X[digit == 3]).mean() > 0.7


def test_a_rule_that_flags_nobody_says_so():
    with pytest.warns(rf.RocfrontWarning, match="flags no row"):
        rf.CertifiedClassifier(DummyClassifier()).fit(*gaussian_rows())


@pytest.mark.parametrize(
    "ensemble",
    [
        VotingClassifier([("ours", rf.LinearDiscriminant()), ("theirs", GaussianNB())], voting="soft"),
        BaggingClassifier(rf.ParetoClassifier(), random_state=0),
    ],
)
def test_the_members_of_an_ensemble_keep_their_own_settings(ensemble):
    X, y = gaussian_rows(apart=8.0)
    model = rf.CertifiedClassifier(ensemble, pos_label="ill").fit(X, np.where(y, "ill", "well"))
    assert np.mean(model.predict(X[y == 1]) == "ill") > 0.5


def test_groups_and_the_objective_reach_a_search_at_the_end_of_a_pipeline():
    search = GridSearchCV(rf.ParetoClassifier(), {"shrinkage": [0, 0.5]}, cv=GroupKFold(2))
    model = rf.CertifiedClassifier(make_pipeline(StandardScaler(), search), rf.MaxFPR(0.1))
    model.fit(*gaussian_rows(), groups=np.arange(400) // 2)
    assert model.estimator_[-1].best_estimator_.objective == rf.MaxFPR(0.1)


def test_a_frozen_rule_is_certified_on_one_class_and_saved_facing_either_label():
    X, y = gaussian_rows(n=800)
    fitted, negatives = rf.LinearDiscriminant().fit(X[:400], y[:400]), X[400:][y[400:] == 1]
    model = rf.CertifiedClassifier(FrozenEstimator(fitted), pos_label=0).fit(negatives, np.ones(len(negatives), int))
    rf.save(model, "m.json")
    assert (rf.load("m.json").predict(negatives) == 0).sum() == model.certificate_.allowed_errors
    assert model.coef_ == pytest.approx(fitted.coef_)


def test_a_frozen_step_of_a_pipeline_is_left_as_it_was():
    fitted = rf.LinearDiscriminant().fit(*gaussian_rows(apart=8.0))
    rf.CertifiedClassifier(make_pipeline(FrozenEstimator(fitted))).fit(*gaussian_rows(n=500, apart=8.0))
    assert fitted.objective is None


def test_the_gap_beside_the_threshold_follows_the_spread_of_the_scores():
    scores, cap = np.random.default_rng(0).normal(size=500), rf.MaxFPR(0.1)
    assert rf.certify(scores + 1.7e9, cap).threshold - 1.7e9 == pytest.approx(
        rf.certify(scores, cap).threshold, abs=0.01
    )
