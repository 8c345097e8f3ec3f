"""Curves, thresholds and certificates from bare scores, whatever made them."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from rocfront.api.arguments import python_call
from rocfront.core.decisions.caps import ShareLimit
from rocfront.core.decisions.certificate import Certificate
from rocfront.core.decisions.guarantees import Guarantee, guarantee_of
from rocfront.core.decisions.limit import Limit
from rocfront.core.decisions.objective import Objective
from rocfront.core.decisions.roc import Roc
from rocfront.core.decisions.sentences import certifiable
from rocfront.core.ground.arrays import Array, Bools, Floats, as_weights, finite, refuse_masked, warn_of_two_orders
from rocfront.core.ground.errors import InputError, RocfrontWarning, one_of, proportion, whole
from rocfront.core.ground.wording import for_arrays
from rocfront.core.learning.checks import check_direction
from rocfront.core.learning.cohort import Cohort, Matrix
from rocfront.core.learning.fit_rule import fit_rule
from rocfront.core.learning.recipe import BareScores
from rocfront.core.learning.repeats import copies_in
from rocfront.core.learning.splitters import NothingToFit


def roc(scores: ArrayLike, y: ArrayLike, *, pos_label: Any = None, sample_weight: ArrayLike | None = None) -> Roc:
    """The trade-off of scores that are higher for the positive label, which is by default the greater of two.

    The result has ``fpr``, ``tpr``, ``thresholds``, ``auc``, and ``threshold(objective)`` for the cut that best
    meets an objective on these rows. That cut promises nothing about other rows; ``certify`` does.
    """
    values = _vector(scores)
    warn_of_two_orders(scores, y)
    positive = _positives(y, len(values), pos_label)
    weights = as_weights(sample_weight, len(values))
    if not np.bincount(positive, weights, 2).all():
        raise InputError("y has one class, or one with any weight. A curve takes two.")
    curve = Roc.of(values, positive, weights)
    if pos_label is None and not set(np.unique(y).tolist()) <= {-1, 0, 1}:  # Other labels' order says nothing.
        _warn(finding.warning for finding in check_direction(curve.auc, f"{max(np.asarray(y))!s} is taken as positive"))
    return curve


def certify(
    scores: ArrayLike,
    y: ArrayLike | Objective | None = None,
    objective: Objective | None = None,
    *,
    confidence: float = 0.95,
    pos_label: Any = None,
    guarantee: str = "exact",
    seed: int = 0,
) -> Certificate:
    """A threshold at which a limit, by default ``MaxFPR(0.05)``, holds with the stated confidence.

    Flag rows with ``score > certificate.threshold``. The scores must be of independent rows that played no part in
    making the score. Without ``y`` they are all rows that the limit is about, and the objective may come second.
    ``guarantee`` may be "average". ``seed`` chooses the rows that plan the test of a precision or an NPV.
    """
    if isinstance(y, Objective):
        if objective is not None:
            raise InputError(f"{y} and {objective} are two objectives. Give only one.")
        y, objective = None, y
    limit = certifiable(objective)
    values = _vector(scores)
    warn_of_two_orders(scores, y)
    codes = _codes(y, len(values), pos_label, limit)

    cohort = Cohort.of(Matrix(values[:, None]), codes, whole("seed", seed, 0))
    with python_call():
        rule = fit_rule(
            cohort, BareScores(), limit, _guarantee(guarantee, confidence), NothingToFit(), copies_in(cohort)
        )
    _warn(rule.warnings)
    assert rule.certificate is not None
    if getattr(scores, "dtype", None) == np.float32:
        return _in_single_precision(rule.certificate)
    return rule.certificate


def _guarantee(name: str, confidence: float) -> Guarantee | None:
    one_of("guarantee", name, ("exact", "average"))
    level = proportion("confidence", confidence)
    return guarantee_of(name, None if name == "average" and level == 0.95 else level)


def _codes(y: ArrayLike | None, n_rows: int, pos_label: Any, limit: Limit) -> Array:
    if y is not None:
        return _positives(y, n_rows, pos_label).astype(np.uint8)
    if pos_label is not None:
        raise InputError("pos_label names a label of y, and there is no y.")
    if not isinstance(limit, ShareLimit):
        raise InputError(f"Certifying {limit.promise()} takes the labels. Give y.")
    return np.full(n_rows, limit.only_class or 0, np.uint8)


def _in_single_precision(certificate: Certificate) -> Certificate:
    """NumPy rounds a threshold to the precision of the scores that it meets. This one is rounded already, down."""
    threshold = np.float32(certificate.threshold)
    if float(threshold) > certificate.threshold:
        threshold = np.nextafter(threshold, np.float32(-np.inf))
    parts = [_in_single_precision(part) for part in certificate.parts]
    return structs.replace(certificate, threshold=float(threshold), parts=parts)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(for_arrays(message), RocfrontWarning, stacklevel=3)


def _vector(scores: ArrayLike) -> Floats:
    values = finite("scores", scores)
    if values.ndim != 1 or not values.size:
        raise InputError(f"scores must be a vector, with one score for each row; its shape is {values.shape}.")
    return values


def _positives(y: ArrayLike, n_rows: int, pos_label: Any) -> Bools:
    refuse_masked("y", y)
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
