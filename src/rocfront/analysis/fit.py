"""From a table to a saved model: read it, run the pipeline, and record how it went."""

from dataclasses import replace
from typing import cast

import numpy as np
from msgspec import structs

from rocfront.analysis.certifying import in_segments, refuse_repeats, refuse_undecided_label, worded_for
from rocfront.analysis.reading import SampleSize
from rocfront.analysis.reliability import check_calibration
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
from rocfront.analysis.settings import Settings
from rocfront.analysis.summarise import Extras, summarise
from rocfront.analysis.suspects import are_counts, not_counts_warning
from rocfront.analysis.training_table import TrainingTable
from rocfront.core.decisions.decision import AnyDecision
from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.limit import Limit
from rocfront.core.decisions.objective import Objective
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.decisions.sentences import certifiable
from rocfront.core.ground.keys import even_units
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.learning.checks import Finding
from rocfront.core.learning.cohort import Cohort
from rocfront.core.learning.column_search import ColumnSearch
from rocfront.core.learning.fit_rule import FittedRule, fit_rule, rows_to_keep
from rocfront.core.learning.repeats import Fingerprints, check_copies
from rocfront.core.learning.rows import Sample
from rocfront.core.learning.splitters import demands_on
from rocfront.model.calibration import Calibration
from rocfront.model.drift_baseline import DriftBaseline
from rocfront.model.schema import SavedModel, SavedObjective
from rocfront.tables import limits
from rocfront.tables.encoding import least_width
from rocfront.tables.frame import as_numbers, take
from rocfront.tables.sources import STANDARD_INPUT
from rocfront.tables.table import ChangedError, Table

# A larger sample is drawn where one would starve a guarantee, up to this many cells of each class.
_MOST_CELLS = 25_000_000
_AMPLE_DEMAND = 6
_AMPLE_RARE_ROWS = 4000


def fit_table(runner: Runner, roles: Roles, settings: Settings, extras: Extras) -> SavedModel:
    with runner.table.unchanged():
        table = _read(runner, replace(roles, seed=settings.seed), settings)
        objective = _sentence(table, settings)
        _refuse_unfit(table, settings, objective)
        if settings.max_columns is not None:
            search = ColumnSearch(settings.max_columns, objective.aim(table.cohort.prevalence))
            table = table.with_columns(search=search)
        try:
            return _fitted(runner.table, table, settings, objective, extras)
        except ChangedError:
            if runner.table.sources[0].path is not None:
                raise
        return _fitted(runner.table, _with_unstable_order(table), settings, objective, extras)


def _read(runner: Runner, roles: Roles, settings: Settings) -> TrainingTable:
    least = rows_to_keep(settings.objective, settings.guarantee)
    fitted = not settings.needs_moments_alone or roles.per is not None
    table = TrainingTable.of(runner, roles, SampleSize(least, fitted, settings.recipe.sample_growth))
    if table.complete or settings.guarantee is None:
        return table

    growth = _shortfall(table.cohort, certifiable(_sentence(table, settings)), settings.guarantee)
    drawn = int(np.bincount(table.cohort.codes[table.cohort.in_sample]).max())
    wanted = min(round(growth * drawn), _MOST_CELLS // len(table.columns.frame))
    if wanted < 1.5 * drawn:
        return table
    return TrainingTable.of(runner, roles, SampleSize(wanted))


def _shortfall(cohort: Cohort, limit: Limit, guarantee: Guarantee) -> float:
    """How many times larger the sample should be: for a small segment, or for a rare class among rows drawn blind."""
    growth = 1.0
    for demand, pool in demands_on(cohort, limit, guarantee):
        growth = max(growth, _AMPLE_DEMAND * demand.least / max(len(pool), 1))
        if demand.share is not None and demand.code is None:
            rarer = np.bincount(cohort.codes[pool], minlength=2).min()
            growth = max(growth, min(_AMPLE_RARE_ROWS, cohort.totals.min()) / max(rarer, 1))
    return growth


def _sentence(table: TrainingTable, settings: Settings) -> Objective:
    return in_segments(settings.objective, table.segmentation, own_thresholds=settings.own_thresholds)


def _refuse_unfit(table: TrainingTable, settings: Settings, objective: Objective) -> None:
    if settings.guarantee is not None:
        refuse_repeats(table.reading)
    refuse_undecided_label(table.labels, objective)
    width = least_width(table.columns.frame)
    rank = min(table.reading.rows, width * settings.recipe.features_per_column)
    what = "The table has {} or more of both rows and features"
    limits.check(rank, limits.MOST_RANK, what, "Leave columns out with --ignore.")


def _with_unstable_order(table: TrainingTable) -> TrainingTable:
    warning = (
        "The frame gave its rows in another order when it was read again, so held-out rows could not be told from "
        "the rest. The rule was fitted to the first pass's sample alone. Persist the frame to use every row."
    )
    reading = structs.replace(table.reading, warnings=[*table.reading.warnings, warning])
    return replace(table.sample_alone(), reading=reading)


@one_blas_thread
def _fitted(
    source: Table, table: TrainingTable, settings: Settings, objective: Objective, extras: Extras
) -> SavedModel:
    cohort, findings = _examined(table)
    with worded_for(objective, may_decline=True):
        rule = fit_rule(cohort, settings.recipe, objective, settings.guarantee, settings.splitter, findings)

    # A given score has no fitting rows of its own. Its baseline is all the rows.
    task = rule.task
    seen = task.fitting if settings.recipe.learns else cohort[np.flatnonzero(cohort.in_sample)]
    sample = task.rows.sample if settings.recipe.learns else _weighted_to_totals(seen)
    encoding = table.columns.encoding(task.fitting.places)
    prevalence = objective.stated_prevalence or cohort.prevalence
    reference = DriftBaseline.learn(
        encoding, rule.fit.form, take(table.columns.frame, seen.places), sample, _worth(seen)
    )

    roles, first = table.roles, source.sources[0]
    if roles.score is not None:
        reference = reference.with_gaps(table.reading.missing_share(roles.score))
    record = summarise(table, settings, rule, objective, extras)
    calibration = None
    calibrated = _calibration(rule, learnt=settings.recipe.learns)
    if calibrated is not None and record.assessment is not None:
        calibration, rows = calibrated
        check = check_calibration(calibration, prevalence, rows, prevalence)
        record = structs.replace(record, assessment=structs.replace(record.assessment, calibration=check))
    return SavedModel(
        target=roles.target,
        group=roles.group,
        weight=roles.weight,
        time=roles.time,
        per=table.segmentation,
        labels=table.labels,
        objective=SavedObjective.of(settings.objective),
        method=settings.method,
        basis=rule.selection.basis if rule.selection else settings.basis,
        prevalence=prevalence,
        certificate=rule.certificate.for_margins() if rule.certificate else None,
        na=list(first.options.na),
        decimal=first.options.decimal,
        durations_in_seconds=True,
        headings=first.headings,
        encoding=encoding,
        score=rule.fit.form,
        decision=cast(AnyDecision, rule.decision),
        calibration=calibration,
        reference=reference,
        fingerprints=Fingerprints.of(sample.X, round(task.rows.counts.sum())) if settings.recipe.learns else None,
        record=structs.replace(record, command=_command(source, table) + settings.flags),
    )


def _examined(table: TrainingTable) -> tuple[Cohort, list[Finding]]:
    """The rows, with what their copies and weights say about how independent they are."""
    cohort = table.cohort
    hashed = as_numbers(table.columns.frame)
    if cohort.weights is None:
        return cohort, check_copies(hashed, cohort.codes, cohort.units)
    if cohort.grouped or are_counts(cohort.weights, hashed, cohort.codes):
        return cohort, []
    return replace(cohort, grouped=True), [Finding(not_counts_warning(table.roles.weight or ""))]


def _weighted_to_totals(cohort: Cohort) -> Sample:
    sample = cohort.as_sample()
    return Sample(sample.X, sample.codes, sample.frequencies * (cohort.totals / sample.counts)[sample.codes])


def _worth(cohort: Cohort) -> tuple[int, int]:
    negatives, positives = (round(even_units(cohort.units[cohort.codes == code])) for code in (0, 1))
    return negatives, positives


def _calibration(rule: FittedRule, *, learnt: bool) -> tuple[Calibration, ScoredRows] | None:
    """The map to probabilities, and its rows: out of fold, or all of a given score's, which are as good."""
    if not learnt:
        rows = rule.all_honest()[1]
    elif rule.validation is not None:
        rows = rule.validation.rows
    else:
        return None
    return Calibration.learn(rows.scores, rows.codes, rows.weights), rows


def _command(source: Table, table: TrainingTable) -> list[str]:
    """The words of a ``rocfront fit`` that reads the same table in the same way."""
    files = [each.name if each.path and each.name != STANDARD_INPUT else "DATA" for each in source.sources]
    roles = replace(table.roles, positive=table.labels.texts[1])
    return ["rocfront", "fit", *files, *roles.flags(), *source.sources[0].options.flags()]
