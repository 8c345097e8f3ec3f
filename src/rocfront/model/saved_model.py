"""The saved model: plain data that scores rows. Field names are part of the model file's format."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias, cast

import numpy as np
from msgspec import Struct, structs

from rocfront.columns.encoding import Encoding
from rocfront.columns.segmentation import Segmentation
from rocfront.core.deciding.alarm_timing import AlarmTiming
from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.decision import Cut, Decision
from rocfront.core.deciding.named import OBJECTIVES, NamedObjective
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground import sql
from rocfront.core.ground.errors import InputError, boolean
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.parts import Parts
from rocfront.core.scores.scorer import Form, Scale, Scorer
from rocfront.model.assessment import AlarmRates, Assessment
from rocfront.model.calibration import Calibration
from rocfront.model.drift_baseline import DriftBaseline
from rocfront.model.evidence import KeptEvidence
from rocfront.model.fingerprints import Fingerprints
from rocfront.model.fit_record import FitRecord
from rocfront.options.objectives import in_segments
from rocfront.tables.calendar import Calendar
from rocfront.tables.names import label_key

Label: TypeAlias = str | bool | int | float
UNDECIDED_LABEL = "undecided"


class Labels(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The labels of the negative and the positive class."""

    negative: Label
    positive: Label
    rest: bool = False
    """Whether every label but the positive one is negative."""
    positives: list[str] = []
    """The labels that are positive, if there are several. ``positive`` is then the name of them all."""

    def against(self, negatives: Sequence[str]) -> "Labels":
        """The same positive label, for rows that have only that or one of the ``negatives``."""
        if list(map(label_key, negatives)) == [label_key(self.texts[0])]:
            return self
        return structs.replace(self, negative=" or ".join(negatives), rest=True)

    @property
    def positive_texts(self) -> list[str]:
        """Each label that is positive."""
        return self.positives or [str(self.positive)]

    @property
    def texts(self) -> tuple[str, str]:
        """The negative and the positive label, as text."""
        return str(self.negative), str(self.positive)


class SavedObjective(Struct, frozen=True, forbid_unknown_fields=True):
    """An objective as plain data: the name of its class, and its parameters."""

    kind: str
    parameters: dict[str, float | None]

    @classmethod
    def of(cls, objective: Objective) -> "SavedObjective":
        """The plain data of one of rocfront's named objectives. Any other objective is refused."""
        kind = type(objective).__name__
        if not isinstance(objective, NamedObjective) or OBJECTIVES.get(kind) is not type(objective):
            raise InputError(f"A model with the objective {objective!r} cannot be saved: it is not one of rocfront's.")
        return cls(kind, objective.parameters)

    def restored(self) -> NamedObjective:
        """The objective that this data describes, such as ``MaxFPR(0.05)``."""
        try:
            return OBJECTIVES[self.kind].built(self.parameters)
        except (KeyError, TypeError):
            raise ValueError(f"there is no objective {self.kind}({self.parameters})") from None


class SavedModel(Struct, frozen=True, dict=True, kw_only=True, eq=False, forbid_unknown_fields=True):
    """``score`` ranks the rows by their encoded columns, and ``decision`` turns its scores into labels."""

    target: str | None
    group: str | None = None
    weight: str | None = None
    weight_kind: str | None = None
    time: str | None = None
    time_format: str | None = None
    series: str | None = None
    """The column whose levels each raise their own alarm."""
    normal_only: bool = False
    """Whether it was fitted to normal rows alone."""
    per: Segmentation | None = None
    labels: Labels
    negatives: list[str] = []
    """If there are any, labelled rows count only if they have one of these or the positive label."""
    objective: SavedObjective
    method: str
    basis: str
    prevalence: float = 0.5
    """As stated in the objective, or else the training rows'."""
    certificate: Certificate | None = None
    """The guarantee, stated for the score less its threshold."""
    na: list[str] = []
    """Further spellings of a missing value, as given in training."""
    decimal: str | None = None
    """The decimal mark that was stated in training."""
    durations_in_seconds: bool = False
    headings: dict[str, str] = {}
    """The names that had stray spaces in the training table, as written there."""
    encoding: Encoding
    score: Scorer
    """A ``Form``. The file's reader looks up its tag, which it does for this type alone."""
    decision: Decision
    calibration: Calibration | None = None
    reference: DriftBaseline | None = None
    fingerprints: Fingerprints | None = None
    evidence: KeptEvidence | None = None
    """The counts from which another threshold can be chosen."""
    record: FitRecord | None = None
    edited: bool = False
    """Whether its file failed the checksum, and it has not been certified since."""

    def __post_init__(self) -> None:
        timing = self.full_objective().timing
        if timing is not None and None in (self.time, self.time_format, timing.hold_off):
            raise ValueError("alarms need a column of times, its format and a hold-off")
        if not self.encoding.columns or self.encoding.width != self.form.n_features:
            raise ValueError(
                f"the columns give {self.encoding.width} features, and the score takes {self.form.n_features}"
            )
        if not 0 < self.prevalence < 1:
            raise ValueError("the prevalence must lie between 0 and 1")
        segments = len(self.per.levels) if self.per else 0
        if len(self.decision.by_segment) not in (0, segments):
            raise ValueError("there must be one threshold for each segment")
        if self.reference is not None:
            self.reference.check(self.encoding)

    @property
    def form(self) -> Form:
        """The score, typed as the ``Form`` that it always is in a saved model."""
        return cast("Form", self.score)

    @cached_property
    def parts(self) -> Parts | None:
        """The score in parts, if the training rows are known. An old or an edited model goes by their histograms."""
        reference = self.reference
        if reference is None:
            return None
        if reference.averages and not self.edited:
            return self.form.in_parts(iter(reference.averages))
        X = (
            reference.typical[None]
            if isinstance(self.form, Linear)
            else reference.stand_ins(self.encoding, self.prevalence)
        )
        return self.form.in_parts(iter(self.form.averages(X, np.ones(len(X)))))

    @cached_property
    def column_weights(self) -> dict[str, float]:
        """Each column's share of the mean absolute parts of the score, greatest first."""
        if self.reference is None:
            return {}
        weights = [baseline.weight for baseline in self.reference.columns]
        if not self.reference.averages and self.parts is not None:  # Those of formats 1 and 2 missed bumps.
            parts = self.parts.of(self.reference.stand_ins(self.encoding, self.prevalence))
            sizes = np.abs(self.encoding.by_column(parts, {})).mean(axis=0)
            weights = (sizes / (sizes.sum() or 1)).tolist()
        return dict(sorted(zip(self.score_columns, weights, strict=True), key=lambda pair: -pair[1]))

    def as_edited(self) -> "SavedModel":
        """The same rule, without any guarantee, rate or probability: those were measured on another."""
        record = self.record.without_rates() if self.record else None
        return structs.replace(self, edited=True, certificate=None, calibration=None, evidence=None, record=record)

    def full_objective(self) -> Objective:
        """The objective, in every segment if there are segments, and by amount if there are amounts."""
        objective: Objective = self.objective.restored()
        if self.encoding.amount is not None:
            objective = objective.by_amount()
        if self.per is None:
            return objective
        return in_segments(objective, self.per.as_segments(own_thresholds=bool(self.decision.by_segment)))

    def cuts(self) -> list[tuple[str | None, Cut]]:
        """Each cut with the name of its segment. The name is None if one cut serves every row."""
        if self.per is None or not self.decision.by_segment:
            return [(None, self.decision.cut)]
        return list(zip([*self.per.levels, "any other"], self.decision.cuts, strict=True))

    @property
    def assessment(self) -> Assessment | None:
        """The rates that were stated for it, if any were."""
        return self.record.assessment if self.record else None

    @property
    def alarm_rates(self) -> AlarmRates | None:
        """The false alarms and incidents that were stated for it, if its limit is on alarms."""
        return self.record.alarm_rates if self.record else None

    @property
    def timing(self) -> AlarmTiming | None:
        """The hold-off and the on-delay, if the rule raises alarms."""
        return self.objective.restored().timing

    @property
    def calendar(self) -> Calendar | None:
        """How to read the times of new rows, if the rule raises alarms."""
        if self.time is None or self.timing is None:
            return None
        return Calendar(self.time, self.time_format)

    @property
    def scale(self) -> Scale:
        """How the score and its thresholds are shown."""
        return self.form.scale(self.score_columns, self.decision.shared_threshold)

    @property
    def score_columns(self) -> list[str]:
        """The columns that the score reads."""
        return self.encoding.names

    @property
    def columns(self) -> list[str]:
        """The columns that a prediction needs: the score's, and the segments' if each has its own threshold."""
        return [*self.score_columns, *(part.name for part in self.threshold_parts)]

    @property
    def threshold_parts(self) -> list[Segmentation]:
        """Each column that a row's threshold depends on."""
        return self.per.parts if self.per is not None and self.decision.by_segment else []

    @property
    def segment_column(self) -> str | None:
        """The name of the segments, if each has its own threshold."""
        return self.per.name if self.per is not None and self.decision.by_segment else None

    @property
    def answers(self) -> tuple[str, str, str]:
        """The text of each verdict."""
        is_taken = UNDECIDED_LABEL in (text.lower() for text in self.labels.texts)
        return (*self.labels.texts, "no decision" if is_taken else UNDECIDED_LABEL)

    @property
    def may_abstain(self) -> bool:
        """Whether a row may be undecided: by its score, or for want of one."""
        needs_values = any(column.needs_value for column in self.encoding.columns)
        return self.decision.may_abstain or needs_values or self.encoding.is_strict

    @property
    def risk_column(self) -> str | None:
        """The column of another model's probabilities, if that is the score."""
        return self.score_columns[0] if self.calibration is not None and self.calibration.is_identity else None

    @property
    def issued_at(self) -> float:
        """The prevalence at which probabilities are given, unless another is asked for."""
        return (self.calibration.prevalence if self.calibration else None) or self.prevalence

    def calibrated(self, prevalence: float | None = None) -> Calibration:
        """The map from its risks to probabilities, which may be wanted at a ``prevalence``. If none, it says why."""
        if self.risk_column is not None and prevalence is not None:
            raise InputError(
                f"The probabilities in {self.risk_column!r} are never recalibrated. Leave --prevalence out."
            )
        if self.normal_only:
            raise InputError("A rule of --normal-only has met no positive row, and so has no --probability.")
        if self.edited:
            raise InputError("The model's file was edited, so it has no --probability until `rocfront certify` is run.")
        if self.calibration is None:
            raise InputError(
                "--probability needs out-of-fold scores, and this model has none. It was saved from an estimator, "
                "or had too few rows to cross-validate. Fit it with `rocfront fit` on more rows."
            )
        return self.calibration

    def heading(self, name: str) -> str:
        """A column's name as it was written in training."""
        return self.headings.get(name, name)

    def sql_cell(self, name: str) -> str:
        """A column of the table in SQL, under the name that it had in training."""
        return sql.field(self.heading(name))

    def filling(self, fill: bool) -> "SavedModel":
        """With ``fill``, the model that fills a row that is unlike any in training, and scores it."""
        return structs.replace(self, encoding=self.encoding.lenient()) if boolean("fill", fill) else self
