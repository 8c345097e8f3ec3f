"""Reports and pictures as bytes. matplotlib and jinja2 are slow to import, so they load only when one is made."""

import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from rocfront.core.ground.errors import InputError
from rocfront.jobs.compare import Comparison
from rocfront.jobs.evaluate import Evaluation
from rocfront.jobs.markers import MarkerStudy
from rocfront.model.assessment import Assessment
from rocfront.model.saved_model import SavedModel

_EVALUATION_FIGURES = ["curve", "scores", "calibration", "benefit"]


def model_page(model: SavedModel, file: Path | None = None) -> bytes:
    """A fitted model's HTML report, as UTF-8. ``file`` is where the model is saved."""
    _load_matplotlib()
    from rocfront.report.html import model_html

    return model_html(model, file.name if file else None).encode()


def evaluation_page(model: SavedModel, evaluation: Evaluation, file: Path | None = None) -> bytes:
    """An evaluation's HTML report, as UTF-8."""
    _load_matplotlib()
    from rocfront.report.html import evaluation_html

    return evaluation_html(model, evaluation, file.name if file else None).encode()


def comparison_page(comparison: Comparison) -> bytes:
    """A comparison's HTML report, as UTF-8."""
    _load_matplotlib()
    from rocfront.report.html import comparison_html

    return comparison_html(comparison).encode()


def markers_page(study: MarkerStudy) -> bytes:
    """A marker study's HTML report, as UTF-8."""
    _load_matplotlib()
    from rocfront.report.html import markers_html

    return markers_html(study).encode()


def recorded_assessment(model: SavedModel) -> Assessment:
    """The assessment that was saved with a model. A model without one is refused."""
    if model.record is None or model.record.assessment is None:
        raise InputError("This model holds no scores to draw. Evaluate it on labelled rows, and plot that.")
    return model.record.assessment


def model_image(model: SavedModel, title: str) -> bytes:
    """A PNG of the model's ROC curve, whole and close up."""
    _load_matplotlib()
    from rocfront.report.figures import side_by_side
    from rocfront.report.plots import plot_tradeoff

    return side_by_side(title, partial(plot_tradeoff, model=model, known=recorded_assessment(model)))


def comparison_image(comparison: Comparison, image_format: str) -> bytes:
    """An image of the compared methods' ROC curves, whole and close up, as "png", "svg" or "pdf"."""
    _load_matplotlib()
    from rocfront.report.figures import side_by_side
    from rocfront.report.plots import plot_comparison

    title = f'Flagging "{comparison.positive}": rules from {comparison.splits} splits, on their test rows'
    return side_by_side(title, partial(plot_comparison, comparison=comparison), image_format)


def markers_image(study: MarkerStudy, image_format: str) -> bytes:
    """An image of the best markers' ROC curves, whole and close up."""
    _load_matplotlib()
    from rocfront.report.figures import side_by_side
    from rocfront.report.plots import plot_markers

    title = f'{study.reading.target}: "{study.positive}" against "{study.negative}"'
    return side_by_side(title, partial(plot_markers, study=study), image_format)


def evaluation_images(model: SavedModel, evaluation: Evaluation, path: Path) -> dict[Path, bytes]:
    """An evaluation's figures: all together at ``path``, and each in a file beside it, such as ``name-curve.png``."""
    _load_matplotlib()
    from rocfront.report.figures import sheet
    from rocfront.report.period_plots import period_drawings
    from rocfront.report.plots import drawings

    available = drawings(model, evaluation.assessment) if evaluation.assessment else {}
    chosen = {kind: available[kind] for kind in _EVALUATION_FIGURES if kind in available}
    over_time = period_drawings(model, evaluation).values()
    chosen |= dict(zip(["periods"], over_time, strict=False))
    if not chosen:
        raise InputError("--plot takes labelled rows of both classes, or periods by --time. These rows have neither.")

    images = {path: sheet(list(chosen.values()), format_of(path))}
    for kind, draw in chosen.items():
        images[path.with_stem(f"{path.stem}-{kind}")] = sheet([draw], format_of(path))
    return images


def format_of(path: Path | None) -> str:
    """The image format that a file name's suffix asks for. The default is PNG."""
    suffix = path.suffix.lower() if path else ".png"
    if suffix not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot takes a name that ends in .png, .svg or .pdf; got {path}.")
    return suffix[1:]


def _load_matplotlib() -> None:
    """Import matplotlib even if ``MPLBACKEND`` names a backend that is not installed, which a report does not need."""
    if "matplotlib" in sys.modules or not os.environ.get("MPLBACKEND"):
        return

    # A shell that a notebook started inherits its backend. An invalid one fails the import, so it is set afterwards.
    backend = os.environ.pop("MPLBACKEND")
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = backend
