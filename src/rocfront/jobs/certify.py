"""A saved score with a new decision, certified on new rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from rocfront.alarms.passes import alarm_roles, scored_record
from rocfront.alarms.timeline import Timeline
from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.named import certifiable
from rocfront.core.deciding.objective import Objective
from rocfront.core.fitting.fit_rule import FittedRule, fit_rule, rows_to_keep
from rocfront.core.ground.errors import InputError, boolean
from rocfront.core.ground.wording import listed, plural
from rocfront.core.learning.recipe import Given
from rocfront.core.measuring.cases import UNDECIDED, UNLABELLED
from rocfront.core.scores.linear import Linear
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.splitters import N_FOLDS, NothingToFit, Splitter, StretchSplitter
from rocfront.dataset.cards import edited_points, with_counted_lines
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.observed import Observed, chosen_rows, observe
from rocfront.dataset.roles import Roles
from rocfront.dataset.runner import Runner
from rocfront.diagnostics.assessment import assess
from rocfront.diagnostics.rule import check_rule
from rocfront.jobs.record import breakdowns, held_out_alarms
from rocfront.jobs.refusals import refuse_fitted_rows, refuse_repeats, refuse_undecided_label, with_ways_out
from rocfront.model.calibration import Calibration
from rocfront.model.card import with_points
from rocfront.model.deciles import Deciles
from rocfront.model.drift_baseline import DriftBaseline
from rocfront.model.fit_record import FitRecord
from rocfront.model.reading import Reading
from rocfront.model.saved_model import SavedModel, SavedObjective
from rocfront.monitoring.reviews import are_reviewed_flags, is_a_queue
from rocfront.options.guarantees import proving
from rocfront.options.objectives import in_segments
from rocfront.tables.numbers import flags

_MOST_UNDECIDED = 0.005


@dataclass(frozen=True, kw_only=True)
class CertifyOptions:
    """The options of ``certify``. The guarantee and the confidence default to the model's own."""

    guarantee: str | None = None
    confidence: str | float | None = None
    own_thresholds: bool = False
    independent: bool = False
    card: Any = None
    """The model's exported scorecard, with its points edited."""


def certify_table(
    runner: Runner, model: SavedModel, roles: Roles, asked: Objective | None, options: CertifyOptions
) -> tuple[SavedModel, Reading]:
    """The model with its threshold set on these rows, and how they were read."""
    runner, roles = chosen_rows(runner, model, roles)
    if options.card is not None:
        model = with_points(model, edited_points(model, options.card))
    named = _objective(model, asked)
    guarantee = _guarantee(model, named, options)
    own_thresholds = options.own_thresholds
    if roles.per is None and model.per is not None and not named.limits_predictive_value:
        roles = replace(roles, per=model.per.name)
        own_thresholds = own_thresholds or bool(model.decision.by_segment)
    in_segments(named, roles.per, (), own_thresholds=own_thresholds)
    refuse_undecided_label(model.labels, named)
    if roles.time is None and model.time is not None and runner.table.lookup.get(model.time) is not None:
        roles = replace(roles, time=model.time)
    if roles.time is not None and roles.time == model.time:
        roles = replace(roles, time_format=model.time_format)

    if named.hold_off is not None:
        roles = alarm_roles(roles, model)

    # The old segments have no say in the new decision.
    unsegmented = structs.replace(model, per=None, decision=Decision.at(0.0))
    observed, reading = observe(runner, unsegmented, roles, rows_to_keep(named, guarantee))
    if named.counts_unlabelled and observed.has_scores and _are_reviewed_flags(observed, model.decision):
        # A budget needs no labels, and these would give false rates.
        roles = replace(roles, target=None, positive=None, negative=(), without=(*roles.without, "target"))
        observed, reading = observe(runner, unsegmented, roles, rows_to_keep(named, guarantee))
    _refuse_unfit(runner.table.name, model, named, observed, reading)
    examples, reader = _counted(observed, named)
    examples = observed.with_dependence(runner, examples, independent=boolean("independent", options.independent))
    objective = reader.in_segments(
        named if examples.amounts is None else named.by_amount(), own_thresholds=own_thresholds
    )
    splitter: Splitter = NothingToFit()
    if named.hold_off is not None:
        readings = Timeline.of(scored_record(runner, unsegmented, reader, observed.labels).rows, named.hold_off)
        splitter = StretchSplitter(lambda train, scorer: readings)
    with with_ways_out(named, guarantee, reader.roles, examples, may_decline=False):
        rule = fit_rule(examples, Given(Linear(0.0, np.ones(1))), objective, guarantee, splitter)
    assert rule.certificate is not None

    warnings = [finding for finding in reading.warnings if finding.code != "edited"]  # Its promise is now new.
    reading = structs.replace(reading, warnings=warnings).with_findings(check_rule(rule))
    is_new_prevalence = (named.rests_on_prevalence or model.normal_only) and observed.has_both_classes
    prevalence = named.stated_prevalence or (examples.prevalence if is_new_prevalence else model.prevalence)
    certified = structs.replace(
        model,
        edited=False,
        labels=observed.labels if roles.negative else model.labels,
        negatives=list(roles.negative) or model.negatives,
        reference=_reference(model, observed),
        group=reader.roles.group,
        time=reader.roles.time or model.time,
        time_format=reader.time_format if reader.roles.time else model.time_format,
        series=reader.roles.ringing_together,
        per=reader.segmentation,
        objective=SavedObjective.of(named),
        prevalence=prevalence,
        certificate=rule.certificate.for_margins(),
        calibration=_calibration(model, observed),
        decision=rule.decision,
        record=_record(model, rule, reader, reading, prevalence),
    )
    return with_counted_lines(runner, certified, observed.reader) if model.edited else certified, reading


def _reference(model: SavedModel, observed: Observed) -> DriftBaseline | None:
    """An edited model's averages, weights and deciles may be those of another score."""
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
    """An edited model has lost its probabilities, which these rows can give again."""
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
        assessment=assess(rule.performance, rule.objective, prevalence) if rule.performance else None,
        alarm_rates=held_out_alarms(rule),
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
                f"The model's objective is {own.describe()}, which is no limit. Give --max-fpr or --min-tpr."
            )
        return own

    return asked if getattr(asked, "limits", ()) else certifiable(asked)


def _guarantee(model: SavedModel, objective: Objective, options: CertifyOptions) -> Guarantee:
    old = model.certificate
    was_average = (
        old is not None
        and old.confidence is None
        and options.confidence is None
        and not objective.limits_predictive_value
    )
    name = options.guarantee or ("average" if was_average else "exact")
    confidence = options.confidence
    if confidence is None and old is not None and name == "exact":
        confidence = old.confidence

    return proving(objective, name, confidence)


def _refuse_unfit(name: str, model: SavedModel, objective: Objective, observed: Observed, reading: Reading) -> None:
    """Refuse rows that cannot certify."""
    needs_labels = not (objective.counts_unlabelled or observed.reader.roles.normal_only)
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
            f"{plural(observed.tally.undecided, 'row')} of {name} would be undecided, by gaps or new levels in "
            f"{columns}, and a limit on the rest would not hold for all. Correct those cells, or fit again."
        )

    if is_a_queue(observed.margins(model.decision)):
        raise InputError(
            f"{name} holds only rows that the model flags. They are no random sample, and can certify nothing. "
            "Give all the rows, flagged or not."
        )
    if needs_labels and _are_reviewed_flags(observed, model.decision):
        raise InputError(
            f"In {name}, it is mostly the rows that the model flags that have labels. They are no random sample, and "
            "can certify nothing but --max-flagged. Label a random sample of all the rows."
        )
    roles = observed.reader.roles
    if roles.weight:
        raise InputError(
            f"The column {roles.weight!r} holds weights, and a guarantee counts rows. Repeat the rows instead."
        )
    if model.group is not None and roles.may_find_groups and not roles.counts_alarms:
        raise InputError(
            f"The model's rows were grouped by {model.group!r}, which {name} lacks. Name the column of groups with "
            "--group; or, if each row is another's, pass --group none."
        )
    refuse_fitted_rows(model, observed, reading, "Only rows that it has never seen can certify it.")
    refuse_repeats(reading)


def _are_reviewed_flags(observed: Observed, decision: Decision) -> bool:
    """By the sample of each label, weighted to its rows in the table."""
    rows = observed.scored(np.flatnonzero(observed.examples.in_sample))
    counts = rows.counts(decision.verdicts(rows.scores))[0]
    growth = observed.counts.sum(axis=(0, 2)) / np.maximum(counts.sum(axis=1), 1)
    return are_reviewed_flags(counts * growth[:, None])


def _counted(observed: Observed, objective: Objective) -> tuple[Examples, CaseReader]:
    """The rows that the objective counts, in the segments that they themselves show."""
    drawn, examples = observed.sampled
    roles = observed.reader.roles
    is_counted = (examples.codes != UNLABELLED) | objective.counts_unlabelled
    if roles.time is not None:
        is_counted &= flags(drawn.columns[roles.time].is_valid())

    rows = np.flatnonzero(is_counted)
    columns = drawn[rows].columns
    reader = CaseReader.learn(roles, columns)
    kinds = UNLABELLED + objective.counts_unlabelled
    totals, key_limits = examples.table_totals[:kinds], examples.key_limits[:kinds]
    counted = replace(examples[rows], table_totals=totals, key_limits=key_limits, **reader.fields(columns))
    return counted.with_unlabelled_spare(), reader
