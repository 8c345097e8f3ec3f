"""The saved model: plain data that scores rows. Field names are part of the model file's format."""

import dataclasses
from typing import TypeAlias, cast

import numpy as np
from msgspec import Struct

from rocfront.core.decisions.certificate import Certificate
from rocfront.core.decisions.decision import AnyDecision, PerSegment
from rocfront.core.decisions.objective import Objective
from rocfront.core.decisions.segments import in_every_segment
from rocfront.core.decisions.sentences import OBJECTIVES
from rocfront.core.ground.errors import InputError
from rocfront.core.learning.repeats import Fingerprints
from rocfront.core.scores.scorer import Form, Scorer
from rocfront.model.calibration import Calibration
from rocfront.model.drift_baseline import DriftBaseline
from rocfront.model.fit_summary import FitSummary
from rocfront.tables.encoding import Encoding, Segmentation

Label: TypeAlias = str | bool | int | float
UNDECIDED_LABEL = "undecided"
GIVEN = "score"
"""The method of a model that fitted nothing."""


class Labels(Struct, frozen=True, forbid_unknown_fields=True):
    negative: Label
    positive: Label
    rest: bool = False
    """Whether every label but the positive one is negative."""

    @property
    def texts(self) -> tuple[str, str]:
        return str(self.negative), str(self.positive)


class SavedObjective(Struct, frozen=True, forbid_unknown_fields=True):
    kind: str
    parameters: dict[str, float | None]

    @classmethod
    def of(cls, objective: Objective) -> "SavedObjective":
        kind = type(objective).__name__
        if OBJECTIVES.get(kind) is not type(objective):
            raise InputError(f"A model with the objective {objective!r} cannot be saved: it is not one of rocfront's.")
        return cls(kind, dataclasses.asdict(objective))  # type: ignore[call-overload]

    def restored(self) -> Objective:
        try:
            return OBJECTIVES[self.kind](**self.parameters)
        except (KeyError, TypeError):
            raise ValueError(f"there is no objective {self.kind}({self.parameters})") from None


class SavedModel(Struct, frozen=True, kw_only=True, eq=False, forbid_unknown_fields=True):
    """``score`` ranks the rows by their encoded columns, and ``decision`` turns its scores into labels."""

    target: str | None
    group: str | None = None
    weight: str | None = None
    time: str | None = None
    per: Segmentation | None = None
    labels: Labels
    objective: SavedObjective
    method: str
    basis: str
    prevalence: float = 0.5
    """As stated in the objective, or else the training rows'."""
    certificate: Certificate | None = None
    """For the score less its threshold."""
    na: list[str] = []
    """Further spellings of a gap, as given in training."""
    decimal: str | None = None
    """The decimal mark that was stated in training."""
    durations_in_seconds: bool = False
    headings: dict[str, str] = {}
    """The names that had stray spaces in the training table, as written there."""
    encoding: Encoding
    score: Scorer
    """A ``Form``. The file's reader looks up its tag, which it does for this type alone."""
    decision: AnyDecision
    calibration: Calibration | None = None
    reference: DriftBaseline | None = None
    fingerprints: Fingerprints | None = None
    record: FitSummary | None = None

    def __post_init__(self) -> None:
        self.sentence()
        if not self.encoding.columns or self.encoding.width != self.form.n_features:
            raise ValueError(
                f"the columns give {self.encoding.width} features, and the score takes {self.form.n_features}"
            )
        if not 0 < self.prevalence < 1:
            raise ValueError("the prevalence must lie between 0 and 1")
        segments = len(self.per.levels) if self.per else 0
        if isinstance(self.decision, PerSegment) and len(self.decision.thresholds) != segments:
            raise ValueError("there must be one threshold for each segment")
        if self.reference is not None:
            self.reference.check(self.encoding)

    @property
    def form(self) -> Form:
        return cast("Form", self.score)

    def sentence(self) -> Objective:
        """The objective, in every segment if there are segments."""
        objective = self.objective.restored()
        if self.per is None:
            return objective
        return in_every_segment(objective, self.per.name, self.per.levels, own_thresholds=self.decision.reads_segments)

    @property
    def score_columns(self) -> list[str]:
        return [column.name for column in self.encoding.columns]

    @property
    def columns(self) -> list[str]:
        """Those without which no row can be labelled."""
        if self.per is not None and self.decision.reads_segments:
            return [*self.score_columns, self.per.name]
        return self.score_columns

    @property
    def answers(self) -> tuple[str, str, str]:
        """The text of each verdict."""
        return (*self.labels.texts, UNDECIDED_LABEL)

    @property
    def may_abstain(self) -> bool:
        return self.decision.grey_width > 0 or self.is_given

    @property
    def is_given(self) -> bool:
        """Whether the score is a column of the table, or its reverse."""
        return self.method == GIVEN

    @property
    def direction(self) -> float:
        """-1 if low values of the given column are the positive ones, and otherwise 1."""
        return float(self.form(np.ones((1, 1)))[0]) if self.is_given else 1.0

    def shown(self, threshold: float) -> float:
        """A threshold as users meet it: in a given column's own units, or else as a margin."""
        if self.is_given:
            return self.direction * threshold + 0.0
        return threshold - (self.decision.threshold or 0.0)
