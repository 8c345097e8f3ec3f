"""Identifiers cannot break a limit, whatever they are called, however they are written, and wherever they are read."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rocfront as rf
from benchmarks.populations import draw

QUICK = {"target": "label", "max_fpr": 0.1, "method": "logistic"}


def records(numbers, seed=0):
    """Shuffled rows whose risk rises with their record number."""
    rng, count = np.random.default_rng(seed), len(numbers)
    label = rng.random(count) < 0.05 + 0.5 * np.arange(count) / count
    table = pd.DataFrame({"c1": numbers, "a": rng.normal(size=count) + label, "label": label * 1})
    return table.sample(frac=1, random_state=0)


def panel(people, visits, seed):
    """People who differ only in their risk."""
    rng, person = np.random.default_rng(seed), np.repeat(np.arange(people), visits)
    x = rng.normal(size=len(person))
    log_odds = 2 * rng.normal(size=people)[person] + 0.7 * x - 1.5
    label = rng.logistic(size=len(person)) < log_odds
    table = pd.DataFrame({"paciente": [f"u{seed}x{each}" for each in person], "x": x, "label": label * 1})
    return table.sample(frac=1, random_state=0)


def households(count, seed):
    """Eight rows of each, with fixed traits and no identifier."""
    rng, household = np.random.default_rng(seed), np.repeat(np.arange(count), 8)
    label = (rng.random(count) < 0.4)[household]
    traits = pd.DataFrame(rng.normal(size=(count, 4)).round(3)[household]).add_prefix("h")
    return traits.assign(x=rng.normal(size=len(label)) + label, label=label * 1).sample(frac=1, random_state=0)


@pytest.mark.parametrize("repeated", [0.04, 0.12, 0.5])
def test_record_numbers_are_left_out_though_some_are_entered_twice(repeated):
    is_new = np.random.default_rng(0).random(2000) > repeated / (1 + repeated)
    is_new[1:] |= ~is_new[:-1]
    assert rf.fit(records(1000 + np.cumsum(is_new)), **QUICK).columns == ["a"]


@pytest.mark.parametrize("seed", range(5))
def test_a_measurement_in_whole_numbers_is_kept_and_scored_beyond_its_range(seed):
    table = records(np.random.default_rng(seed).normal(5000, 900, 2000).round())
    model = rf.fit(table, **QUICK)
    assert not np.isnan(model.decision_function(table.assign(c1=table.c1.max() + 500))).any()


class TestNumbersTooSparseForTies:
    table = records(np.sort(np.random.default_rng(0).choice(2_000_000, 2000, replace=False)))

    def test_the_next_ones_are_not_scored(self):
        model = rf.fit(self.table, **QUICK)
        with pytest.warns(rf.RocfrontWarning, match="'c1'"):
            scores = model.decision_function(self.table.assign(c1=self.table.c1 + 2_200_000))
        assert np.isnan(scores).all()

    def test_a_stray_value_does_not_hide_their_end(self):
        strayed = self.table.assign(c1=self.table.c1.mask(self.table.index == 0, 2_200_000))
        assert "'c1' stop abruptly" in " ".join(rf.fit(strayed, **QUICK).to_dict()["notes"])

    @pytest.mark.parametrize(
        "estimator",
        [
            rf.AutoClassifier(rf.MaxFPR(0.1), basis="linear"),
            rf.CertifiedClassifier(make_pipeline(StandardScaler(), LogisticRegression()), rf.MaxFPR(0.1)),
            make_pipeline(rf.TableEncoder(), StandardScaler(), LogisticRegression()),
        ],
    )
    def test_an_estimator_refuses_the_next_ones(self, estimator):
        X = self.table[["c1", "a"]]
        with pytest.raises(rf.InputError, match="Most values of 'c1' are above"):
            estimator.fit(X, self.table.label).predict(X.assign(c1=X.c1 + 2_200_000))

    def test_others_from_the_same_range_are_scored(self):
        others = self.table.assign(c1=np.random.default_rng(1).choice(2_000_000, 2000))
        assert not np.isnan(rf.fit(self.table, **QUICK).decision_function(others)).any()

    def test_the_summary_names_the_way_out(self):
        assert "'c1' stop abruptly" in " ".join(rf.fit(self.table, **QUICK).to_dict()["notes"])

    def test_a_named_column_is_a_measurement(self):
        model = rf.fit(self.table, **QUICK, columns=["c1", "a"])
        assert not np.isnan(model.decision_function(self.table.assign(c1=self.table.c1 + 2_200_000))).any()


@pytest.mark.parametrize(("people", "visits"), [(200, 12), (100, 20), (45, 12), (60, 30)])
def test_people_with_equally_many_rows_are_clusters(people, visits):
    table = panel(people, visits, 1)
    assert rf.fit(table, **QUICK).certificate == rf.fit(table, **QUICK, group="paciente").certificate


def test_levels_that_were_drawn_at_random_stay_levels():
    drawn = panel(100, 400, 1).head(4000)
    assert "paciente" in rf.fit(drawn, **QUICK).columns


def test_a_factor_of_a_balanced_experiment_stays_a_feature():
    assert "paciente" in rf.fit(panel(70, 50, 1), **QUICK).columns


def test_a_day_is_no_cluster_merely_because_it_fixes_its_weekday():
    rng = np.random.default_rng(0)
    day = rng.integers(0, 365, 2000)
    table = pd.DataFrame({"day": day, "weekday": day % 7, "label": 1 * (rng.logistic(size=2000) < day / 100 - 3)})
    assert "day" in rf.fit(table, **QUICK).columns


def test_no_name_reaches_the_model_though_people_have_unequal_rows():
    rng = np.random.default_rng(0)
    table = records(np.zeros(1600)).assign(worker=rng.choice(200, 1600, p=rng.dirichlet(np.ones(200))))
    assert "Person" not in rf.fit(table.assign(worker=table.worker.map("Person {}".format)), **QUICK).export("sql")


@pytest.mark.parametrize("patterns", ["few and continuous", "many and discrete"])
def test_recurring_patterns_are_clusters(patterns):
    rng = np.random.default_rng(0)
    is_discrete = "discrete" in patterns
    X = rng.integers(0, 5, (3000, 6)) if is_discrete else rng.normal(size=(3000, 6))
    label = rng.logistic(size=3000) < X[:, 0] - X[:, 1] - 1
    negatives = np.flatnonzero(~label)
    X[negatives[:650]] = X[rng.choice(negatives[: 60 if is_discrete else 15], 650)]
    table = pd.DataFrame(X).add_prefix("x").assign(label=label * 1).sample(frac=1, random_state=0)
    assert rf.fit(table, **QUICK).certificate.dependence == "clusters"


class TestFixedTraits:
    table = households(200, 0)

    def test_the_limit_is_estimated_and_the_traits_stay_features(self):
        model = rf.fit(self.table, **QUICK)
        assert (model.certificate.dependence, model.columns) == ("clusters", ["h0", "h1", "h2", "h3", "x"])

    def test_they_are_found_in_an_array(self):
        certified = rf.CertifiedClassifier(LogisticRegression(), rf.MaxFPR(0.1))
        certified.fit(self.table.drop(columns="label").to_numpy(), self.table.label.to_numpy())
        assert certified.certificate_.dependence == "clusters"

    def test_the_user_can_overrule_them(self):
        assert rf.fit(self.table, **QUICK, group="none").certificate.guarantee == "exact"

    def test_a_function_of_a_rounded_measurement_is_no_trait(self):
        table = records(np.random.default_rng(0).normal(size=2000).round(2))
        assert rf.fit(table.assign(square=table.c1**2), **QUICK).certificate.guarantee == "exact"


@pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")
class TestEstimators:
    table = records(np.arange(1000, 3000))
    X, y = table[["c1", "a"]], table.label
    later = X.assign(c1=X.c1 + 2000)

    @pytest.mark.parametrize(
        "frame", [pd.DataFrame, pl.from_pandas, lambda X: X.astype(object), lambda X: X.set_axis([0, 1], axis=1)]
    )
    def test_another_librarys_estimator_does_not_decide_by_record_numbers(self, frame):
        inner = make_pipeline(StandardScaler(), LogisticRegression())
        certified = rf.CertifiedClassifier(inner, rf.MaxFPR(0.1)).fit(frame(self.X), self.y.to_numpy())
        assert (certified.predict(frame(self.later)) == certified.predict(frame(self.X))).all()

    def test_ours_does_not_decide_by_record_numbers(self):
        auto = rf.AutoClassifier(rf.MaxFPR(0.1), basis="linear").fit(self.X, self.y)
        assert (auto.predict(self.later) == auto.predict(self.X)).all()

    def test_a_frozen_one_that_decides_by_them_is_refused(self):
        frozen = FrozenEstimator(make_pipeline(StandardScaler(), LogisticRegression()).fit(self.X, self.y))
        with pytest.raises(rf.InputError, match="decides by the identifiers in 'c1'"):
            rf.CertifiedClassifier(frozen, rf.MaxFPR(0.1)).fit(self.X, self.y)

    @pytest.mark.parametrize("between", [[], [StandardScaler()]])
    def test_the_clusters_that_the_encoder_drops_reach_the_end_of_its_pipeline(self, between):
        table = draw("busy customers", 2500, 0)
        certified = rf.CertifiedClassifier(LogisticRegression(), rf.MaxFPR(0.1))
        pipeline = make_pipeline(rf.TableEncoder(), *between, certified).fit(table.drop(columns="label"), table.label)
        assert pipeline[-1].certificate_.dependence == "clusters"

    def test_they_do_not_reach_a_fit_to_other_labels(self):
        table = draw("busy customers", 2000, 0)
        rf.TableEncoder().fit(table.drop(columns="label"), table.label)
        certified = rf.CertifiedClassifier(LogisticRegression(), rf.MaxFPR(0.1)).fit(self.X[["a"]], self.y)
        assert certified.certificate_.guarantee == "exact"
