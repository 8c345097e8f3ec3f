"""The Pareto frontier of linear rules for two classes known by their moments (Anderson and Bahadur 1962)."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from rocfront.core.deciding.limit import Limit
from rocfront.core.deciding.loss import MarginRatio
from rocfront.core.deciding.named import checked_objective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import EPS, Bools, Floats, finite, frozen
from rocfront.core.ground.errors import InputError, UnattainableError, at_least_zero, real, whole
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.search import boundary, least_on, local_minima
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.ground.wording import percent
from rocfront.core.measuring.cases import POSITIVE
from rocfront.core.measuring.moments import Moments
from rocfront.core.textbook.pencil import Pencil, stack
from rocfront.core.textbook.rates import RatesLike, rates_pair
from rocfront.core.textbook.rules import Curve, Rule
from rocfront.core.textbook.shrinkage import Shrinkage, regularised, shrinkage_amounts
from rocfront.core.textbook.uncertainty import Uncertainty, checked_uncertainty

# The tnr between which a curve is drawn.
_WINDOW = np.array([0.005, 0.9995])
# A first look along the whole family, closest near the middle, where most curves lie.
_SURVEY = np.concatenate([[-np.inf, -20, -10, -6], np.sinh(np.linspace(-2.1, 2.1, 81)), [6, 10, 20, np.inf]])
_TRACE = np.linspace(0, 1, 64)
# The longest step of a trace, in 2 arctan(u+ / 2) - asinh(u-), across which places may be interpolated.
_TRACE_STEP = 0.25
# A limit that is kept only by flagging less than this share of a class is not worth calling kept.
_NEGLIGIBLE = 1e-4


@stored("frontier")
class Frontier:
    """All linear rules that no other beats on both tnr and tpr.

    ``rates`` turns margins into rates; it changes the rates and not the rules. ``shrinkage`` pulls each
    class's correlations towards zero, and ``ridge`` is added to every variance. With ``uncertainty``, rates
    are the worst that errors in the moments allow.
    """

    def __init__(
        self,
        negative: Moments,
        positive: Moments,
        rates: RatesLike = "gaussian",
        *,
        shrinkage: Shrinkage = 0.0,
        ridge: float = 0.0,
        uncertainty: Uncertainty | None = None,
    ) -> None:
        if not (isinstance(negative, Moments) and isinstance(positive, Moments)):
            raise InputError("A frontier takes two Moments: Frontier(Moments(mean, covariance), Moments(...)).")
        if negative.n_features != positive.n_features:
            raise InputError(
                f"The classes must have the same features; got {negative.n_features} and {positive.n_features}."
            )
        self.negative, self.positive = classes = negative, positive
        self.rates = rates_pair(rates)
        ridge = at_least_zero("ridge", ridge)
        with one_blas_thread:
            self.shrinkage = tuple(shrinkage_amounts(classes, shrinkage))
            self._covariances = regularised(classes, self.shrinkage, ridge, fill_zeros=shrinkage != 0)
            uncertainty = checked_uncertainty(uncertainty)
            if uncertainty is not None:
                self._covariances, self.rates = uncertainty.applied(self._covariances, self.rates)
            self._pencil = Pencil(*self._covariances)

    @property
    def prevalence(self) -> float:
        """The positives' share of the counts, or one half without them."""
        if self.negative.count is None or self.positive.count is None:
            return 0.5
        return self.positive.count / (self.negative.count + self.positive.count)

    @property
    def assumption(self) -> str:
        """The name of the rates model, or of each class's."""
        return " and ".join(dict.fromkeys(rates.describe() for rates in self.rates))

    def select(self, objective: Objective | None = None) -> Rule:
        """The best rule for ``objective``; by default the one with the least error."""
        objective = checked_objective(objective, margins=True)
        with one_blas_thread:
            if isinstance(objective.loss, MarginRatio):
                ratio = objective.loss.ratio
                return self._rule(self._better(self._crossing(lambda u: u[0] >= ratio * u[1])))
            if objective.only_class is not None:
                rule = self._capped(objective.only_class, objective.limits[0].tolerance)
                self._refuse_if_useless(rule, objective.only_class, objective.limits[0])
                return rule
            if objective.constraint is not None:
                return self._rule(self._better(self._balance(*objective.constraint)))
            if objective.is_cost:
                return self._cheapest(objective)
            return self._searched(objective)

    def curve(self, n_points: int = 200) -> Curve:
        """``n_points`` rules by rising tnr, from below 0.01 to above 0.999, spread along the curve's length."""
        n_points = whole("n_points", n_points, 2)
        pencil = self._pencil
        with one_blas_thread:
            window = self.rates[0].ppf(_WINDOW)
            left, right = pencil.ends
            trace = self._trace(*window)
            if trace is None:
                rules = stack([left if right is pencil.everybody else right] * n_points)
            else:
                rules = pencil.rules(self._spread(*trace, n_points)[::-1])
        # Where the formula stops short of the window, the rules beyond it close the curve.
        closing = {}
        if rules[2][0, 0] > window[0]:
            closing = {0: right} if right.negative_margin <= window[0] else {0: pencil.everybody, 1: right}
        if rules[2][0, -1] < window[1]:
            closing[n_points - 1] = left
        coef, intercept, margins = rules
        at = list(closing)
        if at:
            coef[at], intercept[at], margins[:, at] = stack(list(closing.values()))
        return self._curve(coef, intercept, margins)

    def evaluate(self, coef: ArrayLike, intercept: float) -> Rule:
        """The model rates of any rule that is positive where ``x @ coef + intercept > 0``."""
        a, intercept = np.array(finite("coef", coef), ndmin=1), real("intercept", intercept)
        if a.shape != self.negative.mean.shape:
            raise InputError(f"coef must have shape {self.negative.mean.shape}; got {a.shape}.")
        margins: list[float] = []
        size = float(np.abs(a).max()) or 1.0
        unit = a / size  # Its squares neither overflow nor vanish.
        for covariance, sign in zip(self._covariances, (-1, 1), strict=True):
            centre = (float(a @ covariance.moments.mean) + intercept) / size
            variance = covariance.within(unit[:, None])[0, 0]
            if variance > 4 * EPS * (unit * unit) @ covariance.variances:
                margins.append(sign * centre / math.sqrt(variance))
            else:
                margins.append(sign * (math.inf if centre > 0 else -math.inf))
        return self._curve(a[None], np.array([intercept]), np.array(margins)[:, None])[0]

    def normalized(self, rule: Rule) -> Rule:
        """Rescale a rule as in the slides, so that ``a' (mu+ - mu-) = 1``, with ``a = coef`` and ``b = -intercept``."""
        separation = float(rule.coef @ (self.positive.mean - self.negative.mean))
        if not separation > 0:
            raise InputError("The rule does not rank the positive mean above the negative one, so it has no such form.")
        return Rule(frozen(rule.coef / separation), rule.intercept / separation, rule.tpr, rule.tnr)

    def is_achievable(self, tnr: float, tpr: float) -> bool:
        """Whether some linear rule has at least these model rates."""
        for name, rate in (("tnr", tnr), ("tpr", tpr)):
            if not 0 <= real(name, rate) <= 1:
                raise InputError(f"{name} must lie from 0 to 1; got {rate:g}.")
        if tnr == 0 or tpr == 0:
            return True
        needed = [math.inf if r == 1 else float(k.ppf(r)) for k, r in zip(self.rates, (tnr, tpr), strict=True)]
        slack = 1e-9
        margins = self._pencil.margins(np.array(self._crossing(lambda u: u[0] >= needed[0] - slack)))
        return bool((margins >= np.array(needed)[:, None] - slack).all(axis=0).any())

    def __repr__(self) -> str:
        return f"Frontier({self.negative}, {self.positive}, rates={self.rates})"

    def _curve(self, coef: Floats, intercept: Floats, margins: Floats) -> Curve:
        tnr, tpr = self.rates[0].cdf(margins[0]), self.rates[1].cdf(margins[1])
        return Curve(frozen(coef), frozen(intercept), frozen(tpr), frozen(tnr))

    def _rule(self, place: float) -> Rule:
        return self._curve(*self._pencil.rules(np.array([place])))[0]

    def _errors(self, margins: Floats) -> tuple[Floats, Floats]:
        return self.rates[0].sf(margins[0]), self.rates[1].sf(margins[1])

    def _crossing(self, holds: Callable[[Floats], Bools]) -> tuple[float, float]:
        """The last place at which ``holds(margins)`` is true, and the first at which it is false."""
        pencil = self._pencil
        places = np.array([-math.inf, *(pencil.reach or ()), math.inf])
        held = holds(pencil.margins(places))
        if held[-1] or not held[0]:
            return (math.inf, math.inf) if held[-1] else (-math.inf, -math.inf)
        first = int(np.argmin(held))
        low, high = float(places[first - 1]), float(places[first])
        if math.isinf(low) or math.isinf(high):
            return low, high
        return boundary(lambda inner: holds(pencil.margins(inner)), low, high)

    def _capped(self, k: int, cap: float) -> Rule:
        """The best rule whose error rate on class ``k`` is at most ``cap``."""

        def within_cap(margins: Floats) -> Bools:
            return self.rates[k].sf(margins[k]) <= cap

        if k == 0:
            return self._rule(self._crossing(within_cap)[0])
        return self._rule(self._crossing(lambda margins: ~within_cap(margins))[1])

    def _refuse_if_useless(self, rule: Rule, k: int, limit: Limit) -> None:
        """Worst-case rates reach 0 at a finite margin, so a strict cap can leave nothing of the other class."""
        other = self.rates[1 - k]
        name = "tnr" if k == POSITIVE else "tpr"
        if getattr(rule, name) > 0:
            return
        floor = other.ppf(0.0)
        if not np.isfinite(floor):
            return

        places = self._crossing(lambda u: u[1] <= floor) if k == 0 else self._crossing(lambda u: u[0] > floor)
        cap = float(self._errors(self._pencil.margins(np.array([places[1 - k]])))[k][0])
        fact = f"Under {other.describe()} rates, {limit.promise()} leaves a {name} of 0."
        digits = 2 - math.floor(math.log10(max(cap, 1e-300)))
        cap = math.floor(cap * 10**digits + 1) / 10**digits
        if cap >= 1:
            raise UnattainableError(f"{fact} So does every other limit: the classes are too close for these rates.")
        strictest = limit.tolerating(cap).bound
        raise UnattainableError(
            f"{fact} The strictest limit that does not is {strictest:.6g} ({percent(strictest)}). "
            "Loosen the limit, or use Gaussian rates."
        )

    def _balance(self, on_fpr: float, on_fnr: float, level: float) -> tuple[float, float]:
        """The two adjacent places between which ``on_fpr * fpr + on_fnr * fnr`` crosses ``level``."""

        def too_strict(margins: Floats) -> Bools:
            fpr, fnr = self._errors(margins)
            excess = on_fpr * fpr + on_fnr * fnr - level
            # Rates that have saturated cannot tell places apart; their margins still can.
            return np.where(excess == 0, margins[0] >= margins[1], excess < 0)

        return self._crossing(too_strict)

    def _better(self, places: tuple[float, float]) -> float:
        """The better of two adjacent places. They differ only at a jump, where the corner dominates."""
        return places[int(np.argmax(np.arctan(self._pencil.margins(np.array(places))).sum(axis=0)))]

    def _cheapest(self, objective: Objective) -> Rule:
        """The global minimum of the cost: the curve need not be concave, and its ends compete too."""
        pencil = self._pencil

        def cost(margins: Floats) -> Floats:
            return objective.loss_at(*self._errors(margins), self.prevalence)

        # With a wide separation the cost underflows to 0 over a range. Equal margins are its middle.
        places = [self._better(self._crossing(lambda u: u[0] >= u[1]))]
        if pencil.reach is not None:
            grid = np.concatenate([self._within_reach(np.sinh(np.linspace(-5, 5, 601))), places])
            trace = self._trace(*self.rates[0].ppf(np.array([1e-6, 1 - 1e-6])))
            if trace is not None:
                grid = np.concatenate([grid, self._spread(*trace, 400)])
            grid = np.unique(grid[np.isfinite(grid)].round(9))
            places = [*local_minima(lambda inner: cost(pencil.margins(inner)), grid), *places]
            if cost(pencil.rules(np.array(places[-1:]))[2])[0] == 0:
                places = places[-1:]
        coef, intercept, margins = self._with_ends(places)
        costs = cost(margins)
        # A rule that only ties with a simpler one before it, to rounding, does not replace it.
        best = int(np.argmax(costs <= costs.min() * (1 + 1e-12)))
        return self._curve(coef, intercept, margins)[best]

    def _searched(self, objective: Objective) -> Rule:
        """The best rule for a loss that is infinite wherever a limit is broken."""
        pencil = self._pencil

        def loss(places: Floats) -> Floats:
            return objective.loss_at(*self._errors(pencil.margins(places)), self.prevalence)

        places = [-math.inf, math.inf]
        trace = self._trace(*self.rates[0].ppf(np.array([1e-6, 1 - 1e-6])))
        if trace is not None:
            places.append(least_on(loss, np.union1d(trace[0], self._spread(*trace, 400))))

        coef, intercept, margins = self._with_ends(places)
        fpr, fnr = self._errors(margins)
        losses = objective.loss_at(fpr, fnr, self.prevalence)
        if losses.min() > 1 - _NEGLIGIBLE:
            curve = self.curve()
            objective.require_attainable(curve.fpr, 1 - curve.tpr, self.prevalence)
        best = int(np.lexsort((fpr + fnr, losses))[0])
        return self._curve(coef, intercept, margins)[best]

    def _with_ends(self, places: list[float]) -> tuple[Floats, Floats, Floats]:
        """The coefficients, intercepts and margins of the two ends, the two constant rules and those at ``places``."""
        pencil = self._pencil
        ends = stack([*pencil.ends, pencil.nobody, pencil.everybody])
        coef, intercept, margins = zip(ends, pencil.rules(np.array(places)), strict=True)
        return np.vstack(coef), np.concatenate(intercept), np.hstack(margins)

    def _within_reach(self, places: Floats) -> Floats:
        low, high = self._pencil.reach or (0.0, 0.0)
        return np.minimum(np.maximum(places, low), high)

    def _trace(self, least: float, most: float) -> tuple[Floats, Floats] | None:
        """Closely spaced places, with their margins, that just cover negative margins from ``least`` to ``most``."""
        if self._pencil.reach is None:
            return None
        places = self._within_reach(_SURVEY)
        for _ in range(32):
            margins = self._pencil.margins(places)
            first = min(max(int(np.count_nonzero(margins[0] >= most)) - 1, 0), len(places) - 2)
            last = max(int(np.count_nonzero(margins[0] > least)), first + 1)
            traced = places[first : last + 1], margins[:, first : last + 1]
            progress = np.arctan(traced[1][1] / 2) * 2 - np.arcsinh(traced[1][0])
            if (progress[1:] - progress[:-1]).max() < _TRACE_STEP:
                break
            places = np.interp(progress[0] + (progress[-1] - progress[0]) * _TRACE, progress, traced[0])
        return traced

    def _spread(self, places: Floats, margins: Floats, count: int) -> Floats:
        """``count`` rising places, evenly spaced along the length of the curve that ``_trace`` found."""
        fpr, fnr = self._errors(margins)
        length = np.zeros(len(places))
        np.cumsum(np.hypot(fpr[1:] - fpr[:-1], fnr[1:] - fnr[:-1]) + 1e-12, out=length[1:])
        return np.interp(np.arange(count) * (length[-1] / (count - 1)), length, places)
