"""Tables within folders, zips and other containers."""

import struct
import zipfile
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import rocfront as rf
from tests.helpers import loans, refusal, write


def part(name, values):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.table({"x": values}), name)


@pytest.mark.parametrize(("log", "kind"), [(".hoodie/x", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")])
def test_other_tables_with_a_log_are_refused(log, kind):
    part("t/data/a.parquet", [1.5])
    part(f"t/{log}", [0])
    assert kind in refusal("inspect t") and kind in refusal("inspect t/data")


def test_a_folders_parts_are_found_at_any_depth_by_any_name():
    for value, name in enumerate(["a.parquet", "b/c/000000_0", "site=x/d.c000.snappy", "_temporary/e.parquet"]):
        part(f"t/{name}", [value + 0.5])
    Path("t/README").write_text("Three parts.")
    with pytest.warns(rf.RocfrontWarning, match="not Parquet played no part: 1"):
        assert rf.read_table("t").to_pydict() == {"x": [0.5, 1.5, 2.5], "site": [None, None, "x"]}

    Path("t/part-00007").write_text("")
    assert "part-00007 is cut off" in refusal("inspect t")


@pytest.mark.parametrize(
    "names",
    [
        ["licensed_drivers.csv", "LICENSE", "README.md"],
        ["license_plates.txt", "readme.txt"],
        ["./t.csv", "./.DS_Store", "LICENSE-MIT"],
        ["../readme_scores.csv", "README_first.txt"],
    ],
)
def test_a_zips_one_table_may_have_any_name(names):
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr(names[0], "x\n1.5\n2.5\n")
        for other in names[1:]:
            archive.writestr(other, "Words")
    assert rf.read_table("t.zip").to_pydict() == {"x": [1.5, 2.5]}


def test_zstd_may_have_a_skippable_frame_before_each_frame():
    content = Path(write(loans(200))).read_bytes()
    frames = [pa.compress(half, "zstd", asbytes=True) for half in (content[:999], content[999:])]
    Path("t").write_bytes(b"".join(struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame for frame in frames))
    assert rf.read_table("t") == rf.read_table("data.csv")


@pytest.mark.parametrize("writer", ["write_ipc", "write_ipc_stream"])
@pytest.mark.parametrize("compression", ["uncompressed", "lz4"])
def test_feather_is_the_table_that_was_saved(writer, compression):
    table = loans(200)
    getattr(pl.from_pandas(table), writer)("t", compression=compression)
    assert rf.read_table("t") == rf.read_table(table)
    Path("t").write_bytes(Path("t").read_bytes()[:2000])
    assert "cut off" in refusal("inspect t")


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("version", [1, 2])
def test_both_versions_of_feather_from_pandas(version):
    table = loans(100)
    table.astype({"id": object, "job": object, "owner": object, "status": object}).to_feather("t", version=version)
    assert rf.read_table("t") == rf.read_table(table)
