"""An alarm's rates on a record of readings, and the tests of its limit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rocfront.alarms import poisson
from rocfront.alarms.timeline import Timeline
from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.limit import SIGNIFICANCE, LimitTest
from rocfront.core.deciding.objective import Objective
from rocfront.core.fitting.fit_rule import FittedRule
from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import FLAGGED, NEGATIVE, UNLABELLED, ScoredCases
from rocfront.core.measuring.intervals import count_rate, median_interval, share
from rocfront.model.assessment import AlarmRates

# With more series than this, they are only tested together.
_MOST_SERIES_TESTED = 100
_MUCH_OF_THE_TIME = 0.15


def with_margins(rows: ScoredCases, decision: Decision, hold_off: float) -> Timeline:
    """A timeline of the rows, with each score less its threshold, so that rows above 0 are flagged."""
    return Timeline.of(replace(rows, scores=decision.margins(rows.scores, rows.segments)), hold_off)


def reviewed_alarms(rows: ScoredCases, decision: Decision, hold_off: float) -> Timeline:
    """As ``with_margins``, where only flagged rows have labels. Every other row counts as normal running."""
    is_flagged = decision.verdicts(rows.scores, rows.segments) == FLAGGED
    margins = with_margins(replace(rows, codes=np.where(is_flagged, rows.codes, NEGATIVE)), decision, hold_off)
    raised = margins.codes[margins.alarms(0.0)]
    if not raised.size:
        return margins
    # If half of the alarms were reviewed, their false ones stand for half of the time.
    return replace(margins, seconds=margins.seconds * np.mean(raised != UNLABELLED))


def alarm_rates(margins: Timeline) -> AlarmRates | None:
    """The false alarms a day, the incidents caught and the delay, or None if no labelled time was watched.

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
    )


def alarm_tests(objective: Objective, margins: Timeline, series: Mapping[int, str]) -> list[LimitTest]:
    """Test the limit in each segment (or in all rows) and in the noisiest series, with a Bonferroni correction.

    ``series`` maps each series' key to the words that name it in a test, such as " in machine 'A'".
    """
    segments = {
        place: margins[np.flatnonzero(margins.segments == each)] for each, place in enumerate(objective.places())
    }
    pools, machines = segments or {"": margins}, {}
    if 1 < len(series) <= _MOST_SERIES_TESTED:
        machines = {place: margins[margins.series == np.uint64(key)] for key, place in series.items()}
    significance = SIGNIFICANCE / len(pools | machines)

    def tests(by_place: dict[str, Timeline]) -> list[LimitTest]:
        return [
            poisson.tested(objective.limits[0], own, significance, place) for place, own in by_place.items() if own.days
        ]

    apart = {place: own for place, own in machines.items() if place not in pools}
    return tests(pools) + sorted(tests(apart), key=lambda test: test.p_value)[:1]


def check_standing(rule: FittedRule) -> list[Finding]:
    """Warn of a standing alarm: one that is on for so much of normal running that it says little."""
    negatives = rule.evidence.rows.of_class(NEGATIVE)
    flagged = float(np.mean(rule.decision.margins(negatives.scores, negatives.segments) > 0))
    return [Finding("standing-alarm", {"share": flagged})] if flagged > _MUCH_OF_THE_TIME else []
