"""What to know of the share of the money that a rule catches."""

import numpy as np

from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import POSITIVE, Cases
from rocfront.diagnostics.facts import FitFacts

# The money is in a few rows if half of it is in this share of them, or in this many of at least four times as many.
_FEW_SHARE, _FEW_ROWS = 0.05, 5


def check_concentration(rows: Cases) -> list[Finding]:
    """Note that a few positives hold most of the money, so that its share caught rests on those."""
    if rows.amounts is None:
        return []
    falling = np.sort(rows.of_class(POSITIVE).by_amount().frequencies)[::-1]
    if not falling.any():
        return []
    largest = int(np.searchsorted(np.cumsum(falling), falling.sum() / 2, side="right")) + 1
    if largest > max(_FEW_SHARE * len(falling), min(_FEW_ROWS, len(falling) / 4)):
        return []
    return [Finding("few-hold-the-money", {"count": largest, "rows": len(falling)}, "note")]


def check_ranking(facts: FitFacts) -> list[Finding]:
    """Note that amounts were given, and play no part in the order of the rows."""
    roles = facts.table.roles
    if roles.amount in (None, roles.score):
        return []
    if roles.score is not None:
        return [Finding("marker-ignores-amounts", {"column": roles.score}, "note")]
    return [] if facts.rule.objective.loss.counts_money else [Finding("amounts-only-measured", severity="note")]
