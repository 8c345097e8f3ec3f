"""An evaluation in words and tables: what the terminal and the HTML report both say of new rows."""

from rocfront.core.deciding.limit import SIGNIFICANCE
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import p_words, percent, plural, rate
from rocfront.jobs.evaluate import Evaluation
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.drift import ColumnDrift
from rocfront.report import comparator, parts_of_rows
from rocfront.report.findings import words
from rocfront.report.phrases import (
    Grid,
    alarm_facts,
    bounds,
    calibration_facts,
    interval,
    money_facts,
    note_facts,
)

_MOST_DRIFT_NOTES, _MOST_TESTS_SHOWN, _MOST_IN_A_HEADLINE = 5, 6, 12
# The headline mentions calibration if the positives are clearly more or fewer than expected, by this factor.
_WELL_CALIBRATED = 1.1
_ONLY_FLAGS = "It is the flagged rows that were reviewed and labelled, so fpr and tpr cannot be known."


def verdict(evaluation: Evaluation) -> str:
    """An evaluation's verdict in words. A scheduled job may read only the first: Passed, Unclear or FAILED."""
    unknown = [_ONLY_FLAGS] if evaluation.only_flags_reviewed else []
    if evaluation.unscored_positives:
        positives = evaluation.unscored_positives + (evaluation.tp or 0) + (evaluation.fn or 0)
        lacking = f"{evaluation.unscored_positives:,.0f} of the {positives:,.0f} positives"
        unknown.append(f"But {lacking} have no score, so they were not flagged and are in no rate.")
    if evaluation.verdict == "broken":
        return " ".join(["FAILED.", *_first_few(evaluation.failures), *unknown])
    if evaluation.verdict == "unclear":
        return " ".join(["Unclear.", *_first_few(evaluation.doubts), *unknown])

    limits = [check.claim for check in evaluation.checks if check.is_a_limit and check.verdict == "kept"]
    checks = [f"the limit {limits[0]} is kept"] if limits else []
    if len(limits) > 1 and all(check.verdict == "kept" for check in evaluation.checks if check.is_a_limit):
        checks = [f"{'both' if len(limits) == 2 else f'all {len(limits)}'} tests of the limits are kept"]
    if not all(check.is_a_limit for check in evaluation.checks) and evaluation.labels != "none":
        checks.append("the rule does about as well as was stated")
    if evaluation.drift and not evaluation.notes:
        checks.append("no column that matters has failed")

    if evaluation.labels == "none":
        unknown = ["There are no labels, so no error rate was tested."]
    if evaluation.notes:
        unknown.append(f"{plural(len(evaluation.notes), 'column')} drifted, to no clear harm.")
    if not checks:
        return " ".join(["Passed, with little to check: no limit, and no record of the columns.", *unknown])
    *others, last = checks
    return " ".join([f"Passed: {''.join(f'{check}, ' for check in others)}{'and ' * bool(others)}{last}.", *unknown])


def _first_few(findings: list[Finding]) -> list[str]:
    more = len(findings) - _MOST_IN_A_HEADLINE
    return [*map(words, findings[:_MOST_IN_A_HEADLINE]), *[f"The JSON lists {more:,} more."] * (more > 0)]


def conclusions(model: SavedModel, evaluation: Evaluation) -> list[str]:
    """The sentences that follow the verdict: on the other score, the periods, the subgroups and the calibration."""
    sentences = [comparator.which_is_better(evaluation.against)] if evaluation.against else []
    sentences += parts_of_rows.on_periods(evaluation) + parts_of_rows.on_subgroups(model, evaluation)

    check = evaluation.assessment.calibration if evaluation.assessment else None
    ratio = check.observed_over_expected if check else None
    if check and ratio and not ratio.low / _WELL_CALIBRATED <= 1 <= ratio.high * _WELL_CALIBRATED:
        counts = (
            f"they expect {check.expected_positives:,.0f} positives, and there were {check.observed_positives:,.0f}"
        )
        sentences.append(f"The probabilities are too {'high' if ratio.value < 1 else 'low'} for these rows: {counts}.")
    return sentences


def evaluation_facts(evaluation: Evaluation) -> list[tuple[str, str]]:
    """Headed lines on an evaluation: counts, rates, limits, the share flagged, calibration and any comparator."""
    counts = {name: getattr(evaluation, name) for name in ("tp", "fp", "tn", "fn")}
    facts = [
        ("Counts", ", ".join(f"{name} {round(count, 1):,}" for name, count in counts.items() if count is not None))
    ]
    rates = {"tpr": evaluation.tpr, "fpr": evaluation.fpr, "Precision": evaluation.precision}
    facts += [(name, f"{interval(estimate)}, {evaluation.source}") for name, estimate in rates.items() if estimate]
    facts += [
        (name.replace("precision", "Precision"), f"between {bounds(own)}, by the missing labels")
        for name, own in evaluation.bounds.items()
    ]
    if evaluation.assessment is not None:
        auc = interval(evaluation.assessment.auc, ".3f")
        facts.append(("Ranking", f"AUC {auc}; Gini {evaluation.gini:.3f}; KS {evaluation.ks:.3f}"))
    facts += money_facts(evaluation.amount_caught, evaluation.source) + alarm_facts(evaluation, evaluation.source)
    if evaluation.undecided is not None:
        facts.append(("Undecided", f"{round(evaluation.undecided, 1):,} rows"))
    together = ", for all limits together" if len(evaluation.limits) > 1 else ""
    for cap in sorted(evaluation.limits, key=lambda test: test.p_value)[:_MOST_TESTS_SHOWN]:
        state = "broken" if cap.broken else "not significantly broken"
        among = f"of {cap.rows:,} rows" if cap.days is None else f"in {cap.days:,.1f} days"
        test = f"{cap.errors:,} {among} count against it, {p_words(cap.p_value)}"
        facts.append(("Limit", f"{cap.limit}: {test}; {state} at the {percent(SIGNIFICANCE)} level{together}"))
    stated = [check for check in evaluation.checks if not check.is_a_limit and check.value is not None]
    for check in sorted(stated, key=lambda check: check.p_value or 0.0)[:_MOST_TESTS_SHOWN]:
        facts.append(("Stated", f"{check.claim}: {rate(check.value)} here; {check.verdict}"))
    if evaluation.requirements_met:
        facts.append(("Required", f"{'; '.join(evaluation.requirements_met)}: met"))
    facts.append(("Flagged", _flagged_words(evaluation)))
    if evaluation.psi is not None and evaluation.psi.score is not None:
        stability = f"the score's PSI is {evaluation.psi.score:.3f}; over 0.25 is by custom a large shift"
        facts.append(("Stability", stability))

    facts += calibration_facts(evaluation.assessment.calibration if evaluation.assessment else None)
    facts += note_facts([*evaluation.notes[:_MOST_DRIFT_NOTES], *evaluation.reading.notes])
    return facts + (comparator.facts(evaluation.against) if evaluation.against else [])


def _flagged_words(evaluation: Evaluation) -> str:
    flagged = evaluation.flagged
    text = _share_flagged(evaluation)
    if flagged.expected is not None:
        kind = "the columns' apparent" if evaluation.tn is None else "this"
        text += f", against {rate(flagged.in_training)} in training"
        text += f" and {rate(flagged.expected)} expected at {kind} prevalence of {rate(flagged.prevalence)}"
    return f"{text}; more than chance explains" if flagged.changed else text


def _share_flagged(evaluation: Evaluation) -> str:
    """The share flagged with its denominator, which leaves out the rows that lack their marker."""
    flagged = evaluation.flagged
    if not evaluation.unscored:
        return f"{rate(flagged.share.value)} of all rows"
    of_all = flagged.share.value * flagged.rows / (flagged.rows + evaluation.unscored)
    return f"{rate(flagged.share.value)} of the {flagged.rows:,.0f} rows that have a score ({rate(of_all)} of all)"


def _state(drifted: ColumnDrift, noted: set[str]) -> str:
    if drifted.problem is None:
        return "ok"
    if not drifted.matters:
        return "changed, but has little weight"
    return "changed" if drifted.name in noted else "FAILED"


def drift_grid(evaluation: Evaluation, most: int) -> Grid:
    """A table of the ``most`` columns that drifted furthest, extended to show every column with a problem."""
    ranked = sorted(evaluation.drift, key=lambda c: (c.problem is None, not c.matters, -c.shift - c.unseen))
    noted = {note.facts["column"] for note in evaluation.notes}
    rows = []
    for column in ranked[: max(most, sum(each.problem is not None for each in ranked))]:
        shares = (column.weight, column.missing, column.expected_missing, column.unseen, column.shift)
        psi = f"{evaluation.psi.columns[column.name]:.3f}" if evaluation.psi else ""
        rows.append([column.name, _state(column, noted), *(f"{share:.0%}" for share in shares), psi])
    header = ["Drift", "state", "weight", "missing", "in training", "unseen", "shift", "PSI"]
    return Grid(header, rows, (2, 3, 4, 5, 6, 7))


def deciles_grid(evaluation: Evaluation) -> Grid:
    """The gains table, starting from the riskiest decile."""
    rows = []
    for each in evaluation.deciles or ():
        counts = [str(each.decile), f"{each.rows:,.0f}", f"{each.positives:,.0f}"]
        rows.append([*counts, rate(each.positive_rate), f"{each.lift:.2f}", rate(each.tpr), rate(each.fpr)])
    return Grid(["Decile", "rows", "positives", "share", "lift", "tpr so far", "fpr so far"], rows, (1, 2, 3, 4, 5, 6))
