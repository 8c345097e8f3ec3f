"""Tests of a rule's limits on new rows. A limit counts either rows or alarms."""

import math
from dataclasses import replace

from msgspec import structs
from scipy import special

from rocfront.alarms import poisson
from rocfront.alarms.timeline import Timeline
from rocfront.core.deciding.limit import SIGNIFICANCE, Limit
from rocfront.core.ground.arrays import SLACK
from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import UNLABELLED
from rocfront.core.measuring.rate import SHARE_FLAGGED
from rocfront.monitoring.judgement import Judgement, enough_to_tell
from rocfront.monitoring.reviews import Labelling, Needs

_POWER = 0.8


def judge_limit(limit: Limit, labelling: Labelling, place: str, significance: float) -> Judgement | None:
    """Test a limit on a share of rows; or return None if the rows have none that it counts."""
    portion = labelling.portion
    is_random = Needs.RANDOM_LABELS in labelling.provides
    limit = limit.for_traffic(portion.counts) if is_random else replace(limit, prevalence=None)
    if not labelling.can_measure(limit.rate):
        return _judge_by_bounds(limit, labelling, place, significance)

    counts, tau = portion.counts, portion.design_effect(limit.rate)
    test = next(iter(limit.test(counts, significance, place, tau)), None)
    if test is None:
        return None

    value, finding = limit.value(counts), None
    facts = structs.asdict(test) | {"name": limit.rate.name, "value": value}
    if test.broken:
        finding = Finding("limit-broken", facts, "failure")
    elif not limit.is_met(counts):
        needs_labels = not limit.rate.counted[UNLABELLED].any()
        have = float(counts[:UNLABELLED].sum() if needs_labels else counts.sum())
        needed = enough_to_tell(have, limit.excess_z(counts, tau), _z_to_tell(significance))
        unit = "labelled rows" if needs_labels else "rows"
        finding = Finding("limit-unclear", facts | {"noun": limit.rate.noun, "needed": needed, "unit": unit}, "doubt")
    return Judgement.of(test.limit, finding, value, test.p_value, test)


def untested(limit: Limit) -> Judgement:
    """The judgement of a limit that counts none of some labelled rows."""
    claim = limit.promise()
    return Judgement.of(claim, Finding("nothing-to-count", {"limit": claim, "noun": limit.rate.noun}, "doubt"))


def _judge_by_bounds(limit: Limit, labelling: Labelling, place: str, significance: float) -> Judgement | None:
    """A limit is broken if it clearly fails at the better bound, and kept if it holds at the worse one."""
    claim, extremes, bounds = limit.promise() + place, labelling.extremes(limit.rate), labelling.bounds(limit.rate)
    if extremes is None or bounds is None:
        is_out_of_sight = Needs.ALL_ROWS not in labelling.provides
        return Judgement.of(claim, Finding("limit-untested", {"limit": claim}, "doubt")) if is_out_of_sight else None

    at_best, at_worst = extremes
    facts = {"limit": claim, "name": limit.rate.name, **structs.asdict(bounds)}
    for test in limit.test(at_best, significance, place, labelling.portion.design_effect(SHARE_FLAGGED)):
        if test.broken:
            return Judgement.of(claim, Finding("limit-broken-at-best", facts, "failure"), None, test.p_value, test)
    return Judgement.of(claim, None if limit.is_met(at_worst) else Finding("limit-bounded", facts, "doubt"))


def judge_alarms(
    limit: Limit, labelling: Labelling, readings: Timeline, place: str, significance: float
) -> Judgement | None:
    """Test a limit on false alarms a day; or return None if no normal running was watched."""
    at_best, at_worst = labelling.watched(readings)
    if not at_best.days:
        return None

    test = poisson.tested(limit, at_best, significance, place)
    per_day, finding = test.errors / at_best.days, None
    facts = structs.asdict(test) | {"per_day": per_day}
    if test.broken:
        finding = Finding("too-many-alarms", facts, "failure")
    elif per_day > limit.bound * SLACK:
        allowed = limit.bound * at_best.days
        z = (test.errors - allowed) / math.sqrt(allowed * at_best.dispersion(at_best.false_alarms(0.0)))
        needed = enough_to_tell(at_best.days, z, _z_to_tell(significance))
        finding = Finding("alarms-unclear", facts | {"needed": needed}, "doubt")
    elif at_worst is not None and (most := at_worst.false_alarms(0.0).sum() / at_worst.days) > limit.bound * SLACK:
        finding = Finding("alarms-bounded", {"limit": test.limit, "low": per_day, "high": float(most)}, "doubt")
    if at_worst is not None and not test.broken:  # The count is a mere bound, and is not to be shown as a test.
        return Judgement.of(test.limit, finding)
    return Judgement.of(test.limit, finding, per_day, test.p_value, test)


def shared_significance(tests: int) -> float:
    """The level of each of some tests of limits, by Bonferroni's correction."""
    return SIGNIFICANCE / max(tests, 1)


def _z_to_tell(significance: float) -> float:
    return float(special.ndtri(1 - significance) + special.ndtri(_POWER))
