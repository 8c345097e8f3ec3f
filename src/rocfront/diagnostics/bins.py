"""Bins of a score that are fine enough to choose any threshold from, and coarse enough to reveal no row."""

from dataclasses import dataclass

import numpy as np

from rocfront.core.ground.arrays import ROUNDING, Floats, Ints
from rocfront.core.ground.quantiles import MIN_ROWS_TO_DISCLOSE
from rocfront.core.ground.wording import roundest
from rocfront.core.measuring.cases import POSITIVE, ScoredCases
from rocfront.model.evidence import LABELS

# With this many, a bin near a cap of 5% holds about a thirtieth of the errors that the cap allows.
_MOST_BINS, _LEAST_OF_THE_MOST, _MOST_CELLS = 600, 100, 20_000
# As a share of the scores' spread: an edge stands only between scores that are further apart than this.
_LEAST_GAP = 1e-6
# Limits lie in the tails of a class, so the bins are spaced evenly in this power of each tail's share.
_TAIL_POWER = 1 / 3


@dataclass(frozen=True, eq=False)
class Bins:
    """Rising edges, of which the outer two are beyond every score; and how many segments the rows are in."""

    edges: Floats
    segments: int

    @classmethod
    def of(cls, rows: ScoredCases, segments: int, thresholds: list[float]) -> "Bins":
        """Bins that each hold five or more of the ``rows``, with some ``thresholds`` among their edges."""
        order = np.argsort(rows.scores)
        rising, codes = rows.scores[order], rows.codes[order]
        spread = float(np.median(np.abs(rising - np.median(rising))) or np.ptp(rising) or 1.0)
        least_gap = np.maximum(_LEAST_GAP * spread, 4 * ROUNDING * np.abs(rising[1:]))
        gaps = np.flatnonzero(np.diff(rising) > least_gap) + 1  # Each is the number of rows below it.

        most = int(np.clip(_MOST_CELLS // (segments + 1), _LEAST_OF_THE_MOST, _MOST_BINS))
        fixed = dict(zip(np.searchsorted(rising, thresholds, side="right").tolist(), thresholds, strict=True))
        below = _apart(_spaced(gaps, codes, most), np.array([0, *fixed, len(rising)]))
        lower, upper = rising[below - 1], rising[below]
        inner = list(map(roundest, ((lower + upper) / 2).tolist(), ((upper - lower) / 4).tolist()))

        reach = float(np.ptp(np.append(rising, thresholds))) or 1.0
        outer = [roundest(end, reach) for end in (rising[0] - 3 * reach, rising[-1] + 3 * reach)]
        return cls(np.unique([*outer, *inner, *thresholds]), segments)

    def counts(self, rows: ScoredCases) -> Floats:
        """The weighted rows by ``[segment, label, bin]``. The last segment has the rows that are in none."""
        bins, tables = len(self.edges) - 1, self.segments + 1
        segment = 0 if rows.segments is None else rows.segments % tables
        cells = (segment * LABELS + rows.codes.astype(np.intp)) * bins + np.searchsorted(self.edges[1:-1], rows.scores)
        return np.bincount(cells, rows.weights, tables * LABELS * bins).astype(float).reshape(tables, LABELS, bins)


def _spaced(gaps: Ints, codes: Ints, most: int) -> Ints:
    """About ``most`` of the gaps, which are closer together in the tails. A block of ties keeps both its ends."""
    if len(gaps) <= most:
        return gaps
    position = np.zeros(len(gaps))
    for members in (codes == POSITIVE, codes != POSITIVE):
        share = np.cumsum(members)[gaps - 1] / max(members.sum(), 1)
        position += share**_TAIL_POWER - (1 - share) ** _TAIL_POWER

    steps = np.floor((position - position[0]) / np.ptp(position) * most)
    crossed = np.flatnonzero(np.diff(steps))
    before_a_block = crossed[np.diff(steps)[crossed] > 1]
    return gaps[np.unique(np.concatenate([[0], crossed + 1, before_a_block]))]


def _apart(gaps: Ints, fixed: Ints) -> Ints:
    """Those of the rising gaps that leave enough rows between each other, and between themselves and the ``fixed``."""
    is_clear = np.abs(gaps[:, None] - fixed).min(axis=1) >= MIN_ROWS_TO_DISCLOSE
    kept = [0]
    for gap in gaps[is_clear].tolist():
        if gap - kept[-1] >= MIN_ROWS_TO_DISCLOSE:
            kept.append(gap)
    return np.array(kept[1:], np.intp)
