"""From a table to a rule."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rocfront.core.errors import InputError
from rocfront.core.frontier import Frontier
from rocfront.core.objectives import Objective
from rocfront.core.roc import Roc
from rocfront.core.rules import Rule
from rocfront.core.sample import Sample
from rocfront.core.scorers import Linear
from rocfront.core.splits import folds, row_keys
from rocfront.model.saved import SavedModel
from rocfront.tables.plain import matrix, read_columns


@dataclass(frozen=True)
class Fitted:
    model: SavedModel
    frontier: Frontier
    rule: Rule
    cross_validated: Roc
    rates: tuple[float, float]


def fit_table(path: Path, target: str | None, positive: str | None, objective: Objective) -> Fitted:
    columns = read_columns(path)
    target = target or list(columns)[-1]
    labels, counts = np.unique(columns.get(target, []), return_counts=True)
    if len(labels) != 2 or positive not in (None, *labels):
        raise InputError(f"{target!r} must be a column of two labels, one of them --positive.")
    positive = positive or str(labels[np.argmin(counts)])
    names = [name for name in columns if name != target]
    sample = Sample(matrix(columns, names), (np.array(columns[target]) == positive).astype(np.uint8))

    def frontier(rows: Sample) -> Frontier:
        return Frontier(rows.moments[0], rows.moments[1], shrinkage="auto")

    fold, scores = folds(sample.codes, row_keys(np.arange(len(sample)), 0), 5), np.empty(len(sample))
    for k in range(5):
        scores[fold == k] = frontier(sample[fold != k]).select(objective).decision_function(sample.X[fold == k])
    rule = (whole := frontier(sample)).select(objective)
    negative = str(labels[labels != positive][0])
    model = SavedModel(
        target=target, negative=negative, positive=positive, columns=names, score=Linear(rule.intercept, rule.coef)
    )
    fpr, tpr = (float((scores[sample.codes == code] > 0).mean()) for code in (0, 1))
    return Fitted(model, whole, rule, Roc.of(scores, sample.codes), (fpr, tpr))
