"""A table's columns as one matrix of features. It is part of the model file's format."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct

from rocfront.columns.column import Cells, Column
from rocfront.core.deciding.cases import Cases
from rocfront.core.ground.arrays import Array, Bools, Floats
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.pickling import stored
from rocfront.tables import limits
from rocfront.tables.table import Request

Frame: TypeAlias = dict[str, Cells]
"""Parsed columns, by name."""


@stored("encoding")
class Encoding(Struct, frozen=True, forbid_unknown_fields=True):
    """The columns that a score reads, in the order of their features."""

    columns: list[Column]
    needs_a_value: bool = False
    """Whether a row with a gap in every column that marks its gaps is unlike any in training, and gets no score."""

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [column.name for column in self.columns]

    @property
    def features(self) -> list[str]:
        """The names of all the features."""
        return [feature for column in self.columns for feature in column.features]

    @property
    def width(self) -> int:
        """How many features there are."""
        return len(self.features)

    def slices(self) -> list[slice]:
        """For each column, the slice of the features that it is encoded as."""
        ends = np.cumsum([0] + [len(column.features) for column in self.columns]).tolist()
        return list(map(slice, ends[:-1], ends[1:]))

    def request(self, text: Iterable[str] = (), verbatim: Iterable[str] = ()) -> Request:
        """What to ask a table for: these columns, more as ``text``, and more ``verbatim``."""
        words = [*(column.name for column in self.columns if column.is_text), *text]
        na_levels = frozenset(column.name for column in self.columns if column.has_na_level)
        return Request(tuple(dict.fromkeys([*self.names, *words])), frozenset(words), tuple(verbatim), na_levels)

    def parse(self, written: Any) -> Frame:
        """Parse each column of a batch, or of any mapping from names to Arrow columns."""
        return {column.name: column.parse(written[column.name]) for column in self.columns}

    def fit(self, frame: Frame, cases: Cases, min_level_rows: int) -> "Encoding":
        """The same columns, with their fills and levels learnt from these rows."""
        encoding = Encoding([column.fit(frame[column.name], cases, min_level_rows) for column in self.columns])
        way_out = "Leave columns out with --ignore."
        limits.check(encoding.width, limits.MOST_FEATURES, "The columns encode to {} features", way_out)
        return encoding

    def lacks_values(self, frame: Frame) -> Bools:
        """Which rows have a gap in a column that needs a value, and so can have no score."""
        lacking = np.zeros(len(frame[self.columns[0].name]), bool)
        for column in self.columns:
            if column.needs_value:
                lacking |= column.gaps(frame[column.name])
        return lacking

    def lenient(self) -> "Encoding":
        """The same encoding, which fills whatever it can."""
        return Encoding([column.lenient() for column in self.columns])

    @property
    def is_strict(self) -> bool:
        """Whether a row that is unlike any in training gets no score."""
        return self.needs_a_value or any(column.is_strict for column in self.columns)

    def gap_features(self) -> list[int]:
        """The features that say that a cell was missing."""
        pairs = zip(self.columns, self.slices(), strict=True)
        return [features.stop - 1 for column, features in pairs if column.marks_gaps]

    def unfamiliar(self, frame: Frame) -> dict[str, Bools]:
        """For each column that makes some rows unlike any in training, which rows those are."""
        found = {column.name: column.unfamiliar(frame[column.name]) for column in self.columns}
        if self.needs_a_value:
            marking = [column for column in self.columns if column.marks_gaps]
            is_blank = np.all([column.gaps(frame[column.name]) for column in marking], axis=0)
            found |= {column.name: found[column.name] | is_blank for column in marking}
        return {name: rows for name, rows in found.items() if rows.any()}

    def notes(self) -> list[Finding]:
        """What fitting did to the columns unasked, with one note for all that were treated alike."""
        by_code = defaultdict[str, list[str]](list)
        for column in self.columns:
            for code, remark in column.remarks().items():
                by_code[code].append(remark)
        return [Finding(code, {"columns": remarks}, "note") for code, remarks in by_code.items()]

    def as_numbers(self, frame: Frame) -> Floats:
        """A matrix with one number for each cell: its value, or its level's code."""
        return np.array([column.as_numbers(frame[column.name]) for column in self.columns], float).T

    def transform(self, frame: Frame) -> Floats:
        """Encode parsed columns as a matrix of shape (rows, features)."""
        slices = self.slices()
        out = np.empty((slices[-1].stop, len(frame[self.columns[0].name])))
        for column, features in zip(self.columns, slices, strict=True):
            column.encode(frame[column.name], out[features])
        return out.T


def take(frame: Frame, rows: Array | slice) -> Frame:
    """Some rows of a frame."""
    return {name: cells[rows] for name, cells in frame.items()}
