"""A new rate with its limit: false alerts as a share of all rows, which is the work that a review team wastes."""

from typing import ClassVar

from rocfront.core.deciding.limit import Limit
from rocfront.core.deciding.loss import BestRate
from rocfront.core.deciding.named import OBJECTIVES, NamedObjective
from rocfront.core.measuring.rate import RATES, TPR, Rate, Subset

FALSE_ALERTS = Rate(
    name="false alerts",
    event=Subset.NEGATIVES & Subset.FLAGGED,
    among=Subset.LABELLED,
    lower_is_better=True,
    noun="rows",
    title="share of false alerts",
    claim="raises a false alert on at most {bound} of all rows",
)


class MaxFalseAlerts(NamedObjective):
    keywords: ClassVar = {"max_false_alerts": "rate"}

    def __init__(self, rate):
        super().__init__(BestRate(TPR), Limit(FALSE_ALERTS, rate), rate=rate)


def register(patch):
    patch.setitem(RATES, FALSE_ALERTS.name, FALSE_ALERTS)
    patch.setitem(OBJECTIVES, "MaxFalseAlerts", MaxFalseAlerts)
