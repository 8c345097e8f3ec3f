"""The options of a fit, parsed once into the values that the pipeline takes, with the defaults that were taken."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast

from rocfront.analysis.roles import Roles
from rocfront.core.decisions.guarantees import Guarantee, guarantee_of
from rocfront.core.decisions.limit import Limit
from rocfront.core.decisions.objective import Objective, checked_objective
from rocfront.core.decisions.segments import in_every_segment
from rocfront.core.ground.errors import InputError, boolean, one_of, whole
from rocfront.core.ground.wording import flag, percent
from rocfront.core.learning.recipe import BareScores, Recipe, Single
from rocfront.core.learning.recipes import recipe_for
from rocfront.core.learning.scorecard import Scorecard
from rocfront.core.learning.splitters import NothingToFit, RandomSplitter, Splitter, TimeSplitter
from rocfront.core.theory.rates import RatesLike, StudentT, rates_pair
from rocfront.core.theory.shrinkage import Shrinkage, checked_shrinkage
from rocfront.model.schema import GIVEN


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """As the user gave them. Each is a flag of ``rocfront fit`` and a keyword of ``rf.fit``."""

    method: str | None = None
    basis: str | None = None
    rates: RatesLike | None = None
    shrinkage: str | float | None = None
    guarantee: str | None = None
    confidence: str | float | None = None
    max_columns: int | None = None
    own_thresholds: bool = False
    low_is_positive: bool = False
    seed: int | None = None

    def flags(self) -> list[str]:
        words = []
        for name, value in vars(self).items():
            if value is True:
                words.append(flag(name))
            elif value is not None and value is not False:
                words += [flag(name), _written(value)]
        return words


def _written(value: Any) -> str:
    """A value as its flag takes it. One that no flag takes is written as in Python, so that it is not lost."""
    if isinstance(value, StudentT):
        return f"t:{value.df:g}"
    return str(value)


@dataclass(frozen=True)
class Settings:
    objective: Objective
    recipe: Recipe
    guarantee: Guarantee | None
    splitter: Splitter
    method: str
    basis: str
    max_columns: int | None
    own_thresholds: bool
    seed: int
    defaults: list[str]
    flags: list[str]
    """The words that repeat these settings, less the objective."""

    @classmethod
    def of(cls, objective: Objective | None, options: FitOptions, roles: Roles) -> "Settings":
        defaults = []
        if objective is None:
            defaults.append("objective least error")
        if not isinstance(objective, Limit):
            objective = checked_objective(objective, margins=options.method == "pareto")
        check_segments(objective, roles, own_thresholds=options.own_thresholds)
        seed = whole("--seed", 0 if options.seed is None else options.seed, 0)

        if roles.score is None:
            method = "auto" if options.method is None else options.method
            basis = "linear" if options.basis is None else options.basis
            recipe = _recipe(method, basis, seed, options)
            splitter: Splitter = RandomSplitter() if roles.time is None else TimeSplitter()
            defaults += [
                f"{name} {value}"
                for name, value in (("method", method), ("basis", basis))
                if getattr(options, name) is None
            ]
        else:
            method, basis = GIVEN, "linear"
            recipe = _given(options, roles)
            splitter = NothingToFit() if roles.time is None else TimeSplitter()

        if roles.log and isinstance(recipe, Scorecard):
            raise InputError("A scorecard's bands follow the order of the values, which --log keeps. Leave it out.")
        guarantee = _guarantee(objective, options, defaults)
        if guarantee is not None and not (guarantee.holds_out or recipe.learns):
            raise InputError("--score fits nothing, so there is nothing to cross-validate. Use --guarantee exact.")
        if roles.weight is not None and (recipe.selects or guarantee is not None):
            raise InputError(
                "--weight cannot go with selection or a guarantee, which count rows. Use --method logistic (or "
                "another by name) with --guarantee none, or repeat each row as often as it occurred."
            )
        max_columns = None if options.max_columns is None else whole("--max-columns", options.max_columns)
        if options.seed is None:
            defaults.append("seed 0")
        return cls(
            objective,
            recipe,
            guarantee,
            splitter,
            method,
            basis,
            max_columns,
            options.own_thresholds,
            seed,
            defaults,
            options.flags(),
        )

    @property
    def needs_moments_alone(self) -> bool:
        """Whether the rule owes nothing to the sample that is kept in memory."""
        by_moments = isinstance(self.recipe, Single) and self.recipe.needs_moments_alone
        return by_moments and self.guarantee is None and self.objective.takes_one_threshold and self.max_columns is None


def check_segments(objective: Objective, roles: Roles, *, own_thresholds: bool) -> None:
    if roles.per is not None:
        in_every_segment(objective, roles.per, [], own_thresholds=own_thresholds)
    elif boolean("own_thresholds", own_thresholds):
        raise InputError("--own-thresholds gives each segment a threshold. Name the column of segments with --per.")


def _guarantee(objective: Objective, options: FitOptions, defaults: list[str]) -> Guarantee | None:
    name = options.guarantee
    if name is None:
        name = "exact" if isinstance(objective, Limit) else "none"
        defaults.append(f"guarantee {name}")
    guarantee = guarantee_of(name, options.confidence)
    if guarantee is None:
        return None

    if not isinstance(objective, Limit):
        raise InputError(
            f"--guarantee {name} is for a cap or a floor. Give --max-fpr, --min-tpr, --min-precision, --min-npv or "
            "--max-flagged, or leave it out."
        )
    objective.demands(guarantee)  # Some limits cannot have some guarantees.
    if options.confidence is None and guarantee.confidence is not None:
        defaults.append(f"confidence {percent(guarantee.confidence)}")
    return guarantee


def _given(options: FitOptions, roles: Roles) -> Recipe:
    given = vars(options) | vars(roles)
    for name in ("method", "basis", "rates", "shrinkage", "columns", "max_columns", "monotone", "log"):
        if given[name] is not None and given[name] != ():
            raise InputError(f"--score fits nothing, so {flag(name)} has nothing to act on. Leave one out.")
    return BareScores(-1.0 if boolean("low_is_positive", options.low_is_positive) else 1.0)


def _recipe(method: str, basis: str, seed: int, options: FitOptions) -> Recipe:
    if boolean("low_is_positive", options.low_is_positive):
        raise InputError("--low-is-positive says which way a given score runs. Name its column with --score.")
    recipe = recipe_for(method, basis, seed)

    if options.rates is not None:
        if not (isinstance(recipe, Single) and hasattr(recipe.learner, "rates")):
            raise InputError(f"--rates is for --method pareto, and the method is {method}. Add that, or leave it out.")
        recipe = _adjusted(recipe, rates=_rates(options.rates))
    if options.shrinkage is not None:
        if not (isinstance(recipe, Single) and getattr(recipe.learner, "shrinkage", None) == "auto"):
            raise InputError(
                "--shrinkage is for --method pareto, smoothed, lda or qda, in the linear basis. Leave it out."
            )
        recipe = _adjusted(recipe, shrinkage=_shrinkage(options.shrinkage))
    return recipe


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
