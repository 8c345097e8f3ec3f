"""Charts of what each column adds to a score."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from rocfront.model.shapes import CycleShape, LevelShape, NumberShape, Shape
from rocfront.report.plots import BLUE, GREY, LIMIT_LINE, add_legend, style

_LONGEST_NAME = 22
_MOST_TICKS = 7


def plot_shape(ax: Axes, shape: Shape, title: str, sign: int = 1) -> Axes:
    """Draw a column's terms by level, by part of a date, or along its values. A lender's ``sign`` is -1."""
    if isinstance(shape, LevelShape):
        return _plot_bars(ax, list(shape.terms), [sign * term for term in shape.terms.values()], title)
    if isinstance(shape, CycleShape):
        return _plot_cycle(ax, shape, title, sign)
    if shape.labels is None:
        return _plot_curve(ax, shape, title, sign)

    names, terms = list(shape.labels), (sign * shape.terms).tolist()
    if shape.if_missing is not None:
        names, terms = [*names, "missing"], [*terms, sign * shape.if_missing]
    return _plot_bars(ax, names, terms, title)


def _plot_bars(ax: Axes, names: list[str], terms: list[float], title: str) -> Axes:
    ax.barh(range(len(terms)), terms, color=BLUE, alpha=0.6)
    style(ax, title, "", x_is_share=False).set_ylim(len(terms) - 0.5, -0.5)
    short = [
        name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}\N{HORIZONTAL ELLIPSIS}" for name in names
    ]
    ax.set_yticks(range(len(terms)), short, fontsize="small" if len(terms) < 10 else "x-small", parse_math=False)
    ax.xaxis.set_major_locator(MaxNLocator(3))
    ax.grid(visible=False, axis="y")
    ax.axvline(0, color=GREY, linewidth=1)
    return ax


def _plot_cycle(ax: Axes, shape: CycleShape, title: str, sign: int) -> Axes:
    ax.bar(range(len(shape.terms)), sign * np.array(list(shape.terms.values())), color=BLUE, alpha=0.6)
    style(ax, "", title, x_is_share=False).yaxis.set_major_formatter(ScalarFormatter())
    places = range(0, len(shape.terms), -(-len(shape.terms) // _MOST_TICKS))
    ax.set_xticks(places, [list(shape.terms)[place][:3] for place in places], fontsize="small")
    return ax


def _plot_curve(ax: Axes, shape: NumberShape, title: str, sign: int) -> Axes:
    """Draw the terms, with the training rows' density beneath."""
    beneath = ax.twinx()
    beneath.stairs(shape.density, shape.edges, fill=True, color=GREY, alpha=0.3)
    beneath.set(ylim=(0, 4 * shape.density.max()), yticks=[])
    beneath.spines[:].set_visible(False)
    marker = "o" if len(shape.values) < 20 else ""
    ax.plot(shape.values, sign * shape.terms, color=BLUE, linewidth=2, marker=marker, markersize=4)
    if shape.if_missing is not None:
        ax.axhline(sign * shape.if_missing, label="missing", **LIMIT_LINE)
        add_legend(ax, "best")
    style(ax, "", title, x_is_share=False).yaxis.set_major_formatter(ScalarFormatter())
    ax.set_xlim(shape.edges[0], shape.edges[-1])
    ax.xaxis.set_major_locator(MaxNLocator(3))
    return ax
