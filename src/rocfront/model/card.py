"""A saved scorecard as lines: their counts and weights of evidence, and the card with some points changed."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from msgspec import structs

from rocfront.columns.card_lines import CardLine
from rocfront.core.ground.errors import InputError
from rocfront.core.scores.points import Points
from rocfront.model.saved_model import SavedModel


def scorecard_of(model: SavedModel) -> Points:
    """The model's score, which must be a scorecard."""
    if not isinstance(model.form, Points):
        raise InputError("Only a scorecard has bands and points. Fit again with --basis scorecard.")
    return model.form


def card_of(model: SavedModel, card: Points) -> dict[str, list[CardLine]]:
    """The lines of each column's bands. A column that gives no row any points is left out."""
    columns = zip(model.encoding.columns, model.encoding.slices(), strict=True)
    lines = {column.name: column.card_lines(card, features.start) for column, features in columns}
    return {name: own for name, own in lines.items() if any(line.points or line.up_to is not None for line in own)}


def lines_of(model: SavedModel) -> list[CardLine]:
    """All the lines of a model's scorecard, in order."""
    return list(chain.from_iterable(card_of(model, scorecard_of(model)).values()))


@dataclass(frozen=True)
class BandEvidence:
    """The rows on one line, with its weight of evidence and its information value.

    With ``n`` and ``p`` its shares of all the negatives and of all the positives, ``woe = ln(n / p)`` and
    ``iv = (n - p) woe``. Both are 0 on a line that lacks a class.
    """

    rows: float
    positives: float
    woe: float
    iv: float


def evidence_of(model: SavedModel) -> list[BandEvidence] | None:
    """The evidence for each line of ``lines_of(model)``; None if the model has no counts of rows by line."""
    counts = model.record.card_counts if model.record else None
    if counts is None:
        return None

    found = []
    for negatives, positives in counts.lines:
        n, p = negatives / (counts.totals[0] or 1), positives / (counts.totals[1] or 1)
        woe = math.log(n / p) if n and p else 0.0
        found.append(BandEvidence(negatives + positives, positives, woe, (n - p) * woe + 0.0))
    return found


def against_their_evidence(model: SavedModel) -> list[str]:
    """The numeric columns whose points run opposite to their weights of evidence, by a weighted covariance."""
    card, bands = scorecard_of(model), defaultdict[str, list[tuple[float, float, float]]](list)
    for line, evidence in zip(lines_of(model), evidence_of(model) or (), strict=False):
        if evidence.rows and (line.above, line.up_to) != (None, None):
            bands[line.column].append((card.sign * line.points, -evidence.woe, evidence.rows))

    def covariance(own: list[tuple[float, float, float]]) -> float:
        points, risks, rows = np.array(own).T
        return float(rows @ ((points - np.average(points, weights=rows)) * risks))

    return [name for name, own in bands.items() if covariance(own) < -1e-9]


def with_points(model: SavedModel, points: Sequence[int]) -> SavedModel:
    """A copy of the model with these points on its lines. If any has changed, its rates and guarantee are dropped."""
    card, lines = scorecard_of(model), lines_of(model)
    if list(points) == [line.points for line in lines]:
        return model

    # A line's points are a sum over one band of each of its column's features. Take the simplest lines first, and
    # put each change into a band that no earlier line has fixed.
    table, fixed = [list(own) for own in card.points], set[tuple[int, int]]()
    kinds = [(line, wanted, kind) for line, wanted in zip(lines, points, strict=True) for kind in line.places.tolist()]
    for line, wanted, kind in sorted(kinds, key=lambda each: np.count_nonzero(each[2])):
        bands = list(enumerate(kind, line.first))
        change = card.sign * wanted - sum(table[feature][band] for feature, band in bands)
        free = [band for band in bands if band not in fixed]
        if change and not free:
            raise InputError(f"The points of {line.column!r}, {line.band!r}, follow from its other lines. Fit again.")
        if change:
            feature, band = max(free, key=lambda pair: len(table[pair[0]]))
            table[feature][band] += change
        fixed.update(bands)
    return structs.replace(model, score=structs.replace(card, points=table, anchor=None)).as_edited()
