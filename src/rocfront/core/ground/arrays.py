"""Type aliases for arrays, validation of array inputs, and small array helpers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rocfront.core.ground.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.integer[Any]]
Array: TypeAlias = NDArray[Any]

EPS = float(np.finfo(np.float64).eps)
# Computed scores closer than this share of their size differ by rounding alone.
ROUNDING = 1e-12
# A spread below this share of the mean is what rounding leaves of a constant.
CONSTANT = 1e-13
SLACK = 1 + 1e-12
"""A factor that absorbs rounding in limits: 1 - 0.9 is a little under 0.1, and must still allow 1 error in 10."""


def is_dask(data: object) -> bool:
    """Whether ``data`` is a Dask collection, found without importing Dask."""
    return type(data).__module__.partition(".")[0] in ("dask", "dask_expr")


def numeric(name: str, values: ArrayLike) -> Array:
    """Return ``values`` as an array of real numbers, without copying one that already is."""
    refuse_masked(name, values)
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("it is complex")
        return array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers: {error}.") from None


def refuse_masked(name: str, values: object) -> None:
    """Raise if ``values`` has masked entries, which conversion to a plain array would bring back."""
    if type(values).__name__ == "MaskedArray" and np.ma.is_masked(values):
        raise InputError(f"{name} has masked values. Remove or replace them.")


def finite(name: str, values: ArrayLike) -> Floats:
    """Return ``values`` as float64, refusing NaN and infinity."""
    array = numeric(name, values).astype(np.float64, copy=False)
    refuse_non_finite(name, array)
    return array


def refuse_non_finite(name: str, array: Array) -> None:
    """Raise an error that locates the first NaN or infinity in ``array``, if there is one."""
    good = np.isfinite(array)
    if not good.all():
        place = np.unravel_index(np.argmin(good), array.shape)
        what = "NaN" if np.isnan(array[place]) else "infinity"
        where = f" at [{', '.join(map(str, place))}]" if place else ""
        raise InputError(f"{name} contains {what}{where}. Remove or replace such values.")


def as_rows(X: ArrayLike, n_features: int) -> Floats:
    """Return ``X`` as finite rows of ``n_features`` columns. A vector is one row, or the only column."""
    rows = finite("X", X)
    if rows.ndim < 2:
        rows = rows.reshape((-1, 1) if n_features == 1 else (1, -1))
    if rows.ndim != 2 or rows.shape[1] != n_features:
        raise InputError(f"X must have {n_features} columns; its shape is {np.shape(X)}.")
    return rows


def as_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
    """Validate ``sample_weight`` as frequency weights for ``n_rows`` rows. None means that every row counts once."""
    if sample_weight is None:
        return None
    weights = finite("sample_weight", sample_weight)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight must have shape ({n_rows},), one per row; got {weights.shape}.")
    if (weights < 0).any():
        raise InputError(f"Weights are frequencies and cannot be negative; got {weights.min():g}.")
    return weights


def frozen(array: Floats) -> Floats:
    """Mark ``array`` read-only, so that it is safe to share."""
    array.flags.writeable = False
    return array


def check_shapes(*pairs: tuple[Floats, tuple[int, ...]]) -> None:
    """Raise unless each array has the shape that it is paired with. It validates arrays read from a model file."""
    for array, shape in pairs:
        if array.shape != shape:
            raise ValueError(f"expected an array of shape {shape}, got {array.shape}")


def robust_spread(values: Floats) -> float:
    """The standard deviation after winsorizing 2% of each tail, so that outliers cannot inflate it.

    If that is zero, the plain standard deviation is used, and 1 if the values are all the same.
    """
    tail = len(values) // 50
    low, high = np.partition(values, [tail, -1 - tail])[[tail, -1 - tail]]
    for kept in (np.clip(values, low, high), values):
        spread = float(kept.std())
        if spread > ROUNDING * np.abs(values).max():
            return spread
    return 1.0


def midranks(values: Floats) -> Floats:
    """Each value's mid-rank less a half: the number of values below it, plus half of those equal to it."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[place]


def part_of(values: Array | None, rows: Array | slice) -> Any:
    """Select ``rows`` of an optional array, such as weights. None stays None."""
    return None if values is None else values[rows]


def refuse_two_orders(rows: Any, labels: Any, name: str = "y") -> None:
    """Refuse rows and labels that have one pandas index in two orders, since they are paired by position."""
    first: Any = getattr(rows, "index", None)
    second: Any = getattr(labels, "index", None)
    if is_dask(rows) or is_dask(labels) or not (hasattr(first, "equals") and hasattr(second, "equals")):
        return

    if len(first) == len(second) and not first.equals(second) and first.isin(second).all():
        raise InputError(
            f"The rows and {name} have the same index in different orders. To pair them by it, pass "
            f"{name}.loc[X.index]; to pair them by position, pass {name}.to_numpy()."
        )


def places_in(known: Ints, values: Ints) -> Ints:
    """The index of each value in the sorted array ``known``, or ``len(known)`` if it is not there."""
    places = np.searchsorted(known, values)
    return np.where(np.append(known, -1)[places] == values, places, len(known))
