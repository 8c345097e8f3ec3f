"""A scorecard as CSV: a line for each band, with the cut-off beside it."""

from collections.abc import Iterable
from dataclasses import astuple

import pyarrow as pa

from rocfront.core.scores.points import Points
from rocfront.model.card import evidence_of, lines_of, scorecard_of
from rocfront.model.exports.export import Export
from rocfront.model.saved_model import SavedModel
from rocfront.tables.csv_cells import escaped


def to_scorecard(model: SavedModel) -> Export:
    """A scorecard model's bands, points, cut-offs and evidence as CSV text. Any other model is refused."""
    lines, cut_offs = lines_of(model), _cut_offs(model, scorecard_of(model))
    evidence = evidence_of(model)

    rows = [_texts(["column", "band", "above", "up_to", "points", *cut_offs, "rows", "positives", "woe", "iv"])]
    for place, line in enumerate(lines):
        numbers = [line.above, line.up_to, line.points, *cut_offs.values()]
        cells = ["" if number is None else str(number) for number in numbers]
        cells += [f"{number:.12g}" for number in astuple(evidence[place])] if evidence else [""] * 4
        rows.append(_texts([line.column, line.band]) + cells)
    return Export("".join(",".join(row) + "\n" for row in rows))


def _cut_offs(model: SavedModel, card: Points) -> dict[str, float]:
    """The cut-offs as totals of points, under headings that say what each decides."""
    flagging, clearing = ("flag_below", "clear_from") if card.is_lenders else ("flag_above", "clear_up_to")
    cut_offs = {}
    for level, cut in model.cuts():
        suffix = "" if level is None else f": {level}"
        cut_offs[f"{flagging}{suffix}"] = card.sign * (cut.upper - card.intercept)
        if cut.lower is not None:
            cut_offs[f"{clearing}{suffix}"] = card.sign * (cut.lower - card.intercept)
    return cut_offs


def _texts(cells: Iterable[str]) -> list[str]:
    return escaped(pa.array(cells, pa.string())).to_pylist()
