"""Plots of a frontier and of a decision boundary. matplotlib is slow to import, so it loads only when one is drawn."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from rocfront.api.arguments import axes
from rocfront.core.ground.arrays import Array, Floats, finite
from rocfront.core.ground.errors import InputError, above, one_of
from rocfront.core.measuring.moments import Moments
from rocfront.core.textbook.frontier import Frontier
from rocfront.tables.names import unnamed


def plot_frontier(
    frontier: Frontier,
    ax: Any = None,
    label: str = "Frontier (model rates)",
    *,
    x: str = "fpr",
    ratio: float | None = None,
) -> Any:
    """Draw a frontier's model rates.

    Parameters
    ----------
    frontier
        A ``Frontier``, such as an estimator's ``frontier_``.
    ax, label
        The matplotlib axes, which by default are new, and the curve's name in the legend.
    x
        "fpr" for the axes of a ROC curve, or "tnr" for those of the slides. The latter marks the points A and B,
        between which lie the rules of ``Tradeoff``.
    ratio
        Add the curve ``tnr = Phi(ratio * Phi^-1(tpr))``, which crosses the frontier at the rule of ``Tradeoff(ratio)``.

    Returns
    -------
    axes

    Examples
    --------
    >>> rf.plot_frontier(rf.Frontier(negatives, positives), x="tnr", ratio=2)
    """
    from rocfront.report import frontier as drawing

    if not isinstance(frontier, Frontier):
        raise InputError(f"Expected a Frontier, such as an estimator's frontier_; got {type(frontier).__name__}.")
    against_tnr = one_of("x", x, ("fpr", "tnr")) == "tnr"
    ratio = None if ratio is None else above("ratio", ratio)
    return drawing.plot_frontier(axes(ax), frontier, label, against_tnr=against_tnr, ratio=ratio)


def plot_boundary(
    estimator: Any, X: Any = None, y: ArrayLike | None = None, ax: Any = None, *, label: str | None = None
) -> Any:
    """Draw two classes in a plane, with their 95% ellipses and a fitted classifier's boundary.

    Parameters
    ----------
    estimator
        A classifier that was fitted to two columns.
    X, y
        The rows and their labels. Without them, a discriminant or a Pareto classifier is drawn from its moments,
        with its direction and the means projected on that.
    ax, label
        The matplotlib axes, and the boundary's name. On axes that have a boundary, only the new one is added.

    Returns
    -------
    axes

    Examples
    --------
    >>> rf.plot_boundary(rf.LinearDiscriminant.from_moments([negatives, positives]))
    """
    from rocfront.report import boundary

    columns = getattr(X, "columns", getattr(estimator, "feature_names_in_", [unnamed(0), unnamed(1)]))
    names = list(map(str, columns))
    if X is None and y is None:
        classes, direction = _moments_of(estimator)
        draw_classes = partial(boundary.plot_moments, classes=classes, direction=direction)
    else:
        rows, labels = _rows_of(X, y)
        draw_classes = partial(boundary.plot_rows, X=rows, y=labels)

    def predict(grid: Floats) -> Array:
        like_x: Any = grid
        if hasattr(X, "columns"):
            like_x = type(X)(dict(zip(X.columns, grid.T, strict=True)))
        elif X is None and hasattr(estimator, "feature_names_in_"):
            like_x = pa.table(dict(zip(names, grid.T, strict=True)))
        if hasattr(estimator, "decision_function"):
            return np.asarray(estimator.decision_function(like_x))
        return np.asarray(estimator.predict(like_x)).astype(str)

    ax = axes(ax)
    if not boundary.has_boundary(ax):
        draw_classes(ax, names=names)
    return boundary.plot_boundary(ax, predict, label or type(estimator).__name__)


def _rows_of(X: Any, y: Any) -> tuple[Floats, Array]:
    rows, labels = finite("X", X), np.asarray(y)
    if rows.ndim != 2 or rows.shape[1] != 2:
        raise InputError(f"A boundary is drawn for two columns; X has the shape {rows.shape}. Fit on two.")
    if labels.shape != (len(rows),):
        raise InputError(f"y must hold a label for each of the {len(rows)} rows; its shape is {labels.shape}.")
    return rows, labels


def _moments_of(estimator: Any) -> tuple[dict[Any, Moments], Floats | None]:
    """The moments that an estimator keeps of each class, and its direction if it has just one."""
    classes = dict(sorted((getattr(estimator, "_seen", None) or {}).items()))
    if not classes:
        raise InputError(f"This {type(estimator).__name__} keeps no moments to draw. Give the rows, as X and y.")
    if estimator.n_features_in_ != 2:
        raise InputError(f"A boundary is drawn for two columns, and this rule has {estimator.n_features_in_}.")
    coef = np.ravel(getattr(estimator, "coef_", ()))
    return classes, coef if coef.size == 2 else None
