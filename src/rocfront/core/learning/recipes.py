"""The recipes that can be asked for by name."""

from collections.abc import Callable

from rocfront.core.ground.errors import InputError, one_of
from rocfront.core.learning.bases.registry import BASES
from rocfront.core.learning.blend import Blend
from rocfront.core.learning.learners.discriminant import Fisher, QuadraticFisher
from rocfront.core.learning.learners.learner import Learner
from rocfront.core.learning.learners.least_squares import LeastSquares
from rocfront.core.learning.learners.logistic import Adaline, Logistic
from rocfront.core.learning.learners.pareto import Pareto
from rocfront.core.learning.learners.smoothed import Smoothed
from rocfront.core.learning.recipe import Recipe, Single

METHODS: dict[str, Learner] = {
    learner.name: learner
    for learner in (Pareto(), Smoothed(), Fisher(), QuadraticFisher(), Logistic(), LeastSquares(), Adaline())
}
"""Each as it is in the linear basis."""


def _every_basis(seed: int) -> Recipe:
    return Blend([member for name in BASES for member in _candidates(name, seed)])


SEARCHES: dict[str, Callable[[int], Recipe]] = {"auto": _every_basis}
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
            f"--basis {basis} is a selection, which --method {method} does not make. "
            "Use --method auto, or name another basis."
        )
    space = BASES[basis].seeded(seed)
    return Single(space, space.adapted(METHODS[method]))
