"""Each column as a diagnostic test by itself: the table of a marker study."""

from dataclasses import replace

import numpy as np
from msgspec import Struct, structs

from rocfront.columns.column import Column
from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.named import MaxFPR, Youden
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding, Severity
from rocfront.core.learning.validation import Performance
from rocfront.core.measuring.bootstrap import resampled_cut
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, ScoredCases
from rocfront.core.measuring.intervals import Estimate, partial_auc_interval
from rocfront.core.measuring.paired import auc_difference, two_sided_p
from rocfront.core.measuring.roc import Roc
from rocfront.dataset.reading import SampleSize
from rocfront.dataset.runner import Runner
from rocfront.dataset.subset import narrowed
from rocfront.dataset.training_table import TrainingTable
from rocfront.diagnostics.assessment import likelihood_ratio, marker_auc, trace
from rocfront.diagnostics.leaks import check_leaks
from rocfront.diagnostics.rule import check_dependence
from rocfront.infer.outliers import special_values_among
from rocfront.infer.plan import TablePlan
from rocfront.model.assessment import Trace
from rocfront.model.reading import Reading
from rocfront.options.request import Request

_MOST_CELLS = 10_000_000
_MOST_CURVE_POINTS = 300


class MarkerResult(Struct, frozen=True, kw_only=True):
    """One column, on the labelled rows that have a value in it."""

    rows: int
    positives: int
    negatives: int
    low_is_positive: bool
    auc: Estimate
    partial_auc: float
    """The area where the specificity is at least the study's ``min_specificity``, not standardised."""
    partial_auc_interval: Estimate
    youden: Estimate
    """The cut-off of greatest tpr + tnr, in the column's own units, with a bootstrap interval."""
    flagged_levels: list[str] | None
    """For ordered levels, whose cut-off lies between two ranks: those beyond it."""
    tpr: Estimate
    tnr: Estimate
    """These two are at the cut-off, less their optimism; and so are the likelihood ratios."""
    positive_likelihood_ratio: Estimate | None
    negative_likelihood_ratio: Estimate | None
    curve: Trace
    auc_difference: Estimate | None = None
    """This AUC less the best marker's, on the rows that have both."""
    paired_rows: int | None = None
    """How many rows those are."""
    p_value: float | None = None
    """Of that difference, by DeLong's paired test."""


class MarkerStudy(Struct, frozen=True, kw_only=True):
    """The ``markers`` by name, from the greatest AUC."""

    markers: dict[str, MarkerResult]
    best: str
    min_specificity: float
    negative: str
    positive: str
    reading: Reading


def markers_of_table(runner: Runner, request: Request, min_specificity: float) -> MarkerStudy:
    """Judge each numeric or ordered column, and test it against the best."""
    runner, plan = narrowed(runner, TablePlan.of(request, runner.table))
    size = SampleSize(_MOST_CELLS // len(request.columns or runner.table.names) // 2)
    table = TrainingTable.of(runner, plan, MaxFPR(1 - min_specificity), size)
    if not request.independent:
        table = table.with_order(runner)
    examples = table.examples[np.flatnonzero(table.examples.in_sample)]

    scored, results, findings = {}, {}, []
    for column in table.features.columns.columns:
        if not column.may_be_marker:
            severity: Severity = "warning" if column.name in table.request.columns else "note"
            findings.append(Finding("words-no-marker", {"column": column.name}, severity))
            continue
        values = table.features.frame[column.name][examples.places]
        codes = special_values_among(values)
        rows = examples.scored(np.where(np.isin(values, codes), np.nan, values))
        present = rows[~np.isnan(rows.scores)]
        if present.totals.min() < 2 or not np.ptp(present.scores):
            findings.append(Finding("no-marker", {"column": column.name}, "note"))
            continue

        findings += [Finding("marker-code", {"column": column.name, "code": code}, "note") for code in codes]
        results[column.name] = result = _judged(column, present, min_specificity)
        scored[column.name] = replace(rows, scores=-rows.scores) if result.low_is_positive else rows
    if not results:
        raise InputError(
            f"{runner.table.name} has no numeric or ordered column that varies, and has values in both classes."
        )

    best, *others = sorted(results, key=lambda name: -results[name].auc.value)
    findings += check_dependence(examples) + [leak for leak in check_leaks(table) if leak.facts["column"] in results]
    if not table.complete:
        findings.append(Finding("sampled", {"part": "threshold", "rows": len(examples)}, "note"))
    return MarkerStudy(
        markers={best: results[best]} | {name: _paired(results[name], scored[name], scored[best]) for name in others},
        best=best,
        min_specificity=min_specificity,
        negative=table.labels.texts[0],
        positive=table.labels.texts[1],
        reading=table.reading.with_findings(findings),
    )


def _judged(column: Column, rows: ScoredCases, min_specificity: float) -> MarkerResult:
    direction = -1.0 if Roc.of(rows.scores, rows.codes).auc < 0.5 else 1.0
    rows = replace(rows, scores=direction * rows.scores)
    roc, objective = Roc.of(rows.scores, rows.codes), Youden()

    counted = Performance.counted("training", Decision.at(roc.threshold(objective)), rows)
    choice = resampled_cut(roc, objective, counted.effective_sizes)
    corrected, (negatives, positives) = counted.corrected(choice), counted.effective_sizes
    tpr, fpr = corrected.tpr, corrected.fpr

    # The curve's ends stand for flagging nobody and everybody, and lie far outside the values.
    cut_off, *ends = direction * np.clip(structs.astuple(choice.threshold), roc.thresholds[-2], roc.thresholds[1])
    shown = np.unique(np.linspace(0, len(roc.fp) - 1, _MOST_CURVE_POINTS).round().astype(int))
    return MarkerResult(
        rows=len(rows),
        positives=round(rows.totals[POSITIVE]),
        negatives=round(rows.totals[NEGATIVE]),
        low_is_positive=direction < 0,
        auc=marker_auc(counted),
        partial_auc=roc.partial_auc(1 - min_specificity),
        partial_auc_interval=partial_auc_interval(roc, 1 - min_specificity, counted.effective_sizes),
        youden=Estimate(float(cut_off), float(min(ends)), float(max(ends))),
        flagged_levels=column.levels_beyond(cut_off, direction),
        tpr=tpr,
        tnr=fpr.complement(),
        positive_likelihood_ratio=likelihood_ratio(tpr.value, fpr.value, (negatives, positives)),
        negative_likelihood_ratio=likelihood_ratio(1 - tpr.value, 1 - fpr.value, (negatives, positives)),
        curve=trace(roc.fpr[shown], roc.tpr[shown]),
    )


def _paired(result: MarkerResult, rows: ScoredCases, best: ScoredCases) -> MarkerResult:
    both = ~np.isnan(rows.scores + best.scores)
    if rows[both].totals.min() < 2:
        return result
    difference = auc_difference(rows[both], best.scores[both])
    return structs.replace(
        result, auc_difference=difference, paired_rows=int(both.sum()), p_value=two_sided_p(difference)
    )
