"""Class labels to codes, without sorting a million of them; and groups to keys."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets

from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.keys import Keys
from rocfront.infer.positive_label import default_positive
from rocfront.options.spelling import for_arrays, respelt_errors
from rocfront.tables.levels import group_keys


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


def unit_keys(groups: ArrayLike | None, n_rows: int, seed: int) -> Keys | None:
    """A seeded key for each row's group: the one that the same name would have in a table."""
    if groups is None:
        return None
    names = np.asarray(groups)
    if names.shape != (n_rows,) or (names != names).any():
        raise InputError(f"groups must name a group for each of the {n_rows} rows, with none missing.")
    distinct_names, place = np.unique(names.astype(str) if names.dtype == object else names, return_inverse=True)
    return group_keys(pa.array(map(str, distinct_names.tolist()), pa.string()), seed)[place]
