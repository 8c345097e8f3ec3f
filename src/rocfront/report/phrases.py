"""The sentences and small tables that the terminal and the HTML report share."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from rocfront.columns.kinds import COLUMN_KINDS
from rocfront.core.deciding.intervals import Estimate
from rocfront.core.deciding.limit import SIGNIFICANCE
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import duration, listed, percent, plural, rate
from rocfront.core.scores.times_amount import TimesAmount
from rocfront.diagnostics.against import Against
from rocfront.diagnostics.assessment import table_caps
from rocfront.diagnostics.drift import ColumnDrift
from rocfront.jobs.evaluate import Evaluation
from rocfront.model.assessment import AlarmRates, Breakdown, Trace
from rocfront.model.card import evidence_of, lines_of
from rocfront.model.formula import fills_of, formula_of
from rocfront.model.reading import IGNORED, TARGET, UNCHOSEN, Reading
from rocfront.model.saved_model import SavedModel
from rocfront.model.shapes import shapes_of
from rocfront.report.findings import words

_MOST_DRIFT_NOTES = 5
_ONLY_FLAGS = "It is the flagged rows that were reviewed and labelled, so fpr and tpr cannot be known."


@dataclass(frozen=True)
class Grid:
    """A table of text. The columns at ``numeric`` are aligned to the right."""

    header: list[str]
    rows: list[list[str]]
    numeric: tuple[int, ...] = ()


def interval(estimate: Estimate | None, style: str = "") -> str:
    """An estimate as "value (low to high)": as rates, or in the format ``style``. None gives "n/a"."""
    if estimate is None:
        return "n/a"
    value, low, high = (format(x, style) if style else rate(x) for x in (estimate.value, estimate.low, estimate.high))
    return f"{value} ({low} to {high})"


def points(difference: Estimate) -> str:
    """A difference of two rates, in percentage points."""
    return f"{100 * difference.value:+.1f} points ({100 * difference.low:+.1f} to {100 * difference.high:+.1f})"


def method_words(model: SavedModel) -> str:
    """The method and the basis."""
    if model.record and not model.record.fitted_rows:
        return f"none: the score is {model.scale.name}, as it stands"
    if model.normal_only:
        return "a row's distance from the normal rows"
    words = f"{model.method}, in the {model.basis} basis"
    if isinstance(model.form, TimesAmount):
        risk = "probability" if model.form.by_probability else "odds"
        power = "" if model.form.power == 1 else f" to the power {model.form.power:g}"
        words += f"; rows are ranked by their {risk} times {model.encoding.amount}{power}"
    return words


def money_facts(amount_caught: Estimate | None, source: str | None) -> list[tuple[str, str]]:
    """A headed line on the share of the positives' money that was caught."""
    return [] if amount_caught is None else [("Money", f"{interval(amount_caught)} caught, {source}")]


def alarm_facts(rates: AlarmRates | Evaluation, source: str | None) -> list[tuple[str, str]]:
    """Headed lines on the false alarms, the incidents caught and their delay."""
    if rates.false_alarms_per_day is None:
        return []
    rang = f"{rates.false_alarms:,} false in {rates.days_watched:,.1f} days watched"
    facts = [("Alarms", f"{rang}: {interval(rates.false_alarms_per_day, '.2f')} a day, {source}")]
    if rates.incidents_caught is not None:
        delay = "" if rates.delay is None else f", after a median of {duration(rates.delay.value)}"
        facts.append(("Incidents", f"{interval(rates.incidents_caught)} of {rates.incidents:,} caught{delay}"))
    return facts


def curve_grid(model: SavedModel) -> Grid | None:
    """The tpr at a few other fpr."""
    record = model.record
    if record is None or record.assessment is None:
        return None

    known = record.assessment
    curves = {f"this score, {known.source}": known.curve}
    if record.selection and record.selection.fpr:
        curves["best candidate, cross-validated"] = Trace(record.selection.fpr, record.selection.tpr)
    if record.model_curve:
        curves[f"model frontier ({record.model_curve[0]})"] = record.model_curve[1]
    caps = table_caps(model.full_objective())
    rows = [
        [name, *(rate(dict(zip(c.fpr, c.reached or c.tpr, strict=True)).get(cap)) for cap in caps)]
        for name, c in curves.items()
    ]
    rows = [row for row in rows if set(row[1:]) != {rate(None)}]
    return Grid(["tpr at an fpr of", *map(percent, caps)], rows, tuple(range(1, len(caps) + 1)))


def candidates_grid(model: SavedModel) -> Grid | None:
    """Each candidate method's cross-validated loss and share of the rule; None if there was no selection."""
    selection = model.record.selection if model.record else None
    if selection is None:
        return None
    rows = [
        [c.name, "n/a" if c.loss is None else f"{c.loss:.4f}", f"{c.weight:.0%}" if c.weight else ""]
        for c in sorted(selection.candidates, key=lambda c: c.loss or 0)
    ]
    return Grid(["Candidates", "cross-validated loss", "share of the rule"], rows, (1, 2))


def reading_facts(reading: Reading, positive: str | None = None) -> list[tuple[str, str]]:
    """Headed lines on what was read: the files, the rows, the classes and the kinds of column."""
    facts = [("Read", f"{file.name}: {', '.join(file.details)}") for file in reading.files[:5]]
    if len(reading.files) > 5:
        facts.append(("", f"and {plural(len(reading.files) - 5, 'more file')}"))

    rows = f"{reading.rows:,}"
    if reading.files and reading.files[0].where:
        rows += f" where {' and '.join(reading.files[0].where)}"
    if reading.dropped:
        rows += f", of which {reading.dropped:,} had no label"
    facts.append(("Rows", rows))

    if reading.classes:
        classes = [
            f"{label} (positive) {count:,}" if label == positive else f"{label} {count:,}"
            for label, count in reading.classes.items()
        ]
        facts.append(("Classes", f"in {reading.target}: {_first(classes, 12)}"))

    if reading.columns:
        kinds = Counter(column.kind for column in reading.columns)
        counts = [f"{kinds[kind]:,} {kind}" for kind in (*reversed(COLUMN_KINDS), IGNORED) if kinds[kind]]
        facts.append(("Columns", ", ".join(counts)))
    return facts


def _first(items: list[str], most: int, separator: str = "; ") -> str:
    if len(items) > most:
        items = [*items[:most], "..."]
    return separator.join(items)


def note_facts(notes: list[Finding]) -> list[tuple[str, str]]:
    """A headed line for each thing that was done unasked."""
    return [("Note", words(note)) for note in notes]


def column_facts(reading: Reading) -> list[tuple[str, str]]:
    """What was left out or filled in."""
    facts = []
    ignored = [f"{c.name} ({c.why})" for c in reading.columns if c.kind == IGNORED and c.why not in UNCHOSEN]
    if ignored:
        facts.append(("Ignored", _first(ignored, 12)))
    gaps = [c for c in reading.columns if c.missing and c.kind not in (IGNORED, TARGET)]
    if gaps:
        cells = plural(sum(c.missing for c in gaps), "cell")
        names = _first([column.name for column in gaps], 6, ", ")
        facts.append(("Missing", f"{cells} in {names}"))
    return facts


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
    """Beside the verdict: which score is the better, and which levels are over the limit."""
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
    facts, flagged = [], evaluation.flagged
    counts = {name: getattr(evaluation, name) for name in ("tp", "fp", "tn", "fn")}
    facts.append(("Counts", ", ".join(f"{name} {count:,}" for name, count in counts.items() if count is not None)))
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
    text = f"{rate(flagged.share.value)} of rows"
    if flagged.expected is not None:
        kind = "this" if evaluation.source and not evaluation.only_flags_reviewed else "the columns' apparent"
        text += f", against {rate(flagged.in_training)} in training"
        text += f" and {rate(flagged.expected)} expected at {kind} prevalence of {rate(flagged.prevalence)}"
    if flagged.changed:
        text += "; more than chance explains"
    facts.append(("Flagged", text))
    if evaluation.psi is not None and evaluation.psi.score is not None:
        facts.append(
            ("Stability", f"the score's PSI is {evaluation.psi.score:.3f}; over 0.25 is by custom a large shift")
        )

    check = evaluation.assessment.calibration if evaluation.assessment else None
    if evaluation.assessment and check is not None:
        line = f"slope {interval(check.slope, '.2f')}, intercept {interval(check.intercept, 'z.2f')}"
        facts.append(
            ("Calibration", f"{line}, for probabilities at a prevalence of {rate(evaluation.assessment.prevalence)}")
        )
    facts += note_facts([*evaluation.notes[:_MOST_DRIFT_NOTES], *evaluation.reading.notes])
    return facts + (_against_facts(evaluation.against) if evaluation.against else [])


def _state(drifted: ColumnDrift, noted: set[str]) -> str:
    if not drifted.matters:
        return "changed, but has little weight"
    return "changed" if drifted.name in noted else "FAILED"


def drift_grid(evaluation: Evaluation, most: int) -> Grid:
    """A table of the ``most`` columns that drifted furthest, extended to show every column with a problem."""
    ranked = sorted(evaluation.drift, key=lambda c: (c.problem is None, not c.matters, -c.shift - c.unseen))
    noted = {note.facts["column"] for note in evaluation.notes}
    rows = [
        [
            c.name,
            "ok" if c.problem is None else _state(c, noted),
            *(f"{x:.0%}" for x in (c.weight, c.missing, c.expected_missing, c.unseen, c.shift)),
            f"{evaluation.psi.columns[c.name]:.3f}" if evaluation.psi else "",
        ]
        for c in ranked[: max(most, sum(c.problem is not None for c in ranked))]
    ]
    return Grid(
        ["Drift", "state", "weight", "missing", "in training", "unseen", "shift", "PSI"], rows, (2, 3, 4, 5, 6, 7)
    )


def deciles_grid(evaluation: Evaluation) -> Grid:
    """The gains table, from the riskiest tenth."""
    rows = [
        [
            str(d.decile),
            f"{d.rows:,}",
            f"{d.positives:,}",
            rate(d.positive_rate),
            f"{d.lift:.2f}",
            rate(d.tpr),
            rate(d.fpr),
        ]
        for d in evaluation.deciles or ()
    ]
    return Grid(["Decile", "rows", "positives", "share", "lift", "tpr so far", "fpr so far"], rows, (1, 2, 3, 4, 5, 6))


def breakdown_grids(by: Mapping[str, Mapping[str, Breakdown]]) -> list[Grid]:
    """For each column, a table of the rows, the share flagged, the fpr and the tpr in each of its levels."""
    grids = []
    for column, levels in by.items():
        shown = {level: part for level, part in levels.items() if part.rows}
        rows = [
            [level, f"{part.rows:,.10g}", rate(part.flagged / part.rows), interval(part.fpr), interval(part.tpr)]
            for level, part in shown.items()
        ]
        header = [f"By {column}", "rows", "flagged", "fpr", "tpr"]
        if any(part.limit for part in shown.values()):
            header.append("limit")
            rows = [[*row, part.limit or ""] for row, part in zip(rows, shown.values(), strict=True)]
        grids.append(Grid(header, rows, (1, 2, 3, 4)))
    return grids


def fills_words(model: SavedModel) -> str | None:
    """A sentence that lists the imputed values which the formula does not state; None if there are none."""
    fills = list(fills_of(model).items())
    if not fills or formula_of(model) is None:
        return None
    listed_fills = "; ".join(f"{name} {fill:.12g}" for name, fill in fills[:100])
    return f"Where no line says otherwise, a gap counts as: {listed_fills}{'; ...' if fills[100:] else '.'}"


def weights_grid(model: SavedModel, most: int) -> Grid:
    """The weightiest columns, and which way each moves the score."""
    trends = {shape.name: shape.trend() for shape in shapes_of(model, most)}
    weights = islice(model.column_weights.items(), most)
    rows = [[name, f"{weight:.0%}", trends.get(name, "")] for name, weight in weights if weight]
    return Grid(["What matters", "weight", "the score"], rows, (1,))


def evidence_grid(model: SavedModel) -> Grid | None:
    """A scorecard's lines, with the rows on each."""
    evidence = evidence_of(model)
    if evidence is None:
        return None

    rows = [
        [
            f"{line.column}: {line.band}",
            str(line.points),
            f"{own.rows:,.0f}",
            f"{own.positives:,.0f}",
            f"{own.woe:+.3f}",
            f"{own.iv:.3f}",
        ]
        for line, own in zip(lines_of(model), evidence, strict=True)
    ]
    return Grid(["Band", "points", "rows", "positives", "WoE", "IV"], rows, (1, 2, 3, 4, 5))


def odds_grid(model: SavedModel) -> Grid | None:
    """A table of a logistic regression's odds ratios."""
    ratios = model.record.odds_ratios if model.record else {}
    rows = [[name, _ratio(estimate)] for name, estimate in ratios.items()]
    return Grid(["For one unit of", "odds ratio (95% interval)"], rows, (1,)) if rows else None


def _ratio(estimate: Estimate) -> str:
    """With enough digits to tell its ends apart, however near to 1 they are."""
    width = max(math.log(estimate.high / estimate.low), 1e-12)
    return interval(estimate, f"#.{max(3, 2 - math.floor(math.log10(width)))}g").replace(". ", " ").replace(".)", ")")


def chosen_grid(model: SavedModel) -> Grid | None:
    """A table of how many folds chose each column under ``--max-columns``; None if there was no search."""
    if model.record is None or not model.record.times_chosen:
        return None
    rows = [
        [name, "yes" if name in model.columns else "", str(times)] for name, times in model.record.times_chosen.items()
    ]
    return Grid(["Search for columns", "in the rule", "folds that chose it"], rows, (2,))


def _against_facts(against: Against) -> list[tuple[str, str]]:
    name = f"{against.name} (low values taken as positive)" if against.low_is_positive else against.name
    areas = f"AUC {against.auc:.3f} beside {against.rival_auc:.3f} for {name}, on {against.rows:,} rows"
    gain = points(against.tpr_difference)
    return [
        (
            "Against",
            f"{areas}: a difference of {interval(against.auc_difference, '+.3f')}, {p_words(against.p_value)}",
        ),
        ("", f"at an fpr of {rate(against.fpr)} for both, tpr differs by {gain}, {p_words(against.tpr_p_value)}"),
    ]


def p_words(value: float) -> str:
    """A p-value as it is printed."""
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"
