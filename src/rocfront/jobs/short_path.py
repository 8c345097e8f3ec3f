"""One record, scored without the machinery of tables.

The short path takes only cells that are plainly like training's. It declines any other, such as text among numbers or a
new level, and the record is then read as a table. So it has no error, warning or undecided row of its own.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from rocfront.columns.column import Cells
from rocfront.columns.encoding import Encoding, Frame
from rocfront.columns.plain_cells import as_written
from rocfront.columns.segmentation import Segmentation
from rocfront.core.deciding.decision import Cut
from rocfront.core.ground.arrays import Floats
from rocfront.core.measuring.cases import CLEARED, FLAGGED, UNDECIDED
from rocfront.dataset.scoring import Scored
from rocfront.dataset.tally import Tally
from rocfront.model.saved_model import SavedModel
from rocfront.tables.names import level_key
from rocfront.tables.options import missing_spellings


class ScoredRecord(NamedTuple):
    """One record after each step of a model."""

    cells: Mapping[str, Any]
    features: Floats
    score: float
    margin: float
    verdict: int

    def as_batch(self, model: SavedModel) -> Scored:
        """The same as a batch of one row, for its reasons or its probability."""
        scores, margins, verdicts = np.array([self.score]), np.array([self.margin]), np.array([self.verdict])
        frame = cast(Frame, _ParsedOnDemand(model.encoding, self.cells))
        return Scored(frame, self.features, scores, np.zeros(1, bool), None, margins, verdicts, Tally())


@dataclass(frozen=True)
class _ParsedOnDemand:
    """Reasons spell only a few of the cells."""

    encoding: Encoding
    cells: Mapping[str, Any]

    def __getitem__(self, name: str) -> Cells:
        column, cell = self.encoding.columns[self.encoding.names.index(name)], self.cells[name]
        if column.is_text:
            return column.parse(pa.array([as_written(cell)], pa.string()))
        return column.parse(pa.array([None if cell is None else float(cell)], pa.float64()))


@dataclass(frozen=True)
class ShortPath:
    """A model's columns as plain functions of one cell each."""

    model: SavedModel
    encoders: dict[str, Callable[[Any], Sequence[float] | None]]
    joint: Callable[[Mapping[str, Any]], list[float]] | None
    indicators: list[int]
    """The features that mark missing values, if a row that has them all gets no score."""
    cuts: dict[tuple[str, ...], Cut]
    """By the spelling of each segment, if they have their own."""

    @classmethod
    def of(cls, model: SavedModel) -> "ShortPath":
        """Prepare the functions, once."""
        encoding = model.encoding
        encoders = {
            column.name: column.record_encoder(missing_spellings(column.name, model.na)) for column in encoding.columns
        }
        joint = encoding.python_joint(lambda name: missing_spellings(name, model.na))
        indicators = encoding.missing_indicators() if encoding.needs_a_value else []
        cuts: dict[tuple[str, ...], Cut] = {}
        if model.per is not None:
            by_segment = model.decision.by_segment or [model.decision.cut] * len(model.per.levels)
            for places, cut in zip(model.per.places, by_segment, strict=True):
                spellings = (_spellings(part, place) for part, place in zip(model.per.parts, places, strict=True))
                cuts |= dict.fromkeys(product(*spellings), cut)
        return cls(model, encoders, joint.bound() if joint else None, indicators, cuts)

    def scored(self, record: Mapping[str, Any]) -> ScoredRecord | None:
        """The record's score and verdict, or None if it needs a closer look."""
        features: list[float] = []
        for name, encode in self.encoders.items():
            own = encode(record[name]) if name in record else None
            if own is None:
                return None
            features += own
        if self.joint is not None:
            features += self.joint(record)
        cut = self._cut(record)
        if (
            cut is None
            or math.isnan(sum(features))
            or (self.indicators and all(features[place] for place in self.indicators))
        ):
            return None

        X = np.array([features], float)
        score = float(self.model.score(X)[0])
        margin = score - cut.upper
        verdict = FLAGGED if margin > 0 else UNDECIDED if margin > -cut.width else CLEARED
        return ScoredRecord(record, X, score, margin, verdict) if math.isfinite(score) else None

    def _cut(self, record: Mapping[str, Any]) -> Cut | None:
        per, decision = self.model.per, self.model.decision
        if per is None or not (decision.by_segment or set(per.names) <= record.keys()):
            return decision.cut
        return self.cuts.get(tuple(str(record.get(name)) for name in per.names))


def _spellings(column: Segmentation, place: int) -> list[str]:
    level = column.levels[place]
    return [level, *(text for text in column.variants if level_key(text) == level_key(level))]
