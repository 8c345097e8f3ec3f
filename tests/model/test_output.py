"""An earlier output is replaced only if it is exactly as it was written."""

import os
from pathlib import Path

import pytest

import rocfront as rf
from tests.helpers import loans, refusal, run, write

EDITS = {
    "a column added": lambda content: content.replace(b"\n", b",checked\n"),
    "a line added": lambda content: content + b"\n",
    "a digit changed": lambda content: content.replace(b"1", b"2", 1),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("card")
    run("fit --basis scorecard", write(loans(300), folder / "data.csv"), "--out", folder / "m.json")
    return folder


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize(
    "command",
    [
        "predict {0}/m.json {0}/data.csv",
        "export {0}/m.json --format scorecard",
        "export {0}/m.json --format sql",
        "export {0}/m.json --format python",
        "fit {0}/data.csv --method lda",
    ],
)
def test_an_edited_output_is_kept_even_if_its_time_is_restored(folder, command, edit):
    command, path = f"{command.format(folder)} --out mine", Path("mine")
    run(command)
    written, edited = path.stat(), EDITS[edit](path.read_bytes())
    path.write_bytes(edited)
    os.utime(path, ns=(written.st_atime_ns, written.st_mtime_ns))
    assert "--force" in refusal(command)
    assert path.read_bytes() == edited

    run(command, "--force")
    run(command)


def test_an_untouched_output_is_replaced_by_other_results_though_it_was_moved(folder):
    run("predict", folder / "m.json", folder / "data.csv", "--out", "first.csv")
    Path("first.csv").rename("moved.csv")
    run("predict", folder / "m.json", write(loans(20, 1)), "--probability", "--out", "moved.csv")
    assert len(Path("moved.csv").read_text().splitlines()) == 21


def test_an_export_replaces_a_copy_of_itself(folder):
    command = ["export --format sql", folder / "m.json"]
    Path("score.sql").write_bytes(run(*command).out.encode())
    run(*command, "--out", "score.sql")


def test_a_copied_model_is_replaced_unless_it_was_edited(capped):
    Path("m.json").write_bytes(capped.read_bytes())
    rf.load(capped).save("m.json")

    Path("m.json").write_text(capped.read_text("utf-8").replace('"bad"', '"late"'), "utf-8")
    with pytest.raises(rf.InputError, match="may have been edited"):
        rf.load(capped).save("m.json")
