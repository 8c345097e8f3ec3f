"""Alarms and incidents in a record of readings.

An alarm is a flagged row with no flagged row within the hold-off before it, in its series. It is false if its row is a
negative. An incident is a run of positive rows with no break in time, and is caught if any of them is flagged.
"""

from dataclasses import dataclass, replace

import numpy as np

from rocfront.core.deciding.limit import TIME_SLACK
from rocfront.core.ground.arrays import Bools, Floats, Ints
from rocfront.core.ground.keys import Keys
from rocfront.core.ground.quantiles import quantile_bins
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED, ScoredCases
from rocfront.core.measuring.sampling import without_breaks

# A step is a break if it is over twice the usual one, and this many interquartile ranges above the upper quartile.
_FENCE = 4
# Nor is a step of up to an hour: some loggers take a burst of readings every so often.
_SHORTEST_GAP = 3600.0
# A series with fewer readings, such as that of a misspelt name, is judged by the steps of all.
_FEWEST_STEPS = 30
# The variance of a count is judged in this many equal periods.
_PERIODS = (12, 36)


@dataclass(frozen=True, eq=False, kw_only=True)
class Timeline(ScoredCases):
    """Every row of some stretch of time, by series and then in order. A row with no score has minus infinity."""

    times: Floats
    series: Keys
    seconds: Floats
    """The time since the row before, or the usual step after a break. It is 0 without a label or a score."""
    spans: Floats
    """The same time, whether or not the row has a label."""
    places: Ints
    """Where each row stood among those that were given."""
    resumes: Bools
    """Whether a row is the first of its series, or the first after a break."""
    earlier: Floats
    """The greatest score within the hold-off before each row. A threshold between that and its own raises an alarm."""
    delay: Floats | None = None
    """After ``with_delays``: each incident's delay, on its first row, and NaN on any other row."""

    @classmethod
    def of(cls, rows: ScoredCases, hold_off: float) -> "Timeline":
        """Put rows in order. Those with one time stay as they came."""
        assert rows.times is not None
        series = np.zeros(len(rows), np.uint64) if rows.series is None else rows.series
        order = np.lexsort((rows.times, series))
        times, series = rows.times[order], series[order]
        scores = np.nan_to_num(rows.scores[order], nan=-np.inf)
        steps = np.diff(times, prepend=-np.inf)
        steps[1:][series[1:] != series[:-1]] = np.inf
        seconds, resumes, earlier = np.empty(len(rows)), np.empty(len(rows), bool), np.empty(len(rows))
        of_all = _usual_and_longest(steps)
        for own in _runs(series):
            usual, longest = _usual_and_longest(steps[own]) if own.stop - own.start > _FEWEST_STEPS else of_all
            resumes[own] = steps[own] > longest + TIME_SLACK
            seconds[own] = np.where(resumes[own], usual, steps[own])
            first_within = np.searchsorted(times[own], times[own] - hold_off - TIME_SLACK)
            earlier[own] = _greatest_since(scores[own], first_within)

        segments = None if rows.segments is None else rows.segments[order]
        codes = rows.codes[order]
        seconds[np.isinf(scores)] = 0
        return cls(
            codes,
            segments=segments,
            times=times,
            series=series,
            scores=scores,
            seconds=np.where(codes == UNLABELLED, 0.0, seconds),
            spans=seconds,
            places=order,
            resumes=resumes,
            earlier=earlier,
        )

    @property
    def days(self) -> float:
        """The time watched, summed over the series."""
        return float(self.seconds.sum() / SECONDS_A_DAY)

    def alarms(self, threshold: float) -> Bools:
        """Which rows raise an alarm at this threshold."""
        return (self.earlier <= threshold) & (threshold < self.scores)

    def false_alarms(self, threshold: float) -> Bools:
        """Which negative rows raise an alarm at this threshold."""
        return (self.codes == NEGATIVE) & self.alarms(threshold)

    def false_alarm_curve(self) -> tuple[Floats, Ints]:
        """Each score of a negative, falling, and how many false alarms there are when it is just left unflagged."""
        is_negative = self.codes == NEGATIVE
        thresholds = np.unique(self.scores[is_negative & np.isfinite(self.scores)])[::-1]
        may_raise = is_negative & (self.earlier < self.scores)
        begun, ended = (np.sort(ends[may_raise]) for ends in (self.earlier, self.scores))
        return thresholds, np.searchsorted(begun, thresholds, "right") - np.searchsorted(ended, thresholds, "right")

    def dispersion(self, alarms: Bools) -> float:
        """The variance of a count of alarms over its mean: 1 if they are independent, and more in bursts."""
        if not alarms.any() or not self.days:
            return 1.0
        ratios = [1.0]
        for count in _PERIODS:
            period = quantile_bins(self.times, count)
            expected = np.bincount(period, self.seconds) * alarms.sum() / self.seconds.sum()
            seen, expected = np.bincount(period, alarms)[expected > 0], expected[expected > 0]
            ratio = float(np.sum((seen - expected) ** 2 / expected)) / max(len(seen) - 1, 1)
            if self.usual_tau is not None:
                ratio = min(ratio, without_breaks((seen - expected) / np.sqrt(expected), 1.0, self.usual_tau))
            ratios.append(ratio)
        return max(ratios)

    def with_delays(self) -> "Timeline":
        """Mark each incident on its first row, so that any selection of the rows has the incidents that begin in it."""
        labelled = np.flatnonzero(self.codes != UNLABELLED)
        stretch, is_positive = np.cumsum(self.resumes)[labelled], self.codes[labelled] == POSITIVE
        goes_on = np.append(False, is_positive[:-1] & (stretch[1:] == stretch[:-1]))[: len(labelled)]
        positives, starts = labelled[is_positive], np.flatnonzero(~goes_on[is_positive])

        delay, times = np.full(len(self), np.nan), self.times[positives]
        if starts.size:
            flag_times = np.where(self.scores[positives] > 0, times, np.inf)
            delay[positives[starts]] = np.minimum.reduceat(flag_times, starts) - times[starts]
        return replace(self, delay=delay)

    def delays(self) -> Floats:
        """For each incident: the seconds from its first row to its first score above 0, or infinity if it has none."""
        return self.with_delays().delays() if self.delay is None else self.delay[~np.isnan(self.delay)]


def _runs(keys: Keys) -> list[slice]:
    ends = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(keys)]
    return list(map(slice, ends[:-1], ends[1:]))


def _usual_and_longest(steps: Floats) -> tuple[float, float]:
    """The median step, and the longest that is no break."""
    between = steps[(steps > 0) & np.isfinite(steps)]
    if not between.size:
        return 0.0, 0.0
    lower, usual, upper = np.quantile(between, [0.25, 0.5, 0.75], method="lower").tolist()
    return usual, max(2 * usual, upper + _FENCE * (upper - lower), _SHORTEST_GAP)


def _greatest_since(values: Floats, starts: Ints) -> Floats:
    """For each place ``i``, the greatest of ``values[starts[i]:i]``: by two overlapping windows of a power of two."""
    lengths = np.arange(len(values)) - starts
    greatest = np.full(len(values), -np.inf)
    windows, width = values, 1
    while width <= lengths.max(initial=0):
        rows = np.flatnonzero((width <= lengths) & (lengths < 2 * width))
        greatest[rows] = np.maximum(windows[starts[rows]], windows[rows - width])
        windows = np.maximum(windows[:-width], windows[width:])
        width *= 2
    return greatest


def first_flags(times: Floats, series: Keys, hold_off: float) -> Bools:
    """Which of some flagged rows raise an alarm. One that has no time always does."""
    order = np.lexsort((times, series))
    is_held_off = (np.diff(times[order]) <= hold_off + TIME_SLACK) & (series[order][1:] == series[order][:-1])
    raises = np.ones(len(times), bool)
    raises[order[1:]] = ~is_held_off
    return raises
