"""A table after its first pass: a cohort of labelled rows, whose columns are encoded as each fit needs them."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from msgspec import structs

from rocfront.analysis.reading import ReadTable, SampleSize, read_once
from rocfront.analysis.roles import Roles
from rocfront.analysis.runner import Runner
from rocfront.analysis.strata import Stratum, drawn_cohort
from rocfront.analysis.streamed import Stream, StreamedRows, Witnesses
from rocfront.analysis.suspects import leaks, merged_cases
from rocfront.core.ground.arrays import Array, Floats, Ints, part_of
from rocfront.core.ground.errors import InputError
from rocfront.core.learning.cohort import Cohort, Columns, Exclusion
from rocfront.core.learning.column_search import ColumnSearch
from rocfront.core.learning.layout import FeatureLayout
from rocfront.core.learning.rows import Rows, Sample, Sampled
from rocfront.model.fit_summary import Reading
from rocfront.model.schema import Labels
from rocfront.tables.encoding import Encoding, NumericColumn, Segmentation
from rocfront.tables.frame import CASED, Frame, Levels, frame_of, take
from rocfront.tables.names import level_key
from rocfront.tables.numbers import as_floats
from rocfront.tables.times import Calendar


@dataclass(frozen=True, eq=False)
class TableColumns(Columns):
    """The usable columns of the rows in memory, and the way back to the table for the others."""

    frame: Frame
    codes: Array
    weights: Floats | None
    roles: Roles
    stream: Stream | None = None
    search: ColumnSearch | None = None
    _encodings: dict[bytes, Encoding] = field(default_factory=dict)

    @property
    def reads_labels(self) -> bool:
        return self.search is not None

    def encoding(self, train: Ints) -> Encoding:
        if self.roles.score is not None:
            return Encoding([NumericColumn(self.roles.score, keeps_gaps=True)])
        key = hashlib.blake2b(train.tobytes()).digest()
        if key not in self._encodings:
            self._encodings[key] = self._learn(train)
        return self._encodings[key]

    def _learn(self, train: Ints) -> Encoding:
        frame, weights = take(self.frame, train), part_of(self.weights, train)
        encoding = Encoding.learn(frame, weights, self.roles.log)
        if not encoding.width:
            raise InputError(
                "No column varies, so there is nothing to learn from. Add one; or, for levels such as AA and Aa, "
                "pass --keep-case."
            )
        if self.search is None:
            return encoding
        sample = Sample(encoding.transform(frame), self.codes[train], weights)
        return Encoding([encoding.columns[place] for place in self.search.choose(sample, self._layout(encoding))])

    def _layout(self, encoding: Encoding) -> FeatureLayout:
        slices = encoding.slices()
        directions = dict(self.roles.monotone)
        signs = np.zeros(slices[-1].stop, int)
        for column, features in zip(encoding.columns, slices, strict=True):
            if column.name in directions:
                signs[features.start] = directions[column.name]
        return FeatureLayout(slices, [isinstance(column, NumericColumn) for column in encoding.columns], signs)

    def layout(self, train: Ints) -> FeatureLayout:
        return self._layout(self.encoding(train))

    def encode(self, train: Ints, shown: Ints) -> Floats:
        encoding = self.encoding(train)
        return encoding.transform({column.name: self.frame[column.name][shown] for column in encoding.columns})

    def every_row(self, train: Ints, sample: Sample, left_out: Exclusion) -> Rows:
        if self.stream is None:
            return sample
        return Sampled(StreamedRows(self.stream, self.encoding(train), left_out), sample)


@dataclass(frozen=True, eq=False)
class TrainingTable:
    reading: Reading
    roles: Roles
    labels: Labels
    columns: TableColumns
    cohort: Cohort
    rows: int
    """How many labelled rows the table has."""
    segmentation: Segmentation | None
    calendar: Calendar | None

    @classmethod
    def of(cls, runner: Runner, roles: Roles, size: SampleSize | None = None) -> "TrainingTable":
        read = read_once(runner, roles, size or SampleSize(), runner.table.start_digests(), by_label=True)
        assert read.classes is not None
        roles, labels = read.roles, read.classes.labels
        kinds = _feature_kinds(read.reading, roles, runner.table.name)
        kinds = [(name, CASED if name in roles.keep_case else kind) for name, kind in kinds]
        for name, kind in kinds:
            if kind == "numeric" and name in read.too_large and name != roles.score:
                raise InputError(
                    f"{read.too_large[name]}, column {name!r}: the value is too large to fit. "
                    "Correct it, or pass it to --na."
                )
        strata = _two_strata(read, labels)
        drawn, cohort = drawn_cohort(strata, grouped=roles.group is not None)

        frame = frame_of(drawn.columns, kinds)
        _refuse_unfit_columns(frame, roles)
        if roles.weight is not None:
            cohort = replace(cohort, weights=as_floats(drawn.columns[roles.weight])[0])
        segmentation = calendar = None
        if roles.per is not None:
            levels = Levels.of(drawn.columns[roles.per])
            segmentation = Segmentation.learn(roles.per, levels)
            cohort = replace(cohort, segments=segmentation.segments(levels))
        if roles.time is not None:
            calendar = Calendar.learn(roles.time, drawn.columns[roles.time])
            cohort = replace(cohort, times=calendar.times(drawn.columns[roles.time]))

        rows = sum(stratum.rows for stratum in strata)
        stream = None
        if np.count_nonzero(cohort.in_sample) < rows:
            moments = [stratum.moments for stratum in strata]
            stream = Stream(runner, roles, labels, calendar, kinds, moments, Witnesses.of(frame, cohort))
        columns = TableColumns(frame, cohort.codes, cohort.weights, roles, stream)

        warnings = read.reading.warnings + ([] if roles.score else leaks(frame, cohort.codes))
        warnings += merged_cases(
            {name: drawn.columns[name] for name, kind in kinds if kind == "categorical"}, cohort.codes
        )
        reading = structs.replace(read.reading, warnings=warnings)
        return cls(reading, roles, labels, columns, replace(cohort, columns=columns), rows, segmentation, calendar)

    @property
    def complete(self) -> bool:
        """Whether the sample is every labelled row."""
        return int(np.count_nonzero(self.cohort.in_sample)) == self.rows

    def with_columns(self, **changes: Any) -> "TrainingTable":
        columns = replace(self.columns, _encodings={}, **changes)
        return replace(self, columns=columns, cohort=replace(self.cohort, columns=columns))

    def sample_alone(self) -> "TrainingTable":
        """The same, never going back to the table."""
        return self.with_columns(stream=None)


def _feature_kinds(reading: Reading, roles: Roles, table: str) -> list[tuple[str, str]]:
    for column in reading.columns:
        if column.kind == "ignored" and column.name in roles.columns:
            raise InputError(
                f"The column {column.name!r} in --columns cannot be used: it is {column.why}. "
                "Leave it out, or pass --categorical to use it as levels."
            )
    kinds = [(column.name, str(column.kind)) for column in reading.columns if column.kind in ("numeric", "categorical")]
    if kinds:
        return kinds
    if roles.score is not None:
        raise InputError(f"No labelled row has a number in {roles.score!r}. Name a numeric column with --score.")
    ignored = [f"{column.name!r}: {column.why}" for column in reading.columns[:6] if column.kind == "ignored"]
    reasons = f" ({'; '.join(ignored)})" if ignored else ""
    raise InputError(
        f"{table} has no column to learn from{reasons}. Add one, or pass --categorical to use one as levels."
    )


def _two_strata(read: ReadTable, labels: Labels) -> list[Stratum]:
    """The negatives' and the positives'."""
    positive = level_key(labels.texts[1])
    strata = [read.strata[key] for key in sorted(read.strata, key=lambda key: key == positive)]
    if len(strata) == 2 and min(stratum.weight for stratum in strata) > 1:
        return strata

    condition = ""
    if read.roles.weight is not None:
        condition = ", with weights that sum to more than 1"
    if read.roles.score is not None:
        condition = f" with a number in {read.roles.score!r}"
    counts = ", ".join(f"{label!r} has {count:,}" for label, count in list(read.reading.classes.items())[:6])
    raise InputError(f"Each class needs more than one row{condition}; {counts}. Add rows.")


def _refuse_unfit_columns(frame: Frame, roles: Roles) -> None:
    for name, _ in roles.monotone:
        if not isinstance(frame.get(name), np.ndarray):
            what = "holds levels, which have no order" if name in frame else "is not used"
            raise InputError(f"--monotone takes a numeric column of the rule, and {name!r} {what}.")
    for name in roles.log:
        column = frame.get(name)
        if not isinstance(column, np.ndarray):
            raise InputError(f"--log takes a numeric column that the rule uses, and {name!r} is not one.")
        if (column < 0).any():
            raise InputError(
                f"--log {name!r}: the column has values below 0, such as {np.nanmin(column):g}. "
                "If that is a code, pass it to --na; otherwise use --basis spline."
            )
