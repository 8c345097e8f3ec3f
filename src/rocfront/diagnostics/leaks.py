"""Columns that give the label away, and so are unlikely to be known when the decision is made."""

import numpy as np

from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import UNLABELLED
from rocfront.core.measuring.roc import Roc
from rocfront.dataset.training_table import TrainingTable

_SOME_ROWS = 5000
_LEAKING_AUC = 0.995


def check_leaks(table: TrainingTable) -> list[Finding]:
    """Find the columns that tell the classes apart by themselves, all but perfectly."""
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
    """No, if over a tenth of each class is on each side of some score: then over 1% of the pairs go each way."""
    counts = np.bincount(2 * codes + (scores > scores.mean()), minlength=4).reshape(2, 2)
    return bool((10 * counts.min(axis=1) <= counts.sum(axis=1)).any())
