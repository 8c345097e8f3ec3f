"""The same fits on a real local cluster, with every socket on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import psutil
import pytest

import rocfront as rf
from rocfront.core.ground.progress import listening
from tests.helpers import ROCFRONT, gaussian_rows, loans, refusal, run, write

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def same(model, other, table):
    assert model.decision_function(table) == pytest.approx(other.decision_function(table), abs=1e-8)


@pytest.mark.parametrize("options", [{"max_fpr": 0.05}, {"method": "logistic"}, {"method": "lda", "basis": "spline"}])
def test_a_cluster_gives_the_model_of_one_process(options, client, small_batches):
    table = loans(6000)
    table[4000:5000].to_parquet("b.parquet", index=False, row_group_size=300)
    files = [write(table[:4000]), "b.parquet", write(table[5000:], "c.csv.gz")]
    same(rf.fit(files, scheduler=client.scheduler.address, **options), rf.fit(files, **options), table)


def test_a_worker_killed_in_the_middle_of_a_fit_changes_nothing(client, small_batches, monkeypatch):
    table, killed = loans(6000), []

    class Killer:
        def track(self, items, task, total):
            for item in items:
                if task == "Fitting to every row" and not killed:
                    killed.append(next(iter(client.run(os.getpid).values())))
                    os.kill(killed[0], signal.SIGKILL)
                yield item

    expected = rf.fit(write(table), method="logistic")
    monkeypatch.setattr("rocfront.api.arguments.showing_progress", lambda shown: listening(Killer()))
    same(rf.fit("data.csv", method="logistic", scheduler=client), expected, table)
    assert killed and killed[0] not in client.run(os.getpid).values()


def test_a_bad_row_on_a_worker_is_the_usual_error(client, small_batches):
    with Path(write(loans(3000))).open("a") as stream:
        stream.write("short,row\n")
    assert "line 3002" in refusal("fit data.csv --out m.json --scheduler", client.scheduler.address)


def test_fit_takes_dask_frames_and_arrays(client):
    table, (X, y) = loans(2000), gaussian_rows()
    with dask.config.set(scheduler=client):
        same(rf.fit(dd.from_pandas(table, npartitions=5), max_fpr=0.05), rf.fit(table, max_fpr=0.05), table)
        same(rf.fit(da.from_array(X, (70, 3)), da.from_array(y, 90), method="lda"), rf.fit(X, y, method="lda"), X)


@pytest.mark.parametrize("kind", [rf.ParetoClassifier, rf.LinearDiscriminant, rf.QuadraticDiscriminant])
@pytest.mark.parametrize("form", ["array", "frame", "filtered"])
def test_moment_estimators_take_dask_collections(kind, form, client):
    X, y = gaussian_rows()
    X, y, weights = X[np.argsort(y)], np.sort(y), np.arange(400) % 3
    if form == "frame":
        X = pd.DataFrame(X, columns=list("abcd"))
        rows, labels = dd.from_pandas(X, npartitions=4), dd.from_pandas(pd.Series(y), npartitions=4)
    else:
        rows, labels = da.from_array(X, (70, 3)), da.from_array(y, 90)
        rows = rows[rows[:, 0] < np.inf] if form == "filtered" else rows
    with dask.config.set(scheduler=client):
        model = kind().fit(rows, labels, weights)
        assert model.decision_function(rows) == pytest.approx(kind().fit(X, y, weights).decision_function(X))


@pytest.mark.parametrize("interrupted", [False, True])
def test_workers_listen_on_loopback_and_end_with_the_command(interrupted):
    command = [*ROCFRONT, "fit", write(loans(2000)), "--method", "pareto", "--json", "--workers", "2"]
    children, addresses = set(), set()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as process:
        parent = psutil.Process(process.pid)
        while not (addresses and len(children) >= 3) and process.poll() is None:
            children |= set(parent.children(recursive=True))
            addresses |= {c.laddr.ip for c in parent.net_connections() if c.status == psutil.CONN_LISTEN}
            time.sleep(0.02)
        if interrupted:
            os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
        out, err = process.communicate()
    assert addresses == {"127.0.0.1"} and b"Traceback" not in err, err.decode()
    alive = psutil.wait_procs(children, timeout=10)[1]
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    assert process.returncode == 130 * interrupted
    if not interrupted:
        expected = run("fit data.csv --method pareto --json").json["rule"]["coef"]
        assert json.loads(out)["rule"]["coef"] == pytest.approx(expected)


def test_without_the_extra_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install '.[dask]'" in refusal("fit --workers 2", write(loans(50)))


def test_an_address_with_no_scheduler_is_refused(monkeypatch):
    monkeypatch.setattr("rocfront.dataset.cluster._PATIENCE_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert "no Dask scheduler" in refusal("fit --scheduler", address, write(loans(50)))
