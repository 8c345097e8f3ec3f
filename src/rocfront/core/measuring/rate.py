"""Rates: the share of some rows in which an event occurs. fpr is "flagged, among negatives"."""

import math
from dataclasses import dataclass
from enum import KEEP, Flag
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rocfront.core.ground.arrays import Bools, Floats, Ints
from rocfront.core.ground.wording import percent, rate
from rocfront.core.measuring.cases import CLEARED, FLAGGED, UNDECIDED, UNLABELLED, Cases


# By default Python 3.11.2 drops the bits that have no name of their own, which makes every combination empty.
class Subset(Flag, boundary=KEEP):
    """Some rows, as cells of the table of labels (down) by verdicts (across). ``&`` and ``|`` combine them."""

    # An octal digit for each label, the negatives' last; and a bit for each verdict.
    NEGATIVES = 0o007
    POSITIVES = 0o070
    UNLABELLED = 0o700
    CLEARED = 0o111
    FLAGGED = 0o222
    UNDECIDED = 0o444
    LABELLED = NEGATIVES | POSITIVES
    ALL = LABELLED | UNLABELLED

    def mask(self) -> Bools:
        """True at ``[label, verdict]`` for each of these cells."""
        return (self.value >> np.arange(9) & 1).astype(bool).reshape(3, 3)


@dataclass(frozen=True, kw_only=True)
class Rate:
    """The share of the rows ``among`` that are also in ``event``."""

    name: str
    """As in "fpr <= 5%". It is the rate's key in ``RATES``, and in a model file."""
    event: Subset
    among: Subset
    lower_is_better: bool
    """Whether a limit on the rate is an upper bound (a cap) or a lower bound (a floor)."""
    noun: str
    """What the rows ``among`` are called."""
    title: str
    claim: str
    """What a rule that keeps a limit does. It may name ``{bound}``, ``{negative}`` and ``{positive}``."""
    measure: Literal["rows", "amount", "time"] = "rows"
    """What the rows ``among`` are counted by. By time, the rate is a number of events a day, not a share."""

    @cached_property
    def counted(self) -> Bools:
        """A mask of the cells ``[label, verdict]`` in the denominator."""
        return self.among.mask()

    @cached_property
    def errors(self) -> Bools:
        """A mask of the counted cells that make the rate worse."""
        return self.counted & (self.event.mask() == self.lower_is_better)

    @cached_property
    def wrong_verdict(self) -> int:
        """``FLAGGED`` if errors are made by flagging, so that a higher threshold is safer. Otherwise ``CLEARED``."""
        return FLAGGED if self.errors[:, FLAGGED].any() else CLEARED

    @cached_property
    def only_class(self) -> int | None:
        """The one class that the rate counts, as fpr does. None means that it changes with the prevalence."""
        classes = np.flatnonzero(self.counted.any(axis=1))
        return int(classes[0]) if len(classes) == 1 else None

    @cached_property
    def is_predictive(self) -> bool:
        """Whether the verdicts choose which rows are counted, as for a precision."""
        return not np.array_equal(self.counted[:, CLEARED], self.counted[:, FLAGGED])

    @property
    def short_name(self) -> str:
        """The rate's name in an inequality."""
        return self.name if self.measure == "rows" else self.title

    def strictest(self, thresholds: list[float]) -> int:
        """The index of the threshold that makes the fewest errors."""
        return int(np.argmax(thresholds) if self.wrong_verdict == FLAGGED else np.argmin(thresholds))

    def from_error(self, share: float) -> float:
        """Convert a share of errors among the counted rows to the rate's value. It is its own inverse."""
        return share if self.lower_is_better else 1 - share

    def written(self, error_share: float) -> str:
        """The rate at this share of errors, as a percentage rounded to one decimal place on the worse side."""
        return percent(self.from_error(math.ceil(1000 * error_share - 1e-9) / 1000))

    def stated(self, value: float) -> str:
        """Format a bound with the digits that it was given, such as "5%" or "2 a day"."""
        return f"{value:.6g} a day" if self.measure == "time" else percent(value)

    def measured(self, value: float) -> str:
        """Format an estimate, such as "3.9%" or "1.52 a day"."""
        return f"{value:.3g} a day" if self.measure == "time" else rate(value)

    def of(self, counts: Floats) -> float | None:
        """The value in a table of counts by ``[label, verdict]``, or None if it has no row to count."""
        labels = len(counts)
        rows = counts[self.counted[:labels]].sum()
        events = counts[(self.event & self.among).mask()[:labels]].sum()
        return float(events / rows) if rows else None

    def design_effect(self, rows: Cases, verdicts: Ints) -> float:
        """The design effect of the rate's errors, among those of the ``rows`` that it counts."""
        is_counted = self.counted[rows.codes, verdicts]
        return rows[is_counted].sampling.design_effect(self.errors[rows.codes, verdicts][is_counted])

    def error_share(self, fpr: ArrayLike, fnr: ArrayLike, prevalence: float) -> Floats:
        """The share of the counted rows that are errors, at points of a curve. It is 1 where none is counted."""
        fpr, fnr = np.asarray(fpr), np.asarray(fnr)
        negatives, positives = (1 - prevalence) * np.array([1 - fpr, fpr]), prevalence * np.array([fnr, 1 - fnr])
        cells = np.array([negatives, positives])
        errors, rows = (cells[mask[:UNLABELLED, :UNDECIDED]].sum(axis=0) for mask in (self.errors, self.counted))
        return np.where(rows > 0, errors / np.maximum(rows, 1e-300), 1.0)


FPR = Rate(
    name="fpr",
    event=Subset.FLAGGED,
    among=Subset.NEGATIVES,
    lower_is_better=True,
    noun="negatives",
    title="false positive rate",
    claim="flags at most {bound} of {negative} rows",
)
TNR = Rate(
    name="tnr",
    event=Subset.CLEARED,
    among=Subset.NEGATIVES,
    lower_is_better=False,
    noun="negatives",
    title="true negative rate",
    claim="clears at least {bound} of {negative} rows",
)
TPR = Rate(
    name="tpr",
    event=Subset.FLAGGED,
    among=Subset.POSITIVES,
    lower_is_better=False,
    noun="positives",
    title="true positive rate",
    claim="catches at least {bound} of {positive} rows",
)
FNR = Rate(
    name="fnr",
    event=Subset.CLEARED,
    among=Subset.POSITIVES,
    lower_is_better=True,
    noun="positives",
    title="false negative rate",
    claim="clears at most {bound} of {positive} rows",
)
SHARE_FLAGGED = Rate(
    name="flagged",
    event=Subset.FLAGGED,
    among=Subset.ALL,
    lower_is_better=True,
    noun="rows",
    title="flagged share",
    claim="flags at most {bound} of all rows",
)
PRECISION = Rate(
    name="precision",
    event=Subset.POSITIVES,
    among=Subset.FLAGGED & Subset.LABELLED,
    lower_is_better=False,
    noun="flags",
    title="precision",
    claim="is right about at least {bound} of the rows that it flags",
)
NPV = Rate(
    name="npv",
    event=Subset.NEGATIVES,
    among=Subset.CLEARED & Subset.LABELLED,
    lower_is_better=False,
    noun="cleared rows",
    title="negative predictive value",
    claim="is right about at least {bound} of the rows that it clears as {negative}",
)

AMOUNT_CAUGHT = Rate(
    name="amount_caught",
    event=Subset.FLAGGED,
    among=Subset.POSITIVES,
    lower_is_better=False,
    noun="positives",
    title="share of the money caught",
    claim="catches at least {bound} of the money in {positive} rows",
    measure="amount",
)
FALSE_ALARMS = Rate(
    name="false_alarms_per_day",
    event=Subset.NEGATIVES & Subset.FLAGGED,
    among=Subset.LABELLED,
    lower_is_better=True,
    noun="readings",
    title="false alarms",
    claim="raises false alarms at no more than {bound}",
    measure="time",
)
RATES = {each.name: each for each in (FPR, TNR, TPR, FNR, SHARE_FLAGGED, PRECISION, NPV, AMOUNT_CAUGHT, FALSE_ALARMS)}
