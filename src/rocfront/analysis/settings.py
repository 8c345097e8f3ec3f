"""The options of a fit, checked against one another, with the defaults that were taken."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rocfront.core.errors import InputError, proportion, whole
from rocfront.core.guarantees import GUARANTEES, Guarantee
from rocfront.core.objectives import Cap, MaxFPR, MinCost, Minimax, MinTPR, Objective, checked_objective
from rocfront.core.rates import RatesLike, StudentT, rates_pair
from rocfront.core.recipes import BASES, METHODS, Recipe, candidates, named_recipe
from rocfront.core.shrinkage import Shrinkage, checked_shrinkage


def rate_of(flag: str, value: str | float) -> float:
    """A share, written as 0.05 or as 5%."""
    text = str(value).strip()
    try:
        number = float(text[:-1] + "e-2") if text.endswith("%") else float(text)
    except ValueError:
        raise InputError(f"{flag} takes a share such as 0.05 or 5%; got {text!r}.") from None
    if 1 <= number < 100 and not text.endswith("%"):
        raise InputError(f"{flag} {text} is not between 0 and 1. Did you mean {number / 100:g}, or {number:g}%?")
    return proportion(flag, number)


def objective_of(
    max_fpr: str | float | None = None,
    min_tpr: str | float | None = None,
    min_specificity: str | float | None = None,
    min_sensitivity: str | float | None = None,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
    prevalence: str | float | None = None,
    minimax: bool = False,
) -> Objective | None:
    """The one objective that the flags state, if they state any."""
    stated: dict[str, Objective] = {}
    for flag, value, kind in (
        ("--max-fpr", max_fpr, MaxFPR),
        ("--min-tpr", min_tpr, MinTPR),
        ("--min-sensitivity", min_sensitivity, MinTPR),
    ):
        if value is not None:
            stated[flag] = kind(rate_of(flag, value))
    if min_specificity is not None:
        stated["--min-specificity"] = MaxFPR(round(1 - rate_of("--min-specificity", min_specificity), 15))
    costs = {"--cost-fp": cost_fp, "--cost-fn": cost_fn, "--prevalence": prevalence}
    if given := [flag for flag, value in costs.items() if value is not None]:
        share = None if prevalence is None else rate_of("--prevalence", prevalence)
        stated[given[0]] = MinCost(1 if cost_fp is None else cost_fp, 1 if cost_fn is None else cost_fn, share)
    if minimax:
        stated["--minimax"] = Minimax()
    if len(stated) > 1:
        if "--prevalence" in stated:
            other = next(iter(stated.keys() - {"--prevalence"}))
            raise InputError(f"--prevalence belongs to costs, and {other} does not depend on it. Leave one out.")
        raise InputError(f"{' and '.join(stated)} are two objectives, and a rule can meet one. Give only one.")
    return next(iter(stated.values()), None)


def one_of(flag: str, value: str, choices: tuple[str, ...]) -> Any:
    if value not in choices:
        raise InputError(f"{flag} takes {', '.join(choices[:-1])} or {choices[-1]}; got {value!r}.")
    return value


def recipes_for(method: str, basis: str, seed: int) -> list[Recipe]:
    one_of("--method", method, ("auto", *METHODS))
    one_of("--basis", basis, (*BASES, "auto"))
    if method == "auto":
        return [recipe for name in BASES if basis in (name, "auto") for recipe in candidates(name, seed)]
    if basis == "auto":
        raise InputError(
            f"--basis auto is a selection, which --method {method} does not make. Use --method auto, or name a basis."
        )
    if (recipe := named_recipe(method, basis, seed)) is None:
        raise InputError(
            f"--method {method} is curved already, and takes no --basis {basis}. Use --method lda with it."
        )
    return [recipe]


@dataclass(frozen=True)
class Settings:
    objective: Objective
    method: str
    basis: str
    recipes: list[Recipe]
    guarantee: Guarantee
    confidence: float
    seed: int
    defaults: list[str]
    flags: list[str]
    """The words that repeat these settings, less the objective."""

    @classmethod
    def of(
        cls,
        objective: Objective | None = None,
        method: str | None = None,
        basis: str | None = None,
        rates: RatesLike | None = None,
        shrinkage: str | float | None = None,
        guarantee: str | None = None,
        confidence: str | float | None = None,
        seed: int | None = None,
        *,
        weighted: bool = False,
    ) -> "Settings":
        given: dict[str, Any] = {"method": method, "basis": basis, "rates": rates, "shrinkage": shrinkage}
        given |= {"guarantee": guarantee, "confidence": confidence, "seed": seed}
        defaults = ["objective least error"] * (objective is None)
        objective = checked_objective(objective, margins=method == "pareto")

        def taken(name: str, default: Any, shown: str = "") -> Any:
            if given[name] is None:
                defaults.append(f"{name} {shown or default}")
            return default if given[name] is None else given[name]

        chosen, space = taken("method", "auto"), taken("basis", "linear")
        kind = one_of("--guarantee", taken("guarantee", "exact" if isinstance(objective, Cap) else "none"), GUARANTEES)
        if kind != "none" and not isinstance(objective, Cap):
            raise InputError(
                f"--guarantee {kind} is for a cap or a floor. Give --max-fpr or --min-tpr, or leave it out."
            )
        if kind == "none" and confidence is not None:
            raise InputError("--confidence belongs to a guarantee, and there is none. Leave it out.")
        level = 0.95 if kind == "none" else rate_of("--confidence", taken("confidence", 0.95, "95%"))
        if weighted and (chosen == "auto" or kind != "none"):
            raise InputError(
                "--weight cannot go with selection or a guarantee, which count rows. Use --method logistic (or "
                "another by name) with --guarantee none, or repeat each row as often as it occurred."
            )
        number = whole("--seed", taken("seed", 0), 0)
        recipes = recipes_for(chosen, space, number)
        if rates is not None:
            if chosen != "pareto":
                raise InputError(
                    f"--rates is for --method pareto, and the method is {chosen}. Add that, or leave it out."
                )
            recipes = [_adjusted(recipes[0], rates=_rates(rates))]
        if shrinkage is not None:
            if chosen == "auto" or space != "linear" or not hasattr(recipes[0].learner, "shrinkage"):
                raise InputError(
                    "--shrinkage is for --method pareto, smoothed, lda or qda, in the linear basis. Leave it out."
                )
            recipes = [_adjusted(recipes[0], shrinkage=_shrinkage(shrinkage))]
        flags = [
            word
            for name, value in given.items()
            if isinstance(value, str | int | float)
            for word in (f"--{name}", str(value))
        ]
        return cls(objective, chosen, space, recipes, kind, level, number, defaults, flags)


def _adjusted(recipe: Recipe, **changes: Any) -> Recipe:
    return replace(recipe, learner=replace(recipe.learner, **changes))  # type: ignore[type-var]


def _shrinkage(shrinkage: str | float) -> Shrinkage:
    if isinstance(shrinkage, str):
        with suppress(ValueError):
            shrinkage = float(shrinkage)
    return checked_shrinkage(shrinkage)


def _rates(rates: RatesLike) -> RatesLike:
    if isinstance(rates, str):
        if match := re.fullmatch(r"t:(\d+\.?\d*)", rates):
            return StudentT(float(match[1]))
        return one_of("--rates", rates, ("gaussian", "chebyshev", "t:DF"))
    rates_pair(rates)
    return rates
