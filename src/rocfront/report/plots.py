"""Plots. Each draws on the axes it is given, and returns them; none touches matplotlib's global settings."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rocfront.analysis.compare import Comparison
from rocfront.core.decisions.caps import MaxFPR
from rocfront.core.decisions.limit import Limit
from rocfront.core.ground.wording import percent
from rocfront.core.theory.rules import Curve
from rocfront.model.fit_summary import Assessment
from rocfront.model.schema import SavedModel

BLUE, ORANGE, GREEN, PURPLE, INK, GREY = "#1f5fa8", "#d1620a", "#14866d", "#9b4f96", "#1c2430", "#8a93a0"
_PALETTE = [BLUE, ORANGE, GREEN, PURPLE, "#b3922b", "#4aa3c7", "#b5334a", GREY]
_PERCENT = FuncFormatter(lambda value, _: f"{100 * value:.4g}%")


def _style(ax: Axes, x_label: str, y_label: str) -> Axes:
    ax.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    ax.yaxis.set_major_formatter(_PERCENT)
    ax.grid(color="#e4e7ec", linewidth=0.8)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
    return ax


def _legend(ax: Axes, where: Any) -> None:
    for text in ax.legend(loc=where, fontsize="small", framealpha=0.9, edgecolor="none").get_texts():
        text.set_parse_math(False)  # Labels are the user's, and may hold dollar signs.


def _rates_axes(ax: Axes, widest: float = 1.0) -> Axes:
    _style(ax, "False positive rate", "True positive rate")
    ax.set(xlim=(-0.01 * widest, 1.01 * widest), ylim=(-0.01, 1.01))
    ax.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(_PERCENT)
    return ax


def zoom_of(model: SavedModel, known: Assessment) -> float:
    """The fpr up to which a close view runs."""
    objective = model.objective.restored()
    return min(3 * objective.rate if isinstance(objective, MaxFPR) else max(2.5 * known.fpr.value, 0.1), 1.0)


def plot_curve(ax: Axes, curve: Curve, label: str = "Frontier (model rates)") -> Axes:
    ax.plot(curve.fpr, curve.tpr, color=BLUE, linewidth=2, label=label)
    _legend(_rates_axes(ax), "lower right")
    return ax


def plot_tradeoff(ax: Axes, model: SavedModel, known: Assessment, *, zoom: bool = False) -> Axes:
    """The rule's own curve with its band, the model's frontier, any baselines, and the chosen point."""
    record, curve, objective = model.record, known.curve, model.objective.restored()
    ax.fill_between(curve.fpr, curve.low, curve.high, color=BLUE, alpha=0.14, linewidth=0)
    ax.plot(curve.fpr, curve.tpr, color=BLUE, linewidth=2.2, zorder=4, label=f"This score, {known.source}, 95% band")
    if record and record.model_curve:
        name, frontier = record.model_curve
        ax.plot(frontier.fpr, frontier.tpr, color=INK, linewidth=1.3, linestyle="--", label=f"Frontier, model ({name})")
    for (name, other), colour in zip(record.baselines.items() if record else (), (GREEN, PURPLE), strict=False):
        ax.plot(other.fpr, other.tpr, color=colour, linewidth=1.1, label=f"{name}, cross-validated")
    for axis, value in objective.guides() if isinstance(objective, Limit) else ():
        line = ax.axvline if axis == "fpr" else ax.axhline
        line(value, color=ORANGE, linewidth=1.1, linestyle=":", label=f"Limit on {axis}, {percent(value)}")
    point = {"color": ORANGE, "markersize": 8, "markeredgecolor": "white", "zorder": 5}
    ax.plot(known.fpr.value, known.tpr.value, "o", label=f"The rule, {known.source}", **point)  # type: ignore[arg-type]
    _rates_axes(ax, zoom_of(model, known) if zoom else 1.0)
    if not zoom:
        ax.plot([0, 1], [0, 1], color="#c9ced6", linewidth=0.8, zorder=1)
        _legend(ax, "lower right")
    return ax


def plot_predictive_values(ax: Axes, known: Assessment) -> Axes:
    for side, colour, label in (
        ("positive", ORANGE, "Flagged rows that are positive (PPV)"),
        ("negative", BLUE, "Other rows that are negative (NPV)"),
    ):
        curve, dot = ((values.prevalence, _gapped(getattr(values, side))) for values in (known.elsewhere, known.here))
        ax.plot(*curve, color=colour, linewidth=2, label=label)
        ax.plot(*dot, "o", color=colour, markeredgecolor="white", markersize=8)
    # The two curves cross the whole plot, so the legend gets a strip above them.
    ax.set(xscale="log", ylim=(-0.01, 1.22), yticks=[0, 0.2, 0.4, 0.6, 0.8, 1])
    ax.xaxis.set_major_formatter(_PERCENT)
    _legend(_style(ax, "Prevalence", f"Predictive value, {known.source}"), "upper left")
    return ax


def _gapped(values: Sequence[float | None]) -> list[float]:
    return [float("nan") if value is None else value for value in values]


def plot_scores(ax: Axes, model: SavedModel, known: Assessment) -> Axes:
    for side, label, colour in zip(("negative", "positive"), model.labels.texts, (BLUE, ORANGE), strict=True):
        shares, name = getattr(known.scores, side), f"{side.title()}: {label[:40]}"
        ax.stairs(shares, known.scores.edges, fill=True, color=colour, alpha=0.45, label=name)
    ax.axvline(0, color=INK, linewidth=1.2, label="Threshold")
    _legend(_style(ax, f"Score, {known.source}", "Share of the class"), "best")
    return ax


def plot_comparison(ax: Axes, comparison: Comparison, *, zoom: bool = False) -> Axes:
    """Each method's tested rules as dots, the least-squares curve through them, and its band."""
    for i, method in enumerate(comparison.methods):
        colour, curve = _PALETTE[i % len(_PALETTE)], method.curve
        ax.plot(method.points.fpr, method.points.tpr, ".", color=colour, alpha=0.25, markersize=3, markeredgewidth=0)
        ax.fill_between(curve.fpr, curve.low, curve.high, color=colour, alpha=0.1, linewidth=0)
        label = f"{method.name}: {method.tpr.mean:.0%} at {percent(comparison.max_fpr)}"
        ax.plot(curve.fpr, curve.tpr, color=colour, linewidth=2, zorder=3, label=label.lstrip("_"))
    ax.axvline(comparison.max_fpr, color=GREY, linewidth=1, linestyle=":")
    _rates_axes(ax, min(4 * comparison.max_fpr, 1) if zoom else 1.0).set(
        xlabel="False positive rate, held-out", ylabel="True positive rate, held-out"
    )
    if not zoom:
        _legend(ax, "lower right")
    return ax
