"""What docs/architecture.md says can be added, added from outside the package and taken through every output."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binom

import rocfront as rf
from rocfront.core.deciding.loss import Loss
from rocfront.core.deciding.named import OBJECTIVES, NamedObjective
from rocfront.core.ground import sql
from rocfront.core.ground.plain_python import Call
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.recipe import CrossFitted, Recipe
from rocfront.core.scores.forms import FORMS
from rocfront.core.scores.scorer import Form
from rocfront.options.catalogue import SEARCHES
from tests.extensions import age_policy, clock, false_alerts
from tests.helpers import assert_exports_agree, exported_answers, loans, run, write


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"method": "pareto"}, {"basis": "scorecard"}, {"per": "owner"}])
def test_a_new_rate_is_proved_saved_reported_tested_and_exported(monkeypatch, options):
    false_alerts.register(monkeypatch)
    rf.fit(loans(3000), max_false_alerts="4%", **options).save("m.json")
    model, fresh = rf.load("m.json"), loans(20_000, seed=1)

    wasted = (model.predict(fresh) == "bad") & (fresh.status == "good")
    assert 0.015 < wasted.mean() <= 0.04
    proof = model.certificate
    assert (proof.rate, proof.guaranteed) == ("false alerts", True)
    assert (
        binom.cdf(proof.allowed_errors, proof.rows, 0.04)
        <= 0.05
        < binom.cdf(proof.allowed_errors + 1, proof.rows, 0.04)
    )
    assert "raises a false alert on at most 4% of all rows" in model.report()
    assert_exports_agree(model, fresh[:50])

    sound = model.evaluate(fresh)
    assert sound.passed and sum(test.errors for test in sound.limits) == wasted.sum()
    assert "false alerts <= 4%" in model.evaluate(fresh.assign(status="good")).failures[0]


def test_a_new_rate_can_be_met_without_a_proof(monkeypatch):
    false_alerts.register(monkeypatch)
    table = loans(3000)
    model = rf.fit(table, max_false_alerts=0.04, guarantee="none", per="owner", own_thresholds=True)
    wasted = (model.predict(table) == "bad") & (table.status == "good")
    assert wasted.groupby(table.owner).mean().between(0.025, 0.04).all()


def payments(n, seed=0):
    """Fraud is likelier the further from noon it is. Midnight is at both ends, so the hour alone cannot say so."""
    rng = np.random.default_rng(seed)
    minutes = rng.integers(0, 1440, n)
    fraud = rng.random(n) < expit(np.abs(minutes / 60 - 12) - 8)
    times = np.where(rng.random(n) < 0.03, None, [f"{minute // 60:02}h{minute % 60:02}" for minute in minutes])
    amounts = rng.choice([20, 50], n)  # Noise, too coarse for trees to find a reason in.
    return pd.DataFrame({"at": times, "amount": amounts, "fraud": fraud.astype(int)})


@pytest.mark.slow
@pytest.mark.parametrize("basis", ["linear", "spline", "scorecard", "trees"])
def test_a_new_kind_of_column_is_read_saved_explained_watched_and_exported(monkeypatch, basis):
    assert rf.inspect(payments(800)).columns[0].kind == "ignored"
    clock.register(monkeypatch)
    assert rf.inspect(payments(800)).columns[0].kind == "clock"

    run(f"fit --max-fpr 10% --basis {basis} --out m.json --report r.html", write(payments(800)))
    model, fresh = rf.load("m.json"), payments(2000, seed=1)
    scored = run("predict m.json --reasons 1", write(fresh)).table
    assert rf.roc(scored.score, fresh.fraud).auc > 0.9
    assert scored.adverse_reason_1[scored.prediction == 1].str.startswith("at is").all()
    assert "1 clock" in Path("r.html").read_text("utf-8")
    assert_exports_agree(model, fresh[:200])
    if basis == "scorecard":
        assert "at from noon,above" in model.export("scorecard").replace('"', "")

    assert run("evaluate m.json --json", write(fresh)).json["passed"]
    stuck = run("evaluate m.json --json", write(fresh.assign(at="03h00").drop(columns="fraud")), status=1).json
    assert "The column 'at' has failed" in stuck["failures"][0]


def test_a_new_check_is_raised_saved_and_reported_and_changes_no_decision(monkeypatch):
    table = loans(900)
    plain = rf.fit(table, max_fpr=0.1, basis="linear")
    with monkeypatch.context() as patch:
        age_policy.register(patch)
        with pytest.warns(rf.RocfrontWarning, match="Policy forbids 'age'. Leave it out with `ignore`."):
            rf.fit(table, max_fpr=0.1, basis="linear").save("m.json")
        assert not rf.fit(table, max_fpr=0.1, ignore="age", basis="linear").to_dict()["warnings"]

        model = rf.load("m.json")
        assert model.to_dict()["warnings"] == ["Policy forbids 'age'. Leave it out with --ignore."]
        assert model.certificate == plain.certificate
        assert "Policy forbids &#39;age&#39;" in model.report()
        assert exported_answers(model, table[:50]) == exported_answers(plain, table[:50])

    # Where the check is not installed, its finding is still there.
    assert rf.load("m.json").to_dict()["warnings"] == ["reads-age: {'columns': ['age']}"]
    assert rf.load("m.json").predict(table).tolist() == plain.predict(table).tolist()


@dataclass(frozen=True)
class FromTheCorner(Loss):
    """The distance from a perfect rule, with misses counted ``tilt`` times."""

    tilt: float

    def __call__(self, fpr, fnr, prevalence):
        return np.hypot(fpr, self.tilt * fnr)

    def describe(self):
        return "nearest to the corner"


class NearestCorner(NamedObjective):
    keywords: ClassVar = {"corner_tilt": "tilt"}

    def __init__(self, tilt):
        super().__init__(FromTheCorner(tilt), tilt=tilt)


@pytest.mark.parametrize("method", ["auto", "pareto", "smoothed", "lda", "logistic"])
def test_a_new_loss_goes_through_fit_save_load_predict_and_export(monkeypatch, method):
    monkeypatch.setitem(OBJECTIVES, "NearestCorner", NearestCorner)
    rf.fit(loans(1500), corner_tilt=0.3, method=method).save("m.json")
    model, fresh = rf.load("m.json"), loans(6000, seed=1)
    assert model.objective == NearestCorner(0.3) and "nearest to the corner" in model.summary(verbose=True)

    bad, flagged = fresh.status == "bad", model.predict(fresh) == "bad"
    curve = rf.roc(model.decision_function(fresh), bad)
    reached = np.hypot(flagged[~bad].mean(), 0.3 * (1 - flagged[bad].mean()))
    assert reached < 1.15 * np.hypot(curve.fpr, 0.3 * curve.fnr).min()
    assert_exports_agree(model, fresh[:50])


def distance_score(x, intercept, feature, centre):
    return intercept + abs(x[feature] - centre)


class Distance(Form, frozen=True, tag="distance"):
    """How far one feature is from a centre."""

    width: int
    feature: int
    centre: float

    @property
    def n_features(self):
        return self.width

    def raw(self, X):
        return np.abs(X[:, self.feature] - self.centre)

    def sql_terms(self, features):
        return [f"ABS({features[self.feature].value} - {sql.double(self.centre)})"]

    def python(self):
        return Call(distance_score, intercept=self.intercept, feature=self.feature, centre=self.centre)


class FromTheNegatives(Recipe):
    def train(self, task):
        def form(rows):
            return Distance(0.0, rows.X.shape[1], 0, float(np.median(rows.X[rows.codes == 0, 0])))

        def scores(fold):
            rows, X = task.fold_rows(fold)
            return form(rows)(X)

        return CrossFitted(FittedScore(form(task.sample)), task.each_fold(scores))


def test_a_new_form_goes_through_fit_save_load_predict_and_export(monkeypatch):
    monkeypatch.setitem(FORMS, "distance", Distance)
    monkeypatch.setitem(SEARCHES, "distance", lambda seed: FromTheNegatives())
    table = loans(900).assign(
        income=lambda t: np.log(t.income) * np.where(t.status == "bad", 1.1 - 0.1 * (t.age % 2), 1)
    )
    run("fit --max-fpr 10% --basis distance --out m.json --report r.html", write(table))
    model = rf.load("m.json")
    assert model.certificate.guaranteed and model.to_dict()["basis"] == "distance"

    offsets = run("predict m.json data.csv").table.score - np.abs(table.income - model._saved.score.centre)
    assert np.ptp(offsets) < 1e-9
    assert_exports_agree(model, table[:50])
