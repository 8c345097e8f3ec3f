"""The recipe that a user asks for: a method, a basis, their settings, and the columns' directions."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from rocfront.core.ground.errors import InputError, one_of
from rocfront.core.learning.bases.basis import LinearBasis
from rocfront.core.learning.learners.logistic import Logistic
from rocfront.core.learning.recipe import Recipe, Single
from rocfront.core.textbook.kernel_basis import KernelBasis
from rocfront.core.textbook.learners.discriminant import QuadraticFisher
from rocfront.core.textbook.rates import RatesLike, StudentT, rates_pair
from rocfront.core.textbook.shrinkage import Shrinkage, checked_shrinkage
from rocfront.options.catalogue import BASES, METHODS, SEARCHES, blend_for


def recipe_for(method: str, basis: str, seed: int) -> Recipe:
    """The recipe that ``--method`` and ``--basis`` state."""
    one_of("--method", method, ["auto", *METHODS])
    one_of("--basis", basis, basis_names())
    if method == "auto":
        return SEARCHES[basis](seed) if basis in SEARCHES else blend_for(basis, seed)
    if basis in SEARCHES:
        raise InputError(
            f"--basis {basis} is a selection, or a method of its own, and takes no --method {method}. "
            "Use --method auto, or name another basis."
        )
    if method == QuadraticFisher.name and basis != LinearBasis.name:
        raise InputError("--method qda is curved already, and takes no other --basis. Use --method lda with it.")

    space = BASES[basis].seeded(seed)
    return Single(space, space.adapted(METHODS[method]))


def method_and_basis(name: str) -> tuple[str, str | None]:
    """Split a name as ``compare`` prints it, such as "logistic:spline" or "kernel", into a method and any basis."""
    method, _, basis = ("pareto:kernel" if name == KernelBasis.name else name).partition(":")
    return method, basis or None


def basis_names() -> list[str]:
    """Every name that ``--basis`` accepts."""
    return list(dict.fromkeys([*BASES, *SEARCHES]))


def with_settings(recipe: Recipe, method: str, rates: RatesLike | None, shrinkage: str | float | None) -> Recipe:
    """The recipe with ``--rates`` and ``--shrinkage``, where they were given."""
    if rates is not None:
        if not (isinstance(recipe, Single) and hasattr(recipe.learner, "rates")):
            raise InputError(f"--rates is for --method pareto, and the method is {method}. Add that, or leave it out.")
        recipe = _adjusted(recipe, rates=_rates(rates))

    if shrinkage is not None:
        if not (isinstance(recipe, Single) and getattr(recipe.learner, "shrinkage", None) == "auto"):
            raise InputError(
                "--shrinkage is for --method pareto, smoothed, lda or qda, in the linear basis. Leave it out."
            )
        recipe = _adjusted(recipe, shrinkage=_shrinkage(shrinkage))
    return recipe


def require_monotone(method: str, basis: str) -> None:
    """Refuse a method or a basis that cannot keep a column's direction."""
    if basis == KernelBasis.name:
        raise InputError("A kernel cannot keep --monotone. Use --basis linear, spline, scorecard, trees or auto.")
    if method not in ("auto", Logistic.name):
        raise InputError(f"--method {method} cannot keep --monotone. Use --method logistic, or leave it out.")


def _adjusted(recipe: Single, **changes: Any) -> Single:
    return replace(recipe, learner=replace(recipe.learner, **changes))  # type: ignore[type-var]


def _shrinkage(shrinkage: str | float) -> Shrinkage:
    if isinstance(shrinkage, str):
        with suppress(ValueError):
            shrinkage = float(shrinkage)
    return checked_shrinkage(shrinkage)


def _rates(rates: RatesLike) -> RatesLike:
    if not isinstance(rates, str):
        rates_pair(rates)
        return rates
    student = re.fullmatch(r"t:(\d+\.?\d*)", rates)
    if student:
        return StudentT(float(student[1]))
    return cast("RatesLike", one_of("--rates", rates, ("gaussian", "chebyshev", "t:DF")))
