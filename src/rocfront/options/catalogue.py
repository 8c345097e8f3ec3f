"""The recipes that can be asked for by name."""

from collections.abc import Callable

from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.learning.bases.basis import LinearBasis
from rocfront.core.learning.bases.registry import BASES
from rocfront.core.learning.bases.spline import SplineBasis
from rocfront.core.learning.blend import Blend
from rocfront.core.learning.learners.learner import Learner
from rocfront.core.learning.learners.logistic import Adaline, Logistic
from rocfront.core.learning.learners.penalised import RIDGES, Ridged
from rocfront.core.learning.recipe import Recipe, Single
from rocfront.core.learning.scorecard import Scorecard
from rocfront.core.learning.stacking.best_column import BestColumn
from rocfront.core.learning.stacking.boosting import Boosting, lightgbm_error
from rocfront.core.learning.stacking.member import LogisticMember, Member
from rocfront.core.learning.stacking.network import NetworkMember
from rocfront.core.learning.stacking.stack import Stack
from rocfront.core.textbook.learners.discriminant import Fisher, QuadraticFisher
from rocfront.core.textbook.learners.least_squares import LeastSquares
from rocfront.core.textbook.learners.pareto import Pareto
from rocfront.core.textbook.learners.smoothed import Smoothed

METHODS: dict[str, Learner] = {
    learner.name: learner
    for learner in (Pareto(), Smoothed(), Fisher(), QuadraticFisher(), Logistic(), LeastSquares(), Adaline())
}
"""Each as it is in the linear basis."""


def _smooth_members(seed: int) -> list[Member]:
    return [
        LogisticMember(Single(LinearBasis(), Ridged(RIDGES))),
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
    return Stack([*_smooth_members(seed), *_tree_members(seed)], required=Boosting.basis)


def _auto(seed: int) -> Recipe:
    error = lightgbm_error()
    if error is not None:
        return Stack([BestColumn(), *_smooth_members(seed)], (Finding("no-trees", {"error": error}),))
    return Stack([BestColumn(), *_smooth_members(seed), *_tree_members(seed)])


SEARCHES: dict[str, Callable[[int], Recipe]] = {
    "scorecard": lambda seed: Scorecard(),
    "trees": _trees,
    "auto": _auto,
}
"""The bases that are recipes of their own. Each makes a recipe from a seed."""


def blend_for(basis: str, seed: int) -> Blend:
    """The recipe that blends the candidates of the named basis."""
    return Blend([Single(variant, learner) for variant, learner in BASES[basis].seeded(seed).candidates()])
