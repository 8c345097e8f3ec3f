"""What the Python functions share: Python's words in messages, labels beside rows, and axes to draw on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.core.deciding.named import NamedObjective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import is_dask, refuse_two_orders
from rocfront.core.ground.errors import InputError
from rocfront.dataset.roles import Roles
from rocfront.options.objectives import objective_keywords, objective_of
from rocfront.options.spelling import as_items, pythonic, respelt_errors
from rocfront.report.progress import showing_progress
from rocfront.tables.names import unnamed
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.dask_frame import as_frame
from rocfront.tables.sources.memory import MemorySource, arrow_column, column_name
from rocfront.tables.table import as_paths

_READING = ("delimiter", "decimal", "encoding", "header", "sheet", "na", "quotes")


@contextmanager
def python_call(progress: bool = False) -> Iterator[None]:
    """Run a job for a Python caller: show progress if asked, and spell the flags in input errors as keywords."""
    with respelt_errors(pythonic), showing_progress(progress):
        yield


def read_options(given: dict[str, Any]) -> ReadOptions:
    """The options for reading a table, from keyword arguments. An unknown keyword raises ``TypeError``."""
    unknown = [name for name in given if name not in _READING]
    if unknown:
        raise TypeError(
            f"Unexpected keyword argument {unknown[0]!r}. The options for reading are {', '.join(_READING)}."
        )
    return ReadOptions.of(**given)


def stated_objective(
    objective: Objective | None, options: dict[str, Any], like: NamedObjective | None = None
) -> Objective | None:
    """``objective``, or the one that keywords such as ``max_fpr`` state. Those are taken out of ``options``."""
    keywords = objective_keywords()
    stated = objective_of(like, **{name: options.pop(name) for name in list(options) if name in keywords})
    if stated is not None and objective is not None:
        raise InputError(f"{objective} and {stated} are two objectives, and a rule can meet one. Give only one.")
    return stated if objective is None else objective


def names(columns: Any, data: Any) -> tuple[str, ...]:
    """One name or several, as a tuple. Numbers stand for the numbered columns of ``data``."""
    return tuple(column_name(data, column) for column in as_items(columns))


def fields_of(kind: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a function's keywords that a dataclass has fields for."""
    return {each.name: given[each.name] for each in fields(kind) if each.name in given}


def labelled(data: Any, y: Any, /, **given: Any) -> tuple[Any, Roles]:
    """The table with its labels, and the roles that some keywords give its columns, by name or by number."""
    roles = Roles.of(partial(column_name, data), **fields_of(Roles, given))
    if y is None:
        return data, roles

    if roles.target is not None or isinstance(y, str) or as_paths(data):
        raise InputError("y holds the labels of rows in memory. To name a column, or with a file, pass target=.")
    if is_dask(data):
        return _with_dask_labels(data, y), replace(roles, target="label")

    refuse_two_orders(data, y)
    data, target = _with_labels(data, y)
    return data, replace(roles, target=target)


def _with_labels(data: Any, y: Any) -> tuple[Any, str]:
    """The table with ``y`` as one more column, and that column's name."""
    y = y.compute() if is_dask(y) else y
    y = np.asarray(y)[:, 0] if np.shape(y)[1:] == (1,) else y
    if len(np.shape(y)) != 1:
        raise InputError(f"y must be a vector; its shape is {np.shape(y)}. For one-hot rows, pass convert_labels(y).")
    source, labels = MemorySource.of(data, ReadOptions()), arrow_column(y if hasattr(y, "dtype") else np.asarray(y))
    if len(labels) != len(source.columns[0]):
        raise InputError(f"There are {len(source.columns[0]):,} rows and {len(labels):,} labels.")
    name = y.name if isinstance(getattr(y, "name", None), str) and y.name else "label"
    if name in source.names:
        name += "_y"
    return pa.table([*source.columns, labels], [*source.names, name]), name


def _with_dask_labels(data: Any, y: Any) -> Any:
    from dask import array

    if hasattr(data, "divisions"):
        if not hasattr(y, "divisions") or "label" in data.columns:
            raise InputError("Make the labels a column of the Dask data frame, and name it with target=.")
        return data.assign(label=y)
    data, y = (a.copy().compute_chunk_sizes() if np.isnan(a.shape[0]) else a for a in (data, array.asarray(y)))
    if y.shape != data.shape[:1]:
        raise InputError(f"There are {data.shape[0]:,} rows and labels of shape {y.shape}.")
    frame = as_frame(data).rename(columns={place: unnamed(place) for place in range(data.shape[1])})
    return frame.assign(label=as_frame(y.rechunk(data.chunks[:1])))


def axes(ax: Any) -> Any:
    """The matplotlib axes given, or those of a new figure if ``ax`` is None."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]
