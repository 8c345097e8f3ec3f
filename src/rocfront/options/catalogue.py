"""The recipes that can be asked for by name."""

from collections.abc import Callable

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.learning.bases.basis import Basis, LinearBasis
from rocfront.core.learning.bases.spline import SplineBasis
from rocfront.core.learning.learners.learner import Learner
from rocfront.core.learning.learners.logistic import Logistic
from rocfront.core.learning.learners.penalised import RIDGES, Ridged
from rocfront.core.learning.recipe import Recipe, Single
from rocfront.core.learning.scorecard import Scorecard
from rocfront.core.learning.stacking.best_column import BestColumn
from rocfront.core.learning.stacking.boosting import Boosting, lightgbm_error
from rocfront.core.learning.stacking.member import LogisticMember, Member
from rocfront.core.learning.stacking.network import NetworkMember
from rocfront.core.learning.stacking.stack import Stack
from rocfront.core.textbook.blend import Blend
from rocfront.core.textbook.kernel_basis import KernelBasis
from rocfront.core.textbook.learners.discriminant import Fisher, QuadraticFisher
from rocfront.core.textbook.learners.least_squares import Adaline, LeastSquares
from rocfront.core.textbook.learners.pareto import Pareto
from rocfront.core.textbook.learners.smoothed import Smoothed

METHODS: dict[str, Learner] = {
    learner.name: learner
    for learner in (Pareto(), Smoothed(), Fisher(), QuadraticFisher(), Logistic(), LeastSquares(), Adaline())
}
"""The learners that ``--method`` names, with the settings that they have in the linear basis."""

BASES: dict[str, Basis] = {basis.name: basis for basis in (LinearBasis(), SplineBasis(), KernelBasis())}
"""The feature maps that ``--basis`` names, from the simplest."""

_LINEAR = Single(LinearBasis(), Ridged(RIDGES))
_FALLBACK = Blend([_LINEAR])


def _smooth_members(seed: int) -> list[Member]:
    return [
        LogisticMember(_LINEAR),
        LogisticMember(Single(SplineBasis(pieces=8), Ridged((16.0, 4.0, 1.0, 0.25), standardize=False))),
        NetworkMember(seed),
    ]


def _tree_members(seed: int) -> list[Member]:
    return [Boosting(seed), Boosting(seed, randomised=True)]


def _trees(seed: int) -> Recipe:
    error = lightgbm_error()
    if error is not None:
        raise InputError(
            f"LightGBM, which grows the trees, could not be loaded ({error}). Install it, and the system's OpenMP: "
            "libgomp on Linux, or libomp on macOS."
        )
    return Stack([*_smooth_members(seed), *_tree_members(seed)], _FALLBACK, required=Boosting.basis)


def _auto(seed: int) -> Recipe:
    error = lightgbm_error()
    if error is not None:
        return Stack([BestColumn(), *_smooth_members(seed)], _FALLBACK, (Finding("no-trees", {"error": error}),))
    return Stack([BestColumn(), *_smooth_members(seed), *_tree_members(seed)], _FALLBACK)


SEARCHES: dict[str, Callable[[int], Recipe]] = {
    "scorecard": lambda seed: Scorecard(),
    "trees": _trees,
    "auto": _auto,
}
"""The values of ``--basis`` that name a whole recipe. Each function makes the recipe from a seed."""


def blend_for(basis: str, seed: int) -> Blend:
    """The recipe that blends the candidates of the named basis. Tolerances are loose: sampling noise is far larger."""
    if basis == KernelBasis.name:
        # Sharpness, ridge, and whether the columns are replaced by their ranks.
        settings = [(0.5, 0.05, True), (1.5, 0.02, True), (4.0, 0.02, True), (1.0, 0.02, False)]
        return Blend([_kernel_candidate(*each, seed) for each in settings])

    learners: list[Learner]
    if basis == SplineBasis.name:
        learners = [Ridged((ridge,), standardize=False) for ridge in (3.0, 0.5)]
        learners.append(Smoothed(0.5, shrinkage=0.0, ridge=0.003, tolerance=1e-3))
    else:
        logistic = _LINEAR.learner
        smoothed = [Smoothed(bandwidth, shrinkage=0.3, tolerance=1e-3, start=logistic) for bandwidth in (0.5, 0.2)]
        learners = [logistic, Pareto(), *smoothed]
    return Blend([Single(BASES[basis], learner) for learner in learners])


def _kernel_candidate(sharpness: float, ridge: float, ranks: bool, seed: int) -> Single:
    basis = KernelBasis(n_components=500, seed=seed, sharpness=sharpness, ranks=ranks)
    return Single(basis, Logistic(ridge, standardize=False, tolerance=0.05))
