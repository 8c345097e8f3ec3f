"""The menu of a model's caps, in words and as a table."""

from collections.abc import Sequence

from rocfront.core.ground.wording import percent, rate
from rocfront.core.measuring.intervals import Estimate
from rocfront.jobs.menu import Menu
from rocfront.report.phrases import Grid, interval

_SURENESS = {
    "exact": "guaranteed with {confidence} confidence, on {negatives:,} held-out negatives",
    "average": "proved on average, on {negatives:,} held-out negatives",
    "cross-validated": "aimed at with {confidence} confidence by cross-validation, without proof",
    "estimated": "estimated, with no proof, since the rows are dependent or weighted",
}


def menu_grid(menu: Menu) -> Grid:
    """A line for each cap."""
    points = menu.points
    columns: dict[str, Sequence[str | None]] = {
        "Cap on fpr": [percent(point.max_fpr) for point in points],
        "provable": ["yes" if point.provable else "no" for point in points],
        "tpr (caught)": [interval(point.tpr) if point.tpr else None for point in points],
        "money caught": [_brief(point.amount_caught) for point in points],
        "fpr": [rate(point.fpr.value) for point in points],
        "precision": [_brief(point.precision) for point in points],
        "flagged": [_brief(point.flagged) for point in points],
    }
    shown = {name: [cell or "n/a" for cell in cells] for name, cells in columns.items() if any(cells)}
    return Grid(list(shown), list(map(list, zip(*shown.values(), strict=True))), tuple(range(2, len(shown))))


def _brief(estimate: Estimate | None) -> str | None:
    return None if estimate is None else rate(estimate.value)


def menu_words(menu: Menu) -> str:
    """What the menu's figures are, and how sure a chosen cap would be."""
    where = f" in every level of {menu.per}" if menu.per else ""
    sentences = [f"What to expect of each cap on false alarms{where}, from {menu.source} rows."]
    if menu.prevalence is not None:
        sentences.append(f"The precision and the share flagged are at a prevalence of {rate(menu.prevalence)}.")
    if any(point.provable for point in menu.points):
        sureness = _SURENESS[menu.guarantee].format(confidence=percent(menu.confidence or 0), negatives=menu.negatives)
        sentences.append(f"A provable cap is {sureness}.")
        sentences.append("Its figures are means over the thresholds that such rows might set.")
    if not all(point.provable for point in menu.points):
        sentences.append("For a cap that is not provable, the figures are those of --guarantee none.")
    if menu.why_not and menu.negatives and not any(point.provable for point in menu.points):
        sentences.append(menu.why_not)
    if not menu.negatives and menu.guarantee != "none":
        sentences.append("No negative was held out: fit with --frontier, or settle for --guarantee cross-validated.")
    return " ".join(sentences)


def how_to_choose(menu: Menu) -> str:
    """The command that takes one line of the menu."""
    caps = [point.max_fpr for point in menu.points if point.provable] or [point.max_fpr for point in menu.points]
    cap = percent(min(caps, key=lambda cap: abs(cap - 0.05)))
    is_refused = menu.guarantee != "none" and not any(point.provable for point in menu.points)
    flags = f"--max-fpr {cap} --guarantee none" if is_refused else f"--max-fpr {cap}"
    return f"To take one: rocfront choose MODEL {flags} --out NEW. It also takes a floor, a precision or a budget."
