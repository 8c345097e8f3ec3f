"""What particular exports and engines make of particular rules. test_agreement.py compares them all at once."""

import re

import numpy as np
import pandas as pd
import pytest
import sqlglot
from sqlglot import exp

import rocfront as rf
from rocfront.model.exports import dialects
from tests.helpers import assert_exports_agree, fitted, loans, onnx_answers, refusal, run, sensors, write
from tests.model import engines
from tests.model.random_rules import ODD_NAME, WORDS, as_stored, assert_agrees, in_database, random_rule, random_table

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")


@pytest.mark.parametrize(
    "options",
    [{"method": "qda"}, {"basis": "kernel"}, {"normal_only": True, "ignore": "status"}, {"score": "debt"}],
    ids=str,
)
def test_onnx_takes_every_form_of_score(options):
    table = loans(400).assign(grade=lambda rows: pd.cut(rows.age, 3, labels=["low", "mid", "high"]))
    model = fitted(table, target=None if "normal_only" in options else "status", **options)
    expected = model.decision_function(table), model.predict(table)
    assert_agrees(onnx_answers(model.export("onnx"), table).values(), expected, "onnx")


def test_onnx_takes_rows_whose_text_is_all_empty(capped):
    model, table = rf.load(capped), loans(3).assign(job=None, owner=None)
    expected = model.decision_function(table, fill=True), model.predict(table, fill=True)
    assert_agrees(onnx_answers(model.export("onnx", fill=True), table).values(), expected, "onnx")


def test_onnx_takes_no_rows(capped):
    assert not onnx_answers(rf.load(capped).export("onnx"), loans(3)[:0])["score"].size


def test_a_level_matches_in_an_export_only_as_in_predict():
    table = loans(400).replace({"owner": {"yes": "Straße", "no": "New York"}})
    table.loc[::5, "owner"] = "New  York"
    model = fitted(table, target="status", basis="linear")
    new = table[:20].copy()
    new.loc[1::5, "owner"] = "STRASSE"
    assert_exports_agree(model, new)
    assert list(model.predict(new) == "undecided") == list(new.owner == "STRASSE")


def test_a_reason_spells_a_cell_as_its_own_row_does():
    table = loans(400, gaps=False).assign(rate=lambda rows: rows.debt.rank(pct=True).map("{:.1%}".format))
    model = fitted(table[["job", "rate", "status"]], target="status", basis="linear")
    job = max(set(table.job), key=lambda job: model.decision_function({"job": job, "rate": "99%"})[0])
    reasons = model.reasons({"job": [job.upper(), job, job], "rate": ["99%"] * 3}, 2)
    assert set(reasons["adverse_reason_1"]) == {"rate is 99%"}
    assert list(reasons["adverse_reason_2"]) == [f"job is {job.upper()}", f"job is {job}", f"job is {job}"]
    with pytest.warns(rf.RocfrontWarning, match="0.34 for 34%"):
        model.export("sql")


def test_odd_records_are_scored_or_refused_by_name(capped):
    model, record = rf.load(capped), loans(1, gaps=False).to_dict("records")[0]
    assert len(model.predict(dict.fromkeys(record, pd.NA))) == 1 and not len(model.predict([]))
    with pytest.raises(rf.InputError, match="'age' holds lists"):
        model.predict(record | {"age": [1]})


@pytest.mark.slow
def test_mariadb_rings_alarms_reads_lists_and_stops_at_a_word(databases):
    table = sensors(machines=2)
    model = fitted(table, max_alarms="2/day", time="taken", basis="linear")
    found = in_database(databases["mysql"], table[:2000], model.export("sql", dialect="mysql"))
    assert list(found[2]) == model.alarms(table[:2000]).tolist() and sum(found[2]) > 5

    table = loans(300).assign(pair=lambda rows: [f"[{age / 9}, {age % 7}]" for age in rows.age]).drop(columns="age")
    model = fitted(table, target="status", basis="linear")
    sql = model.export("sql", dialect="mysql", fill=True)
    assert "pair" in model.columns
    assert_agrees(
        in_database(databases["mysql"], table, sql), (model.decision_function(table), model.predict(table)), ""
    )
    with pytest.raises(engines.pymysql.Error, match="out of range"):
        in_database(databases["mysql"], table.assign(income="5%"), sql)


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["mysql", "bigquery", "snowflake", "spark", "tsql"])
def test_in_each_dialect_the_query_parses_and_users_text_stays_text(dialect):
    model = fitted(random_table(1), positive="won't\\pay", amount="amount", max_flagged=0.2, basis="spline")
    sql = model.export("sql", dialect=dialect, table="my table", keep=ODD_NAME, probability=True)
    (query,) = sqlglot.parse(sql.replace(r"$\u007B", "${"), read=dialect)  # Older sqlglot leaves that escape as it is.
    texts = {node.this for node in query.find_all(exp.Literal, exp.National)}
    assert {word.lower() for word in WORDS} | {"won't\\pay"} <= texts
    assert query.named_selects == ["score", "prediction", "probability", ODD_NAME]
    assert ODD_NAME in {column.name for column in query.ctes[0].find_all(exp.Column)}
    assert "MATERIALIZED" not in sql and not re.search(r"rocfront: (?!.*cannot)", sql)


def test_a_query_past_a_documented_limit_is_written_with_a_warning(capped, monkeypatch):
    assert not run("export --format sql --dialect bigquery", capped).err
    monkeypatch.setitem(dialects.DIALECTS["bigquery"].limits, dialects.BYTES, 1000)
    found = run("export --format sql --dialect bigquery", capped)
    assert "BigQuery documents a limit of 1,000" in " ".join(found.err.split()) and found.out.startswith("-- Written")


def test_an_onnx_file_replaces_only_its_own_kind(capped):
    for _ in range(2):
        run("export --format onnx --out rule.onnx", capped)
    assert "no onnx export" in refusal("export --format onnx --out", write(loans(5)), capped)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--format onnx --dialect mysql", "--dialect does not apply"),
        ("--format sql --dialect oracle", "bigquery"),
        ("--format sql --prevalence 1%", "--probability"),
    ],
)
def test_options_that_do_not_apply_are_refused(flags, words, capped):
    assert words in refusal(f"export {flags}", capped)


def test_what_onnx_cannot_express_is_refused_by_name():
    with pytest.raises(rf.InputError, match="alarm"):
        fitted(sensors(), max_alarms="2/day", time="taken", basis="linear").export("onnx")
    table = loans(300).assign(note=lambda rows: "paid " + rows.owner + " in time")
    with pytest.raises(rf.InputError, match="text column 'note'"):
        fitted(table, target="status", text="note", basis="linear").export("onnx")


def test_one_record_takes_the_short_path_and_gets_the_tables_reasons(monkeypatch):
    model, table = random_rule(3)
    table = as_stored(random_table(3), "UTC").dropna()[1:30]
    expected = pd.DataFrame(model.reasons(table, 3))
    monkeypatch.setattr("rocfront.api.model.open_for", None)
    found = pd.concat([pd.DataFrame(model.reasons(row, 3)) for row in table.to_dict("records")], ignore_index=True)
    pd.testing.assert_frame_equal(found.astype(object).fillna(""), expected.astype(object).fillna(""))


def test_an_odd_record_is_warned_of_as_in_a_table(capped):
    record = loans(1, gaps=False).to_dict("records")[0] | {"job": "astronaut"}
    with pytest.warns(rf.RocfrontWarning) as warned:
        assert rf.load(capped).predict(record).tolist() == ["undecided"]
    assert any("astronaut" in str(warning.message) for warning in warned)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"cut_off": 0.7}, {"max_fpr": 0.1, "min_tpr": 0.9}, {"low_is_positive": True}])
def test_one_cut_off_is_a_short_query_that_agrees(options, databases):
    rng = np.random.default_rng(0)
    risk = rng.random(600).round(1)
    table = pd.DataFrame({"risk": risk, "label": (rng.random(600) < risk) ^ ("low_is_positive" in options)})
    model, new = (
        fitted(table, score="risk", **options),
        pd.DataFrame({"risk": [*np.arange(11) / 10, None]}, dtype=float),
    )
    expected = model.decision_function(new), model.predict(new)
    assert len(model.export("sql")) < 500
    for dialect, connect in databases.items():
        assert_agrees(in_database(connect, new, model.export("sql", dialect=dialect)), expected, dialect)

    as_text = new.astype(str).astype(object).replace("nan", "NA").fillna("")
    assert_agrees(in_database(databases["sqlite"], as_text, model.export("sql")), expected, "text")
    for dialect in ("postgres", "duckdb"):
        with databases[dialect]() as connection:
            engines.query(connection, new, "SELECT 1")
            connection.execute("ALTER TABLE data ALTER risk TYPE REAL")
            connection.execute("UPDATE data SET risk = COALESCE(risk, 'NaN')")
            assert_agrees(zip(*connection.execute(model.export("sql")).fetchall(), strict=True), expected, "real")


def test_a_schema_may_be_in_a_database(capped):
    assert 'FROM "db"."public"."a.b" AS t' in run("export --format sql --schema db.public --table a.b", capped).out


def test_warehouses_get_arrays_and_doubles_as_their_manuals_ask():
    table = loans(300).assign(pair=np.random.default_rng(0).normal(size=(300, 2)).tolist())
    model = fitted(table, target="status", basis="linear")
    assert set(re.findall(r"\w+\(t.`pair`", model.export("sql", dialect="bigquery"))) == {"TO_JSON_STRING(t.`pair`"}

    marker = fitted(table, target="status", score="debt").export("sql", dialect="snowflake")
    assert 'TO_DOUBLE(TO_VARIANT(t."debt"))' in marker and "VARCHAR" not in marker


def test_a_name_that_spark_would_take_for_a_variable_is_refused(capped):
    assert "${id}" in refusal("export --format sql --dialect spark --keep", "${id}", capped)
