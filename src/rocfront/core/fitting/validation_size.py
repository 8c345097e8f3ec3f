"""How much validation is enough. From some thousands of rows, one fold tells nearly all that five would."""

import numpy as np

from rocfront.core.deciding.guarantees import Exact, Guarantee
from rocfront.core.deciding.objective import Objective
from rocfront.core.splitting.examples import Examples
from rocfront.core.splitting.splitters import Fold

# With these, a stack's weights are settled, and a tpr is known to within about six points.
_UNITS, _UNITS_OF_RARER_CLASS = 2500, 250
# The errors to be expected at a limit. They place the threshold to within 14% of the limit, which is enough to state
# the other rate. Where they set the threshold itself, it is within 10%.
_ERRORS_TO_MEASURE, _ERRORS_TO_DECIDE = 50, 100
# A sample keeps this many times the fewest rows that a guarantee could do with.
_AMPLE = 3


def rows_to_keep(objective: Objective, guarantee: Guarantee | None) -> int:
    """How many rows of each class a sample must keep, if there are that many, for the guarantee to be had."""
    if guarantee is None:
        return 0
    return _AMPLE * sum(quota.least for quota in objective.quotas(guarantee))


def enough_folds(rows: Examples, folds: list[Fold], objective: Objective, guarantee: Guarantee | None) -> list[Fold]:
    """The first few of the random ``folds`` of ``rows``, if those validate enough rows for the objective."""
    is_proved_out_of_fold = guarantee is not None and not guarantee.holds_out
    rests_on_every_row = objective.plans_on_validation or objective.stated_prevalence is not None
    is_a_simple_sample = rows.order is None and rows.times is None and rows.weights is None
    if is_proved_out_of_fold or rests_on_every_row or not is_a_simple_sample:
        return folds

    errors = _ERRORS_TO_DECIDE if guarantee is None else _ERRORS_TO_MEASURE
    for count in range(1, len(folds)):
        validation = rows[np.concatenate([fold.test for fold in folds[:count]])]
        if _is_enough(validation, objective, errors):
            return folds[:count]
    return folds


def _is_enough(validation: Examples, objective: Objective, errors: int) -> bool:
    if len(np.unique(validation.units)) < _UNITS or validation.fewest_units() < _UNITS_OF_RARER_CLASS:
        return False
    quotas = objective.quotas(Exact())
    return all(len(np.unique(validation.units[each.members(validation)])) * each.tolerance >= errors for each in quotas)
