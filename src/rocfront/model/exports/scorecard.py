"""A scorecard as CSV: a line for each band, with the cut-off beside it."""

from collections.abc import Iterable
from itertools import chain

import pyarrow as pa

from rocfront.core.ground.errors import InputError
from rocfront.core.scores.points import Points
from rocfront.model.exports.export import Export
from rocfront.model.formula import card_of
from rocfront.model.saved_model import SavedModel
from rocfront.tables.csv_cells import escaped


def to_scorecard(model: SavedModel) -> Export:
    """A scorecard model's bands, points and cut-offs as CSV text. Any other model is refused."""
    card = model.form
    if not isinstance(card, Points):
        raise InputError("Only a scorecard has bands and points. Fit again with --basis scorecard.")

    cut_offs = _cut_offs(model, card)
    rows = [_texts(["column", "band", "above", "up_to", "points", *cut_offs])]
    for line in chain.from_iterable(card_of(model, card).values()):
        numbers = [line.above, line.up_to, line.points, *cut_offs.values()]
        rows.append(_texts([line.column, line.band]) + ["" if number is None else str(number) for number in numbers])
    return Export("".join(",".join(row) + "\n" for row in rows))


def _cut_offs(model: SavedModel, card: Points) -> dict[str, float]:
    """Totals, under the headings that say what they decide."""
    cut_offs = {}
    for level, cut in model.cuts():
        suffix = "" if level is None else f": {level}"
        cut_offs[f"flag_above{suffix}"] = cut.upper - card.intercept
        if cut.lower is not None:
            cut_offs[f"clear_up_to{suffix}"] = cut.lower - card.intercept
    return cut_offs


def _texts(cells: Iterable[str]) -> list[str]:
    return escaped(pa.array(cells, pa.string())).to_pylist()
