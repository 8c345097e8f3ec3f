"""What holds for many levels, their pairs, dates, text and lists alike."""

import json
import pickle
from functools import cache
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rocfront as rf
from tests.columns.tables import auc, cards, embeddings, merchants, messages, payments
from tests.helpers import assert_exports_agree, fitted, run, write
from tests.model.engines import duck, postgresql, query

# The table, its options, its telling column, that column's kind, and an AUC that takes the column to reach.
KINDS = {
    "levels": (merchants, {}, "merchant", "categorical", 0.73),
    "pairs": (cards, {}, "merchant", "categorical", 0.8),
    "date": (payments, {}, "paid", "date", 0.76),
    "text": (messages, {"text": "message"}, "message", "text", 0.84),
    "list": (embeddings, {}, "embedding", "vector", 0.78),
}
each_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def model_of(kind, **more):
    draw, options, *_ = KINDS[kind]
    return rf.fit(draw(), target="label", max_fpr=0.1, **options, **more)


def as_text(table):
    return table.assign(embedding=table.embedding.map(json.dumps)) if "embedding" in table else table


@pytest.mark.slow
@each_kind
def test_the_default_rule_finds_the_signal_and_keeps_its_word(kind):
    draw, options, column, name, least = KINDS[kind]
    model, new = model_of(kind), draw(6000, seed=1)
    assert {each.name: each.kind for each in rf.inspect(draw(), **options).columns}[column] == name
    assert auc(model, new) > least

    stated, flagged = model.to_dict()["assessment"], model.decision_function(new) > 0
    assert flagged[new.label == 0].mean() < 0.11
    assert stated["auc"]["low"] - 0.01 < auc(model, new) < stated["auc"]["high"] + 0.01


@each_kind
def test_shuffled_labels_give_no_area(kind):
    draw, options, *_ = KINDS[kind]
    table = draw(2000)
    shuffled = table.assign(label=np.random.default_rng(1).permutation(table.label))
    stated = fitted(shuffled, target="label", max_fpr=0.1, basis="linear", **options).to_dict()["assessment"]["auc"]
    assert stated["value"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.slow
@each_kind
def test_the_commands_agree_with_python_and_find_no_drift_in_like_rows(kind):
    draw, _, column, *_ = KINDS[kind]
    model, new = model_of(kind), draw(1500, seed=2)
    model.save("m.json")
    answers = run("predict m.json --explain 1 --reasons 1", write(as_text(new))).table
    assert answers.score.to_numpy() == pytest.approx(model.decision_function(new), abs=1e-9)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).decision_function(new), model.decision_function(new))

    telling = [column, "issuer"]
    assert answers.reason_1.isin(telling).mean() > 0.6
    assert answers.adverse_reason_1[answers.score > 0].str.split().str[0].isin(telling).mean() > 0.6
    assert "Warning" not in run("evaluate m.json data.csv --report r.html").err
    assert run("evaluate m.json data.csv --target none").out.startswith("Passed")
    model.report("fit.html")
    assert column in Path("fit.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("levels", lambda cells: "New " + cells),
        ("date", lambda cells: cells.str[:11] + "03:00:00"),
        ("text", lambda cells: cells.str.replace("[a-e]", "z", regex=True)),
        ("list", lambda cells: cells.map(lambda own: [3 * value for value in own])),
    ],
)
def test_a_column_that_has_changed_has_drifted(kind, change):
    draw, _, column, *_ = KINDS[kind]
    new = draw(1500, seed=2).drop(columns="label")
    model_of(kind).save("m.json")
    outcome = run("evaluate m.json", write(as_text(new.assign(**{column: change(new[column])}))), status=1)
    assert column in outcome.out + outcome.err


@pytest.mark.parametrize("kind", ["levels", "date", "text", "list"])
def test_the_training_rows_are_known_again(kind):
    model_of(kind).save("m.json")
    assert "fitted" in run("certify m.json --out c.json", write(as_text(KINDS[kind][0]())), status=2).err


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["levels", "pairs", "date", "list"])
@pytest.mark.parametrize("more", [{}, {"basis": "trees"}])
def test_exports_agree_with_gaps_and_new_values(kind, more):
    draw, _, column, *_ = KINDS[kind]
    new = as_text(draw(200, seed=3))
    new.loc[:5, column] = None
    if kind in ("levels", "pairs"):
        new.loc[6:9, column] = "never seen"
        new.loc[10:20, column] = " " + new[column].str.upper()
    model = model_of(kind, **more)
    assert_exports_agree(model, new)
    assert np.isnan(fitted_scores(model, new)[:6]).all() and not np.isnan(fitted_scores(model, new)[6:]).any()


def fitted_scores(model, table):
    with pytest.warns(rf.RocfrontWarning):
        return model.decision_function(table)


@pytest.mark.parametrize("engine", [duck, pytest.param(postgresql, marks=pytest.mark.slow)])
def test_lookups_run_in_other_engines(engine):
    with engine() as connect:
        for kind in ("levels", "pairs", "date", "list"):
            model, new = model_of(kind), KINDS[kind][0](200, seed=3)
            types = {"paid": "TIMESTAMP", "embedding": "JSON"}
            cells = ", ".join(f"CAST({name} AS {types[name]}) AS {name}" if name in types else name for name in new)
            typed = model.export("sql").replace("WITH ", f"WITH data AS (SELECT {cells} FROM written), ", 1)
            with connect() as connection:
                scores = [score for score, _ in query(connection, as_text(new), typed, "written")]
            assert scores == pytest.approx(model.decision_function(new), abs=1e-9)


@pytest.mark.slow
@each_kind
def test_files_in_batches_and_dask_give_the_rule_of_one_frame(kind, small_batches):
    draw, options, *_ = KINDS[kind]
    table, new = as_text(draw(2000)), draw(300, seed=1)
    sources = (table, write(table), dd.from_pandas(table, npartitions=3))
    models = [fitted(source, target="label", method="logistic", **options) for source in sources]
    assert models[1].decision_function(new) == pytest.approx(models[0].decision_function(new), abs=1e-6)
    assert auc(models[2], new) == pytest.approx(auc(models[0], new), abs=0.05)


@each_kind
def test_the_encoder_gives_a_pipeline_the_same_signal(kind):
    draw, options, _, _, least = KINDS[kind]
    table, new = draw(), draw(3000, seed=1)
    encoder = rf.TableEncoder(**options)
    pipeline = make_pipeline(encoder, StandardScaler(), LogisticRegression()).fit(table.iloc[:, :-1], table.label)
    restored = pickle.loads(pickle.dumps(pipeline))
    assert roc_auc_score(new.label, restored.decision_function(new.iloc[:, :-1])) > least
    assert list(encoder.get_feature_names_out()) == list(model_of(kind, basis="linear").to_dict()["rule"]["coef"])


@pytest.mark.parametrize("kind", ["levels", "pairs", "text"])
def test_the_encoder_gives_no_row_its_own_label(kind):
    draw, options, *_ = KINDS[kind]
    X = draw(2000).drop(columns="label")
    y = np.random.default_rng(7).integers(0, 2, len(X))
    encoder = rf.TableEncoder(**options)
    out_of_fold, in_sample = encoder.fit_transform(X, y), encoder.transform(X)
    assert roc_auc_score(y, out_of_fold[:, 0]) < 0.54 < 0.58 < roc_auc_score(y, in_sample[:, 0])


@pytest.mark.parametrize("kind", ["levels", "date"])
def test_a_scorecard_lists_every_level_and_hour_with_its_points(kind):
    model, new = model_of(kind, basis="scorecard"), KINDS[kind][0](100, seed=1)
    assert_exports_agree(model, new)
    Path("card.csv").write_text(model.export("scorecard"), "utf-8")
    bands = "; ".join(pd.read_csv("card.csv").band.astype(str)).split("; ")
    assert {"Shop 0", "Shop 20", "any other"} <= set(bands) if kind == "levels" else {"23", "Sunday"} <= set(bands)
