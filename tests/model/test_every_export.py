"""Over random tables and options, every export gives ``predict``'s label on every row, and its score to 1e-6."""

import re
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
import sqlglot
from sqlglot import exp

import rocfront as rf
from rocfront.model.exports import dialects
from rocfront.tables.names import level_key
from tests.helpers import assert_exports_agree, fitted, loans, onnx_answers, refusal, run, sensors, write
from tests.model import engines

pytestmark = pytest.mark.filterwarnings("ignore::rocfront.RocfrontWarning")

WORDS = ["o'clock", "back\\slash", "ends\\", 'say "no"', "Café", "cafe", "50%_", "`tick`", "[x]; --", "a\\'b"]
ODD_NAME = "the \"debt\" `[of]` 'it'"
OBJECTIVES = [{"max_fpr": 0.1}, {"max_fpr": 0.1, "min_tpr": 0.9}, {"max_flagged": 0.2}, {"cost_fn": 3}]
BASES = ["linear", "spline", "scorecard", "trees"]
OTHERS = [
    {},
    {"amount": "amount"},
    {"per": "site", "own_thresholds": True},
    {"log": "amount", "na": "-1"},
    {"keep_case": "word"},
]


@pytest.fixture(scope="module")
def databases():
    with ExitStack() as stack:
        yield {dialect: stack.enter_context(engine()) for engine, dialect in engines.DIALECTS.items()}


def random_table(seed, n=900):
    rng = np.random.default_rng(seed)
    word, shop, card = rng.integers(len(WORDS), size=n), rng.integers(70, size=n), rng.integers(65, size=n)
    when = pd.Timestamp("2023-12-01") + pd.to_timedelta(rng.integers(120 * 1440, size=n), "min")
    table = pd.DataFrame(
        {
            ODD_NAME: rng.normal(size=n),
            "score": np.where(rng.random(n) < 0.05, -999, rng.integers(300, 850, n)),
            "amount": rng.lognormal(3, 1, n).round(2),
            "flag": rng.random(n) < 0.3,
            "word": np.take(WORDS, word).astype(object),
            "shop": [f"S{each}" for each in shop],
            "card": [f"c-{each}" for each in card],
            "when": when.astype(str),
            "site": rng.choice(["north", "South's"], n),
        }
    )
    risk = table[ODD_NAME] + (table.score < 500) + table.flag + word % 3 + shop % 2 + card % 2 + 3 * (when.hour < 6)
    table["label"] = np.where(rng.logistic(size=n) + 5 < risk + 2 * (when.day_of_week == 6), "won't\\pay", "ok")
    for name, variant in {
        "word": 'say  "no".',
        "shop": "\N{FULLWIDTH LATIN CAPITAL LETTER S}7",
        "site": "north.",
    }.items():
        table.loc[table.index[table[name].map(level_key) == level_key(variant)][::3], name] = variant
    for name in rng.choice([ODD_NAME, "amount", "word", "shop", "when"], 2, replace=False):
        table.loc[rng.random(n) < 0.05, name] = None
    table.loc[0, ODD_NAME] = 1e6
    return table


def with_surprises(table):
    new = table[:120].copy()
    new.loc[1::9, "word"], new.loc[2::9, "word"], new.loc[3::9, "shop"] = "astronaut", " O'CLOCK ", "never seen"
    new.loc[4::9, "site"], new.loc[5::9, "amount"], new.loc[6::19, ODD_NAME] = "east", 0.0, -1e7
    for place, name in enumerate([ODD_NAME, "amount", "word", "shop", "when", "site"]):
        new.loc[7 + place :: 23, name] = None
    new.loc[20, "when"], new.loc[21, "when"] = "2024-02-29T23:59:59", "9999-12-31 00:00:00"
    return new.drop(columns="label")


def random_rule(seed):
    """The seeds go through every basis and every other option in turn."""
    options = {"basis": BASES[seed % 4], **OTHERS[seed % 5]}
    options |= OBJECTIVES[0 if "per" in options else np.random.default_rng(seed).integers(4)]
    if options["basis"] == "scorecard":
        options = {name: value for name, value in options.items() if name not in ("amount", "log")}
    table = random_table(seed)
    return fitted(table, positive="won't\\pay", **options), with_surprises(table)


def assert_agrees(found, expected, name):
    scores, labels, *probabilities = found
    assert list(labels) == [str(label) for label in expected[1]], name
    for own, wanted in zip([scores, *probabilities], [expected[0], *expected[2:]], strict=True):
        assert np.array(own, float) == pytest.approx(wanted, rel=1e-9, abs=1e-6, nan_ok=True), name


def in_database(connect, table, sql):
    with connect() as connection:
        return list(zip(*engines.query(connection, table, sql), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_every_export_and_the_short_path_give_predicts_answers(seed, databases):
    model, table = random_rule(seed)
    options = {"fill": seed % 3 == 2}
    expected = [method(table, **options) for method in (model.decision_function, model.predict, model.probability)]
    assert len(set(expected[1])) >= 2

    for dialect, connect in databases.items():
        sql = model.export("sql", dialect=dialect, probability=True, **options)
        assert_agrees(in_database(connect, table, sql), expected, dialect)
    assert_agrees(onnx_answers(model.export("onnx", probability=True, **options), table).values(), expected, "onnx")

    module, rows = {}, table.astype(object).where(table.notna(), None).to_dict("records")
    exec(model.export("python", probability=True, **options), module)
    assert_agrees(
        [
            map(module[name], rows) if name == "predict" else list(map(module[name], rows))
            for name in ("score", "predict", "probability")
        ],
        expected,
        "python",
    )
    methods = model.decision_function, model.predict, model.probability
    assert_agrees(
        [[method(row, **options)[0] for row in rows[:45]] for method in methods],
        [each[:45] for each in expected],
        "one",
    )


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
    (query,) = sqlglot.parse(sql, read=dialect)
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
    table = random_table(3).dropna()[1:30]
    expected = pd.DataFrame(model.reasons(table, 3))
    monkeypatch.setattr("rocfront.api.model.open_for", None)
    found = pd.concat([pd.DataFrame(model.reasons(row, 3)) for row in table.to_dict("records")], ignore_index=True)
    pd.testing.assert_frame_equal(found.astype(object).fillna(""), expected.astype(object).fillna(""))


def test_an_odd_record_is_warned_of_as_in_a_table(capped):
    record = loans(1, gaps=False).to_dict("records")[0] | {"job": "astronaut"}
    with pytest.warns(rf.RocfrontWarning) as warned:
        assert rf.load(capped).predict(record).tolist() == ["undecided"]
    assert any("astronaut" in str(warning.message) for warning in warned)
