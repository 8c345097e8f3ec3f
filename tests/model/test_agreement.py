"""Every copy of some rows, and every export, gives ``predict``'s label on every row and its score to 1e-6."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import special

import rocfront as rf
from tests.helpers import fitted, loans, onnx_answers, write
from tests.model import engines
from tests.model.random_rules import ZONES, as_stored, assert_agrees, in_database, random_rule

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")]


def answers(model, rows, **options):
    return [method(rows, **options) for method in (model.decision_function, model.predict, model.probability)]


def in_python(source, table):
    module, rows = {}, table.astype(object).where(table.notna(), None).to_dict("records")
    exec(source, module)
    return [list(map(module[name], rows)) for name in ("score", "predict", "probability")]


def workbook(table):
    """A spreadsheet has durations, but neither zones nor single precision."""
    cells = as_stored(table, "UTC").assign(waited=table.waited).astype(object)
    book = openpyxl.Workbook()
    for row in [list(table), *cells.where(cells.notna(), None).values.tolist()]:
        book.active.append(row)
    book.save("rows.xlsx")
    return "rows.xlsx"


def copies(table, zone):
    table.to_parquet("rows.parquet")
    table.to_feather("rows.feather")
    as_stored(table, zone).to_json("rows.jsonl", orient="records", lines=True, double_precision=15)
    return {
        "csv": write(table),
        "parquet": "rows.parquet",
        "feather": "rows.feather",
        "json": "rows.jsonl",
        "excel": workbook(table),
        "another zone": table.assign(paid=table.paid.dt.tz_convert(zone)),
    }


@pytest.mark.parametrize("seed", range(20))
def test_every_copy_every_export_and_one_record_give_the_same_answers(seed, databases):
    (model, table), zone = random_rule(seed), ZONES[(seed + 1 + seed // len(ZONES)) % len(ZONES)]
    options = {"fill": seed % 3 == 2}
    expected = answers(model, table, **options)
    assert len(set(expected[1])) >= 2 and {"when", "paid"} <= set(model.columns)

    for name, rows in copies(table, zone).items():
        assert_agrees(answers(model, rows, **options), expected, name)

    stored = as_stored(table, zone)
    for dialect, connect in databases.items():
        sql = model.export("sql", dialect=dialect, probability=True, **options)
        assert_agrees(in_database(connect, stored, sql), expected, dialect)
    assert_agrees(onnx_answers(model.export("onnx", probability=True, **options), stored).values(), expected, "onnx")

    for rows in (table, stored):
        assert_agrees(in_python(model.export("python", probability=True, **options), rows), expected, "python")
    records = stored.astype(object).where(stored.notna(), None).to_dict("records")[:45]
    one_by_one = np.array([answers(model, record, **options) for record in records], object)[..., 0]
    assert_agrees(one_by_one.T, [each[:45] for each in expected], "one record")


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_a_typed_time_gives_the_same_answers_in_any_sessions_zone(dialect, databases):
    model, table = random_rule(0)
    sql = model.export("sql", table="typed")
    with databases[dialect]() as connection:
        engines.query(connection, as_stored(table, "UTC"), "SELECT 1", name="typed")
        connection.execute("ALTER TABLE typed ALTER paid TYPE TIMESTAMPTZ USING CAST(paid AS TIMESTAMPTZ)")
        for zone in ("Asia/Kathmandu", "America/Los_Angeles"):
            connection.execute(f"SET TimeZone = '{zone}'")
            found = zip(*connection.execute(sql).fetchall(), strict=True)
            assert_agrees(found, answers(model, table)[:2], zone)


def wavy(n):
    """A truth that takes hundreds of trees."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 5))
    log_odds = 6 * np.sin(3 * X[:, 0]) * np.sign(X[:, 1] * X[:, 2]) + 3 * np.sin(4 * X[:, 3] * X[:, 4])
    return pd.DataFrame(X).add_prefix("x").assign(label=rng.random(n) < special.expit(log_odds))


@pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")
def test_spark_gives_the_same_answers(capfd):
    lists = loans(300).assign(pair=np.random.default_rng(0).normal(size=(300, 2)).tolist())
    many_trees = fitted(wavy(5000), max_fpr=0.05)
    assert len(many_trees.export("sql")) > 500_000
    cases = [(model, as_stored(table, "UTC")) for model, table in map(random_rule, (1, 2))]
    cases += [(fitted(lists, target="status", basis="linear"), lists), (many_trees, wavy(300))]
    cases += [(fitted(lists, target="status", score="debt", max_fpr=0.2), lists)]
    assert "pair" in cases[2][0].columns

    with engines.spark() as connect:
        for model, table in cases:
            sql = model.export("sql", dialect="spark", keep="row") + "ORDER BY row"
            found = in_database(connect, table.assign(row=range(len(table))), sql)[:2]
            assert_agrees(found, answers(model, table)[:2], "spark")
    assert "Failed to compile" not in capfd.readouterr().err


@pytest.mark.parametrize(("kind", "languages"), [("text", ["sql", "onnx"]), ("vector", ["onnx"])])
def test_words_and_lists_agree_where_they_can_go_and_are_refused_elsewhere(kind, languages):
    table = loans(400).assign(extra=lambda rows: np.random.default_rng(0).normal(size=(400, 2)).tolist())
    if kind == "text":
        table["extra"] = "paid " + table.status.where(table.age % 3 > 0, "x") + " in time"
    model = fitted(table, target="status", basis="linear", text="extra" if kind == "text" else None)
    expected = answers(model, table)
    assert_agrees(answers(model, write(table)), expected, "csv")
    assert_agrees(in_python(model.export("python", probability=True), table), expected, "python")
    for language in languages:
        with pytest.raises(rf.InputError, match="'extra'"):
            model.export(language)
