"""A request, checked and turned into the values that the pipeline takes, with the defaults that were taken."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rocfront.alarms.counting import counting_of
from rocfront.core.deciding.guarantees import CrossValidated, Guarantee
from rocfront.core.deciding.named import MaxFPR, MinCost, checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.errors import InputError, above, rate_of, real
from rocfront.core.ground.quantiles import MIN_ROWS_TO_DISCLOSE
from rocfront.core.ground.single_precision import as_if_single
from rocfront.core.ground.wording import percent
from rocfront.core.learning.by_amount import ByAmount
from rocfront.core.learning.novelty import Novelty
from rocfront.core.learning.recipe import Given, Recipe, Single
from rocfront.core.learning.scorecard import Scorecard
from rocfront.core.measuring.rate import FPR
from rocfront.core.scores.distance import Distance
from rocfront.core.scores.marker import Marker
from rocfront.core.scores.points import PointsScale
from rocfront.core.splitting.splitters import NothingToFit, RandomSplitter, Splitter, TimeSplitter
from rocfront.dataset.counting import Counting
from rocfront.options.guarantees import as_requested, guarantee_of, require_provable
from rocfront.options.objectives import refuse_unfit_segments, stated_objective
from rocfront.options.recipes import method_and_basis, recipe_for, require_monotone, with_settings
from rocfront.options.request import Request
from rocfront.options.spelling import flag

_USUAL_CAP = 0.05
# Some databases read a number a few units off in its last place.
_HAIR = 4e-15
# An ONNX runtime drops a subtraction of what is 0 in single precision.
_LEAST_HAIR = 1e-30
_MOST_POINTS = 1e6
_OF_A_CARD = ("min_band", "points", "odds", "pdo", "bands")
_OF_A_CLASSIFIER = ("method", "basis", "rates", "shrinkage", "max_columns", "monotone")


@dataclass(frozen=True)
class Settings:
    """Everything that says how a rule is made, checked before any row is read."""

    objective: Objective
    request: Request
    recipe: Recipe
    method: str
    basis: str
    guarantee: Guarantee | None
    splitter: Splitter
    defaults: list[str]
    """What was taken for want of an option, in words."""

    @classmethod
    def of(cls, request: Request) -> "Settings":
        """Refuse options that do not go together, and fill in the rest."""
        objective = stated_objective(request)
        _refuse_unfit_roles(objective, request)
        defaults = []
        if objective is None:
            objective = MaxFPR(_USUAL_CAP) if request.normal_only else MinCost()
            defaults.append(f"objective {objective.describe()}")
        is_for_tables = isinstance(objective, Objective) and (objective.is_open or objective.cut_off is not None)
        if not (is_for_tables or (isinstance(objective, Objective) and objective.limits)):
            objective = checked_objective(objective, margins=request.method == "pareto")
        refuse_unfit_segments(objective, has_segments=bool(request.per), own_thresholds=request.own_thresholds)
        counting_of(objective).refuse_unfit(request)
        if request.low_is_positive and request.score is None:
            raise InputError("--low-is-positive says which way a given score runs. Name its column with --score.")

        choose = _distance if request.normal_only else _fitted_score
        if request.score is not None:
            choose = _given_score
        recipe, method, basis = choose(request, defaults)
        recipe = _as_a_card(recipe, objective, request)
        if objective.cut_off is not None:
            recipe = _at_cut_off(recipe, objective.cut_off, request)
        splitter: Splitter = RandomSplitter() if recipe.learns else NothingToFit()
        if request.time is not None:
            splitter = TimeSplitter()

        guarantee = _guarantee(objective, request, defaults)
        if request.weight_kind is not None and request.weight is None:
            raise InputError("--weight-kind says what the weights mean. Name their column with --weight.")
        if request.weight is not None and request.weight_kind is None:
            defaults.append("weight kind sampling")

        if not request.seed:
            defaults.append("seed 0")
        return cls(objective, request, recipe, method, basis, guarantee, splitter, defaults)

    @property
    def counting(self) -> Counting:
        """How the objective's errors are counted."""
        return counting_of(self.objective)

    @property
    def full_objective(self) -> Objective:
        """The objective, by amount if rows have amounts."""
        return self.counting.objective(self.objective if self.request.amount is None else self.objective.by_amount())

    @property
    def full_recipe(self) -> Recipe:
        """The recipe, times each row's amount if that serves the objective."""
        return ByAmount(self.recipe) if self.recipe.learns and self.full_objective.loss.counts_money else self.recipe

    @property
    def min_level_rows(self) -> int:
        """The fewest rows, or groups, of a level that the model may spell."""
        return self.request.min_level_rows or MIN_ROWS_TO_DISCLOSE

    @property
    def needs_moments_alone(self) -> bool:
        """Whether the rule owes nothing to the sample that is kept in memory."""
        by_moments = isinstance(self.full_recipe, Single) and self.full_recipe.needs_moments_alone
        by_its_model = self.guarantee is None and self.objective.takes_one_threshold and not self.request.per
        return by_moments and by_its_model and self.request.max_columns is None


def _refuse_unfit_roles(objective: Objective | None, request: Request) -> None:
    """Refuse ``--normal-only`` or ``--amount`` with an objective or an option that it cannot serve."""
    if request.normal_only:
        for name in ("target", "positive", "amount", "weight"):
            if request.column(name) not in (None, ()):
                raise InputError(
                    f"--normal-only takes every row as one normal row, and no {flag(name)}. Leave one out."
                )
        limited = {limit.rate for limit in getattr(objective, "limits", ())}
        if objective is not None and limited != {FPR} and not getattr(objective, "counts_alarms", False):
            raise InputError(
                "Normal rows can show only false alarms. With --normal-only, give --max-fpr or --max-alarms."
            )

    if request.amount is None:
        return
    if objective is None:
        raise InputError(
            "--amount needs to know what a flag may cost. Give a limit, such as --max-fpr or --max-flagged; "
            "or --cost-fp, in the amounts' own unit."
        )
    if objective.risk is not None:
        raise InputError("--amount ranks rows by their money too, so no --cut-off on the risk applies. Give --cost-fp.")
    if request.basis == "scorecard":
        raise InputError("A scorecard adds points, and --amount multiplies the odds. Use --basis linear or spline.")
    if request.monotone.get(request.amount) == -1:
        raise InputError("The score rises with --amount, so --monotone cannot hold that column down. Leave one out.")


def _refuse_idle_options(request: Request, names: Sequence[str], reason: str) -> None:
    given = vars(request)
    for name in names:
        if given[name] not in (None, (), {}):
            raise InputError(f"{reason}, so {flag(name)} has nothing to act on. Leave one out.")


def _guarantee(objective: Objective, request: Request, defaults: list[str]) -> Guarantee | None:
    name = request.guarantee
    if name is None:
        name = "exact" if objective.limits or objective.is_open else "none"
        defaults.append(f"guarantee {name}")
    guarantee = guarantee_of(name, request.confidence)
    if guarantee is None:
        return None

    require_provable(objective, guarantee)
    if request.confidence is None and guarantee.confidence is not None:
        defaults.append(f"confidence {percent(guarantee.confidence)}")
    return as_requested(guarantee, request.guarantee)


def _given_score(request: Request, defaults: list[str]) -> tuple[Recipe, str, str]:
    """``--score`` is a recipe that returns its column."""
    _refuse_idle_options(request, (*_OF_A_CLASSIFIER, "columns", "log", "special"), "--score fits nothing")
    if request.risk is not None and (request.low_is_positive or request.normal_only):
        raise InputError("--risk is the probability of the positive label. For any other column, use --score.")
    if request.guarantee == CrossValidated.name:
        raise InputError("--score fits nothing, so there is nothing to cross-validate. Leave --guarantee out.")

    width = 1 if request.amount in (None, request.score) else 2
    marker = Marker.of(low_is_positive=request.low_is_positive, width=width)
    return Given(marker), "score", marker.basis


def _as_a_card(recipe: Recipe, objective: Objective, request: Request) -> Recipe:
    """Give a scorecard its options, and refuse them for any other recipe."""
    given = [name for name in _OF_A_CARD if vars(request)[name] not in (None, {})]
    if not isinstance(recipe, Scorecard):
        if given:
            raise InputError(f"{flag(given[0])} is for a scorecard. Add --basis scorecard, or leave it out.")
        return recipe

    card = Scorecard(prevalence=objective.stated_prevalence)
    if request.min_band is not None:
        share = 0.0 if request.min_band in (0, "0", "0%") else rate_of("--min-band", request.min_band)
        if share >= 0.5:
            raise InputError(f"--min-band {percent(share)} leaves no room for two bands. Give less than 50%.")
        card = replace(card, min_band=share)

    # Any one option of the lender's scale brings in the usual values of the others.
    checks = {"points": real, "odds": above, "pdo": above}
    of_scale = {name: check(flag(name), vars(request)[name]) for name, check in checks.items() if name in given}
    scale = PointsScale(**of_scale)
    if not 2 <= scale.pdo <= _MOST_POINTS or abs(scale.points) > _MOST_POINTS:
        raise InputError(
            f"Points are whole: --pdo must be at least 2, and it and --points at most {_MOST_POINTS:,.0f}."
        )
    return replace(card, scale=scale) if of_scale else card


def _at_cut_off(recipe: Recipe, cut_off: float, request: Request) -> Recipe:
    """Place the threshold just below a given cut-off, since a decision flags only what is above its threshold."""
    if not isinstance(recipe, Given):
        raise InputError("--cut-off is a value of one marker or score. Name its column with --score.")

    given = -cut_off if request.low_is_positive else cut_off
    score = min(given, as_if_single(given))
    return replace(recipe, threshold=score - max(_HAIR * abs(score), _LEAST_HAIR))


def _distance(request: Request, defaults: list[str]) -> tuple[Recipe, str, str]:
    _refuse_idle_options(request, (*_OF_A_CLASSIFIER, "text"), "--normal-only measures a distance")
    return Novelty(), "normal-only", Distance.basis


def _fitted_score(request: Request, defaults: list[str]) -> tuple[Recipe, str, str]:
    method, named_basis = method_and_basis("auto" if request.method is None else str(request.method))
    if named_basis is not None and request.basis not in (None, named_basis):
        raise InputError(f"--method {request.method} has the {named_basis} basis. Leave --basis out.")
    if request.method is None:
        defaults.append("method auto")

    basis = named_basis if request.basis is None else request.basis
    if basis is None:
        # The search for a few columns judges them by a linear rule.
        basis = "auto" if method == "auto" and request.max_columns is None else "linear"
        defaults.append(f"basis {basis}")

    recipe = with_settings(recipe_for(method, basis, request.seed), method, request.rates, request.shrinkage)
    if request.monotone:
        require_monotone(method, basis)
    if request.log and isinstance(recipe, Scorecard):
        raise InputError("A scorecard's bands follow the order of the values, which --log keeps. Leave it out.")
    return recipe, method, basis
