"""An evaluation's subgroups and periods, in words and as tables."""

from collections.abc import Mapping

from rocfront.core.ground.wording import listed, rate
from rocfront.core.measuring.intervals import Estimate
from rocfront.core.measuring.rate import FALSE_ALARMS
from rocfront.jobs.evaluate import Evaluation
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.subgroups import Disparity, Subgroup
from rocfront.report.phrases import MEASURE_TITLES, Grid, interval, written


def on_periods(evaluation: Evaluation) -> list[str]:
    """A sentence that names the periods in which the rule was broken, if there are periods."""
    broken = [each.period for each in evaluation.periods if each.verdict == "broken"]
    if broken:
        return [f"The rule was broken in {len(broken):,} of {len(evaluation.periods):,} periods: {listed(broken)}."]
    return [f"The rule was not broken in any of {len(evaluation.periods):,} periods."] if evaluation.periods[1:] else []


def on_subgroups(model: SavedModel, evaluation: Evaluation) -> list[str]:
    """For each column: the levels that miss the limit, and the weakest level."""
    sentences, side = [], _wrong_side(model)
    for column, levels in evaluation.by.items():
        clearly = [name for name, part in levels.items() if part.limit == "clearly over"]
        slightly = [name for name, part in levels.items() if part.limit == "over"]
        if clearly:
            sentences.append(f"By {column}, the rule is clearly {side} the limit in {listed(clearly)}.")
        if slightly:
            sentences.append(f"By {column}, it is {side} the limit in {listed(slightly)}, perhaps by chance.")
        if not (clearly or slightly) and any(part.limit for part in levels.values()):
            sentences.append(f"By {column}, every level keeps the limit.")

        # The objective's own measure is always named, and any other where the difference is clear.
        first, *_ = evaluation.measures
        shown = [each for each in evaluation.disparities[column] if each.measure == first or each.difference.low > 0]
        named = [each for each in shown if {each.weakest, each.strongest} <= levels.keys() and each.difference.value]
        sentences += [_on_weakest(column, levels, each) for each in named]
    return sentences


def _wrong_side(model: SavedModel) -> str:
    """Where a rate that misses its limit lies: over a cap, or under a floor."""
    sides = {"over" if limit.rate.lower_is_better else "under" for limit in model.objective.restored().limits}
    return sides.pop() if len(sides) == 1 else "outside"


def _on_weakest(column: str, levels: Mapping[str, Subgroup], disparity: Disparity) -> str:
    measure, gap = disparity.measure, disparity.difference
    weakest, strongest = (
        _cell(levels[level], measure, brief=True) for level in (disparity.weakest, disparity.strongest)
    )
    size = f"{100 * gap.value:.1f} points ({100 * gap.low:.1f} to {100 * gap.high:.1f})"
    if measure == FALSE_ALARMS.name:
        size = interval(gap, ".2f")
    return (
        f"The weakest {column} in {MEASURE_TITLES.get(measure, measure)} is {disparity.weakest!r}, with {weakest} "
        f"against {strongest} in {disparity.strongest!r}: a difference of {size}"
        f"{'' if gap.low > 0 else ', which may be chance'}."
    )


def estimate_of(part: Subgroup, measure: str) -> Estimate | None:
    """A subgroup's estimate of one of an evaluation's measures."""
    return part.share_flagged if measure == "flagged" else getattr(part, measure, None)


def _cell(part: Subgroup, measure: str, *, brief: bool) -> str:
    estimate, known = estimate_of(part, measure), part.bounds.get(measure)
    if estimate is None:
        return "n/a" if known is None else f"{rate(known.low)} to {rate(known.high)}"
    if measure == "incidents_caught" and part.incidents:
        return f"{round(estimate.value * part.incidents):,} of {part.incidents:,}"
    if brief:
        return written(measure, estimate.value)
    return interval(estimate, ".2f" if measure == FALSE_ALARMS.name else "")


def _grid(title: str, parts: Mapping[str, Subgroup], evaluation: Evaluation, last: dict[str, list[str]]) -> Grid:
    """A line for each part. Intervals are given if there is room, which the ``last`` column of a verdict takes."""
    measures = [name for name in evaluation.measures if name != "flagged"]
    if evaluation.only_flags_reviewed and "precision" not in measures:
        measures.append("precision")
    measures = [name for name in measures if any(_cell(part, name, brief=True) != "n/a" for part in parts.values())]

    columns = {title: list(parts), "rows": [f"{part.rows:,.0f}" for part in parts.values()]}
    columns["flagged"] = [_cell(part, "flagged", brief=True) for part in parts.values()]
    for place, name in enumerate(measures):
        is_brief = "verdict" in last or place > 1
        columns[MEASURE_TITLES.get(name, name)] = [_cell(part, name, brief=is_brief) for part in parts.values()]
    for name, values in {
        "Gini": [part.gini for part in parts.values()],
        "PSI": [part.psi for part in parts.values()],
    }.items():
        if any(value is not None for value in values):
            columns[name] = ["n/a" if value is None else f"{value:.3f}" for value in values]
    rows = list(map(list, zip(*(columns | last).values(), strict=True)))
    return Grid([*columns, *last], rows, tuple(range(1, len(columns))))


def subgroup_grids(model: SavedModel, evaluation: Evaluation) -> list[Grid]:
    """For each column, a table of its levels."""
    grids, side = [], _wrong_side(model)
    for column, levels in evaluation.by.items():
        shown = {level: part for level, part in levels.items() if part.rows or part.unscored}
        standings = [(part.limit or "").replace("over", side) for part in shown.values()]
        grids.append(_grid(f"By {column}", shown, evaluation, {"limit": standings} if any(standings) else {}))
    return grids


def period_grid(evaluation: Evaluation) -> Grid:
    """A table of the periods, with their verdicts."""
    verdicts = [each.verdict + ", no labels" * (each.labels == "none") for each in evaluation.periods]
    return _grid("Period", {each.period: each for each in evaluation.periods}, evaluation, {"verdict": verdicts})
