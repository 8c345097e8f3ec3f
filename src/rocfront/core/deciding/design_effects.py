"""The design effect of a limit's errors on dependent or weighted rows. It changes with the strictness of the limit."""

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike
from scipy import special

from rocfront.core.measuring.cases import FLAGGED, ScoredCases
from rocfront.core.measuring.rate import Rate
from rocfront.core.measuring.sampling import Dependence


class DesignEffects(Struct, frozen=True):
    """The design effect of a rate's errors, at the thresholds where some ``shares`` of the counted rows are errors."""

    dependence: Dependence
    clusters: int | None
    """How many clusters the rows are in, if any two share one."""
    shares: list[float]
    values: list[float]

    @classmethod
    def of(cls, rate: Rate, rows: ScoredCases, shares: list[float]) -> "DesignEffects | None":
        """Measure them at the rising ``shares``; or return None if the rows are a simple random sample."""
        sampling = rows.sampling
        if sampling.dependence is None:
            return None

        scores = rows.scores if rate.wrong_verdict == FLAGGED else -rows.scores
        can_err = rate.errors[rows.codes, rate.wrong_verdict]
        falling = np.argsort(-scores)
        errors = np.cumsum((rows.frequencies * can_err)[falling])
        counted = np.cumsum(rows.frequencies[falling])

        values = []
        for share in shares:
            within = np.flatnonzero(errors <= share * (counted if rate.is_predictive else counted[-1]))
            first_beyond = min(within.max(initial=-1) + 1, len(rows) - 1)
            has_verdict = scores >= scores[falling[first_beyond]]
            if rate.is_predictive:
                values.append(rows[has_verdict].sampling.design_effect(can_err[has_verdict], for_limit=True))
            else:
                values.append(sampling.design_effect(can_err & has_verdict, for_limit=True))
        return cls(sampling.dependence, sampling.cluster_count if sampling.is_clustered else None, shares, values)

    def greatest_at(self, shares: ArrayLike) -> float:
        """The greatest effect at some shares, interpolated between those that were measured."""
        return float(np.interp(special.logit(shares), special.logit(self.shares), self.values).max())
