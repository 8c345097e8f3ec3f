"""Reports: one offline HTML file each, readable without scripts. The templates escape all text."""

from functools import cache, partial
from typing import Any

import jinja2

from rocfront._version import __version__
from rocfront.analysis.compare import Comparison
from rocfront.analysis.evaluate import Evaluation
from rocfront.core.decisions.caps import MaxFPR
from rocfront.core.ground.wording import percent, plural, rate
from rocfront.model.fit_summary import Assessment
from rocfront.model.formula import Term, formula_of
from rocfront.model.schema import SavedModel
from rocfront.report import phrases, plots, promise, text
from rocfront.report.figures import inline

# This keeps a report under 1 MB however wide the table is.
_MOST_ROWS = 300


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rocfront.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value[:2000] if type(value) is str else value,
    )
    environment.globals.update(
        phrases=phrases, promise=promise, plural=plural, text=text, version=__version__, most_rows=_MOST_ROWS
    )
    environment.filters.update(rate=rate, interval=phrases.interval, percent=percent, count="{:,.10g}".format)
    return environment


def model_html(model: SavedModel) -> str:
    known = model.record.assessment if model.record else None
    return _templates().get_template("model.html").render(_context(model, known))


def evaluation_html(model: SavedModel, evaluation: Evaluation) -> str:
    return (
        _templates()
        .get_template("evaluation.html")
        .render(_context(model, evaluation.assessment), evaluation=evaluation)
    )


def comparison_html(comparison: Comparison) -> str:
    whole, close = (inline(partial(plots.plot_comparison, comparison=comparison, zoom=zoom)) for zoom in (False, True))
    return _templates().get_template("comparison.html").render(comparison=comparison, whole=whole, close=close)


def in_notebook(page: str) -> str:
    """A page in a frame of its own, so that its styles and the notebook's leave each other alone."""
    frame = (
        '<iframe srcdoc="{{ page|e }}" sandbox="allow-scripts" title="rocfront report" '
        'style="width:100%;height:760px;border:0"></iframe>'
    )
    return jinja2.Template(frame).render(page=page)


def _context(model: SavedModel, known: Assessment | None) -> dict[str, Any]:
    context = {"model": model, "record": model.record, "known": known, "formula": _formula_rows(model)}
    if known is None:
        return context
    whole, close = (inline(partial(plots.plot_tradeoff, model=model, known=known, zoom=zoom)) for zoom in (False, True))
    curve = known.curve
    points = [
        {"x": x, "y": y, "cap": percent(x), "tpr": f"{rate(y)} ({rate(low)} to {rate(high)})"}
        for x, y, low, high in zip(curve.fpr, curve.tpr, curve.low, curve.high, strict=True)
        if 0 < x < 1
    ]
    objective = model.objective.restored()
    aim = objective.rate if isinstance(objective, MaxFPR) else known.fpr.value
    return context | {
        "whole": whole,
        "close": close,
        "predictive": inline(partial(plots.plot_predictive_values, known=known), 3.6),
        "scores": inline(partial(plots.plot_scores, model=model, known=known), 3.6),
        "points": points,
        "start": next((i for i, x in enumerate(x for x in curve.fpr if 0 < x < 1) if x >= aim), len(points) - 1),
    }


def _formula_rows(model: SavedModel) -> list[Term]:
    """The weightiest columns; the first is what every row begins with, when there is a formula."""
    formula = formula_of(model)
    if formula is None:
        return [Term(name, weight, []) for name, weight in phrases.column_weights(model)[:_MOST_ROWS]]
    terms = [Term("", None, [(formula.start, "to begin with")])]
    for term in formula.terms:
        if sum(len(shown.lines) for shown in terms) > _MOST_ROWS:
            break
        terms.append(term)
    return terms
