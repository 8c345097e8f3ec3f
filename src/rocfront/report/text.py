"""Summaries for a terminal."""

import re
import textwrap
from collections.abc import Iterable

from rocfront.analysis.compare import Comparison
from rocfront.analysis.evaluate import Evaluation
from rocfront.analysis.plan import Plan
from rocfront.core.objectives import percent
from rocfront.model.formula import formula_of
from rocfront.model.record import Reading
from rocfront.model.saved import SavedModel
from rocfront.report import words
from rocfront.report.words import Grid, rate

_WIDTH = 100
_MOST_COLUMNS = 12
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
    return "\n".join(_prose(text, f"{name:<11}") for name, text in facts if text)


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


def model_text(model: SavedModel) -> str:
    record, facts = model.record, []
    if record:
        facts = words.reading_facts(record.reading, model.labels.texts[1]) + words.column_facts(record.reading)
        facts += [("Defaults", "; ".join(record.defaults)), ("Sampling", " ".join(record.notes))]
    facts += [("Objective", model.objective.restored().describe()), ("Method", words.method_words(model))]
    reason = record and record.selection and f"{words.loss_words(model)} {record.selection.reason}"
    return _page(
        _facts(facts),
        _grid(words.candidates_grid(model)),
        _prose(reason or None),
        _rule(model),
        _grid(words.curve_grid(model)),
        _promise(model),
    )


def _promise(model: SavedModel) -> str:
    return _page(_grid(words.rates_grid(model)), _prose(words.certificate_words(model)), _prose(words.headline(model)))


def certified_text(model: SavedModel, reading: Reading) -> str:
    return _page(_facts([*words.reading_facts(reading, model.labels.texts[1]), _defaults(reading)]), _promise(model))


def _defaults(reading: Reading) -> tuple[str, str]:
    return "Defaults", "; ".join(reading.defaults)


def _rule(model: SavedModel) -> str:
    hidden = len(model.columns) - _MOST_COLUMNS
    tail = [f"  ... and {words.plural(hidden, 'more column')}; `rocfront export` gives the whole rule"] * (hidden > 0)
    if (formula := formula_of(model)) is None:
        rows = [[name, f"{weight:.0%}"] for name, weight in words.column_weights(model)[:_MOST_COLUMNS]]
        return (
            "\n".join([_grid(Grid(["Rule (its columns act together)", "weight"], rows, (1,))), *tail]) if rows else ""
        )
    rows = [["", f"{formula.intercept:+.4g}", ""]]
    for term in formula.by_weight()[:_MOST_COLUMNS]:
        lines = list(words.term_lines(term))
        lines[6:] = [("", f"... and {len(lines) - 6} more levels")] if len(lines) > 7 else lines[6:]
        weight = "" if term.weight is None else f"{term.weight:.0%}"
        rows += [[weight * (i == 0), *line] for i, line in enumerate(lines)]
    levels = any(kind == "categorical" for _, kind in model.encoding.kinds)
    note = ["  A column's commonest level adds 0, and so does a level that was never seen."] * levels
    return "\n".join([_grid(Grid(["Rule: weight", "score =", ""], rows, (0, 1))), *tail, *note])


def reading_text(reading: Reading) -> str:
    rows = [[column.name, column.kind, f"{column.missing:,}", column.why] for column in reading.columns]
    facts = [*words.reading_facts(reading), _defaults(reading)]
    return _page(_facts(facts), _grid(Grid(["Column", "kind", "missing", "why"], rows, (2,))))


def evaluation_text(evaluation: Evaluation) -> str:
    reading, drift = evaluation.reading, words.drift_grid(evaluation, 8)
    others = len(evaluation.drift) - len(drift.rows)
    return _page(
        _facts([*words.reading_facts(reading), _defaults(reading), *words.evaluation_facts(evaluation)]),
        _grid(drift) + f"\n  ... and {words.plural(others, 'more column')} with less drift" * bool(others),
        _prose(words.verdict(evaluation)),
    )


def comparison_grid(comparison: Comparison) -> Grid:
    rows = [
        [m.name, rate(m.tpr.mean), f"{100 * m.tpr.sd:.1f}", f"{m.auc.mean:.3f}", f"{m.auc.sd:.3f}", f"{m.wins:.0%}"]
        for m in sorted(comparison.methods, key=lambda method: -method.tpr.mean)
    ]
    return Grid(
        ["Method", f"tpr at {percent(comparison.max_fpr)} fpr", "sd", "AUC", "sd", "splits won"], rows, (1, 2, 3, 4, 5)
    )


def comparison_words(comparison: Comparison) -> str:
    return (
        f"Held-out rates: means over {comparison.splits} stratified 70/30 splits of {comparison.rows:,} rows "
        f"(seed {comparison.seed}), the same for every method. "
        "The splits share rows, so sd is their spread, not a standard error."
    )


def comparison_text(comparison: Comparison, *, brief: bool = False) -> str:
    reading = comparison.reading
    facts = [
        *words.reading_facts(reading, comparison.positive),
        *words.column_facts(reading),
        _defaults(reading),
    ]
    return _page(
        None if brief else _facts(facts), _grid(comparison_grid(comparison)), _prose(comparison_words(comparison))
    )


def plan_text(plan: Plan) -> str:
    rows = [[f"{step.rows:,}", f"{step.allowed_errors:,}", rate(step.expected)] for step in plan.steps]
    aim = f"Certifying {plan.limit} at {percent(plan.confidence)} confidence"
    return _page(
        _prose(f"{aim} takes at least {plan.rows:,} held-out {plan.capped_class}."),
        _grid(Grid([f"Held-out {plan.capped_class}", "errors allowed", f"expected {plan.rate}"], rows, (0, 1, 2))),
        _prose(
            "More rows let the rule come closer to the limit, and so do better on the other class. `rocfront fit` "
            "holds out about half of the class, so collect twice these numbers; `rocfront certify` uses every row."
        ),
    )
