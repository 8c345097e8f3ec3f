"""Whether a model still works on new rows."""

from msgspec import Struct, structs
from scipy import special

from rocfront.analysis.drift import ColumnDrift, apparent_prevalence, column_drifts
from rocfront.analysis.labelled import observe, training_files
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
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
    tp: int | None = None
    fp: int | None = None
    tn: int | None = None
    fn: int | None = None
    tpr: Estimate | None = None
    fpr: Estimate | None = None
    cap: CapTest | None = None
    flagged: Flagging
    drift: list[ColumnDrift]
    reading: Reading
    assessment: Assessment | None = None


def evaluate_table(runner: Runner, model: SavedModel, roles: Roles) -> Evaluation:
    observed, reading = observe(runner, model, roles)
    objective, (tn, fp, fn, tp) = model.objective.restored(), observed.counts.astype(int).tolist()
    labelled = tn + fp + fn + tp
    warnings, reused = list(reading.warnings), training_files(model, reading)
    warnings += [f"{name} is a file that the model was fitted on, so its rates are training rates." for name in reused]
    if model.reference is None:
        warnings.append(
            "This model was saved from an estimator, without its training rows' shape, so drift is not checked."
        )

    prevalence = (tp + fn) / labelled if 2 * labelled > reading.rows else None
    drift = []
    if model.reference is not None:
        prevalence = apparent_prevalence(model.reference, observed.histograms) if prevalence is None else prevalence
        drift = column_drifts(model.encoding, model.reference, observed.histograms, prevalence)
    failures = [
        f"The column {column.name!r} has failed: {column.problem}."
        for column in drift
        if column.problem and column.matters
    ]

    cap = None
    if isinstance(objective, Cap) and (rows := (tn + fp, fn + tp)[objective.capped_class]):
        errors = (fp, fn)[objective.capped_class]
        chance = float(special.betainc(errors, rows - errors + 1, objective.cap)) if errors else 1.0
        cap = CapTest(objective.promise(), errors, rows, chance, chance < SIGNIFICANCE)
        if cap.broken:
            found = f"{errors:,} errors in {rows:,} rows ({errors / rows:.1%}, p = {chance:.2g})"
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
        flagged=_flagging(model, share(observed.flagged, reading.rows), prevalence),
        drift=drift,
        reading=structs.replace(reading, warnings=warnings),
        assessment=assessment,
    )
    if not labelled:
        return evaluation
    rates = {"tpr": share(tp, tp + fn) if tp + fn else None, "fpr": share(fp, fp + tn) if fp + tn else None}
    return structs.replace(evaluation, source="training" if reused else "held-out", tp=tp, fp=fp, tn=tn, fn=fn, **rates)


def _flagging(model: SavedModel, flagged: Estimate, prevalence: float | None) -> Flagging:
    if model.record is None or (known := model.record.assessment) is None or prevalence is None:
        return Flagging(flagged, prevalence, None, None, False)

    def expected(share: float, end: str = "value") -> float:
        return float(share * getattr(known.tpr, end) + (1 - share) * getattr(known.fpr, end))

    counts = model.record.reading.classes
    positives = sum(n for label, n in counts.items() if level_key(label) == level_key(model.labels.texts[1]))
    changed = flagged.low > expected(prevalence, "high") + 0.02 or flagged.high < expected(prevalence, "low") - 0.02
    return Flagging(flagged, prevalence, expected(prevalence), expected(positives / sum(counts.values())), changed)
