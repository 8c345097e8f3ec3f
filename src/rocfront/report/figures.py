"""Plots as files and as inline SVG."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Where the axes lie within an inline figure: left, bottom, width, height.
_BOX = (0.155, 0.135, 0.8, 0.845)


@dataclass(frozen=True)
class Picture:
    """An SVG, and what a script needs to put a marker on it."""

    svg: Markup
    frame: dict[str, Any]


def inline(draw: Callable[[Axes], Axes], height: float = 3.9) -> Picture:
    figure, stream = Figure(figsize=(4.7, height)), io.StringIO()
    ax = draw(figure.add_axes(_BOX))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rocfront"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, in its own fonts.
        figure.savefig(
            stream, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")), transparent=True
        )
    svg = stream.getvalue()
    # Several figures share a page, so their groups must not share ids. HTML needs no namespaces.
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :])
    return Picture(Markup(svg), {"box": _BOX, "x": ax.get_xlim(), "y": ax.get_ylim()})


def side_by_side(title: str, draw: Callable[..., Axes], image_format: str = "png") -> bytes:
    """The whole plot, and beside it a close view."""
    figure, stream = Figure(figsize=(10, 4.4), layout="constrained"), io.BytesIO()
    whole, close = figure.subplots(1, 2)
    draw(whole)
    draw(close, zoom=True).set_ylabel("")
    figure.suptitle(title, parse_math=False)
    figure.savefig(stream, format=image_format, dpi=110)
    return stream.getvalue()
