"""The usual ways of writing class labels, and conversion between them."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rocfront.core.ground.arrays import Array
from rocfront.core.ground.errors import InputError


def convert_labels(
    y: ArrayLike, to: Literal["zero-based", "plus-minus", "one-based", "one-hot"] = "zero-based"
) -> Array:
    """Rewrite labels as 0..c-1, as -1 and +1, as 1..c or as one-hot rows.

    ``y`` holds labels of any sortable kind, which are numbered in sorted order, or one-hot rows. The
    estimators follow scikit-learn and refuse one-hot rows; pass ``convert_labels(y)`` instead.
    """
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] > 1:
        if not (np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()):
            raise InputError("Each one-hot row must hold a single 1, and otherwise 0.")
        codes, n_classes = labels.argmax(axis=1), labels.shape[1]
    elif labels.ndim in (1, 2) and (labels == labels).all():
        classes, codes = np.unique(labels.ravel(), return_inverse=True)
        n_classes = len(classes)
    else:
        raise InputError("y must be a vector of labels, none of them NaN, or a matrix of one-hot rows.")
    if to == "plus-minus":
        if n_classes != 2:
            raise InputError(f"Labels -1 and +1 are for two classes; y has {n_classes}.")
        return 2 * codes - 1
    if to == "one-hot":
        return np.eye(n_classes, dtype=int)[codes]
    if to not in ("zero-based", "one-based"):
        raise InputError(f'to must be "zero-based", "plus-minus", "one-based" or "one-hot"; got {to!r}.')
    return codes + (to == "one-based")
