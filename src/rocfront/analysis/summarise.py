"""How a fit went: the summary that is saved with its model."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from rocfront._version import __version__
from rocfront.analysis.advice import directions_cost, skew_hint, trees_hint
from rocfront.analysis.alternatives import alternatives
from rocfront.analysis.assessment import assess, by_level, by_period
from rocfront.analysis.rivals import (
    behind_all_columns,
    behind_logistic,
    model_curve,
    model_frontier,
    model_rates,
    rival_curves,
)
from rocfront.analysis.settings import Settings
from rocfront.analysis.suspects import far_values
from rocfront.analysis.training_table import TrainingTable
from rocfront.core.decisions.objective import Objective
from rocfront.core.learning.bases.basis import LinearBasis
from rocfront.core.learning.bases.spline import SplineBasis
from rocfront.core.learning.fit_rule import FittedRule
from rocfront.model.fit_summary import Breakdown, FitSummary


@dataclass(frozen=True)
class Extras:
    """What only a report is worth the time of."""

    rivals: bool = False
    trees: bool = False


def summarise(
    table: TrainingTable, settings: Settings, rule: FittedRule, objective: Objective, extras: Extras
) -> FitSummary:
    prevalence = objective.stated_prevalence or table.cohort.prevalence
    summary = FitSummary(
        reading=table.reading,
        version=__version__,
        seed=settings.seed,
        fitted_rows=0,
        defaults=table.reading.defaults + settings.defaults,
        notes=_notes(table, rule, learns=settings.recipe.learns),
        warnings=table.reading.warnings + rule.warnings,
        assessment=assess(rule.judgement, objective, prevalence) if rule.judgement else None,
        model_rates=None,
        model_curve=None,
        selection=rule.selection,
        by=_breakdowns(table, rule),
        alternatives=alternatives(rule, objective, settings.guarantee, settings.splitter),
    )
    if not settings.recipe.learns:
        return summary

    frontier = model_frontier(rule, settings.recipe)
    return structs.replace(
        summary,
        fitted_rows=round(float(rule.task.rows.counts.sum())),
        warnings=summary.warnings + _warnings(table, settings, rule),
        model_rates=model_rates(rule, frontier),
        model_curve=model_curve(frontier) if frontier else None,
        baselines=rival_curves(rule.task) if extras.rivals else {},
        hints=_hints(table, settings, rule, extras),
        times_chosen=_times_chosen(table, rule),
    )


def _warnings(table: TrainingTable, settings: Settings, rule: FittedRule) -> list[str]:
    features = table.columns.encoding(rule.task.fitting.places).features
    is_linear = settings.basis == LinearBasis.name
    warnings = far_values(table.columns.frame, table.roles.log) if is_linear else []
    warnings += [note.worded(features if is_linear else None) for note in rule.fit.notes]
    warnings += behind_logistic(rule, settings.recipe, settings.splitter)
    if settings.max_columns is not None:
        warnings += behind_all_columns(rule, table.with_columns(search=None).columns, settings.splitter)
    return warnings + directions_cost(rule, features, settings.splitter)


def _hints(table: TrainingTable, settings: Settings, rule: FittedRule, extras: Extras) -> list[str]:
    hints = []
    if settings.basis == LinearBasis.name:
        hints += skew_hint(table.columns.frame, table.columns.encoding(rule.task.fitting.places))
    if extras.trees and settings.basis in (LinearBasis.name, SplineBasis.name):
        hints += trees_hint(rule, settings.recipe, settings.splitter, settings.seed)
    return hints


def _times_chosen(table: TrainingTable, rule: FittedRule) -> dict[str, int]:
    if table.columns.search is None:
        return {}
    task = rule.task
    times = Counter({column.name: 0 for column in table.columns.encoding(task.fitting.places).columns})
    for fold in task.folds:
        times.update(column.name for column in table.columns.encoding(task.trial.places[fold.train]).columns)
    return dict(times.most_common())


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
    cohort, rows = rule.all_honest()
    found = {}
    if table.segmentation is not None and rows.segments is not None:
        found[table.segmentation.name] = by_level(rule.decision, rows, rows.segments, table.segmentation.levels)
    if table.calendar is not None and cohort.times is not None:
        found[table.calendar.name] = by_period(rule.decision, rows, cohort.times, table.calendar)
    return found
