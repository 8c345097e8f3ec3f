"""A score that the table already holds, such as a biomarker or a bureau's score."""

from collections.abc import Sequence

import numpy as np

from rocfront.core.scores.linear import Linear
from rocfront.core.scores.scorer import Scale


class Marker(Linear, frozen=True, tag="marker"):
    """The value of a single feature, or its negative."""

    exact = True

    @classmethod
    def of(cls, *, low_is_positive: bool = False, width: int = 1) -> "Marker":
        """The score that is the first of ``width`` features, negated if ``low_is_positive``."""
        coef = np.zeros(width)
        coef[0] = -1.0 if low_is_positive else 1.0
        return cls(0.0, coef)

    def scale(self, features: Sequence[str], threshold: float) -> Scale:
        """Show the score under the column's own name, in its own units and direction."""
        return Scale(features[0], direction=float(self.coef[0]))
