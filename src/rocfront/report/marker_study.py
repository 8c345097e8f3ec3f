"""A marker study in words and tables."""

from rocfront.core.ground.wording import listed, percent
from rocfront.jobs.markers import MarkerResult, MarkerStudy
from rocfront.report.phrases import Grid, interval, p_words


def verdict(study: MarkerStudy) -> str:
    """Which marker is best, and which others it does not clearly beat."""
    best = study.markers[study.best]
    text = (
        f'The marker that best tells "{study.positive}" from "{study.negative}" is {study.best}, with an AUC of '
        f"{interval(best.auc, '.3f')} on {best.rows:,} rows."
    )
    if close := close_rivals(study):
        return f"{text} It is not clearly better than {listed(close)}."
    return f"{text} It is clearly better than each other one." if len(study.markers) > 1 else text


def close_rivals(study: MarkerStudy) -> list[str]:
    """The markers that the best one does not clearly beat."""
    others = {name: each for name, each in study.markers.items() if name != study.best}
    return [name for name, each in others.items() if each.auc_difference is None or each.auc_difference.high >= 0]


def counts_words(study: MarkerStudy) -> str:
    """What the best marker's cut-off does, as counts."""
    best = study.markers[study.best]
    caught, false_alarms = round(100 * best.tpr.value), round(100 * (1 - best.tnr.value))
    values = _flagged(best).partition(" (")[0]
    return (
        f'Flagging a value of {study.best} {values} catches about {caught} of 100 "{study.positive}" rows, and flags '
        f'about {false_alarms} of 100 "{study.negative}" rows.'
    )


def grids(study: MarkerStudy) -> list[Grid]:
    """The study's tables, in the order in which they are shown."""
    return [ranking_grid(study), paired_grid(study), cut_off_grid(study), ratios_grid(study)]


def ranking_grid(study: MarkerStudy) -> Grid:
    """A table of each marker's rows by class, its AUC and its partial AUC."""
    rows = []
    for name, each in study.markers.items():
        counts = (f"{count:,}" for count in (each.rows, each.positives, each.negatives))
        rows.append([name, *counts, interval(each.auc, ".3f"), interval(each.partial_auc_interval, ".4f")])
    header = ["Marker", "rows", "positives", "negatives", "AUC (95% interval)", "partial AUC"]
    return Grid(header, rows, (1, 2, 3, 4, 5))


def paired_grid(study: MarkerStudy) -> Grid:
    """A table of each marker's paired test against the best one, on the rows that have both."""
    rows = [
        [name, f"{each.paired_rows:,}", interval(each.auc_difference, "+.3f"), p_words(each.p_value)]
        for name, each in study.markers.items()
        if each.p_value is not None
    ]
    return Grid([f"Against {study.best}", "rows with both", "difference in AUC", "paired test"], rows, (1, 2, 3))


def cut_off_grid(study: MarkerStudy) -> Grid:
    """Each marker's cut-off, and its rates there."""
    rows = [[name, _flagged(each), interval(each.tpr), interval(each.tnr)] for name, each in study.markers.items()]
    return Grid(["At Youden's cut-off", "flag a value", "sensitivity", "specificity"], rows, (2, 3))


def ratios_grid(study: MarkerStudy) -> Grid:
    """The likelihood ratios at each marker's cut-off."""
    rows = [
        [name, interval(each.positive_likelihood_ratio, ".2f"), interval(each.negative_likelihood_ratio, ".2f")]
        for name, each in study.markers.items()
    ]
    return Grid(["Likelihood ratio", "flagged", "not flagged"], rows, (1, 2))


def methods(study: MarkerStudy) -> str:
    """The note under the tables, which says how their figures were estimated."""
    return (
        f"Partial AUC is the area above {percent(study.min_specificity)} specificity, out of "
        f"{1 - study.min_specificity:.4g}. The intervals of both areas, and the paired tests, are DeLong's, "
        "with no adjustment for testing "
        "several markers. A cut-off's interval is from 1,000 bootstrap samples, which also show how much choosing it "
        "flatters these rows: that optimism is taken off the rates. They are estimates, and no promise."
    )


def _flagged(marker: MarkerResult) -> str:
    if marker.flagged_levels is not None:
        return f"of {', '.join(marker.flagged_levels)}"
    cut_off = marker.youden
    side = "below" if marker.low_is_positive else "above"
    return f"{side} {cut_off.value:.10g} ({cut_off.low:.6g} to {cut_off.high:.6g})"
