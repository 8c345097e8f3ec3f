"""Whether a model still works on new rows."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain

from msgspec import Struct, structs

from rocfront.core.deciding.cases import UNLABELLED
from rocfront.core.deciding.intervals import Estimate, share_among
from rocfront.core.deciding.limit import LimitTest
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.learning.validation import Performance, RateSource
from rocfront.dataset.comparator import Comparator
from rocfront.dataset.observed import OTHER_SCORE, Observed, fitted_files, observe, reused_share
from rocfront.dataset.roles import Roles
from rocfront.dataset.runner import Runner
from rocfront.dataset.scoring import segment_columns
from rocfront.diagnostics.against import Against, check_against, compare_with
from rocfront.diagnostics.assessment import assess, breakdown
from rocfront.diagnostics.calibration import check_calibration
from rocfront.diagnostics.decay import Flagging, check_auc, check_rates, flagging_of
from rocfront.diagnostics.drift import ColumnDrift, drift_of
from rocfront.diagnostics.requirements import Requirement
from rocfront.model.assessment import Assessment, Breakdown
from rocfront.model.reading import Reading
from rocfront.model.saved_model import SavedModel
from rocfront.tables.table import Table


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
    rows: int
    source: RateSource | None = None
    tp: int | float | None = None
    fp: int | float | None = None
    tn: int | float | None = None
    fn: int | float | None = None
    tpr: Estimate | None = None
    fpr: Estimate | None = None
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
    table = runner.table
    other = None if options.against is None else Comparator.of(options.against, table)
    observed, reading = observe(runner, model, roles, by=table.lookup.resolve_all(options.by, " for --by"), other=other)
    total = breakdown(observed.counts.sum(axis=0))
    if not total.rows:
        raise InputError(f"No row of {table.name} has both a score and a weight, so there is nothing to check.")

    negatives, positives = observed.verdicts.sum(axis=1)
    labelled = negatives + positives
    prevalence = float(positives / labelled) if 2 * labelled > total.rows else None
    effective_share = observed.effective_share()
    drift: list[ColumnDrift] = []
    if model.reference is not None:
        prevalence, drift = drift_of(model, model.reference, observed.histograms, prevalence, effective_share)

    reused = reused_share(model, observed, reading)
    source: RateSource = "training" if reused > 0.5 else "held-out"
    assessment = _assessment(observed, model, source) if negatives and positives else None
    limits = _limit_tests(observed, model)
    failures = _failures(observed, model, limits, assessment, drift, options.require)

    against = None if other is None else _against(observed, model, other)
    warnings = [*_flattery(model, other, reading, reused), *reading.warnings, *_unchecked(model, table)]
    evaluation = Evaluation(
        passed=not failures,
        failures=list(chain.from_iterable(failures.values())),
        remedies=[Finding(remedy, severity="hint") for remedy in failures],
        against=against,
        rows=reading.rows,
        undecided=total.undecided if model.decision.may_abstain else None,
        cap=min(limits, key=lambda test: test.p_value, default=None),
        limits=limits,
        flagged=flagging_of(model, share_among(total.flagged / total.rows, total.rows * effective_share), prevalence),
        by=_breakdowns(observed),
        drift=drift,
        reading=structs.replace(reading, warnings=warnings + (check_against(against) if against else [])),
        assessment=assessment,
    )
    if not labelled:
        return evaluation

    rates = assessment or total
    return structs.replace(
        evaluation, source=source, tp=total.tp, fp=total.fp, tn=total.tn, fn=total.fn, tpr=rates.tpr, fpr=rates.fpr
    )


def _assessment(observed: Observed, model: SavedModel, source: RateSource) -> Assessment:
    objective, rows = model.full_objective(), observed.scored(observed.labelled())
    totals = observed.verdicts.sum(axis=1)
    actual = float(totals[1] / totals.sum())
    performance = Performance.counted(source, model.decision, rows, observed.verdicts)
    assessment = assess(performance, objective, objective.stated_prevalence or actual)
    if model.calibration is None:
        return assessment
    # A prevalence that was stated is that of use, which these rows need not have.
    check = check_calibration(model.calibration, model.prevalence, rows, objective.stated_prevalence or actual)
    return structs.replace(assessment, calibration=check)


def _limit_tests(observed: Observed, model: SavedModel) -> list[LimitTest]:
    """With groups, the tests count one row of each, as the guarantee does."""
    objective = model.full_objective() if observed.reader.segmentation else model.objective.restored()
    if not objective.limits:
        return []
    return objective.tests(observed.independent_counts(model.decision, objective.only_class))


def _failures(
    observed: Observed,
    model: SavedModel,
    limits: list[LimitTest],
    assessment: Assessment | None,
    drift: list[ColumnDrift],
    requirements: Iterable[Requirement],
) -> dict[str, list[Finding]]:
    """The failures found, grouped under the code of their remedy."""
    broken = [structs.asdict(test) | {"share": test.errors / test.rows} for test in limits if test.broken]
    failed = [{"column": each.name, "problem": each.problem} for each in drift if each.problem and each.matters]
    counts = observed.counts.sum(axis=0)
    by_remedy = {
        "certify-again": [Finding("limit-broken", facts, "failure") for facts in broken],
        "fit-again": check_rates(observed, model) or check_auc(assessment, model),
        "mend-columns": [Finding("column-failed", facts, "failure") for facts in failed],
        "move-threshold": [failure for required in requirements for failure in required.check(counts, assessment)],
    }
    return {remedy: failures for remedy, failures in by_remedy.items() if failures}


def _breakdowns(observed: Observed) -> dict[str, dict[str, Breakdown]]:
    counts = {column.name: column.by_level() for column in observed.by}
    segmentation = observed.reader.segmentation
    if segmentation is not None:
        counts.setdefault(segmentation.name, dict(zip(segmentation.levels, observed.counts, strict=False)))
    return {name: {level: breakdown(table) for level, table in levels.items()} for name, levels in counts.items()}


def _against(observed: Observed, model: SavedModel, other: Comparator) -> Against:
    drawn, examples = observed.sampled
    chosen = observed.independent(None)
    chosen = chosen[examples.codes[chosen] != UNLABELLED]
    rows = observed.scored(chosen)
    margins = replace(rows, scores=model.decision.margins(rows.scores, rows.segments))
    return compare_with(other.name, margins, drawn.columns[OTHER_SCORE].to_numpy()[chosen])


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
