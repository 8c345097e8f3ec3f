import datetime
import decimal
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import rocfront as rf
from tests.helpers import loans, refusal, run, write


def workbook(name, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


def as_rows(table):
    return [list(table), *table.astype(object).where(table.notna(), None).values.tolist()]


def as_arff(table):
    kinds = {"id": "string", "job": "{clerk, Café, nurse, 'none yet'}", "owner": "{yes,no}", "status": "{good,bad}"}
    lines = ["% Loans", "@RELATION loans", *(f"@attribute '{name}' {kinds.get(name, 'numeric')}" for name in table)]
    rows = (",".join("?" if cell is None else repr(cell) for cell in row) for row in as_rows(table)[1:])
    Path("data.arff").write_text("\n".join([*lines, "@data", *rows]), encoding="utf-8")
    return "data.arff"


FORMS = {
    "parquet": lambda table: table.to_parquet("data.parquet", row_group_size=70) or "data.parquet",
    "gzip": lambda table: write(table, "data.csv.gz"),
    "xlsx": lambda table: workbook("data.xlsx", Notes=[["About"]], Loans=[["Loans"], [], *as_rows(table)]),
    "arff": as_arff,
    "pandas": lambda table: table,
    "categories": lambda table: table.astype({"job": "category", "age": "Int64"}),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "records": lambda table: table.to_dict("records"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_model_of_the_csv(form):
    table = loans(300)
    expected, data = rf.fit(write(table), method="pareto"), FORMS[form](table)
    model = rf.fit(data, method="pareto")
    assert model.decision_function(data) == pytest.approx(expected.decision_function("data.csv"), abs=1e-9)


def test_the_largest_sheet_is_read_and_named():
    workbook("book.xlsx", Small=[["a", "b"], [1, 2]], Large=as_rows(loans(20)))
    assert "sheet 'Large' (the largest)" in run("inspect book.xlsx").out
    run("fit book.xlsx --method lda --out m.json")
    assert "sheet 'Large' (the largest)" in run("predict m.json book.xlsx").err
    assert rf.read_table("book.xlsx", sheet="small").to_pydict() == {"a": [1], "b": [2]}
    assert "Did you mean 'Large'?" in refusal("inspect book.xlsx --sheet Lrge")


def test_late_text_in_a_sheet_is_counted_and_not_lost():
    workbook("book.xlsx", Data=[["x", "y"], *([i + 0.125, "ab"[i % 2]] for i in range(1500)), ["broken", "a"]])
    with pytest.warns(rf.RocfrontWarning, match="'broken', read as missing; the first is in row 1,501"):
        assert rf.read_table("book.xlsx")["x"].to_pylist()[-2:] == [1499.125, None]


def test_sparse_arff_leaves_out_zeros_and_first_levels():
    Path("t").write_text("@relation r\n@attribute x real\n@attribute c {a,'b c'}\n@data\n{0 1.5}\n{1 'b c'}\n")
    assert rf.read_table("t").to_pydict() == {"x": [1.5, 0], "c": ["a", "b c"]}


def test_typed_columns_of_parquet():
    columns = {
        "price": [decimal.Decimal("0.10"), decimal.Decimal("2.35"), None],
        "day": [datetime.date(2024, 1, day) for day in (1, 2, 3)],
        "blob": [b"\xff", b"\xfe", None],
        "flag": [True, None, False],
        "x": pa.array([1.5, float("nan"), 2], pa.float32()),
    }
    parquet.write_table(pa.table(columns), "t")
    found = {column.name: (column.kind, column.missing) for column in rf.inspect("t", target="flag").columns}
    assert [found[name][0] for name in columns] == ["numeric", "date", "ignored", "target", "numeric"]
    assert found["x"][1] == 1 and rf.read_table("t")["price"].to_pylist() == [0.1, 2.35, None]


def test_files_of_different_forms_and_column_orders_are_one_table():
    table = loans(400)
    write(table[:150])
    write(table[:0], "none.csv")
    table[150:][table.columns[::-1]].to_parquet("rest.parquet", index=False)
    parts, whole = rf.fit(["data.csv", "none.csv", "rest.parquet"], method="lda"), rf.fit(table, method="lda")
    assert parts.decision_function(table) == pytest.approx(whole.decision_function(table))


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_a_table_without_rows_is_scored_as_no_rows_and_cannot_be_fitted(form, capped):
    empty = pd.DataFrame(loans(3)[:0])
    name = write(empty) if form == "csv" else FORMS[form](empty)
    assert run("predict", capped, name).out == "score,prediction\n"
    assert "no rows" in refusal("fit", name) and "no rows" in refusal("evaluate", capped, name)
