"""A scorecard and a table: the rows on each of its lines, and its points as someone has edited them."""

import operator
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs

from rocfront.columns.card_lines import CardLine
from rocfront.columns.encoding import Encoding
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import UNLABELLED
from rocfront.core.scores.points import Points
from rocfront.dataset.cases import CaseReader
from rocfront.dataset.runner import Runner
from rocfront.model.card import against_their_evidence, lines_of
from rocfront.model.fit_record import CardCounts
from rocfront.model.saved_model import Labels, SavedModel
from rocfront.tables.numbers import as_floats
from rocfront.tables.options import ReadOptions
from rocfront.tables.table import Batch, ColumnQuery, open_table

_MOST_POINTS = 1e9
_AGAINST = "points-against-evidence"


def with_counted_lines(runner: Runner, model: SavedModel, reader: CaseReader) -> SavedModel:
    """A scorecard with the count of the table's labelled rows on each line. Any other model is left as it is."""
    if not isinstance(model.form, Points) or model.record is None or reader.plan.target is None:
        return model

    job = partial(_counts, model.encoding, model.form, lines_of(model), reader, model.labels)
    request = model.encoding.request(reader.plan.as_text).with_columns_of(ColumnQuery(tuple(reader.plan.reserved)))
    totals, *lines = map(tuple, runner.fold(request, job, operator.add, "Counting").tolist())
    record = structs.replace(model.record, card_counts=CardCounts(totals, lines))

    columns = against_their_evidence(structs.replace(model, record=record))
    notes = [note for note in record.notes if note.code != _AGAINST]
    notes += [Finding(_AGAINST, {"columns": columns}, "note")] if columns else []
    return structs.replace(model, record=structs.replace(record, notes=notes))


def _counts(
    encoding: Encoding, card: Points, lines: list[CardLine], reader: CaseReader, labels: Labels, batch: Batch
) -> Floats:
    """The negatives and positives in all, and then on each line. A row that no line fits is in neither."""
    cases, _ = reader.read(batch, reader.codes(batch, labels))
    frame = encoding.parse(batch)
    is_unfamiliar = np.any([np.zeros(len(batch), bool), *encoding.unfamiliar(frame).values()], axis=0)
    weights = cases.frequencies * (reader.usable(batch) & ~is_unfamiliar)

    places = card.places(encoding.transform(frame))
    members = [weights, *(weights * line.holds(places) for line in lines)]
    return np.array([np.bincount(cases.codes, own, UNLABELLED)[:UNLABELLED] for own in members])


def edited_points(model: SavedModel, card: Any) -> list[int]:
    """The points of each of a model's lines, from its exported card: a file or a table."""
    lines = {_key(line.column, line.band): line for line in lines_of(model)}
    given = defaultdict[tuple[str, ...], list[int]](list)
    for column, band, points, *edges in _rows_of(card):
        line = lines.get(_key(column, band))
        if line is None or _has_moved(line, edges):
            raise InputError(
                f"The card's line {column!r}, {band!r}, is not the model's. Only points can be edited. "
                "If a spreadsheet has changed the band, import that column as text. For other edges, fit with --bands."
            )
        if not (points.is_integer() and abs(points) < _MOST_POINTS):
            raise InputError(f"The points of {column!r}, {band!r}, must be a whole number.")
        given[_key(column, band)].append(int(points))

    for key, line in lines.items():
        if len(given[key]) != 1:
            raise InputError(
                f"The card must have the line {line.column!r}, {line.band!r}, once. "
                "To take a column out, give all its lines 0 points."
            )
    return [given[key][0] for key in lines]


def _rows_of(card: Any) -> list[tuple[Any, ...]]:
    """Each line's column, band and points; and its edges, if the card still has those."""
    rows: list[tuple[Any, ...]] = []
    with open_table(card, ReadOptions(), ("column", "band", "points")) as table:
        has_edges = None not in map(table.lookup.get, ("above", "up_to"))
        numeric = ("points", "above", "up_to") if has_edges else ("points",)
        for batch in table.batches(ColumnQuery(numeric, verbatim=("column", "band"))):
            numbers = (as_floats(batch[name])[0].tolist() for name in numeric)
            rows += zip(batch["=column"].to_pylist(), batch["=band"].to_pylist(), *numbers, strict=True)
    return rows


def _has_moved(line: CardLine, edges: list[float]) -> bool:
    own = np.array([line.above, line.up_to], float)
    return bool(edges) and not np.allclose(edges, own, rtol=1e-9, atol=0, equal_nan=True)


def _key(*cells: str | None) -> tuple[str, ...]:
    """A spreadsheet may keep or drop the apostrophe that guards a formula, and respell a number or a truth."""
    texts = (" ".join((cell or "").split()).removeprefix("'") for cell in cells)
    return tuple(text.lower() if text.lower() in ("true", "false") else text.removesuffix(".0") for text in texts)
