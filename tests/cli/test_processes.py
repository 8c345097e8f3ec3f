"""Whole processes: what they import, and what they leave when they are stopped."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.helpers import ROCFRONT, loans, refusal, write


def imported(*words):
    log = subprocess.run([sys.executable, "-X", "importtime", *ROCFRONT[1:], *words], capture_output=True, check=True)
    return {line.split("|")[-1].strip() for line in log.stderr.decode().splitlines()}


def test_commands_import_only_what_they_need():
    assert "typer" in (modules := imported("--help")) and "numpy" not in modules
    modules = imported("fit", write(loans(200)), "--method", "pareto")
    assert "pyarrow" in modules and not modules & {"sklearn", "scipy.stats", "matplotlib", "pandas.core", "dask"}


def test_a_closed_pipe_ends_quietly(capped):
    command = [*ROCFRONT, "predict", capped, write(loans(20_000))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"score,prediction\n"
        process.stdout.close()
        assert b"Error" not in process.stderr.read() and process.wait() == 141


def test_a_full_disk_leaves_the_earlier_file_and_no_draft(capped):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    Path("out.csv").write_text("earlier")
    command = [*ROCFRONT, "predict", capped, write(loans(2000)), "--out", "out.csv"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=little_room, check=False)
    assert result.returncode == 2 and "Error: out.csv" in result.stderr and "Traceback" not in result.stderr
    assert Path("out.csv").read_text() == "earlier" and {p.name for p in Path().iterdir()} == {"out.csv", "data.csv"}


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_output_and_no_copy_of_the_input(stop, capped):
    Path("scratch").mkdir()
    command, environment = [*ROCFRONT, "predict", capped, "-", "--out", "out.csv"], {**os.environ, "TMPDIR": "scratch"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as process:
        while process.poll() is None and not list(Path("scratch").glob("*/table")):
            time.sleep(0.05)
        process.send_signal(stop)
        assert process.wait() == 130 and process.stderr.read() == b"Error: Interrupted.\n"
    assert list(Path().rglob("*")) == [Path("scratch")]


@pytest.mark.parametrize("flags", ["", "--out out.csv"])
def test_a_bad_row_deep_in_the_file_leaves_no_output(flags, capped, small_batches):
    with Path(write(loans(5000))).open("a") as stream:
        stream.write("short,row\n")
    assert "line 5002" in refusal(f"predict {flags}", capped, "data.csv")


@pytest.mark.parametrize(("backend", "kept"), [("module://matplotlib_inline.backend_inline", "agg"), ("svg", "svg")])
@pytest.mark.slow
def test_a_report_survives_the_users_backend_and_keeps_one_that_works(backend, kept, capped):
    code = f"import rocfront; rocfront.load({str(capped)!r}).report(); import matplotlib as m; print(m.get_backend())"
    environment = os.environ | {"MPLBACKEND": backend, "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == kept
