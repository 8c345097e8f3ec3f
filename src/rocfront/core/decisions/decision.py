"""Decisions: what is done with scores. ``predict``, the rates shown, the plots and the exports all ask these.

They are plain data. Their tags and field names are part of the model file's format.
"""

from collections.abc import Sequence
from typing import ClassVar, TypeAlias

import msgspec
import numpy as np

from rocfront.core.decisions.scored_rows import ScoredRows
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats, Ints
from rocfront.core.ground.plain_python import Call

NEGATIVE, POSITIVE, UNDECIDED = 0, 1, 2
"""The verdicts."""


class Decision(msgspec.Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    """The score that users see is the *margin*: the score less its threshold. A row is positive above 0."""

    reads_segments: ClassVar[bool] = False

    @property
    def threshold(self) -> float | None:
        """The score above which every row is positive, if one serves all."""
        raise NotImplementedError

    @property
    def grey_width(self) -> float:
        """How far below 0 a margin is still undecided."""
        return 0.0

    def margins(self, scores: Floats, segments: Ints | None = None) -> Floats:
        return scores - (self.threshold or 0.0)

    def verdicts(self, scores: Floats, segments: Ints | None = None) -> Ints:
        margins = self.margins(scores, segments)
        doubtful = np.where(margins > -self.grey_width, UNDECIDED, NEGATIVE)
        return np.where(margins > 0, POSITIVE, doubtful)

    def counts(self, rows: ScoredRows) -> Floats:
        """The rows of each class (down) with each verdict (across)."""
        verdicts = self.verdicts(rows.scores, rows.segments)
        cells = 3 * rows.codes.astype(int) + verdicts
        return np.bincount(cells, rows.weights, 6).astype(float).reshape(2, 3)

    def sql_threshold(self, in_segment: Sequence[str]) -> str:
        """``in_segment`` holds the condition for a row to be in each segment."""
        return sql.double(self.threshold or 0.0)

    def python_threshold(self) -> Call:
        """A function from a row's segment to its threshold."""
        return Call(same_threshold, value=self.threshold)


class Threshold(Decision, frozen=True, tag="threshold"):
    """Positive above ``value``."""

    value: float

    @property
    def threshold(self) -> float:
        return self.value


class Band(Decision, frozen=True, tag="band"):
    """Positive above ``upper``, negative up to ``lower``, and undecided between them."""

    lower: float
    upper: float

    def __post_init__(self) -> None:
        if not self.lower <= self.upper:
            raise ValueError("a band's lower threshold is above its upper one")

    @property
    def threshold(self) -> float:
        return self.upper

    @property
    def grey_width(self) -> float:
        return self.upper - self.lower


class PerSegment(Decision, frozen=True, tag="per-segment"):
    """A threshold for each segment, and one for a row in none of them."""

    reads_segments: ClassVar[bool] = True
    thresholds: list[float]
    otherwise: float

    @property
    def threshold(self) -> None:
        return None

    def margins(self, scores: Floats, segments: Ints | None = None) -> Floats:
        thresholds: Array = np.array([*self.thresholds, self.otherwise])
        return scores - thresholds[-1 if segments is None else segments]

    def sql_threshold(self, in_segment: Sequence[str]) -> str:
        values = map(sql.double, self.thresholds)
        return sql.case(zip(in_segment, values, strict=True), sql.double(self.otherwise))

    def python_threshold(self) -> Call:
        return Call(segment_threshold, values=self.thresholds, otherwise=self.otherwise)


AnyDecision: TypeAlias = Threshold | Band | PerSegment


def same_threshold(segment: int, value: float) -> float:
    return value


def segment_threshold(segment: int, values: list[float], otherwise: float) -> float:
    if segment < 0:
        return otherwise
    return values[segment]
