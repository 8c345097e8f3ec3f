"""The record of a choice among candidates. Field names are part of the model file's format."""

from collections.abc import Sequence

import msgspec
import numpy as np

from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.pickling import stored
from rocfront.core.measuring.roc import Roc

ONE_COLUMN = "one-column"
"""The basis of the candidate that is a single column."""

_CAPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9]


@stored("candidate")
class Candidate(msgspec.Struct, frozen=True):
    """A recipe's cross-validated ``loss``, and its ``weight`` in the final rule."""

    name: str
    basis: str
    loss: float | None
    weight: float


@stored("selection")
class Selection(msgspec.Struct, frozen=True):
    """The candidates, why the weights are as they are, and the best candidate's tpr at each of some fpr.

    Each point of that curve picks its own winner, so it is a little optimistic.
    """

    candidates: list[Candidate]
    reason: str
    rows: int
    fpr: list[float] = []
    tpr: list[float] = []
    best: list[str] = []
    loss: str = ""
    """What the candidates' loss is, if it is not the objective's own."""
    folds: int | None = None
    """How many folds were fitted, if fewer than all of them may have been enough."""

    @classmethod
    def of(cls, candidates: list[Candidate], reason: str, rows: int, curves: Sequence[Roc]) -> "Selection":
        """The record of a choice, where ``curves`` are the candidates' out-of-fold ROC curves."""
        negatives = curves[0].fp[-1]
        caps = [cap for cap in _CAPS if cap * negatives >= 1]
        reached = np.array([curve.tpr_at(caps) for curve in curves])
        names = [candidates[best].name for best in reached.argmax(axis=0)]
        return cls(candidates, reason, rows, caps, reached.max(axis=0).tolist(), names)

    @property
    def basis(self) -> str:
        """The most complex basis in the rule. The candidates are listed from the simplest."""
        basis = [candidate.basis for candidate in self.candidates if candidate.weight][-1]
        return {"network": "trees", ONE_COLUMN: "linear"}.get(basis, basis)  # A network is only part of that stack.

    @property
    def winner(self) -> Candidate:
        """The candidate with the greatest weight."""
        return max(self.candidates, key=lambda candidate: candidate.weight)


def mean_least_loss(curve: Roc, objective: Objective) -> float:
    """The least loss on a ROC curve, averaged over the objective and nearby ones to reduce its noise."""
    fpr, fnr = curve.fpr, curve.fnr
    return float(np.mean([near.loss_at(fpr, fnr, curve.prevalence).min() for near in objective.neighbours()]))
