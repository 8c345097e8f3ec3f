"""Plots of a frontier and of a decision boundary. matplotlib is slow to import, so it loads only when one is drawn."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rocfront.api.arguments import axes
from rocfront.core.ground.arrays import Array, Floats, finite
from rocfront.core.ground.errors import InputError
from rocfront.core.textbook.frontier import Frontier
from rocfront.tables.names import unnamed


def plot_frontier(frontier: Frontier, ax: Any = None, label: str = "Frontier (model rates)") -> Any:
    """Draw a frontier's model rates on matplotlib axes, and return the axes."""
    from rocfront.report.plots import plot_curve

    if not isinstance(frontier, Frontier):
        raise InputError(f"Expected a Frontier, such as an estimator's frontier_; got {type(frontier).__name__}.")
    curve = frontier.curve()
    return plot_curve(axes(ax), curve.fpr, curve.tpr, label)


def plot_boundary(estimator: Any, X: Any, y: ArrayLike, ax: Any = None, *, label: str | None = None) -> Any:
    """Draw the rows of two columns, each class's 95% ellipse and a fitted classifier's boundary; return the axes.

    Called again on the same axes, it adds only the boundary.
    """
    from rocfront.report import boundary

    rows, labels = finite("X", X), np.asarray(y)
    if rows.ndim != 2 or rows.shape[1] != 2:
        raise InputError(f"A boundary is drawn for two columns; X has the shape {rows.shape}. Fit on two.")
    if labels.shape != (len(rows),):
        raise InputError(f"y must hold a label for each of the {len(rows)} rows; its shape is {labels.shape}.")
    names = [str(name) for name in getattr(X, "columns", [unnamed(0), unnamed(1)])]

    def predict(grid: Floats) -> Array:
        like_x = type(X)(dict(zip(X.columns, grid.T, strict=True))) if hasattr(X, "columns") else grid
        if hasattr(estimator, "decision_function"):
            return np.asarray(estimator.decision_function(like_x))
        return np.asarray(estimator.predict(like_x)).astype(str)

    return boundary.plot_boundary(axes(ax), predict, rows, labels, names, label or type(estimator).__name__)
