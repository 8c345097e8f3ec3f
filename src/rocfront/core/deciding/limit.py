"""Limits: a rate and a bound, such as fpr <= 5%."""

from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import Struct
from scipy import special

from rocfront.core.deciding.alarm_timing import AlarmTiming
from rocfront.core.ground.arrays import SLACK, Bools, Floats
from rocfront.core.ground.wording import SECONDS_A_DAY, each, percent
from rocfront.core.measuring.cases import UNLABELLED
from rocfront.core.measuring.rate import Rate

SIGNIFICANCE = 0.01
"""A limit counts as broken on new rows when chance would give so many errors less often than this."""


class LimitTest(Struct, frozen=True, omit_defaults=True):
    """A one-sided binomial test of a limit. ``p_value`` is the chance of so many errors at the limit."""

    limit: str
    errors: int
    rows: int
    p_value: float
    broken: bool
    days: float | None = None
    """For a limit on alarms: the time watched, in which ``errors`` false alarms were raised."""


@dataclass(frozen=True)
class Limit:
    """``rate`` may be no worse than ``bound``: no higher if lower is better, and otherwise no lower."""

    rate: Rate
    bound: float
    prevalence: float | None = None
    """The share of positives at which the limit is to hold. None means that of the rows at hand."""
    timing: AlarmTiming | None = None
    """For a limit on alarms: when a flag raises one."""
    period: float = field(default=SECONDS_A_DAY, compare=False)
    """For a limit on alarms, whose bound is always by the day: the seconds of the unit that the user gave it in."""

    def __post_init__(self) -> None:
        errors, verdict = self.rate.errors, self.rate.wrong_verdict
        if errors[:, 1 - verdict].any() or not errors[1 - verdict, verdict]:
            raise ValueError(f"A limited rate must count false flags or misses, and {self.rate.name} counts otherwise.")

    @property
    def tolerance(self) -> float:
        """The largest share of the counted rows that may be errors."""
        return self.rate.from_error(self.bound)

    def tolerating(self, share: float) -> "Limit":
        """The same limit with another tolerance."""
        return replace(self, bound=self.rate.from_error(share))

    def for_training(self, prevalence: float) -> "Limit":
        """The limit that a score is fitted for, on rows drawn class by class from a table with this ``prevalence``."""
        return replace(self, prevalence=prevalence) if self.rests_on_prevalence else self

    @property
    def rests_on_prevalence(self) -> bool:
        """Whether the limit holds only where positives are as common as in the table."""
        return self.rate.only_class is None and self.prevalence is None and self.rate.measure != "time"

    @property
    def stated_bound(self) -> str:
        """The bound as the user gave it, such as "5%" or "6 an hour (144 a day)"."""
        if self.period == SECONDS_A_DAY:
            return self.rate.stated(self.bound)
        return f"{self.bound * self.period / SECONDS_A_DAY:.6g} {each(self.period)} ({round(self.bound, 3):g} a day)"

    def promise(self) -> str:
        """The limit as an inequality."""
        inequality = f"{self.rate.short_name} {'<=' if self.rate.lower_is_better else '>='} {self.stated_bound}"
        if self.prevalence is None:
            return inequality
        return f"{inequality} at a prevalence of {percent(self.prevalence)}"

    def holds(self, fpr: Floats, fnr: Floats, prevalence: float) -> Bools:
        """Whether each point of a curve keeps the limit."""
        on_fpr, on_fnr, constant = self.boundary(prevalence)
        return on_fpr * fpr + on_fnr * fnr + constant <= 0

    def boundary(self, prevalence: float) -> tuple[float, float, float]:
        """``errors - tolerance * counted`` as ``a fpr + b fnr + c``. The limit holds where that is at most 0."""
        excess = self.rate.errors[:UNLABELLED] - self.tolerance * SLACK * self.rate.counted[:UNLABELLED]
        if self.rate.only_class is None:
            share = self.prevalence or prevalence
            excess *= [[1 - share], [share]]

        (tn, fp, _), (fn, tp, _) = excess
        return fp - tn, fn - tp, tn + tp

    def _tally(self, counts: Floats) -> tuple[float, float, float]:
        """The errors and the counted rows in ``counts[label, verdict]``, and the share of those that may be errors."""
        errors, rows = counts[self.rate.errors].sum(), counts[self.rate.counted].sum()
        if self.prevalence is None:
            return errors, rows, self.tolerance

        totals = counts[:UNLABELLED].sum(axis=1)
        if not totals.all():
            return 0.0, 0.0, self.tolerance
        if not self.rate.is_predictive:
            return *self._reweighted(counts, self.prevalence), self.tolerance

        # These rows have another prevalence, which scales the odds that a verdict is wrong.
        growth = totals / [1 - self.prevalence, self.prevalence]
        deserving = self.rate.wrong_verdict
        odds = self.tolerance / (1 - self.tolerance) * growth[1 - deserving] / growth[deserving]
        return errors, rows, odds / (1 + odds)

    def _reweighted(self, counts: Floats, prevalence: float) -> tuple[float, float]:
        """The errors and the rows of a random sample at ``prevalence`` that would tell as much as these."""
        shares, totals = np.array([1 - prevalence, prevalence]), counts[:UNLABELLED].sum(axis=1)
        errors = (counts * self.rate.errors)[:UNLABELLED].sum(axis=1)
        share = float(shares @ (errors / totals))
        smoothed = (errors + 0.5) / (totals + 1)
        variance = shares**2 @ (smoothed * (1 - smoothed) / totals)
        rows = min(float(self.tolerance * (1 - self.tolerance) / variance), float(totals.sum()))
        return share * rows, rows

    def is_met(self, counts: Floats) -> bool:
        """Whether the rows in ``counts[label, verdict]`` keep the limit themselves."""
        errors, rows, tolerance = self._tally(counts)
        return bool(errors <= tolerance * SLACK * rows)

    def value(self, counts: Floats) -> float:
        """The limited rate in ``counts[label, verdict]``, at the limit's own prevalence if it has one."""
        if self.prevalence is not None:
            totals = counts[:UNLABELLED].sum(axis=1, keepdims=True)
            counts = counts[:UNLABELLED] / totals * [[1 - self.prevalence], [self.prevalence]]
        return self.rate.of(counts) or 0.0

    def for_traffic(self, counts: Floats) -> "Limit":
        """The limit to test on new rows. If most have no label, they are the very traffic that a budget is for."""
        counted = counts * self.rate.counted[: len(counts)]
        is_traffic = counted[UNLABELLED:].sum() > counted[:UNLABELLED].sum()
        return replace(self, prevalence=None) if is_traffic else self

    def excess_z(self, counts: Floats, tau: float) -> float:
        """By how many standard errors some rows, whose design effect is ``tau``, lie beyond the limit."""
        errors, rows, tolerance = self._tally(counts)
        return float((errors - tolerance * rows) / np.sqrt(tau * rows * tolerance * (1 - tolerance)))

    def test(self, counts: Floats, significance: float, place: str = "", tau: float = 1.0) -> list[LimitTest]:
        """Test whether rows with the design effect ``tau`` show the limit to be broken, if it counts any of them."""
        weighted_errors, weighted_rows, tolerance = self._tally(counts)
        errors, rows = round(weighted_errors), round(weighted_rows)
        if not rows:
            return []

        wrong, right = weighted_errors / tau, (weighted_rows - weighted_errors) / tau
        chance = float(special.betainc(wrong, right + 1, tolerance)) if wrong else 1.0
        return [LimitTest(self.promise() + place, errors, rows, chance, chance < significance)]
