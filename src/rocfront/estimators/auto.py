"""The classifier that chooses its own method."""

import numbers
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from rocfront.core.deciding.guarantees import Guarantee
from rocfront.core.deciding.named import checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.fitting.fit_rule import FittedRule, fit_rule
from rocfront.core.fitting.validation_size import rows_to_keep
from rocfront.core.ground.arrays import Ints
from rocfront.core.ground.errors import InputError, one_of, whole
from rocfront.core.ground.pickling import public
from rocfront.core.learning.column_search import ColumnSearch, FewColumns
from rocfront.core.splitting.examples import Examples, Matrix
from rocfront.core.splitting.reservoir import sample_size, sampled_matrix
from rocfront.core.splitting.splitters import RandomSplitter
from rocfront.dataset.features import TableFeatures
from rocfront.diagnostics.rule import check_rule
from rocfront.estimators.base import all_or_nothing, seed_from
from rocfront.estimators.calibrated import CalibratedClassifier
from rocfront.estimators.identifiers import (
    ends_of_numberings,
    given_or_handed_on,
    groups_of,
    record_numbers_in,
    refuse_next_numbers,
)
from rocfront.estimators.labels import unit_keys
from rocfront.estimators.sparse import EncodedScore, features_of_matrix
from rocfront.estimators.thresholds import GUARANTEE, Threshold, offering_the_model
from rocfront.infer.dependence import with_dependence
from rocfront.options.declaration import directions_of
from rocfront.options.recipes import basis_names, recipe_for


@public
class AutoClassifier(CalibratedClassifier):
    """A classifier that cross-validates several methods on the objective itself, and averages the best.

    The threshold comes from out-of-fold scores. For a guaranteed limit, wrap it in :class:`CertifiedClassifier`.
    ``X`` may be sparse.

    Parameters
    ----------
    objective : Objective, optional
        What the rule is to achieve, such as ``MaxFPR(0.05)``. By default it makes the fewest errors.
    pos_label : label, optional
        The label to flag. By default it is the greater of two numbers, or of two words the one that :func:`fit`
        takes.
    basis : str, default "auto"
        The shape of the score: "linear", "spline" (a curve for each column), "trees" (a stack of those, a
        neural network and trees), "scorecard" (whole points) or "kernel". "auto" takes the simplest of the
        first three that the next does not clearly beat.
    random_state : int, optional
        The random seed of the folds. None is a fixed seed.
    max_columns : int, optional
        Use at most this many columns, which are selected within each fold.
    monotone : mapping, optional
        Monotonic constraints by column name or position, such as ``{"age": "up", 3: "down"}``.
    threshold : {"auto", "model"}, default "auto"
        "auto" leaves a margin, so that about 19 fits in 20 keep a limit. "model" leaves none, and about half
        do. Without a limit they are the same.

    Attributes
    ----------
    selection_ : Selection
        The candidates with their losses and weights, the reason for the choice, and the best at each limit.
    coef_, intercept_ : ndarray
        The rule, if it is linear.

    Examples
    --------
    >>> rf.AutoClassifier(rf.MaxFPR(0.05)).fit(X, y).predict(X_new)
    """

    max_columns: int | None = None
    monotone: Mapping[str | int, str] | None = None
    _takes_sparse = True
    _ends: Mapping[Any, float] = {}

    def __init__(
        self,
        objective: Objective | None = None,
        *,
        pos_label: Any = None,
        basis: str = "auto",
        random_state: Any = None,
        max_columns: int | None = None,
        monotone: Mapping[str | int, str] | None = None,
        threshold: Threshold = "auto",
    ) -> None:
        self.objective = objective
        self.pos_label = pos_label
        self.basis = basis
        self.random_state = random_state
        self.max_columns = max_columns
        self.monotone = monotone
        self.threshold = threshold

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None) -> Self:
        """Select a method by cross-validation, fit it, and set the threshold.

        Parameters
        ----------
        X
            The training rows: an array, a data frame or a sparse matrix of numbers.
        y
            The label of each row.
        groups
            Rows with the same value stay in one fold. By default the groups are those of a data frame's repeating
            identifier, and duplicate rows; "none" turns that off.

        Returns
        -------
        AutoClassifier
            The fitted estimator.
        """
        guarantee = GUARANTEE if self._cross_validates() else None
        groups = given_or_handed_on(y, groups)
        self._warn(check_rule(self._fit_rule(X, y, groups, seed_from(self.random_state), guarantee)))
        return self

    def _fit_rule(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None,
        seed: int,
        guarantee: Guarantee | None = None,
        holdout: float | None = None,
        *,
        independent: bool = False,
    ) -> FittedRule:
        """Fit and store the rule that ``rf.fit`` would find on the same rows."""
        objective = checked_objective(self.objective)
        recipe = recipe_for("auto", one_of("basis", self.basis, basis_names()), seed)
        sample = self._sample(X, y)
        clusters, their_column = groups_of(X, groups, sample.codes)
        units = unit_keys(clusters, len(sample), seed)
        identifiers = [*record_numbers_in(X), *filter(None, [their_column])]
        if identifiers:  # A constant is no feature.
            is_identifier = [name in identifiers for name in cast(Any, X).columns]
            sample = sample.with_columns(np.where(is_identifier, 0.0, sample.X))
        self._ends = ends_of_numberings(X, [*identifiers, *(self.monotone or ())])
        matrix, features = Matrix(sample.X, self._signs()), self._sparse_features(sample.X)
        if features is None:
            size = sample_size(self.n_features_in_, rows_to_keep(objective, guarantee))
            examples = sampled_matrix(matrix, sample.codes, seed, units, size)
        else:
            examples = Examples.of(features, sample.codes, seed, units)

        examples = with_dependence(examples, copies=not isinstance(groups, str), neighbours=not independent)
        if self.max_columns is not None:
            search = ColumnSearch(whole("max_columns", self.max_columns), objective.for_training(examples.prevalence))
            examples = replace(examples, source=FewColumns(matrix, search))
        with offering_the_model() if self._cross_validates() else nullcontext():
            rule = fit_rule(examples, recipe, objective, guarantee, RandomSplitter(holdout))
        self._scorer, self._decision = rule.score.scorer, rule.decision
        if features is not None:
            self._scorer = EncodedScore(features.learnt(rule.task.train).encoding, rule.score.form)
        self.selection_ = rule.selection
        self._calibrate(rule)
        self._warn(rule.score.findings)
        return rule

    def _rows(self, X: Any) -> Any:
        refuse_next_numbers(X, self._ends)
        return super()._rows(X)

    def _sparse_features(self, X: Any) -> TableFeatures | None:
        if not sparse.issparse(X):
            return None
        if self.max_columns is not None or self.monotone or self.basis == "scorecard":
            raise InputError("max_columns, monotone and a scorecard take dense columns, and X is a sparse matrix.")
        return features_of_matrix(X)

    def _is_symmetric(self) -> bool:
        return super()._is_symmetric() and not self.monotone

    def _signs(self) -> Ints:
        """Each column's monotone direction for the positive label's score: 1, -1, or 0 for none."""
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
