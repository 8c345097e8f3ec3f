"""Curves, thresholds and certificates from bare scores, whatever made them."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rocfront.core.arrays import Bools, Floats, as_weights, finite
from rocfront.core.certificate import Certificate, autocorrelation_warning, certifiable, certify_scores, with_held_out
from rocfront.core.errors import InputError, RocfrontWarning, proportion
from rocfront.core.objectives import Objective
from rocfront.core.roc import Roc


def roc(scores: ArrayLike, y: ArrayLike, *, pos_label: Any = None, sample_weight: ArrayLike | None = None) -> Roc:
    """The trade-off of scores that are higher for the positive label, which is by default the greater of two.

    The result has ``fpr``, ``tpr``, ``thresholds``, ``auc``, and ``threshold(objective)`` for the cut that best
    meets an objective on these rows. That cut promises nothing about other rows; ``certify`` does.
    """
    values = _vector(scores)
    positive, weights = _positives(y, len(values), pos_label), as_weights(sample_weight, len(values))
    if not np.bincount(positive, weights, 2).all():
        raise InputError("y has one class, or one with any weight. A curve takes two.")
    return Roc.of(values, positive, weights)


def certify(
    scores: ArrayLike,
    y: ArrayLike | Objective | None = None,
    objective: Objective | None = None,
    *,
    confidence: float = 0.95,
    pos_label: Any = None,
) -> Certificate:
    """A threshold at which a cap or floor, by default ``MaxFPR(0.05)``, holds with the stated confidence.

    Flag rows with ``score > certificate.threshold``. The scores must be of independent rows that played no
    part in making the score. Without ``y`` they all belong to the capped class, and the objective may come second.
    """
    if isinstance(y, Objective):
        if objective is not None:
            raise InputError(f"{y} and {objective} are two objectives. Give only one.")
        y, objective = None, y
    cap, values = certifiable(objective), _vector(scores)
    confidence = proportion("confidence", confidence)
    if y is None and pos_label is not None:
        raise InputError("pos_label names a label of y, and there is no y.")
    capped = np.ones(len(values), bool) if y is None else _positives(y, len(values), pos_label) == cap.capped_class
    certificate = certify_scores(values[capped], cap, confidence, rivals=values[~capped])
    if warning := autocorrelation_warning(values[capped]):
        warnings.warn(warning, RocfrontWarning, stacklevel=2)
    return with_held_out(certificate, values[~capped])


def _vector(scores: ArrayLike) -> Floats:
    values = finite("scores", scores)
    if values.ndim != 1 or not values.size:
        raise InputError(f"scores must be a vector, with one score for each row; its shape is {values.shape}.")
    return values


def _positives(y: ArrayLike, n_rows: int, pos_label: Any) -> Bools:
    labels = np.asarray(y)
    try:
        classes = np.unique(labels).tolist() if labels.shape == (n_rows,) and (labels == labels).all() else None
    except TypeError:  # None and pandas's NA cannot be sorted, nor text among numbers.
        classes = None
    if classes is None:
        raise InputError(f"y must hold a label for each of the {n_rows} scores, of one type and with none missing.")
    if len(classes) > 2:
        raise InputError(f"y has {len(classes)} classes. To set one against the rest, pass y == label.")
    if len(classes) == 1 and pos_label is None:
        raise InputError(f"y has one class, {classes[0]!r}. Say which label is positive with pos_label.")
    if len(classes) == 2 and pos_label not in (None, *classes):
        raise InputError(f"pos_label is {pos_label!r}, but the classes are {classes}.")
    return labels == (classes[1] if pos_label is None else pos_label)
