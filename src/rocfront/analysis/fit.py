"""From a table to a saved model: read it, run the pipeline, and record how it went."""

from dataclasses import replace
from functools import reduce
from typing import cast

import numpy as np
from msgspec import structs

from rocfront._version import __version__
from rocfront.analysis.assessment import assess, by_level, by_period
from rocfront.analysis.certifying import in_segments, refuse_repeats, refuse_undecided_label, worded_for
from rocfront.analysis.reading import SampleSize
from rocfront.analysis.rivals import behind_logistic, model_curve, model_frontier, model_rates, rival_curves
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
from rocfront.analysis.settings import Settings
from rocfront.analysis.suspects import are_counts, far_values, not_counts_warning
from rocfront.analysis.training_table import TrainingTable
from rocfront.core.decisions.decision import AnyDecision
from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.limit import Limit
from rocfront.core.decisions.objective import Objective
from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.decisions.sentences import certifiable
from rocfront.core.ground.keys import even_units
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.learning.bases.basis import LinearBasis
from rocfront.core.learning.checks import Finding
from rocfront.core.learning.cohort import Cohort
from rocfront.core.learning.column_search import ColumnSearch
from rocfront.core.learning.fit_rule import FittedRule, fit_rule, rows_to_keep
from rocfront.core.learning.repeats import Fingerprints, check_copies
from rocfront.core.learning.rows import Sample
from rocfront.core.learning.splitters import demands_on
from rocfront.model.calibration import Calibration
from rocfront.model.drift_baseline import DriftBaseline
from rocfront.model.fit_summary import Breakdown, FitSummary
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


def fit_table(runner: Runner, roles: Roles, settings: Settings, *, baselines: bool = False) -> SavedModel:
    """``baselines`` also tries other methods, for a report to draw."""
    with runner.table.unchanged():
        table = _read(runner, replace(roles, seed=settings.seed), settings)
        objective = _sentence(table, settings)
        _refuse_unfit(table, settings, objective)
        if settings.max_columns is not None:
            search = ColumnSearch(settings.max_columns, objective.aim(table.cohort.prevalence))
            table = table.with_columns(search=search)
        try:
            return _fitted(runner.table, table, settings, objective, baselines=baselines)
        except ChangedError:
            if runner.table.sources[0].path is not None:
                raise
        return _fitted(runner.table, _with_unstable_order(table), settings, objective, baselines=baselines)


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
    source: Table, table: TrainingTable, settings: Settings, objective: Objective, *, baselines: bool
) -> SavedModel:
    cohort, findings = _examined(table, settings)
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
    record = _record(table, settings, rule, objective, prevalence, baselines=baselines)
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
        headings=first.headings,
        encoding=encoding,
        score=rule.fit.form,
        decision=cast(AnyDecision, rule.decision),
        calibration=_calibration(rule, learnt=settings.recipe.learns),
        reference=reference,
        fingerprints=Fingerprints.of(sample.X, round(task.rows.counts.sum())) if settings.recipe.learns else None,
        record=structs.replace(record, command=_command(source, table) + settings.flags),
    )


def _examined(table: TrainingTable, settings: Settings) -> tuple[Cohort, list[Finding]]:
    """The rows, with what their copies and weights say about how independent they are."""
    cohort = table.cohort
    if not settings.recipe.learns:
        return cohort, []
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


def _calibration(rule: FittedRule, *, learnt: bool) -> Calibration | None:
    """From out-of-fold scores; a given score's are all as good as those."""
    rows = rule.validation.rows if rule.validation else None
    if not learnt:
        rows = rule.honest[0][1] if rule.honest else rule.task.trial.scored(rule.fit.scorer(rule.task.features))
    if rows is None:
        return None
    return Calibration.learn(rows.scores, rows.codes, rows.weights)


def _record(
    table: TrainingTable,
    settings: Settings,
    rule: FittedRule,
    objective: Objective,
    prevalence: float,
    *,
    baselines: bool,
) -> FitSummary:
    task, learns = rule.task, settings.recipe.learns
    features = table.columns.encoding(task.fitting.places).features
    is_linear = learns and settings.basis == LinearBasis.name
    warnings = [*table.reading.warnings]
    if is_linear:
        warnings += far_values(table.columns.frame, table.roles.log)
    warnings += [note.worded(features if is_linear else None) for note in rule.fit.notes]
    warnings += rule.warnings

    rivals = rival_curves(rule, settings.splitter) if baselines and learns else {}
    if learns and not settings.recipe.selects:
        warnings += behind_logistic(rule, settings.recipe, settings.splitter)
    frontier = model_frontier(rule, settings.recipe, wanted=baselines) if learns else None
    return FitSummary(
        reading=table.reading,
        version=__version__,
        seed=settings.seed,
        fitted_rows=round(float(task.rows.counts.sum())) if learns else 0,
        defaults=table.reading.defaults + settings.defaults,
        notes=_notes(table, rule, learns=learns),
        warnings=warnings,
        assessment=assess(rule.judgement, objective, prevalence) if rule.judgement else None,
        model_rates=model_rates(rule, frontier),
        model_curve=model_curve(frontier) if frontier else None,
        baselines=rivals,
        selection=rule.selection,
        by=_breakdowns(table, rule),
    )


def _notes(table: TrainingTable, rule: FittedRule, *, learns: bool) -> list[str]:
    notes = []
    drawn = np.count_nonzero(table.cohort.in_sample)
    if not table.complete and not learns:
        notes.append(f"The threshold and the rates come from a seeded, stratified sample of {drawn:,} rows.")
    if not table.complete and learns:
        what = "The encoding, and any smoothing, kernels or trees,"
        notes.append(f"{what} used a seeded, stratified sample of {len(rule.task.fitting):,} rows.")
    if rule.validation is not None and (not table.complete or rule.task.tried < len(rule.task.fitting)):
        notes.append(
            f"Cross-validation and the rates shown used a seeded, stratified sample of {rule.task.tried:,} rows."
        )
    return notes


def _breakdowns(table: TrainingTable, rule: FittedRule) -> dict[str, dict[str, Breakdown]]:
    """By segment and by period, on rows that were scored by a fit that never saw them."""
    if not rule.honest:
        return {}
    cohort = reduce(Cohort.followed_by, (cohort for cohort, _ in rule.honest))
    rows = reduce(ScoredRows.followed_by, (rows for _, rows in rule.honest))
    found = {}
    if table.segmentation is not None and rows.segments is not None:
        found[table.segmentation.name] = by_level(rule.decision, rows, rows.segments, table.segmentation.levels)
    if table.calendar is not None and cohort.times is not None:
        found[table.calendar.name] = by_period(rule.decision, rows, cohort.times, table.calendar)
    return found


def _command(source: Table, table: TrainingTable) -> list[str]:
    """The words of a ``rocfront fit`` that reads the same table in the same way."""
    files = [each.name if each.path and each.name != STANDARD_INPUT else "DATA" for each in source.sources]
    roles = replace(table.roles, positive=table.labels.texts[1])
    return ["rocfront", "fit", *files, *roles.flags(), *source.sources[0].options.flags()]
