"""Evaluate a saved model on new rows: observe them, measure, run the checks, and assemble the result."""

import os
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from msgspec import Struct, structs

from rocfront.alarms.counting import counting_of
from rocfront.alarms.passes import scored_record
from rocfront.core.deciding.limit import LimitTest
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding, of_severity
from rocfront.core.learning.validation import RateSource
from rocfront.core.measuring.intervals import Estimate
from rocfront.dataset.comparator import Comparator
from rocfront.dataset.observed import chosen_rows, observe
from rocfront.dataset.runner import Runner
from rocfront.jobs.refusals import refuse_fitted_rows
from rocfront.model.assessment import Assessment, Breakdown
from rocfront.model.reading import Reading
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.against import Against
from rocfront.monitoring.checks import CHECKS, COLUMN_CHANGED, Outcome
from rocfront.monitoring.decay import Flagging
from rocfront.monitoring.drift import ColumnDrift
from rocfront.monitoring.limits import AlarmLimits, Limits
from rocfront.monitoring.measurements import Measurements, Observation, measure
from rocfront.monitoring.requirements import Requirement
from rocfront.monitoring.stability import Decile, Stability, ranking_of, stability_of
from rocfront.options.request import Request
from rocfront.tables.levels import Levels
from rocfront.tables.names import Names, label_key
from rocfront.tables.table import ColumnQuery, Table


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions:
    """The subgroups to count, the requirements to check, and a score to compare with."""

    by: tuple[str, ...] = ()
    require: tuple[Requirement, ...] = ()
    against: str | os.PathLike[str] | SavedModel | None = None


class Evaluation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The result of ``evaluate``. A count or rate that the labels cannot show is None."""

    passed: bool
    failures: list[Finding]
    remedies: list[Finding] = []
    """What to do about the failures."""
    notes: list[Finding]
    """The columns that have drifted, where the rates give the verdict instead."""
    rows: int
    source: RateSource | None = None
    tp: int | float | None = None
    fp: int | float | None = None
    tn: int | float | None = None
    fn: int | float | None = None
    tpr: Estimate | None = None
    fpr: Estimate | None = None
    precision: Estimate | None = None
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
    rates_checked: bool = False
    """Whether there were enough labels to test the rates against those that the fit stated."""
    only_flags_reviewed: bool = False
    """Whether labels are mostly on flagged rows, so that no rate of a class can be known."""
    undecided: int | float | None = None
    cap: LimitTest | None = None
    """The test in ``limits`` that has the lowest p-value."""
    limits: list[LimitTest] = []
    flagged: Flagging
    by: dict[str, dict[str, Breakdown]] = {}
    against: Against | None = None
    drift: list[ColumnDrift]
    reading: Reading
    assessment: Assessment | None = None


def evaluate_table(runner: Runner, model: SavedModel, request: Request, options: EvaluateOptions) -> Evaluation:
    """Score every row, and check the model's limits, its stated rates and its columns against them."""
    observation = _observe_rows(runner, model, request, options)
    measured = measure(observation)
    outcomes = [check(measured) for check in CHECKS]
    return _evaluation(measured, outcomes)


def _observe_rows(runner: Runner, model: SavedModel, request: Request, options: EvaluateOptions) -> Observation:
    """Score the chosen rows, and refuse a table that cannot be evaluated."""
    runner, request = chosen_rows(runner, model, request)
    table, counting = runner.table, counting_of(model.objective.restored())
    comparator = None if options.against is None else Comparator.of(options.against, table)
    if request.target is None:
        _refuse_renamed_target(table, model)
    request = counting.for_new_rows(request, model)

    by = table.lookup.resolve_all(options.by, " for --by")
    observed, reading = observe(runner, model, request, counting.plan_type, by=by, other=comparator)
    if options.require:
        refuse_fitted_rows(model, observed, reading, "They flatter it, so --require takes rows that it has never seen.")
    observed = observed.with_dependence(runner)
    if not observed.counts.any():
        raise InputError(f"No row of {table.name} has both a score and a weight, so there is nothing to check.")

    limits = Limits(model, observed)
    if model.calendar is not None:
        reader = replace(observed.reader, calendar=model.calendar)
        read_record = partial(scored_record, runner, model, reader, observed.labels)
        limits = AlarmLimits(model, observed, read_record, reader.plan.series)
    return Observation(
        model=model,
        table=table,
        observed=observed,
        reading=reading,
        limits=limits,
        requirements=options.require,
        comparator=comparator,
    )


def _evaluation(measured: Measurements, outcomes: list[Outcome]) -> Evaluation:
    """Lay out the measurements and the checks' findings as the fields of the JSON."""
    model, observed, total, assessment = measured.model, measured.observed, measured.total, measured.assessment
    findings = [finding for outcome in outcomes for finding in outcome.findings]
    remedies = dict.fromkeys(outcome.remedy for outcome in outcomes if outcome.remedy)

    counts: dict[str, Any] = structs.asdict(total) | {"source": measured.source}
    if assessment is not None:  # Its intervals are adjusted for dependent rows.
        counts |= {"tpr": assessment.tpr, "fpr": assessment.fpr}
    return Evaluation(
        passed=all(outcome.verdict != "broken" for outcome in outcomes),
        failures=of_severity(findings, "failure"),
        remedies=[Finding(remedy, severity="hint") for remedy in remedies],
        notes=[finding for finding in findings if finding.code == COLUMN_CHANGED],
        reading=measured.reading.with_findings([finding for finding in findings if finding.code != COLUMN_CHANGED]),
        rows=measured.reading.rows,
        undecided=total.undecided if model.decision.may_abstain or total.undecided else None,
        precision=measured.precision,
        flagged=measured.flagged,
        assessment=assessment,
        amount_caught=assessment.amount_caught if assessment else None,
        rates_checked=measured.rates_checked,
        only_flags_reviewed=measured.labelling.is_selective,
        cap=min(measured.limit_tests, key=lambda test: test.p_value, default=None),
        limits=measured.limit_tests,
        by=measured.subgroups(),
        against=measured.against,
        drift=measured.drift,
        psi=stability_of(model, model.reference, observed) if model.reference and measured.drift else None,
        **{name: counts[name] for name in measured.labelling.reported},
        **(ranking_of(observed, model.decision) if assessment else {}),
        **(structs.asdict(measured.alarms) if measured.alarms else {}),
    )


def _refuse_renamed_target(table: Table, model: SavedModel) -> None:
    """Refuse a table that may hold the labels under a new name. It would otherwise be checked for drift alone."""
    if model.record is None or model.target is None:
        return
    known = Names([*(column.name for column in model.record.reading.columns), "prediction"], "The model")
    new = [name for name in table.names if known.get(name) is None]
    if not new or table.lookup.get(model.target) is not None:
        return

    own = set(map(label_key, model.labels.texts))
    for batch in islice(table.batches(ColumnQuery(tuple(new), frozenset(new))), 1):
        for name in new:
            values = set(Levels.of_labels(batch[name]).keys)
            if len(values) == 2 or (values & own and (model.labels.rest or values <= own)):
                raise InputError(
                    f"{table.name} has no column {model.target!r}, and its new column {name!r} may hold the labels. "
                    "Name them with --target; or, to check drift alone, pass --target none."
                )
