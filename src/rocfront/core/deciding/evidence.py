"""The evidence from which a decision is chosen, and where among its scores a threshold can safely stand."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rocfront.core.deciding.quota import Quota
from rocfront.core.ground.arrays import ROUNDING, Floats
from rocfront.core.ground.wording import roundest
from rocfront.core.measuring.cases import FLAGGED, ScoredCases

# As shares of the scores' spread: scores this close are tied; and a threshold stands this far from an untied score,
# which is well beyond the rounding of single precision.
_TIE = 1e-7
_CLEARANCE = 3e-4


@dataclass(frozen=True, eq=False)
class Evidence:
    """The scored rows that a decision is a function of, together with an objective and a guarantee."""

    rows: ScoredCases
    """The rows on which errors are counted: the holdout rows, or the validation rows if none are held out."""
    validation: ScoredCases
    """The validation rows, from which a test may be planned without looking at the holdout rows."""
    known: Floats
    """Every score that has been seen. They show where scores are tied."""
    exact: bool = False
    """Whether the scores were given, not computed, so that any two that differ can be told apart."""
    in_sample: "Evidence | None" = None
    """The train rows as the final fit scores them, on which the rule must keep its limits too."""
    readings: "Mapping[str, Evidence]" = field(default_factory=dict)
    """The evidence under any other readings of the table, in each of which the limits must hold as well. The keys say
    when each applies, such as "on all the rows"."""
    mixed: ScoredCases | None = None
    """The rows for a test that counts both classes, if ``rows`` have more than their true share of one."""
    adjusted: Callable[[Quota], Quota] = field(default=lambda quota: quota, kw_only=True)
    """Adjusts a test for a design effect that was measured earlier, if the rows are mere counts and cannot show it."""

    def for_quotas(self, quotas: list[Quota]) -> "tuple[list[Quota], Evidence]":
        """The quotas of one proof as they are to be tested, and the evidence whose ``rows`` they count."""
        rows = self.mixed if self.mixed is not None and quotas[0].is_mixed else self.rows
        return list(map(self.adjusted, quotas)), replace(self, rows=rows)

    def mirrored(self) -> "Evidence":
        """Swap the classes and negate the scores."""
        return Evidence(self.rows.mirrored(), self.validation.mirrored(), -self.known, self.exact)

    def threshold_above(self, deciding: float) -> float:
        """A threshold that leaves ``deciding`` unflagged, and stands clear of it so that rounding cannot cross.

        Where several rows share that score, the threshold goes half way to the next. Otherwise it stays close.
        """
        distances = self.known - deciding
        spread = float(np.median(np.abs(distances)) or np.abs(distances).max() or abs(deciding) or 1.0)
        tie = 0.0 if self.exact else max(_TIE * spread, ROUNDING * abs(deciding))
        higher = self.known[distances > tie]
        next_score = float(higher.min(initial=np.inf))

        step = (next_score - deciding) / 2
        if not higher.size or np.count_nonzero(np.abs(distances) <= tie) <= 1:
            step = min(step, max(_CLEARANCE * spread, 2 * tie))
        threshold = roundest(deciding + step, step / 4)
        return threshold if threshold < next_score else deciding  # Neighbouring floats have no middle.

    def threshold_below(self, deciding: float) -> float:
        """A threshold just below ``deciding``, so that it is flagged: the mirror of ``threshold_above``."""
        return self.unmirrored(self.mirrored().threshold_above(-deciding))

    def unmirrored(self, threshold: float) -> float:
        """Turn a threshold on the mirrored scores into one that divides the known scores in the same way."""
        if (self.known == -threshold).any():
            return math.nextafter(-threshold, -math.inf)
        return -threshold

    def threshold_sparing(self, deciding: float, verdict: int) -> float:
        """A threshold that just keeps the score ``deciding`` from getting ``verdict``."""
        return self.threshold_above(deciding) if verdict == FLAGGED else self.threshold_below(deciding)
