"""Notes on amounts, which qualify the share of the money that a rule catches."""

import numpy as np

from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import POSITIVE, Cases

# "A few" positives are 5% of them, or up to 5 if that is at most a quarter of them. This is a heuristic.
_FEW_SHARE, _FEW_ROWS = 0.05, 5


def check_concentration(rows: Cases) -> list[Finding]:
    """Note if a few positives hold half of the money, since the share caught then rests on those few."""
    if rows.amounts is None:
        return []
    falling = np.sort(rows.of_class(POSITIVE).by_amount().frequencies)[::-1]
    if not falling.any():
        return []
    largest = int(np.searchsorted(np.cumsum(falling), falling.sum() / 2, side="right")) + 1
    if largest > max(_FEW_SHARE * len(falling), min(_FEW_ROWS, len(falling) / 4)):
        return []
    return [Finding("few-hold-the-money", {"count": largest, "rows": len(falling)}, "note")]
