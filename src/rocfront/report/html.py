"""Reports: one offline HTML file each, readable without scripts. The templates escape all text."""

import re
from functools import cache, partial
from typing import Any

import jinja2
from markupsafe import Markup
from msgspec import structs

from rocfront._version import __version__
from rocfront.core.ground.quantiles import MIN_ROWS_TO_DISCLOSE
from rocfront.core.ground.wording import percent, plural, rate
from rocfront.core.measuring.rate import PRECISION
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.marker import Marker
from rocfront.core.scores.points import Points
from rocfront.jobs.compare import Comparison
from rocfront.jobs.evaluate import Evaluation
from rocfront.jobs.menu import menu_if_open
from rocfront.model.assessment import Assessment
from rocfront.model.formula import Term, formula_of
from rocfront.model.saved_model import SavedModel
from rocfront.model.shapes import shapes_of
from rocfront.monitoring.subgroups import Subgroup
from rocfront.report import comparator, new_rows, parts_of_rows, phrases, plots, text
from rocfront.report.alarms import promise_of
from rocfront.report.figures import inline
from rocfront.report.findings import words
from rocfront.report.menu import how_to_choose, menu_grid, menu_words
from rocfront.report.methods import methods_paragraph
from rocfront.report.period_plots import period_drawings

# This keeps a report under 1 MB however wide the table is.
_MOST_ROWS = 300
_MOST_SHAPES = 24
_MOST_SEGMENTS = 12
# A point of the curve that is no further than this above a threshold's own is a stop of the slider.
_NEARLY = 0.01


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rocfront.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        finalize=lambda value: value[:8000] if type(value) is str else value,
    )
    environment.globals.update(
        methods_paragraph=methods_paragraph,
        new_rows=new_rows,
        comparator=comparator,
        parts_of_rows=parts_of_rows,
        fewest_rows=MIN_ROWS_TO_DISCLOSE,
        phrases=phrases,
        plural=plural,
        text=text,
        version=__version__,
        most_rows=_MOST_ROWS,
    )
    environment.filters.update(
        words=words, unbroken=_unbroken, rate=rate, interval=phrases.interval, percent=percent, count="{:,.10g}".format
    )
    return environment


def _unbroken(text: str) -> Markup:
    """Escape text, and mark each command-line flag in it so that the browser does not wrap it."""
    pieces = re.split(r"(?<![\w-])(--[a-z][a-z-]{1,20})", str(text)[:4000])
    return Markup().join(
        Markup('<span class="flag">%s</span>') % piece if odd % 2 else piece for odd, piece in enumerate(pieces)
    )


def model_html(model: SavedModel) -> str:
    """The HTML report of a fitted model."""
    menu = menu_if_open(model)
    on_menu = menu and (menu_words(menu), menu_grid(menu), how_to_choose(menu))
    return _templates().get_template("model.html").render(_context(model, model.assessment), menu=on_menu)


def evaluation_html(model: SavedModel, evaluation: Evaluation) -> str:
    """The HTML report of a model's evaluation on new rows. Like a model file, it discloses no individual row."""
    by = {
        column: {level: part for level, part in levels.items() if _may_be_shown(part)}
        for column, levels in evaluation.by.items()
    }
    periods = list(filter(_may_be_shown, evaluation.periods))
    hidden = {f"Levels of {column}": len(levels) - len(by[column]) for column, levels in evaluation.by.items()}
    hidden["Periods"] = len(evaluation.periods) - len(periods)
    reading = evaluation.reading.discreet(named=model.labels.texts)
    shown = structs.replace(evaluation, by=by, periods=periods, reading=reading)

    charts = {title: inline(draw, 3.0) for title, draw in period_drawings(model, shown).items()}
    context = _context(model, evaluation.assessment) | {"hidden": hidden, "period_charts": charts}
    return _templates().get_template("evaluation.html").render(context, evaluation=shown)


def _may_be_shown(part: Subgroup) -> bool:
    return part.rows + part.unscored >= MIN_ROWS_TO_DISCLOSE


def comparison_html(comparison: Comparison) -> str:
    """The HTML report of a comparison of methods."""
    comparison = structs.replace(comparison, reading=comparison.reading.discreet(named=[comparison.positive]))
    whole, close = (inline(partial(plots.plot_comparison, comparison=comparison, zoom=zoom)) for zoom in (False, True))
    return _templates().get_template("comparison.html").render(comparison=comparison, whole=whole, close=close)


def in_notebook(page: str) -> str:
    """Wrap a page in an iframe, so that its styles and the notebook's do not affect each other."""
    frame = (
        '<iframe srcdoc="{{ page|e }}" sandbox="allow-scripts" title="rocfront report" '
        'style="width:100%;height:760px;border:0"></iframe>'
    )
    return jinja2.Template(frame).render(page=page)


def _context(model: SavedModel, known: Assessment | None) -> dict[str, Any]:
    is_card, is_marker = isinstance(model.form, Points), isinstance(model.form, Marker)
    shapes = [] if isinstance(model.form.risk, Linear) else shapes_of(model, _MOST_SHAPES)
    title = "Points" if is_card else "Adds"
    formula, is_cut_short = _formula_rows(model)
    context = {
        "model": model,
        "record": model.record,
        "promise": promise_of(model),
        "known": known,
        "is_card": is_card,
        "is_marker": is_marker,
        "formula": formula,
        "is_cut_short": is_cut_short,
        "shapes": {each.name: inline(partial(plots.plot_shape, shape=each, title=title), 2.0, 3.2) for each in shapes},
    }
    return context if known is None else context | _pictures(model, known) | _slider(model, known)


def _pictures(model: SavedModel, known: Assessment) -> dict[str, Any]:
    drawings = plots.drawings(model, known)

    # A limit that counts both classes is not an axis of the ROC curve, so a chart of its own comes first.
    for limit in promise_of(model).row_limits():
        if limit.rate == PRECISION and "precision" in drawings:
            drawings["leading"] = drawings.pop("precision")
        elif limit.rate.only_class is None:
            drawings["leading"] = partial(plots.plot_limited_rate, known=known, limit=limit)

    segments = zip(model.per.levels if model.per else (), known.segment_scores, strict=False)
    drawn = [(level, place) for place, (level, scores) in enumerate(segments) if scores][:_MOST_SEGMENTS]
    panels = {level: inline(partial(drawings["scores"], segment=place), 2.8) for level, place in drawn}
    return {"panels": panels} | {name: inline(draw, 3.7) for name, draw in drawings.items()}


def _slider(model: SavedModel, known: Assessment) -> dict[str, Any]:
    """The slider's stops, which are thresholds that the score can attain, and the index of the one nearest the rule."""
    curve, (most_fpr, most_tpr) = known.curve, plots.uncleared(known) if model.decision.may_abstain else (1, 1)
    along = zip(curve.fpr, curve.tpr, curve.reached or curve.tpr, strict=True)
    stops = [(fpr, reached) for fpr, tpr, reached in along if 0 < fpr < most_fpr and tpr - reached < _NEARLY]

    points = []
    for fpr, tpr in stops:
        between = (1 - known.prevalence) * (most_fpr - fpr) + known.prevalence * max(most_tpr - tpr, 0)
        points.append({"x": fpr, "y": tpr, "fpr": rate(fpr), "tpr": rate(tpr), "undecided": rate(between)})
    negatives = known.fp + known.tn + (known.undecided.negatives if known.undecided else 0)
    distances = [abs(fpr - known.fp / negatives) for fpr, _ in stops]
    return {"points": points, "start": distances.index(min(distances)) if stops else 0}


def _formula_rows(model: SavedModel) -> tuple[list[Term], bool]:
    """The formula's constant and its most important terms, and whether more were left out.

    There are no terms if the score is not additive in its columns.
    """
    formula = formula_of(model)
    if formula is None:
        return [], False

    terms = [Term("", None, [(formula.start, "to begin with")])] if model.scale.is_margin else []
    for term in formula.terms:
        if sum(len(shown.lines) for shown in terms) > _MOST_ROWS:
            return terms, True
        terms.append(term)
    return terms, False
