"""An alarm's rates on a record of readings."""

import math
from dataclasses import replace

import numpy as np

from rocfront.alarms.timeline import Timeline
from rocfront.core.deciding.alarm_timing import AlarmTiming
from rocfront.core.deciding.decision import Decision
from rocfront.core.fitting.fit_rule import FittedRule
from rocfront.core.ground.arrays import Bools
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.core.measuring.cases import NEGATIVE, ScoredCases
from rocfront.core.measuring.intervals import Estimate, count_rate, median_interval, share, share_among
from rocfront.core.measuring.sampling import Sampling
from rocfront.model.assessment import AlarmHistory, AlarmRates

_MUCH_OF_THE_TIME = 0.15
_FEWEST_DAYS_BY_THE_DAY, _MOST_STRETCHES = 4, 40


def with_margins(rows: ScoredCases, decision: Decision, timing: AlarmTiming) -> Timeline:
    """A timeline of the rows, with each score less its threshold, so that rows above 0 are active."""
    return Timeline.of(replace(rows, scores=decision.margins(rows.scores, rows.segments)), timing).with_delays()


def alarm_rates(margins: Timeline) -> AlarmRates | None:
    """The false alarms a day, the incidents caught and the delay, or None if no normal running was watched.

    The interval of the false alarms is quasi-Poisson: the count and the time are divided by the overdispersion.
    """
    if not margins.days:
        return None
    false_alarms = margins.false_alarms(0.0)
    count, dispersion = int(false_alarms.sum()), margins.dispersion(false_alarms)
    delays = margins.delays()
    caught = delays[np.isfinite(delays)]
    return AlarmRates(
        days_watched=margins.days,
        false_alarms=count,
        false_alarms_per_day=count_rate(count / dispersion, margins.days / dispersion),
        incidents=len(delays),
        incidents_caught=share(len(caught), len(delays)) if len(delays) else None,
        delay=median_interval(caught) if len(caught) else None,
        time_in_alarm=time_in_alarm(margins.of_class(NEGATIVE)),
        history=_history(margins, false_alarms),
    )


def _history(margins: Timeline, false_alarms: Bools) -> AlarmHistory:
    """Count the alarms in each day; or in each hour of a short record, or in several days of a long one."""
    elapsed = (margins.times - margins.times.min()) / SECONDS_A_DAY
    unit = 1.0 if elapsed.max() >= _FEWEST_DAYS_BY_THE_DAY else 1 / 24
    step = unit * max(math.ceil(elapsed.max() / unit / _MOST_STRETCHES), 1)
    stretch = (elapsed / step).astype(np.intp)
    delay = margins.delays_by_row()

    counts = (
        np.bincount(stretch, rows).astype(int).tolist() for rows in (false_alarms, np.isfinite(delay), np.isinf(delay))
    )
    return AlarmHistory(step, (np.bincount(stretch, margins.seconds) / SECONDS_A_DAY).round(4).tolist(), *counts)


def time_in_alarm(margins: Timeline) -> Estimate | None:
    """The share of some readings' time in which they were active, with an interval that allows for long alarms."""
    watched = margins.spans > 0
    if not watched.any():
        return None
    is_flagged, spans = margins.scores[watched] > 0, margins.spans[watched]
    effective_size = Sampling(spans, order=np.arange(len(spans))).effective_size(is_flagged)
    return share_among(float(np.average(is_flagged, weights=spans)), effective_size)


def check_standing(rule: FittedRule) -> list[Finding]:
    """Warn of a standing alarm: one that is on for so much of normal running that it says little."""
    negatives = rule.evidence.rows.of_class(NEGATIVE)
    flagged = float(np.mean(rule.decision.margins(negatives.scores, negatives.segments) > 0))
    return [Finding("standing-alarm", {"share": flagged})] if flagged > _MUCH_OF_THE_TIME else []
