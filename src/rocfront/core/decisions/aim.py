"""What a score should aim at: a loss in the two error rates.

That one description serves every kind of curve: the frontier, a smoothed one, or the steps of a sample's scores.
"""

from typing import ClassVar

import numpy as np

from rocfront.core.ground.arrays import Floats

NEIGHBOURS = np.geomspace(0.5, 2, 7)
"""The factors by which an aim's neighbours differ from it in their odds."""
SLACK = 1 + 1e-12
"""1 - 0.9 is a little under 0.1, and must still allow 1 error in 10."""


class Aim:
    """The least error, unless a subclass says otherwise."""

    is_cost: ClassVar[bool] = False
    """Whether the loss is just ``weights`` times the error rates, so that a posterior can meet it."""

    def weights(self, prevalence: float) -> tuple[float, float]:
        """What a unit of fpr and a unit of fnr each add to the loss, given the sample's prevalence."""
        return 1 - prevalence, prevalence

    def loss(self, fpr: Floats, fnr: Floats, prevalence: float) -> Floats:
        """The loss at these error rates; infinite where they break a limit."""
        on_fpr, on_fnr = self.weights(prevalence)
        return on_fpr * fpr + on_fnr * fnr

    def band(self) -> list["Aim"]:
        """This aim and its neighbours. A sample's loss, averaged over them, is less noisy."""
        return [self]

    def require_point(self, fpr: Floats, fnr: Floats, prevalence: float) -> None:
        """Refuse a curve that has no point to offer."""
        self.weights(prevalence)


def near(cap: float) -> Floats:
    """The caps whose odds are from half to twice those of ``cap``."""
    odds = cap / (1 - cap) * NEIGHBOURS
    return odds / (1 + odds)
