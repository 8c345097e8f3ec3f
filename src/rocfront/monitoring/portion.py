"""Some of the new rows: all of them, a segment, a subgroup, a machine or a period. Each is measured in the same way."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from rocfront.alarms.timeline import Timeline
from rocfront.core.deciding.decision import Decision
from rocfront.core.ground.arrays import Array, Floats, Ints, midranks
from rocfront.core.learning.validation import Performance, amount_caught
from rocfront.core.measuring.cases import UNLABELLED, ScoredCases
from rocfront.core.measuring.intervals import Estimate, share_among
from rocfront.core.measuring.rate import Rate
from rocfront.dataset.totals import Totals


@dataclass(frozen=True, eq=False)
class Portion:
    """The totals of some rows, and a sample of them, which shows how they rank and how dependent they are."""

    decision: Decision
    totals: Totals
    sample: ScoredCases
    """A random sample of the rows that have a score, weighted to stand for them all. It may be empty."""
    readings: Timeline | None = None
    """For an alarm: every one of the rows that has a time, with its margin as its score."""

    @classmethod
    def of_sample(cls, decision: Decision, sample: ScoredCases) -> "Portion":
        """The rows that a weighted sample stands for."""
        return cls(decision, Totals.of_verdicts(sample, decision.verdicts(sample.scores, sample.segments)), sample)

    def of_segment(self, segment: int) -> "Portion":
        """Those of the rows that are in one of the model's segments."""
        readings = None if self.readings is None else self.readings.of_segment(segment)
        return Portion(self.decision, self.totals.of_segment(segment), self.sample.of_segment(segment), readings)

    @cached_property
    def counts(self) -> Floats:
        """The weighted rows by ``[label, verdict]``."""
        return self.totals.counts.sum(axis=0)

    @cached_property
    def verdicts(self) -> Ints:
        """The verdict on each sampled row."""
        return self.decision.verdicts(self.sample.scores, self.sample.segments)

    @cached_property
    def margins(self) -> ScoredCases:
        """The sample, with each score less its threshold."""
        return replace(self.sample, scores=self.decision.margins(self.sample.scores, self.sample.segments))

    @cached_property
    def _design_effects(self) -> dict[Rate, float]:
        return {}

    def design_effect(self, rate: Rate) -> float:
        """How much weight of the rows that ``rate`` counts is worth one independent row."""
        if rate not in self._design_effects:
            is_plain = self.sample.are_independent
            self._design_effects[rate] = 1.0 if is_plain else rate.design_effect(self.sample, self.verdicts)
        return self._design_effects[rate]

    def counted(self, rate: Rate) -> float:
        """The weighted rows in a rate's denominator."""
        return float(self.counts[rate.counted].sum())

    def estimate(self, rate: Rate) -> Estimate | None:
        """A share of rows, with an interval that is adjusted for their design effect; or None without such rows."""
        value = rate.of(self.counts)
        return None if value is None else share_among(value, self.counted(rate) / self.design_effect(rate))

    @cached_property
    def amount_caught(self) -> Estimate | None:
        """The flagged rows' share of the positives' money, if they have any."""
        return amount_caught(self.margins, self.totals.money.sum(axis=0))

    @cached_property
    def auc(self) -> Estimate | None:
        """The AUC of the labelled rows, if they are of both classes."""
        labelled = self.sample[self.sample.codes != UNLABELLED]
        return Performance.counted("held-out", self.decision, labelled).auc if labelled.totals.all() else None

    @cached_property
    def effective_share(self) -> float:
        """The effective sample size for a column's histogram, as a share of the rows. A cluster counts once."""
        if self.sample.are_independent or not len(self.sample):
            return 1.0
        values = midranks(self.sample.scores) if self.sample.groups is None else np.zeros(len(self.sample))
        return self.sample.sampling.effective_size(values) / float(self.counts.sum())


def rows_by_level(level: Array, levels: int) -> Iterator[Ints]:
    """The rising indices of the rows in each of so many levels, in one sort. A row whose level is -1 is in none."""
    order = np.argsort(level, kind="stable")
    ends = np.searchsorted(level[order], np.arange(levels + 1))
    return (order[start:end] for start, end in pairwise(ends))
