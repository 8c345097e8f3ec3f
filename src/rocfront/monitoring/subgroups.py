"""The figures of each subgroup and each period, and the largest difference between subgroups."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, structs
from scipy import special

from rocfront.core.deciding.limit import SIGNIFICANCE
from rocfront.core.ground.findings import Finding, of_severity
from rocfront.core.measuring.cases import CLEARED
from rocfront.core.measuring.intervals import Estimate, difference
from rocfront.core.measuring.rate import AMOUNT_CAUGHT, FALSE_ALARMS, FPR, NPV, PRECISION, RATES, SHARE_FLAGGED, TPR
from rocfront.diagnostics.assessment import Standing, standing
from rocfront.model.assessment import Breakdown
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.checks import check_period
from rocfront.monitoring.judgement import Verdict, verdict_of
from rocfront.monitoring.limits import judge_alarms
from rocfront.monitoring.measurements import Measurements
from rocfront.monitoring.requirements import ENOUGH_ROWS, FEWEST_ROWS
from rocfront.monitoring.reviews import Bounds, LabelsName


class Subgroup(Breakdown, frozen=True, kw_only=True):
    """The decisions in one level of a column. A figure that its rows cannot show is None."""

    labels: LabelsName
    unscored: float
    """The rows that lack their marker, and so are not among ``rows``."""
    share_flagged: Estimate | None
    precision: Estimate | None
    npv: Estimate | None
    bounds: dict[str, Bounds]
    gini: float | None
    psi: float | None
    amount_caught: Estimate | None
    days_watched: float | None = None
    false_alarms: int | None = None
    false_alarms_per_day: Estimate | None = None
    incidents: int | None = None
    incidents_caught: Estimate | None = None
    delay: Estimate | None = None
    time_in_alarm: Estimate | None = None


class Period(Subgroup, frozen=True, kw_only=True):
    """One day, week, month or quarter, with the verdict that it would get by itself."""

    period: str
    verdict: Verdict
    failures: list[Finding]
    doubts: list[Finding]


class Disparity(Struct, frozen=True, kw_only=True):
    """The two levels of a column that differ most in one measure."""

    measure: str
    weakest: str
    strongest: str
    difference: Estimate
    """How much worse the weakest is. The interval is adjusted for its being the largest of all the pairs."""


def subgroup_of(measured: Measurements) -> Subgroup:
    """The figures of one level."""
    return Subgroup(**_fields(measured))


def period_of(name: str, measured: Measurements, *, awaits_labels: bool) -> Period:
    """The figures and the verdict of one period. ``awaits_labels`` says that other periods have labels."""
    findings = check_period(measured)
    if awaits_labels and measured.labelling.name == "none":
        findings.append(Finding("no-labels-yet", severity="doubt"))
    failures, doubts = of_severity(findings, "failure"), of_severity(findings, "doubt")
    return Period(**_fields(measured), period=name, verdict=verdict_of(findings), failures=failures, doubts=doubts)


def _fields(measured: Measurements) -> dict[str, Any]:
    return structs.asdict(measured.total) | {
        "limit": _standing(measured),
        "labels": measured.labelling.name,
        "unscored": float(measured.portion.totals.unscored.sum()),
        "share_flagged": measured.portion.estimate(SHARE_FLAGGED),
        "precision": measured.estimate(PRECISION),
        "npv": measured.estimate(NPV),
        "bounds": measured.bounds,
        "gini": measured.gini,
        "psi": measured.psi,
        "amount_caught": measured.estimate(AMOUNT_CAUGHT),
        **_of_alarms(measured),
    }


def _of_alarms(measured: Measurements) -> dict[str, Any]:
    figures = structs.asdict(measured.alarms) if measured.alarms else {}
    return {name: figure for name, figure in figures.items() if name != "history"}


def _standing(measured: Measurements) -> Standing | None:
    """Whether some rows keep the model's limits, as far as their labels can show."""
    portion, limits = measured.portion, measured.objective.limits
    if portion.readings is None:
        measurable = [limit for limit in limits if measured.labelling.can_measure(limit.rate)]
        return standing(measurable, portion.counts, portion.design_effect)

    judgement = judge_alarms(limits[0], measured.labelling, portion.readings, "", SIGNIFICANCE)
    standings: dict[Verdict, Standing] = {"kept": "kept", "unclear": "over", "broken": "clearly over"}
    return standings[judgement.verdict] if judgement and measured.alarms else None


def measures_of(model: SavedModel, *, has_amounts: bool) -> list[str]:
    """The measures by which subgroups and periods are compared, starting with the one that the objective is for."""
    objective = model.objective.restored()
    if objective.counts_alarms:
        return ["incidents_caught", FALSE_ALARMS.name, "time_in_alarm"]
    limited = [limit.rate for limit in objective.limits]
    rates = [FPR, TPR] if len(limited) == 1 and limited[0].wrong_verdict == CLEARED else [TPR, FPR]
    rates = [AMOUNT_CAUGHT] * has_amounts + rates + [rate for rate in limited if rate.only_class is None]
    return [rate.name for rate in rates]


def disparities_of(levels: Mapping[str, Measurements], measures: list[str]) -> list[Disparity]:
    """For each measure, the largest difference among the levels that have enough rows, or that stand clearly apart."""
    found = []
    for measure in measures:
        figures = {level: figure for level, part in levels.items() if (figure := part.figure(measure))}
        estimates = {level: own.estimate for level, own in figures.items() if own.estimate and own.rows >= FEWEST_ROWS}
        known = {level: estimates[level] for level in estimates if figures[level].rows >= ENOUGH_ROWS}
        known |= {level: own for level, own in estimates.items() if known and _stands_apart(own, known)}
        if len(known) < 2:
            continue

        lowest, *_, highest = sorted(known, key=lambda level: known[level].value)
        pairs = len(known) * (len(known) - 1) / 2
        gap = difference(known[highest], known[lowest], float(special.ndtri(1 - 0.025 / pairs)))
        if measure != FALSE_ALARMS.name:
            gap = Estimate(gap.value, max(gap.low, -1.0), min(gap.high, 1.0))
        lower_is_better = RATES[measure].lower_is_better if measure in RATES else measure == "time_in_alarm"
        weakest, strongest = (highest, lowest) if lower_is_better else (lowest, highest)
        found.append(Disparity(measure=measure, weakest=weakest, strongest=strongest, difference=gap))
    return found


def _stands_apart(own: Estimate, others: Mapping[str, Estimate]) -> bool:
    values = [other.value for other in others.values()]
    return own.high < min(values) or own.low > max(values)
