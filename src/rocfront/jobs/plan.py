"""How many rows a guarantee takes, or an interval of some width, before any are collected."""

import math
from dataclasses import replace

from msgspec import Struct

from rocfront.alarms.counting import counting_of
from rocfront.columns.segmentation import MOST_SEGMENTS
from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.objective import Objective, Segments
from rocfront.core.deciding.quota import Quota
from rocfront.core.ground.arrays import SLACK
from rocfront.core.ground.errors import InputError, one_of, rate_of, whole
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE
from rocfront.core.measuring.intervals import rows_for_width
from rocfront.options.guarantees import guarantee_of, require_provable
from rocfront.options.objectives import in_segments, objective_of
from rocfront.options.request import LimitOptions, Request
from rocfront.tables import limits

# A narrower interval takes billions of rows, where the beta quantiles of older SciPy fail.
_LEAST_WIDTH = 0.0001


class Step(Struct, frozen=True):
    """The fewest held-out rows that allow so many errors among them."""

    rows: int | float
    """For a limit on alarms, days."""
    allowed_errors: int
    expected: float
    """The mean rate of the certified rule; for a precision or an NPV, what the rows must show."""


class Need(Struct, frozen=True):
    """The rows that one test needs: at least ``rows`` of the kind that is ``counted``."""

    rate: str
    counted: str
    rows: int | float
    steps: list[Step]
    share: float
    """About the share of such rows that a fit holds out."""


class Plan(Struct, frozen=True):
    """What certifying ``limit`` takes."""

    limit: str
    confidence: float | None
    prevalence: float | None
    parts: list[Need]
    rows_in_all: int | None = None
    """At ``prevalence``: how many random rows would be expected to hold the least that every test takes."""
    is_a_floor: bool = False
    """Whether the limit rests on both classes' rates together, so that each test's least leaves the other nothing."""


def plan_rows(
    objective: Objective, guarantee: Guarantee, segments: int | None, prevalence: float | None, *, own_thresholds: bool
) -> Plan:
    """The held-out rows for each test, in each of some ``segments`` if there are any."""
    require_provable(objective, guarantee)
    if segments is None and own_thresholds:
        raise InputError("--own-thresholds gives each segment a threshold. Say how many there are with --segments.")

    counting = counting_of(objective)
    quotas = counting.objective(objective).quotas(guarantee)
    if segments is not None:
        count = whole("--segments", segments)
        limits.check(count, MOST_SEGMENTS, "There are {} segments", "Merge them.")
        in_each = in_segments(objective, Segments("segment", ("",) * count, own_thresholds))
        first = [quota for quota in counting.objective(in_each).quotas(guarantee) if quota.segment == 0]
        quotas = [replace(quota, noun=f"{quota.noun} in each of {count} segments") for quota in first]
    prevalence = objective.stated_prevalence or prevalence
    in_all = None
    if prevalence is not None:
        shares = {NEGATIVE: 1 - prevalence, POSITIVE: prevalence, None: 1.0}
        in_all = (segments or 1) * math.ceil(
            max(quota.least / shares[quota.rate.only_class] for quota in quotas) / SLACK
        )
    return Plan(
        objective.promise(),
        guarantee.confidence,
        prevalence,
        list(map(_need, quotas)),
        in_all,
        objective.stated_prevalence is not None,
    )


def _need(quota: Quota) -> Need:
    # A budget's bound on tpr is from above, as the budget's own is.
    steps, bounded = [], quota.rate if quota.limit.rate.is_predictive else quota.limit.rate
    for errors in (0, 1, 2, 3, 5, 10, 20, 50):
        rows = quota.guarantee.rows_needed(errors, quota.tolerance)
        wrong = errors / rows if quota.limit.rate.is_predictive else (errors + 1) / (rows + 1)
        steps.append(Step(quota.in_units(rows), errors, bounded.from_error(wrong) * quota.rows_a_unit))
    return Need(quota.rate.name, quota.noun, quota.in_units(quota.least), steps, quota.share or quota.guarantee.share)


class ClassSize(Struct, frozen=True):
    """The rows of one class that estimate its ``rate`` closely enough, if that is as ``expected``."""

    rate: str
    expected: float
    counted: str
    rows: int


class StudySize(Struct, frozen=True):
    """What it takes for each rate's interval to be no wider than ``width``."""

    width: float
    confidence: float
    prevalence: float | None
    parts: list[ClassSize]
    rows_in_all: int | None


def study_size(objective: Objective, width: float, confidence: float, prevalence: float | None) -> StudySize:
    """The objective's limits stand for the sensitivity and the specificity that are expected."""
    if width < _LEAST_WIDTH:
        raise InputError(f"--width must be at least {_LEAST_WIDTH:.2%}.")

    parts, in_all = [], 0
    for limit in objective.limits:
        if limit.rate.only_class is None:
            raise InputError("--width takes the rates that you expect, as --min-sensitivity or --min-specificity.")

        name, counted = (("specificity", "negatives"), ("sensitivity", "positives"))[limit.rate.only_class]
        expected = round(1 - limit.tolerance, 12)
        parts.append(ClassSize(name, expected, counted, rows_for_width(expected, width, confidence)))
        if prevalence is not None:
            share = prevalence if limit.rate.only_class == POSITIVE else 1 - prevalence
            in_all = max(in_all, math.ceil(parts[-1].rows / share / SLACK))
    return StudySize(width, confidence, prevalence, parts, in_all or None)


def planned_for(request: Request, segments: int | None, width: str | float | None) -> Plan | StudySize:
    """The rows that a request's limit takes; or, given a ``width``, those of a study."""
    # A limit on one class holds at any prevalence. There it only says how many rows hold enough of that class.
    limits, prevalence, own_thresholds = request.values_of(LimitOptions), request.prevalence, request.own_thresholds
    objective = objective_of(**limits | {"prevalence": None})
    if objective is not None and any(limit.rate.only_class is None for limit in objective.limits):
        objective = objective_of(**limits)
    name = one_of("--guarantee", request.guarantee or "exact", ("exact", "cross-validated", "average"))
    sureness = guarantee_of(name, request.confidence)
    if width is not None and objective is None:
        raise InputError("--width takes the rates that you expect, as --min-sensitivity or --min-specificity.")
    if objective is None or not objective.limits or sureness is None:
        raise InputError(
            "A plan is for a limit. Give --max-fpr, --min-tpr, --min-precision, --min-npv, --max-flagged "
            "or --max-alarms."
        )
    share = None if prevalence is None else rate_of("--prevalence", prevalence)
    if width is not None:
        if segments is not None or own_thresholds or sureness.confidence is None:
            raise InputError("--width sizes a study, and takes no --segments, --own-thresholds or --guarantee average.")
        return study_size(objective, rate_of("--width", width), sureness.confidence, share)
    return plan_rows(objective, sureness, segments, share, own_thresholds=own_thresholds)
