"""Plots as files and as inline SVG."""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_SIGNED = {"Creator": "Drawn by rocfront"}


@dataclass(frozen=True)
class Picture:
    """An SVG, and what a script needs to put a marker on it."""

    svg: Markup
    frame: dict[str, Any]


@contextmanager
def _our_settings() -> Iterator[None]:
    """A report looks the same whatever style the user has set for their own plots."""
    ours = {"svg.fonttype": "none", "svg.hashsalt": "rocfront"}
    with style.context(["default", ours]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A browser draws the text, in its own fonts.
        yield


@_our_settings()
def inline(draw: Callable[[Axes], Axes], height: float = 3.9, width: float = 4.7) -> Picture:
    """Draw a plot as SVG to embed in an HTML page. The height and the width are in inches."""
    figure, stream = Figure(figsize=(width, height), layout="constrained"), io.StringIO()
    ax = draw(figure.add_subplot())
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(stream, format="svg", metadata=no_metadata, transparent=True)
    svg = stream.getvalue()
    # Several figures share a page, so their groups must not share ids. HTML needs no namespaces.
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :])
    return Picture(Markup(svg), {"box": ax.get_position().bounds, "x": ax.get_xlim(), "y": ax.get_ylim()})


@_our_settings()
def side_by_side(title: str, draw: Callable[..., Axes], image_format: str = "png") -> bytes:
    """An image file's bytes, with the whole plot on the left and a zoomed view on the right."""
    figure, stream = Figure(figsize=(10, 4.4), layout="constrained"), io.BytesIO()
    whole, close = figure.subplots(1, 2)
    draw(whole)
    draw(close, zoom=True).set_ylabel("")
    figure.suptitle(title, parse_math=False)
    figure.savefig(stream, format=image_format, dpi=110, metadata=_SIGNED)
    return stream.getvalue()


@_our_settings()
def sheet(drawings: Sequence[Callable[[Axes], Axes]], image_format: str) -> bytes:
    """An image file's bytes, with some plots two abreast, at a resolution that is fit for print."""
    across = min(len(drawings), 2)
    down = math.ceil(len(drawings) / across)
    figure, stream = Figure(figsize=(5 * across, 4.2 * down), layout="constrained"), io.BytesIO()
    for place, draw in enumerate(drawings, 1):
        draw(figure.add_subplot(down, across, place))
    figure.savefig(stream, format=image_format, dpi=300 // across, metadata=_SIGNED)
    return stream.getvalue()
