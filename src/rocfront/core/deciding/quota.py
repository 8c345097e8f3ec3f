"""How many held-out rows a proof takes, and which."""

import math
import numbers
from dataclasses import dataclass, replace

import numpy as np

from rocfront.core.deciding.design_effects import DesignEffects
from rocfront.core.deciding.guarantees import Estimated, Guarantee
from rocfront.core.deciding.limit import Limit
from rocfront.core.ground.arrays import Bools
from rocfront.core.ground.errors import InputError, TooFewRowsError, proportion, whole
from rocfront.core.measuring.cases import Cases, ScoredCases
from rocfront.core.measuring.rate import Rate

LEAST_TO_FIT = 2
LEAST_CLUSTERS = 15
"""With fewer clusters, their variance is too poorly known for a bound. In simulation, 20 broke a limit in 3%."""
# Errors at a strict limit fall in so few clusters that their design effect is often too low. That at twice the odds is
# steadier, so the greater of the two is used.
_ODDS_RATIOS = (1, 2)
# With this many errors allowed, a test at 95% confidence leaves under 2% of the allowance unused.
_AMPLE_ERRORS = 10_000
_MOST_ROWS = 400_000


class TooFewToCertifyError(TooFewRowsError):
    """Too few rows to certify a limit. ``fact`` says what is lacking, and ``ways_out`` what to do."""

    def __init__(self, fact: str, ways_out: str = "Loosen the limit, lower the confidence, or add rows.") -> None:
        super().__init__(f"{fact} {ways_out}")
        self.fact, self.ways_out = fact, ways_out

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.fact, self.ways_out)


@dataclass(frozen=True)
class Quota:
    """The rows that one binomial test takes: those that ``rate`` counts, in one segment or in any."""

    limit: Limit
    guarantee: Guarantee
    rate: Rate
    """The one that is tested. A precision at a stated prevalence is proved by way of fpr and tpr."""
    tolerance: float
    noun: str
    segment: int | None = None
    place: str = ""
    """The segment in words, such as " in site 'north'"."""
    share: float | None = None
    """The share to hold out, for a test that counts only some of its rows. None means the guarantee's best size."""
    rows_a_unit: int = 1
    """How many of the test's rows make one of ``noun``, as seconds make a day."""
    is_a_reserve: bool = False
    """Whether the rows are held out for a limit that may be chosen later, so that having too few is no fault."""

    @property
    def is_mixed(self) -> bool:
        """Whether the test counts rows of both classes, which must then have their true shares."""
        return self.rate.only_class is None

    @property
    def least(self) -> int:
        """The fewest rows that could prove the limit, with no error among them."""
        return self.guarantee.rows_needed(0, self.tolerance)

    @property
    def least_to_try(self) -> int:
        """The fewest rows worth testing: ``least``, or 1 for a predictive value, whose refusal needs scores."""
        return 1 if self.rate.is_predictive else self.least

    @property
    def ample(self) -> float:
        """How many rows are worth counting where rows are plentiful."""
        is_known_in_advance = self.share is None
        return min(_AMPLE_ERRORS / self.tolerance, _MOST_ROWS) if is_known_in_advance else _MOST_ROWS

    def in_units(self, rows: float) -> float:
        """Some of the test's rows as a number of ``noun``, rounded up to two decimal places."""
        return rows if self.rows_a_unit == 1 else math.ceil(100 * rows / self.rows_a_unit) / 100

    def members(self, cases: Cases) -> Bools:
        """A mask of the rows that the test could take: those of its class and segment."""
        members = np.ones(len(cases), bool)
        if self.rate.only_class is not None:
            members &= cases.codes == self.rate.only_class
        if self.segment is not None:
            members &= cases.segments == self.segment
        return members

    def adjusted(self, rows: ScoredCases) -> "Quota":
        """Adjust the test for the design effect of the ``rows`` that it takes, unless they are a simple sample.

        The effect is that of the errors at the threshold where the rows just reach the limit. So it does not depend on
        the threshold that is being tested, and can be estimated even if that leaves no error.
        """
        return self.adjusted_by(DesignEffects.of(self.rate, rows, self._shares_at_the_limit))

    def adjusted_by(self, effects: DesignEffects | None) -> "Quota":
        """Adjust the test for design effects that are already measured, if there are any."""
        if effects is None:
            return self
        if effects.clusters is not None and effects.clusters < LEAST_CLUSTERS:
            raise TooFewToCertifyError(
                f"Bounding {self.limit.promise()} on rows in groups takes {LEAST_CLUSTERS} groups with {self.noun}"
                f"{self.place}; there are {effects.clusters}."
            )
        tau = effects.greatest_at(self._shares_at_the_limit)
        return replace(self, guarantee=Estimated(asked=self.guarantee, tau=tau, dependence=effects.dependence))

    @property
    def _shares_at_the_limit(self) -> list[float]:
        odds = np.multiply(_ODDS_RATIOS, self.tolerance / (1 - self.tolerance))
        return list(odds / (1 + odds))

    def is_wanted(self, rows: int) -> bool:
        """Whether to hold out some of so many rows. A reserve is not kept if that would starve the fit."""
        needed = self.least + LEAST_TO_FIT if self.share is None else 3 * self.least
        return not self.is_a_reserve or rows >= needed

    def holdout_size(self, rows: int, asked: float | None = None, *, most_share: float = 1.0) -> int:
        """How many of ``rows`` to hold out. ``asked`` is a number of rows or a share, and is taken as it is."""
        most = rows - LEAST_TO_FIT
        if most < self.least_to_try:
            raise self.lacking(rows, ", and more to fit")
        if asked is not None:
            return self._asked_size(rows, asked)

        wanted = rows * min(self.share or self.guarantee.share, most_share)
        if self.share is not None:
            return max(round(wanted), self.least_to_try)
        return self.guarantee.holdout_size(wanted, most, self.tolerance)

    def _asked_size(self, rows: int, asked: float) -> int:
        if isinstance(asked, numbers.Integral):
            size = whole("holdout", asked)
        else:
            size = round(proportion("holdout", asked) * rows)
        if size < self.least:
            raise self.lacking(size, f", more than holdout={asked} gives")
        if size > rows - LEAST_TO_FIT:
            raise InputError(f"holdout={asked} leaves {rows - size} of {rows} rows to fit; {LEAST_TO_FIT} are needed.")
        return size

    def lacking(self, rows: int, more: str = "") -> TooFewToCertifyError:
        """The error to raise when ``rows`` rows are too few."""
        verb = "is" if rows == 1 else "are"
        fact = (
            f"Certifying {self.limit.promise()} {self.guarantee.describe()} takes {self.least:,} held-out {self.noun}"
            f"{self.place}{more}; there {verb} {rows:,}."
        )
        return TooFewToCertifyError(fact + self._within_reach(rows - LEAST_TO_FIT if more else rows))

    def _within_reach(self, rows: int) -> str:
        """The strictest error rate, as a round figure, that so many rows could certify."""
        if rows >= self.least or self.share is not None:
            return ""
        for thousandths in (1, 2, 5, *range(10, 501, 10)):
            if self.guarantee.passes(0, rows, thousandths / 1000):
                return f" So many could certify {self.limit.tolerating(thousandths / 1000).promise()} at best."
        return ""


def adjusted_together(quotas: list[Quota], rows: ScoredCases) -> Guarantee:
    """The guarantee that serves all the quotas of one proof: that of the one with the greatest design effect."""
    guarantees = [quota.adjusted(rows[quota.members(rows)]).guarantee for quota in quotas]
    return max(guarantees, key=lambda guarantee: (isinstance(guarantee, Estimated), guarantee.tau))
