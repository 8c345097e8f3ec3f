"""A method in a basis: the ones that can be asked for by name, and the ones that selection tries."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from rocfront.core.bases.basis import Basis, LinearBasis
from rocfront.core.bases.kernel import KernelBasis
from rocfront.core.bases.spline import SplineBasis
from rocfront.core.learners.discriminant import Fisher, QuadraticFisher
from rocfront.core.learners.learner import Fit, Learner
from rocfront.core.learners.least_squares import LeastSquares
from rocfront.core.learners.logistic import Adaline, Logistic
from rocfront.core.learners.pareto import KERNEL_RIDGE, Pareto
from rocfront.core.learners.smoothed import Smoothed
from rocfront.core.objectives import Objective
from rocfront.core.sample import Rows

BASES = ("linear", "spline", "kernel")
"""From the simplest."""


@dataclass(frozen=True)
class Recipe:
    basis: Basis
    learner: Learner

    def fit(self, rows: Rows, objective: Objective) -> Fit:
        feature_map, features = self.basis.features(rows)
        fit = self.learner.fit(features, objective)
        return replace(fit, scorer=feature_map.pull_back(fit.scorer))

    def describe(self) -> str:
        return f"{self.basis.describe()}: {self.learner.describe()}"


# The features of a curved basis share a unit, so a ridge regularises them: one for the methods that use
# moments, and one for those that use a likelihood.
_RIDGES = {"spline": (0.001, 3.0), "kernel": (KERNEL_RIDGE, 0.02)}

METHODS: dict[str, tuple[Learner, Callable[[float, float], Learner] | None]] = {
    "pareto": (Pareto(), lambda ridge, _: Pareto(shrinkage=0.0, ridge=ridge)),
    "smoothed": (Smoothed(), lambda ridge, _: Smoothed(shrinkage=0.0, ridge=ridge)),
    "lda": (Fisher(), lambda ridge, _: Fisher(0.0, ridge)),
    "qda": (QuadraticFisher(), None),
    "logistic": (Logistic(), lambda _, ridge: Logistic(ridge, standardize=False)),
    "least-squares": (LeastSquares(), lambda ridge, _: LeastSquares(ridge)),
    "adaline": (Adaline(), lambda _, ridge: Adaline(ridge / 2, standardize=False)),
}
"""Each method's learner for the linear basis, and how to make the one for a curved basis, if it has one."""


def named_recipe(method: str, basis: str, seed: int) -> Recipe | None:
    """The recipe for a method and a basis, or None if they do not go together."""
    linear, curved = METHODS[method]
    if basis == "linear":
        return Recipe(LinearBasis(), linear)
    return curved and Recipe(SplineBasis() if basis == "spline" else KernelBasis(seed=seed), curved(*_RIDGES[basis]))


def candidates(basis: str, seed: int) -> list[Recipe]:
    """What selection tries in one basis. Tolerances are loose: the noise of a sample is far larger."""
    if basis == "linear":
        learners = [
            *(Logistic(ridge, tolerance=1e-3) for ridge in (1.0, 0.05, 16.0)),
            Pareto(),
            *(Smoothed(bandwidth, shrinkage=0.3, tolerance=1e-4) for bandwidth in (0.7, 0.5, 0.25, 0.12)),
        ]
        return [Recipe(LinearBasis(), learner) for learner in learners]
    if basis == "spline":
        learners = [*(Logistic(ridge, False, 0.05) for ridge in (3.0, 0.5)), Smoothed(0.5, 0.0, 0.003, 1e-3)]
        return [Recipe(SplineBasis(), learner) for learner in learners]
    settings = [(True, 0.5, 0.05), (True, 1.5, 0.02), (True, 4.0, 0.02), (False, 1.0, 0.02)]
    return [
        Recipe(KernelBasis(n_components=500, seed=seed, sharpness=sharpness, ranks=ranks), Logistic(ridge, False, 0.05))
        for ranks, sharpness, ridge in settings
    ]
