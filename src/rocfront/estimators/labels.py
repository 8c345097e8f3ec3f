"""Class labels to codes, without sorting a million of them; and groups to keys."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets

from rocfront.core.ground.arrays import Array, Floats, refuse_two_orders
from rocfront.core.ground.errors import InputError, one_of
from rocfront.core.ground.keys import Keys, group_keys
from rocfront.infer.clusters import cluster_of
from rocfront.infer.positive_label import default_positive
from rocfront.options.spelling import for_arrays, respelt_errors
from rocfront.tables.names import level_key
from rocfront.tables.sources.memory import arrow_column


def distinct(y: Array) -> Array:
    """The sorted labels in ``y``, which must be class labels."""
    others = y != y[0]
    pair = y[[0, int(np.argmax(others))]]
    few = np.count_nonzero(y == pair[1]) == np.count_nonzero(others) or not others.any()
    labels = pair if few else y
    if labels.dtype == object and len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("y mixes text with other values, or has missing labels. Give every row a label of one type.")
    check_classification_targets(labels)
    return np.unique(labels)


def codes_of(y: Array, classes: Array) -> Array:
    """The place of each label in ``classes``."""
    return (y == classes[1]).view(np.uint8) if len(classes) == 2 else np.searchsorted(classes, y)


def require_two(classes: Array, *, at_most: bool) -> None:
    """Refuse a single class, and more than two if ``at_most``."""
    if len(classes) < 2:
        raise InputError(f"y has one class, {classes.tolist()[0]!r}. Two are needed to tell apart.")
    if at_most and len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported. y has {len(classes)} classes; "
            "to set one against the rest, fit on y == label."
        )


def positive_index(classes: Array, pos_label: Any, rows_of: Callable[[Any], float], *, symmetric: bool) -> int:
    """Which of two classes is the positive one. Of numbers it is by default the second, as in scikit-learn."""
    labels = classes.tolist()
    if pos_label is None and (len(labels) > 2 or not isinstance(labels[0], str)):
        return 1
    if pos_label is None:
        with respelt_errors(for_arrays):
            pos_label, _ = default_positive({label: rows_of(label) for label in labels}, symmetric=symmetric)
    if pos_label not in labels:
        raise InputError(f"pos_label is {pos_label!r}, but the classes are {labels}.")
    return int(labels.index(pos_label))


def rows_with(y: Array, weights: Floats | None, label: Any) -> float:
    """The weighted number of rows that have a label."""
    return float(np.count_nonzero(y == label) if weights is None else weights[y == label].sum())


def groups_of(
    X: Any, groups: ArrayLike | None, codes: Array | None = None, features: Collection[str] = ()
) -> tuple[ArrayLike | None, str | None]:
    """``groups`` as given; or by default a data frame's column of repeated people, with its name.

    That column is found as in a table, with the ``codes`` of the labels as evidence. It is none of the ``features``.
    """
    if isinstance(groups, str):
        one_of("groups", groups, ["none"])
        return None, None
    if groups is not None:
        refuse_two_orders(X, groups, "groups")
        return groups, None

    names = [name for name in getattr(X, "columns", ()) if isinstance(name, str)]
    columns = {name: cells for name in names if (cells := _cells(X[name])) is not None}
    labels = None if codes is None else pa.array(codes)
    guess = cluster_of(columns, [name for name in columns if name not in features], columns, labels)
    return (None, None) if guess is None else (_keys(X[guess.value]), guess.value)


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


def unit_keys(groups: ArrayLike | None, n_rows: int, seed: int) -> Keys | None:
    """A seeded key for each row's group: the one that the same name would have in a table."""
    if groups is None:
        return None
    names = np.asarray(groups)
    if names.shape != (n_rows,) or (names != names).any():
        raise InputError(f"groups must name a group for each of the {n_rows} rows, with none missing.")
    distinct_names, place = np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)
    return group_keys([level_key(str(name)) for name in distinct_names.tolist()], seed)[place]
