"""A table's columns as a source of features: each fit learns its own encoding from its own rows."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from rocfront.columns.encoding import Encoding, Frame, take
from rocfront.core.deciding.cases import Cases
from rocfront.core.ground.arrays import Floats, Ints
from rocfront.core.ground.errors import InputError
from rocfront.core.learning.column_search import ColumnSearch
from rocfront.core.learning.examples import Exclusion, FeatureSource
from rocfront.core.learning.feature_layout import FeatureLayout
from rocfront.core.learning.rows import Rows, Sample, Sampled
from rocfront.dataset.streamed import Stream, StreamedRows


@dataclass(frozen=True, eq=False)
class TableFeatures(FeatureSource):
    """The parsed columns of the sampled rows, and a ``stream`` to read all rows if the sample lacks some."""

    columns: Encoding
    """The usable columns, before any fills or levels are learnt."""
    frame: Frame
    cases: Cases
    directions: dict[str, int]
    min_level_rows: int
    stream: Stream | None = None
    search: ColumnSearch | None = None
    _encodings: dict[bytes, Encoding] = field(default_factory=dict)

    @property
    def reads_labels(self) -> bool:
        """Whether there is a search for the best few columns, which uses the labels."""
        return self.search is not None

    def encoding(self, train: Ints) -> Encoding:
        """The encoding learnt from the rows ``train``, after any search for columns. It is cached."""
        key = hashlib.blake2b(train.tobytes()).digest()
        if key not in self._encodings:
            self._encodings[key] = self._learn(train)
        return self._encodings[key]

    def _learn(self, train: Ints) -> Encoding:
        frame, cases = take(self.frame, train), self.cases[train]
        encoding = self.columns.fit(frame, cases, self.min_level_rows)
        if not encoding.width:
            raise InputError(
                "No column varies, so there is nothing to learn from. Add one; or pass --keep-case for levels such as "
                "AA and Aa, or a lower --min-level-rows for levels of a few rows each."
            )
        if self.search is None:
            return encoding
        sample = Sample(encoding.transform(frame), cases.codes, cases.weights)
        return Encoding([encoding.columns[place] for place in self.search.choose(sample, self._layout(encoding))])

    def _layout(self, encoding: Encoding) -> FeatureLayout:
        slices = encoding.slices()
        signs = np.zeros(slices[-1].stop, int)
        for column, features in zip(encoding.columns, slices, strict=True):
            if column.name in self.directions:
                signs[features.start] = self.directions[column.name]
        return FeatureLayout(slices, [column.numbers for column in encoding.columns], signs)

    def layout(self, train: Ints) -> FeatureLayout:
        """Which features each column has, and their monotone directions, in the encoding of ``train``."""
        return self._layout(self.encoding(train))

    def encode(self, train: Ints, shown: Ints) -> Floats:
        """The feature matrix of the rows ``shown``, with fills and levels learnt from the rows ``train``."""
        encoding = self.encoding(train)
        return encoding.transform({column.name: self.frame[column.name][shown] for column in encoding.columns})

    def raw(self, shown: Ints) -> Floats:
        """The rows ``shown`` with one number for each cell: its value, or its level's code."""
        return self.columns.as_numbers(take(self.frame, shown))

    def every_row(self, train: Ints, sample: Sample, left_out: Exclusion) -> Rows:
        """The table's rows less ``left_out``, streamed on each pass; or just ``sample`` if there is no stream."""
        if self.stream is None:
            return sample
        return Sampled(StreamedRows(self.stream, self.encoding(train), left_out, sample), sample)
