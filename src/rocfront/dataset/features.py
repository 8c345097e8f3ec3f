"""A table's columns as a source of features: each fit learns its own encoding from its own rows."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import structs

from rocfront.columns.column import Column, Learnt
from rocfront.columns.dates import DateColumn
from rocfront.columns.encoding import Encoding, Frame, LearntEncoding, take
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.keys import Keys
from rocfront.core.learning.column_search import ColumnSearch
from rocfront.core.learning.weights import effective_weights
from rocfront.core.measuring.cases import ScoredCases
from rocfront.core.splitting.cross_fitting import CrossFitting
from rocfront.core.splitting.examples import Examples, Exclusion, ExtraHoldout, FeatureSource, Scoring
from rocfront.core.splitting.feature_layout import FeatureLayout
from rocfront.core.splitting.rows import Rows, Sample, Sampled
from rocfront.dataset.streamed import Stream, StreamedRows
from rocfront.infer.codes import reconsidered
from rocfront.infer.column_kinds import THE_TIMES
from rocfront.infer.kinds import Recognition
from rocfront.infer.outliers import learn_column
from rocfront.model.reading import IGNORED, ColumnRecord
from rocfront.tables import limits

# Each member of a stack asks for each fold's features, so small matrices are kept.
_MOST_CELLS_KEPT = 1_500_000
_NEW_LEVEL = "\U0010fffd a level that no table has"


@dataclass(frozen=True, eq=False)
class FittedFeatures:
    """The encoding that one fit learnt, and the sampled rows as it parses them."""

    learnt: LearntEncoding
    frame: Frame
    """Every sampled row, parsed as its columns take them."""
    reconsidered: dict[str, Recognition]
    """The columns that its labels showed to be of another kind."""
    places: Ints
    """The rows that it was learnt from."""

    def features(self, shown: Ints) -> Floats:
        """The feature matrix of some sampled rows. Those that it was learnt from get their out-of-fold values."""
        if len(self._trained) * self.encoding.width <= _MOST_CELLS_KEPT:
            return self._every_feature.take(shown, axis=1).T
        return self.features_with(shown, {})

    def features_with(self, shown: Ints, replaced: Frame) -> Floats:
        """The feature matrix of some sampled rows, with the cells of some columns ``replaced``."""
        frame = {name: self.frame[name][shown] for name in self.encoding.names} | replaced
        out_of_fold = {name: values for name, values in self.learnt.out_of_fold.items() if name not in replaced}
        joint = None if replaced else self.learnt.joint_out_of_fold
        learnt = replace(self.learnt, out_of_fold=out_of_fold, joint_out_of_fold=joint)
        return learnt.transform(frame, self._trained[shown])

    @cached_property
    def _trained(self) -> Ints:
        trained = np.full(len(next(iter(self.frame.values()))), -1)
        trained[self.places] = np.arange(len(self.places))
        return trained

    @cached_property
    def _every_feature(self) -> Floats:
        return self.learnt.transform(self.frame, self._trained).T

    @cached_property
    def verbatim(self) -> dict[str, Column]:
        """The columns whose one feature is their cell, in every sampled row."""
        plain = (column for column in self.encoding.columns if column.is_verbatim)
        return {column.name: column for column in plain if not column.missing(self.frame[column.name]).any()}

    @property
    def encoding(self) -> Encoding:
        """The encoding of new rows."""
        return self.learnt.encoding


@dataclass(frozen=True, eq=False)
class TableFeatures(FeatureSource):
    """The parsed columns of the sampled rows, and a ``stream`` to read all rows if the sample lacks some."""

    columns: Encoding
    """The usable columns, before any fills or levels are learnt."""
    frame: Frame
    written: dict[str, Any]
    """The Arrow cells of the columns whose kind the labels may overrule."""
    directions: dict[str, int]
    min_level_rows: int
    stream: Stream | None = None
    search: ColumnSearch | None = None
    joins: bool = True
    """Whether a feature may come from several columns."""
    must_vary: bool = True
    bands: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The edges that were given for a scorecard, by column."""
    may_be_new: frozenset[str] = frozenset()
    """The columns whose levels, if they have many, are not known to recur."""

    @cached_property
    def _fits(self) -> dict[bytes, FittedFeatures]:
        """The memo of ``learnt``. It is no field, so a copy with other settings starts without it."""
        return {}

    @property
    def reads_labels(self) -> bool:
        """Whether there is a search for the best few columns, which uses the labels."""
        return self.search is not None

    @property
    def cross_fits(self) -> bool:
        """Whether any column has many levels or words."""
        return any(column.cross_fits for column in self.columns.columns)

    def learnt(self, train: Examples) -> FittedFeatures:
        """What is learnt from the rows ``train``, after any search for columns. It is cached."""
        key = hashlib.blake2b(train.places.tobytes() + train.frequencies.tobytes()).digest()
        if key not in self._fits:
            self._fits[key] = self._learn(train)
        return self._fits[key]

    def _learn(self, train: Examples) -> FittedFeatures:
        training, own = CrossFitting.of(train), take(self.frame, train.places)
        columns = {column.name: column for column in self.columns.columns}
        other_kinds, reparsed = {}, {}
        for name, written in self.written.items():
            other = reconsidered(columns[name], own[name], written.take(train.places), training)
            if other is not None and other.column is not None:
                other_kinds[name], columns[name], reparsed[name] = other, other.column, other.column.parse(written)
        own |= take(reparsed, train.places)

        settled = {name: column for name, column in self._settled(train).items() if name not in other_kinds}
        learnt = learn_encoding(columns, own, training, self.min_level_rows, settled)
        if self.must_vary and not learnt.encoding.varies(own):
            raise InputError(
                "No column varies, but for any dates that do not help, so there is nothing to learn from. Add one; or "
                "pass --keep-case for levels such as AA and Aa, or a lower --min-level-rows for levels of a few rows."
            )
        if self.search is not None:
            sample = Sample(learnt.transform(own, np.arange(len(train))), train.codes, effective_weights(train))
            learnt = learnt.narrowed(self.search.choose(sample, self._layout(learnt.encoding)))
        if self.joins:
            learnt = learnt.with_joint(own, training)
        return FittedFeatures(learnt, self.frame | reparsed, other_kinds, train.places)

    def _settled(self, train: Examples) -> dict[str, Column]:
        """The columns that a fit to more rows left unchanged, which a fold's fit need not learn again."""
        first = next(iter(self._fits.values()), None)
        if first is None or not np.isin(train.places, first.places).all():
            return {}
        return first.verbatim

    def records(self, train: Examples, records: list[ColumnRecord]) -> list[ColumnRecord]:
        """The ``records`` of the columns, changed to say what the fit to ``train`` made of them."""
        fit, changed = self.learnt(train), []
        for record in records:
            other = fit.reconsidered.get(record.name)
            if other is not None and other.column is not None:
                record = structs.replace(record, kind=other.column.kind, why=other.why)
            elif record.name in fit.learnt.useless:
                why = THE_TIMES if record.why == THE_TIMES else fit.learnt.useless[record.name]
                record = structs.replace(record, kind=IGNORED, why=why)
            changed.append(record)
        return changed

    def _layout(self, encoding: Encoding) -> FeatureLayout:
        slices, numbers = encoding.slices(), [column.numbers for column in encoding.columns]
        signs = np.zeros(encoding.width, int)
        for column, features in zip(encoding.columns, slices, strict=True):
            if column.name in self.directions:
                signs[features.start] = self.directions[column.name]
        if encoding.joint is not None:
            slices.append(slice(slices[-1].stop, len(signs)))
            numbers.append(len(encoding.joint_features))
        amount = None if encoding.amount is None else slices[encoding.names.index(encoding.amount)].start
        on_card = [use for column in encoding.columns for use in column.on_card]
        starts = {name: features.start for name, features in zip(encoding.names, slices, strict=False)}
        edges = {starts[name]: own for name, own in self.bands.items() if name in starts}
        return FeatureLayout(slices, numbers, signs, amount, on_card, edges)

    def layout(self, train: Examples) -> FeatureLayout:
        """Which features each column has, and their monotone directions, in the encoding of ``train``."""
        return self._layout(self.learnt(train).encoding)

    def encode(self, train: Examples, shown: Ints) -> Floats:
        """The feature matrix of the rows ``shown``, with fills and levels learnt from the rows ``train``."""
        return self.learnt(train).features(shown)

    def maybe_new_levels(self, train: Examples) -> list[str]:
        """The columns of many levels that the fit to ``train`` uses, and that are not known to recur."""
        return [name for name in self.learnt(train).encoding.many_levelled if name in self.may_be_new]

    def with_new_levels(self, train: Examples, shown: Ints) -> Floats:
        """The feature matrix of the rows ``shown``, with a level that training never had in each of those columns."""
        fit, new_level = self.learnt(train), pa.repeat(_NEW_LEVEL, len(shown))
        columns = fit.encoding.many_levelled
        return fit.features_with(shown, {name: columns[name].parse(new_level) for name in self.maybe_new_levels(train)})

    def raw(self, shown: Ints) -> Floats:
        """The rows ``shown`` with one number for each cell: its value, or its level's code."""
        return self.columns.as_numbers(take(self.frame, shown))

    def dates(self, shown: Ints) -> list[Floats]:
        """The rows ``shown`` of each column of dates, whether or not it will help the rule."""
        return [self.frame[column.name][shown] for column in self.columns.columns if isinstance(column, DateColumn)]

    def every_row(self, train: Examples, sample: Sample, left_out: Exclusion) -> Rows:
        """The table's rows less ``left_out``, streamed on each pass; or just ``sample``."""
        streamed = self._streamed(train, sample, left_out)
        return sample if streamed is None else Sampled(streamed, sample)

    def more_rows(self, train: Examples, sample: Sample, left_out: Exclusion, key_limits: Keys) -> Sample:
        """A larger sample from one pass over the table: the rows not ``left_out`` whose keys are within the limits."""
        streamed = self._streamed(train, sample, left_out)
        return sample if streamed is None else streamed.gathered(key_limits)

    def scored_extra(self, train: Examples, extra: ExtraHoldout, scorer: Scoring) -> tuple[ScoredCases, Keys] | None:
        """The rows of an ``extra`` holdout, from one pass over the table, in the encoding of ``train``."""
        fit = self.learnt(train)
        return None if self.stream is None else self.stream.scored(fit.encoding, fit.frame, extra, scorer)

    def _streamed(self, train: Examples, sample: Sample, left_out: Exclusion) -> StreamedRows | None:
        """The table's rows as a stream; or None if there is none, or if it would bypass the out-of-fold features."""
        fit = self.learnt(train)
        if self.stream is None or fit.learnt.out_of_fold:
            return None
        return StreamedRows(self.stream, fit.encoding, fit.frame, left_out, sample)


def learn_encoding(
    columns: Mapping[str, Column], frame: Frame, training: CrossFitting, min_level_rows: int, settled: dict[str, Column]
) -> LearntEncoding:
    """Learn the encoding of each column that is not ``settled`` from some training rows, and drop the useless ones."""
    learnt = {
        name: Learnt(settled[name]) if name in settled else learn_column(column, frame[name], training, min_level_rows)
        for name, column in columns.items()
    }
    encoding = Encoding([each.column for each in learnt.values() if each.column is not None])
    way_out = "Leave columns out with --ignore."
    limits.check(encoding.width, limits.MOST_FEATURES, "The columns encode to {} features", way_out)

    useless = {name: each.why_not for name, each in learnt.items() if each.column is None}
    out_of_fold = {name: each.out_of_fold for name, each in learnt.items() if each.out_of_fold is not None}
    return LearntEncoding(encoding, useless, out_of_fold)
