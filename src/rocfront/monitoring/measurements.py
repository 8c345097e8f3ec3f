"""Everything that is measured on some new rows. The checks judge these figures, and an evaluation reports them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from rocfront.alarms.rates import alarm_rates
from rocfront.alarms.timeline import Timeline
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats
from rocfront.core.measuring.cases import NEGATIVE, POSITIVE, UNLABELLED
from rocfront.core.measuring.intervals import Estimate
from rocfront.core.measuring.rate import AMOUNT_CAUGHT, FALSE_ALARMS, FPR, NPV, PRECISION, RATES, TPR, Rate
from rocfront.diagnostics.assessment import breakdown
from rocfront.model.assessment import AlarmRates, Breakdown
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring import alarm_health, decay
from rocfront.monitoring.drift import ColumnDrift, drift_of
from rocfront.monitoring.judgement import Judgement
from rocfront.monitoring.limits import judge_alarms, judge_limit, shared_significance, untested
from rocfront.monitoring.portion import Portion
from rocfront.monitoring.requirements import Figure, Requirement
from rocfront.monitoring.reviews import Bounds, Labelling, Needs
from rocfront.monitoring.sensors import judge_frozen
from rocfront.monitoring.stability import score_psi

# With this many labelled rows of each class, the rates decide whether a drifted column has done harm.
_LEAST_TO_JUDGE = 10
# With more machines than this, they are only tested together.
_MOST_MACHINES_TESTED = 500


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurements:
    """A rule's figures on one portion of the new rows. Each is worked out when it is first asked for."""

    model: SavedModel
    objective: Objective
    """What is to be tested: in each segment if the rows show their segments, and otherwise in all the rows."""
    labelling: Labelling
    requirements: tuple[Requirement, ...]
    machines: Mapping[int, str]
    """For an alarm: the words that name each series, such as " in pump 'A'", by its key."""
    sensors: Mapping[str, Floats]
    """For an alarm: every reading of each main column, in the table's order."""
    unfamiliar: Collection[str]
    """The columns that have left rows of the table undecided."""

    def within(self, part: Portion) -> "Measurements":
        """The same rule, measured on some of these rows."""
        return replace(self, labelling=self.labelling.within(part))

    @property
    def portion(self) -> Portion:
        """The rows that are measured."""
        return self.labelling.portion

    @property
    def has_random_labels(self) -> bool:
        """Whether there are labels, and they can show every rate."""
        return Needs.RANDOM_LABELS in self.labelling.provides

    # The figures.

    @cached_property
    def total(self) -> Breakdown:
        """The counts, with the tpr and the fpr if the labels can show them."""
        total = breakdown(self.portion.counts, self.portion.design_effect)
        return total if self.has_random_labels else structs.replace(total, tpr=None, fpr=None)

    def estimate(self, rate: Rate) -> Estimate | None:
        """Any rate's estimate, if these rows can give one."""
        if rate == FALSE_ALARMS:
            return self.alarms.false_alarms_per_day if self.alarms else None
        if not self.labelling.can_measure(rate):
            return None
        return self.portion.amount_caught if rate == AMOUNT_CAUGHT else self.portion.estimate(rate)

    @cached_property
    def bounds(self) -> dict[str, Bounds]:
        """The bounds of those of the usual rates that cannot be estimated."""
        return {rate.name: found for rate in (TPR, FPR, PRECISION, NPV) if (found := self.labelling.bounds(rate))}

    @property
    def auc(self) -> Estimate | None:
        """The area under the ROC curve."""
        return self.portion.auc if self.has_random_labels else None

    @property
    def gini(self) -> float | None:
        """Twice the AUC, less 1."""
        return None if self.auc is None else 2 * self.auc.value - 1

    @cached_property
    def psi(self) -> float | None:
        """The population stability index of the score."""
        return score_psi(self.model, self.portion.totals) if Needs.ALL_ROWS in self.labelling.provides else None

    @cached_property
    def alarms(self) -> AlarmRates | None:
        """What the rule's alarm did. Without random labels, no missed incident is known."""
        if self.portion.readings is None:
            return None
        watched, at_worst = self.labelling.watched(self.portion.readings)
        rates = alarm_rates(watched) if at_worst is None else None
        if rates is None or self.has_random_labels:
            return rates
        return structs.replace(
            rates, history=None, incidents=None, incidents_caught=None, delay=None, time_in_alarm=None
        )

    def figure(self, measure: str) -> Figure | None:
        """What these rows show of a measure that a requirement may name, if anything."""
        by_class = self.portion.counts[:UNLABELLED].sum(axis=1)
        if measure in ("auc", "gini"):
            value = self.gini if measure == "gini" or self.auc is None else self.auc.value
            return None if value is None else Figure(value, value, by_class.min())
        if measure == "psi":
            # A PSI of ten bins is about 9 / rows by chance, so it takes ten times the rows that a rate does.
            rows = self.portion.counts.sum() * self.portion.effective_share
            return None if self.psi is None else Figure(self.psi, self.psi, rows / 10)
        if measure == "incidents_caught":
            if self.alarms is None or self.alarms.incidents is None:
                return None
            # An incident is scarce, and weighs as four rows do. If there was none, then none was missed.
            return Figure.of(self.alarms.incidents_caught or Estimate(1.0, 0.0, 1.0), 4 * self.alarms.incidents)

        if measure == "time_in_alarm":
            standing = self.alarms.time_in_alarm if self.alarms else None
            return None if standing is None else Figure.of(standing, by_class[NEGATIVE])

        rate = RATES[measure]
        estimate, bounds = self.estimate(rate), self.labelling.bounds(rate)
        if bounds is not None:
            return Figure(bounds.low, bounds.high, by_class.sum())
        return None if estimate is None else Figure.of(estimate, self.portion.counted(rate))

    # The columns.

    @cached_property
    def _prevalence_and_drift(self) -> tuple[float | None, list[ColumnDrift]]:
        portion, reference, prevalence = self.portion, self.model.reference, None
        by_label = portion.counts.sum(axis=1)
        if self.has_random_labels and 2 * by_label[UNLABELLED] < by_label.sum():
            prevalence = float(by_label[POSITIVE] / by_label[:UNLABELLED].sum())
        if Needs.ALL_ROWS not in self.labelling.provides or reference is None or not portion.totals.histograms:
            return prevalence, []
        return drift_of(self.model, reference, portion.totals.histograms, prevalence, portion.effective_share)

    @property
    def prevalence(self) -> float | None:
        """The share of positives: by the labels if most rows have one, and otherwise as the columns suggest."""
        return self._prevalence_and_drift[0]

    @property
    def drift(self) -> list[ColumnDrift]:
        """How each column differs from training."""
        return self._prevalence_and_drift[1]

    @property
    def rates_checked(self) -> bool:
        """Whether there are enough labels to test the rates against those that the fit stated."""
        has_enough = self.portion.counts[:UNLABELLED].sum(axis=1).min() >= _LEAST_TO_JUDGE
        return bool(
            self.has_random_labels and has_enough and (self.model.normal_only or decay.stated_rates(self.model))
        )

    # The tests of what the fit stated.

    @cached_property
    def _segments(self) -> dict[str, Labelling]:
        places = enumerate(self.objective.places())
        return {place: self.labelling.within(self.portion.of_segment(segment)) for segment, place in places}

    @cached_property
    def by_machine(self) -> dict[str, Timeline]:
        """For an alarm on several machines: each one's readings, by the words that name it."""
        readings = self.portion.readings
        if readings is None or not 1 < len(self.machines) <= _MOST_MACHINES_TESTED:
            return {}
        keys = np.array(list(self.machines), np.uint64)
        starts, ends = (np.searchsorted(readings.series, keys, side) for side in ("left", "right"))
        runs = zip(self.machines.values(), starts, ends, strict=True)
        return dict(sorted((place, readings[np.arange(start, end)]) for place, start, end in runs if start < end))

    @cached_property
    def of_limits(self) -> list[Judgement]:
        """The test of each limit in each segment, and of a limit on alarms in each machine too."""
        limits, parts = self.objective.limits, self._segments or {"": self.labelling}
        if self.portion.readings is None or not limits:
            each = shared_significance(len(limits) * len(parts))
            found = [judge_limit(limit, part, place, each) for limit in limits for place, part in parts.items()]
            if self.has_random_labels and not self._segments:
                found = [each or untested(limit) for each, limit in zip(found, limits, strict=True)]
            return list(filter(None, found))

        records = {place: (part, part.portion.readings) for place, part in parts.items() if part.portion.readings}
        each, machines = shared_significance(len(records) + len(self.by_machine)), self.by_machine
        found = [judge_alarms(limits[0], *record, place, each) for place, record in records.items()]
        # The limit is on the machines together, so one of them may be a little over it.
        alone = [judge_alarms(limits[0], self.labelling, own, place, each) for place, own in machines.items()]
        return [*filter(None, found), *(judgement.as_one_of(len(machines)) for judgement in filter(None, alone))]

    @cached_property
    def of_stated_rates(self) -> list[Judgement]:
        """The tests of the rates and the money that the fit stated, in all the rows and in each segment."""
        found = [stated.judge_rows(rate, self.labelling) for rate, stated in decay.stated_rates(self.model).items()]
        levels = self.objective.segments.levels if self.objective.segments else ()
        for level, (place, part) in zip(levels, self._segments.items(), strict=True):
            each = decay.SIGNIFICANCE / 2 / len(levels)
            in_segment = decay.stated_in_segment(self.model, level, place)
            found += [stated.judge_rows(rate, part, each) for rate, stated in in_segment.items()]
        return list(filter(None, found))

    @cached_property
    def of_alarm_health(self) -> list[Judgement]:
        """The tests of an alarm's incidents, its time in alarm and its sensors."""
        readings, stated = self.portion.readings, self.model.alarm_rates
        if readings is None:
            return []
        records = {"": readings} | self.by_machine
        # Only random labels show what normal running is. Other labels can still show that incidents were missed.
        normal = stated if self.has_random_labels else None
        found = alarm_health.judge_incidents(stated, readings, self.by_machine)
        found = [each for each in found if self.has_random_labels or each.verdict == "broken"]
        for place, own in records.items():
            found += alarm_health.judge_time_in_alarm(normal, own, place, len(records))
        return found + judge_frozen(self.sensors, self.by_machine or {"": readings})

    @property
    def judgements(self) -> list[Judgement]:
        """Every test of what the fit stated."""
        limits = [structs.replace(judgement, is_a_limit=True) for judgement in self.of_limits]
        return [*limits, *self.of_stated_rates, *self.of_alarm_health]
