"""Applying a saved model to new rows: reading, encoding, scoring and deciding."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rocfront.columns.encoding import Frame
from rocfront.columns.segmentation import Segmentation
from rocfront.core.ground.arrays import Bools, Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.measuring.cases import NEGATIVE, UNDECIDED
from rocfront.dataset.cases import probabilities_in, refuse_bad_amounts
from rocfront.dataset.runner import Runner
from rocfront.dataset.tally import Tally
from rocfront.model.saved_model import SavedModel
from rocfront.tables.names import unnamed
from rocfront.tables.numbers import flags
from rocfront.tables.options import ReadOptions
from rocfront.tables.sources.source import Source
from rocfront.tables.table import Batch, Table, open_table


@contextmanager
def open_for(model: SavedModel, data: Any, options: ReadOptions) -> Iterator[Runner]:
    """Open new data, with the model's columns to look for and its spellings of a missing value."""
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


@dataclass(frozen=True, eq=False)
class Scored:
    """A batch after each step of a model: its parsed columns, features, scores and verdicts."""

    frame: Frame
    features: Floats
    scores: Floats
    """NaN where a column that needs a value has none, and for the ``unfamiliar`` rows."""
    unfamiliar: Bools
    """The rows that are unlike any in training."""
    segments: Ints | None
    margins: Floats
    verdicts: Ints
    tally: Tally

    @classmethod
    def of(cls, model: SavedModel, batch: Batch) -> "Scored":
        """Parse, encode, score and decide a batch. A row whose score overflows is refused."""
        if model.encoding.amount is not None:
            refuse_bad_amounts(model.encoding.amount, batch)
        if model.risk_column is not None:
            probabilities_in(model.risk_column, batch)
        frame = model.encoding.parse(batch)
        features = model.encoding.transform(frame)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = model.score(features)

        by_column = model.encoding.unfamiliar(frame)
        unfamiliar = np.any([np.zeros(len(batch), bool), *by_column.values()], axis=0)
        unscored = unfamiliar | model.encoding.lacks_values(frame)
        scores = np.where(unscored, np.nan, scores)
        overflowed = ~np.isfinite(scores) & ~unscored
        if overflowed.any():
            row = batch.number_of(int(np.argmax(overflowed)))
            raise InputError(f"Row {row:,} has values too large to score. Correct it.")

        tally, segments = Tally.of_new_rows(batch, model.encoding, frame), None
        tally.undecided = int(unfamiliar.sum())
        tally.unfamiliar.update({name: int(rows.sum()) for name, rows in by_column.items()})
        if model.per is not None and set(model.per.names) <= batch.chunk.columns.keys():
            segments = model.per.segments(batch)
            tally.findings += _check_segments(model.per, batch, segments)

        verdicts = np.where(unscored, UNDECIDED, model.decision.verdicts(scores, segments))
        margins = model.decision.margins(scores, segments)
        return cls(frame, features, scores, unfamiliar, segments, margins, verdicts, tally)

    @property
    def is_counted(self) -> Bools:
        """Which rows the rates count. One that lacks its marker is in none, and an unfamiliar one is undecided."""
        return ~np.isnan(self.scores) | self.unfamiliar

    def risks(self, model: SavedModel) -> Floats:
        """The scores that the model's probabilities are a function of."""
        if model.form.risk is model.form:
            return self.scores
        return np.where(np.isnan(self.scores), np.nan, model.form.risk(self.features))


def _check_segments(per: Segmentation, batch: Batch, segments: Ints) -> list[Finding]:
    is_new = segments < 0
    if any(code == NEGATIVE for _, code in per.lacking):  # It tells kinds of positive apart, so most rows have none.
        is_new &= flags(batch[per.names[0]].is_valid())
    if not is_new.any():
        return []

    example = " / ".join((batch[name][int(is_new.argmax())].as_py() or "")[:40] for name in per.names)
    return [Finding("unseen-segment", {"per": per.name, "count": int(is_new.sum()), "example": example})]


def scoring_findings(model: SavedModel, tally: Tally) -> list[Finding]:
    """The warnings about the rows that a model has scored, such as new levels. Other units are refused."""
    findings = tally.about_new_rows(model.encoding)
    return [Finding("edited"), *findings] if model.edited else findings


def segment_columns(model: SavedModel, table: Table) -> list[str]:
    """The columns of the segments, if the decision needs them or the table has them."""
    names = model.per.names if model.per else []
    return names if model.decision.by_segment or all(table.lookup.get(name) is not None for name in names) else []
