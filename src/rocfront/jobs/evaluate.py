"""Whether a model still works on new rows."""

import os
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
from msgspec import Struct, structs

from rocfront.alarms.passes import alarm_roles, scored_record
from rocfront.alarms.rates import alarm_rates, alarm_tests, with_margins
from rocfront.core.deciding.limit import LimitTest
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.learning.validation import Performance, RateSource
from rocfront.core.measuring.cases import FLAGGED, NEGATIVE, UNLABELLED
from rocfront.core.measuring.intervals import Estimate, share_among
from rocfront.core.measuring.rate import RATES
from rocfront.dataset.comparator import Comparator
from rocfront.dataset.observed import OTHER_SCORE, Observed, chosen_rows, fitted_files, observe, reused_share
from rocfront.dataset.roles import Roles
from rocfront.dataset.runner import Runner
from rocfront.dataset.scoring import segment_columns
from rocfront.diagnostics.assessment import assess, breakdown, standing
from rocfront.diagnostics.calibration import check_calibration
from rocfront.diagnostics.money import check_concentration
from rocfront.diagnostics.rule import check_dependence
from rocfront.jobs.refusals import refuse_fitted_rows
from rocfront.model.assessment import AlarmRates, Assessment, Breakdown
from rocfront.model.reading import Reading
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.against import Against, check_against, compare_with
from rocfront.monitoring.decay import Flagging, check_auc, check_rates, flagging_of, stated_rates
from rocfront.monitoring.drift import ColumnDrift, drift_of
from rocfront.monitoring.requirements import Requirement
from rocfront.monitoring.reviews import are_reviewed_flags, is_a_queue, is_known_from_reviews, tests_on_reviews
from rocfront.monitoring.stability import Decile, Stability, by_decile, stability_of
from rocfront.tables.levels import Levels
from rocfront.tables.names import Names, label_key
from rocfront.tables.table import ColumnQuery, Table

# With more of the rows than this known to the model, their rates are training rates.
_MOSTLY = 0.3
_LEAST_TO_JUDGE = 10


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions:
    """The subgroups to count, the requirements to check, and a score to compare with."""

    by: tuple[str, ...] = ()
    require: tuple[Requirement, ...] = ()
    against: str | os.PathLike[str] | SavedModel | None = None


class Evaluation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The counts and rates are None without labels. ``failures`` is empty when all is well."""

    passed: bool
    failures: list[Finding]
    remedies: list[Finding] = []
    """What to do about the failures."""
    notes: list[Finding]
    """The columns that have drifted, where labels give the verdict instead."""
    rows: int
    source: RateSource | None = None
    tp: int | float | None = None
    fp: int | float | None = None
    tn: int | float | None = None
    fn: int | float | None = None
    tpr: Estimate | None = None
    fpr: Estimate | None = None
    precision: Estimate | None = None
    gini: float | None = None
    ks: float | None = None
    psi: Stability | None = None
    deciles: list[Decile] | None = None
    amount_caught: Estimate | None = None
    days_watched: float | None = None
    false_alarms: int | None = None
    false_alarms_per_day: Estimate | None = None
    incidents: int | None = None
    incidents_caught: Estimate | None = None
    delay: Estimate | None = None
    rates_checked: bool = False
    """Whether labels were enough to set the rates against those that were stated."""
    only_flags_reviewed: bool = False
    """Whether labels are mostly on flagged rows, so that no rate of a class can be known."""
    undecided: int | float | None = None
    cap: LimitTest | None = None
    """Of ``limits``, the one nearest to being broken."""
    limits: list[LimitTest] = []
    flagged: Flagging
    by: dict[str, dict[str, Breakdown]] = {}
    against: Against | None = None
    drift: list[ColumnDrift]
    reading: Reading
    assessment: Assessment | None = None


def evaluate_table(runner: Runner, model: SavedModel, roles: Roles, options: EvaluateOptions) -> Evaluation:
    """Score every row, and check the model's limits, its stated rates and its columns against them."""
    runner, roles = chosen_rows(runner, model, roles)
    table = runner.table
    other = None if options.against is None else Comparator.of(options.against, table)
    _refuse_renamed_target(table, model, roles)
    if model.calendar is not None:
        roles = alarm_roles(roles, model)
    observed, reading = observe(runner, model, roles, by=table.lookup.resolve_all(options.by, " for --by"), other=other)
    if options.require:
        refuse_fitted_rows(model, observed, reading, "They flatter it, so --require takes rows that it has never seen.")
    observed.allow_for_dependence(runner)
    total = breakdown(observed.counts.sum(axis=0))
    if not total.rows:
        raise InputError(f"No row of {table.name} has both a score and a weight, so there is nothing to check.")

    is_queue = total.tp + total.fp > 0 and is_a_queue(observed.margins(model.decision))
    only_flags = is_queue or are_reviewed_flags(observed.counts.sum(axis=0))
    negatives, positives = (0, 0) if only_flags else observed.verdicts.sum(axis=1)
    labelled = negatives + positives
    prevalence = float(positives / labelled) if 2 * labelled > total.rows else None
    effective_share = observed.effective_share()
    drift: list[ColumnDrift] = []
    if model.reference is not None and not is_queue:
        prevalence, drift = drift_of(model, model.reference, observed.histograms, prevalence, effective_share)

    reused = reused_share(model, observed, reading)
    source: RateSource = "training" if reused > _MOSTLY else "held-out"
    assessment = _assessment(observed, model, source) if observed.has_both_classes and not only_flags else None
    alarms, limits = None, []
    if model.calendar is None and (model.objective.restored().limits_predictive_value or not is_queue):
        limits = _limit_tests(observed, model, only_flags=only_flags)
    elif not is_queue:
        alarms, limits = _alarms(runner, observed, model, only_flags=only_flags)
    measured = _measured(observed, assessment, alarms, only_flags=only_flags)
    drifted: list[dict[str, Any]] = [
        {"column": each.name, "problem": each.problem} for each in drift if each.problem and each.matters
    ]
    is_judged_by_labels = min(negatives, positives) >= _LEAST_TO_JUDGE and (
        model.normal_only or bool(stated_rates(model))
    )
    harmless = [facts for facts in drifted if is_judged_by_labels and not _leaves_unscored(model, observed, **facts)]
    failed = [facts for facts in drifted if facts not in harmless]
    decayed = [] if only_flags else check_rates(observed, model) or check_auc(assessment, model)
    unmet = [failure for required in options.require for failure in required.check(measured)]
    failures = _failures(limits, decayed, failed, unmet)
    notes = [Finding("column-changed", facts, "note") for facts in harmless]

    against = None if other is None else _against(observed, model, other, only_flags=only_flags)
    findings = [*_flattery(model, other, reading, reused), *_unchecked(model, table)]
    findings += check_dependence(observed.examples) if observed.has_scores else []
    findings += check_against(against) if against else []
    findings += [Finding("every-row-flagged")] if is_queue else []
    findings += check_concentration(observed.examples[observed.labelled()]) if assessment else []
    evaluation = Evaluation(
        passed=not failures,
        failures=list(chain.from_iterable(failures.values())),
        remedies=[Finding(remedy, severity="hint") for remedy in failures],
        notes=notes,
        against=against,
        rows=reading.rows,
        undecided=total.undecided if model.decision.may_abstain or total.undecided else None,
        cap=min(limits, key=lambda test: test.p_value, default=None),
        limits=limits,
        flagged=flagging_of(model, share_among(total.flagged / total.rows, total.rows * effective_share), prevalence),
        by=_breakdowns(observed, model.objective.restored(), only_flags=only_flags),
        drift=drift,
        reading=reading.with_findings(findings),
        assessment=assessment,
        amount_caught=assessment.amount_caught if assessment else None,
        rates_checked=bool(is_judged_by_labels),
        only_flags_reviewed=only_flags,
        psi=stability_of(model, model.reference, observed) if model.reference and drift else None,
        **(_ranking(observed, model) if assessment else {}),
        **(structs.asdict(alarms) if alarms else {}),
    )
    reviewed = total.tp + total.fp
    if reviewed and (observed.reader.roles.target is not None):
        evaluation = structs.replace(evaluation, precision=share_among(total.tp / reviewed, reviewed * effective_share))
    if only_flags:
        return structs.replace(evaluation, source=source, tp=total.tp, fp=total.fp)
    if not labelled:
        return evaluation
    rates = assessment or total
    return structs.replace(
        evaluation, source=source, tp=total.tp, fp=total.fp, tn=total.tn, fn=total.fn, tpr=rates.tpr, fpr=rates.fpr
    )


def _ranking(observed: Observed, model: SavedModel) -> dict[str, Any]:
    """The lender's measures of how well the labelled rows are ranked."""
    rows = observed.as_the_table()
    rows = replace(rows, scores=model.decision.margins(rows.scores, rows.segments))[rows.codes != UNLABELLED]
    roc = rows.roc()
    return {"gini": 2 * roc.auc - 1, "ks": roc.ks, "deciles": by_decile(rows)}


def _leaves_unscored(model: SavedModel, observed: Observed, column: str, problem: Finding) -> bool:
    """Whether a column's drift is of rows that get no score. The rule has then failed, whatever the rates."""
    needs_value = any(each.needs_value for each in model.encoding.columns if each.name == column)
    return problem.code in ("more-gaps", "new-levels") and (needs_value or column in observed.tally.unfamiliar)


def _refuse_renamed_target(table: Table, model: SavedModel, roles: Roles) -> None:
    """Without its target a table is checked for drift alone, which must not happen if the labels have another name."""
    if model.record is None or model.target is None or roles.target or "target" in roles.without:
        return
    known = Names([*(column.name for column in model.record.reading.columns), "prediction"], "The model")
    new = [name for name in table.names if known.get(name) is None]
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


def _assessment(observed: Observed, model: SavedModel, source: RateSource) -> Assessment:
    objective, rows = model.full_objective(), observed.scored(observed.labelled())
    totals = observed.verdicts.sum(axis=1)
    actual = float(totals[1] / totals.sum())
    performance = Performance.counted(source, model.decision, rows, observed.verdicts, observed.money)
    assessment = assess(performance, objective, objective.stated_prevalence or actual)
    if model.calibration is None:
        return assessment
    check = check_calibration(model.calibration, observed.risks(observed.labelled()), assessment.prevalence)
    return structs.replace(assessment, calibration=check)


def _limit_tests(observed: Observed, model: SavedModel, *, only_flags: bool) -> list[LimitTest]:
    """With groups, the tests count one row of each, as the guarantee does."""
    objective = model.full_objective() if observed.reader.segmentation else model.objective.restored()
    if not objective.limits:
        return []
    counts = observed.independent_counts(model.decision, None if only_flags else objective.only_class)
    return tests_on_reviews(objective, counts) if only_flags else objective.tests(counts)


def _alarms(
    runner: Runner, observed: Observed, model: SavedModel, *, only_flags: bool
) -> tuple[AlarmRates | None, list[LimitTest]]:
    """Where only flags were reviewed, all the time was still watched, but no missed incident is known."""
    reader = replace(observed.reader, calendar=model.calendar)
    objective = model.full_objective() if reader.segmentation else model.objective.restored()
    assert objective.hold_off is not None
    record = scored_record(runner, model, reader, observed.labels)
    rows = record.rows
    if only_flags:
        is_flagged = model.decision.verdicts(rows.scores, rows.segments) == FLAGGED
        rows = replace(rows, codes=np.where(is_flagged, rows.codes, NEGATIVE))
    margins = with_margins(rows, model.decision, objective.hold_off)
    rung = margins.codes[margins.alarms(0.0)]
    if only_flags and rung.size:  # The reviewed alarms stand for their share of the time.
        margins = replace(margins, seconds=margins.seconds * np.mean(rung != UNLABELLED))

    rates = alarm_rates(margins)
    if rates is not None and only_flags:
        rates = structs.replace(rates, incidents=None, incidents_caught=None, delay=None)
    places = {key: f" in {reader.roles.ringing_together} {name!r}" for key, name in record.names.items()}
    return rates, alarm_tests(objective, margins, places)


def _measured(
    observed: Observed, assessment: Assessment | None, alarms: AlarmRates | None, *, only_flags: bool
) -> dict[str, float | None]:
    """Whatever a requirement may be on, and these rows show."""
    counts = observed.counts.sum(axis=0)
    shares = [rate for rate in RATES.values() if rate.measure == "rows"]
    measured = {rate.name: rate.of(counts) for rate in shares if is_known_from_reviews(rate) or not only_flags}
    estimates = {"incidents_caught": alarms.incidents_caught if alarms else None}
    if assessment is not None:
        estimates |= {"auc": assessment.auc, "amount_caught": assessment.amount_caught}
    if alarms is not None:
        estimates["false_alarms_per_day"] = alarms.false_alarms_per_day
    if alarms is not None and alarms.incidents == 0:  # None was missed.
        measured["incidents_caught"] = 1.0
    return measured | {name: estimate.value for name, estimate in estimates.items() if estimate}


def _failures(
    limits: list[LimitTest], decayed: list[Finding], drifted: list[dict[str, Any]], unmet: list[Finding]
) -> dict[str, list[Finding]]:
    """The failures found, grouped under the code of their remedy."""
    by_remedy = {
        "certify-again": [_broken(test) for test in limits if test.broken],
        "fit-again": decayed,
        "mend-columns": [Finding("column-failed", facts, "failure") for facts in drifted],
        "move-threshold": [failure for failure in unmet if failure.code != "not-measured"],
        "give-what-it-takes": [failure for failure in unmet if failure.code == "not-measured"],
    }
    return {remedy: failures for remedy, failures in by_remedy.items() if failures}


def _broken(test: LimitTest) -> Finding:
    if test.days is not None:
        return Finding("too-many-alarms", structs.asdict(test) | {"per_day": test.errors / test.days}, "failure")
    return Finding("limit-broken", structs.asdict(test) | {"share": test.errors / test.rows}, "failure")


def _breakdowns(observed: Observed, objective: Objective, *, only_flags: bool) -> dict[str, dict[str, Breakdown]]:
    counts = {column.name: column.by_level() for column in observed.by}
    segmentation = observed.reader.segmentation
    if segmentation is not None:
        counts.setdefault(segmentation.name, dict(zip(segmentation.levels, observed.counts, strict=False)))

    def of_level(table: Floats) -> Breakdown:
        if only_flags:
            return structs.replace(breakdown(table), tpr=None, fpr=None)
        return structs.replace(
            breakdown(table), limit=standing(objective, table) if objective.hold_off is None else None
        )

    return {name: {level: of_level(table) for level, table in levels.items()} for name, levels in counts.items()}


def _against(observed: Observed, model: SavedModel, other: Comparator, *, only_flags: bool) -> Against:
    if only_flags or not observed.has_both_classes:
        raise InputError("--against takes labelled rows of both classes, and not only those that the model flagged.")
    drawn, examples = observed.sampled
    chosen = observed.independent(None)
    chosen = chosen[examples.codes[chosen] != UNLABELLED]
    rows = observed.scored(chosen)
    margins = replace(rows, scores=model.decision.margins(rows.scores, rows.segments))
    return compare_with(
        other.name, margins, drawn.columns[OTHER_SCORE].to_numpy()[chosen], is_marker=other.model is None
    )


def _flattery(model: SavedModel, other: Comparator | None, reading: Reading, reused: float) -> list[Finding]:
    """Warn if either model was fitted on these rows, which makes its rates optimistic."""
    findings = []
    if other is not None and other.model is not None and fitted_files(other.model, reading):
        findings.append(Finding("comparator-fitted-here", {"name": other.name}))

    files = fitted_files(model, reading)
    if files:
        findings.append(Finding("training-file", {"file": files[0]}))
    elif reused:
        findings.append(Finding("training-rows", {"share": reused}))
    return findings


def _unchecked(model: SavedModel, table: Table) -> list[Finding]:
    findings = []
    if model.reference is None:
        findings.append(Finding("drift-unchecked"))
    if model.per is not None and not segment_columns(model, table):
        findings.append(Finding("segments-unchecked", {"column": model.per.name, "table": table.name}))
    return findings
