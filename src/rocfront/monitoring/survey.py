"""A whole table of new rows as ``evaluate`` sees it: its measurements, and those of its subgroups and periods."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from rocfront.core.learning.validation import Performance, RateSource
from rocfront.core.measuring.cases import POSITIVE, UNLABELLED, ScoredCases
from rocfront.core.measuring.rate import NPV, PRECISION
from rocfront.dataset.observed import PROBABILITY, Observed, Watch, reused_share
from rocfront.diagnostics.assessment import assess, with_risks
from rocfront.diagnostics.calibration import check_calibration, with_prior_moved
from rocfront.model.assessment import Assessment, CalibrationCheck, PredictiveValues
from rocfront.model.reading import Reading
from rocfront.monitoring.against import Against
from rocfront.monitoring.measurements import Measurements
from rocfront.tables.table import Table

# If the model was fitted on more than this share of the rows, their rates are reported as training rates.
_MOST_REUSED = 0.3


@dataclass(frozen=True, eq=False, kw_only=True)
class Survey:
    """The measurements of a table as a ``whole``, with what was read and how."""

    whole: Measurements
    table: Table
    observed: Observed
    reading: Reading
    watch: Watch
    subgroups: dict[str, dict[str, Measurements]]
    """The levels of each column of ``--by``."""
    periods: dict[str, Measurements]
    """From the earliest."""
    undated: float
    """The rows that are in no period, since they have no time."""
    against: Against | None

    @cached_property
    def source(self) -> RateSource:
        """Whether these are new rows, or mostly those that the model was fitted on."""
        return "training" if reused_share(self.whole.model, self.observed, self.reading) > _MOST_REUSED else "held-out"

    @cached_property
    def assessment(self) -> Assessment | None:
        """The curves and the calibration, if there are random labels of both classes."""
        model, observed = self.whole.model, self.observed
        if not (self.whole.has_random_labels and observed.has_both_classes):
            return None

        objective, money = model.full_objective(), observed.totals.money.sum(axis=0)
        rows = observed.scored(observed.labelled())
        performance = Performance.counted(self.source, model.decision, rows, observed.verdicts, money)
        prevalence = float(observed.verdicts[POSITIVE].sum() / observed.verdicts.sum())
        in_use = self.watch.prevalence or objective.stated_prevalence or prevalence
        assessment = assess(performance, objective, in_use, model.form)
        if in_use == prevalence:
            assessment = structs.replace(assessment, here=self._predictive_values(assessment.here))
        issued = observed.forecasts.as_rows(observed.reader.mean_weight)
        return with_risks(assessment, issued, self._calibration(issued)) if issued.totals.all() else assessment

    def _predictive_values(self, here: PredictiveValues) -> PredictiveValues:
        """At these rows' own prevalence they are shares of counted rows, and so have the exact intervals."""
        precision, npv = self.whole.estimate(PRECISION), self.whole.estimate(NPV)
        if precision is not None:
            here = structs.replace(here, positive=[precision.value], positive_band=[(precision.low, precision.high)])
        if npv is not None:
            here = structs.replace(here, negative=[npv.value], negative_band=[(npv.low, npv.high)])
        return here

    def _calibration(self, rows: ScoredCases) -> CalibrationCheck | None:
        """The probabilities just as they are issued; and beside them, ours as they would be at this prevalence."""
        model, observed = self.whole.model, self.observed
        sample = replace(self.whole.portion.sample, scores=observed.sampled_cells()[PROBABILITY].to_numpy())
        sample = sample[(sample.codes != UNLABELLED) & ~np.isnan(sample.scores)]
        if self.watch.risk is not None or model.risk_column is not None:
            return check_calibration(rows, sample, None)

        issued_at, own = self.watch.prevalence or model.issued_at, float(rows.totals[POSITIVE] / rows.totals.sum())
        check = check_calibration(rows, sample, issued_at)
        adjusted = check_calibration(
            with_prior_moved(rows, issued_at, own), with_prior_moved(sample, issued_at, own), own
        )
        return check and structs.replace(check, adjusted=adjusted)
