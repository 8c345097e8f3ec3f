"""The best linear rule for the smoothed rates: start from the Gaussian one, and lower the bandwidth in steps."""

import math
from dataclasses import dataclass, replace
from typing import Literal, cast

import numpy as np

from rocfront.core.deciding.named import MaxFPR, Minimax, MinTPR
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import ROUNDING, Floats
from rocfront.core.ground.errors import InputError, real
from rocfront.core.ground.threads import one_blas_thread
from rocfront.core.learning.learners.learner import FittedScore, Learner, ModelRates, Ridges
from rocfront.core.measuring.covariance import whiten_mixture
from rocfront.core.measuring.roc import Roc
from rocfront.core.scores.linear import Linear
from rocfront.core.splitting.rows import Rows, Sample
from rocfront.core.textbook.learners.pareto import Pareto
from rocfront.core.textbook.shrinkage import Shrinkage, mean_trace, regularised
from rocfront.core.textbook.smoothing import Cloud, Point, SmoothedLoss

# Continuation: the search passes through these bandwidths. Fits to the same rows share these steps.
_BANDWIDTHS = (0.7, 0.5, 0.35, 0.25, 0.17, 0.12, 0.08, 0.04, 0.02)
_MOST_ROWS = 200_000
_MODEL = "smoothed rows"


@dataclass(frozen=True, eq=False)
class _Space:
    """The classes in coordinates where their covariances sum to I."""

    centre: Floats
    axes: Floats
    total: Floats
    clouds: tuple[Cloud, Cloud]


@dataclass(frozen=True)
class Smoothed(Learner):
    """The linear rule that minimises the objective's loss under kernel-smoothed error rates.

    ``shrinkage`` and ``ridge`` are those of ``Pareto``. They shape the smoothing kernel and the Gaussian start.
    """

    name = "smoothed"
    bandwidth: float | Literal["auto"] = "auto"
    shrinkage: Shrinkage = "auto"
    ridge: float = 0.0
    tolerance: float = 1e-10
    start: Learner | None = None
    """A method whose rule starts the search, in place of the continuation from the Gaussian rule."""

    def __post_init__(self) -> None:
        text = isinstance(self.bandwidth, str)
        if self.bandwidth != "auto" and (text or not 0.001 <= real("bandwidth", self.bandwidth) <= 1):
            raise InputError(f'bandwidth must be "auto" or a number from 0.001 to 1; got {self.bandwidth!r}.')

    def describe(self) -> str:
        """The name "smoothed", with the bandwidth if one is stated."""
        return "smoothed" if self.bandwidth == "auto" else f"smoothed, bandwidth {self.bandwidth:g}"

    def suits(self, features: int) -> bool:
        """Whether the features are few enough for ``Pareto``, whose frontier it uses."""
        return self._pareto.suits(features)

    def tuned(self, sample: Sample) -> Learner:
        """A copy whose starting learner, if it has one, is tuned on ``sample``."""
        return self if self.start is None else replace(self, start=self.start.tuned(sample))

    def bandwidth_for(self, rows: Rows) -> float:
        """The stated bandwidth, or else ``(columns / rows of the rarer class)^(1/3)``, kept within [0.1, 1]."""
        if self.bandwidth != "auto":
            return float(self.bandwidth)
        columns = np.count_nonzero(rows.moments[0].merge(rows.moments[1]).variances)
        return min(max((columns / min(moments.count or 1 for moments in rows.moments)) ** (1 / 3), 0.1), 1.0)

    def with_ridge(self, ridges: Ridges) -> Learner:
        """Use the ridge for moments in place of shrinkage."""
        return replace(self, shrinkage=0.0, ridge=ridges.moments)

    @one_blas_thread
    def fit(self, rows: Rows, objective: Objective) -> FittedScore:
        """The rule of locally least smoothed loss. At a bandwidth of 1 it is the Gaussian Pareto rule."""
        if not (objective.is_cost or objective.constraint):
            return FittedScore(self.fit(rows, self._cap_for(rows, objective)).scorer)

        bandwidth = self.bandwidth_for(rows)
        if bandwidth == 1 or self._is_degenerate(rows):
            return self._pareto.fit(rows, objective)

        space = rows.remember(("smoothing", self._pareto), lambda: self._space(rows))
        direction = self._descend(rows, objective, space, bandwidth)
        point = SmoothedLoss(*space.clouds, bandwidth, objective, rows.prevalence).at(direction)
        coef = space.axes @ direction
        if objective.is_cost:
            on_fpr, on_fnr = objective.weights(rows.prevalence)
            if point.loss >= min(on_fpr, on_fnr) * (1 - 1e-9):  # Flagging nobody, or everybody, is as cheap.
                flagged = float(on_fpr < on_fnr)
                constant = Linear(2 * flagged - 1, 0 * coef)
                return FittedScore(constant, 0.0, model_rates=ModelRates(_MODEL, flagged, flagged))

        line = Linear(-point.threshold - float(coef @ space.centre), coef)
        return FittedScore(line, 0.0, model_rates=ModelRates(_MODEL, point.fpr, 1 - point.fnr))

    def _is_degenerate(self, rows: Rows) -> bool:
        """Whether the model separates the classes wholly, or not at all."""
        balanced = rows.remember(("balanced", self._pareto), lambda: self._pareto.frontier(rows).select(Minimax()))
        return balanced.tpr == balanced.tnr == 1 or not balanced.coef.any()

    def _cap_for(self, rows: Rows, objective: Objective) -> Objective:
        """For an objective with no smooth form: the limit on fpr or tpr at which a first fit's scores meet it."""
        sample = rows.sample
        scores = self.fit(rows, Minimax()).scorer(sample.X)
        roc = Roc.of(scores, sample.codes, sample.weights, resolution=ROUNDING)
        cut = int(np.argmin(objective.loss_at(roc.fpr, roc.fnr, roc.prevalence)))
        on_fpr, on_fnr = objective.weights(roc.prevalence)
        if on_fpr > on_fnr:
            return MinTPR(1 - _with_few_errors(roc.tp[-1] - roc.tp[cut], roc.tp[-1]))
        return MaxFPR(_with_few_errors(roc.fp[cut], roc.fp[-1]))

    @property
    def _pareto(self) -> Pareto:
        return Pareto("gaussian", self.shrinkage, self.ridge)

    def _space(self, rows: Rows) -> _Space:
        amounts, ridge = self._pareto.frontier(rows).shrinkage, self.ridge * mean_trace(rows.moments)
        covariances = regularised(rows.moments, amounts, ridge, fill_zeros=self.shrinkage != 0)
        axes, sample = whiten_mixture(covariances, [1.0, 1.0]).basis, rows.sample.thinned(_MOST_ROWS)
        centre, clouds = rows.moments[0].mean, []
        for code, covariance in enumerate(covariances):
            members, mean = sample[(sample.codes == code) & (sample.frequencies > 0)], covariance.moments.mean
            weights = members.frequencies / members.frequencies.sum()
            clouds.append(
                Cloud((members.X - mean) @ axes, weights, (mean - centre) @ axes, covariance.within(axes), 1 - 2 * code)
            )
        total = covariances[0].times(axes) + covariances[1].times(axes)
        return _Space(centre, axes, total, (clouds[0], clouds[1]))

    def _descend(self, rows: Rows, objective: Objective, space: _Space, bandwidth: float) -> Floats:
        """The best direction at ``bandwidth``, starting from the best at the next larger bandwidth."""

        def solve() -> Floats:
            loss = SmoothedLoss(*space.clouds, bandwidth, objective, rows.prevalence)
            # The Gaussian rule may lean on a column that is merely rare; Fisher's direction is the other start.
            starts = [space.clouds[1].mean]
            above = [larger for larger in _BANDWIDTHS if larger > bandwidth]
            if self.start is not None:
                starts.append(cast("Linear", self.start.fit(rows, objective).scorer).coef @ space.total)
            elif above:
                starts.append(self._descend(rows, objective, space, above[-1]))
            else:
                starts.append(self._pareto.frontier(rows).select(objective).coef @ space.total)
            units = [start / np.linalg.norm(start) for start in starts if start.any()]
            points = [loss.at(unit) for unit in units]
            best = int(np.argmin([point.loss for point in points]))
            return _best_direction(loss, units[best], points[best], self.tolerance)

        return rows.remember((replace(self, bandwidth=bandwidth), objective), solve)


def _best_direction(loss: SmoothedLoss, start: Floats, point: Point, tolerance: float) -> Floats:
    """Minimise the logarithm of the loss over directions by L-BFGS, and return the best at unit length."""
    from scipy.optimize import minimize  # Slow to import, and needed by no other method.

    stride = 0.3 * loss.bandwidth  # L-BFGS's first step has length 1.

    def objective(offset: Floats) -> tuple[float, Floats]:
        nonlocal point
        direction = start + stride * offset
        length = float(np.linalg.norm(direction))
        point = loss.at(direction / length, point.threshold)
        value = point.loss + 1e-12
        return math.log(value), point.gradient * (stride / length / value)

    options = {"ftol": tolerance, "gtol": 0.0, "maxiter": 300}
    best = start + stride * minimize(objective, 0 * start, jac=True, method="L-BFGS-B", options=options).x
    return best / np.linalg.norm(best)


def _with_few_errors(errors: float, rows: float) -> float:
    """An error rate moved away from 0 and 1, by adding two errors and two successes (Agresti and Coull 1998)."""
    return float((errors + 2) / (rows + 4))
