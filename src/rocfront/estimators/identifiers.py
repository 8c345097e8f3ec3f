"""What the estimators do about the columns of a data frame that identify people or records."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from rocfront.core.ground.arrays import Array, Bools, Floats, refuse_two_orders
from rocfront.core.ground.errors import InputError, one_of
from rocfront.infer.clusters import cluster_of
from rocfront.infer.identifiers import RECORD_NUMBERS, ROW_NUMBERS, end_of_record_numbers, why_no_measurement
from rocfront.tables.names import level_key
from rocfront.tables.sources.memory import arrow_column

_ROWS_TO_TRY = 2000

_handed_on: ContextVar[tuple[Any, ArrayLike] | None] = ContextVar("handed_on", default=None)
"""The labels that ``TableEncoder`` last saw with clusters, and those clusters.

A pipeline gives each step new features, but the very same labels. So they are all that can carry the clusters, which
the encoder leaves out of the features, to a classifier at the end.
"""


def hand_on(y: Any, groups: ArrayLike | None) -> None:
    """Keep the clusters of the rows whose labels are the object ``y``, for a later step of the pipeline."""
    _handed_on.set(None if y is None or groups is None else (y, groups))


def given_or_handed_on(y: Any, groups: ArrayLike | None) -> ArrayLike | None:
    """``groups`` if there are any; or else those that an earlier step of the pipeline found for the labels ``y``."""
    earlier = _handed_on.get()
    return earlier[1] if groups is None and earlier is not None and earlier[0] is y else groups


def groups_of(
    X: Any, groups: ArrayLike | None, codes: Array | None = None, features: Collection[str] = ()
) -> tuple[ArrayLike | None, str | None]:
    """``groups`` as given; or by default a data frame's repeated people; and the name of any column that holds them.

    That column is found as in a table, with the ``codes`` of the labels as evidence. It is none of the ``features``.
    """
    if isinstance(groups, str):
        one_of("groups", groups, ["none"])
        return None, None
    if groups is not None:
        refuse_two_orders(X, groups, "groups")
        name = getattr(groups, "name", None)
        is_a_column = name in _names(X) and name not in features and np.array_equal(X[name], groups)
        return groups, name if is_a_column else None

    columns = {name: cells for name in _names(X) if (cells := _cells(X[name])) is not None}
    labels = None if codes is None else pa.array(codes)
    guess = cluster_of(columns, [name for name in columns if name not in features], columns, labels)
    return (None, None) if guess is None else (_keys(X[guess.value]), guess.value)


def record_numbers_in(X: Any) -> list[Any]:
    """The columns of a data frame that only number its rows. A lone one may be a dose or a time, as in a table."""
    columns = _whole_columns(X) if len(getattr(X, "columns", ())) > 1 else {}
    return [name for name, numbers in columns.items() if _are_record_numbers(numbers)]


def ends_of_numberings(X: Any, settled: Collection[Any]) -> dict[Any, float]:
    """The bounds of a frame's columns that may hold thinly scattered record numbers, but for those ``settled``."""
    ends = {name: end_of_record_numbers(numbers) for name, numbers in _whole_columns(X).items() if name not in settled}
    return {name: end for name, end in ends.items() if end is not None}


def refuse_next_numbers(X: Any, ends: Mapping[Any, float]) -> None:
    """Refuse a frame whose rows mostly lie beyond one of those bounds. An estimator cannot leave them undecided."""
    for name, end in ends.items():
        numbers = _numbers(X[name]) if name in getattr(X, "columns", ()) else None
        if numbers is not None and 2 * np.count_nonzero(numbers > end) > len(numbers):
            raise InputError(
                f"Most values of {name!r} are above {end:.15g}, where training's stopped abruptly, as record numbers "
                "do. Fit again without that column; or, if it is a measurement, fit to an array."
            )


def deciding_columns(X: Any, names: Collection[Any], flags: Callable[[Any], Bools]) -> list[Any]:
    """Those of a frame's columns of identifiers whose next numbers would change the rows that a rule ``flags``."""
    numeric = {name: numbers for name in names if (numbers := _numbers(X[name])) is not None}
    if not numeric:
        return []

    some = slice(None, None, len(X) // _ROWS_TO_TRY + 1)
    as_they_are, deciding = flags(X[some]), []
    for name, numbers in numeric.items():
        span = np.nanmax(numbers) - np.nanmin(numbers) + 1
        if (flags(_with_column(X[some], name, numbers[some] + span)) != as_they_are).any():
            deciding.append(name)
    return deciding


def with_zeros(X: Any, names: Collection[Any]) -> Any:
    """A data frame with 0 in every row of some columns, from which nothing can then be learnt."""
    for name in names:
        if name not in getattr(X, "columns", ()):
            raise InputError(f"X must be a data frame with the column {name!r}, as it was in training.")
        X = _with_column(X, name, np.zeros(len(X), int))
    return X


def _with_column(X: Any, name: Any, cells: Array) -> Any:
    if hasattr(X, "with_columns"):  # A polars frame has already loaded its library.
        import polars

        return X.with_columns(polars.Series(name, cells))
    changed = X.copy()
    changed[name] = cells
    return changed


def _names(X: Any) -> list[str]:
    return [name for name in getattr(X, "columns", ()) if isinstance(name, str)]


def _numbers(values: Any) -> Floats | None:
    """A frame's column as floats, if it holds numbers in any type."""
    array = np.asarray(values)
    if array.dtype == object and array.ndim == 1 and not any(isinstance(cell, str) for cell in array[:_ROWS_TO_TRY]):
        with suppress(TypeError, ValueError):
            return array.astype(float)
    return array.astype(float) if array.ndim == 1 and array.dtype.kind in "iuf" else None


def _whole_columns(X: Any) -> dict[Any, Floats]:
    """The columns of a frame that hold whole numbers, perhaps with missing values."""
    whole = {}
    for name in getattr(X, "columns", ()) if hasattr(X, "dtypes") else ():
        numbers = _numbers(X[name])
        if numbers is not None and np.array_equal(numbers, np.floor(numbers), equal_nan=True):
            whole[name] = numbers
    return whole


def _are_record_numbers(numbers: Floats) -> bool:
    rows = np.flatnonzero(np.isfinite(numbers))
    return bool(rows.size) and why_no_measurement("", numbers[rows], rows) in (RECORD_NUMBERS, ROW_NUMBERS)


def _cells(values: Any) -> Any:
    """A frame's column as Arrow numbers or text; or None if it holds anything else."""
    array = np.asarray(values)
    if array.ndim != 1:
        return None
    cells = pa.array(array, from_pandas=True) if array.dtype.kind in "iuf" else arrow_column(array)
    if pa.types.is_integer(cells.type) or pa.types.is_float64(cells.type):
        return cells
    try:
        return cells.cast(pa.float64() if pa.types.is_floating(cells.type) else pa.string())
    except pa.ArrowException:
        return None


def _keys(cells: Any) -> list[str]:
    """A row that names nobody is a group by itself."""
    keys = [level_key(str(cell)) for cell in np.asarray(cells).tolist()]
    return [f"row {row}" if key in ("", "nan", "none", "<na>") else key for row, key in enumerate(keys)]
