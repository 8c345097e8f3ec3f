"""A file that cannot be read or written is refused early, for its true cause."""

import errno
import json
import os
import tempfile
import tracemalloc
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from rocfront.tables import limits
from tests.helpers import fitted, loans, refusal, run

ROWS = "".join(f"{i / 7:.2f},{i % 11}.5,{'ab'[i % 3 % 2]},{i % 2}\n" for i in range(100))


@pytest.mark.parametrize(
    "units",
    [
        "°C,m/s,-,-",
        "-,%,-,-",
        "-,-,-,-",
        "-,-,,",
        "mg/dL,-,,",
        "\N{EN DASH},kg,\N{EN DASH},\N{EN DASH}",
        "[-],[-],[-],[-]",
    ],
)
@pytest.mark.parametrize("rows", [ROWS, ROWS.replace(",b,", ",-,")], ids=["words", "a level that is a dash"])
def test_a_row_of_units_with_dashes_is_skipped(units, rows):
    Path("data.csv").write_text(f"heat,speed,kind,label\n{units}\n{rows}", "utf-8")
    assert run("inspect data.csv --json").json["rows"] == 100


@pytest.mark.parametrize("before", [1, 3000])
def test_the_line_of_a_nul_is_named(before):
    Path("data.csv").write_text(f"heat,speed,kind,label\n{ROWS * before}1,2,a\0b,1\n{ROWS}")
    assert f"line {100 * before + 2} holds a zero byte" in refusal("inspect data.csv")


def test_records_that_each_have_a_new_key_are_refused_in_little_memory():
    Path("data.jsonl").write_text("".join(json.dumps({"x": row, f"key {row}": 1}) + "\n" for row in range(20_000)))
    tracemalloc.start()
    message = refusal("fit data.jsonl --columns x")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert f"the limit is {limits.MOST_ABSENT_FIELDS:,}" in message and peak < 50e6


def test_a_key_that_one_record_has_is_no_feature():
    records = [{"x": row / 7, "label": row % 3 == 0, f"key {row}": 1} for row in range(200)]
    assert fitted(records, target="label", basis="linear").columns == ["x"]


@pytest.mark.parametrize("error", [pa.ArrowMemoryError("malloc of size 64 failed"), OSError("std::bad_alloc")])
def test_a_lack_of_memory_is_no_damage(error, monkeypatch):
    loans(50).to_parquet("data.parquet")

    def failing(*_, **__):
        raise error

    monkeypatch.setattr(parquet.ParquetFile, "iter_batches", failing)
    assert "not enough memory" in refusal("inspect data.parquet")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It takes a device that is always full.")
def test_a_full_temporary_folder_is_named(monkeypatch):
    loans(50).to_csv("data.csv.zip", index=False)
    usual = Path.open
    monkeypatch.setattr(Path, "open", lambda path, *mode: usual(Path("/dev/full") if mode == ("wb",) else path, *mode))
    assert f"temporary folder {tempfile.gettempdir()} has no room" in refusal("inspect data.csv.zip")


def test_an_output_that_cannot_be_written_is_refused_before_the_table_is_read(monkeypatch):
    def read_only(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)
    Path("empty.csv").touch()
    assert "Cannot write model.json" in refusal("fit empty.csv --out model.json")
