"""From a table to a saved model: read it, run the pipeline, check the rule, and record how it went."""

import numpy as np
import pyarrow as pa

from rocfront.columns.encoding import take
from rocfront.core.deciding.cases import NEGATIVE, POSITIVE
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.keys import kish_size
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.learning.column_search import ColumnSearch
from rocfront.core.learning.examples import Examples
from rocfront.core.learning.fit_rule import fit_rule, rows_to_keep
from rocfront.core.learning.splitters import quota_pools
from rocfront.dataset.reading import SampleSize
from rocfront.dataset.runner import Runner
from rocfront.dataset.training_table import TrainingTable
from rocfront.diagnostics.checks import check_fit
from rocfront.diagnostics.facts import FitFacts
from rocfront.jobs.record import fit_record
from rocfront.jobs.refusals import refuse_repeats, refuse_undecided_label, with_ways_out
from rocfront.jobs.settings import Settings
from rocfront.model.calibration import Calibration
from rocfront.model.drift_baseline import DriftBaseline
from rocfront.model.fingerprints import Fingerprints
from rocfront.model.saved_model import SavedModel, SavedObjective
from rocfront.model.strictness import strict_encoding
from rocfront.tables import limits
from rocfront.tables.sources.source import Source
from rocfront.tables.table import ChangedError

# A larger sample is drawn where one would starve a guarantee, up to this many cells of each class.
_MOST_CELLS = 25_000_000
_AMPLE_QUOTA = 6
_AMPLE_RARE_ROWS = 4000


def fit_table(runner: Runner, settings: Settings, *, baselines: bool = False) -> SavedModel:
    """The best rule for ``settings``. With ``baselines``, its record has the textbook rules' curves too."""
    first = runner.table.sources[0]
    with runner.table.unchanged():
        table = _read(runner, settings)
        pa.default_memory_pool().release_unused()  # Arrow would keep the batches' memory, while the fit takes more.
        _refuse_unfit(table, settings)
        if settings.options.max_columns is not None:
            objective = settings.objective.for_training(table.examples.prevalence)
            table = table.with_features(search=ColumnSearch(settings.options.max_columns, objective))

        if not settings.options.independent:
            table = table.with_order(runner, settings.recipe.given)
        try:
            return _fitted(table, settings, first, baselines=baselines)
        except ChangedError:
            if first.path is not None:
                raise

        # A frame may give its rows in another order each time. Then only the first pass's sample can be used.
        table = table.with_features(stream=None).with_findings([Finding("unstable-order", severity="note")])
        return _fitted(table, settings, first, baselines=baselines)


def _read(runner: Runner, settings: Settings) -> TrainingTable:
    least = rows_to_keep(settings.objective, settings.guarantee)
    size = SampleSize(least, not settings.needs_moments_alone, settings.recipe.sample_growth)
    table = TrainingTable.of(runner, settings.roles, settings.objective, size, settings.min_level_rows)
    if table.complete or settings.guarantee is None:
        return table

    examples = table.examples
    objective = table.reader.in_segments(settings.objective, own_thresholds=settings.options.own_thresholds)
    drawn = int(np.bincount(examples.codes[examples.in_sample]).max())
    wanted = round(_shortfall(examples, objective, settings.guarantee) * drawn)
    wanted = min(wanted, _MOST_CELLS // len(table.features.frame))
    if wanted < 1.5 * drawn:
        return table
    return TrainingTable.of(runner, settings.roles, settings.objective, SampleSize(wanted), settings.min_level_rows)


def _shortfall(examples: Examples, objective: Objective, guarantee: Guarantee) -> float:
    """How many times larger the sample should be: for a small segment, or for a rare class among rows drawn blind."""
    growth = 1.0
    for quota, pool in quota_pools(examples, objective, guarantee):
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
    refuse_undecided_label(table.labels, settings.objective)

    width = sum(column.least_width(table.features.frame[column.name]) for column in table.features.columns.columns)
    rank = min(table.reading.rows, width * settings.recipe.features_per_column)
    what = "The table has {} or more of both rows and features"
    limits.check(rank, limits.MOST_RANK, what, "Leave columns out with --ignore.")


def _refuse_tiny_segments(table: TrainingTable, least: int) -> None:
    """A model spells each segment. Under a guarantee, each has many rows."""
    segments = table.examples.segments
    if table.complete and segments is not None and np.bincount(segments[segments >= 0]).min() < least:
        raise InputError(
            f"A level of {table.roles.per!r} has under {least} rows, and the model would name it. "
            "Merge it with another, or lower --min-level-rows."
        )


@one_blas_thread
def _fitted(table: TrainingTable, settings: Settings, source: Source, *, baselines: bool) -> SavedModel:
    objective = table.reader.in_segments(settings.objective, own_thresholds=settings.options.own_thresholds)
    with with_ways_out(settings.objective, table.roles, table.examples, may_decline=True):
        rule = fit_rule(table.examples, settings.recipe, objective, settings.guarantee, settings.splitter)

    basis = rule.selection.basis if rule.selection else settings.basis
    facts = FitFacts(table, rule, settings.recipe, settings.splitter, basis)
    findings = check_fit(facts)

    seen, sample = rule.scores.reference()
    negatives, positives = (round(kish_size(seen.of_class(code).units)) for code in (NEGATIVE, POSITIVE))
    frame = take(table.features.frame, seen.places)
    calibrating, fitted_rows = rule.scores.for_calibration, rule.scores.fitted_rows
    calibration = None if calibrating is None else Calibration.learn(calibrating)

    encoding = facts.encoding
    if rule.scores.learnt:
        encoding = strict_encoding(
            encoding, rule.score.form, rule.decision, sample, seen.segments, table.features.frame
        )

    roles = table.roles
    return SavedModel(
        target=roles.target,
        group=roles.group,
        weight=roles.weight,
        time=roles.time,
        per=table.reader.segmentation,
        labels=table.labels,
        objective=SavedObjective.of(settings.objective),
        method=settings.method,
        basis=basis,
        prevalence=objective.stated_prevalence or table.examples.prevalence,
        certificate=rule.certificate.for_margins() if rule.certificate else None,
        na=list(source.options.na),
        decimal=source.options.decimal,
        durations_in_seconds=True,
        headings=source.headings,
        encoding=encoding,
        score=rule.score.form,
        decision=rule.decision,
        calibration=calibration,
        reference=DriftBaseline.learn(
            facts.encoding, rule.score.form, frame, sample, (negatives, positives), table.reading
        ),
        fingerprints=Fingerprints.of(sample.X, fitted_rows) if fitted_rows else None,
        record=fit_record(facts, settings, findings, calibration, baselines=baselines),
    )
