"""Two columns in a plane: the classes' rows or moments, their 95% ellipses, and a classifier's decision boundary."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.measuring.moments import Moments
from rocfront.report.plots import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, add_legend

_GRID = 300
# A normal class has 95% of its rows within this squared Mahalanobis distance of its mean.
_ELLIPSE = -2 * math.log(0.05)
_LINES = [(INK, "-"), (GREEN, "--"), (PURPLE, "-."), (INK, ":")]
_CLASSES = (BLUE, ORANGE, GREEN, PURPLE)
_MOST_DOTS = 2000
_UNLIKE_UNITS = 3


def has_boundary(ax: Axes) -> bool:
    """Whether a boundary has been drawn on these axes, and so the classes too."""
    return any(line.get_gid() == "boundary" for line in ax.lines)


def plot_boundary(ax: Axes, predict: Callable[[Floats], Array], label: str) -> Axes:
    """Draw a decision boundary across the axes, in a style that no earlier one has."""
    earlier = sum(line.get_gid() == "boundary" for line in ax.lines)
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


def plot_rows(ax: Axes, X: Floats, y: Array, names: Sequence[str]) -> None:
    """Draw each class's rows, with the ellipse of their moments."""
    for answer, colour in zip(np.unique(y), cycle(_CLASSES)):
        rows = X[y == answer]
        dots = rows[:: len(rows) // _MOST_DOTS + 1]
        ax.scatter(dots[:, 0], dots[:, 1], s=12, color=colour, alpha=0.45, linewidths=0, label=f" {answer}")
        if len(rows) > 2:
            _add_ellipse(ax, rows.mean(axis=0), np.cov(rows.T), colour)
    _fix_view(ax, names)


def plot_moments(ax: Axes, classes: Mapping[Any, Moments], direction: Floats | None, names: Sequence[str]) -> None:
    """Draw each class's mean and ellipse; and a linear rule's ``direction``, with the means projected on it."""
    for (answer, moments), colour in zip(classes.items(), cycle(_CLASSES)):
        ax.plot(*moments.mean, "o", color=colour, label=f" {answer}: mean and 95% ellipse")
        _add_ellipse(ax, moments.mean, moments.covariance, colour)

    # A projection looks perpendicular only in the units that the axes show as equal.
    units = np.sqrt(np.mean([each.variances for each in classes.values()], axis=0))
    if not units.all() or units.max() < _UNLIKE_UNITS * units.min():
        units = np.ones(2)
    ax.set_aspect(units[0] / units[1])
    if direction is not None and direction.any():
        scaled = [Moments(each.mean / units, each.covariance / np.outer(units, units)) for each in classes.values()]
        _plot_projection(ax, scaled, direction * units, units)
    ax.margins(0.15)
    _fix_view(ax, names)


def _plot_projection(ax: Axes, classes: Sequence[Moments], direction: Floats, units: Floats) -> None:
    """Draw a line along ``direction``, just outside the ellipses, with the means on it. All are given in ``units``."""
    along = direction / np.linalg.norm(direction)
    aside = np.array([along[1], -along[0]])
    beyond = max(float(each.mean @ aside) + 1.15 * _reach(each, aside) for each in classes)
    ends = [float(each.mean @ along) + side * _reach(each, along) for each in classes for side in (-1, 1)]
    start, end = (units * (beyond * aside + distance * along) for distance in (min(ends), max(ends)))
    ax.plot(*np.transpose([start, end]), color=GREY, linewidth=1.2, label="Direction, with the projected means")
    ax.annotate("", tuple(end), tuple(start), arrowprops={"arrowstyle": "-|>", "color": GREY, "shrinkB": 0})
    for moments, colour in zip(classes, cycle(_CLASSES)):
        projected = beyond * aside + (moments.mean @ along) * along
        ax.plot(*(units * [moments.mean, projected]).T, ":s", color=colour, markevery=[1], markersize=5)


def _reach(moments: Moments, unit: Floats) -> float:
    """How far a class's ellipse extends from its mean, along a unit vector."""
    return math.sqrt(_ELLIPSE * max(float(unit @ moments.covariance @ unit), 0))


def _add_ellipse(ax: Axes, mean: Floats, covariance: Floats, colour: str) -> None:
    variances, axes = np.linalg.eigh(covariance)
    width, height = 2 * np.sqrt(_ELLIPSE * np.maximum(variances, 0))
    angle = math.degrees(math.atan2(axes[1, 0], axes[0, 0]))
    ax.add_patch(Ellipse(tuple(mean), width, height, angle=angle, fill=False, color=colour, linewidth=1.5))


def _fix_view(ax: Axes, names: Sequence[str]) -> None:
    ax.autoscale_view()
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
