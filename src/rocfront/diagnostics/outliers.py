"""Numbers that mislead a linear rule: a few far values, or a long tail."""

import re
from collections.abc import Iterator

import numpy as np

from rocfront.columns.encoding import Encoding, Frame
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.dataset.training_table import TrainingTable
from rocfront.diagnostics.facts import FitFacts

# Values are far off when the gap to the others is this many times the others' whole range. A code such as -9999
# need not be so far.
_FAR, _FAR_FOR_A_CODE = 20, 3
_MOST_FAR_VALUES = 10
_SKEWED = 3.0


def _quantities(encoding: Encoding, frame: Frame) -> Iterator[tuple[str, Floats]]:
    """The name and the values of each column that enters a linear rule just as it is."""
    for column in encoding.columns:
        values = column.quantities(frame[column.name])
        if values is not None:
            yield column.name, values


def check_far_values(table: TrainingTable) -> list[Finding]:
    """Find values so far from the rest of their column that a straight line through it sees nothing else."""
    findings = []
    for name, values in _quantities(table.features.columns, table.features.frame):
        distinct = np.unique(values[~np.isnan(values)])
        far = np.append(_far_top(distinct), -_far_top(-distinct[::-1])).tolist()
        if far:
            facts = {
                "column": name,
                "values": sorted(far, key=abs, reverse=True)[:3],
                "count": int(np.isin(values, far).sum()),
            }
            findings.append(Finding("far-values", facts))
    return findings[:10]


def _far_top(distinct: Floats) -> Floats:
    """Of some rising values, the few at the top that lie far above the rest."""
    ends = min((len(distinct) - 1) // 2, _MOST_FAR_VALUES)
    if ends < 1:
        return distinct[:0]

    # Far values at the other end must not hide these.
    middle = distinct[ends : len(distinct) - ends]
    reach = _FAR * max(middle[-1] - middle[0], np.diff(distinct).min())
    bottom = distinct[np.searchsorted(distinct, middle[0] - reach)]
    is_code = re.fullmatch(r"-?9{2,}[789]?", f"{distinct[-1]:.15g}") is not None
    least_rest = 2 if is_code else 4
    for first in range(max(len(distinct) - ends, least_rest), len(distinct)):
        gap, spread = distinct[first] - distinct[first - 1], distinct[first - 1] - bottom
        if 0 < (_FAR_FOR_A_CODE if is_code else _FAR) * spread < gap:
            return distinct[first:]
    return distinct[:0]


def check_skew(facts: FitFacts) -> list[Finding]:
    """Suggest ``--log`` for a linear rule's columns that are strongly skewed, and whose logarithms are not."""
    if not facts.is_linear:
        return []

    skewed = []
    for name, cells in _quantities(facts.encoding, facts.table.features.frame):
        values = cells[:: len(cells) // 5000 + 1]
        values = values[~np.isnan(values)]
        positive = values[values > 0]
        if (values < 0).any() or len(positive) <= 20:
            continue
        if _skewness(values) > _SKEWED and abs(_skewness(np.log(positive))) < _SKEWED / 2:
            skewed.append(name)
    return [Finding("skewed", {"columns": skewed}, "hint")] if skewed else []


def _skewness(values: Floats) -> float:
    centred = (values - values.mean()) / (np.ptp(values) or 1.0)
    return float(np.mean(centred**3) / max(np.mean(centred**2), 1e-100) ** 1.5)
