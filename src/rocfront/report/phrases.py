"""The sentences and small tables that the terminal and the HTML report share."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from msgspec import structs

from rocfront.columns.kinds import COLUMN_KINDS
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import duration, percent, plural, rate
from rocfront.core.measuring.intervals import Estimate
from rocfront.core.measuring.rate import FALSE_ALARMS
from rocfront.core.scores.points import Points
from rocfront.core.scores.times_amount import TimesAmount
from rocfront.diagnostics.assessment import table_caps
from rocfront.jobs.evaluate import Evaluation
from rocfront.model.assessment import AlarmRates, Breakdown, CalibrationCheck, Trace
from rocfront.model.card import evidence_of, lines_of
from rocfront.model.fit_record import INTERCEPT
from rocfront.model.formula import fills_of, formula_of
from rocfront.model.lookups import lookups_of
from rocfront.model.reading import IGNORED, TARGET, UNCHOSEN, Reading
from rocfront.model.saved_model import SavedModel
from rocfront.model.shapes import shapes_of
from rocfront.monitoring.reviews import Bounds
from rocfront.report.findings import words

# If the width of an odds ratio's interval, in logarithms, is outside this range, it is restated per 10, 100, ... units.
_READABLE = (0.01, 10)
_MOST_TERMS = 41
# This keeps a report under 1 MB.
_MOST_LOOKUP_LINES = 3000
MEASURE_TITLES = {
    "amount_caught": "money caught",
    "false_alarms_per_day": "false alarms a day",
    "incidents_caught": "incidents caught",
    "time_in_alarm": "time in alarm",
}
"""The measures whose names in the JSON are not fit to be shown."""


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


def written(measure: str, value: float | None) -> str:
    """The value of a measure: a number of alarms a day, or else a rate."""
    return f"{value:.2f}" if measure == FALSE_ALARMS.name and value is not None else rate(value)


def bounds(known: Bounds) -> str:
    """The two bounds of a rate, joined by "and"."""
    return f"{rate(known.low)} and {rate(known.high)}"


def points(difference: Estimate) -> str:
    """A difference of two rates, in percentage points."""
    return f"{100 * difference.value:+.1f} points ({100 * difference.low:+.1f} to {100 * difference.high:+.1f})"


def method_words(model: SavedModel) -> str:
    """A phrase that says how the score was made: the method, the basis, and any ranking by amount."""
    if model.record and not model.record.fitted_rows:
        return f"none: the score is {model.scale.name}, as it stands"
    if model.normal_only:
        return "a row's distance from the normal rows"
    words = f"{model.method}, in the {model.basis} basis"
    if isinstance(model.form, TimesAmount):
        risk = "probability" if model.form.by_probability else "odds"
        power = "" if model.form.power == 1 else f" to the power {model.form.power:g}"
        words += f"; rows are ranked by their {risk} times {model.encoding.amount}{power}"
    return words + ("; then edited by hand" if model.record and model.record.was_edited else "")


def money_facts(amount_caught: Estimate | None, source: str | None) -> list[tuple[str, str]]:
    """A headed line on the share of the positives' money that was caught."""
    return [] if amount_caught is None else [("Money", f"{interval(amount_caught)} caught, {source}")]


def alarm_facts(rates: AlarmRates | Evaluation, source: str | None) -> list[tuple[str, str]]:
    """Headed lines on the false alarms, the incidents caught and their delay."""
    if rates.false_alarms_per_day is None:
        return []
    raised = f"{rates.false_alarms:,} false in {days_words(rates)}"
    facts = [("Alarms", f"{raised}: {interval(rates.false_alarms_per_day, '.2f')} a day, {source}")]
    if rates.incidents_caught is not None:
        delay = "" if rates.delay is None else _median_delay(rates.delay.value)
        facts.append(("Incidents", f"{interval(rates.incidents_caught)} of {rates.incidents:,} caught{delay}"))
    if rates.time_in_alarm is not None:
        facts.append(("In alarm", f"{interval(rates.time_in_alarm)} of normal running"))
    return facts


def days_words(rates: AlarmRates | Evaluation) -> str:
    """The time in which alarms were counted. Without a history, as in format 3, it may include that in incidents."""
    return f"{rates.days_watched:,.1f} days {'watched' if rates.history is None else 'of normal running'}"


def _median_delay(seconds: float) -> str:
    if seconds < 0:
        return f", by alarms that were raised a median of {duration(-seconds)} before them"
    return f", after a median of {duration(seconds)}"


def calibration_facts(check: CalibrationCheck | None) -> list[tuple[str, str]]:
    """Headed lines on the probabilities as they were issued, and as they would be at the rows' own prevalence."""
    if check is None or check.brier is None:
        return []

    def line(own: CalibrationCheck) -> str:
        return f"slope {interval(own.slope, '.2f')}, intercept {interval(own.intercept, 'z.2f')}, Brier {own.brier:.4f}"

    issued = "as they stand" if check.prevalence is None else f"as issued, at a prevalence of {rate(check.prevalence)}"
    counts = f"{check.observed_positives:,.0f} positives, where {check.expected_positives:,.1f} were expected"
    facts = [("Calibration", f"of the probabilities {issued}: {line(check)}; {counts}")]
    if check.adjusted is not None:
        facts.append(
            (
                "",
                f"adjusted to these rows, at a prevalence of {rate(check.adjusted.prevalence)}: {line(check.adjusted)}",
            )
        )
    return facts


def calibration_grid(check: CalibrationCheck | None) -> Grid:
    """A table of the positives that were expected and observed in each decile of probability, from the highest."""
    rows = [
        [
            str(place),
            f"{each.rows:,.0f}",
            rate(each.expected / each.rows),
            f"{each.expected:,.1f}",
            f"{each.observed:,.0f}",
            f"{each.brier:.4f}",
        ]
        for place, each in enumerate(reversed(check.deciles if check else []), 1)
    ]
    return Grid(["Decile of probability", "rows", "mean", "expected", "observed", "Brier"], rows, (1, 2, 3, 4, 5))


def curve_grid(model: SavedModel) -> Grid | None:
    """A table of the tpr at a few values of fpr, for this score and its rivals; None if no rate was measured."""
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

    rows = f"{reading.rows:,}{reading.conditions}"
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
    """A headed line for each note, which tells of something that rocfront did without being asked."""
    return [("Note", words(note)) for note in notes]


def column_facts(reading: Reading) -> list[tuple[str, str]]:
    """Headed lines on the columns that were ignored, and on those with missing values."""
    facts = []
    ignored = [f"{c.name} ({c.why})" for c in reading.columns if c.kind == IGNORED and c.why not in UNCHOSEN]
    if ignored:
        facts.append(("Ignored", _first(ignored, 12)))
    incomplete = [c for c in reading.columns if c.missing and c.kind not in (IGNORED, TARGET)]
    if incomplete:
        cells = plural(sum(c.missing for c in incomplete), "cell")
        names = _first([column.name for column in incomplete], 6, ", ")
        facts.append(("Missing", f"{cells} in {names}"))
    return facts


def breakdown_grids(by: Mapping[str, Mapping[str, Breakdown]]) -> list[Grid]:
    """For each column, a table of the rows, the share flagged, the fpr and the tpr in each of its levels."""
    grids = []
    for column, levels in by.items():
        shown = {level: part for level, part in levels.items() if part.rows}
        rows = [
            [level, f"{part.rows:,.10g}", rate(part.flagged / part.rows), interval(part.fpr), interval(part.tpr)]
            for level, part in shown.items()
        ]
        grids.append(Grid([f"By {column}", "rows", "flagged", "fpr", "tpr"], rows, (1, 2, 3, 4)))
    return grids


def fills_words(model: SavedModel) -> str | None:
    """A sentence that lists the imputed values which the formula does not state; None if there are none."""
    fills = list(fills_of(model).items())
    if not fills or formula_of(model) is None:
        return None
    listed_fills = "; ".join(f"{name} {fill:.12g}" for name, fill in fills[:100])
    return f"Where no line says otherwise, a missing value counts as: {listed_fills}{'; ...' if fills[100:] else '.'}"


def lookup_grids(model: SavedModel) -> list[Grid]:
    """The tables of levels that a formula's features need. One that is very long is cut short, and says so."""
    if model.form.separable is None or isinstance(model.form, Points):
        return []
    lookups, grids = list(lookups_of(model.encoding)), []
    for lookup in lookups:
        shown = islice(lookup.values.items(), _MOST_LOOKUP_LINES // len(lookups))
        rows = [[key, *(f"{value:.6g}" for value in values)] for key, values in shown]
        if len(rows) < len(lookup.values):
            rows.append(
                [f"and {len(lookup.values) - len(rows):,} more, which an export has", *[""] * len(lookup.features)]
            )
        grids.append(Grid([lookup.key, *lookup.features], rows, tuple(range(1, len(lookup.features) + 1))))
    return grids


def weights_grid(model: SavedModel, most: int) -> Grid:
    """A table of the ``most`` important columns, and which way each moves the score."""
    trends = defaultdict[str, list[str]](list)
    for shape in shapes_of(model, most):
        trends[shape.name].append(shape.trend())
    weights = islice(model.column_weights.items(), most)
    rows = [[name, f"{weight:.0%}", "; ".join(trends[name])] for name, weight in weights if weight]
    return Grid(["What matters", "weight", "the risk" if model.form.shows_points else "the score"], rows, (1,))


def evidence_grid(model: SavedModel) -> Grid | None:
    """A table of a scorecard's bands, with their counts, weights of evidence and information values."""
    evidence = evidence_of(model)
    if evidence is None:
        return None

    rows = []
    for line, own in zip(lines_of(model), evidence, strict=True):
        counts = f"{own.rows:,.0f}", f"{own.positives:,.0f}"
        rows.append([f"{line.column}: {line.band}", str(line.points), *counts, f"{own.woe:+.3f}", f"{own.iv:.3f}"])
    return Grid(["Band", "points", "rows", "positives", "WoE", "IV"], rows, (1, 2, 3, 4, 5))


def odds_grid(model: SavedModel) -> Grid | None:
    """A table of a logistic regression's odds ratios."""
    ratios = model.record.odds_ratios if model.record else {}
    usual = {
        feature: column.bin_names()[0]
        for column in model.encoding.columns
        for feature in column.features[column.numbers :]
        if column.bin_names()
    }

    rows = []
    for name, estimate in ratios.items():
        title, unit = f"{name}, against {usual[name]}" if name in usual else name, 1.0
        width = math.log(estimate.high / estimate.low)
        if name in model.score_columns and not _READABLE[0] < width < _READABLE[1]:
            unit = 10.0 ** round(math.log10(0.2 / width))
            title = f"{name}, per {unit:,.12g}"
        rows.append([title, _ratio(Estimate(*(each**unit for each in structs.astuple(estimate))))])
    return Grid(["For one unit of", "odds ratio (95% interval)"], rows, (1,)) if rows else None


def equation_facts(model: SavedModel) -> list[tuple[str, str]]:
    """A headed line with a logistic regression's equation, from which anyone can work out a row's probability."""
    terms = dict(model.record.coefficients) if model.record else {}
    if not terms or len(terms) > _MOST_TERMS:
        return []
    intercept = terms.pop(INTERCEPT)
    equation = f"z = {intercept.value:.6g}"
    for name, coefficient in terms.items():
        equation += f" {'-' if coefficient.value < 0 else '+'} {abs(coefficient.value):.6g} * {_bracketed(name)}"

    note = f"The risk is 1 / (1 + exp(-z)). The intercept is {interval(intercept, '.3g')}, "
    note += f"at a prevalence of {rate(model.issued_at)}."
    fills = [f"{each.name} {each.marked_fill:.12g}" for each in model.encoding.columns if each.marked_fill is not None]
    if fills:
        note += f" A missing or special value counts as: {'; '.join(fills)}."
    return [("Equation", equation), ("", note)]


def _bracketed(feature: str) -> str:
    return f"[{feature}]" if " " in feature else feature


def _ratio(estimate: Estimate) -> str:
    """Format an odds ratio with enough digits to tell its interval's ends apart, however near to 1 they are."""
    width = max(math.log(estimate.high / estimate.low), 1e-12)
    return interval(estimate, f"#.{max(3, 2 - math.floor(math.log10(width)))}g").replace(". ", " ").replace(".)", ")")


def chosen_grid(model: SavedModel) -> Grid | None:
    """A table of how many folds chose each column under ``--max-columns``; None if there was no search."""
    if model.record is None or not model.record.times_chosen:
        return None
    chosen = model.record.times_chosen.items()
    rows = [[name, "yes" if name in model.columns else "", str(times)] for name, times in chosen]
    return Grid(["Search for columns", "in the rule", "folds that chose it"], rows, (2,))


def p_words(value: float) -> str:
    """A p-value as it is printed."""
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"
