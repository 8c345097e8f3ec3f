"""What a rule did on labelled rows, as plain data. Field names are part of the model file's format."""

from typing import Literal

from msgspec import Struct

from rocfront.core.learning.validation import RateSource
from rocfront.core.measuring.intervals import Estimate


class Trace(Struct, frozen=True):
    """A curve of tpr against fpr, perhaps with a band."""

    fpr: list[float]
    tpr: list[float]
    low: list[float] = []
    high: list[float] = []
    reached: list[float] = []
    """The greatest tpr of a threshold within each fpr. Across tied scores that is below the curve."""


class Costs(Struct, frozen=True):
    """The cost of each error, and the expected cost of a decision: by the rule, or by flagging nobody or everybody."""

    fp: float
    fn: float
    rule: float
    nobody: float
    everybody: float


class PredictiveValues(Struct, frozen=True):
    """At each prevalence: the share of flagged rows that are positive, and of the others that are negative."""

    prevalence: list[float]
    positive: list[float | None]
    negative: list[float | None]
    positive_band: list[tuple[float, float]] = []
    """The least and greatest values that the intervals of tpr and fpr allow."""
    negative_band: list[tuple[float, float]] = []


class Histogram(Struct, frozen=True):
    """Each class's share of scores between neighbouring edges. The outer bins take in the tails."""

    edges: list[float]
    negative: list[float]
    positive: list[float]


class Undecided(Struct, frozen=True):
    """The rows in a grey zone, by class; and their share of all rows at the assessment's prevalence."""

    negatives: int | float
    positives: int | float
    share: float


class PrecisionRecall(Struct, frozen=True):
    """The precision-recall curve at the assessment's prevalence. ``average`` is the average precision."""

    recall: list[float]
    precision: list[float]
    average: float


class NetBenefit(Struct, frozen=True):
    """A decision curve (Vickers and Elkin, 2006): ``(tp - fp * odds(risk)) / rows`` at each threshold ``risk``."""

    risk: list[float]
    rule: list[float]
    """Of the saved rule, whose flags are the same at every risk."""
    everybody: list[float]
    model: list[float] = []
    """Of flagging the rows whose probability is at least each risk. It is empty if there are no probabilities."""


class Forecast(Struct, frozen=True):
    """The positives that the probabilities of some rows lead one to expect, and those that there were."""

    rows: float
    expected: float
    observed: float
    brier: float
    """The mean squared difference between a probability and a label of 0 or 1 (Brier, 1950)."""


class CalibrationCheck(Struct, frozen=True, omit_defaults=True):
    """The labels against the model's probabilities. A slope of 1 and an intercept of 0 are perfect."""

    slope: Estimate
    """The slope of a logistic regression of the labels on the probabilities' log-odds."""
    intercept: Estimate
    """The intercept of that regression when its slope is held at 1."""
    predicted: list[float]
    observed: list[Estimate]
    """With ``predicted``: the share of positives and the mean probability in each decile. Format 3 ends here."""
    prevalence: float | None = None
    """The prevalence at which the probabilities were issued; or None for another model's."""
    brier: float | None = None
    expected_positives: float | None = None
    observed_positives: float | None = None
    observed_over_expected: Estimate | None = None
    deciles: list[Forecast] = []
    """From the lowest probabilities. A small sample has fewer than ten."""
    adjusted: "CalibrationCheck | None" = None
    """In an evaluation: the same for probabilities at these rows' own prevalence."""


class Breakdown(Struct, frozen=True, kw_only=True):
    """The decisions in one subgroup, such as a segment or a period. A rate is None without rows of its class."""

    rows: int | float
    flagged: int | float
    tp: int | float
    fp: int | float
    tn: int | float
    fn: int | float
    undecided: int | float
    tpr: Estimate | None
    fpr: Estimate | None
    limit: Literal["kept", "over", "clearly over"] | None = None
    """In an evaluation: whether these rows keep the model's limits. "clearly over" is by a one-sided test at 1%."""


class AlarmHistory(Struct, frozen=True):
    """An alarm's counts in each of some equal stretches of a record, which are ``step`` days long."""

    step: float
    days: list[float]
    """The days of normal running."""
    false_alarms: list[int]
    caught: list[int]
    missed: list[int]


class AlarmRates(Struct, frozen=True, kw_only=True):
    """What an alarm did on a stretch of labelled readings. With several series, a day is one series' day."""

    days_watched: float
    """The days of normal running. The time in incidents is not counted, since no false alarm can be raised then."""
    false_alarms: int
    false_alarms_per_day: Estimate
    incidents: int | None
    """The number of incidents. It is unknown, and None, if only flagged rows have labels."""
    incidents_caught: Estimate | None
    """The share of incidents in which an alarm was raised or standing; None if there were no incidents."""
    delay: Estimate | None
    """The median seconds from an incident's first row to its alarm, among those caught. It may be negative."""
    time_in_alarm: Estimate | None = None
    """The share of normal running in which the readings were flagged. Formats 1 to 3 lack it."""
    history: AlarmHistory | None = None


class Assessment(Struct, frozen=True, kw_only=True):
    """What a rule did on labelled rows. Every rate here has the one ``source``."""

    source: RateSource
    tp: int | float
    fp: int | float
    tn: int | float
    fn: int | float
    tpr: Estimate
    fpr: Estimate
    tnr: Estimate
    positive_likelihood_ratio: Estimate | None
    negative_likelihood_ratio: Estimate | None
    auc: Estimate
    curve: Trace
    prevalence: float
    here: PredictiveValues
    elsewhere: PredictiveValues
    costs: Costs
    scores: Histogram
    undecided: Undecided | None = None
    precision_recall: PrecisionRecall | None = None
    net_benefit: NetBenefit | None = None
    calibration: CalibrationCheck | None = None
    amount_caught: Estimate | None = None
    """The flagged rows' share of the positives' money."""
    mean_amount: float | None = None
    """The mean amount of a positive row."""
    segment_scores: list[Histogram | None] = []
    """Each segment's histogram of scores; None for a segment with too few rows of a class."""

    @property
    def scores_source(self) -> RateSource:
        """The source of the curves and the AUC, which need no correction for the optimism of a chosen cut-off."""
        return "training" if self.source == "optimism-corrected" else self.source
