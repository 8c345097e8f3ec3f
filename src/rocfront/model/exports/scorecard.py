"""A scorecard as CSV: a line for each band, with the cut-off beside it."""

import csv
import io
import re
from itertools import chain

from rocfront.core.ground.errors import InputError
from rocfront.core.scores.points import Points
from rocfront.model.formula import card_of
from rocfront.model.saved_model import SavedModel

_FORMULA = re.compile(r"\s*[=@+-]|[\t\r]")


def to_scorecard(model: SavedModel) -> str:
    """A scorecard model's bands, points and cut-offs as CSV text. Any other model is refused."""
    card = model.form
    if not isinstance(card, Points):
        raise InputError("Only a scorecard has bands and points. Fit again with --basis scorecard.")

    cut_offs = _cut_offs(model, card)
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(["column", "band", "above", "up_to", "points", *map(_as_text, cut_offs)])
    for line in chain.from_iterable(card_of(model, card).values()):
        writer.writerow(
            [_as_text(line.column), _as_text(line.band), line.above, line.up_to, line.points, *cut_offs.values()]
        )
    return stream.getvalue()


def _cut_offs(model: SavedModel, card: Points) -> dict[str, float]:
    """Totals, under the headings that say what they decide."""
    cut_offs = {}
    for level, cut in model.cuts():
        suffix = "" if level is None else f": {level}"
        cut_offs[f"flag_above{suffix}"] = cut.upper - card.intercept
        if cut.lower is not None:
            cut_offs[f"clear_up_to{suffix}"] = cut.lower - card.intercept
    return cut_offs


def _as_text(cell: str) -> str:
    """A spreadsheet must not take a user's words for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell
