"""A row with a value far from any in training is undecided, unless extreme readings are what the rule flags."""

import numpy as np
import pandas as pd
import pytest

import rocfront as rf
from rocfront.columns.numeric import NumericColumn
from rocfront.infer.outliers import with_familiar_values
from tests.helpers import assert_exports_agree, onnx_answers, run, sensors, write

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")

FAR = [("age", 999), ("age", -9999), ("age", 4500), ("age", -9), ("glucose", 999), ("cost", -99), ("days", -8888)]
NEAR = [("age", 99), ("age", 5), ("glucose", 600), ("cost", 3e5), ("days", -9999), ("days", None)]


def patients(n=1000, seed=0):
    rng = np.random.default_rng(seed)
    ill = rng.random(n) < 0.4
    days = np.where(rng.random(n) < 0.05 + 0.1 * ill, -9999, rng.normal(30 + 5 * ill, 6).round())
    return pd.DataFrame(
        {
            "age": rng.integers(20, 70, n) + 10.0 * ill,
            "glucose": rng.uniform(60, 320, n).round() + 60 * ill,
            "cost": np.exp(rng.normal(5 + ill, 1.5)).round(2),
            "days": np.where(rng.random(n) < 0.03, np.nan, days),
            "ill": np.where(ill, "yes", "no"),
        }
    )


def with_cells(cells):
    table = patients(len(cells), 1).drop(columns="ill")
    for row, (name, value) in enumerate(cells):
        table.loc[row, name] = value
    return table


@pytest.fixture(scope="module", params=["linear", "scorecard", "trees"])
def model(request):
    return rf.fit(patients(), max_fpr=0.1, basis=request.param)


def test_far_values_are_undecided_by_every_way_of_scoring(model):
    table = with_cells(FAR + NEAR)
    labels = model.predict(table).tolist()
    assert [label == "undecided" for label in labels] == [True] * len(FAR) + [False] * len(NEAR)
    assert [model.predict(record)[0] for record in table.to_dict("records")] == labels
    assert onnx_answers(model.export("onnx"), table)["prediction"].tolist() == labels
    assert_exports_agree(model, table)


def test_fill_scores_far_values(model):
    table = with_cells(FAR)
    scores = model.decision_function(table, fill=True)
    assert np.isfinite(scores).all()
    assert onnx_answers(model.export("onnx", fill=True), table)["score"] == pytest.approx(scores)


def test_a_saved_model_names_the_column_of_a_far_value(model):
    model.save("m.json")
    assert "'age' (4)" in run("predict m.json", write(with_cells(FAR))).err


def test_a_far_value_is_undecided_in_a_column_that_hardly_matters():
    table = patients(5000).assign(height=np.random.default_rng(2).normal(170, 9, 5000))
    model = rf.fit(table, target="ill", method="logistic", basis="linear")
    assert model.predict(table[:3].assign(height=99999)).tolist() == ["undecided"] * 3


@pytest.mark.parametrize("options", [{"score": "glucose"}, {"normal_only": True, "ignore": "ill"}])
def test_a_marker_and_a_rule_for_normal_rows_flag_extreme_readings(options):
    model = rf.fit(patients(), max_fpr=0.1, **options)
    assert model.predict(with_cells([("glucose", 999), ("glucose", 1e6)])).tolist() == [model.positive] * 2


def test_an_alarm_scores_extreme_readings():
    table = sensors()
    model = rf.fit(table, max_alarms="1/day", time="taken", basis="linear")
    readings = [name for name in model.columns if table[name].dtype == float]
    assert np.isfinite(model.decision_function(table[:5].assign(**dict.fromkeys(readings, 9999.0)))).all()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.normal(size=n),
        lambda rng, n: rng.lognormal(3, 2, n).round(),
        lambda rng, n: -rng.pareto(1, n),
        lambda rng, n: rng.poisson(0.2, n),
        lambda rng, n: rng.lognormal(5, 1, n) * (rng.random(n) < 0.05),
    ],
    ids=["normal", "log-normal", "pareto", "counts", "mostly zeros"],
)
def test_values_from_trainings_own_distribution_are_scored(draw):
    rng = np.random.default_rng(0)
    cells, new = draw(rng, 300).astype(float), draw(rng, 100_000).astype(float)
    column = with_familiar_values(NumericColumn("x"), cells)
    assert not column.unfamiliar(cells).any()
    assert column.unfamiliar(new).mean() < 1e-4
