"""New rows through a saved model, with a count of what was odd about them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rocfront.analysis.first_pass import Tally
from rocfront.analysis.runner import Runner
from rocfront.core.decisions.decision import UNDECIDED
from rocfront.core.ground.arrays import Bools, Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.wording import plural
from rocfront.model.schema import SavedModel
from rocfront.tables.encoding import CategoricalColumn, Encoding, NumericColumn
from rocfront.tables.frame import Frame, Levels, frame_of
from rocfront.tables.names import listed, unnamed
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.source import Source
from rocfront.tables.table import Batch, Table, open_table


@contextmanager
def open_for(model: SavedModel, data: Any, options: ReadOptions) -> Iterator[Runner]:
    """Open new data, with the model's columns to look for and its spellings of a gap."""
    options = replace(
        options, na=(*model.na, *options.na), usual_decimal=model.decimal, raw_durations=not model.durations_in_seconds
    )
    with open_table(data, options, model.columns) as table:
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
    notices: list[str] = field(default_factory=list)
    """Doubts about how the table was opened."""
    strangers: Counter[str] = field(default_factory=Counter)
    """Rows in no known segment."""

    @classmethod
    def of(cls, encoding: Encoding, batch: Batch, frame: Frame) -> "Oddities":
        oddities = cls(Tally.of(batch, [name for name, kind in encoding.kinds if kind == "numeric"], booleans=True))
        for column in encoding.columns:
            cells = frame[column.name]
            if not (isinstance(column, CategoricalColumn) and isinstance(cells, Levels)):
                continue
            unseen = column.unseen(cells)
            if unseen.any():
                oddities.unseen[column.name] = int(unseen.sum())
                oddities.examples[column.name] = cells.spellings[cells.codes[unseen.argmax()]][:40]
        first = frame.get(unnamed(0))
        if isinstance(first, np.ndarray) and len(frame) > 1 and len(batch) >= 10:
            oddities.displaced = any((first == batch.row_numbers + start).all() for start in (0, 1))
        return oddities

    def merge(self, other: "Oddities") -> None:
        self.tally.merge(other.tally)
        self.unseen.update(other.unseen)
        self.strangers.update(other.strangers)
        self.displaced |= other.displaced
        self.examples = other.examples | self.examples

    def note_strangers(self, name: str, cells: Any, strange: Bools) -> None:
        if strange.any():
            self.strangers[name] = int(strange.sum())
            self.examples[name] = (cells[int(strange.argmax())].as_py() or "")[:40]

    def warnings(self, encoding: Encoding) -> list[str]:
        tally, warnings, filled = self.tally, list(self.notices), []
        for column in encoding.columns:
            name = column.name
            gaps = (tally.gaps if isinstance(column, CategoricalColumn) else tally.number_gaps)[name]
            if gaps and isinstance(column, NumericColumn) and column.keeps_gaps:
                warnings.append(f"{plural(gaps, 'row')} had no number in {name!r}, and so no score and no decision.")
            elif tally.strays[name]:
                warnings.append(tally.stray_warning(name)[0].partition(" Pass --na")[0])
            elif 0 < gaps == tally.rows:
                warnings.append(
                    f"The column {name!r} is empty in every row, so each is scored with the fill from training."
                )
            elif gaps and not column.indicator:
                filled.append(name)
            if isinstance(column, CategoricalColumn) and self.unseen[name]:
                warnings.append(
                    f"The column {name!r} has a level not seen in training, such as {self.examples[name]!r}, in "
                    f"{plural(self.unseen[name], 'row')}. Each is scored as the commonest level, {column.reference!r}."
                )
        warnings += tally.remarks([name for name, kind in encoding.kinds if kind == "numeric"])
        if filled:
            warnings.append(
                f"Gaps were filled with typical values in columns that had none in training: {listed(filled)}."
            )
        for name, count in self.strangers.items():
            warnings.append(
                f"{plural(count, 'row')} had a {name!r} not seen in training, such as {self.examples[name]!r}. "
                "An unseen segment is outside the promise, and gets the strictest threshold."
            )
        if self.displaced:
            warnings.append("The first column holds row numbers, unlike in training. Have the columns moved?")
        if tally.blank_rows:
            warnings.append(
                f"Blank lines, and lines of delimiters alone, are not rows, and were skipped: {tally.blank_rows:,}."
            )
        return warnings

    def warnings_for(self, model: SavedModel) -> list[str]:
        warnings = self.warnings(model.encoding)
        for column in model.record.reading.columns if model.record else ():
            others = sorted(self.tally.units.get(column.name, set()) - {column.unit, ""})
            if column.unit is not None and others:
                warnings.append(
                    f"The column {column.name!r} was in {column.unit} in training, and has {listed(others)} here. "
                    "Nothing was converted: write it as in training."
                )
        return warnings


@dataclass(frozen=True, eq=False)
class Scored:
    frame: Frame
    features: Floats
    scores: Floats
    """NaN where a given score is missing."""
    segments: Ints | None
    margins: Floats
    verdicts: Ints
    oddities: Oddities

    @classmethod
    def of(cls, model: SavedModel, batch: Batch) -> "Scored":
        frame = frame_of(batch, model.encoding.kinds)
        features = model.encoding.transform(frame)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = model.score(features)
        unscored = ~np.isfinite(scores)
        if unscored.any() and not model.is_given:
            row = batch.first_row + int(np.argmax(unscored)) + 1
            raise InputError(f"Row {row:,} has values too large to score. Correct it.")

        oddities = Oddities.of(model.encoding, batch, frame)
        segments = None
        if model.per is not None and model.per.name in batch.chunk.columns:
            segments = model.per.segments(Levels.of(batch[model.per.name]))
            oddities.note_strangers(model.per.name, batch[model.per.name], segments < 0)

        verdicts = np.where(unscored, UNDECIDED, model.decision.verdicts(scores, segments))
        return cls(frame, features, scores, segments, model.decision.margins(scores, segments), verdicts, oddities)


def segment_columns(model: SavedModel, table: Table) -> list[str]:
    """The column of segments, if the decision needs it or the table has it."""
    if model.per is None or not (model.decision.reads_segments or table.lookup.get(model.per.name) is not None):
        return []
    return [model.per.name]
