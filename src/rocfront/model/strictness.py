"""Finding the columns in which a cell that is unlike any in training leaves a row without a score."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from msgspec import structs

from rocfront.columns.column import Cells, Column
from rocfront.columns.encoding import Encoding, Frame, take
from rocfront.core.deciding.decision import Decision
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.measuring.cases import Cases
from rocfront.core.scores.scorer import Form

_LEAST_SHARE_CHANGED = 0.02
_MOST_ROWS = 20_000
_ROWS_A_SIDE = 500


def strict_encoding(
    encoding: Encoding,
    score: Form,
    decision: Decision,
    frame: Frame,
    cases: Cases,
    table: Frame,
    bounded: Callable[[Column, Cells], Column] | None = None,
) -> Encoding:
    """Make the encoding strict in each important column: one whose imputation would change 2% of the flags.

    The 2% is a heuristic. ``frame`` and ``cases`` are the training rows, and ``table`` has every sampled row.
    ``bounded`` limits the values that a column scores. It is applied to every column that the score depends on, since
    a far value can outweigh all the others even in a column that hardly matters.
    """
    blank = encoding.parse(dict.fromkeys(encoding.names, pa.nulls(1, pa.string())))
    filled = encoding.transform(blank)[0]
    filled[encoding.missing_indicators()] = 0

    some = np.arange(0, len(cases), len(cases) // _MOST_ROWS + 1)
    X = encoding.transform(take(frame, some))
    margins = decision.margins(score(X), cases[some].segments)
    rows, weights = _on_both_sides(margins, cases[some].frequencies)
    effects = encoding.effects(score, take(frame, some[rows]), X[rows], filled)
    is_flagged = margins[rows] > 0
    changed = weights @ ((margins[rows, None] > effects) != is_flagged[:, None])
    matters = (changed > 0) & (changed >= _LEAST_SHARE_CHANGED * (weights @ is_flagged))

    pairs = zip(encoding.columns, matters, strict=True)
    columns = [column.strict(table[column.name]) if is_needed else column for column, is_needed in pairs]
    if bounded is not None:
        for place in np.flatnonzero(effects.any(axis=0)):
            columns[place] = bounded(columns[place], table[columns[place].name])
    strict = structs.replace(encoding, columns=columns)
    if strict.unfamiliar(blank) or not strict.missing_indicators():
        return strict

    # Each important column had missing values in training, but a row that lacks them all may still be new.
    needing = structs.replace(strict, needs_a_value=True)
    return strict if needing.unfamiliar(table) else needing


def _on_both_sides(margins: Floats, frequencies: Floats) -> tuple[Ints, Floats]:
    """A systematic sample by score of the flagged rows and of the others: its indices, and its sampling weights."""
    rising = np.argsort(margins)
    rows, weights = [], []
    for side in (rising[margins[rising] <= 0], rising[margins[rising] > 0]):
        stride = len(side) // _ROWS_A_SIDE + 1
        rows.append(side[stride // 2 :: stride])
        weights.append(stride * frequencies[rows[-1]])
    return np.concatenate(rows), np.concatenate(weights)
