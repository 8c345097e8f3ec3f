"""Whether a model still works on new rows."""

from dataclasses import replace

from msgspec import Struct, structs
from scipy import special

from rocfront.analysis.assessment import assess, breakdown
from rocfront.analysis.drift import ColumnDrift, drift_of
from rocfront.analysis.labelled import UNLABELLED, Observed, fitted_files, observe, reused_rows
from rocfront.analysis.questions import Against, Questions, Rival, compare_with
from rocfront.analysis.reliability import check_calibration
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
from rocfront.analysis.scoring import segment_columns
from rocfront.core.decisions.decision import NEGATIVE, POSITIVE
from rocfront.core.decisions.intervals import Estimate, Z, lower_bound, share_among
from rocfront.core.decisions.limit import CapTest, Limit
from rocfront.core.decisions.objective import Objective
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.keys import even_units
from rocfront.core.ground.wording import plural, rate
from rocfront.core.learning.validation import Judgement, RateSource
from rocfront.model.fit_summary import Assessment, Breakdown, Reading
from rocfront.model.schema import SavedModel
from rocfront.tables.names import level_key
from rocfront.tables.table import Table

_SURE_OF_DEATH = 0.999
_RECERTIFY = "Set the threshold again on recent labelled rows, with the certify command."
_REFIT = "Check that the columns and labels mean what they did, and then fit again on recent rows."
_MEND = "Mend the failed columns at their source, or fit again if the change is real."
_RETHINK = "Set another threshold with the certify command; or, if none meets every requirement, fit a better score."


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
    remedies: list[str] = []
    """What to do about them."""
    rows: int
    source: RateSource | None = None
    tp: int | float | None = None
    fp: int | float | None = None
    tn: int | float | None = None
    fn: int | float | None = None
    tpr: Estimate | None = None
    fpr: Estimate | None = None
    undecided: int | float | None = None
    cap: CapTest | None = None
    """Of ``limits``, the one nearest to being broken."""
    limits: list[CapTest] = []
    flagged: Flagging
    by: dict[str, dict[str, Breakdown]] = {}
    against: Against | None = None
    drift: list[ColumnDrift]
    reading: Reading
    assessment: Assessment | None = None


def evaluate_table(runner: Runner, model: SavedModel, roles: Roles, questions: Questions) -> Evaluation:
    by_columns = runner.table.lookup.resolve_all(questions.by, " for --by")
    rival = None if questions.against is None else Rival.of(questions.against, runner.table)
    observed, reading = observe(runner, model, roles, by=by_columns, rival=rival)
    total = breakdown(observed.counts.sum(axis=0))
    if not total.rows:
        raise InputError(f"No row of {runner.table.name} has both a score and a weight, so there is nothing to check.")

    fact, reused = reused_rows(model, observed, reading)
    source: RateSource = "training" if reused > 0.5 else "held-out"
    warnings = [*reading.warnings, *_unchecked(model, runner.table)]
    if reused:
        warnings.insert(0, f"{fact}, so its rates are training rates, which flatter it.")

    negatives, positives = observed.verdicts.sum(axis=1)
    labelled = negatives + positives
    prevalence = float(positives / labelled) if 2 * labelled > total.rows else None
    drift: list[ColumnDrift] = []
    if model.reference is not None:
        prevalence, drift = drift_of(model, model.reference, observed.histograms, prevalence, _independence(observed))

    sentence = model.sentence()
    limits = _limit_tests(observed, model, sentence, runner.table)
    assessment = _assessment(observed, model, source) if negatives and positives else None
    found = {
        _RECERTIFY: [_broken(test) for test in limits if test.broken],
        _REFIT: _deaths(observed, model) or _at_chance(assessment, model),
        _MEND: [f"The column {c.name!r} has failed: {c.problem}." for c in drift if c.problem and c.matters],
        _RETHINK: list(filter(None, (required.failure(total, assessment) for required in questions.require))),
    }
    failures = [failure for listed in found.values() for failure in listed]

    by = {counts.name: counts.breakdowns() for counts in observed.by}
    if model.per is not None and segment_columns(model, runner.table):
        by.setdefault(model.per.name, dict(zip(model.per.levels, map(breakdown, observed.counts), strict=False)))
    against = None if rival is None else _against(observed, model, rival)
    warnings += _rival_warnings(against) if against else []
    if rival is not None and rival.model is not None and fitted_files(rival.model, reading):
        warnings.insert(0, f"These rows are what {rival.name} was fitted on, which flatters it in the comparison.")

    evaluation = Evaluation(
        passed=not failures,
        failures=failures,
        remedies=[remedy for remedy, listed in found.items() if listed],
        against=against,
        rows=reading.rows,
        undecided=total.undecided if model.decision.grey_width else None,
        cap=min(limits, key=lambda test: test.p_value, default=None),
        limits=limits,
        flagged=_flagging(
            model, share_among(total.flagged / total.rows, total.rows * _independence(observed)), prevalence
        ),
        by=by,
        drift=drift,
        reading=structs.replace(reading, warnings=warnings),
        assessment=assessment,
    )
    if not labelled:
        return evaluation
    rates = assessment or total
    return structs.replace(
        evaluation, source=source, tp=total.tp, fp=total.fp, tn=total.tn, fn=total.fn, tpr=rates.tpr, fpr=rates.fpr
    )


def _assessment(observed: Observed, model: SavedModel, source: RateSource) -> Assessment:
    sentence, rows = model.sentence(), observed.scored(observed.labelled())
    totals = observed.verdicts.sum(axis=1)
    actual = float(totals[1] / totals.sum())
    judgement = Judgement.counted(source, model.decision, rows, observed.verdicts)
    assessment = assess(judgement, sentence, sentence.stated_prevalence or actual)
    if model.calibration is None:
        return assessment
    # A prevalence that was stated is that of use, which these rows need not have.
    check = check_calibration(model.calibration, model.prevalence, rows, sentence.stated_prevalence or actual)
    return structs.replace(assessment, calibration=check)


def _deaths(observed: Observed, model: SavedModel) -> list[str]:
    """A rule can keep its cap by flagging nobody, and its floor by flagging everybody."""
    failures = []
    for code, name, verdict, stated in _stated_rates(model):
        verdicts = observed.independent_counts(model.decision, code)[:, code].sum(axis=0)
        rows = verdicts.sum()
        if rows and 1 - lower_bound(rows - verdicts[[verdict]], rows, _SURE_OF_DEATH)[0] < stated.low / 2:
            failures.append(
                f"The rule has stopped working: its {name} is {rate(verdicts[verdict] / rows)}, "
                f"where {rate(stated.value)} was stated."
            )
    return failures


def _at_chance(found: Assessment | None, model: SavedModel) -> list[str]:
    """A score that could be chance, and that has surely lost over half of its stated lead on chance."""
    stated = model.record.assessment if model.record else None
    if found is None or stated is None or stated.source == "training" or found.auc.low > 0.5:
        return []
    most = found.auc.value + (found.auc.high - found.auc.value) * special.ndtri(_SURE_OF_DEATH) / Z
    if stated.auc.low <= 0.5 or most - 0.5 >= (stated.auc.low - 0.5) / 2:
        return []
    return [f"The rule has stopped working: its AUC is {found.auc.value:.2f}, where {stated.auc.value:.2f} was stated."]


def _stated_rates(model: SavedModel) -> list[tuple[int, str, int, Estimate]]:
    """For each class whose rate was stated: its code, the rate's name, the right verdict, and the estimate."""
    known = model.record.assessment if model.record else None
    if known is not None and known.source != "training":
        return [(1, "tpr", POSITIVE, known.tpr), (0, "tnr", NEGATIVE, known.tnr)]
    other = model.certificate.other if model.certificate else None
    if model.certificate is None or other is None:
        return []
    if model.certificate.other_rate == "tpr":
        return [(1, "tpr", POSITIVE, other)]
    return [(0, "tnr", NEGATIVE, Estimate(1 - other.value, 1 - other.high, 1 - other.low))]


def _against(observed: Observed, model: SavedModel, rival: Rival) -> Against:
    drawn, cohort = observed.sampled
    chosen = observed.independent(None)
    chosen = chosen[cohort.codes[chosen] != UNLABELLED]
    rows = observed.scored(chosen)
    margins = replace(rows, scores=model.decision.margins(rows.scores, rows.segments))
    return compare_with(rival.name, margins, drawn.columns["rival"].to_numpy()[chosen])


def _rival_warnings(against: Against) -> list[str]:
    warnings = []
    if against.left_out:
        warnings.append(
            f"{plural(against.left_out, 'row')} had no {against.name!r}, and were left out of the comparison."
        )
    if against.rival_auc < 0.5:
        warnings.append(f"{against.name!r} is lower for positives. --against takes higher as positive, so negate it.")
    return warnings


def _unchecked(model: SavedModel, table: Table) -> list[str]:
    warnings = []
    if model.reference is None:
        warnings.append(
            "This model was saved from an estimator, without its training rows' shape, so drift is not checked."
        )
    if model.per is not None and not segment_columns(model, table):
        warnings.append(f"{table.name} has no column {model.per.name!r}, so the limit is tested on all rows together.")
    return warnings


def _independence(observed: Observed) -> float:
    """What share of an independent row each row is worth."""
    cohort = observed.sampled[1] if observed.roles.group is not None else None
    if cohort is None:
        return 1.0
    return even_units(cohort.units[cohort.in_sample]) / float(observed.counts.sum())


def _limit_tests(observed: Observed, model: SavedModel, sentence: Objective, table: Table) -> list[CapTest]:
    """With groups, the tests count one row of each, as the guarantee does."""
    if not segment_columns(model, table):
        sentence = model.objective.restored()
    if not isinstance(sentence, Limit):
        return []
    return sentence.tests(observed.independent_counts(model.decision, sentence.only_class))


def _broken(test: CapTest) -> str:
    found = f"{test.errors:,} of {test.rows:,} rows count against it"
    return f"The limit {test.limit} is broken: {found} ({rate(test.errors / test.rows)}, p = {test.p_value:.2g})."


def _flagging(model: SavedModel, flagged: Estimate, prevalence: float | None) -> Flagging:
    known = model.record.assessment if model.record else None
    if model.record is None or known is None or prevalence is None:
        return Flagging(flagged, prevalence, None, None, False)

    def expected(share: float, end: str = "value") -> float:
        return float(share * getattr(known.tpr, end) + (1 - share) * getattr(known.fpr, end))

    counts = model.record.reading.classes
    positives = sum(n for label, n in counts.items() if level_key(label) == level_key(model.labels.texts[1]))
    changed = flagged.low > expected(prevalence, "high") + 0.02 or flagged.high < expected(prevalence, "low") - 0.02
    return Flagging(flagged, prevalence, expected(prevalence), expected(positives / sum(counts.values())), changed)
