"""The trade-off that a set of scores achieves on a set of rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rocfront.core.decisions.aim import SLACK, Aim
from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.errors import InputError


@dataclass(frozen=True, eq=False)
class Roc:
    """Every way to cut the scores, from flagging nobody to everybody: ``score > thresholds[i]`` flags
    ``fp[i]`` negatives and ``tp[i]`` positives. Each threshold lies midway between two scores."""

    thresholds: Floats
    fp: Floats
    tp: Floats

    @classmethod
    def of(cls, scores: Floats, positive: Array, weights: Floats | None = None, *, resolution: float = 0.0) -> "Roc":
        """Scores that differ by less than ``resolution`` of the larger are tied, and never cut apart."""
        order = np.argsort(-scores) if weights is None else np.flatnonzero(weights)[np.argsort(-scores[weights > 0])]
        falling, hit = scores[order], positive[order].astype(bool)
        mass = np.ones(len(order)) if weights is None else weights[order]
        upper, lower = falling[:-1], falling[1:]
        floor = resolution * np.abs(falling).mean() if resolution else 0.0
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
        return self.fp / self.fp[-1]

    @property
    def tpr(self) -> Floats:
        return self.tp / self.tp[-1]

    @property
    def fnr(self) -> Floats:
        return (self.tp[-1] - self.tp) / self.tp[-1]

    @property
    def prevalence(self) -> float:
        return float(self.tp[-1] / (self.tp[-1] + self.fp[-1]))

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.tpr, self.fpr))

    @property
    def average_precision(self) -> float:
        """The precision at each cut, averaged over the positives that the cut adds."""
        precision = self.tp[1:] / (self.tp[1:] + self.fp[1:])
        return float(np.diff(self.tpr) @ precision)

    def tpr_at(self, fpr: ArrayLike) -> Floats:
        """The greatest tpr of a cut whose fpr is at most ``fpr``."""
        return self.tpr[np.searchsorted(self.fpr, np.multiply(fpr, 1 + 1e-12), side="right") - 1]

    def best(self, objective: Aim) -> int:
        """The cut that best meets ``objective``; among equals, the one with the fewest errors of any kind."""
        aim = Aim() if objective is None else objective
        if not isinstance(aim, Aim):
            raise InputError(f"objective must be one such as MaxFPR(rate) or MinCost(); got {objective!r}.")
        fpr, fnr = self.fpr, self.fnr
        aim.require_point(fpr, fnr, self.prevalence)
        loss = aim.loss(fpr, fnr, self.prevalence)
        among_best = loss <= loss.min() * SLACK
        return int(np.argmin(np.where(among_best, fpr + fnr, np.inf)))

    def threshold(self, objective: Aim) -> float:
        return float(self.thresholds[self.best(objective)])
