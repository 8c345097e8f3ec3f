"""How many rows a guarantee takes, before any are collected."""

from dataclasses import replace

from msgspec import Struct, structs

from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.limit import Demand, Limit
from rocfront.core.decisions.segments import in_every_segment
from rocfront.core.ground.errors import InputError, whole
from rocfront.tables import limits
from rocfront.tables.encoding import MOST_SEGMENTS


class Step(Struct, frozen=True):
    rows: int
    allowed_errors: int
    expected: float
    """The mean rate of the certified rule; for a precision or an NPV, what the rows must show."""


class Plan(Struct, frozen=True):
    """Each step is the fewest held-out rows of ``capped_class`` that allow that many errors among them."""

    limit: str
    rate: str
    confidence: float | None
    capped_class: str
    rows: int
    steps: list[Step]
    share: float = 0.5
    """About the share of such rows that a fit holds out."""
    note: str = ""
    parts: "list[Plan]" = []
    """If there are several needs, each one. The fields above are the greatest's."""


def plan_rows(limit: Limit, guarantee: Guarantee, segments: int | None = None, *, own_thresholds: bool = False) -> Plan:
    if segments is None and own_thresholds:
        raise InputError("--own-thresholds gives each segment a threshold. Say how many there are with --segments.")
    demands = limit.demands(guarantee)
    if segments is not None:
        count = whole("--segments", segments)
        limits.check(count, MOST_SEGMENTS, "There are {} segments", "Merge them.")
        sentence = in_every_segment(limit, "segment", [""] * count, own_thresholds=own_thresholds)
        demands = [
            replace(demand, noun=f"{demand.noun} in each of {count} segments")
            for demand in sentence.demands(guarantee)
            if demand.segment == 0
        ]

    plans = [_plan(limit, demand, guarantee) for demand in demands]
    greatest = max(plans, key=lambda plan: plan.rows)
    return structs.replace(greatest, parts=plans if len(plans) > 1 else [])


def _plan(limit: Limit, demand: Demand, guarantee: Guarantee) -> Plan:
    steps = []
    for errors in (0, 1, 2, 3, 5, 10, 20, 50):
        rows = demand.guarantee.rows_needed(errors, demand.cap)
        wrong = (errors + 1) / (rows + 1) if demand.share is None else errors / rows
        steps.append(Step(rows, errors, wrong if demand.rate in ("fpr", "flagged") else 1 - wrong))

    note = ""
    if limit.stated_prevalence is not None:
        note = (
            "These are the least that could do, with nearly every row of the other class right. With half, double them."
        )
    share = demand.share or guarantee.share
    return Plan(limit.promise(), demand.rate, guarantee.confidence, demand.noun, steps[0].rows, steps, share, note)
