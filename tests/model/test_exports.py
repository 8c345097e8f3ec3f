"""Each export runs in its real engine, and gives the model's label on every row."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest

import rocfront as rf
from tests.helpers import loans, refusal, run, write
from tests.model import engines

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


@pytest.fixture(scope="module", params=[engines.sqlite, engines.duck, engines.postgresql], ids=lambda f: f.__name__)
def database(request):
    with request.param() as connect:

        def query(*arguments):
            with connect() as connection:
                return engines.query(connection, *arguments)

        yield query


def awkward(seed=0):
    table = loans(700, seed).assign(owner=lambda t: t.owner == "yes", far=lambda t: 1e9 + t.age % 7 * 0.5)
    table.loc[::97, "job"] = [f"rare {i // 2}" for i in range(8)]
    table.loc[3::11, "job"] = "o'clock"
    names = {"income": 'the "income"', "debt": "debt'); DROP TABLE data; --", "age": "score", "far": "far  off "}
    return table.rename(columns=names).replace({"status": {"bad": "won't pay"}})


def with_surprises(table):
    """The training rows, among them the one that set the threshold; and then rows unlike any of them."""
    new = awkward(seed=1)[:60].assign(job=["NURSE ", "astronaut", None, "CAFé"] * 15)
    new.iloc[::4, 1], new.iloc[1::4, 1] = None, 1e7
    return pd.concat([table, new], ignore_index=True)


def agrees(model, table, scores, labels, fill=False):
    assert list(labels) == model.predict(table, fill=fill).tolist()
    assert np.array(scores, float) == pytest.approx(
        model.decision_function(table, fill=fill), rel=1e-7, abs=1e-6, nan_ok=True
    )


@pytest.mark.parametrize("basis", ["linear", "spline"])
@pytest.mark.parametrize("objective", [rf.MaxFPR(0.05), rf.MinTPR(0.9)], ids=str)
def test_sql(basis, objective, database):
    model, table = rf.fit(awkward(), target="status", objective=objective, basis=basis), with_surprises(awkward())
    scores, labels, ids = zip(*database(table, model.export("sql", table='a"b', keep="id"), 'a"b'), strict=True)
    assert list(ids) == table.id.tolist()
    agrees(model, table, scores, labels)
    assert [score is None for score in scores] == [label == "undecided" for label in labels] and None in scores
    agrees(model, table, *zip(*database(table, model.export("sql", fill=True)), strict=True), fill=True)


@pytest.mark.slow
def test_sql_with_more_than_a_thousand_terms(database):
    X = np.random.default_rng(0).integers(-9, 9, size=(30, 1010)) / 4
    table = pd.DataFrame(X).add_prefix("x")
    model = rf.fit(table, np.array(["a", "b"] * 15), method="pareto")
    agrees(model, table, *zip(*database(table, model.export("sql")), strict=True))


def test_sql_knows_numeric_levels_codes_for_gaps_and_nan(database):
    table = loans(gaps=False).assign(age=lambda t: t.age // 20, debt=lambda t: t.debt.where(t.age > 1, -999))
    model = rf.fit(table, categorical="age", na="-999", method="lda")
    table = table.assign(age=table.age.astype(float))
    agrees(model, table, *zip(*database(table, model.export("sql")), strict=True))


def test_codes_that_have_lost_their_zeros_are_the_same_levels(database):
    table = loans().assign(age=lambda t: t.age // 20)
    model = rf.fit(table.assign(age=table.age.map("{:03}".format)), categorical="age", method="lda")
    expected = rf.fit(table, categorical="age", method="lda")
    agrees(expected, table, *zip(*database(table, model.export("sql")), strict=True))


def test_sqlite_takes_imported_blanks_as_gaps_and_refuses_a_missing_column(capped):
    table, model, connection = loans(200), rf.load(capped), sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE data (id, income REAL, debt REAL, age INT, job TEXT, owner TEXT, status)")
    connection.executemany("INSERT INTO data VALUES (?,?,?,?,?,?,?)", table.astype(object).fillna("").values.tolist())
    agrees(model, table, *zip(*connection.execute(model.export("sql")), strict=True))
    connection.execute("ALTER TABLE data RENAME COLUMN income TO pay")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        connection.execute(model.export("sql"))
    connection.close()


@pytest.mark.parametrize("cell", ["5%", "1.250,50 €", "1.250.000", "1 250", "10-20", "90+", "70.3 kg", "refused"])
def test_sqlite_never_scores_text_of_which_it_could_read_only_a_part(capped, cell):
    query, filling = (rf.load(capped).export("sql", fill=fill) for fill in (False, True))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE data (income TEXT, debt REAL, age INT, job TEXT, owner TEXT)")
        rows = [[income] for income in ("1250", " +1250.0 ", "1.25E+3", ".125e4")]
        connection.executemany("INSERT INTO data VALUES (?, 0.3, 40, 'clerk', 'yes')", rows)
        ((score, _),) = {*connection.execute(query), *connection.execute(filling)}
        assert score is not None

        connection.execute("UPDATE data SET income = ?", [cell])
        assert set(connection.execute(query)) == {(None, "undecided")}
        with pytest.raises(sqlite3.OperationalError, match="overflow"):
            connection.execute(filling).fetchall()


SCORE_ROWS = """
import json, runpy, sys
rule = runpy.run_path("rule.py")
json.dump([(rule["score"](row), rule["predict"](row)) for row in json.load(sys.stdin)], sys.stdout)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", ["", "--basis spline", "--basis kernel", "--method qda", "--method lda --basis kernel"]
)
def test_python_needs_only_the_standard_library(flags):
    run(f"fit --target status --max-fpr 5% --out m.json {flags}", write(awkward()))
    run("export m.json --format python --out rule.py")
    table = with_surprises(awkward())
    rows = json.dumps(table.astype(object).where(table.notna(), None).to_dict("records"))
    # Without site-packages, nothing but the standard library can be imported.
    result = subprocess.run(
        [sys.executable, "-IS", "-c", SCORE_ROWS], input=rows.encode(), capture_output=True, check=True
    )
    agrees(rf.load("m.json"), table, *zip(*json.loads(result.stdout), strict=True))


@pytest.mark.parametrize("flags", ["--method qda", "--method lda --basis kernel"])
def test_sql_refuses_the_other_rules(flags):
    run(f"fit --out m.json {flags}", write(loans(100)))
    assert "--format python" in refusal("export m.json --format sql --out score.sql")
    assert "--table does not apply" in refusal("export m.json --format python --table t")
    assert not Path("score.sql").exists()


def test_sql_keeps_the_order_of_many_rows(database):
    model, table = rf.fit(loans()), loans(5000, seed=1)
    agrees(model, table, *zip(*database(table, model.export("sql")), strict=True))


def test_sql_knows_unusual_letters_booleans_and_words(database):
    towns = {"clerk": "İzmir", "nurse": "ΟΔΟΣ"}
    table = loans().replace({"job": towns}).assign(owner=lambda t: (t.owner == "yes") * 1)
    model = rf.fit(table)
    stored = table.assign(owner=table.owner == 1)
    agrees(model, table, *zip(*database(stored, model.export("sql")), strict=True))
    worded = table.assign(income="high")
    assert set(database(worded, model.export("sql"))) == {(None, "undecided")}
    assert set(model.predict(worded)) == {"undecided"}
    with pytest.raises((sqlite3.Error, duckdb.Error, psycopg.Error)):
        database(worded, model.export("sql", fill=True))
