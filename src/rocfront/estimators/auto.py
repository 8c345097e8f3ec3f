"""The classifier that chooses its own method."""

from typing import Any, Self

from numpy.typing import ArrayLike

from rocfront.core.decisions.guarantees import Guarantee
from rocfront.core.decisions.objective import Objective, checked_objective
from rocfront.core.ground.errors import one_of
from rocfront.core.learning.cohort import Cohort
from rocfront.core.learning.fit_rule import FittedRule, fit_rule, rows_to_keep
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
        cohort = Cohort.sampled(sample.X, sample.codes, seed, units, rows_to_keep(objective, guarantee))

        known = [] if guarantee is None else copies_in(cohort)
        rule = fit_rule(cohort, recipe, objective, guarantee, RandomSplitter(holdout), known)
        self._adopt(rule.fit.scorer, rule.decision.threshold)
        self.selection_ = rule.selection
        return rule
