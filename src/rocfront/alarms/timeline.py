"""Alarms and incidents in a record of readings.

A reading is active once the flags have lasted for the on-delay. It raises an alarm, unless another reading of its
series was active within the hold-off before it. The alarm then stands for as long as every reading is active. An
incident is a run of positive rows with no break in time.

An alarm that is raised in an incident, or stands until one, catches it. Any other alarm on a negative row is false.
"""

from dataclasses import dataclass, replace

import numpy as np

from rocfront.core.deciding.alarm_timing import TIME_SLACK, AlarmTiming
from rocfront.core.ground.arrays import Bools, Floats, Ints
from rocfront.core.ground.keys import Keys
from rocfront.core.ground.quantiles import quantile_bins
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED, Cases, ScoredCases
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
    """Every row of some stretch of time, by series and then in order.

    A row's score is the least of the on-delay up to it, so that it is active at any lower threshold. A row with no
    score has minus infinity.
    """

    times: Floats
    series: Keys
    own_scores: Floats
    """Each row's score before the on-delay was applied."""
    spans: Floats
    """The time since the row before, or the usual step after a break. It is 0 without a score."""
    seconds: Floats
    """The same time if the row is a negative, and otherwise 0: only normal running can have a false alarm."""
    places: Ints
    """Where each row stood among those that were given."""
    resumes: Bools
    """Whether a row is the first of its series, or the first after a break."""
    earlier: Floats
    """The greatest score within the hold-off before each row. A threshold between that and its own raises an alarm."""
    until_incident: Floats
    """The least score from each row to the start of the next incident. At a lower threshold, its alarm stands until
    that incident, and is not false."""
    timing: AlarmTiming
    """With its hold-off suited to these readings, if none was given."""
    delay: Floats | None = None
    """After ``with_delays``: each incident's delay, on its first row, and NaN on any other row."""

    @classmethod
    def of(cls, rows: ScoredCases, timing: AlarmTiming) -> "Timeline":
        """Put rows in order. Those with one time stay as they came."""
        assert rows.times is not None
        series = np.zeros(len(rows), np.uint64) if rows.series is None else rows.series
        order = np.lexsort((rows.times, series))
        times, series, codes = rows.times[order], series[order], rows.codes[order]
        own_scores = np.nan_to_num(rows.scores[order], nan=-np.inf, neginf=-np.inf)
        steps = np.diff(times, prepend=-np.inf)
        steps[1:][series[1:] != series[:-1]] = np.inf
        of_all = _usual_and_longest(steps)
        timing = timing.suited_to(of_all[0])

        scores = _after_on_delay(own_scores, times, series, timing)
        spans, resumes, earlier = np.empty(len(rows)), np.empty(len(rows), bool), np.empty(len(rows))
        for own in _runs(series):
            usual, longest = _usual_and_longest(steps[own]) if own.stop - own.start > _FEWEST_STEPS else of_all
            resumes[own] = steps[own] > longest + TIME_SLACK
            spans[own] = np.where(resumes[own], usual, steps[own])
            first_within = np.searchsorted(times[own], times[own] - timing.longest_held_off)
            earlier[own] = _greatest_in(scores[own], first_within, np.arange(len(first_within)))

        spans[np.isinf(own_scores)] = 0
        is_held_off = steps <= timing.longest_held_off
        return cls(
            codes,
            segments=None if rows.segments is None else rows.segments[order],
            times=times,
            series=series,
            scores=scores,
            own_scores=own_scores,
            spans=spans,
            seconds=np.where(codes == NEGATIVE, spans, 0.0),
            places=order,
            resumes=resumes,
            earlier=earlier,
            until_incident=_least_until_incident(scores, codes == POSITIVE, is_held_off, earlier < scores),
            timing=timing,
        )

    @property
    def days(self) -> float:
        """The days of normal running that were watched, summed over the series."""
        return float(self.seconds.sum() / SECONDS_A_DAY)

    def alarms(self, threshold: float) -> Bools:
        """Which rows raise an alarm at this threshold."""
        return (self.earlier <= threshold) & (threshold < self.scores)

    def false_alarms(self, threshold: float) -> Bools:
        """Which negative rows raise an alarm at this threshold that does not stand until an incident."""
        return (self.codes == NEGATIVE) & self.alarms(threshold) & (self.until_incident <= threshold)

    def false_alarm_curve(self) -> tuple[Floats, Ints]:
        """Each score of a negative, falling, and how many false alarms there are when it is just left unflagged."""
        is_negative = self.codes == NEGATIVE
        thresholds = np.unique(self.scores[is_negative & np.isfinite(self.scores)])[::-1]
        false_from = np.maximum(self.earlier, self.until_incident)
        may_be_false = is_negative & (false_from < self.scores)
        begun, ended = (np.sort(ends[may_be_false]) for ends in (false_from, self.scores))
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

    def with_delays(self, threshold: float = 0.0) -> "Timeline":
        """Mark each incident on its first row, so that any selection of the rows has the incidents that begin in it."""
        labelled = np.flatnonzero(self.codes != UNLABELLED)
        stretch, is_positive = np.cumsum(self.resumes)[labelled], self.codes[labelled] == POSITIVE
        goes_on = np.append(False, is_positive[:-1] & (stretch[1:] == stretch[:-1]))[: len(labelled)]
        positives, starts = labelled[is_positive], np.flatnonzero(~goes_on[is_positive])

        delay = np.full(len(self), np.nan)
        if starts.size:
            raised_at = self._standing_since(threshold)[positives]
            delay[positives[starts]] = np.minimum.reduceat(raised_at, starts) - self.times[positives[starts]]
        return replace(self, delay=delay)

    def _standing_since(self, threshold: float) -> Floats:
        """For each row, when the alarm that stands on it was raised; or infinity if none stands."""
        raises = self.alarms(threshold)
        changes = raises | (self.scores <= threshold)
        last_change = np.maximum.accumulate(np.where(changes, np.arange(len(self)), 0))
        return np.where(raises[last_change], self.times[last_change], np.inf)

    def delays(self) -> Floats:
        """For each incident: the seconds from its first row to the raising of the alarm that caught it.

        That is negative if the alarm was standing already, and infinite if the incident was missed.
        """
        by_row = self.delays_by_row()
        return by_row[~np.isnan(by_row)]

    def delays_by_row(self) -> Floats:
        """Each incident's delay on its first row, and NaN on any other row."""
        return self.with_delays().delays_by_row() if self.delay is None else self.delay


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


def _after_on_delay(scores: Floats, times: Floats, series: Keys, timing: AlarmTiming) -> Floats:
    """For rows in order: the least score of each, back to the last reading that is a whole on-delay before it."""
    if not timing.on_delay:
        return scores
    least = np.empty(len(scores))
    for own in _runs(series):
        starts = np.searchsorted(times[own], times[own] - timing.shortest_run, "right") - 1
        ends = np.arange(len(starts)) + 1
        in_window = -_greatest_in(-scores[own], starts.clip(0, ends - 1), ends)
        follows_a_break = np.diff(times[own], prepend=-np.inf) > timing.longest_step
        resumed = np.maximum.accumulate(np.where(follows_a_break, ends - 1, 0))
        least[own] = np.where(starts >= resumed, in_window, -np.inf)
    return least


def _least_until_incident(scores: Floats, is_positive: Bools, is_held_off: Bools, may_raise: Bools) -> Floats:
    """The least score from each row that may raise an alarm to the next positive row.

    It is minus infinity if the series ends first, or has a step so long that the next reading raises its own alarm.
    """
    least, rows = np.full(len(scores), -np.inf), np.flatnonzero(may_raise & ~is_positive)
    stops = np.flatnonzero(is_positive | ~is_held_off)
    rows = rows[rows < stops.max(initial=0)]
    next_stop = stops[np.searchsorted(stops, rows, "right")]
    reaches = is_held_off[next_stop]
    least[rows[reaches]] = -_greatest_in(-scores, rows[reaches], next_stop[reaches] + 1)
    return least


def _greatest_in(values: Floats, starts: Ints, ends: Ints) -> Floats:
    """The greatest of each ``values[start:end]``: by two overlapping windows whose width is a power of two."""
    lengths = ends - starts
    greatest = np.full(len(starts), -np.inf)
    windows, width = values, 1
    while width <= lengths.max(initial=0):
        rows = np.flatnonzero((width <= lengths) & (lengths < 2 * width))
        greatest[rows] = np.maximum(windows[starts[rows]], windows[ends[rows] - width])
        windows = np.maximum(windows[:-width], windows[width:])
        width *= 2
    return greatest


def raising(is_flagged: Bools, times: Floats, series: Keys, timing: AlarmTiming) -> Bools:
    """Which rows raise an alarm. A flagged row that has no time does, unless there is an on-delay to wait for."""
    raises, timed = is_flagged & (not timing.on_delay), np.flatnonzero(~np.isnan(times))
    rows = Cases(np.full(len(timed), UNLABELLED), times=times[timed], series=series[timed])
    readings = Timeline.of(rows.scored(is_flagged[timed].astype(float)), timing)
    raises[timed[readings.places]] = readings.alarms(0.0)
    return raises
