"""Binning for a scorecard: where each column may have steps, and which way each may go. Its limits are heuristic."""

from dataclasses import dataclass, replace

import numpy as np

from rocfront.core.ground.arrays import CONSTANT, Bools, Floats, Ints
from rocfront.core.ground.quantiles import capped_cumulative_weight
from rocfront.core.ground.wording import roundest
from rocfront.core.splitting.feature_layout import FeatureLayout
from rocfront.core.splitting.rows import Sample

_BANDS = 20
# An edge may move this share of a column's values, to reach a round number.
_REACH = 0.005
# A level's rate is pulled this many rows towards the table's before the levels are put in order.
_PRIOR_ROWS = 30
# The chi-square by which a peak or a valley must beat the best steady rise or fall.
_CLEAR_TURN = 15.0
# In log-odds. A lower step is not worth a line.
_LEAST_RISE = 0.05


@dataclass(frozen=True, eq=False)
class Ladder:
    """One column's ordered bins, or rungs. Step ``i`` lies between rung ``i`` and the next."""

    features: list[int]
    rung: Ints
    """The index of each row's rung."""
    shares: Floats
    """Each rung's share of all the rows. A row with a missing or special value counts in none."""
    signs: Ints
    """For each step: 1 if the risk may only rise there, -1 if it may only fall, and otherwise 0."""
    edges: Floats | None = None
    """For a number: the top of each rung but the last."""
    order: Ints | None = None
    """For indicators: the rung of a row with none of them set, and then that of each."""
    least: float = 0.0
    """The least share of the rows between two steps that are used."""
    is_given: bool = False
    """Whether every step is to be shown, even if it is flat."""
    is_nominal: bool = False
    """Whether the order of the rungs means nothing, so that each step may go either way."""

    @property
    def steps(self) -> Bools:
        """For each row, the steps that it is above."""
        return self.rung[:, None] > np.arange(len(self.signs))

    @property
    def open_steps(self) -> Bools:
        """The steps that have enough rows on either side."""
        below = np.cumsum(self.shares)[:-1]
        return np.minimum(below, self.shares.sum() - below) >= self.least

    def spaced(self, rises: Floats) -> Bools:
        """The steps with a large enough rise, dropping the smaller step beside any band that has too few rows."""
        used, below = np.flatnonzero(np.abs(rises) > _LEAST_RISE), np.cumsum(self.shares)
        while len(used) > 1 and (bands := np.diff(below[used])).min() < self.least:
            pair = bands.argmin() + np.arange(2)
            used = np.delete(used, pair[np.abs(rises[used[pair]]).argmin()])
        return np.isin(np.arange(len(rises)), used)

    def directed(self, rises: Floats, residuals: Floats, curvatures: Floats) -> "Ladder":
        """A monotone copy, unless the effect clearly has a peak or a valley when adjusted for the other columns.

        The arguments come from an unconstrained fit: its ``rises``, and each row's two derivatives of the loss.
        """
        if self.edges is None or self.signs.any() or self.is_nominal:
            return self

        # Each rung's own best height, by one Newton step, and its precision.
        precisions = np.bincount(self.rung, curvatures, len(self.shares)).astype(float) + 1e-9
        heights = np.append(0.0, np.cumsum(rises)) + np.bincount(self.rung, residuals, len(self.shares)) / precisions
        return replace(self, signs=_directions(heights, precisions))


def _directions(heights: Floats, precisions: Floats) -> Ints:
    """Each step's sign, by isotonic regression: one direction throughout, or one turn if that fits clearly better."""
    from scipy.optimize import isotonic_regression  # Slow to import, and every command imports this module.

    def misfit(some: slice, sign: int) -> float:
        """The chi-square of the best heights that only rise, or only fall, over some rungs."""
        fitted = isotonic_regression(heights[some], weights=precisions[some], increasing=sign > 0).x
        return float(precisions[some] @ np.square(heights[some] - fitted))

    steps = np.arange(len(heights) - 1)
    steady = {sign: misfit(slice(None), sign) for sign in (1, -1)}
    turning = {
        (sign, step): misfit(slice(step + 1), sign) + misfit(slice(step + 1, None), -sign)
        for sign in (1, -1)
        for step in steps.tolist()
    }
    if not turning or min(steady.values()) - min(turning.values()) < _CLEAR_TURN:
        return np.full(len(steps), min(steady, key=steady.__getitem__))

    sign, turn = min(turning, key=turning.__getitem__)
    return sign * np.sign(turn - steps)  # The step between the two runs is free.


def ladders_of(rows: Sample, layout: FeatureLayout, shares: Floats, least: float) -> list[Ladder]:
    """A ladder for each number, set of levels, and missing or special value. ``shares`` are the rows' weights."""
    uses = np.array(layout.on_card or ["bands"] * len(layout.signs))
    ladders = []
    for column in layout.columns:
        features = np.arange(column.start, column.stop)
        levels, apart = (features[uses[column] == use].tolist() for use in ("level", "apart"))
        numbers = features[np.isin(uses[column], ("bands", "groups"))].tolist()
        is_banded = rows.X[:, apart].sum(axis=1) == 0
        is_banded |= not is_banded.any()

        for feature in numbers:
            given = layout.edges.get(feature)
            edges = _edges(rows[is_banded], feature, shares[is_banded], least) if given is None else np.array(given)
            ladder = _ladder([feature], np.searchsorted(edges, rows.X[:, feature]), len(edges), shares * is_banded)
            ladder = replace(
                ladder,
                signs=np.full(len(edges), layout.signs[feature]),
                edges=edges,
                is_nominal=uses[feature] == "groups",
            )
            ladders.append(replace(ladder, least=least) if given is None else replace(ladder, is_given=True))
        if levels:
            ladders.append(replace(_levels(rows, levels, shares * is_banded), least=least))
        for feature in apart:
            ladder = _ladder([feature], rows.X[:, feature].astype(int), 1, shares)
            ladders.append(replace(ladder, order=np.arange(2)))
    return ladders


def _ladder(features: list[int], rung: Ints, steps: int, shares: Floats) -> Ladder:
    return Ladder(features, rung, np.bincount(rung, shares, steps + 1).astype(float), np.zeros(steps, int))


def _edges(rows: Sample, feature: int, shares: Floats, least: float) -> Floats:
    """Round numbers near a column's quantiles, and near the ends of the smallest outer bands that are allowed."""
    values, place = np.unique(rows.X[:, feature].astype(np.float64), return_inverse=True)
    if values[-1] - values[0] <= CONSTANT * abs(values[0]):
        return np.empty(0)

    tops = np.arange(len(values))
    if len(values) > _BANDS:
        # Each class counts equally, so that a rare one has bands where it lies.
        evened = capped_cumulative_weight(np.bincount(place, rows.frequencies / rows.counts[rows.codes]), _BANDS)
        tops = np.searchsorted(evened, evened[-1] * np.arange(1, _BANDS) / _BANDS)
        below, outer = np.cumsum(np.bincount(place, shares)), least + _REACH
        tops = np.append(tops, np.searchsorted(below, [outer, below[-1] - outer]) - [0, 1])
    return np.unique([_edge(values, top) for top in tops.tolist() if 0 <= top < len(values) - 1])


def _edge(values: Floats, top: int) -> float:
    """A round number near the top of a band.

    Between consecutive integers it is the lower. Otherwise it avoids the values, so that rounding moves no row across
    it.
    """
    low, high = float(values[top]), float(values[top + 1])
    if low.is_integer() and high - low == 1:
        return low

    reach = int(_REACH * len(values))
    nearby = values[min(top + 1 + reach, len(values) - 1)] - values[max(top - reach, 0)]
    edge = roundest((low + high) / 2, 0.4 * nearby)
    if edge.is_integer() or edge not in values:
        return edge
    above = values[min(int(np.searchsorted(values, edge)) + 1, len(values) - 1)]
    return roundest((edge + above) / 2, (above - edge) / 4)


def _levels(rows: Sample, features: list[int], shares: Floats) -> Ladder:
    """Levels in order of their share of positives, so that a missing step merges two neighbours."""
    count = len(features) + 1
    level = (rows.X[:, features] @ np.arange(1, count)).astype(int)
    weights = rows.frequencies * (shares > 0)
    positives = np.bincount(level, weights * rows.codes, count) + _PRIOR_ROWS * rows.prevalence
    rates = positives / (np.bincount(level, weights, count) + _PRIOR_ROWS)

    order = np.argsort(np.argsort(rates, kind="stable"))
    return replace(_ladder(features, order[level], count - 1, shares), signs=np.ones(count - 1, int), order=order)
