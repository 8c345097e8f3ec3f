"""Target leakage: columns that give the label away, and so are unlikely to be known at decision time."""

import numpy as np

from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import UNLABELLED
from rocfront.core.measuring.roc import Roc
from rocfront.dataset.training_table import TrainingTable

_SOME_ROWS = 5000
_LEAKING_AUC = 0.995


def check_leaks(table: TrainingTable) -> list[Finding]:
    """Warn of columns that separate the classes almost perfectly by themselves. The bound on AUC is a heuristic."""
    codes = table.examples.codes
    if np.bincount(codes, minlength=2)[:UNLABELLED].min() < 10:
        return []

    labelled = np.flatnonzero(codes != UNLABELLED)
    some = labelled[:: len(labelled) // _SOME_ROWS + 1]
    if len(np.unique(codes[some])) < 2:
        some = labelled

    findings = []
    for column in table.features.columns.columns:
        rankings = column.rankings(table.features.frame[column.name][some], codes[some])
        areas = [Roc.of(scores, codes[some]).auc for scores in rankings if _may_separate(scores, codes[some])]
        if any(max(area, 1 - area) > _LEAKING_AUC for area in areas):
            findings.append(Finding("leaking-amount" if column.is_amount else "leak", {"column": column.name}))
    return findings[:10]


def _may_separate(scores: Floats, codes: Array) -> bool:
    """A quick screen: with over a tenth of each class on each side of the mean, the AUC is within 0.01 to 0.99."""
    counts = np.bincount(2 * codes + (scores > scores.mean()), minlength=4).reshape(2, 2)
    return bool((10 * counts.min(axis=1) <= counts.sum(axis=1)).any())
