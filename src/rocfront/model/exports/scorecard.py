"""A scorecard as CSV: a line for each band, with the cut-off beside it."""

import csv
import io
import re

from rocfront.core.decisions.decision import Band, PerSegment
from rocfront.core.ground.errors import InputError
from rocfront.core.scores.points import Points
from rocfront.model.card import card_lines
from rocfront.model.schema import SavedModel

_FORMULA = re.compile(r"\s*[=@+-]|[\t\r]")


def to_scorecard(model: SavedModel) -> str:
    card = model.form
    if not isinstance(card, Points):
        raise InputError("Only a scorecard has bands and points. Fit again with --basis scorecard.")

    cut_offs = _cut_offs(model, card)
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(["column", "band", "above", "up_to", "points", *map(_as_text, cut_offs)])
    for line in card_lines(model, card):
        writer.writerow(
            [_as_text(line.column), _as_text(line.band), line.above, line.up_to, line.points, *cut_offs.values()]
        )
    return stream.getvalue()


def _cut_offs(model: SavedModel, card: Points) -> dict[str, float]:
    """Totals, under the headings that say what they decide."""
    decision = model.decision
    if isinstance(decision, PerSegment) and model.per is not None:
        names = [f"flag_above: {level}" for level in (*model.per.levels, "any other")]
        values = [*decision.thresholds, decision.otherwise]
    elif isinstance(decision, Band):
        names, values = ["flag_above", "clear_up_to"], [decision.upper, decision.lower]
    else:
        names, values = ["flag_above"], [decision.threshold or 0.0]
    return {name: value - card.intercept for name, value in zip(names, values, strict=True)}


def _as_text(cell: str) -> str:
    """A spreadsheet must not take a user's words for a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell
