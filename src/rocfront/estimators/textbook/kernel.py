"""The Pareto optimal classifier in a kernel's space."""

import copy
from collections.abc import Callable
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.named import checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError, at_least_zero
from rocfront.core.ground.pickling import public
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Scorer
from rocfront.core.splitting.rows import Sample
from rocfront.core.textbook.kernel_basis import KernelBasis
from rocfront.core.textbook.learners.pareto import KERNEL_RIDGE, Pareto
from rocfront.core.textbook.rates import RatesLike
from rocfront.core.textbook.rules import Rule
from rocfront.estimators.base import Classifier, all_or_nothing, seed_from
from rocfront.estimators.thresholds import Threshold, no_scores


@public
class KernelParetoClassifier(Classifier):
    """The Pareto optimal rule among the linear rules of a kernel's feature space.

    The rates that the model predicts mean little there, since the rule adapts to its training rows. So under
    ``threshold="model"`` a limit is usually far from kept.

    Parameters
    ----------
    objective, pos_label, rates, threshold
        These are as for :class:`ParetoClassifier`.
    kernel : str or callable, default "rbf"
        "rbf", "polynomial", "linear", or a ``function(rows, other_rows)`` that returns a matrix.
    gamma : float, optional
        The scale of the rbf and polynomial kernels. By default it is 1 over the columns' total variance.
    degree, coef0 : optional
        The polynomial kernel is ``(gamma x'y + coef0)^degree``. By default they are 3 and 1.
    ridge : float, default 0.001
        It is added to both covariances, as a share of their mean trace.
    n_components : int, default 1000
        The fit is exact up to this many distinct rows, and uses this many landmarks beyond.
    standardize : bool, default True
        Give each column mean 0 and variance 1 first.
    random_state : int, optional
        The random seed of the landmarks and the folds. None is a fixed seed.

    Attributes
    ----------
    frontier_ : Frontier
        The whole trade-off curve, in the coordinates that ``features`` gives.
    rule_ : Rule
        The rule that predicts, in the same coordinates.

    Examples
    --------
    >>> rf.KernelParetoClassifier(rf.MaxFPR(0.05)).fit(X, y).predict(X_new)
    """

    _fold_rows = KernelBasis.most_rows

    def __init__(
        self,
        objective: Objective | None = None,
        *,
        pos_label: Any = None,
        rates: RatesLike = "gaussian",
        kernel: str | Callable[[Floats, Floats], Any] = "rbf",
        gamma: float | None = None,
        degree: int | None = None,
        coef0: float | None = None,
        ridge: float = KERNEL_RIDGE,
        n_components: int = 1000,
        standardize: bool = True,
        random_state: Any = None,
        threshold: Threshold = "auto",
    ) -> None:
        self.objective = objective
        self.pos_label = pos_label
        self.rates = rates
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.ridge = ridge
        self.n_components = n_components
        self.standardize = standardize
        self.random_state = random_state
        self.threshold = threshold

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``, each counted ``sample_weight`` times."""
        checked_objective(self.objective, margins=True)
        basis, learner = self._basis(), Pareto(self.rates, 0.0, at_least_zero("ridge", self.ridge))
        sample = self._sample(X, y, sample_weight)
        self._feature_map, features = basis.features(sample)
        self.frontier_ = learner.frontier(features)
        self._fitted_rule = self.frontier_.select(self.objective)
        return self._take(self._fitted_rule, sample)

    def _basis(self) -> KernelBasis:
        basis = KernelBasis(
            self.kernel,
            self.gamma,
            3 if self.degree is None else self.degree,
            1.0 if self.coef0 is None else self.coef0,
            self.n_components,
            self.standardize,
            seed_from(self.random_state),
        )
        polynomial = self.kernel in ("polynomial", "poly")
        for name, applies in (
            ("gamma", polynomial or self.kernel == "rbf"),
            ("degree", polynomial),
            ("coef0", polynomial),
        ):
            if getattr(self, name) is not None and not applies:
                raise InputError(f"{name} does not apply to kernel={self.kernel!r}. Leave it out.")
        return basis

    def _take(self, rule: Rule, sample: Sample | None = None) -> Self:
        self.rule_ = rule
        scorer = self._feature_map.pull_back(Linear(rule.intercept, rule.coef))
        self._keep(FittedScore(scorer, 0.0), sample)
        return self

    def _place(self, scorer: Scorer, decision: Decision) -> None:
        super()._place(scorer, decision)
        rule = self._fitted_rule
        self.rule_ = self.frontier_.evaluate(rule.coef, rule.intercept - decision.cut.upper)

    def features(self, X: ArrayLike) -> Floats:
        """The rows' coordinates in the kernel's space, to which the rules of ``frontier_`` apply."""
        rows = self._rows(X)
        return self._feature_map(rows)

    def with_objective(self, objective: Objective | None) -> Self:
        """A fitted copy that meets another objective. It needs no data, as for ``ParetoClassifier``."""
        check_is_fitted(self)
        other = copy.copy(self)
        other.objective = objective
        if not other._cross_validates():
            return other._take(self.frontier_.select(objective))
        if self._out_of_fold is None:
            raise no_scores(other._stated_objective())

        other._place_again(self._out_of_fold)
        return other
