"""A file that changes while it is scored is refused, and no output is left."""

import os
import zipfile
from pathlib import Path

import pytest

import rocfront as rf
from rocfront.dataset.scoring import Scored
from rocfront.tables import table as tables
from tests.helpers import loans, refusal, write


def saved_as(form):
    """The name to give to ``predict``, and the file that holds the rows."""
    rows, path = loans(600, 1), Path(f"new.{form}")
    if form == "folder":
        path.mkdir()
        rows.to_parquet(path / "part-0.parquet")
        return path, path / "part-0.parquet"
    if form == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("new.csv", rows.to_csv(index=False))
    elif form == "parquet":
        rows.to_parquet(path, row_group_size=100)
    elif form == "xlsx":
        rows.to_excel(path, index=False)
    elif form == "jsonl":
        rows.to_json(path, orient="records", lines=True)
    else:
        write(rows, path)
    return path, path


def cut_short(path):
    os.truncate(path, path.stat().st_size * 3 // 4)


def replaced(path):
    Path("other").write_bytes(path.read_bytes())
    Path("other").replace(path)


def after_first_call(monkeypatch, owner, name, change):
    original, pending = getattr(owner, name), iter([change])

    def then_change(*arguments):
        result = original(*arguments)
        next(pending, lambda: None)()
        return result

    monkeypatch.setattr(owner, name, then_change)


@pytest.mark.parametrize("change", [cut_short, replaced])
@pytest.mark.parametrize("form", ["csv", "csv.gz", "zip", "parquet", "folder", "xlsx", "jsonl"])
def test_predict_refuses_a_file_that_changes(form, change, capped, monkeypatch, small_batches):
    name, path = saved_as(form)
    after_first_call(monkeypatch, Scored, "of", lambda: change(path))
    assert "changed while it was read" in refusal("predict --out decisions.csv", capped, name)


def test_a_change_just_after_the_opening_is_refused_in_python(capped, monkeypatch):
    name, path = saved_as("csv")
    after_first_call(monkeypatch, tables, "open_sources", lambda: cut_short(path))
    with pytest.raises(rf.InputError, match="changed while it was read"):
        rf.load(capped).predict(name)
