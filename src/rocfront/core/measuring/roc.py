"""The empirical ROC curve of a set of scores."""

from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from rocfront.core.ground.arrays import SLACK, Array, Floats
from rocfront.core.ground.errors import InputError, proportion


@runtime_checkable
class CurveObjective(Protocol):
    """The part of an objective that is needed to choose a threshold on a curve."""

    def loss_at(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        """The loss at each point of a curve."""

    def require_attainable(self, fpr: Floats, fnr: Floats, prevalence: float) -> None:
        """Raise if no useful point of the curve meets the objective."""


@dataclass(frozen=True, eq=False)
class Roc:
    """The counts at every threshold, from flagging no row to flagging all. Each lies midway between two scores.

    ``score > thresholds[i]`` flags ``fp[i]`` negatives and ``tp[i]`` positives.
    """

    thresholds: Floats
    fp: Floats
    tp: Floats

    @classmethod
    def of(cls, scores: Floats, positive: Array, weights: Floats | None = None, *, resolution: float = 0.0) -> Self:
        """The ROC curve of ``scores``. Those that differ by less than ``resolution`` of the larger are tied."""
        order = np.argsort(-scores) if weights is None else np.flatnonzero(weights)[np.argsort(-scores[weights > 0])]
        falling, hit = scores[order], positive[order].astype(bool)
        mass = np.ones(len(order)) if weights is None else weights[order]
        upper, lower = falling[:-1], falling[1:]
        # Near 0, rounding is that of a typical score. An outlier must not make all the others tie.
        tail = len(falling) // 20
        floor = resolution * max(abs(falling[tail]), abs(falling[-1 - tail]))
        last = np.flatnonzero(upper - lower > np.maximum(resolution * np.abs(upper), floor))
        middle = lower[last] + (upper[last] - lower[last]) / 2
        # Neighbouring floats have no middle; the lower one separates them.
        middle = np.where(middle < upper[last], middle, lower[last])
        beyond = max(falling[0] - falling[-1], np.abs(falling).max()) or 1.0
        thresholds = np.concatenate([[falling[0] + beyond], middle, [falling[-1] - beyond]])
        counts = [np.append(0.0, np.cumsum(mass * side)[np.append(last, -1)]) for side in (~hit, hit)]
        return cls(thresholds, *counts)

    @property
    def fpr(self) -> Floats:
        """The false positive rate at each threshold."""
        return self.fp / self.fp[-1]

    @property
    def tpr(self) -> Floats:
        """The true positive rate at each threshold."""
        return self.tp / self.tp[-1]

    @property
    def fnr(self) -> Floats:
        """The false negative rate at each threshold: ``1 - tpr``."""
        return (self.tp[-1] - self.tp) / self.tp[-1]

    @property
    def prevalence(self) -> float:
        """The weighted share of the rows that are positive."""
        return float(self.tp[-1] / (self.tp[-1] + self.fp[-1]))

    @property
    def placements(self) -> tuple[Floats, Floats]:
        """The placement values of a negative and of a positive at each step (DeLong et al., 1988).

        A placement is the share of the other class that a row is rightly ranked against. Its mean is the AUC.
        """
        tpr, fpr = self.tpr, self.fpr
        return (tpr[1:] + tpr[:-1]) / 2, 1 - (fpr[1:] + fpr[:-1]) / 2

    @property
    def auc(self) -> float:
        """The area under the curve: the chance that a positive scores above a negative."""
        return float(np.diff(self.fp) @ self.placements[0] / self.fp[-1])

    def partial_auc(self, max_fpr: float) -> float:
        """The area under the curve up to ``max_fpr``, not standardised: it is at most ``max_fpr``."""
        fpr, tpr = self.fpr, self.tpr
        widths = np.diff(np.minimum(fpr, proportion("max_fpr", max_fpr)))
        kept = np.divide(widths, np.diff(fpr), out=np.zeros(len(widths)), where=widths > 0)
        return float(widths @ (tpr[:-1] + kept * np.diff(tpr) / 2))

    @property
    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic: the largest distance between the classes' distribution functions."""
        return float(np.abs(self.tpr - self.fpr).max())

    @property
    def average_precision(self) -> float:
        """The precision at each threshold, averaged over the positives that the threshold adds."""
        precision = self.tp[1:] / (self.tp[1:] + self.fp[1:])
        return float(np.diff(self.tpr) @ precision)

    def tpr_at(self, fpr: ArrayLike) -> Floats:
        """The greatest tpr of a threshold whose fpr is at most ``fpr``."""
        return self.tpr[np.searchsorted(self.fpr, np.multiply(fpr, SLACK), side="right") - 1]

    def height_at(self, fpr: ArrayLike) -> Floats:
        """The curve's tpr at ``fpr``, on a straight line across any block of tied scores. Its area is the AUC."""
        before = np.searchsorted(self.fpr, np.multiply(fpr, SLACK), side="right") - 1
        after = np.minimum(before + 1, len(self.fp) - 1)
        along = np.subtract(fpr, self.fpr[before]) / np.maximum(self.fpr[after] - self.fpr[before], 1e-300)
        return self.tpr[before] + along.clip(0, 1) * (self.tpr[after] - self.tpr[before])

    def threshold(self, objective: CurveObjective) -> float:
        """The threshold that best meets ``objective``. Ties go to the fewest errors, and then to the lowest."""
        if not isinstance(objective, CurveObjective):
            raise InputError(f"objective must be one such as MaxFPR(rate) or MinCost(); got {objective!r}.")

        fpr, fnr = self.fpr, self.fnr
        objective.require_attainable(fpr, fnr, self.prevalence)
        loss = objective.loss_at(fpr, fnr, self.prevalence)
        among_best = loss <= loss.min() * SLACK
        errors = np.where(among_best, fpr + fnr, np.inf)
        return float(self.thresholds[errors <= errors.min() * SLACK][-1])
