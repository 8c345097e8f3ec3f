"""New rows through a saved model, with a count of what was odd about them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rocfront.analysis.runner import Runner
from rocfront.analysis.survey import Tally
from rocfront.core.arrays import Floats
from rocfront.core.errors import InputError
from rocfront.model.saved import SavedModel
from rocfront.tables.encoding import CategoricalColumn, Encoding
from rocfront.tables.frame import Frame, Levels, frame_of
from rocfront.tables.names import listed, unnamed
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.source import Source
from rocfront.tables.table import Batch, open_table


@contextmanager
def open_for(model: SavedModel, data: Any, options: ReadOptions) -> Iterator[Runner]:
    """Open new data, with the model's columns to look for and its spellings of a gap."""
    with open_table(data, replace(options, na=(*model.na, *options.na)), model.columns) as table:
        for source in table.sources:
            _refuse_more_unnamed_columns(model, source)
        yield Runner(table)


def _refuse_more_unnamed_columns(model: SavedModel, source: Source) -> None:
    """Columns without names are matched by place, and one more of them may have moved all the rest."""
    known = [column.name for column in model.record.reading.columns] if model.record else model.columns
    trained, found = ([n for i, n in enumerate(names) if n == unnamed(i)] for names in (known, source.names))
    # A saved estimator does not know the column that held its labels, which a file is likely to have.
    spare = model.record is None and source.path is not None
    if set(model.columns) <= set(trained) and len(found) > len(trained) + spare:
        raise InputError(
            f"{source.name} has {len(found):,} columns without names, and the model was fitted on {len(trained):,}. "
            "Give the same columns, in the same order."
        )


@dataclass(eq=False)
class Oddities:
    tally: Tally = field(default_factory=Tally)
    unseen: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    displaced: bool = False
    """Whether the first of some columns without names counts the rows, where the model expects a measurement."""

    @classmethod
    def of(cls, encoding: Encoding, batch: Batch, frame: Frame) -> "Oddities":
        oddities = cls(Tally.of(batch, [name for name, kind in encoding.kinds if kind == "numeric"], booleans=True))
        for column in encoding.columns:
            cells = frame[column.name]
            if (
                isinstance(column, CategoricalColumn)
                and isinstance(cells, Levels)
                and (unseen := column.unseen(cells)).any()
            ):
                oddities.unseen[column.name] = int(unseen.sum())
                oddities.examples[column.name] = cells.spellings[cells.codes[unseen.argmax()]][:40]
        if isinstance(first := frame.get(unnamed(0)), np.ndarray) and len(frame) > 1 and len(batch) >= 10:
            oddities.displaced = any((first == batch.row_numbers + start).all() for start in (0, 1))
        return oddities

    def merge(self, other: "Oddities") -> None:
        self.tally.merge(other.tally)
        self.unseen.update(other.unseen)
        self.displaced |= other.displaced
        self.examples = other.examples | self.examples

    def warnings(self, encoding: Encoding) -> list[str]:
        tally, warnings, filled = self.tally, [], []
        for column in encoding.columns:
            name = column.name
            gaps = (tally.gaps if isinstance(column, CategoricalColumn) else tally.number_gaps)[name]
            if tally.strays[name]:
                warnings.append(tally.stray_warning(name)[0].partition(" Pass --na")[0])
            elif 0 < gaps == tally.rows:
                warnings.append(
                    f"The column {name!r} is empty in every row, so each is scored with the fill from training."
                )
            elif gaps and not column.indicator:
                filled.append(name)
            if isinstance(column, CategoricalColumn) and (count := self.unseen[name]):
                warnings.append(
                    f"The column {name!r} has a level not seen in training, such as {self.examples[name]!r}, in "
                    f"{count:,} row{'s' * (count > 1)}. Each is scored as the commonest level, {column.reference!r}."
                )
        if filled:
            warnings.append(
                f"Gaps were filled with typical values in columns that had none in training: {listed(filled)}."
            )
        if self.displaced:
            warnings.append("The first column holds row numbers, unlike in training. Have the columns moved?")
        if tally.blank_rows:
            warnings.append(
                f"Blank lines, and lines of delimiters alone, are not rows, and were skipped: {tally.blank_rows:,}."
            )
        return warnings


@dataclass(frozen=True, eq=False)
class Scored:
    frame: Frame
    features: Floats
    scores: Floats
    oddities: Oddities

    @classmethod
    def of(cls, model: SavedModel, batch: Batch) -> "Scored":
        frame = frame_of(batch, model.encoding.kinds)
        features = model.encoding.transform(frame)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = model.score(features)
        if not (finite := np.isfinite(scores)).all():
            row = batch.first_row + int(np.argmin(finite)) + 1
            raise InputError(f"Row {row:,} has values too large to score. Correct it.")
        return cls(frame, features, scores, Oddities.of(model.encoding, batch, frame))
