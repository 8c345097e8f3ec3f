"""A function of each partition of a Dask array or data frame, run wherever the user's Dask runs."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from rocfront.core.ground.arrays import is_dask
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import plural

Result = TypeVar("Result")


def each_partition(function: Callable[..., Result], X: Any, *columns: Any) -> list[Result]:
    """``function(rows, *their part of each column)`` for the partitions that have rows. A column may be None."""
    import dask

    if X.ndim != 2:
        raise InputError(f"X must have rows and columns; it has {plural(X.ndim, 'dimension')}.")
    X = X if hasattr(X, "divisions") else X.rechunk({1: -1})
    parts = _parts(X)
    aligned = [_aligned(column, X, parts) for column in columns]
    tasks = [dask.delayed(_unless_empty)(function, *part) for part in zip(parts, *aligned, strict=True)]
    results = [result for found in dask.compute(*tasks) for result in found]
    if not results:
        raise InputError("X has no rows.")
    return results


def _unless_empty(function: Callable[..., Result], rows: Any, *columns: Any) -> list[Result]:
    return [function(rows, *columns)] if len(rows) else []


def _parts(collection: Any) -> list[Any]:
    parts = collection.to_delayed()
    return parts if isinstance(parts, list) else parts.ravel().tolist()


def _cuts(collection: Any) -> str:
    """A key that is equal for collections with the same partitions. It is text, because unknown sizes are NaN."""
    return str(collection.divisions if hasattr(collection, "divisions") else collection.chunks[0])


def _aligned(column: Any, X: Any, parts: list[Any]) -> list[Any]:
    """Split a column into the partitions of ``X``. It is brought into memory only if it is partitioned differently."""
    import dask

    if column is None:
        return [None] * len(parts)
    if is_dask(column) and _cuts(column) == _cuts(X):
        return _parts(column)
    values, lengths = np.asarray(column), dask.compute(*map(dask.delayed(len), parts))
    if values.shape[:1] != (sum(lengths),):
        raise InputError(f"X has {sum(lengths):,} rows, and its labels or weights have the shape {values.shape}.")
    return np.split(values, np.cumsum(lengths)[:-1])
