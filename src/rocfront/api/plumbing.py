"""What the Python functions share: Python's words in messages, labels beside rows, and axes to draw on."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from rocfront.analysis.roles import Roles
from rocfront.analysis.settings import objective_of
from rocfront.core.arrays import is_dask
from rocfront.core.errors import InputError, RocfrontWarning, boolean
from rocfront.core.objectives import Objective
from rocfront.report.progress import showing_progress
from rocfront.tables.names import unnamed
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.dask_frame import as_frame
from rocfront.tables.sources.memory import MemorySource, arrow_column, column_name
from rocfront.tables.table import as_paths

_READING = ("delimiter", "decimal", "encoding", "header", "sheet", "na")
_FLAG = re.compile(r"(?<![\w'\"-])--([a-z]+(?:-[a-z]+)*)")


def pythonic(message: str) -> str:
    """The keywords here are the command line's flags, so one message serves both."""
    return _FLAG.sub(lambda flag: f"`{flag[1].replace('-', '_')}`", message)


@contextmanager
def job(progress: bool = False) -> Iterator[None]:
    try:
        with showing_progress(progress):
            yield
    except InputError as error:
        error.args = (pythonic(str(error)),)
        raise


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(pythonic(message), RocfrontWarning, stacklevel=3)


def read_options(given: dict[str, Any]) -> ReadOptions:
    if unknown := [name for name in given if name not in _READING]:
        raise TypeError(
            f"Unexpected keyword argument {unknown[0]!r}. The options for reading are {', '.join(_READING)}."
        )
    return ReadOptions.of(**given)


def stated_objective(objective: Objective | None, options: dict[str, Any]) -> Objective | None:
    """``objective``, or the one that keywords such as ``max_fpr`` state. Those are taken out of ``options``."""
    keywords = {name: options.pop(name) for name in signature(objective_of).parameters if name in options}
    boolean("minimax", keywords.get("minimax", False))
    if (stated := objective_of(**keywords)) is not None and objective is not None:
        raise InputError(f"{objective} and {stated} are two objectives, and a rule can meet one. Give only one.")
    return objective or stated


def names(columns: Any, data: Any = None) -> tuple[str, ...]:
    """One name or several, as a tuple. Numbers stand for the numbered columns of ``data``."""
    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    items = () if columns is None else columns if several else [columns]
    return tuple(column_name(data, item) if isinstance(item, Integral) else str(item) for item in items)


def labelled(
    data: Any, y: Any, target: Any, positive: Any = None, categorical: Any = None, ignore: Any = None, **columns: Any
) -> tuple[Any, Roles]:
    """The table with its labels, and the roles of its columns. ``columns`` may name a ``group`` and a ``weight``."""
    one = {role: column_name(data, name) for role, name in (columns | {"target": target}).items() if name is not None}
    many = {"categorical": names(categorical, data), "ignore": names(ignore, data)}
    if y is not None:
        if target is not None or isinstance(y, str) or as_paths(data):
            raise InputError("y holds the labels of rows in memory. To name a column, or with a file, pass target=.")
        data, one["target"] = (_with_dask_labels(data, y), "label") if is_dask(data) else _with_labels(data, y)
    return data, Roles(positive=None if positive is None else str(positive), **one, **many)  # type: ignore[arg-type]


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
    name += "_y" * (name in source.names)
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
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]
