"""Which columns a rule cannot do without. A gap or a new level there, where training had none, gets no score."""

import numpy as np
import pyarrow as pa

from rocfront.columns.encoding import Encoding, Frame
from rocfront.core.deciding.decision import Decision
from rocfront.core.ground.arrays import Floats, Ints, part_of
from rocfront.core.learning.rows import Sample
from rocfront.core.scores.scorer import Form

_LEAST_SHARE_CHANGED = 0.02
_MOST_ROWS = 20_000
_ROWS_A_SIDE = 500


def strict_encoding(
    encoding: Encoding, score: Form, decision: Decision, sample: Sample, segments: Ints | None, table: Frame
) -> Encoding:
    """The encoding, strict in each column that matters: one whose filling would change 2% of the flags.

    ``sample`` has the fitting rows, which are in ``segments``. ``table`` has every sampled row.
    """
    blank = encoding.parse(dict.fromkeys(encoding.names, pa.nulls(1, pa.string())))
    filled = encoding.transform(blank)[0]
    filled[encoding.gap_features()] = 0

    some = slice(None, None, len(sample) // _MOST_ROWS + 1)
    X = sample.X[some]
    margins = decision.margins(score(X), part_of(segments, some))
    rows, weights = _on_both_sides(margins, sample.frequencies[some])
    effects = score.effects(X[rows], filled, encoding.slices())
    is_flagged = margins[rows] > 0
    changed = weights @ ((margins[rows, None] > effects) != is_flagged[:, None])
    matters = (changed > 0) & (changed >= _LEAST_SHARE_CHANGED * (weights @ is_flagged))

    pairs = zip(encoding.columns, matters, strict=True)
    strict = Encoding([column.strict(table[column.name]) if it_matters else column for column, it_matters in pairs])
    if strict.unfamiliar(blank) or not strict.gap_features():
        return strict

    # Every column that matters had gaps. A row with all of those gaps at once may still be new.
    needing = Encoding(strict.columns, needs_a_value=True)
    return strict if needing.unfamiliar(table) else needing


def _on_both_sides(margins: Floats, frequencies: Floats) -> tuple[Ints, Floats]:
    """Some flagged rows and some others, evenly spaced by score; and weights by which they stand for all."""
    rising = np.argsort(margins)
    rows, weights = [], []
    for side in (rising[margins[rising] <= 0], rising[margins[rising] > 0]):
        stride = len(side) // _ROWS_A_SIDE + 1
        rows.append(side[stride // 2 :: stride])
        weights.append(stride * frequencies[rows[-1]])
    return np.concatenate(rows), np.concatenate(weights)
