"""Evaluate a saved model on new rows: survey them, run the checks, and assemble the result."""

from typing import Any

from msgspec import Struct, structs

from rocfront.core.deciding.limit import LimitTest
from rocfront.core.ground.findings import Finding, of_severity
from rocfront.core.learning.validation import RateSource
from rocfront.core.measuring.cases import FLAGGED, POSITIVE, UNLABELLED
from rocfront.core.measuring.intervals import Estimate
from rocfront.core.measuring.rate import PRECISION, SHARE_FLAGGED
from rocfront.dataset.runner import Runner
from rocfront.jobs.surveying import EvaluateOptions, survey_table
from rocfront.model.assessment import AlarmHistory, Assessment
from rocfront.model.outcome import Outcome
from rocfront.model.reading import Reading
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.advice import advice_on
from rocfront.monitoring.against import Against
from rocfront.monitoring.checks import COLUMN_CHANGED, check_table
from rocfront.monitoring.decay import Flagging, flagging_of
from rocfront.monitoring.drift import ColumnDrift
from rocfront.monitoring.judgement import Judgement, Verdict, verdict_of
from rocfront.monitoring.measurements import Measurements
from rocfront.monitoring.reviews import Bounds, LabelsName
from rocfront.monitoring.stability import Decile, Stability, ranking_of, stability_of
from rocfront.monitoring.subgroups import (
    Disparity,
    Period,
    Subgroup,
    disparities_of,
    measures_of,
    period_of,
    subgroup_of,
)
from rocfront.monitoring.survey import Survey
from rocfront.options.request import Request


class Evaluation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The result of ``evaluate``. A count or rate that the labels cannot show is None."""

    verdict: Verdict
    passed: bool
    """Whether the verdict is other than "broken"."""
    failures: list[Finding]
    doubts: list[Finding]
    """What the rows are too few, or too partly labelled, to settle."""
    remedies: list[Finding] = []
    """What to do about the failures and the doubts, starting from the likeliest cause."""
    notes: list[Finding]
    """The columns that have drifted, where the rates give the verdict instead."""
    checks: list[Judgement]
    """The test of each thing that the fit stated."""
    requirements_met: list[str] = []
    """Those of ``--require`` that hold. The others are among the failures."""
    rows: int
    labels: LabelsName
    """How the rows came to have their labels."""
    source: RateSource | None = None
    tp: int | float | None = None
    fp: int | float | None = None
    tn: int | float | None = None
    fn: int | float | None = None
    tpr: Estimate | None = None
    fpr: Estimate | None = None
    precision: Estimate | None = None
    bounds: dict[str, Bounds] = {}
    """The least and the greatest value of each rate that missing labels leave unknown."""
    gini: float | None = None
    ks: float | None = None
    psi: Stability | None = None
    deciles: list[Decile] | None = None
    amount_caught: Estimate | None = None
    days_watched: float | None = None
    false_alarms: int | None = None
    false_alarms_per_day: Estimate | None = None
    incidents: int | None = None
    incidents_caught: Estimate | None = None
    delay: Estimate | None = None
    time_in_alarm: Estimate | None = None
    history: AlarmHistory | None = None
    outcome: Outcome | None = None
    """The counts of the labelled rows, rounded, if their labels can show every rate."""
    rates_checked: bool = False
    """Whether there were enough labels to test the rates against those that the fit stated."""
    only_flags_reviewed: bool = False
    """Whether labels are mostly on flagged rows, so that no rate of a class can be estimated."""
    undecided: int | float | None = None
    unscored: float = 0
    """The rows that lack their marker. They are in no rate."""
    unscored_positives: float = 0
    cap: LimitTest | None = None
    """The test in ``limits`` that has the lowest p-value."""
    limits: list[LimitTest] = []
    flagged: Flagging
    measures: list[str]
    """The measures by which subgroups and periods are compared. The objective is for the first."""
    by: dict[str, dict[str, Subgroup]] = {}
    disparities: dict[str, list[Disparity]] = {}
    """For each column of ``by``: its weakest level in each of the ``measures``."""
    periods: list[Period] = []
    against: Against | None = None
    drift: list[ColumnDrift]
    reading: Reading
    assessment: Assessment | None = None


def evaluate_table(runner: Runner, model: SavedModel, request: Request, options: EvaluateOptions) -> Evaluation:
    """Score every row, and check the model's limits, its stated rates and its columns against them."""
    survey = survey_table(runner, model, request, options)
    findings = check_table(survey)
    verdict, whole = verdict_of(findings), survey.whole
    failed_periods = [each.facts["period"] for each in of_severity(findings, "failure") if each.code == "in-period"]
    limit_tests = [judgement.test for judgement in whole.of_limits if judgement.test is not None]
    unmet = {each.facts.get("finding", each).facts.get("requirement") for each in findings}
    return Evaluation(
        verdict=verdict,
        passed=verdict != "broken",
        failures=of_severity(findings, "failure"),
        doubts=of_severity(findings, "doubt"),
        remedies=advice_on(findings, [*(survey.periods[name] for name in failed_periods[:1]), whole]),
        notes=[finding for finding in findings if finding.code == COLUMN_CHANGED],
        checks=whole.judgements,
        requirements_met=[str(each) for each in whole.requirements if str(each) not in unmet],
        cap=min(limit_tests, key=lambda test: test.p_value, default=None),
        limits=limit_tests,
        reading=survey.reading.with_findings([finding for finding in findings if finding.code != COLUMN_CHANGED]),
        against=survey.against,
        **_figures(survey),
        **_parts(survey),
    )


def _figures(survey: Survey) -> dict[str, Any]:
    """The fields that hold the whole table's counts and rates."""
    whole, observed, assessment = survey.whole, survey.observed, survey.assessment
    model, total, flagged = whole.model, whole.total, whole.portion.estimate(SHARE_FLAGGED)
    assert flagged is not None
    counts: dict[str, Any] = structs.asdict(total) | {"source": survey.source}
    if assessment is not None:
        counts |= {"tpr": assessment.tpr, "fpr": assessment.fpr}

    is_selective = not whole.has_random_labels and total.tp + total.fp > 0
    labelled_flags = (total.tp + total.fp) / max(total.flagged, 1e-300)
    labelled_others = (total.tn + total.fn) / max(total.rows - total.flagged, 1e-300)
    return {
        "rows": survey.reading.rows,
        "labels": whole.labelling.name,
        "undecided": total.undecided if model.decision.may_abstain or total.undecided else None,
        "precision": whole.estimate(PRECISION) if survey.reading.target is not None else None,
        "unscored": float(whole.portion.totals.unscored.sum()) or 0,
        "unscored_positives": float(whole.portion.totals.unscored[POSITIVE]) or 0,
        "bounds": whole.bounds,
        "flagged": flagging_of(model, flagged, total.rows, whole.prevalence),
        "assessment": assessment,
        "outcome": _outcome(whole) if whole.has_random_labels else None,
        "amount_caught": assessment.amount_caught if assessment else None,
        "rates_checked": whole.rates_checked,
        "only_flags_reviewed": is_selective
        and labelled_flags > labelled_others
        and whole.estimate(PRECISION) is not None,
        "drift": whole.drift,
        "psi": stability_of(model, model.reference, observed) if model.reference and whole.drift else None,
        **{name: counts[name] for name in whole.labelling.reported},
        **(ranking_of(observed, model.decision) if assessment else {}),
        **(structs.asdict(whole.alarms) if whole.alarms else {}),
    }


def _outcome(whole: Measurements) -> Outcome:
    counts, money = whole.portion.counts[:UNLABELLED], whole.portion.totals.money.sum(axis=0)
    (tn, fp, unsure_negatives), (fn, tp, unsure_positives) = counts.round().astype(int).tolist()
    undecided = unsure_negatives + unsure_positives
    outcome = Outcome(
        rows=tn + fp + fn + tp + undecided, flagged=tp + fp, tp=tp, fp=fp, fn=fn, tn=tn, undecided=undecided
    )
    if whole.portion.amount_caught is None:
        return outcome
    caught = float(money[POSITIVE, FLAGGED])
    return structs.replace(outcome, amount_caught=caught, amount_missed=float(money[POSITIVE].sum()) - caught)


def _parts(survey: Survey) -> dict[str, Any]:
    """The fields that hold the subgroups, with the model's own segments among them, and the periods."""
    whole, segments = survey.whole, survey.whole.objective.segments
    columns: dict[str, dict[str, Measurements]] = dict(survey.subgroups)
    if segments is not None and segments.column not in columns:
        portions = {level: whole.portion.of_segment(segment) for segment, level in enumerate(segments.levels)}
        columns[segments.column] = {level: whole.within(portion) for level, portion in portions.items()}

    measures = measures_of(whole.model, has_amounts=whole.portion.sample.amounts is not None)
    has_labels = whole.labelling.name != "none"
    return {
        "measures": measures,
        "by": {name: {level: subgroup_of(part) for level, part in levels.items()} for name, levels in columns.items()},
        "disparities": {name: disparities_of(levels, measures) for name, levels in columns.items()},
        "periods": [period_of(name, period, awaits_labels=has_labels) for name, period in survey.periods.items()],
    }
