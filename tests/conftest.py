import pytest
from threadpoolctl import threadpool_limits

from rocfront.core.splitting import reservoir
from rocfront.tables import digests
from rocfront.tables.sources import memory, text
from tests.helpers import loans, run, write


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """The tests run in a process for each core already."""
    with threadpool_limits(1, user_api="blas"):
        yield


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small_batches(monkeypatch):
    """Treat a small table as a large one is treated: in many batches, with a sample that leaves most rows out."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 8192)
    monkeypatch.setattr(memory, "CELLS_PER_CHUNK", 1)
    monkeypatch.setattr(digests, "_BLOCK_BYTES", 8192)
    monkeypatch.setattr(reservoir, "SAMPLE_ROWS", 300)


@pytest.fixture(scope="session")
def capped(tmp_path_factory):
    """The path of a model of ``loans`` with a guaranteed 5% cap."""
    folder = tmp_path_factory.mktemp("capped")
    run("fit --max-fpr 5%", write(loans(3000), folder / "train.csv"), "--out", folder / "model.json")
    return folder / "model.json"
