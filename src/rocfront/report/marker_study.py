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
    others = {name: each for name, each in study.markers.items() if name != study.best}
    close = [name for name, each in others.items() if each.auc_difference is None or each.auc_difference.high >= 0]
    if close:
        return f"{text} It is not clearly better than {listed(close)}."
    return f"{text} It is clearly better than each other one." if others else text


def ranking_grid(study: MarkerStudy) -> Grid:
    """A table of each marker's AUC and partial AUC, and its paired test against the best marker."""
    rows = [
        [
            name,
            f"{each.rows:,}",
            interval(each.auc, ".3f"),
            f"{each.partial_auc:.4f}",
            "" if each.auc_difference is None else interval(each.auc_difference, "+.3f"),
            "" if each.p_value is None else p_words(each.p_value),
        ]
        for name, each in study.markers.items()
    ]
    header = ["Marker", "rows", "AUC (95% interval)", "partial AUC", "less the best's", "paired test"]
    return Grid(header, rows, (1, 2, 3, 4, 5))


def cut_off_grid(study: MarkerStudy) -> Grid:
    """Each marker's cut-off, and its rates there."""
    rows = [
        [name, _flagged(each), interval(each.tpr, ".0%"), interval(each.tnr, ".0%")]
        for name, each in study.markers.items()
    ]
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
        f"{1 - study.min_specificity:.4g}. AUC intervals and paired tests are DeLong's, with no allowance for testing "
        "several markers. A cut-off's interval is from 1,000 bootstrap samples, which also show how much choosing it "
        "flatters these rows: that optimism is taken off the rates. They are estimates, and no promise."
    )


def _flagged(marker: MarkerResult) -> str:
    if marker.flagged_levels is not None:
        return f"of {', '.join(marker.flagged_levels)}"
    cut_off = marker.youden
    side = "below" if marker.low_is_positive else "above"
    return f"{side} {cut_off.value:.10g} ({cut_off.low:.6g} to {cut_off.high:.6g})"
