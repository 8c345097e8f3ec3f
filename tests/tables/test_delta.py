"""Delta tables, as their makers' library writes them."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import rocfront as rf
from tests.helpers import refusal


def rows():
    return sorted(rf.read_table("t").to_pylist(), key=lambda row: row["x"])


def commit(*actions):
    number = len(list(Path("t/_delta_log").glob("*.json")))
    Path(f"t/_delta_log/{number:020}.json").write_text("\n".join(map(json.dumps, actions)))


def first_file():
    actions = map(json.loads, Path(f"t/_delta_log/{0:020}.json").read_text().splitlines())
    return next(action["add"] for action in actions if "add" in action)


def test_deleted_rows_stay_out_and_partitions_are_columns():
    write_deltalake("t", pa.table({"x": [1.5, 2.5, 3.5], "site": ["a b%", "a b%", None]}), partition_by="site")
    DeltaTable("t").delete("x = 2.5")
    assert rows() == [{"x": 1.5, "site": "a b%"}, {"x": 3.5, "site": None}]
    assert "Delta" in refusal("inspect", next(Path("t").glob("site=a*"))) and "Delta" in refusal("inspect .")


@pytest.mark.parametrize("attempt", range(4))
def test_an_added_column_is_missing_in_earlier_rows_whatever_their_files_are_called(attempt):
    write_deltalake("t", pa.table({"x": [1.5]}))
    write_deltalake("t", pa.table({"x": [2.5], "y": [7.0], "z": ["a"]}), mode="append", schema_mode="merge")
    assert rows() == [{"x": 1.5, "y": None, "z": None}, {"x": 2.5, "y": 7.0, "z": "a"}]


def test_a_checkpoint_stands_for_the_commits_before_it():
    for value in (1.5, 2.5):
        write_deltalake("t", pa.table({"x": [value]}), mode="append")
    DeltaTable("t").create_checkpoint()
    Path(f"t/_delta_log/{0:020}.json").unlink()
    assert rows() == [{"x": 1.5}, {"x": 2.5}]


def test_a_file_may_have_an_absolute_path_on_this_machine_alone():
    write_deltalake("t", pa.table({"x": [1.5]}))
    elsewhere = Path(shutil.copy(Path("t", first_file()["path"]), "a copy.parquet")).resolve()
    commit({"add": first_file() | {"path": elsewhere.as_uri()}})
    assert rows() == [{"x": 1.5}] * 2

    commit({"add": first_file() | {"path": "nowhere://bucket/part.parquet"}})
    assert "elsewhere" in refusal("inspect t")


def test_an_unknown_reader_feature_is_refused_by_name():
    write_deltalake("t", pa.table({"x": [1.5]}))
    features = {"readerFeatures": ["timeTravelPlus"], "writerFeatures": ["timeTravelPlus"]}
    commit({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    assert "timeTravelPlus" in refusal("inspect t")


def test_rows_that_a_deletion_vector_removes_are_never_read():
    write_deltalake("t", pa.table({"x": np.arange(30.0)}), configuration={"delta.enableDeletionVectors": "true"})
    vector = {"storageType": "i", "pathOrInlineDv": "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"}
    removed = {"path": first_file()["path"], "dataChange": True}
    commit(
        {"remove": removed}, {"add": first_file() | {"deletionVector": vector | {"sizeInBytes": 44, "cardinality": 6}}}
    )
    assert "deletion vectors" in refusal("inspect t")


def test_the_missing_extra_is_named(monkeypatch):
    write_deltalake("t", pa.table({"x": [1.5]}))
    monkeypatch.setitem(sys.modules, "deltalake", None)
    assert "rocfront[delta]" in refusal("inspect t")
