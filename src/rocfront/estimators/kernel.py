"""The Pareto optimal classifier in a kernel's space."""

import copy
from collections.abc import Callable
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from rocfront.core.deciding.named import checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.errors import InputError, at_least_zero
from rocfront.core.ground.pickling import public
from rocfront.core.learning.bases.kernel import KernelBasis
from rocfront.core.learning.learners.learner import FittedScore
from rocfront.core.learning.learners.pareto import KERNEL_RIDGE, Pareto
from rocfront.core.scores.linear import Linear
from rocfront.core.theory.rates import RatesLike
from rocfront.estimators.base import Classifier, all_or_nothing, seed_from


@public
class KernelParetoClassifier(Classifier):
    """The Pareto optimal rule among the linear rules of a kernel's space.

    Model rates mean little there, since the rule adapts to its rows: wrap it in ``CertifiedClassifier`` for
    a cap that holds.

    Parameters
    ----------
    objective, pos_label, rates : as for ``ParetoClassifier``
    kernel : "rbf", "polynomial", "linear", or ``function(rows, other_rows)`` returning a matrix
    gamma : of the rbf and polynomial kernels; by default 1 over the columns' total variance
    degree, coef0 : the polynomial kernel is ``(gamma x'y + coef0)^degree``; by default 3 and 1
    ridge : added to both covariances, as a share of their mean trace
    n_components : the fit is exact up to this many distinct rows, and uses this many landmarks beyond
    standardize : give each column mean 0 and variance 1 first
    random_state : chooses the landmarks; None is a fixed seed

    Attributes
    ----------
    frontier_, rule_ : the whole curve and the chosen point, in the coordinates that ``features`` gives
    """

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

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of ``X``, each counted ``sample_weight`` times."""
        checked_objective(self.objective, margins=True)
        basis, learner = self._basis(), Pareto(self.rates, 0.0, at_least_zero("ridge", self.ridge))
        self._feature_map, features = basis.features(self._sample(X, y, sample_weight))
        self.frontier_ = learner.frontier(features)
        return self._select()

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

    def _select(self) -> Self:
        self.rule_ = self.frontier_.select(self.objective)
        self._keep(FittedScore(self._feature_map.pull_back(Linear(self.rule_.intercept, self.rule_.coef)), 0.0))
        return self

    def features(self, X: ArrayLike) -> Floats:
        """The rows' coordinates in the kernel's space, to which the rules of ``frontier_`` apply."""
        rows = self._rows(X)
        return self._feature_map(rows)

    def with_objective(self, objective: Objective | None) -> Self:
        """A fitted copy that meets another objective. It needs no data."""
        check_is_fitted(self)
        other = copy.copy(self)
        other.objective = objective
        return other._select()
