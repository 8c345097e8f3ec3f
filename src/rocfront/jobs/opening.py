"""Opening the table of a request."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from rocfront.dataset.cluster import runner_for
from rocfront.dataset.runner import Runner
from rocfront.dataset.scoring import open_for
from rocfront.model.saved_model import SavedModel
from rocfront.options.request import FileOptions, Request
from rocfront.tables.digests import Digests
from rocfront.tables.options import ReadOptions
from rocfront.tables.table import open_table


@contextmanager
def opened(data: Any, request: Request, digests: Digests | None = None, **dask: Any) -> Iterator[Runner]:
    """Open a table to learn from. ``dask`` holds any ``DaskOptions``."""
    options = ReadOptions.of(**request.values_of(FileOptions))
    with open_table(data, options, request.named, digests) as table, runner_for(table, **dask) as runner:
        yield runner


def opened_for(model: SavedModel, data: Any, request: Request) -> AbstractContextManager[Runner]:
    """Open a table of new rows for a model."""
    return open_for(model, data, ReadOptions.of(**request.values_of(FileOptions)))
