"""How sure a limit is: how many errors a number of rows may hold, and how many rows to hold out.

Among ``n`` independent rows, put the threshold so that at most ``j`` fall on the wrong side. The true error rate
then exceeds ``cap`` with probability at most ``BinomialCDF(j; n, cap)`` (Tong, Feng and Li 2018), and its mean is at
most ``(j + 1) / (n + 1)``.
"""

import bisect
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rocfront.core.ground.arrays import SLACK, Bools
from rocfront.core.ground.wording import percent, rate
from rocfront.core.measuring.sampling import Dependence

GuaranteeName: TypeAlias = Literal["exact", "cross-validated", "average", "estimated"]

CAUSES: dict[Dependence, str] = {
    "series": "neighbouring rows are so alike",
    "clusters": "the rows of a group are so alike",
    "weights": "the rows' weights are so unequal",
}

# With this many errors allowed, the expected rate is within a tenth of the cap: more rows buy nothing.
_ENOUGH_ERRORS = 270


class Guarantee:
    """The base of the guarantees, which are frozen values."""

    name: ClassVar[GuaranteeName]
    holds_out: ClassVar[bool] = True
    """Whether rows are kept from the fit to set the threshold. If not, out-of-fold scores set it."""
    share: ClassVar[float] = 0.5
    """About this share of the rows that could certify is held out."""
    confidence: float | None
    tau: float = 1.0
    """The design effect: how many rows count as one."""
    one_per_group: bool = False
    """Whether to prove the limit for one random row of each cluster, as well as to bound it on all the rows."""

    def passes(self, errors: ArrayLike, rows: ArrayLike, cap: float) -> Bools:
        """Whether so few errors among so many rows show that the error rate is within ``cap``."""
        raise NotImplementedError

    def shared_by(self, tests: int) -> "Guarantee":
        """The guarantee that each of ``tests`` independent tests must give, for all together to give this one."""
        return self

    def divided_among(self, tests: int) -> "Guarantee":
        """The same for tests that may count the same rows."""
        return self

    def out_of_fold(self) -> "Guarantee":
        """The guarantee that applies this test to the validation rows, and holds no row out."""
        raise NotImplementedError

    def describe(self) -> str:
        """How sure, as in "certifying fpr <= 5% *at 95% confidence*"."""
        raise NotImplementedError

    def allowed_errors(self, rows: int, cap: float) -> int:
        """The most errors among ``rows`` that still certify the cap; -1 if even zero errors would not."""
        first_failure = bisect.bisect_left(range(rows), True, key=lambda errors: not self.passes(errors, rows, cap))
        return first_failure - 1

    def rows_needed(self, errors: int, cap: float) -> int:
        """The fewest rows among which ``errors`` errors certify the cap."""
        enough = errors + 1
        while not self.passes(errors, enough, cap) and enough < 2**61:
            enough *= 2
        return bisect.bisect_left(range(enough), True, key=lambda rows: bool(self.passes(errors, rows, cap)))

    def holdout_size(self, wanted: float, most: int, cap: float) -> int:
        """The size nearest to ``wanted`` at which one more error becomes allowed. Rows between those are wasted."""
        errors = min(self.allowed_errors(int(wanted), cap), _ENOUGH_ERRORS - 1)
        smaller = self.rows_needed(max(errors, 0), cap)
        larger = self.rows_needed(errors + 1, cap)
        if larger <= most and abs(larger - wanted) < abs(smaller - wanted):
            return larger
        return smaller


@dataclass(frozen=True)
class Exact(Guarantee):
    """At most ``1 - confidence`` of samples give a rule that breaks the limit."""

    name: ClassVar[GuaranteeName] = "exact"
    confidence: float = 0.95
    whole: float | None = None
    """The confidence of several tests together, if this is one test's share of it."""
    one_per_group: bool = False

    def passes(self, errors: ArrayLike, rows: ArrayLike, cap: float) -> Bools:
        """The one-sided binomial test: ``BinomialCDF(errors; rows, cap) <= 1 - confidence``."""
        right = np.subtract(rows, errors, dtype=float)
        chance = special.betainc(np.maximum(right, 1), np.add(errors, 1.0), 1 - cap)
        return (right > 0) & (chance <= 1 - self.confidence)

    def shared_by(self, tests: int) -> "Exact":
        """Šidák's correction: each test has the confidence ``confidence ** (1 / tests)``."""
        return replace(self, confidence=self.confidence ** (1 / tests), whole=self.whole or self.confidence)

    def divided_among(self, tests: int) -> "Exact":
        """Bonferroni's correction: the tests share the chance of a failure equally."""
        if tests == 1:
            return self
        return replace(self, confidence=1 - (1 - self.confidence) / tests, whole=self.whole or self.confidence)

    def out_of_fold(self) -> "CrossValidated":
        """The cross-validated guarantee with this confidence."""
        return CrossValidated(self.confidence)

    def describe(self) -> str:
        """Such as "at 95% confidence", with the joint confidence too if this is one test of several."""
        if self.whole in (None, self.confidence):
            return f"at {percent(self.confidence)} confidence"
        return f"at {rate(self.confidence)} confidence (one test's share of {percent(self.whole or 0)})"


@dataclass(frozen=True)
class CrossValidated(Exact):
    """The same test on out-of-fold scores, carried over to a fit on all the rows. It has no proof."""

    name = "cross-validated"
    holds_out = False


@dataclass(frozen=True)
class Average(Guarantee):
    """The error rate, averaged over samples, is within the limit."""

    name = "average"
    share = 0.3
    confidence: None = None

    def passes(self, errors: ArrayLike, rows: ArrayLike, cap: float) -> Bools:
        """Whether ``(errors + 1) / (rows + 1) <= cap``."""
        return np.add(errors, 1.0) <= cap * SLACK * np.add(rows, 1.0)

    def out_of_fold(self) -> "Average":
        """The guarantee that aims at the same mean rate on the validation rows."""
        return _AverageOutOfFold()

    def describe(self) -> str:
        """Say that the limit holds on average."""
        return "on average"


class _AverageOutOfFold(Average):
    holds_out = False


@dataclass(frozen=True, kw_only=True)
class Estimated(Guarantee):
    """Another guarantee's test, on counts that are divided by the design effect ``tau``. It has no proof."""

    name = "estimated"

    asked: Guarantee
    tau: float
    dependence: Dependence = "series"

    @property
    def confidence(self) -> float | None:  # type: ignore[override]
        """The confidence that is aimed at."""
        return self.asked.confidence

    def passes(self, errors: ArrayLike, rows: ArrayLike, cap: float) -> Bools:
        """Whether the effective errors among the effective rows pass."""
        return self.asked.passes(np.divide(errors, self.tau), np.divide(rows, self.tau), cap)

    def shared_by(self, tests: int) -> "Estimated":
        """Each test's share, with the same ``tau``."""
        return replace(self, asked=self.asked.shared_by(tests))

    def describe(self) -> str:
        """How sure, and how dependent the rows are."""
        return f"{self.asked.describe()}, where {CAUSES[self.dependence]} that {self.tau:.1f} count as one,"
