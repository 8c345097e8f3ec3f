"""A table's columns as one matrix of features. It is part of the model file's format."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct, structs

from rocfront.columns.column import Cells, Column
from rocfront.columns.joint_levels import JointLevels, learn_joint_levels
from rocfront.columns.many_levels import ManyLevelsColumn
from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.findings import Finding
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.scorer import Form, SqlFeature
from rocfront.core.splitting.cross_fitting import CrossFitting
from rocfront.tables.lists import holds_many_numbers
from rocfront.tables.table import ColumnQuery

Frame: TypeAlias = dict[str, Cells]
"""Parsed columns, by name."""


@stored("encoding")
class Encoding(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """The columns that a score reads, in the order of their features."""

    columns: list[Column]
    needs_a_value: bool = False
    """Whether a row gets no score if all its indicators of missing values are set, as in no training row."""
    joint: JointLevels | None = None
    """What its columns of many levels say together. Those features come last."""

    def __post_init__(self) -> None:
        if self.joint is not None:
            self.joint.check(self.many_levelled)

    @property
    def many_levelled(self) -> dict[str, ManyLevelsColumn]:
        """The columns of many levels, by name."""
        return {column.name: column for column in self.columns if isinstance(column, ManyLevelsColumn)}

    def slots(self, frame: Frame) -> dict[str, Ints]:
        """The slot of each cell in each column of many levels."""
        return {name: column.slots_of(frame[name]) for name, column in self.many_levelled.items()}

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [column.name for column in self.columns]

    @property
    def amount(self) -> str | None:
        """The name of the column of amounts, if there is one."""
        return next((column.name for column in self.columns if column.is_amount), None)

    def amounts(self, frame: Frame) -> Floats | None:
        """The money at stake in each of some parsed rows, if there is a column of that."""
        return None if self.amount is None else frame[self.amount]

    @cached_property
    def features(self) -> list[str]:
        """The names of all the features."""
        return [feature for column in self.columns for feature in column.features] + self.joint_features

    @property
    def joint_features(self) -> list[str]:
        """The names of the features that belong to no one column."""
        return [] if self.joint is None else self.joint.features

    @property
    def width(self) -> int:
        """How many features there are."""
        return len(self.features)

    def slices(self) -> list[slice]:
        """For each column, the slice of the features that it is encoded as."""
        return list(map(slice, self._ends[:-1], self._ends[1:]))

    @cached_property
    def _ends(self) -> list[int]:
        return [0, *accumulate(len(column.features) for column in self.columns)]

    def request(self, text: Iterable[str] = (), verbatim: Iterable[str] = ()) -> ColumnQuery:
        """What to ask a table for: these columns, more as ``text``, and more ``verbatim``."""
        words = [*(column.name for column in self.columns if column.is_text), *text]
        na_levels = frozenset(column.name for column in self.columns if column.has_na_level)
        return ColumnQuery(tuple(dict.fromkeys([*self.names, *words])), frozenset(words), tuple(verbatim), na_levels)

    def parse(self, written: Any) -> Frame:
        """Parse each column of a batch, or of any mapping from names to Arrow columns."""
        for column in self.columns:
            if not column.takes_lists and holds_many_numbers(written[column.name].type):
                raise InputError(f"The column {column.name!r} holds lists here, and had one value a row in training.")
        return {column.name: column.parse(written[column.name]) for column in self.columns}

    def varies(self, frame: Frame) -> bool:
        """Whether any feature takes two values in these rows."""
        encoded = (Encoding([each]).transform(frame) for each in self.columns)
        return any((X[1:] != X[:1]).any() for X in encoded)

    def lacks_values(self, frame: Frame) -> Bools:
        """Which rows have a missing value in a column that needs a value, and so can have no score."""
        lacking = np.zeros(len(frame[self.columns[0].name]), bool)
        for column in self.columns:
            if column.needs_value:
                lacking |= column.missing(frame[column.name])
        return lacking

    def lenient(self) -> "Encoding":
        """A copy that scores every cell that it can fill."""
        return Encoding([column.lenient() for column in self.columns], joint=self.joint)

    @property
    def is_strict(self) -> bool:
        """Whether a row that is unlike any in training gets no score."""
        return self.needs_a_value or any(column != column.lenient() for column in self.columns)

    def missing_indicators(self) -> list[int]:
        """The places of the indicators of missing values."""
        pairs = zip(self.columns, self.slices(), strict=True)
        return [features.stop - 1 for column, features in pairs if column.marks_missing]

    def unfamiliar(self, frame: Frame) -> dict[str, Bools]:
        """For each column that makes some rows unlike any in training, which rows those are."""
        found = {column.name: column.unfamiliar(frame[column.name]) for column in self.columns}
        if self.needs_a_value:
            marking = [column for column in self.columns if column.marks_missing]
            is_blank = np.all([column.missing(frame[column.name]) for column in marking], axis=0)
            found |= {column.name: found[column.name] | is_blank for column in marking}
        return {name: rows for name, rows in found.items() if rows.any()}

    def notes(self) -> list[Finding]:
        """Notes on what the fit did to the columns without being asked, one for all that were treated alike."""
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
        out = np.empty((slices[-1].stop + len(self.joint_features), len(frame[self.columns[0].name])))
        for column, features in zip(self.columns, slices, strict=True):
            column.encode(frame[column.name], out[features])
        if self.joint is not None:
            self.joint.encode(self.slots(frame), out[slices[-1].stop :])
        return out.T

    def by_column(self, parts: Floats, frame: Frame) -> Floats:
        """The features' ``parts`` in some rows' scores, added up for each column."""
        starts, end = np.array(self._ends[:-1]), self._ends[-1]
        has_features = starts < self._ends[1:]
        found = np.zeros((len(parts), len(starts)))
        found[:, has_features] = np.add.reduceat(parts[:, :end], starts[has_features], axis=1)
        if self.joint is not None:
            for name, part in self.joint.shared_out(parts[:, end:], self.slots(frame)).items():
                found[:, self.names.index(name)] += part
        return found

    def effects(self, score: Form, frame: Frame, X: Floats, baseline: Floats) -> Floats:
        """For each row and column: the score, less that with the column's share of the features at ``baseline``."""
        slices = self.slices()
        effects = score.effects(X, baseline, slices)
        if self.joint is None:
            return effects

        scores, joint = score(X), slice(slices[-1].stop, None)
        for name, part in self.joint.parts(self.slots(frame)).items():
            place = self.names.index(name)
            changed = X.copy()
            changed[:, slices[place]] = baseline[slices[place]]
            changed[:, joint] = self.joint.without(name, part, X[:, joint], baseline[joint])
            effects[:, place] = scores - score(changed)
        return effects

    def sql_joint(self) -> tuple[list[sql.Step], list[SqlFeature]]:
        """The steps and the features of ``joint``, in SQL."""
        return ([], []) if self.joint is None else self.joint.sql_steps(self.many_levelled)

    def python_joint(self, na_of: Callable[[str], Sequence[str]]) -> Call | None:
        """The features of ``joint``, for the Python export. ``na_of`` gives a column's spellings of a missing value."""
        if self.joint is None:
            return None
        return self.joint.python({name: column.python_slot(na_of(name)) for name, column in self.many_levelled.items()})


@dataclass(frozen=True, eq=False)
class LearntEncoding:
    """An encoding, with the values that its own training rows are to have in the features that rest on labels."""

    encoding: Encoding
    useless: dict[str, str]
    """The reason for leaving out each column that was of no use."""
    out_of_fold: dict[str, Floats]
    """By column: its first features, shaped (features, rows)."""
    joint_out_of_fold: Floats | None = None

    def narrowed(self, places: Iterable[int]) -> "LearntEncoding":
        """A copy with only the columns at ``places``."""
        encoding = Encoding([self.encoding.columns[place] for place in places])
        out_of_fold = {name: own for name, own in self.out_of_fold.items() if name in encoding.names}
        return replace(self, encoding=encoding, out_of_fold=out_of_fold)

    def with_joint(self, frame: Frame, training: CrossFitting) -> "LearntEncoding":
        """A copy with the joint features of its columns of many levels, if it has several."""
        columns = list(self.encoding.many_levelled.values())
        if len(columns) < 2:
            return self
        joint, out_of_fold = learn_joint_levels(columns, self.encoding.slots(frame), training)
        encoding = structs.replace(self.encoding, joint=joint)
        return replace(self, encoding=encoding, joint_out_of_fold=out_of_fold.astype(np.float32))

    def transform(self, frame: Frame, trained: Ints) -> Floats:
        """The features of some rows. ``trained`` has each one's place among the training rows, or -1 if it is new."""
        X, slices = self.encoding.transform(frame), self.encoding.slices()
        starts = {name: features.start for name, features in zip(self.encoding.names, slices, strict=True)}
        blocks = {starts[name]: values for name, values in self.out_of_fold.items()}
        if self.joint_out_of_fold is not None:
            blocks[slices[-1].stop] = self.joint_out_of_fold

        rows = np.flatnonzero(trained >= 0)
        for start, values in blocks.items():
            X[rows, start : start + len(values)] = values[:, trained[rows]].T
        return X


def take(frame: Frame, rows: Array | slice) -> Frame:
    """Select some rows of a frame."""
    return {name: cells[rows] for name, cells in frame.items()}
