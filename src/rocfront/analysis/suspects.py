"""Columns and weights that would mislead a fit, or the figures stated about it."""

import re
import shlex
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.wording import plural
from rocfront.core.learning.repeats import row_hashes
from rocfront.tables.frame import Frame, Levels, take
from rocfront.tables.names import level_key, listed

_SOME_ROWS = 5000
_CLEAR_Z = 3.0
# Values are far off when the gap to the others is this many times the others' whole range. A code such as -9999
# need not be so far.
_FAR, _FAR_FOR_A_CODE = 20, 3
_MOST_FAR_VALUES = 10


def leaks(frame: Frame, codes: Array) -> list[str]:
    """Warn of each column that tells the classes apart by itself, all but perfectly."""
    if np.bincount(codes).min() < 10:
        return []
    some = slice(None, None, len(codes) // _SOME_ROWS + 1)
    if len(np.unique(codes[some])) < 2:
        some = slice(None)
    leaking = [name for name, column in take(frame, some).items() if _gives_away(column, codes[some])]
    return [
        f"The column {name!r} all but gives the label away. If it will not be known when the decision is made, "
        "leave it out with --ignore."
        for name in leaking[:10]
    ]


def _gives_away(column: Floats | Levels, codes: Array) -> bool:
    if isinstance(column, Levels) and 5 * len(column.keys) > len(column):
        return False
    cells = column.codes + 1 if isinstance(column, Levels) else np.isnan(column).astype(int)
    scores = []
    if cells.any():  # Each level, or the presence of a number, scores as its share of positives.
        shares = np.bincount(cells, codes) / np.maximum(np.bincount(cells), 1)
        scores.append(shares[cells])
    if not isinstance(column, Levels) and not cells.all():
        scores.append(np.where(cells, np.nanmedian(column), column) if cells.any() else column)
    return any(abs(_auc(score, codes) - 0.5) > 0.495 for score in scores)


def _auc(scores: Floats, codes: Array) -> float:
    negatives, positives = np.sort(scores[codes == 0]), scores[codes == 1]
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(beaten.mean() / (2 * len(negatives)))


def merged_cases(columns: Mapping[str, Any], codes: Array) -> list[str]:
    """Warn where spellings that count as one level have different outcomes, as the genotypes AA and Aa do."""
    warnings = []
    for name, cells in columns.items():
        written, merged = Levels.of(cells, cased=True), Levels.of(cells)
        if len(written.keys) == len(merged.keys):
            continue
        level, spelling = merged.codes + 1, written.codes + 1
        shares = (np.bincount(level, codes) / np.maximum(np.bincount(level), 1))[level]
        excess = np.abs(np.bincount(spelling, codes - shares))
        z = excess / np.sqrt(np.bincount(spelling, shares * (1 - shares)) + 1)
        if z.max() > _CLEAR_Z:
            key = level_key(written.spellings[int(z.argmax()) - 1])
            alike = [spelt for spelt in written.spellings if level_key(spelt) == key]
            warnings.append(
                f"In {name!r}, {listed(alike)} count as one level, but their outcomes differ. "
                f"To keep them apart, pass --keep-case {shlex.quote(name)}."
            )
    return warnings


def far_values(frame: Frame, logs: Collection[str] = ()) -> list[str]:
    """Warn of values so far from the rest of their column that a straight line through it sees nothing else."""
    warnings = []
    for name, column in frame.items():
        if isinstance(column, Levels) or name in logs:
            continue
        distinct = np.unique(column[~np.isnan(column)])
        far = [*_far_top(distinct), *-_far_top(-distinct[::-1])]
        if not far:
            continue

        named = sorted(far, key=abs, reverse=True)[:2]
        values = " and ".join(f"{value:.15g}" for value in named) + (" and the like" if far[2:] else "")
        rows = plural(int(np.count_nonzero(np.isin(column, far))), "row")
        codes = " ".join(f"--na {shlex.quote(f'{name}={value:.15g}')}" for value in named)
        warnings.append(
            f"The column {name!r} has {values} in {rows}, far from its other values, which a linear rule "
            f"then barely uses. For a code or a slip, pass {codes}; for a real value, --basis spline."
        )
    return warnings[:10]


def _far_top(distinct: Floats) -> Floats:
    """Of some rising values, the few at the top that lie far above the rest."""
    ends = min((len(distinct) - 1) // 2, _MOST_FAR_VALUES)
    if ends < 1:
        return distinct[:0]

    # Far values at the other end must not hide these.
    middle = distinct[ends : len(distinct) - ends]
    reach = _FAR * max(middle[-1] - middle[0], np.diff(distinct).min())
    bottom = distinct[np.searchsorted(distinct, middle[0] - reach)]
    is_code = re.fullmatch(r"-?9{2,}[789]?", f"{distinct[-1]:.15g}") is not None
    least_rest = 2 if is_code else 4
    for first in range(max(len(distinct) - ends, least_rest), len(distinct)):
        gap, spread = distinct[first] - distinct[first - 1], distinct[first - 1] - bottom
        if 0 < (_FAR_FOR_A_CODE if is_code else _FAR) * spread < gap:
            return distinct[first:]
    return distinct[:0]


def are_counts(weights: Floats, X: Array, codes: Array) -> bool:
    """Whether weights look like numbers of rows. Lines that each stood for many would occur with both labels."""
    if (weights != weights.round()).any():
        return False
    if np.median(weights) <= 10:
        return True
    hashes = row_hashes(X)
    return bool(np.isin(hashes[codes == 1], hashes[codes == 0]).mean() > 0.1)


def not_counts_warning(name: str) -> str:
    return (
        f"--weight counts rows, and {name!r} looks like amounts or survey weights. The fit treats each line as that "
        "many rows; the rates shown are shares of the total weight, with intervals for the lines that there are. "
        "To make errors cost unequally, use --cost-fp and --cost-fn."
    )
