"""How a model came about and how it did: the plain data behind every summary and report.

Field names are part of the model file's format.
"""

from typing import Literal, TypeAlias

from msgspec import Struct

from rocfront.core.intervals import Estimate
from rocfront.core.selection import Selection
from rocfront.tables.kinds import Kind

RateSource: TypeAlias = Literal["training", "cross-validated", "held-out"]


class FileRecord(Struct, frozen=True):
    name: str
    details: list[str]
    sha256: str | None = None


class ColumnRecord(Struct, frozen=True):
    name: str
    kind: Kind
    missing: int
    why: str


class Reading(Struct, frozen=True, kw_only=True):
    """How a table was read. ``rows`` counts all of them, and ``dropped`` those without a label."""

    files: list[FileRecord]
    rows: int
    dropped: int
    target: str | None
    classes: dict[str, int]
    columns: list[ColumnRecord]
    defaults: list[str]
    warnings: list[str]


class Trace(Struct, frozen=True):
    """A curve of tpr against fpr, perhaps with a band."""

    fpr: list[float]
    tpr: list[float]
    low: list[float] = []
    high: list[float] = []


class Costs(Struct, frozen=True):
    """The expected cost of one decision."""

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


class Histogram(Struct, frozen=True):
    """Each class's share of scores between neighbouring edges. The outer bins take in the tails."""

    edges: list[float]
    negative: list[float]
    positive: list[float]


class Assessment(Struct, frozen=True, kw_only=True):
    """What a rule did on labelled rows. Every figure here has the one ``source``."""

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


class ModelRates(Struct, frozen=True):
    """Rates that hold if the classes follow ``assumption``. They are no promise."""

    assumption: str
    fpr: float
    tpr: float


class Record(Struct, frozen=True, kw_only=True):
    reading: Reading
    version: str
    seed: int
    fitted_rows: int | float
    defaults: list[str]
    notes: list[str]
    """Where a sample stood in for all the rows, and the like."""
    warnings: list[str]
    assessment: Assessment | None
    model_rates: ModelRates | None
    model_curve: tuple[str, Trace] | None
    """The frontier that a rates model predicts, and that model's name."""
    baselines: dict[str, Trace] = {}
    selection: Selection | None
    command: list[str] = []
    """The words of a ``rocfront fit`` that repeats this one, less its objective."""
    recertified: Reading | None = None
