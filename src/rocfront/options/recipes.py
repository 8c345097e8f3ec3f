"""The recipe that a user asks for: a method, a basis, their settings, and the columns' directions."""

import re
from collections.abc import Iterable, Mapping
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
from rocfront.options.spelling import as_items

DIRECTIONS = {"up": 1, "down": -1}


def directions_of(monotone: Mapping[Any, str] | Iterable[str] | None) -> dict[Any, int]:
    """Parse ``--monotone`` into a sign for each column, from a mapping or from words such as "age=up"."""
    if monotone is None:
        return {}
    if isinstance(monotone, Mapping):
        pairs = list(monotone.items())
    else:
        words = [monotone] if isinstance(monotone, str) else list(monotone)
        pairs = [(name, way) for name, _, way in (str(word).rpartition("=") for word in words)]

    signs: dict[Any, int] = {}
    for name, way in pairs:
        if name == "" or not isinstance(way, str) or way.strip().lower() not in DIRECTIONS:
            raise InputError(f"--monotone takes COLUMN=up or COLUMN=down; got {f'{name}={way}'.lstrip('=')!r}.")
        sign = DIRECTIONS[way.strip().lower()]
        if signs.setdefault(name, sign) != sign:
            raise InputError(f"--monotone gives {name!r} both directions. Give one.")
    return signs


def codes_of_columns(special: Mapping[Any, Any] | Iterable[str]) -> list[tuple[Any, float]]:
    """Parse ``--special`` into (column, special value) pairs, from a mapping or from words such as "age=-1"."""
    if isinstance(special, Mapping):
        pairs = [(name, code) for name, codes in special.items() for code in as_items(codes)]
    else:
        pairs = [(name, code) for name, _, code in (str(word).rpartition("=") for word in as_items(special))]

    for name, code in pairs:
        if name == "" or not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?", str(code).strip()):
            raise InputError(f"--special takes COLUMN=NUMBER; got {f'{name}={code}'.lstrip('=')!r}.")
    return [(name, float(code)) for name, code in pairs]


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
