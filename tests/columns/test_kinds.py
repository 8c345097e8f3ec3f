"""What each column is taken for, and how it is encoded."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import rocfront as rf
from rocfront.dataset import features
from tests.helpers import loans, notes_of, refusal, run, write


def test_inspect_gives_each_kind_and_the_missing_counts():
    table, rng = loans(300), np.random.default_rng(0)
    extra = {
        "": range(1, 301),
        "customer_id": rng.permutation(300) + 5000,
        "opened": pd.date_range("2020-01-01", periods=300).strftime("%d/%m/%Y"),
        "remark": [f"called on day {i} about the loan" for i in range(300)],
        "grade": rng.integers(1, 4, 300),
        "weight": ["refused", "see note", *rng.normal(70, 9, 298).round(1)],
        "blank": None,
    }
    write(pd.concat([pd.DataFrame(extra), table], axis=1))
    outcome = run("inspect data.csv --json")
    kinds = {column["name"]: column["kind"] for column in outcome.json["columns"]}
    assert kinds == {
        **dict.fromkeys(["column_1", "customer_id", "remark", "blank", "id"], "ignored"),
        **dict.fromkeys(["grade", "weight", "income", "debt", "age"], "numeric"),
        **dict.fromkeys(["job", "owner"], "categorical"),
        "opened": "date",
        "status": "target",
    }
    missing = {column["name"]: column["missing"] for column in outcome.json["columns"]}
    assert (missing["weight"], missing["debt"], missing["job"]) == (2, *table[["debt", "job"]].isna().sum())
    assert outcome.json["rows"] == 300 and outcome.json["classes"] == table.status.value_counts().to_dict()
    note, _ = outcome.json["notes"]
    assert "'weight' has 2 cells with words, such as 'refused', read as missing; the first is in row 1." in note


@pytest.mark.parametrize(
    ("name", "first", "kind"),
    [("start_date", 45_000, "ignored"), ("OrderDate", 20240101, "ignored"), ("consolidated", 2e7, "numeric")],
)
def test_whole_numbers_are_dates_only_under_the_name_of_one(name, first, kind):
    assert rf.inspect({name: first + np.arange(40) % 9, "y": [0, 1] * 20}).columns[0].kind == kind


def test_the_encoding_by_hand():
    levels = ["a"] * 594 + ["A "] * 100 + ["b"] * 290 + ["p", "q"] * 5 + [None] * 6
    train = pd.DataFrame({"x": [1.5, 2.5, 8.5, None] * 250, "c": levels})
    encoder = rf.TableEncoder().fit(train)
    names = ["x", "x is missing", "c = b", "c is a rare level", "c is missing"]
    assert encoder.get_feature_names_out().tolist() == names
    new = pd.DataFrame({"c": ["B", "q", None, "never"], "x": [None, 7, 7, 7]})
    with pytest.warns(rf.RocfrontWarning, match="'never', in 1 row. Each is scored as the commonest level, 'a'"):
        encoded = encoder.transform(new)
    assert encoded.tolist() == [[2.5, 1, 1, 0, 0], [7, 0, 0, 1, 0], [7, 0, 0, 0, 1], [7, 0, 0, 0, 0]]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas])
def test_the_encoder_in_a_pipeline_gives_the_commands_rule(frame):
    table = loans()
    X = frame(table.drop(columns="status"))
    pipeline = make_pipeline(rf.TableEncoder(), rf.ParetoClassifier(pos_label="bad")).fit(X, table.status)
    assert -pipeline.decision_function(X) == pytest.approx(rf.fit(table, method="pareto").decision_function(table))
    assert list(rf.TableEncoder().set_output(transform="pandas").fit_transform(X))[:2] == ["income", "debt"]


@parametrize_with_checks([rf.TableEncoder()])
@pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")
def test_the_encoder_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_no_encoding_sees_the_rows_that_it_is_judged_on(monkeypatch):
    table, learn, seen = loans(600, gaps=False), features.learn_encoding, []

    def recording(columns, frame, *details):
        seen.append(set(frame["income"]))
        return learn(columns, frame, *details)

    monkeypatch.setattr(features, "learn_encoding", recording)
    model = rf.fit(table, max_fpr=0.05, method="lda")
    fitting = max(seen, key=len)
    held_out = table[~table.income.isin(fitting)]
    assert len(held_out) == model.certificate.rows and set(held_out.status) == {"good"}
    assert (model.decision_function(held_out) > 0).sum() == model.certificate.allowed_errors
    folds = [fitting - rows for rows in seen if rows != fitting][:5]
    assert all(rows <= fitting for rows in seen) and sum(map(len, folds)) == len(set.union(*folds)) == len(fitting)


def test_a_column_that_gives_the_label_away_is_named():
    table = loans()
    table.insert(0, "written off", np.where(table.status == "bad", table.income, None))
    assert "'written off' all but gives the label away" in run("fit --method lda", write(table)).err
    assert "gives the label away" not in run("fit --method lda data.csv --ignore", "written off").err


def test_rows_without_a_label_are_dropped_and_counted():
    table = loans(300)
    expected = run("fit --method pareto --json", write(table[7:])).json["rule"]["coef"]
    table.loc[:6, "status"] = None
    assert "300, of which 7 had no label" in run("fit --method pareto", write(table)).out
    assert run("fit --method pareto data.csv --json").json["rule"]["coef"] == pytest.approx(expected)


@pytest.mark.parametrize("method", ["pareto", "logistic"])
def test_weights_are_frequencies(method):
    table = loans(300).drop(columns="id")
    table.insert(0, "n", np.random.default_rng(0).integers(0, 4, 300))
    repeated = rf.fit(table.loc[table.index.repeat(table.n)].drop(columns="n"), method=method)
    assert "copies of others" in notes_of(repeated)
    weighted = rf.fit(table, method=method, weight="n", weight_kind="counts")
    assert weighted.decision_function(table) == pytest.approx(repeated.decision_function(table), abs=1e-6)


def test_a_negative_weight_is_refused():
    write(loans(300).assign(age=lambda table: table.age - 21))
    assert "must be a number, 0 or more" in refusal("fit data.csv --weight age --method lda")


def test_one_label_against_the_rest():
    write(loans(400, gaps=False))
    assert "--positive" in refusal("fit data.csv --target job")
    run("fit data.csv --target job --out m.json --minimax --positive", "none yet")
    assert set(run("predict m.json data.csv").table.prediction) == {"none yet", "not none yet"}
    counts = run("evaluate m.json data.csv --json").json
    assert counts["tp"] + counts["fn"] == (loans(400, gaps=False).job == "none yet").sum()


def test_case_and_spaces_in_labels_names_and_levels_change_nothing():
    table = loans(400)
    expected = rf.fit(table, method="lda")
    messy = table.rename(columns=lambda name: f" {name.upper()} ")
    for name in (" JOB ", " STATUS "):
        messy.loc[::5, name] = " " + messy[name].str.upper()
    model = rf.fit(write(messy), target="status", method="lda")
    assert model.positive == "bad" and model.decision_function(table) == pytest.approx(
        expected.decision_function(messy)
    )


@pytest.mark.parametrize(
    ("spelling", "kind"),
    [("{}th Jan 2020", "categorical"), ("Jan-0{}-2020", "categorical"), ("Week 2020-01-0{}", "ignored")],
)
def test_only_plain_spellings_are_taken_for_dates(spelling, kind):
    table = {"wave": [spelling.format(5 + row % 3) for row in range(60)], "y": [0, 1] * 30}
    assert rf.inspect(table).columns[0].kind == kind


@pytest.mark.parametrize("flags", ["", "--basis trees", "--report r.html"])
def test_a_table_in_which_no_column_varies_is_refused(flags):
    assert "No column varies" in refusal(
        f"fit {flags}", write(loans(200)[["status"]].assign(a=1.5, b="x")[["a", "b", "status"]])
    )
