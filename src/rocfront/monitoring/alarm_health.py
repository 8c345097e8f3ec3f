"""What can be wrong with an alarm that keeps its limit: it misses incidents, or it is stuck on.

Each is tested in the whole record and in each machine's, since one bad machine among many hardly moves the whole.
"""

from collections.abc import Mapping

import numpy as np
from scipy import special

from rocfront.alarms.timeline import Timeline
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.wording import rate
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE
from rocfront.core.measuring.intervals import Z, share
from rocfront.model.assessment import AlarmRates
from rocfront.monitoring.decay import SIGNIFICANCE, Stated
from rocfront.monitoring.judgement import Judgement

# No fit lets its alarm stand for more than a fifth of normal running. So this much is never as it was stated.
_MOST_OF_THE_TIME = 0.5
# The lengths of alarms have a long tail, so a rise must be large as well as significant.
_LEAST_GROWTH, _LEAST_RISE, _SIGNIFICANCE_OF_A_RISE = 2, 0.02, 0.001
# A few readings may all lie in one ordinary alarm, or in one quiet spell.
_FEWEST_READINGS = 200


def judge_incidents(stated: AlarmRates | None, whole: Timeline, machines: Mapping[str, Timeline]) -> list[Judgement]:
    """Compare the incidents caught with the fit's; and each machine's with the fit's and the other machines'."""
    known = np.zeros(2)
    if stated is not None and stated.incidents and stated.incidents_caught is not None:
        known = stated.incidents * np.array([stated.incidents_caught.value, 1.0])

    def judged(own: Floats, reference: Floats, place: str, significance: float) -> list[Judgement]:
        if not (own[1] and reference[1]):
            return []
        claim = Stated("share of incidents caught", share(*reference), place)
        return [claim.judge(share(*own), own[1], "incidents", significance)]

    in_all = _caught_and_incidents(whole)
    judgements = judged(in_all, known, "", SIGNIFICANCE / 2)
    for place, readings in machines.items():
        own = _caught_and_incidents(readings)
        # Other machines may be broken too, so the fit's own figure is tried alone as well.
        references = (known, known + in_all - own)
        each = SIGNIFICANCE / 2 / len(machines)
        tests = [judgement for reference in references for judgement in judged(own, reference, place, each)]
        if tests:
            judgements.append(min(tests, key=lambda judgement: judgement.p_value or 0.0).as_one_of(len(machines)))
    return judgements


def _caught_and_incidents(readings: Timeline) -> Floats:
    delays = readings.delays()
    return np.array([np.count_nonzero(np.isfinite(delays)), len(delays)], float)


def judge_time_in_alarm(stated: AlarmRates | None, readings: Timeline, place: str, tests: int) -> list[Judgement]:
    """Fail an alarm that is on for most of the time outside incidents, or for far more than the fit stated."""
    others, normal = readings[readings.codes != POSITIVE], readings.of_class(NEGATIVE)
    if len(others) >= _FEWEST_READINGS and (most := _share_flagged(others)) > _MOST_OF_THE_TIME:
        stuck = Finding("stuck-on", {"place": place, "value": most}, "failure")
        return [Judgement.of(f"no standing alarm{place}", stuck, most)]
    if stated is None or stated.time_in_alarm is None or not normal.days:
        return []

    # A stuck alarm makes its readings look dependent, which would excuse it. So they count as the fit's did.
    known, found = stated.time_in_alarm, _share_flagged(normal)
    known_size = Z**2 * known.high * (1 - known.high) / max(known.high - known.value, 1e-12) ** 2
    size = known_size * normal.days / stated.days_watched
    p_value = 1.0
    if found and size:
        p_value = float(special.betainc(found * size, known.value * known_size + 1, size / (size + known_size)))

    is_far_more = found > max(_LEAST_GROWTH * known.high, known.value + _LEAST_RISE)
    facts = {"place": place, "value": found, "stated": known.value}
    is_broken = is_far_more and p_value < _SIGNIFICANCE_OF_A_RISE / tests
    finding = Finding("long-in-alarm", facts, "failure" if is_broken else "doubt") if is_far_more else None
    return [Judgement.of(f"time in alarm of about {rate(known.value)}{place}", finding, found, p_value)]


def _share_flagged(readings: Timeline) -> float:
    return float(readings.spans[readings.scores > 0].sum() / max(readings.spans.sum(), 1e-300))
