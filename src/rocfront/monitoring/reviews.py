"""How new rows came to have their labels, and so what those labels can show.

Often only the flagged rows are reviewed. Their precision can then be measured, but the rule's tpr and fpr cannot. This
is verification bias (Begg and Greenes, 1983). Or one class's labels arrive first, and then no rate can be measured.
Such rates are given as bounds: the least and the greatest value that the missing labels allow (Manski, 1989).
"""

import math
from dataclasses import dataclass, replace
from enum import Flag, auto
from itertools import product
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from msgspec import Struct
from scipy import special

from rocfront.alarms.timeline import Timeline
from rocfront.core.ground.arrays import Floats, midranks
from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import CLEARED, FLAGGED, NEGATIVE, POSITIVE, UNDECIDED, UNLABELLED, ScoredCases
from rocfront.core.measuring.intervals import lower_bound
from rocfront.core.measuring.rate import SHARE_FLAGGED, Rate
from rocfront.monitoring.portion import Portion

LabelsName: TypeAlias = Literal["random", "none", "by verdict", "selective", "flagged rows only"]

# Labels are not random if a test says so at this level, and by this much: a ratio of shares, or an AUC less 0.5.
_SIGNIFICANCE = 1e-3
_LEAST_RATIO, _LEAST_RANK_SHIFT = 1.2, 0.02
# Blanks that are fewer than this share of the rarer class move no rate by more than that, whatever they are.
_FEW_BLANKS = 0.02
_SURE_OF_A_SHARE = 0.995
_FEWEST_IN_A_QUEUE = 20


class Needs(Flag):
    """What a check or a measurement needs of the new rows and their labels."""

    NOTHING = 0
    ALL_ROWS = auto()
    """The table holds the cleared rows as well as the flagged ones."""
    RANDOM_LABELS = auto()
    """Some rows have labels, and those can be taken as a random sample."""


class Bounds(Struct, frozen=True):
    """The least and the greatest value that a rate can have, whatever the missing labels turn out to be."""

    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Labelling:
    """Labels on a random sample of a portion's rows, which can show every rate. Each subclass can show less."""

    portion: Portion

    name: ClassVar[LabelsName] = "random"
    provides: ClassVar[Needs] = Needs.ALL_ROWS | Needs.RANDOM_LABELS
    reported: ClassVar[tuple[str, ...]] = ("source", "tp", "fp", "tn", "fn", "tpr", "fpr")
    """Which of an evaluation's counts and rates are known."""
    warnings: ClassVar[tuple[Finding, ...]] = ()
    awaits_labels: ClassVar[bool] = False
    """Whether a stated rate is in doubt for as long as it has only bounds. If not, more labels are not to be had."""

    def can_measure(self, rate: Rate) -> bool:
        """Whether ``rate`` can be estimated from the rows that it counts, if there are any."""
        return True

    def extremes(self, rate: Rate) -> tuple[Floats, Floats] | None:
        """For a rate that cannot be estimated: the counts by ``[label, verdict]`` at its best and at its worst."""
        return None

    def bounds(self, rate: Rate) -> Bounds | None:
        """The bounds of a rate that cannot be estimated, if it has any."""
        values = [rate.of(counts) or 0.0 for counts in self.extremes(rate) or ()]
        return Bounds(min(values), max(values)) if values else None

    def watched(self, readings: Timeline) -> tuple[Timeline, Timeline | None]:
        """The readings on which false alarms are counted; and, if that count is a mere bound, those at its worst."""
        return readings, None

    def within(self, part: Portion) -> "Labelling":
        """The labelling of some of the rows. They may be too few to show a bias that the whole has shown."""
        own = labelling_of(part, may_be_a_queue=False)
        is_as_the_whole = own.name in ("random", "by verdict") and self.name != "random" and _has_blanks(part.counts)
        return type(self)(part) if is_as_the_whole else own


class NoLabels(Labelling):
    """Rows without labels, which show only drift and the share flagged."""

    name = "none"
    provides = Needs.ALL_ROWS
    reported = ()

    def can_measure(self, rate: Rate) -> bool:
        """Only a rate that needs no label can be estimated."""
        return bool(rate.counted[UNLABELLED].all())


class ByVerdict(Labelling):
    """Labels on a larger share of the flagged rows than of the cleared ones, or the reverse; but random within each."""

    name: ClassVar[LabelsName] = "by verdict"
    provides = Needs.ALL_ROWS
    reported = ("source", "tp", "fp")

    def _are_blanks_like_the_rest(self, verdict: int) -> bool:
        return bool(self.portion.counts[:UNLABELLED, verdict].any())

    def can_measure(self, rate: Rate) -> bool:
        """The share flagged needs no label, and a predictive value needs only those of one verdict."""
        if rate.measure != "rows" or not rate.is_predictive:
            return rate.measure == "rows" and bool(rate.counted[UNLABELLED].all())
        verdict = int(rate.counted.any(axis=0).argmax())
        return self._are_blanks_like_the_rest(verdict) or not self.portion.counts[UNLABELLED, verdict]

    def extremes(self, rate: Rate) -> tuple[Floats, Floats] | None:
        """A rate is monotone in the positives among each verdict's blanks, so its extremes are at the corners."""
        if self.can_measure(rate) or rate.measure != "rows":
            return None
        corners = product(*(self._shares_positive(verdict) for verdict in (CLEARED, FLAGGED, UNDECIDED)))
        tables = [_filled(self.portion.counts, np.array(shares)) for shares in corners]
        tables = [table for table in tables if table[rate.counted].any()]
        tables.sort(key=lambda table: table[rate.errors].sum() / table[rate.counted].sum())
        return (tables[0], tables[-1]) if tables else None

    def _shares_positive(self, verdict: int) -> tuple[float, float]:
        """The least and the greatest share of positives among the blanks that have a verdict."""
        if not self._are_blanks_like_the_rest(verdict):
            return 0.0, 1.0
        labelled = self.portion.counts[:UNLABELLED, verdict] / self.portion.design_effect(SHARE_FLAGGED)
        least_negative, least_positive = lower_bound(labelled, labelled.sum(), _SURE_OF_A_SHARE).tolist()
        return least_positive, 1 - least_negative

    def watched(self, readings: Timeline) -> tuple[Timeline, Timeline | None]:
        """Every row that is not flagged counts as normal running."""
        codes = np.where(readings.scores > 0, readings.codes, NEGATIVE)
        raised = codes[readings.alarms(0.0)]
        # If half of the alarms were reviewed, their false ones stand for half of the time.
        reviewed = float(np.mean(raised != UNLABELLED)) if raised.size else 1.0
        if not reviewed:
            return Selective(self.portion).watched(readings)
        return replace(readings, codes=codes, seconds=reviewed * readings.spans * (codes == NEGATIVE)), None


class Selective(ByVerdict):
    """Labels that depend on more than the verdict, as when the positives' arrive first. A blank may be anything."""

    name = "selective"
    awaits_labels = True

    def _are_blanks_like_the_rest(self, verdict: int) -> bool:
        return False

    def watched(self, readings: Timeline) -> tuple[Timeline, Timeline | None]:
        """At best no alarm on a blank is false, and at worst all are."""
        at_best = replace(readings, seconds=readings.spans * (readings.codes != POSITIVE))
        return at_best, replace(at_best, codes=np.where(readings.codes == UNLABELLED, NEGATIVE, readings.codes))


class ReviewQueue(ByVerdict):
    """A table of only the rows that were flagged."""

    name = "flagged rows only"
    provides = Needs.NOTHING
    warnings = (Finding("every-row-flagged"),)

    def can_measure(self, rate: Rate) -> bool:
        """Only the precision can be measured without the cleared rows."""
        return rate.is_predictive

    def extremes(self, rate: Rate) -> tuple[Floats, Floats] | None:
        """Nothing bounds the rows that the table lacks."""
        return None

    def within(self, part: Portion) -> Labelling:
        """Any part of a queue is one too."""
        return ReviewQueue(part)


def labelling_of(portion: Portion, *, may_be_a_queue: bool = True) -> Labelling:
    """Decide from the rows' scores, verdicts and labels how they came to be labelled."""
    counts = portion.counts
    if not counts[:UNLABELLED].any():
        return NoLabels(portion)
    if may_be_a_queue and is_a_queue(portion.margins.scores):
        return ReviewQueue(portion)
    if not _has_blanks(counts):
        return Labelling(portion)

    sides = [portion.sample[portion.verdicts == verdict] for verdict in (CLEARED, FLAGGED)]
    if _is_one_class_awaited(counts) or any(map(_do_blanks_score_otherwise, sides)):
        return Selective(portion)
    return ByVerdict(portion) if _do_verdicts_differ(portion) else Labelling(portion)


def _has_blanks(counts: Floats) -> bool:
    negatives, positives, blanks = counts.sum(axis=1)
    return bool(blanks > _FEW_BLANKS * (min(negatives, positives) or max(negatives, positives)))


def _is_one_class_awaited(counts: Floats) -> bool:
    """Whether the only labels are positive ones: among all the rows, or among cleared rows of which some are blank."""
    negatives, positives, blanks = counts[:, CLEARED]
    return bool(not counts[NEGATIVE].any() or (positives and blanks and not negatives))


def _do_blanks_score_otherwise(rows: ScoredCases) -> bool:
    """Whether rows with and without labels differ in their scores, by Mann and Whitney's test on effective sizes."""
    is_blank = rows.codes == UNLABELLED
    if is_blank.all() or not is_blank.any():
        return False
    rows, ranks = rows.as_weighted_sample(), midranks(rows.scores) / len(rows)
    means, variance = [], 0.0
    for own in (is_blank, ~is_blank):
        means.append(np.average(ranks[own], weights=rows.frequencies[own]))
        variance += float(ranks.var()) / rows[own].sampling.effective_size(ranks[own])
    shift = abs(means[0] - means[1])
    return bool(shift > max(_LEAST_RANK_SHIFT, -special.ndtri(_SIGNIFICANCE / 2) * math.sqrt(variance)))


def _do_verdicts_differ(portion: Portion) -> bool:
    """Whether the flagged and the cleared rows have labels in clearly different shares, by a binomial test."""
    counts = portion.counts[:, :UNDECIDED]
    labelled, rows = counts[:UNLABELLED].sum(axis=0), counts.sum(axis=0)
    if not rows.all():
        return False
    shares = labelled / rows
    if shares.max() == 1 and shares.min() == 0:
        return True

    favoured = int(shares.argmax())
    labelled = labelled / portion.design_effect(SHARE_FLAGGED)
    # Either the labels crowd on one verdict, or the blanks on the other. The rarer of the two shows it best.
    blanks = rows / portion.design_effect(SHARE_FLAGGED) - labelled
    p_value = min(
        special.betainc(max(crowd[side], 1e-9), crowd[1 - side] + 1, rows[side] / rows.sum())
        for crowd, side in ((labelled, favoured), (blanks, 1 - favoured))
    )
    return bool(shares.max() > _LEAST_RATIO * shares.min() and p_value < _SIGNIFICANCE)


def _filled(counts: Floats, shares_positive: Floats) -> Floats:
    """The counts if these shares of each verdict's blanks were positives, and the rest negatives."""
    filled, blanks = counts.copy(), counts[UNLABELLED]
    filled[POSITIVE] += blanks * shares_positive
    filled[NEGATIVE] += blanks * (1 - shares_positive)
    filled[UNLABELLED] = 0
    return filled


def is_a_queue(margins: Floats) -> bool:
    """A heuristic for whether rows were selected because they were flagged, from their scores less the threshold.

    Selected scores crowd against the threshold and stop at it. Scores that have all drifted past it have a lower tail.
    """
    if len(margins) < _FEWEST_IN_A_QUEUE or not margins.min() > 0:
        return False
    least, low, quartile, median = np.quantile(margins, [0, 0.05, 0.25, 0.5])
    return bool(low - least < (median - low) / 3 and least < quartile - least)
