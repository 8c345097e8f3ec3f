import gzip
from pathlib import Path

import openpyxl
import pytest

from rocfront.model import file
from rocfront.tables import limits
from tests.helpers import loans, refusal, write

GOOD = b"a,b,label\n" + b"".join(b"%d.5,2,%c\n" % (i, b"xy"[i % 2]) for i in range(3000))


@pytest.mark.parametrize("batches", ["one", "many"])
@pytest.mark.parametrize(
    ("row", "said"),
    [
        (b"1,2", ["line 3002", "2 cells", "'label'"]),
        (b"1,2,x,9", ["line 3002", "column 4"]),
        (b'1,"2,x', ["line 3002", "column 2", "quote"]),
        (b"inf,2,x", ["line 3002", "'a'", "infinity"]),
        (b'"1,5",2,x', ["line 3002", "'a'", "--decimal"]),
    ],
)
def test_a_bad_row_is_named_by_file_line_and_column(row, said, batches, request):
    if batches == "many":
        request.getfixturevalue("small_batches")
    Path("t.csv").write_bytes(GOOD + row + b"\n1.5,2,y\n1.5,2,x\n")
    message = refusal("fit t.csv --out model.json")
    assert all(words in message for words in ["t.csv", *said]), message


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"a,b\n", "no rows"),
        (bytes(range(256)) * 9, "binary"),
        (gzip.compress(GOOD)[:-40], "cut off"),
        (b"PAR1 and no more", "cut off"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"BZh91AY&SY", "bzip2"),
        (b"@relation r\n@attribute x real\n", "no @data"),
        (b"@relation r\n@attribute x real\n@data\n1,2\n", "line 4"),
    ],
)
def test_a_file_that_is_no_table(content, said):
    Path("t.csv").write_bytes(content)
    message = refusal("fit t.csv")
    assert "t.csv" in message and said in message


def test_a_missing_file_or_column_or_label_suggests_the_nearest(capped):
    write(loans(50).rename(columns={"income": "incomes"}))
    assert "Did you mean 'incomes'?" in refusal("predict", capped, "data.csv")
    assert "Did you mean 'status'?" in refusal("fit data.csv --target statsu")
    assert "Did you mean 'bad'?" in refusal("fit data.csv --positive baad")
    assert "does not exist" in refusal("fit nothing.csv")
    assert "is a folder" in refusal("fit .")


def test_an_option_for_another_format_is_refused():
    assert "--sheet does not apply" in refusal("inspect --sheet 1", write(loans(20)))


def test_too_many_columns_and_too_long_a_cell_or_line():
    Path("wide.csv").write_text(("1.5," * limits.MOST_COLUMNS + "1\n") * 3)
    assert "50,001 columns; the limit is 50,000" in refusal("inspect wide.csv")
    Path("cell.csv").write_bytes(GOOD + b"1,2," + b"x" * (limits.MOST_CELL_CHARACTERS + 1) + b"\n")
    assert "line 3002 has a cell beyond the limit" in refusal("inspect cell.csv")
    Path("line.csv").write_bytes(GOOD + b"1," * limits.MOST_LINE_BYTES)
    assert "line 3002 runs on" in refusal("inspect line.csv")


def test_a_far_cell_in_a_workbook_is_refused_before_it_is_unpacked():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "a", 1
    book.save("far.xlsx")
    assert "the limit is 50,000,000" in refusal("inspect far.xlsx")


@pytest.mark.parametrize("limit", ["MOST_FEATURES", "MOST_RANK"])
def test_too_wide_an_encoding(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 5)
    assert "the limit is 5." in refusal("fit", write(loans(100)))


def test_too_large_a_model_file(capped, monkeypatch):
    monkeypatch.setattr(file, "MOST_BYTES", 1000)
    assert "may have 1,000" in refusal("predict", capped, write(loans(5)))
