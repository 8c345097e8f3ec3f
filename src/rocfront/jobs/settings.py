"""The options of a fit, parsed once into the values that the pipeline takes, with the defaults that were taken."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from rocfront.core.deciding.guarantees import CrossValidated, Guarantee
from rocfront.core.deciding.named import MaxFPR, MinCost, checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.errors import InputError, boolean, whole
from rocfront.core.ground.quantiles import FEWEST_TO_NAME
from rocfront.core.ground.wording import percent
from rocfront.core.learning.by_amount import ByAmount
from rocfront.core.learning.novelty import Novelty
from rocfront.core.learning.recipe import Given, Recipe, Single
from rocfront.core.learning.scorecard import Scorecard
from rocfront.core.measuring.rate import FALSE_ALARMS, FPR
from rocfront.core.scores.distance import Distance
from rocfront.core.scores.marker import Marker
from rocfront.core.splitting.splitters import NothingToFit, RandomSplitter, Splitter, TimeSplitter
from rocfront.core.textbook.rates import RatesLike
from rocfront.dataset.roles import Roles
from rocfront.options.cards import CardOptions
from rocfront.options.guarantees import guarantee_of, require_provable
from rocfront.options.objectives import in_segments
from rocfront.options.recipes import recipe_for, require_monotone, with_settings
from rocfront.options.spelling import flag

_USUAL_CAP = 0.05
# Some databases read a number a few units off in its last place.
_HAIR = 4e-15
# An ONNX runtime drops a subtraction of what is 0 in single precision.
_LEAST_HAIR = 1e-30
_OF_A_CLASSIFIER = ("method", "basis", "rates", "shrinkage", "max_columns", "monotone")


@dataclass(frozen=True, kw_only=True)
class FitOptions(CardOptions):
    """The options of a fit as the user gave them. Each is a flag of ``rocfront fit`` and a keyword of ``rf.fit``."""

    method: str | None = None
    basis: str | None = None
    rates: RatesLike | None = None
    shrinkage: str | float | None = None
    guarantee: str | None = None
    confidence: str | float | None = None
    max_columns: int | None = None
    own_thresholds: bool = False
    low_is_positive: bool = False
    independent: bool = False
    min_level_rows: int | None = None


@dataclass(frozen=True)
class Settings:
    """Everything that says how a rule is made, checked before any row is read."""

    objective: Objective
    roles: Roles
    options: FitOptions
    recipe: Recipe
    method: str
    basis: str
    guarantee: Guarantee | None
    splitter: Splitter
    defaults: list[str]
    """What was taken for want of an option, in words."""

    @classmethod
    def of(cls, objective: Objective | None, options: FitOptions, roles: Roles) -> "Settings":
        """Refuse options that do not go together, and fill in the rest."""
        _refuse_unfit_roles(objective, options, roles)
        defaults = []
        if objective is None:
            objective = MaxFPR(_USUAL_CAP) if roles.normal_only else MinCost()
            defaults.append(f"objective {objective.describe()}")
        if not (isinstance(objective, Objective) and (objective.limits or objective.cut_off is not None)):
            objective = checked_objective(objective, margins=options.method == "pareto")
        in_segments(objective, roles.per, (), own_thresholds=options.own_thresholds)
        if options.max_columns is not None:
            whole("--max-columns", options.max_columns)

        if options.min_level_rows is not None:
            whole("--min-level-rows", options.min_level_rows)
        boolean("independent", options.independent)
        if boolean("low_is_positive", options.low_is_positive) and roles.score is None:
            raise InputError("--low-is-positive says which way a given score runs. Name its column with --score.")

        choose = _distance if roles.normal_only else _fitted_score
        if roles.score is not None:
            choose = _given_score
        recipe, method, basis = choose(options, roles, defaults)
        recipe = _as_a_card(recipe, objective, options, roles)
        if objective.cut_off is not None:
            recipe = _at_cut_off(recipe, objective.cut_off, options)
        splitter: Splitter = RandomSplitter() if recipe.learns else NothingToFit()
        if roles.time is not None:
            splitter = TimeSplitter()

        guarantee = _guarantee(objective, options, defaults)
        if roles.weight is not None and (recipe.selects or guarantee is not None):
            raise InputError(
                "--weight cannot go with selection or a guarantee, which count rows. Use --method logistic (or "
                "another by name) with --guarantee none, or repeat each row as often as it occurred."
            )

        if not roles.seed:
            defaults.append("seed 0")
        return cls(objective, roles, options, recipe, method, basis, guarantee, splitter, defaults)

    @property
    def full_objective(self) -> Objective:
        """The objective, by amount if rows have amounts."""
        return self.objective if self.roles.amount is None else self.objective.by_amount()

    @property
    def full_recipe(self) -> Recipe:
        """The recipe, times each row's amount if that serves the objective."""
        return ByAmount(self.recipe) if self.recipe.learns and self.full_objective.loss.counts_money else self.recipe

    @property
    def min_level_rows(self) -> int:
        """The fewest rows, or groups, of a level that the model may spell."""
        return self.options.min_level_rows or FEWEST_TO_NAME

    @property
    def needs_moments_alone(self) -> bool:
        """Whether the rule owes nothing to the sample that is kept in memory."""
        by_moments = isinstance(self.full_recipe, Single) and self.full_recipe.needs_moments_alone
        by_its_model = self.guarantee is None and self.objective.takes_one_threshold and self.roles.per is None
        return by_moments and by_its_model and self.options.max_columns is None

    def given(self) -> dict[str, Any]:
        """The options that the user gave, as plain data."""
        given = {name: value for name, value in vars(self.roles).items() if value}
        given |= {name: value for name, value in vars(self.options).items() if value is not None and value is not False}
        given |= dict.fromkeys(given.pop("without", ()), "none")
        if self.roles.where:
            given["where"] = list(map(str, self.roles.where))
        if self.options.rates is not None:
            given["rates"] = str(self.options.rates)
        return given


def _refuse_unfit_roles(objective: Objective | None, options: FitOptions, roles: Roles) -> None:
    """Refuse amounts, normal rows or alarms with an objective or an option that they cannot serve."""
    if roles.normal_only:
        for name in ("target", "positive", "amount", "weight"):
            if getattr(roles, name) is not None:
                raise InputError(
                    f"--normal-only takes every row as one normal row, and no {flag(name)}. Leave one out."
                )
        limited = {limit.rate for limit in getattr(objective, "limits", ())}
        if objective is not None and limited not in ({FPR}, {FALSE_ALARMS}):
            raise InputError(
                "Normal rows can show only false alarms. With --normal-only, give --max-fpr or --max-alarms."
            )

    if getattr(objective, "hold_off", None) is not None:
        if roles.time is None:
            raise InputError("--max-alarms counts alarms by the day. Name the column of times with --time.")
        if roles.weight is not None:
            raise InputError("--max-alarms takes each row as one reading, and no --weight. Leave one out.")

    if roles.amount is None:
        return
    if objective is None:
        raise InputError(
            "--amount needs to know what a flag may cost. Give a limit, such as --max-fpr or --max-flagged; "
            "or --cost-fp, in the amounts' own unit."
        )
    if options.basis == "scorecard":
        raise InputError("A scorecard adds points, and --amount multiplies the odds. Use --basis linear or spline.")
    if (roles.amount, -1) in roles.monotone:
        raise InputError("The score rises with --amount, so --monotone cannot hold that column down. Leave one out.")


def _refuse_idle_options(options: FitOptions, roles: Roles, names: Sequence[str], reason: str) -> None:
    given = vars(options) | vars(roles)
    for name in names:
        if given[name] is not None and given[name] != ():
            raise InputError(f"{reason}, so {flag(name)} has nothing to act on. Leave one out.")


def _guarantee(objective: Objective, options: FitOptions, defaults: list[str]) -> Guarantee | None:
    name = options.guarantee
    if name is None:
        name = "exact" if objective.limits else "none"
        defaults.append(f"guarantee {name}")
    guarantee = guarantee_of(name, options.confidence)
    if guarantee is None:
        return None

    require_provable(objective, guarantee)
    if options.confidence is None and guarantee.confidence is not None:
        defaults.append(f"confidence {percent(guarantee.confidence)}")
    return guarantee


def _given_score(options: FitOptions, roles: Roles, defaults: list[str]) -> tuple[Recipe, str, str]:
    """``--score`` is a recipe that returns its column."""
    _refuse_idle_options(options, roles, (*_OF_A_CLASSIFIER, "columns", "log", "special"), "--score fits nothing")
    if options.guarantee == CrossValidated.name:
        raise InputError("--score fits nothing, so there is nothing to cross-validate. Leave --guarantee out.")

    width = 1 if roles.amount in (None, roles.score) else 2
    marker = Marker.of(low_is_positive=options.low_is_positive, width=width)
    return Given(marker), "score", marker.basis


def _as_a_card(recipe: Recipe, objective: Objective, options: FitOptions, roles: Roles) -> Recipe:
    """A scorecard with its options, which nothing else takes."""
    if isinstance(recipe, Scorecard):
        return options.card(objective.stated_prevalence)

    given = [each.name for each in fields(CardOptions) if getattr(options, each.name) is not None]
    for name in [*given, *(["bands"] if roles.bands else [])]:
        raise InputError(f"{flag(name)} is for a scorecard. Add --basis scorecard, or leave it out.")
    return recipe


def _at_cut_off(recipe: Recipe, cut_off: float, options: FitOptions) -> Recipe:
    """A decision flags what is above its threshold, so that stands a hair short of the cut-off."""
    if not isinstance(recipe, Given):
        raise InputError("--cut-off is a value of one marker or score. Name its column with --score.")

    score = -cut_off if options.low_is_positive else cut_off
    return replace(recipe, threshold=score - max(_HAIR * abs(score), _LEAST_HAIR))


def _distance(options: FitOptions, roles: Roles, defaults: list[str]) -> tuple[Recipe, str, str]:
    _refuse_idle_options(options, roles, (*_OF_A_CLASSIFIER, "text"), "--normal-only measures a distance")
    return Novelty(), "normal-only", Distance.basis


def _fitted_score(options: FitOptions, roles: Roles, defaults: list[str]) -> tuple[Recipe, str, str]:

    method = "auto" if options.method is None else options.method
    # The search for a few columns judges them by a linear rule.
    usual = "auto" if method == "auto" and options.max_columns is None else "linear"
    basis = usual if options.basis is None else options.basis
    defaults += [
        f"{name} {value}" for name, value in (("method", method), ("basis", basis)) if vars(options)[name] is None
    ]

    recipe = with_settings(recipe_for(method, basis, roles.seed), method, options.rates, options.shrinkage)
    if roles.monotone:
        require_monotone(method, basis)
    if roles.log and isinstance(recipe, Scorecard):
        raise InputError("A scorecard's bands follow the order of the values, which --log keeps. Leave it out.")
    return recipe, method, basis
