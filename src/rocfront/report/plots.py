"""Plots. Each draws on the axes it is given, and returns them; none touches matplotlib's global settings."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from rocfront.core.deciding.limit import Limit
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.wording import percent
from rocfront.core.measuring.cases import FLAGGED
from rocfront.core.measuring.rate import PRECISION
from rocfront.core.scores.linear import Linear
from rocfront.diagnostics.assessment import curve_limits
from rocfront.jobs.compare import Comparison
from rocfront.jobs.markers import MarkerStudy
from rocfront.model.assessment import Assessment, CalibrationCheck, NetBenefit, PrecisionRecall
from rocfront.model.saved_model import SavedModel
from rocfront.report.alarms import promise_of

BLUE, ORANGE, GREEN, PURPLE, INK, GREY = "#1f5fa8", "#d1620a", "#14866d", "#9b4f96", "#1c2430", "#8a93a0"
_PALETTE = [BLUE, ORANGE, GREEN, PURPLE, "#b3922b", "#4aa3c7", "#b5334a", GREY]
_DOT: dict[str, Any] = {"markersize": 8, "markeredgecolor": "white"}
_POINT: dict[str, Any] = {"color": ORANGE, "zorder": 5, **_DOT}
LIMIT_LINE: dict[str, Any] = {"color": ORANGE, "linewidth": 1.2, "linestyle": ":"}
_PERCENT = FuncFormatter(lambda value, _: f"{100 * value:.4g}%")


def drawings(model: SavedModel, known: Assessment) -> dict[str, Callable[..., Axes]]:
    """The plots that an assessment allows, by the names that ``Model.plot`` takes. Each is a function of the axes."""
    found: dict[str, Callable[..., Axes]] = {
        "curve": partial(plot_tradeoff, model=model, known=known),
        "zoom": partial(plot_tradeoff, model=model, known=known, zoom=True),
        "prevalence": partial(plot_predictive_values, known=known),
        "scores": partial(plot_scores, model=model, known=known),
    }
    if known.precision_recall is not None:
        found["precision"] = partial(plot_precision_recall, model=model, known=known, curve=known.precision_recall)
    if known.net_benefit is not None:
        found["benefit"] = partial(plot_net_benefit, known=known, benefit=known.net_benefit)
    if known.calibration is not None:
        found["calibration"] = partial(plot_calibration, check=known.calibration)
    return found


def style(ax: Axes, x_label: str, y_label: str, *, x_is_share: bool = True) -> Axes:
    """Label the axes, and give them the look that every plot shares."""
    ax.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    ax.yaxis.set_major_formatter(_PERCENT)
    if x_is_share:
        ax.xaxis.set_major_formatter(_PERCENT)
    ax.grid(color="#e4e7ec", linewidth=0.8)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
    return ax


def add_legend(ax: Axes, where: Any = None, *, columns: int = 1) -> Axes:
    """Add a legend whose labels are shown literally, and return the axes."""
    for text in ax.legend(loc=where, ncols=columns, fontsize="small", framealpha=0.9, edgecolor="none").get_texts():
        text.set_parse_math(False)  # Labels are the user's, and may hold dollar signs.
    return ax


def _rates_axes(ax: Axes, widest: float = 1.0) -> Axes:
    style(ax, "False positive rate", "True positive rate")
    ax.set(xlim=(-0.01 * widest, 1.01 * widest), ylim=(-0.01, 1.01))
    ax.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    return ax


def uncleared(known: Assessment) -> tuple[float, float]:
    """The point of a grey zone's lower cut-off: the shares of negatives and of positives that are not cleared."""
    kept = known.tp + (known.undecided.positives if known.undecided else 0)
    return 1 - known.tnr.value, kept / (kept + known.fn)


def _zoom(ax: Axes, model: SavedModel, known: Assessment) -> None:
    """Centre the view on the rule, as far as the axes' ends allow, with its limit in sight."""
    limits = curve_limits(model.objective.restored())
    fpr, tpr = known.fpr.value, known.tpr.value
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if model.decision.may_abstain:
        lower_fpr, _ = uncleared(known)
        ax.set(xlim=(-0.01, min(1.3 * lower_fpr + 0.02, 1.01)), ylim=(max(2 * tpr - 1.1, -0.01), 1.01))
        return

    across = max(min(fpr, 1 - fpr, 0.2), 0.02)
    if "fpr" in limits:
        across = max(limits["fpr"], 1.2 * abs(limits["fpr"] - fpr))
    down = max(2 * (1 - limits["tpr"]), 1.2 * abs(limits["tpr"] - tpr), 0.03) if "tpr" in limits else 0.35
    ax.set_xlim(max(fpr - across, 0) - 0.02 * across, min(fpr + across, 1) + 0.02 * across)
    ax.set_ylim(max(tpr - down, 0) - 0.02 * down, min(tpr + down, 1) + 0.02 * down)


def plot_curve(ax: Axes, fpr: ArrayLike, tpr: ArrayLike, label: str) -> Axes:
    """Draw one ROC curve, in the palette's next colour."""
    earlier = sum(line.get_gid() == "curve" for line in ax.lines)
    ax.plot(fpr, tpr, color=_PALETTE[earlier % len(_PALETTE)], linewidth=2, label=label, gid="curve")
    return add_legend(_rates_axes(ax), "lower right")


def plot_tradeoff(ax: Axes, model: SavedModel, known: Assessment, *, zoom: bool = False) -> Axes:
    """Draw the ROC curve with its band, the model's frontier, any baselines, the limits and the rule's point."""
    curve, record = known.curve, model.record
    # Curves from the training data belong only beside that assessment, and a Gaussian frontier beside a linear score.
    if record and (record.assessment is not known or record.recertified):
        record = None
    has_frontier = model.method == "pareto" or isinstance(model.score, Linear)
    ax.fill_between(curve.fpr, curve.low, curve.high, color=BLUE, alpha=0.14, linewidth=0)
    label = f"This score, {known.scores_source}, 95% band"
    ax.plot([0, *curve.fpr], [0, *curve.tpr], color=BLUE, linewidth=2.2, zorder=4, label=label)
    if record and record.model_curve and has_frontier:
        name, frontier = record.model_curve
        ax.plot(frontier.fpr, frontier.tpr, color=INK, linewidth=1.3, linestyle="--", label=f"Frontier, model ({name})")
    for (name, other), colour in zip(record.baselines.items() if record else (), (GREEN, PURPLE), strict=False):
        ax.plot(other.fpr, other.tpr, color=colour, linewidth=1.1, label=f"{name}, cross-validated")

    _plot_limits(ax, promise_of(model).row_limits(), known.prevalence, has_zone=model.objective.restored().is_grey_zone)
    has_zone = model.decision.may_abstain
    label = "Upper cut-off: flagged" if has_zone else f"The rule, {known.source}"
    ax.plot(known.fpr.value, known.tpr.value, "o", label=label, **_POINT)
    if has_zone:
        ax.plot(*uncleared(known), "s", label="Lower cut-off: not cleared", **_POINT)

    _rates_axes(ax)
    if zoom:
        _zoom(ax, model, known)
    else:
        ax.plot([0, 1], [0, 1], color="#c9ced6", linewidth=0.8, zorder=1)
        add_legend(ax, "lower right")
    return ax


def plot_choice(ax: Axes, model: SavedModel, known: Assessment) -> Axes:
    """Draw the part of the curve that a chooser offers, with the present rule and axes in the user's own labels."""
    ax.plot([0, *known.curve.fpr], [0, *known.curve.tpr], color=BLUE, linewidth=2.2)
    if not model.objective.restored().is_open:
        ax.plot(known.fpr.value, known.tpr.value, "o", label="The present rule", **_POINT)
        add_legend(ax, "lower right")
    negative, positive = (label[:24] for label in model.labels.texts)
    _rates_axes(ax, min(max(0.55, 1.1 * known.fpr.value), 1.0))
    ax.set_xlabel(f'False alarms: the share of "{negative}" rows flagged', parse_math=False)
    ax.set_ylabel(f'The share of "{positive}" rows caught', parse_math=False)
    return ax


def _plot_limits(ax: Axes, limits: tuple[Limit, ...], prevalence: float, *, has_zone: bool) -> None:
    """Draw each limit on a share of rows, which is a straight line on the ROC curve's axes."""
    whose = [" of the upper cut-off", " of the lower cut-off"] if has_zone else [""] * len(limits)
    for limit, own in zip(limits, whose, strict=False):
        on_fpr, on_fnr, constant = limit.boundary(prevalence)
        inequality = limit.promise().partition(" at a")[0]
        label = f"Limit{own}: {inequality}"
        if on_fnr:
            ax.plot([0, 1], 1 + (on_fpr * np.array([0, 1]) + constant) / on_fnr, label=label, **LIMIT_LINE)
        else:
            ax.axvline(-constant / on_fpr, label=label, **LIMIT_LINE)


def plot_limited_rate(ax: Axes, known: Assessment, limit: Limit) -> Axes:
    """Draw the rate that a budget or an NPV limits against the rate that is maximised, for every threshold."""

    def placed(fpr: Floats, tpr: Floats) -> tuple[Floats, Floats]:
        errors = limit.rate.error_share(fpr, 1 - tpr, known.prevalence)
        limited = errors if limit.rate.lower_is_better else 1 - errors
        return limited, tpr if limit.rate.wrong_verdict == FLAGGED else 1 - fpr

    fpr, tpr = np.array(known.curve.fpr[:-1]), np.array(known.curve.tpr[:-1])
    ax.plot(*placed(fpr, tpr), color=BLUE, linewidth=2, label=f"This score, {known.scores_source}")
    ax.axvline(limit.bound, label=f"Limit, {percent(limit.bound)}", **LIMIT_LINE)
    ax.plot(*placed(np.array([known.fpr.value]), np.array([known.tpr.value])), "o", label="The rule", **_POINT)

    if limit.rate.lower_is_better:
        ax.set_xlim(0, min(4 * limit.bound, 1))
    ax.set_ylim(-0.01, 1.01)
    gained = "Share of positives caught" if limit.rate.wrong_verdict == FLAGGED else "Share of negatives cleared"
    return add_legend(style(ax, limit.rate.title[0].upper() + limit.rate.title[1:], gained), "best")


def plot_predictive_values(ax: Axes, known: Assessment) -> Axes:
    """The positive and negative predictive values against prevalence, with the assessment's own marked."""
    for side, colour, label in (
        ("positive", ORANGE, "Flagged rows that are positive (PPV)"),
        ("negative", BLUE, "Cleared rows that are negative (NPV)"),
    ):
        prevalences, band = known.elsewhere.prevalence, getattr(known.elsewhere, f"{side}_band")
        if band:
            lows, highs = zip(*band, strict=True)
            ax.fill_between(prevalences, lows, highs, color=colour, alpha=0.14, linewidth=0)
        # As floats, an undefined value is NaN, and is not drawn.
        curve, dot = (np.array(getattr(values, side), float) for values in (known.elsewhere, known.here))
        ax.plot(prevalences, curve, color=colour, linewidth=2, label=label)
        ax.plot(known.here.prevalence, dot, "o", color=colour, **_DOT)
    # The two curves cross the whole plot, so the legend gets a strip above them.
    ax.set(xscale="log", ylim=(-0.01, 1.22), yticks=[0, 0.2, 0.4, 0.6, 0.8, 1])
    return add_legend(style(ax, "Prevalence", f"Predictive value, {known.source}"), "upper left")


def plot_scores(ax: Axes, model: SavedModel, known: Assessment, segment: int | None = None) -> Axes:
    """Draw a histogram of each class's scores, in all rows or in one segment, with the cut-off.

    If the rows have different cut-offs, the axis is the distance from a row's own.
    """
    scale, cut = model.scale, model.decision.cut
    histogram = known.scores if segment is None else known.segment_scores[segment]
    assert histogram is not None
    if segment is not None and model.decision.by_segment:
        cut = model.decision.by_segment[segment]

    name, origin, direction = scale.name.removeprefix("its ")[:40], scale.shown(cut.upper), scale.direction
    if scale.is_margin:
        origin = 0.0
    elif model.decision.by_segment and segment is None:
        name, origin, direction = "Distance past the segment's cut-off", 0.0, 1.0

    edges = [origin + direction * edge for edge in histogram.edges]
    for side, label, colour in zip(("negative", "positive"), model.labels.texts, (BLUE, ORANGE), strict=True):
        shares = getattr(histogram, side)
        ax.stairs(shares, edges, fill=True, color=colour, alpha=0.45, label=f"{side.title()}: {label[:40]}")
    ax.axvline(origin, color=INK, linewidth=1.2, label=f"Cut-off, {origin:.6g}")
    if cut.width:
        lower = origin - direction * cut.width
        ax.axvspan(lower, origin, color=GREY, alpha=0.25, linewidth=0, label=f"Undecided, to {lower:.4g}")
    add_legend(style(ax, f"{name}, {known.scores_source}", "Share of the class", x_is_share=False), "best")
    ax.xaxis.label.set_parse_math(False)
    return ax


def plot_comparison(ax: Axes, comparison: Comparison, *, zoom: bool = False) -> Axes:
    """Draw each method's holdout rates as dots, the least-squares curve through them, and its band."""
    for i, method in enumerate(comparison.methods):
        colour, curve = _PALETTE[i % len(_PALETTE)], method.curve
        ax.plot(method.points.fpr, method.points.tpr, ".", color=colour, alpha=0.25, markersize=3, markeredgewidth=0)
        ax.fill_between(curve.fpr, curve.low, curve.high, color=colour, alpha=0.1, linewidth=0)
        label = f"{method.name} (diamond: {method.tpr.mean:.0%})"
        ax.plot(curve.fpr, curve.tpr, color=colour, linewidth=2, zorder=3, label=label.lstrip("_"))
        ax.plot(comparison.max_fpr, method.tpr.mean, "D", color=colour, markeredgecolor="white", zorder=4)
    ax.axvline(comparison.max_fpr, color=GREY, linewidth=1, linestyle=":")
    _rates_axes(ax, min(4 * comparison.max_fpr, 1) if zoom else 1.0)
    ax.set(xlabel="False positive rate, held-out", ylabel="True positive rate, held-out")
    return ax if zoom else add_legend(ax, "lower right")


def plot_markers(ax: Axes, study: MarkerStudy, *, zoom: bool = False) -> Axes:
    """Overlay the best markers' ROC curves. ``zoom`` shows only the high specificities."""
    for (name, marker), colour in zip(study.markers.items(), _PALETTE, strict=False):
        label = f" {name[:30]}{' (low)' if marker.low_is_positive else ''}: AUC {marker.auc.value:.3f}"
        ax.plot(marker.curve.fpr, marker.curve.tpr, color=colour, linewidth=1.8, label=label)

    max_fpr = 1 - study.min_specificity
    ax.plot([0, 1], [0, 1], color="#c9ced6", linewidth=0.8, zorder=1)
    ax.axvline(max_fpr, color=GREY, linewidth=1, linestyle=":")
    _rates_axes(ax, min(2 * max_fpr, 1) if zoom else 1.0).set(xlabel="1 - specificity", ylabel="Sensitivity")
    return ax if zoom else add_legend(ax, "lower right")


def plot_precision_recall(ax: Axes, model: SavedModel, known: Assessment, curve: PrecisionRecall) -> Axes:
    """The precision-recall curve, with the rule's point, any target, and the precision of chance."""
    label = f"This score: average precision {curve.average:.2f}"
    recall, precision = [0, *curve.recall], [curve.precision[0], *curve.precision]
    ax.plot(recall, precision, color=BLUE, linewidth=2, drawstyle="steps-pre", label=label)
    ax.axhline(known.prevalence, color=GREY, linewidth=1, linestyle="--", label="Chance")
    for limit in model.objective.restored().limits:
        if limit.rate == PRECISION:
            ax.axhline(limit.bound, label=f"Target: precision at least {percent(limit.bound)}", **LIMIT_LINE)
    ax.plot(known.tpr.value, np.array(known.here.positive, float), "o", color=ORANGE, label="The rule", **_DOT)
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    return add_legend(style(ax, "Recall (true positive rate)", f"Precision, {known.scores_source}"), "best")


def plot_net_benefit(ax: Axes, known: Assessment, benefit: NetBenefit) -> Axes:
    """Draw the decision curve (Vickers and Elkin, 2006): of the model's risks, the rule, and flagging all or none."""
    if benefit.model:
        ax.plot(benefit.risk, benefit.model, color=BLUE, linewidth=2.2, label="Flag from this risk on")
    ax.plot(benefit.risk, benefit.rule, color=ORANGE, linewidth=1.5, linestyle="--", label="The saved rule")
    ax.plot(benefit.risk, benefit.everybody, color=GREEN, linewidth=1.2, label="Flag everybody")
    ax.axhline(0, color=INK, linewidth=1.2, label="Flag nobody")
    ax.set(xlim=(0, benefit.risk[-1]), ylim=(-0.2 * known.prevalence, 1.05 * known.prevalence))
    style(ax, "The risk at which a flag is worth its cost", "Net benefit, as a share of rows")
    return add_legend(ax, "upper right")


def plot_calibration(ax: Axes, check: CalibrationCheck) -> Axes:
    """The calibration curve: the observed share of positives in each bin of predicted probability."""
    observed = [estimate.value for estimate in check.observed]
    lows, highs = [estimate.low for estimate in check.observed], [estimate.high for estimate in check.observed]
    top = min(1.05 * max(*check.predicted, *highs), 1.01)
    ax.plot([0, top], [0, top], color=GREY, linewidth=1, linestyle="--")
    ax.vlines(check.predicted, lows, highs, color=BLUE, linewidth=1)
    ax.plot(check.predicted, observed, "o-", color=BLUE, linewidth=1.5, markersize=5)
    ax.set(xlim=(-0.01 * top, top), ylim=(-0.01 * top, top))
    return style(ax, "The model's probability", "Share that was positive")
