"""The classifier that chooses its own method."""

from typing import Any, Self

from numpy.typing import ArrayLike

from rocfront.core.errors import InputError
from rocfront.core.objectives import Objective, checked_objective
from rocfront.core.recipes import BASES, candidates
from rocfront.core.training import train
from rocfront.core.validation import Data
from rocfront.estimators.base import Classifier, all_or_nothing, seed_from
from rocfront.estimators.labels import unit_keys


class AutoClassifier(Classifier):
    """Cross-validates several methods on the objective itself, and averages the best.

    The threshold comes from out-of-fold scores, so a cap is met on average and broken about half the time.
    Wrap it in ``CertifiedClassifier`` for one that holds.

    Parameters
    ----------
    objective : MaxFPR, MinTPR, MinCost or Minimax, default least error
    pos_label : the label that the objective calls positive, default ``classes_[1]``
    basis : "linear", "spline" (a curve for each column), "kernel", or "auto" for the best of the three
    random_state : chooses the folds; None is a fixed seed

    Attributes
    ----------
    selection_ : Selection: the candidates with their losses and weights, the reason, and the best at each cap
    coef_, intercept_ : when the rule is linear
    """

    def __init__(
        self,
        objective: Objective | None = None,
        *,
        pos_label: Any = None,
        basis: str = "linear",
        random_state: Any = None,
    ) -> None:
        self.objective = objective
        self.pos_label = pos_label
        self.basis = basis
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``. Rows with the same value in ``groups`` stay in one fold."""
        objective, seed = checked_objective(self.objective), seed_from(self.random_state)
        if not isinstance(self.basis, str) or self.basis not in (*BASES, "auto"):
            raise InputError(f'basis must be "linear", "spline", "kernel" or "auto"; got {self.basis!r}.')
        recipes = [recipe for basis in BASES if self.basis in (basis, "auto") for recipe in candidates(basis, seed)]
        sample = self._sample(X, y)
        data = Data.of(sample.X, sample.codes, unit_keys(groups, len(sample), seed))
        trained = train(recipes, sample, data, objective)
        self._fit, self.selection_ = trained.rule(sample), trained.selection
        self._trained = trained
        return self
