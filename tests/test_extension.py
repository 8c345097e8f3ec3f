"""The recipe of docs/architecture.md, followed: a new objective and a new form of score, each defined in one place."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest

import rocfront as rf
from rocfront.core.decisions.objective import Objective
from rocfront.core.decisions.sentences import OBJECTIVES
from rocfront.core.ground import sql
from rocfront.core.ground.plain_python import Call
from rocfront.core.learning.learners.learner import Fit
from rocfront.core.learning.recipe import Recipe, Trained
from rocfront.core.learning.recipes import SEARCHES
from rocfront.core.scores.forms import FORMS
from rocfront.core.scores.scorer import Form
from tests.helpers import assert_exports_agree, loans, run, write


@dataclass(frozen=True)
class NearestCorner(Objective):
    """The point of the curve nearest to perfection, with misses counted ``tilt`` times."""

    tilt: float
    keywords: ClassVar = {"corner_tilt": "tilt"}

    def loss(self, fpr, fnr, prevalence):
        return np.hypot(fpr, self.tilt * fnr)

    def describe(self):
        return "nearest to the corner"


@pytest.mark.parametrize("method", ["auto", "pareto", "smoothed", "lda", "logistic"])
def test_a_toy_objective_goes_through_fit_save_load_predict_and_export(monkeypatch, method):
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

        return Trained(Fit(form(task.sample)), task.each_fold(scores))


def test_a_toy_form_goes_through_fit_save_load_predict_and_export(monkeypatch):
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
