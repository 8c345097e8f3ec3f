"""Curves, thresholds and certificates from bare scores, whatever made them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from rocfront.api.arguments import axes, python_call
from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.named import certifiable
from rocfront.core.deciding.objective import Objective
from rocfront.core.deciding.quota import TooFewToCertifyError
from rocfront.core.fitting.fit_rule import fit_rule
from rocfront.core.ground.arrays import Array, Bools, Floats, as_weights, finite, refuse_masked, refuse_two_orders
from rocfront.core.ground.errors import InputError, boolean, proportion, whole
from rocfront.core.ground.findings import Finding, of_severity
from rocfront.core.ground.pickling import public
from rocfront.core.learning.recipe import Given
from rocfront.core.measuring import roc as curves
from rocfront.core.scores.marker import Marker
from rocfront.core.splitting.examples import Examples, Matrix
from rocfront.core.splitting.splitters import NothingToFit
from rocfront.diagnostics.rule import check_rule
from rocfront.infer.dependence import with_dependence
from rocfront.infer.positive_label import default_positive
from rocfront.options.declaration import options_of
from rocfront.options.guarantees import proving
from rocfront.options.objectives import stated_objective
from rocfront.options.request import RateLimitOptions, Request, Share
from rocfront.options.spelling import for_arrays, respelt_errors
from rocfront.report.findings import warn


@public
class Roc(curves.Roc):
    """An empirical ROC curve: ``score > thresholds[i]`` has the rates ``fpr[i]`` and ``tpr[i]``."""

    def plot(self, ax: Any = None, *, label: str | None = None) -> Any:
        """Draw the curve, with a diagonal across any tied scores.

        Parameters
        ----------
        ax
            The matplotlib axes to draw on. By default a new figure is made.
        label
            The curve's entry in the legend. By default it gives the AUC.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from rocfront.report.plots import plot_curve

        return plot_curve(axes(ax), self.fpr, self.tpr, label or f"AUC {self.auc:.3f}")


def roc(scores: ArrayLike, y: ArrayLike, *, pos_label: Any = None, sample_weight: ArrayLike | None = None) -> Roc:
    """Compute the empirical ROC curve of any model's scores.

    The curve's ``threshold(objective)`` is the threshold that best meets an objective on these rows. It promises
    nothing about other rows: for that, use :func:`certify`.

    Parameters
    ----------
    scores
        One score for each row, higher for the positive label.
    y
        The label of each row, from two classes.
    pos_label
        The positive label. By default it is the one that :func:`fit` would take.
    sample_weight
        The weight of each row. By default they are equal.

    Returns
    -------
    Roc
        The curve, with ``fpr``, ``tpr``, ``thresholds`` and ``auc``.

    Examples
    --------
    >>> rf.roc([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]).auc
    0.75
    """
    values = _vector(scores)
    refuse_two_orders(scores, y)
    refuse_two_orders(scores, sample_weight, "sample_weight")
    positive, label = _positives(y, len(values), pos_label)
    weights = as_weights(sample_weight, len(values))
    if not np.bincount(positive, weights, 2).all():
        raise InputError("y has one class, or one with any weight. A curve takes two.")
    curve = Roc.of(values, positive, weights)
    is_guess = pos_label is None and not set(np.unique(y).tolist()) <= {-1, 0, 1}  # Other labels' order says nothing.
    if is_guess and curve.auc < 0.5:
        warn([Finding("curve-reversed", {"auc": curve.auc, "label": str(label)})], for_arrays)
    return curve


def certify(
    scores: ArrayLike,
    y: ArrayLike | Objective | None = None,
    objective: Objective | None = None,
    *,
    max_fpr: Share = None,
    min_tpr: Share = None,
    min_specificity: Share = None,
    min_sensitivity: Share = None,
    min_precision: Share = None,
    min_ppv: Share = None,
    min_npv: Share = None,
    max_flagged: Share = None,
    prevalence: Share = None,
    confidence: float = 0.95,
    pos_label: Any = None,
    guarantee: str = "exact",
    seed: int = 0,
    independent: bool = False,
) -> Certificate:
    """Find a threshold for any model's scores at which a limit holds on new rows, with a stated confidence.

    The default limit is ``MaxFPR(0.05)``: a false positive rate of at most 5%.

    Parameters
    ----------
    scores
        The scores of holdout rows, on which the model was not trained. They are higher for the positive label.
    y, pos_label
        The labels, and the one to flag. Without ``y``, every row is taken to be of the class that the limit is
        about, such as the negatives for ``max_fpr``.
    objective
        An objective such as ``MaxFPR(0.02)``, in place of its keywords. Without ``y`` it may come second.
    max_fpr, min_tpr, min_specificity, min_sensitivity, min_precision, min_ppv, min_npv, max_flagged
        The limits, each as a share such as 0.05 or "5%", as for ``rf.fit``. Several may be given together.
    prevalence
        The share of positives at which a budget, a precision or an NPV is to hold.
    guarantee, confidence
        "exact" or "average"; and the chance that the limit holds.
    seed
        The random seed that chooses the rows on which the test of a precision or an NPV is planned.
    independent
        Treat the rows as independent. Otherwise, if the scores show autocorrelation, the limit is only estimated.

    Returns
    -------
    Certificate
        Flag the rows with ``score > certificate.threshold``.

    Examples
    --------
    >>> rf.certify(booster.predict_proba(X_new)[:, 1], y_new, max_fpr=0.02).threshold
    """
    limits = {name: value for name, value in locals().items() if name in options_of(RateLimitOptions)}
    if isinstance(y, Objective):
        if objective is not None:
            raise InputError(f"{y} and {objective} are two objectives. Give only one.")
        y, objective = None, y
    with python_call():
        objective = certifiable(stated_objective(Request.of(limits | {"objective": objective})))
    values = _vector(scores)
    refuse_two_orders(scores, y)
    codes = _codes(y, len(values), pos_label, objective)

    examples = Examples.of(Matrix(values[:, None]), codes, whole("seed", seed, 0))
    if not boolean("independent", independent):
        examples = with_dependence(examples, Marker.of())
    with python_call(), _offering_independence(examples):
        rule = fit_rule(
            examples, Given(Marker.of()), objective, _guarantee(objective, guarantee, confidence), NothingToFit()
        )

    warn(of_severity(check_rule(rule), "warning"), for_arrays)
    certificate = rule.certificate
    assert certificate is not None
    return _in_single_precision(certificate) if getattr(scores, "dtype", None) == np.float32 else certificate


@contextmanager
def _offering_independence(examples: Examples) -> Iterator[None]:
    try:
        yield
    except TooFewToCertifyError as error:
        if examples.are_independent:
            raise
        way_out = "If the scores are only sorted, or tied by nature, pass independent=True."
        raise TooFewToCertifyError(error.fact, f"{error.ways_out} {way_out}") from None


def _guarantee(objective: Objective, name: str, confidence: float) -> Guarantee:
    level = proportion("confidence", confidence)
    return proving(objective, name, None if name == "average" and level == 0.95 else level)


def _codes(y: ArrayLike | None, n_rows: int, pos_label: Any, objective: Objective) -> Array:
    if y is not None:
        return _positives(y, n_rows, pos_label)[0].astype(np.uint8)
    if pos_label is not None:
        raise InputError("pos_label names a label of y, and there is no y.")
    if objective.limits_predictive_value or not objective.has_lone_limit:
        raise InputError(f"Certifying {objective.promise()} takes the labels. Give y.")
    return np.full(n_rows, objective.only_class or 0, np.uint8)


def _in_single_precision(certificate: Certificate) -> Certificate:
    """NumPy rounds a threshold to the precision of the scores that it meets. This one is rounded already, down."""
    threshold = np.float32(certificate.threshold)
    if float(threshold) > certificate.threshold:
        threshold = np.nextafter(threshold, np.float32(-np.inf))
    parts = [_in_single_precision(part) for part in certificate.parts]
    return structs.replace(certificate, threshold=float(threshold), parts=parts)


def _vector(scores: ArrayLike) -> Floats:
    values = finite("scores", scores)
    if values.ndim != 1 or not values.size:
        raise InputError(f"scores must be a vector, with one score for each row; its shape is {values.shape}.")
    return values


def _positives(y: ArrayLike, n_rows: int, pos_label: Any) -> tuple[Bools, Any]:
    """Which rows are positive, and their label."""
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

    if pos_label is None:
        by_text = {str(label): label for label in classes}
        counts = {text: int(np.count_nonzero(labels == label)) for text, label in by_text.items()}
        with respelt_errors(for_arrays):
            pos_label = by_text[default_positive(counts, symmetric=False)[0]]
    return labels == pos_label, pos_label
