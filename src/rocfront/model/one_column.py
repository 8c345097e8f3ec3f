"""A fitted rule that comes down to one cut-off of one column, such as "pressure is below 72.2"."""

from dataclasses import dataclass

import numpy as np

from rocfront.core.ground.wording import roundest
from rocfront.core.scores.additive import Additive
from rocfront.core.scores.linear import Linear
from rocfront.model.saved_model import SavedModel

# As a share of the interquartile range.
_ROUNDING = 0.002


@dataclass(frozen=True)
class ColumnCut:
    """The rows that have an ordinary number in ``column`` are flagged on one side of about ``value``."""

    column: str
    value: float
    flags_above: bool


def column_cut_of(model: SavedModel) -> ColumnCut | None:
    """The one value at which the rule's answer changes; or None unless it is a line or a spline in one number."""
    form, used = model.form, [name for name, weight in model.column_weights.items() if weight]
    has_one_threshold = not (model.decision.by_segment or model.decision.may_abstain)
    if len(used) != 1 or not has_one_threshold or not isinstance(form, Linear | Additive) or form.exact:
        return None
    place = model.encoding.names.index(used[0])
    column, feature = model.encoding.columns[place], model.encoding.slices()[place].start
    if not column.may_be_marker:
        return None

    # The score is a straight line between these values of the feature.
    if isinstance(form, Additive):
        values = form.knots[feature]
    elif not form.coef[feature]:
        return None
    else:
        values = (model.decision.cut.upper - form.intercept) / form.coef[feature] * np.array([0.5, 2.0])
    rows = np.zeros((len(values), form.n_features))
    rows[:, feature] = np.sort(values)
    margins = model.decision.margins(form(rows))
    changes = np.flatnonzero(np.diff(margins > 0))
    if len(changes) != 1:
        return None

    (start, end), (before, after) = rows[changes[0] : changes[0] + 2, feature], margins[changes[0] : changes[0] + 2]
    value = column.plain_value(float(start + (end - start) * before / (before - after)))
    if value is None or model.reference is None:
        return None
    spread = float(np.ptp(np.quantile(model.reference.columns[place].edges, [0.25, 0.75])))
    return ColumnCut(column.name, roundest(value, _ROUNDING * spread), bool(after > 0))
