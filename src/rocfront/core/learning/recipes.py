"""The recipes that can be asked for by name."""

from collections.abc import Callable

from rocfront.core.ground.errors import InputError, one_of
from rocfront.core.learning.bases.basis import LinearBasis
from rocfront.core.learning.bases.kernel import KernelBasis
from rocfront.core.learning.bases.registry import BASES
from rocfront.core.learning.bases.spline import SplineBasis
from rocfront.core.learning.blend import Blend
from rocfront.core.learning.boosting import Boosting, lightgbm_problem
from rocfront.core.learning.kernel_ridge import KernelRidge
from rocfront.core.learning.learners.discriminant import Fisher, QuadraticFisher
from rocfront.core.learning.learners.learner import Learner, Note
from rocfront.core.learning.learners.least_squares import LeastSquares
from rocfront.core.learning.learners.logistic import Adaline, Logistic
from rocfront.core.learning.learners.pareto import Pareto
from rocfront.core.learning.learners.penalised import RIDGES, Ridged
from rocfront.core.learning.learners.smoothed import Smoothed
from rocfront.core.learning.member import KernelLogisticMember, LogisticMember, Member
from rocfront.core.learning.recipe import Recipe, Single
from rocfront.core.learning.scorecard import Scorecard
from rocfront.core.learning.stack import Stack
from rocfront.core.scores.kernel import Kernel

METHODS: dict[str, Learner] = {
    learner.name: learner
    for learner in (Pareto(), Smoothed(), Fisher(), QuadraticFisher(), Logistic(), LeastSquares(), Adaline())
}
"""Each as it is in the linear basis."""


def _logistic_members() -> list[Member]:
    return [
        LogisticMember(Single(LinearBasis(), Ridged(RIDGES))),
        LogisticMember(Single(SplineBasis(pieces=8), Ridged((16.0, 4.0, 1.0, 0.25), standardize=False))),
    ]


def _tree_members(seed: int) -> list[Member]:
    return [Boosting(seed), Boosting(seed, randomised=True)]


def _trees(seed: int) -> Recipe:
    problem = lightgbm_problem()
    if problem is not None:
        raise InputError(problem)
    return Stack([*_logistic_members(), *_tree_members(seed)])


def _everything(seed: int) -> Recipe:
    rbf = KernelBasis(n_components=400, seed=seed)
    kernels = [
        KernelRidge(Kernel("laplace", 1.0, coef0=1e-4), ranks=True, ridge=0.1),
        KernelRidge(Kernel("rbf", 1.0), ranks=False, ridge=0.03),
        KernelLogisticMember(Single(rbf, Ridged((0.02,), standardize=False))),
    ]
    problem = lightgbm_problem()
    if problem is not None:
        return Stack([*_logistic_members(), *kernels], (Note(f"The rule has no trees. {problem}"),))
    return Stack([*_logistic_members(), *_tree_members(seed), *kernels])


SEARCHES: dict[str, Callable[[int], Recipe]] = {
    "scorecard": lambda seed: Scorecard(),
    "trees": _trees,
    "auto": _everything,
}
"""What ``--basis`` may name beside a single basis. Each makes a recipe from a seed."""


def _candidates(basis: str, seed: int) -> list[Single]:
    return [Single(variant, learner) for variant, learner in BASES[basis].seeded(seed).candidates()]


def basis_names() -> list[str]:
    return list(dict.fromkeys([*BASES, *SEARCHES]))


def recipe_for(method: str, basis: str, seed: int) -> Recipe:
    """The recipe that ``--method`` and ``--basis`` state."""
    one_of("--method", method, ["auto", *METHODS])
    one_of("--basis", basis, basis_names())
    if method == "auto":
        return SEARCHES[basis](seed) if basis in SEARCHES else Blend(_candidates(basis, seed))
    if basis in SEARCHES:
        raise InputError(
            f"--basis {basis} is a selection, or a method of its own, and takes no --method {method}. "
            "Use --method auto, or name another basis."
        )
    space = BASES[basis].seeded(seed)
    return Single(space, space.adapted(METHODS[method]))
