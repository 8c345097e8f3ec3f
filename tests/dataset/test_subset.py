"""--where and --negative give what the table would with its other rows taken out."""

import numpy as np
import pytest

import rocfront as rf
from tests.helpers import fitted, loans, refusal, run, write

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


@pytest.fixture
def table():
    table = loans(900).assign(opened=np.repeat(["2024-01-31 18:00", "2024-02-01 09:00", "2024-03-05 12:00"], 300))
    table.loc[::4, "status"] = "late"
    return table


@pytest.mark.slow
@pytest.mark.parametrize(
    ("where", "chosen"),
    [
        (["job=CLERK", "job = nurse"], "job in ['clerk', 'nurse']"),
        (["job!=clerk", "age>=40"], "job != 'clerk' and age >= 40"),
        (["debt<35%"], "debt < 0.35"),
        (["debt!=", "age>25", "age<=60.0"], "debt == debt and 25 < age <= 60"),
        (["opened<=2024-02-01"], "index < 600"),
    ],
)
def test_a_fit_is_that_of_the_chosen_rows(table, where, chosen, small_batches):
    options = {"target": "status", "positive": "bad", "method": "logistic", "ignore": "opened"}
    model = fitted(write(table), where=where, negative="good", **options)
    clean = fitted(write(table.query(f"({chosen}) and status != 'late'"), "clean.csv"), **options)
    assert model.negative == "good" and model.to_dict()["reading"]["classes"] == clean.to_dict()["reading"]["classes"]
    assert model.to_dict()["rule"]["coef"] == pytest.approx(clean.to_dict()["rule"]["coef"], rel=1e-5)


@pytest.mark.slow
def test_workers_choose_the_same_rows(table, small_batches):
    options = {"target": "status", "positive": "bad", "method": "lda", "where": "age>30", "negative": "good"}
    alone, together = (fitted(write(table), workers=workers, **options).to_dict() for workers in (None, 1))
    assert together["rule"]["coef"] == pytest.approx(alone["rule"]["coef"])


def test_a_model_remembers_its_negatives_and_other_rows_of_its_file_are_new(table):
    run("fit --target status --positive bad --negative good --where age<45 --method lda --out m.json", write(table))
    older = table[table.age >= 45].status.value_counts()
    found = run("evaluate m.json data.csv --where age>=45 --json").json
    assert found["source"] == "held-out" and found["fp"] + found["tn"] + found.get("undecided", 0) == older["good"]
    assert run("evaluate m.json data.csv --json").json["source"] == "training"

    run("certify m.json data.csv --where age>=45 --negative late --negative good --max-fpr 10% --out c.json")
    assert rf.load("c.json").certificate.rows == older["good"] + older["late"]
    assert '"late or good" rows' in " ".join(rf.load("c.json").summary().split())


def test_every_command_that_reads_labels_takes_them(table):
    for command in ("inspect", "markers", "compare --method lda --splits 2"):
        found = run(
            f"{command} --target status --negative good --negative late --where owner=yes --json", write(table)
        ).json
        assert found.get("reading", found)["rows"] == np.count_nonzero(table.owner == "yes")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--where job", "COLUMN=VALUE"),
        ("--where jobs=clerk", "Did you mean 'job'"),
        ("--where job!=clark", "Did you mean 'clerk'"),
        ("--where job>3", "is no number"),
        ("--where age>old", "neither a number"),
        ("--where age>200", "no rows where age > 200"),
        ("--negative god --positive bad", "Did you mean 'good'"),
        ("--negative good", "Name one with --positive"),
        ("--negative bad --positive bad", "is the positive one"),
    ],
)
def test_a_slip_is_refused(table, flags, words):
    assert words in refusal(f"fit --target status {flags}", write(table))


def test_a_message_counts_rows_as_the_file_does(table):
    table.loc[500, ["income", "owner"]] = -1, "yes"
    assert "Row 501," in refusal(
        "fit --target status --positive bad --amount income --max-fpr 5% --where owner=yes", write(table)
    )


def test_conditions_read_a_column_as_the_fit_does(table):
    table = table.assign(
        x=np.float32([0.1, 0.2, 0.3] * 300), gene=["AA", "Aa"] * 450, day=["09/05/2024", "10/04/2024"] * 450
    )
    assert rf.inspect(table, target="status", where="x>0.2").rows == 300
    options = {"target": "status", "positive": "bad", "score": "income", "low_is_positive": True}
    assert fitted(table, where="gene=AA", keep_case="gene", **options).to_dict()["reading"]["rows"] == 450
    assert (
        fitted(table, where="day<2024-05-01", time="day", time_format="dmy", **options).to_dict()["reading"]["rows"]
        == 450
    )


def test_fewer_negatives_do_not_make_a_markers_own_rows_new_and_a_fixed_column_is_no_feature(table):
    run(
        "fit --target status --positive bad --negative good --negative late --score debt --youden --out m.json",
        write(table),
    )
    assert run("evaluate m.json data.csv --negative good --json").json["source"] == "training"
    assert "owner" not in fitted(table, target="status", positive="bad", where="owner=yes", method="lda").columns
