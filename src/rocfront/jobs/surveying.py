"""The passes of ``evaluate`` over a table: score its rows, count its parts, and read an alarm's record."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from rocfront.alarms.counting import counting_of
from rocfront.alarms.passes import TimedRows, scored_record
from rocfront.alarms.timeline import Timeline
from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.errors import InputError, one_of, rate_of
from rocfront.core.measuring.cases import NEGATIVE, UNLABELLED
from rocfront.dataset.comparator import Comparator
from rocfront.dataset.groupings import MISSING_LEVEL, PERIODS, Grouping, Periods
from rocfront.dataset.observed import OTHER_SCORE, Observed, Watch, chosen_rows, observe
from rocfront.dataset.runner import Runner
from rocfront.dataset.subgroups import LevelTotals, count_levels
from rocfront.jobs.refusals import refuse_fitted_rows
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.against import compare_with
from rocfront.monitoring.decay import usual_design_effect
from rocfront.monitoring.measurements import Measurements
from rocfront.monitoring.portion import Portion, rows_by_level
from rocfront.monitoring.requirements import Requirement
from rocfront.monitoring.reviews import labelling_of
from rocfront.monitoring.sensors import sensors_of
from rocfront.monitoring.survey import Survey
from rocfront.options.request import Request
from rocfront.tables.levels import Levels
from rocfront.tables.names import Names, label_key
from rocfront.tables.numbers import as_floats
from rocfront.tables.table import Batch, ColumnQuery, Table


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions:
    """The options that only ``evaluate`` has."""

    by: tuple[str, ...] = ()
    require: tuple[Requirement, ...] = ()
    against: str | os.PathLike[str] | SavedModel | None = None
    time: str | None = None
    time_format: str | None = None
    every: str | None = None
    unlabelled: str | None = None
    prevalence: str | float | None = None
    risk: str | None = None


def survey_table(runner: Runner, model: SavedModel, request: Request, options: EvaluateOptions) -> Survey:
    """Score the chosen rows, and measure them as a whole and in their parts."""
    runner, request = chosen_rows(runner, model, request)
    table, counting = runner.table, counting_of(model.objective.restored())
    by, time = table.lookup.resolve_all(options.by, " for --by"), _time_column(table, model, options)
    watch = _watch(table, model, options, (*by, *filter(None, [time])))
    if request.target is None:
        _refuse_renamed_target(table, model, watch.shown)
    if model.calendar is not None and time is not None:
        request = replace(request, time=time, time_format=_time_format(time, model, options))

    observed, reading = observe(runner, model, counting.for_new_rows(request, model), counting.plan_type, watch=watch)
    if options.require:
        refuse_fitted_rows(model, observed, reading, "They flatter it, so --require takes rows that it has never seen.")
    observed = observed.with_dependence(runner, usual_design_effect(model))
    if not observed.counts.any():
        raise InputError(f"No row of {table.name} has both a score and a weight, so there is nothing to check.")

    sample, cells = observed.as_the_table(), observed.sampled_cells() if observed.has_scores else {}
    groupings = [Grouping.for_column(name, cells, sample.frequencies, model) for name in by]
    if time is not None:
        written = (
            cells[f"={time}"] if cells else next(iter(table.batches(ColumnQuery((), verbatim=(time,)))))[f"={time}"]
        )
        groupings.append(
            Periods.for_times(time, written, options.every or "month", _time_format(time, model, options), model)
        )
    counted = count_levels(runner, model, observed, groupings)

    record = _record(runner, model, observed, counted, watch.other)
    whole = _measurements(model, observed, Portion(model.decision, observed.totals, sample), record, options)
    of_readings = [None] * len(counted) if record is None else list(record.extras[: len(counted)])
    parts = [_parts(whole, observed, cells, *each) for each in zip(counted, of_readings, strict=True)]
    periods = parts.pop() if time is not None else {}
    undated = periods.pop(MISSING_LEVEL, None)

    against = None
    if watch.other is not None:
        rival = None if record is None else replace(record.rows, scores=record.extras[-1])
        against = compare_with(watch.other, whole, cells[OTHER_SCORE].to_numpy() if cells else np.empty(0), rival)
    return Survey(
        whole=whole,
        table=table,
        observed=observed,
        reading=reading,
        watch=watch,
        subgroups=dict(zip(by, parts, strict=True)),
        periods=periods,
        undated=undated.portion.totals.rows if undated else 0.0,
        against=against,
    )


def _time_column(table: Table, model: SavedModel, options: EvaluateOptions) -> str | None:
    """The column that is to be cut into periods, if any is."""
    if options.time is None and options.every is None:
        if options.time_format is not None:
            raise InputError("--time-format says how the column of --time is written. Name that column too.")
        return None
    one_of("--every", options.every or "month", PERIODS)
    name = options.time or model.time
    if name is None:
        raise InputError("--every cuts a column of dates into periods. Name that column with --time.")
    return table.lookup.resolve(name, " for --time")


def _time_format(time: str, model: SavedModel, options: EvaluateOptions) -> str | None:
    is_the_models = model.calendar is not None or (model.time is not None and Names([time], "").get(model.time))
    return options.time_format or (model.time_format if is_the_models else None)


def _watch(table: Table, model: SavedModel, options: EvaluateOptions, shown: tuple[str, ...]) -> Watch:
    prevalence = None if options.prevalence is None else rate_of("--prevalence", options.prevalence)
    if prevalence is not None and options.risk is not None:
        raise InputError("The probabilities of --risk are never recalibrated. Leave --prevalence out.")
    if prevalence is not None and (model.calibration is None or model.risk_column is not None):
        model.calibrated(prevalence)  # It refuses, and says why.
    if options.unlabelled is not None:
        one_of("--unlabelled", options.unlabelled, ["negative"])
    return Watch(
        shown=shown,
        other=None if options.against is None else Comparator.of(options.against, table),
        blank=UNLABELLED if options.unlabelled is None else NEGATIVE,
        prevalence=prevalence,
        risk=None if options.risk is None else table.lookup.resolve(options.risk, " for --risk"),
    )


def _record(
    runner: Runner, model: SavedModel, observed: Observed, counted: list[LevelTotals], other: Comparator | None
) -> TimedRows | None:
    """For an alarm: every reading, with its level in each grouping, its main sensors, and lastly any other score."""
    if model.calendar is None:
        return None
    extras: list[tuple[ColumnQuery, Callable[[Batch], Array]]] = []
    for each in counted:
        name = each.grouping.name
        extras.append((ColumnQuery((name,), verbatim=(name,)), each.numbers))
    extras += [(ColumnQuery((name,)), partial(_numbers_in, name)) for name in sensors_of(model)]
    if other is not None:
        extras.append((other.request(model), other.scores))

    asked = observed.reader.plan.request
    calendar = replace(model.calendar, name=asked.time or model.calendar.name, spelling=asked.time_format)
    return scored_record(runner, model, replace(observed.reader, calendar=calendar), observed.labels, extras)


def _numbers_in(name: str, batch: Batch) -> Floats:
    return as_floats(batch[name])[0]


def _measurements(
    model: SavedModel, observed: Observed, portion: Portion, record: TimedRows | None, options: EvaluateOptions
) -> Measurements:
    objective = model.full_objective() if observed.reader.segmentation else model.objective.restored()
    machines, sensors = {}, {}
    if record is not None and objective.timing is not None:
        readings = record.timeline(objective.timing, model.decision)
        usual_dispersion = model.certificate.tau if model.certificate else None
        portion = replace(portion, readings=replace(readings, usual_tau=usual_dispersion or 1.0))
        first = len(options.by) + (options.time is not None or options.every is not None)
        sensors = dict(zip(sensors_of(model), record.extras[first:], strict=False))
        machines = {key: f" in {observed.reader.plan.series} {name!r}" for key, name in record.names.items()}
    return Measurements(
        model=model,
        objective=objective,
        # A record in which every reading is flagged shows an alarm that is stuck on.
        labelling=labelling_of(portion, may_be_a_queue=record is None),
        requirements=options.require,
        machines=machines,
        sensors=sensors,
        unfamiliar=observed.tally.unfamiliar,
    )


def _parts(
    whole: Measurements, observed: Observed, cells: dict[str, Any], counted: LevelTotals, of_readings: Floats | None
) -> dict[str, Measurements]:
    """Measure each level of a grouping, given the sample's ``cells`` and the level of each of an alarm's readings."""
    sample, readings, keys = whole.portion.sample, whole.portion.readings, counted.keys
    if counted.grouping.name == observed.reader.plan.group:
        # A level is one whole cluster, and its figures are about that cluster alone.
        sample = replace(sample, groups=np.arange(len(sample), dtype=np.uint64))
    sampled = rows_by_level(counted.numbers(cells) if cells else np.empty(0), len(keys))
    records: Iterable[Timeline | None] = [None] * len(keys)
    if readings is not None and of_readings is not None:
        records = (readings[rows] for rows in rows_by_level(of_readings[readings.places], len(keys)))

    parts = {}
    for key, rows, record in zip(keys, sampled, records, strict=True):
        portion = Portion(whole.model.decision, counted.totals[key], sample[rows], record)
        # A level of one of the score's own columns is bound to score otherwise than all the training rows did.
        if counted.grouping.name in whole.model.score_columns and not counted.grouping.watches_columns:
            portion = replace(portion, totals=replace(portion.totals, score_deciles=np.zeros(0)))
        parts[counted.spellings[key]] = whole.within(portion)
    return parts


def _refuse_renamed_target(table: Table, model: SavedModel, named: tuple[str, ...]) -> None:
    """Refuse a table that may hold the labels under a new name. It would otherwise be checked for drift alone."""
    if model.record is None or model.target is None:
        return
    known = Names([*(column.name for column in model.record.reading.columns), "prediction"], "The model")
    new = [name for name in table.names if known.get(name) is None and name not in named]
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
