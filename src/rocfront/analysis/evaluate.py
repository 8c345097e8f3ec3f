"""Whether a model still works on new rows."""

import numpy as np
from msgspec import Struct, structs
from scipy import special

from rocfront.analysis.assessment import whole_if_possible
from rocfront.analysis.drift import ColumnDrift, apparent_prevalence, column_drifts
from rocfront.analysis.labelled import Observed, observe, training_files
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
from rocfront.core.errors import InputError
from rocfront.core.intervals import Estimate, share
from rocfront.core.objectives import Cap, MinCost
from rocfront.model.record import Assessment, RateSource, Reading
from rocfront.model.saved import SavedModel
from rocfront.tables.names import level_key

SIGNIFICANCE = 0.01


class CapTest(Struct, frozen=True):
    """A one-sided exact binomial test of the limit. ``p_value`` is the chance of so many errors at the limit."""

    limit: str
    errors: int
    rows: int
    p_value: float
    broken: bool


class Flagging(Struct, frozen=True):
    """The share of rows flagged, beside what the rule's recorded rates give at two prevalences."""

    share: Estimate
    prevalence: float | None
    """From the labels, or else estimated from the columns."""
    expected: float | None
    in_training: float | None
    changed: bool


class Evaluation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The counts and rates are None without labels. ``failures`` is empty when all is well."""

    passed: bool
    failures: list[str]
    rows: int
    source: RateSource | None = None
    tp: int | float | None = None
    fp: int | float | None = None
    tn: int | float | None = None
    fn: int | float | None = None
    tpr: Estimate | None = None
    fpr: Estimate | None = None
    cap: CapTest | None = None
    flagged: Flagging
    drift: list[ColumnDrift]
    reading: Reading
    assessment: Assessment | None = None


def evaluate_table(runner: Runner, model: SavedModel, roles: Roles) -> Evaluation:
    observed, reading = observe(runner, model, roles)
    objective, (tn, fp, fn, tp) = model.objective.restored(), whole_if_possible(observed.counts)
    if not (total := float(observed.decisions.sum())):
        raise InputError(f"Every weight in {runner.table.name} is 0, so there is nothing to check.")
    labelled = tn + fp + fn + tp
    warnings, reused = list(reading.warnings), training_files(model, reading)
    warnings += [f"{name} is what the model was fitted on, so its rates are training rates." for name in reused]
    if model.reference is None:
        warnings.append(
            "This model was saved from an estimator, without its training rows' shape, so drift is not checked."
        )

    prevalence = (tp + fn) / labelled if 2 * labelled > total else None
    drift = []
    if model.reference is not None:
        prevalence = apparent_prevalence(model.reference, observed.histograms) if prevalence is None else prevalence
        drift = column_drifts(model.encoding, model.reference, observed.histograms, prevalence)
    failures = [
        f"The column {column.name!r} has failed: {column.problem}."
        for column in drift
        if column.problem and column.matters
    ]

    cap = _cap_test(observed, objective) if isinstance(objective, Cap) else None
    if cap and cap.broken:
        found = f"{cap.errors:,} errors in {cap.rows:,} rows ({cap.errors / cap.rows:.1%}, p = {cap.p_value:.2g})"
        failures.insert(0, f"The limit {cap.limit} is broken: {found}.")

    assessment = None
    if tn + fp and fn + tp:
        stated = objective.prevalence if isinstance(objective, MinCost) else None
        assessment = observed.assessment(observed.counts, objective, stated or (tp + fn) / labelled)
        assessment = structs.replace(assessment, source="training") if reused else assessment
    evaluation = Evaluation(
        passed=not failures,
        failures=failures,
        rows=reading.rows,
        cap=cap,
        flagged=_flagging(model, share(observed.decisions[1], total), prevalence),
        drift=drift,
        reading=structs.replace(reading, warnings=warnings),
        assessment=assessment,
    )
    if not labelled:
        return evaluation
    rates = {"tpr": share(tp, tp + fn) if tp + fn else None, "fpr": share(fp, fp + tn) if fp + tn else None}
    return structs.replace(evaluation, source="training" if reused else "held-out", tp=tp, fp=fp, tn=tn, fn=fn, **rates)


def _cap_test(observed: Observed, objective: Cap) -> CapTest | None:
    """With groups, the test counts one row of each, as the guarantee does."""
    k = objective.capped_class
    sides = observed.counts.reshape(2, 2)[k]
    if observed.roles.group is not None:
        sides = np.bincount(observed.scores(k) > 0, minlength=2)
    if not (rows := round(sides.sum())):
        return None
    errors = round(sides[1 - k])
    chance = float(special.betainc(errors, rows - errors + 1, objective.cap)) if errors else 1.0
    return CapTest(objective.promise(), errors, rows, chance, chance < SIGNIFICANCE)


def _flagging(model: SavedModel, flagged: Estimate, prevalence: float | None) -> Flagging:
    if model.record is None or (known := model.record.assessment) is None or prevalence is None:
        return Flagging(flagged, prevalence, None, None, False)

    def expected(share: float, end: str = "value") -> float:
        return float(share * getattr(known.tpr, end) + (1 - share) * getattr(known.fpr, end))

    counts = model.record.reading.classes
    positives = sum(n for label, n in counts.items() if level_key(label) == level_key(model.labels.texts[1]))
    changed = flagged.low > expected(prevalence, "high") + 0.02 or flagged.high < expected(prevalence, "low") - 0.02
    return Flagging(flagged, prevalence, expected(prevalence), expected(positives / sum(counts.values())), changed)
