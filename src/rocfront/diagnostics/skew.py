"""Skewed columns, whose long tails mislead a linear rule."""

import numpy as np

from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.learning.stacking.stack import Stack
from rocfront.diagnostics.facts import FitFacts

# The skewness above which a logarithm is suggested. This is a heuristic.
_SKEWED = 3.0


def check_skew(facts: FitFacts) -> list[Finding]:
    """Suggest ``--log`` for a linear rule's columns that are strongly skewed, and whose logarithms are not."""
    if not facts.is_linear or isinstance(facts.recipe, Stack):
        return []

    skewed = []
    for column in facts.encoding.columns:
        cells = column.quantities(facts.frame[column.name])
        if cells is None:  # The column does not enter the rule as a plain number.
            continue
        values = cells[:: len(cells) // 5000 + 1]
        values = values[~np.isnan(values)]
        positive = values[values > 0]
        if (values < 0).any() or len(positive) <= 20:
            continue
        if _skewness(values) > _SKEWED and abs(_skewness(np.log(positive))) < _SKEWED / 2:
            skewed.append(column.name)
    return [Finding("skewed", {"columns": skewed}, "hint")] if skewed else []


def _skewness(values: Floats) -> float:
    centred = (values - values.mean()) / (np.ptp(values) or 1.0)
    return float(np.mean(centred**3) / max(np.mean(centred**2), 1e-100) ** 1.5)
