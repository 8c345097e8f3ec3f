"""Which lines of text or of a sheet are rows, and what their missing values and letters are."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rocfront as rf
from rocfront.tables.options import ReadOptions
from rocfront.tables.table import ColumnQuery, Part, open_table
from tests.helpers import fitted, loans, refusal, run, write

FORMS = ["t.csv", "t.csv.gz", "t.xlsx"]


def saved(table, name, **keywords):
    (table.to_excel if name.endswith("xlsx") else table.to_csv)(name, index=False, **keywords)
    return name


def missing(data):
    return {column.name: column.missing for column in rf.inspect(data).columns}


def regions(n):
    rng = np.random.default_rng(0)
    region = rng.choice(["NA", "EU", "APAC"], n)
    churn = rng.random(n) < np.where(region == "NA", 0.9, 0.1)
    return pd.DataFrame({"region": region, "spend": rng.normal(size=n).round(3), "churn": churn * 1})


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("column", ["region", "spend"])
def test_na_is_a_level_where_missing_values_are_empty_however_late_they_come(name, column, small_batches):
    table = regions(5600)
    table.loc[5500:, column] = None
    assert missing(saved(table, name))["region"] == table.region.isna().sum()


def test_na_and_a_missing_value_score_apart():
    table = regions(900)
    table.loc[:200, ["region", "churn"]] = None, 0
    model = fitted(write(table), method="lda")
    Path("new.csv").write_text("region,spend\nNA,0.5\n,0.5\n")
    assert model.predict("new.csv").tolist() == ["1", "0"]


@pytest.mark.parametrize("name", FORMS)
def test_na_is_a_missing_value_where_it_stands_among_numbers_too(name):
    table = loans(300).assign(remark=["", "late", "early"] * 100)
    found = missing(saved(table, name, na_rep="NA"))
    assert (found["job"], found["debt"]) == tuple(table[["job", "debt"]].isna().sum())


def test_an_empty_column_and_blank_rows_are_no_empty_missing_values():
    Path("t.csv").write_text("kind,note,x\n" + "a,,1.5\nNA,,2.5\n,,\nb,,3.5\n" * 20)
    assert missing("t.csv")["kind"] == 20


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(
    "units",
    [
        {"income": "EUR"},
        {"age": "(years)"},
        {"id": "Units", "debt": "%"},
        {"job": "kind", "age": "yr"},
        {"income": "1000 EUR", "debt": "%", "age": "years"},
    ],
)
def test_a_row_of_units_is_skipped_though_most_of_it_is_blank(name, units):
    table = loans(60)
    reading = rf.inspect(saved(pd.concat([pd.DataFrame([units], columns=table.columns), table]), name))
    assert reading.rows == 60 and "header takes 2" in " ".join(reading.notes) and not reading.warnings


def test_a_first_row_with_a_stray_word_is_a_row():
    table = loans(60).astype(object)
    table.loc[0, ["income", "debt", "age"]] = "refused", None, None
    assert rf.inspect(write(table)).rows == rf.inspect(write(table[["id", "income", "debt"]])).rows == 60


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("word", [None, "Alle"])
def test_a_last_row_of_sums_is_skipped_without_the_word(name, word, small_batches, capped):
    table = loans(700)
    sums = {"id": word, "income": round(table.income.sum()), "debt": table.debt.mean(), "age": table.age.sum()}
    saved(pd.concat([table, pd.DataFrame([{}, sums])]), name)
    reading = rf.inspect(name)
    assert reading.rows == 700 and "totals was skipped" in " ".join(reading.notes)
    assert len(run("predict", capped, name).table) == 700


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(
    "names", [["Total", "Average"], ["Mean", "Total"], ["Total", None, "Source: the ledger"], ["Sum", "Min", "Max"]]
)
def test_statistics_and_notes_beside_the_totals_are_skipped_too(name, names):
    table = loans(60)
    footer = [{"id": word, "income": 5.5} if word and ":" not in word else {"id": word} for word in names]
    reading = rf.inspect(saved(pd.concat([table, pd.DataFrame(footer)]), name))
    assert reading.rows == 60 and "totals was skipped" in " ".join(reading.notes)


def test_a_level_or_a_name_that_is_a_statistics_word_is_a_row():
    rows = "name,x,kind\n" + "Ann,1.5,a\nBo,2.5,b\n" * 15
    Path("t.csv").write_text(rows + "Max,3.5,a\nTotal,63.5,\n")
    assert rf.inspect("t.csv").rows == 31
    Path("t.csv").write_text(rows + "Average,3.5,\n")
    assert rf.inspect("t.csv").rows == 31


def test_sums_are_found_by_the_worker_that_has_the_last_span(small_batches):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 999, (20_000, 3)), columns=list("abc"))
    with open_table(write(pd.concat([table, table.sum().to_frame().T])), ReadOptions()) as opened:
        (source,) = opened.sources
        parts = [Part(source, 0, span) for span in source.spans()]
        assert len(parts) > 1 and sum(len(b) for part in parts for b in part.batches(ColumnQuery(("a",)))) == 20_000


@pytest.mark.parametrize("name", FORMS)
def test_a_last_row_that_is_only_large_is_a_row(name):
    table = loans(100)
    large = {"income": 2 * table.income.sum(), "age": 2 * table.age.sum()}
    assert rf.inspect(saved(pd.concat([table, pd.DataFrame([large])]), name)).rows == 101
    assert rf.inspect(saved(pd.DataFrame({"x": [1, 2, 3, 6], "y": [0, 1, 0, 1]}), name)).rows == 4


@pytest.mark.parametrize("name", FORMS)
def test_predict_answers_an_empty_row_in_its_place(name, capped):
    table = loans(40).astype(object)
    table.loc[[0, 17, 18]] = None
    answers = run("predict --keep id", capped, saved(table, name)).table
    assert answers.id.fillna("").tolist() == table.id.fillna("").tolist()
    assert answers.prediction[[0, 17, 18]].tolist() == ["undecided"] * 3
    assert rf.inspect(name).rows == 37


def test_evaluate_counts_no_blank_row_as_a_case(capped):
    table = loans(200, seed=1).astype(object)
    clean = run("evaluate --json", capped, write(table)).json
    blank = pd.DataFrame([{}] * 50, columns=table.columns)
    padded = run("evaluate --json", capped, write(pd.concat([table, blank]))).json
    assert padded["rows"] == clean["rows"] == 200


@pytest.mark.parametrize("column", ["id", "job", "status"])
@pytest.mark.parametrize("strays", [['"', '"'], ['"big', 'disk 5"'], ['"big" one', '"']])
@pytest.mark.parametrize("rows", [[0, 1], [10, 500], [598, 599], range(600)])
def test_a_stray_quote_among_tabs_is_a_character(column, strays, rows, capped, small_batches):
    table = loans(600, gaps=False)
    table.loc[rows, column] = np.resize(strays, len(rows))
    table.to_csv("t.txt", sep="\t", index=False, quoting=csv.QUOTE_NONE, quotechar="'")
    assert run("predict --keep", column, capped, "t.txt").table[column].tolist() == table[column].tolist()


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("cell", ["1 High St\nLeeds", 'a "b"\n', "a\tb", '"a"'])
def test_cells_that_are_properly_quoted_among_tabs_stay_whole(place, cell, small_batches):
    table = pd.DataFrame({"x": np.arange(2000) / 4, "y": np.arange(2000) % 7})
    table.insert(place, "address", cell)
    table.to_csv("t.txt", sep="\t", index=False)
    assert rf.read_table("t.txt")["address"].to_pylist() == [cell.strip()] * 2000


@pytest.mark.parametrize("delimiter", [",", "|"])
@pytest.mark.parametrize("column", ["id", "job", "status"])
@pytest.mark.parametrize("strays", [('"', '"'), ('"big', 'disk 5"')])
def test_stray_quotes_swallow_no_rows(delimiter, column, strays, capped):
    table = loans(30)
    table.loc[[10, 11], column] = strays
    table.to_csv("t.txt", sep=delimiter, index=False, quoting=csv.QUOTE_NONE, quotechar="'")
    assert "line 12" in (message := refusal("predict", capped, "t.txt")) and "--quotes none" in message
    assert len(run("predict --quotes none", capped, "t.txt").table) == 30


def test_a_cell_of_several_lines_with_a_comma_is_one_cell():
    table = pd.DataFrame({"x": [1.5, 2.5, 3.5], "address": ["1 High St,\nLeeds", "York", "Hull"]})
    assert rf.read_table(write(table))["address"].to_pylist() == table.address.tolist()


@pytest.mark.parametrize(("encoding", "town"), [("cp1250", "Kraków Łódź"), ("mac-roman", "Zürich Café")])
def test_another_code_page_is_read_one_way_and_named(encoding, town, small_batches):
    Path("t.csv").write_text("town,x\n" + (f"{town},1.5\n" + "Bonn,2.5\n" * 900) * 9, encoding)
    assert len(set(rf.read_table("t.csv")["town"].to_pylist())) == 2
    assert "cp1252" in run("inspect t.csv").out
    assert rf.read_table("t.csv", encoding=encoding)["town"][0].as_py() == town


def test_text_that_changes_its_encoding_is_refused(small_batches):
    Path("t.csv").write_bytes(("town,x\n" + "Köln,1.5\n" * 150_000).encode() + "Köln,2.5\n".encode("cp1252"))
    assert "--encoding" in refusal("inspect t.csv")


@pytest.mark.parametrize("level", ["a\r=1+1", "a\n=1+1", "a;=1+1", "a\t=1+1", "=1+1"])
def test_no_level_of_a_scorecard_becomes_a_formula(level):
    table = loans(900).replace({"none yet": level})
    card = fitted(table, basis="scorecard", columns=["job"]).export("scorecard")
    rows = list(csv.reader(io.StringIO(card, newline="")))
    assert len({len(row) for row in rows}) == 1 and any(level in row[1] for row in rows)
    assert not any(cell.startswith("=") for row in rows for cell in row)
    assert level.startswith("=") or f'{level}"' in card
