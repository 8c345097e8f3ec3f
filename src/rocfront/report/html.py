"""Reports: one offline HTML file each, readable without scripts. The templates escape all text."""

import re
from collections.abc import Mapping
from datetime import date
from functools import cache, partial
from pathlib import PurePath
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
from rocfront.jobs.markers import MarkerStudy
from rocfront.jobs.menu import menu_of
from rocfront.model.assessment import AlarmHistory, Assessment
from rocfront.model.formula import Term, formula_of
from rocfront.model.outcome import Outcome
from rocfront.model.reading import Reading
from rocfront.model.saved_model import SavedModel
from rocfront.model.shapes import CycleShape, NumberShape, shapes_of
from rocfront.monitoring.subgroups import Subgroup
from rocfront.options.request import Request
from rocfront.report import comparator, marker_study, new_rows, parts_of_rows, phrases, plots, text
from rocfront.report import menu as menus
from rocfront.report import outcome as outcomes
from rocfront.report.alarms import promise_of
from rocfront.report.chooser import example_words, first_stop, stops_of
from rocfront.report.figures import Picture, inline
from rocfront.report.findings import words
from rocfront.report.methods import methods_paragraph
from rocfront.report.period_plots import period_drawings, plot_alarms
from rocfront.report.plain import spelt_out
from rocfront.report.shape_plots import plot_shape

# This keeps a report under 1 MB however wide the table is.
_MOST_ROWS = 300
_MOST_SHAPES = 24
_MOST_SEGMENTS = 12
_MOST_FILES_IN_A_TITLE = 2
_VERDICTS = {"kept": ("Passed", "good"), "unclear": ("Unclear", "unsure"), "broken": ("FAILED", "bad")}


class _Contents:
    """The headings of a page's details. A template gives them one by one, and then lists them."""

    def __init__(self) -> None:
        self.titles: list[str] = []

    def heading(self, title: str) -> Markup:
        self.titles.append(title)
        return Markup('<h2 id="part-%d">%s</h2>') % (len(self.titles), title)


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
        marker_study=marker_study,
        outcomes=outcomes,
        phrases=phrases,
        menus=menus,
        plural=plural,
        text=text,
        version=__version__,
        most_rows=_MOST_ROWS,
    )
    environment.filters.update(
        words=words,
        plain=spelt_out,
        unbroken=_unbroken,
        rate=rate,
        interval=phrases.interval,
        percent=percent,
        count="{:,.10g}".format,
    )
    return environment


def _unbroken(text: str) -> Markup:
    """Escape text, and mark each command-line flag in it so that the browser does not wrap it."""
    pieces = re.split(r"(?<![\w-])(--[a-z][a-z-]{1,20})", str(text)[:4000])
    return Markup().join(
        Markup('<span class="flag">%s</span>') % piece if odd % 2 else piece for odd, piece in enumerate(pieces)
    )


def _page(template: str, reading: Reading | None, context: Mapping[str, Any]) -> str:
    """Render a page, whose title names the files that were read and today's date."""
    files = [PurePath(file.name).name for file in reading.files] if reading else []
    if len(files) > _MOST_FILES_IN_A_TITLE:
        files = [f"{files[0]} and {len(files) - 1:,} more files"]
    data = " and ".join(files) + (reading.conditions if reading else "")
    return _templates().get_template(template).render(context, data=data, today=date.today(), contents=_Contents())


def model_html(model: SavedModel, file: str | None) -> str:
    """The HTML report of a fitted model, which is saved under the name ``file`` if that is known."""
    known, record = model.assessment, model.record
    menu = None if model.evidence is None else menu_of(model, Request())
    stops = stops_of(model, menu, file) if menu else []
    open_menu = menu if model.objective.restored().is_open else None
    context = _context(model, known, model.alarm_rates.history if model.alarm_rates else None) | {
        "file": file,
        "badge": promise_of(model).badge(),
        "outcome": Outcome.of(known) if known else None,
        "menu": open_menu,
        "counts": example_words(stops) if open_menu else outcomes.expected_words(model),
        "stops": stops,
        "start": stops.index(first_stop(stops)) if stops else 0,
    }
    return _page("model.html", (record.recertified or record.reading) if record else None, context)


def evaluation_html(model: SavedModel, evaluation: Evaluation, file: str | None) -> str:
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
    context = _context(model, evaluation.assessment, evaluation.history) | {
        "file": file,
        "badge": _verdict_badge(evaluation),
        "evaluation": shown,
        "outcome": evaluation.outcome,
        "hidden": hidden,
        "period_charts": charts,
    }
    return _page("evaluation.html", reading, context)


def _verdict_badge(evaluation: Evaluation) -> tuple[str, str]:
    """A pass is not shown in green if the rows could not have tested the rates."""
    if evaluation.verdict == "kept" and evaluation.labels == "none":
        return "Passed, without labels", "unsure"
    if evaluation.verdict == "kept" and evaluation.source == "training":
        return "Passed, on its own training rows", "unsure"
    return _VERDICTS[evaluation.verdict]


def _may_be_shown(part: Subgroup) -> bool:
    return part.rows + part.unscored >= MIN_ROWS_TO_DISCLOSE


def comparison_html(comparison: Comparison) -> str:
    """The HTML report of a comparison of methods."""
    comparison = structs.replace(comparison, reading=comparison.reading.discreet(named=[comparison.positive]))
    whole, close = (inline(partial(plots.plot_comparison, comparison=comparison, zoom=zoom)) for zoom in (False, True))
    is_close = sum(method.behind.low <= 0 for method in comparison.methods) > 1
    context = {"comparison": comparison, "whole": whole, "close": close, "badge": _lead(is_close=is_close)}
    return _page("comparison.html", comparison.reading, context)


def markers_html(study: MarkerStudy) -> str:
    """The HTML report of a marker study."""
    study = structs.replace(study, reading=study.reading.discreet(named=[study.positive, study.negative]))
    whole, close = (inline(partial(plots.plot_markers, study=study, zoom=zoom)) for zoom in (False, True))
    badge = (
        _lead(is_close=bool(marker_study.close_rivals(study))) if len(study.markers) > 1 else ("One marker", "unsure")
    )
    return _page("markers.html", study.reading, {"study": study, "whole": whole, "close": close, "badge": badge})


def _lead(*, is_close: bool) -> tuple[str, str]:
    return ("Too close to call", "unsure") if is_close else ("A clear winner", "good")


def in_notebook(page: str) -> str:
    """Wrap a page in an iframe, so that its styles and the notebook's do not affect each other."""
    frame = (
        '<iframe srcdoc="{{ page|e }}" sandbox="allow-scripts" title="rocfront report" '
        'style="width:100%;height:760px;border:0"></iframe>'
    )
    return jinja2.Template(frame).render(page=page)


def _context(model: SavedModel, known: Assessment | None, history: AlarmHistory | None) -> dict[str, Any]:
    is_card, is_marker = isinstance(model.form, Points), isinstance(model.form, Marker)
    formula, is_cut_short = _formula_rows(model)
    context: dict[str, Any] = {
        "model": model,
        "record": model.record,
        "promise": promise_of(model),
        "known": known,
        "is_card": is_card,
        "is_marker": is_marker,
        "formula": formula,
        "is_cut_short": is_cut_short,
        "shapes": _shapes(model),
    }
    if history is not None:
        bound = next((limit.bound for limit in model.objective.restored().limits), None)
        context["alarms"] = inline(partial(plot_alarms, history=history, limit=bound), 3.4, 5.6)
    return context if known is None else context | _pictures(model, known)


def _shapes(model: SavedModel) -> dict[str, Picture]:
    """A chart of each column, by its title. A straight line needs none."""
    form = model.form
    title, sign = ("Points", form.sign) if isinstance(form, Points) else ("Adds to the score", 1)
    pictures = {}
    for shape in shapes_of(model, _MOST_SHAPES):
        if isinstance(form.risk, Linear) and isinstance(shape, NumberShape):
            continue
        name = shape.part if isinstance(shape, CycleShape) else shape.name
        pictures[name] = inline(partial(plot_shape, shape=shape, title=title, sign=sign), 2.3, 3.2)
    return pictures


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
    if known is model.assessment and model.evidence is not None:
        drawings["choice"] = partial(plots.plot_choice, model=model, known=known)
    return {"panels": panels} | {name: inline(draw, 3.7) for name, draw in drawings.items()}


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
