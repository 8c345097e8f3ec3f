"""Summaries for a terminal."""

import re
import textwrap
from collections.abc import Iterable

from rocfront.core.ground.wording import percent, plural, rate
from rocfront.core.learning.bases.spline import SplineBasis
from rocfront.core.measuring.rate import RATES
from rocfront.core.scores.marker import Marker
from rocfront.jobs.compare import Comparison
from rocfront.jobs.evaluate import Evaluation
from rocfront.jobs.markers import MarkerStudy
from rocfront.jobs.menu import Menu, menu_if_open
from rocfront.jobs.plan import Plan, StudySize
from rocfront.model.formula import formula_of
from rocfront.model.reading import Reading
from rocfront.model.saved_model import SavedModel
from rocfront.report import comparator, marker_study, new_rows, parts_of_rows, phrases
from rocfront.report import menu as menus
from rocfront.report.alarms import promise_of
from rocfront.report.chooser import example_words, stops_of
from rocfront.report.findings import words
from rocfront.report.outcome import expected_words, found_words
from rocfront.report.phrases import Grid
from rocfront.report.promise import Promise

_WIDTH = 110
_SCREEN_LINES = 29
_LEAST_RULE_LINES = 4
_MOST_COLUMNS = 100
_MOST_ODDS = 40
_MORE = "--verbose gives the whole formula, the candidates and the curve; --report FILE draws them."
# A file's cells must not be able to move the cursor or clear the screen.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def _page(*blocks: str | None) -> str:
    return _CONTROLS.sub(" ", "\n\n".join(filter(None, blocks)))


def _prose(text: str | None, indent: str = "") -> str:
    hanging = " " * len(indent)
    return textwrap.fill(
        text or "",
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=hanging,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _facts(facts: Iterable[tuple[str, str]]) -> str:
    return "\n".join(_prose(text, f"{name:<12}") for name, text in facts if text)


def _grid(grid: Grid | None) -> str:
    if grid is None or not grid.rows:
        return ""
    rows = [grid.header, *([f"  {row[0]}", *row[1:]] for row in grid.rows)]
    widths = [min(max(map(len, column)), 52) for column in zip(*rows, strict=True)]
    lines = (
        "   ".join((cell.rjust if j in grid.numeric else cell.ljust)(widths[j]) for j, cell in enumerate(row))
        for row in rows
    )
    return "\n".join(line.rstrip() for line in lines)


def model_text(model: SavedModel, *, verbose: bool = False) -> str:
    """What ``rocfront fit`` prints: the promise first and then, unless ``verbose``, what else fits on one screen."""
    record, promise = model.record, promise_of(model)
    facts = []
    if record:
        facts = phrases.reading_facts(record.reading, model.labels.texts[1])
        facts += [*phrases.note_facts(record.notes), ("Defaults", "; ".join(record.defaults))]
        facts += phrases.column_facts(record.reading)
    facts.append(("Method", phrases.method_words(model)))
    hints = _facts(("Hint", words(hint)) for hint in record.hints) if record else ""
    menu = menu_if_open(model)
    if menu is not None and not verbose:
        opening = _prose(example_words(stops_of(model, menu))), "No limit has been chosen yet."
        return _page(*opening, menu_text(menu), _facts([*promise.outcome_facts(), *facts]), hints)
    if not verbose:
        answer, thresholds = _answer(promise), _grid(promise.thresholds_grid())
        odds = phrases.odds_grid(model)
        if odds is not None and len(odds.rows) <= _MOST_ODDS:
            # Odds ratios are what a logistic regression is fitted for, and are worth a second screen.
            return _page(
                answer, thresholds, _grid(odds), _facts(phrases.equation_facts(model)), _facts(facts), hints, _MORE
            )
        return _one_screen(answer, _page(thresholds, _brief_rule(model)), _facts(facts), hints)

    selection = record.selection if record else None
    reason = f"{selection.loss or model.full_objective().describe_loss()} {selection.reason}" if selection else None
    return _page(
        _promise(model),
        menu_text(menu) if menu else None,
        _rule(model),
        _prose(phrases.fills_words(model)),
        *map(_grid, phrases.lookup_grids(model)),
        _grid(phrases.odds_grid(model)),
        _facts(phrases.equation_facts(model)),
        _grid(phrases.curve_grid(model)),
        _grid(phrases.chosen_grid(model)),
        _grid(phrases.candidates_grid(model)),
        _prose(reason),
        _facts([*facts, ("Objective", model.full_objective().describe())]),
        hints,
    )


def _answer(promise: Promise) -> str:
    rates = [_grid(promise.rates_grid()), _facts(promise.outcome_facts())]
    opening = _prose(expected_words(promise.model)), _prose(promise.headline())
    return _page(*opening, "\n".join(filter(None, rates)), _prose(promise.discrepancy()))


def _brief_rule(model: SavedModel) -> str:
    """The rule for the one-screen summary. A spline's knots would fill the screen, so it gives the columns' weights."""
    if model.basis == SplineBasis.name:
        return _grid(phrases.weights_grid(model, _MOST_COLUMNS))
    return _grid(phrases.odds_grid(model)) or _rule(model)


def _one_screen(answer: str, rule: str, facts: str, hints: str) -> str:
    """Fit a summary to one screen. The answer and the hints stay whole; the rule is cut short before the facts are."""
    room = _SCREEN_LINES - len(answer.splitlines()) - len(hints.splitlines()) - 4  # For the blank lines, and the last.
    fact_lines = facts.splitlines()
    if len(fact_lines) > room - _LEAST_RULE_LINES:
        fact_lines = [*fact_lines[: max(room - _LEAST_RULE_LINES - 1, 0)], "... and more"]
    room -= len(fact_lines)

    rule_lines = [line if len(line) <= _WIDTH else f"{line[: _WIDTH - 4]} ..." for line in rule.splitlines()]
    if len(rule_lines) > room:
        rule_lines = [*rule_lines[: max(room - 1, 0)], "  ... the rule goes on"]
    return _page(answer, "\n".join(rule_lines), "\n".join([*fact_lines, *hints.splitlines()]), _MORE)


def _promise(model: SavedModel) -> str:
    by = phrases.breakdown_grids(model.record.by) if model.record else []
    promise = promise_of(model)
    proof = promise.certificate_words(model.certificate) if model.certificate else None
    return _page(_answer(promise), _prose(proof), _grid(promise.thresholds_grid()), *map(_grid, by))


def menu_text(menu: Menu) -> str:
    """What ``rocfront choose`` prints without an objective."""
    return _page(_prose(menus.menu_words(menu)), _grid(menus.menu_grid(menu)), _prose(menus.how_to_choose(menu)))


def chosen_text(model: SavedModel) -> str:
    """What ``rocfront choose`` prints for an objective: the new promise."""
    return _promise(model)


def certified_text(model: SavedModel, reading: Reading) -> str:
    """What ``rocfront certify`` prints: the new promise, and the rows that it rests on."""
    return _page(_promise(model), _table_facts(reading, model.labels.texts[1]))


def _table_facts(reading: Reading, positive: str | None = None, more: Iterable[tuple[str, str]] = ()) -> str:
    """Headed lines on how a table was read, with ``more`` lines before the last."""
    facts = phrases.reading_facts(reading, positive) + phrases.note_facts(reading.notes)
    return _facts([*facts, *more, _defaults(reading)])


def _defaults(reading: Reading) -> tuple[str, str]:
    return "Defaults", "; ".join(reading.defaults)


def _rule(model: SavedModel) -> str:
    if isinstance(model.form, Marker):  # A marker's cut-off is in the headline.
        return ""

    hidden = len(model.columns) - _MOST_COLUMNS
    tail = [f"  ... and {plural(hidden, 'more column')}; `rocfront export` gives the whole rule"] if hidden > 0 else []
    formula = formula_of(model)
    if formula is None:
        weights = _grid(phrases.weights_grid(model, _MOST_COLUMNS))
        return "\n".join([weights, *tail]) if weights else ""

    rows = [["", formula.start, ""]] if model.scale.is_margin else []
    for term in formula.terms[:_MOST_COLUMNS]:
        first, *others = term.lines
        rows.append(["" if term.weight is None else f"{term.weight:.0%}", *first])
        rows += [["", *line] for line in others]
    header = ["Rule: weight", "score =" if model.scale.is_margin else "points", ""]
    return "\n".join([_grid(Grid(header, rows, (0, 1))), *tail])


def reading_text(reading: Reading) -> str:
    """What ``rocfront inspect`` prints: how the table was read, and a line for each column."""
    rows = [[column.name, column.kind, f"{column.missing:,}", column.why] for column in reading.columns]
    return _page(_table_facts(reading), _grid(Grid(["Column", "kind", "missing", "why"], rows, (2,))))


def evaluation_text(model: SavedModel, evaluation: Evaluation) -> str:
    """What ``rocfront evaluate`` prints: the verdict, the rates, any subgroups, and the drift."""
    reading = evaluation.reading
    drift = new_rows.drift_grid(evaluation, 8)
    others = len(evaluation.drift) - len(drift.rows)
    rest = f"\n  ... and {plural(others, 'more column')} with less drift" if others else ""
    return _page(
        _prose(" ".join([new_rows.verdict(evaluation), *map(words, evaluation.remedies)])),
        _prose(found_words(model, evaluation)),
        _prose(" ".join(new_rows.conclusions(model, evaluation))),
        _facts([*new_rows.evaluation_facts(evaluation), *phrases.reading_facts(reading), _defaults(reading)]),
        _grid(comparator.deployed_grid(evaluation.against)),
        _grid(parts_of_rows.period_grid(evaluation)),
        *map(_grid, parts_of_rows.subgroup_grids(model, evaluation)),
        _grid(new_rows.deciles_grid(evaluation)),
        _grid(phrases.calibration_grid(evaluation.assessment.calibration if evaluation.assessment else None)),
        _grid(drift) + rest,
    )


def comparison_grid(comparison: Comparison) -> Grid:
    """A table of each method's tpr, AUC and share of splits won, with the greatest tpr first."""
    ranked = sorted(comparison.methods, key=lambda method: -method.tpr.mean)
    rows = [
        [
            method.name,
            f"{rate(method.tpr.mean)} ({100 * method.tpr.sd:.1f})",
            "" if method is ranked[0] else phrases.points(method.behind),
            f"{method.auc.mean:.3f} ({method.auc.sd:.3f})",
            f"{method.wins:.0%}",
        ]
        for method in ranked
    ]
    header = ["Method", f"tpr at {percent(comparison.max_fpr)} fpr (sd)", "behind the best", "AUC (sd)", "splits won"]
    return Grid(header, rows, (1, 2, 3, 4))


def comparison_words(comparison: Comparison) -> str:
    """The note under a comparison's table, which says how its figures were measured."""
    return (
        f"Held-out rates: means over {comparison.splits} stratified 70/30 splits of {comparison.rows:,} rows "
        f"(seed {comparison.seed}), the same for every method. "
        "The splits share rows, so sd is their spread, not a standard error. The paired 95% intervals are "
        "adjusted for that."
    )


def comparison_text(comparison: Comparison, *, brief: bool = False) -> str:
    """What ``rocfront compare`` prints. ``brief`` leaves out how the table was read."""
    facts = _table_facts(comparison.reading, comparison.positive, phrases.column_facts(comparison.reading))
    return _page(
        _prose(comparison_verdict(comparison)),
        _grid(comparison_grid(comparison)),
        _prose(comparison_words(comparison)),
        None if brief else facts,
    )


def markers_text(study: MarkerStudy) -> str:
    """What ``rocfront markers`` prints."""
    facts = _table_facts(study.reading, study.positive)
    grids = marker_study.grids(study)
    opening = map(_prose, (marker_study.verdict(study), marker_study.counts_words(study)))
    return _page(*opening, *map(_grid, grids), _prose(marker_study.methods(study)), facts)


def _study_size_text(size: StudySize) -> str:
    """What ``rocfront plan --width`` prints."""
    needs = " and ".join(f"{part.rows:,} {part.counted}" for part in size.parts)
    rates = " and ".join(f"{part.rate} of about {percent(part.expected)}" for part in size.parts)
    text = (
        f"To estimate a {rates} with an exact {percent(size.confidence)} interval that is {100 * size.width:.6g} "
        f"points wide, from end to end, takes {needs}."
    )
    if size.prevalence is not None:
        text += f" At a prevalence of {percent(size.prevalence)}, about {size.rows_in_all:,} rows hold so many."
    return _prose(text)


def planned_text(planned: Plan | StudySize) -> str:
    """What ``rocfront plan`` prints."""
    return _plan_text(planned) if isinstance(planned, Plan) else _study_size_text(planned)


def _plan_text(plan: Plan) -> str:
    """The rows needed, and how many errors larger samples allow."""
    sureness = "on average" if plan.confidence is None else f"at {percent(plan.confidence)} confidence"
    parts, share = plan.parts, plan.parts[0].share
    needs = " and ".join(f"{part.rows:,} held-out {part.counted}" for part in parts)
    note = ""
    if plan.rows_in_all is not None:
        note = f"At a prevalence of {percent(plan.prevalence or 0)}, about {plan.rows_in_all:,} rows hold so many."
    if plan.is_a_floor:
        note += " These are the least that could do, if the other class adds no error. Expect to need twice as many."

    grids = []
    for part in parts[:1] if plan.is_a_floor else parts:
        limited = RATES[part.rate]
        rows = [[f"{step.rows:,}", f"{step.allowed_errors:,}", limited.measured(step.expected)] for step in part.steps]
        header = [f"Held-out {part.counted}", "errors allowed", f"expected {limited.short_name}"]
        grids.append(Grid(header, rows, (0, 1, 2)))
    return _page(
        _prose(f"Certifying {plan.limit} {sureness} takes at least {needs}. {note}"),
        *map(_grid, grids),
        _prose(
            "More rows let the rule come closer to the limit, and so do better otherwise. `rocfront fit` holds out "
            f"about {share:.0%} of such rows, so collect {1 / share:.2g} times these numbers; "
            "`rocfront certify` and `--score` use nearly every row."
        ),
    )


def comparison_verdict(comparison: Comparison) -> str:
    """Which method had the greatest mean tpr, and whether its lead is clear, in words."""
    best, *others = sorted(comparison.methods, key=lambda method: -method.tpr.mean)
    text = (
        f'At {percent(comparison.max_fpr)} false positives, "{best.name}" caught the most "{comparison.positive}" '
        f"rows: {rate(best.tpr.mean)} on average (held-out, not a promise)."
    )
    close = [f'"{method.name}"' for method in others if method.behind.low <= 0]
    if close:
        return (
            f"{text} Against {', '.join(close[:-1])}{' and ' * (len(close) > 1)}{close[-1]}, that is too close to call."
        )
    return f"{text} It is clearly ahead of the rest." if others else text
