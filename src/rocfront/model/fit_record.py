"""How a model came about and how it did. Field names are part of the model file's format."""

from typing import Any

from msgspec import Struct, structs

from rocfront.core.ground.findings import Finding
from rocfront.core.learning.learners.learner import ModelRates
from rocfront.core.learning.selection import Selection
from rocfront.core.measuring.intervals import Estimate
from rocfront.model.assessment import AlarmRates, Assessment, Breakdown, Trace
from rocfront.model.reading import Reading

INTERCEPT = "(intercept)"
"""The name of the constant among a logistic regression's coefficients."""


class CardCounts(Struct, frozen=True):
    """The negatives and the positives in a table, and on each line of a scorecard."""

    totals: tuple[float, float]
    lines: list[tuple[float, float]]


class FitRecord(Struct, frozen=True, kw_only=True):
    """What a summary or a report says of a fit: the data, the options, the warnings and the performance."""

    reading: Reading
    version: str
    seed: int
    fitted_rows: int | float
    defaults: list[str]
    notes: list[Finding]
    """What was done without being asked, such as grouping rows: the notes of ``reading``, and then the fit's."""
    warnings: list[Finding]
    """The warnings of ``reading``, and then the fit's."""
    hints: list[Finding] = []
    """Options that may give a better rule."""
    assessment: Assessment | None
    model_rates: ModelRates | None
    model_curve: tuple[str, Trace] | None
    """The frontier that a rates model predicts, and that model's name."""
    alarm_rates: AlarmRates | None = None
    baselines: dict[str, Trace] = {}
    selection: Selection | None
    options: dict[str, Any] = {}
    """The keywords that were given, apart from the objective and those that say how a file is written."""
    recertified: Reading | None = None
    by: dict[str, dict[str, Breakdown]] = {}
    """The decisions on the validation and holdout rows by segment and by period, under each column's name."""

    times_chosen: dict[str, int] = {}
    """Under a limit on the columns: in how many folds' own searches each was chosen."""
    was_edited: bool = False
    """Whether the score was changed by hand before it was certified again."""
    card_counts: CardCounts | None = None
    coefficients: dict[str, Estimate] = {}
    """For plain logistic regression: the equation of the log-odds, whose probabilities are those that are issued."""
    odds_ratios: dict[str, Estimate] = {}
    """For plain logistic regression: the factor on the odds for one unit of each feature."""
    retired: dict[str, Any] = {}
    """Whatever an earlier release recorded and this one does not, as it was."""

    @property
    def current_warnings(self) -> list[Finding]:
        """The warnings about the rows that set the present threshold."""
        return (self.recertified or self).warnings

    def without_rates(self) -> "FitRecord":
        """A copy that keeps the data and the options, and drops every measurement. It is for an edited model."""
        measured = ("assessment", "alarm_rates", "model_rates", "model_curve", "selection", "card_counts")
        blank = structs.replace(self, **dict.fromkeys(measured), baselines={}, by={}, retired={})
        return structs.replace(blank, coefficients={}, odds_ratios={}, warnings=self.reading.warnings)
