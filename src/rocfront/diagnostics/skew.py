"""Long tails, which mislead a linear rule."""

from collections.abc import Iterator

import numpy as np

from rocfront.columns.encoding import Encoding, Frame
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.learning.stacking.stack import Stack
from rocfront.diagnostics.facts import FitFacts

_SKEWED = 3.0


def _quantities(encoding: Encoding, frame: Frame) -> Iterator[tuple[str, Floats]]:
    """The name and the values of each column that enters a linear rule just as it is."""
    for column in encoding.columns:
        values = column.quantities(frame[column.name])
        if values is not None:
            yield column.name, values


def check_skew(facts: FitFacts) -> list[Finding]:
    """Suggest ``--log`` for a linear rule's columns that are strongly skewed, and whose logarithms are not."""
    if not facts.is_linear or isinstance(facts.recipe, Stack):
        return []

    skewed = []
    for name, cells in _quantities(facts.encoding, facts.frame):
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
