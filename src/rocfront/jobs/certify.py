"""A saved score with a new decision, certified on new rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from rocfront.alarms.counting import counting_of
from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.named import certifiable
from rocfront.core.deciding.objective import Objective
from rocfront.core.fitting.fit_rule import FittedRule
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import listed, plural
from rocfront.core.measuring.cases import UNDECIDED, UNLABELLED
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.reservoir import SAMPLE_ROWS, occurrences
from rocfront.core.splitting.splitters import N_FOLDS, NothingToFit
from rocfront.dataset.cards import edited_points, with_counted_lines
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.observed import Observed, chosen_rows, observe
from rocfront.dataset.runner import Runner
from rocfront.diagnostics.assessment import assess
from rocfront.diagnostics.rule import check_rule
from rocfront.jobs.keeping import kept_evidence
from rocfront.jobs.record import breakdowns
from rocfront.jobs.refusals import refuse_fitted_rows, refuse_repeats, refuse_undecided_label, with_ways_out
from rocfront.model.calibration import Calibration
from rocfront.model.card import with_points
from rocfront.model.deciles import Deciles
from rocfront.model.drift_baseline import DriftBaseline
from rocfront.model.fit_record import FitRecord
from rocfront.model.reading import Reading
from rocfront.model.saved_model import SavedModel, SavedObjective
from rocfront.monitoring.portion import Portion
from rocfront.monitoring.reviews import Labelling, is_a_queue, labelling_of
from rocfront.options.guarantees import as_requested, proving
from rocfront.options.objectives import refuse_unfit_segments, stated_objective
from rocfront.options.request import NONE, Request
from rocfront.tables.numbers import flags
from rocfront.tables.table import Table

_MOST_UNDECIDED = 0.005
_BIASED = ("by verdict", "selective")


def certify_table(runner: Runner, model: SavedModel, request: Request, card: Any = None) -> tuple[SavedModel, Reading]:
    """Set the model's threshold on new rows. ``card`` is its exported scorecard, with the points edited.

    The limit, the guarantee and the confidence default to the model's own.
    """
    named = _objective(model, stated_objective(request, model.objective.restored()))
    runner, request = chosen_rows(runner, model, request)
    if card is not None:
        model = with_points(model, edited_points(model, card))
    guarantee, counting = _guarantee(model, named, request), counting_of(named)
    request = counting.for_new_rows(_with_defaults_of(model, request, named, runner.table), model)
    refuse_unfit_segments(named, has_segments=bool(request.per), own_thresholds=request.own_thresholds)
    refuse_undecided_label(model.labels, named)

    # The old segments have no say in the new decision.
    unsegmented = structs.replace(model, per=None, decision=Decision.at(0.0))
    least_rows = counting.rows_to_keep(named, guarantee)
    observed, reading = observe(runner, unsegmented, request, counting.plan_type, least_rows)
    if named.counts_unlabelled and _labelling(observed, model.decision).name in _BIASED:
        # A budget needs no labels, and these would give false rates.
        request = replace(request, target=NONE, positive=(), negative=())
        observed, reading = observe(runner, unsegmented, request, counting.plan_type, least_rows)
    _refuse_unfit(runner.table.name, model, named, observed, reading)

    examples, reader = _counted(observed, named)
    plan, examples = reader.plan, observed.dependent(runner, examples, prevalence=named.rests_on_prevalence)
    objective = named if examples.amounts is None else named.by_amount()
    objective = reader.in_segments(objective, own_thresholds=request.own_thresholds)
    with with_ways_out(named, guarantee, plan, examples, may_decline=False):
        scoring = structs.replace(unsegmented, labels=observed.labels)
        rule = counting.certify(runner, scoring, reader, examples, objective, guarantee)
    assert rule.certificate is not None

    warnings = [finding for finding in reading.warnings if finding.code != "edited"]  # Its promise is now new.
    reading = structs.replace(reading, warnings=warnings).with_findings(check_rule(rule) + counting.findings(rule))
    if model.per is not None and not request.per:
        reading = reading.with_findings([Finding("segments-dropped", {"column": model.per.name})])
    is_new_prevalence = (named.rests_on_prevalence or model.normal_only) and observed.has_both_classes
    prevalence = named.stated_prevalence or (examples.prevalence if is_new_prevalence else model.prevalence)
    certified = structs.replace(
        model,
        edited=False,
        labels=observed.labels if request.negative else model.labels,
        negatives=list(request.negative) or model.negatives,
        reference=_reference(model, observed),
        group=plan.group,
        weight=plan.request.weight,
        weight_kind=plan.request.weight and (plan.request.weight_kind or "sampling"),
        time=plan.request.time or model.time,
        time_format=plan.saved_time_format(reader.calendar) if request.time else model.time_format,
        series=plan.series,
        per=reader.segmentation,
        objective=SavedObjective.of(counting.as_saved(named, rule)),
        prevalence=prevalence,
        certificate=rule.certificate.for_margins(),
        calibration=_calibration(model, observed),
        decision=rule.decision,
        evidence=kept_evidence(rule, reader, NothingToFit(), dropped=reading.dropped),
        record=_record(model, rule, reader, reading, prevalence),
    )
    return with_counted_lines(runner, certified, observed.reader) if model.edited else certified, reading


def _with_defaults_of(model: SavedModel, request: Request, objective: Objective, table: Table) -> Request:
    """Take the segments and the times from the model, unless the request names others."""
    if not request.per and model.per is not None and not objective.limits_predictive_value:
        own_thresholds = request.own_thresholds or bool(model.decision.by_segment)
        request = replace(request, per=tuple(model.per.names), own_thresholds=own_thresholds)
    if request.time is None and model.time is not None and table.lookup.get(model.time) is not None:
        request = replace(request, time=model.time)
    if request.time is not None and request.time == model.time:
        request = replace(request, time_format=model.time_format)
    return request


def _reference(model: SavedModel, observed: Observed) -> DriftBaseline | None:
    """The drift baseline, measured again if the model was edited, since it may then describe another score."""
    if model.reference is None or not model.edited:
        return model.reference
    X = model.reference.stand_ins(model.encoding, model.prevalence)
    averages, rows = model.form.averages(X, np.ones(len(X))), observed.as_the_table()
    sizes = np.abs(model.encoding.by_column(model.form.in_parts(iter(averages)).of(X), {})).mean(axis=0)
    weighed = zip(model.reference.columns, (sizes / (sizes.sum() or 1)).tolist(), strict=True)
    columns = [structs.replace(known, weight=weight, mean_parts=[]) for known, weight in weighed]
    deciles = Deciles.of(rows.scores, rows.frequencies)
    return structs.replace(model.reference, averages=averages, columns=columns, score_deciles=deciles)


def _calibration(model: SavedModel, observed: Observed) -> Calibration | None:
    """The calibration, learnt again on these rows if the model was edited."""
    rows = observed.risks(observed.labelled())
    return Calibration.learn(rows) if model.edited and rows.totals.min() >= N_FOLDS else model.calibration


def _record(
    model: SavedModel, rule: FittedRule, reader: CaseReader, reading: Reading, prevalence: float
) -> FitRecord | None:
    if model.record is None:
        return None

    selection = model.record.selection
    if selection is not None:  # Its losses remain those of the objective that the score was fitted for.
        selection = structs.replace(selection, loss=selection.loss or model.objective.restored().describe_loss())
    return structs.replace(
        model.record,
        assessment=assess(rule.performance, rule.objective, prevalence, model.form) if rule.performance else None,
        alarm_rates=counting_of(rule.objective).alarm_rates(rule),
        model_rates=None,
        selection=selection,
        recertified=reading.discreet(named=model.labels.texts),
        by=breakdowns(rule, reader),
        retired={},
        was_edited=model.record.was_edited or model.edited,
    )


def _objective(model: SavedModel, asked: Objective | None) -> Objective:
    own = model.objective.restored()
    if asked is None:
        if not own.limits:
            raise InputError(
                f"The model's objective is {own.describe()}, which is no limit. Give one, such as --max-fpr 5%."
            )
        return own

    return asked if getattr(asked, "limits", ()) else certifiable(asked)


def _guarantee(model: SavedModel, objective: Objective, request: Request) -> Guarantee:
    old = model.certificate
    was_average = (
        old is not None
        and old.confidence is None
        and request.confidence is None
        and not objective.limits_predictive_value
    )
    name = request.guarantee or ("average" if was_average else "exact")
    confidence = request.confidence
    if confidence is None and old is not None and name == "exact":
        confidence = old.confidence

    return as_requested(proving(objective, name, confidence), request.guarantee)


def _refuse_unfit(name: str, model: SavedModel, objective: Objective, observed: Observed, reading: Reading) -> None:
    """Refuse rows that cannot certify."""
    needs_labels = not (objective.counts_unlabelled or observed.reader.plan.request.normal_only)
    if reading.target is None and needs_labels:
        raise InputError(
            f"{name} has no column {model.target or 'of labels'!r}. Name the labels' column with --target."
        )
    if not reading.classes and needs_labels:
        raise InputError(f"{name} has no labelled rows to certify on.")
    if not observed.has_scores:
        raise InputError(f"No row of {name} has a score. `rocfront predict` says why.")

    by_label = observed.counts.sum(axis=0)
    if (by_label[:, UNDECIDED] > _MOST_UNDECIDED * by_label.sum(axis=1)).any():
        columns = listed(list(observed.tally.unfamiliar))
        raise InputError(
            f"{plural(observed.tally.undecided, 'row')} of {name} would be undecided, by unfamiliar cells in "
            f"{columns}, and a limit on the rest would not hold for all. Correct those cells, or fit again."
        )

    if is_a_queue(Portion.of_sample(model.decision, observed.as_the_table()).margins.scores):
        raise InputError(
            f"{name} holds only rows that the model flags. They are no random sample, and can certify nothing. "
            "Give all the rows, flagged or not."
        )
    if needs_labels and _labelling(observed, model.decision).name in _BIASED:
        raise InputError(
            f"In {name}, the rows that have labels score otherwise than those that do not, as when only flags are "
            "reviewed. They are no random sample, and can certify nothing but --max-flagged. Label a random sample of "
            "all the rows."
        )
    plan = observed.reader.plan
    if model.group is not None and plan.request.group is None and "group" not in plan.guesses:
        raise InputError(
            f"The model's rows were grouped by {model.group!r}, which {name} lacks. Name the column of groups with "
            "--group; or, if each row is another's, pass --group none."
        )
    refuse_fitted_rows(model, observed, reading, "Only rows that it has never seen can certify it.")
    refuse_repeats(reading)


def _labelling(observed: Observed, decision: Decision) -> Labelling:
    """How the rows came to be labelled while the old ``decision`` was in use."""
    return labelling_of(Portion.of_sample(decision, observed.as_the_table()))


def _counted(observed: Observed, objective: Objective) -> tuple[Examples, CaseReader]:
    """The rows that the objective counts, in the segments that they themselves show."""
    drawn, examples = observed.sampled
    plan = observed.reader.plan
    is_counted = (examples.codes != UNLABELLED) | objective.counts_unlabelled
    if plan.request.time is not None:
        is_counted &= flags(drawn.columns[plan.request.time].is_valid())

    rows = np.flatnonzero(is_counted)
    columns = drawn[rows].columns
    reader = CaseReader.learn(plan, columns, examples.codes[rows]).scaled_to(observed.strata)
    kinds = UNLABELLED + objective.counts_unlabelled
    totals, key_limits = examples.table_totals[:kinds], examples.key_limits[:kinds]
    counted = replace(examples[rows], table_totals=totals, key_limits=key_limits, **reader.fields(columns))
    if counted.weights is not None and counted.groups is None:
        are_all_here = examples.in_sample.sum() == sum(stratum.rows for stratum in observed.strata)
        # A test takes rows, so counts are repeated. A sample of counted rows is a weighted sample.
        counted = occurrences(counted, SAMPLE_ROWS)[1] if are_all_here else replace(counted, groups=counted.units)
    return counted.with_unlabelled_spare(), reader
