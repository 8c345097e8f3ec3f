"""Reports: one offline HTML file each, readable without scripts. The templates escape all text."""

import shlex
from functools import cache, partial
from typing import Any

import jinja2

from rocfront._version import __version__
from rocfront.analysis.compare import Comparison
from rocfront.analysis.evaluate import Evaluation
from rocfront.core.ground.wording import percent, plural, rate
from rocfront.model.fit_summary import Assessment
from rocfront.model.formula import Term, formula_of
from rocfront.model.schema import SavedModel
from rocfront.model.shapes import shapes_of
from rocfront.report import phrases, plots, promise, text
from rocfront.report.figures import inline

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
    environment.filters.update(rate=rate, interval=phrases.interval, percent=percent, count="{:,.10g}".format)
    return environment


def model_html(model: SavedModel) -> str:
    known = model.record.assessment if model.record else None
    return _templates().get_template("model.html").render(_context(model, known), **_slider(model, known, own=True))


def evaluation_html(model: SavedModel, evaluation: Evaluation) -> str:
    return (
        _templates()
        .get_template("evaluation.html")
        .render(
            _context(model, evaluation.assessment),
            **_slider(model, evaluation.assessment, own=False),
            evaluation=evaluation,
        )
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
    shapes = {
        shape.name: inline(partial(plots.plot_shape, shape=shape), 2.0, 3.2) for shape in shapes_of(model, _MOST_SHAPES)
    }
    context = {
        "model": model,
        "record": model.record,
        "known": known,
        "formula": _formula_rows(model),
        "shapes": shapes,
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
    return context | {name: inline(draw, 3.7) for name, draw in drawings.items()}


def _slider(model: SavedModel, known: Assessment | None, *, own: bool) -> dict[str, Any]:
    """Its stops: the model's ``own`` sentence at other rates, each with its command; or else points of the curve."""
    if known is None:
        return {}
    others = model.record.alternatives if own and model.record else []
    stops: list[dict[str, Any]] = []
    for other in others:
        command = f"{phrases.command_prefix(model)} {shlex.join(other.flags)} --out model.json"
        stops.append({"x": other.fpr, "y": other.tpr, "limit": other.words, "command": command})
    if not stops:
        stops = [{"x": x, "y": y} for x, y in zip(known.curve.fpr, known.curve.tpr, strict=True) if 0 < x < 1]

    distances = [abs(stop["x"] - known.fpr.value) for stop in stops]
    stated = [place for place, other in enumerate(others) if other.flags == model.sentence().flags()]
    points = [stop | {"fpr": rate(stop["x"]), "tpr": rate(stop["y"])} for stop in stops]
    return {"points": points, "start": stated[0] if stated else distances.index(min(distances))}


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
