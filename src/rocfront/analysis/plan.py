"""How many rows a guarantee takes, before any are collected."""

from msgspec import Struct

from rocfront.core.certificate import CLASS_NAMES, rows_needed
from rocfront.core.objectives import Cap


class Step(Struct, frozen=True):
    rows: int
    allowed_errors: int
    expected: float
    """The mean fpr, or tpr, of the certified rule."""


class Plan(Struct, frozen=True):
    """Each step is the fewest held-out rows of ``capped_class`` that allow that many errors among them."""

    limit: str
    rate: str
    confidence: float
    capped_class: str
    rows: int
    steps: list[Step]


def plan_rows(objective: Cap, confidence: float) -> Plan:
    steps, k = [], objective.capped_class
    for errors in (0, 1, 2, 3, 5, 10, 20, 50):
        rows = rows_needed(errors, objective.cap, confidence)
        steps.append(Step(rows, errors, abs(k - (errors + 1) / (rows + 1))))
    return Plan(objective.promise(), ("fpr", "tpr")[k], confidence, CLASS_NAMES[k], steps[0].rows, steps)
