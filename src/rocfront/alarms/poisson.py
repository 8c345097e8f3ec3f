"""Estimating a limit on false alarms a day, by a Poisson bound on a stretch of readings.

The threshold falls from the top, and stops before the first count that fails. Each second of normal running is one
trial of the guarantee's binomial test, which for so rare an event is Poisson's. Alarms in bursts count for fewer.
"""

from typing import cast

import numpy as np
from scipy import special

from rocfront.alarms.timeline import Timeline
from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.evidence import Evidence
from rocfront.core.deciding.guarantees import Estimated, Guarantee
from rocfront.core.deciding.limit import Limit, LimitTest
from rocfront.core.deciding.quota import Quota, TooFewToCertifyError
from rocfront.core.ground.arrays import Bools
from rocfront.core.ground.errors import TooFewRowsError
from rocfront.core.ground.wording import SECONDS_A_DAY
from rocfront.core.measuring.cases import NEGATIVE, ScoredCases

# An alarm that is always on is raised once. So the threshold never flags more than this share of the negatives.
_MOST_FLAGGED = 0.2
# Bursts are judged where there are more alarms to judge by.
_LOOSER = 1.5
# The chance that a series is taken to be noisier than the others, when none is.
_STANDS_OUT = 0.05


def quotas(limit: Limit, guarantee: Guarantee) -> list[Quota]:
    """The one quota, of seconds watched."""
    return [Quota(limit, guarantee, limit.rate, limit.bound / SECONDS_A_DAY, "days", rows_a_unit=SECONDS_A_DAY)]


def require_watched(quota: Quota, rows: ScoredCases, share: float = 1.0) -> Timeline:
    """The quota's readings. They are refused if a ``share`` of them could not bound the rate even with no alarm."""
    readings = cast(Timeline, rows)[quota.members(rows)]
    if share * readings.seconds.sum() >= quota.least and (readings.codes == NEGATIVE).any():
        return readings
    bound = f"{quota.limit.promise()} {quota.guarantee.describe()}"
    fact = f"Bounding {bound} takes {quota.in_units(quota.least):g} days of normal running"
    if share < 1:
        fact += f" beside those that fit the rule, so a record of {quota.in_units(quota.least / share):g} days"
    else:
        fact += " in the stretch that sets the threshold"
    raise TooFewToCertifyError(f"{fact}; {readings.days:.3g} were watched{quota.place}, not counting breaks.")


def certify(quotas: list[Quota], evidence: Evidence) -> Certificate:
    """The loosest threshold whose count of false alarms passes, in all the series and in any that stands out."""
    (quota,) = quotas
    readings, limit = require_watched(quota, evidence.rows), quota.limit
    at_the_limit = limit.bound * readings.days
    many_alarms = readings.false_alarms(deciding_score(readings, _LOOSER * at_the_limit))

    # The highest scores may come in one burst, though the lower ones are spread evenly. So the dispersion is measured
    # again at the threshold that it gives, until it grows no more.
    tau, measured = 0.0, readings.dispersion(many_alarms)
    while measured > tau:
        tau = measured
        guarantee = Estimated(asked=quota.guarantee, tau=tau)
        in_all, deciding = _loosest(readings, many_alarms, guarantee, quota.tolerance)
        measured = readings.dispersion(readings.false_alarms(deciding))
    return Certificate(
        guarantee=guarantee.name,
        rate=limit.rate.name,
        bound=limit.bound,
        confidence=guarantee.confidence,
        rows=len(readings),
        allowed_errors=in_all,
        expected=(int(readings.false_alarms(deciding).sum()) + 1) / readings.days,
        assumption="The future is like these days. Nothing proves that.",
        threshold=_threshold_above(deciding, readings, exact=evidence.exact),
        tau=guarantee.tau,
        days=readings.days,
    )


def _loosest(readings: Timeline, many_alarms: Bools, guarantee: Estimated, per_second: float) -> tuple[int, float]:
    """The most false alarms that pass the test, and the lowest score that they leave unflagged."""

    def allowed(some: Timeline, excess: float = 1.0) -> int:
        return max(guarantee.allowed_errors(round(some.seconds.sum()), per_second / excess), 0)

    noisier, excess = _differences(readings, many_alarms, guarantee.tau)
    in_all = allowed(readings, excess)
    return in_all, max([deciding_score(readings, in_all), *(deciding_score(own, allowed(own)) for own in noisier)])


def threshold_within(quotas: list[Quota], rows: ScoredCases) -> float:
    """The loosest threshold that keeps the limit on the readings themselves. It bounds nothing."""
    (quota,) = quotas
    readings = cast(Timeline, rows)[quota.members(rows)]
    if not (readings.days and (readings.codes == NEGATIVE).any()):
        raise TooFewRowsError(f"No normal running{quota.place} was watched in the latest stretch. Add readings.")
    return _threshold_above(deciding_score(readings, quota.limit.bound * readings.days), readings, exact=False)


def deciding_score(readings: Timeline, allowed: float) -> float:
    """The lowest score to leave unflagged. Past the greatest count, alarms only get fewer by running together."""
    scores, alarms = readings.false_alarm_curve()
    if not scores.size:
        raise TooFewRowsError("No run of normal readings is as long as the on-delay. Shorten --on-delay.")
    of_negatives = readings.scores[readings.codes == NEGATIVE]
    alarms = alarms[scores >= min(np.quantile(of_negatives, 1 - _MOST_FLAGGED, method="higher"), scores[0])]
    first_failure = int(np.argmax(np.append(alarms > allowed, True)))
    return float(scores[min(first_failure - 1, int(np.argmax(alarms)))])


def _threshold_above(deciding: float, readings: Timeline, *, exact: bool) -> float:
    known = readings.own_scores[np.isfinite(readings.own_scores)]
    return Evidence(readings, readings, known, exact).threshold_above(deciding)


def _differences(readings: Timeline, alarms: Bools, dispersion: float) -> tuple[list[Timeline], float]:
    """The series with clearly over their share of ``alarms``; or, with none, the noisiest one's rate over the mean.

    That ratio is shrunk towards 1 by as much of the series' spread as chance explains, as James and Stein would.
    """
    keys, place = np.unique(readings.series, return_inverse=True)
    own, shares = np.bincount(place, alarms) / dispersion, np.bincount(place, readings.seconds) / readings.seconds.sum()
    chances = special.betainc(np.maximum(own, 1e-9), own.sum() - own + 1, shares.clip(0, 1))
    stands_out = (own > 0) & (chances < _STANDS_OUT / len(keys))
    noisier = [readings[readings.series == key] for key in keys[stands_out]]

    expected = shares * own.sum()
    own, expected = own[expected > 0], expected[expected > 0]
    if len(own) < 2 or noisier:
        return noisier, 1.0
    spread = max(np.sum((own - expected) ** 2 / expected) - (len(own) - 1), 0) / expected.sum()
    ratios = 1 + (own - expected) * spread / (1 + spread * expected)
    return noisier, float(max(ratios.max(), 1.0))


def tested(limit: Limit, margins: Timeline, significance: float, place: str = "") -> LimitTest:
    """Whether new readings, scored by their margins, show the limit to be broken."""
    alarms = margins.false_alarms(0.0)
    count, dispersion = int(alarms.sum()), margins.dispersion(alarms)
    chance = float(special.gammainc(count / dispersion, limit.bound * margins.days / dispersion)) if count else 1.0
    return LimitTest(limit.promise() + place, count, len(margins), chance, chance < significance, margins.days)
