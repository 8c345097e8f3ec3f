"""How new rows came to have their labels, and so what those labels can show.

Often only the flagged rows are reviewed. Their precision can then be measured, but the rule's tpr and fpr cannot.
This is known as verification bias (Begg and Greenes, 1983), or as selective labels.
"""

from dataclasses import replace
from enum import Flag, auto

import numpy as np
from msgspec import structs
from scipy import special

from rocfront.alarms.rates import alarm_rates, reviewed_alarms, with_margins
from rocfront.alarms.timeline import Timeline
from rocfront.core.deciding.decision import Decision
from rocfront.core.deciding.limit import LimitTest
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import CLEARED, FLAGGED, NEGATIVE, UNLABELLED, ScoredCases
from rocfront.core.measuring.rate import FPR, Rate
from rocfront.dataset.observed import Observed
from rocfront.model.assessment import AlarmRates, Breakdown

# Labels are selective if a flagged row is this many times as likely to have one as a cleared row, at this p-value.
_LEAST_RATIO = 1.5
_SIGNIFICANCE = 1e-3
_FEWEST_IN_A_QUEUE = 20


class Needs(Flag):
    """What a check or a measurement needs of the new rows and their labels."""

    NOTHING = 0
    ALL_ROWS = auto()
    """The table holds the cleared rows as well as the flagged ones."""
    RANDOM_LABELS = auto()
    """Some rows have labels, and those can be taken as a random sample."""


class Labelling:
    """Labels on a random sample of the rows, which can show every rate. Each subclass can show less."""

    provides = Needs.ALL_ROWS | Needs.RANDOM_LABELS
    is_selective = False
    reported: tuple[str, ...] = ("source", "tp", "fp", "tn", "fn", "tpr", "fpr")
    """Which of an evaluation's counts and rates are known."""
    warnings: tuple[Finding, ...] = ()

    def can_measure(self, rate: Rate) -> bool:
        """Whether ``rate`` can be estimated from the rows that it counts, if there are any."""
        return True

    def can_test(self, objective: Objective) -> bool:
        """Whether these rows could show the objective's limits to be broken."""
        return True

    def limit_tests(self, objective: Objective, observed: Observed, decision: Decision) -> list[LimitTest]:
        """Test each limit on all the rows, adjusted for their design effect."""
        return objective.tests(observed.counts, decision, observed.dependent_sample())

    def alarms(self, rows: ScoredCases, decision: Decision, hold_off: float) -> tuple[Timeline, AlarmRates | None]:
        """The readings on which false alarms can be counted, and what the alarm did on them."""
        margins = with_margins(rows, decision, hold_off)
        return margins, alarm_rates(margins)

    def known_part(self, subgroup: Breakdown) -> Breakdown:
        """A subgroup's figures, without those that these labels would bias."""
        return subgroup


class NoLabels(Labelling):
    """Rows without labels, which show only drift and the share flagged."""

    provides = Needs.ALL_ROWS
    reported = ()


class ReviewedFlags(Labelling):
    """All the rows, with labels mostly on those that were flagged."""

    provides = Needs.ALL_ROWS
    is_selective = True
    reported = ("source", "tp", "fp")

    def can_measure(self, rate: Rate) -> bool:
        """Only a rate that needs no label of a cleared row can be estimated, such as precision or the share flagged."""
        return rate.measure == "rows" and (rate.counted[UNLABELLED].all() or not rate.counted[:, CLEARED].any())

    def limit_tests(self, objective: Objective, observed: Observed, decision: Decision) -> list[LimitTest]:
        """A cap on fpr cannot be shown to hold, but is broken if it fails with every unlabelled row a true negative."""
        counts, sample, tests = observed.counts, observed.dependent_sample(), []
        for limit in objective.limits:
            as_found = Objective(objective.loss, (replace(limit, prevalence=None),), objective.segments)
            if self.can_measure(limit.rate):
                tests += as_found.tests(counts, decision, sample)
            elif limit.rate == FPR:
                at_best = counts.copy()
                at_best[:, NEGATIVE, CLEARED] += counts[:, UNLABELLED].sum(axis=1)
                as_negatives = sample and replace(sample, codes=sample.codes % UNLABELLED)
                tests += [test for test in as_found.tests(at_best, decision, as_negatives) if test.broken]
        return tests

    def alarms(self, rows: ScoredCases, decision: Decision, hold_off: float) -> tuple[Timeline, AlarmRates | None]:
        """All the time was watched, so false alarms can be counted. No missed incident is known."""
        margins = reviewed_alarms(rows, decision, hold_off)
        rates = alarm_rates(margins)
        return margins, structs.replace(rates, incidents=None, incidents_caught=None, delay=None) if rates else None

    def known_part(self, subgroup: Breakdown) -> Breakdown:
        """Only a subgroup's counts are known."""
        return structs.replace(subgroup, tpr=None, fpr=None, limit=None)


class ReviewQueue(ReviewedFlags):
    """A table of only the rows that were flagged."""

    provides = Needs.NOTHING
    warnings = (Finding("every-row-flagged"),)

    def can_test(self, objective: Objective) -> bool:
        """Only a limit on a predictive value can be tested without the cleared rows."""
        return objective.limits_predictive_value


def labelling_of(observed: Observed, decision: Decision) -> Labelling:
    """Decide from the rows' scores, verdicts and labels how they came to be labelled."""
    if observed.verdicts[:, FLAGGED].any() and is_a_queue(observed.margins(decision)):
        return ReviewQueue()
    if are_reviewed_flags(observed.counts.sum(axis=0)):
        return ReviewedFlags()
    return Labelling() if observed.verdicts.any() else NoLabels()


def are_reviewed_flags(counts: Floats) -> bool:
    """Whether, in ``counts[label, verdict]``, flagged rows are far likelier to have labels, by a binomial test."""
    labelled, rows = counts[:UNLABELLED].sum(axis=0), counts.sum(axis=0)
    if not (labelled[FLAGGED] and rows[CLEARED]):
        return False
    if not labelled[CLEARED]:
        return True
    flagged_share = rows[FLAGGED] / (rows[FLAGGED] + rows[CLEARED])
    p_value = special.betainc(labelled[FLAGGED], labelled[CLEARED] + 1, flagged_share)
    ratio = (labelled[FLAGGED] / rows[FLAGGED]) / (labelled[CLEARED] / rows[CLEARED])
    return bool(ratio > _LEAST_RATIO and p_value < _SIGNIFICANCE)


def is_a_queue(margins: Floats) -> bool:
    """A heuristic for whether rows were selected because they were flagged, from their scores less the threshold.

    Selected scores crowd against the threshold and stop at it. Scores that have all drifted past it have a lower tail.
    """
    if len(margins) < _FEWEST_IN_A_QUEUE or not margins.min() > 0:
        return False
    least, low, quartile, median = np.quantile(margins, [0, 0.05, 0.25, 0.5])
    return bool(low - least < (median - low) / 3 and least < quartile - least)
