"""A scatter plot of two columns, with each class's 95% ellipse and a classifier's decision boundary."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from rocfront.core.ground.arrays import Array, Floats
from rocfront.report.plots import BLUE, GREEN, INK, ORANGE, PURPLE, add_legend

_GRID = 300
# A normal class has 95% of its rows within this squared Mahalanobis distance of its mean.
_ELLIPSE = -2 * math.log(0.05)
_LINES = [(INK, "-"), (GREEN, "--"), (PURPLE, "-."), (INK, ":")]
_MOST_DOTS = 2000


def plot_boundary(
    ax: Axes, predict: Callable[[Floats], Array], X: Floats, y: Array, names: Sequence[str], label: str
) -> Axes:
    """Draw the classes and a decision boundary. On axes that have a boundary already, add only the new one."""
    earlier = sum(line.get_gid() == "boundary" for line in ax.lines)
    if not earlier:
        _plot_classes(ax, X, y)
        ax.set_xlabel(names[0], parse_math=False)
        ax.set_ylabel(names[1], parse_math=False)

    across, up = np.meshgrid(np.linspace(*ax.get_xlim(), _GRID), np.linspace(*ax.get_ylim(), _GRID))
    predicted = predict(np.column_stack([across.ravel(), up.ravel()]))
    colour, style = _LINES[earlier % len(_LINES)]
    for sides in _sides(predicted):
        if sides.min() < 0 < sides.max():
            ax.contour(across, up, sides.reshape(across.shape), [0], colors=colour, linestyles=style, linewidths=1.8)
    ax.plot([], [], color=colour, linestyle=style, linewidth=1.8, label=label, gid="boundary")
    return add_legend(ax)


def _sides(predicted: Array) -> list[Floats]:
    """Surfaces that are 0 on the boundary: from one score, from a score for each class, or from labels."""
    if predicted.ndim == 2:
        return [own - np.delete(predicted, k, axis=1).max(axis=1) for k, own in enumerate(predicted.T)]
    if predicted.dtype.kind == "f":
        return [predicted]
    return [(predicted.astype(str) == answer) - 0.5 for answer in np.unique(predicted.astype(str))[1:]]


def _plot_classes(ax: Axes, X: Floats, y: Array) -> None:
    for place, answer in enumerate(np.unique(y)):
        colour = (BLUE, ORANGE, GREEN, PURPLE)[place % 4]
        rows = X[y == answer]
        dots = rows[:: len(rows) // _MOST_DOTS + 1]
        ax.scatter(dots[:, 0], dots[:, 1], s=12, color=colour, alpha=0.45, linewidths=0, label=f" {answer}")
        if len(rows) > 2:
            variances, axes = np.linalg.eigh(np.cov(rows.T))
            width, height = 2 * np.sqrt(_ELLIPSE * np.maximum(variances, 0))
            angle = math.degrees(math.atan2(axes[1, 0], axes[0, 0]))
            centre = tuple(rows.mean(axis=0))
            ax.add_patch(Ellipse(centre, width, height, angle=angle, fill=False, color=colour, linewidth=1.5))
    ax.autoscale_view()
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    ax.spines[["top", "right"]].set_visible(False)
