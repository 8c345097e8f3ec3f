"""What a learner is, and how a score becomes a rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rocfront.core.objectives import Constrained, Objective
from rocfront.core.roc import ROUNDING, Roc
from rocfront.core.sample import Rows, Sample
from rocfront.core.scorers import Scorer


@dataclass(frozen=True)
class Note:
    """Something that the user should be told. ``{columns}`` in the text stands for the columns' names."""

    text: str
    columns: tuple[int, ...] = ()

    def worded(self, names: Sequence[str] | None) -> str:
        named = [f"column {j}" if names is None else repr(str(names[j])) for j in self.columns]
        more = f" and {len(named) - 4} more" if len(named) > 4 else ""
        return self.text.replace("{columns}", ", ".join(named[:4]) + more)


@dataclass(frozen=True, eq=False)
class Fit:
    """A score. ``placed`` says that its threshold meets the objective; otherwise scores must place it."""

    scorer: Scorer
    placed: bool = True
    notes: tuple[Note, ...] = ()
    model_rates: tuple[float, float] | None = None
    """(fpr, tpr) under the method's own model, if it has one."""

    def cut_on(self, sample: Sample, objective: Objective) -> "Fit":
        """Place the threshold by the scores of ``sample``, unless the method has placed it."""
        if self.placed:
            return self
        roc = Roc.of(self.scorer(sample.X), sample.codes, sample.weights, resolution=ROUNDING)
        return replace(self, scorer=self.scorer.cut_at(roc.threshold(objective)), placed=True)


class Learner:
    """The settings of a method: a frozen value."""

    name: ClassVar[str]

    def fit(self, rows: Rows, objective: Objective) -> Fit:
        raise NotImplementedError

    def describe(self) -> str:
        return self.name


def log_odds_cut(objective: Objective, prevalence: float) -> float:
    """The log-odds above which flagging costs less, for a posterior learnt at ``prevalence``."""
    on_fpr, on_fnr = objective.weights(prevalence)
    return math.log(on_fpr / (1 - prevalence)) - math.log(on_fnr / prevalence)


def from_posterior(
    scorer: Scorer, objective: Objective, prevalence: float, notes: tuple[Note, ...] = (), *, odds: bool = True
) -> Fit:
    """Meet a cost through a posterior, which ``scorer`` gives as log-odds or else as a probability."""
    if isinstance(objective, Constrained):
        return Fit(scorer, placed=False, notes=notes)
    cut = log_odds_cut(objective, prevalence)
    return Fit(scorer.cut_at(cut if odds else (1 + math.tanh(cut / 2)) / 2), notes=notes)


def mean_trace(rows: Rows) -> float:
    """The classes' mean total variance: the unit in which a basis's ridge is given."""
    return float(np.mean([moments.variances.sum() for moments in rows.moments]))
