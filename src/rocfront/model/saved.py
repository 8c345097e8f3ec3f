"""The saved model: plain data that scores rows. Field names are part of the model file's format."""

import dataclasses
from typing import TypeAlias

from msgspec import Struct

from rocfront.core.certificate import Certificate
from rocfront.core.errors import InputError
from rocfront.core.objectives import OBJECTIVES, Objective
from rocfront.core.scorers import AnyScorer
from rocfront.model.calibration import Calibration
from rocfront.model.record import Record
from rocfront.model.reference import Reference
from rocfront.tables.encoding import Encoding

Label: TypeAlias = str | bool | int | float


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
        if OBJECTIVES.get(kind := type(objective).__name__) is not type(objective):
            raise InputError(f"A model with the objective {objective!r} cannot be saved: it is not one of rocfront's.")
        return cls(kind, dataclasses.asdict(objective))  # type: ignore[call-overload]

    def restored(self) -> Objective:
        try:
            return OBJECTIVES[self.kind](**self.parameters)
        except (KeyError, TypeError):
            raise ValueError(f"there is no objective {self.kind}({self.parameters})") from None


class SavedModel(Struct, frozen=True, kw_only=True, eq=False, forbid_unknown_fields=True):
    """A row is positive where ``score`` of its encoded columns is above zero."""

    target: str | None
    group: str | None = None
    weight: str | None = None
    labels: Labels
    objective: SavedObjective
    method: str
    basis: str
    prevalence: float = 0.5
    """As stated in the objective, or else the training rows'."""
    certificate: Certificate | None = None
    na: list[str] = []
    """Further spellings of a gap, as given in training."""
    headings: dict[str, str] = {}
    """The names that had stray spaces in the training table, as written there."""
    encoding: Encoding
    score: AnyScorer
    calibration: Calibration | None = None
    reference: Reference | None = None
    record: Record | None = None

    def __post_init__(self) -> None:
        self.objective.restored()
        if not self.encoding.columns or self.encoding.width != self.score.n_features:
            raise ValueError(
                f"the columns give {self.encoding.width} features, and the score takes {self.score.n_features}"
            )
        if not 0 < self.prevalence < 1:
            raise ValueError("the prevalence must lie between 0 and 1")
        if self.reference is not None:
            self.reference.check(self.encoding)

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.encoding.columns]
