"""In a small study one good marker often beats any panel, whose weights are mostly noise."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from rocfront.core.ground.arrays import Floats, Ints, midranks, robust_spread
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.member import Member, Validated
from rocfront.core.learning.recipe import CrossFitted, Task
from rocfront.core.learning.rows import Rows, Sample
from rocfront.core.learning.splitters import Fold
from rocfront.core.scores.linear import Linear

MOST_ROWS = 60
"""Of the rarer class, up to which a study is small."""


@dataclass(frozen=True)
class BestColumn(Member):
    """The one feature with the greatest AUC, either way. Each fold makes its own choice."""

    basis = "one column"
    most_features = 10**9
    is_flexible = False
    joins = False

    def describe(self) -> str:
        """Its name in the table of candidates."""
        return "the best single column"

    def suits(self, task: Task) -> bool:
        """Whether the study is small, and there is a column to choose."""
        return task.fitting.fewest_units() <= MOST_ROWS and len(task.layout.columns) > 1

    def validate(self, task: Task) -> Validated:
        """A fold's scores are the normal scores of its feature's ranks, so that skew costs it nothing."""

        def scores(fold: Fold) -> Floats:
            rows, X = task.fold_rows(fold)
            line = _best_line(rows, task.fold_layout(fold).signs)
            rising, values = np.sort(line(rows.X)), line(X)
            ranks = np.searchsorted(rising, values) + np.searchsorted(rising, values, "right")
            return special.ndtri((ranks + 1) / (2 * len(rising) + 2))

        fold_scores = task.each_fold(scores)

        def refit(rows: Rows) -> CrossFitted:
            return CrossFitted(FittedScore(_best_line(rows.sample, task.layout.signs)), fold_scores)

        return Validated(task.out_of_fold(fold_scores), refit)


def _best_line(rows: Sample, signs: Ints) -> Linear:
    """That feature in units of its spread, and turned so that positives are high. ``signs`` may forbid a direction."""
    residuals = rows.codes - rows.codes.mean()
    excess = np.array([residuals @ midranks(column) for column in rows.X.T])  # In proportion to AUC - 1/2.
    directions = np.where(signs, signs, np.where(excess < 0, -1, 1))
    best = int(np.argmax(directions * excess))

    values, coef = rows.X[:, best].astype(np.float64), np.zeros(len(signs))
    coef[best] = directions[best] / robust_spread(values)
    return Linear(-float(coef[best] * np.median(values)), coef)
