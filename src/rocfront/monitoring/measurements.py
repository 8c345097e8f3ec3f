"""Everything that is measured on new rows. The checks judge these figures, and an evaluation reports them."""

from dataclasses import dataclass

from msgspec import structs

from rocfront.core.deciding.limit import LimitTest
from rocfront.core.learning.validation import Performance, RateSource
from rocfront.core.measuring.intervals import Estimate, share_among
from rocfront.core.measuring.rate import PRECISION, RATES, SHARE_FLAGGED
from rocfront.dataset.comparator import Comparator
from rocfront.dataset.observed import Observed, reused_share
from rocfront.diagnostics.assessment import assess, breakdown
from rocfront.diagnostics.calibration import check_calibration
from rocfront.model.assessment import AlarmRates, Assessment, Breakdown
from rocfront.model.reading import Reading
from rocfront.model.saved_model import SavedModel
from rocfront.monitoring.against import Against, compare_with
from rocfront.monitoring.decay import Flagging, flagging_of, stated_rates
from rocfront.monitoring.drift import ColumnDrift, drift_of
from rocfront.monitoring.limits import Limits
from rocfront.monitoring.requirements import Requirement
from rocfront.monitoring.reviews import Labelling, Needs, labelling_of
from rocfront.tables.table import Table

# If the model was fitted on more than this share of the rows, their rates are reported as training rates.
_MOST_REUSED = 0.3
# With this many labelled rows of each class, the rates decide whether a drifted column has done harm.
_LEAST_TO_JUDGE = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Observation:
    """A model's decisions on a table of new rows, and what they are to be held to."""

    model: SavedModel
    table: Table
    observed: Observed
    reading: Reading
    limits: Limits
    requirements: tuple[Requirement, ...]
    comparator: Comparator | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurements(Observation):
    """An observation with its figures, which is what a check is given. Any that the labels cannot show is None."""

    labelling: Labelling
    source: RateSource
    total: Breakdown
    precision: Estimate | None
    flagged: Flagging
    assessment: Assessment | None
    rates_checked: bool
    limit_tests: list[LimitTest]
    alarms: AlarmRates | None
    drift: list[ColumnDrift]
    against: Against | None

    def values(self) -> dict[str, float | None]:
        """The value of each measure that a requirement may name, if these rows show it."""
        counts = self.observed.counts.sum(axis=0)
        shares = [rate for rate in RATES.values() if rate.measure == "rows" and self.labelling.can_measure(rate)]
        values = {rate.name: rate.of(counts) for rate in shares}

        estimates: dict[str, Estimate | None] = {}
        if self.assessment is not None:
            estimates |= {"auc": self.assessment.auc, "amount_caught": self.assessment.amount_caught}
        if self.alarms is not None:
            estimates["false_alarms_per_day"] = self.alarms.false_alarms_per_day
            estimates["incidents_caught"] = self.alarms.incidents_caught
            if self.alarms.incidents == 0:  # None was missed.
                values["incidents_caught"] = 1.0
        return values | {name: estimate.value for name, estimate in estimates.items() if estimate}

    def subgroups(self) -> dict[str, dict[str, Breakdown]]:
        """The counts and rates in each level of the ``--by`` columns, and in each of the model's segments."""
        counts = {column.name: column.by_level() for column in self.observed.by}
        segmentation = self.observed.reader.segmentation
        if segmentation is not None:
            counts.setdefault(segmentation.name, dict(zip(segmentation.levels, self.observed.counts, strict=False)))
        return {
            name: {level: self.labelling.known_part(self.limits.subgroup(table)) for level, table in levels.items()}
            for name, levels in counts.items()
        }


def measure(seen: Observation) -> Measurements:
    """Decide what the labels can show, and then measure all that they can."""
    model, observed = seen.model, seen.observed
    labelling = labelling_of(observed, model.decision)
    design_effect = seen.limits.design_effect
    total = breakdown(observed.counts.sum(axis=0), design_effect)
    source: RateSource = "training" if reused_share(model, observed, seen.reading) > _MOST_REUSED else "held-out"

    prevalence, assessment, rates_checked = None, None, False
    if Needs.RANDOM_LABELS in labelling.provides:
        negatives, positives = observed.verdicts.sum(axis=1).tolist()
        if negatives + positives > total.rows / 2:
            prevalence = positives / (negatives + positives)
        if observed.has_both_classes:
            assessment = _assessment(observed, model, source, positives / (negatives + positives))
        rates_checked = min(negatives, positives) >= _LEAST_TO_JUDGE and bool(model.normal_only or stated_rates(model))

    drift: list[ColumnDrift] = []
    if Needs.ALL_ROWS in labelling.provides and model.reference is not None:
        prevalence, drift = drift_of(
            model, model.reference, observed.histograms, prevalence, observed.effective_share()
        )

    precision, reviewed = None, total.tp + total.fp
    if reviewed and seen.reading.target is not None:
        precision = share_among(total.tp / reviewed, reviewed / design_effect(PRECISION))

    limit_tests, alarms = seen.limits.test(labelling) if labelling.can_test(seen.limits.objective) else ([], None)
    flagged = share_among(total.flagged / total.rows, total.rows / design_effect(SHARE_FLAGGED))
    return Measurements(
        **vars(seen),
        labelling=labelling,
        source=source,
        total=total,
        precision=precision,
        flagged=flagging_of(model, flagged, prevalence),
        assessment=assessment,
        rates_checked=rates_checked,
        limit_tests=limit_tests,
        alarms=alarms,
        drift=drift,
        against=compare_with(seen.comparator, observed, model.decision, labelling) if seen.comparator else None,
    )


def _assessment(observed: Observed, model: SavedModel, source: RateSource, prevalence: float) -> Assessment:
    objective, labelled = model.full_objective(), observed.labelled()
    rows = observed.scored(labelled)
    performance = Performance.counted(source, model.decision, rows, observed.verdicts, observed.money)
    assessment = assess(performance, objective, objective.stated_prevalence or prevalence)
    if model.calibration is None:
        return assessment
    calibration = check_calibration(model.calibration, observed.risks(labelled), assessment.prevalence)
    return structs.replace(assessment, calibration=calibration)
