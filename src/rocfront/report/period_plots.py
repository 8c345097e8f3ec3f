"""Charts of an evaluation's periods: each measure over time, beside its limit or the value that was stated."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter

from rocfront.core.measuring.intervals import Estimate
from rocfront.core.measuring.rate import FALSE_ALARMS
from rocfront.jobs.evaluate import Evaluation
from rocfront.model.assessment import AlarmHistory
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.subgroups import Period
from rocfront.report.parts_of_rows import estimate_of
from rocfront.report.phrases import MEASURE_TITLES
from rocfront.report.plots import BLUE, GREEN, GREY, LIMIT_LINE, ORANGE, add_legend, style

_RED = "#b02a37"
_MARKS = {"kept": ("o", BLUE), "unclear": ("o", GREY), "broken": ("X", _RED)}
_MOST_TICKS = 4
_LARGE_PSI = 0.25
_LEAST_OF_A_STRETCH = 0.1
_TITLES = {"tpr": "positives caught (tpr)", "fpr": "negatives flagged (fpr)", "flagged": "rows flagged"}


def period_drawings(model: SavedModel, evaluation: Evaluation) -> dict[str, Callable[[Axes], Axes]]:
    """A function of the axes for each measure that some period has, by its title. Limited rates come first."""
    periods, limits = evaluation.periods, {limit.rate.name: limit.bound for limit in model.objective.restored().limits}
    drawings: dict[str, Callable[[Axes], Axes]] = {}
    for measure in dict.fromkeys([*limits, *evaluation.measures, "flagged"]):
        estimates = [estimate_of(period, measure) for period in periods]
        if not any(estimates):
            continue
        stated = getattr(model.alarm_rates, measure, None) or getattr(model.assessment, measure, None)
        line = ("Limit", limits[measure]) if measure in limits else ("Stated", stated.value) if stated else None
        title = (_TITLES | MEASURE_TITLES).get(measure, measure)
        is_share = measure != FALSE_ALARMS.name
        drawings[title] = partial(
            _plot, periods=periods, estimates=estimates, title=title, line=line, is_share=is_share
        )

    indices = [None if period.psi is None else Estimate(period.psi, period.psi, period.psi) for period in periods]
    if any(indices):
        title, line = "stability of the score (PSI)", ("A large shift", _LARGE_PSI)
        drawings[title] = partial(_plot, periods=periods, estimates=indices, title=title, line=line, is_share=False)
    return drawings


def plot_alarms(ax: Axes, history: AlarmHistory, limit: float | None) -> Axes:
    """Draw the false alarms a day through a record, with the incidents that were caught and missed above them."""
    days, middles = np.array(history.days), history.step * (np.arange(len(history.days)) + 0.5)
    # A sliver of a day, as at the edge of a weekend, has no rate to speak of.
    is_watched = days >= _LEAST_OF_A_STRETCH * days.max()
    rates = np.array(history.false_alarms)[is_watched] / days[is_watched]
    ax.bar(middles[is_watched], rates, 0.8 * history.step, color=BLUE, alpha=0.6, label="False alarms")
    if limit is not None:
        ax.axhline(limit, label="Limit", **LIMIT_LINE)

    top = max(rates.max(), limit or 0, 0.1)
    kinds = (("caught", history.caught, GREEN, 1.1), ("missed", history.missed, _RED, 1.2))
    for name, counts, colour, height in kinds:
        for middle, count in zip(middles, counts, strict=True):
            ax.text(middle, height * top, str(count or ""), color=colour, ha="center", va="center", size="small")
        ax.plot([], [], "s", color=colour, label=f"Incidents {name}: {sum(counts):,}")
    style(ax, "Days from the start of the record", "False alarms a day", x_is_share=False)
    ax.yaxis.set_major_formatter(ScalarFormatter())
    ax.set_ylim(0, 1.7 * top)
    return add_legend(ax, "upper left", columns=2)


def _plot(
    ax: Axes,
    periods: list[Period],
    estimates: list[Estimate | None],
    title: str,
    line: tuple[str, float] | None,
    *,
    is_share: bool,
) -> Axes:
    places = np.arange(len(periods))
    value, low, high = np.array([(each.value, each.low, each.high) if each else (np.nan,) * 3 for each in estimates]).T
    ax.vlines(places, low, high, color=BLUE, linewidth=1, alpha=0.5)
    ax.plot(places, value, color=BLUE, linewidth=1.2)
    size = 7 if len(periods) < 40 else 3
    for verdict, (marker, colour) in _MARKS.items():
        has_it = np.array([period.verdict == verdict for period in periods]) & ~np.isnan(value)
        if has_it.any():
            ax.plot(places[has_it], value[has_it], marker, color=colour, markersize=size, label=f"Period {verdict}")
    if line is not None:
        ax.axhline(line[1], color=ORANGE, linewidth=1.2, linestyle=":", label=line[0])

    style(ax, "", title[0].upper() + title[1:], x_is_share=False).set_xlim(-0.5, len(periods) - 0.5)
    if not is_share:
        ax.yaxis.set_major_formatter(ScalarFormatter())
    ticks = places[:: -(-len(periods) // _MOST_TICKS)]
    ax.set_xticks(ticks, [periods[place].period for place in ticks], fontsize="small")
    top = ax.get_ylim()[1]
    ax.set_ylim(-0.02 * top, min(top, 1.03) if is_share else top)
    return add_legend(ax, "best")
