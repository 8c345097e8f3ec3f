"""Whether rows got their labels because they were flagged. Their fpr and tpr are then no rule's."""

from dataclasses import replace

import numpy as np
from scipy import special

from rocfront.core.deciding.limit import LimitTest
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats
from rocfront.core.measuring.cases import CLEARED, FLAGGED, NEGATIVE, UNLABELLED
from rocfront.core.measuring.rate import FPR, Rate

# A flagged row must be this many times as likely to have a label as a cleared one, and beyond this chance.
_LEAST_RATIO = 1.5
_CHANCE = 1e-3
_FEWEST_IN_A_QUEUE = 20


def are_reviewed_flags(counts: Floats) -> bool:
    """Whether, in ``counts[label, verdict]``, flagged rows are far likelier to have labels than cleared ones."""
    labelled, rows = counts[:UNLABELLED].sum(axis=0), counts.sum(axis=0)
    if not (labelled[FLAGGED] and rows[CLEARED]):
        return False
    if not labelled[CLEARED]:
        return True
    flagged_share = rows[FLAGGED] / (rows[FLAGGED] + rows[CLEARED])
    chance = special.betainc(labelled[FLAGGED], labelled[CLEARED] + 1, flagged_share)
    ratio = (labelled[FLAGGED] / rows[FLAGGED]) / (labelled[CLEARED] / rows[CLEARED])
    return bool(ratio > _LEAST_RATIO and chance < _CHANCE)


def is_a_queue(margins: Floats) -> bool:
    """Whether rows are there because they were flagged. Their scores then crowd against the threshold, and stop at it.

    Scores that have all drifted past the threshold thin out towards their lowest.
    """
    if len(margins) < _FEWEST_IN_A_QUEUE or not margins.min() > 0:
        return False
    least, low, quartile, median = np.quantile(margins, [0, 0.05, 0.25, 0.5])
    return bool(low - least < (median - low) / 3 and least < quartile - least)


def is_known_from_reviews(rate: Rate) -> bool:
    """Whether the rate needs no label but those of flagged rows."""
    return rate.measure == "rows" and (rate.counted[UNLABELLED].all() or not rate.counted[:, CLEARED].any())


def tests_on_reviews(objective: Objective, counts: Floats) -> list[LimitTest]:
    """The tests of the limits that reviews can show, given counts by ``[segment, label, verdict]``.

    A cap on fpr cannot be shown to hold. But it is broken if it would be even were every other row a cleared negative.
    """
    tests = []
    for limit in objective.limits:
        as_found = Objective(objective.loss, (replace(limit, prevalence=None),), objective.segments)
        if is_known_from_reviews(limit.rate):
            tests += as_found.tests(counts)
        elif limit.rate == FPR:
            at_best = counts.copy()
            at_best[:, NEGATIVE, CLEARED] += counts[:, UNLABELLED].sum(axis=1)
            tests += [test for test in as_found.tests(at_best) if test.broken]
    return tests
