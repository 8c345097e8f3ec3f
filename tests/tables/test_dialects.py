"""An ordinary file gives the clean file's result, however it was saved."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pytest

import rocfront as rf
from rocfront.tables.sources import text
from tests.helpers import loans, run, write

WORDS = ["Köln", "São Paulo", "a, b", 'say "hi"', "x;y", "two\nlines", "plain", "o'clock", "a|b"]


def random_table(rng):
    """Names, and columns of floats or words with None for a missing value."""
    n, columns = int(rng.integers(30, 120)), {}
    for j in range(rng.integers(2, 6)):
        numbers = rng.normal(size=n) * 10.0 ** rng.integers(0, 6)
        words = rng.choice(rng.choice(WORDS, 3, replace=False), n)
        kind = 0 if j == 0 else rng.integers(3)
        cells = [numbers.round(2), numbers.round(), words][kind].tolist()
        missing = rng.random(n) < rng.choice([0, 0.1])
        name = f"{['größe', 'count of', 'town'][kind]} {j}"
        columns[name] = np.where(missing, None, np.array(cells, object)).tolist()
    return columns | {"label": rng.choice(["ill", "well"], n).tolist()}


def in_a_random_dialect(columns, rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    delimiter, mark, na = pick(",", ";", "\t", "|"), pick(".", ","), pick("", "NA", "?", "null", "#N/A", "NaN")
    grouped, currency, padding = pick("", "", ","), pick("", "", "", "€"), pick("", "", " ")

    def cell(value):
        if isinstance(value, float):
            value = f"{value:{grouped}.2f}".translate({44: "." if mark == "," else ",", 46: mark}) + currency
        return na if value is None else padding + value

    spare = [""] * pick(0, 0, 2)
    rows = [[*map(cell, row), *spare] for row in zip(*columns.values(), strict=True)]
    for _ in range(pick(0, 0, 3)):
        rows.insert(rng.integers(len(rows)), pick([], [""] * len(rows[-1])))
    titles = pick([], [], [["Export of 2024"], []], [["Patients"] + [""] * (len(columns) - 1)])
    stream, ending = io.StringIO(newline=""), pick("\n", "\r\n", "\r")
    for row in [*titles, [*columns, *spare], *rows]:
        line = io.StringIO()
        csv.writer(line, delimiter=delimiter, quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)).writerow(row)
        stream.write(line.getvalue().removesuffix("\r\n") + ending)
    content = stream.getvalue().removesuffix(pick("", ending))
    return pick(bytes, bytes, gzip.compress)(content.encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(150))
def test_a_table_in_a_random_dialect_reads_back(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(text, "BLOCK_BYTES", int(rng.choice([701, 2**22])))
    columns = random_table(rng)
    Path("table").write_bytes(in_a_random_dialect(columns, rng))
    assert rf.read_table("table").to_pydict() == columns


def read(content, **options):
    Path("table").write_bytes(content.encode() if isinstance(content, str) else content)
    return rf.read_table("table", **options).to_pydict()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,5", "2,25", "-3"], [1.5, 2.25, -3]),
        (["1.234,5", "2.000", "7,1"], [1234.5, 2000, 7.1]),
        (["1,234.5", "2,000", "7.1"], [1234.5, 2000, 7.1]),
        (["1 234,5", "1'000", "7,1"], [1234.5, 1000, 7.1]),
        (["12.5%", "3 %", "100%"], [0.125, 0.03, 1]),
        (["$1,200.50", "($30.00)", "-$5", " $-   "], [1200.5, -30, -5, 0]),
        (["1e-3", "2.5E+2", "+.5"], [0.001, 250, 0.5]),
        (["1.5", "-", "n/a", " ", "2.5", "missing"], [1.5, None, None, None, 2.5, None]),
        (["\N{MINUS SIGN}1.5", "2.5-", "3.5"], [-1.5, -2.5, 3.5]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    assert read("x\tlabel\n" + "".join(f"{cell}\ta\n" for cell in cells))["x"] == pytest.approx(values)


def test_runs_of_spaces_and_no_header():
    expected = {"column_1": [1.5, 22.0, 3.5], "column_2": ["A1", "A2", "A1"], "column_3": [0, 1, 0]}
    assert read("  1.5  A1 0\n 22.0  A2 1\n  3.5  A1 0\n") == expected


@pytest.mark.parametrize(
    "content",
    ["# exported today, site A\nx,y\n1.5,0\n2.5,1\n", "x,y\n-,-\n1.5,0\n2.5,1\n", "# x y\n1.5 0\n2.5 1\n"],
)
def test_comments_and_rules_around_the_header(content):
    assert read(content) == {"x": [1.5, 2.5], "y": [0, 1]}


def test_a_shuffled_index_is_no_feature():
    loans(100).sample(frac=0.7, random_state=0).to_csv("t.csv")
    assert rf.inspect("t.csv").columns[0].kind == "ignored"


def test_repeated_and_blank_names_are_made_distinct():
    assert list(read("a, a ,,a_2\n1.5,2,3,4\n2.5,3,4,6\n")) == ["a", "a_3", "column_3", "a_2"]


def test_the_header_that_r_writes_is_one_name_short():
    assert read('"x" "y"\n"r1" 1.5 "a"\n"r2" 2.5 "b"\n')["x"] == [1.5, 2.5]


def test_a_column_may_turn_from_whole_numbers_to_fractions_or_words_late(small_batches):
    rows = [f"{i % 50},{i % 3},a" for i in range(4000)] + [f"0.5,high{i % 2},b" for i in range(3000)]
    table = read("\n".join(["x,grade,label", *rows]))
    assert table["x"][-1] == 0.5 and set(table["grade"]) == {"0", "1", "2", "high0", "high1"}


def test_an_accent_deep_in_an_ascii_file_is_cp1252(small_batches):
    content = "town,x\n" + "Bonn,1.5\n" * 200_000 + "Köln,2.5\n"
    assert read(content.encode("cp1252"))["town"][-1] == "Köln"
    assert "cp1252" in rf.inspect("table").files[0].details


@pytest.mark.parametrize(
    ("content", "flag", "options", "x"),
    [
        ("x;y\n1,234;a\n2,345;b\n", "decimal", {"decimal": "comma"}, [1.234, 2.345]),
        ("x;y\n1.234;a\n2.345;b\n", "decimal", {"decimal": "comma"}, [1234, 2345]),
        ("x,u;y\na,b;c\na,d;e\n", "delimiter", {"delimiter": "comma"}, ["a", "a"]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, flag, options, x):
    with pytest.raises(rf.InputError, match=flag):
        read(content)
    assert read(content, **options)["x"] == x


def test_options_override_what_is_detected():
    assert read("x,y\n-999,a\n2.5,b\n", na="-999")["x"] == [None, 2.5]
    assert read("x,y\nŁódź,a\nŁódź,b\n".encode("cp1250"), encoding="cp1250")["x"] == ["Łódź"] * 2
    assert list(read("7,3\n1,2\n4,5\n", header=1)) == ["7", "3"]
    assert read("a,b\nc,d\ne,f\n", header="no")["column_1"] == ["a", "c", "e"]
    assert read("x,y\n01,a\n1,b\n", categorical="x")["x"] == ["01", "1"]


def test_standard_input_gives_the_result_of_the_file(capped):
    content = Path(write(loans(50, seed=1))).read_bytes()
    expected = run("predict", capped, "data.csv").out
    assert run("predict", capped, "-", stdin=content).out == expected
    assert run("predict", capped, "-", stdin=gzip.compress(content)).out == expected


@pytest.mark.parametrize("padding", range(4))
def test_utf_8_is_read_wherever_its_characters_fall(padding):
    Path("t.csv").write_text("x" * (1 + padding) + "\n" + "€€\n" * 12_000, "utf-8")
    assert rf.read_table("t.csv").column(0).to_pylist() == ["€€"] * 12_000


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_few_lines_are_not_taken_for_utf_16(encoding):
    Path("t.csv").write_text("price\n£62.3\n£55.6\n", encoding)
    assert rf.read_table("t.csv").to_pydict() == {"price": [62.3, 55.6]}


def test_quotes_are_checked_through_thousands_of_quoted_cells():
    rows = "a,b\n" + '1,"say ""hi"", twice"\n' * 2000
    assert read(rows)["b"] == ['say "hi", twice'] * 2000
    with pytest.raises(rf.InputError, match="line 2002, column 2: a quote opens"):
        read(rows + '2,"open" end\n')
