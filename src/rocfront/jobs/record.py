"""How a fit went: the record that is saved with its model."""

from collections import Counter
from dataclasses import replace

import numpy as np

from rocfront._version import __version__
from rocfront.core.fitting.fit_rule import FittedRule
from rocfront.core.ground.findings import Finding, of_severity
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.training_table import TrainingTable
from rocfront.diagnostics.assessment import assess, by_period, by_segment, with_risks
from rocfront.diagnostics.baselines import baseline_curves
from rocfront.diagnostics.calibration import check_calibration
from rocfront.diagnostics.facts import FitFacts
from rocfront.diagnostics.frontier import model_curve, model_frontier, model_rates
from rocfront.diagnostics.odds_ratios import coefficients, odds_ratios
from rocfront.jobs.settings import Settings
from rocfront.model.assessment import Assessment, Breakdown
from rocfront.model.calibration import Calibration
from rocfront.model.fit_record import FitRecord


def fit_record(
    facts: FitFacts, settings: Settings, findings: list[Finding], calibration: Calibration | None, *, baselines: bool
) -> FitRecord:
    """Everything that a summary or a report says of a fit, beyond the rule itself."""
    table, rule = facts.table, facts.rule
    frontier = model_frontier(rule, settings.recipe)
    reading = table.reading.discreet(settings.min_level_rows, table.labels.texts)
    # The textbook rules rank rows by risk. They are no rivals of a distance, nor of a ranking by money.
    has_rivals = not table.request.normal_only and rule.scores.fitted.risks is None
    is_estimated = rule.certificate is not None and rule.certificate.tau is not None
    defaults = [default for default in settings.defaults if not (is_estimated and default.startswith("guarantee"))]
    positives = table.plan.positives if table.request.negative else settings.request.positive
    equation = coefficients(facts, rule.objective.stated_prevalence or table.examples.prevalence)
    return FitRecord(
        reading=reading,
        version=__version__,
        seed=table.request.seed,
        options=replace(settings.request, positive=positives).as_saved(),
        fitted_rows=rule.scores.fitted_rows,
        defaults=reading.defaults + defaults,
        notes=reading.notes + of_severity(findings, "note") + _sampling_notes(table, rule),
        warnings=reading.warnings + of_severity(findings, "warning"),
        hints=of_severity(findings, "hint"),
        assessment=_assessment(rule, calibration),
        alarm_rates=settings.counting.alarm_rates(rule),
        model_rates=model_rates(rule, frontier),
        model_curve=model_curve(frontier) if frontier else None,
        baselines=baseline_curves(rule.task) if baselines and has_rivals else {},
        selection=rule.selection,
        by=breakdowns(rule, table.reader),
        coefficients=equation,
        odds_ratios=odds_ratios(equation),
        times_chosen=_times_chosen(facts),
    )


def _assessment(rule: FittedRule, calibration: Calibration | None) -> Assessment | None:
    if rule.performance is None:
        return None

    prevalence = rule.objective.stated_prevalence or rule.scores.examples.prevalence
    assessment = assess(rule.performance, rule.objective, prevalence, rule.score.form)
    rows = rule.scores.for_calibration
    if calibration is None or rows is None:
        return assessment

    # Another model's probabilities are judged on the table as it is, and ours where they are meant to be used.
    rows = rows.at_prevalence(rule.scores.examples.prevalence if calibration.is_identity else prevalence)
    issued = replace(rows, scores=calibration.probability(rows.scores, prevalence))
    check = check_calibration(issued, issued, None if calibration.is_identity else prevalence)
    return with_risks(assessment, issued, check)


def _times_chosen(facts: FitFacts) -> dict[str, int]:
    features, task = facts.table.features, facts.rule.task
    if features.search is None:
        return {}

    times = Counter(dict.fromkeys(facts.encoding.names, 0))
    for fold in task.folds:
        times.update(features.learnt(task.learnt_from(fold)).encoding.names)
    return dict(times.most_common())


def _sampling_notes(table: TrainingTable, rule: FittedRule) -> list[Finding]:
    task, sampled = rule.task, {}
    if not table.complete and rule.scores.fitted_rows:
        sampled["rule" if rule.scores.fitted_rows <= task.train.totals.sum() else "encoding"] = len(task.train)
        if len(task.train) < (rule.scores.sampled_rows or 0) < table.rows - len(rule.scores.holdout):
            sampled = {"rule": rule.scores.fitted_rows}
    elif not table.complete:
        sampled["threshold"] = int(np.count_nonzero(table.examples.in_sample))
    if task.folds and (not table.complete or task.cv_size < len(task.train)):
        sampled["validation"] = task.cv_size

    notes = [Finding("sampled", {"part": part, "rows": rows}, "note") for part, rows in sampled.items()]
    if len(rule.scores.unlabelled):
        notes.insert(0, Finding("budget-counts-all", {"count": table.reading.dropped}, "note"))
    return notes


def breakdowns(rule: FittedRule, reader: CaseReader) -> dict[str, dict[str, Breakdown]]:
    """The decisions by segment and by period, on rows that were scored by a fit that never saw them."""
    if rule.objective.is_open or (reader.segmentation is None and reader.calendar is None):
        return {}

    found, rows = {}, rule.scores.out_of_sample
    if reader.segmentation is not None and len(rows):
        found[reader.segmentation.name] = by_segment(rule.decision, rows, reader.segmentation.levels)
    if reader.calendar is not None and len(rows):
        found[reader.calendar.name] = by_period(rule.decision, rows, reader.calendar)
    return found
