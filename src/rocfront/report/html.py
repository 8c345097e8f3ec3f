"""Reports: one offline HTML file each, readable without scripts. The templates escape all text."""

from functools import cache, partial
from typing import Any

import jinja2
from msgspec import structs

from rocfront._version import __version__
from rocfront.core.ground.quantiles import FEWEST_TO_NAME
from rocfront.core.ground.wording import percent, plural, rate
from rocfront.jobs.compare import Comparison
from rocfront.jobs.evaluate import Evaluation
from rocfront.model.assessment import Assessment
from rocfront.model.formula import Term, formula_of
from rocfront.model.saved_model import SavedModel
from rocfront.model.shapes import shapes_of
from rocfront.report import phrases, plots, promise, text
from rocfront.report.figures import inline
from rocfront.report.findings import words

# This keeps a report under 1 MB however wide the table is.
_MOST_ROWS = 300
_MOST_SHAPES = 36


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rocfront.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        finalize=lambda value: value[:4000] if type(value) is str else value,
    )
    environment.globals.update(
        phrases=phrases, promise=promise, plural=plural, text=text, version=__version__, most_rows=_MOST_ROWS
    )
    environment.filters.update(
        words=words, rate=rate, interval=phrases.interval, percent=percent, count="{:,.10g}".format
    )
    return environment


def model_html(model: SavedModel) -> str:
    """The HTML report of a fitted model."""
    known = model.assessment
    return _templates().get_template("model.html").render(_context(model, known))


def evaluation_html(model: SavedModel, evaluation: Evaluation) -> str:
    """The HTML report of a model's evaluation on new rows. Like a model file, it gives no row away."""
    by = {
        column: {level: part for level, part in levels.items() if part.rows >= FEWEST_TO_NAME}
        for column, levels in evaluation.by.items()
    }
    evaluation = structs.replace(evaluation, by=by, reading=evaluation.reading.discreet(named=model.labels.texts))
    return (
        _templates()
        .get_template("evaluation.html")
        .render(_context(model, evaluation.assessment), evaluation=evaluation)
    )


def comparison_html(comparison: Comparison) -> str:
    """The HTML report of a comparison of methods."""
    comparison = structs.replace(comparison, reading=comparison.reading.discreet(named=[comparison.positive]))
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
    shapes = {
        shape.name: inline(partial(plots.plot_shape, shape=shape), 2.0, 3.2) for shape in shapes_of(model, _MOST_SHAPES)
    }
    context = {
        "model": model,
        "record": model.record,
        "known": known,
        "formula": _formula_rows(model),
        "shapes": shapes,
        "heaviest": max(model.column_weights.values(), default=0) or 1,
    }
    if known is None:
        return context

    drawings = {
        "whole": partial(plots.plot_tradeoff, model=model, known=known),
        "close": partial(plots.plot_tradeoff, model=model, known=known, zoom=True),
        "predictive": partial(plots.plot_predictive_values, known=known),
        "scores": partial(plots.plot_scores, model=model, known=known),
    }
    if known.precision_recall is not None:
        drawings["precision"] = partial(plots.plot_precision_recall, known=known, curve=known.precision_recall)
    if known.net_benefit is not None:
        drawings["benefit"] = partial(plots.plot_net_benefit, known=known, benefit=known.net_benefit)
    if known.calibration is not None:
        drawings["calibration"] = partial(plots.plot_calibration, check=known.calibration)
    return context | _slider(known) | {name: inline(draw, 3.7) for name, draw in drawings.items()}


def _slider(known: Assessment) -> dict[str, Any]:
    """Its stops, which are points of the curve, and the one nearest to the rule."""
    stops = [(fpr, tpr) for fpr, tpr in zip(known.curve.fpr, known.curve.tpr, strict=True) if 0 < fpr < 1]
    distances = [abs(fpr - known.fpr.value) for fpr, _ in stops]
    points = [{"x": fpr, "y": tpr, "fpr": rate(fpr), "tpr": rate(tpr)} for fpr, tpr in stops]
    return {"points": points, "start": distances.index(min(distances))}


def _formula_rows(model: SavedModel) -> list[Term]:
    """The weightiest columns; the first is what every row begins with, when there is a formula."""
    formula = formula_of(model)
    if formula is None:
        return [Term(name, weight, []) for name, weight in list(model.column_weights.items())[:_MOST_ROWS]]
    terms = [Term("", None, [(formula.start, "to begin with")])]
    for term in formula.terms:
        if sum(len(shown.lines) for shown in terms) > _MOST_ROWS:
            break
        terms.append(term)
    return terms
