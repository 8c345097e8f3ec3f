"""The classifier that chooses its own method."""

import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.objective import Objective, checked_objective
from rocfront.core.ground.arrays import Ints
from rocfront.core.ground.errors import InputError, one_of, whole
from rocfront.core.learning.cohort import Cohort, Matrix, sample_size
from rocfront.core.learning.column_search import ColumnSearch, FewColumns
from rocfront.core.learning.fit_rule import FittedRule, fit_rule, rows_to_keep
from rocfront.core.learning.layout import directions_of
from rocfront.core.learning.recipes import basis_names, recipe_for
from rocfront.core.learning.repeats import copies_in
from rocfront.core.learning.splitters import RandomSplitter
from rocfront.estimators.base import Classifier, all_or_nothing, seed_from, warn_of
from rocfront.estimators.labels import unit_keys


class AutoClassifier(Classifier):
    """Cross-validates several methods on the objective itself, and averages the best.

    The threshold comes from out-of-fold scores, so a cap is met on average and broken about half the time.
    Wrap it in ``CertifiedClassifier`` for one that holds.

    Parameters
    ----------
    objective : MaxFPR, MinTPR, MinCost or Minimax, default least error
    pos_label : the label that the objective calls positive, default ``classes_[1]``
    basis : "linear", "spline" (a curve for each column), "scorecard" (whole points), "kernel", "trees" (a stack of
        linear, spline and boosted trees), or "auto" (that stack with kernels)
    max_columns : use at most this many columns, chosen within each fold
    monotone : such as ``{"age": "up", 3: "down"}``: the only way in which a column, by name or place, moves the score
    random_state : chooses the folds; None is a fixed seed

    Attributes
    ----------
    selection_ : Selection: the candidates with their losses and weights, the reason, and the best at each cap
    coef_, intercept_ : when the rule is linear
    """

    # For estimators that were pickled before these parameters existed.
    max_columns: int | None = None
    monotone: Mapping[str | int, str] | None = None

    def __init__(
        self,
        objective: Objective | None = None,
        *,
        pos_label: Any = None,
        basis: str = "linear",
        random_state: Any = None,
        max_columns: int | None = None,
        monotone: Mapping[str | int, str] | None = None,
    ) -> None:
        self.objective = objective
        self.pos_label = pos_label
        self.basis = basis
        self.random_state = random_state
        self.max_columns = max_columns
        self.monotone = monotone

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``. Rows with the same value in ``groups`` stay in one fold."""
        rule = self._fit_rule(X, y, groups, seed_from(self.random_state))
        warn_of(rule.warnings)
        return self

    def _fit_rule(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None,
        seed: int,
        guarantee: Guarantee | None = None,
        holdout: float | None = None,
    ) -> FittedRule:
        """As ``rf.fit`` does, on the same rows."""
        objective = checked_objective(self.objective)
        recipe = recipe_for("auto", one_of("basis", self.basis, basis_names()), seed)
        sample = self._sample(X, y)
        units = unit_keys(groups, len(sample), seed)
        matrix = Matrix(sample.X, self._signs())
        size = sample_size(self.n_features_in_, rows_to_keep(objective, guarantee), recipe.sample_growth)
        cohort = Cohort.sampled(matrix, sample.codes, seed, units, size)

        known = [] if guarantee is None else copies_in(cohort)
        if self.max_columns is not None:
            search = ColumnSearch(whole("max_columns", self.max_columns), objective.aim(cohort.prevalence))
            cohort = replace(cohort, columns=FewColumns(matrix, sample.codes, search))
        rule = fit_rule(cohort, recipe, objective, guarantee, RandomSplitter(holdout), known)
        self._adopt(rule.fit.scorer, rule.decision.threshold)
        self.selection_ = rule.selection
        self._warn(rule.fit.notes)
        return rule

    def _signs(self) -> Ints:
        """A direction is that of the positive label's score."""
        names = list(getattr(self, "feature_names_in_", []))
        signs = np.zeros(self.n_features_in_, int)
        for column, sign in directions_of(self.monotone).items():
            is_place = isinstance(column, numbers.Integral) and 0 <= int(column) < len(signs)
            if not is_place and column not in names:
                raise InputError(
                    f"monotone names {column!r}, which is neither the name nor the place of a column of X."
                )
            signs[column if is_place else names.index(column)] = sign
        return signs
