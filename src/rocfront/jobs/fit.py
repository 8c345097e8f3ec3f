"""From a table to a saved model: read it, run the pipeline, check the rule, and record how it went."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from rocfront.columns.encoding import take
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.objective import Objective
from rocfront.core.fitting.fit_rule import FittedRule
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.keys import kish_size
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.ground.wording import listed
from rocfront.core.learning.by_amount import by_rows
from rocfront.core.learning.column_search import ColumnSearch
from rocfront.core.learning.scorecard import Scorecard
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE
from rocfront.core.scores.points import Points
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.splitters import Splitter
from rocfront.dataset.cards import with_counted_lines
from rocfront.dataset.reading import SampleSize
from rocfront.dataset.runner import Runner
from rocfront.dataset.subset import narrowed
from rocfront.dataset.training_table import TrainingTable
from rocfront.diagnostics.checks import check_fit
from rocfront.diagnostics.facts import FitFacts
from rocfront.diagnostics.odds_ratios import has_equation
from rocfront.infer.outliers import with_familiar_values
from rocfront.infer.plan import TablePlan
from rocfront.jobs.keeping import kept_evidence
from rocfront.jobs.record import fit_record
from rocfront.jobs.refusals import refuse_repeats, refuse_undecided_label, with_ways_out
from rocfront.jobs.self_check import refuse_unsound
from rocfront.jobs.settings import Settings
from rocfront.model.calibration import Calibration, decision_at_risk
from rocfront.model.drift_baseline import DriftBaseline
from rocfront.model.fingerprints import Fingerprints
from rocfront.model.saved_model import SavedModel, SavedObjective
from rocfront.model.strictness import strict_encoding
from rocfront.options.declaration import Percentage
from rocfront.options.request import Request
from rocfront.tables import limits
from rocfront.tables.table import ChangedError, ColumnQuery, Table

# A larger sample is drawn where one would starve a guarantee, up to this many cells of each class.
_MOST_CELLS = 25_000_000
_MOST_ROWS_FOR_LEVELS = 1_000_000
_MOST_CELLS_FOR_LEVELS = 12_000_000
_AMPLE_QUOTA = 6
_UNKNOWN_PREVALENCE = 0.5
_AMPLE_RARE_ROWS = 4000


def fit_table(runner: Runner, settings: Settings, *, baselines: bool = False) -> SavedModel:
    """The best rule for ``settings``. With ``baselines``, its record has the textbook rules' curves too."""
    runner, plan = narrowed(runner, settings.counting.plan_type.of(settings.request, runner.table))
    _refuse_too_large(runner.table, plan.request)
    table = _read(runner, plan, settings)
    pa.default_memory_pool().release_unused()  # Arrow would keep the batches' memory, while the fit takes more.
    _refuse_unfit(table, settings)
    if settings.request.max_columns is not None:
        objective = by_rows(settings.full_objective.for_training(table.examples.prevalence), table.examples)
        table = table.with_features(search=ColumnSearch(settings.request.max_columns, objective))

    table = table.with_features(joins=not isinstance(settings.recipe, Scorecard), must_vary=settings.recipe.learns)

    if not settings.request.independent and settings.request.weight_kind != "counts":
        table = table.with_order(runner, settings.recipe.given, prevalence=settings.objective.rests_on_prevalence)
    try:
        return _fitted(runner, table, settings, baselines=baselines, rereads=True)
    except ChangedError:
        if runner.table.sources[0].path is not None:
            raise

    # A frame may give its rows in another order each time. Then only the first pass's sample can be used.
    table = table.with_features(stream=None).with_findings([Finding("unstable-order", severity="note")])
    return _fitted(runner, table, settings, baselines=baselines, rereads=False)


def _read(runner: Runner, plan: TablePlan, settings: Settings) -> TrainingTable:
    """The table, read a second time if its first sample shows that a larger one is needed."""
    least = settings.counting.rows_to_keep(settings.objective, settings.guarantee)
    takes_rows = settings.guarantee is not None or settings.recipe.selects
    size = SampleSize(least, not settings.needs_moments_alone, repeats_counts=takes_rows)
    table = TrainingTable.of(runner, plan, settings.objective, size, settings.min_level_rows)
    if table.complete:
        return table

    examples = table.examples
    drawn, wanted = int(np.bincount(examples.codes[examples.in_sample]).max()), _rows_for_levels(table)
    if settings.guarantee is not None and least:
        objective = table.reader.in_segments(settings.objective, own_thresholds=settings.request.own_thresholds)
        to_certify = round(_shortfall(examples, objective, settings.guarantee) * drawn)
        wanted = max(wanted, min(to_certify, _MOST_CELLS // len(table.features.frame)))
    if wanted < 1.5 * drawn:
        return table
    return TrainingTable.of(
        runner, plan, settings.objective, SampleSize(wanted, True, takes_rows), settings.min_level_rows
    )


def _rows_for_levels(table: TrainingTable) -> int:
    """How many rows of each class the columns of many levels or words would learn from, within what memory allows."""
    columns, frame = table.features.columns, table.features.frame
    wanted = max(column.rows_wanted(frame[column.name]) for column in columns.columns)
    pairs = min(math.comb(len(columns.many_levelled), 2), limits.MOST_PAIRS_OF_COLUMNS)
    width = sum(column.least_width(frame[column.name]) for column in columns.columns) + 2 * pairs
    both = min(wanted, _MOST_ROWS_FOR_LEVELS, _MOST_CELLS_FOR_LEVELS // max(width, 1))

    rarer = round(min(table.examples.prevalence, 1 - table.examples.prevalence) * table.rows)
    return max(both // 2, both - rarer)


def _shortfall(examples: Examples, objective: Objective, guarantee: Guarantee) -> float:
    """How many times larger the sample should be: for a small segment, or for a rare class among rows drawn blind."""
    growth = 1.0
    for quota, pool in examples.pools(objective, guarantee):
        growth = max(growth, _AMPLE_QUOTA * quota.least / max(len(pool), 1))
        if quota.rate.is_predictive:
            rarer = np.bincount(examples.codes[pool], minlength=2).min()
            growth = max(growth, min(_AMPLE_RARE_ROWS, *examples.table_totals) / max(rarer, 1))
    return growth


def _refuse_unfit(table: TrainingTable, settings: Settings) -> None:
    if settings.guarantee is not None:
        refuse_repeats(table.reading)
    else:
        _refuse_tiny_segments(table, settings.min_level_rows)
    if settings.objective.cut_off is not None and table.plan.score_is_ordered:
        raise InputError(f"--cut-off takes a column of numbers, and {table.request.score!r} holds ordered levels.")
    score = table.request.score
    if isinstance(table.request.cut_off, Percentage) and score and np.nanmedian(table.features.frame[score]) > 1:
        raise InputError(
            f"With --score, --cut-off is a value of {score!r}, which holds no shares. Give that value without the "
            "percent sign; or, to flag a risk, name the column with --columns in place of --score."
        )
    refuse_undecided_label(table.labels, settings.objective)
    if table.examples.amounts is not None and not table.examples.by_amount().totals[POSITIVE]:
        raise InputError(f"Every positive row's {table.request.amount!r} is 0, so there is no money to catch.")
    unsuited = [column.name for column in table.features.columns.columns if not column.suits_cards]
    if unsuited and isinstance(settings.recipe, Scorecard):
        raise InputError(f"A scorecard has no bands for the words or lists in {unsuited[0]!r}. Pass it to --ignore.")

    width = sum(column.least_width(table.features.frame[column.name]) for column in table.features.columns.columns)
    rank = min(table.reading.rows, width * settings.recipe.features_per_column)
    _refuse_rank(rank)


def _refuse_too_large(table: Table, request: Request) -> None:
    """Where the header shows too many columns, count the rows of just one before reading them all."""
    width = len(request.chosen) or len(table.names) - len({*request.reserved, *request.ignore}) - (
        request.target is None
    )
    rows = 0
    for batch in table.batches(ColumnQuery((), verbatim=(table.names[0],))) if width > limits.MOST_RANK else ():
        rows += len(batch)
        _refuse_rank(min(rows, width))


def _refuse_rank(rank: int) -> None:
    what = "The table has {} or more of both rows and features"
    limits.check(rank, limits.MOST_RANK, what, "Leave columns out with --ignore.")


def _refuse_tiny_segments(table: TrainingTable, least: int) -> None:
    """A model spells each segment. Under a guarantee, each has many rows."""
    segments = table.examples.segments
    if table.complete and segments is not None and np.bincount(segments[segments >= 0]).min() < least:
        raise InputError(
            f"A level of {listed(table.request.per)} has under {least} rows, and the model would name it. "
            "Merge it with another, or lower --min-level-rows."
        )


@one_blas_thread
def _fitted(runner: Runner, table: TrainingTable, settings: Settings, *, baselines: bool, rereads: bool) -> SavedModel:
    objective = table.reader.in_segments(settings.full_objective, own_thresholds=settings.request.own_thresholds)
    recipe, splitter = settings.full_recipe, settings.splitter
    with with_ways_out(settings.objective, settings.guarantee, table.plan, table.examples, may_decline=True):
        rule = settings.counting.fit(runner, table, recipe, objective, settings.guarantee, splitter)
    basis = rule.selection.basis if rule.selection else settings.basis
    table = table.as_fitted(rule.task.train)
    facts = FitFacts(table, rule, settings.recipe, settings.splitter, basis)
    prevalence = objective.stated_prevalence or table.examples.prevalence or _UNKNOWN_PREVALENCE
    calibration = _calibration(facts, prevalence)
    if objective.risk is not None:
        decision = decision_at_risk(objective.risk, calibration, rule.score.form, prevalence)
        rule = FittedRule.assessed(objective, rule.scores, rule.evidence, decision, None, splitter)
        facts = replace(facts, rule=rule)
    findings = check_fit(facts) + settings.counting.findings(rule) + _new_level_rates(rule, splitter)

    train, sample = rule.scores.reference()
    negatives, positives = (round(kish_size(train.of_class(code).units)) for code in (NEGATIVE, POSITIVE))
    frame = take(facts.frame, train.places)
    fitted_rows = rule.scores.fitted_rows

    encoding, train_cases = facts.encoding, replace(train, weights=sample.frequencies)
    if rule.scores.learnt:
        # An extreme reading is the very thing that an alarm, or a rule for normal rows, is there to flag.
        flags_extremes = table.request.normal_only or settings.objective.counts_alarms
        bounded = None if flags_extremes else partial(with_familiar_values, measured=table.request.as_features)
        encoding = strict_encoding(encoding, rule.score.form, rule.decision, frame, train_cases, facts.frame, bounded)

    reference = DriftBaseline.learn(
        facts.encoding, rule.score.form, frame, sample, (negatives, positives), table.reading
    )

    plan, request, source = table.plan, table.request, runner.table.sources[0]
    model = SavedModel(
        target=plan.target,
        group=plan.group,
        weight=request.weight,
        weight_kind=request.weight and (request.weight_kind or "sampling"),
        time=request.time,
        time_format=plan.saved_time_format(table.reader.calendar),
        series=plan.series,
        normal_only=request.normal_only,
        per=table.reader.segmentation,
        labels=table.labels,
        negatives=list(request.negative),
        objective=SavedObjective.of(settings.counting.as_saved(settings.objective, rule)),
        method=settings.method,
        basis=basis,
        prevalence=prevalence,
        certificate=rule.certificate.for_margins() if rule.certificate else None,
        na=list(source.options.na),
        decimal=source.options.decimal,
        durations_in_seconds=True,
        headings=source.headings,
        encoding=encoding,
        score=rule.score.form,
        decision=rule.decision,
        calibration=calibration,
        reference=_with_deciles(reference, facts),
        fingerprints=Fingerprints.of(facts.encoding.transform(frame), fitted_rows) if fitted_rows else None,
        evidence=kept_evidence(rule, table.reader, splitter, dropped=table.reading.dropped),
        record=fit_record(facts, settings, findings, calibration, baselines=baselines),
    )
    if rereads:
        refuse_unsound(runner, table, rule, model)
    return with_counted_lines(runner, model, table.reader)


def _calibration(facts: FitFacts, prevalence: float) -> Calibration | None:
    """A rule that states its own probabilities issues just those. Any other's are learnt from its validation rows."""
    rule = facts.rule
    form, rows = rule.score.form, rule.scores.for_calibration
    if facts.table.request.risk is not None:
        return Calibration.identity()
    if has_equation(facts):
        return Calibration.of_log_odds(rule.task.rows.prevalence, prevalence)
    if isinstance(form, Points) and form.anchor is not None:
        return Calibration.of_scale(form, form.anchor, prevalence)
    return Calibration.learn(rows) if rows is not None and rows.totals.all() else None


def _with_deciles(reference: DriftBaseline, facts: FitFacts) -> DriftBaseline:
    """Add the deciles for the stability index. Trees overfit their training rows, so theirs are out of sample."""
    scores, examples = facts.rule.scores, facts.table.examples
    rows = examples[np.flatnonzero(examples.in_sample)].at_prevalence(examples.prevalence)
    train = (
        scores.all_rows if facts.rule.score.form.separable or not len(scores.out_of_sample) else scores.out_of_sample
    )
    return reference.with_deciles(
        facts.encoding,
        take(facts.frame, rows.places),
        rows,
        train.at_prevalence(examples.prevalence),
        facts.table.reading,
    )


def _new_level_rates(rule: FittedRule, splitter: Splitter) -> list[Finding]:
    """Note the rates to expect if the levels of a column that was only guessed to have levels do not recur."""
    rates = rule.with_new_levels(splitter)
    if rates is None:
        return []
    facts = {"tpr": rates.tpr.value, "fpr": rates.fpr.value, "limited": rule.certificate is not None}
    columns = rule.task.train.source.maybe_new_levels(rule.task.train)
    return [Finding("if-levels-are-new", {"columns": columns, **facts}, "note")]
