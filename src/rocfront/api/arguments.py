"""What the Python functions share: Python's words in messages, labels beside rows, and axes to draw on."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from inspect import Parameter
from typing import Any, ParamSpec, Protocol, TypeVar, cast, get_args, get_type_hints

import numpy as np
import pyarrow as pa

from rocfront.core.ground.arrays import is_dask, refuse_two_orders
from rocfront.core.ground.errors import InputError
from rocfront.options.declaration import options_of
from rocfront.options.objectives import objective_keywords, objective_of
from rocfront.options.request import FileOptions, Request, refuse_unknown
from rocfront.options.spelling import as_items, pythonic, respelt_errors
from rocfront.report.progress import showing_progress
from rocfront.tables.names import unnamed
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.dask_frame import as_frame
from rocfront.tables.sources.memory import MemorySource, arrow_column, column_name
from rocfront.tables.table import as_paths

Keywords = ParamSpec("Keywords")
Result = TypeVar("Result", covariant=True)


@contextmanager
def python_call(progress: bool = False) -> Iterator[None]:
    """Run a job for a Python caller: show progress if asked, and spell the flags in input errors as keywords."""
    with respelt_errors(pythonic), showing_progress(progress):
        yield


def read_options(given: Mapping[str, Any]) -> ReadOptions:
    """The options for reading a table, from keyword arguments. Any other keyword raises ``TypeError``."""
    refuse_unknown(given, FileOptions)
    return ReadOptions.of(**given)


def names(columns: Any, data: Any) -> tuple[str, ...]:
    """One name or several, as a tuple. Numbers stand for the numbered columns of ``data``."""
    return tuple(column_name(data, column) for column in as_items(columns))


def given_to(arguments: Mapping[str, Any], *own: str, groups: tuple[type, ...] = (FileOptions,)) -> dict[str, Any]:
    """Pick the options of a request from a function's ``arguments``, leaving out its ``own``.

    Its ``**reading`` may hold only options of the ``groups``.
    """
    refuse_unknown(arguments["reading"], *groups)
    return {name: value for name, value in arguments.items() if name not in (*own, "reading")} | arguments["reading"]


def requested(data: Any, y: Any, given: Mapping[str, Any]) -> tuple[Any, Request]:
    """Parse the keywords of a call, which may name columns by number, and add any labels ``y`` to the table."""
    keywords = dict(given)
    registered = {
        name: keywords.pop(name) for name in objective_keywords() - options_of(Request).keys() if name in given
    }
    if registered:  # They state an objective that was added to OBJECTIVES, and has no flag.
        keywords["objective"] = objective_of(**registered)

    request = Request.of(keywords, partial(column_name, data))
    if y is None:
        return data, request

    if request.column("target") is not None or isinstance(y, str) or as_paths(data):
        raise InputError("y holds the labels of rows in memory. To name a column, or with a file, pass target=.")
    if is_dask(data):
        return _with_dask_labels(data, y), replace(request, target="label")

    refuse_two_orders(data, y)
    data, target = _with_labels(data, y)
    return data, replace(request, target=target)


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


class TakesKeywords(Protocol[Keywords, Result]):
    """A function of a table, optional labels and some keywords, as type checkers and editors see it."""

    def __call__(self, data: Any, y: Any = None, *_: Keywords.args, **keywords: Keywords.kwargs) -> Result:
        """Run the function."""


def with_keywords_of(
    options: Callable[Keywords, Any],
) -> Callable[[Callable[..., Result]], TakesKeywords[Keywords, Result]]:
    """Show the fields of a dataclass of options in the signature and the docstring of a function of ``**keywords``."""

    def declare(function: Callable[..., Result]) -> Any:
        *positional, others = inspect.signature(function).parameters.values()
        parameters, descriptions, types = [], [], get_type_hints(options, include_extras=True)
        for keyword, option in options_of(cast(type, options)).items():
            default = False if option.typed is bool else None
            kind = get_args(types[keyword])[0]
            parameters.append(Parameter(keyword, Parameter.KEYWORD_ONLY, default=default, annotation=kind))
            several = "It takes a mapping from columns." if option.columns == "keys" else "May be a list."
            descriptions.append(f"{keyword}\n    {pythonic(option.help).replace('May be repeated.', several)}")

        vars(function)["__signature__"] = inspect.Signature([*positional, *parameters, others])
        function.__doc__ = (inspect.getdoc(function) or "").replace("{keywords}", "\n".join(descriptions))
        return function

    return declare
