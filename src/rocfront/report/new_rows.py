"""An evaluation in words and tables: what the terminal and the HTML report both say of new rows."""

from rocfront.core.deciding.limit import SIGNIFICANCE
from rocfront.core.ground.wording import listed, percent, plural, rate
from rocfront.core.measuring.rate import FALSE_ALARMS
from rocfront.jobs.evaluate import Evaluation
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.against import Against
from rocfront.monitoring.drift import ColumnDrift
from rocfront.report.findings import words
from rocfront.report.phrases import Grid, alarm_facts, interval, money_facts, note_facts, p_words, points
from rocfront.report.promise import quoted_labels

_MOST_DRIFT_NOTES = 5
_ONLY_FLAGS = "It is the flagged rows that were reviewed and labelled, so fpr and tpr cannot be known."


def verdict(evaluation: Evaluation) -> str:
    """Whether an evaluation passed, in words: with its failures, or else with what was checked."""
    if not evaluation.passed:
        unknown = [_ONLY_FLAGS] if evaluation.only_flags_reviewed else []
        return " ".join(["FAILED.", *map(words, evaluation.failures), *unknown])
    checks = [f"the limit {evaluation.cap.limit} is not significantly broken"] if evaluation.cap else []
    if len(evaluation.limits) > 1:
        checks = [f"no limit, of {len(evaluation.limits)} tested, is significantly broken"]
    if evaluation.drift and not evaluation.notes:
        checks.append("no column that matters has failed")
    if evaluation.notes or (evaluation.rates_checked and not evaluation.cap):
        checks.append("the rates are not clearly worse than was stated")

    unlabelled = " There are no labels, so no error rate was tested." if evaluation.source is None else ""
    if evaluation.only_flags_reviewed:
        unlabelled = f" {_ONLY_FLAGS}"
    if not checks:
        return f"Passed, with little to check: no limit, and no record of the columns.{unlabelled}"
    drifted = f" {plural(len(evaluation.notes), 'column')} drifted, to no clear harm." if evaluation.notes else ""
    return f"Passed: {', and '.join(checks)}.{unlabelled}{drifted}"


def conclusions(evaluation: Evaluation) -> list[str]:
    """The sentences that follow the verdict: which score is better, and which subgroups are over the limit."""
    sentences = [_which_is_better(evaluation.against)] if evaluation.against else []
    for column, levels in evaluation.by.items():
        clearly, slightly = (
            [name for name, part in levels.items() if part.limit == how] for how in ("clearly over", "over")
        )
        if clearly:
            sentences.append(f"By {column}, the rule is clearly over the limit in {listed(clearly)}.")
        if slightly:
            sentences.append(f"By {column}, it is over the limit in {listed(slightly)}, perhaps by chance.")
        if not (clearly or slightly) and any(part.limit for part in levels.values()):
            sentences.append(f"By {column}, every level keeps the limit.")
    return sentences


def _which_is_better(against: Against) -> str:
    areas = f"its AUC is {against.auc:.3f} against {against.rival_auc:.3f}"
    if against.auc_difference.low > 0:
        ranking = f"The rule's score is better than {against.name}: {areas}."
    elif against.auc_difference.high < 0:
        ranking = f"The rule's score is worse than {against.name}: {areas}."
    else:
        ranking = f"The rule's score is neither clearly better nor worse than {against.name}: {areas}."

    gain = against.tpr_difference
    if gain.low <= 0 <= gain.high:
        return f"{ranking} At equal false alarms, neither clearly catches more."
    side = "more" if gain.value > 0 else "fewer"
    return f"{ranking} At equal false alarms, it catches {100 * abs(gain.value):.1f} points {side}."


def evaluation_facts(evaluation: Evaluation) -> list[tuple[str, str]]:
    """Headed lines on an evaluation: counts, rates, limits, the share flagged, calibration and any comparator."""
    counts = {name: getattr(evaluation, name) for name in ("tp", "fp", "tn", "fn")}
    facts = [("Counts", ", ".join(f"{name} {count:,}" for name, count in counts.items() if count is not None))]
    rates = {"tpr": evaluation.tpr, "fpr": evaluation.fpr, "Precision": evaluation.precision}
    facts += [(name, f"{interval(estimate)}, {evaluation.source}") for name, estimate in rates.items() if estimate]
    if evaluation.assessment is not None:
        auc = interval(evaluation.assessment.auc, ".3f")
        facts.append(("Ranking", f"AUC {auc}; Gini {evaluation.gini:.3f}; KS {evaluation.ks:.3f}"))
    facts += money_facts(evaluation.amount_caught, evaluation.source) + alarm_facts(evaluation, evaluation.source)
    if evaluation.undecided is not None:
        facts.append(("Undecided", f"{evaluation.undecided:,} rows"))
    together = ", for all limits together" if len(evaluation.limits) > 1 else ""
    for cap in sorted(evaluation.limits, key=lambda test: test.p_value)[:6]:
        state = "broken" if cap.broken else "not significantly broken"
        among = f"of {cap.rows:,} rows" if cap.days is None else f"in {cap.days:,.1f} days"
        test = f"{cap.errors:,} {among} count against it, p = {cap.p_value:.2g}"
        facts.append(("Limit", f"{cap.limit}: {test}; {state} at the {percent(SIGNIFICANCE)} level{together}"))
    facts.append(("Flagged", _flagged_words(evaluation)))
    if evaluation.psi is not None and evaluation.psi.score is not None:
        stability = f"the score's PSI is {evaluation.psi.score:.3f}; over 0.25 is by custom a large shift"
        facts.append(("Stability", stability))

    check = evaluation.assessment.calibration if evaluation.assessment else None
    if evaluation.assessment and check is not None:
        line = f"slope {interval(check.slope, '.2f')}, intercept {interval(check.intercept, 'z.2f')}"
        prevalence = rate(evaluation.assessment.prevalence)
        facts.append(("Calibration", f"{line}, for probabilities at a prevalence of {prevalence}"))
    facts += note_facts([*evaluation.notes[:_MOST_DRIFT_NOTES], *evaluation.reading.notes])
    return facts + (_against_facts(evaluation.against) if evaluation.against else [])


def _flagged_words(evaluation: Evaluation) -> str:
    flagged = evaluation.flagged
    text = f"{rate(flagged.share.value)} of rows"
    if flagged.expected is not None:
        kind = "the columns' apparent" if evaluation.tn is None else "this"
        text += f", against {rate(flagged.in_training)} in training"
        text += f" and {rate(flagged.expected)} expected at {kind} prevalence of {rate(flagged.prevalence)}"
    return f"{text}; more than chance explains" if flagged.changed else text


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
        counts = [str(each.decile), f"{each.rows:,}", f"{each.positives:,}"]
        rows.append([*counts, rate(each.positive_rate), f"{each.lift:.2f}", rate(each.tpr), rate(each.fpr)])
    return Grid(["Decile", "rows", "positives", "share", "lift", "tpr so far", "fpr so far"], rows, (1, 2, 3, 4, 5, 6))


def _against_facts(against: Against) -> list[tuple[str, str]]:
    name = f"{against.name} (low values taken as positive)" if against.low_is_positive else against.name
    areas = f"AUC {against.auc:.3f} beside {against.rival_auc:.3f} for {name}, on {against.rows:,} rows"
    difference, gain = interval(against.auc_difference, "+.3f"), points(against.tpr_difference)
    return [
        ("Against", f"{areas}: a difference of {difference}, {p_words(against.p_value)}"),
        ("", f"at an fpr of {rate(against.fpr)} for both, tpr differs by {gain}, {p_words(against.tpr_p_value)}"),
    ]


def found_words(model: SavedModel, evaluation: Evaluation) -> str:
    """One sentence on what the rule flagged and caught in an evaluation's rows."""
    negative, positive = quoted_labels(model)
    found = [f"flagged {rate(evaluation.flagged.share.value)} of all rows"]
    if evaluation.precision is not None:
        found[0] += f", of which {rate(evaluation.precision.value)} were {positive}"
    if evaluation.fpr is not None:
        found.append(f"flagged {rate(evaluation.fpr.value)} of {negative} rows")
    if evaluation.tpr is not None:
        found.append(f"caught {rate(evaluation.tpr.value)} of {positive} rows")
    if evaluation.amount_caught is not None:
        found.append(f"caught {rate(evaluation.amount_caught.value)} of their money")
    if evaluation.false_alarms_per_day is not None:
        found.append(f"rang falsely at {FALSE_ALARMS.measured(evaluation.false_alarms_per_day.value)}")
    return f"On these {evaluation.rows:,} rows it {'; '.join(found)}."
