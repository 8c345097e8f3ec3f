"""Tests of a rule's limits on new rows. A limit counts either rows or alarms, and each kind has a class here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial

from msgspec import structs

from rocfront.alarms.passes import TimedRows
from rocfront.alarms.rates import alarm_tests
from rocfront.core.deciding.limit import LimitTest
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Floats
from rocfront.core.ground.findings import Finding
from rocfront.dataset.observed import Observed
from rocfront.diagnostics.assessment import DesignEffect, breakdown, standing
from rocfront.model.assessment import AlarmRates, Breakdown
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.reviews import Labelling


@dataclass(frozen=True, eq=False)
class Limits:
    """A model's limits on shares of the rows, such as fpr <= 5%, and the rows to test them on."""

    model: SavedModel
    observed: Observed

    @property
    def objective(self) -> Objective:
        """The objective to test: in each segment if the rows show their segments, and otherwise in all the rows."""
        return self.model.full_objective() if self.observed.reader.segmentation else self.model.objective.restored()

    @cached_property
    def design_effect(self) -> DesignEffect:
        """Gives each rate's design effect in all the rows, which also serves for their subgroups."""
        return cache(partial(self.observed.design_effect, self.model.decision))

    def test(self, labelling: Labelling) -> tuple[list[LimitTest], AlarmRates | None]:
        """The tests that the labels allow, and any alarms that were counted for them."""
        if not self.objective.limits:
            return [], None
        return labelling.limit_tests(self.objective, self.observed, self.model.decision), None

    def failure(self, test: LimitTest) -> Finding:
        """The finding that reports a broken limit."""
        return Finding("limit-broken", structs.asdict(test) | {"share": test.errors / test.rows}, "failure")

    def subgroup(self, counts: Floats) -> Breakdown:
        """The rates in one subgroup's ``counts[label, verdict]``, and whether it keeps the limits."""
        limit = standing(self.model.objective.restored(), counts, self.design_effect)
        return structs.replace(breakdown(counts, self.design_effect), limit=limit)


@dataclass(frozen=True, eq=False)
class AlarmLimits(Limits):
    """A limit on false alarms a day. No sample shows which rows raise alarms, so the test reads the table again."""

    read_record: Callable[[], TimedRows]
    series_column: str | None

    def test(self, labelling: Labelling) -> tuple[list[LimitTest], AlarmRates | None]:
        """Count the alarms in the whole record, and test their rate overall and in the noisiest series."""
        objective, record = self.objective, self.read_record()
        assert objective.hold_off is not None
        margins, rates = labelling.alarms(record.rows, self.model.decision, objective.hold_off)
        places = {key: f" in {self.series_column} {name!r}" for key, name in record.names.items()}
        return alarm_tests(objective, margins, places), rates

    def failure(self, test: LimitTest) -> Finding:
        """The finding that reports too many false alarms."""
        assert test.days is not None
        return Finding("too-many-alarms", structs.asdict(test) | {"per_day": test.errors / test.days}, "failure")

    def subgroup(self, counts: Floats) -> Breakdown:
        """The rates in one subgroup. Its counts of rows cannot show whether it keeps a limit on alarms."""
        return breakdown(counts, self.design_effect)
