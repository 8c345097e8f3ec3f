"""A frontier as the slides draw it: the trade-off curve, its points A and B, and the curve of one ratio."""

import numpy as np
from matplotlib.axes import Axes

from rocfront.core.deciding.named import Tradeoff
from rocfront.core.ground.arrays import Floats
from rocfront.core.textbook.frontier import Frontier
from rocfront.report.plots import GREY, INK, ORANGE, add_legend, plot_curve

# The ratios whose rules stand for the two ends of the family, where one class's margin is 0.
_ENDS = {"A": 1e-9, "B": 1e9}
_MARGINS = np.append(0.0, np.geomspace(1e-3, 1e3, 400))


def plot_frontier(ax: Axes, frontier: Frontier, label: str, *, against_tnr: bool, ratio: float | None) -> Axes:
    """Draw the model's tpr against its fpr or its tnr. The slides' marks come with their axes, or with a ``ratio``."""

    def across(tnr: Floats | float) -> Floats | float:
        return tnr if against_tnr else 1 - tnr

    curve, is_first = frontier.curve(), not ax.lines
    plot_curve(ax, across(curve.tnr), curve.tpr, label)
    if against_tnr or ratio is not None:
        for name, end in _ENDS.items():
            rule = frontier.select(Tradeoff(end))
            point = float(across(rule.tnr)), rule.tpr
            ax.plot(*point, "o", color=INK, markersize=5, zorder=5, clip_on=False)
            ax.annotate(name if is_first else "", point, xytext=(-11, -13), textcoords="offset points")

    if ratio is not None:
        rule, (of_negatives, of_positives) = frontier.select(Tradeoff(ratio)), frontier.rates
        tnr, tpr = of_negatives.cdf(ratio * _MARGINS), of_positives.cdf(_MARGINS)
        ax.plot(across(tnr), tpr, color=GREY, linestyle="--", label=f"\N{GREEK SMALL LETTER LAMDA} = {ratio:g}")
        crossing = f"Its rule: tnr {rule.tnr:.1%}, tpr {rule.tpr:.1%}"
        ax.plot(across(rule.tnr), rule.tpr, "o", color=ORANGE, zorder=5, label=crossing)

    if against_tnr:
        ax.set_xlabel("True negative rate")
    return add_legend(ax, "lower left" if against_tnr else "lower right")
